//! What attributes and metadata promise about a value, and what breaking each promise does.

use super::data::{is_aligned, is_dereferenceable};
use super::{Bits, Float, Halt, Run, Scalar, World};
use crate::{Align, Attribute, AttributeSet, MetadataId, MetadataOperand, Module, Name};

/// The words of `nofpclass`, each with its bits in the mask of `llvm.is.fpclass`.
const CLASSES: [(&str, u32); 16] = [
    ("all", 0x3ff),
    ("nan", 0x3),
    ("snan", 0x1),
    ("qnan", 0x2),
    ("inf", 0x204),
    ("ninf", 0x4),
    ("pinf", 0x200),
    ("norm", 0x108),
    ("nnorm", 0x8),
    ("pnorm", 0x100),
    ("sub", 0x90),
    ("nsub", 0x10),
    ("psub", 0x80),
    ("zero", 0x60),
    ("nzero", 0x20),
    ("pzero", 0x40),
];

/// The value is poison unless it has the right class, range or alignment. Breaking any other promise is undefined
/// behaviour.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Promises {
    pub is_defined: bool,
    pub is_nonnull: bool,
    pub align: Align,
    pub dereferenceable: u64,
    pub dereferenceable_or_null: u64,
    /// The value lies in one range of each list. A range may wrap, and leaves out its end.
    pub ranges: Vec<Vec<(i128, i128)>>,
    excluded_classes: u32,
}

impl Promises {
    /// The keywords of the attributes, and the kinds of metadata, that are read here.
    pub const NAMES: &[&str] =
        &["noundef", "nonnull", "align", "dereferenceable", "dereferenceable_or_null", "range", "nofpclass"];

    /// Adds what the attributes of a parameter or result say.
    pub fn with(mut self, module: &Module, set: &AttributeSet) -> Run<Self> {
        self.is_defined |= set.has(Attribute::NOUNDEF);
        self.is_nonnull |= set.has(Attribute::NONNULL);
        self.align = self.align.max(set.align.unwrap_or_default());
        if let Some(layout) = set.pointee.filter(|_| set.has(Attribute::BYVAL)).and_then(|ty| module.layout(ty)) {
            self.dereferenceable = self.dereferenceable.max(layout.size);
        }
        for text in &set.others {
            if let Some((name, rest)) = text.split_once('(') {
                let words: Vec<_> = rest.split([' ', ',', ')']).filter(|word| !word.is_empty()).collect();
                self.add_attribute(name, &words).ok_or_else(|| Halt::unmodelled(format!("the attribute `{text}`")))?;
            }
        }
        Ok(self)
    }

    fn add_attribute(&mut self, name: &str, words: &[&str]) -> Option<()> {
        let number = |word: &str| match word {
            "true" | "false" => Some((word == "true").into()),
            _ => word.parse().ok(),
        };
        let class =
            |word: &str| CLASSES.iter().find(|class| class.0 == word).map(|class| class.1).or(word.parse().ok());
        match (name, words) {
            ("range", &[_, low, high]) => self.add("range", &[number(low)?, number(high)?]),
            ("nofpclass", _) => words.iter().try_for_each(|word| self.add(name, &[class(word)?.into()])),
            ("dereferenceable" | "dereferenceable_or_null", &[bytes]) => self.add(name, &[number(bytes)?]),
            _ => (!Self::NAMES.contains(&name)).then_some(()),
        }
    }

    /// Adds what an instruction's attachments say.
    pub fn with_metadata(mut self, module: &Module, attachments: &[(Name, MetadataId)]) -> Run<Self> {
        for &(kind, node) in attachments.iter().filter(|attached| Self::NAMES.contains(&module.name(attached.0))) {
            let number = |member| if let MetadataOperand::Int(number) = member { Some(number) } else { None };
            let numbers = module.metadata.tuple(node).and_then(|members| members.into_iter().map(number).collect());
            let added = numbers.and_then(|numbers: Vec<_>| self.add(module.name(kind), &numbers));
            added.ok_or_else(|| Halt::unmodelled(format!("this form of `!{}`", module.name(kind))))?;
        }
        Ok(self)
    }

