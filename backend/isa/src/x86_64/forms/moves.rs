//! Moves, extensions, conditional moves and atomics.

use downright_ir::Ordering;

use super::integer::{difference, sum};
use super::{SIZES, WORDS};
use crate::x86_64::fields::Link;
use crate::x86_64::registers::{RAX, RDX};
use crate::x86_64::table::{Arg, Kind, Opcode, Site, Table};

pub fn add(table: &mut Table) {
    moves(table);
    extensions(table);
    conditionals(table);
    atomics(table);
}

fn moves(table: &mut Table) {
    table
        .entry(&["zero", "i32"], Opcode::new(0x31), &[Arg::reg(32).at(Site::Both).written()])
        .spelled("xor")
        .costs(1)
        .means(|cpu| {
            let (zero, never) = (cpu.machine.domain.int(32, 0), cpu.machine.domain.truth(false));
            cpu.set_flags(zero, never, never);
            cpu.write(0, zero);
        });
    for (width, ty) in SIZES {
        let (reg, mem) = (Arg::reg(width), Arg::mem(width));
        for (opcode, args) in [(0x88, [mem.written(), reg]), (0xc6, [mem.written(), Arg::imm(width.min(32))])] {
            table.entry(&["mov", ty], Opcode::paired(opcode, width), &args).costs(1).means(|cpu| cpu.copy());
        }
    }
    for (width, ty) in WORDS {
        let reg = Arg::reg(width);
        let with_simm32 = (width == 64).then_some(0xc7);
        for (opcode, args, cost) in [
            (Opcode::sized(0x89, width), [Arg::rm(width).written(), reg], 1),
            (Opcode::sized(0x8b, width), [reg.written(), Arg::mem(width)], 1),
            (
                Opcode { with_simm32, ..Opcode::sized(0xb8, width) },
                [reg.at(Site::Opcode).written(), Arg::imm(width)],
                1 + width / 32,
            ),
        ] {
            table.entry(&["mov", ty], opcode, &args).costs(cost).means(|cpu| cpu.copy());
        }
        table.entry(&["lea", ty], Opcode::sized(0x8d, width), &[reg.written(), Arg::mem(0)]).means(|cpu| {
            cpu.write(0, cpu.whole(1).low(cpu.width(0)));
        });
    }
    let slot = Arg::new(Kind::Symbol(Link::RexGotPcRelX), Site::Rm, 64);
    table
        .entry(&["mov", "got"], Opcode::sized(0x8b, 64), &[Arg::reg(64).written(), slot])
        .costs(1)
        .means(|cpu| cpu.copy());
}

fn extensions(table: &mut Table) {
    for (from, from_ty) in SIZES.into_iter().take(3) {
        for source in [Arg::rm(from), Arg::mem(from)] {
            if from < 32 {
                let args = [Arg::reg(32).written(), source];
                table.entry(&["movzx", from_ty], Opcode::new(0x0fb6 + u32::from(from / 16)), &args).costs(1).means(
                    |cpu| {
                        let value = cpu.read(1).zext(32);
                        cpu.write(0, value);
                    },
                );
            }
            for (width, ty) in WORDS.into_iter().filter(|&(width, _)| width > from) {
                let (opcode, mnemonic) =
                    if from == 32 { (0x63, "movsxd") } else { (0x0fbe + u32::from(from / 16), "movsx") };
                table
                    .entry(&["movsx", from_ty, ty], Opcode::sized(opcode, width), &[Arg::reg(width).written(), source])
                    .spelled(mnemonic)
                    .costs(1)
                    .means(|cpu| cpu.copy());
            }
        }
    }
    for (width, ty, mnemonic) in [(16, "i16", "cwd"), (32, "i32", "cdq"), (64, "i64", "cqo")] {
        let args = [Arg::hidden(RDX, width).written(), Arg::hidden(RAX, width)];
        table.entry(&["cdq", ty], Opcode::sized(0x99, width), &args).spelled(mnemonic).means(|cpu| {
            let (value, width) = (cpu.read(1), cpu.width(1));
            cpu.write(0, value.sext(2 * width).extract(width, width));
        });
    }
}

fn conditionals(table: &mut Table) {
    table.entry(&["set"], Opcode::new(0x0f90), &[Arg::rm(8).written(), Arg::COND]).means(|cpu| {
        let holds = cpu.holds(1);
        cpu.write(0, holds.zext(8));
    });
    for (width, ty) in WORDS {
        for source in [Arg::rm(width), Arg::mem(width)] {
            let args = [Arg::reg(width).updated(), source, Arg::COND];
            table.entry(&["cmov", ty], Opcode::sized(0x0f40, width), &args).means(|cpu| {
                let (kept, moved) = cpu.read_pair();
                let value = cpu.holds(2).select(moved, kept);
                cpu.write(0, value);
            });
        }
    }
}

fn atomics(table: &mut Table) {
    for (width, ty) in SIZES {
        let (mem, reg) = (Arg::mem(width).updated(), Arg::reg(width));
        let locked = |opcode| Opcode::paired(opcode, width).prefix(Opcode::LOCK);
        table.entry(&["xchg", ty], Opcode::paired(0x86, width), &[mem, reg.updated()]).costs(30).means(|cpu| {
            cpu.locked = true;
            let (old, new) = cpu.read_pair();
            cpu.write(0, new);
            cpu.write(1, old);
        });
        table.entry(&["xadd", ty], locked(0x0fc0), &[mem, reg.updated()]).spelled("lock xadd").costs(30).means(|cpu| {
            let (old, addend) = cpu.read_pair();
            let new = sum(cpu, old, addend, None);
            cpu.write(0, new);
            cpu.write(1, old);
        });
        let args = [mem, reg, Arg::hidden(RAX, width).updated()];
        table.entry(&["cmpxchg", ty], locked(0x0fb0), &args).spelled("lock cmpxchg").costs(30).means(|cpu| {
            let ((old, new), expected) = (cpu.read_pair(), cpu.read(2));
            difference(cpu, expected, old, None);
            cpu.write(0, old.equals(expected).select(new, old));
            // The accumulator is written only on failure, so even at 32 bits its upper half is not cleared.
            cpu.machine.output(old);
        });
    }
    // Total store order gives every weaker fence for nothing, so any instruction will do as one.
    table
        .entry(&["barrier"], Opcode::new(0x90), &[])
        .spelled("nop")
        .means(|cpu| cpu.machine.memory.fence(Ordering::AcqRel));
    table
        .entry(&["mfence"], Opcode::new(0x0faef0), &[])
        .costs(30)
        .means(|cpu| cpu.machine.memory.fence(Ordering::SeqCst));
}
