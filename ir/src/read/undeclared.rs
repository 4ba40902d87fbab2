//! Declares the intrinsics that a module calls without declaring, as LLVM allows.

use memchr::memmem;

use super::cursor::{Cursor, Id, Parsed};
use super::global::plain_global;
use super::parser::Parser;
use super::top_level::TopLevel;
use crate::{Attrs, Convention, Global, GlobalKind, Param, Signature};

const PREFIX: &[u8] = b"@llvm.";

impl<'t> TopLevel<'t> {
    /// Bodies cannot add globals, so this looks through them beforehand.
    pub fn declare_intrinsics(&mut self, bodies: impl Iterator<Item = Cursor<'t>>) -> Parsed<()> {
        let finder = memmem::Finder::new(PREFIX);
        for mut body in bodies {
            let text = body.rest();
            // A match may lie in a comment or a string, so it is only a reason to look closely.
            if !finder.find_iter(text).any(|at| self.undeclared(&text[at..]).is_some()) {
                continue;
            }
            let mut call = None;
            while !body.at_end() {
                if body.rest().starts_with(PREFIX)
                    && let (Some(name), Some(call)) = (self.undeclared(body.rest()), call.take())
                    && let Some(global) = self.parser(call).declaration_for_call(&name)?
                {
                    let id = self.add_global(global);
                    self.symbols.globals.insert(name, id);
                }
                if matches!(body.token()?, b"call" | b"invoke") {
                    call = Some(body);
                }
            }
        }
        Ok(())
    }

    fn undeclared(&self, text: &'t [u8]) -> Option<Id<'t>> {
        Id::of_global(text).filter(|id| !self.symbols.globals.contains_key(id))
    }
}

impl<'t> Parser<'_, 't> {
    /// Reads what follows `call`, if `name` is the callee.
    fn declaration_for_call(&mut self, name: &Id<'t>) -> Parsed<Option<Global>> {
        let mut global = plain_global(name, self.line());
        let ty = self.call_prefix()?.ty;
        if self.id(b'@').ok().as_ref() != Some(name) {
            return Ok(None);
        }
        let (mut params, mut first) = (Vec::new(), true);
        self.expect(b'(')?;
        while self.has_item(&mut first, b')')? {
            params.push(self.parameter_type()?);
            while !matches!(self.peek(), b',' | b')') {
                self.skip_item()?;
            }
        }
        let (result, params, variadic) = match self.module.types.function_type(ty) {
            Some(stated) => (stated.result, &*stated.params, stated.variadic),
            None => (ty, &*params, false),
        };
        global.ty = self.module.types.function(result, params, variadic);
        let signature = Signature {
            convention: Convention::C,
            attrs: Attrs::default(),
            result: result.into(),
            params: params.iter().copied().map(Param::from).collect(),
            fixed: variadic.then_some(params.len() as u32),
        };
        global.kind = GlobalKind::Function { signature, defined: false, personality: None };
        Ok(Some(global))
    }
}
