//! Looks for a counterexample by running both functions in the interpreter.
//!
//! The target makes one choice wherever it has any, and the source makes all of them at once. So a difference is one
//! that no run of the source has. Where the source has a licence that the interpreter does not check, the scenarios
//! stay clear of it, or there is no search.

mod numbers;
mod program;
mod scenario;
mod setting;
mod show;
mod stage;
mod verdict;

use std::collections::BTreeSet;
use std::rc::Rc;

use downright_ir::semantics::{Code, Halt, Promises};
use downright_ir::{Attribute, EntityRef, Type, Value};

use self::numbers::Numbers;
use self::scenario::{Input, Scenario};
use self::setting::Setting;
use self::stage::perform;
use super::claims::Place;
use super::library::{self, CONTRACTS};
use super::theory::Oracle;
use super::walk::Doubt;
use super::{Both, Modules, Side};
use crate::Flaw;

const TRIALS: u64 = 300;
/// Steps of the interpreter: for one run of the source, and for all the trials.
const FUEL: u64 = 8_000;
const ALL_FUEL: u64 = 120_000;
/// A trial costs at least as much as so many steps.
const TRIAL_COST: u64 = 100;
const SHRINKING_TRIALS: usize = 200;

pub fn search(
    modules: &Modules,
    codes: Both<Code>,
    doubt: &Doubt,
    oracle: &Oracle,
    keeps_programs: bool,
) -> Option<Flaw> {
    let setting = Setting::new(modules, codes)?;
    let constants = Side::BOTH.into_iter().flat_map(|side| {
        let function = codes[side].function;
        (0..function.value_count()).filter_map(move |index| function.constant(Value::new(index)))
    });
    let suggested =
        doubt.others.iter().map(|other| other.1).chain(doubt.arguments.iter().flatten().filter_map(|lane| lane.0));
    let dictionary: Rc<[u128]> = BTreeSet::from_iter(constants.chain(suggested)).into_iter().collect();
    let mut fuel = ALL_FUEL;
    for trial in 0..TRIALS {
        // The plainest come first, since a reader will see them.
        let mut scenario = Scenario::new(trial, if trial < 8 { 0 } else { 1 + (trial % 3) as u32 }, dictionary.clone());
        setting.cast(&mut scenario, (trial % 8 == 4).then_some(doubt))?;
        let (flaw, steps) = setting.attempt(&mut scenario, oracle, false);
        if flaw.is_some() {
            return setting.attempt(&mut setting.shrunk(scenario, oracle), oracle, keeps_programs).0;
        }
        fuel = fuel.checked_sub(TRIAL_COST + steps)?;
    }
    None
}

impl Setting<'_> {
    /// Makes up the arguments, following a failed proof's values if there are any.
    fn cast(&self, scenario: &mut Scenario, doubt: Option<&Doubt>) -> Option<()> {
        let code = self.codes.source;
        // Callers take a function that has the name of one in the library for that one, and so keep its contract.
        let contract = library::contract_of_definition(code);
        scenario.may_alias &= self.may_alias;
        scenario.may_scribble &= self.may_scribble;
        for (index, param) in code.signature().params.iter().enumerate() {
            let set = code.module.attributes(param.attrs);
            let mut promises = Promises::default().with(code.module, set).ok()?;
            if let Some(contract) = contract.and_then(|contract| contract.params.get(index)) {
                promises = promises.with(&CONTRACTS, CONTRACTS.attributes(contract.attrs)).ok()?;
            }
            let is_scratch = set.has(Attribute::BYVAL) || self.claims.has(Place::Parameter(index), "dead_on_return");
            let is_private = is_scratch || set.has(Attribute::NOALIAS | Attribute::SRET);
            let suggested = doubt.and_then(|doubt| doubt.arguments.get(index));
            let input = |(lane, ty): (usize, Type)| match suggested.and_then(|lanes| lanes.get(lane)) {
                Some((_, true)) if !promises.is_defined => Input::Poison,
                Some(&(Some(bits), _)) if ty != Type::FP80 && (!ty.is_pointer() || bits == 0) => Input::Bits(bits),
                _ => scenario.input(ty, &promises, is_private),
            };
            let inputs: Vec<_> = code.module.scalar_types(param.ty).ok()?.enumerate().map(input).collect();
            if let [Input::Pointer(number, _)] = inputs[..] {
                scenario.buffers[number].is_scratch |= is_scratch;
                scenario.buffers[number].is_constant &= !self.claims.has(Place::Parameter(index), "writable");
            }
            scenario.arguments.push(inputs);
        }
        scenario.planned = doubt.map(|doubt| doubt.others.clone()).unwrap_or_default();
        Some(())
    }

    /// Runs both sides. Gives any refutation, and the steps taken.
    fn attempt(&self, scenario: &mut Scenario, oracle: &Oracle, keeps_programs: bool) -> (Option<Flaw>, u64) {
        let domain = Numbers::default();
        let source = perform(self, Side::Source, scenario, &domain, FUEL);
        match source.stop.as_ref().map(|stop| &stop.cause) {
            None => {}
            Some(Halt::Unmodelled(_)) => return (None, source.steps + 10 * TRIAL_COST),
            Some(_) => return (None, source.steps),
        }
        let runs = Both { target: perform(self, Side::Target, scenario, &domain, 2 * FUEL), source };
        let flaw = verdict::difference(self, &runs, scenario, &domain, oracle).map(|flaw| Flaw {
            values: [show::rows(self.codes.source, scenario, &runs.source.answers), flaw.values].concat(),
            programs: keeps_programs
                .then(|| Box::new(Side::BOTH.map(|side| program::write(self, side, scenario, &runs)))),
            ..flaw
        });
        (flaw, runs.source.steps + runs.target.steps)
    }

    /// Makes each argument as plain as it can be while the sides still differ.
    fn shrunk(&self, mut scenario: Scenario, oracle: &Oracle) -> Scenario {
        let places = scenario
            .arguments
            .iter()
            .enumerate()
            .flat_map(|(index, lanes)| (0..lanes.len()).map(move |lane| (index, lane)));
        let mut trials = 0..SHRINKING_TRIALS;
        for (index, lane) in Vec::from_iter(places) {
            loop {
                let plainer = match scenario.arguments[index][lane] {
                    Input::Bits(bits) => Vec::from_iter(
                        [0, 1, bits >> 8, bits >> 1, bits & bits.wrapping_sub(1)]
                            .into_iter()
                            .filter(|&less| less < bits),
                    ),
                    Input::Poison => vec![0],
                    Input::Pointer(..) => break,
                };
                let still_differs = |bits| {
                    let mut other = trials.next().map(|_| scenario.clone())?;
                    other.arguments[index][lane] = Input::Bits(bits);
                    self.attempt(&mut other, oracle, false).0.map(|_| other)
                };
                match plainer.into_iter().find_map(still_differs) {
                    Some(other) => scenario = other,
                    None => break,
                }
            }
        }
        scenario
    }
}
