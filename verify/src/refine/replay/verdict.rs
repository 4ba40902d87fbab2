//! Whether the target's run is one that the source's allows.

use std::collections::BTreeSet;

use downright_ir::Type;
use downright_ir::interpret::Actual;
use downright_ir::semantics::{Bits, Domain, Halt};

use super::numbers::Numbers;
use super::scenario::{Input, Place, Scenario};
use super::stage::{Event, Performance, Reach, Seen, SeenByte, Snapshot};
use super::{Setting, show};
use crate::refine::theory::Oracle;
use crate::refine::{Both, library};
use crate::{Answer, Flaw};

/// Z3's steps to show that no choice of the source matches.
const STEPS: u32 = 2_000_000;

/// The source has run to its end, with no undefined behaviour.
pub fn difference<'d>(
    setting: &Setting,
    runs: &Both<Performance<'d>>,
    scenario: &mut Scenario,
    domain: &'d Numbers,
    oracle: &Oracle,
) -> Option<Flaw> {
    let mut judge = Judge { setting, scenario, domain, oracle, matches: (domain as &dyn Domain).truth(true) };
    for (at, source) in runs.source.events.iter().enumerate() {
        let Some(target) = runs.target.events.get(at) else {
            let stop = runs.target.stop.as_ref()?;
            let Halt::Undefined(fault) = stop.cause else { return None };
            return Some(Flaw::refuted(format!("line {} of the target has undefined behaviour: {fault}", stop.line)));
        };
        if let Some(flaw) = judge.event(Both { source, target })? {
            return Some(Flaw { line: Some(source.line), ..flaw });
        }
    }
    None
}

struct Judge<'a, 'd> {
    setting: &'a Setting<'a>,
    scenario: &'a mut Scenario,
    domain: &'d Numbers,
    oracle: &'a Oracle,
    /// The choices of the source under which the runs agree so far.
    matches: Bits<'d>,
}

fn differs(reason: String, what: String, value: String) -> Flaw {
    Flaw { values: vec![(what, value)], ..Flaw::refuted(reason) }
}

