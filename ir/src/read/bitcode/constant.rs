//! Spells constants, constant expressions and inline assembly.

use num_bigint::{BigInt, BigUint};
use rustc_apfloat::ieee::Single;
use rustc_apfloat::{Float, FloatConvert};

use super::attributes::range;
use super::function::Body;
use super::stream::{Record, signed};
use super::types::{Shape, Type, braces};
use super::writer::{Opcode, Operand, Writer, comma, put, when};
use super::{damaged, entry, unknown, words};
use crate::limits::MAX_NESTING;
use crate::read::cursor::Parsed;
use crate::spelling::Quoted;
use crate::{Error, FloatFormat};

mod code {
    pub const NULL: u64 = 2;
    pub const UNDEF: u64 = 3;
    pub const INTEGER: u64 = 4;
    pub const WIDE_INTEGER: u64 = 5;
    pub const FLOAT: u64 = 6;
    pub const AGGREGATE: u64 = 7;
    pub const STRING: u64 = 8;
    pub const C_STRING: u64 = 9;
    pub const BINARY: u64 = 10;
    pub const CAST: u64 = 11;
    pub const PLAIN_GEP: u64 = 12;
    pub const SELECT: u64 = 13;
    pub const EXTRACT_ELEMENT: u64 = 14;
    pub const INSERT_ELEMENT: u64 = 15;
    pub const SHUFFLE: u64 = 16;
    pub const COMPARE: u64 = 17;
    pub const RESIZING_SHUFFLE: u64 = 19;
    pub const INBOUNDS_GEP: u64 = 20;
    pub const BLOCK_ADDRESS: u64 = 21;
    pub const DATA: u64 = 22;
    pub const GEP_WITH_MARKED_INDEX: u64 = 24;
    pub const UNARY: u64 = 25;
    pub const POISON: u64 = 26;
    pub const DSO_LOCAL_EQUIVALENT: u64 = 27;
    pub const NO_CFI: u64 = 29;
    pub const ASSEMBLY: u64 = 30;
    pub const GEP_WITH_RANGE: u64 = 31;
    pub const GEP: u64 = 32;
    pub const PTRAUTH: u64 = 33;
    pub const PTRAUTH_WITH_SYMBOL: u64 = 34;
}

