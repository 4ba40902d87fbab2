//! Lays out a function's frame.

use downright_ir::{Align, Area, Attribute, AttributeSet, Error};
use downright_isa::{Address, Base, Reg, Registers, Slot, State};

use crate::Hardening;
use crate::mir::{Kind, Mir, SlotKind};
use crate::prepare::Prepared;
use crate::target::{Bases, Frame, Sequences};

pub(crate) const MAX_FRAME_BYTES: u32 = 1 << 30;
const STACK_ALIGN: Align = Align::covering(16);

/// A frame, and where each slot lies in it.
pub(crate) struct FrameLayout {
    pub frame: Frame,
    addresses: Vec<Address>,
    /// The offset that the canonical frame address would have among those of the body's slots.
    cfa: i32,
    bases: Bases,
}

/// The alignment that a function is asked to give its stack, whatever its caller left.
pub(crate) fn forced_align(attributes: &AttributeSet) -> Option<Align> {
    attributes.align_stack.or_else(|| attributes.string("stackrealign").map(|_| STACK_ALIGN))
}

/// What can be told of a frame before allocation: all but its size and the registers to save.
pub(crate) fn plan(mir: &Mir, prepared: &Prepared, attributes: &AttributeSet, hardening: Hardening) -> Frame {
    let (calls, allocates) = mir.insts.iter().fold((false, false), |(calls, allocates), inst| {
        (calls | inst.kind.is_call(), allocates | matches!(inst.kind, Kind::Allocate | Kind::RestoreStack))
    });
    let calls = calls || mir.assembly.iter().any(|site| site.calls);
    let realign = forced_align(attributes)
        .max(Some(prepared.outgoing_align).filter(|&align| align > STACK_ALIGN))
        .map(|align| align.max(STACK_ALIGN));
    let moves_stack = realign.is_some() || allocates;
    let asked = match attributes.string("frame-pointer") {
        Some("all") => true,
        Some("non-leaf" | "non-leaf-no-reserve") => calls,
        _ => false,
    };
    Frame {
        saved: Vec::new(),
        body_bytes: 0,
        outgoing_bytes: prepared.outgoing_bytes.next_multiple_of(16),
        calls,
        frame_pointer: asked || moves_stack || mir.slots.contains(&SlotKind::Area(Area::FrameRecord)),
        moves_stack,
        realign,
        red_zone: !attributes.has(Attribute::NOREDZONE),
        hardening,
        indirect_entry: !attributes.has(Attribute::NOCF_CHECK),
    }
}

impl FrameLayout {
    pub fn new(
        mut frame: Frame,
        mir: &Mir,
        registers: &Registers,
        sequences: &dyn Sequences,
        line: u32,
    ) -> Result<Self, Error> {
        // Small things first, where offsets are short. Arrays are then the nearest to the canary, too. Among
        // equals the later local lies lower, as with other compilers.
        let size = |kind: SlotKind| match kind {
            SlotKind::Spills { bytes } | SlotKind::Preserved { bytes } => Some((0, bytes.into(), STACK_ALIGN)),
            SlotKind::Scratch => Some((0, State::SCRATCH_BYTES as u64, STACK_ALIGN)),
            SlotKind::Area(Area::SavedRegisters) => {
                Some((0, row_bytes(argument_registers(registers)).into(), STACK_ALIGN))
            }
            // Distinct objects need distinct addresses.
            SlotKind::Local { bytes, align, .. } => Some((bytes.max(1), bytes.max(1), align.min(STACK_ALIGN))),
            SlotKind::Area(Area::Canary) => Some((u64::MAX, 8, Align::covering(8))),
            SlotKind::Area(Area::StackArguments | Area::OutgoingArguments | Area::FrameRecord) => None,
        };
        let mut sized: Vec<_> =
            mir.slots.iter().enumerate().filter_map(|(slot, &kind)| Some((size(kind)?, slot))).collect();
        sized.sort_by_key(|&((rank, ..), slot)| (rank, std::cmp::Reverse(slot)));
        let (mut offsets, mut end) = (vec![0; mir.slots.len()], u64::from(frame.outgoing_bytes));
        for ((_, bytes, align), slot) in sized {
            offsets[slot] = end.next_multiple_of(align.bytes());
            end = offsets[slot].saturating_add(bytes);
            if end >= u64::from(MAX_FRAME_BYTES) - 4096 {
                return Err(Error::unsupported(line, "a stack frame of 1 GiB or more"));
            }
        }
        frame.body_bytes = end.next_multiple_of(16) as u32;

        let bases = sequences.bases(&frame);
        let address = |(&kind, offset): (&SlotKind, u64)| match kind {
            SlotKind::Area(Area::StackArguments) => bases.stack_arguments,
            SlotKind::Area(Area::OutgoingArguments) => Address::at(registers.stack_pointer, 0),
            SlotKind::Area(Area::FrameRecord) => Address::at(registers.frame_pointer, 0),
            _ => Address { offset: bases.body.offset + offset as i32, ..bases.body },
        };
        let cfa = bases.body.offset + bases.body_depth;
        Ok(Self { addresses: mir.slots.iter().zip(offsets).map(address).collect(), cfa, bases, frame })
    }

    /// Where the prologue leaves the stack pointer, before any realignment, if the function moves it further.
    pub fn floor(&self) -> Option<i32> {
        self.frame.moves_stack.then_some(-self.bases.body_depth)
    }

    /// Where the frame pointer points, if there is one.
    pub fn record(&self) -> i32 {
        -self.bases.stack_arguments.offset
    }

    /// Where a slot of the frame's body lies.
    pub fn offset_from_cfa(&self, Slot(slot): Slot) -> i32 {
        self.addresses[slot as usize].offset - self.cfa
    }

    /// The address with a register in place of any slot.
    #[inline]
    pub fn resolve(&self, address: Address) -> Address {
        let Base::Slot(Slot(slot)) = address.base else { return address };
        let place = self.addresses[slot as usize];
        Address { base: place.base, offset: place.offset + address.offset, ..address }
    }
}

/// In the order of [`Area::SavedRegisters`].
pub(crate) fn argument_registers(registers: &Registers) -> impl Iterator<Item = Reg> {
    registers.general_arguments.iter().chain(registers.vector_arguments).copied()
}

/// The size of whole registers that lie side by side.
pub(crate) fn row_bytes(row: impl Iterator<Item = Reg>) -> u32 {
    row.map(|reg| reg.bank().bits() / 8).sum()
}

/// The address of each register in a row that starts at `start`.
pub(crate) fn row_places(start: Address, row: impl Iterator<Item = Reg>) -> impl Iterator<Item = (Reg, Address)> {
    row.scan(start, |next, reg| {
        let place = *next;
        next.offset += reg.bank().bits() as i32 / 8;
        Some((reg, place))
    })
}
