//! The source of a function, with the source of each callee that it is said to have inlined in the place of the call.
//!
//! Any choice of calls gives a function that does what the source does, as long as each is legal. So the proof goes on
//! with that function, and the hints are put in terms of it.

use std::collections::hash_map::Entry;
use std::ops::Range;

use downright_ir::runtime::Callee;
use downright_ir::{
    Block, BlockData, Detail, EntityRef, Error, Function, GlobalId, Module, Op, SecondaryMap, Source, Substitution,
    Symbol, Tail, Type, Value, inlining, print,
};
use downright_isa::{Target, define_all_but_resume, define_resume};
use downright_proofs::certificate::{Hint, Numbering};
use rustc_hash::FxHashMap;

use crate::Flaw;

/// A certificate that asks for more values than this is not followed.
const MAX_VALUES: usize = 1 << 23;

pub struct Spliced {
    pub function: Function,
    /// They number the blocks and instructions of `function` by position.
    pub hints: Vec<Hint>,
}

/// A body as the hints number it.
pub fn read(source: &Source, id: GlobalId, target: Target) -> Result<Function, Error> {
    let mut function = source.body(id)?;
    define_all_but_resume(source.module(), &mut function, target)?;
    Ok(function)
}

/// `function` is what [`read`] gave.
pub fn splice(source: &Source, function: Function, hints: &[Hint], target: Target) -> Result<Spliced, Flaw> {
    let module = source.module();
    let mut splicer = Splicer::new(module, function);
    let mut bodies = FxHashMap::default();
    for hint in hints {
        let Hint::Inlined { instruction, callee } = *hint else { continue };
        let (call, callee) = splicer.check(instruction, callee)?;
        let body = match bodies.entry(callee) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let body = read(source, callee, target).ok().filter(|body| inlining::is_movable(module, body));
                place.insert(body.ok_or_else(|| illegal(module, callee))?)
            }
        };
        splicer.add(call, body);
    }
    if splicer.instances.len() > 1 {
        splicer.join();
    }
    define_resume(module, &mut splicer.function);
    let hints = splicer.translate(hints);
    Ok(Spliced { function: splicer.function, hints })
}

fn illegal(module: &Module, callee: GlobalId) -> Flaw {
    Flaw::unknown(format!("`@{}` may not be inlined here", print::escaped(&module.globals[callee].name)))
}

/// The function's own body, or that of one inlined call.
struct Instance {
    callee: GlobalId,
    blocks: Range<usize>,
    /// The block that follows the call, and what each way there returns.
    after: Block,
    returns: Vec<(Value, Block)>,
    /// The landing pad of the nearest `invoke` around it, and the block of that `invoke`.
    handler: Option<(Block, Block)>,
    /// Whether a `tail` in it still holds.
    keeps_tail_calls: bool,
    /// What copies its `byval` arguments.
    copies: Vec<Value>,
    locals: Vec<Value>,
}

/// A numbered instruction.
#[derive(Clone, Copy)]
struct Placed {
    inst: Value,
    block: Block,
    instance: usize,
}

#[derive(Clone, Copy)]
enum Place {
    Start(Block),
    AfterPad(Option<Block>),
}

/// An edge into a block of the source.
#[derive(Clone, Copy)]
struct Edge {
    from: Block,
    /// The predecessor whose operands the phis take.
    like: Block,
    /// What a `resume` brings. It then leads to just after the `landingpad`.
    exception: Option<Value>,
}

struct Splicer<'m> {
    module: &'m Module,
    function: Function,
    instances: Vec<Instance>,
    instructions: Vec<Option<Placed>>,
    places: Vec<Place>,
    /// The instance that takes the place of each inlined call.
    inlined: SecondaryMap<Value, Option<usize>>,
    arguments: Substitution,
    edges: SecondaryMap<Block, Vec<Edge>>,
    /// The block for what follows a pad's `landingpad`.
    after_pads: SecondaryMap<Block, Option<Block>>,
}

impl<'m> Splicer<'m> {
    fn new(module: &'m Module, function: Function) -> Self {
        let own = Instance {
            callee: function.id,
            blocks: 0..function.blocks.len(),
            after: Block::ENTRY,
            returns: Vec::new(),
            handler: None,
            keeps_tail_calls: true,
            copies: Vec::new(),
            locals: Vec::new(),
        };
        let (instances, instructions, places, inlined, arguments, edges, after_pads) = Default::default();
        let mut this =
            Self { module, function, instances, instructions, places, inlined, arguments, edges, after_pads };
        this.number(own);
        this
    }

