//! All that lies outside a function on one run: its arguments, the memory it is given, and what its callees do.
//!
//! Each part is made up when a run first asks for it, and then kept, so that the other side meets the same.

use std::collections::BTreeMap;
use std::rc::Rc;

use downright_ir::semantics::Promises;
use downright_ir::{FloatFormat, Type};

use crate::solver::edgy;

const BUFFER_BYTES: u64 = 1 << 16;
/// Where in a buffer a pointer starts, so that there is room before it.
const BUFFER_START: u64 = 256;

/// An object that both sides know.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Buffer(usize),
    Global(Box<[u8]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// Sign-extended, for a wider type. For a pointer it is null.
    Bits(u128),
    Poison,
    /// Into the buffer of this number.
    Pointer(usize, u64),
}

#[derive(Clone, Copy, Debug)]
pub struct Buffer {
    pub size: u64,
    pub is_constant: bool,
    /// Whether nothing but the one pointer leads to it, so that callees neither see nor change it.
    pub is_private: bool,
    /// Whether no one looks at it once the function has returned.
    pub is_scratch: bool,
}

impl Buffer {
    pub fn is_small(self) -> bool {
        self.size < BUFFER_BYTES
    }
}

/// What one call of an unknown function does.
#[derive(Clone, Debug)]
pub struct Reply {
    pub result: Vec<Input>,
    /// Whether all the memory that it can reach has new contents afterwards.
    pub scribbles: bool,
}

#[derive(Clone)]
pub struct Scenario {
    random: fastrand::Rng,
    /// From 0, where all values are tiny and all pointers are sound, upwards.
    boldness: u32,
    /// Values that a failed proof suggests: those to use first, each with its width, and others.
    pub planned: Vec<(u32, u128)>,
    dictionary: Rc<[u128]>,
    latest: u128,
    pub may_alias: bool,
    pub may_scribble: bool,
    pub arguments: Vec<Vec<Input>>,
    pub buffers: Vec<Buffer>,
    /// In the order of their addresses.
    globals: Vec<Box<[u8]>>,
    /// By the era, which counts the calls that have scribbled, and by the place and the offset. Pointers take 8 bytes,
    /// and all else 1.
    pub contents: BTreeMap<(usize, Place, u64), Input>,
    /// By the callee, and by the arguments or else the number of the call.
    pub replies: BTreeMap<(String, String), Reply>,
    /// The call after this many does not return.
    pub calls: usize,
    /// What the target takes for each of its choices.
    pub choice: u128,
}

