//! Variables, with every byte and relocation of their initialisers, and aliases.

use std::cell::Cell;

use downright_ir::{Address, Block, Constant, GlobalId, GlobalKind, Linkage, Op, Type, UnnamedAddr};
use object::elf;

use super::definitions::{check_type, is_excluded};
use super::file::{Home, Section, Symbol};
use super::relocations::{DataKind, Relocation};
use super::symbols::is_strong;
use super::value::{Value, evaluate, little_endian};
use super::{Image, Place, demand, expect};
use crate::Flaw;

type BlockAddress<'a> = &'a dyn Fn(GlobalId, Block) -> Option<u32>;

impl Image<'_> {
    pub(super) fn check_variable(
        &self,
        id: GlobalId,
        initialiser: &Constant,
        is_constant: bool,
        block_address: BlockAddress,
    ) -> Result<(), Flaw> {
        let (global, symbol) = (&self.module.globals[id], self.defining_symbol(id)?);
        let size = self.module.layout(global.ty).ok_or_else(|| Flaw::unknown("its type has no size"))?.size;
        check_type(symbol, if global.thread_local.is_some() { elf::STT_TLS } else { elf::STT_OBJECT })?;
        let wrong_size = || format!("its symbol has {} bytes, and its type {size}", symbol.size);
        if global.linkage == Linkage::Common && global.thread_local.is_none() {
            demand(symbol.home == Home::Common, || "its symbol must be a common one".into())?;
            demand(symbol.size == size.max(1), wrong_size)?;
            expect(is_zero(initialiser), || "a common symbol can hold only zeros".into())?;
            return self.check_align(global, symbol);
        }
        demand(symbol.size == size, wrong_size)?;
        let section = self.check_placement(id, symbol)?;
        self.check_access(id, symbol, &self.file.sections[section], is_constant)?;
        if global.section.is_some() {
            // A program may walk such a section as an array.
            let end = self.extents.end_before(section, symbol.value);
            let align = global.align.map_or(self.file.sections[section].align, |align| align.bytes());
            expect(symbol.value - end < align, || "there is a gap before it in its section".into())?;
        }
        let mut contents = Contents::new(self, section, symbol.value, size);
        (contents.owner, contents.block_address) = (Some(id), block_address);
        contents.compare(global.ty, initialiser, 0)?;
        contents.finish()
    }

    /// Checks who may read, write, run and share a variable's bytes.
    fn check_access(&self, id: GlobalId, symbol: &Symbol, section: &Section, is_constant: bool) -> Result<(), Flaw> {
        let global = &self.module.globals[id];
        if is_excluded(self.module, global) {
            return Ok(());
        }
        let name = section.name.escape_ascii();
        let is_for_threads = global.thread_local.is_some();
        demand(section.has(elf::SHF_TLS) == is_for_threads, || {
            format!("only one of it and its section `{name}` is thread-local")
        })?;
        expect(!section.has(elf::SHF_EXECINSTR), || format!("its section `{name}` is executable"))?;
        let is_writable = section.has(elf::SHF_WRITE) && !section.is_relro();
        if global.section.is_some() {
            demand(is_constant || section.has(elf::SHF_WRITE), || format!("its section `{name}` is read-only"))?;
        } else if is_constant {
            demand(!is_writable || is_for_threads, || format!("it is constant, but its section `{name}` is not"))?;
        } else {
            demand(is_writable, || format!("its section `{name}` is read-only"))?;
        }
        if section.is_merged() {
            let may_share = is_constant && global.unnamed_addr == UnnamedAddr::Global && !is_for_threads;
            demand(may_share, || format!("its address matters, but the linker may merge its section `{name}`"))?;
            let is_whole = section.piece_at(symbol.value) == Some(symbol.size);
            demand(is_whole, || format!("the linker may part its bytes as it merges `{name}`"))?;
        }
        Ok(())
    }

    /// An alias or ifunc names a place in this object's own definition, even if the linker picks another.
    pub(super) fn check_alias(&self, id: GlobalId, next: &Constant) -> Result<(), Flaw> {
        let (global, symbol) = (&self.module.globals[id], self.defining_symbol(id)?);
        let aliasee = Cell::new(None);
        let locate = |address| {
            let Address::Global(global) = address else { return None };
            let symbol = &self.file.symbols[self.addresses.symbols[global]?];
            aliasee.set(Some(symbol));
            self.file.home_of(symbol)
        };
        let wanted = evaluate(Type::PTR, next, 0, &locate).and_then(|value| value.as_place());
        let (Some(wanted), Some(aliasee)) = (wanted, aliasee.get()) else {
            return Err(Flaw::unknown("what it leads to has no place in the object"));
        };
        let found = self.file.home_of(symbol).ok_or_else(|| Flaw::refuted("its symbol is a common one"))?;
        if found != wanted {
            return Err(self.difference("its symbol is in the wrong place".into(), &wanted.into(), &found.into()));
        }
        let is_merged = self.file.section_at(found.base).is_some_and(Section::is_merged);
        let is_inside = symbol.value.wrapping_sub(aliasee.value) < aliasee.size;
        expect(!is_merged || is_inside, || "it lies outside a constant that the linker may move".into())?;
        let is_ifunc = matches!(global.kind, GlobalKind::IFunc { .. });
        expect(!is_ifunc || aliasee.kind == elf::STT_FUNC, || "its resolver is not a plain function".into())?;
        check_type(symbol, if is_ifunc { elf::STT_GNU_IFUNC } else { aliasee.kind })?;
        // A program may copy that many bytes out of a shared library.
        let size = self.module.layout(global.ty).map_or(symbol.size, |layout| layout.size);
        demand(symbol.size == size, || format!("its symbol has {} bytes, and its type {size}", symbol.size))
    }

    fn difference(&self, reason: String, wanted: &Value, found: &Value) -> Flaw {
        let value = |side: &str, value: &Value| (side.to_owned(), value.describe(&self.file));
        Flaw { values: vec![value("in the source", wanted), value("in the object", found)], ..Flaw::refuted(reason) }
    }
}

