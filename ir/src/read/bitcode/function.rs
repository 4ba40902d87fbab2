//! Spells a function's body: its blocks, the names in it, and what is attached to its instructions.

use rustc_hash::FxHashMap;

use super::instruction::{Role, role};
use super::module::{Global, Module, child};
use super::stream::{Block, Record};
use super::writer::{Part, Scope, Value, ValueKind, Writer, put};
use super::{block, damaged, entry};
use crate::read::cursor::Parsed;
use crate::spelling::Identifier;

/// The records of a table of names.
const VALUE_NAME: u64 = 1;
const BLOCK_NAME: u64 = 2;

/// Of a local value or a block, without its sigil.
#[derive(Clone)]
pub(super) enum Name {
    Number(u32),
    Text(Box<str>),
}

impl Part for &Name {
    #[inline]
    fn put(self, writer: &mut Writer) -> Parsed<()> {
        match self {
            Name::Number(number) => u64::from(*number).put(writer),
            Name::Text(text) => text.put(writer),
        }
    }
}

pub(super) struct Names<'a> {
    /// The parameters and the constants.
    scope: Scope<'a>,
    values: Vec<Name>,
    pub labels: Vec<Name>,
}

pub(super) struct Body<'a> {
    global: &'a Global<'a>,
    code: Block<'a>,
    constants: Block<'a>,
}

impl<'a> Body<'a> {
    pub fn read(module: &'a Module<'a>, id: u64) -> Parsed<Self> {
        let global = entry(&module.globals, id, "function")?;
        let code = module.info.unpack(global.body.ok_or_else(|| damaged("an address is in no function's body"))?)?;
        Ok(Self { global, constants: child(&module.info, &code, block::CONSTANTS)?, code })
    }

    /// Names every value and block, since operands may come before their definitions. Those that have no name get the
    /// numbers that LLVM would print. `first` is the number of the first local value.
    pub fn names<'s>(&'s self, module: &'s Module, first: usize) -> Parsed<Names<'s>> {
        let mut scope = Scope::default();
        let (_, params, _) = module.types.signature({ self.global.fields }.field()?)?;
        for &ty in params {
            scope.values.push(Value { ty: module.types.get(ty)?, kind: ValueKind::Local });
        }
        scope.add_constants(&self.constants, module)?;

        let table = child(&module.info, &self.code, block::NAMES)?;
        let mut given = FxHashMap::default();
        for mut record in table.records().filter(|record| record.has(2)) {
            given.insert((record.code, record.field()? as usize), record);
        }
        let mut numbers = 0..;
        let mut name = |kind, index| match given.get(&(kind, index)) {
            Some(record) => Name::Text(Identifier::name(&record.string()).to_string().into()),
            None => Name::Number(numbers.next().unwrap_or(0)),
        };
        let mut values = Vec::from_iter((0..params.len()).map(|index| name(VALUE_NAME, first + index)));
        values.resize(scope.values.len(), Name::Number(0));
        let (mut labels, mut in_block) = (Vec::new(), false);
        for record in self.code.records() {
            let Role::Instruction { has_value, ends_block } = role(record, &module.types)? else { continue };
            if !std::mem::replace(&mut in_block, !ends_block) {
                labels.push(name(BLOCK_NAME, labels.len()));
            }
            if has_value {
                values.push(name(VALUE_NAME, first + values.len()));
            }
        }
        Ok(Names { scope, values, labels })
    }

    pub fn write(&self, writer: Writer) -> Parsed<()> {
        let module = writer.module;
        let Names { mut scope, values, labels } = self.names(module, writer.globals.values.len())?;
        let nodes = child(&module.info, &self.code, block::METADATA)?;
        scope.add_metadata(&nodes)?;
        let mut writer = Writer { locals: scope, names: &values, labels: &labels, ..writer };

        // The function's own attachments are pairs, and an instruction's are its index and then pairs.
        let attachments = child(&module.info, &self.code, block::ATTACHMENTS)?;
        writer.function_header(self.global, attachments.records().find(|record| record.len() % 2 == 0))?;
        let locations = writer.blocks(&self.code, attachments.records().filter(|record| record.len() % 2 == 1))?;
        for (number, fields) in locations {
            put!(&mut writer, "!", u64::from(number), " = ");
            writer.location(fields)?;
            put!(&mut writer, "\n");
        }
        writer.finish()
    }
}

impl Writer<'_> {
    /// Returns the debug locations that are still to be defined, each with its number.
    fn blocks<'r>(
        &mut self,
        code: &Block,
        attachments: impl Iterator<Item = Record<'r>>,
    ) -> Parsed<Vec<(u32, [u64; 4])>> {
        let (mut attachments, mut labels) = (attachments.peekable(), self.labels.iter());
        let (mut locations, mut numbers, mut location) = (Vec::new(), FxHashMap::default(), None);
        let (mut bundles, mut index, mut in_block) = (Vec::new(), 0, false);
        put!(self, " {");
        for mut record in code.records() {
            let (has_value, ends_block) = match role(record, &self.module.types)? {
                Role::Instruction { has_value, ends_block } => (has_value, ends_block),
                Role::Bundle => {
                    bundles.push(record);
                    continue;
                }
                Role::Location => {
                    if record.has(1) {
                        // The last fields are not written, but in LLVM's text they make the node another one.
                        let key = (record.fields()?, record.optional::<3>());
                        location = Some(*numbers.entry(key).or_insert_with_key(|&(fields, _)| {
                            let number = self.fresh_node_number();
                            locations.push((number, fields));
                            number
                        }));
                    }
                    put!(self, location.map(|number| (", !dbg !", u64::from(number))));
                    continue;
                }
                Role::Ignored => continue,
            };
            if !std::mem::replace(&mut in_block, !ends_block) {
                put!(self, "\n ", labels.next(), ":");
            }
            put!(self, "\n  ");
            if has_value {
                put!(self, "%", self.names.get(self.locals.values.len()), " = ");
            }
            let ty = self.instruction(record, &bundles)?;
            self.locals.values.extend(ty.filter(|_| has_value).map(|ty| Value { ty, kind: ValueKind::Local }));
            if let Some(mut pairs) = attachments.next_if(|record| { *record }.next() == Some(index)) {
                pairs.next();
                self.attachments(", ", pairs)?;
            }
            bundles.clear();
            index += 1;
        }
        put!(self, "\n}\n");
        if attachments.next().is_some() { Err(damaged("an attachment has no instruction")) } else { Ok(locations) }
    }
}
