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
use smallvec::SmallVec;

use super::copy::Copies;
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
        copies: Copies::default(),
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
    /// Of the current callee.
    copies: Copies,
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
        let (arguments, location) = (self.pass_arguments(&mut site, from), self.function.origin.debug);
        self.copies.make(self.function, &callee.function, &arguments);
        self.jump(from, self.copies.block(Block::ENTRY));
        for inst in callee.function.insts() {
            let debug = &mut self.function[self.copies.value(inst)].origin.debug;
            *debug = if self.keeps_locations && debug.is_some() { *debug } else { location };
        }
        for (block, data) in callee.function.blocks.iter().filter(|(_, data)| !data.insts.is_empty()) {
            self.list(&mut site, block, data);
        }
        self.copies.mend_phis(self.function, &callee.function);
        self.number(&site);

        self.function.origin = self.function[call].origin;
        if self.function[call].ty != Type::VOID {
            let (results, from): (Vec<_>, Vec<_>) = site.returns.iter().filter_map(|it| Some((it.0?, it.1))).unzip();
            self.make_phi(call, &results, &from);
            self.function.blocks[site.after].insts.push(call);
        }
        site
    }

    fn pass_arguments(&mut self, site: &mut Site, from: Block) -> SmallVec<[Value; 8]> {
        let declared = self.module.globals[site.callee.function.id].signature().expect("a body belongs to a function");
        let mut arguments = SmallVec::from_slice(&self.function.args(site.call)[1..]);
        for ((argument, declared), index) in arguments.iter_mut().zip(&declared.params).zip(0..) {
            if let Some([local, copy]) = self.function.add_argument_copy(self.module, declared, *argument) {
                (*argument, site.keeps_tail_calls) = (local, false);
                self.slots.push(local);
                self.function.blocks[from].insts.push(copy);
                if let Some(tables) = &mut self.numbering.tables {
                    tables.instructions[local] = Some(site.first_instruction + index);
                }
            }
        }
        arguments
    }

    /// Lists the copies of a block's instructions.
    fn list(&mut self, site: &mut Site, block: Block, data: &BlockData) {
        let mut current = self.copies.block(block);
        for &original in &data.insts {
            let inst = self.copies.value(original);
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
                        continue;
                    }
                }
                _ => {}
            }
            self.function.blocks[current].insts.push(inst);
        }
        self.copies.end(self.function, (block, data), current);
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
        own.blocks[site.after] = Some(site.first_block + Numbering::AFTER_CALL);
        self.copies.number(own, (callee, other), first_block, first_instruction);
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
