//! Reads LLVM's text IR.
//!
//! [`outline`] cuts the text into top-level entities, [`top_level`] reads them, and [`body`] reads one function's body
//! at a time. There are no token objects: each reader takes what it expects from a [`cursor`].

mod address;
mod attributes;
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

use self::body::{BodyText, Locals};
use self::outline::Outline;
use self::parser::{Caches, Parser, Symbols};
use self::top_level::TopLevel;
use crate::limits::MAX_TEXT_BYTES;
use crate::{Attribute, Detail, Error, Function, GlobalId, Linkage, Module, Symbol, Visibility};

/// Reads and checks a whole module. Its functions are in [`Module::bodies`], with their annotations.
///
/// Values and blocks get the same ids as [`Source::body`] gives them.
pub fn read(text: &[u8]) -> Result<Module, Error> {
    let mut source = Source::open(text)?;
    for id in source.module.globals.keys() {
        if source.bodies[id].is_some() {
            source.module.bodies[id] = Some(Box::new(source.annotated_body(id)?));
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
}

impl<'t> Source<'t> {
    /// Reads and checks everything but the bodies of functions.
    pub fn open(text: &'t [u8]) -> Result<Self, Error> {
        if text.starts_with(b"BC\xc0\xde") || text.starts_with(b"\xde\xc0\x17\x0b") {
            return Err(Error::new(0, "this is LLVM bitcode, and only text IR is supported: convert it with llvm-dis"));
        }
        if text.len() >= MAX_TEXT_BYTES {
            return Err(Error::unsupported(0, "a module of 4 GiB or more"));
        }
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let TopLevel { module, symbols, caches, bodies } =
            Outline::new(text).and_then(TopLevel::read).map_err(|error| *error)?;
        Ok(Self { module, symbols, bodies, idle: Mutex::new(vec![Box::new((caches, Locals::default()))]) })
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
