//! The hand-written sequences of aarch64. They keep what they need for a moment in x16 and x17.

mod forms;
mod frame;

use std::sync::LazyLock;

use downright_ir::{Align, TlsModel};
use downright_isa::aarch64::{IP0, IP1, LR, SP};
use downright_isa::{
    Address, AddressMode, Bank, Base, Code, Extend, Field, FormId, Index, Inst, Operand, Reg, SymbolId, Target,
};
use downright_proofs::certificate::FrameStep;

use crate::Hardening;
use crate::emit::Assembler;
use crate::target::{Arrival, Bases, Call, Frame, Liberties, Pairing, Sequences, move_of_size};
use forms::Forms;

use Operand::{Imm, Mem, Reg as R};

pub(crate) fn sequences() -> &'static dyn Sequences {
    static FORMS: LazyLock<Forms> = LazyLock::new(Forms::new);
    &*FORMS
}

/// The bits that one addition's immediate covers when it is not shifted.
const LOW_12: i32 = 0xfff;

impl Forms {
    /// `to = from + offset`, where either may be the stack pointer. It changes `to` only once if the offset lies
    /// within [`LOW_12`] or has none of those bits.
    fn add_offset(&self, out: &mut Assembler, to: Reg, mut from: Reg, offset: i32) {
        let size = i64::from(offset).abs();
        let (immediate, extended) =
            if offset < 0 { (self.sub_imm, self.sub_extended) } else { (self.add_imm, self.add_extended) };
        if size >> 24 != 0 {
            out.inst(self.movz, &[R(IP1), Imm(size & 0xffff)]);
            out.inst(self.movk, &[R(IP1), R(IP1), Imm(size >> 16), Imm(16)]);
            return out.inst(extended, &[R(to), R(from), R(IP1), Imm(0)]);
        }
        for part in [size & !i64::from(LOW_12), size & i64::from(LOW_12)].into_iter().filter(|&part| part != 0) {
            out.inst(immediate, &[R(to), R(from), Imm(part)]);
            from = to;
        }
        if from != to {
            self.copy(out, to, from);
        }
    }

    /// A load or store at a register plus any offset.
    fn access(&self, out: &mut Assembler, form: FormId, reg: Reg, address: Address) {
        let Some(&Field::Mem(mode)) = Target::AArch64.isa().form(form).inputs.last() else {
            unreachable!("a load or store ends in its address")
        };
        let address = self.reach(out, address, mode);
        out.inst(form, &[R(reg), Mem(address)]);
    }

    /// The signed bits of a branch's reach in bytes.
    fn reach_bits(&self, branch: FormId) -> u32 {
        match branch {
            _ if branch == self.b => 28,
            _ if branch == self.tbz || branch == self.tbnz => 16,
            _ => 21,
        }
    }
}

fn encode_to(branch: &Inst, distance: i32, code: &mut Code) {
    let mut operands = branch.operands.clone();
    operands.push(Operand::Target(distance));
    Target::AArch64.isa().encode(branch.form, &operands, code);
}

impl Sequences for Forms {
    fn transfer(&self, out: &mut Assembler, to: Operand, from: Operand, bits: u32) {
        let by_size = |reg, forms| move_of_size(reg, bits, forms);
        match (to, from) {
            (R(reg), Mem(at)) => {
                self.access(out, by_size(reg, [self.ldr_w, self.ldr, self.ldr_d, self.ldr_q]), reg, at)
            }
            (Mem(at), R(reg)) => {
                self.access(out, by_size(reg, [self.str_w, self.str, self.str_d, self.str_q]), reg, at)
            }
            (R(reg), _) if reg.bank() == Bank::Vector => out.inst(self.orr_vector, &[to, from, from]),
            _ if to == R(SP) || from == R(SP) => out.inst(self.add_imm, &[to, from, Imm(0)]),
            _ => out.inst(if bits < 64 { self.mov_w } else { self.mov }, &[to, from]),
        }
    }

