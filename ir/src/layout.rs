//! Where a type's bytes lie in memory.

use serde::{Deserialize, Serialize};

use crate::limits::MAX_TYPE_BYTES;
use crate::{Compound, Module, Type, TypeKind};

/// A power of two, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Align {
    log2: u8,
}

impl Align {
    pub const ONE: Self = Self { log2: 0 };

    pub const fn new(bytes: u64) -> Option<Self> {
        if bytes.is_power_of_two() { Some(Self { log2: bytes.trailing_zeros() as u8 }) } else { None }
    }

    /// The least alignment of at least `bytes`.
    pub const fn covering(bytes: u64) -> Self {
        Self { log2: bytes.next_power_of_two().trailing_zeros() as u8 }
    }

    pub const fn bytes(self) -> u64 {
        1 << self.log2
    }

    /// What is left of this alignment `offset` bytes further on.
    pub fn at_offset(self, offset: u64) -> Self {
        Self { log2: self.log2.min(offset.trailing_zeros() as u8) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The distance between neighbours in an array, tail padding included.
    pub size: u64,
    pub align: Align,
}

/// The alignment that the ABI demands, and the one to use where there is a choice.
#[derive(Clone, Copy, Debug)]
struct Alignments {
    abi: Align,
    preferred: Align,
}

impl Alignments {
    const fn of(abi: u64, preferred: u64) -> Self {
        Self { abi: Align::covering(abi), preferred: Align::covering(preferred) }
    }

    /// Reads `abi[:preferred]`, in bits.
    fn parse(numbers: &[u32]) -> Option<Self> {
        let align = |bits: u32| if bits.is_multiple_of(8) { Align::new(u64::from(bits / 8).max(1)) } else { None };
        let abi = align(*numbers.first()?)?;
        Some(Self { abi, preferred: numbers.get(1).map_or(Some(abi), |&bits| align(bits))?.max(abi) })
    }
}

/// Alignments by width in bits, or by address space, in rising order.
type Table = Vec<(u32, Alignments)>;

fn entry(table: &Table, key: u32) -> Option<Alignments> {
    table.iter().find(|row| row.0 == key).map(|row| row.1)
}

fn set_entry(table: &mut Table, key: u32, alignments: Alignments) {
    match table.binary_search_by_key(&key, |row| row.0) {
        Ok(at) => table[at].1 = alignments,
        Err(at) => table.insert(at, (key, alignments)),
    }
}

/// The module's `target datalayout`. Layouts are cached, so it must be set before any is asked for.
#[derive(Clone, Debug)]
pub struct DataLayout {
    pub text: Option<String>,
    integers: Table,
    floats: Table,
    vectors: Table,
    pointers: Table,
    aggregates: Alignments,
    /// The address spaces whose pointers or offsets are not 64 bits wide.
    odd_spaces: Vec<u32>,
}

/// A module that states no layout gets the one that both targets share.
impl Default for DataLayout {
    fn default() -> Self {
        Self {
            text: None,
            integers: [8, 16, 32, 64, 128].map(|bits| (bits as u32, Alignments::of(bits / 8, bits / 8))).into(),
            floats: Table::new(),
            vectors: Table::new(),
            pointers: vec![(0, Alignments::of(8, 8))],
            aggregates: Alignments::of(1, 8),
            odd_spaces: Vec::new(),
        }
    }
}

impl DataLayout {
    /// Reads a layout string, or says what is wrong with it.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut layout = Self { text: Some(text.into()), ..Self::default() };
        if !text.is_empty() {
            // What a string leaves out has LLVM's defaults, which end at an `i64` aligned to 4.
            layout.integers.pop();
            set_entry(&mut layout.integers, 64, Alignments::of(4, 8));
            for part in text.split('-') {
                match part.as_bytes() {
                    b"E" => return Err("a big-endian data layout is not supported".into()),
                    [b'A' | b'P' | b'G', space @ ..] if space != b"0" => {
                        return Err(format!("the data layout's default address space `{part}` is not supported"));
                    }
                    [b'e' | b'm' | b'n' | b's' | b'S' | b'F' | b'A' | b'P' | b'G', ..] => {}
                    _ => layout.apply(part).ok_or_else(|| format!("`{part}` is malformed in the data layout"))?,
                }
            }
        }
        if !layout.has_64_bit_pointers(0) {
            return Err("a data layout whose pointers are not 64 bits wide is not supported".into());
        }
        Ok(layout)
    }

    fn apply(&mut self, part: &str) -> Option<()> {
        let (kind, numbers) = part.split_at_checked(1)?;
        let number = |text: &str| if text.is_empty() { Some(0) } else { text.parse().ok() };
        let numbers: Vec<u32> = numbers.split(':').map(number).collect::<Option<_>>()?;
        let (&key, rest) = numbers.split_first()?;
        match kind {
            "i" => set_entry(&mut self.integers, key, Alignments::parse(rest)?),
            "f" => set_entry(&mut self.floats, key, Alignments::parse(rest)?),
            "v" => set_entry(&mut self.vectors, key, Alignments::parse(rest)?),
            "a" => self.aggregates = Alignments::parse(rest)?,
            "p" => {
                set_entry(&mut self.pointers, key, Alignments::parse(rest.get(1..)?)?);
                if rest[0] != 64 || rest.get(3).is_some_and(|&offset_bits| offset_bits != 64) {
                    self.odd_spaces.push(key);
                }
            }
            _ => return None,
        }
        Some(())
    }

    pub fn has_64_bit_pointers(&self, address_space: u32) -> bool {
        !self.odd_spaces.contains(&address_space)
    }

    /// The alignments of a scalar or vector.
    fn alignments(&self, ty: Type) -> Option<Alignments> {
        let bytes = u64::from(ty.bits().div_ceil(8));
        let natural = Alignments::of(bytes, bytes);
        match ty.kind() {
            TypeKind::Int(bits) => {
                self.integers.iter().find(|row| row.0 >= bits).or(self.integers.last()).map(|row| row.1)
            }
            TypeKind::Float(_) => entry(&self.floats, ty.bits()).or(Some(natural)),
            TypeKind::Vector { .. } => entry(&self.vectors, ty.bits()).or(Some(natural)),
            TypeKind::Pointer { address_space } => entry(&self.pointers, address_space).or(entry(&self.pointers, 0)),
            _ => None,
        }
    }
}

/// What is cached of a sized array or struct.
#[derive(Debug)]
pub(crate) struct CompoundLayout {
    layout: Layout,
    preferred: Align,
    /// A struct's field offsets.
    offsets: Box<[u64]>,
    members: u64,
}

impl Module {
    /// The size and alignment of a type, or `None` if it is unsized or larger than [`MAX_TYPE_BYTES`].
    #[inline]
    pub fn layout(&self, ty: Type) -> Option<Layout> {
        if ty.is_compound() {
            return Some(self.compound_layout(ty)?.layout);
        }
        let align = self.data_layout.alignments(ty)?.abi;
        Some(Layout { size: u64::from(ty.bits().div_ceil(8)).next_multiple_of(align.bytes()), align })
    }

