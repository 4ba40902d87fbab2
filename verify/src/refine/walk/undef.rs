//! What `undef` asks of a proof.
//!
//! A value that comes of `undef` is a set, from which each use picks anew. A term stands for one pick. For the source
//! that leaves out some behaviour, which does no harm. For the target it leaves out none, with two exceptions: where
//! two picks are combined, and where the set must have only one member. The target may do either only as the source
//! has done it.

use std::rc::Rc;

use downright_ir::semantics::{Bits, Lanes, Promises, Run, Scalar};
use downright_ir::{Detail, EntityRef, Flags, Op, Type, Value};

use super::Walk;
use super::state::State;
use crate::refine::theory::{Effort, id, ids, unmodelled};
use crate::refine::{Both, Side};

/// How much of what the source has done is remembered, and how much of that is put to the solver.
const REMEMBERED: usize = 64;
const TRIED: usize = 4;

/// An instruction of the source whose result no one pick describes, with the unknowns that stand for it.
pub struct Combination<'d> {
    form: Form,
    operands: Vec<Lanes<'d>>,
    result: Lanes<'d>,
}

#[derive(Clone, PartialEq)]
struct Form {
    op: Op,
    flags: Flags,
    types: Vec<Type>,
    promises: Promises,
}

/// Which of the source's combinations become unknowns. That loses facts, so it waits until the target needs it.
#[derive(Default)]
pub struct Mirrored {
    operations: bool,
    loads: bool,
    /// Whether the target has stored an `undef`. Until then no two bytes of its memory are the same pick.
    pub has_stored: bool,
}