    #[rustfmt::skip]
    fn liberties(&self) -> Liberties {
        Liberties {
            constants: &["movz.i32", "movz.i64", "movn.i32", "movn.i64", "orr.i32", "orr.i64", "movi.zero"],
            addresses: &["add.address"],
            keep_flags: &[
                "mov", "movz", "movn", "movk", "adrp", "ldr", "ldrs", "str", "add", "sub", "and", "orr", "eor", "lsl",
                "lsr", "asr", "mul", "madd", "csel", "csinc", "csinv", "csneg", "cset", "csetm", "fcsel",
            ],
            compare: &["cmp", "cmn", "tst", "fcmp"],
            ..Liberties::default()
        }
    }

    fn pairings(&self) -> &[Pairing] {
        static PAIRINGS: LazyLock<[Pairing; 4]> = LazyLock::new(forms::pairings);
        &*PAIRINGS
    }

    fn reach(&self, out: &mut Assembler, address: Address, mode: &AddressMode) -> Address {
        let is_surely_near = (0..256).contains(&address.offset) && address.index.is_none() && mode.name != "base";
        if is_surely_near || mode.admits(&address) {
            return address;
        }
        let Base::Reg(base) = address.base else { unreachable!("a place in the frame has a base register") };
        let near = Address { base: Base::Reg(IP0), offset: address.offset & LOW_12, ..address };
        let near = if mode.admits(&near) { near } else { Address { offset: 0, ..near } };
        self.add_offset(out, IP0, base, address.offset - near.offset);
        near
    }

    fn bases(&self, frame: &Frame) -> Bases {
        frame::bases(frame)
    }

    fn prologue(&self, out: &mut Assembler, frame: &Frame) {
        self.enter(out, frame);
    }

    fn epilogue(&self, out: &mut Assembler, frame: &Frame) {
        self.leave(out, frame);
    }

    fn ret(&self, out: &mut Assembler) {
        out.inst(self.ret, &[R(LR)]);
    }

    fn call(&self, out: &mut Assembler, callee: Operand, call: Call, hardening: Hardening) {
        let (direct, indirect) = if call.tail { (self.b_symbol, self.br) } else { (self.bl, self.blr) };
        match callee {
            Operand::Symbol(..) if call.through_got => {
                out.inst(self.adrp_got, &[R(IP0), callee]);
                out.inst(self.ldr_got, &[R(IP0), R(IP0), callee]);
                out.inst(indirect, &[R(IP0)]);
            }
            // The mark at a function's entry admits a jump only through x16 or x17.
            R(address) if call.tail && hardening.mark_targets => {
                self.copy(out, IP0, address);
                out.inst(indirect, &[R(IP0)]);
            }
            R(_) => out.inst(indirect, &[callee]),
            _ => out.inst(direct, &[callee]),
        }
    }

    fn callee_register(&self) -> Reg {
        Reg::general(9)
    }

    fn thread_local(&self, out: &mut Assembler, to: Reg, _: Option<Reg>, symbol: SymbolId, model: TlsModel) {
        let symbol = Operand::Symbol(symbol, 0);
        match model {
            TlsModel::LocalExec => {
                out.inst(self.thread_pointer, &[R(to)]);
                out.inst(self.add_tprel_hi12, &[R(to), R(to), symbol]);
                return out.inst(self.add_tprel_lo12, &[R(to), R(to), symbol]);
            }
            TlsModel::InitialExec => {
                out.inst(self.adrp_gottprel, &[R(to), symbol]);
                out.inst(self.ldr_gottprel, &[R(to), R(to), symbol]);
            }
            TlsModel::GeneralDynamic | TlsModel::LocalDynamic => {
                // Linkers rewrite these four, and count on x0 and x1.
                let resolver = Reg::general(1);
                out.inst(self.adrp_tlsdesc, &[R(to), symbol]);
                out.inst(self.ldr_tlsdesc, &[R(resolver), R(to), symbol]);
                out.inst(self.add_tlsdesc, &[R(to), R(to), symbol]);
                out.inst(self.blr_tlsdesc, &[R(resolver), symbol]);
            }
        }
        out.inst(self.thread_pointer, &[R(IP0)]);
        out.inst(self.add, &[R(to), R(IP0), R(to)]);
    }

