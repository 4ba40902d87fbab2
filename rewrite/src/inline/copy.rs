//! Copies the instructions of a function, and leaves behind the nodes that its passes have dropped.

use downright_ir::{Block, BlockData, EntityRef, Function, Value};
use downright_proofs::certificate::Tables;

use super::Body;

/// The copy of each value and block of one function.
#[derive(Default)]
pub struct Copies {
    values: Vec<Option<Value>>,
    /// The first and the last part of each.
    blocks: Vec<Option<[Block; 2]>>,
}

impl Copies {
    /// Makes empty blocks, and instructions that no block lists. `arguments` stand for the parameters.
    pub fn make(&mut self, to: &mut Function, from: &Function, arguments: &[Value]) {
        self.values.clear();
        self.values.resize(from.value_count(), None);
        from.params.iter().zip(arguments).for_each(|(param, &argument)| self.values[param.index()] = Some(argument));
        self.blocks.clear();
        self.blocks.extend(from.blocks.values().map(|data| (!data.insts.is_empty()).then(|| [to.add_block(); 2])));
        from.insts().for_each(|inst| self.values[inst.index()] = Some(to.add_copy(from, inst)));
        from.insts().for_each(|inst| self.translate_operands(to, from, inst));
    }

    fn translate_operands(&mut self, to: &mut Function, from: &Function, user: Value) {
        for (index, &arg) in from.args(user).iter().enumerate() {
            if self.values[arg.index()].is_none() {
                self.values[arg.index()] = Some(to.add_copy(from, arg));
                self.translate_operands(to, from, arg);
            }
            to.args_mut(self.value(user))[index] = self.value(arg);
        }
    }

    pub fn value(&self, original: Value) -> Value {
        self.values[original.index()].expect("each instruction and operand has been copied")
    }

    fn parts(&self, original: Block) -> [Block; 2] {
        self.blocks[original.index()].expect("a block that has an edge is not empty")
    }

    pub fn block(&self, original: Block) -> Block {
        self.parts(original)[0]
    }

    /// Gives the last part of a block's copy the block's successors.
    pub fn end(&mut self, to: &mut Function, (original, data): (Block, &BlockData), last: Block) {
        self.blocks[original.index()] = Some([self.block(original), last]);
        to.blocks[last].successors = data.successors.iter().map(|&next| self.block(next)).collect();
        to.blocks[last].weights = data.weights.clone();
    }

    /// Comes after the blocks have [ended](Self::end).
    pub fn mend_phis(&self, to: &mut Function, from: &Function) {
        for &phi in from.blocks.keys().flat_map(|block| from.phis(block)) {
            to.incoming_mut(self.value(phi)).iter_mut().for_each(|block| *block = self.parts(*block)[1]);
        }
    }

    /// Gives the copies the numbers of their originals, moved up by these amounts.
    pub fn number(&self, own: &mut Tables, (from, other): (&Function, &Tables), blocks: u32, instructions: u32) {
        for (block, _) in from.blocks.iter().filter(|(_, data)| !data.insts.is_empty()) {
            own.blocks[self.block(block)] = other.blocks[block].map(|number| blocks + number);
        }
        for inst in from.insts() {
            own.instructions[self.value(inst)] = other.instructions[inst].map(|number| instructions + number);
        }
        own.inlined.extend(other.inlined.iter().cloned().map(|mut hint| {
            hint.instruction_mut().into_iter().for_each(|instruction| *instruction += instructions);
            hint
        }));
    }
}

/// The same function in less memory, since it is to be kept. No block may have its address taken.
pub fn compact(Body { function: from, mut numbering }: Body) -> Body {
    let (mut function, mut copies) = (Function::new(from.id), Copies::default());
    let params: Vec<_> = from.params.iter().map(|&param| function.add_copy(&from, param)).collect();
    copies.make(&mut function, &from, &params);
    (function.params, function.origin) = (params, from.origin);
    for (block, data) in from.blocks.iter().filter(|(_, data)| !data.insts.is_empty()) {
        function.blocks[copies.block(block)].insts = data.insts.iter().map(|&inst| copies.value(inst)).collect();
        copies.end(&mut function, (block, data), copies.block(block));
    }
    copies.mend_phis(&mut function, &from);
    numbering.tables = numbering.tables.map(|old| {
        let mut tables = Box::new(Tables { digest: old.digest, ..Tables::default() });
        copies.number(&mut tables, (&from, &old), 0, 0);
        tables
    });
    Body { function, numbering }
}
