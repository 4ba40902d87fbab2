//! Checks an object against its source, definition by definition.

mod hints;
pub(crate) mod inlined;
mod lemmas;
mod report;

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use downright_ir::{self as ir, Function, GlobalId, Module, Source, print};
use downright_isa::Target;
use downright_proofs::RuleSet;
use downright_proofs::certificate::Unreadable;
use rayon::prelude::*;

use crate::assembly::Assembly;
use crate::elf::Image;
use crate::simulate::{self, Context, Prover};
use crate::{Flaw, NoZ3};
use hints::Hints;
pub use report::{Finding, Report, Verdict};

const STACK_BYTES: usize = 8 << 20;

/// Is told, from any thread, how much of the work is done and how much there is.
pub type Progress = Box<dyn Fn(usize, usize) + Send + Sync>;

#[derive(Default)]
#[non_exhaustive]
pub struct Options {
    /// What the object must be for. By default the module's own target, or either if it names none.
    pub target: Option<Target>,
    /// By default one for each processor. The report does not depend on it.
    pub threads: Option<NonZeroUsize>,
    /// If there are any, only the functions of these [names](Finding::name) are checked, and no globals.
    pub functions: Vec<String>,
    pub progress: Option<Progress>,
    /// Whether a counterexample to a pair of modules comes with [programs](Flaw::programs) that run it.
    pub keeps_programs: bool,
}

impl Options {
    pub(crate) fn pool(&self) -> Result<rayon::ThreadPool, Refusal> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.map_or(0, NonZeroUsize::get));
        pool.stack_size(STACK_BYTES).build().map_err(|error| Refusal::NoThreads(error.to_string()))
    }
}

/// Counts the work done, for [`Options::progress`].
pub(crate) struct Tally<'o> {
    progress: Option<&'o Progress>,
    done: AtomicUsize,
    total: usize,
}

impl<'o> Tally<'o> {
    pub fn new(options: &'o Options, total: usize) -> Self {
        Self { progress: options.progress.as_ref(), done: AtomicUsize::new(0), total }
    }

    pub fn add(&self, work: usize) {
        if let Some(progress) = self.progress {
            progress(self.done.fetch_add(work, Ordering::Relaxed) + work, self.total);
        }
    }
}

/// Why there are no verdicts.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    #[error(transparent)]
    Source(#[from] ir::Error),
    /// The second of two modules is at fault.
    #[error(transparent)]
    Target(ir::Error),
    #[error("the two modules define no function of the same name")]
    NothingInCommon,
    #[error("with no second file, each `@src` is checked against its `@tgt`, but `@{0}` is not defined")]
    Unpaired(String),
    /// It is no object, or none that can be read.
    #[error("{0}")]
    Object(String),
    #[error("the object has no certificate: compile it with --certify")]
    NoCertificate,
    #[error("the object is for {}, not {}: pass --target {} if it was compiled so", found.name(), wanted.name(), found.name())]
    OtherTarget { found: Target, wanted: Target },
    #[error("the object was compiled from other source: it has `@{0}`, which this source does not define")]
    ExtraFunction(String),
    #[error("the object was compiled from other source: it lacks `@{0}`")]
    MissingFunction(String),
    #[error("the source defines no function `@{0}`")]
    NoSuchFunction(String),
    #[error(transparent)]
    NoZ3(#[from] NoZ3),
    #[error("cannot start threads: {0}")]
    NoThreads(String),
}

/// `wanted` is what the object must be for, if that is known. `rules` gives the proved rules of a target.
pub fn object<'r>(
    source: &Source,
    bytes: &[u8],
    wanted: Option<Target>,
    rules: impl FnOnce(Target) -> &'r RuleSet,
    options: &Options,
) -> Result<Report, Refusal> {
    let module = source.module();
    let image = Image::open(bytes, module).map_err(Refusal::Object)?;
    if let Some(wanted) = wanted.filter(|&wanted| wanted != image.target()) {
        return Err(Refusal::OtherTarget { found: image.target(), wanted });
    }
    let emitted = module.globals.keys().filter(|&id| module.globals[id].is_emitted());
    let (mut functions, mut globals): (Vec<_>, Vec<_>) =
        emitted.partition(|&id| module.globals[id].signature().is_some());
    let hints = Hints::read(image.certificate(), module, &functions)?;
    let is_whole = options.functions.is_empty();
    if !is_whole {
        (functions, globals) = (chosen(module, &functions, &options.functions)?, Vec::new());
    }

    let block_address = |function, block| hints.as_ref()?.block_address(function, block);
    let assembly = Assembly::new(source, &image, |id| hints.as_ref().map_or(&[], |hints| hints.of(id)), &block_address);
    let claimed = hints.as_ref().map_or(&[][..], |hints| &hints.rules);
    let rules = lemmas::admit(rules(image.target()), claimed, image.target())?;
    let prover = Prover::new();
    let context = Context {
        module,
        image: &image,
        assembly: &assembly,
        block_addresses: &block_address,
        rules: &rules,
        prover: &prover,
    };
    let validator = Validator { source, context, hints: &hints };
    let tally = Tally::new(options, functions.iter().map(|&id| source.body_size(id)).sum());
    let function = |&id: &GlobalId| {
        let finding = validator.function(id);
        tally.add(source.body_size(id));
        finding
    };

    options.pool()?.install(|| {
        let functions: Vec<_> = functions.par_iter().with_max_len(1).map(function).collect();
        let report = Report {
            functions: functions.into_iter().collect::<Result<_, _>>()?,
            globals: globals.par_iter().map(|&id| validator.global(id)).collect(),
            rest: is_whole.then(|| image.check_rest().and_then(|()| assembly.check_rest()).err()).flatten(),
            solver_calls: prover.solver_calls(),
        };
        prover.failure().map_or(Ok(report), |failure| Err(failure.into()))
    })
}

