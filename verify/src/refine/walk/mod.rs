//! Runs the two functions side by side, on all paths at once.
//!
//! Each side runs until it [pauses](Pause). States wait in the order of their places, so that all the paths to a pair
//! of places merge before any goes on. Calls, returns and loops are met by both sides together, and a loop is entered
//! once, in a state that stands for every iteration. So the walk ends, and is an induction.

mod accesses;
mod branches;
mod calls;
mod events;
mod joins;
mod loops;
mod state;
mod undef;
mod world;

use std::collections::BTreeMap;
use std::rc::Rc;

use downright_ir::semantics::{Code, Halt, Lanes, Run, Scalar, Use, World};
use downright_ir::{Block, EntityRef, Flags, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use self::loops::Invariant;
use self::state::{Half, Pause, SlotState, State};
use super::claims::{self, Claims};
use super::outline::{Outline, pair_slots};
use super::theory::{Algebra, Effort, Memory, Opaque, Oracle, Theory, id, unmodelled};
use super::{Both, Modules, Side};
use crate::terms::Id;

/// How many states a walk may take up, for each block of the two functions and besides.
const STATES_PER_BLOCK: usize = 30;
const SPARE_STATES: usize = 2000;
/// How often a walk may start again with weaker invariants.
const MAX_PASSES: usize = 40;
/// The [fuel](Theory::spend) that an instruction takes.
const INSTRUCTION_COST: usize = 50;
const OUT_OF_FUEL: &str = "the proof has used up its budget of steps";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    /// Takes the source's value for the target's wherever that refines it, and guesses few invariants. It keeps the
    /// sides alike, but forgets that the target may be less poison.
    Eager,
    Thorough,
}

/// Why there is no proof.
#[derive(Clone, Debug, Default)]
pub struct Doubt {
    pub reason: String,
    /// In the source.
    pub line: Option<u32>,
    /// Whether no other manner of walking would help.
    pub is_final: bool,
    /// For each scalar of each argument, the bits that the proof stumbled on, and whether it was poison.
    pub arguments: Vec<Vec<(Option<u128>, bool)>>,
    /// The width and value of each other unknown there, the oldest first.
    pub others: Vec<(u32, u128)>,
}

impl Doubt {
    pub fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), ..Self::default() }
    }
}

/// Why a path goes no further.
enum End {
    /// The source has undefined behaviour.
    Excused,
    Doubt(Box<Doubt>),
}

impl From<Halt> for End {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::Undefined(_) => Self::Excused,
            _ => Self::Doubt(Box::new(Doubt { is_final: true, ..Doubt::new(halt.to_string()) })),
        }
    }
}

type Walked<T = ()> = Result<T, End>;

pub struct Walk<'m, 'd> {
    theory: Theory<'m, 'd>,
    modules: &'m Modules<'m>,
    outlines: &'m Both<Outline<'m>>,
    claims: &'m Both<Claims>,
    manner: Manner,
    waiting: BTreeMap<[(usize, usize, Pause); 2], Vec<State<'d>>>,
    invariants: FxHashMap<Both<Block>, Invariant>,
    /// Whether this pass has assumed an invariant that failed, so that it only serves to find better ones.
    is_stale: bool,
    /// Whether the target has fast-math flags that allow inexact results.
    is_inexact: bool,
    /// The addresses that the source has accessed.
    places: FxHashSet<Id>,
    constants: FxHashMap<(Side, usize), Memory>,
    unseen_constants: FxHashMap<(Side, usize), Memory>,
    /// Each claim's number, by its text and by how many terms it is about.
    attachments: FxHashMap<(String, usize), u32>,
    /// The attachments of the source's accesses at each address, if they all have the same.
    only_attachments: FxHashMap<(Id, Use), Option<Vec<String>>>,
    touches: Vec<accesses::Touch<'d>>,
    mirrored: undef::Mirrored,
    /// Of no provenance in particular.
    any_pointer: Scalar<'d>,
    /// Where the source is.
    line: u32,
}

