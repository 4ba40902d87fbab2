//! The liberties that may be taken with each instruction after selection.

use std::sync::OnceLock;

use downright_isa::{Cond, Field, Form, FormId, Target};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::target;

/// What an instruction does with the flags.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flags {
    Keeps,
    /// Sets them from its operands alone, and does nothing else.
    Compares,
    /// As `Compares`, of one register with zero.
    Tests,
    /// Leaves in them the sign of its result, and whether that is zero.
    Describes,
    Unknown,
}

#[derive(Clone, Copy)]
pub(crate) struct Traits {
    /// It touches neither the flags nor memory that changes, so it can run again in place of a reload.
    pub repeatable: bool,
    /// Its first two inputs may change places, if any condition that it has is inverted too.
    pub commutes: bool,
    /// For each of its first two inputs, the form that reads that one from memory.
    pub from_memory: [Option<FormId>; 2],
    pub flags: Flags,
    pub width: u8,
}

pub(crate) struct Forms {
    traits: Vec<Traits>,
    /// A bit for each condition that asks only about the sign, or about zero.
    result_conditions: u16,
}

impl Forms {
    pub fn of(target: Target) -> &'static Self {
        static FORMS: [OnceLock<Forms>; Target::ALL.len()] = [const { OnceLock::new() }; _];
        FORMS[target as usize].get_or_init(|| Self::new(target))
    }

    fn new(target: Target) -> Self {
        let (forms, liberties) = (target.isa().forms(), target::sequences(target).liberties());
        let mut foldable = FxHashMap::<&str, SmallVec<[(FormId, &Form); 6]>>::default();
        let mut traits = Vec::with_capacity(forms.len());
        for (id, form) in (0..).map(FormId).zip(forms) {
            let stem = form.name.split('.').next().unwrap_or_default();
            let is_among = |stems: &[&str]| stems.contains(&stem);
            let has_address = form.inputs.iter().any(|field| matches!(field, Field::Mem(_)));
            let repeatable = if has_address { liberties.addresses } else { liberties.constants };
            traits.push(Traits {
                repeatable: repeatable.contains(&form.name.as_str()),
                commutes: matches!(form.inputs[..], [Field::Reg(_), Field::Reg(_), ..])
                    && is_among(liberties.commutative),
                from_memory: [None; 2],
                flags: match form.inputs[..] {
                    [Field::Reg(_)] if is_among(liberties.compare) => Flags::Tests,
                    _ if is_among(liberties.compare) => Flags::Compares,
                    _ if is_among(liberties.describe_result) => Flags::Describes,
                    _ if is_among(liberties.keep_flags) => Flags::Keeps,
                    _ => Flags::Unknown,
                },
                width: form.width as u8,
            });
            if is_among(liberties.foldable) {
                foldable.entry(&form.name).or_default().push((id, form));
            }
        }
        for namesakes in foldable.values() {
            for &(id, form) in namesakes {
                traits[usize::from(id.0)].from_memory = [0, 1].map(|input| {
                    namesakes.iter().find(|(_, other)| differs_by_load(form, other, input)).map(|&(other, _)| other)
                });
            }
        }
        let asks = |(index, name): (usize, &&str)| u16::from(liberties.result_conditions.contains(name)) << index;
        Self { traits, result_conditions: target.isa().conditions().iter().enumerate().map(asks).sum() }
    }

    pub fn traits(&self, form: FormId) -> Traits {
        self.traits[usize::from(form.0)]
    }

    /// Whether the condition needs only the flags of [`Flags::Describes`].
    pub fn asks_of_result(&self, cond: Cond) -> bool {
        self.result_conditions >> cond.0 & 1 != 0
    }
}

/// Whether `other` has the operands of `form`, but for an address in place of the register at `input`.
fn differs_by_load(form: &Form, other: &Form, input: usize) -> bool {
    let agree = |(index, pair): (usize, (&Field, &Field))| match pair {
        (Field::Reg(_), Field::Mem(_)) => index == input,
        (Field::Reg(bank), Field::Reg(other)) => index != input && bank == other,
        (Field::Imm(field), Field::Imm(other)) => index != input && field.name == other.name,
        (Field::Fixed(reg), Field::Fixed(other)) => index != input && reg == other,
        (Field::Cond, Field::Cond) => index != input,
        _ => false,
    };
    input < form.inputs.len()
        && form.outputs == other.outputs
        && form.inputs.len() == other.inputs.len()
        && form.inputs.iter().zip(&other.inputs).enumerate().all(agree)
}
