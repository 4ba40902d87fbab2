//! Checks that the functions of one module refine those of another, with no hints.
//!
//! [`walk`] looks for a proof, in the terms of a [`theory`]. Where it finds none, [`replay`] looks for inputs on which
//! the interpreter tells the two apart. Only those make a refutation.

mod both;
mod claims;
mod library;
mod modules;
mod outline;
mod replay;
mod theory;
mod walk;

use downright_ir::semantics::Code;
use downright_ir::{self as ir, Effects, GlobalId, GlobalKind, Module, Op, print};
use downright_isa::{Target, define_exactly};
use rayon::prelude::*;

use self::both::{Both, Side};
use self::claims::{Claims, Place};
use self::modules::Modules;
use self::outline::Outline;
use self::theory::Oracle;
use self::walk::{Doubt, Manner};
use crate::Flaw;
use crate::validate::{Finding, NamedOnPanic, Options, Refusal, Report, Tally};

/// Checks each function that `target` defines under the same name as `source`, and each variable. With no `target`, it
/// checks each `@tgt…` against the `@src…` of the same suffix.
pub fn modules(source: &[u8], target: Option<&[u8]>, options: &Options) -> Result<Report, Refusal> {
    let first = read(source)?;
    let second = target.map(read).transpose().map_err(Refusal::Target)?;
    let modules = Modules::new(Both { source: &first, target: second.as_ref().unwrap_or(&first) });
    let name = |id: GlobalId| print::escaped(&first.globals[id].name);
    let mut pairs = if second.is_some() { namesakes(&modules)? } else { marked_pairs(&modules)? };
    if let Some(absent) = options.functions.iter().find(|&wanted| pairs.iter().all(|pair| name(pair.0) != *wanted)) {
        return Err(Refusal::NoSuchFunction(absent.clone()));
    }
    pairs.retain(|pair| options.functions.is_empty() || options.functions.contains(&name(pair.0)));
    let has_globals = second.is_some() && options.functions.is_empty();
    let globals = first
        .globals
        .keys()
        .filter(|&id| has_globals && first.globals[id].is_emitted() && first.globals[id].signature().is_none());
    let globals = Vec::from_iter(globals.filter(|&id| !modules.is_left_out(id)));

    let (oracle, tally) = (Oracle::default(), Tally::new(options, pairs.len()));
    let finding = |id, outcome: Result<(), Flaw>| Finding {
        name: name(id),
        line: first.globals[id].line,
        flaw: outcome.err(),
        source_differs: false,
    };
    let function = |&(source, target): &(GlobalId, Option<GlobalId>)| {
        let _culprit = NamedOnPanic(&first.globals[source].name);
        let target = target.ok_or_else(|| Flaw::unknown("the target does not define it"));
        let outcome = target.map(|target| Both { source, target }).and_then(|ids| {
            check(&modules, ids, &oracle, options)?;
            if second.is_some() { modules.check_symbol(ids) } else { Ok(()) }
        });
        tally.add(1);
        finding(source, outcome)
    };
    options.pool()?.install(|| {
        let report = Report {
            functions: pairs.par_iter().with_max_len(1).map(function).collect(),
            globals: globals.par_iter().map(|&id| finding(id, modules.check_global(id))).collect(),
            rest: has_globals.then(|| modules.check_rest().err()).flatten(),
            solver_calls: oracle.solver_calls(),
        };
        oracle.failure().map_or(Ok(report), |failure| Err(failure.into()))
    })
}

fn read(text: &[u8]) -> Result<Module, ir::Error> {
    let mut module = ir::read(text)?;
    let is_arm = module.triple.as_ref().is_some_and(|triple| triple.starts_with("aarch64"));
    for id in module.globals.keys() {
        if let Some(mut function) = module.bodies[id].take() {
            define_exactly(&module, &mut function, if is_arm { Target::AArch64 } else { Target::X86_64 })?;
            module.bodies[id] = Some(function);
        }
    }
    Ok(module)
}

fn defined(module: &Module) -> impl Iterator<Item = GlobalId> {
    module.globals.keys().filter(|&id| module.bodies[id].is_some())
}

fn namesakes(modules: &Modules) -> Result<Vec<(GlobalId, Option<GlobalId>)>, Refusal> {
    let Both { source, target } = modules.both;
    let pairs =
        defined(source).map(|id| (id, modules.twin(Side::Source, id).filter(|&twin| target.bodies[twin].is_some())));
    let pairs = Vec::from_iter(pairs.filter(|&(id, _)| !modules.is_left_out(id)));
    pairs.iter().any(|pair| pair.1.is_some()).then_some(pairs).ok_or(Refusal::NothingInCommon)
}

