//! Loops, by induction. The sides enter a pair of loops together and go round them in step.
//!
//! The invariant relates what changes from one iteration to the next: phis, and the variables in slots that only the
//! source has. It starts as all the guesses that hold on entry. Each that an iteration breaks is dropped, and the walk
//! starts again, until none is.

use std::collections::BTreeSet;
use std::rc::Rc;

use downright_ir::semantics::{Bits, Scalar};
use downright_ir::{Block, EntityRef, Type, Value};

use super::events::doubt;
use super::state::{Pause, State};
use super::{Manner, Walk, Walked};
use crate::refine::claims::Place;
use crate::refine::theory::{Content, Effort, Theory, id, ids};
use crate::refine::{Both, Side};

#[derive(Clone, Copy)]
enum Variable {
    /// One scalar of a phi, or of a load that merges as one.
    Phi(Value, usize),
    /// In the slot of this number, at an offset.
    Stored(usize, u64, Type),
}

/// Something that holds of one of the source's variables.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Property {
    IsDefined,
    /// All its bits from this one up are 0, unless it is poison.
    FitsIn(u32),
    IsNonzero,
    KeepsProvenance,
    KeepsValue,
}

/// How one of the target's variables follows from one of the source's.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Link {
    /// Truncated or zero-extended, if the widths differ.
    Same,
    SignExtended,
    Inverted,
    /// It has changed by this many times as much since the loop was entered.
    Scaled(i64),
}

pub struct Invariant {
    /// For each of the source's variables, the first that equals it.
    leaders: Vec<usize>,
    properties: Vec<Vec<Property>>,
    /// For each of the target's variables, the guesses that are left. Only the first is assumed.
    links: Vec<Vec<(usize, Link)>>,
    /// For each variable, whether it may be `undef`.
    undefs: Both<Vec<bool>>,
    /// The slots in shared memory that may hold `undef`, and `None` if anything else there may.
    undef_objects: BTreeSet<Option<usize>>,
}

/// A pair of loops that a state is in.
pub struct Entered<'d> {
    headers: Both<Block>,
    variables: Both<Vec<Variable>>,
    initial: Both<Vec<Scalar<'d>>>,
}

impl Property {
    fn holds<'d>(self, now: Scalar<'d>, initial: Scalar<'d>) -> Bits<'d> {
        let same_provenance =
            now.provenance.zip(initial.provenance).map_or(now.bits.domain.truth(true), |(a, b)| a.equals(b));
        match self {
            Self::IsDefined => !now.poison,
            Self::FitsIn(bits) => now.bits.extract(bits, now.bits.width() - bits).is(0),
            Self::IsNonzero => !now.bits.is(0),
            Self::KeepsProvenance => same_provenance,
            Self::KeepsValue => now.bits.equals(initial.bits) & same_provenance & !initial.poison,
        }
    }

    /// Where it is claimed.
    fn premise<'d>(self, now: Scalar<'d>) -> Bits<'d> {
        if self == Self::IsDefined { now.bits.domain.truth(true) } else { !now.poison }
    }
}

impl Link {
    fn apply<'d>(self, now: Scalar<'d>, initial: Both<Scalar<'d>>) -> Scalar<'d> {
        let (ty, width) = (initial.target.ty, initial.target.bits.width());
        match self {
            Self::Same => Scalar { ty, bits: now.bits.zext(width), ..now },
            Self::SignExtended => Scalar { ty, bits: now.bits.sext(width), ..now },
            Self::Inverted => Scalar { bits: !now.bits, ..now },
            Self::Scaled(factor) => {
                let change = (now.bits.sext(width) - initial.source.bits.sext(width)) * factor as u128;
                let like = if now.ty == ty { now } else { initial.target.poisoned_if(now.poison) };
                Scalar { bits: initial.target.bits + change, ..like }
            }
        }
    }
}