pub fn prove<'m>(
    modules: &'m Modules<'m>,
    codes: Both<Code<'m>>,
    (outlines, claims): (&'m Both<Outline<'m>>, &'m Both<Claims>),
    manner: Manner,
    oracle: &'m Oracle,
) -> Result<(), Doubt> {
    let (algebra, target) = (Algebra::new(), codes.target.function);
    let theory = Theory::new(&algebra, codes, oracle);
    let mut walk = Walk {
        any_pointer: theory.any_scalar(Type::PTR),
        theory,
        modules,
        outlines,
        claims,
        manner,
        waiting: BTreeMap::new(),
        invariants: FxHashMap::default(),
        is_stale: false,
        is_inexact: target.insts().any(|inst| target[inst].flags.intersects(Flags::INEXACT)),
        places: FxHashSet::default(),
        constants: FxHashMap::default(),
        unseen_constants: FxHashMap::default(),
        attachments: FxHashMap::default(),
        only_attachments: FxHashMap::default(),
        touches: Vec::new(),
        mirrored: Default::default(),
        line: codes.source.module.globals[codes.source.function.id].line,
    };
    let is_at_risk = |(index, &param)| claims.target.hides_address(index) && outlines.target.may_capture(param);
    walk.theory.is_exact = target.params.iter().enumerate().any(is_at_risk);
    let (start, arguments) = walk.start().map_err(|halt| Doubt::new(halt.to_string()))?;
    for _ in 0..MAX_PASSES {
        walk.is_stale = false;
        walk.waiting.clear();
        match walk.pass(start.clone(), &arguments) {
            Ok(()) if !walk.is_stale => return Ok(()),
            _ if walk.theory.is_spent() => {
                return Err(Doubt { is_final: true, line: Some(walk.line), ..Doubt::new(OUT_OF_FUEL) });
            }
            Err(doubt) if !walk.is_stale => return Err(walk.with_values(*doubt, &arguments)),
            _ => {}
        }
    }
    Err(Doubt::new("no invariant was found for its loops"))
}

impl<'m, 'd> Walk<'m, 'd> {
    /// The state before either side has started, and any arguments.
    fn start(&mut self) -> Run<(State<'d>, Vec<Lanes<'d>>)> {
        let theory = &mut self.theory;
        let memory = theory.any_memory();
        pair_slots(self.outlines).into_iter().for_each(|slots| theory.add_slot(slots));
        let half = |side| {
            let slot = |(_, slots): (_, Both<Option<super::outline::Slot>>)| SlotState {
                is_alive: theory.domain().truth(false),
                memory: slots[side].filter(|slot| slot.is_private).map(|_| memory),
            };
            let (values, slots) =
                (vec![None; theory.codes[side].function.value_count()], theory.objects.slots().map(slot).collect());
            Half { block: Block::ENTRY, position: 0, pause: Pause::None, values, memory, slots }
        };
        let (facts, path, debts, choices, accesses, answered, loops) = Default::default();
        let [epoch, outside] = [(); 2].map(|()| theory.algebra.unknown(32));
        let (halves, combinations, relied_on) = (Both::new(half), Vec::new(), Vec::new());
        let state = State {
            halves,
            facts,
            path,
            debts,
            choices,
            epoch,
            outside,
            accesses,
            answered,
            combinations,
            relied_on,
            loops,
        };
        let params = theory.codes.source.signature().params.iter().enumerate();
        let argument = |(index, param): (usize, &downright_ir::Param)| match param.ty.is_pointer() {
            true => Ok([theory.add_parameter(index, param.ty)].into()),
            false => theory.any_value(Side::Source, param.ty),
        };
        Ok((state, params.map(argument).collect::<Run<_>>()?))
    }