impl<'d> Judge<'_, 'd> {
    /// Nothing if no more can be told.
    fn event(&mut self, events: Both<&Event<'d>>) -> Option<Option<Flaw>> {
        let names = events.map(|event| event.callee.as_deref());
        let types = events.map(|event| Vec::from_iter(event.values.iter().flatten().map(|seen| seen.scalar.ty)));
        // The library's output may be written another way, with other strings and other arguments.
        let is_output = !names.all(|name| !name.is_some_and(library::is_output));
        if names.source != names.target || types.source != types.target {
            let action = names.map(|name| name.map_or("returns".into(), |name| format!("calls `@{name}`")));
            let reason = match names.source == names.target {
                true => format!("the target {} with other types", action.target),
                false => format!("the target {} where the source {}", action.target, action.source),
            };
            return (!is_output).then(|| Some(Flaw::refuted(reason)));
        }
        for (index, (source, target)) in events.source.values.iter().zip(&events.target.values).enumerate() {
            let what = names.source.map_or("the result".into(), |name| format!("argument {} of `@{name}`", index + 1));
            if is_output && source.iter().zip(target).any(|(a, b)| (&a.reach, a.offset) != (&b.reach, b.offset)) {
                return None;
            }
            let lanes = source.iter().zip(target).map(|(source, target)| self.refines(Both { source, target }));
            self.matches = lanes.fold(self.matches, |all, this| all & this);
            if self.domain.number(self.matches.term) != Some(1)
                && self.oracle.decide(self.domain.formula(self.matches), STEPS) == Answer::Impossible
            {
                let shown = Both { source, target }.map(|lanes| show::list(lanes.iter().map(|seen| self.show(seen))));
                return Some(Some(differs(
                    format!("{what} differs"),
                    what.replace('`', ""),
                    format!("{}, not {}", shown.target, shown.source),
                )));
            }
        }
        let when = names.source.map_or("on return".into(), |name| format!("when `@{name}` is called"));
        Some(
            self.memory(events.map(|event| &event.memory))
                .map(|(what, value)| differs(format!("memory differs {when}"), what, value)),
        )
    }

    /// It errs towards true.
    fn refines(&self, Both { source, target }: Both<&Seen<'d>>) -> Bits<'d> {
        let (a, b, domain) = (source.scalar, target.scalar, self.domain as &dyn Domain);
        let same = match (&source.reach, &target.reach) {
            (Reach::Local(mine), Reach::Local(theirs)) => {
                domain.truth(mine.iter().zip(theirs).all(|(&a, &b)| allows(a, b)))
            }
            (Reach::Constant(mine), Reach::Constant(theirs)) if mine == theirs => a.bits.equals(b.bits),
            (Reach::Local(_) | Reach::Constant(_), _) => !b.bits.is(0),
            (Reach::Shared(mine), Reach::Shared(theirs)) => a.bits.equals(b.bits) & domain.truth(mine == theirs),
            (_, Reach::Local(_) | Reach::Constant(_)) => !a.bits.is(0),
            _ => a.bits.equals(b.bits),
        };
        a.poison | !b.poison & same
    }

    fn show(&self, seen: &Seen<'d>) -> String {
        let number = |bits: Bits| self.domain.number(bits.term);
        match &seen.reach {
            _ if number(seen.scalar.poison) == Some(1) => "poison".into(),
            Reach::Shared(place) => show::pointer(place, seen.offset),
            Reach::Constant(name) => show::pointer(&Place::Global(name.clone()), seen.offset),
            Reach::Local(bytes) => format!(
                "a local pointer to [{}]",
                Vec::from_iter(bytes.iter().take(16).map(|&byte| show_byte(byte))).join(" ")
            ),
            Reach::Nothing => match number(seen.scalar.bits.zext(seen.scalar.ty.bits().min(128))) {
                Some(bits) => show::bits(seen.scalar.ty, bits),
                None => "any value that the source may choose".into(),
            },
        }
    }

    fn memory(&mut self, snapshots: Both<&Snapshot>) -> Option<(String, String)> {
        for place in BTreeSet::from_iter(snapshots.source.objects.keys().chain(snapshots.target.objects.keys())) {
            let empty = Some(Default::default());
            let (mine, theirs) = match snapshots.map(|snapshot| snapshot.objects.get(place).unwrap_or(&empty)) {
                Both { source: None, .. } => continue,
                Both { target: None, .. } => return Some((show::pointer(place, 0), "freed, not alive".into())),
                Both { source: Some(mine), target: Some(theirs) } => (mine, theirs),
            };
            let era = if self.setting.is_public(self.scenario, place) { snapshots.source.era } else { 0 };
            for &offset in BTreeSet::from_iter(mine.keys().chain(theirs.keys())) {
                let [a, b] = [mine, theirs]
                    .map(|bytes| bytes.get(&offset).copied().unwrap_or_else(|| self.untouched(era, place, offset)));
                if !allows(a, b) {
                    return Some((
                        format!("the byte at {}", show::pointer(place, offset)),
                        format!("{}, not {}", show_byte(b), show_byte(a)),
                    ));
                }
            }
        }
        None
    }

    fn untouched(&mut self, era: usize, place: &Place, offset: u64) -> SeenByte {
        self.scenario.decide(era, place, offset, Type::I8);
        SeenByte::Known(match self.scenario.cell(era, place, offset).expect("the byte has been decided") {
            (start, Input::Pointer(number, at)) => {
                ((self.scenario.address(&Place::Buffer(number)) + at) >> (8 * (offset - start))) as u8
            }
            (_, Input::Bits(byte)) => byte as u8,
            (_, Input::Poison) => return SeenByte::Poison,
        })
    }
}

/// Whether the target's byte may stand for the source's. It errs towards true.
fn allows(source: SeenByte, target: SeenByte) -> bool {
    use SeenByte::*;
    match (source, target) {
        (Poison | Open, _) => true,
        (_, Poison | Open) => false,
        (Known(a), Known(b)) => a == b,
        (Movable, _) | (_, Movable) => true,
    }
}

fn show_byte(byte: SeenByte) -> String {
    match byte {
        SeenByte::Known(value) => format!("{value:#04x}"),
        SeenByte::Movable => "address".into(),
        SeenByte::Poison => "poison".into(),
        SeenByte::Open => "undef".into(),
    }
}