impl<'d> Walk<'_, 'd> {
    fn variables(&self, headers: Both<Block>) -> Walked<Both<Vec<Variable>>> {
        let mut variables = Both::<Vec<_>>::default();
        for side in Side::BOTH {
            let code = self.theory.codes[side];
            for &phi in self.outlines[side].merging(headers[side]) {
                variables[side]
                    .extend((0..code.module.scalar_count(code.function[phi].ty)?).map(|lane| Variable::Phi(phi, lane)));
            }
        }
        let written = &self.outlines.source.loops[&headers.source].written;
        for (object, slots) in self.theory.objects.slots().filter(|(_, slots)| slots.target.is_none()) {
            for slot in slots.source.into_iter().filter(|slot| written.contains(&Some(slot.made_by))) {
                let own = self.outlines.source.variables(slot.made_by).into_iter();
                variables.source.extend(own.map(|(offset, ty)| Variable::Stored(object, offset, ty)));
            }
        }
        Ok(variables)
    }

    fn values(&mut self, state: &State<'d>, variables: &Both<Vec<Variable>>) -> Both<Vec<Scalar<'d>>> {
        Both::new(|side| {
            let half = &state.halves[side];
            let value = |&variable: &Variable| {
                let value = match variable {
                    Variable::Phi(phi, lane) => half.values[phi.index()].as_ref().expect("a jump sets the phis")[lane],
                    Variable::Stored(object, offset, ty) => {
                        let memory = half.slots[object].memory.expect("a variable's slot is private");
                        self.theory.read(memory, self.theory.pointer_to(object).plus(offset), ty)
                    }
                };
                state.tidied(&self.theory, value)
            };
            variables[side].iter().map(value).collect()
        })
    }

    /// All that is worth guessing. Most of it fails at once, on entry.
    fn guess(&self, entered: &Entered<'d>) -> Invariant {
        let (Both { source, target }, is_thorough) = (&entered.initial, self.manner == Manner::Thorough);
        let properties = |value: &Scalar<'d>| {
            let width = value.bits.width();
            let mut all = Vec::from_iter((value.ty.is_int() && width > 1).then_some(Property::FitsIn(width - 1)));
            if is_thorough {
                all.extend(
                    [1, 8, 16, 32]
                        .into_iter()
                        .filter(|&bits| value.ty.is_int() && bits + 1 < width)
                        .map(Property::FitsIn),
                );
                all.extend([Property::IsDefined, Property::IsNonzero, Property::KeepsValue]);
                all.extend(value.provenance.map(|_| Property::KeepsProvenance));
            }
            all
        };
        let phis = Both::new(|side| self.outlines[side].merging(entered.headers[side]));
        let links = |(&variable, own): (&Variable, &Scalar<'d>)| {
            let Variable::Phi(phi, lane) = variable else { return Vec::new() };
            let twin = phis.target.iter().position(|&other| other == phi).and_then(|at| self.twin_phi(phis, at));
            let is_twin = |at: usize| matches!(entered.variables.source[at], Variable::Phi(other, part) if twin.is_some_and(|twin| phis.source[twin] == other) && part == lane);
            let mut links = Vec::new();
            for (at, other) in source.iter().enumerate() {
                let (are_ints, step) =
                    (own.ty.is_int() && other.ty.is_int(), self.step_of(Side::Target, variable, entered.headers));
                links.extend((own.ty == other.ty || are_ints).then_some((at, Link::Same)));
                links.extend((are_ints && own.ty.bits() > other.ty.bits()).then_some((at, Link::SignExtended)));
                links.extend((own.ty == Type::I1 && other.ty == Type::I1).then_some((at, Link::Inverted)));
                let steps = step.zip(self.step_of(Side::Source, entered.variables.source[at], entered.headers));
                links.extend(
                    steps
                        .filter(|&(own, other)| own.checked_rem(other) == Some(0))
                        .map(|(own, other)| (at, Link::Scaled(own / other))),
                );
            }
            links.sort_by_key(|&(at, link)| (link != Link::Same, source[at].ty != own.ty, !is_twin(at)));
            links
        };
        // Variables that start out equal are told apart by what becomes of them, unless their names already do it.
        let is_paired =
            source.len() == target.len() && (0..phis.target.len()).all(|at| self.twin_phi(phis, at).is_some());
        let leader = |at: usize| {
            if is_paired && !is_thorough {
                at
            } else {
                source.iter().position(|other| other.ty == source[at].ty).unwrap_or(at)
            }
        };
        Invariant {
            leaders: (0..source.len()).map(leader).collect(),
            properties: source.iter().map(properties).collect(),
            links: entered.variables.target.iter().zip(target).map(links).collect(),
            undefs: entered.initial.as_ref().map(|values| vec![false; values.len()]),
            undef_objects: BTreeSet::new(),
        }
    }

    /// The constant that some iteration adds to a phi.
    fn step_of(&self, side: Side, variable: Variable, headers: Both<Block>) -> Option<i64> {
        use downright_ir::Op;
        let (Variable::Phi(phi, _), function) = (variable, self.theory.codes[side].function) else { return None };
        let incoming = function.incoming(phi).iter().zip(function.args(phi));
        let mut repeated = incoming.filter(|&(&from, _)| {
            self.outlines[side].cfg.is_reachable(from) && self.outlines[side].is_back_edge(from, headers[side])
        });
        repeated.find_map(|(_, &next)| {
            let (&[from, by], unused) = (function.args(next), 64u32.checked_sub(function[phi].ty.bits())?) else {
                return None;
            };
            let step = (function.constant(by).filter(|_| from == phi)? as i64) << unused >> unused;
            match function[next].op {
                Op::Add | Op::PtrAdd => Some(step),
                Op::Sub => step.checked_neg(),
                _ => None,
            }
        })
    }

    /// Drops what does not hold of a state, and tells whether anything that was assumed is among that.
    fn weaken(&mut self, state: &mut State<'d>, entered: &Entered<'d>, invariant: &mut Invariant) -> bool {
        let (now, initial, mut is_weaker) = (self.values(state, &entered.variables), &entered.initial, false);
        let old = invariant.leaders.clone();
        for (at, &value) in now.source.iter().enumerate() {
            let leader = (0..at).find(|&other| old[other] == old[at] && ids(now.source[other]) == ids(value));
            invariant.leaders[at] = leader.unwrap_or(at);
            let count = invariant.properties[at].len();
            invariant.properties[at].retain(|property| {
                self.theory.prove_given(
                    &mut state.facts,
                    property.premise(value),
                    property.holds(value, initial.source[at]),
                    Effort::Slight,
                )
            });
            is_weaker |= invariant.leaders[at] != old[at] || invariant.properties[at].len() < count;
        }
        for (own, links) in invariant.links.iter_mut().enumerate() {
            let pair = |&(at, link): &(usize, Link)| Both {
                source: link.apply(now.source[at], Both { source: initial.source[at], target: initial.target[own] }),
                target: now.target[own],
            };
            let mut first = |links: &[(usize, Link)], effort| {
                links.iter().position(|link| self.theory.refines(&mut state.facts, &state.choices, pair(link), effort))
            };
            let is_plain = |link: &(usize, Link)| id(pair(link).source.bits) == id(now.target[own].bits);
            // A guess that plainly holds is better than one that holds only because the source is poison.
            let plain = links.iter().position(is_plain).filter(|&at| links[at].1 == Link::Same).unwrap_or(0);
            let held = first(&links[plain.min(links.len())..], Effort::Slight).map(|at| plain + at);
            let held = held.or_else(|| first(&links[..links.len().min(1)], Effort::Full)).unwrap_or(links.len());
            is_weaker |= held > 0;
            links.drain(..held);
        }
        self.spread_undef(state, entered.headers, &now, invariant) | is_weaker
    }

    /// Notes what may be `undef` in a state, and tells whether any of that is new.
    fn spread_undef(
        &mut self,
        state: &State<'d>,
        headers: Both<Block>,
        now: &Both<Vec<Scalar<'d>>>,
        invariant: &mut Invariant,
    ) -> bool {
        let mut is_new = false;
        for side in Side::BOTH {
            for (known, &value) in invariant.undefs[side].iter_mut().zip(&now[side]) {
                is_new |= self.theory.may_be_undef(value) && !std::mem::replace(known, true);
            }
        }
        if self.changes_memory(headers) {
            let shared =
                self.theory.objects.slots().filter(|(_, slots)| slots.all(|it| it.is_none_or(|it| !it.is_private)));
            for object in Vec::from_iter(shared.map(|(object, _)| Some(object)).chain([None])) {
                let pointer = object.map_or(self.any_pointer, |object| self.theory.pointer_to(object));
                let holds = !state.halves.all(|half| !self.theory.may_reach_undef(half.memory, pointer));
                is_new |= holds && invariant.undef_objects.insert(object);
            }
        }
        is_new
    }

    /// Any contents that the invariant allows the memory which the sides share.
    fn assume_memory(&mut self, state: &mut State<'d>, invariant: &Invariant) {
        let mut memory = self.theory.any_memory();
        for &object in &invariant.undef_objects {
            let undef = self.theory.undef_memory();
            let Some(object) = object else {
                memory = undef;
                break;
            };
            let (pointer, size) = (self.theory.pointer_to(object), self.theory.objects.list[object].extent.size);
            memory = self.theory.written(memory, pointer, size, Content::Copy(undef, pointer));
        }
        (state.halves.source.memory, state.halves.target.memory) = (memory, memory);
    }

    /// Proves that the memory which the sides share, and which a pair of loops may change, is refined.
    fn share_changes(&mut self, state: &mut State<'d>, headers: Both<Block>, when: &str) -> Walked {
        self.settle(state)?;
        if self.changes_memory(headers) {
            self.share_memory(state, when)?;
        }
        for (object, is_paired) in self.changed_slots(headers) {
            let slots = state.halves.as_ref().map(|half| half.slots[object]);
            let memories = slots.source.memory.zip(slots.target.memory).map(|(source, target)| Both { source, target });
            let holds = !is_paired
                || self.is_stale
                || self.theory.prove(&state.facts, slots.source.is_alive.implies(slots.target.is_alive), Effort::Full)
                    && memories.is_none_or(|memories| {
                        self.theory.memory_refines(&mut state.facts, memories, &[], Effort::Full)
                    });
            if !holds {
                return doubt(format!("a stack slot may differ {when}"));
            }
        }
        Ok(())
    }

    fn changes_memory(&self, headers: Both<Block>) -> bool {
        Side::BOTH.into_iter().any(|side| self.outlines[side].loops[&headers[side]].written.contains(&None))
    }

    fn changes_slot(&self, headers: Both<Block>, object: usize, counts_writes: bool) -> bool {
        Side::BOTH.into_iter().any(|side| {
            let (changes, slot) = (&self.outlines[side].loops[&headers[side]], self.theory.objects.slot(side, object));
            slot.is_some_and(|slot| {
                changes.marked.contains(&slot.made_by) || counts_writes && changes.written.contains(&Some(slot.made_by))
            })
        })
    }

    /// Each with whether both sides have it.
    fn changed_slots(&self, headers: Both<Block>) -> Vec<(usize, bool)> {
        let changed = self.theory.objects.slots().filter(|&(object, _)| self.changes_slot(headers, object, true));
        changed.map(|(object, slots)| (object, slots.all(|slot| slot.is_some()))).collect()
    }

    pub(super) fn enter_loop(&mut self, mut state: State<'d>) -> Walked {
        let headers = state.halves.as_ref().map(|half| half.block);
        let changes = Both::new(|side| &self.outlines[side].loops[&headers[side]]);
        let must_progress = !changes.source.must_progress.contains(&false)
            || ["mustprogress", "willreturn"].iter().any(|word| self.claims.source.has(Place::Function, word));
        self.keep_claims(&|word| word != "willreturn" && (word != "mustprogress" || must_progress))?;
        if changes.target.must_progress.contains(&true) && !must_progress {
            return Err(self.give_up(&mut state, "the target's new `llvm.loop.mustprogress` is not modelled"));
        }
        self.share_changes(&mut state, headers, "on the way into this loop")?;
        let variables = self.variables(headers)?;
        let entered = Entered { headers, initial: self.values(&state, &variables), variables };
        let mut invariant = self.invariants.remove(&headers).unwrap_or_else(|| self.guess(&entered));
        self.weaken(&mut state, &entered, &mut invariant);

        // What the source has chosen so far cannot suit what the target chooses anew each time round.
        state.choices.0.borrow_mut().clear();
        state.combinations.clear();
        state.accesses.clear();
        if self.changes_memory(headers) {
            self.assume_memory(&mut state, &invariant);
        }
        if !changes.all(|changes| !changes.has_calls) {
            [state.epoch, state.outside] = [(); 2].map(|()| self.theory.algebra.unknown(32));
        }
        for (object, _) in self.changed_slots(headers) {
            let (memory, is_alive) = (self.theory.undef_memory(), self.theory.algebra.unknown(1));
            for side in Side::BOTH {
                let slot = &mut state.halves[side].slots[object];
                slot.memory = slot.memory.and(Some(memory));
                slot.is_alive = if self.changes_slot(headers, object, false) { is_alive } else { slot.is_alive };
            }
        }
        self.assume_invariant(&mut state, &entered, &invariant);
        self.invariants.insert(headers, invariant);
        state.loops.push(Rc::new(entered));
        (state.halves.source.pause, state.halves.target.pause) = (Pause::None, Pause::None);
        self.advance(state)
    }

    /// Gives the variables any values that the invariant allows.
    fn assume_invariant(&mut self, state: &mut State<'d>, entered: &Entered<'d>, invariant: &Invariant) {
        let (initial, mut values) = (&entered.initial, Both::<Vec<Scalar<'d>>>::default());
        let any = |theory: &mut Theory<'_, 'd>, side: Side, at: usize| {
            let value = theory.any_scalar(initial[side][at].ty);
            if invariant.undefs[side][at] {
                theory.mark_undef_scalar(value);
            }
            value
        };
        for (at, &first) in initial.source.iter().enumerate() {
            let mut value = values
                .source
                .get(invariant.leaders[at])
                .copied()
                .unwrap_or_else(|| any(&mut self.theory, Side::Source, at));
            for &property in &invariant.properties[at] {
                match property {
                    Property::KeepsValue => (value.bits, value.provenance) = (first.bits, first.provenance),
                    Property::KeepsProvenance => value.provenance = first.provenance,
                    _ => {}
                }
                state.assume(&self.theory, property.premise(value).implies(property.holds(value, first)));
            }
            values.source.push(value);
        }
        for (own, (links, &target)) in invariant.links.iter().zip(&initial.target).enumerate() {
            let linked = links
                .first()
                .map(|&(at, link)| link.apply(values.source[at], Both { source: initial.source[at], target }));
            values.target.push(linked.unwrap_or_else(|| any(&mut self.theory, Side::Target, own)));
        }
        for side in Side::BOTH {
            let half = &mut state.halves[side];
            for (&variable, &value) in entered.variables[side].iter().zip(&values[side]) {
                match variable {
                    Variable::Phi(phi, lane) => {
                        Rc::make_mut(half.values[phi.index()].as_mut().expect("a jump sets the phis"))[lane] = value
                    }
                    Variable::Stored(object, offset, ty) => {
                        let (at, memory) =
                            (self.theory.pointer_to(object).plus(offset), &mut half.slots[object].memory);
                        *memory = memory.map(|before| {
                            self.theory.written(before, at, at.bits.like((ty.bits() / 8).into()), Content::Word(value))
                        });
                    }
                }
            }
        }
    }

    pub(super) fn repeat_loop(&mut self, mut state: State<'d>, headers: Both<Block>) -> Walked {
        let Some(entered) = state.loops.iter().find(|entered| entered.headers == headers).cloned() else {
            return Err(self.give_up(&mut state, "its loops do not match the target's"));
        };
        let mut invariant = self.invariants.remove(&headers).expect("a loop that is entered has an invariant");
        self.is_stale |= self.weaken(&mut state, &entered, &mut invariant);
        self.invariants.insert(headers, invariant);
        self.share_changes(&mut state, headers, "after an iteration of this loop")
    }
}
