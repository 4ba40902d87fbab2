//! The extensions of the base instruction sets that a function may use.

use downright_ir::{Attribute, AttributeSet};
use serde::{Deserialize, Serialize};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
    pub struct Features: u16 {
        /// Vectors may be kept in vector registers. Both targets have them unless a function says otherwise, and no
        /// form asks for it.
        const VECTORS = 1 << 0;
        const SSSE3 = 1 << 1;
        const SSE41 = 1 << 2;
        const SSE42 = 1 << 3;
        const POPCNT = 1 << 4;
        const LZCNT = 1 << 5;
        const BMI1 = 1 << 6;
        const BMI2 = 1 << 7;
        const LSE = 1 << 8;
    }
}

impl Features {
    const SSE4: Self = Self::SSSE3.union(Self::SSE41).union(Self::SSE42);
    const LEVEL_2: Self = Self::SSE4.union(Self::POPCNT);
    const LEVEL_3: Self = Self::LEVEL_2.union(Self::LZCNT).union(Self::BMI1).union(Self::BMI2);

    /// Those of a function with these attributes. Of processors' names it knows only the levels of x86-64: clang
    /// spells out the features of any other.
    pub fn of(attributes: &AttributeSet) -> Self {
        let mut features = Self::VECTORS
            | match attributes.string("target-cpu") {
                Some("x86-64-v2") => Self::LEVEL_2,
                Some("x86-64-v3" | "x86-64-v4") => Self::LEVEL_3,
                _ => Self::empty(),
            };
        let mut is_soft = attributes.string("use-soft-float") == Some("true");
        for mention in attributes.string("target-features").unwrap_or_default().split(',') {
            match mention.split_at_checked(1) {
                Some((sign, "soft-float")) => is_soft |= sign == "+",
                Some(("+", name)) => features |= Self::named(name).0,
                Some(("-", name)) => features -= Self::named(name).1,
                _ => {}
            }
        }
        if is_soft || attributes.has(Attribute::NOIMPLICITFLOAT) { features - Self::VECTORS } else { features }
    }

    /// What turning a feature on brings, and what turning it off takes away.
    fn named(name: &str) -> (Self, Self) {
        let alone = |feature| (feature, feature);
        match name {
            "sse" => (Self::empty(), Self::VECTORS | Self::SSE4),
            "sse2" => (Self::VECTORS, Self::VECTORS | Self::SSE4),
            "sse3" => (Self::empty(), Self::SSE4),
            "ssse3" => (Self::SSSE3, Self::SSE4),
            "sse4.1" => (Self::SSSE3 | Self::SSE41, Self::SSE41 | Self::SSE42),
            "sse4.2" => (Self::SSE4, Self::SSE42),
            "avx" | "avx2" | "avx512f" => (Self::SSE4, Self::empty()),
            "popcnt" => alone(Self::POPCNT),
            "lzcnt" => alone(Self::LZCNT),
            "bmi" => alone(Self::BMI1),
            "bmi2" => alone(Self::BMI2),
            "fp-armv8" => (Self::empty(), Self::VECTORS),
            "neon" => alone(Self::VECTORS),
            "lse" => alone(Self::LSE),
            _ => alone(Self::empty()),
        }
    }
}
