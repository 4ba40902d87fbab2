//! What a form's meaning runs on.

use downright_ir::semantics::{Bits, Domain};
use downright_ir::{Align, Ordering};
use smallvec::SmallVec;

use crate::{AddressShape, Extend, Form};

/// The value of one input.
#[derive(Clone, Copy)]
pub enum Input<'d> {
    /// A whole register, a 64-bit immediate or a condition's number.
    Bits(Bits<'d>),
    /// A memory operand, or a symbol. For [`SymbolUse::Got`](crate::SymbolUse::Got) it is the table's slot.
    Place {
        address: Bits<'d>,
        region: Region<'d>,
    },
    Target,
}

/// What lies at an address.
#[derive(Clone, Copy)]
pub enum Region<'d> {
    /// The program's own memory.
    Program,
    /// Read-only bits, aligned to their size: a literal, or a slot of the global offset table.
    Constant(Bits<'d>),
    /// This far into [`State::scratch`].
    Scratch(u32),
}

/// The address that a shape gives with these values in its registers.
pub fn effective_address<'d>(shape: &AddressShape<'d>, base: Option<Bits<'d>>, index: Option<Bits<'d>>) -> Bits<'d> {
    let scaled = index.zip(shape.index).map(|(index, (extend, shift))| {
        let index = match extend {
            Extend::Whole => index,
            Extend::Zero => index.low(32).zext(64),
            Extend::Sign => index.low(32).sext(64),
        };
        index << shift
    });
    base.into_iter().chain(scaled).reduce(|a, b| a + b).map_or(shape.offset, |sum| sum + shape.offset)
}

#[derive(Clone, Copy)]
pub struct Flags<'d> {
    pub negative: Bits<'d>,
    pub zero: Bits<'d>,
    pub carry: Bits<'d>,
    pub overflow: Bits<'d>,
    /// x86 only.
    pub parity: Bits<'d>,
}

impl<'d> Flags<'d> {
    pub fn arbitrary(domain: &'d dyn Domain) -> Self {
        let [negative, zero, carry, overflow, parity] = [(); 5].map(|()| domain.arbitrary(1));
        Self { negative, zero, carry, overflow, parity }
    }
}

/// The manner of an access to memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemoryAccess {
    /// The alignment without which it faults.
    pub align: Align,
    /// The strongest ordering that the target's published mapping implements with it, if it is naturally aligned.
    pub ordering: Ordering,
    /// Whether it is one half of an indivisible load and store.
    pub locked: bool,
}

impl MemoryAccess {
    pub fn ordered(ordering: Ordering) -> Self {
        Self { ordering, ..Self::default() }
    }
}

pub trait Memory<'d> {
    fn load(&mut self, address: Bits<'d>, width: u32, access: MemoryAccess) -> Bits<'d>;
    fn store(&mut self, address: Bits<'d>, value: Bits<'d>, access: MemoryAccess);
    fn fence(&mut self, ordering: Ordering);
}

/// All that one instruction hands to the next, apart from registers and memory. None of it crosses between rules.
pub struct State<'d> {
    pub flags: Flags<'d>,
    /// The x87 stack, top last.
    pub x87: Vec<Bits<'d>>,
    /// Bytes of the frame, aligned to 16, that any rule may use for its own ends. `None` until written.
    pub scratch: [Option<Bits<'d>>; State::SCRATCH_BYTES],
    /// Whether an instruction has trapped, or done something outside the model.
    pub faulted: Bits<'d>,
    /// Whether the last branch was taken.
    pub taken: Option<Bits<'d>>,
}

impl<'d> State<'d> {
    pub const SCRATCH_BYTES: usize = 32;

    pub fn new(flags: Flags<'d>) -> Self {
        let faulted = flags.zero.domain.truth(false);
        Self { flags, x87: Vec::new(), scratch: [None; State::SCRATCH_BYTES], faulted, taken: None }
    }
}

