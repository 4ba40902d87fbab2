//! What both sides must do together: return, call, or touch memory in a way that others can see.

use downright_ir::semantics::{Lanes, Promises, Run, Scalar, World};
use downright_ir::{Attribute, Clause, Detail, Op, Type, Value};

use super::state::{Pause, State};
use super::{Doubt, End, Walk, Walked};
use crate::refine::claims::{self, Place};
use crate::refine::theory::{Effort, Kind, unmodelled};
use crate::refine::{Both, Side};

pub fn doubt<T>(reason: impl Into<String>) -> Walked<T> {
    Err(End::Doubt(Box::new(Doubt::new(reason))))
}

impl<'d> Walk<'_, 'd> {
    /// The source is at an event.
    pub(super) fn meet(&mut self, mut state: State<'d>) -> Walked {
        let (code, inst) = (self.theory.codes.source, self.current(&state, Side::Source));
        let kind = |op| if op == Op::Invoke { Op::Call } else { op };
        // The source's own promises may yet excuse the target.
        let operands = self.operands(&mut state, Side::Source, inst)?.unwrap_or_default();
        let theirs = (state.halves.target.pause == Pause::Event).then(|| self.current(&state, Side::Target));
        let theirs =
            theirs.filter(|&theirs| kind(self.theory.codes.target.function[theirs].op) == kind(code.function[inst].op));
        let their_operands =
            theirs.map(|theirs| self.operands(&mut state, Side::Target, theirs)).transpose()?.flatten();
        self.settle(&mut state)?;
        let (Some(target), Some(their_operands)) = (theirs, their_operands) else {
            return Err(self.give_up(
                &mut state,
                format!("the target has nothing that matches this `{}`", code.function[inst].op.name()),
            ));
        };
        let (insts, operands) = (Both { source: inst, target }, Both { source: operands, target: their_operands });
        match code.function[inst].op {
            Op::Call | Op::Invoke => self.call(state, insts, operands),
            Op::Ret | Op::Resume => self.leave(state, insts, operands),
            Op::IndirectBr | Op::JumpTable | Op::Piece => {
                Ok(unmodelled(format!("`{}`", code.function[inst].op.name()))?)
            }
            _ => self.ordered(state, insts, operands),
        }
    }

    /// What an event hands over, in one list. Nothing if the target has undefined behaviour instead.
    fn operands(&mut self, state: &mut State<'d>, side: Side, inst: Value) -> Walked<Option<Lanes<'d>>> {
        let (code, dead) = (self.theory.codes[side], self.theory.domain().truth(false));
        let operands = match code.function[inst].op {
            Op::Call | Op::Invoke => self.call_operands(state, side, inst),
            Op::Ret => {
                state.halves[side].slots.iter_mut().for_each(|slot| slot.is_alive = dead);
                code.result(&mut self.view(state, side, inst), inst)
            }
            _ => code
                .operands(&mut self.view(state, side, inst), code.function.args(inst))
                .map(|all| all.concat().into()),
        };
        Self::survive(state, side, operands)
    }

    pub(super) fn all_refine(&mut self, state: &mut State<'d>, lanes: Both<&[Scalar<'d>]>, effort: Effort) -> bool {
        let mut pairs = lanes.source.iter().zip(lanes.target).map(|(&source, &target)| Both { source, target });
        lanes.source.len() == lanes.target.len()
            && pairs.all(|pair| {
                self.is_stale
                    || pair.source.ty == pair.target.ty
                        && self.theory.refines(&mut state.facts, &state.choices, pair, effort)
            })
    }

    /// The slots that only one side has. No one else can reach them, or the sides would have handed over different
    /// pointers.
    pub(super) fn unshared_slots(&self) -> Vec<usize> {
        self.theory
            .objects
            .slots()
            .filter(|(_, slots)| !slots.all(|slot| slot.is_some()))
            .map(|(object, _)| object)
            .collect()
    }

    /// Proves that whoever looks at memory now finds nothing amiss, and lets the source's stand for both.
    pub(super) fn share_memory(&mut self, state: &mut State<'d>, when: &str) -> Walked {
        let (memories, ignored) = (state.halves.as_ref().map(|half| half.memory), self.unshared_slots());
        let shared = self.theory.objects.slots().filter(|&(object, _)| !ignored.contains(&object));
        let lives = shared
            .map(|(object, _)| state.halves.as_ref().map(|half| half.slots[object]))
            .filter(|slots| slots.source.memory.is_none());
        let outlives = lives.fold(self.theory.domain().truth(true), |all, slots| {
            all & slots.source.is_alive.implies(slots.target.is_alive)
        });
        let holds = self.is_stale
            || self.theory.prove(&state.facts, outlives, Effort::Full)
                && self.theory.memory_refines(&mut state.facts, memories, &ignored, Effort::Full);
        if !holds {
            return doubt(format!("memory may differ {when}"));
        }
        if ignored
            .iter()
            .all(|&object| self.theory.objects.slot(Side::Target, object).is_none_or(|slot| slot.is_private))
        {
            state.halves.target.memory = memories.source;
        }
        Ok(())
    }

    /// After something else has had its turn with memory.
    pub(super) fn forget_memory(&mut self, state: &mut State<'d>) {
        let memory = self.theory.any_memory();
        (state.halves.source.memory, state.halves.target.memory) = (memory, memory);
    }

    fn leave(&mut self, mut state: State<'d>, insts: Both<Value>, operands: Both<Lanes<'d>>) -> Walked {
        let (code, claims) = (self.theory.codes.source, self.claims);
        let returns = code.function[insts.source].op == Op::Ret;
        if !returns {
            self.keep_claims(&|_| false)?;
        }
        if !self.all_refine(&mut state, operands.as_ref().map(|lanes| &**lanes), Effort::Full) {
            return doubt("the result may differ");
        }
        let is_forgotten = |kind| match kind {
            Kind::Parameter(index) => {
                let is_copy = code.module.attributes(code.signature().params[index].attrs).has(Attribute::BYVAL);
                is_copy
                    || claims
                        .source
                        .has(Place::Parameter(index), if returns { "dead_on_return" } else { "dead_on_unwind" })
            }
            kind => matches!(kind, Kind::Slot(_)),
        };
        let objects = self.theory.objects.list.iter().enumerate();
        let ignored = Vec::from_iter(objects.filter(|(_, object)| is_forgotten(object.kind)).map(|(number, _)| number));
        let memories = state.halves.as_ref().map(|half| half.memory);
        match self.is_stale || self.theory.memory_refines(&mut state.facts, memories, &ignored, Effort::Full) {
            true => Ok(()),
            false => doubt("memory may differ when it returns"),
        }
    }

    /// Holds what the target newly claims of the whole function against one thing that it does.
    pub(super) fn keep_claims(&self, is_kept: &dyn Fn(&str) -> bool) -> Walked {
        let added = self.claims.target.added(&self.claims.source).filter(|claim| claim.0 == Place::Function);
        match added.into_iter().find(|claim| !is_kept(&claim.1)) {
            Some((_, word)) => Ok(unmodelled(format!("the target's new `{word}`"))?),
            None => Ok(()),
        }
    }

    /// Atomic and volatile accesses, fences, `va_arg` and landing pads, which are taken for calls of something unknown.
    fn ordered(&mut self, mut state: State<'d>, insts: Both<Value>, operands: Both<Lanes<'d>>) -> Walked {
        let codes = self.theory.codes;
        let nodes = Both::new(|side| codes[side].function[insts[side]]);
        let pad = |side: Side, pad| &codes[side].function.pads[pad];
        let is_alike = match (nodes.source.detail, nodes.target.detail) {
            (Detail::Pad(a), Detail::Pad(b)) => {
                let (a, b) = (pad(Side::Source, a), pad(Side::Target, b));
                let is_same = |(a, b)| self.modules.is_same_constant((Type::PTR, a), (Type::PTR, b));
                (a.cleanup, a.clauses.len()) == (b.cleanup, b.clauses.len())
                    && a.clauses.iter().zip(&b.clauses).all(|clauses| match clauses {
                        (Clause::Catch(a), Clause::Catch(b)) => is_same((a, b)),
                        (Clause::Filter(a), Clause::Filter(b)) => a.len() == b.len() && a.iter().zip(b).all(is_same),
                        _ => false,
                    })
            }
            (a, b) => a == b,
        };
        let known = Vec::from_iter(claims::attachments(codes.source, insts.source));
        let is_typed_alike =
            codes.source.module.leaves(nodes.source.ty)? == codes.target.module.leaves(nodes.target.ty)?;
        if !is_alike
            || !is_typed_alike
            || claims::attachments(codes.target, insts.target).any(|text| !known.contains(&text))
        {
            return Err(
                self.give_up(&mut state, format!("the target's `{}` is of another kind", nodes.source.op.name()))
            );
        }
        self.keep_claims(&|word| matches!(word, "nounwind" | "nofree" | "norecurse" | "nocallback" | "mustprogress"))?;
        if self.claims.target.restricts_memory(&self.claims.source) {
            return Ok(unmodelled("the target's new limit on what it accesses")?);
        }
        if !self.all_refine(&mut state, operands.as_ref().map(|lanes| &**lanes), Effort::Full) {
            return doubt(format!("an operand of this `{}` may differ", nodes.source.op.name()));
        }
        self.share_memory(&mut state, "here")?;
        let memory = state.halves.source.memory;
        self.forget_memory(&mut state);
        [state.epoch, state.outside] = [(); 2].map(|()| self.theory.algebra.unknown(32));
        let result = self.theory.any_value(Side::Source, nodes.source.ty)?;
        // A volatile or atomic load reads memory as any other does.
        if operands
            .source
            .first()
            .is_some_and(|&first| first.ty == Type::PTR && self.theory.may_reach_undef(memory, first))
        {
            result.iter().for_each(|&lane| self.theory.mark_undef_scalar(lane));
        }
        for side in Side::BOTH {
            let (mut value, mut view) = (result.clone(), self.view(&mut state, side, insts[side]));
            let promises =
                Promises::default().with_metadata(codes[side].module, codes[side].attachments(insts[side]))?;
            let value = promises.keep(&mut view as &mut dyn World, &mut value).map(|()| value);
            self.go_past(&mut state, side, insts[side], value)?;
        }
        self.advance(state)
    }

    /// Finishes an event that comes back.
    pub(super) fn go_past(&mut self, state: &mut State<'d>, side: Side, inst: Value, value: Run<Lanes<'d>>) -> Walked {
        if !self.define(state, side, inst, value)? {
            return Ok(());
        }
        let (function, half) = (self.theory.codes[side].function, &mut state.halves[side]);
        if function[inst].op == Op::Invoke {
            let normal = function.blocks[half.block].successors[0];
            return self.jump(state, side, normal);
        }
        (half.position, half.pause) = (half.position + 1, Pause::None);
        Ok(())
    }
}