    fn number(&mut self, mut instance: Instance) {
        let entry = Block::new(instance.blocks.start);
        for block in instance.blocks.clone().map(Block::new) {
            self.places.push(Place::Start(block));
            for &inst in &self.function.blocks[block].insts {
                self.instructions.push(Some(Placed { inst, block, instance: self.instances.len() }));
                let is_fixed = block == entry && inlining::is_fixed_alloca(&self.function, Block::ENTRY, inst);
                instance.locals.extend(is_fixed.then_some(inst));
            }
        }
        self.instances.push(instance);
    }

    fn check(&self, instruction: u32, callee: u32) -> Result<(Placed, GlobalId), Flaw> {
        let function = &self.function;
        let call = self.instructions.get(instruction as usize).copied().flatten().filter(|call| {
            matches!(function[call.inst].op, Op::Call | Op::Invoke)
                && self.inlined[call.inst].is_none()
                && function[function.args(call.inst)[0]].op != Op::Asm
        });
        let (Some(call), true) = (call, (callee as usize) < self.module.globals.len()) else {
            return Err(Flaw::unknown("what is said to be inlined is no call"));
        };
        let callee = GlobalId::new(callee as usize);
        match inlining::fits(self.module, function, call.inst, callee) {
            false => Err(illegal(self.module, callee)),
            true if function.value_count() > MAX_VALUES => Err(Flaw::unknown("too much is inlined")),
            true => Ok((call, callee)),
        }
    }

    /// Adds a callee's values and blocks, which nothing leads to yet.
    fn add(&mut self, call: Placed, body: &Function) {
        let (function, outer) = (&mut self.function, &self.instances[call.instance]);
        let after = function.add_block();
        let (first_value, first_block) = (function.value_count(), function.blocks.len());
        let moved = |value: Value| Value::new(first_value + value.index());
        let moved_block = |block: Block| Block::new(first_block + block.index());
        for value in (0..body.value_count()).map(Value::new) {
            let copy = function.add_copy(body, value);
            function.args_mut(copy).iter_mut().for_each(|arg| *arg = moved(*arg));
            function.incoming_mut(copy).iter_mut().for_each(|from| *from = moved_block(*from));
        }
        function.blocks.extend(body.blocks.values().map(|data| BlockData {
            insts: data.insts.iter().copied().map(moved).collect(),
            successors: data.successors.iter().copied().map(moved_block).collect(),
            ..BlockData::default()
        }));

        let is_invoke = function[call.inst].op == Op::Invoke;
        let handler = is_invoke.then(|| (function.blocks[call.block].successors[1], call.block)).or(outer.handler);
        let (mut copies, mut locals) = (Vec::new(), Vec::new());
        let declared = self.module.globals[body.id].signature().expect("a body belongs to a function");
        function.origin = function[call.inst].origin;
        for (index, (&param, declared)) in body.params.iter().zip(&declared.params).enumerate() {
            let argument = function.args(call.inst)[1 + index];
            let copy = function.add_argument_copy(self.module, declared, argument);
            copies.extend(copy.map(|[_, copy]| copy));
            locals.extend(copy.map(|[local, _]| local));
            self.instructions.push(copy.map(|[inst, _]| Placed { inst, ..call }));
            self.arguments.replace(moved(param), copy.map_or(argument, |[local, _]| local));
        }
        let is_tail = !is_invoke && function.call_site(call.inst).tail == Tail::May;
        let keeps_tail_calls = outer.keeps_tail_calls && is_tail && copies.is_empty();
        self.places.extend([Place::Start(after), Place::AfterPad(handler.map(|(pad, _)| pad))]);
        const { assert!(Numbering::AFTER_CALL == 0 && Numbering::AFTER_PAD == 1 && Numbering::EXTRA_BLOCKS == 2) };
        self.inlined[call.inst] = Some(self.instances.len());
        let (blocks, returns) = (first_block..function.blocks.len(), Vec::new());
        self.number(Instance { callee: body.id, blocks, after, returns, handler, keeps_tail_calls, copies, locals });
    }

