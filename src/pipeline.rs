//! From the text of a module to its object. Each function goes through every stage on its own, and is then dropped.

use std::num::NonZeroUsize;

use downright_backend::{self as backend, Listing, ObjectOptions, Outline};
use downright_ir::print::{self, Definition};
use downright_ir::{Attribute, Error, Function, Global, GlobalId, Source};
use downright_proofs::RuleSet;
use downright_rewrite::{self as rewrite, ExpandOptions};
use rayon::prelude::*;

use crate::{Emit, Level, Options, Target, triple};

/// Below this many bytes of function bodies, starting threads takes longer than they save.
const LEAST_PARALLEL_BYTES: usize = 64 << 10;
const STACK_BYTES: usize = 8 << 20;

/// Compiles a module of LLVM's text IR. If it has several faults, the error is the one in the first function.
pub fn compile(text: &[u8], options: &Options) -> Result<Vec<u8>, Error> {
    compile_source(&open(text)?, options)
}

pub(crate) fn compile_source(source: &Source, options: &Options) -> Result<Vec<u8>, Error> {
    let module = source.module();
    let target = options.target.map(Ok).or_else(|| triple::named_by(module)).unwrap_or_else(triple::host)?;
    downright_backend::check_module(module, target)?;
    let rules = options.rules.for_target(target, !options.no_rewrites);
    let compiler = Compiler { source, target, rules: &rules, options };

    let list = |listing| compiler.each_function(|function, options| backend::list(module, function, options, listing));
    Ok(match options.emit {
        Emit::Obj => {
            let functions = compiler.each_function(|function, options| backend::compile(module, function, options))?;
            let Options { function_sections, data_sections, certify, .. } = *options;
            backend::write_object(
                module,
                target,
                functions,
                &ObjectOptions { function_sections, data_sections, certify, rules: &options.rules.for_certificate() },
            )?
        }
        Emit::Ir => {
            let bodies = compiler.each_function(|function, _| Ok((function.id, Definition::new(module, &function))))?;
            let mut bodies = bodies.into_iter().peekable();
            print::module_with(module, |wanted| Some(bodies.next_if(|(id, _)| *id == wanted)?.1)).into_bytes()
        }
        Emit::Linear => list(Listing::Linear)?.join("\n").into_bytes(),
        Emit::Asm => list(Listing::Assembly)?.join("\n").into_bytes(),
    })
}

/// The module as both the compiler and the validator see it.
pub(crate) fn open(text: &[u8]) -> Result<Source<'_>, Error> {
    let mut source = Source::open(text)?;
    source.adopt_inline_only_functions()?;
    Ok(source)
}

struct Compiler<'c, 't> {
    source: &'c Source<'t>,
    target: Target,
    rules: &'c RuleSet,
    options: &'c Options,
}

impl Compiler<'_, '_> {
    /// Reads a function and brings it to the form that instructions are selected from.
    fn lower(&self, id: GlobalId, optimise: bool) -> Result<(Function, Option<Outline>), Error> {
        let (module, isa, rules) = (self.source.module(), self.target.isa(), self.rules);
        let mut function = self.source.body(id)?;
        downright_isa::define(module, &mut function, self.target)?;
        let mut outline = self.options.certify.then(|| Outline::of(module, &function));
        if optimise {
            rewrite::promote(module, &mut function);
        }
        let choices = rewrite::expand(module, &mut function, ExpandOptions { target: self.target, optimise })?;
        if let Some(outline) = &mut outline {
            choices.padded.into_iter().for_each(|(alloca, slot)| outline.padded(alloca, slot));
            choices.answers.into_iter().for_each(|(call, value)| outline.answered(call, value));
        }
        rewrite::legalise(module, &mut function, rules, isa)?;
        if optimise {
            rewrite::optimise(module, &mut function, rules);
            rewrite::legalise(module, &mut function, rules, isa)?;
        }
        Ok((function, outline))
    }

    /// Lowers each function that the module emits and hands it to `finish`. The results are in the module's order.
    fn each_function<T: Send>(
        &self,
        finish: impl Fn(Function, &backend::Options) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        let module = self.source.module();
        let emitted = module.globals.iter().filter(|(_, global)| global.is_emitted());
        let functions: Vec<_> = emitted.filter(|(_, global)| global.signature().is_some()).collect();
        let run = |&(id, global): &(GlobalId, &Global)| {
            let optimise =
                self.options.level == Level::O2 && !module.function_attributes(global).has(Attribute::OPTNONE);
            let (function, outline) = self.lower(id, optimise)?;
            finish(
                function,
                &backend::Options { target: self.target, rules: self.rules, optimise, source: outline.as_ref() },
            )
        };

        let threads = self.options.threads.map_or(0, NonZeroUsize::get);
        if threads == 1
            || functions.iter().map(|&(id, _)| self.source.body_size(id)).sum::<usize>() < LEAST_PARALLEL_BYTES
        {
            return functions.iter().map(run).collect();
        }
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
        let pool = pool.map_err(|error| Error::new(0, format!("cannot start threads: {error}")))?;
        pool.install(|| functions.par_iter().with_max_len(1).map(run).collect::<Vec<_>>()).into_iter().collect()
    }
}
