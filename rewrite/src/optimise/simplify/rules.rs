//! Folds and rewrites each operation as it enters the e-graph.
//!
//! A class is symmetric and refinement is not, so two classes merge only where each refines the other. Otherwise the
//! old class remembers the new one as its replacement, and the new one learns nothing of the old.

use std::ops::ControlFlow;

use cranelift_entity::EntitySet;
use downright_ir::cfg::Cfg;
use downright_ir::semantics::fold;
use downright_ir::{Access, Block, Flags, Op, Type, Value};
use downright_proofs::{Builder, Kind, Match, OpSet, Replacement, RuleSet, Subject, Table, Tree, View};
use egg::{Id, Language};
use smallvec::SmallVec;

use super::explain::Trail;
use super::graph::{Facts, Graph, Operation, Scopes, Term};
use crate::Guide;

/// How deep rules may fire on what rules have made.
const MAX_DEPTH: u32 = 8;
/// The most matches that are tried for one operation, and the most terms in one class.
const MAX_CHOICES: usize = 6;
/// Rules stop when the e-graph has this many nodes for each value of the source, and a few more.
const NODES_PER_VALUE: usize = 8;
const SPARE_NODES: usize = 256;
/// How far down a term is searched for `undef`.
const SETTLED_LEVELS: u32 = 4;

pub struct Rewriter<'a> {
    pub graph: Graph<'a>,
    /// The block of the operation being rewritten.
    pub block: Block,
    pub trail: Option<Trail<'a>>,
    rules: &'a RuleSet,
    /// If the IR goes back to LLVM, the values that are no `undef`.
    settled: Option<EntitySet<Value>>,
    max_nodes: usize,
    depth: u32,
    /// Whether the right side being built is still just what its rule says, not a refinement of that.
    is_verbatim: bool,
}

impl<'a> Rewriter<'a> {
    pub fn new(guide: Guide<'a>, cfg: &'a Cfg, values: usize, settled: Option<EntitySet<Value>>) -> Self {
        let max_nodes = SPARE_NODES + NODES_PER_VALUE * values;
        Self {
            graph: Graph::new(Scopes(cfg, guide.costs)),
            block: Block::ENTRY,
            trail: guide.journal.map(|_| Trail::default()),
            rules: guide.rules,
            settled,
            max_nodes,
            depth: 0,
            is_verbatim: true,
        }
    }

    /// Adds an operation, and returns the best class that refines it.
    pub fn simplify(&mut self, operation: Operation) -> Id {
        let operation = self.in_usual_order(operation);
        let class = self.graph.add(Term::Operation(operation));
        let facts = &mut self.graph[class].data;
        let refined = facts.refined.unwrap_or(class);
        let refined = if facts.refined.replace(refined).is_some() { refined } else { self.refine(class, operation) };
        self.is_verbatim &= self.graph.find(refined) == self.graph.find(class);
        if let Some(Trail { current, known, .. }) = &mut self.trail {
            current.extend(known.get(&operation).into_iter().flatten());
        }
        refined
    }

    /// Constants go on the right, and other operands as they were when the e-graph first saw them.
    fn in_usual_order(&self, operation: Operation) -> Operation {
        let Some(swapped) = operation.swapped() else { return operation };
        let is_constant = |index: usize| self.constant(operation.args()[index]).is_some();
        let should_swap = !is_constant(1) && (is_constant(0) || self.graph.lookup(Term::Operation(swapped)).is_some());
        if should_swap { swapped } else { operation }
    }

    fn refine(&mut self, class: Id, operation: Operation) -> Id {
        let refined = match self.evaluate(class, operation) {
            Some(bits) => {
                self.note(operation, "fold", Vec::new());
                self.graph.add(Term::Constant(operation.ty, bits))
            }
            None if self.depth < MAX_DEPTH && self.graph.nodes().len() < self.max_nodes => {
                self.rewrite(class, operation)
            }
            None => class,
        };
        if refined != class {
            self.graph[class].data.refined = Some(refined);
        }
        refined
    }