    /// Leads control through the instances.
    fn join(&mut self) {
        self.function.substitute(&self.arguments);
        let blocks: Vec<(usize, Block)> = (self.instances.iter().enumerate())
            .flat_map(|(index, instance)| instance.blocks.clone().map(move |block| (index, Block::new(block))))
            .collect();
        // An instance comes after those around it, whose pads so have all their clauses by then.
        let mut pads = SecondaryMap::new();
        for &(index, block) in &blocks {
            let first = self.function.blocks[block].insts[self.function.phis(block).len()];
            let Detail::Pad(own) = self.function[first].detail else { continue };
            pads[block] = Some(own);
            if let Some(outer) = self.instances[index].handler.and_then(|(pad, _)| pads[pad]) {
                let outer = self.function.pads[outer].clone();
                self.function.pads[own].append(outer);
            }
        }
        let heads: Vec<_> =
            blocks.iter().map(|&(index, block)| self.relist(index, block, pads[block].is_some())).collect();
        blocks.iter().zip(heads).for_each(|(&(_, block), head)| self.mend(block, &head));
        for (call, index) in self.inlined.iter().filter_map(|(call, &index)| Some((call, index?))) {
            let (results, from): (Vec<_>, Vec<_>) = self.instances[index].returns.iter().copied().unzip();
            self.function[call].op = Op::Phi;
            self.function.set_incoming(call, &results, &from);
        }
        let locals = self.instances.iter().flat_map(|instance| &instance.locals);
        self.function.blocks[Block::ENTRY].insts.splice(..0, locals.copied());
    }

    /// Lists a block anew, in as many parts as it takes. Returns its phis and its `landingpad`. A pad is left to
    /// [`Self::mend`], with all that it had in the block after it.
    fn relist(&mut self, index: usize, block: Block, is_pad: bool) -> Vec<Value> {
        let head = self.function.blocks[block].insts[..self.function.phis(block).len() + usize::from(is_pad)].to_vec();
        let data = &mut self.function.blocks[block];
        let (insts, successors) = (std::mem::take(&mut data.insts), std::mem::take(&mut data.successors));
        let mut current = if is_pad { self.after_pad(block) } else { block };
        let Instance { handler, after, keeps_tail_calls, .. } = self.instances[index];
        let is_entry = block.index() == self.instances[index].blocks.start;
        for inst in insts {
            let node = self.function[inst];
            self.function.origin = node.origin;
            if let (Detail::Call(site), false) = (node.detail, keeps_tail_calls) {
                self.function.calls[site].tail = Tail::Unmarked;
            }
            match (node.op, handler) {
                (op, _) if let Some(inner) = self.inlined[inst] => {
                    current = self.call(current, inst, inner);
                    if op == Op::Invoke {
                        self.end(current, Op::Jump, &[], &[successors[0]]);
                        self.edges[successors[0]].push(Edge { from: current, like: block, exception: None });
                    }
                }
                (Op::Alloca, _) if is_entry && inlining::is_fixed_alloca(&self.function, Block::ENTRY, inst) => {}
                (Op::Ret, _) if index > 0 => {
                    let result = self.function.args(inst).first();
                    self.instances[index].returns.extend(result.map(|&result| (result, current)));
                    self.end(current, Op::Jump, &[], &[after]);
                }
                (Op::Resume, Some((pad, like))) => {
                    let (exception, after_pad) = (Some(self.function.args(inst)[0]), self.after_pad(pad));
                    self.edges[pad].push(Edge { from: current, like, exception });
                    self.end(current, Op::Jump, &[], &[after_pad]);
                }
                (Op::Call, Some((pad, like))) if self.function.may_unwind(self.module, inst) => {
                    let next = self.function.add_block();
                    self.function[inst].op = Op::Invoke;
                    self.function.blocks[current].insts.push(inst);
                    self.function.blocks[current].successors.extend([next, pad]);
                    self.edges[pad].push(Edge { from: std::mem::replace(&mut current, next), like, exception: None });
                }
                (op, _) => {
                    self.function.blocks[current].insts.push(inst);
                    for &to in successors.iter().filter(|_| op.is_terminator()) {
                        self.function.blocks[current].successors.push(to);
                        if self.edges[to].last().is_none_or(|edge| edge.from != current) {
                            self.edges[to].push(Edge { from: current, like: block, exception: None });
                        }
                    }
                }
            }
        }
        head
    }

    fn after_pad(&mut self, pad: Block) -> Block {
        *self.after_pads[pad].get_or_insert_with(|| self.function.add_block())
    }

