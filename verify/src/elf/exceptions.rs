//! A function's exception table, as the personality routines of the Itanium ABI read it.

use downright_ir::inlining::PASSIVE_PERSONALITIES;
use downright_ir::{Address, Clause, Constant, GlobalId, GlobalKind, LandingPad, Type};
use gimli::{LittleEndian, Reader as _};
use object::elf;
use rustc_hash::FxHashMap;

use super::file::Section;
use super::frames::{Bytes, Frame, INDIRECT, Position};
use super::relocations::DataKind;
use super::value::evaluate;
use super::{FunctionCode, Image, Place, demand};
use crate::Flaw;

/// What becomes of an exception that a call throws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handling {
    PassesThrough,
    Terminates,
    Pad { offset: u32, action: u32 },
}

struct CallSite {
    start: u32,
    end: u32,
    handling: Handling,
}

/// A type's description, or `None` for any type.
type Caught = Option<Place>;

pub struct ExceptionTable<'b> {
    /// In order, and apart.
    sites: Vec<CallSite>,
    /// From the first action up to the first relocation.
    actions: &'b [u8],
    /// The least selector of each type.
    selectors: FxHashMap<Caught, u32>,
    /// From the end of the types up to the next relocation.
    filters: &'b [u8],
}

impl<'b> Image<'b> {
    /// Checks the personality, and reads the table that goes with it.
    pub(super) fn exception_table(
        &self,
        id: GlobalId,
        code: &Section,
        frame: Option<&Frame>,
    ) -> Result<Option<ExceptionTable<'b>>, Flaw> {
        let GlobalKind::Function { personality, .. } = self.module.globals[id].kind else { return Ok(None) };
        let Some((slot, table)) = frame.and_then(|frame| frame.personality.zip(frame.exception_table)) else {
            let is_passive = |routine: GlobalId| PASSIVE_PERSONALITIES.contains(&&*self.module.globals[routine].name);
            demand(personality.is_none_or(is_passive), || "its unwind entry lacks its personality".into())?;
            return Ok(None);
        };
        let wanted = personality.and_then(|routine| self.address_of(routine));
        let is_right = wanted.is_some() && self.pointer_at(slot, code) == wanted;
        demand(is_right, || "the personality in its unwind entry is not the source's".into())?;
        let malformed = || Flaw::unknown("its exception table is malformed, or of an unexpected form");
        self.read_table(table, code).map(Some).ok_or_else(malformed)
    }

    /// The section of a table that nothing can change or drop.
    fn lasting(&self, index: usize, code: &Section) -> Option<&Section<'b>> {
        Some(&self.file.sections[index]).filter(|section| {
            let is_fixed = !section.has(elf::SHF_WRITE) || section.is_relro();
            section.is_ordinary() && is_fixed && !section.has(elf::SHF_TLS) && self.outlasts(section, code)
        })
    }

    fn pointer_at(&self, (index, offset): Position, code: &Section) -> Option<Place> {
        self.target_of(self.file.sole_relocation(self.lasting(index, code)?, offset, DataKind::Absolute(8))?)
    }

    /// The bytes from `start` on that the linker leaves alone.
    fn unrelocated(&self, section: &Section<'b>, start: u64) -> Option<&'b [u8]> {
        let length = section.size.checked_sub(start)?;
        let next = self.file.relocations_over(section, start, length).first();
        section.slice(start, next.map_or(length, |relocation| relocation.offset.saturating_sub(start)))
    }

    fn read_table(&self, (index, start): Position, code: &Section) -> Option<ExceptionTable<'b>> {
        // Its pointer lies at an odd address, so this keeps their distance from being 0, which stands for no table.
        let section = self.lasting(index, code).filter(|section| section.align >= 2 && start.is_multiple_of(2))?;
        let whole = Bytes::new(self.unrelocated(section, start)?, LittleEndian);
        let mut reader = whole;
        let position = |reader: &Bytes| start + reader.offset_from(whole) as u64;
        // With no base of their own, pads count from the function's start.
        (reader.read_u8().ok()? == gimli::DW_EH_PE_omit.0).then_some(())?;
        let types_end = match gimli::DwEhPe(reader.read_u8().ok()?) {
            gimli::DW_EH_PE_omit => None,
            INDIRECT => Some(u64::from(unsigned(&mut reader)?) + position(&reader)),
            _ => return None,
        };
        (reader.read_u8().ok()? == gimli::DW_EH_PE_uleb128.0).then_some(())?;
        let length = unsigned(&mut reader)?;
        let sites = call_sites(reader.split(length as usize).ok()?)?;

        let mut table =
            ExceptionTable { sites, actions: reader.slice(), selectors: FxHashMap::default(), filters: &[] };
        if let Some(end) = types_end {
            table.filters = self.unrelocated(section, end)?;
            // The types lie last first. Nothing says how many there are, but to read an action as one does no harm.
            for selector in 1..=end.checked_sub(position(&reader))? / 4 {
                if let Some(caught) = self.caught_at(section, end - 4 * selector, code) {
                    table.selectors.entry(caught).or_insert(selector as u32);
                }
            }
        }
        Some(table)
    }

    fn caught_at(&self, section: &Section, offset: u64, code: &Section) -> Option<Caught> {
        if self.file.relocations_over(section, offset, 4).is_empty() {
            return (section.slice(offset, 4)? == [0; 4]).then_some(None);
        }
        let slot = self.file.local_target(self.file.sole_relocation(section, offset, DataKind::Relative(4))?)?;
        self.pointer_at(slot, code).map(Some)
    }
}