    fn with_values(&self, mut doubt: Doubt, arguments: &[Lanes<'d>]) -> Doubt {
        let mut values = self.theory.doubt().clone();
        let mut scalar = |lane: &Scalar| (values.remove(&id(lane.bits)), values.remove(&id(lane.poison)) == Some(1));
        doubt.arguments = arguments.iter().map(|lanes| lanes.iter().map(&mut scalar).collect()).collect();
        let others = BTreeMap::from_iter(values).into_iter();
        doubt.others = others.map(|(atom, value)| (self.theory.algebra.bits(atom).width(), value)).collect();
        Doubt { line: Some(self.line), ..doubt }
    }

    fn pass(&mut self, mut state: State<'d>, arguments: &[Lanes<'d>]) -> Result<(), Box<Doubt>> {
        let excused = |end| if let End::Doubt(doubt) = end { Err(doubt) } else { Ok(()) };
        self.pass_arguments(&mut state, arguments).and_then(|()| self.advance(state)).or_else(excused)?;
        let blocks = self.theory.codes.map(|code| code.function.blocks.len());
        for _ in 0..SPARE_STATES + STATES_PER_BLOCK * (blocks.source + blocks.target) {
            let Some((_, states)) = self.waiting.pop_first() else { return Ok(()) };
            let state = self.merged(states);
            self.step(state).or_else(excused)?;
        }
        Err(Box::new(Doubt::new("the two control-flow graphs are too unlike")))
    }

