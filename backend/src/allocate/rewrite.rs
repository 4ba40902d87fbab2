//! Settles which stores are made and where the slots lie, and writes the moves into the function.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use downright_isa::{Address, Operand, Slot};

use super::plan::Plan;
use super::shuffle::{Move, Place};
use super::values::{Scope, Value, Values, weight};
use super::walk::{Edit, Outcome};
use crate::mir::{Kind, Mir, MirInst, Role, SlotKind, indices};

pub(super) fn rewrite(mir: &mut Mir, values: &Values, plan: Option<&Plan>, mut outcome: Outcome) {
    let edits = place_stores(mir, values, &mut outcome);
    if edits.is_empty() && outcome.in_memory.is_empty() {
        return;
    }
    let mut slots = Slots::new(values);
    for edit in &edits {
        let bytes = edit.step.width.stored_bits(edit.step.bank).max(64) / 8;
        [edit.step.to, edit.step.from].into_iter().for_each(|place| slots.touch(place, edit.before, bytes));
    }
    outcome.in_memory.iter().for_each(|&(inst, _, web)| slots.touch(Place::Slot(web), inst, 8));
    slots.lay_out(mir, plan);
    for &(_, operand, web) in &outcome.in_memory {
        mir.operands[operand as usize] = slots.operand(Place::Slot(web));
    }

    let selected = std::mem::take(&mut mir.insts);
    let (mut insts, mut edits) = (Vec::with_capacity(selected.len() + edits.len()), edits.iter().peekable());
    for block in 0..mir.blocks.len() {
        let (start, mut rest) = (insts.len() as u32, indices(&mir.blocks[block].insts));
        let first = rest.start;
        while let Some(edit) = edits.next_if(|edit| (edit.before as usize) < rest.end) {
            let before = edit.before as usize;
            insts.extend_from_slice(&selected[std::mem::replace(&mut rest.start, before)..before]);
            let (to, origin) = (slots.operand(edit.step.to), selected[before.saturating_sub(1).max(first)].origin);
            insts.push(match edit.step.from {
                Place::Repeat(value) => MirInst { origin, ..mir.redirect(&selected[values[value].inst as usize], to) },
                from => {
                    let Move { bank, width, .. } = edit.step;
                    let is_copy = edit.step.to.register().and(from.register()).is_some();
                    let bits = if is_copy { width.copied_bits(bank) } else { width.stored_bits(bank) };
                    mir.new_inst(Kind::Move { bits }, [(to, Role::Write), (slots.operand(from), Role::Read)], origin)
                }
            });
        }
        insts.extend_from_slice(&selected[rest]);
        mir.blocks[block].insts = start..insts.len() as u32;
    }
    mir.insts = insts;
}

/// Stores each value once where it is defined, unless the stores that the walk proposed run less often. Gives all the
/// edits in order.
fn place_stores(mir: &Mir, values: &Values, outcome: &mut Outcome) -> Vec<Edit> {
    let mut edits = Vec::with_capacity(outcome.edits.len());
    for (facts, own) in values.facts.iter().zip(&mut outcome.values).filter(|(_, own)| own.is_reloaded) {
        let (block, before) = (&mir.blocks[facts.block.index()], facts.inst + u32::from(!facts.is_param));
        if let Some(reg) = own.born_in.filter(|_| weight(block) <= own.stores && before < block.insts.end) {
            let (to, from) = (Place::Slot(facts.web), Place::Register(reg));
            edits.push(Edit { before, step: Move { to, from, bank: facts.bank, width: facts.width }, proposed: None });
            own.is_reloaded = false;
        }
    }
    let is_made = |edit: &&Edit| edit.proposed.is_none_or(|value| outcome.values[value.index()].is_reloaded);
    edits.extend(outcome.edits.iter().filter(is_made));
    edits.sort_by_key(|edit| edit.before);
    edits
}

/// Something that needs a slot.
#[derive(Clone, Copy)]
struct Tenant {
    web: Option<Value>,
    /// The first and last instructions at which it does.
    first: u32,
    last: u32,
    bytes: u8,
    accesses: u32,
    offset: u32,
}

