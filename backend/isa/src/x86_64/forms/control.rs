//! Branches, and what only calls, frames and thread-locals need.

use crate::x86_64::fields::{Link, NOP_LENGTH};
use crate::x86_64::registers::{RAX, RCX, RDX};
use crate::x86_64::table::{Arg, Kind, Opcode, Site, Table};

const fn target(width: u8) -> Arg {
    Arg::new(Kind::Target, Site::Tail, width)
}

const fn symbol(link: Link, site: Site, width: u8) -> Arg {
    Arg::new(Kind::Symbol(link), site, width)
}

pub fn add(table: &mut Table) {
    for (name, opcode, width) in [(&["j"][..], 0x0f80, 32), (&["j", "short"], 0x70, 8)] {
        table.entry(name, Opcode::new(opcode), &[Arg::COND, target(width)]).means(|cpu| {
            cpu.machine.state.taken = Some(cpu.holds(0));
        });
    }
    table.entry(&["jmp"], Opcode::new(0xe9), &[target(32)]);
    table.entry(&["jmp", "short"], Opcode::new(0xeb), &[target(8)]);
    for (name, untracked, direct, digit) in [("call", "notrack call", 0xe8, 2), ("jmp", "notrack jmp", 0xe9, 4)] {
        let indirect = Opcode::new(0xff).digit(digit);
        table.entry(&[name, "symbol"], Opcode::new(direct), &[symbol(Link::Plt32, Site::Tail, 32)]);
        table.entry(&[name, "got"], indirect, &[symbol(Link::GotPcRelX, Site::Rm, 64)]);
        table.entry(&[name, "reg"], indirect, &[Arg::rm(64)]);
        // Its target needs no `endbr64`.
        table.entry(&[name, "notrack"], indirect.prefix(0x3e), &[Arg::rm(64)]).spelled(untracked);
    }
    for (name, opcode) in
        [("ret", 0xc3), ("leave", 0xc9), ("ud2", 0x0f0b), ("int3", 0xcc), ("lfence", 0x0faee8), ("sfence", 0x0faef8)]
    {
        table.entry(&[name], Opcode::new(opcode), &[]);
    }
    table.entry(&["endbr64"], Opcode::new(0x0f1efa).prefix(0xf3), &[]);
    table.entry(&["pause"], Opcode::new(0x90).prefix(0xf3), &[]);
    let args = [Arg::hidden(RAX, 32).written(), Arg::hidden(RDX, 32).written(), Arg::hidden(RCX, 32)];
    table.entry(&["xgetbv"], Opcode::new(0x0f01d0), &args);
    table.entry(&["rdtsc"], Opcode::new(0x0f31), &args[..2]);
    table.entry(&["nop"], Opcode::new(0x90), &[Arg::new(Kind::Imm(&NOP_LENGTH), Site::Length, 8)]);
    let reg = Arg::reg(64);
    table.entry(&["push"], Opcode::new(0x50), &[reg.at(Site::Opcode)]);
    table.entry(&["pop"], Opcode::new(0x58), &[reg.at(Site::Opcode).written()]);

    let wide = |opcode| Opcode::sized(opcode, 64);
    for (name, offset) in [("thread_pointer", 0), ("stack_guard", 0x28)] {
        let args = [reg.written(), Arg::new(Kind::Thread(offset), Site::Rm, 64)];
        table.entry(&["mov", name], wide(0x8b).prefix(0x64), &args);
    }
    table.entry(&["add", "tpoff"], wide(0x81), &[Arg::rm(64).updated(), symbol(Link::TpOff32, Site::Tail, 32)]);
    table.entry(&["add", "gottpoff"], wide(0x03), &[reg.updated(), symbol(Link::GotTpOff, Site::Rm, 64)]);
    // The linker may rewrite these two as one, and needs their padding to do it.
    table
        .entry(&["lea", "tlsgd"], wide(0x8d).prefix(0x66), &[reg.written(), symbol(Link::TlsGd, Site::Rm, 0)])
        .spelled("data16 lea");
    table
        .entry(&["call", "tlsgd"], wide(0xe8).prefix(0x66).prefix(0x66), &[symbol(Link::Plt32, Site::Tail, 32)])
        .spelled(".byte 0x66, 0x66, 0x48; call");
}