    fn allocate(&self, out: &mut Assembler, to: Reg, temporary: Reg, bytes: Reg, frame: &Frame) {
        out.inst(self.sub_extended, &[R(temporary), R(SP), R(bytes), Imm(0)]);
        self.lower_stack_to(out, temporary, frame, FrameStep::Allocate);
        self.add_offset(out, to, SP, frame.outgoing_bytes as i32);
    }

    fn intrinsic(&self, name: &str) -> Option<(FormId, usize)> {
        let form = match name {
            "trap" => self.trap,
            "debugtrap" => self.debug_trap,
            "thread.pointer" => self.thread_pointer,
            // Every option of the barrier acts as the one that is defined.
            "aarch64.isb" => self.isb,
            _ => return None,
        };
        Some((form, 0))
    }

    fn landing_mark(&self, out: &mut Assembler, _: Arrival) {
        out.inst(self.bti_j, &[]);
    }

    fn jump_table(&self, out: &mut Assembler, table: SymbolId, index: Reg, [base, entry]: [Reg; 2], _: Hardening) {
        let (table, index) = (Operand::Symbol(table, 0), Some(Index { reg: index, extend: Extend::Whole, shift: 2 }));
        out.inst(self.adrp, &[R(base), table]);
        out.inst(self.add_lo12, &[R(base), R(base), table]);
        out.inst(self.ldrsw, &[R(entry), Mem(Address { index, ..Address::at(base, 0) })]);
        out.inst(self.add, &[R(base), R(base), R(entry)]);
        self.indirect_jump(out, base);
    }

    fn indirect_jump(&self, out: &mut Assembler, address: Reg) {
        out.inst(self.br, &[R(address)]);
    }

    fn strip_signature(&self, out: &mut Assembler, to: Reg, from: Reg) {
        self.copy(out, LR, from);
        out.inst(self.xpaclri, &[]);
        self.copy(out, to, LR);
    }

    fn jump(&self) -> FormId {
        self.b
    }

    fn invert(&self, branch: &mut Inst) {
        if let [Operand::Cond(cond)] = &mut branch.operands[..] {
            return *cond = cond.inverse();
        }
        let pairs = [(self.cbz_w, self.cbnz_w), (self.cbz_x, self.cbnz_x), (self.tbz, self.tbnz)];
        let mut opposites = pairs.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]);
        branch.form = opposites.find(|&(form, _)| form == branch.form).expect("a conditional branch has an opposite").1;
    }

    fn branch_size(&self, branch: FormId, distance: i64) -> Option<u32> {
        let reaches = |branch, distance: i64| matches!(distance >> (self.reach_bits(branch) - 1), 0 | -1);
        if reaches(branch, distance) {
            Some(4)
        } else {
            (branch != self.b && reaches(self.b, distance - 4)).then_some(8)
        }
    }

    fn encode_branch(&self, branch: &Inst, distance: i32, size: u32, code: &mut Code) {
        if size == 4 {
            return encode_to(branch, distance, code);
        }
        let mut skip = branch.clone();
        self.invert(&mut skip);
        encode_to(&skip, 8, code);
        Target::AArch64.isa().encode(self.b, &[Operand::Target(distance - 4)], code);
    }

    fn pad(&self, bytes: u32, code: &mut Code) {
        (0..bytes / 4).for_each(|_| Target::AArch64.isa().encode(self.nop, &[], code));
    }

    /// Code is aligned only to a word, as it is by other compilers that tune for no one processor.
    fn code_alignment(&self) -> (Align, Align) {
        (Align::covering(4), Align::covering(4))
    }
}
