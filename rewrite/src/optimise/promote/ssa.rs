//! Replaces the loads and stores of variables by values and phis, after Cytron and others.

use downright_ir::cfg::{Cfg, Dominators, Groups};
use downright_ir::{Block, Detail, EntityRef, Function, Op, PrimaryMap, Substitution, Value};

use super::{Variable, Variables};

pub fn construct(function: &mut Function, cfg: &Cfg, variables: &Variables) {
    let dominators = Dominators::new(function, cfg);
    let mut current: PrimaryMap<Variable, Value> =
        variables.types.values().map(|&ty| function.add_leaf(Op::Undef, ty, Detail::None)).collect();

    let (mut phis, mut args) = (Vec::new(), Vec::new());
    for (block, variable) in joins(function, cfg, &dominators, variables) {
        function.origin = function[function.blocks[block].insts[0]].origin;
        let phi = function.add(Op::Phi, variables.types[variable], &[], Detail::None);
        args.clear();
        args.resize(cfg.predecessors(block).len(), current[variable]);
        function.set_incoming(phi, &args, cfg.predecessors(block));
        phis.push((block.index(), (variable, phi)));
    }
    let phis = Groups::new(function.blocks.len(), &phis);

    let mut substitution = Substitution::default();
    // What each variable held before a block on the path from the entry changed it.
    let mut undo: Vec<(Block, Variable, Value)> = Vec::new();
    for &block in dominators.preorder() {
        while let Some((_, variable, old)) = undo.pop_if(|&mut (changer, ..)| !dominators.dominates(changer, block)) {
            current[variable] = old;
        }
        let own_phis = phis.get(block.index());
        for &(variable, phi) in own_phis {
            undo.push((block, variable, std::mem::replace(&mut current[variable], phi)));
        }
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        insts.retain(|&inst| {
            let Some(variable) = variables.accessed[inst].expand() else { return true };
            if function[inst].op == Op::Load {
                substitution.replace(inst, current[variable]);
            } else {
                undo.push((block, variable, std::mem::replace(&mut current[variable], function.args(inst)[0])));
            }
            false
        });
        insts.splice(0..0, own_phis.iter().map(|&(_, phi)| phi));
        function.blocks[block].insts = insts;

        for index in 0..function.blocks[block].successors.len() {
            let successor = function.blocks[block].successors[index];
            let edge = cfg.predecessors(successor).partition_point(|&from| cfg.position(from) < cfg.position(block));
            for &(variable, phi) in phis.get(successor.index()) {
                function.args_mut(phi)[edge] = current[variable];
            }
        }
    }
    function.substitute(&substitution);
}

/// Where each variable needs a phi: the iterated dominance frontier of its stores, as far as it is live there.
fn joins(function: &Function, cfg: &Cfg, dominators: &Dominators, variables: &Variables) -> Vec<(Block, Variable)> {
    let (writers, readers) = blocks_by_variable(function, cfg, variables);
    let frontiers = frontiers(function, cfg, dominators);
    // Each holds, for a block, the latest variable of which it was true.
    let [mut writes, mut live, mut joined] = [(); 3].map(|()| vec![None; function.blocks.len()]);
    let (mut joins, mut pending) = (Vec::new(), Vec::new());
    for variable in variables.types.keys() {
        let writers = writers.get(variable.index());
        if writers.iter().all(|writer| frontiers.get(writer.index()).is_empty()) {
            continue;
        }
        let mark =
            |marks: &mut [Option<Variable>], block: Block| marks[block.index()].replace(variable) != Some(variable);
        writers.iter().for_each(|&writer| writes[writer.index()] = Some(variable));
        pending.extend(readers.get(variable.index()));
        while let Some(block) = pending.pop() {
            if mark(&mut live, block) {
                pending.extend(cfg.predecessors(block).iter().filter(|from| writes[from.index()] != Some(variable)));
            }
        }
        pending.extend(writers);
        while let Some(writer) = pending.pop() {
            for &join in frontiers.get(writer.index()) {
                if live[join.index()] == Some(variable) && mark(&mut joined, join) {
                    joins.push((join, variable));
                    pending.push(join);
                }
            }
        }
    }
    joins
}

/// For each variable, the blocks that store it, and the blocks that load it before they store it.
fn blocks_by_variable(function: &Function, cfg: &Cfg, variables: &Variables) -> (Groups<Block>, Groups<Block>) {
    let (mut writers, mut readers) = (Vec::new(), Vec::new());
    let [mut written, mut touched] = [(); 2].map(|()| vec![None; variables.types.len()]);
    for &block in cfg.reverse_postorder() {
        for &inst in &function.blocks[block].insts {
            let Some(variable) = variables.accessed[inst].expand().map(Variable::index) else { continue };
            let is_first = touched[variable].replace(block) != Some(block);
            match function[inst].op {
                Op::Load if is_first => readers.push((variable, block)),
                Op::Store if written[variable].replace(block) != Some(block) => writers.push((variable, block)),
                _ => {}
            }
        }
    }
    (Groups::new(variables.types.len(), &writers), Groups::new(variables.types.len(), &readers))
}

fn frontiers(function: &Function, cfg: &Cfg, dominators: &Dominators) -> Groups<Block> {
    let mut pairs = Vec::new();
    let mut latest = vec![None; function.blocks.len()];
    for &join in cfg.reverse_postorder() {
        for &from in cfg.predecessors(join) {
            let above = std::iter::successors(Some(from), |&block| dominators.immediate(block));
            let is_new = |block: &Block| {
                Some(*block) != dominators.immediate(join) && latest[block.index()].replace(join) != Some(join)
            };
            pairs.extend(above.take_while(is_new).map(|block| (block.index(), join)));
        }
    }
    Groups::new(function.blocks.len(), &pairs)
}
