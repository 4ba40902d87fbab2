//! From the text of a module to better text.

use std::collections::{HashMap, HashSet};
use std::num::NonZeroUsize;

use downright_ir::print::{self, Definition};
use downright_ir::{Attribute, Error, Function, GlobalId, GlobalKind, Module, Source};
use downright_rewrite::{self as rewrite, Body, Change, CostModel, Exporter, Guide, Journal};

use crate::schedule::{Outcome, Schedule};
use crate::{Rules, Target, triple};

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct OptimiseOptions {
    pub rules: Rules,
    pub costs: Option<CostModel>,
    pub form: Form,
    /// Leaves every call a call, so that each function can be validated against its own source.
    pub no_inlining: bool,
    /// Fills [`Optimised::changes`].
    pub explain: bool,
    /// By default one for each processor. The output does not depend on it.
    pub threads: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Form {
    /// LLVM's text IR
    #[default]
    Ir,
    /// Each function's control-flow graph, for Graphviz
    Dot,
    /// Each function's e-graph, for Graphviz
    Egraph,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Optimised {
    pub text: String,
    /// Function by function, in the order in which they were made.
    pub changes: Vec<Change>,
}

/// Optimises a module of LLVM IR, as text or bitcode, under LLVM's own rules for poison and `undef`.
///
/// ```
/// use downright::ir::Op;
/// use downright::{CostModel, OptimiseOptions, optimise};
///
/// let text = b"define i32 @f(i32 %x) {\n  %y = mul i32 %x, 8\n  ret i32 %y\n}";
/// let mut options = OptimiseOptions::default();
/// assert!(optimise(text, &options)?.text.contains("shl i32 %x, 3"));
///
/// options.costs = Some(CostModel::new(|op, _| (op == Op::Shl).then_some(20)));
/// assert!(optimise(text, &options)?.text.contains("mul i32 %x, 8"));
/// # Ok::<(), downright::Error>(())
/// ```
pub fn optimise(text: &[u8], options: &OptimiseOptions) -> Result<Optimised, Error> {
    let mut source = Source::open(text)?;
    optimise_source(&mut source, options).map_err(|error| source.explain(error))
}

fn optimise_source(source: &mut Source, options: &OptimiseOptions) -> Result<Optimised, Error> {
    source.module_mut().goes_back_to_llvm = true;
    let own_personalities = Vec::from_iter(source.module().globals.values().map(|global| global.personality()));
    if !options.no_inlining {
        source.adopt_inline_only_functions()?;
        source.share_personality();
    }
    let module = source.module();
    // Few rewrites are for one target, so a module for any other can be optimised too.
    let target = triple::named_by(module).and_then(Result::ok).unwrap_or(Target::X86_64);
    let (rules, journal) = (options.rules.for_target(target, true), Journal::new(options.form == Form::Egraph));
    let keeps_journal = options.explain || options.form == Form::Egraph;
    let guide = Guide { rules: &rules, costs: options.costs.as_ref(), journal: keeps_journal.then_some(&journal) };

    let exporter = Exporter::new(module);
    let finish = |Body { mut function, .. }: Body| {
        if !module.function_attributes(&module.globals[function.id]).has(Attribute::OPTNONE) {
            rewrite::optimise(module, &mut function, guide);
        }
        exporter.finish(module, &mut function)?;
        let named = rewrite::named_by(module, &function);
        Ok((function, named))
    };
    let read = |id| {
        let function = source.annotated_body(id)?;
        Ok(Body { numbering: downright_proofs::certificate::Numbering::of(module, &function, false), function })
    };
    let (inlines, threads) = (!options.no_inlining, options.threads);
    let schedule = Schedule { source, guide, optimises: true, inlines, keeps_locations: false, threads, timings: None };
    let Outcome { functions, unused } = schedule.run(read, finish)?;

    for function in functions.iter().filter(|function| function.pads.is_empty()) {
        if let GlobalKind::Function { personality, .. } = &mut source.module_mut().globals[function.id].kind {
            *personality = own_personalities[function.id.as_u32() as usize];
        }
    }
    let pages = journal.take_pages();
    let text = match options.form {
        Form::Ir => source.without(&unused, |module| print(module, &functions, &unused)),
        Form::Dot => functions.iter().map(|function| print::graph(source.module(), function)).collect(),
        Form::Egraph => pages.iter().filter_map(|page| page.egraph.as_deref()).collect(),
    };
    Ok(Optimised { text, changes: pages.into_iter().flat_map(|page| page.changes).collect() })
}

/// An unused function is left out, unless metadata may name it.
fn print(module: &Module, functions: &[Function], unused: &[GlobalId]) -> String {
    let mut nodes = module.metadata.numbered().map(|node| node.1).chain(module.metadata.named().map(|list| list.1));
    let names_globals = nodes.any(|text| text.windows(5).any(|bytes| bytes == b"ptr @" || bytes.ends_with(b"* @")));
    let left_out: HashSet<_> = unused.iter().filter(|_| !names_globals).collect();
    let bodies: HashMap<_, _> = functions.iter().map(|function| (function.id, function)).collect();
    print::module_of(module, |id| !left_out.contains(&id), |id| Some(Definition::new(module, bodies.get(&id)?)))
}
