use petgraph::algo::dominators::simple_fast;
use petgraph::algo::has_path_connecting;
use petgraph::visit::NodeFiltered;
use quickcheck::{Gen, QuickCheck};

use super::*;
use crate::GlobalId;

fn graph(count: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Function {
    let mut function = Function::new(GlobalId::new(0));
    for _ in 0..count {
        function.add_block();
    }
    for (from, to) in edges {
        function.blocks[Block::new(from)].successors.push(Block::new(to));
    }
    function
}

fn agrees_with_definitions(edges: Vec<(u8, u8)>) {
    let count = edges.len() / 2 + 2;
    let function = graph(count, edges.iter().map(|&(from, to)| (from as usize % count, 1 + to as usize % (count - 1))));
    let cfg = Cfg::new(&function);
    let dominators = Dominators::new(&function, &cfg);
    let loops = Loops::new(&function, &cfg, &dominators);
    let expected = simple_fast(Graph(&function), Block::ENTRY);
    for block in function.blocks.keys() {
        assert_eq!(dominators.immediate(block), expected.immediate_dominator(block));
        let Some(above) = expected.dominators(block) else { continue };
        let above: Vec<_> = above.collect();
        assert!(function.blocks.keys().all(|other| dominators.dominates(other, block) == above.contains(&other)));

        let heads_a_loop_around = |&header: &Block| {
            let inside = NodeFiltered(Graph(&function), |other| other != header);
            let mut latches = cfg.predecessors(header).iter().filter(|&&latch| dominators.dominates(header, latch));
            latches.any(|&latch| block == header || has_path_connecting(&inside, block, latch, None))
        };
        let headers: Vec<_> = above.into_iter().filter(heads_a_loop_around).collect();
        let around = std::iter::successors(loops.innermost(block), |&inner| loops.parent(inner));
        assert_eq!(around.map(|outer| loops.header(outer)).collect::<Vec<_>>(), headers);
        assert_eq!(loops.depth(block) as usize, headers.len());
        assert!(loops.iter().all(|outer| loops.contains(outer, block) == headers.contains(&loops.header(outer))));
    }
}

#[test]
fn random_graphs_agree_with_the_definitions() {
    let generator = Gen::from_size_and_seed(40, 1);
    QuickCheck::new().rng(generator).tests(1000).quickcheck(agrees_with_definitions as fn(_));
}

#[test]
fn deep_nests_with_early_exits_need_no_recursion() {
    let half = 50_000;
    let chain = (0..2 * half).flat_map(|at| [(at, at + 1), (at, 2 * half)]);
    let function = graph(2 * half + 1, chain.chain((1..half).map(|at| (2 * half - at, at))));
    let cfg = Cfg::new(&function);
    let dominators = Dominators::new(&function, &cfg);
    assert_eq!(dominators.immediate(Block::new(2 * half)), Some(Block::ENTRY));
    assert_eq!(Loops::new(&function, &cfg, &dominators).depth(Block::new(half)) as usize, half - 1);
}
