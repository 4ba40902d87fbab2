//! Inline assembly, as an opaque effect that keeps its constraints.

use downright_ir::{Attribute, Detail, Effects, Value};
use downright_isa::Reg;
use rustc_hash::FxHashSet;

use crate::Flaw;
use crate::assembly::{Claimed, Input, Output, Site};
use crate::simulate::source::Demand;
use crate::simulate::state::{Object, Scalar};
use crate::simulate::{Run, Step, fail};
use crate::terms::Id;

/// A function's sites.
pub struct Sites<'s> {
    /// In the order of the code, each with its start and its call.
    list: Vec<(u32, Value, &'s Site)>,
    calls: FxHashSet<Value>,
}

impl<'s> Sites<'s> {
    pub fn new(claimed: &'s [Claimed], instructions: &[Value]) -> Result<Self, Flaw> {
        let checked = |(start, site): &'s Claimed| {
            let site = site.as_ref().map_err(Flaw::clone)?;
            Ok((*start, instructions[site.instruction as usize], site))
        };
        let list: Vec<_> = claimed.iter().map(checked).collect::<Result<_, Flaw>>()?;
        Ok(Self { calls: list.iter().map(|site| site.1).collect(), list })
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub fn has(&self, call: Value) -> bool {
        self.calls.contains(&call)
    }

    pub fn covers(&self, offset: u32) -> bool {
        self.list[..self.list.partition_point(|site| site.0 <= offset)].last().is_some_and(|site| offset < site.2.end)
    }

    fn at(&self, offset: u32) -> &[(u32, Value, &'s Site)] {
        let later = &self.list[self.list.partition_point(|site| site.0 < offset)..];
        &later[..later.partition_point(|site| site.0 == offset)]
    }
}

impl Run<'_> {
    /// Runs the sites at the machine's offset, and tells where the machine goes on if one of them has bytes.
    pub(super) fn pass_sites(&mut self) -> Step<Option<u32>> {
        let offset = self.state.offset;
        for (_, call, site) in self.sites.at(offset).to_vec() {
            if site.end != offset {
                if site.end as usize > self.code.bytes.len() {
                    return fail("control leaves the function's code");
                }
                while self.advance(Demand::Control)? != call {
                    if !self.pass_empty_site()? {
                        return fail("the code has assembly where the source does not");
                    }
                }
                return self.assembly(call, site).map(|()| Some(site.end));
            }
            // An empty site may belong to only one of the paths that come here.
            let checkpoint = self.checkpoint();
            if !(self.advance(Demand::Control).is_ok() && self.pass_empty_site()?) {
                self.roll_back(checkpoint);
            }
        }
        Ok(None)
    }

    /// Runs the assembly that the source waits at, if it has an empty site at the machine's offset.
    pub(in crate::simulate) fn pass_empty_site(&mut self) -> Step<bool> {
        let (offset, next) = (self.state.offset, self.next_instruction());
        let found = self.sites.at(offset).iter().find(|&&(_, call, site)| call == next && site.end == offset);
        found.copied().map_or(Ok(false), |(_, call, site)| self.assembly(call, site).map(|()| true))
    }

