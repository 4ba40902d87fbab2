//! Variables: their bytes, and the addresses among them.

use downright_ir::{
    Address, Align, Compound, Constant, Error, Global, GlobalId, GlobalKind, Linkage, Module, Op, Type, UnnamedAddr,
};
use object::elf;

use super::elf::{Home, MAX_CONTENT_BYTES, Place, SymbolId, too_large};
use super::expression::{Sum, evaluate};
use super::sections::Contents;
use super::symbols::is_for_the_compiler;
use super::{Object, machine};

/// Bytes whose value depends on addresses.
pub struct Fixup {
    pub at: Place,
    pub bytes: u8,
    pub value: Sum,
    pub line: u32,
}

/// An initialiser as it lies in memory. The zeros at its end may be left out.
struct Image<'m> {
    module: &'m Module,
    bytes: Vec<u8>,
    /// The offset, width and value of each field that depends on addresses.
    fields: Vec<(u64, u8, Sum)>,
    /// Whether bytes lay too far in to be kept.
    overflowed: bool,
}

impl Image<'_> {
    /// `None` if part of the constant cannot be expressed.
    fn write(&mut self, ty: Type, constant: &Constant, offset: u64) -> Option<()> {
        match constant {
            Constant::Zero | Constant::Undef | Constant::Poison => {}
            Constant::Data(bytes) => self.put(offset, bytes),
            Constant::Expression { op: Op::Bitcast, operands, .. } => {
                self.write(operands[0].0, &operands[0].1, offset)?
            }
            Constant::Aggregate(members) if ty.is_compound() => {
                for (index, member) in (0..).zip(members) {
                    let offset = offset + self.module.member_offset(ty, index)?;
                    self.write(self.module.types.member(ty, index)?, member, offset)?;
                }
            }
            _ => {
                // Lanes are packed, whatever their width.
                for lane in 0..ty.lanes().unwrap_or(1) {
                    self.write_lane(ty, constant, lane as usize, offset * 8 + u64::from(lane * ty.element().bits()))?;
                }
            }
        }
        Some(())
    }

    fn write_lane(&mut self, ty: Type, constant: &Constant, lane: usize, position: u64) -> Option<()> {
        let bits = ty.element().bits();
        match constant {
            Constant::Zero | Constant::Undef | Constant::Poison => {}
            Constant::Aggregate(lanes) => self.write_lane(ty.element(), &lanes[lane], 0, position)?,
            Constant::Bits(limbs) => self.put_bits(position, limbs),
            _ => match evaluate(ty, constant, lane)? {
                sum if sum.is_number() => self.put_bits(position, &[sum.number as u64, (sum.number >> 64) as u64]),
                sum if matches!(bits, 8 | 16 | 32 | 64) => self.fields.push((position / 8, (bits / 8) as u8, sum)),
                _ => return None,
            },
        }
        Some(())
    }

    /// The limbs hold no bits beyond their type's width.
    fn put_bits(&mut self, position: u64, limbs: &[u64]) {
        for (offset, &limb) in (position / 8..).step_by(8).zip(limbs) {
            let shifted = u128::from(limb) << (position % 8);
            let bytes = &shifted.to_le_bytes()[..16 - shifted.leading_zeros() as usize / 8];
            for (byte, bits) in self.reach(offset, bytes.len()).iter_mut().zip(bytes) {
                *byte |= bits;
            }
        }
    }

    fn put(&mut self, offset: u64, bytes: &[u8]) {
        let length = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        let space = self.reach(offset, length);
        space.copy_from_slice(&bytes[..space.len()]);
    }

    fn reach(&mut self, offset: u64, length: usize) -> &mut [u8] {
        let end = offset + length as u64;
        self.overflowed |= length > 0 && end > MAX_CONTENT_BYTES;
        if length == 0 || self.overflowed {
            return &mut [];
        }
        self.bytes.resize(self.bytes.len().max(end as usize), 0);
        &mut self.bytes[offset as usize..end as usize]
    }

    fn is_zero(&self) -> bool {
        self.bytes.is_empty() && self.fields.is_empty()
    }

    /// The width of the characters, if this is a string whose only null is at its end.
    fn string_width(&self, ty: Type) -> Option<u64> {
        let &Compound::Array { length, element: element @ (Type::I8 | Type::I16 | Type::I32) } =
            self.module.types.compound(ty)?
        else {
            return None;
        };
        let characters = self.bytes.chunks(element.bits() as usize / 8);
        let is_string = characters.len() as u64 + 1 == length
            && characters.into_iter().all(|character| character.iter().any(|&byte| byte != 0));
        is_string.then_some(u64::from(element.bits() / 8))
    }
}

/// As LLVM has it, since code that it compiled may count on as much.
fn alignment(module: &Module, global: &Global, size: u64, natural: Align) -> Align {
    let preferred = module.preferred_align(global.ty).unwrap_or(natural);
    match global.align {
        Some(stated) if global.section.is_some() => stated,
        Some(stated) => stated.max(natural),
        None if size > 16 => preferred.max(Align::covering(16)),
        None => preferred,
    }
}

impl<'m> Object<'m> {
    pub(super) fn add_variables(&mut self) -> Result<(), Error> {
        let mut image = Image { module: self.module, bytes: Vec::new(), fields: Vec::new(), overflowed: false };
        for (id, global) in self.module.globals.iter() {
            if let GlobalKind::Variable { initialiser: Some(initialiser), constant } = &global.kind
                && global.is_emitted()
                && !is_for_the_compiler(global)
            {
                image.bytes.clear();
                image.fields.clear();
                image.write(global.ty, initialiser, 0).ok_or_else(|| inexpressible(global.line))?;
                self.add_variable(id, *constant, &image)?;
            }
        }
        Ok(())
    }

