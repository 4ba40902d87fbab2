//! Runs instructions on the host, or under QEMU, through `runner.c`.

use std::fs::{self, File};
use std::process::Command;

use downright_ir::FloatFormat;
use downright_isa::{Bank, Reg, Target};

use crate::case::Case;
use crate::encode;
use crate::link::link;
use crate::random::Random;

/// Where the first case's code lies, and how much room each has.
const CODE: u64 = 0x3000_0000;
const CODE_BYTES: usize = 64;
/// Where a branch goes, from the start of its case.
pub const TAKEN: u64 = 32;
/// The memory that a case may touch. The page after it is unmapped.
pub const MEMORY: u64 = 0x2001_0000 - MEMORY_BYTES as u64;
pub const MEMORY_BYTES: usize = 64;
const X87_REGISTERS: usize = 8;

/// All that an instruction can see or change.
#[derive(Clone)]
pub struct Snapshot {
    general: [u128; 32],
    vector: [u128; 32],
    /// The flags register, as the processor lays it out.
    pub flags: u128,
    /// Top last.
    pub x87: Vec<u128>,
    pub memory: [u8; MEMORY_BYTES],
    /// Where the processor stopped, from the start of the instruction. It is 0 after a fault.
    pub stopped_at: u64,
}

/// The bits of the negative, zero, carry, overflow and parity flags. AArch64 has no parity.
pub fn flag_bits(target: Target) -> [u128; 5] {
    match target {
        Target::X86_64 => [1 << 7, 1 << 6, 1, 1 << 11, 1 << 2],
        Target::AArch64 => [1 << 31, 1 << 30, 1 << 29, 1 << 28, 0],
    }
}

impl Snapshot {
    pub fn random(target: Target, random: &mut Random) -> Self {
        let noise = random.bits() | 1;
        let spread =
            |index: usize| noise.wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835).rotate_left(index as u32);
        let x87_depth = if target == Target::X86_64 { 3 } else { 0 };
        Self {
            general: std::array::from_fn(|index| spread(index) >> 64),
            vector: std::array::from_fn(|index| spread(index + 32)),
            flags: flag_bits(target).into_iter().filter(|_| random.one_in(2)).sum(),
            x87: (0..x87_depth).map(|_| random.float(FloatFormat::X87)).collect(),
            memory: std::array::from_fn(|index| spread(index + 64) as u8),
            stopped_at: 0,
        }
    }

    /// The zero register lies beyond the others.
    pub fn get(&self, reg: Reg) -> u128 {
        let bank = if reg.bank() == Bank::General { &self.general } else { &self.vector };
        bank.get(reg.index() as usize).copied().unwrap_or(0)
    }

    pub fn set(&mut self, reg: Reg, value: u128) {
        let bank = if reg.bank() == Bank::General { &mut self.general } else { &mut self.vector };
        if let Some(register) = bank.get_mut(reg.index() as usize) {
            *register = value & crate::random::mask(reg.bank().bits());
        }
    }

    /// The words of `struct state` in `runner.c`.
    pub fn words(&self) -> Vec<u128> {
        let mut x87 = [0; X87_REGISTERS];
        x87.iter_mut().zip(self.x87.iter().rev()).for_each(|(word, &value)| *word = value);
        let memory: Vec<u128> = self.memory.as_chunks().0.iter().map(|&bytes| u128::from_le_bytes(bytes)).collect();
        let rest = [self.flags, self.x87.len() as u128, self.stopped_at.into()];
        [&self.general[..], &self.vector, &x87, &memory, &rest].concat()
    }

    pub fn name_of_word(index: usize) -> String {
        match index {
            ..32 => format!("general register {index}"),
            32..64 => format!("vector register {}", index - 32),
            64..72 => format!("st({})", index - 64),
            72..76 => format!("memory at {:#x}", MEMORY as usize + 16 * (index - 72)),
            _ => ["the flags", "the depth of the x87 stack", "where it stopped"][index - 76].into(),
        }
    }
}

pub fn succeed(command: &mut Command) {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
}

/// The [words](Snapshot::words) of the state after each case.
pub fn run<'c>(target: Target, extended: bool, cases: impl ExactSizeIterator<Item = &'c Case>) -> Vec<Vec<u128>> {
    let (count, mut batch) = (cases.len(), Vec::new());
    for (start, case) in (CODE..).step_by(CODE_BYTES).zip(cases) {
        let mut code = link(target, encode(target, &case.inst), start, case.symbol);
        // `hlt`, or `udf`.
        code.resize(CODE_BYTES, if target == Target::X86_64 { 0xf4 } else { 0 });
        batch.extend_from_slice(&code);
        case.before.words().iter().for_each(|word| batch.extend_from_slice(&word.to_le_bytes()));
    }

    let folder = tempfile::tempdir().unwrap();
    let [runner, input, output] = ["runner", "input", "output"].map(|name| folder.path().join(name));
    let layout =
        [("CODE", CODE), ("CODE_BYTES", CODE_BYTES as u64), ("MEMORY", MEMORY), ("MEMORY_BYTES", MEMORY_BYTES as u64)];
    succeed(
        Command::new(format!("{}-linux-gnu-gcc", target.name()))
            .args(layout.map(|(name, value)| format!("-D{name}={value}UL")))
            .args(["-O1", "-static", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/machine/runner.c"), "-o"])
            .arg(&runner),
    );
    let mut command = Command::new(&runner);
    if target.name() != std::env::consts::ARCH {
        command = Command::new(format!("qemu-{}", target.name()));
        // The Cortex-A53 has nothing beyond ARMv8.0. The A76 has LSE, but no SVE to change how signals save registers.
        let arm = if extended { "cortex-a76" } else { "cortex-a53" };
        command.args(["-cpu", if target == Target::AArch64 { arm } else { "max" }]).arg(&runner);
    }
    fs::write(&input, batch).unwrap();
    succeed(command.stdin(File::open(input).unwrap()).stdout(File::create(&output).unwrap()));

    let results = fs::read(output).unwrap();
    let words =
        |record: &[u8]| record[CODE_BYTES..].as_chunks().0.iter().map(|&bytes| u128::from_le_bytes(bytes)).collect();
    results.chunks(results.len() / count).map(words).collect()
}
