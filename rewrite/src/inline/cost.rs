//! Which calls are worth inlining. Sizes are rough counts of machine instructions.

use downright_ir::cfg::{Cfg, Dominators, Loops};
use downright_ir::intrinsic::Open;
use downright_ir::semantics::fold;
use downright_ir::{Attribute, Block, Detail, Function, GlobalId, Module, Op, SecondaryMap, Symbol, Value, inlining};
use smallvec::SmallVec;

use super::{Body, Inlinable, Inliner};
use crate::optimise;

/// By how much a call may grow when it is inlined: as a rule, with `inlinehint`, and where size matters most.
const GROWTH: u32 = 40;
const HINTED_GROWTH: u32 = 60;
const SMALL_GROWTH: u32 = 3;
/// What more is allowed in a loop, and for each argument that is a constant or points to a local.
const LOOP_BONUS: u32 = 20;
const CONSTANT_BONUS: u32 = 5;
const LOCAL_BONUS: u32 = 10;
const MAX_ARGUMENT_BONUS: u32 = 30;
/// The largest function for which it is worked out how much is left once constant arguments decide its branches.
const MAX_SPECIALISED: u32 = 400;
/// The largest function that is inlined for having one use.
const MAX_SINGLE_USE: u32 = 1500;
/// A caller takes nothing optional that would make it larger than this, or its locals larger than that.
const MAX_CALLER: u32 = 10_000;
const MAX_FRAME_BYTES: u64 = 2048;
/// The validator runs all the source that was inlined, however little was left of it, so that is limited too: for
/// each instruction of a callee that is optional, and in all.
const SOURCE_PER_INSTRUCTION: u32 = 200;
const MAX_SOURCE: u32 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Round {
    /// Only what is `alwaysinline`.
    Forced,
    First,
    /// The calls that have been seen before, but may have come to have a known callee or constant arguments.
    Later,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Summary {
    size: u32,
    frame_bytes: u64,
    /// Whether its parameters alone decide some branch.
    is_steered: bool,
    /// Whether it has a landing pad or a call that may unwind.
    unwinds: bool,
}

impl Summary {
    /// Nothing for a function that no call would take.
    pub fn of(inliner: &Inliner, body: &Body) -> Option<Self> {
        let (module, function) = (inliner.module, &body.function);
        let mut this = Self::measure(module, function);
        this.is_steered = this.size <= MAX_SPECIALISED && is_steered(function);
        let limit = match inliner.graph.has_one_use(module, function.id) {
            true => MAX_SINGLE_USE,
            false if this.is_steered => MAX_SPECIALISED,
            false => HINTED_GROWTH + LOOP_BONUS + MAX_ARGUMENT_BONUS + call_size(function.params.len()),
        };
        let may_pay =
            this.size <= limit && body.numbering.instruction_count <= SOURCE_PER_INSTRUCTION * (this.size + 10);
        let is_forced = module.function_attributes(&module.globals[function.id]).has(Attribute::ALWAYSINLINE);
        // A body that stands in for a function of its own name would only call itself.
        let itself = Detail::Symbol(Symbol::Global(function.id));
        let is_recursive =
            || function.insts().flat_map(|it| function.args(it)).any(|&it| function[it].detail == itself);
        ((may_pay || is_forced) && !is_recursive()).then_some(this)
    }

    fn measure(module: &Module, function: &Function) -> Self {
        let mut this = Self::default();
        for inst in function.insts() {
            this.size = this.size.saturating_add(size(module, function, inst));
            this.unwinds |= match function[inst].op {
                Op::Call => function.may_unwind(module, inst),
                op => matches!(op, Op::Invoke | Op::Resume),
            };
            if let Detail::Alloca { element, .. } = function[inst].detail {
                let count = function.constant(function.args(inst)[0]).unwrap_or(0) as u64;
                let bytes = module.layout(element).map_or(0, |layout| layout.size).saturating_mul(count);
                this.frame_bytes = this.frame_bytes.saturating_add(bytes);
            }
        }
        this
    }
}

/// Whether simplifying a function may leave it small enough to be inlined at several calls.
pub fn may_be_small(function: &Function) -> bool {
    function.blocks.values().map(|data| data.insts.len()).sum::<usize>() <= MAX_SPECIALISED as usize
}

fn call_size(arguments: usize) -> u32 {
    5 + arguments as u32
}

fn size(module: &Module, function: &Function, inst: Value) -> u32 {
    let args = function.args(inst);
    match function[inst].op {
        Op::Phi | Op::Jump | Op::Ret | Op::Unreachable | Op::Alloca | Op::ExtractValue | Op::InsertValue => 0,
        Op::Trunc | Op::Bitcast | Op::PtrToInt | Op::IntToPtr | Op::Freeze => 0,
        Op::PtrAdd => u32::from(function.constant(args[1]).is_none()),
        Op::Switch => 2 * args.len() as u32,
        Op::Call | Op::Invoke => match Open::of(module, function, inst) {
            Some(Open::Transfer { .. }) => 4,
            Some(_) => 0,
            None if function[args[0]].op == Op::Asm => 1,
            None => call_size(args.len() - 1),
        },
        _ => 1,
    }
}

fn is_steered(function: &Function) -> bool {
    let is_given = |value: Value| matches!(function[value].op, Op::Param | Op::Const);
    let follows = |value: Value, is_known: &dyn Fn(Value) -> bool| {
        is_given(value)
            || function[value].op.scalar_arity().is_some() && function.args(value).iter().all(|&it| is_known(it))
    };
    let branches = function.blocks.keys().filter_map(|block| function.terminator(block));
    let mut branches = branches.filter(|&last| matches!(function[last].op, Op::Br | Op::Switch));
    branches.any(|branch| follows(function.args(branch)[0], &|operand| follows(operand, &is_given)))
}

/// The size of what is left of a callee that has these of its arguments as constants.
fn specialised_size(module: &Module, callee: &Function, arguments: impl Iterator<Item = Option<u128>>) -> u32 {
    let (mut known, mut is_seen) = (SecondaryMap::new(), SecondaryMap::<Block, bool>::new());
    callee.params.iter().zip(arguments).for_each(|(&param, bits)| known[param] = bits);
    let (mut total, mut pending) = (0, vec![Block::ENTRY]);
    while let Some(block) = pending.pop() {
        if std::mem::replace(&mut is_seen[block], true) {
            continue;
        }
        for &inst in &callee.blocks[block].insts {
            let (node, args) = (&callee[inst], callee.args(inst));
            let bits = |value: Value| known[value].or_else(|| callee.constant(value));
            if node.op.is_terminator() {
                let only = args.first().and_then(|&selector| optimise::destination(callee, block, bits(selector)?));
                pending.extend_from_slice(only.as_ref().map_or(&callee.blocks[block].successors, std::slice::from_ref));
                total += if only.is_some() { 0 } else { size(module, callee, inst) };
                continue;
            }
            let folded = || {
                let operands: Option<SmallVec<[_; 3]>> =
                    args.iter().map(|&it| Some((callee[it].ty, bits(it)?))).collect();
                fold(node.op, node.flags, node.ty, &operands?)?
            };
            known[inst] =
                (node.op.scalar_arity().is_some() && node.ty.is_int() && node.ty.bits() <= 128).then(folded).flatten();
            total += if known[inst].is_some() { 0 } else { size(module, callee, inst) };
        }
    }
    total
}

/// A call to inline.
pub struct Choice<'c> {
    pub block: Block,
    pub call: Value,
    pub callee: &'c Inlinable,
}

