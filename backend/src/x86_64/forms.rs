//! The instructions that hand-written sequences use, looked up once.

use downright_isa::{Field, FormId, Target};

/// The form of this name whose inputs are, letter by letter, a `r`egister, `m`emory, an `i`mmediate or an`o`ther kind.
pub(super) fn find(name: &str, inputs: &str) -> FormId {
    let letter = |field: &Field| match field {
        Field::Reg(_) => 'r',
        Field::Mem(_) => 'm',
        Field::Imm(_) => 'i',
        _ => 'o',
    };
    let mut named = Target::X86_64.isa().forms_named(name);
    named.find(|(_, form)| form.inputs.iter().map(letter).eq(inputs.chars())).expect("the table has the form").0
}

macro_rules! forms {
    ($($field:ident $name:literal $inputs:literal,)*) => {
        pub(super) struct Forms { $(pub $field: FormId,)* }

        impl Forms {
            pub fn new() -> Self {
                Self { $($field: find($name, $inputs),)* }
            }
        }
    };
}

forms! {
    copy "mov.i64" "r",
    load "mov.i64" "m",
    store "mov.i64" "mr",
    copy_word "mov.i32" "r",
    load_word "mov.i32" "m",
    store_word "mov.i32" "mr",
    load_double "movs.double" "m",
    store_double "movs.double" "mr",
    copy_vector "movaps" "r",
    load_vector "movups" "m",
    store_vector "movups" "mr",
    zero "zero.i32" "",
    constant "mov.i32" "i",
    load_distance "movsx.i32.i64" "m",
    lea "lea.i64" "m",
    add "add.i64" "rr",
    add_immediate "add.i64" "ri",
    sub "sub.i64" "rr",
    sub_immediate "sub.i64" "ri",
    push "push" "r",
    pop "pop" "",
    leave "leave" "",
    ret "ret" "",
    endbr64 "endbr64" "",
    nop "nop" "i",
    branch "j" "oo",
    short_branch "j.short" "oo",
    jump "jmp" "o",
    short_jump "jmp.short" "o",
}

/// The ways to call, or to jump in place of a call.
pub(super) struct Transfers {
    pub symbol: FormId,
    pub got: FormId,
    pub register: FormId,
    pub untracked: FormId,
}

impl Transfers {
    pub fn new(mnemonic: &str) -> Self {
        let [symbol, got, register, untracked] = [("symbol", "o"), ("got", "o"), ("reg", "r"), ("notrack", "r")]
            .map(|(kind, inputs)| find(&format!("{mnemonic}.{kind}"), inputs));
        Self { symbol, got, register, untracked }
    }
}
