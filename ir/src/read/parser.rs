//! What the readers of globals and of bodies share: the module's names, and a cursor with caches.

use std::ops::{Deref, DerefMut};

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::block_address::BlockAddresses;
use super::body::Intrinsic;
use super::cursor::{Cursor, Id, Parsed, as_str};
use crate::limits::{MAX_ALIGN_BYTES, MAX_NESTING};
use crate::{Align, AttributeSet, Attrs, ComdatId, Flags, GlobalId, MetadataId, Module, Name, Op, Type};

/// What the module's top-level names stand for.
#[derive(Default)]
pub(super) struct Symbols<'t> {
    pub types: FxHashMap<Id<'t>, Type>,
    pub globals: FxHashMap<Id<'t>, GlobalId>,
    pub comdats: FxHashMap<Id<'t>, ComdatId>,
    pub attribute_groups: FxHashMap<Id<'t>, AttributeSet>,
    pub intrinsics: SecondaryMap<GlobalId, Option<Intrinsic>>,
    pub block_addresses: BlockAddresses<'t>,
}

/// What some text has meant before. One thread uses each, which spares it the locks of the module's tables.
#[derive(Default)]
pub(super) struct Caches<'t> {
    pub types: FxHashMap<&'t [u8], Type>,
    pub attributes: FxHashMap<&'t [u8], Attrs>,
}

pub(super) struct Parser<'a, 't> {
    pub cursor: Cursor<'t>,
    pub module: &'a Module,
    pub symbols: &'a Symbols<'t>,
    pub caches: &'a mut Caches<'t>,
    depth: u32,
}

impl<'t> Deref for Parser<'_, 't> {
    type Target = Cursor<'t>;

    #[inline(always)]
    fn deref(&self) -> &Cursor<'t> {
        &self.cursor
    }
}

impl<'t> DerefMut for Parser<'_, 't> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Cursor<'t> {
        &mut self.cursor
    }
}

impl<'a, 't> Parser<'a, 't> {
    pub fn new(cursor: Cursor<'t>, module: &'a Module, symbols: &'a Symbols<'t>, caches: &'a mut Caches<'t>) -> Self {
        Self { cursor, module, symbols, caches, depth: 0 }
    }

    /// Reads something that may contain its own kind.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_NESTING {
            return Err(self.too_deep());
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    pub fn too_deep(&self) -> Box<crate::Error> {
        self.unsupported(format_args!("nesting more than {MAX_NESTING} deep"))
    }

    pub fn expect_end(&self) -> Parsed<()> {
        if self.at_end() { Ok(()) } else { Err(self.expected("the end of the definition")) }
    }

    pub fn global(&mut self) -> Parsed<GlobalId> {
        let id = self.id(b'@')?;
        self.symbols.globals.get(&id).copied().ok_or_else(|| self.error(format!("`@{id}` is not defined")))
    }

    /// The number after `align`.
    #[inline]
    pub fn alignment(&mut self) -> Parsed<Align> {
        let bytes = if self.peek() == b'(' { self.enclosed_number()? } else { self.number()? };
        Align::new(bytes)
            .filter(|_| bytes <= MAX_ALIGN_BYTES)
            .ok_or_else(|| self.error(format!("the alignment {bytes} is not a power of two up to 2^32")))
    }

    /// Refuses `addrspace(N)` on a function, global or local, unless it is the default one.
    pub fn default_address_space(&mut self) -> Parsed<()> {
        if self.eat_word("addrspace") && self.enclosed_number::<u32>()? != 0 {
            return Err(self.unsupported("a function or variable outside address space 0"));
        }
        Ok(())
    }

