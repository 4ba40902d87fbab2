//! Calls. A callee is unknown but for its attributes, so the sides must call the same one with what refines.

use std::rc::Rc;

use downright_ir::semantics::{Bits, Code, Lanes, Promises, Run, Scalar, World, is_dereferenceable};
use downright_ir::{Attribute, Detail, Flags, MemoryUse, Op, Tail, Type, Value, print};

use super::events::doubt;
use super::state::State;
use super::{Walk, Walked};
use crate::refine::claims::{self, Claims, Place};
use crate::refine::library::{self, CONTRACTS};
use crate::refine::theory::{Effort, Memory, id, ids, unmodelled};
use crate::refine::{Both, Side};

const INACCESSIBLE: MemoryUse = MemoryUse::READS_INACCESSIBLE.union(MemoryUse::WRITES_INACCESSIBLE);
/// How many earlier calls are remembered.
const REMEMBERED_CALLS: usize = 32;

/// A call that the source has made and that writes nothing, so that making it again changes nothing.
pub struct Answered<'d> {
    site: Site,
    operands: Lanes<'d>,
    memory: Memory,
    outside: Bits<'d>,
    /// Whether each slot was alive.
    lives: Vec<Bits<'d>>,
    result: Lanes<'d>,
}

/// All of a call but its operands, in a form that does not depend on its module.
struct Site {
    /// Its types and conventions, and any assembly, metadata arguments and bundles.
    form: String,
    claims: Claims,
    /// Whether it promises that the callee leaves the caller's stack alone.
    is_tail: bool,
    /// Of a callee in the library.
    name: Option<String>,
}

impl Site {
    fn new(code: Code, call: Value, is_source: bool) -> Self {
        let (Code { module, function }, site) = (code, code.function.call_site(call));
        let mut form = claims::shape(module, &site.signature);
        let declared = function.callee(call).and_then(|callee| module.globals[callee].signature());
        if declared.is_some_and(|declared| {
            declared.convention != site.signature.convention || !declared.accepts(&site.signature)
        }) {
            form += " mismatched";
        }
        for &arg in function.args(call) {
            match function[arg].detail {
                Detail::Asm(asm) => form += &format!(" {:?}", function.asms[asm]),
                Detail::Name(text) => form += &format!(" {}", module.name(text)),
                _ => {}
            }
        }
        site.bundles.iter().for_each(|&(tag, count)| form += &format!(" {} {count}", module.name(tag)));
        let (mut claims, contract) = (Claims::of_call(code, call), library::contract(code, call));
        if let Some(contract) = contract {
            claims = claims.with(&CONTRACTS, contract);
        }
        if function[call].op == Op::Call && code.attributes().has(Attribute::NOUNWIND) && is_source {
            // It would unwind through a function that promises not to.
            claims.words.insert((Place::Function, "nounwind".into()));
        }
        let has_side_effects =
            matches!(function[function.args(call)[0]].detail, Detail::Asm(asm) if function.asms[asm].side_effects);
        if has_side_effects || !site.bundles.is_empty() {
            claims.memory[0] = MemoryUse::all();
        }
        if claims.copies() {
            claims.memory[0] |= MemoryUse::READS_ARGUMENTS;
        }
        // A callee may take these flags as leave to be inexact.
        let loose = (function[call].flags & Flags::INEXACT).iter_names();
        claims.words.extend(loose.map(|(name, _)| (Place::Function, name.to_lowercase())));
        let is_tail = matches!(site.tail, Tail::May | Tail::Must);
        Self { form, claims, is_tail, name: contract.and(code.library_callee(call)).map(str::to_owned) }
    }

    fn says(&self, word: &str) -> bool {
        self.claims.has(Place::Function, word)
    }

    fn writes(&self) -> bool {
        self.claims.effects().intersects(MemoryUse::WRITES)
    }

    fn uses_memory(&self) -> bool {
        !INACCESSIBLE.contains(self.claims.effects())
    }

