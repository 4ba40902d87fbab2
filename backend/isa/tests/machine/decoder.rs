//! Each encoding reads back as the instruction that made it.

use downright_isa::{Base, Inst, Operand, Target};

use crate::case::instruction;
use crate::random::Random;
use crate::{Failures, cases_per_form, display, encode, forms};

/// An access that also moves its base is then unpredictable.
fn names_its_base(inst: &Inst) -> bool {
    let Some(Operand::Mem(address)) = inst.operands.last() else { return false };
    matches!(address.base, Base::Reg(base) if inst.operands.contains(&Operand::Reg(base)))
}

pub fn check(target: Target) {
    let mut failures = Failures::new(target);
    for (id, form) in forms(target) {
        let mut random = Random::for_form(form);
        for _ in 0..cases_per_form(24) {
            let inst = instruction(target, id, &mut random);
            let code = encode(target, &inst);
            match target.isa().decode(&code.bytes, &code.relocations) {
                None if (form.name.contains(".pre.") || form.name.contains(".post.")) && names_its_base(&inst) => {}
                None => failures.add(&inst, "does not decode"),
                Some((_, length)) if length != code.bytes.len() => failures.add(&inst, &format!("has length {length}")),
                Some((decoded, _)) if decoded == inst => {}
                // Two forms may spell the same bytes, as an addition and one that shifts by 0 do.
                Some((decoded, _)) if decoded.form != inst.form && encode(target, &decoded) == code => {}
                Some((decoded, _)) => {
                    failures.add(&inst, &format!("decodes as `{}`: {decoded:?}", display(target, &decoded)));
                }
            }
        }
    }
    failures.assert_none();
}
