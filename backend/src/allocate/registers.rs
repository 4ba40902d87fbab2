//! The physical registers of both banks, numbered so that a set of them is one word.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub, SubAssign};

use downright_isa::{Bank, Reg, Registers};

const PER_BANK: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Physical(u8);

impl Physical {
    pub const COUNT: usize = 2 * PER_BANK as usize;

    pub fn of(reg: Reg) -> Self {
        Self((reg.bank() as u32 * PER_BANK + reg.index()) as u8)
    }

    pub fn reg(self) -> Reg {
        Reg::new(self.bank(), u32::from(self.0) % PER_BANK)
    }

    pub fn bank(self) -> Bank {
        if u32::from(self.0) < PER_BANK { Bank::General } else { Bank::Vector }
    }

    pub fn index(self) -> usize {
        usize::from(self.0) % Self::COUNT
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Set(u64);

impl Set {
    pub const EMPTY: Self = Self(0);

    pub fn bank(bank: Bank) -> Self {
        Self::within(bank, u32::MAX)
    }

    /// The registers of one bank, with a bit for each index.
    pub fn within(bank: Bank, bits: u32) -> Self {
        Self(u64::from(bits) << (bank as u32 * PER_BANK))
    }

    pub fn bits(self, bank: Bank) -> u32 {
        (self.0 >> (bank as u32 * PER_BANK)) as u32
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn has_several(self) -> bool {
        self.0 & self.0.wrapping_sub(1) != 0
    }

    pub fn contains(self, reg: Physical) -> bool {
        self.0 >> reg.index() & 1 != 0
    }

    /// How many of the set come before this register.
    pub fn rank(self, reg: Physical) -> usize {
        (self.0 & ((1 << reg.index()) - 1)).count_ones() as usize
    }

    /// The lowest, which has the shortest encodings.
    pub fn first(self) -> Option<Physical> {
        (self.0 != 0).then(|| Physical(self.0.trailing_zeros() as u8))
    }

    /// Those that are also in `better`, unless there are none.
    pub fn prefer(self, better: impl Into<Self>) -> Self {
        Some(self & better.into()).filter(|both| !both.is_empty()).unwrap_or(self)
    }

    /// Those that are not in `worse`, unless there are none.
    pub fn shun(self, worse: Self) -> Self {
        self.prefer(self - worse)
    }

    pub fn iter(mut self) -> impl Iterator<Item = Physical> {
        std::iter::from_fn(move || self.first().inspect(|_| self.0 &= self.0 - 1))
    }
}

impl From<Physical> for Set {
    fn from(reg: Physical) -> Self {
        Self(1 << reg.index())
    }
}

impl From<Option<Physical>> for Set {
    fn from(reg: Option<Physical>) -> Self {
        reg.map_or(Self::EMPTY, Self::from)
    }
}

impl<T: Into<Self>> BitAnd<T> for Set {
    type Output = Self;

    fn bitand(self, other: T) -> Self {
        Self(self.0 & other.into().0)
    }
}

impl<T: Into<Self>> BitOr<T> for Set {
    type Output = Self;

    fn bitor(self, other: T) -> Self {
        Self(self.0 | other.into().0)
    }
}

impl<T: Into<Self>> Sub<T> for Set {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        Self(self.0 & !other.into().0)
    }
}

impl<T: Into<Self>> BitOrAssign<T> for Set {
    fn bitor_assign(&mut self, other: T) {
        *self = *self | other;
    }
}

impl<T: Into<Self>> SubAssign<T> for Set {
    fn sub_assign(&mut self, other: T) {
        *self = *self - other;
    }
}

/// The registers that one function may use.
pub(super) struct Machine {
    pub allocatable: Set,
    /// Those that cost no saving.
    pub caller_saved: Set,
    pub lost_in_calls: Set,
}

impl Machine {
    pub fn new(registers: &Registers, keeps_frame_pointer: bool, has_wide_values: bool) -> Self {
        let set = |regs: &[Reg]| regs.iter().fold(Set::EMPTY, |set, &reg| set | Physical::of(reg));
        let caller_saved = set(registers.caller_saved);
        let reserved = keeps_frame_pointer.then(|| Physical::of(registers.frame_pointer));
        let allocatable = (caller_saved | set(registers.callee_saved)) - reserved;
        // A callee keeps only part of a vector register, which is not enough for a value that fills one.
        let partly_saved = if has_wide_values { allocatable & Set::bank(Bank::Vector) } else { Set::EMPTY };
        Self { allocatable, caller_saved, lost_in_calls: caller_saved | partly_saved }
    }
}