    fn add_variable(&mut self, id: GlobalId, constant: bool, image: &Image) -> Result<(), Error> {
        let global = &self.module.globals[id];
        let layout =
            self.module.layout(global.ty).filter(|_| !image.overflowed).ok_or_else(|| too_large(global.line))?;
        let (size, align) = (layout.size, alignment(self.module, global, layout.size, layout.align));
        if global.linkage == Linkage::Common && global.thread_local.is_none() {
            self.define(id, Home::Common(align), size.max(1));
            return Ok(());
        }
        let zeros = image.is_zero() && !constant && global.section.is_none();
        let contents = match global.thread_local {
            Some(_) if zeros => Contents::ThreadLocalZeros,
            Some(_) => Contents::ThreadLocal,
            None if zeros => Contents::Zeros,
            None if constant => self.constant_contents(id, image, size, align),
            None => Contents::Writable,
        };
        let section = self.section_of(id, contents)?;
        if self.file.sections[section].header.kind == elf::SHT_NOBITS && !image.is_zero() {
            return Err(Error::new(global.line, "this variable's section can hold only zeros"));
        }
        let place = self.file.append(section, &image.bytes, size, align, global.line)?;
        self.define(id, Home::At(place), size);
        let fixup = |&(offset, bytes, value)| Fixup { at: place.plus(offset), bytes, value, line: global.line };
        self.fixups.extend(image.fields.iter().map(fixup));
        Ok(())
    }

    fn constant_contents(&self, id: GlobalId, image: &Image, size: u64, align: Align) -> Contents {
        let global = &self.module.globals[id];
        let is_fixed = |address| match address {
            Some(Address::Global(global)) => self.module.globals[global].dso_local,
            Some(Address::Block(..)) => true,
            None => false,
        };
        if !image.fields.iter().all(|(_, _, sum)| is_fixed(sum.plus) && is_fixed(sum.minus)) {
            return Contents::Relocated;
        }
        if !image.fields.is_empty() || global.unnamed_addr != UnnamedAddr::Global || !self.may_merge(id) {
            return Contents::ReadOnly;
        }
        match image.string_width(global.ty) {
            Some(width) => Contents::Strings { width, align },
            None if matches!(size, 4 | 8 | 16 | 32) && align.bytes() <= size => Contents::Literals { size },
            None => Contents::ReadOnly,
        }
    }

    pub(super) fn symbol_at(&self, address: Address, line: u32) -> Result<SymbolId, Error> {
        match address {
            Address::Global(id) => match &self.module.globals[id] {
                global if global.name.starts_with(b"llvm.") && global.signature().is_some() => {
                    Err(Error::unsupported(line, format_args!("the intrinsic `{}`", global.name.escape_ascii())))
                }
                _ => Ok(self.symbols.of(id)),
            },
            Address::Block(function, block) => {
                self.blocks.get(&(function, block)).copied().ok_or_else(|| {
                    Error::unsupported(line, "the address of a block whose function is not in the object")
                })
            }
        }
    }

    /// Runs once everything has its place.
    pub(super) fn apply_fixups(&mut self) -> Result<(), Error> {
        std::mem::take(&mut self.fixups).into_iter().try_for_each(|fixup| self.apply(fixup))
    }

    fn apply(&mut self, Fixup { at, bytes, value, line }: Fixup) -> Result<(), Error> {
        let unused_bits = 64 - 8 * u32::from(bytes);
        let addend = (value.number as i64) << unused_bits >> unused_bits;
        let address = value.plus.ok_or_else(|| inexpressible(line))?;
        let plus = self.symbol_at(address, line)?;
        if self.file.symbols[plus].kind == elf::STT_TLS {
            return Err(Error::unsupported(line, "the address of a thread-local in an initialiser"));
        }
        let Some(minus) = value.minus else {
            let kind = machine::absolute(self.target, bytes).ok_or_else(|| inexpressible(line))?;
            self.relocate_directly(at, kind, (plus, addend), false);
            return Ok(());
        };
        let minus = self.file.symbols[self.symbol_at(minus, line)?].place();
        let minus = minus.filter(|place| !self.file.is_merged(place.section)).ok_or_else(|| inexpressible(line))?;
        let from = |place: Place| addend.wrapping_add_unsigned(place.offset.wrapping_sub(minus.offset));
        let symbol = &self.file.symbols[plus];
        match symbol.place().filter(|_| symbol.binding != elf::STB_WEAK && symbol.kind != elf::STT_GNU_IFUNC) {
            Some(plus) if plus.section == minus.section => {
                let field = &mut self.file.sections[at.section].bytes[at.offset as usize..][..bytes.into()];
                field.copy_from_slice(&from(plus).to_le_bytes()[..bytes.into()]);
            }
            _ => {
                let kind = machine::relative(self.target, bytes).filter(|_| minus.section == at.section);
                let bypass = matches!(address, Address::Global(global) if self.binds_locally(global));
                self.relocate_directly(at, kind.ok_or_else(|| inexpressible(line))?, (plus, from(at)), bypass);
            }
        }
        Ok(())
    }
}

pub fn inexpressible(line: u32) -> Error {
    Error::unsupported(line, "a constant expression that no relocation can express")
}