impl Writer<'_> {
    pub fn constant(&mut self, ty: &Type, mut record: Record) -> Parsed<()> {
        match (record.code, &ty.shape) {
            (code::UNDEF, _) => put!(self, "undef"),
            (code::POISON, _) => put!(self, "poison"),
            (code::NULL, Shape::Integer(bits)) => self.integer(*bits, 0)?,
            (code::NULL, Shape::Float(format)) => self.float(*format, [0, 0])?,
            (code::NULL, Shape::Pointer) => put!(self, "null"),
            (code::NULL, _) => put!(self, "zeroinitializer"),
            (code::INTEGER, Shape::Integer(bits)) => self.integer(*bits, signed(record.field()?))?,
            (code::WIDE_INTEGER, Shape::Integer(bits)) => put!(self, format_args!("{}", wide_integer(record, *bits)?)),
            (code::FLOAT, Shape::Float(format)) => self.float(*format, record.optional())?,
            (code::STRING, _) => put!(self, format_args!("c{}", Quoted(&record.string()))),
            (code::C_STRING, _) => put!(self, format_args!("c{}", Quoted(&[record.string(), vec![0]].concat()))),
            (code::DATA, _) => self.data(ty, record)?,
            (code::ASSEMBLY, _) => self.assembly(record)?,
            _ if self.depth == MAX_NESTING => {
                return Err(Error::unsupported(0, format_args!("nesting more than {MAX_NESTING} deep")).into());
            }
            _ => {
                self.depth += 1;
                self.compound(ty, record)?;
                self.depth -= 1;
            }
        }
        Ok(())
    }

    #[inline]
    fn integer(&mut self, bits: u64, value: i64) -> Parsed<()> {
        match bits {
            1 => put!(self, if value & 1 == 1 { "true" } else { "false" }),
            _ => put!(self, value),
        }
        Ok(())
    }

    fn float(&mut self, format: FloatFormat, [first, second]: [u64; 2]) -> Parsed<()> {
        match format {
            FloatFormat::Half => put!(self, format_args!("0xH{first:04X}")),
            FloatFormat::BFloat => put!(self, format_args!("0xR{first:04X}")),
            FloatFormat::Single => put!(self, format_args!("0x{:016X}", widen(first as u32))),
            FloatFormat::Double => put!(self, format_args!("0x{first:016X}")),
            FloatFormat::X87 => put!(self, format_args!("0xK{first:016X}{second:04X}")),
            FloatFormat::Quad => put!(self, format_args!("0xL{first:016X}{second:016X}")),
            FloatFormat::PpcDoubleDouble => put!(self, format_args!("0xM{first:016X}{second:016X}")),
        }
        Ok(())
    }

    /// An array or vector of plain numbers.
    fn data(&mut self, ty: &Type, record: Record) -> Parsed<()> {
        let element = self.module.types.member(ty, 0)?;
        self.members(ty, record, |writer, number| {
            put!(writer, element, " ");
            match element.shape {
                Shape::Float(format) => writer.float(format, [number, 0]),
                Shape::Integer(bits @ 1..=64) => writer.integer(bits, (number << (64 - bits)) as i64 >> (64 - bits)),
                _ => Err(damaged("an array of numbers has another type")),
            }
        })
    }

    fn members(&mut self, ty: &Type, record: Record, member: impl Fn(&mut Self, u64) -> Parsed<()>) -> Parsed<()> {
        let (open, close) = match ty.shape {
            Shape::Struct { packed, .. } => braces(packed),
            Shape::Vector { .. } => ("<", ">"),
            _ => ("[", "]"),
        };
        put!(self, open);
        for (index, field) in record.enumerate() {
            put!(self, comma(index));
            member(self, field)?;
        }
        put!(self, close);
        Ok(())
    }

    fn assembly(&mut self, mut record: Record) -> Parsed<()> {
        let [_type, flags] = record.fields()?;
        put!(self, "asm ", when(flags & 1, "sideeffect "), when(flags & 2, "alignstack "));
        put!(self, when(flags & 4, "inteldialect "), when(flags & 8, "unwind "));
        for index in 0..2 {
            let length = record.field()?;
            let bytes = (0..length).map(|_| Ok(record.field()? as u8)).collect::<Parsed<Vec<_>>>()?;
            put!(self, comma(index), format_args!("{}", Quoted(&bytes)));
        }
        Ok(())
    }

    /// A constant that has others inside it.
    fn compound(&mut self, ty: &Type, mut record: Record) -> Parsed<()> {
        match record.code {
            code::AGGREGATE => self.members(ty, record, |writer, id| writer.operands("", [id], ""))?,
            code::INTEGER | code::WIDE_INTEGER | code::FLOAT => {
                let lane = self.module.types.member(ty, 0)?;
                put!(self, "splat (", lane, " ");
                self.constant(lane, record)?;
                put!(self, ")");
            }
            code::CAST => {
                let [cast, _type, operand] = record.fields()?;
                put!(self, words::CASTS.get(cast)?, " (", self.absolute(operand)?, " to ", ty, ")");
            }
            code::BINARY => {
                let ([operator, left, right], [flags]) = (record.fields()?, record.optional());
                put!(self, Opcode(words::operator(operator, self.module.types.holds_floats(ty)?)?, flags));
                self.operands("(", [left, right], ")")?;
            }
            code::UNARY => {
                put!(self, words::UNARY_OPERATORS.get(record.field()?)?);
                self.operands(" (", record, ")")?;
            }
            code::COMPARE => {
                let [_type, left, right, predicate] = record.fields()?;
                let (keyword, predicate) = words::comparison(predicate)?;
                put!(self, keyword, " ", predicate);
                self.operands(" (", [left, right], ")")?;
            }
            code::SELECT => self.operands("select (", record, ")")?,
            code::EXTRACT_ELEMENT => self.operands("extractelement (", record.skip(1).step_by(2), ")")?,
            code::INSERT_ELEMENT => {
                let [vector, lane, _type, index] = record.fields()?;
                self.operands("insertelement (", [vector, lane, index], ")")?;
            }
            code::SHUFFLE => self.operands("shufflevector (", record, ")")?,
            code::RESIZING_SHUFFLE => self.operands("shufflevector (", record.skip(1), ")")?,
            code::PTRAUTH | code::PTRAUTH_WITH_SYMBOL => self.operands("ptrauth (", record, ")")?,
            code::DSO_LOCAL_EQUIVALENT => put!(self, "dso_local_equivalent ", Operand(record.fields::<2>()?[1])),
            code::NO_CFI => put!(self, "no_cfi ", Operand(record.fields::<2>()?[1])),
            code::BLOCK_ADDRESS => self.block_address(record)?,
            code::PLAIN_GEP | code::INBOUNDS_GEP | code::GEP_WITH_MARKED_INDEX | code::GEP_WITH_RANGE | code::GEP => {
                self.constant_address(record)?
            }
            other => return Err(unknown("kind of constant", other)),
        }
        Ok(())
    }

    fn operands(&mut self, open: &str, ids: impl IntoIterator<Item = u64>, close: &str) -> Parsed<()> {
        put!(self, open);
        for (index, id) in ids.into_iter().enumerate() {
            put!(self, comma(index), self.absolute(id)?);
        }
        put!(self, close);
        Ok(())
    }

    fn constant_address(&mut self, mut record: Record) -> Parsed<()> {
        let element = self.ty(record.field()?)?;
        let flags = match record.code {
            code::PLAIN_GEP => 0,
            code::INBOUNDS_GEP => 1,
            code::GEP_WITH_MARKED_INDEX => record.field()? & 1,
            _ => record.field()?,
        };
        put!(self, Opcode("getelementptr", flags));
        if record.code == code::GEP_WITH_RANGE {
            let bits = record.field()?;
            put!(self, "inrange(", range(&mut record, bits)?.as_str(), ") ");
        }
        put!(self, "(", element);
        self.operands(", ", record.skip(1).step_by(2), ")")
    }

    /// The block's name is in its function, which may come later.
    fn block_address(&mut self, mut record: Record) -> Parsed<()> {
        let [_type, function, block] = record.fields()?;
        if !self.out.labels.contains_key(&function) {
            let labels = Body::read(self.module, function)?.names(self.module, self.globals.values.len())?.labels;
            self.out.labels.insert(function, labels);
        }
        let label = entry(&self.out.labels[&function], block, "block")?.clone();
        put!(self, "blockaddress(", Operand(function), ", %", &label, ")");
        Ok(())
    }
}

/// An integer from its 64-bit words, lowest first.
pub(super) fn wide_integer(words: impl Iterator<Item = u64>, bits: u64) -> Parsed<BigInt> {
    let bytes = Vec::from_iter(words.flat_map(|word| signed(word).to_le_bytes()));
    let value = BigInt::from(BigUint::from_bytes_le(&bytes));
    if bits > crate::Type::MAX_INT_BITS.into() {
        return Err(Error::unsupported(0, format_args!("an integer of {bits} bits")).into());
    }
    match value.bits() {
        used if used < bits => Ok(value),
        used if used == bits => Ok(value - (BigInt::from(1) << bits)),
        _ => Err(damaged("an integer is wider than its type")),
    }
}

/// Text spells a `float` as the `double` of the same value. A NaN keeps its payload, signalling or not.
fn widen(bits: u32) -> u64 {
    let single = Single::from_bits(bits.into());
    if single.is_nan() {
        return u64::from(bits >> 31) << 63 | f64::INFINITY.to_bits() | u64::from(bits & 0x7f_ffff) << 29;
    }
    let double: rustc_apfloat::ieee::Double = single.convert(&mut false).value;
    double.to_bits() as u64
}
