//! NEON's instructions that move lanes, or change their width.

use downright_ir::semantics::Bits;
use yaxpeax_arm::armv8::a64::Opcode::*;

use super::fields::UIMM4;
use super::integer::give;
use super::neon::{Q, U, extended, registers, two, whole};
use super::part::Part::*;
use super::part::View::{self, Lanes};
use super::part::{RD, RN, W, X, bit_number};
use super::table::Table;
use crate::lanes::{self, INTEGERS};

pub fn define(table: &mut Table) {
    bytes(table);
    for (size, (width, ty)) in (0..).zip(INTEGERS) {
        single_lanes(table, size, width, ty);
        shuffles(table, size << 22, width, ty);
    }
    for (size, &[(width, narrow), (_, wide)]) in (0..).zip(INTEGERS.array_windows()) {
        widths(table, size << 22, width, narrow, wide);
    }
}

fn bytes(table: &mut Table) {
    let [rd, rn, rm] = registers(8);
    (table.add(&["ext"], EXT, 0x6e00_0000, &[rd, rn, rm, Unsigned(&UIMM4, 11)]))
        .means(128, |m| give(m, lanes::window(m.input(0), m.input(1), m.input(2))));
    // An index beyond the table gives 0, or leaves the lane as it was.
    fn look_up<'d>(otherwise: Bits<'d>, table: Bits<'d>, indices: Bits<'d>) -> Bits<'d> {
        lanes::zip(8, otherwise, indices, |old, index| index.is_below(16).select(lanes::lane(8, table, index), old))
    }
    // The price has the indices in it, since they are most often a constant that must be loaded.
    (table.add(&["tbl"], TBL, 0x4e00_0000, &[rd, In(View::Table, RN), rm]).cost(6))
        .means(128, |m| give(m, look_up(m.input(0).like(0), m.input(0), m.input(1))));
    (table.add(&["tbx"], TBX, 0x4e00_1000, &[InOut(whole(8)), In(View::Table, RN), rm]))
        .means(128, |m| give(m, look_up(m.input(0), m.input(1), m.input(2))));
}

fn single_lanes(table: &mut Table, size: u32, width: u32, ty: &'static str) {
    let (bits, copy) = (width as u8, 0x0e00_0400 | 1 << (16 + size));
    let (rd, general) = (Out(whole(width), RD), if width == 64 { X } else { W });
    fn everywhere(lane: Bits) -> Bits {
        Bits::from_lanes(std::iter::repeat_n(lane, 128 / lane.width() as usize))
    }
    (table.add(&["dup", ty], DUP, copy | Q, &[rd, Lane(bits, 17)]).cost(1))
        .means(128, move |m| give(m, everywhere(lanes::lane(width, m.input(0), m.input(1)))));
    (table.add(&["dup", ty], DUP, copy | Q | 1 << 11, &[rd, In(general, RN)]).cost(3))
        .means(128, move |m| give(m, everywhere(m.input(0).low(width))));
    let umov = copy | if width == 64 { Q } else { 0 } | 7 << 11;
    (table.add(&["umov", ty], UMOV, umov, &[Out(general, RD), Lane(bits, 17)]).cost(4))
        .means(128, move |m| give(m, lanes::lane(width, m.input(0), m.input(1))));
    (table.add(&["ins", ty], INS, copy | Q | 3 << 11, &[ChangedLane(bits), In(general, RN)]).cost(3))
        .means(128, move |m| give(m, lanes::with_lane(m.input(0), m.input(1), m.input(2).low(width))));
    table.add(&["ins", ty], INS, copy | Q | U, &[ChangedLane(bits), Lane(bits, 11)]).means(128, move |m| {
        give(m, lanes::with_lane(m.input(0), m.input(1), lanes::lane(width, m.input(2), m.input(3))));
    });
}

fn shuffles(table: &mut Table, size: u32, width: u32, ty: &'static str) {
    let (parts, bits) = (registers(width), 0x4e00_0800 | size);
    for (second, (zip, zip_opcode), (uzp, uzp_opcode)) in
        [(false, ("zip1", ZIP1), ("uzp1", UZP1)), (true, ("zip2", ZIP2), ("uzp2", UZP2))]
    {
        let bits = bits | u32::from(second) << 14;
        (table.add(&[zip, ty], zip_opcode, bits | 3 << 12, &parts))
            .means(128, move |m| give(m, lanes::interleave(width, m.input(0), m.input(1), second)));
        table.add(&[uzp, ty], uzp_opcode, bits | 1 << 12, &parts).means(128, move |m| {
            let all = m.input(0).lanes(width).chain(m.input(1).lanes(width));
            give(m, Bits::from_lanes(all.skip(second.into()).step_by(2)));
        });
    }
    // Each reverses the lanes within groups of its number of bits.
    for (name, opcode, bits, group) in
        [("rev16", REV16, two(1), 16), ("rev32", REV32, two(0) | U, 32), ("rev64", REV64, two(0), 64)]
    {
        if width < group {
            (table.add(&[name, ty], opcode, bits | size, &parts[..2]))
                .means(128, move |m| give(m, lanes::map(group, m.input(0), |lanes| lanes.reverse(width))));
        }
    }
}

/// Each is named for the type of the whole register that it reads.
fn widths(table: &mut Table, size: u32, width: u32, narrow: &'static str, wide: &'static str) {
    let (bits, doubled) = (width as u8, whole(2 * width));
    for (name, opcode, kind, half) in
        [("sshll", SSHLL, 0, 0), ("ushll", USHLL, U, 0), ("sshll2", SSHLL2, Q, 64), ("ushll2", USHLL2, U | Q, 64)]
    {
        let parts = [Out(doubled, RD), In(Lanes(64 + half, bits), RN), Unsigned(bit_number(bits), 16)];
        table.add(&[name, narrow], opcode, 0x0f00_a400 | kind | width << 16, &parts).means(128, move |m| {
            let (lanes, count) = (extended(width, m.input(0).extract(half.into(), 64), kind & U == 0), m.input(1));
            give(m, lanes::map(2 * width, lanes, |lane| lane << count.low(2 * width)));
        });
    }
    (table.add(&["xtn", wide], XTN, two(18) & !Q | size, &[Out(Lanes(64, bits), RD), In(doubled, RN)]))
        .means(128, move |m| give(m, lanes::map(2 * width, m.input(0), |lane| lane.low(width))));
    let parts = [Out(Lanes(64, bits), RD), In(doubled, RN), RightShift(bits)];
    table.add(&["shrn", wide], SHRN, 0x0f00_8400, &parts).means(128, move |m| {
        let count = m.input(1).low(2 * width);
        give(m, lanes::map(2 * width, m.input(0), |lane| lane.lshr(count).low(width)));
    });
}
