//! The lists of constructors, destructors and retained globals.

use std::collections::BTreeMap;

use downright_ir::{Address, ComdatId, Constant, Global, GlobalId, GlobalKind, Type};
use object::elf;

use super::data::Contents;
use super::definitions::is_excluded;
use super::file::{Home, Section};
use super::value::evaluate;
use super::{Base, Image, Place, demand, expect};
use crate::Flaw;

/// What has this priority goes in the section that names none.
const LAST_PRIORITY: u128 = 65535;

/// The functions that go in one section, in their order.
pub struct Batch<'c> {
    /// `None` if the object has no such section.
    pub section: Option<usize>,
    name: String,
    functions: Vec<&'c Constant>,
}

fn members(constant: &Constant) -> &[Constant] {
    if let Constant::Aggregate(members) = constant { members } else { &[] }
}

/// The global that a pointer points into.
fn pointee(constant: &Constant) -> Option<GlobalId> {
    let found = std::cell::Cell::new(None);
    let locate = |address| {
        let Address::Global(global) = address else { return None };
        found.set(Some(global));
        Some(Place { base: Base(global.as_u32()), offset: 0 })
    };
    evaluate(Type::PTR, constant, 0, &locate)?.as_place().and(found.get())
}

impl Image<'_> {
    pub(super) fn check_list(&self, global: &Global, list: &Constant) -> Result<(), Flaw> {
        match (&*global.name, self.batches(global)) {
            (_, Some(batches)) => batches?.iter().try_for_each(|batch| self.check_batch(batch)),
            (b"llvm.used", _) => members(list).iter().filter_map(pointee).try_for_each(|id| self.check_retained(id)),
            (b"llvm.compiler.used", _) => {
                let is_there =
                    |id: GlobalId| !self.module.globals[id].is_discardable() || self.address_of(id).is_some();
                demand(members(list).iter().filter_map(pointee).all(is_there), || "the object lacks a member".into())
            }
            _ => expect(global.section.as_deref() == Some(b"llvm.metadata"), || "it is no known list".into()),
        }
    }

    fn check_retained(&self, id: GlobalId) -> Result<(), Flaw> {
        let global = &self.module.globals[id];
        let has_bytes = matches!(global.kind, GlobalKind::Function { .. } | GlobalKind::Variable { .. });
        let Some(Home::Section(section)) = self.addresses.symbols[id].map(|symbol| self.file.symbols[symbol].home)
        else {
            return demand(!global.is_discardable(), || format!("the object lacks `{}`", global.name.escape_ascii()));
        };
        let is_retained = self.file.has_gnu_extensions && self.file.sections[section].has(elf::SHF_GNU_RETAIN);
        demand(is_retained || !has_bytes || !global.is_emitted() || is_excluded(self.module, global), || {
            format!("the linker may drop `{}`", global.name.escape_ascii())
        })
    }

    /// Sorts the entries by priority and comdat. `None` unless this is the list of constructors or destructors.
    pub(super) fn batches<'c>(&self, list: &'c Global) -> Option<Result<Vec<Batch<'c>>, Flaw>> {
        let (family, kind) = match &*list.name {
            b"llvm.global_ctors" => (".init_array", elf::SHT_INIT_ARRAY),
            b"llvm.global_dtors" => (".fini_array", elf::SHT_FINI_ARRAY),
            _ => return None,
        };
        let GlobalKind::Variable { initialiser: Some(entries), .. } = &list.kind else { return None };
        let number = |ty, constant| evaluate(ty, constant, 0, &|_| None)?.as_number();
        let mut sorted = BTreeMap::<(u128, Option<ComdatId>), (Option<&Global>, Vec<&Constant>)>::new();
        for entry in members(entries) {
            // A null function ends the list.
            let [priority, function, rest @ ..] = members(entry) else { break };
            if number(Type::PTR, function) == Some(0) {
                break;
            }
            let Some(priority) = number(Type::I32, priority) else {
                return Some(Err(Flaw::unknown("a priority is not a number")));
            };
            // An entry goes with its key's definition, which may be in another object.
            let key = rest.first().and_then(pointee).map(|key| &self.module.globals[key]);
            if key.is_none_or(Global::is_emitted) {
                let place = (priority.min(LAST_PRIORITY), key.and_then(|key| key.comdat));
                sorted.entry(place).or_insert((key, Vec::new())).1.push(function);
            }
        }
        let candidates: Vec<_> = self.file.sections.iter().enumerate().filter(|(_, it)| it.kind == kind).collect();
        let batch = |((priority, _), (key, functions))| {
            let name = if priority == LAST_PRIORITY { family.to_owned() } else { format!("{family}.{priority}") };
            let fits = |section: &Section| {
                section.name == name.as_bytes()
                    && section.flags.0 & !elf::SHF_GROUP.0 == (elf::SHF_ALLOC | elf::SHF_WRITE).0
                    && self.is_grouped_with(key, section)
            };
            Batch { section: candidates.iter().find(|(_, section)| fits(section)).map(|it| it.0), name, functions }
        };
        Some(Ok(sorted.into_iter().map(batch).collect()))
    }

    /// The entries follow any variables that ask for the same section, and nothing follows them.
    fn check_batch(&self, batch: &Batch) -> Result<(), Flaw> {
        let name = &batch.name;
        let index = batch.section.ok_or_else(|| Flaw::refuted(format!("the object lacks a section `{name}`")))?;
        let (section, size) = (&self.file.sections[index], 8 * batch.functions.len() as u64);
        let start = self.extents.end_before(index, section.size);
        let is_filled = section.size - start == size && start.is_multiple_of(8) && section.align == 8;
        demand(is_filled, || format!("`{name}` must hold {} entries, 8 bytes apart", batch.functions.len()))?;
        let mut contents = Contents::new(self, index, start, size);
        let mut entries = (0..).step_by(8).zip(&batch.functions);
        let compared = entries.try_for_each(|(offset, function)| contents.compare(Type::PTR, function, offset));
        let in_section = |flaw: Flaw| Flaw { reason: format!("in `{name}`, {}", flaw.reason), ..flaw };
        compared.and_then(|()| contents.finish()).map_err(in_section)
    }
}
