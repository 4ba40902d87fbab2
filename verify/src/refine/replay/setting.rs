//! What the source says of its surroundings, which every scenario must respect.

use std::collections::BTreeSet;

use downright_ir::semantics::Code;
use downright_ir::{Attribute, Global, GlobalKind, Linkage, MemoryUse, Op, print};
use rustc_hash::FxHashMap;

use super::scenario::{self, Scenario};
use crate::refine::claims::{self, Claims, Place};
use crate::refine::outline::Outline;
use crate::refine::theory::is_definitive;
use crate::refine::{Both, Modules, Side};

pub struct Setting<'m> {
    pub modules: &'m Modules<'m>,
    pub codes: Both<Code<'m>>,
    pub claims: Claims,
    /// What the source says of each callee, at each of its calls. Those through pointers have no name.
    callees: FxHashMap<Option<String>, Vec<Claims>>,
    noreturn: BTreeSet<String>,
    pub may_scribble: bool,
    pub may_alias: bool,
}

impl<'m> Setting<'m> {
    /// Nothing if the source has a licence that no scenario can stay clear of.
    pub fn new(modules: &'m Modules<'m>, codes: Both<Code<'m>>) -> Option<Self> {
        let (code, claims) = (codes.source, Claims::of_function(codes.source));
        let outline = Outline::of_pointers(code);
        let is_unchecked = |(place, word): &(Place, String)| match *place {
            Place::Parameter(index) if word.starts_with("captures(") => {
                outline.may_capture(code.function.params[index])
            }
            _ => word.starts_with('"') || word.starts_with("initializes"),
        };
        if claims.words.iter().any(is_unchecked) {
            return None;
        }
        let (callees, noreturn) = Default::default();
        let mut setting = Self { modules, codes, claims, callees, noreturn, may_scribble: true, may_alias: true };
        let (mut pending, mut seen) = (vec![code.function], BTreeSet::from([code.function.id]));
        while let Some(function) = pending.pop() {
            let code = Code { function, ..code };
            for inst in function.insts() {
                for text in claims::attachments(code, inst) {
                    setting.may_alias = false;
                    setting.may_scribble &= text.starts_with("!tbaa");
                }
                if matches!(function[inst].op, Op::Call | Op::Invoke) {
                    let name = function.callee(inst).map(|callee| print::escaped(&code.module.globals[callee].name));
                    setting.noreturn.extend(name.clone().filter(|_| code.call_has(inst, Attribute::NORETURN)));
                    let claims = setting.callees.entry(name).or_default().push_mut(Claims::of_call(code, inst));
                    setting.may_alias &=
                        !claims.words.iter().any(|claim| claim.0 != Place::Result && claim.1 == "noalias");
                    let callee = function.callee(inst).filter(|&callee| seen.insert(callee));
                    pending.extend(callee.and_then(|callee| code.module.bodies[callee].as_deref()));
                }
            }
        }
        Some(setting)
    }

    fn said(&self, callee: &str) -> impl Iterator<Item = &Claims> {
        [Some(callee.to_owned()), None].into_iter().filter_map(|name| self.callees.get(&name)).flatten()
    }

    pub fn says(&self, callee: &str, place: Place, word: &str) -> bool {
        self.said(callee).any(|claims| claims.has(place, word))
    }

    pub fn never_returns(&self, callee: &str) -> bool {
        self.noreturn.contains(callee)
    }

    pub fn always_returns(&self, callee: &str) -> bool {
        self.claims.has(Place::Function, "willreturn") || self.says(callee, Place::Function, "willreturn")
    }

    /// Whether anything limits what a callee does to memory.
    pub fn is_quiet(&self, callee: &str) -> bool {
        let declared = Side::BOTH.into_iter().find_map(|side| {
            let global = self.global(side, callee.as_bytes())?;
            Some(self.modules.both[side].function_attributes(global).memory)
        });
        !self.said(callee).chain([&self.claims]).map(Claims::effects).chain(declared).all(|effects| effects.is_all())
    }

    /// Whether a callee may read, or write, what one of its arguments points at.
    pub fn may_use(&self, callee: &str, index: usize, kind: MemoryUse) -> bool {
        let is_spared = |claims: &Claims| {
            claims.memory.get(1 + index).is_some_and(|memory| !memory.contains(kind))
                || claims.is_special(Place::Parameter(index))
        };
        !self.said(callee).any(is_spared)
    }

    fn global(&self, side: Side, name: &[u8]) -> Option<&'m Global> {
        Some(&self.modules.both[side].globals[self.modules.named(side, name)?])
    }

    /// Whether a variable may hold anything when the function is called.
    pub fn is_supplied(&self, global: &Global) -> bool {
        let may_vary = |own: &Global| match &own.kind {
            GlobalKind::Variable { initialiser, constant } => {
                !constant || initialiser.is_none() || !is_definitive(own.linkage)
            }
            _ => false,
        };
        Side::BOTH.into_iter().all(|side| self.global(side, &global.name).is_some_and(may_vary))
    }

    /// Whether any callee can see and change an object.
    pub fn is_public(&self, scenario: &Scenario, place: &scenario::Place) -> bool {
        match place {
            &scenario::Place::Buffer(number) => !scenario.buffers[number].is_private,
            scenario::Place::Global(name) => self
                .global(Side::Source, name)
                .is_some_and(|global| !matches!(global.linkage, Linkage::Private | Linkage::Internal)),
        }
    }
}
