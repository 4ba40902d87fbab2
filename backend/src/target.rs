//! What each target writes by hand: moves, frames, calls and jumps. All that computes a value comes from rules.

use downright_ir::{Align, AttributeSet, FloatFormat, Module, Signature, TlsModel};
use downright_isa::{Address, AddressMode, Bank, Code, FormId, Inst, Operand, Reg, SymbolId, Target};

use crate::Hardening;
use crate::emit::Assembler;

pub(crate) fn sequences(target: Target) -> &'static dyn Sequences {
    match target {
        Target::X86_64 => crate::x86_64::sequences(),
        Target::AArch64 => crate::aarch64::sequences(),
    }
}

/// Of the moves for half and all of a general register, then of a vector register, the one for `bits` of `reg`.
pub(crate) fn move_of_size(reg: Reg, bits: u32, [word, general, double, vector]: [FormId; 4]) -> FormId {
    let [half, whole] = if reg.bank() == Bank::General { [word, general] } else { [double, vector] };
    if bits < reg.bank().bits() { half } else { whole }
}

/// What a function needs of its frame. From the top down, a frame holds the return address and saved registers, then
/// the *body*: locals, spill slots and, at the stack pointer, outgoing arguments.
#[derive(Debug)]
pub(crate) struct Frame {
    /// The callee-saved registers that the function writes, in the order of `Registers::callee_saved`.
    pub saved: Vec<Reg>,
    /// A multiple of 16, below 1 GiB. The body is aligned to 16.
    pub body_bytes: u32,
    /// How much of the body is outgoing arguments: a multiple of 16.
    pub outgoing_bytes: u32,
    /// Whether it calls, other than by tail calls.
    pub calls: bool,
    /// Whether the frame pointer must point at the caller's frame pointer, with the return address 8 bytes on. It is
    /// then not among `saved`.
    pub frame_pointer: bool,
    /// Whether the stack pointer changes after the prologue. This implies a frame pointer, which must address the body.
    pub moves_stack: bool,
    /// What the prologue must round the stack pointer down to. This implies `moves_stack`.
    pub realign: Option<Align>,
    /// Whether a function that makes no calls may keep its body below the stack pointer, where the ABI allows that.
    pub red_zone: bool,
    pub hardening: Hardening,
    /// Whether an indirect branch may reach the function's first instruction.
    pub indirect_entry: bool,
}

/// Where the parts of a frame lie after the prologue: each a register and an offset.
pub(crate) struct Bases {
    pub body: Address,
    /// How far `body` lies below the canonical frame address.
    pub body_depth: i32,
    pub stack_arguments: Address,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Call {
    /// A jump in place of a call. The epilogue has run.
    pub tail: bool,
    /// For a variadic callee, how many vector registers carry arguments.
    pub vector_arguments: Option<u8>,
    /// `nonlazybind`: through the global offset table, not the procedure linkage table.
    pub through_got: bool,
    /// `nocf_check`: the callee has no landing mark.
    pub untracked: bool,
    /// The certificate must say that the source does not make this call.
    pub hinted: bool,
}

/// How control arrives at a landing mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arrival {
    JumpTable,
    /// An `indirectbr`, the unwinder, or a second return.
    Jump,
}

/// What may be done with instructions after selection. Each list has the names of forms, or their first words.
#[derive(Default)]
pub(crate) struct Liberties {
    /// Names whose forms, given neither registers nor memory to read, keep the flags and always give the same.
    pub constants: &'static [&'static str],
    /// Likewise, for forms that take an address but do not access it.
    pub addresses: &'static [&'static str],
    /// First words of forms that overwrite one of two inputs, where either will do if any condition is inverted.
    pub commutative: &'static [&'static str],
    /// First words of forms that do the same with a register as their namesakes do with its bytes in memory.
    pub foldable: &'static [&'static str],
    /// First words, by what the forms do with the flags: see [`Flags`](crate::traits::Flags).
    pub keep_flags: &'static [&'static str],
    pub compare: &'static [&'static str],
    pub describe_result: &'static [&'static str],
    /// The conditions that ask only about the sign, or about zero.
    pub result_conditions: &'static [&'static str],
}

/// Two accesses of one size that one instruction can make.
pub(crate) struct Pairing {
    pub bank: Bank,
    pub bytes: i32,
    /// Each is a load, then a store. A pair takes the register for the lower address first.
    pub singles: [FormId; 2],
    pub pairs: [FormId; 2],
    pub mode: &'static AddressMode,
}

/// All registers are physical. Unless a method says otherwise it leaves every allocatable register but its outputs
/// as it was, and may change the flags.
pub(crate) trait Sequences: Sync {
    /// Moves all or the low half of a register: within its bank, or to or from a register plus any offset. The address
    /// need not be aligned. Writing half a general register clears the rest. This and `reach` keep the flags.
    fn transfer(&self, out: &mut Assembler, to: Operand, from: Operand, bits: u32);

    fn copy(&self, out: &mut Assembler, to: Reg, from: Reg) {
        self.transfer(out, Operand::Reg(to), Operand::Reg(from), to.bank().bits());
    }