    fn assembly(&mut self, call: Value, site: &Site) -> Step {
        let function = self.function;
        if matches!(function[function.args(call)[0]].detail, Detail::Asm(asm) if function.asms[asm].unwinds) {
            return fail("assembly that may unwind is not modelled");
        }
        let is_pure = !function.effects(self.module, call).intersects(Effects::ORDERED - Effects::MAY_TRAP);
        if !is_pure || self.has_open_order() {
            self.synchronise()?;
        }
        self.use_arguments(call)?;
        self.require_locals_for_access(Object::Escaped)?;
        self.require_inputs(call, site)?;
        if self.attributes.has(Attribute::NAKED) {
            self.require_nothing_done(site)?;
        } else if site.uses_stack {
            self.lend_stack()?;
        }
        self.apply_call(call)?;
        self.state.is_exact = false;
        self.state.flags = None;
        site.clobbered.iter().for_each(|&reg| self.state.lasting.registers[reg] = None);

        let (mut result, types) = (self.unknown_value(function[call].ty)?, self.scalar_types(function[call].ty)?);
        if result.len() != site.outputs.len() {
            return fail("the results of this assembly are not modelled");
        }
        let on_x87 = site.outputs.iter().filter(|output| matches!(output.1, Output::X87(_))).count();
        self.state.x87.extend((0..on_x87).map(|_| self.terms.atom(80)));
        for &(number, output) in &site.outputs {
            let bits = result[number].bits;
            match output {
                // Assembly must put the stack pointer back.
                Output::Reg(reg) if reg == self.isa.registers().stack_pointer => {
                    let pointer = self.register(reg);
                    result[number].bits = self.terms.low(pointer, self.terms.width(bits));
                }
                Output::Reg(reg) => self.set_output(reg, bits),
                Output::Pair(low, high) => {
                    for (reg, from) in [(low, 0), (high, 64)] {
                        let half = self.terms.extract(bits, from, 64);
                        self.set_output(reg, half);
                    }
                }
                Output::X87(place) => {
                    let held = self.state.x87[self.state.x87.len() - 1 - usize::from(place)];
                    result[number].bits = self.narrowed_from_x87(held, types[number].0)?;
                }
            }
        }
        self.finish_call(call, &result)
    }

    fn set_output(&mut self, reg: Reg, bits: Id) {
        self.state.lasting.registers[reg] = Some(self.under_garbage(reg, bits));
    }

    /// Proves that the arguments are in their places. Leaves on the x87 stack those that the assembly does not pop.
    fn require_inputs(&mut self, call: Value, site: &Site) -> Step {
        let on_x87 = site.inputs.iter().filter_map(|input| match input.1 {
            Input::X87 { place, popped } => Some((place, popped)),
            _ => None,
        });
        if on_x87.clone().count() != self.state.x87.len() {
            return fail("the x87 stack is not as the assembly expects it");
        }
        for &(number, input) in &site.inputs {
            let argument = self.function.args(call)[1 + number];
            let mut expected = self.scalar(argument)?;
            let bits = match input {
                Input::Reg(reg) => self.register(reg),
                Input::Pair(low, high) => {
                    let halves = [low, high].map(|reg| self.register(reg));
                    self.terms.join(&halves)
                }
                Input::X87 { place, .. } => {
                    expected = Scalar { bits: self.widened_for_x87(expected.bits), ..expected };
                    self.state.x87[self.state.x87.len() - 1 - usize::from(place)]
                }
                Input::Number(number) => self.terms.constant(64, number as u128),
                Input::Based(reg, offset) => {
                    let base = self.register(reg);
                    self.terms.offset(base, offset.into())
                }
                Input::Symbol(symbol, offset) => {
                    let base = self.symbol(symbol)?.bits;
                    self.terms.offset(base, offset.into())
                }
            };
            let bits = self.terms.low(bits, self.terms.width(expected.bits));
            self.require_equal(expected, bits, || format!("argument {} of the assembly", number + 1))?;
        }
        let mut places = (0..self.state.x87.len() as u8).rev();
        self.state.x87.retain(|_| places.next().is_some_and(|place| on_x87.clone().any(|it| it == (place, false))));
        Ok(())
    }

    /// A naked function's assembly takes over from the caller.
    fn require_nothing_done(&mut self, site: &Site) -> Step {
        let is_first = self.sites.list.first().is_some_and(|first| first.2 == site);
        if is_first {
            self.require_frame_gone()?;
            self.require_kept(true)?;
            self.require_incoming(&[])?;
        }
        Ok(())
    }

    /// Lets assembly push and call.
    fn lend_stack(&mut self) -> Step {
        self.require_locals_for_call(0)?;
        let stack = self.stack_offset()?;
        self.lose_below(stack);
        if self.stack_zeros() >= 4 { Ok(()) } else { fail("the stack is misaligned for assembly that uses it") }
    }
}
