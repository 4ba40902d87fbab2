//! Gathers the tables that a module's records refer to, and writes its entities in the order that LLVM's text has.

use rustc_hash::FxHashMap;

use super::attributes::Attributes;
use super::function::Body;
use super::stream::{Block, BlockInfo, Packed, Record};
use super::types::Types;
use super::writer::{Budget, Output, Scope, Value, ValueKind, Writer, put};
use super::{block, damaged, metadata, unknown, words};
use crate::Error;
use crate::read::cursor::Parsed;
use crate::spelling::{Identifier, Quoted};

mod code {
    pub const VERSION: u64 = 1;
    pub const TRIPLE: u64 = 2;
    pub const DATA_LAYOUT: u64 = 3;
    pub const ASSEMBLY: u64 = 4;
    pub const SECTION: u64 = 5;
    pub const VARIABLE: u64 = 7;
    pub const FUNCTION: u64 = 8;
    pub const COLLECTOR: u64 = 11;
    pub const COMDAT: u64 = 12;
    pub const NAMES_OFFSET: u64 = 13;
    pub const ALIAS: u64 = 14;
    pub const SOURCE_NAME: u64 = 16;
    pub const HASH: u64 = 17;
    pub const IFUNC: u64 = 18;
}

/// The version in which operands are relative and names lie in a table of strings.
const FORMAT_VERSION: u64 = 2;

/// In the order of the text, which is also the order in which globals without names are numbered.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Variable,
    Alias,
    IFunc,
    Function,
}

pub(super) struct Global<'a> {
    pub kind: Kind,
    /// With its sigil.
    pub name: String,
    /// From its type on.
    pub fields: Record<'a>,
    pub body: Option<Packed<'a>>,
    pub attachments: Option<Record<'a>>,
}

pub(super) struct Module<'a> {
    pub budget: &'a Budget,
    pub info: BlockInfo,
    pub types: Types,
    pub attributes: Attributes,
    /// Of attachments.
    pub kinds: FxHashMap<u64, String>,
    /// These four are as they are spelled.
    pub bundle_tags: Vec<String>,
    pub sections: Vec<String>,
    pub collectors: Vec<String>,
    pub comdats: Vec<String>,
    /// They are the first values, in this order.
    pub globals: Vec<Global<'a>>,
}

/// The contents of a block's child, or nothing if it has none of that kind.
pub(super) fn child<'b>(info: &BlockInfo, parent: &Block<'b>, id: u64) -> Parsed<Block<'b>> {
    let mut children = parent.children_of_kind(id);
    match (children.next(), children.next()) {
        (None, _) => Ok(Block::default()),
        (Some(only), None) => info.unpack(only),
        _ => Err(damaged(format_args!("a block of kind {id} is there twice"))),
    }
}

pub(super) fn transcribe(packed: Packed, strings: &[u8], budget: &Budget) -> Parsed<String> {
    let top = BlockInfo::default().unpack(packed)?;
    let info = top.children_of_kind(block::INFO).next().map(BlockInfo::read).transpose()?.unwrap_or_default();
    let (constants, nodes) = (child(&info, &top, block::CONSTANTS)?, child(&info, &top, block::METADATA)?);
    let mut module = Module::with_tables(info, &top, budget)?;
    let mut out = Output::default();
    top.records().try_for_each(|record| module.add(record, strings, &mut out.text))?;
    let order = module.link_globals(&top, &nodes)?;

    let mut scope = Scope::default();
    for global in &module.globals {
        scope.values.push(Value { ty: &module.types.pointer, kind: ValueKind::Global(&global.name) });
    }
    scope.add_constants(&constants, &module)?;
    scope.add_metadata(&nodes)?;

    let mut writer = Writer::new(&module, &scope, &mut out);
    put!(&mut writer, module.types.definitions.as_str(), module.attributes.definitions.as_str());
    writer.named_lists(&nodes)?;
    writer.finish()?;
    for id in order {
        let global = &module.globals[id];
        let mut writer = Writer::new(&module, &scope, &mut out);
        let written = match global.body {
            Some(_) => Body::read(&module, id as u64).and_then(|body| body.write(writer)),
            None => writer.global(global).and_then(|()| writer.finish()),
        };
        written.map_err(|error| Error::new(0, format!("in `{}`: {}", global.name, error.message)))?;
    }
    Ok(out.text)
}

