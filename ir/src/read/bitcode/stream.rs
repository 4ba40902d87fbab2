//! The bitstream: nested blocks of records, each a code and a list of numbers.
//!
//! Nothing is allocated for a length until the stream has been seen to hold that much.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::damaged;
use crate::read::cursor::Parsed;

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const UNABBREVIATED: u64 = 3;
/// The record that says which kind of block the abbreviations after it are for.
const SET_BLOCK: u64 = 1;
/// A literal takes no bits in a record, so with no limit a short stream could hold any number of fields.
const MAX_ABBREVIATION_FIELDS: u64 = 64;
const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

#[derive(Clone, Copy)]
enum Encoding {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    Char6,
    /// A length, then that many in the next encoding.
    Array,
    Blob,
}

type Abbreviation = Vec<Encoding>;

#[derive(Clone, Copy)]
pub(super) struct Bits<'b> {
    bytes: &'b [u8],
    at: usize,
}

impl<'b> Bits<'b> {
    pub fn new(bytes: &'b [u8]) -> Self {
        Self { bytes, at: 0 }
    }

    fn left(&self) -> u64 {
        (self.bytes.len() * 8).saturating_sub(self.at) as u64
    }

    /// `width` is at most 32.
    #[inline(always)]
    fn fixed(&mut self, width: u32) -> Parsed<u64> {
        let word = match self.bytes.get(self.at / 8..self.at / 8 + 8).and_then(<[u8]>::first_chunk) {
            Some(&bytes) => u64::from_le_bytes(bytes),
            None => self.last_word(width)?,
        };
        let value = word >> (self.at % 8) & ((1 << width) - 1);
        self.at += width as usize;
        Ok(value)
    }

    #[cold]
    fn last_word(&self, width: u32) -> Parsed<u64> {
        let rest = self.bytes.get(self.at / 8..).filter(|_| u64::from(width) <= self.left()).ok_or_else(cut_short)?;
        Ok(rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)))
    }

    /// A number in pieces of `width` bits, whose top bit says that another follows.
    #[inline(always)]
    pub fn variable(&mut self, width: u32) -> Parsed<u64> {
        let (more, mut value, mut shift) = (1 << (width - 1), 0, 0);
        while shift < 64 {
            let piece = self.fixed(width)?;
            value |= (piece & (more - 1)) << shift;
            if piece < more {
                return Ok(value);
            }
            shift += width - 1;
        }
        Err(damaged("a number has more than 64 bits"))
    }

    /// A count of things that take at least a bit each.
    #[inline]
    fn length(&mut self) -> Parsed<u64> {
        Some(self.variable(6)?).filter(|&length| length <= self.left()).ok_or_else(cut_short)
    }

    fn align(&mut self) {
        self.at = self.at.next_multiple_of(32);
    }

    fn take(&mut self, length: u64) -> Parsed<&'b [u8]> {
        self.align();
        let bytes = self.bytes.get(self.at / 8..).and_then(|rest| rest.get(..length as usize)).ok_or_else(cut_short)?;
        self.at += bytes.len() * 8;
        self.align();
        Ok(bytes)
    }

    #[inline(always)]
    fn scalar(&mut self, encoding: Encoding) -> Parsed<u64> {
        match encoding {
            Encoding::Literal(value) => Ok(value),
            Encoding::Fixed(width) => self.fixed(width),
            Encoding::Variable(width) => self.variable(width),
            Encoding::Char6 => Ok(CHAR6[self.fixed(6)? as usize].into()),
            Encoding::Array | Encoding::Blob => Err(bad_abbreviation()),
        }
    }

    fn abbreviation(&mut self) -> Parsed<Abbreviation> {
        let count @ 1..=MAX_ABBREVIATION_FIELDS = self.variable(5)? else { return Err(bad_abbreviation()) };
        (0..count).map(|_| self.encoding()).collect()
    }

    fn encoding(&mut self) -> Parsed<Encoding> {
        if self.fixed(1)? == 1 {
            return Ok(Encoding::Literal(self.variable(8)?));
        }
        Ok(match self.fixed(3)? {
            kind @ (1 | 2) => match (kind, self.variable(5)?) {
                (_, 0) => Encoding::Literal(0),
                (1, width @ ..=32) => Encoding::Fixed(width as u32),
                (_, width @ 2..=32) => Encoding::Variable(width as u32),
                _ => return Err(bad_abbreviation()),
            },
            3 => Encoding::Array,
            4 => Encoding::Char6,
            5 => Encoding::Blob,
            _ => return Err(bad_abbreviation()),
        })
    }

    fn block(&mut self) -> Parsed<Packed<'b>> {
        let (id, width @ 2..=32) = (self.variable(8)?, self.variable(4)?) else {
            return Err(damaged("a block has a bad header"));
        };
        self.align();
        let words = self.fixed(32)?;
        Ok(Packed { id, width: width as u32, bytes: self.take(words * 4)? })
    }

    /// The blocks of a whole file, which padding may follow.
    pub fn top_level(mut self) -> Parsed<Vec<Packed<'b>>> {
        let mut blocks = Vec::new();
        while self.left() > 64 && self.fixed(2)? == ENTER_BLOCK {
            blocks.push(self.block()?);
        }
        Ok(blocks)
    }
}