fn is_zero(constant: &Constant) -> bool {
    match constant {
        Constant::Zero | Constant::Undef | Constant::Poison => true,
        Constant::Bits(limbs) => limbs.iter().all(|&limb| limb == 0),
        Constant::Data(bytes) => bytes.iter().all(|&byte| byte == 0),
        Constant::Aggregate(members) => members.iter().all(is_zero),
        Constant::Address(_) | Constant::Expression { .. } => false,
    }
}

/// Some bytes of a section, to be compared with constants from front to back. Offsets count from their start.
pub struct Contents<'a, 'b> {
    image: &'a Image<'b>,
    section: &'a Section<'b>,
    start: Place,
    /// Those that no constant has yet accounted for.
    relocations: &'a [Relocation],
    owner: Option<GlobalId>,
    block_address: BlockAddress<'a>,
}

impl<'a, 'b> Contents<'a, 'b> {
    /// The bytes must lie inside the section.
    pub fn new(image: &'a Image<'b>, index: usize, start: u64, size: u64) -> Self {
        let section = &image.file.sections[index];
        let relocations = image.file.relocations_over(section, start, size);
        let start = image.file.place_in(index, start);
        Self { image, section, start, relocations, owner: None, block_address: &|_, _| None }
    }

    pub fn finish(self) -> Result<(), Flaw> {
        self.relocations.first().map_or(Ok(()), |stray| Err(self.stray(stray)))
    }

    fn stray(&self, relocation: &Relocation) -> Flaw {
        let offset = (relocation.offset as i64).wrapping_sub(self.start.offset);
        Flaw::unknown(format!("the relocation at offset {offset} stands for nothing in the source"))
    }

    fn position(&self, offset: u64) -> u64 {
        (self.start.offset as u64).wrapping_add(offset)
    }

