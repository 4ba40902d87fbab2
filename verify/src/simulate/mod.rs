//! Proves that a function's code does what its source says.
//!
//! The decoded bytes and the source run side by side on symbolic values. The machine leads, and the source is run
//! only as far as it takes to account for what the machine does: an access, a call, a branch, a return. Where paths
//! of the code meet, at a *cut*, what holds on all of them is inferred, and checked on each. That is an induction, so
//! loops need no bound.
//!
//! Wherever the source leaves a choice, the checker makes it: any choice gives a program that the source allows. So
//! `undef` is 0, and what may be poison has whatever bits the machine has for it.

mod calls;
mod cells;
mod frame;
mod induction;
mod infer;
mod invariant;
mod liveness;
mod machine;
mod matching;
mod overwritten;
mod passing;
mod path;
mod record;
mod search;
mod source;
mod stack;
mod state;
mod symbols;
mod unwind;

use std::borrow::Cow;

use downright_ir::{Attribute, AttributeSet, Function, Module, Value};
use downright_isa::{Hardening, Isa, Reg, Target};
use downright_proofs::RuleSet;
use downright_proofs::certificate::{FrameStep, Hint};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Flaw;
use crate::assembly::Assembly;
use crate::elf::{BlockAddresses, FunctionCode, Image};
pub use crate::terms::Prover;
use crate::terms::{Id, Inquiry, Manner, Tape, Terms};
use state::{Scalar, State};

pub struct Context<'c> {
    pub module: &'c Module,
    pub image: &'c Image<'c>,
    pub assembly: &'c Assembly,
    pub block_addresses: BlockAddresses<'c>,
    pub rules: &'c RuleSet,
    pub prover: &'c Prover,
}

/// `function` is the source, with its intrinsics defined.
pub fn check(context: &Context, function: &Function, hints: &[Hint]) -> Result<(), Flaw> {
    let (code, tape) = (context.image.function(function.id)?, Tape::default());
    let prove = |attempt| {
        let mut run = Run::new(context, function, &code, hints, &tape, attempt)?;
        run.induct(hints)?;
        context.image.check_linking(&code, &run)
    };
    let again = |flaw: Flaw, attempt| if flaw.is_refutation { Err(flaw) } else { prove(attempt) };
    let proof = prove((Manner::Hasty, 0)).or_else(|flaw| again(flaw, (Manner::Thorough, 0)));
    // The guesses go by a sample, at which terms may agree by chance.
    let proof = proof.or_else(|flaw| again(flaw, (Manner::Thorough, 1)));
    proof.map_err(|flaw| {
        // Right code would seem wrong beside a local at the wrong place, so the search keeps all locals to the source.
        let places = |hint: &&Hint| matches!(hint, Hint::Local { .. } | Hint::SavedRegisters { .. });
        let hints: Vec<Hint> = hints.iter().filter(|hint| !places(hint)).cloned().collect();
        Run::new(context, function, &code, &hints, &tape, (Manner::Thrifty, 0))
            .ok()
            .and_then(|mut run| run.search())
            .unwrap_or(flaw)
    })
}

/// Why a path goes no further as it is.
enum Stop {
    /// No run of the source comes this way without undefined behaviour.
    Excused,
    /// The current machine instruction must start again under each of these, which together cover every case.
    Split(Vec<path::Assumption>),
    Failed(Box<Failure>),
}

#[derive(Clone)]
struct Failure {
    flaw: Flaw,
    /// What the source has and what the machine has, if the two would certainly behave otherwise where these differ.
    difference: Option<(Scalar, Id)>,
}

impl From<Flaw> for Stop {
    fn from(flaw: Flaw) -> Self {
        Self::Failed(Box::new(Failure { flaw, difference: None }))
    }
}

type Step<T = ()> = Result<T, Stop>;

#[cold]
fn fail<T>(reason: impl Into<Cow<'static, str>>) -> Step<T> {
    Err(Flaw::unknown(reason.into()).into())
}