fn cut_short() -> Box<crate::Error> {
    damaged("it ends in the middle of a block")
}

fn bad_abbreviation() -> Box<crate::Error> {
    damaged("an abbreviation is malformed or missing")
}

/// A block that has not been decoded.
#[derive(Clone, Copy)]
pub(super) struct Packed<'b> {
    pub id: u64,
    /// Of the number that starts each entry.
    width: u32,
    bytes: &'b [u8],
}

/// The abbreviations that each kind of block starts with.
#[derive(Default)]
pub(super) struct BlockInfo(FxHashMap<u64, Vec<Abbreviation>>);

impl BlockInfo {
    pub fn read(packed: Packed) -> Parsed<Self> {
        let (mut info, mut bits, mut block) = (Self::default(), Bits::new(packed.bytes), Block::default());
        let mut subject = None;
        loop {
            match (bits.fixed(packed.width)?, subject) {
                (END_BLOCK, _) => return Ok(info),
                (DEFINE_ABBREVIATION, Some(id)) => info.0.entry(id).or_default().push(bits.abbreviation()?),
                (UNABBREVIATED, _) => {
                    if block.unabbreviated(&mut bits)? == SET_BLOCK {
                        subject = block.numbers.first().copied();
                    }
                    block.numbers.clear();
                }
                _ => return Err(bad_abbreviation()),
            }
        }
    }

    pub fn unpack<'b>(&self, packed: Packed<'b>) -> Parsed<Block<'b>> {
        let (mut bits, mut block, mut own) = (Bits::new(packed.bytes), Block::default(), Vec::new());
        let inherited = self.0.get(&packed.id).map_or(&[][..], Vec::as_slice);
        loop {
            let (numbers, bytes) = (block.numbers.len(), block.bytes.len());
            let code = match bits.fixed(packed.width)? {
                END_BLOCK => return Ok(block),
                ENTER_BLOCK => {
                    block.children.push(bits.block()?);
                    continue;
                }
                DEFINE_ABBREVIATION => {
                    own.push(bits.abbreviation()?);
                    continue;
                }
                UNABBREVIATED => block.unabbreviated(&mut bits)?,
                id => {
                    let index = (id - UNABBREVIATED - 1) as usize;
                    let abbreviation = inherited.get(index).or_else(|| own.get(index - inherited.len()));
                    block.abbreviated(&mut bits, abbreviation.ok_or_else(bad_abbreviation)?)?
                }
            };
            block.records.push((code, numbers..block.numbers.len(), bytes..block.bytes.len()));
        }
    }
}