    /// Empty in a section that holds only zeros.
    fn bytes(&self, offset: u64, length: u64) -> &'b [u8] {
        self.section.slice(self.position(offset), length).unwrap_or_default()
    }

    pub fn compare(&mut self, ty: Type, constant: &Constant, offset: u64) -> Result<(), Flaw> {
        let module = self.image.module;
        let shapeless = || Flaw::unknown(format!("the constant at offset {offset} does not fit its type"));
        match constant {
            Constant::Undef | Constant::Poison => Ok(()),
            Constant::Zero => {
                let found = self.bytes(offset, module.store_size(ty).ok_or_else(shapeless)?);
                self.compare_bytes(offset, found.iter().map(|_| (0, u8::MAX)))
            }
            Constant::Data(bytes) if self.bytes(offset, bytes.len() as u64) == bytes => Ok(()),
            Constant::Data(bytes) => self.compare_bytes(offset, bytes.iter().map(|&byte| (byte, u8::MAX))),
            Constant::Aggregate(members) if ty.is_compound() => (0..).zip(members).try_for_each(|(index, member)| {
                let (ty, at) =
                    module.types.member(ty, index).zip(module.member_offset(ty, index)).ok_or_else(shapeless)?;
                self.compare(ty, member, offset + at)
            }),
            _ if ty.is_compound() => Err(shapeless()),
            Constant::Expression { op: Op::Bitcast, operands, .. } if let [(ty, operand)] = &operands[..] => {
                self.compare(*ty, operand, offset)
            }
            Constant::Bits(limbs) if !ty.is_vector() => {
                let bytes = limbs.iter().flat_map(|limb| limb.to_le_bytes()).chain(std::iter::repeat(0));
                self.compare_bytes(offset, bytes.take(ty.bits().div_ceil(8) as usize).map(|byte| (byte, u8::MAX)))
            }
            _ if !ty.element().bits().is_multiple_of(8) => self.compare_packed(ty, constant, offset),
            _ => (0..ty.lanes().unwrap_or(1)).try_for_each(|lane| {
                let offset = offset + u64::from(lane) * u64::from(ty.element().bits() / 8);
                match constant {
                    Constant::Aggregate(lanes) => {
                        self.compare(ty.element(), lanes.get(lane as usize).ok_or_else(shapeless)?, offset)
                    }
                    _ => self.compare_field(ty, constant, lane, offset),
                }
            }),
        }
    }

    /// `wanted` gives each byte, and the bits of it that matter.
    fn compare_bytes(&self, offset: u64, wanted: impl Iterator<Item = (u8, u8)>) -> Result<(), Flaw> {
        let rest = self.section.bytes.get(self.position(offset) as usize..).unwrap_or_default();
        for ((offset, (wanted, mask)), found) in (offset..).zip(wanted).zip(rest.iter().chain(std::iter::repeat(&0))) {
            if (wanted ^ found) & mask != 0 {
                let [wanted, found] = [wanted, *found].map(|byte| u128::from(byte).into());
                return Err(self.image.difference(format!("the byte at offset {offset} differs"), &wanted, &found));
            }
        }
        Ok(())
    }

    /// Lanes that are not whole bytes lie with no gaps between them.
    fn compare_packed(&self, ty: Type, constant: &Constant, offset: u64) -> Result<(), Flaw> {
        let mut wanted = vec![(0, u8::MAX); ty.bits().div_ceil(8) as usize];
        let width = ty.element().bits() as usize;
        for lane in 0..ty.lanes().unwrap_or(1) {
            let member = if let Constant::Aggregate(lanes) = constant { lanes.get(lane as usize) } else { None };
            let limbs = match member {
                Some(Constant::Bits(limbs)) => limbs.clone(),
                Some(Constant::Zero | Constant::Undef | Constant::Poison) => Default::default(),
                _ => {
                    let number = self.evaluate(ty, constant, lane, false).and_then(|value| value.as_number());
                    let number = number.ok_or_else(|| inexpressible(offset))?;
                    [number as u64, (number >> 64) as u64].into()
                }
            };
            for bit in 0..width {
                let position = lane as usize * width + bit;
                let (byte, mask) = &mut wanted[position / 8];
                *byte |= limbs.get(bit / 64).map_or(0, |limb| (limb >> (bit % 64) & 1) as u8) << (position % 8);
                *mask &= !(u8::from(matches!(member, Some(Constant::Undef | Constant::Poison))) << (position % 8));
            }
        }
        self.compare_bytes(offset, wanted.into_iter())
    }

    /// With `at_home`, the strong globals and the owner are taken to be this object's definitions.
    fn evaluate(&self, ty: Type, constant: &Constant, lane: u32, at_home: bool) -> Option<Value> {
        let image = self.image;
        let home = |global| {
            let symbol = &image.file.symbols[image.addresses.symbols[global]?];
            let home = image.file.home_of(symbol).filter(|_| symbol.kind != elf::STT_GNU_IFUNC)?;
            (!image.file.section_at(home.base)?.is_merged()).then_some(home)
        };
        evaluate(ty, constant, lane, &|address| match address {
            Address::Block(function, block) => {
                Some(home(function)?.plus((self.block_address)(function, block)?.into()))
            }
            Address::Global(global) if image.module.globals[global].thread_local.is_some() => None,
            Address::Global(global) => {
                let is_own = at_home && (self.owner == Some(global) || is_strong(&image.module.globals[global]));
                home(global).filter(|_| is_own).or_else(|| image.address_of(global))
            }
        })
    }

    /// A lane whose value may depend on addresses.
    fn compare_field(&mut self, ty: Type, constant: &Constant, lane: u32, offset: u64) -> Result<(), Flaw> {
        let wanted = self.evaluate(ty, constant, lane, false).ok_or_else(|| inexpressible(offset))?;
        let found = self.read_field(offset, ty.element().bits() / 8)?;
        // A distance is fixed before the program is loaded, so it cannot follow a definition that is interposed.
        let is_distance = || wanted.as_place().is_none();
        if wanted == found || is_distance() && self.is_distance_between_homes(ty, constant, lane, &found) {
            return Ok(());
        }
        Err(self.image.difference(format!("the value at offset {offset} differs"), &wanted, &found))
    }

    fn is_distance_between_homes(&self, ty: Type, constant: &Constant, lane: u32, found: &Value) -> bool {
        let image = self.image;
        let found = found.clone().moved(|base| {
            let index = image.file.symbol_at(base)?;
            let owner = image.names.owners[index]?;
            self.evaluate(Type::PTR, &Constant::Address(Address::Global(owner)), 0, true)
        });
        self.evaluate(ty, constant, lane, true) == Some(found.truncated(ty.element().bits()))
    }

    /// What the linker leaves in these bytes.
    fn read_field(&mut self, offset: u64, width: u32) -> Result<Value, Flaw> {
        let (file, position) = (&self.image.file, self.position(offset));
        let relocation = match self.relocations {
            [stray, ..] if stray.offset < position => return Err(self.stray(stray)),
            [relocation, rest @ ..] if relocation.offset == position => {
                self.relocations = rest;
                relocation
            }
            _ => return Ok(little_endian(self.bytes(offset, width.into())).into()),
        };
        let kind = DataKind::of(file.target, relocation.kind).filter(|kind| kind.bytes() == u64::from(width));
        let kind = kind.filter(|&kind| file.sole_relocation(self.section, position, kind).is_some());
        let value = match (kind, self.image.target_of(relocation)) {
            (Some(DataKind::Relative(_)), Some(target)) => {
                Value::from(target).adding(-1, self.start.plus(offset as i64).into())
            }
            // The dynamic linker must be able to write it.
            (Some(DataKind::Absolute(_)), Some(target))
                if self.section.has(elf::SHF_WRITE) || !self.section.has(elf::SHF_ALLOC) =>
            {
                target.into()
            }
            _ => return Err(Flaw::unknown(format!("the relocation at offset {offset} cannot give an address there"))),
        };
        Ok(value.truncated(8 * width))
    }
}

fn inexpressible(offset: u64) -> Flaw {
    Flaw::unknown(format!("the constant at offset {offset} is not a sum of addresses that the object names"))
}