/// The proof of one function.
struct Run<'r> {
    module: &'r Module,
    image: &'r Image<'r>,
    rules: &'r RuleSet,
    prover: Inquiry<'r>,
    target: Target,
    isa: &'static dyn Isa,
    features: downright_isa::Features,
    stack_pointer: Reg,
    block_addresses: BlockAddresses<'r>,
    attributes: &'r AttributeSet,
    hardening: Hardening,
    has_vectors: bool,
    function: &'r Function,
    code: &'r FunctionCode<'r>,
    hints: Hinted,
    sites: machine::Sites<'r>,

    terms: Terms,
    tape: &'r Tape,
    symbols: symbols::Symbols,
    frame: frame::Frame,
    entry: calls::Entry,
    source: source::Source,
    machine: machine::Machine<'r>,

    /// The path being followed.
    state: State,
    paths: path::Paths,
    /// How many more instructions may run, on either side.
    fuel: u64,
}

/// The certificate's hints, other than the cuts and the frame's layout, ready to look up.
#[derive(Default)]
struct Hinted {
    is_optimised: bool,
    runtime_calls: FxHashSet<u32>,
    answers: FxHashMap<Value, u64>,
    block_addresses: FxHashMap<u32, u32>,
    /// In the order of their offsets.
    steps: Vec<(u32, FrameStep)>,
}

impl<'r> Run<'r> {
    fn new(
        context: &Context<'r>,
        function: &'r Function,
        code: &'r FunctionCode<'r>,
        hints: &[Hint],
        tape: &'r Tape,
        (manner, sample): (Manner, u64),
    ) -> Result<Self, Flaw> {
        let &Context { module, image, assembly, block_addresses, rules, prover } = context;
        let (target, mut terms) = (image.target(), Terms::with_sample(sample));
        let instructions: Vec<Value> = function.insts().collect();
        let mut hinted = Hinted::default();
        for hint in hints {
            match *hint {
                Hint::Step { offset, step } => hinted.steps.push((offset, step)),
                Hint::Optimised => hinted.is_optimised = true,
                Hint::RuntimeCall { end } => _ = hinted.runtime_calls.insert(end),
                Hint::BlockAddress { block, offset } => _ = hinted.block_addresses.entry(block).or_insert(offset),
                Hint::Answer { instruction, value } => {
                    hinted.answers.extend(instructions.get(instruction as usize).map(|&call| (call, value)));
                }
                _ => {}
            }
        }
        hinted.steps.sort_by_key(|step| step.0);
        let attributes = module.function_attributes(&module.globals[function.id]);
        let mut hardening =
            Hardening::of(module, function.id, target).map_err(|error| Flaw::unknown(error.to_string()))?;
        if attributes.has(Attribute::NAKED) {
            hardening = Hardening { mark_targets: hardening.mark_targets, ..Hardening::default() };
        }
        let entry = calls::Entry::new(module, function, target, &mut terms)?;
        Ok(Self {
            module,
            image,
            rules,
            prover: Inquiry::in_manner(prover, instructions.len() + code.bytes.len(), manner),
            target,
            features: downright_isa::Features::of(attributes),
            has_vectors: function.insts().any(|inst| function[inst].ty.is_vector()),
            isa: target.isa(),
            stack_pointer: target.isa().registers().stack_pointer,
            block_addresses,
            attributes,
            hardening,
            function,
            code,
            hints: hinted,
            sites: machine::Sites::new(assembly.sites(function.id), &instructions)?,
            tape,
            symbols: symbols::Symbols::default(),
            frame: frame::Frame::new(module, function, &instructions, hints, &entry, target, &mut terms)?,
            entry,
            source: source::Source::new(module, function, instructions.len()),
            machine: machine::Machine::new(target, code, tape),
            terms,
            state: State::default(),
            paths: path::Paths::default(),
            fuel: induction::fuel(instructions.len() + code.bytes.len()),
        })
    }

    #[inline]
    fn spend(&mut self) -> Step {
        self.fuel = self.fuel.saturating_sub(1);
        if self.fuel == 0 { fail("the proof takes too many steps") } else { Ok(()) }
    }
}
