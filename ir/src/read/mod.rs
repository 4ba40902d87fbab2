//! Reads LLVM's text IR, and its [`bitcode`] by way of text.
//!
//! [`outline`] cuts the text into top-level entities, [`top_level`] reads them, and [`body`] reads one function's body
//! at a time. There are no token objects: each reader takes what it expects from a [`cursor`].

mod address;
mod attributes;
mod bitcode;
mod block_address;
mod body;
mod constant;
pub(crate) mod cursor;
mod global;
mod number;
mod outline;
mod parser;
mod top_level;
mod types;
mod undeclared;

use std::sync::{Mutex, PoisonError};

use cranelift_entity::SecondaryMap;

pub use self::bitcode::Transcript;
use self::body::{BodyText, Locals};
use self::cursor::Cursor;
use self::outline::Outline;
use self::parser::{Caches, Parser, Symbols};
use self::top_level::TopLevel;
use crate::inlining::PASSIVE_PERSONALITIES;
use crate::limits::MAX_TEXT_BYTES;
use crate::{Attribute, Detail, Error, Function, Global, GlobalId, GlobalKind, Linkage, Module, Symbol, Visibility};

/// Reads and checks a whole module. Its functions are in [`Module::bodies`], with their annotations.
///
/// Values and blocks get the same ids as [`Source::body`] gives them.
pub fn read(text: &[u8]) -> Result<Module, Error> {
    let mut source = Source::open(text)?;
    for id in source.module.globals.keys() {
        if source.bodies[id].is_some() {
            source.module.bodies[id] =
                Some(Box::new(source.annotated_body(id).map_err(|error| source.explain(error))?));
        }
    }
    Ok(source.module)
}

/// A module whose function bodies are read on demand, from any number of threads.
pub struct Source<'t> {
    module: Module,
    symbols: Symbols<'t>,
    bodies: SecondaryMap<GlobalId, Option<BodyText<'t>>>,
    /// The buffers that no thread is using. Each is boxed because it moves in and out for every body.
    #[expect(clippy::vec_box)]
    idle: Mutex<Vec<Box<(Caches<'t>, Locals<'t>)>>>,
    /// The fields above may borrow from this, so it is dropped last.
    transcript: Option<Transcript>,
}

impl<'t> Source<'t> {
    /// Reads and checks everything but the bodies of functions. The module is text or bitcode.
    pub fn open(bytes: &'t [u8]) -> Result<Self, Error> {
        if !bitcode::is_bitcode(bytes) {
            return Self::open_text(bytes);
        }
        let transcript = bitcode::transcribe(bytes).map_err(|error| *error)?;
        // SAFETY: The text is on the heap and never changes, so it stays put when the transcript moves into the source.
        // Only the source's private fields borrow from it. They are dropped before it, and no method hands them out.
        let text = unsafe { &*std::ptr::from_ref(transcript.text()) };
        match Self::open_text(text) {
            Ok(source) => Ok(Self { transcript: Some(transcript), ..source }),
            Err(error) => Err(transcript.explain(error)),
        }
    }

    fn open_text(text: &'t [u8]) -> Result<Self, Error> {
        if text.len() >= MAX_TEXT_BYTES {
            return Err(Error::unsupported(0, "a module of 4 GiB or more"));
        }
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let TopLevel { module, symbols, caches, bodies } =
            Outline::new(text).and_then(TopLevel::read).map_err(|error| *error)?;
        Ok(Self {
            module,
            symbols,
            bodies,
            idle: Mutex::new(vec![Box::new((caches, Locals::default()))]),
            transcript: None,
        })
    }

    /// What the module's lines are lines of, if it was bitcode.
    pub fn transcript(&self) -> Option<&Transcript> {
        self.transcript.as_ref()
    }

    /// Makes an error about this module fit to show. Bitcode has no lines, so there it names the function instead.
    pub fn explain(&self, error: Error) -> Error {
        match &self.transcript {
            Some(transcript) => transcript.explain(error),
            None => error,
        }
    }

    pub fn module(&self) -> &Module {
        &self.module
    }

    /// For changing how globals are linked. Bodies are read against the globals as they then are.
    pub fn module_mut(&mut self) -> &mut Module {
        &mut self.module
    }

    /// Makes the module's own each `available_externally` function that is `alwaysinline`. Since such a function is
    /// meant never to be called, it need not exist anywhere else. One that names itself stands for another of that
    /// name, as glibc's wrappers do, and stays.
    pub fn adopt_inline_only_functions(&mut self) -> Result<(), Error> {
        for id in self.module.globals.keys() {
            let global = &self.module.globals[id];
            let is_inlined = || self.module.function_attributes(global).has(Attribute::ALWAYSINLINE);
            if global.linkage == Linkage::AvailableExternally && is_inlined() {
                let (body, itself) = (self.body(id)?, Detail::Symbol(Symbol::Global(id)));
                if body.insts().flat_map(|inst| body.args(inst)).all(|&arg| body[arg].detail != itself) {
                    let global = &mut self.module.globals[id];
                    (global.linkage, global.visibility, global.dso_local) =
                        (Linkage::Internal, Visibility::Default, true);
                }
            }
        }
        Ok(())
    }