    fn end(&mut self, block: Block, op: Op, args: &[Value], successors: &[Block]) {
        self.function.append(block, op, Type::VOID, args, Detail::None);
        self.function.blocks[block].successors.extend_from_slice(successors);
    }

    /// Ends `from` with a jump to an instance, and starts the block after it. Its locals hold nothing on either side.
    fn call(&mut self, mut from: Block, call: Value, inner: usize) -> Block {
        let Instance { callee, after, ref blocks, .. } = self.instances[inner];
        let entry = Block::new(blocks.start);
        if self.function.callee(call) != Some(callee) {
            from = self.require_callee(from, call, callee);
        }
        let (function, instance) = (&mut self.function, &self.instances[inner]);
        if function[call].ty != Type::VOID {
            function.blocks[after].insts.push(call);
        }
        for block in [from, after] {
            for &local in &instance.locals {
                let start = function.add_lifetime_start(self.module, local);
                function.blocks[block].insts.push(start);
            }
        }
        function.blocks[from].insts.extend(&instance.copies);
        self.end(from, Op::Jump, &[], &[entry]);
        after
    }

    /// Sends a call of anything but `callee` to an intrinsic that no code can match. Returns the block for the rest.
    fn require_callee(&mut self, from: Block, call: Value, callee: GlobalId) -> Block {
        let function = &mut self.function;
        let wanted = function.add_leaf(Op::Symbol, Type::PTR, Detail::Symbol(Symbol::Global(callee)));
        let is_wanted = function.append(from, Op::Eq, Type::I1, &[function.args(call)[0], wanted], Detail::None);
        let [same, other] = [(); 2].map(|()| function.add_block());
        let stuck = function.add_runtime_call(self.module, "llvm.another.callee", Callee::Ordered, Type::VOID, &[]);
        function.blocks[other].insts.push(stuck);
        self.end(from, Op::Br, &[is_wanted], &[same, other]);
        self.end(other, Op::Jump, &[], &[other]);
        same
    }

    /// Gives a block's phis an operand for each edge. In a pad, `head` gets twins, and becomes phis after the pad.
    fn mend(&mut self, block: Block, head: &[Value]) {
        let (function, edges) = (&mut self.function, std::mem::take(&mut self.edges[block]));
        for &value in head {
            let node = function[value];
            let old: FxHashMap<Block, Value> =
                function.incoming(value).iter().copied().zip(function.args(value).iter().copied()).collect();
            let operands = |is_resume: bool| -> (Vec<Value>, Vec<Block>) {
                let edges = edges.iter().filter(|edge| edge.exception.is_some() == is_resume);
                edges.filter_map(|edge| Some((old.get(&edge.like).copied().or(edge.exception)?, edge.from))).unzip()
            };
            let (landed, from) = operands(false);
            if self.after_pads[block].is_none() {
                function.set_incoming(value, &landed, &from);
                continue;
            }
            function.origin = node.origin;
            let twin = function.append(block, node.op, node.ty, &[], node.detail);
            if node.op == Op::Phi {
                function.set_incoming(twin, &landed, &from);
            }
            let (mut resumed, mut from) = operands(true);
            resumed.push(twin);
            from.push(block);
            function[value].op = Op::Phi;
            function.set_incoming(value, &resumed, &from);
        }
        if let Some(after_pad) = self.after_pads[block] {
            self.end(block, Op::Jump, &[], &[after_pad]);
        }
    }

    /// A number that names nothing stays one that names nothing.
    fn translate(&self, hints: &[Hint]) -> Vec<Hint> {
        let mut positions = SecondaryMap::with_default(u32::MAX);
        self.function.insts().zip(0..).for_each(|(inst, position)| positions[inst] = position);
        let mut hints: Vec<_> = hints.iter().filter(|hint| !matches!(hint, Hint::Inlined { .. })).cloned().collect();
        for hint in &mut hints {
            if let Some(number) = hint.instruction_mut() {
                let placed = self.instructions.get(*number as usize).copied().flatten();
                *number = placed.map_or(u32::MAX, |placed| positions[placed.inst]);
            }
            if let Hint::Cut(cut) | Hint::EmptyCut(cut) = hint {
                let block = self.places.get(cut.block as usize).and_then(|place| match *place {
                    Place::Start(block) => Some(block),
                    Place::AfterPad(pad) => self.after_pads[pad?],
                });
                cut.block = block.map_or(u32::MAX, |block| block.as_u32());
            }
        }
        hints
    }
}
