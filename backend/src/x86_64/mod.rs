//! The hand-written sequences of x86-64.

mod forms;
mod frame;

use std::sync::LazyLock;

use downright_ir::{Align, AttributeSet, FloatFormat, Module, Signature, TlsModel};
use downright_isa::x86_64::registers::{R11, RAX, RDI};
use downright_isa::{
    Address, AddressMode, Base, Code, Extend, FormId, Index, Inst, Isa, Operand, Reg, SymbolId, x86_64,
};

use crate::Hardening;
use crate::emit::Assembler;
use crate::target::{Arrival, Bases, Call, Frame, Liberties, Sequences, move_of_size};
use forms::{Forms, Transfers, find};

const SHORT_BRANCH_BYTES: u32 = 2;
const LONGEST_NOP: u32 = 9;

pub(crate) fn sequences() -> &'static dyn Sequences {
    static SEQUENCES: LazyLock<X86_64> = LazyLock::new(|| X86_64 {
        isa: x86_64::isa(),
        forms: Forms::new(),
        calls: Transfers::new("call"),
        jumps: Transfers::new("jmp"),
    });
    &*SEQUENCES
}

struct X86_64 {
    isa: &'static dyn Isa,
    forms: Forms,
    calls: Transfers,
    jumps: Transfers,
}

impl Sequences for X86_64 {
    fn transfer(&self, out: &mut Assembler, to: Operand, from: Operand, bits: u32) {
        let forms = &self.forms;
        let (reg, sizes) = match (to, from) {
            (Operand::Reg(reg), Operand::Reg(_)) => {
                (reg, [forms.copy_word, forms.copy, forms.copy_vector, forms.copy_vector])
            }
            (Operand::Reg(reg), _) => (reg, [forms.load_word, forms.load, forms.load_double, forms.load_vector]),
            (_, Operand::Reg(reg)) => (reg, [forms.store_word, forms.store, forms.store_double, forms.store_vector]),
            _ => unreachable!("a move has a register on one side"),
        };
        out.inst(move_of_size(reg, bits, sizes), &[to, from]);
    }

    #[rustfmt::skip]
    fn liberties(&self) -> Liberties {
        Liberties {
            constants: &["mov.i32", "mov.i64", "mov.got", "zero.xmm"],
            addresses: &["lea.i64"],
            commutative: &["add", "adc", "and", "or", "xor", "imul", "cmov"],
            foldable: &[
                "add", "adc", "sub", "sbb", "and", "or", "xor", "imul", "cmp", "test", "cmov", "mov", "movzx", "movsx",
                "adds", "subs", "muls", "divs", "mins", "maxs", "ucomis",
            ],
            keep_flags: &["mov", "movzx", "movsx", "lea", "cmov", "set", "not", "movs", "movaps", "movups"],
            compare: &["cmp", "test", "ucomis"],
            describe_result: &["add", "sub", "and", "or", "xor", "inc", "dec", "neg"],
            result_conditions: &["e", "ne", "s", "ns"],
        }
    }

    /// A displacement spans any frame.
    fn reach(&self, _: &mut Assembler, address: Address, _: &AddressMode) -> Address {
        address
    }

    fn bases(&self, frame: &Frame) -> Bases {
        frame::bases(frame)
    }

    fn prologue(&self, out: &mut Assembler, frame: &Frame) {
        self.forms.prologue(out, frame);
    }

    fn prologue_scratch(&self, frame: &Frame) -> Option<Reg> {
        (frame.realign.is_some() || frame::looping_step(frame).is_some()).then_some(R11)
    }

    fn epilogue(&self, out: &mut Assembler, frame: &Frame) {
        self.forms.epilogue(out, frame);
    }

    fn ret(&self, out: &mut Assembler) {
        out.inst(self.forms.ret, &[]);
    }

    fn call(&self, out: &mut Assembler, callee: Operand, call: Call, hardening: Hardening) {
        match call.vector_arguments {
            Some(0) => out.inst(self.forms.zero, &[Operand::Reg(RAX)]),
            Some(count) => out.inst(self.forms.constant, &[Operand::Reg(RAX), Operand::Imm(count.into())]),
            None => {}
        }
        let transfers = if call.tail { &self.jumps } else { &self.calls };
        let form = match callee {
            Operand::Reg(_) if call.untracked && hardening.mark_targets => transfers.untracked,
            Operand::Reg(_) => transfers.register,
            _ if call.through_got => transfers.got,
            _ => transfers.symbol,
        };
        out.inst(form, &[callee]);
    }

    fn callee_register(&self) -> Reg {
        R11
    }

    fn check_signature(&self, module: &Module, signature: &Signature, attributes: &AttributeSet) -> Result<(), String> {
        x86_64::refuse_wide_vectors(module, signature, attributes)
    }

    fn pop_x87(&self, out: &mut Assembler, to: Reg, format: FloatFormat, scratch: Address) {
        out.inst(find(&format!("fstp.{}", format.keyword()), "m"), &[Operand::Mem(scratch)]);
        self.load(out, to, scratch);
    }

