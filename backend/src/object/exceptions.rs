//! `.gcc_except_table`, which tells a personality routine where each call's exceptions go.
//!
//! A table has a header, the call sites, the chains of actions, the types (last first), and the lists of filters.

use downright_ir::{Address, Clause, Constant, Error, GlobalId, LandingPad, PadId, SecondaryMap};
use gimli::leb128::write::Leb128;
use object::elf;
use rustc_hash::FxHashMap;

use super::data::Fixup;
use super::elf::{Place, SectionHeader};
use super::expression::{self, Sum};
use super::sections::Contents;
use super::unwind::INDIRECT;
use super::{Object, machine};
use crate::Compiled;

fn unsigned(bytes: &mut Vec<u8>, value: usize) {
    bytes.extend_from_slice(Leb128::unsigned(value as u64).bytes());
}

/// A type's description, or `None` for any type.
type Caught = Option<GlobalId>;

fn caught(constant: &Constant) -> Option<Caught> {
    match expression::pointer(constant)? {
        sum if sum == Sum::default() => Some(None),
        sum => sum.global().filter(|&(_, offset)| offset == 0).map(|(global, _)| Some(global)),
    }
}

#[derive(Default)]
struct Actions {
    selectors: FxHashMap<Caught, usize>,
    records: Vec<u8>,
    /// The record that has this selector and goes on to that record. Records are known by their offsets, from 1.
    shared: FxHashMap<(i64, usize), usize>,
    filters: Vec<u8>,
}

impl Actions {
    /// The first record for a pad, or 0 if it only cleans up.
    fn chain(&mut self, pad: &LandingPad) -> Option<usize> {
        let mut next = if pad.cleanup && !pad.clauses.is_empty() { self.record(0, 0) } else { 0 };
        for clause in pad.clauses.iter().rev() {
            let selector = match clause {
                Clause::Catch(ty) => self.selector(ty)? as i64,
                Clause::Filter(types) => self.filter(types)?,
            };
            next = self.record(selector, next);
        }
        Some(next)
    }

    fn selector(&self, ty: &Constant) -> Option<usize> {
        self.selectors.get(&caught(ty)?).copied()
    }

    fn filter(&mut self, types: &[Constant]) -> Option<i64> {
        let selector = -1 - self.filters.len() as i64;
        for ty in types {
            let selector = self.selector(ty)?;
            unsigned(&mut self.filters, selector);
        }
        self.filters.push(0);
        Some(selector)
    }

    fn record(&mut self, selector: i64, next: usize) -> usize {
        *self.shared.entry((selector, next)).or_insert_with(|| {
            let record = self.records.len() + 1;
            self.records.extend_from_slice(Leb128::signed(selector).bytes());
            let distance = if next == 0 { 0 } else { next as i64 - 1 - self.records.len() as i64 };
            self.records.extend_from_slice(Leb128::signed(distance).bytes());
            record
        })
    }
}

/// A call that the table leaves out would end the program, so the gaps between `invoke`s get entries with no handler.
fn call_sites(function: &Compiled, actions: &mut Actions) -> Option<Vec<u8>> {
    let mut sites = Vec::new();
    let mut site = |start: u32, end: u32, handler: u32, action: usize| {
        if start < end {
            for field in [start as usize, (end - start) as usize, handler as usize, action] {
                unsigned(&mut sites, field);
            }
        }
    };
    let mut chains = SecondaryMap::<PadId, Option<usize>>::new();
    let mut reached = 0;
    for covered in &function.exceptions.covered {
        let action = chains[covered.pad].or_else(|| actions.chain(&function.exceptions.pads[covered.pad]))?;
        chains[covered.pad] = Some(action);
        site(reached, covered.range.start, 0, 0);
        site(covered.range.start, covered.range.end, covered.handler, action);
        reached = covered.range.end;
    }
    site(reached, function.code.bytes.len() as u32, 0, 0);
    Some(sites)
}

impl Object<'_> {
    pub(super) fn add_exception_table(&mut self, function: &Compiled) -> Result<Place, Error> {
        let line = self.module.globals[function.id].line;
        let refusal = || Error::unsupported(line, "a landing pad's type that is not a global or null");
        let types: Vec<Caught> =
            function.exceptions.types.iter().map(caught).collect::<Option<_>>().ok_or_else(refusal)?;
        let mut actions = Actions::default();
        for (selector, &ty) in (1..).zip(&types) {
            actions.selectors.entry(ty).or_insert(selector);
        }
        let sites = call_sites(function, &mut actions).ok_or_else(refusal)?;

        let mut body = vec![gimli::DW_EH_PE_uleb128.0];
        unsigned(&mut body, sites.len());
        body.extend(sites);
        body.extend(actions.records);
        body.resize(body.len() + 4 * types.len(), 0);
        // Handlers count from the function's start.
        let mut table = vec![gimli::DW_EH_PE_omit.0];
        if types.is_empty() && actions.filters.is_empty() {
            table.push(gimli::DW_EH_PE_omit.0);
        } else {
            table.push(INDIRECT.0);
            unsigned(&mut table, body.len());
            // Redundant digits align the types. Padding before the table would not do: at an odd address it may lie at
            // a distance of 0 from its pointer in `.eh_frame`, which GNU ld takes for no table.
            while !(table.len() + body.len()).is_multiple_of(4) {
                let last = table.len() - 1;
                table[last] |= 0x80;
                table.push(0);
            }
        }
        table.extend(body);
        let types_end = table.len();
        table.extend(actions.filters);

        let section = self.section_beside(function.id, Contents::ExceptionTable)?;
        let start = self.file.append_bytes(section, &table, 4)?;
        for (selector, ty) in (1..).zip(types) {
            if let Some(ty) = ty {
                let (at, slot) = (start.plus((types_end - 4 * selector) as u64), self.slot(ty)?);
                self.file.relocate_to_place(at, machine::relative_word(self.target), slot, 0);
            }
        }
        Ok(start)
    }

    /// A pointer to a global. The tables are read-only, so the dynamic linker could not put the address into them.
    pub(super) fn slot(&mut self, global: GlobalId) -> Result<Place, Error> {
        if let Some(&slot) = self.slots.get(&global) {
            return Ok(slot);
        }
        let flags = elf::SHF_ALLOC | elf::SHF_WRITE;
        let section = self.section(SectionHeader::new(".data.rel.ro.DW.ref", elf::SHT_PROGBITS, flags));
        let at = self.file.append_bytes(section, &[0; 8], 8)?;
        let value = Sum { plus: Some(Address::Global(global)), ..Sum::default() };
        self.fixups.push(Fixup { at, bytes: 8, value, line: self.module.globals[global].line });
        self.slots.insert(global, at);
        Ok(at)
    }
}