    fn pass_arguments(&mut self, state: &mut State<'d>, arguments: &[Lanes<'d>]) -> Walked {
        for side in Side::BOTH {
            let code = self.theory.codes[side];
            for (index, (&param, argument)) in code.function.params.iter().zip(arguments).enumerate() {
                let value = code.parameter(&mut self.view(state, side, param), index, argument.clone());
                self.define(state, side, param, value)?;
            }
        }
        Ok(())
    }

    /// Gives an instruction its value, and tells whether its side goes on.
    fn define(&mut self, state: &mut State<'d>, side: Side, inst: Value, value: Run<Lanes<'d>>) -> Walked<bool> {
        let Some(value) = Self::survive(state, side, value)? else { return Ok(false) };
        state.halves[side].values[inst.index()] = Some(Rc::new(value));
        Ok(true)
    }

    /// Nothing if the target has come to certain undefined behaviour, which is among the debts.
    fn survive<T>(state: &mut State<'d>, side: Side, outcome: Run<T>) -> Walked<Option<T>> {
        if side == Side::Target && matches!(outcome, Err(Halt::Undefined(_))) {
            state.halves.target.pause = Pause::Undefined;
            return Ok(None);
        }
        Ok(Some(outcome?))
    }

    fn current(&self, state: &State<'d>, side: Side) -> Value {
        let half = &state.halves[side];
        self.theory.codes[side].function.blocks[half.block].insts[half.position]
    }

    /// Runs both sides as far as each can go alone, and leaves the state to wait. The source goes first, so that the
    /// target can count on it.
    fn advance(&mut self, mut state: State<'d>) -> Walked {
        if state.facts.is_absurd() {
            return Ok(());
        }
        // It has been copied, or will be merged.
        self.theory.spend(state.halves.source.values.len() / 4 + state.facts.mark());
        // The source may by now have made the call that the target waits at.
        if state.halves.target.pause == Pause::Event {
            state.halves.target.pause = Pause::None;
        }
        for side in Side::BOTH {
            while state.halves[side].pause == Pause::None {
                self.run_one(&mut state, side)?;
            }
        }
        let place = |side| {
            let half: &Half = &state.halves[side];
            let position =
                if half.pause == Pause::Undefined { usize::MAX } else { self.outlines[side].cfg.position(half.block) };
            (position, half.position, half.pause)
        };
        self.waiting.entry(Side::BOTH.map(place)).or_default().push(state);
        Ok(())
    }

    /// Advances one of several states that a step has led to.
    fn advance_branch(&mut self, outcome: Walked<State<'d>>) -> Walked {
        match outcome.and_then(|state| self.advance(state)) {
            Err(End::Excused) => Ok(()),
            other => other,
        }
    }

    fn run_one(&mut self, state: &mut State<'d>, side: Side) -> Walked {
        let (code, inst) = (self.theory.codes[side], self.current(state, side));
        self.theory.spend(INSTRUCTION_COST);
        if self.theory.is_spent() {
            return events::doubt(OUT_OF_FUEL);
        }
        let (op, block) = (code.function[inst].op, state.halves[side].block);
        if side == Side::Source {
            self.line = code.function[inst].origin.line;
        }
        let value = match op {
            Op::Jump => return self.jump(state, side, code.function.blocks[block].successors[0]),
            Op::Br | Op::Switch => {
                let selector = code.selector(&mut self.view(state, side, inst), inst);
                if let Some(selector) = Self::survive(state, side, selector)? {
                    // A branch has no value of its own, so this is where its selector is kept.
                    state.halves[side].values[inst.index()] = Some(Rc::new([selector].into()));
                    state.halves[side].pause = Pause::Branch;
                }
                return Ok(());
            }
            Op::Unreachable => {
                let never = self.theory.domain().truth(false);
                self.view(state, side, inst).require(never, "`unreachable` is reached").and(Err(Halt::Undefined("")))
            }
            Op::Alloca => self.allocate(state, side, inst),
            _ if self.outlines[side].is_plain(inst) => self.execute(state, side, inst),
            Op::Call if let Some(value) = self.call_alone(state, side, inst) => value,
            _ => {
                state.halves[side].pause = Pause::Event;
                return Ok(());
            }
        };
        state.halves[side].position += usize::from(self.define(state, side, inst, value)?);
        Ok(())
    }

    fn execute(&mut self, state: &mut State<'d>, side: Side, inst: Value) -> Run<Lanes<'d>> {
        let code = self.theory.codes[side];
        if side == Side::Target
            && !matches!(code.function[inst].op, Op::Load | Op::Store | Op::Call)
            && let Some(text) = claims::attachments(code, inst).next()
        {
            return unmodelled(format!("the target's `{}`", text.split(' ').next().unwrap_or_default()));
        }
        let exact = code.execute(&mut self.view(state, side, inst), inst)?;
        self.allow_for_undef(state, side, inst, exact)
    }

    fn allocate(&mut self, state: &mut State<'d>, side: Side, inst: Value) -> Run<Lanes<'d>> {
        let objects = &self.theory.objects;
        let object = objects.of_slot(side, inst).expect("every `alloca` that can run is a slot");
        let (slot, is_paired) = (objects.slot(side, object), objects.slot(side.other(), object).is_some());
        let (code, pointer, epoch) = (self.theory.codes[side], self.theory.pointer_to(object), state.epoch);
        let (modelled, is_unfreed) = (objects.list[object].extent.size, self.theory.is_unfreed(pointer, epoch));
        let provenance = pointer.provenance.expect("a pointer has provenance");
        // `llvm.stackrestore` ends the slots that were made since one call, so both sides must make it at the same time.
        let is_timely = match slot.is_some_and(|slot| slot.is_dynamic) && is_paired {
            true => self.theory.apply(Opaque::Allocated, 1, &[provenance, state.outside]),
            false => self.theory.domain().truth(true),
        };
        let mut view = self.view(state, side, inst);
        let is_sized = code.slot_size(&mut view, inst)?.low(63).equals(modelled.low(63));
        view.set_life(object, slot.is_some_and(|slot| !slot.starts_dead));
        match side == Side::Target && is_paired {
            true => view.require(is_sized & is_timely, "a stack slot of another size, or made at another time")?,
            false => state.assume(&self.theory, is_sized & is_timely & is_unfreed),
        }
        Ok([pointer].into())
    }

    fn jump(&mut self, state: &mut State<'d>, side: Side, to: Block) -> Walked {
        let (code, outline, from) = (self.theory.codes[side], &self.outlines[side], state.halves[side].block);
        let phis = code.function.phis(to);
        let values = Vec::from_iter(phis.iter().map(|&phi| code.incoming(&mut self.view(state, side, phi), phi, from)));
        for (&phi, value) in phis.iter().zip(values) {
            self.define(state, side, phi, value)?;
        }
        let merging = outline.merging(to);
        for &load in &merging[phis.len()..] {
            let value = self.execute(state, side, load);
            if !self.define(state, side, load, value)? {
                return Ok(());
            }
        }
        let half = &mut state.halves[side];
        (half.block, half.position, half.pause) = match to {
            _ if outline.is_back_edge(from, to) => (from, usize::MAX, Pause::Repeat(to)),
            _ if outline.loops.contains_key(&to) => (to, merging.len(), Pause::Loop),
            _ if outline.cfg.predecessors(to).len() > 1 => (to, merging.len(), Pause::Join),
            _ => (to, merging.len(), Pause::None),
        };
        Ok(())
    }

    fn step(&mut self, mut state: State<'d>) -> Walked {
        let (pauses, source) = (state.halves.as_ref().map(|half| half.pause), &state.halves.source);
        let insts = &self.theory.codes.source.function.blocks[source.block].insts;
        self.line = self.theory.codes.source.function[insts[source.position.min(insts.len() - 1)]].origin.line;
        match (pauses.source, pauses.target) {
            (Pause::Join, _) | (_, Pause::Join) => {
                let joined = Side::BOTH.into_iter().filter(|&side| pauses[side] == Pause::Join);
                joined.for_each(|side| state.halves[side].pause = Pause::None);
                self.advance(state)
            }
            (Pause::Branch, _) => self.fork(state, Side::Source),
            (_, Pause::Branch) => self.fork(state, Side::Target),
            (Pause::Loop, Pause::Loop) => self.enter_loop(state),
            (Pause::Repeat(source), Pause::Repeat(target)) => self.repeat_loop(state, Both { source, target }),
            (Pause::Event, _) => self.meet(state),
            (_, Pause::Undefined) => self.settle(&mut state),
            _ => Err(self.give_up(&mut state, "its loops do not match the target's")),
        }
    }

    /// Proves the target free of undefined behaviour so far. That must be done before anything that may not come back.
    fn settle(&mut self, state: &mut State<'d>) -> Walked {
        for debt in std::mem::take(&mut state.debts) {
            if !self.is_stale && !self.theory.prove_given(&mut state.facts, debt.premise, debt.claim, Effort::Full) {
                let code = self.theory.codes.target;
                let line = Some(code.function[debt.inst].origin.line).filter(|&line| line > 0);
                let line = line.unwrap_or(code.module.globals[code.function.id].line);
                return Err(End::Doubt(Box::new(Doubt::new(format!(
                    "line {line} of the target may have undefined behaviour: {}",
                    debt.fault
                )))));
            }
            state.assume(&self.theory, debt.premise.implies(debt.claim));
        }
        if state.halves.target.pause == Pause::Undefined { Err(End::Excused) } else { Ok(()) }
    }

    /// Ends a path on which the sides part, which is no flaw if it cannot be taken.
    fn give_up(&mut self, state: &mut State<'d>, reason: impl Into<String>) -> End {
        let never = self.theory.domain().truth(false);
        let claim = state.path.last().map_or(never, |&latest| !latest);
        // Such a path is seldom one that cannot be taken, and it costs much to fail to show it.
        let effort = if self.manner == Manner::Eager { Effort::Slight } else { Effort::Full };
        match self.is_stale || self.theory.prove(&state.facts, claim, effort) {
            true => End::Excused,
            false => End::Doubt(Box::new(Doubt::new(reason))),
        }
    }
}