    fn push_x87(&self, out: &mut Assembler, from: Reg, format: FloatFormat, scratch: Address) {
        self.store(out, scratch, from);
        out.inst(find(&format!("fld.{}", format.keyword()), "m"), &[Operand::Mem(scratch)]);
    }

    fn thread_local(&self, out: &mut Assembler, to: Reg, _: Option<Reg>, symbol: SymbolId, model: TlsModel) {
        let (to, variable) = (Operand::Reg(to), Operand::Symbol(symbol, 0));
        if model <= TlsModel::LocalDynamic {
            let resolver = out.runtime("__tls_get_addr");
            out.inst(find("lea.tlsgd", "o"), &[Operand::Reg(RDI), variable]);
            out.inst(find("call.tlsgd", "o"), &[Operand::Symbol(resolver, 0)]);
        } else {
            out.inst(find("mov.thread_pointer", ""), &[to]);
            let add = if model == TlsModel::LocalExec { "add.tpoff" } else { "add.gottpoff" };
            out.inst(find(add, "ro"), &[to, to, variable]);
        }
    }

    fn allocate(&self, out: &mut Assembler, to: Reg, temporary: Reg, bytes: Reg, frame: &Frame) {
        self.forms.allocate(out, to, temporary, bytes, frame);
    }

    fn intrinsic(&self, name: &str) -> Option<(FormId, usize)> {
        let form = match name {
            "trap" => "ud2",
            "debugtrap" => "int3",
            "stackguard" => "mov.stack_guard",
            "thread.pointer" => "mov.thread_pointer",
            "x86.sse2.pause" => "pause",
            "x86.sse2.mfence" => "mfence",
            "x86.sse2.lfence" => "lfence",
            "x86.sse.sfence" => "sfence",
            "x86.rdtsc.low" => "rdtsc",
            "x86.rdtsc.high" => return Some((find("rdtsc", ""), 1)),
            "x86.xgetbv.low" => return Some((find("xgetbv", "o"), 0)),
            "x86.xgetbv.high" => return Some((find("xgetbv", "o"), 1)),
            _ => return None,
        };
        Some((find(form, ""), 0))
    }

    /// A jump through a table is untracked, since its targets are read-only.
    fn landing_mark(&self, out: &mut Assembler, arrival: Arrival) {
        if arrival != Arrival::JumpTable {
            out.inst(self.forms.endbr64, &[]);
        }
    }

    fn jump_table(
        &self,
        out: &mut Assembler,
        table: SymbolId,
        index: Reg,
        temporaries: [Reg; 2],
        hardening: Hardening,
    ) {
        let [start, target] = temporaries.map(Operand::Reg);
        let index = Some(Index { reg: index, extend: Extend::Whole, shift: 2 });
        out.inst(self.forms.lea, &[start, Operand::Mem(Address { base: Base::Symbol(table), index: None, offset: 0 })]);
        out.inst(
            self.forms.load_distance,
            &[target, Operand::Mem(Address { index, ..Address::at(temporaries[0], 0) })],
        );
        out.inst(self.forms.add, &[target, target, start]);
        out.inst(if hardening.mark_targets { self.jumps.untracked } else { self.jumps.register }, &[target]);
    }

    fn indirect_jump(&self, out: &mut Assembler, address: Reg) {
        out.inst(self.jumps.register, &[Operand::Reg(address)]);
    }

    fn jump(&self) -> FormId {
        self.forms.jump
    }

    fn invert(&self, branch: &mut Inst) {
        let [Operand::Cond(cond)] = &mut branch.operands[..] else { unreachable!("a branch has just a condition") };
        *cond = cond.inverse();
    }

    fn branch_size(&self, branch: FormId, distance: i64) -> Option<u32> {
        if i8::try_from(distance - i64::from(SHORT_BRANCH_BYTES)).is_ok() {
            return Some(SHORT_BRANCH_BYTES);
        }
        let near = if branch == self.forms.jump { 5 } else { 6 };
        (i32::try_from(distance).is_ok() && i32::try_from(distance - 6).is_ok()).then_some(near)
    }

    fn encode_branch(&self, branch: &Inst, distance: i32, size: u32, code: &mut Code) {
        let (target, is_short) = (Operand::Target(distance), size == SHORT_BRANCH_BYTES);
        match branch.operands[..] {
            [cond] => self.isa.encode(
                if is_short { self.forms.short_branch } else { self.forms.branch },
                &[cond, target],
                code,
            ),
            _ => self.isa.encode(if is_short { self.forms.short_jump } else { self.forms.jump }, &[target], code),
        }
    }

    fn pad(&self, bytes: u32, code: &mut Code) {
        for done in (0..bytes).step_by(LONGEST_NOP as usize) {
            self.isa.encode(self.forms.nop, &[Operand::Imm((bytes - done).min(LONGEST_NOP).into())], code);
        }
    }

    fn code_alignment(&self) -> (Align, Align) {
        (Align::ONE, Align::covering(16))
    }
}