impl<'d> Walk<'_, 'd> {
    /// The value of a plain instruction, given the `exact` one for a single pick of each `undef`.
    pub(super) fn allow_for_undef(
        &mut self,
        state: &mut State<'d>,
        side: Side,
        inst: Value,
        exact: Lanes<'d>,
    ) -> Run<Lanes<'d>> {
        let op = self.theory.codes[side].function[inst].op;
        if exact.is_empty() || !self.combines(state, side, inst, &exact) {
            return Ok(exact);
        }
        let is_mirrored = match op {
            // Its pick is one for all uses, so it must not come to stand for a set of the target's.
            Op::Freeze => &mut true,
            Op::Load => &mut self.mirrored.loads,
            _ => &mut self.mirrored.operations,
        };
        if !*is_mirrored {
            *is_mirrored = side == Side::Target;
            self.is_stale |= *is_mirrored;
            return Ok(exact);
        }
        let code = self.theory.codes[side];
        let mut promises = Promises::default().with_metadata(code.module, code.attachments(inst))?;
        if let Detail::Call(site) = code.function[inst].detail {
            let attrs = code.function.calls[site].signature.result.attrs;
            promises = promises.with(code.module, code.module.attributes(attrs))?;
        }
        let types = exact.iter().map(|lane| lane.ty).collect();
        let form = Form { op, flags: code.function[inst].flags, types, promises };
        let operands = match op {
            Op::Load => vec![exact.clone()],
            _ => code.operands(&mut self.view(state, side, inst), code.function.args(inst))?,
        };
        if side == Side::Source {
            return Ok(self.combine(state, Combination { form, operands, result: exact }));
        }
        match self.mirror(state, &form, &operands) {
            Some(result) => Ok(result),
            None if op == Op::Freeze || self.is_stale => Ok(exact),
            None => unmodelled(format!("a new `{}` of several uses of what may be `undef`", op.name())),
        }
    }

    /// Whether an instruction fixes a pick, or makes one scalar of several.
    fn combines(&mut self, state: &State<'d>, side: Side, inst: Value, exact: &[Scalar<'d>]) -> bool {
        let (function, theory) = (self.theory.codes[side].function, &mut self.theory);
        let (op, args) = (function[inst].op, function.args(inst));
        if op == Op::Load {
            let pointer = state.halves[side].values[args[0].index()].as_ref().map(|lanes| lanes[0]);
            let object = pointer.and_then(|pointer| theory.object_of(pointer));
            let is_promoted = object.is_some_and(|object| {
                theory.objects.slot(side, object).is_some() && theory.objects.slot(Side::Target, object).is_none()
            });
            return self.mirrored.has_stored
                && !is_promoted
                && exact.iter().any(|&lane| lane.bits.width() > 8 && theory.may_be_undef(lane));
        }
        // A constant has no value here. An `undef` in it gets a pick of its own at each use.
        let mut undef_lanes = |arg: Value| {
            let lanes = state.halves[side].values[arg.index()].iter().flat_map(|lanes| lanes.iter());
            lanes.filter(|&&lane| theory.may_be_undef(lane)).count()
        };
        match op {
            Op::Freeze => undef_lanes(args[0]) > 0,
            Op::Bitcast => undef_lanes(args[0]) > 1,
            Op::InsertValue | Op::ShuffleVector => false,
            Op::Select if undef_lanes(args[0]) == 0 => false,
            Op::InsertElement if undef_lanes(args[2]) == 0 => false,
            _ => args.iter().filter(|&&arg| undef_lanes(arg) > 0).count() > 1,
        }
    }

    /// Gives one of the source's combinations unknowns in place of its exact result.
    fn combine(&mut self, state: &mut State<'d>, mut new: Combination<'d>) -> Lanes<'d> {
        let is_frozen = new.form.op == Op::Freeze;
        let is_same = |old: &&Rc<Combination<'d>>| old.form == new.form && are_identical(&old.operands, &new.operands);
        if let Some(old) = state.combinations.iter().find(is_same).filter(|_| !is_frozen) {
            return old.result.clone();
        }
        for lane in &mut new.result {
            let mut any = self.theory.any_scalar(lane.ty);
            match is_frozen {
                true => any.poison = lane.poison,
                false => self.theory.mark_undef_scalar(any),
            }
            let provenance = if self.theory.object_of(*lane).is_some() { lane.provenance } else { any.provenance };
            *lane = Scalar { provenance, ..any.poisoned_if(lane.poison) };
        }
        remember(&mut state.combinations, Rc::new(new)).result.clone()
    }

    /// The result of the source's combination that one of the target's refines.
    fn mirror(&mut self, state: &mut State<'d>, form: &Form, operands: &[Lanes<'d>]) -> Option<Lanes<'d>> {
        let mut ways = vec![(form.clone(), operands.to_vec())];
        if let (Some(op), [a, b]) = (form.op.swapped(), operands) {
            ways.push((Form { op, ..form.clone() }, vec![b.clone(), a.clone()]));
        }
        let all = state.combinations.iter().enumerate().rev();
        let candidates = all.flat_map(|(at, old)| ways.iter().map(move |way| (at, old, way)));
        let candidates = Vec::from_iter(candidates.filter(|(_, old, way)| old.form == way.0));
        let mut refines = |source: &[Lanes<'d>], target: &[Lanes<'d>]| {
            let (source, target) = (source.concat(), target.concat());
            source.len() == target.len()
                && source.into_iter().zip(target).all(|(source, target)| {
                    self.theory.always_refines(&mut state.facts, Both { source, target }, Effort::Slight)
                })
        };
        let identical = candidates.iter().rfind(|(_, old, way)| are_identical(&old.operands, &way.1));
        let &(at, old, _) =
            identical.or_else(|| candidates.iter().take(TRIED).find(|(_, old, way)| refines(&old.operands, &way.1)))?;
        let result = old.result.clone();
        if form.op == Op::Freeze {
            state.combinations.remove(at);
        }
        Some(result)
    }

    /// See [`World::rely_on`](downright_ir::semantics::World::rely_on).
    pub(super) fn rely_on(&mut self, state: &mut State<'d>, side: Side, bits: Bits<'d>) -> Run<()> {
        let is_same = |known: &Bits<'d>| id(*known) == id(bits) || id(*known) == id(!bits);
        if !self.theory.are_undef(bits) || state.relied_on.iter().any(is_same) {
            return Ok(());
        }
        let mut alike = state.relied_on.iter().rev().filter(|known| known.width() == bits.width()).take(TRIED);
        let mut equals = |known: Bits<'d>| self.theory.prove(&state.facts, known.equals(bits), Effort::Slight);
        let is_copy = |&known: &Bits<'d>| equals(known) || bits.width() == 1 && equals(!known);
        if side == Side::Target && !self.is_stale && !alike.any(is_copy) {
            return unmodelled("a new branch, address or `noundef` that may be `undef`");
        }
        remember(&mut state.relied_on, bits);
        Ok(())
    }
}

fn are_identical(a: &[Lanes], b: &[Lanes]) -> bool {
    a.iter().flatten().map(|&lane| ids(lane)).eq(b.iter().flatten().map(|&lane| ids(lane)))
}

fn remember<T>(list: &mut Vec<T>, item: T) -> &T {
    list.drain(..list.len().saturating_sub(REMEMBERED));
    list.push_mut(item)
}
