//! Puts copies of callees in the place of calls.
//!
//! A call's block is cut in two, and the call becomes a phi of what the copy returns. Where the call is an `invoke`,
//! the copy's calls unwind to its landing pad, the copy's pads take on its clauses, and a `resume` jumps to just after
//! its `landingpad`.

use downright_ir::{
    Block, BlockData, Detail, EntityRef, Function, Module, Op, SecondaryMap, Tail, Type, Value, inlining,
};
use downright_proofs::certificate::{Hint, Numbering};
use rustc_hash::FxHashMap;

use super::cost::Choice;
use super::{Body, Inliner};

/// `choices` are in the order of the blocks and their instructions.
pub fn calls(inliner: &Inliner, body: &mut Body, choices: &[Choice]) {
    let Body { function, numbering } = body;
    let own_blocks = function.blocks.len();
    let mut pads = FxHashMap::default();
    for choice in choices.iter().filter(|choice| function[choice.call].op == Op::Invoke) {
        let pad = function.blocks[choice.block].successors[1];
        let position = function.phis(pad).len();
        pads.entry(pad).or_insert(Pad { inst: function.blocks[pad].insts[position], rest: None });
    }
    let mut splicer = Splicer {
        module: inliner.module,
        keeps_locations: inliner.keeps_locations,
        function,
        numbering,
        slots: Vec::new(),
        last_parts: SecondaryMap::new(),
        pads,
        unwindings: FxHashMap::default(),
        values: Vec::new(),
        blocks: Vec::new(),
    };
    choices.chunk_by(|a, b| a.block == b.block).for_each(|choices| splicer.cut(choices));
    splicer.mend_phis(own_blocks);
    splicer.function.blocks[Block::ENTRY].insts.splice(..0, splicer.slots);
}

/// A landing pad of an inlined `invoke`.
#[derive(Clone, Copy)]
struct Pad {
    inst: Value,
    /// The block for all that follows the `landingpad`, once a `resume` needs it.
    rest: Option<Block>,
}

/// The ways in which a copy is left by an exception.
#[derive(Default)]
struct Unwinding {
    invokes: Vec<Block>,
    resumes: Vec<(Value, Block)>,
}

struct Splicer<'a> {
    module: &'a Module,
    keeps_locations: bool,
    function: &'a mut Function,
    numbering: &'a mut Numbering,
    /// The `alloca`s that go to the start of the entry block.
    slots: Vec<Value>,
    /// Where the terminator of a block that was cut has gone.
    last_parts: SecondaryMap<Block, Option<Block>>,
    pads: FxHashMap<Block, Pad>,
    /// By the block of the `invoke`.
    unwindings: FxHashMap<Block, Unwinding>,
    /// The copy of each of the current callee's values, and the first and last part of each of its blocks.
    values: Vec<Option<Value>>,
    blocks: Vec<Option<[Block; 2]>>,
}

/// The call being inlined.
struct Site<'c> {
    call: Value,
    callee: &'c Body,
    pad: Option<Block>,
    keeps_tail_calls: bool,
    after: Block,
    returns: Vec<(Option<Value>, Block)>,
    unwinding: Unwinding,
    /// The number of the first block and of the first instruction that it is given.
    first_block: u32,
    first_instruction: u32,
}