    /// Records the rule that has given an operation its best form so far, and those that fired on what it made.
    fn note(&mut self, operation: Operation, rule: &'a str, further: Vec<&'a str>) {
        if let Some(trail) = &mut self.trail {
            trail.known.insert(operation, [vec![rule], further].concat());
        }
    }

    /// Whether a class is the same at each use, as a rule's proof takes it to be.
    fn is_settled(&self, class: Id, levels: u32) -> bool {
        let Some(settled) = &self.settled else { return true };
        match &self.facts(class).best {
            Term::Constant(..) | Term::Operation(Operation { op: Op::Freeze, .. }) => true,
            Term::Opaque(_, value, _) => settled.contains(*value),
            Term::Operation(operation) => {
                levels > 0 && operation.args().iter().all(|&arg| self.is_settled(arg, levels - 1))
            }
        }
    }

    /// Builds a right side, and freezes what may be `undef` before it is used twice.
    fn build(&mut self, found: &Match<Id>) -> Id {
        found.build_from(self, &|this, variable| match found.bound(variable) {
            class if this.is_settled(class, SETTLED_LEVELS) || !found.rule.repeats(variable) => class,
            class => this.simplify(Operation::new(Op::Freeze, Flags::empty(), this.ty(class), &[class])),
        })
    }

    /// A constant that refines the operation.
    fn evaluate(&self, class: Id, operation: Operation) -> Option<u128> {
        let Operation { op, flags, ty, .. } = operation;
        if ty.is_pointer() {
            return None;
        }
        self.facts(class).known.constant(ty.bits()).or_else(|| {
            let constant = |&arg: &Id| Some((self.ty(arg), self.constant(arg)?));
            let operands = operation.args().iter().map(constant).collect::<Option<SmallVec<[_; 3]>>>()?;
            // Any value refines poison.
            Some(fold(op, flags, ty, &operands)?.unwrap_or(0))
        })
    }