/// In the order of the blocks and their instructions.
pub fn choose<'c>(
    inliner: &Inliner,
    body: &Body,
    round: Round,
    callees: impl Fn(GlobalId) -> Option<&'c Inlinable>,
) -> Vec<Choice<'c>> {
    let (module, function) = (inliner.module, &body.function);
    let mut choices = Vec::new();
    for (block, data) in function.blocks.iter().filter(|_| inliner.graph.waves.len() > 1) {
        for &call in data.insts.iter().filter(|&&inst| matches!(function[inst].op, Op::Call | Op::Invoke)) {
            choices.extend(function.callee(call).and_then(&callees).map(|callee| Choice { block, call, callee }));
        }
    }
    let mut caller =
        Caller { inliner, function, round, own: None, loops: None, source: body.numbering.instruction_count };
    choices.retain(|choice| {
        let source = caller.source.saturating_add(choice.callee.body.numbering.instruction_count);
        let is_forced = function.call_attributes(module, choice.call).0.contains(Attribute::ALWAYSINLINE);
        let is_taken = source <= MAX_SOURCE
            && !caller.has_lost_handler(choice)
            && (is_forced || round != Round::Forced && caller.is_worth(choice))
            && inlining::fits(module, function, choice.call, choice.callee.body.function.id)
            && (is_forced || caller.makes_room(&choice.callee.summary));
        caller.source = if is_taken { source } else { caller.source };
        is_taken
    });
    choices
}

