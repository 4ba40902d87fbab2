//! The stages that take one legal function to machine code.

use downright_ir::{Attribute, Error, Function, Module};
use downright_isa::Target;
use downright_proofs::RuleSet;

use crate::emit::{Emitter, Names};
use crate::frame::{self, FrameLayout};
use crate::hints::{Outline, Pending};
use crate::linear::{self, Linear};
use crate::{Emitted, Exceptions, Stage, Stopwatch, Timings, allocate, polish, prepare, select, target};

#[derive(Clone, Copy)]
pub struct Options<'r> {
    pub target: Target,
    pub rules: &'r RuleSet,
    /// Whether to take care over allocation, the order of blocks and tail calls.
    pub optimise: bool,
    /// The function as it was, if it is to be certified.
    pub source: Option<&'r Outline>,
    pub timings: Option<&'r Timings>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    /// The allocated function, before frames and calls are spelled out.
    Linear,
    /// The instructions, each with the rule behind it.
    Assembly,
}

/// Compiles a function that has been legalised for the target.
pub fn compile(module: &Module, function: Function, options: &Options) -> Result<Emitted, Error> {
    Ok(run(module, function, options, None)?.0)
}

/// Compiles a function as [`compile`] does, and shows the result.
pub fn list(module: &Module, function: Function, options: &Options, listing: Listing) -> Result<String, Error> {
    Ok(run(module, function, options, Some(listing))?.1.unwrap_or_default())
}

fn run(
    module: &Module,
    mut function: Function,
    options: &Options,
    listing: Option<Listing>,
) -> Result<(Emitted, Option<String>), Error> {
    let (isa, sequences) = (options.target.isa(), target::sequences(options.target));
    let attributes = module.function_attributes(&module.globals[function.id]);
    let small = attributes.has(Attribute::OPTSIZE | Attribute::MINSIZE);
    let hardening = crate::hardening::of(module, function.id, options.target)?;

    let mut watch = Stopwatch::start(options.timings);
    let prepared = prepare::prepare(module, &mut function, options)?;
    let mut mir = select::select(module, &function, &prepared, options)?;
    watch.lap(Stage::Select);
    let mut frame = frame::plan(&mir, &prepared, attributes, hardening);
    frame.saved = allocate::allocate(&mut mir, options.target, frame.frame_pointer, options.optimise);
    watch.lap(Stage::Allocate);
    let line = module.globals[function.id].line;
    let layout = FrameLayout::new(frame, &mir, isa.registers(), sequences, line)?;
    if sequences.prologue_scratch(&layout.frame).is_some_and(|reg| prepared.own.preserved.contains(&reg)) {
        return Err(Error::unsupported(line, "a realigned or probed frame under this calling convention"));
    }
    if options.optimise {
        polish::polish(&mut mir, &layout, options.target);
    }
    let names = Names { module, function: function.id, isa, rules: options.rules };
    let linear = Linear::new(&mir, options.optimise, small);
    let shown = (listing == Some(Listing::Linear)).then(|| linear::display(&mir, &linear, &layout.frame, &names));

    let exceptions = Exceptions { covered: Vec::new(), pads: function.pads, types: prepared.exception_types };
    let emitter = Emitter {
        mir: &mir,
        linear: &linear,
        layout: &layout,
        names: &names,
        attributes,
        sequences,
        target: options.target,
        preserved: &prepared.own.preserved,
    };
    let hints = options.source.map(|source| Pending::new(source, &mir, &linear, &layout, options.optimise));
    let (compiled, assembly) = emitter.emit(exceptions, hints, !small, listing == Some(Listing::Assembly))?;
    watch.lap(Stage::Emit);
    Ok((compiled, shown.or(assembly)))
}
