//! Reads the top-level entities, each kind after those that it refers to.

use std::io::Write;

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

use super::block_address::BlockAddresses;
use super::body::{BodyText, Intrinsic};
use super::cursor::{Cursor, Id, Parsed};
use super::outline::{GlobalText, Outline};
use super::parser::{Caches, Parser, Symbols};
use crate::limits::{MAX_NESTING, MAX_TYPE_ALIAS_BYTES};
use crate::{Comdat, DataLayout, Error, Global, GlobalId, Module, Type, Types};

#[derive(Default)]
pub(super) struct TopLevel<'t> {
    pub module: Module,
    pub symbols: Symbols<'t>,
    pub caches: Caches<'t>,
    pub bodies: SecondaryMap<GlobalId, Option<BodyText<'t>>>,
}

impl<'t> TopLevel<'t> {
    pub fn read(outline: Outline<'t>) -> Parsed<Self> {
        let mut top = Self::default();
        top.module.metadata = outline.metadata.finish()?;
        top.module.flags = top.module.metadata.module_flags()?;
        outline.settings.into_iter().try_for_each(|text| top.setting(text))?;
        top.types(&outline.types)?;
        outline.attribute_groups.into_iter().try_for_each(|text| top.attribute_group(text))?;
        // Any group that one of those named was not yet defined.
        top.caches.attributes.clear();
        outline.comdats.into_iter().try_for_each(|text| top.comdat(text))?;
        top.globals(&outline.globals)?;
        crate::check::aliases(&top.module)?;
        Ok(top)
    }

    pub fn parser(&mut self, text: Cursor<'t>) -> Parser<'_, 't> {
        Parser::new(text, &self.module, &self.symbols, &mut self.caches)
    }

    fn setting(&mut self, mut text: Cursor<'t>) -> Parsed<()> {
        let line = text.line();
        match text.word() {
            b"module" => {
                text.expect_word("asm")?;
                self.module.assembly.push((line, text.string()?.into()));
            }
            b"source_filename" => {
                text.expect(b'=')?;
                self.module.source_name = Some(text.string()?.into());
            }
            _ if text.eat_word("triple") => {
                text.expect(b'=')?;
                self.module.triple_line = text.line();
                self.module.triple = Some(text.utf8_string()?.into());
            }
            _ => {
                text.expect_word("datalayout")?;
                text.expect(b'=')?;
                self.module.data_layout =
                    DataLayout::parse(&text.utf8_string()?).map_err(|message| text.error(message))?;
            }
        }
        self.parser(text).expect_end()
    }