/// One instruction, running.
pub struct Machine<'m, 'd> {
    pub domain: &'d dyn Domain,
    pub state: &'m mut State<'d>,
    pub memory: &'m mut dyn Memory<'d>,
    form: &'m Form,
    inputs: &'m [Input<'d>],
    outputs: SmallVec<[Bits<'d>; 2]>,
}

impl Form {
    /// Runs the form's meaning, if it has one, and gives each output as a whole register.
    pub fn run<'d>(
        &self,
        inputs: &[Input<'d>],
        state: &mut State<'d>,
        memory: &mut dyn Memory<'d>,
    ) -> Option<SmallVec<[Bits<'d>; 2]>> {
        let domain = state.faulted.domain;
        let mut machine = Machine { domain, state, memory, form: self, inputs, outputs: SmallVec::new() };
        self.meaning.as_ref()?(&mut machine);
        assert_eq!(machine.outputs.len(), self.outputs.len(), "the meaning of {} must give each output", self.name);
        Some(machine.outputs)
    }
}

impl<'d> Machine<'_, 'd> {
    pub fn form(&self) -> &Form {
        self.form
    }

    pub fn width(&self) -> u32 {
        self.form.width
    }

    /// The whole of a register, immediate or condition, or the address of a memory operand or symbol.
    pub fn input(&self, input: usize) -> Bits<'d> {
        match self.inputs[input] {
            Input::Bits(bits) | Input::Place { address: bits, .. } => bits,
            Input::Target => unreachable!("a branch's target has no value"),
        }
    }

    /// Gives the next output. Any bits of the register above `bits` are left arbitrary.
    pub fn output(&mut self, bits: Bits<'d>) {
        let rest = self.form.output_bank(self.outputs.len()).bits() - bits.width();
        self.outputs.push(if rest == 0 { bits } else { bits.concat(self.domain.arbitrary(rest)) });
    }

    pub(crate) fn fault_if(&mut self, condition: Bits<'d>) {
        self.state.faulted = self.state.faulted | condition;
    }

    /// Loads from the memory operand or symbol at `input`.
    pub fn load(&mut self, input: usize, width: u32, access: MemoryAccess) -> Bits<'d> {
        let Input::Place { address, region } = self.inputs[input] else { unreachable!("a load needs a place") };
        match region {
            Region::Program => self.memory.load(address, width, access),
            Region::Constant(bits) => {
                let needed = u64::from(width).max(8 * access.align.bytes());
                self.fault_if(self.domain.truth(needed > bits.width().into()));
                bits.zext(width)
            }
            Region::Scratch(offset) => {
                let range = self.scratch_range(offset, width, access);
                let bytes =
                    self.state.scratch[range].iter().map(|byte| byte.unwrap_or_else(|| self.domain.arbitrary(8)));
                bytes.reduce(Bits::concat).expect("an access has at least a byte")
            }
        }
    }

    /// Stores to the memory operand at `input`.
    pub fn store(&mut self, input: usize, value: Bits<'d>, access: MemoryAccess) {
        let Input::Place { address, region } = self.inputs[input] else { unreachable!("a store needs a place") };
        match region {
            Region::Program => self.memory.store(address, value, access),
            Region::Constant(_) => self.fault_if(self.domain.truth(true)),
            Region::Scratch(offset) => {
                let range = self.scratch_range(offset, value.width(), access);
                for (index, byte) in (0..).zip(&mut self.state.scratch[range]) {
                    *byte = Some(value.extract(8 * index, 8));
                }
            }
        }
    }

    fn scratch_range(&mut self, offset: u32, width: u32, access: MemoryAccess) -> std::ops::Range<usize> {
        let (start, length) = (offset as usize, width as usize / 8);
        let fits = start + length <= State::SCRATCH_BYTES && u64::from(offset) % access.align.bytes() == 0;
        self.fault_if(self.domain.truth(!fits));
        if fits { start..start + length } else { 0..length }
    }
}
