//! Each form's meaning gives what a processor does.

use std::cell::Cell;

use downright_ir::Ordering;
use downright_ir::semantics::{Bits, Concrete, Domain};
use downright_isa::{Flags, Input, Memory, MemoryAccess, Operand, Region, State, Target};

use crate::case::{Case, instruction};
use crate::processor::{self, MEMORY, MEMORY_BYTES, Snapshot, TAKEN, flag_bits};
use crate::random::Random;
use crate::{Failures, cases_per_form, encode, forms};

/// What a meaning says of one case.
enum Prediction {
    /// The words of the state afterwards, and in each the bits that are left open.
    State { words: Vec<u128>, open: Vec<u128> },
    /// It reaches past the end of memory.
    Fault,
}

/// The forms that claim to need no feature run by themselves, on as old a processor as there is to be had.
pub fn check(target: Target) {
    [false, true].into_iter().for_each(|extended| check_forms(target, extended));
}

fn check_forms(target: Target, extended: bool) {
    let (mut failures, mut trials) = (Failures::new(target), Vec::new());
    for (id, form) in forms(target).filter(|(_, form)| form.meaning.is_some() && form.features.is_empty() != extended) {
        let (mut random, wanted) = (Random::for_form(form), cases_per_form(32));
        let cases = (0..40 * wanted).map(|_| Case::new(target, id, &mut random));
        let before = trials.len();
        trials.extend(cases.filter_map(|case| Some((predict(target, &case)?, case))).take(wanted));
        let completed = trials[before..].iter().filter(|(prediction, _)| !matches!(prediction, Prediction::Fault));
        if completed.count() < wanted / 8 {
            failures.add(&instruction(target, id, &mut random), "the meaning faults on nearly every case");
        }
    }

    for ((prediction, case), actual) in
        trials.iter().zip(processor::run(target, extended, trials.iter().map(|(_, case)| case)))
    {
        let (stopped_at, state) = (actual[actual.len() - 1], || describe(case));
        match prediction {
            Prediction::Fault if stopped_at == 0 => {}
            Prediction::Fault => failures.add(&case.inst, &format!("does not fault past the end of memory{}", state())),
            Prediction::State { .. } if stopped_at == 0 => failures.add(&case.inst, &format!("faults{}", state())),
            Prediction::State { words, open } => {
                if let Some(at) = (0..words.len()).find(|&at| (words[at] ^ actual[at]) & !open[at] != 0) {
                    let (name, actual, predicted) = (Snapshot::name_of_word(at), actual[at], words[at]);
                    failures.add(&case.inst, &format!("{name} is {actual:#x}, not {predicted:#x}{}", state()));
                }
            }
        }
    }
    failures.assert_none();
}

fn describe(case: &Case) -> String {
    let value = |operand: &Operand| match *operand {
        Operand::Reg(reg) => Some(format!("{:#x}", case.before.get(reg))),
        Operand::Mem(address) => {
            let offset = case.address(address).wrapping_sub(MEMORY).min(MEMORY_BYTES as u64);
            Some(format!("{:02x?}", &case.before.memory[offset as usize..]))
        }
        _ => None,
    };
    let values: Vec<String> = case.inst.operands.iter().filter_map(value).collect();
    format!("\n    from operands {}, flags {:#x}, x87 {:x?}", values.join(" "), case.before.flags, case.before.x87)
}

/// `None` where the meaning claims nothing: it says that the instruction may trap, or leaves the model.
fn predict(target: Target, case: &Case) -> Option<Prediction> {
    let choices = Cell::new(0u32);
    let run = |pattern: u128| {
        let chooser = |_| pattern.rotate_left(choices.replace(choices.get() + 1));
        Some(evaluate(target, case, &Concrete::choosing(&chooser))?.map(|after| after.words()))
    };
    let Some(words) = run(0)? else { return Some(Prediction::Fault) };
    let mut open = vec![0; words.len()];
    if choices.get() > 0 {
        for pattern in [u128::MAX, 0x6a09_e667_f3bc_c908_b2fb_1366_ea95_7d3e] {
            let other = run(pattern)??;
            (0..words.len()).for_each(|at| open[at] |= words[at] ^ other[at]);
        }
    }
    Some(Prediction::State { words, open })
}