impl Scenario {
    pub fn new(seed: u64, boldness: u32, dictionary: Rc<[u128]>) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        Self {
            calls: if boldness > 1 && random.u32(..4) == 0 { random.usize(..3) } else { 24 },
            choice: if boldness > 0 && random.bool() { random.u128(..) } else { 0 },
            may_alias: boldness > 0 && random.bool(),
            may_scribble: boldness > 0 && random.bool(),
            random,
            boldness,
            planned: Vec::new(),
            dictionary,
            latest: 0,
            arguments: Vec::new(),
            buffers: Vec::new(),
            globals: Vec::new(),
            contents: BTreeMap::new(),
            replies: BTreeMap::new(),
        }
    }

    /// True once in so many times, if the scenario is that bold.
    pub fn dares(&mut self, boldness: u32, odds: u32) -> bool {
        self.boldness >= boldness && self.random.u32(..odds) == 0
    }

    pub fn address(&mut self, place: &Place) -> u64 {
        match place {
            Place::Buffer(number) => (*number as u64 + 1) << 24,
            Place::Global(name) => {
                let at = self.globals.iter().position(|known| known == name).unwrap_or(self.globals.len());
                self.globals.extend((at == self.globals.len()).then(|| name.clone()));
                (1 << 44) + ((at as u64) << 32)
            }
        }
    }

    /// A value that usually keeps its promises. A pointer that `is_private` gets a buffer that no other does.
    pub fn input(&mut self, ty: Type, promises: &Promises, is_private: bool) -> Input {
        if !promises.is_defined && self.dares(3, 6) {
            return Input::Poison;
        }
        if ty.is_pointer() {
            return self.pointer(promises, is_private);
        }
        let range = promises.ranges.first().and_then(|ranges| ranges.first());
        let bits = self.bits(ty);
        let within = |&(low, high): &(i128, i128)| {
            Some(bits.checked_rem(high.wrapping_sub(low) as u128 & mask(ty))?.wrapping_add_signed(low))
        };
        Input::Bits(range.and_then(within).unwrap_or(bits) & mask(ty))
    }

    fn bits(&mut self, ty: Type) -> u128 {
        let (width, random) = (ty.bits().min(128), &mut self.random);
        let planned = self.planned.iter().position(|planned| planned.0 == width);
        let known =
            random.choice(self.dictionary.iter()).map_or(0, |known| known.wrapping_add_signed(random.i128(-2..=2) / 2));
        self.latest = match (random.u32(..4), ty.float_format()) {
            _ if let Some(at) = planned => self.planned.remove(at).1,
            _ if self.boldness == 0 => random.u128(..4),
            (0, _) => known,
            (1 | 2, Some(format)) if format.mantissa_bits().is_some() => float(random, format),
            (1, _) => random.u128(..10),
            _ => edgy(random, width, self.latest),
        };
        // Arithmetic on other encodings of `x86_fp80` is not modelled.
        let has_exponent = u128::from(self.latest >> 64 & 0x7fff != 0);
        mask(ty) & if ty == Type::FP80 { self.latest & !(1 << 63) | has_exponent << 63 } else { self.latest }
    }

    fn pointer(&mut self, promises: &Promises, is_private: bool) -> Input {
        if promises.dereferenceable == 0 && !promises.is_nonnull && self.dares(1, 6) {
            return Input::Bits(0);
        }
        let shared = Vec::from_iter((0..self.buffers.len()).filter(|&at| !self.buffers[at].is_private));
        let align = promises.align.bytes().min(1 << 12);
        let shift = if self.dares(2, 3) { self.random.u64(..5) << self.random.u32(..4) } else { 0 };
        let shift = shift.next_multiple_of(align);
        if self.may_alias
            && !is_private
            && self.random.bool()
            && let Some(&number) = self.random.choice(&shared)
        {
            return Input::Pointer(number, if self.buffers[number].is_small() { 0 } else { BUFFER_START } + shift);
        }
        let least = promises.dereferenceable.max(promises.dereferenceable_or_null).min(1 << 23);
        let (offset, size) = match self.dares(2, 3) {
            true => (shift, shift + least.max(self.random.u64(..3) << self.random.u32(..4))),
            false => (BUFFER_START.max(align) + shift, BUFFER_BYTES + least),
        };
        let is_constant = !is_private && self.dares(2, 8);
        self.buffers.push(Buffer { size, is_constant, is_private, is_scratch: false });
        Input::Pointer(self.buffers.len() - 1, offset)
    }

    /// The entry of [`Scenario::contents`] that covers a byte, with its offset.
    pub fn cell(&self, era: usize, place: &Place, offset: u64) -> Option<(u64, Input)> {
        let mut nearby =
            self.contents.range((era, place.clone(), offset.saturating_sub(7))..=(era, place.clone(), offset));
        nearby
            .find(|&(key, input)| key.2 == offset || matches!(input, Input::Pointer(..)))
            .map(|(key, &input)| (key.2, input))
    }

    /// Decides the bytes of a value in memory, but for those that are decided.
    pub fn decide(&mut self, era: usize, place: &Place, offset: u64, ty: Type) {
        let open =
            Vec::from_iter((0..u64::from(ty.bits() / 8)).filter(|at| self.cell(era, place, offset + at).is_none()));
        let value = match open.len() {
            0 => return,
            8 if ty.is_pointer() => self.pointer(&Promises::default(), false),
            _ if ty.is_pointer() => Input::Bits(0),
            _ => Input::Bits(self.bits(ty)),
        };
        match value {
            Input::Bits(bits) => {
                let byte = |at: u64| ((era, place.clone(), offset + at), Input::Bits(bits >> (8 * (at % 16)) & 0xff));
                self.contents.extend(open.into_iter().map(byte));
            }
            _ => _ = self.contents.insert((era, place.clone(), offset), value),
        }
    }
}

fn mask(ty: Type) -> u128 {
    crate::terms::mask(ty.bits())
}

/// A zero, an infinity, a NaN, or a number of ordinary size.
fn float(random: &mut fastrand::Rng, format: FloatFormat) -> u128 {
    let (exponent_bits, fraction_bits) = (format.exponent_bits(), format.bits() - 1 - format.exponent_bits());
    let bias = (1 << (exponent_bits - 1)) - 1;
    let exponent = [0, 2 * bias + 1, bias, bias + random.u128(..12), bias - random.u128(..4)][random.usize(..5)];
    let fraction = [0, 1 << (fraction_bits - 1), random.u128(..1 << fraction_bits)][random.usize(..3)];
    (u128::from(random.bool()) << exponent_bits | exponent) << fraction_bits | fraction
}
