//! What each relocation asks for, and how it goes into its bytes, after each target's ELF supplement.

use downright_isa::Target;
use object::elf::*;

/// Which address of its symbol a relocation wants.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Itself,
    /// Anything that goes there when it is called.
    Entry,
    /// That of a word which holds it.
    Slot,
    /// That of the argument for `__tls_get_addr`.
    ThreadLocal,
}

/// What the address is counted from.
#[derive(Clone, Copy)]
enum Origin {
    Zero,
    Place,
    /// Both are first rounded down to 4 KiB.
    Page,
}

#[derive(Clone, Copy)]
enum Encoding {
    Signed {
        bytes: usize,
    },
    Unsigned {
        bytes: usize,
    },
    /// A signed number of instructions, in these bits of one.
    Branch {
        low: u32,
        width: u32,
    },
    /// The split immediate of `adr` and `adrp`, in units of `1 << scale`.
    Adr {
        scale: u32,
    },
    /// The offset in a page, likewise.
    Low12 {
        scale: u32,
    },
}

#[derive(Clone, Copy)]
pub struct Field {
    pub wanted: Wanted,
    origin: Origin,
    encoding: Encoding,
}

impl Field {
    pub fn of(target: Target, kind: RelocationType) -> Option<Self> {
        use {Encoding::*, Origin::*, Wanted::*};
        let (wanted, origin, encoding) = match target {
            Target::X86_64 => match kind {
                R_X86_64_64 => (Itself, Zero, Signed { bytes: 8 }),
                R_X86_64_32 => (Itself, Zero, Unsigned { bytes: 4 }),
                R_X86_64_PC64 => (Itself, Place, Signed { bytes: 8 }),
                R_X86_64_PC32 => (Itself, Place, Signed { bytes: 4 }),
                R_X86_64_PC16 => (Itself, Place, Signed { bytes: 2 }),
                R_X86_64_PLT32 => (Entry, Place, Signed { bytes: 4 }),
                R_X86_64_GOTPCREL | R_X86_64_GOTPCRELX | R_X86_64_REX_GOTPCRELX => (Slot, Place, Signed { bytes: 4 }),
                R_X86_64_TLSGD => (ThreadLocal, Place, Signed { bytes: 4 }),
                _ => return None,
            },
            Target::AArch64 => match kind {
                R_AARCH64_ABS64 => (Itself, Zero, Signed { bytes: 8 }),
                R_AARCH64_ABS32 => (Itself, Zero, Unsigned { bytes: 4 }),
                R_AARCH64_PREL64 => (Itself, Place, Signed { bytes: 8 }),
                R_AARCH64_PREL32 => (Itself, Place, Signed { bytes: 4 }),
                R_AARCH64_PREL16 => (Itself, Place, Signed { bytes: 2 }),
                R_AARCH64_CALL26 | R_AARCH64_JUMP26 => (Entry, Place, Branch { low: 0, width: 26 }),
                R_AARCH64_CONDBR19 => (Entry, Place, Branch { low: 5, width: 19 }),
                R_AARCH64_LD_PREL_LO19 => (Itself, Place, Branch { low: 5, width: 19 }),
                R_AARCH64_ADR_PREL_LO21 => (Itself, Place, Adr { scale: 0 }),
                R_AARCH64_ADR_PREL_PG_HI21 => (Itself, Page, Adr { scale: 12 }),
                R_AARCH64_ADD_ABS_LO12_NC | R_AARCH64_LDST8_ABS_LO12_NC => (Itself, Zero, Low12 { scale: 0 }),
                R_AARCH64_LDST16_ABS_LO12_NC => (Itself, Zero, Low12 { scale: 1 }),
                R_AARCH64_LDST32_ABS_LO12_NC => (Itself, Zero, Low12 { scale: 2 }),
                R_AARCH64_LDST64_ABS_LO12_NC => (Itself, Zero, Low12 { scale: 3 }),
                R_AARCH64_LDST128_ABS_LO12_NC => (Itself, Zero, Low12 { scale: 4 }),
                R_AARCH64_ADR_GOT_PAGE => (Slot, Page, Adr { scale: 12 }),
                R_AARCH64_LD64_GOT_LO12_NC => (Slot, Zero, Low12 { scale: 3 }),
                _ => return None,
            },
        };
        Some(Self { wanted, origin, encoding })
    }

    /// Puts `address` in the field at the start of `bytes`, which lie at `place`. `None` if it does not fit.
    pub fn fill(self, bytes: &mut [u8], place: u64, address: u64) -> Option<()> {
        let value = match self.origin {
            Origin::Zero => address,
            Origin::Place => address.wrapping_sub(place),
            Origin::Page => (address & !0xfff).wrapping_sub(place & !0xfff),
        } as i64;
        let signed = |value: i64, scale: u32, width: u32| {
            let (units, spare) = (value >> scale, 64 - width);
            (units << scale == value && units << spare >> spare == units).then_some(units as u64 & u64::MAX >> spare)
        };
        let (length, mask, bits) = match self.encoding {
            Encoding::Signed { bytes } => (bytes, u64::MAX, signed(value, 0, 8 * bytes as u32)?),
            Encoding::Unsigned { bytes } => (bytes, u64::MAX, (value >> (8 * bytes) == 0).then_some(value as u64)?),
            Encoding::Branch { low, width } => (4, ((1 << width) - 1) << low, signed(value, 2, width)? << low),
            Encoding::Adr { scale } => {
                let units = signed(value, scale, 21)?;
                (4, 3 << 29 | 0x7ffff << 5, (units & 3) << 29 | units >> 2 << 5)
            }
            Encoding::Low12 { scale } => (4, 0xfff << 10, signed(value & 0xfff, scale, 13)? << 10),
        };
        for (byte, shift) in bytes.get_mut(..length)?.iter_mut().zip((0..).step_by(8)) {
            *byte = *byte & !(mask >> shift) as u8 | (bits >> shift) as u8;
        }
        Some(())
    }
}

pub const STUB_BYTES: usize = 16;

/// Writes code, to lie at `place`, that jumps to the address in the word at `slot`.
pub fn write_stub(target: Target, bytes: &mut [u8], place: u64, slot: u64) -> Option<()> {
    let (code, fields): (&[u8; STUB_BYTES], &[_]) = match target {
        // endbr64; jmp [rip + slot]
        Target::X86_64 => (b"\xf3\x0f\x1e\xfa\xff\x25\0\0\0\0\xcc\xcc\xcc\xcc\xcc\xcc", &[(6, R_X86_64_PC32, -4)]),
        // bti c; adrp x16, slot; ldr x16, [x16, :lo12:slot]; br x16
        Target::AArch64 => (
            b"\x5f\x24\x03\xd5\x10\x00\x00\x90\x10\x02\x40\xf9\x00\x02\x1f\xd6",
            &[(4, R_AARCH64_ADR_PREL_PG_HI21, 0), (8, R_AARCH64_LDST64_ABS_LO12_NC, 0)],
        ),
    };
    bytes[..STUB_BYTES].copy_from_slice(code);
    fields.iter().try_for_each(|&(offset, kind, addend)| {
        Field::of(target, kind)?.fill(&mut bytes[offset..], place + offset as u64, slot.wrapping_add_signed(addend))
    })
}