    /// Gives the module's personality to each function that has none, if there is just one and it does nothing without
    /// a landing pad. Any function can then take in the landing pads of any other.
    pub fn share_personality(&mut self) {
        let mut routines = self.module.globals.values().filter_map(Global::personality);
        let Some(only) = routines.next().filter(|&first| routines.all(|other| other == first)) else { return };
        if PASSIVE_PERSONALITIES.contains(&&*self.module.globals[only].name) {
            for global in self.module.globals.values_mut() {
                if let GlobalKind::Function { defined: true, personality, .. } = &mut global.kind {
                    *personality = Some(only);
                }
            }
        }
    }

    /// Shows `view` the module with only a declaration of each of some functions, which nothing may name.
    pub fn without<T>(&mut self, functions: &[GlobalId], view: impl FnOnce(&Module) -> T) -> T {
        let declare = |&id: &GlobalId| {
            let global = &mut self.module.globals[id];
            let definition = global.clone();
            if let GlobalKind::Function { defined, personality, .. } = &mut global.kind {
                (*defined, *personality) = (false, None);
            }
            (global.linkage, global.visibility, global.dso_local) = (Linkage::External, Visibility::Default, false);
            (global.comdat, global.section, global.metadata) = (None, None, Vec::new());
            (id, definition)
        };
        let definitions: Vec<_> = functions.iter().map(declare).collect();
        let result = view(&self.module);
        definitions.into_iter().for_each(|(id, definition)| self.module.globals[id] = definition);
        result
    }

    /// Each mention of a global in a body's text, without reading it. Comments and strings count too, but not
    /// debug records, which a transcript of bitcode leaves out.
    pub fn globals_named_in(&self, id: GlobalId) -> impl Iterator<Item = GlobalId> {
        let text = self.bodies[id].map_or(&[][..], |text| text.blocks.rest());
        let named = move |at| self.symbols.globals.get(&Cursor::new(&text[at..], 0).id(b'@').ok()?).copied();
        let (mut searched, mut record_end) = (0, 0);
        let is_in_code = move |&at: &usize| {
            if let Some(end) = memchr::memrchr(b'\n', &text[searched..at]) {
                record_end = searched + end + 1 + debug_record_length(&text[searched + end + 1..]);
            }
            searched = at;
            at >= record_end
        };
        memchr::memchr_iter(b'@', text).filter(is_in_code).filter_map(named)
    }

    /// The lines of a body that are indented as LLVM indents an instruction. Unlike [`Source::body_size`], this does
    /// not depend on names, comments or debug records, nor on whether the module was bitcode.
    pub fn estimated_instructions(&self, id: GlobalId) -> usize {
        let text = self.bodies[id].map_or(&[][..], |text| text.blocks.rest());
        let starts_instruction = |&end: &usize| matches!(text[end + 1..], [b' ', b' ', b'%' | b'a'..=b'z', ..]);
        memchr::memchr_iter(b'\n', text).filter(starts_instruction).count()
    }

    /// Reads and checks the body of a defined function.
    pub fn body(&self, id: GlobalId) -> Result<Function, Error> {
        self.read_body(id, false)
    }

    /// As [`Source::body`], with the names, attachments and attributes that only printing and proving need.
    pub fn annotated_body(&self, id: GlobalId) -> Result<Function, Error> {
        self.read_body(id, true)
    }

    /// The length of a body's text in bytes, or 0 for a global that has none.
    pub fn body_size(&self, id: GlobalId) -> usize {
        self.bodies[id].map_or(0, |text| text.blocks.rest().len())
    }

    fn read_body(&self, id: GlobalId, annotate: bool) -> Result<Function, Error> {
        let text =
            self.bodies[id].ok_or_else(|| Error::new(self.module.globals[id].line, "this global has no body"))?;
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let mut buffers = idle().pop().unwrap_or_default();
        let (caches, locals) = &mut *buffers;
        let parser = Parser::new(text.params, &self.module, &self.symbols, caches);
        let function = body::read(parser, locals, id, text.blocks, annotate);
        idle().push(buffers);
        let function = function.map_err(|error| *error)?;
        crate::check(&self.module, &function)?;
        Ok(function)
    }
}

/// How much of the first line of `text` is a debug record, written as LLVM writes one.
fn debug_record_length(text: &[u8]) -> usize {
    if !text.starts_with(b"    #dbg_") {
        return 0;
    }
    let mut line = Cursor::new(&text[..memchr::memchr(b'\n', text).unwrap_or(text.len())], 0);
    line.token().map(drop).and_then(|()| line.skip_item()).map_or(0, |()| line.offset())
}