struct Slots<'s> {
    values: &'s Values,
    area: Slot,
    tenants: Vec<Tenant>,
    /// The tenant that each web is, and then each spare slot.
    of_places: Vec<Option<u32>>,
}

impl<'s> Slots<'s> {
    fn new(values: &'s Values) -> Self {
        Self { values, area: Slot(0), tenants: Vec::new(), of_places: vec![None; values.facts.len() + 2] }
    }

    fn index(&self, place: Place) -> Option<usize> {
        match place {
            Place::Slot(web) => Some(web.index()),
            Place::Spare(spare) => Some(self.values.facts.len() + usize::from(spare)),
            Place::Register(_) | Place::Repeat(_) => None,
        }
    }

    fn touch(&mut self, place: Place, inst: u32, bytes: u8) {
        let Some(index) = self.index(place) else { return };
        let tenant = *self.of_places[index].get_or_insert_with(|| {
            let web = if let Place::Slot(web) = place { Some(web) } else { None };
            self.tenants.push(Tenant { web, first: inst, last: inst, bytes, accesses: 0, offset: 0 });
            self.tenants.len() as u32 - 1
        });
        let tenant = &mut self.tenants[tenant as usize];
        (tenant.first, tenant.last) = (tenant.first.min(inst), tenant.last.max(inst));
        (tenant.bytes, tenant.accesses) = (tenant.bytes.max(bytes), tenant.accesses + 1);
    }

    /// Tenants share a slot if one is done before the other starts. The busiest slots get the shortest offsets.
    fn lay_out(&mut self, mir: &mut Mir, plan: Option<&Plan>) {
        if self.tenants.is_empty() {
            return;
        }
        for tenant in &mut self.tenants {
            let Some(web) = tenant.web else { continue };
            let extent = plan.map_or(&[][..], |plan| &plan.extents.0[web.index()]);
            if self.values[web].scope == Scope::Untracked {
                (tenant.first, tenant.last) = (0, u32::MAX);
            } else if let (Some(first), Some(last)) = (extent.first(), extent.last()) {
                (tenant.first, tenant.last) = (tenant.first.min(first.start / 2), tenant.last.max(last.end / 2));
            }
        }
        let mut order: Vec<usize> = (0..self.tenants.len()).collect();
        order.sort_by_key(|&tenant| self.tenants[tenant].first);
        // Each slot's size and accesses, the slots in use by when they fall vacant, and the vacant ones by size.
        let (mut slots, mut in_use, mut vacant) =
            (Vec::new(), BinaryHeap::<Reverse<(u32, u32, u8)>>::new(), [Vec::new(), Vec::new()]);
        for index in order {
            let tenant = &mut self.tenants[index];
            while let Some(&Reverse((_, slot, bytes))) =
                in_use.peek().filter(|Reverse((last, ..))| *last < tenant.first)
            {
                vacant[usize::from(bytes > 8)].push(slot);
                in_use.pop();
            }
            tenant.offset = vacant[usize::from(tenant.bytes > 8)].pop().unwrap_or_else(|| {
                slots.push((tenant.bytes, 0));
                slots.len() as u32 - 1
            });
            slots[tenant.offset as usize].1 += tenant.accesses;
            in_use.push(Reverse((tenant.last, tenant.offset, tenant.bytes)));
        }

        let mut order: Vec<usize> = (0..slots.len()).collect();
        order.sort_by_key(|&slot| Reverse(slots[slot].1 * 16 / u32::from(slots[slot].0)));
        let (mut offsets, mut end) = (vec![0; slots.len()], 0u32);
        for slot in order {
            offsets[slot] = end.next_multiple_of(slots[slot].0.into());
            end = offsets[slot] + u32::from(slots[slot].0);
        }
        self.tenants.iter_mut().for_each(|tenant| tenant.offset = offsets[tenant.offset as usize]);
        self.area = mir.new_slot(SlotKind::Spills { bytes: end });
    }

    fn operand(&self, place: Place) -> Operand {
        place.register().map(|reg| Operand::Reg(reg.reg())).unwrap_or_else(|| {
            let tenant = self.index(place).and_then(|index| self.of_places[index]).expect("every slot was touched");
            Operand::Mem(Address::in_slot(self.area, self.tenants[tenant as usize].offset as i32))
        })
    }
}
