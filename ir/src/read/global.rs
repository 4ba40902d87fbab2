//! Reads variables, aliases, ifuncs and the headers of functions.

use smallvec::SmallVec;

use super::cursor::{Cursor, Id, Parsed, as_str};
use super::parser::Parser;
use crate::spelling::{LINKAGES, TLS_MODELS, UNNAMED_ADDRS, VISIBILITIES};
use crate::{
    Address, AttributeSet, Attrs, Constant, Global, GlobalKind, Linkage, Param, Signature, TlsModel, Type, Visibility,
};

/// For the reader to fill in.
pub(super) fn plain_global(id: &Id, line: u32) -> Global {
    Global { unnamed: matches!(id, Id::Number(_)), line, ..Global::new(id.to_bytes()) }
}

impl<'t> Parser<'_, 't> {
    /// Reads a global up to its body. For a function, it also returns where the parameters start.
    pub fn global_header(&mut self, id: &Id<'t>) -> Parsed<(Global, Option<Cursor<'t>>)> {
        let mut global = plain_global(id, self.line());
        let params = if self.peek() == b'@' {
            self.token()?;
            self.expect(b'=')?;
            self.variable_or_alias(id, &mut global)?;
            None
        } else {
            Some(self.function_header(id, &mut global)?)
        };
        self.expect_end()?;
        crate::check::global(self.module, &global)?;
        Ok((global, params))
    }

    /// Reads linkage and visibility, and returns whether a linkage was stated.
    fn binding(&mut self, global: &mut Global) -> bool {
        let linkage = self.eat_one_of(LINKAGES);
        global.linkage = linkage.unwrap_or_default();
        let stated_local = self.eat_one_of(&[("dso_local", true), ("dso_preemptable", false)]) == Some(true);
        global.visibility = self.eat_one_of(VISIBILITIES).unwrap_or_default();
        global.dso_local = stated_local
            || matches!(global.linkage, Linkage::Private | Linkage::Internal)
            || global.visibility != Visibility::Default && global.linkage != Linkage::ExternWeak;
        // These mean nothing in ELF.
        self.eat_one_of(&[("dllimport", ()), ("dllexport", ())]);
        linkage.is_some()
    }

    fn variable_or_alias(&mut self, id: &Id<'t>, global: &mut Global) -> Parsed<()> {
        let is_declaration = self.binding(global) && matches!(global.linkage, Linkage::External | Linkage::ExternWeak);
        if self.eat_word("thread_local") {
            global.thread_local = Some(TlsModel::GeneralDynamic);
            if self.eat(b'(') {
                global.thread_local =
                    Some(self.eat_one_of(TLS_MODELS).ok_or_else(|| self.expected("a thread-local model"))?);
                self.expect(b')')?;
            }
        }
        global.unnamed_addr = self.eat_one_of(UNNAMED_ADDRS).unwrap_or_default();
        self.default_address_space()?;
        let before = self.cursor;
        global.kind = match self.word() {
            keyword @ (b"global" | b"constant") => {
                global.ty = if is_declaration { self.ty()? } else { self.sized_type()? };
                let initialiser = if is_declaration { None } else { Some(self.constant(global.ty)?) };
                GlobalKind::Variable { initialiser, constant: keyword == b"constant" }
            }
            keyword @ (b"alias" | b"ifunc") => {
                global.ty = self.ty()?;
                self.expect(b',')?;
                // LLVM leaves out the type before an expression.
                if !matches!(self.peek_word(), b"bitcast" | b"getelementptr" | b"addrspacecast" | b"inttoptr") {
                    self.expect_type(Type::PTR)?;
                }
                let target = self.constant(Type::PTR)?;
                if keyword == b"alias" { GlobalKind::Alias(target) } else { GlobalKind::IFunc { resolver: target } }
            }
            b"externally_initialized" => return Err(self.unsupported("`externally_initialized`")),
            _ => return Err(before.expected("`global`, `constant`, `alias` or `ifunc`")),
        };
        while self.eat(b',') {
            if !self.placement(id, global)? {
                return Err(self.expected("a property of the variable"));
            }
        }
        if self.attributes()? != Attrs::default() {
            return Err(self.unsupported("an attribute on a variable"));
        }
        Ok(())
    }

    /// Reads one of the properties that follow a variable or a function's parameters, if one comes next.
    fn placement(&mut self, id: &Id<'t>, global: &mut Global) -> Parsed<bool> {
        if self.peek() == b'!' {
            global.metadata.push(self.attachment()?);
            return Ok(true);
        }
        let before = self.cursor;
        match self.word() {
            b"align" => global.align = Some(self.alignment()?),
            b"section" => global.section = Some(self.string()?).filter(|name| !name.is_empty()).map(Into::into),
            b"comdat" => {
                let mut name = id.clone();
                if self.eat(b'(') {
                    name = self.id(b'$')?;
                    self.expect(b')')?;
                }
                let comdat = self.symbols.comdats.get(&name).copied();
                global.comdat = Some(comdat.ok_or_else(|| self.error(format!("the comdat `${name}` is not defined")))?);
            }
            b"code_model" if *self.string()? == *b"small" => {}
            // These speak to passes that have run by now.
            b"no_sanitize_address" | b"no_sanitize_hwaddress" | b"sanitize_address_dyninit" => {}
            keyword @ (b"code_model" | b"partition" | b"sanitize_memtag" | b"gc") => {
                return Err(self.unsupported(format_args!("`{}`", as_str(keyword))));
            }
            _ => {
                self.cursor = before;
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn function_header(&mut self, id: &Id<'t>, global: &mut Global) -> Parsed<Cursor<'t>> {
        let defined = self.word() == b"define";
        while self.peek() == b'!' {
            global.metadata.push(self.attachment()?);
        }
        self.binding(global);
        let convention = self.convention()?;
        let result = Param { attrs: self.attributes()?, ty: self.ty()? };
        self.require_result(result.ty)?;
        self.id(b'@')?;
        let start = self.cursor;
        let mut params = SmallVec::new();
        let variadic = self.parameters(|param, _| params.push(param))?;
        let types: SmallVec<[Type; 8]> = params.iter().map(|param: &Param| param.ty).collect();
        global.ty = self.module.types.function(result.ty, &types, variadic);
        global.unnamed_addr = self.eat_one_of(UNNAMED_ADDRS).unwrap_or_default();
        self.default_address_space()?;

        let mut attrs = self.attributes()?;
        let set = self.module.attributes(attrs);
        if set.align.is_some() {
            global.align = set.align;
            attrs = self.module.intern_attributes(&AttributeSet { align: None, ..set.clone() });
        }
        let mut personality = None;
        loop {
            if self.eat_word("personality") {
                personality = match self.typed_constant()?.1 {
                    Constant::Address(Address::Global(routine)) => Some(routine),
                    _ => return Err(self.unsupported("a personality that is not a global")),
                };
            } else if !self.placement(id, global)? {
                break;
            }
        }
        let fixed = variadic.then_some(params.len() as u32);
        let signature = Signature { convention, attrs, result, params, fixed };
        global.kind = GlobalKind::Function { signature, defined, personality };
        Ok(start)
    }

    /// Reads a header's parameters with their names, and returns whether `...` ends them.
    pub fn parameters(&mut self, mut each: impl FnMut(Param, Option<Id<'t>>)) -> Parsed<bool> {
        self.expect(b'(')?;
        let mut first = true;
        while self.has_item(&mut first, b')')? {
            if self.eat_word("...") {
                self.expect(b')')?;
                return Ok(true);
            }
            let param = Param { ty: self.parameter_type()?, attrs: self.attributes()? };
            each(param, if self.peek() == b'%' { Some(self.id(b'%')?) } else { None });
        }
        Ok(false)
    }
}