/// The state afterwards, or `Some(None)` after an access past the end of memory.
fn evaluate(target: Target, case: &Case, domain: &dyn Domain) -> Option<Option<Snapshot>> {
    let (form, before) = (target.isa().form(case.inst.form), &case.before);
    let (outputs, inputs) = case.inst.operands.split_at(form.outputs.len());
    let place = |address: u64| Input::Place { address: domain.int(64, address.into()), region: Region::Program };
    let input = |operand: &Operand| match *operand {
        Operand::Reg(reg) => Input::Bits(domain.int(reg.bank().bits(), before.get(reg))),
        Operand::Imm(value) => Input::Bits(domain.int(64, value as u128)),
        Operand::Cond(cond) => Input::Bits(domain.int(downright_isa::Cond::BITS, cond.0.into())),
        Operand::Mem(address) => place(case.address(address)),
        Operand::Symbol(_, addend) => place(case.symbol.wrapping_add(addend as u64)),
        Operand::Target(_) => Input::Target,
    };
    let [negative, zero, carry, overflow, parity] = flag_bits(target).map(|bit| domain.truth(before.flags & bit != 0));
    let mut state = State::new(Flags { negative, zero, carry, overflow, parity });
    state.x87 = before.x87.iter().map(|&value| domain.int(80, value)).collect();
    let mut memory = Window { bytes: before.memory, overrun: false, unmodelled: false };

    let results = form.run(&inputs.iter().map(input).collect::<Vec<_>>(), &mut state, &mut memory)?;
    if memory.unmodelled || Concrete::holds(state.faulted) {
        return None;
    }
    let mut after = before.clone();
    for (output, result) in outputs.iter().zip(results) {
        let Operand::Reg(reg) = *output else { unreachable!("an output is a register") };
        after.set(reg, Concrete::value(result));
    }
    let Flags { negative, zero, carry, overflow, parity } = state.flags;
    let flags = [negative, zero, carry, overflow, parity].into_iter().zip(flag_bits(target));
    after.flags = flags.map(|(flag, bit)| Concrete::value(flag) * bit).sum();
    after.x87 = state.x87.into_iter().map(Concrete::value).collect();
    after.memory = memory.bytes;
    let length = encode(target, &case.inst).bytes.len() as u64;
    after.stopped_at = if state.taken.is_some_and(Concrete::holds) { TAKEN } else { length };
    Some((!memory.overrun).then_some(after))
}

/// The memory of one case.
struct Window {
    bytes: [u8; MEMORY_BYTES],
    overrun: bool,
    /// Whether an access started elsewhere, or lacked the alignment that it asked for.
    unmodelled: bool,
}

impl Window {
    fn reach(&mut self, address: Bits, width: u32, access: MemoryAccess) -> &mut [u8] {
        let address = Concrete::value(address) as u64;
        let start = address.wrapping_sub(MEMORY).min(MEMORY_BYTES as u64) as usize;
        self.unmodelled |= start == MEMORY_BYTES || !address.is_multiple_of(access.align.bytes());
        let reached = self.bytes.get_mut(start..start + width as usize / 8);
        self.overrun |= reached.is_none();
        reached.unwrap_or_default()
    }
}

impl<'d> Memory<'d> for Window {
    fn load(&mut self, address: Bits<'d>, width: u32, access: MemoryAccess) -> Bits<'d> {
        let bytes = self.reach(address, width, access);
        address.domain.int(width, bytes.iter().rev().fold(0, |high, &byte| high << 8 | u128::from(byte)))
    }

    fn store(&mut self, address: Bits<'d>, value: Bits<'d>, access: MemoryAccess) {
        let bytes = self.reach(address, value.width(), access);
        bytes.copy_from_slice(&Concrete::value(value).to_le_bytes()[..bytes.len()]);
    }

    fn fence(&mut self, _: Ordering) {}
}
