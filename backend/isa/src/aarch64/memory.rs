//! Loads, stores, barriers, and the addresses of symbols.

use downright_ir::semantics::Bits;
use downright_ir::{Align, Ordering};
use yaxpeax_arm::armv8::a64::Opcode::{self, *};

use super::integer::{give, input};
use super::part::Part::*;
use super::part::View::{self, Scalar};
use super::part::{RA, RD, RN, Specifier, W, WriteBack, X, XSP, scale};
use super::table::Table;
use crate::SymbolUse::{Direct, Got, Special};
use crate::{Machine, MemoryAccess};

static PAGE: Specifier = Specifier::new(275, Direct, "");
static ADD_LO12: Specifier = Specifier::new(277, Direct, ":lo12:");
/// By the logarithm of the size of the access.
static ACCESS_LO12: [Specifier; 5] = [
    Specifier::new(278, Direct, ":lo12:"),
    Specifier::new(284, Direct, ":lo12:"),
    Specifier::new(285, Direct, ":lo12:"),
    Specifier::new(286, Direct, ":lo12:"),
    Specifier::new(299, Direct, ":lo12:"),
];
static GOT_PAGE: Specifier = Specifier::new(311, Got, ":got:");
static GOT_LO12: Specifier = Specifier::new(312, Got, ":got_lo12:");
static GOTTPREL_PAGE: Specifier = Specifier::new(541, Special, ":gottprel:");
static GOTTPREL_LO12: Specifier = Specifier::new(542, Special, ":gottprel_lo12:");
static TPREL_HI12: Specifier = Specifier::new(549, Special, ":tprel_hi12:");
static TPREL_LO12: Specifier = Specifier::new(551, Special, ":tprel_lo12_nc:");
static TLSDESC_PAGE: Specifier = Specifier::new(562, Special, ":tlsdesc:");
static TLSDESC_LOAD: Specifier = Specifier::new(563, Special, ":tlsdesc_lo12:");
static TLSDESC_ADD: Specifier = Specifier::new(564, Special, ":tlsdesc_lo12:");
static TLSDESC_CALL: Specifier = Specifier::new(569, Special, ".tlsdesccall ");

const ADRP_BITS: u32 = 0x9000_0000;
const ADD_BITS: u32 = 0x9100_0000;
const LDR_BITS: u32 = 0xf940_0000;
const PAGE_OFFSET: u128 = 0xfff;

pub fn define(table: &mut Table) {
    for (ty, bits, view, size, load, store) in [
        ("i8", 8, W, 0, ("ldrb", LDRB), ("strb", STRB)),
        ("i16", 16, W, 0x4000_0000, ("ldrh", LDRH), ("strh", STRH)),
        ("i32", 32, W, 0x8000_0000, ("ldr", LDR), ("str", STR)),
        ("i64", 64, X, 0xc000_0000, ("ldr", LDR), ("str", STR)),
        ("half", 16, Scalar(16), 0x4400_0000, ("ldr", LDR), ("str", STR)),
        ("float", 32, Scalar(32), 0x8400_0000, ("ldr", LDR), ("str", STR)),
        ("double", 64, Scalar(64), 0xc400_0000, ("ldr", LDR), ("str", STR)),
        ("fp128", 128, Scalar(128), 0x0480_0000, ("ldr", LDR), ("str", STR)),
    ] {
        loads(table, ["ldr", ty], load, size | 0x3840_0000, view, bits, |value| value);
        stores(table, ty, store, size | 0x3800_0000, view, bits);
    }
    for (ty, bits, load) in [("i8", 8, ("ldrsb", LDRSB)), ("i16", 16, ("ldrsh", LDRSH)), ("i32", 32, ("ldrsw", LDRSW))]
    {
        loads(table, ["ldrs", ty], load, scale(bits) << 30 | 0x3880_0000, X, bits, |value| value.sext(64));
    }
    ordered(table);
    addresses(table);
    pairs(table);
    thread_locals(table);
}