/// What is costly to find out is found when it is first wanted.
struct Caller<'a> {
    inliner: &'a Inliner<'a>,
    function: &'a Function,
    round: Round,
    /// With the optional calls taken so far.
    own: Option<Summary>,
    loops: Option<Loops>,
    source: u32,
}

impl Caller<'_> {
    /// A `nounwind` call that was inlined at an `invoke` no longer shows which pad that had. The validator would give
    /// that pad to the callee's code.
    fn has_lost_handler(&self, choice: &Choice) -> bool {
        self.round == Round::Later
            && choice.callee.summary.unwinds
            && !self.function.pads.is_empty()
            && self.function[choice.call].op == Op::Call
            && !self.function.may_unwind(self.inliner.module, choice.call)
    }

    fn is_worth(&mut self, choice: &Choice) -> bool {
        let (module, function, args) = (self.inliner.module, self.function, &self.function.args(choice.call)[1..]);
        let (Inlinable { body, summary }, constants) = (choice.callee, args.iter().map(|&arg| function.constant(arg)));
        let size = match summary.is_steered && constants.clone().any(|bits| bits.is_some()) {
            true => specialised_size(module, &body.function, constants),
            false => summary.size,
        };
        let growth = size.saturating_sub(call_size(args.len()));
        // Inlining may have made several calls of one.
        let is_only_use = self.round == Round::First && self.inliner.graph.has_one_use(module, body.function.id);
        let attributes = function.call_attributes(module, choice.call).0;
        let is_cold = attributes.intersects(Attribute::COLD | Attribute::NORETURN) || self.is_cold(choice.block);
        if growth <= SMALL_GROWTH || !is_cold && is_only_use {
            return true;
        }
        let own = module.function_attributes(&module.globals[function.id]);
        if is_cold || own.has(Attribute::OPTSIZE | Attribute::MINSIZE | Attribute::COLD) {
            return false;
        }
        let bonus = args.iter().map(|&arg| self.bonus(arg)).sum::<u32>().min(MAX_ARGUMENT_BONUS);
        let allowed = bonus + if attributes.contains(Attribute::INLINEHINT) { HINTED_GROWTH } else { GROWTH };
        growth <= allowed || growth <= allowed + LOOP_BONUS && self.is_in_loop(choice.block)
    }

    fn bonus(&self, argument: Value) -> u32 {
        let function = self.function;
        match function[argument].op {
            Op::Const | Op::Symbol => CONSTANT_BONUS,
            Op::Alloca => LOCAL_BONUS,
            Op::PtrAdd if function[function.args(argument)[0]].op == Op::Alloca => LOCAL_BONUS,
            _ => 0,
        }
    }

    fn is_cold(&self, block: Block) -> bool {
        let function = self.function;
        function.terminator(block).is_some_and(|last| matches!(function[last].op, Op::Unreachable | Op::Resume))
            || function[function.blocks[block].insts[function.phis(block).len()]].op == Op::LandingPad
    }

    fn is_in_loop(&mut self, block: Block) -> bool {
        let loops = self.loops.get_or_insert_with(|| {
            let cfg = Cfg::new(self.function);
            Loops::new(self.function, &cfg, &Dominators::new(self.function, &cfg))
        });
        loops.innermost(block).is_some()
    }

    fn makes_room(&mut self, callee: &Summary) -> bool {
        let own = self
            .own
            .get_or_insert_with(|| Summary { frame_bytes: 0, ..Summary::measure(self.inliner.module, self.function) });
        let (size, frame_bytes) = (own.size + callee.size, own.frame_bytes.saturating_add(callee.frame_bytes));
        let has_room = (size <= MAX_CALLER || callee.size <= GROWTH / 2) && frame_bytes <= MAX_FRAME_BYTES;
        if has_room {
            *own = Summary { size, frame_bytes, ..*own };
        }
        has_room
    }
}