    /// Structs are named first, so they may refer to each other in any order. Any other named type is just another
    /// spelling of what follows it.
    fn types(&mut self, texts: &[Cursor<'t>]) -> Parsed<()> {
        let mut definitions = Vec::with_capacity(texts.len());
        for mut text in texts.iter().copied() {
            let id = text.id(b'%')?;
            text.expect(b'=')?;
            text.expect_word("type")?;
            let is_struct = text.sees("opaque") || self.parser(text).sees_struct();
            let named = is_struct.then(|| self.module.types.opaque(&id.to_bytes()));
            if let Some(named) = named {
                define(&mut self.symbols.types, &text, '%', id.clone(), named)?;
            }
            definitions.push((id, named, text));
        }
        for (id, named, text) in &definitions {
            let mut parser = self.parser(*text);
            let mut alias = None;
            match *named {
                None => alias = Some(parser.ty()?),
                Some(_) if parser.eat_word("opaque") => {}
                Some(named) => _ = parser.module.types.set_body_unchecked(named, parser.struct_body()?),
            }
            parser.expect_end()?;
            if let Some(ty) = alias {
                // Each use stands for the whole spelling, so aliases of aliases could grow exponentially.
                if write!(&mut [0; MAX_TYPE_ALIAS_BYTES][..], "{}", self.module.types.display(ty)).is_err() {
                    return Err(text.unsupported("so long a named type that is not a struct"));
                }
                define(&mut self.symbols.types, text, '%', id.clone(), ty)?;
            }
        }
        let mut depths = FxHashMap::default();
        for (id, _, text) in &definitions {
            if depth(&self.module.types, self.symbols.types[id], MAX_NESTING, &mut depths).is_none() {
                return Err(text.error(format!("`%{id}` contains itself, or nests more than {MAX_NESTING} deep")));
            }
        }
        Ok(())
    }

    fn attribute_group(&mut self, text: Cursor<'t>) -> Parsed<()> {
        let mut parser = self.parser(text);
        parser.word();
        let id = parser.id(b'#')?;
        parser.expect(b'=')?;
        parser.expect(b'{')?;
        let attrs = parser.attributes()?;
        if !parser.eat(b'}') {
            return Err(parser.expected("an attribute or `}`"));
        }
        parser.expect_end()?;
        let after = parser.cursor;
        define(&mut self.symbols.attribute_groups, &after, '#', id, self.module.attributes(attrs).clone())
    }

    fn comdat(&mut self, mut text: Cursor<'t>) -> Parsed<()> {
        let line = text.line();
        let id = text.id(b'$')?;
        text.expect(b'=')?;
        text.expect_word("comdat")?;
        let kinds = ["any", "exactmatch", "largest", "nodeduplicate", "samesize"];
        let kind =
            kinds.into_iter().find(|kind| text.eat_word(kind)).ok_or_else(|| text.expected("a kind of comdat"))?;
        let comdat = Comdat { name: id.to_bytes(), selection: self.module.intern_name(kind), line };
        define(&mut self.symbols.comdats, &text, '$', id, self.module.comdats.push(comdat))?;
        self.parser(text).expect_end()
    }

    fn globals(&mut self, texts: &[GlobalText<'t>]) -> Parsed<()> {
        self.symbols.globals.reserve(texts.len());
        self.module.globals.reserve(texts.len());
        for (index, text) in texts.iter().enumerate() {
            let mut name = text.name;
            let id = name.id(b'@')?;
            define(&mut self.symbols.globals, &name, '@', id, GlobalId::new(index))?;
        }
        self.symbols.block_addresses = BlockAddresses::find(texts, &self.symbols.globals);
        for text in texts {
            let (global, params) = self.parser(text.header).global_header(&{ text.name }.id(b'@')?)?;
            let id = self.add_global(global);
            self.bodies[id] = params.zip(text.body).map(|(params, blocks)| BodyText { params, blocks });
        }
        self.declare_intrinsics(texts.iter().filter_map(|text| text.body))
    }

    pub fn add_global(&mut self, global: Global) -> GlobalId {
        let intrinsic = global.signature().and_then(|_| Intrinsic::named(&global.name));
        let id = self.module.globals.push(global);
        self.symbols.intrinsics[id] = intrinsic;
        id
    }
}

fn define<'t, T>(
    table: &mut FxHashMap<Id<'t>, T>,
    at: &Cursor,
    sigil: char,
    id: Id<'t>,
    meaning: T,
) -> Result<(), Box<Error>> {
    match table.insert(id.clone(), meaning) {
        Some(_) => Err(at.error(format!("`{sigil}{id}` is defined twice"))),
        None => Ok(()),
    }
}

/// How deep a type nests, unless that is more than `allowed`, as it is for one that contains itself.
fn depth(types: &Types, ty: Type, allowed: u32, known: &mut FxHashMap<Type, u32>) -> Option<u32> {
    if !ty.is_compound() {
        return Some(0);
    }
    if let Some(&depth) = known.get(&ty) {
        return (depth <= allowed).then_some(depth);
    }
    let below = allowed.checked_sub(1)?;
    let deepest =
        types.contained(ty).try_fold(0, |deepest, member| Some(depth(types, member, below, known)?.max(deepest)))?;
    known.insert(ty, deepest + 1);
    Some(deepest + 1)
}
