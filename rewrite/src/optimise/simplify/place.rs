//! Extraction: gives each class an instruction, in a block that dominates its users.
//!
//! A class is placed where the source computed it, unless an instance already dominates that point, which numbers
//! values, or it is the same on each turn of a loop, which hoists it.

use downright_ir::cfg::{Cfg, Dominators, Loop, Loops};
use downright_ir::{Block, Detail, EntityRef, Function, Op, Shape, Type, Value};
use egg::Id;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::graph::{Graph, Instance, Operation, Term};

/// Whatever leaves a loop may hold a register throughout it.
const MAX_HOISTED: u32 = 16;

/// Where the invariants of a loop go.
struct Hoist {
    /// Outside the loop, and run no more often than the loop is entered.
    preheader: Option<Block>,
    /// The lowest block that runs on every turn.
    spine: Block,
    count: u32,
}

/// An instruction without its flags.
type Numbered = (Op, Type, SmallVec<[Value; 3]>);

/// It is shown the blocks in a preorder of the dominator tree.
pub struct Placer<'a> {
    dominators: &'a Dominators,
    loops: Loops,
    hoists: Vec<Hoist>,
    /// Joins the classes that differ only in flags.
    numbered: FxHashMap<Numbered, Instance>,
    /// The classes that wait for their operands, each with its block.
    pending: Vec<(Id, Block)>,
    pub block: Block,
    /// The instructions of `block` so far.
    pub insts: Vec<Value>,
}

impl<'a> Placer<'a> {
    pub fn new(function: &Function, cfg: &Cfg, dominators: &'a Dominators) -> Self {
        let loops = Loops::new(function, cfg, dominators);
        let hoist = |inner: Loop| {
            let header = loops.header(inner);
            let is_no_hotter =
                |&above: &Block| loops.innermost(above).is_none_or(|outer| loops.contains(outer, header));
            let latches = cfg.predecessors(header).iter().copied().filter(|&from| loops.contains(inner, from));
            let spine = latches.reduce(|mut spine, latch| {
                while !dominators.dominates(spine, latch) {
                    spine = dominators.immediate(spine).unwrap_or(header);
                }
                spine
            });
            Hoist {
                preheader: dominators.immediate(header).filter(is_no_hotter),
                spine: spine.unwrap_or(header),
                count: 0,
            }
        };
        let hoists = loops.iter().map(hoist).collect();
        let (numbered, pending, insts) = Default::default();
        Self { dominators, loops, hoists, numbered, pending, block: Block::ENTRY, insts }
    }

    /// Finds or makes an instance of the class that `source`, the next instruction, computes.
    pub fn place(&mut self, graph: &mut Graph, function: &mut Function, class: Id, source: Value) -> Instance {
        let earlier = self.available(graph, function, class, self.block);
        // Reviving an instance whose users were all rewritten would move the work to a block that runs more often.
        let facts = &graph[class].data;
        let is_dead = facts.uses == 0 && facts.effects.is_empty() && matches!(facts.best, Term::Operation(_));
        match earlier {
            Some(instance) if instance.block == self.block || !is_dead && !is_cheap(graph, class) => return instance,
            _ => {}
        }
        self.push(graph, class, self.block);
        'pending: loop {
            let (class, block) = self.pending[self.pending.len() - 1];
            let Term::Operation(operation) = graph[class].data.best else {
                unreachable!("leaves are always available")
            };
            let mut args = SmallVec::new();
            for &arg in operation.args() {
                let Some(instance) = self.available(graph, function, arg, block) else {
                    self.push(graph, arg, block);
                    continue 'pending;
                };
                args.push(instance.value);
            }
            self.pending.pop();
            let reusable = (self.pending.is_empty() && function[source].op == operation.op).then_some(source);
            let instance = match earlier.is_some() || is_cheap(graph, class) {
                true => self.emit(function, operation, &args, block, reusable),
                false => self.number(function, operation, args, block, reusable),
            };
            graph[class].data.instance = Some(instance);
            if self.pending.is_empty() {
                return instance;
            }
        }
    }

    fn available(&self, graph: &mut Graph, function: &mut Function, class: Id, at: Block) -> Option<Instance> {
        let facts = &mut graph[class].data;
        match facts.best {
            Term::Opaque(_, value, block) => Some(Instance { value, block }),
            Term::Constant(ty, bits) => Some(
                *facts
                    .instance
                    .get_or_insert_with(|| Instance { value: function.add_constant(ty, bits), block: Block::ENTRY }),
            ),
            Term::Operation(_) => facts.instance.filter(|instance| self.dominators.dominates(instance.block, at)),
        }
    }

    /// Queues a class that `block` needs, for the highest block that is worth it.
    fn push(&mut self, graph: &Graph, class: Id, mut block: Block) {
        let facts = &graph[class].data;
        while let Some(inner) = self.loops.innermost(block)
            && !self.loops.contains(inner, facts.scope)
            && let hoist @ &mut Hoist { preheader: Some(preheader), .. } = &mut self.hoists[inner.index()]
            && self.dominators.dominates(block, hoist.spine)
            && hoist.count < MAX_HOISTED
            && facts.effects.can_speculate()
            && !is_cheap(graph, class)
        {
            hoist.count += 1;
            block = preheader;
        }
        self.pending.push((class, block));
    }

    fn number(
        &mut self,
        function: &mut Function,
        operation: Operation,
        args: SmallVec<[Value; 3]>,
        block: Block,
        reusable: Option<Value>,
    ) -> Instance {
        let key = (operation.op, operation.ty, args);
        if let Some(&twin) = self.numbered.get(&key).filter(|twin| self.dominators.dominates(twin.block, block)) {
            function[twin.value].flags &= operation.flags;
            return twin;
        }
        let instance = self.emit(function, operation, &key.2, block, reusable);
        self.numbered.insert(key, instance);
        instance
    }

    /// Lists an instruction last in `block`. Reusing the source's node keeps its name.
    fn emit(
        &mut self,
        function: &mut Function,
        operation: Operation,
        args: &[Value],
        block: Block,
        reusable: Option<Value>,
    ) -> Instance {
        let value = reusable.inspect(|&source| function.set_args(source, args));
        let value = value.unwrap_or_else(|| function.add(operation.op, operation.ty, args, Detail::None));
        // The attributes of a call to an intrinsic need not hold for the instance's other users.
        (function[value].flags, function[value].detail) = (operation.flags, Detail::None);
        if block == self.block {
            self.insts.push(value);
        } else {
            let insts = &mut function.blocks[block].insts;
            insts.insert(insts.len() - 1, value);
        }
        Instance { value, block }
    }
}

/// Whether selection folds the class into its users, or it needs no instruction. Sharing it across blocks or hoisting
/// it would save nothing and hold a register.
fn is_cheap(graph: &Graph, class: Id) -> bool {
    let facts = &graph[class].data;
    let Term::Operation(operation) = facts.best else { return false };
    facts.effects.is_empty()
        && match operation.op {
            Op::PtrAdd => matches!(graph[operation.args()[1]].data.best, Term::Constant(..)),
            Op::Trunc | Op::PtrToInt | Op::IntToPtr => true,
            op => matches!(op.shape(), Shape::IntTest | Shape::FloatTest),
        }
}