    fn load(&self, out: &mut Assembler, to: Reg, from: Address) {
        self.transfer(out, Operand::Reg(to), Operand::Mem(from), to.bank().bits());
    }

    fn store(&self, out: &mut Assembler, to: Address, from: Reg) {
        self.transfer(out, Operand::Mem(to), Operand::Reg(from), from.bank().bits());
    }

    fn liberties(&self) -> Liberties;

    fn pairings(&self) -> &[Pairing] {
        &[]
    }

    /// An equal address that `mode` admits, for an address in the frame that it admitted before the slot's offset was
    /// added and its base became the stack or frame pointer. Called for every such operand, so the usual case is quick.
    fn reach(&self, out: &mut Assembler, address: Address, mode: &AddressMode) -> Address;

    fn bases(&self, frame: &Frame) -> Bases;

    /// With the entry's landing mark, return signing and stack probes, and with unwind information that is right at
    /// every instruction. It keeps all argument registers, the static chain included. It is empty where it can be.
    fn prologue(&self, out: &mut Assembler, frame: &Frame);

    /// A register that the prologue changes, and that some convention has a function keep.
    fn prologue_scratch(&self, _frame: &Frame) -> Option<Reg> {
        None
    }

    /// Undoes the prologue, with unwind information, and keeps every caller-saved register. It does not return.
    fn epilogue(&self, out: &mut Assembler, frame: &Frame);

    fn ret(&self, out: &mut Assembler);

    /// `callee` is a symbol or a register; for a tail or variadic call, that register is [`Sequences::callee_register`].
    fn call(&self, out: &mut Assembler, callee: Operand, call: Call, hardening: Hardening);

    /// An allocatable, caller-saved register that carries no argument.
    fn callee_register(&self) -> Reg;

    /// Refuses, with the reason, a signature that the target features in a function's `attributes` would pass in a way
    /// that the convention does not describe.
    fn check_signature(&self, _: &Module, _: &Signature, _attributes: &AttributeSet) -> Result<(), String> {
        Ok(())
    }

    /// Pops the x87 stack into a vector register, through 16 bytes at `scratch`.
    fn pop_x87(&self, _: &mut Assembler, _to: Reg, _: FloatFormat, _scratch: Address) {
        unreachable!("the convention puts nothing on the x87 stack");
    }

    fn push_x87(&self, _: &mut Assembler, _from: Reg, _: FloatFormat, _scratch: Address) {
        unreachable!("the convention puts nothing on the x87 stack");
    }

    /// Removes any signature from a return address, in a function that has saved its own in a frame record.
    fn strip_signature(&self, out: &mut Assembler, to: Reg, from: Reg) {
        self.copy(out, to, from);
    }

    /// The address of a thread-local. For the two dynamic models `to` is the first result register, there is no
    /// `temporary`, and the sequence counts as a call.
    fn thread_local(&self, out: &mut Assembler, to: Reg, temporary: Option<Reg>, symbol: SymbolId, model: TlsModel);

    /// Lowers the stack pointer by `bytes`, a multiple of 16, probing if asked to, and gives the address just above the
    /// outgoing arguments. The three registers are distinct.
    fn allocate(&self, out: &mut Assembler, to: Reg, temporary: Reg, bytes: Reg, frame: &Frame);

    /// The instruction for an intrinsic that computes nothing that the IR could, and which of its outputs is the
    /// result: by stem, `trap`, `debugtrap`, `stackguard`, `thread.pointer`, and the target's own. Its
    /// inputs are the call's first arguments: a register field takes one in a register, and an immediate a constant.
    fn intrinsic(&self, name: &str) -> Option<(FormId, usize)>;

    /// An `endbr64` or `bti`, if this kind of arrival needs one. Called only when targets are to be marked.
    fn landing_mark(&self, out: &mut Assembler, arrival: Arrival);

    /// Jumps through entry `index` of a [`Referent::Table`](crate::Referent::Table). The three registers are distinct.
    fn jump_table(&self, out: &mut Assembler, table: SymbolId, index: Reg, temporaries: [Reg; 2], hardening: Hardening);

    fn indirect_jump(&self, out: &mut Assembler, address: Reg);

    /// The unconditional branch.
    fn jump(&self) -> FormId;

    /// Makes a conditional branch, whose operands lack the target, be taken exactly when it was not.
    fn invert(&self, branch: &mut Inst);

    /// The fewest bytes in which a branch reaches this far from its own start, or `None` if it cannot.
    fn branch_size(&self, branch: FormId, distance: i64) -> Option<u32>;

    /// Encodes a branch in exactly `size` bytes, which `branch_size` gave for this distance or a longer one.
    fn encode_branch(&self, branch: &Inst, distance: i32, size: u32, code: &mut Code);

    /// Appends exactly this many bytes of instructions that do nothing.
    fn pad(&self, bytes: u32, code: &mut Code);

    /// The least alignment of code, and the best for a function or a hot loop.
    fn code_alignment(&self) -> (Align, Align);
}
