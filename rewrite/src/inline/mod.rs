//! Inlining. Callees are prepared before their callers, so the size of what is copied is known.

mod copy;
mod cost;
mod graph;
mod splice;

use downright_ir::{Attribute, Function, GlobalId, Module, inlining};
use downright_proofs::certificate::Numbering;

use self::cost::{Round, Summary};
pub use self::graph::{CallGraph, Needs, named_by};
use crate::Guide;
use crate::optimise::{self, Depth};

/// A function, and what its parts stand for in the source.
#[derive(Clone, Debug)]
pub struct Body {
    pub function: Function,
    pub numbering: Numbering,
}

/// A prepared function that some call may find worth inlining.
#[derive(Debug)]
pub struct Inlinable {
    pub body: Body,
    summary: Summary,
}

/// A function after [`Inliner::prepare`].
pub enum Prepared {
    Inlinable(Inlinable),
    Called(Body),
}

/// What preparing a module's functions needs. It knows of no target.
#[derive(Clone, Copy)]
pub struct Inliner<'a> {
    pub module: &'a Module,
    pub graph: &'a CallGraph,
    pub guide: Guide<'a>,
    /// Whether inlined code keeps its own `!dbg` locations, which suits line tables, or takes that of the call, which
    /// keeps the IR valid.
    pub keeps_locations: bool,
}

impl Inliner<'_> {
    /// Promotes a function's locals, inlines its calls and simplifies the result, as far as the graph's level and the
    /// function's attributes allow. `callees` gives the functions of earlier [waves](CallGraph::waves).
    pub fn prepare<'c>(&self, mut body: Body, callees: impl Fn(GlobalId) -> Option<&'c Inlinable>) -> Prepared {
        let (module, id) = (self.module, body.function.id);
        let attributes = module.function_attributes(&module.globals[id]);
        let optimises = self.graph.optimises && !attributes.has(Attribute::OPTNONE);
        let is_candidate = self.graph.is_candidate(id) && inlining::is_movable(module, &body.function);
        let had_locals = optimises && optimise::promote(module, &mut body.function);

        let callees = |callee| callees(callee).filter(|_| self.graph.precedes(callee, id));
        let first = if optimises { Round::First } else { Round::Forced };
        for round in [first, Round::Later, Round::Later] {
            let chosen = cost::choose(self, &body, round, callees);
            if !chosen.is_empty() {
                splice::calls(self, &mut body, &chosen);
            }
            if optimises && (!chosen.is_empty() || round == first && had_locals && is_candidate) {
                let depth = match round {
                    _ if is_candidate && cost::may_be_small(&body.function) => Depth::Branches,
                    // The caller that takes a large function in will simplify it anyway.
                    Round::First if !(is_candidate && self.graph.has_one_use(module, id)) => Depth::Values,
                    _ => Depth::Locals,
                };
                optimise::before_expansion(module, &mut body.function, self.guide, depth);
            } else if !chosen.is_empty() {
                optimise::prune(&mut body.function);
            }
            if chosen.is_empty() || !optimises {
                break;
            }
        }
        // An optimiser that has left no locals has marked its calls too.
        if had_locals && !module.goes_back_to_llvm {
            optimise::mark_tail_calls(module, &mut body.function);
        }
        match is_candidate.then(|| Summary::of(self, &body)).flatten() {
            // Compacting would drop its names and metadata.
            Some(summary) if module.goes_back_to_llvm => Prepared::Inlinable(Inlinable { body, summary }),
            Some(summary) => Prepared::Inlinable(Inlinable { body: copy::compact(body), summary }),
            None => Prepared::Called(body),
        }
    }
}
