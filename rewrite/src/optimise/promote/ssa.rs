//! Replaces the loads and stores of variables by values and phis, after Cytron and others.

use downright_ir::cfg::{Cfg, Dominators, Groups};
use downright_ir::{Block, Detail, EntityRef, Function, Op, PrimaryMap, Substitution, Value};

use super::{Variable, Variables, joins};

pub fn construct(function: &mut Function, cfg: &Cfg, variables: &Variables) {
    let dominators = Dominators::new(function, cfg);
    let mut current: PrimaryMap<Variable, Value> =
        variables.types.values().map(|&ty| function.add_leaf(Op::Undef, ty, Detail::None)).collect();

    let (mut phis, mut args) = (Vec::new(), Vec::new());
    for (block, variable) in joins::find(function, cfg, &dominators, variables) {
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
