//! Moves bits between values of different shapes: casts between widths, bitcasts, and packing for memory and calls.

use std::collections::VecDeque;

use downright_ir::padding::{LIMB_BITS, container};
use downright_ir::{Flags, Op, Type, Value};

use super::parts::{is_legal, limb_type};
use super::{Legaliser, Values};

/// `width` bits of a legal integer, from bit `low` up.
#[derive(Clone, Copy)]
struct Field {
    word: Value,
    low: u32,
    width: u32,
}

/// A string of bits, written at the high end and read from the low end. Zeros follow its end.
///
/// A value read from it depends only on the limbs and lanes that it overlaps, so poison spreads no further than it
/// does in a `bitcast`.
#[derive(Default)]
pub struct BitString(VecDeque<Field>);

impl BitString {
    /// Drops the next `count` bits.
    pub fn skip(&mut self, mut count: u32) {
        while let Some(field) = self.take(count) {
            count -= field.width;
        }
    }

    /// As many of the next `limit` bits as lie in one word.
    fn take(&mut self, limit: u32) -> Option<Field> {
        let next = self.0.front_mut().filter(|_| limit > 0)?;
        if next.width <= limit {
            return self.0.pop_front();
        }
        let taken = Field { width: limit, ..*next };
        (next.low, next.width) = (next.low + limit, next.width - limit);
        Some(taken)
    }
}

impl Legaliser<'_> {
    /// The bits of scalars or vectors, from the low end.
    pub(super) fn bit_string(&mut self, values: &[Value]) -> BitString {
        let mut bits = BitString::default();
        values.iter().for_each(|&value| self.write(&mut bits, value));
        bits
    }

    fn write(&mut self, bits: &mut BitString, value: Value) {
        let ty = self.ty(value);
        if let Some(words) = self.is_packed(value).then(|| self.words_of(value)).flatten() {
            return bits.0.extend(words.into_iter().map(|(word, width)| Field { word, low: 0, width }));
        }
        if ty.is_vector() {
            return self.parts(value).into_iter().for_each(|lane| self.write(bits, lane));
        }
        let words = match ty {
            _ if ty.is_int() || !is_legal(ty) => self.legal_parts(value),
            Type::FP80 | Type::FP128 => [Op::Low, Op::High].map(|op| self.cast(op, value, Type::I64))[..].into(),
            Type::PTR => [self.cast(Op::PtrToInt, value, Type::I64)][..].into(),
            _ => [self.cast(Op::Bitcast, value, container(ty))][..].into(),
        };
        for (index, word) in (0..).zip(words) {
            let width = (ty.bits() - index * LIMB_BITS).min(LIMB_BITS);
            bits.0.push_back(Field { word: self.settle(word), low: 0, width });
        }
    }

    /// The scalar or vector that the next bits make.
    pub(super) fn read(&mut self, bits: &mut BitString, ty: Type) -> Value {
        if ty.is_vector() {
            return self.build(ty, |this, _, lane| this.read(bits, lane));
        }
        let widths = (0..ty.bits()).step_by(LIMB_BITS as usize).map(|at| (ty.bits() - at).min(LIMB_BITS));
        let words: Values = widths.map(|width| self.read_word(bits, width, limb_type(ty))).collect();
        match ty {
            _ if ty.is_int() || !is_legal(ty) => self.integer(ty, &words),
            Type::FP80 | Type::FP128 => self.compute(Op::Pack, Flags::empty(), ty, &words),
            Type::PTR => self.cast(Op::IntToPtr, words[0], ty),
            _ => self.cast(Op::Bitcast, words[0], ty),
        }
    }

    /// The next `width` bits in a legal integer, with arbitrary bits above them.
    fn read_word(&mut self, bits: &mut BitString, width: u32, ty: Type) -> Value {
        let (mut word, mut at) = (self.constant(ty, 0), 0);
        while let Some(field) = bits.take(width - at) {
            let source = self.ty(field.word);
            let mut value = field.word;
            if field.low > 0 {
                value = self.counted_step("bits_from", value, field.low);
            }
            value = self.resize(value, ty);
            if at + field.width < width && field.low + field.width < source.bits() {
                value = self.counted_step("zero_extend", value, ty.bits() - field.width);
            }
            word = match (at, self.function.constant(word), self.function.constant(value)) {
                (0, ..) => value,
                (_, _, Some(0)) => word,
                (_, Some(0), _) => self.counted_step("bits_to", value, at),
                _ => {
                    let at = self.constant(ty, at.into());
                    self.sized_step("append", &[word, value, at])
                }
            };
            at += field.width;
        }
        word
    }

    /// A step on one word and a number of bits.
    fn counted_step(&mut self, name: &str, word: Value, count: u32) -> Value {
        let count = self.constant(self.ty(word), count.into());
        self.sized_step(name, &[word, count])
    }

    /// The bits of `values`, one after another, cut or zero-extended to `ty`.
    pub(super) fn assemble(&mut self, ty: Type, values: &[Value]) -> Value {
        self.extract(ty, values, 0)
    }

    /// Like [`Legaliser::assemble`], but from bit `low` up.
    pub(super) fn extract(&mut self, ty: Type, values: &[Value], low: u32) -> Value {
        let mut bits = self.bit_string(values);
        bits.skip(low);
        self.read(&mut bits, ty)
    }

    pub(super) fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        if let Some(result) = self.bitcast_registers(value, ty) {
            result
        } else if ty.is_vector() && ty.lanes() == self.ty(value).lanes() {
            self.build(ty, |this, index, lane_type| {
                let lane = this.part(value, index);
                this.cast(Op::Bitcast, lane, lane_type)
            })
        } else {
            self.assemble(ty, &[value])
        }
    }

    pub(super) fn sign_extend(&mut self, value: Value, ty: Type) -> Value {
        let from = self.ty(value);
        let mut limbs = self.legal_parts(value);
        let top = limbs.len() - 1;
        if let padding @ 1.. = container(from).bits() - from.bits() {
            limbs[top] = self.counted_step("sign_extend", limbs[top], padding);
        }
        limbs[top] = self.cast(Op::SExt, limbs[top], limb_type(ty));
        self.extend_limbs(&mut limbs, self.part_count(ty), true);
        self.integer(ty, &limbs)
    }
}