fn chosen(module: &Module, functions: &[GlobalId], names: &[String]) -> Result<Vec<GlobalId>, Refusal> {
    let name = |id: GlobalId| print::escaped(&module.globals[id].name);
    let chosen: Vec<_> = functions.iter().copied().filter(|&id| names.contains(&name(id))).collect();
    match names.iter().find(|&wanted| chosen.iter().all(|&id| name(id) != *wanted)) {
        Some(absent) => Err(Refusal::NoSuchFunction(absent.clone())),
        None => Ok(chosen),
    }
}

struct Validator<'v, 't> {
    source: &'v Source<'t>,
    context: Context<'v>,
    /// Nothing if the certificate is damaged.
    hints: &'v Option<Hints>,
}

impl Validator<'_, '_> {
    fn function(&self, id: GlobalId) -> Result<Finding, ir::Error> {
        let module = self.context.module;
        let _culprit = NamedOnPanic(&module.globals[id].name);
        let (image, target) = (self.context.image, self.context.image.target());
        if self.hints.as_ref().is_some_and(|hints| !hints.has(id)) {
            self.source.body(id)?;
            return Ok(self.finding(id, image.check_discarded(id)));
        }
        let own = inlined::read(self.source, id, target)?;
        let note_assembly =
            |function: &Function| function.asms.values().for_each(|it| image.note_assembly(&it.template));
        note_assembly(&own);
        let Some(hints) = self.hints else {
            return Ok(self.finding(id, Err(Flaw::unknown(Unreadable::Damaged.to_string()))));
        };
        let outcome = inlined::splice(self.source, own, hints.of(id), target).and_then(|spliced| {
            note_assembly(&spliced.function);
            simulate::check(&self.context, &spliced.function, &spliced.hints)
        });
        let source_differs =
            outcome.is_err() && hints.are_for_another_body(module, &inlined::read(self.source, id, target)?);
        Ok(Finding { source_differs, ..self.finding(id, outcome) })
    }

    fn global(&self, id: GlobalId) -> Finding {
        let _culprit = NamedOnPanic(&self.context.module.globals[id].name);
        let rests_on_hint = AtomicBool::new(false);
        let block_address = |function, block| {
            rests_on_hint.store(true, Ordering::Relaxed);
            (self.context.block_addresses)(function, block)
        };
        let outcome = self.context.image.check_global(id, &block_address);
        let is_certain = !rests_on_hint.into_inner();
        self.finding(id, outcome.map_err(|flaw| Flaw { is_refutation: flaw.is_refutation && is_certain, ..flaw }))
    }

    fn finding(&self, id: GlobalId, outcome: Result<(), Flaw>) -> Finding {
        let global = &self.context.module.globals[id];
        Finding { name: print::escaped(&global.name), line: global.line, flaw: outcome.err(), source_differs: false }
    }
}

/// A panic ends the validation with no verdicts. This says which definition brought it on.
pub(crate) struct NamedOnPanic<'n>(pub &'n [u8]);

impl Drop for NamedOnPanic<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("note: the validator failed on `@{}`", print::escaped(self.0));
        }
    }
}