fn unsigned(reader: &mut Bytes) -> Option<u32> {
    reader.read_uleb128().ok()?.try_into().ok()
}

fn call_sites(mut reader: Bytes) -> Option<Vec<CallSite>> {
    let mut sites = Vec::<CallSite>::new();
    while !reader.is_empty() {
        let mut field = || unsigned(&mut reader);
        let (start, length, offset, action) = (field()?, field()?, field()?, field()?);
        // The search gives up at the first site that lies too far on.
        sites.last().is_none_or(|last| last.end <= start).then_some(())?;
        let handling = if offset == 0 { Handling::PassesThrough } else { Handling::Pad { offset, action } };
        sites.push(CallSite { start, end: start.checked_add(length)?, handling });
    }
    Some(sites)
}

impl FunctionCode<'_> {
    /// What the personality routine does with an exception from the call that ends here.
    pub fn handling(&self, return_offset: u32) -> Result<Handling, Flaw> {
        let last = self.last_byte_of_call(return_offset)?;
        let Some(table) = &self.exceptions else { return Ok(Handling::PassesThrough) };
        let site = table.sites.get(table.sites.partition_point(|site| site.end <= last));
        Ok(site.filter(|site| site.start <= last).map_or(Handling::Terminates, |site| site.handling))
    }

    /// Checks that a chain of actions is exactly the pad's clauses, and then its cleanup.
    pub fn handles(&self, action: u32, pad: &LandingPad) -> Result<(), Flaw> {
        let matches = self.exceptions.as_ref().and_then(|table| self.match_chain(table, action, pad));
        demand(matches.is_some(), || format!("action {action} of the exception table is not the landing pad's clauses"))
    }

    /// The value of `llvm.eh.typeid.for`. [`FunctionCode::handles`] holds every catch of the type to it.
    pub fn selector(&self, ty: &Constant) -> Option<u32> {
        let locate = |address| if let Address::Global(id) = address { self.addresses.of_global(id) } else { None };
        let value = evaluate(Type::PTR, ty, 0, &locate)?;
        let caught = if value.as_number() == Some(0) { None } else { Some(value.as_place()?) };
        self.exceptions.as_ref()?.selectors.get(&caught).copied()
    }

    fn match_chain(&self, table: &ExceptionTable, action: u32, pad: &LandingPad) -> Option<()> {
        // No action at all means only a cleanup.
        let Some(first) = action.checked_sub(1) else { return pad.clauses.is_empty().then_some(()) };
        let mut next = Some(first as usize);
        let mut selector = || {
            let mut reader = Bytes::new(table.actions.get(next?..)?, LittleEndian);
            let selector = reader.read_sleb128().ok()?;
            let link = table.actions.len() - reader.len();
            next = match reader.read_sleb128().ok()? {
                0 => None,
                distance => Some(link.checked_add_signed(distance.try_into().ok()?)?),
            };
            Some(selector)
        };
        for clause in &pad.clauses {
            match (clause, selector()?) {
                (Clause::Catch(ty), selector) if selector == self.selector(ty)?.into() => {}
                (Clause::Filter(types), selector @ ..0) => {
                    let list = table.filters.get(usize::try_from(-1 - selector).ok()?..)?;
                    let mut reader = Bytes::new(list, LittleEndian);
                    for wanted in types.iter().map(|ty| self.selector(ty)).chain([Some(0)]) {
                        (unsigned(&mut reader)? == wanted?).then_some(())?;
                    }
                }
                _ => return None,
            }
        }
        if pad.cleanup {
            (selector()? == 0).then_some(())?;
        }
        next.is_none().then_some(())
    }
}