    /// What keeps the target's call from standing for this one.
    fn objection(&self, target: &Self, lends_stack: bool) -> Option<String> {
        if self.form != target.form || !self.claims.is_passed_as(&target.claims) {
            return Some("the target's call has other types, or passes them another way".into());
        }
        let word = target
            .claims
            .added(&self.claims)
            .next()
            .map(|claim| format!("`{}`", claim.1.split(' ').next().unwrap_or_default()));
        let word =
            word.or_else(|| target.claims.restricts_memory(&self.claims).then(|| "limit on what is accessed".into()));
        let word = word.or_else(|| (target.is_tail && !self.is_tail && lends_stack).then(|| "`tail`".into()));
        word.map(|word| format!("the target's new {word} on this call is not modelled"))
    }
}

impl<'d> Walk<'_, 'd> {
    /// The callee unless it is assembly, the arguments, and the operands of any bundles.
    pub(super) fn call_operands(&mut self, state: &mut State<'d>, side: Side, call: Value) -> Run<Lanes<'d>> {
        let code = self.theory.codes[side];
        let (args, view) = (code.function.args(call), &mut self.view(state, side, call));
        let mut operands = code.operand(view, args[0])?;
        for callee in &mut operands {
            view.require(!callee.poison & !callee.bits.is(0), "a call through a null or poison pointer")?;
            view.rely_on(callee.bits)?;
            // Only its address says which function it is.
            *callee = Scalar::defined(callee.ty, callee.bits);
        }
        let mut arguments = code.arguments(view, call)?;
        if let Some(contract) = library::contract(code, call) {
            for (param, lanes) in contract.params.iter().zip(&mut arguments) {
                Promises::default().with(&CONTRACTS, CONTRACTS.attributes(param.attrs))?.keep(view, lanes)?;
            }
            if let Some(bounded) = code.library_callee(call).and_then(library::bounded) {
                let length = arguments[bounded.length][0];
                view.require(!length.poison, "a length is poison or too large")?;
                for pointer in bounded.pointers.iter().map(|&index| arguments[index][0]) {
                    let is_there = is_dereferenceable(
                        view,
                        pointer,
                        if bounded.needs_all { length.bits } else { length.bits.like(1) },
                    )?;
                    view.require(length.bits.is(0) | !pointer.poison & is_there, "the library is given a bad pointer")?;
                }
            }
        }
        let bundled = code.operands(view, &args[1 + arguments.len()..])?;
        operands.extend(arguments.into_iter().chain(bundled).flatten());
        Ok(operands)
    }

    /// Makes a call that the other side need not make now: one that repeats an earlier one of the source's, or one of
    /// the source's that has no effect.
    pub(super) fn call_alone(&mut self, state: &mut State<'d>, side: Side, call: Value) -> Option<Run<Lanes<'d>>> {
        let code = self.theory.codes[side];
        if let Some(value) = self.plain_call(state, side, call).transpose() {
            return Some(value);
        }
        let may_be_new = side == Side::Source;
        let site = (may_be_new || !state.answered.is_empty()).then(|| Site::new(code, call, may_be_new))?;
        let is_silent = may_be_new && !site.writes() && site.says("willreturn") && site.says("nounwind");
        let mut earlier = state.answered.clone();
        earlier.retain(|earlier| earlier.site.objection(&site, self.lends_stack()).is_none());
        if !is_silent && earlier.is_empty() {
            return None;
        }
        // Should this be no such call, it is made later, and its promises are seen to then.
        let mut trial = state.clone();
        let operands = match self.call_operands(&mut trial, side, call) {
            Ok(operands) => operands,
            Err(halt) => return is_silent.then_some(Err(halt)),
        };
        let repeated = earlier
            .iter()
            .rev()
            .find_map(|earlier| Some((earlier, self.repeated(&mut trial, side, earlier, (&site, &operands))?)));
        let result = match repeated {
            Some((earlier, result)) => {
                if side == Side::Target && self.has_undef(&operands) {
                    trial.answered.retain(|other| !Rc::ptr_eq(other, earlier));
                }
                Ok(result)
            }
            None if is_silent => self.check_callee(&site).and_then(|()| self.answer(&mut trial, call, site, operands)),
            None => return None,
        };
        *state = trial;
        Some(result.and_then(|result| code.returned(&mut self.view(state, side, call), call, result)))
    }

    /// The value of a call of the library whose arguments leave it nothing unknown to do.
    fn plain_call(&mut self, state: &mut State<'d>, side: Side, call: Value) -> Run<Option<Lanes<'d>>> {
        /// The length of a longer string stays unknown.
        const LONGEST: u64 = 512;
        let (code, domain) = (self.theory.codes[side], self.theory.domain());
        let name = code.library_callee(call).filter(|name| matches!(*name, "free" | "strlen" | "memcmp" | "bcmp"));
        let Some(name) = name.filter(|_| library::contract(code, call).is_some()) else { return Ok(None) };
        let (ty, view) = (code.function[call].ty, &mut self.view(state, side, call));
        let arguments = code.operands(view, code.function.call_site(call).arguments(code.function.args(call)))?;
        let result = match (name, &arguments.concat()[..]) {
            ("free", &[pointer]) if view.state.knows(&view.walk.theory, pointer.bits.is(0)) => None,
            (_, &[_, _, length]) if view.known(length.bits) == Some(0) => Some(0),
            (_, &[a, b, _]) if side == Side::Source && ids(a) == ids(b) => Some(0),
            ("strlen", &[string])
                if view
                    .walk
                    .theory
                    .object_of(string)
                    .is_some_and(|at| view.walk.theory.constant(side, at).is_some()) =>
            {
                let mut length = 0;
                loop {
                    let is_there = is_dereferenceable(view, string.plus(length), domain.int(64, 1))?;
                    let byte = view.read(string.plus(length), Type::I8)?;
                    match (view.known(is_there & !byte.poison), view.known(byte.bits)) {
                        (Some(1), Some(0)) => break Some(length),
                        (Some(1), Some(_)) if length < LONGEST => length += 1,
                        _ => return Ok(None),
                    }
                }
            }
            _ => return Ok(None),
        };
        if !code.function.call_site(call).bundles.is_empty() {
            return Ok(None);
        }
        self.call_operands(state, side, call)?;
        let result = result.map(|number| Scalar::defined(ty, domain.int(ty.bits(), number.into())));
        code.returned(&mut self.view(state, side, call), call, result.into_iter().collect()).map(Some)
    }

    /// The result of a call, if it is one that has been answered.
    fn repeated(
        &mut self,
        state: &mut State<'d>,
        side: Side,
        earlier: &Answered<'d>,
        (site, operands): (&Site, &Lanes<'d>),
    ) -> Option<Lanes<'d>> {
        let memories = Both { source: earlier.memory, target: state.halves[side].memory };
        // `bcmp` tells only whether `memcmp` would give 0.
        let is_coarser = (earlier.site.name.as_deref(), site.name.as_deref()) == (Some("memcmp"), Some("bcmp"))
            && side == Side::Target;
        let lanes = Both { source: &earlier.operands, target: operands }.map(|lanes| &lanes[usize::from(is_coarser)..]);
        let is_equal =
            |count: usize| lanes.source.iter().zip(lanes.target).take(count).all(|(&a, &b)| ids(a) == ids(b));
        let sees_outside = earlier.site.claims.effects().intersects(INACCESSIBLE);
        if lanes.source.len() != lanes.target.len() || sees_outside && id(earlier.outside) != id(state.outside) {
            return None;
        }
        let is_unchanged = !earlier.site.uses_memory() || memories.source == memories.target;
        let holds = is_equal(usize::MAX) && is_unchanged
            || side == Side::Target
                && (is_coarser || is_equal(1))
                && lanes.source.iter().zip(lanes.target).all(|(&source, &target)| {
                    self.theory.always_refines(&mut state.facts, Both { source, target }, Effort::Slight)
                })
                && (is_unchanged || self.theory.memory_refines(&mut state.facts, memories, &[], Effort::Slight));
        let mut lives = earlier.lives.iter().zip(&state.halves[side].slots).enumerate();
        let is_lent = |object| self.theory.objects.slot(side, object).is_some_and(|slot| !slot.is_private);
        let outlives =
            lives.all(|(object, (&was, now))| !is_lent(object) || state.knows(&self.theory, was.implies(now.is_alive)));
        let mut result = (holds && (outlives || !site.uses_memory())).then(|| earlier.result.clone())?;
        if is_coarser {
            let any = self.theory.algebra.unknown(32);
            result[0].bits = result[0].bits.is(0).select(any.like(0), any.is(0).select(any.like(1), any));
        }
        Some(result)
    }

    /// Any result that the source's callee may give.
    fn answer(&mut self, state: &mut State<'d>, call: Value, site: Site, operands: Lanes<'d>) -> Run<Lanes<'d>> {
        let code = self.theory.codes.source;
        let mut result = self.theory.any_value(Side::Source, code.function[call].ty)?;
        if self.has_undef(&operands) {
            result.iter().for_each(|&lane| self.theory.mark_undef_scalar(lane));
        }
        if let Some(contract) = library::contract(code, call) {
            let promises = Promises::default().with(&CONTRACTS, CONTRACTS.attributes(contract.result.attrs))?;
            promises.keep(&mut self.view(state, Side::Source, call), &mut result)?;
        }
        let is_scalar = |param: &downright_ir::Param| param.ty.is_scalar();
        let params = &code.function.call_site(call).signature.params;
        if params.iter().all(is_scalar) && code.function[code.function.args(call)[0]].op != Op::Asm {
            let arguments = &operands[1..];
            let returned = (0..params.len()).find(|&at| {
                site.claims.has(Place::Parameter(at), "returned") && params[at].ty == code.function[call].ty
            });
            result = returned.map_or(result, |at| [arguments[at]].into());
            self.assume_allocated(state, call, &site, arguments, &result)?;
        }
        if !site.writes() {
            let (memory, outside) = (state.halves.source.memory, state.outside);
            state.answered.drain(..state.answered.len().saturating_sub(REMEMBERED_CALLS));
            let lives = state.halves.source.slots.iter().map(|slot| slot.is_alive).collect();
            state.answered.push(Rc::new(Answered { site, operands, memory, outside, lives, result: result.clone() }));
        }
        Ok(result)
    }

    /// That the result of a callee with `allocsize` is null, or has room for that many bytes.
    fn assume_allocated(
        &mut self,
        state: &mut State<'d>,
        call: Value,
        site: &Site,
        arguments: &[Scalar<'d>],
        result: &[Scalar<'d>],
    ) -> Run<()> {
        let indices = site.claims.words.iter().find_map(|claim| claim.1.strip_prefix("allocsize(")?.strip_suffix(')'));
        let factor = |index: &str| self.theory.algebra.value(arguments.get(index.trim().parse::<usize>().ok()?)?.bits);
        let size = indices
            .and_then(|indices| indices.split(',').try_fold(1u128, |size, index| size.checked_mul(factor(index)?)));
        if let (Some(size @ 1..0x8000_0000), &[pointer @ Scalar { provenance: Some(_), .. }]) = (size, result) {
            let view = &mut self.view(state, Side::Source, call);
            let has_room = is_dereferenceable(view, pointer, pointer.bits.like(size))?;
            view.require(!pointer.poison & (pointer.bits.is(0) | has_room), "an allocation is too small")?;
        }
        Ok(())
    }

    /// Holds what the target newly claims of the whole function against a callee.
    fn check_callee(&self, site: &Site) -> Run<()> {
        let Both { source, target } = self.claims;
        let is_kept = |word: &str| match word {
            "mustprogress" => site.says("willreturn"),
            "nofree" => site.says(word) || !site.writes(),
            "norecurse" | "nocallback" => site.says("nocallback"),
            _ => site.says(word),
        };
        let broken = target.added(source).find(|claim| claim.0 == Place::Function && !is_kept(&claim.1));
        match broken {
            Some((_, word)) => unmodelled(format!("the target's new `{word}`")),
            None if target.restricts_memory(source) && !site.claims.effects().is_empty() => {
                unmodelled("the target's new limit on what it accesses")
            }
            None => Ok(()),
        }
    }

    pub(super) fn call(&mut self, mut state: State<'d>, calls: Both<Value>, operands: Both<Lanes<'d>>) -> Walked {
        let codes = self.theory.codes;
        let Both { source: site, target: theirs } =
            Both::new(|side| Site::new(codes[side], calls[side], side == Side::Source));
        let callees =
            Both::new(|side| codes[side].function.callee(calls[side]).map(|id| &codes[side].module.globals[id].name));
        let name = callees.source.map_or("this callee".into(), |name| format!("`@{}`", print::escaped(name)));
        if let Some(other) = callees.target.filter(|&other| callees.source.is_some_and(|own| own != other)) {
            return Err(
                self.give_up(&mut state, format!("the target calls `@{}` in place of {name}", print::escaped(other)))
            );
        }
        let unwinds = Both::new(|side| codes[side].function[calls[side]].op == Op::Invoke && !site.says("nounwind"));
        let objection = match site.objection(&theirs, self.lends_stack()) {
            None if unwinds.source != unwinds.target => Some("only one side catches what this call throws".into()),
            objection => objection,
        };
        if let Some(objection) = objection {
            return Err(self.give_up(&mut state, objection));
        }
        self.check_callee(&site)?;
        if !self.all_refine(&mut state, operands.as_ref().map(|lanes| &**lanes), Effort::Full) {
            return doubt(format!("an argument of {name} may differ"));
        }
        if site.uses_memory() || !site.says("nounwind") {
            self.share_memory(&mut state, &format!("when {name} is called"))?;
        }
        if (site.claims.effects() - INACCESSIBLE).intersects(MemoryUse::WRITES) {
            self.forget_memory(&mut state);
        }
        if site.writes() {
            state.outside = self.theory.algebra.unknown(32);
            let ends_slots = codes.source.intrinsic(calls.source) == Some("stackrestore");
            state.epoch =
                if site.says("nofree") && !ends_slots { state.epoch } else { self.theory.algebra.unknown(32) };
        }
        if unwinds.source {
            let (mut thrown, throws) = (state.clone(), self.theory.algebra.unknown(1));
            thrown.narrow(&self.theory, throws);
            state.narrow(&self.theory, !throws);
            let pads = Both::new(|side| codes[side].function.blocks[state.halves[side].block].successors[1]);
            let outcome = Side::BOTH.into_iter().try_for_each(|side| self.jump(&mut thrown, side, pads[side]));
            self.advance_branch(outcome.map(|()| thrown))?;
        }
        if site.name.as_deref().is_some_and(|name| name.starts_with("llvm.") && name.ends_with("trap")) {
            return Ok(());
        }
        let is_unrepeatable = !site.writes() && self.has_undef(&operands.source);
        let result = self.answer(&mut state, calls.source, site, operands.source)?;
        state.answered.pop_if(|_| is_unrepeatable);
        for side in Side::BOTH {
            let value =
                codes[side].returned(&mut self.view(&mut state, side, calls[side]), calls[side], result.clone());
            self.go_past(&mut state, side, calls[side], value)?;
        }
        self.advance(state)
    }

    /// A call that is given `undef` may give it back, and may give something else if it is made again.
    fn has_undef(&mut self, operands: &[Scalar<'d>]) -> bool {
        operands.iter().any(|&operand| self.theory.may_be_undef(operand))
    }

    /// Whether a callee of the target might reach its stack.
    pub(super) fn lends_stack(&self) -> bool {
        let code = self.theory.codes.target;
        code.signature().fixed.is_some()
            || self.outlines.target.slots.iter().any(|slot| !slot.is_private)
            || code.signature().params.iter().any(|param| code.module.attributes(param.attrs).has(Attribute::BYVAL))
    }
}
