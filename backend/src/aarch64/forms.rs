//! The instructions that hand-written sequences use, looked up once.

use downright_isa::{Bank, Field, FormId, Target};

use crate::target::Pairing;

/// The form of this name whose last input is an immediate, or is none.
fn find(name: &str, immediate: bool) -> FormId {
    let mut named = Target::AArch64.isa().forms_named(name);
    let found = named.find(|(_, form)| matches!(form.inputs.last(), Some(Field::Imm(_))) == immediate);
    found.unwrap_or_else(|| panic!("aarch64 has no form {name}")).0
}

pub(super) fn pairings() -> [Pairing; 4] {
    let sizes = [
        ("i32", Bank::General, 4),
        ("i64", Bank::General, 8),
        ("double", Bank::Vector, 8),
        ("fp128", Bank::Vector, 16),
    ];
    sizes.map(|(ty, bank, bytes)| {
        let [singles, pairs] =
            [["ldr", "str"], ["ldp", "stp"]].map(|stems| stems.map(|stem| find(&format!("{stem}.{ty}"), false)));
        let [Field::Mem(mode)] = Target::AArch64.isa().form(pairs[0]).inputs[..] else {
            unreachable!("a load takes an address")
        };
        Pairing { bank, bytes, singles, pairs, mode }
    })
}

macro_rules! forms {
    (plain: $($plain:ident $plain_name:literal),*; immediate: $($immediate:ident $name:literal),*;) => {
        pub(super) struct Forms { $(pub $plain: FormId,)* $(pub $immediate: FormId,)* }

        impl Forms {
            pub fn new() -> Self {
                Self { $($plain: find($plain_name, false),)* $($immediate: find($name, true),)* }
            }
        }
    };
}

forms! {
    plain:
    mov "mov.i64", orr_vector "orr.fp128", add "add.i64",
    ldr "ldr.i64", str "str.i64", ldr_d "ldr.double", str_d "str.double", ldr_q "ldr.fp128", str_q "str.fp128",
    mov_w "mov.i32", ldr_w "ldr.i32", str_w "str.i32", ldrsw "ldrs.i32",
    stp "stp.i64", ldp "ldp.i64", stp_pre "stp.pre.i64", ldp_post "ldp.post.i64",
    stp_d "stp.double", ldp_d "ldp.double", stp_pre_d "stp.pre.double", ldp_post_d "ldp.post.double",
    adrp "adrp", add_lo12 "add.lo12", adrp_got "adrp.got", ldr_got "ldr.got",
    thread_pointer "mrs.tpidr", add_tprel_hi12 "add.tprel_hi12", add_tprel_lo12 "add.tprel_lo12",
    adrp_gottprel "adrp.gottprel", ldr_gottprel "ldr.gottprel",
    adrp_tlsdesc "adrp.tlsdesc", ldr_tlsdesc "ldr.tlsdesc", add_tlsdesc "add.tlsdesc", blr_tlsdesc "blr.tlsdesc",
    b "b", b_symbol "b.symbol", bl "bl", br "br", blr "blr", ret "ret", b_cond "b.cond", tbz "tbz", tbnz "tbnz",
    cbz_w "cbz.i32", cbnz_w "cbnz.i32", cbz_x "cbz.i64", cbnz_x "cbnz.i64",
    trap "brk.trap", debug_trap "brk.debug", isb "isb", nop "nop",
    bti_c "bti.c", bti_j "bti.j", paciasp "paciasp", autiasp "autiasp", xpaclri "xpaclri";
    immediate:
    movz "movz.i64", movk "movk.i64", add_imm "add.i64", sub_imm "sub.i64", and_imm "and.i64",
    add_extended "add.uxtx.i64", sub_extended "sub.uxtx.i64", cmp_extended "cmp.uxtx.i64";
}