    /// Reads any flags. [`Parser::allow_flags`] then says whether they suit.
    #[inline]
    pub fn flags(&mut self) -> Flags {
        let mut flags = Flags::empty();
        // Most often a type comes next, and its first two letters give it away.
        while !matches!((self.peek(), self.peek_second()), (b'i', b'0'..=b'9') | (b'p' | b'%' | b'v', _)) {
            let word = self.peek_word();
            flags |= match word {
                b"nuw" => Flags::NUW,
                b"nsw" | b"nusw" => Flags::NSW,
                b"inbounds" => Flags::INBOUNDS | Flags::NSW,
                b"exact" => Flags::EXACT,
                b"disjoint" => Flags::DISJOINT,
                b"nneg" => Flags::NNEG,
                b"samesign" => Flags::SAMESIGN,
                b"fast" => Flags::FAST,
                b"nnan" => Flags::NNAN,
                b"ninf" => Flags::NINF,
                b"nsz" => Flags::NSZ,
                b"arcp" => Flags::ARCP,
                b"contract" => Flags::CONTRACT,
                b"afn" => Flags::AFN,
                b"reassoc" => Flags::REASSOC,
                _ => break,
            };
            self.advance(word.len());
        }
        flags
    }

    #[inline]
    pub fn allow_flags(&self, op: Op, flags: Flags) -> Parsed<Flags> {
        crate::check::flags(op, flags).map(|()| flags).map_err(|message| self.error(message))
    }

    /// The predicate of an `icmp`, or of an `fcmp`.
    pub fn predicate(&mut self, float: bool) -> Parsed<Op> {
        let word = self.peek_word();
        let op = match (float, word) {
            (false, b"eq") => Op::Eq,
            (false, b"ne") => Op::Ne,
            _ => {
                let (first, last) = if float { (Op::FFalse, Op::FTrue) } else { (Op::Ult, Op::Sge) };
                let mut tests = Op::ALL[first as usize..=last as usize].iter();
                *tests
                    .find(|op| op.name().as_bytes()["icmp.".len()..] == *word)
                    .ok_or_else(|| self.expected("a predicate"))?
            }
        };
        self.advance(word.len());
        Ok(op)
    }

    /// The `!kind` of an attachment.
    #[inline]
    pub fn attachment_kind(&mut self) -> Parsed<&'t [u8]> {
        match (self.peek(), self.peek_second()) {
            (b'!', b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'.' | b'$' | b'-') => Ok(&self.token()?[1..]),
            _ => Err(self.expected("a metadata attachment")),
        }
    }

    /// `!N`, or a node written in place.
    #[inline]
    pub fn metadata_node(&mut self) -> Parsed<MetadataId> {
        self.module.metadata.read_reference(&mut self.cursor)
    }

    /// `!kind !N`.
    pub fn attachment(&mut self) -> Parsed<(Name, MetadataId)> {
        let kind = self.attachment_kind()?;
        Ok((self.module.intern_name(as_str(kind)), self.metadata_node()?))
    }
}

/// The binary operator or cast that a keyword names.
#[inline]
pub(super) fn operator(keyword: &[u8]) -> Option<Op> {
    Some(match keyword {
        b"add" => Op::Add,
        b"sub" => Op::Sub,
        b"mul" => Op::Mul,
        b"udiv" => Op::UDiv,
        b"sdiv" => Op::SDiv,
        b"urem" => Op::URem,
        b"srem" => Op::SRem,
        b"shl" => Op::Shl,
        b"lshr" => Op::LShr,
        b"ashr" => Op::AShr,
        b"and" => Op::And,
        b"or" => Op::Or,
        b"xor" => Op::Xor,
        b"fadd" => Op::FAdd,
        b"fsub" => Op::FSub,
        b"fmul" => Op::FMul,
        b"fdiv" => Op::FDiv,
        b"frem" => Op::FRem,
        b"trunc" => Op::Trunc,
        b"zext" => Op::ZExt,
        b"sext" => Op::SExt,
        b"fptrunc" => Op::FpTrunc,
        b"fpext" => Op::FpExt,
        b"fptoui" => Op::FpToUi,
        b"fptosi" => Op::FpToSi,
        b"uitofp" => Op::UiToFp,
        b"sitofp" => Op::SiToFp,
        b"ptrtoint" | b"ptrtoaddr" => Op::PtrToInt,
        b"inttoptr" => Op::IntToPtr,
        b"bitcast" => Op::Bitcast,
        b"addrspacecast" => Op::AddrSpaceCast,
        _ => return None,
    })
}