/// An aligned access of up to 64 bits is indivisible.
fn plain(machine: &Machine) -> MemoryAccess {
    if machine.width() <= 64 { MemoryAccess::ordered(Ordering::Monotonic) } else { MemoryAccess::default() }
}

/// An access through `[register, :lo12:symbol]` is modelled only where it reaches the symbol. The linker scales the
/// low bits by the size of the access, so the symbol must be aligned.
fn require_symbol(machine: &mut Machine, register: usize) {
    let address = machine.input(register + 1);
    let scaled = address & (PAGE_OFFSET & !u128::from(machine.width() / 8 - 1));
    machine.fault_if((machine.input(register) + scaled).differs(address));
}

fn loads(
    table: &mut Table,
    [name, ty]: [&'static str; 2],
    (mnemonic, opcode): (&'static str, Opcode),
    encoding: u32,
    view: View,
    bits: u8,
    extend: for<'d> fn(Bits<'d>) -> Bits<'d>,
) {
    let load = move |m: &mut Machine, place| {
        let value = m.load(place, m.width(), plain(m));
        give(m, extend(value));
    };
    (table.add(&[name, ty], opcode, encoding, &[Out(view, RD), Single(bits)]).spelled(mnemonic).cost(4))
        .means(bits, move |m| load(m, 0));
    let parts = [Out(view, RD), PageOffset(&ACCESS_LO12[scale(bits) as usize])];
    table.add(&[name, "lo12", ty], opcode, encoding | 1 << 24, &parts).spelled(mnemonic).cost(4).means(
        bits,
        move |m| {
            require_symbol(m, 0);
            load(m, 1);
        },
    );
}

fn stores(
    table: &mut Table,
    ty: &'static str,
    (mnemonic, opcode): (&'static str, Opcode),
    encoding: u32,
    view: View,
    bits: u8,
) {
    (table.add(&["str", ty], opcode, encoding, &[In(view, RD), Single(bits)]).spelled(mnemonic).cost(4))
        .means(bits, |m| m.store(1, input(m, 0), plain(m)));
    let parts = [In(view, RD), PageOffset(&ACCESS_LO12[scale(bits) as usize])];
    table.add(&["str", "lo12", ty], opcode, encoding | 1 << 24, &parts).spelled(mnemonic).cost(4).means(bits, |m| {
        require_symbol(m, 1);
        m.store(2, input(m, 0), plain(m));
    });
}

fn ordered(table: &mut Table) {
    for (ty, bits, view, (acquire, load), (release, store)) in [
        ("i8", 8, W, ("ldarb", LDARB), ("stlrb", STLRB)),
        ("i16", 16, W, ("ldarh", LDARH), ("stlrh", STLRH)),
        ("i32", 32, W, ("ldar", LDAR), ("stlr", STLR)),
        ("i64", 64, X, ("ldar", LDAR), ("stlr", STLR)),
    ] {
        let size = scale(bits) << 30;
        let access =
            MemoryAccess { align: Align::covering((bits / 8).into()), ..MemoryAccess::ordered(Ordering::SeqCst) };
        let entry = table.add(&["ldar", ty], load, size | 0x08df_fc00, &[Out(view, RD), Base]);
        entry.spelled(acquire).cost(12).means(bits, move |m| {
            let value = m.load(0, m.width(), access);
            give(m, value);
        });
        (table.add(&["stlr", ty], store, size | 0x089f_fc00, &[In(view, RD), Base]).spelled(release).cost(12))
            .means(bits, move |m| m.store(1, input(m, 0), access));
    }
    for (domain, option, ordering, cost) in [("ish", 11, Ordering::SeqCst, 40), ("ishld", 9, Ordering::Acquire, 20)] {
        (table.add(&["dmb", domain], DMB(option), 0xd503_30bf | u32::from(option) << 8, &[Text(domain)]).cost(cost))
            .means(64, move |m| m.memory.fence(ordering));
    }
}

fn addresses(table: &mut Table) {
    let page = |m: &mut Machine| give(m, m.input(0) & !PAGE_OFFSET);
    table.add(&["add", "address"], ADD, ADD_BITS, &[Out(XSP, RD), Sum]).means(64, |m| give(m, m.input(0)));
    table.add(&["adrp"], ADRP, ADRP_BITS, &[Out(X, RD), Symbol(&PAGE)]).means(64, page);
    (table.add(&["add", "lo12"], ADD, ADD_BITS, &[Out(XSP, RD), In(XSP, RN), Symbol(&ADD_LO12)]))
        .means(64, |m| give(m, m.input(0) + (m.input(1) & PAGE_OFFSET)));
    table.add(&["adrp", "got"], ADRP, ADRP_BITS, &[Out(X, RD), Symbol(&GOT_PAGE)]).means(64, page);
    table.add(&["ldr", "got"], LDR, LDR_BITS, &[Out(X, RD), PageOffset(&GOT_LO12)]).cost(4).means(64, |m| {
        require_symbol(m, 0);
        let address = m.load(1, 64, plain(m));
        give(m, address);
    });
}

/// For frames, and for neighbouring accesses.
fn pairs(table: &mut Table) {
    for (ty, bits, view, size) in [
        ("i32", 32, W, 0x2800_0000),
        ("i64", 64, X, 0xa800_0000),
        ("double", 64, Scalar(64), 0x6c00_0000),
        ("fp128", 128, Scalar(128), 0xac00_0000),
    ] {
        let (stored, loaded) = ([In(view, RD), In(view, RA)], [Out(view, RD), Out(view, RA)]);
        let at = |[first, second]: [_; 2], write_back| [first, second, Pair(bits, write_back)];
        table.add(&["stp", ty], STP, size | 0x0100_0000, &at(stored, WriteBack::None));
        table.add(&["ldp", ty], LDP, size | 0x0140_0000, &at(loaded, WriteBack::None));
        table.add(&["stp", "pre", ty], STP, size | 0x0180_0000, &at(stored, WriteBack::Before));
        table.add(&["ldp", "post", ty], LDP, size | 0x00c0_0000, &at(loaded, WriteBack::After));
    }
}

fn thread_locals(table: &mut Table) {
    const TPIDR_EL0: u16 = 0x5e82;
    let add = |specifier| [Out(XSP, RD), In(XSP, RN), Symbol(specifier)];
    table.add(&["mrs", "tpidr"], MRS, 0xd53b_d040, &[Out(X, RD), Implied(TPIDR_EL0), Text("tpidr_el0")]);
    table.add(&["add", "tprel_hi12"], ADD, ADD_BITS | 1 << 22, &add(&TPREL_HI12));
    table.add(&["add", "tprel_lo12"], ADD, ADD_BITS, &add(&TPREL_LO12));
    table.add(&["adrp", "gottprel"], ADRP, ADRP_BITS, &[Out(X, RD), Symbol(&GOTTPREL_PAGE)]);
    table.add(&["ldr", "gottprel"], LDR, LDR_BITS, &[Out(X, RD), PageOffset(&GOTTPREL_LO12)]);
    table.add(&["adrp", "tlsdesc"], ADRP, ADRP_BITS, &[Out(X, RD), Symbol(&TLSDESC_PAGE)]);
    table.add(&["ldr", "tlsdesc"], LDR, LDR_BITS, &[Out(X, RD), PageOffset(&TLSDESC_LOAD)]);
    table.add(&["add", "tlsdesc"], ADD, ADD_BITS, &add(&TLSDESC_ADD));
    table.add(&["blr", "tlsdesc"], BLR, 0xd63f_0000, &[In(X, RN), Marker(&TLSDESC_CALL)]);
}
