//! Which of the source's values and promoted locals may yet be read, at the start of each cut's block.

use downright_ir::cfg::{Cfg, Groups};
use downright_ir::intrinsic::Open;
use downright_ir::{Block, EntityRef, Function, Module, Op, SecondaryMap, Value};

use super::frame::{Frame, fixed_alloca};

pub struct Liveness {
    /// By block, once its phis and any `landingpad` have their values.
    values: Groups<Value>,
    /// The `alloca`s, in order.
    locals: Groups<Value>,
    /// The promoted locals whose address goes further than to loads and stores. They count as live everywhere.
    wandering: SecondaryMap<Value, bool>,
}

/// Reads and definitions, for a walk from each read back to where the value was defined.
#[derive(Default)]
struct Mentions {
    /// A value that is live at the start of a block, or at its end.
    reads: Vec<(usize, (Block, bool))>,
    /// Each with whether it takes effect before the block's start.
    definitions: Vec<(usize, (Block, bool))>,
}

impl Liveness {
    pub fn new(module: &Module, function: &Function, frame: &Frame, is_cut: &SecondaryMap<Block, bool>) -> Self {
        let cfg = Cfg::new(function);
        let (locals, wandering) = local_mentions(module, function, frame, &cfg);
        let walk = |mentions: Mentions| mentions.live_at_cuts(function, &cfg, is_cut);
        Self { values: walk(value_mentions(function, frame, &cfg)), locals: walk(locals), wandering }
    }

    pub fn values(&self, block: Block) -> &[Value] {
        self.values.get(block.index())
    }

    pub fn has_local(&self, block: Block, alloca: Value) -> bool {
        self.wandering[alloca] || self.locals.get(block.index()).binary_search(&alloca).is_ok()
    }
}

fn value_mentions(function: &Function, frame: &Frame, cfg: &Cfg) -> Mentions {
    let (mut mentions, mut homes) = (Mentions::default(), SecondaryMap::<Value, Option<Block>>::new());
    mentions.definitions.extend(function.params.iter().map(|param| (param.index(), (Block::ENTRY, true))));
    let varies = |value: Value| match function[value].op {
        Op::Param => true,
        Op::Alloca => !frame.by_value.contains_key(&value),
        op => !op.is_leaf(),
    };
    for &block in cfg.reverse_postorder() {
        for &inst in &function.blocks[block].insts {
            let (op, args) = (function[inst].op, function.args(inst));
            if op == Op::Phi {
                let operands = args
                    .iter()
                    .zip(function.incoming(inst))
                    .filter(|&(&arg, &from)| varies(arg) && cfg.is_reachable(from));
                mentions.reads.extend(operands.map(|(arg, &from)| (arg.index(), (from, true))));
            } else {
                let outer = args.iter().filter(|&&arg| varies(arg) && homes[arg] != Some(block));
                mentions.reads.extend(outer.map(|arg| (arg.index(), (block, false))));
            }
            let is_early = matches!(op, Op::Phi | Op::LandingPad);
            mentions.definitions.push((inst.index(), (block, is_early)));
            homes[inst] = Some(block).filter(|_| !is_early);
        }
    }
    mentions
}

fn local_mentions(
    module: &Module,
    function: &Function,
    frame: &Frame,
    cfg: &Cfg,
) -> (Mentions, SecondaryMap<Value, bool>) {
    let (mut mentions, mut wandering) = (Mentions::default(), SecondaryMap::new());
    if frame.promoted.is_empty() {
        return (mentions, wandering);
    }
    let mut roots = SecondaryMap::<Value, Option<Value>>::with_capacity(function.value_count());
    frame.promoted.values().for_each(|&alloca| roots[alloca] = Some(alloca));
    let insts = || {
        cfg.reverse_postorder()
            .iter()
            .flat_map(|&block| function.blocks[block].insts.iter().map(move |&inst| (block, inst)))
    };
    insts()
        .filter(|&(_, inst)| function[inst].op == Op::PtrAdd)
        .for_each(|(_, inst)| roots[inst] = roots[function.args(inst)[0]]);
    let mut overwritten = SecondaryMap::<Value, Option<Block>>::new();
    for (block, inst) in insts() {
        let args = function.args(inst);
        // A copy reads before it writes.
        for (position, &arg) in args.iter().enumerate().rev() {
            let Some(alloca) = roots[arg] else { continue };
            let open = (function[inst].op == Op::Call).then(|| Open::of(module, function, inst)).flatten();
            let written = match (function[inst].op, open, position) {
                (Op::PtrAdd, _, 0) => continue,
                (_, Some(Open::LifetimeStart | Open::LifetimeEnd), _) => Some(u128::MAX),
                (Op::Store, _, 1) => Some(u128::from(function[args[0]].ty.bits().div_ceil(8))),
                (_, Some(Open::Transfer { .. }), 1) => Some(function.constant(args[3]).unwrap_or(0)),
                (Op::Load, ..) | (_, Some(Open::Transfer { .. }), 2) => None,
                _ => {
                    wandering[alloca] = true;
                    continue;
                }
            };
            let size = fixed_alloca(module, function, alloca).map_or(u128::MAX, |(bytes, _)| bytes.into());
            match written {
                _ if overwritten[alloca] == Some(block) => {}
                None => mentions.reads.push((alloca.index(), (block, false))),
                Some(bytes) if arg == alloca && bytes >= size => {
                    overwritten[alloca] = Some(block);
                    mentions.definitions.push((alloca.index(), (block, false)));
                }
                Some(_) => {}
            }
        }
    }
    (mentions, wandering)
}

impl Mentions {
    fn live_at_cuts(self, function: &Function, cfg: &Cfg, is_cut: &SecondaryMap<Block, bool>) -> Groups<Value> {
        let count = if self.reads.is_empty() { 0 } else { function.value_count() };
        let (reads, definitions) =
            (Groups::new(count, &self.reads), Groups::new(function.value_count(), &self.definitions));
        let [mut late, mut early, mut entered] = [(); 3].map(|()| vec![usize::MAX; function.blocks.len()]);
        let (mut live, mut pending) = (Vec::new(), Vec::new());
        for value in (0..count).filter(|&value| !reads.get(value).is_empty()) {
            for &(block, is_early) in definitions.get(value) {
                (if is_early { &mut early } else { &mut late })[block.index()] = value;
            }
            pending.extend_from_slice(reads.get(value));
            while let Some((block, is_at_end)) = pending.pop() {
                let index = block.index();
                if is_at_end && late[index] == value || std::mem::replace(&mut entered[index], value) == value {
                    continue;
                }
                if is_cut[block] {
                    live.push((index, Value::new(value)));
                }
                if early[index] != value {
                    pending.extend(cfg.predecessors(block).iter().map(|&from| (from, true)));
                }
            }
        }
        Groups::new(function.blocks.len(), &live)
    }
}
