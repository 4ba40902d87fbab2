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
mod linking;
mod number;
mod outline;
mod parser;
mod survey;
mod top_level;
mod types;
mod undeclared;

use std::sync::{Mutex, PoisonError};

use cranelift_entity::SecondaryMap;

pub use self::bitcode::{Transcript, is_bitcode};
use self::body::{BodyText, Locals};
use self::outline::Outline;
use self::parser::{Caches, Parser, Symbols};
use self::top_level::TopLevel;
use crate::limits::MAX_TEXT_BYTES;
use crate::{Error, Function, GlobalId, Module};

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
        if !is_bitcode(bytes) {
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

    /// Reads and checks the body of a defined function.
    pub fn body(&self, id: GlobalId) -> Result<Function, Error> {
        self.read_body(id, false)
    }

    /// As [`Source::body`], with the names, attachments and attributes that only printing and proving need.
    pub fn annotated_body(&self, id: GlobalId) -> Result<Function, Error> {
        self.read_body(id, true)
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