impl<'a> Module<'a> {
    fn with_tables(info: BlockInfo, top: &Block, budget: &'a Budget) -> Parsed<Self> {
        let child = |id| child(&info, top, id);
        let types = Types::read(&child(block::TYPES)?, budget)?;
        let (groups, lists) = (child(block::ATTRIBUTE_GROUPS)?, child(block::ATTRIBUTE_LISTS)?);
        let kind = |mut record: Record| Ok((record.field()?, metadata::name(record)?));
        Ok(Self {
            budget,
            attributes: Attributes::read(&groups, &lists, &types, budget)?,
            types,
            kinds: child(block::METADATA_KINDS)?.records().map(kind).collect::<Parsed<_>>()?,
            bundle_tags: child(block::BUNDLE_TAGS)?.records().map(quoted).collect(),
            sections: Vec::new(),
            collectors: Vec::new(),
            comdats: Vec::new(),
            globals: Vec::new(),
            info,
        })
    }

    /// Takes in one of the module's own records, and writes it if it refers to no other.
    fn add(&mut self, mut record: Record<'a>, strings: &[u8], text: &mut String) -> Parsed<()> {
        let name = |record: &mut Record, sigil| -> Parsed<String> {
            let [offset, length] = record.fields()?.map(|field| field as usize);
            let name = strings.get(offset..).and_then(|rest| rest.get(..length));
            let name = name.ok_or_else(|| damaged("a name lies outside the table of names"))?;
            let name = if name.is_empty() { String::new() } else { format!("{sigil}{}", Identifier::name(name)) };
            self.budget.spend(&name)?;
            Ok(name)
        };
        match record.code {
            code::VERSION => match record.field()? {
                FORMAT_VERSION => {}
                other => return Err(unknown("version of the format", other)),
            },
            code::TRIPLE => *text += &format!("target triple = {}\n", quoted(record)),
            code::DATA_LAYOUT => *text += &format!("target datalayout = {}\n", quoted(record)),
            code::SOURCE_NAME if record.has(1) => *text += &format!("source_filename = {}\n", quoted(record)),
            code::ASSEMBLY => {
                let assembly = record.string();
                let lines = assembly.strip_suffix(b"\n").unwrap_or(&assembly).split(|&byte| byte == b'\n');
                text.extend(lines.map(|line| format!("module asm {}\n", Quoted(line))));
            }
            code::SECTION => self.sections.push(quoted(record)),
            code::COLLECTOR => self.collectors.push(quoted(record)),
            code::COMDAT => {
                let name = name(&mut record, '$')?;
                *text += &format!("{name} = comdat {}\n", words::COMDATS.get(record.field()?)?);
                self.comdats.push(name);
            }
            code::SOURCE_NAME | code::NAMES_OFFSET | code::HASH => {}
            other => {
                let kind = match other {
                    code::VARIABLE => Kind::Variable,
                    code::ALIAS => Kind::Alias,
                    code::IFUNC => Kind::IFunc,
                    code::FUNCTION => Kind::Function,
                    _ => return Err(unknown("record of a module", other)),
                };
                let name = name(&mut record, '@')?;
                self.globals.push(Global { kind, name, fields: record, body: None, attachments: None });
            }
        }
        Ok(())
    }

    /// Gives the globals their bodies, attachments and missing names, and returns the order to write them in.
    fn link_globals(&mut self, top: &Block<'a>, nodes: &'a Block) -> Parsed<Vec<usize>> {
        let mut bodies = top.children_of_kind(block::FUNCTION);
        for global in self.globals.iter_mut().filter(|global| global.kind == Kind::Function) {
            let [_type, _convention, is_declaration] = { global.fields }.fields()?;
            if is_declaration == 0 {
                global.body = Some(bodies.next().ok_or_else(|| damaged("a function's body is missing"))?);
            }
        }
        if bodies.next().is_some() {
            return Err(damaged("a body belongs to no function"));
        }
        for (id, pairs) in metadata::global_attachments(nodes) {
            let global = self.globals.get_mut(id as usize).ok_or_else(|| damaged("an attachment has no global"))?;
            global.attachments = Some(pairs);
        }
        let mut order = Vec::from_iter(0..self.globals.len());
        order.sort_by_key(|&id| self.globals[id].kind);
        let unnamed = Vec::from_iter(order.iter().filter(|&&id| self.globals[id].name.is_empty()));
        unnamed.into_iter().enumerate().for_each(|(number, &id)| self.globals[id].name = format!("@{number}"));
        Ok(order)
    }
}

fn quoted(record: Record) -> String {
    Quoted(&record.string()).to_string()
}