    pub(super) fn add(&mut self, name: &str, numbers: &[i128]) -> Option<()> {
        match (name, numbers) {
            ("noundef", []) => self.is_defined = true,
            ("nonnull", []) => self.is_nonnull = true,
            ("align", &[bytes]) => self.align = self.align.max(Align::new(bytes.try_into().ok()?)?),
            ("dereferenceable", &[bytes]) => self.dereferenceable = self.dereferenceable.max(bytes.try_into().ok()?),
            ("dereferenceable_or_null", &[bytes]) => {
                self.dereferenceable_or_null = self.dereferenceable_or_null.max(bytes.try_into().ok()?);
            }
            ("range", _) => self.ranges.push(numbers.as_chunks().0.iter().map(|&[low, high]| (low, high)).collect()),
            ("nofpclass", &[mask]) => self.excluded_classes |= mask as u32,
            _ => return None,
        }
        Some(())
    }

    /// Holds a value to the promises.
    pub fn keep<'d>(&self, world: &mut dyn World<'d>, lanes: &mut [Scalar<'d>]) -> Run<()> {
        let domain = world.domain();
        for lane in lanes {
            *lane = lane.poisoned_if(!self.admits(*lane));
            if self.is_defined || self.dereferenceable > 0 || self.dereferenceable_or_null > 0 {
                world.require(!lane.poison, "poison where `noundef` or `dereferenceable` is promised")?;
                world.rely_on(lane.bits)?;
            }
            for (bytes, may_be_null) in [(self.dereferenceable, false), (self.dereferenceable_or_null, true)] {
                if bytes > 0 && lane.ty.is_pointer() {
                    let holds = is_dereferenceable(world, *lane, domain.int(64, bytes.into()))?;
                    let holds = holds | domain.truth(may_be_null) & lane.bits.is(0);
                    world.require(holds, "a pointer is not as `dereferenceable` as is promised")?;
                }
            }
        }
        Ok(())
    }

    fn admits<'d>(&self, Scalar { ty, bits, .. }: Scalar<'d>) -> Bits<'d> {
        let mut holds = bits.domain.truth(true);
        if ty.is_pointer() {
            holds = is_aligned(bits, self.align) & if self.is_nonnull { !bits.is(0) } else { holds };
        }
        let number = |number: i128| bits.domain.int(128, number as u128).sext(bits.width());
        let within = |&(low, high): &(i128, i128)| (bits - number(low)).ult(number(high) - number(low));
        for ranges in self.ranges.iter().filter(|_| ty.is_int()) {
            holds = holds & ranges.iter().map(within).fold(bits.domain.truth(false), |any, this| any | this);
        }
        if let Some(format) = ty.float_format().filter(|_| self.excluded_classes != 0 && ty.mantissa_bits().is_some()) {
            let excluded =
                (0..).zip(classes(bits.as_float(format))).filter(|(at, _)| self.excluded_classes >> at & 1 == 1);
            holds = excluded.fold(holds, |holds, (_, is_of_class)| holds & !is_of_class);
        }
        holds
    }
}

/// Whether a float is of each class, in the order of their bits.
fn classes(float: Float<'_>) -> [Bits<'_>; 10] {
    let (negative, zero, infinite) = (float.sign(), float.is_zero(), float.is_infinite());
    let exponent =
        float.bits.extract(float.format.bits() - 1 - float.format.exponent_bits(), float.format.exponent_bits());
    let (subnormal, normal) = (exponent.is(0) & !zero, !exponent.is(0) & !(!exponent).is(0));
    [
        float.is_signalling(),
        float.is_nan() & !float.is_signalling(),
        negative & infinite,
        negative & normal,
        negative & subnormal,
        negative & zero,
        !negative & zero,
        !negative & subnormal,
        !negative & normal,
        !negative & infinite,
    ]
}