    /// The alignment for a variable that states none.
    pub fn preferred_align(&self, ty: Type) -> Option<Align> {
        if ty.is_compound() {
            Some(self.compound_layout(ty)?.preferred)
        } else {
            Some(self.data_layout.alignments(ty)?.preferred)
        }
    }

    /// Whether the type has a size, as `void`, labels, functions and opaque structs do not.
    pub fn is_sized(&self, ty: Type) -> bool {
        ty.bits() > 0 || self.compound_layout(ty).is_some()
    }

    /// How many bytes a store of the type may overwrite.
    pub fn store_size(&self, ty: Type) -> Option<u64> {
        if ty.bits() > 0 { Some(ty.bits().div_ceil(8).into()) } else { Some(self.layout(ty)?.size) }
    }

    /// The offset of an array's or struct's member.
    pub fn member_offset(&self, ty: Type, index: u64) -> Option<u64> {
        match self.types.compound(ty)? {
            Compound::Array { element, .. } => self.layout(*element)?.size.checked_mul(index),
            _ => self.compound_layout(ty)?.offsets.get(usize::try_from(index).ok()?).copied(),
        }
    }

    /// How many members a sized type has, at all depths, as [`crate::limits::MAX_VALUE_MEMBERS`] counts them.
    pub(crate) fn nested_members(&self, ty: Type) -> u64 {
        if ty.bits() > 0 {
            return u64::from(ty.lanes().unwrap_or(1) * ty.element().bits().div_ceil(64)) - 1;
        }
        self.compound_layout(ty).map_or(0, |layout| layout.members)
    }

    /// Only a success is cached, since an opaque struct may get its body later.
    fn compound_layout(&self, ty: Type) -> Option<&CompoundLayout> {
        let cache = self.types.layout_cache(ty)?;
        cache.get().or_else(|| {
            let layout = match self.types.compound(ty)? {
                &Compound::Array { length, element } => self.lay_out_array(length, element)?,
                _ => self.lay_out_struct(ty)?,
            };
            (layout.layout.size <= MAX_TYPE_BYTES).then(|| cache.get_or_init(|| layout))
        })
    }

    fn lay_out_array(&self, length: u64, element: Type) -> Option<CompoundLayout> {
        let Layout { size, align } = self.layout(element)?;
        Some(CompoundLayout {
            layout: Layout { size: size.checked_mul(length)?, align },
            preferred: self.preferred_align(element)?,
            offsets: Box::default(),
            members: self.nested_members(element).saturating_add(1).saturating_mul(length),
        })
    }

    fn lay_out_struct(&self, ty: Type) -> Option<CompoundLayout> {
        let body = self.types.struct_body(ty)?;
        let least = self.data_layout.aggregates;
        let (mut size, mut members) = (0u64, 0u64);
        let mut align = if body.packed { Align::ONE } else { least.abi };
        let mut offsets = Vec::with_capacity(body.fields.len());
        for &field in &body.fields {
            let layout = self.layout(field)?;
            if !body.packed {
                size = size.checked_next_multiple_of(layout.align.bytes())?;
                align = align.max(layout.align);
            }
            offsets.push(size);
            size = size.checked_add(layout.size)?;
            members = members.saturating_add(self.nested_members(field)).saturating_add(1);
        }
        let layout = Layout { size: size.checked_next_multiple_of(align.bytes())?, align };
        Some(CompoundLayout { layout, preferred: align.max(least.preferred), offsets: offsets.into(), members })
    }
}
