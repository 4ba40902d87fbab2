//! Reads integer and float literals.

use num_bigint::{BigInt, BigUint};
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert};
use smallvec::{SmallVec, smallvec};

use super::cursor::{Cursor, Parsed, as_str};
use crate::{FloatFormat, Type};

pub(super) type Limbs = SmallVec<[u64; 2]>;

impl Cursor<'_> {
    /// A decimal literal whose magnitude fits 64 bits, wrapped to that many.
    #[inline]
    pub(super) fn small_integer(&mut self) -> Option<u64> {
        let sign = usize::from(self.peek() == b'-');
        let (magnitude, length) = self.digits(sign)?;
        if matches!(self.rest().get(sign + length), Some(b'.' | b'x')) {
            return None;
        }
        self.advance(sign + length);
        Some(if sign == 1 { magnitude.wrapping_neg() } else { magnitude })
    }

    /// A literal of an integer type. As in LLVM, one that is too large wraps.
    pub(super) fn integer(&mut self, ty: Type) -> Parsed<Limbs> {
        let bits = ty.bits();
        if bits <= 64
            && let Some(value) = self.small_integer()
        {
            return Ok(smallvec![value & u64::MAX >> (64 - bits)]);
        }
        let word = self.peek_word();
        let value = match word {
            _ if word.len() > Type::MAX_INT_BITS as usize || word.contains(&b'_') => None,
            [b'u', b'0', b'x', digits @ ..] => BigUint::parse_bytes(digits, 16).map(BigInt::from),
            // LLVM takes the highest set bit for the sign.
            [b's', b'0', b'x', digits @ ..] => BigUint::parse_bytes(digits, 16).map(|value| match value.bits() {
                0 => BigInt::ZERO,
                width => BigInt::from(value) - (BigInt::from(1) << width),
            }),
            _ => BigInt::parse_bytes(word, 10),
        };
        let value = value.ok_or_else(|| self.expected(&format!("a value of type `{ty}`")))?;
        self.advance(word.len());
        let mut limbs: Limbs = (value & ((BigInt::from(1) << bits) - 1u32)).iter_u64_digits().collect();
        limbs.resize(bits.div_ceil(64) as usize, 0);
        Ok(limbs)
    }

    pub(super) fn float(&mut self, format: FloatFormat) -> Parsed<Limbs> {
        let rest = self.rest();
        let text =
            &rest[..rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count()];
        let bits = float_bits(text, format);
        let bits = bits.ok_or_else(|| self.expected(&format!("a value that `{}` holds exactly", format.keyword())))?;
        self.advance(text.len());
        Ok(if format.bits() > 64 { smallvec![bits as u64, (bits >> 64) as u64] } else { smallvec![bits as u64] })
    }
}

fn float_bits(text: &[u8], format: FloatFormat) -> Option<u128> {
    let hex = |digits: &[u8], bits: usize| {
        let fits = digits.len() * 4 <= bits && digits.iter().all(u8::is_ascii_hexdigit);
        u128::from_str_radix(as_str(digits), 16).ok().filter(|_| fits)
    };
    match (text.strip_prefix(b"0x"), format) {
        (Some([b'H', digits @ ..]), FloatFormat::Half) | (Some([b'R', digits @ ..]), FloatFormat::BFloat) => {
            hex(digits, 16)
        }
        (Some([b'K', digits @ ..]), FloatFormat::X87) if digits.len() == 20 => hex(digits, 80),
        // These two give the low half first.
        (Some([b'L', digits @ ..]), FloatFormat::Quad) | (Some([b'M', digits @ ..]), FloatFormat::PpcDoubleDouble) => {
            Some(hex(digits, 128).filter(|_| digits.len() == 32)?.rotate_left(64))
        }
        (Some(digits), _) => narrow(hex(digits, 64)? as u64, format),
        (None, _) if text.contains(&b'.') => narrow(as_str(text).parse::<f64>().ok()?.to_bits(), format),
        _ => None,
    }
}

/// A double as a float of at most its width, if that loses nothing. A NaN keeps its payload, signalling or not.
fn narrow(double: u64, format: FloatFormat) -> Option<u128> {
    fn convert<To: Float>(double: u64) -> Option<u128>
    where
        Double: FloatConvert<To>,
    {
        if f64::from_bits(double).is_nan() {
            let dropped = Double::PRECISION - To::PRECISION;
            let payload = (double & ((1 << 52) - 1)) >> dropped;
            let bits = u128::from(double >> 63) << (To::BITS - 1) | To::INFINITY.to_bits() | u128::from(payload);
            return (double.trailing_zeros() as usize >= dropped).then_some(bits);
        }
        let mut lossy = false;
        let narrowed: To = Double::from_bits(double.into()).convert(&mut lossy).value;
        (!lossy).then(|| narrowed.to_bits())
    }
    match format {
        FloatFormat::Double => Some(double.into()),
        FloatFormat::Single => convert::<Single>(double),
        FloatFormat::Half => convert::<Half>(double),
        FloatFormat::BFloat => convert::<BFloat>(double),
        _ => None,
    }
}
