//! Takes a module's functions through inlining and what follows it, in parallel.
//!
//! Callees go first, wave by wave. A function that no call would inline is finished at once, so that only its result
//! is kept. The others wait until some finished function turns out to name them still.

use std::num::NonZeroUsize;

use downright_backend::{self as backend, Stopwatch, Timings};
use downright_ir::{Error, GlobalId, Source};
use downright_rewrite::{Body, CallGraph, Guide, Inlinable, Inliner, Prepared};
use rayon::prelude::*;

/// Below this many bytes of function bodies, starting threads takes longer than they save.
const LEAST_PARALLEL_BYTES: usize = 64 << 10;
const STACK_BYTES: usize = 8 << 20;

pub(crate) struct Schedule<'s, 't> {
    pub source: &'s Source<'t>,
    pub guide: Guide<'s>,
    /// Otherwise only `alwaysinline` functions are inlined or left out.
    pub optimises: bool,
    /// Otherwise not even those are inlined.
    pub inlines: bool,
    /// See [`Inliner::keeps_locations`].
    pub keeps_locations: bool,
    pub threads: Option<NonZeroUsize>,
    pub timings: Option<&'s Timings>,
}

/// What became of a function, and the functions that it [names](downright_rewrite::named_by).
pub(crate) type Finished<T> = Result<(T, Vec<GlobalId>), Error>;

pub(crate) struct Outcome<T> {
    /// In the module's order.
    pub functions: Vec<T>,
    /// The functions that nothing needs.
    pub unused: Vec<GlobalId>,
}

#[derive(Default)]
enum Stage<T> {
    #[default]
    Unread,
    Unreadable(Error),
    Inlinable(Box<Inlinable>),
    Finished(Finished<T>),
}

impl Schedule<'_, '_> {
    /// If several functions have faults, the error is that of the first.
    pub fn run<T: Send + Sync>(
        &self,
        read: impl Fn(GlobalId) -> Result<Body, Error> + Sync,
        finish: impl Fn(Body) -> Finished<T> + Sync,
    ) -> Result<Outcome<T>, Error> {
        let (source, module) = (self.source, self.source.module());
        let (graph, workers) = (CallGraph::new(source, self.optimises), self.workers()?);
        let inliner = Inliner { module, graph: &graph, guide: self.guide, keeps_locations: self.keeps_locations };
        let is_emitted = |id: GlobalId| module.globals[id].is_emitted() && module.globals[id].signature().is_some();

        let mut stages: Stages<T> = module.globals.keys().map(|_| Stage::Unread).collect();
        for wave in &graph.waves {
            let callees = |id| {
                if let Stage::Inlinable(callee) = &stages[id]
                    && self.inlines
                {
                    Some(&**callee)
                } else {
                    None
                }
            };
            let wave: Vec<_> = wave.iter().copied().filter(|&id| is_emitted(id) || graph.is_candidate(id)).collect();
            let prepare = |id| {
                let mut watch = Stopwatch::start(self.timings);
                let body = read(id)?;
                watch.lap(backend::Stage::Read);
                let prepared = inliner.prepare(body, callees);
                watch.lap(backend::Stage::Inline);
                Ok(prepared)
            };
            let done = workers.map(wave, |id| match prepare(id) {
                Ok(Prepared::Inlinable(callee)) => (id, Stage::Inlinable(Box::new(callee))),
                _ if !is_emitted(id) => (id, Stage::Unread),
                Ok(Prepared::Called(body)) => (id, Stage::Finished(finish(body))),
                Err(error) => (id, Stage::Unreadable(error)),
            });
            done.into_iter().for_each(|(id, stage)| stages[id] = stage);
        }

        let mut needs = graph.roots(module);
        while !needs.pending.is_empty() {
            let mut bodies = Vec::new();
            while let Some(id) = needs.pending.pop() {
                match std::mem::take(&mut stages[id]) {
                    Stage::Inlinable(callee) if is_emitted(id) => bodies.push(callee.body),
                    stage => stages[id] = stage,
                }
                if let Stage::Finished(Ok((_, named))) = &stages[id] {
                    named.iter().for_each(|&named| needs.add(named));
                }
            }
            for (id, finished) in workers.map(bodies, |body| (body.function.id, finish(body))) {
                stages[id] = Stage::Finished(finished);
                needs.pending.push(id);
            }
        }

        // What nothing leads to must still be well formed.
        let unreached = module.globals.keys().filter(|&id| is_emitted(id) && !graph.is_reached(id)).collect();
        for (id, error) in workers.map(unreached, |id| Some((id, source.body(id).err()?))).into_iter().flatten() {
            stages[id] = Stage::Unreadable(error);
        }
        let mut outcome = Outcome { functions: Vec::new(), unused: Vec::new() };
        for (id, stage) in stages.into_iter().filter(|&(id, _)| is_emitted(id)) {
            match stage {
                Stage::Unreadable(error) => return Err(error),
                Stage::Finished(finished) if needs.contains(id) => outcome.functions.push(finished?.0),
                _ => outcome.unused.push(id),
            }
        }
        Ok(outcome)
    }

    fn workers(&self) -> Result<Workers, Error> {
        let threads = self.threads.map_or(0, NonZeroUsize::get);
        let bytes: usize = self.source.module().globals.keys().map(|id| self.source.body_size(id)).sum();
        if threads == 1 || bytes < LEAST_PARALLEL_BYTES {
            return Ok(Workers(None));
        }
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
        pool.map(|pool| Workers(Some(pool))).map_err(|error| Error::new(0, format!("cannot start threads: {error}")))
    }
}

type Stages<T> = downright_ir::PrimaryMap<GlobalId, Stage<T>>;

struct Workers(Option<rayon::ThreadPool>);

impl Workers {
    fn map<I: Send, O: Send>(&self, items: Vec<I>, work: impl Fn(I) -> O + Send + Sync) -> Vec<O> {
        match &self.0 {
            Some(pool) if items.len() > 1 => pool.install(|| items.into_par_iter().with_max_len(1).map(work).collect()),
            _ => items.into_iter().map(work).collect(),
        }
    }
}