impl Splicer<'_> {
    /// Inlines the calls of one block.
    fn cut(&mut self, choices: &[Choice]) {
        let (block, mut choices) = (choices[0].block, choices.iter().peekable());
        let data = &mut self.function.blocks[block];
        let BlockData { insts, mut successors, mut weights, .. } =
            std::mem::replace(data, BlockData { address_taken: data.address_taken, ..BlockData::default() });
        let mut current = block;
        for inst in insts {
            let Some(choice) = choices.next_if(|choice| choice.call == inst) else {
                match inlining::is_fixed_alloca(self.function, block, inst) {
                    true => self.slots.push(inst),
                    false => self.function.blocks[current].insts.push(inst),
                }
                continue;
            };
            let pad = (self.function[inst].op == Op::Invoke).then(|| successors.remove(1));
            let site = self.inline(current, inst, &choice.callee.body, pad);
            current = site.after;
            if pad.is_some() {
                self.function.append(current, Op::Jump, Type::VOID, &[], Detail::None);
                self.unwindings.insert(block, site.unwinding);
                weights.clear();
            }
        }
        let data = &mut self.function.blocks[current];
        (data.successors, data.weights) = (successors, weights);
        self.last_parts[block] = Some(current);
    }

    fn inline<'c>(&mut self, from: Block, call: Value, callee: &'c Body, pad: Option<Block>) -> Site<'c> {
        let Numbering { block_count: first_block, instruction_count: first_instruction, .. } = *self.numbering;
        let mut site = Site {
            call,
            callee,
            pad,
            keeps_tail_calls: pad.is_none() && self.function.call_site(call).tail == Tail::May,
            after: self.function.add_block(),
            returns: Vec::new(),
            unwinding: Unwinding::default(),
            first_block,
            first_instruction,
        };
        self.function.origin = self.function[call].origin;
        self.values.clear();
        self.values.resize(callee.function.value_count(), None);
        self.pass_arguments(&mut site, from);
        self.copy_nodes(&site);
        self.jump(from, self.first_part(Block::ENTRY));
        for (block, data) in callee.function.blocks.iter().filter(|(_, data)| !data.insts.is_empty()) {
            self.list(&mut site, block, data);
        }
        for phi in callee.function.blocks.keys().flat_map(|block| callee.function.phis(block)) {
            let phi = self.values[phi.index()].expect("each instruction has been copied");
            for from in self.function.incoming_mut(phi) {
                *from = self.blocks[from.index()].expect("a predecessor is not empty")[1];
            }
        }
        self.number(&site);

        self.function.origin = self.function[call].origin;
        if self.function[call].ty != Type::VOID {
            let (results, from): (Vec<_>, Vec<_>) = site.returns.iter().filter_map(|it| Some((it.0?, it.1))).unzip();
            self.make_phi(call, &results, &from);
            self.function.blocks[site.after].insts.push(call);
        }
        site
    }

    fn pass_arguments(&mut self, site: &mut Site, from: Block) {
        let callee = &site.callee.function;
        let declared = self.module.globals[callee.id].signature().expect("a body belongs to a function");
        for (index, (param, declared)) in callee.params.iter().zip(&declared.params).enumerate() {
            let mut argument = self.function.args(site.call)[1 + index];
            if let Some([local, copy]) = self.function.add_argument_copy(self.module, declared, argument) {
                (argument, site.keeps_tail_calls) = (local, false);
                self.slots.push(local);
                self.function.blocks[from].insts.push(copy);
                if let Some(tables) = &mut self.numbering.tables {
                    tables.instructions[local] = Some(site.first_instruction + index as u32);
                }
            }
            self.values[param.index()] = Some(argument);
        }
    }

    /// Makes the blocks and the instructions, with their operands.
    fn copy_nodes(&mut self, site: &Site) {
        let (callee, location) = (&site.callee.function, self.function.origin.debug);
        self.blocks.clear();
        for data in callee.blocks.values() {
            self.blocks.push((!data.insts.is_empty()).then(|| [self.function.add_block(); 2]));
        }
        for inst in callee.insts() {
            let copy = self.function.add_copy(callee, inst);
            let debug = &mut self.function[copy].origin.debug;
            *debug = if self.keeps_locations && debug.is_some() { *debug } else { location };
            self.values[inst.index()] = Some(copy);
        }
        callee.insts().for_each(|inst| self.translate_operands(callee, inst));
    }

    fn translate_operands(&mut self, callee: &Function, original: Value) {
        let copy = self.values[original.index()].expect("it has been copied");
        for (index, &arg) in callee.args(original).iter().enumerate() {
            if self.values[arg.index()].is_none() {
                self.values[arg.index()] = Some(self.function.add_copy(callee, arg));
                self.translate_operands(callee, arg);
            }
            self.function.args_mut(copy)[index] = self.values[arg.index()].expect("it has just been copied");
        }
    }

    fn first_part(&self, block: Block) -> Block {
        self.blocks[block.index()].expect("a block that is reached is not empty")[0]
    }

    /// Lists the copies of a block's instructions.
    fn list(&mut self, site: &mut Site, block: Block, data: &BlockData) {
        let mut current = self.first_part(block);
        for original in &data.insts {
            let inst = self.values[original.index()].expect("each instruction has been copied");
            self.function.origin = self.function[inst].origin;
            match (self.function[inst].op, self.function[inst].detail, site.pad) {
                (Op::Alloca, ..) => {
                    self.slots.push(inst);
                    let start = self.function.add_lifetime_start(self.module, inst);
                    self.function.blocks[current].insts.push(start);
                    continue;
                }
                (Op::Ret, ..) => {
                    site.returns.push((self.function.args(inst).first().copied(), current));
                    return self.jump(current, site.after);
                }
                (Op::Resume, _, Some(pad)) => {
                    site.unwinding.resumes.push((self.function.args(inst)[0], current));
                    let rest = self.rest_of_pad(pad, site);
                    return self.jump(current, rest);
                }
                (Op::LandingPad, Detail::Pad(own), Some(pad)) => {
                    let Detail::Pad(outer) = self.function[self.pads[&pad].inst].detail else { unreachable!() };
                    let outer = self.function.pads[outer].clone();
                    self.function.pads[own].append(outer);
                }
                (Op::Call, Detail::Call(call), pad) => {
                    let tail = &mut self.function.calls[call].tail;
                    *tail = if *tail == Tail::May && !site.keeps_tail_calls { Tail::Unmarked } else { *tail };
                    if let Some(pad) = pad.filter(|_| self.function.may_unwind(self.module, inst)) {
                        let next = self.function.add_block();
                        self.function[inst].op = Op::Invoke;
                        self.function.blocks[current].insts.push(inst);
                        self.function.blocks[current].successors.extend([next, pad]);
                        site.unwinding.invokes.push(std::mem::replace(&mut current, next));
                        self.blocks[block.index()] = Some([self.first_part(block), current]);
                        continue;
                    }
                }
                _ => {}
            }
            self.function.blocks[current].insts.push(inst);
        }
        self.function.blocks[current].successors = data.successors.iter().map(|&to| self.first_part(to)).collect();
        self.function.blocks[current].weights = data.weights.clone();
    }

    fn rest_of_pad(&mut self, pad: Block, site: &Site) -> Block {
        *self.pads.get_mut(&pad).expect("each pad has been noted").rest.get_or_insert_with(|| {
            let rest = self.function.add_block();
            if let Some(tables) = &mut self.numbering.tables {
                tables.blocks[rest] = Some(site.first_block + Numbering::AFTER_PAD);
            }
            rest
        })
    }

    fn jump(&mut self, from: Block, to: Block) {
        self.function.append(from, Op::Jump, Type::VOID, &[], Detail::None);
        self.function.blocks[from].successors.push(to);
    }

    fn make_phi(&mut self, value: Value, operands: &[Value], from: &[Block]) {
        let node = &mut self.function[value];
        (node.op, node.flags) = (Op::Phi, Default::default());
        self.function.set_incoming(value, operands, from);
        self.function.annotations.metadata.remove(&value);
    }

    /// Takes over the callee's numbering.
    fn number(&mut self, site: &Site) {
        let Body { function: callee, numbering } = site.callee;
        let first_block = site.first_block + Numbering::EXTRA_BLOCKS;
        let first_instruction = site.first_instruction + callee.params.len() as u32;
        self.numbering.block_count = first_block + numbering.block_count;
        self.numbering.instruction_count = first_instruction + numbering.instruction_count;
        let (Some(own), Some(other)) = (&mut self.numbering.tables, &numbering.tables) else { return };

        let instruction = own.instructions[site.call].expect("a call of a function is one of the source");
        own.inlined.push(Hint::Inlined { instruction, callee: callee.id.as_u32() });
        own.inlined.extend(other.inlined.iter().cloned().map(|mut hint| {
            hint.instruction_mut().into_iter().for_each(|instruction| *instruction += first_instruction);
            hint
        }));
        own.blocks[site.after] = Some(site.first_block + Numbering::AFTER_CALL);
        for (block, parts) in callee.blocks.keys().zip(&self.blocks) {
            parts.inspect(|parts| own.blocks[parts[0]] = other.blocks[block].map(|number| first_block + number));
        }
        for inst in callee.insts() {
            let copy = self.values[inst.index()].expect("each instruction has been copied");
            own.instructions[copy] = other.instructions[inst].map(|number| first_instruction + number);
        }
    }

    /// Gives the phis of the caller's own blocks the edges that they have now.
    fn mend_phis(&mut self, own_blocks: usize) {
        let blocks = || (0..own_blocks).map(Block::new);
        let (mut heads, mut resumes) = (FxHashMap::default(), FxHashMap::<_, Vec<_>>::default());
        for block in blocks().filter(|_| !self.pads.is_empty()) {
            let Some(Pad { rest: Some(rest), .. }) = self.pads.get(&block).copied() else { continue };
            let data = &mut self.function.blocks[block];
            self.function.blocks[rest] = BlockData {
                address_taken: false,
                ..std::mem::replace(data, BlockData { address_taken: data.address_taken, ..BlockData::default() })
            };
            self.last_parts[block].get_or_insert(rest);
            heads.insert(block, rest);
        }
        for (exception, from) in blocks().filter_map(|it| self.unwindings.get(&it)).flat_map(|it| &it.resumes) {
            resumes.entry(self.function.blocks[*from].successors[0]).or_default().push((*exception, *from));
        }
        for block in blocks() {
            let (rest, is_pad) = (heads.get(&block).copied(), self.pads.contains_key(&block));
            let holder = rest.unwrap_or(block);
            for index in 0..self.function.phis(holder).len() {
                self.mend_phi(self.function.blocks[holder].insts[index], block, is_pad, rest.is_some());
            }
            if let Some(rest) = rest {
                let inst = self.pads[&block].inst;
                self.pass_on(inst, block, resumes.remove(&rest).unwrap_or_default());
                self.jump(block, rest);
            }
        }
    }

    fn mend_phi(&mut self, phi: Value, block: Block, is_pad: bool, is_split: bool) {
        let last_part = |from: Block| self.last_parts[from].unwrap_or(from);
        if !is_pad {
            return self.function.incoming_mut(phi).iter_mut().for_each(|from| *from = last_part(*from));
        }
        let (mut landed, mut resumed) = (Vec::new(), Vec::new());
        for (&operand, &from) in self.function.args(phi).iter().zip(self.function.incoming(phi)) {
            let Some(unwinding) = self.unwindings.get(&from) else {
                landed.push((operand, last_part(from)));
                continue;
            };
            landed.extend(unwinding.invokes.iter().map(|&from| (operand, from)));
            resumed.extend(unwinding.resumes.iter().map(|&(_, from)| (operand, from)));
        }
        let (operands, from): (Vec<_>, Vec<_>) = landed.into_iter().unzip();
        self.function.set_incoming(phi, &operands, &from);
        if is_split {
            self.pass_on(phi, block, resumed);
        }
    }

    /// Lists a twin of `value` in a pad, and makes `value` a phi of that and of what each `resume` brings.
    fn pass_on(&mut self, value: Value, pad: Block, resumed: Vec<(Value, Block)>) {
        let (node, operands) = (self.function[value], self.function.args(value).to_vec());
        self.function.origin = node.origin;
        let twin = self.function.append(pad, node.op, node.ty, &operands, node.detail);
        let (operands, from): (Vec<_>, Vec<_>) = resumed.into_iter().chain([(twin, pad)]).unzip();
        self.make_phi(value, &operands, &from);
    }
}