/// A block's records, and the blocks inside it.
#[derive(Default)]
pub(super) struct Block<'b> {
    /// Each one's code, and its part of the two pools.
    records: Vec<(u64, Range<usize>, Range<usize>)>,
    numbers: Vec<u64>,
    bytes: Vec<u8>,
    pub children: Vec<Packed<'b>>,
}

impl<'b> Block<'b> {
    #[inline]
    fn unabbreviated(&mut self, bits: &mut Bits) -> Parsed<u64> {
        let code = bits.variable(6)?;
        for _ in 0..bits.length()? {
            self.numbers.push(bits.variable(6)?);
        }
        Ok(code)
    }

    #[inline]
    fn abbreviated(&mut self, bits: &mut Bits, abbreviation: &[Encoding]) -> Parsed<u64> {
        let (code, mut rest) = (bits.scalar(abbreviation[0])?, &abbreviation[1..]);
        while let [first, others @ ..] = rest {
            match (*first, others) {
                (Encoding::Array, &[element @ (Encoding::Fixed(..=8) | Encoding::Char6)]) => {
                    for _ in 0..bits.length()? {
                        self.bytes.push(bits.scalar(element)? as u8);
                    }
                    break;
                }
                (Encoding::Array, &[element @ (Encoding::Fixed(_) | Encoding::Variable(_))]) => {
                    for _ in 0..bits.length()? {
                        self.numbers.push(bits.scalar(element)?);
                    }
                    break;
                }
                (Encoding::Blob, []) => {
                    let length = bits.length()?;
                    self.bytes.extend_from_slice(bits.take(length)?);
                }
                (encoding, _) => self.numbers.push(bits.scalar(encoding)?),
            }
            rest = others;
        }
        Ok(code)
    }

    pub fn records(&self) -> impl Iterator<Item = Record<'_>> {
        self.records.iter().map(|(code, numbers, bytes)| Record {
            code: *code,
            numbers: &self.numbers[numbers.clone()],
            bytes: &self.bytes[bytes.clone()],
        })
    }

    pub fn children_of_kind(&self, id: u64) -> impl Iterator<Item = Packed<'b>> {
        self.children.iter().copied().filter(move |child| child.id == id)
    }
}

/// A record's code, and the fields that have not been taken from it.
#[derive(Clone, Copy)]
pub(super) struct Record<'r> {
    pub code: u64,
    numbers: &'r [u64],
    /// The last fields, if they are narrow, so that a large string stays small.
    bytes: &'r [u8],
}

impl Iterator for Record<'_> {
    type Item = u64;

    #[inline]
    fn next(&mut self) -> Option<u64> {
        self.numbers.split_off_first().copied().or_else(|| self.bytes.split_off_first().map(|&byte| byte.into()))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let length = self.numbers.len() + self.bytes.len();
        (length, Some(length))
    }
}

impl ExactSizeIterator for Record<'_> {}

impl<'r> Record<'r> {
    #[inline]
    pub fn field(&mut self) -> Parsed<u64> {
        self.next().ok_or_else(|| damaged("a record is too short"))
    }

    #[inline]
    pub fn fields<const N: usize>(&mut self) -> Parsed<[u64; N]> {
        let mut fields = [0; N];
        for field in &mut fields {
            *field = self.field()?;
        }
        Ok(fields)
    }

    /// Fields that a writer leaves out from the end when they are 0.
    #[inline]
    pub fn optional<const N: usize>(&mut self) -> [u64; N] {
        std::array::from_fn(|_| self.next().unwrap_or(0))
    }

    #[inline]
    pub fn has(&self, fields: usize) -> bool {
        self.len() >= fields
    }

    pub fn string(self) -> Vec<u8> {
        self.map(|field| field as u8).collect()
    }

    pub fn blob(self) -> &'r [u8] {
        self.bytes
    }
}

/// A field whose lowest bit is its sign.
pub(super) fn signed(field: u64) -> i64 {
    match field {
        1 => i64::MIN,
        _ if field & 1 == 1 => -((field >> 1) as i64),
        _ => (field >> 1) as i64,
    }
}