    /// Builds the right side of each match, and returns the cheapest. An equivalent must be no dearer than the
    /// operation itself, while a one-way rule is taken at its word that it improves things, unless a user says the costs.
    fn rewrite(&mut self, class: Id, operation: Operation) -> Id {
        let mut matches = Vec::new();
        let _ = self.rules.for_each_match(Table::Rewrite, self, class, &self.view_of(operation), |found| {
            matches.push(found);
            if matches.len() < MAX_CHOICES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        if matches.is_empty() {
            return class;
        }
        let (was_verbatim, own_cost) = (self.is_verbatim, self.facts(class).cost);
        let mut best = None;
        self.depth += 1;
        for found in &matches {
            self.is_verbatim = true;
            let mark = self.trail.as_ref().map_or(0, |trail| trail.current.len());
            let result = self.build(found);
            let further = self.trail.as_mut().map(|trail| trail.current.split_off(mark)).unwrap_or_default();
            let (cost, is_equivalence) =
                (self.facts(result).cost, found.rule.kind == Kind::Rewrite { equivalence: true });
            if is_equivalence && self.is_verbatim && self.can_merge(class, operation, found, result) {
                self.graph.union(result, class);
                self.rules.note_fired(found.rule_id());
            }
            let is_trusted = !is_equivalence && self.graph.analysis.1.is_none();
            if (is_trusted || cost <= own_cost) && best.is_none_or(|(least, _)| cost < least) {
                best = Some((cost, result));
                self.rules.note_fired(found.rule_id());
                self.note(operation, &found.rule.name, further);
            }
        }
        self.depth -= 1;
        self.is_verbatim = was_verbatim;
        best.map(|(_, result)| result)
            .filter(|&result| self.graph.find(result) != self.graph.find(class))
            .unwrap_or(class)
    }

    /// Whether a match of an equivalence shows two classes to be one, and there is use in keeping both forms.
    fn can_merge(&self, class: Id, root: Operation, found: &Match<Id>, result: Id) -> bool {
        let (Tree::Operation(pattern), Replacement::Ir(trees)) = (&found.rule.pattern, &found.rule.replacement) else {
            return false;
        };
        // A flag that the pattern does not name makes poison of which the proof knows nothing.
        let is_plain = |term: &Term| !matches!(term, Term::Operation(operation) if !operation.flags.is_empty());
        let (left, right) = (&self.graph[class], &self.graph[result]);
        root.flags == pattern.flags
            && found.covered().all(|inner| self.graph[inner].iter().all(is_plain))
            && (left.data.effects | right.data.effects).is_empty()
            && left.data.scope == right.data.scope
            && matches!(trees.last(), Some(Tree::Operation(_)))
            && left.len() + right.len() <= MAX_CHOICES
            // The left side may use twice what the right uses once, and would be offered in its place.
            && self.is_settled(class, SETTLED_LEVELS)
    }

    /// Counts uses that a class gains or loses. One that comes to life or dies passes that on, for a few levels.
    pub fn count_uses(&mut self, class: Id, change: i32, levels: u32) {
        let facts = &mut self.graph[class].data;
        let was_used = facts.uses > 0;
        facts.uses = facts.uses.saturating_add_signed(change);
        if was_used != (facts.uses > 0) && levels > 0 {
            let best = facts.best;
            best.for_each(|arg| self.count_uses(arg, change.signum(), levels - 1));
        }
    }

    fn facts(&self, class: Id) -> &Facts {
        &self.graph[class].data
    }

    fn view_of(&self, operation: Operation) -> View<Id> {
        let (Operation { op, flags, ty, .. }, args) = (operation, operation.args());
        let principal = if op.is_typed_by_operand() { self.ty(args[0]) } else { ty };
        let operands = std::array::from_fn(|index| args[index.min(args.len() - 1)]);
        View { op, principal, flags, access: Access::default(), operands }
    }
}

impl Subject for Rewriter<'_> {
    type Id = Id;

    fn ty(&self, class: Id) -> Type {
        self.facts(class).best.ty()
    }

    fn ops(&self, class: Id) -> OpSet {
        self.graph[class].iter().fold(OpSet::default(), |ops, term| match term {
            Term::Constant(..) => ops | OpSet::of(Op::Const),
            Term::Opaque(..) => ops,
            Term::Operation(operation) => ops | OpSet::of(operation.op),
        })
    }

    fn view(&self, class: Id, op: Op, index: usize) -> Option<View<Id>> {
        let class = &self.graph[class];
        let mut operations = class.iter().filter_map(|term| match term {
            Term::Operation(operation) if operation.op == op && class.data.effects.is_empty() => Some(operation),
            _ => None,
        });
        let view = self.view_of(*operations.nth(index)?);
        Some(View { operands: view.operands.map(|operand| self.graph.find(operand)), ..view })
    }

    fn constant(&self, class: Id) -> Option<u128> {
        if let Term::Constant(_, bits) = self.facts(class).best { Some(bits) } else { None }
    }

    fn known_bits(&self, class: Id) -> (u128, u128) {
        let known = self.facts(class).known;
        (known.zeros, known.ones)
    }

    fn can_absorb(&self, class: Id) -> bool {
        let facts = self.facts(class);
        facts.uses <= 1 && facts.instance.is_none_or(|instance| instance.block == self.block)
    }
}

impl Builder for Rewriter<'_> {
    type Id = Id;

    fn constant(&mut self, ty: Type, bits: u128) -> Id {
        self.graph.add(Term::Constant(ty, bits))
    }

    fn operation(&mut self, op: Op, flags: Flags, ty: Type, operands: &[Id]) -> Id {
        self.simplify(Operation::new(op, flags, ty, operands))
    }
}
