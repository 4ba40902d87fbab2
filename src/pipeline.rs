//! From the text of a module to its object.

use downright_backend::{self as backend, Listing, ObjectOptions, Outline, Stage, Stopwatch};
use downright_ir::print::{self, Definition};
use downright_ir::{Attribute, Error, Function, GlobalId, Source};
use downright_proofs::certificate::Numbering;
use downright_proofs::{Rule, RuleSet};
use downright_rewrite::{self as rewrite, Body, ExpandOptions, Guide};

use crate::schedule::{Outcome, Schedule};
use crate::{Emit, Level, Options, Target, triple};

/// Compiles a module of LLVM IR, as text or bitcode. If it has several faults, the error is the one in the first function.
pub fn compile(text: &[u8], options: &Options) -> Result<Vec<u8>, Error> {
    let mut watch = Stopwatch::start(options.timings.as_deref());
    let mut source = open(text)?;
    watch.lap(Stage::Read);
    compile_source(&mut source, options)
}

pub(crate) fn compile_source(source: &mut Source, options: &Options) -> Result<Vec<u8>, Error> {
    emit(source, options).map_err(|error| source.explain(error))
}

fn emit(source: &mut Source, options: &Options) -> Result<Vec<u8>, Error> {
    let module = source.module();
    let target = options.target.map(Ok).or_else(|| triple::named_by(module)).unwrap_or_else(triple::host)?;
    downright_backend::check_module(module, target)?;
    let mut rules = options.rules.for_target(target, !options.no_rewrites);
    if options.emit == Emit::Rules {
        rules = rules.recording();
    }
    let compiler = Compiler { source, target, rules: &rules, options };

    let list = |listing| {
        let listed = compiler.each_function(|function, options| backend::list(module, function, options, listing))?;
        Ok::<_, Error>(listed.functions.join("\n").into_bytes())
    };
    Ok(match options.emit {
        Emit::Obj => {
            let Outcome { functions, unused } =
                compiler.each_function(|function, options| backend::compile(module, function, options))?;
            let mut watch = Stopwatch::start(options.timings.as_deref());
            let Options { function_sections, data_sections, certify, .. } = *options;
            let rules = &options.rules.for_certificate();
            let options = ObjectOptions { function_sections, data_sections, certify, rules };
            let object =
                source.without(&unused, |module| backend::write_object(module, target, functions, &options))?;
            watch.lap(Stage::Write);
            object
        }
        Emit::Ir => {
            let bodies = compiler.each_function(|function, _| Ok((function.id, Definition::new(module, &function))))?;
            let mut definitions = bodies.functions.into_iter().peekable();
            let definition = |wanted| Some(definitions.next_if(|(id, _)| *id == wanted)?.1);
            source.without(&bodies.unused, |module| print::module_with(module, definition)).into_bytes()
        }
        Emit::Linear => list(Listing::Linear)?,
        Emit::Asm => list(Listing::Assembly)?,
        Emit::Rules => {
            compiler.each_function(|function, options| backend::compile(module, function, options))?;
            let row = |(rule, has_fired): (&Rule, bool)| {
                format!("{:6} {:8} {}\n", if has_fired { "fired" } else { "unused" }, rule.kind.keyword(), rule.name)
            };
            String::from_iter(rules.record().map(row)).into_bytes()
        }
    })
}

/// The module as both the compiler and the validator see it.
pub(crate) fn open(text: &[u8]) -> Result<Source<'_>, Error> {
    let mut source = Source::open(text)?;
    source.adopt_inline_only_functions().map_err(|error| source.explain(error))?;
    source.share_personality();
    Ok(source)
}

struct Compiler<'c, 't> {
    source: &'c Source<'t>,
    target: Target,
    rules: &'c RuleSet,
    options: &'c Options,
}

impl Compiler<'_, '_> {
    fn guide(&self) -> Guide<'_> {
        Guide { costs: self.options.costs.as_ref(), ..self.rules.into() }
    }

    fn read(&self, id: GlobalId) -> Result<Body, Error> {
        let module = self.source.module();
        let mut function = self.source.body(id)?;
        downright_isa::define_all_but_resume(module, &mut function, self.target)?;
        let numbering = Numbering::of(module, &function, self.options.certify);
        Ok(Body { function, numbering })
    }

    /// Brings a function whose calls have been inlined to the form that instructions are selected from.
    fn lower(&self, body: Body, optimise: bool) -> Result<(Function, Option<Outline>), Error> {
        let (module, isa, rules) = (self.source.module(), self.target.isa(), self.rules);
        let Body { mut function, numbering } = body;
        let mut watch = Stopwatch::start(self.options.timings.as_deref());
        downright_isa::define_resume(module, &mut function);
        let mut outline = numbering.tables.map(|tables| Outline::of(&function, *tables));
        let choices = rewrite::expand(module, &mut function, ExpandOptions { target: self.target, optimise })?;
        if let Some(outline) = &mut outline {
            choices.padded.into_iter().for_each(|(alloca, slot)| outline.padded(alloca, slot));
            choices.answers.into_iter().for_each(|(call, value)| outline.answered(call, value));
        }
        watch.lap(Stage::Expand);
        rewrite::legalise(module, &mut function, rules, isa)?;
        if optimise {
            watch.lap(Stage::Legalise);
            rewrite::optimise(module, &mut function, self.guide());
            watch.lap(Stage::Optimise);
            rewrite::legalise(module, &mut function, rules, isa)?;
        }
        watch.lap(Stage::Legalise);
        Ok((function, outline))
    }

    /// Lowers each function that the module emits and hands it to `finish`. The results are in the module's order.
    fn each_function<T: Send + Sync>(
        &self,
        finish: impl Fn(Function, &backend::Options) -> Result<T, Error> + Sync,
    ) -> Result<Outcome<T>, Error> {
        let Self { source, target, rules, options } = *self;
        let (module, optimises) = (source.module(), options.level == Level::O2);
        let timings = options.timings.as_deref();
        let finish = |body: Body| {
            let attributes = module.function_attributes(&module.globals[body.function.id]);
            let optimise = optimises && !attributes.has(Attribute::OPTNONE);
            let (function, outline) = self.lower(body, optimise)?;
            let named = rewrite::named_by(module, &function);
            Ok((
                finish(function, &backend::Options { target, rules, optimise, source: outline.as_ref(), timings })?,
                named,
            ))
        };
        let schedule = Schedule {
            source,
            guide: self.guide(),
            optimises,
            inlines: true,
            timings,
            keeps_locations: true,
            threads: options.threads,
        };
        schedule.run(|id| self.read(id), finish)
    }
}