fn marked_pairs(modules: &Modules) -> Result<Vec<(GlobalId, Option<GlobalId>)>, Refusal> {
    let module = modules.both.source;
    let partner = |id: GlobalId, own: &str, other: &str| {
        let name = [other.as_bytes(), module.globals[id].name.strip_prefix(own.as_bytes())?].concat();
        let found = modules.named(Side::Source, &name).filter(|&found| module.bodies[found].is_some());
        Some(found.ok_or_else(|| Refusal::Unpaired(print::escaped(&name))))
    };
    defined(module).filter_map(|id| partner(id, "tgt", "src")).try_for_each(|found| found.map(drop))?;
    let pairs = defined(module).filter_map(|id| Some(partner(id, "src", "tgt")?.map(|twin| (id, Some(twin)))));
    Some(pairs.collect::<Result<Vec<_>, _>>()?).filter(|pairs| !pairs.is_empty()).ok_or(Refusal::Unpaired("src".into()))
}

fn check(modules: &Modules, ids: Both<GlobalId>, oracle: &Oracle, options: &Options) -> Result<(), Flaw> {
    let codes = Both::new(|side| {
        let module = modules.both[side];
        Code { module, function: module.bodies[ids[side]].as_deref().expect("both functions are defined") }
    });
    let (shapes, claims) =
        (codes.map(|code| claims::shape(code.module, code.signature())), codes.map(Claims::of_function));
    if shapes.source != shapes.target || !claims.source.is_passed_as(&claims.target) {
        return Err(Flaw::unknown("the target has another signature"));
    }
    let search = |doubt: &Doubt| replay::search(modules, codes, doubt, oracle, options.keeps_programs);
    let mut unknown = None;
    for manner in [Manner::Eager, Manner::Thorough] {
        let Err(doubt) = prove(modules, codes, &claims, manner, oracle) else { return Ok(()) };
        if let Some(refutation) = search(&doubt) {
            return Err(refutation);
        }
        unknown = Some(Flaw { line: doubt.line, ..Flaw::unknown(doubt.reason) });
        if doubt.is_final {
            break;
        }
    }
    unknown.map_or(Ok(()), Err)
}

fn prove(
    modules: &Modules,
    codes: Both<Code>,
    claims: &Both<Claims>,
    manner: Manner,
    oracle: &Oracle,
) -> Result<(), Doubt> {
    let unmodelled = |what: String| Doubt { is_final: true, ..Doubt::new(format!("{what} is not modelled")) };
    let outline = |code| Outline::new(code).map_err(|halt| Doubt { is_final: true, ..Doubt::new(halt.to_string()) });
    let outlines = Both { source: outline(codes.source)?, target: outline(codes.target)? };
    let target = codes.target.function;
    // The walk holds these against each call and loop.
    let is_checked = |(place, word): &(Place, String)| match *place {
        Place::Function => {
            ["nounwind", "nofree", "nosync", "norecurse", "nocallback", "willreturn", "mustprogress"].contains(&&**word)
        }
        Place::Parameter(index) if word.starts_with("captures(") => !outlines.target.may_capture(target.params[index]),
        Place::Parameter(index) => word == "nofree" && !outlines.target.escapes(target.params[index]),
        Place::Result => false,
    };
    if let Some((_, word)) = claims.target.added(&claims.source).find(|claim| !is_checked(claim)) {
        return Err(unmodelled(format!("the target's new `{word}`")));
    }
    let computes_floats = |code: Code| {
        code.function
            .insts()
            .map(|inst| code.function[inst].op)
            .any(|op| op != Op::Freeze && op.effects() == Effects::CHOOSES || op.shape() == ir::Shape::FloatTest)
    };
    if let Some((_, mode)) = claims.source.words.iter().find(|claim| {
        claim.1.trim_start_matches('"').starts_with("denormal") && !codes.all(|&code| !computes_floats(code))
    }) {
        return Err(unmodelled(format!("`{mode}`")));
    }
    let personality = |code: Code<'_>| match code.module.globals[code.function.id].kind {
        GlobalKind::Function { personality, .. } => personality.map(|id| code.module.globals[id].name.clone()),
        _ => None,
    };
    if !target.pads.is_empty() && personality(codes.source) != personality(codes.target) {
        return Err(unmodelled("a change of personality".into()));
    }
    walk::prove(modules, codes, (&outlines, claims), manner, oracle)
}
