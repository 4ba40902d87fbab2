//! The reference interpreter: [`semantics`](crate::semantics) on actual bits, which stops at undefined behaviour.
//!
//! ```
//! use downright_ir::interpret::{Interpreter, NoHost};
//! use downright_ir::semantics::{Concrete, Halt};
//! use downright_ir::Type;
//!
//! let module = downright_ir::read(b"define i32 @f(i32 %x) {\n  %y = udiv i32 84, %x\n  ret i32 %y\n}")?;
//! let (f, domain, mut host) = (module.globals.keys().next().unwrap(), Concrete::new(), NoHost);
//! let mut interpreter = Interpreter::new(&module, &domain, &mut host);
//! let result = interpreter.run(f, vec![interpreter.int(Type::I32, 2)]).unwrap();
//! assert_eq!(Concrete::value(result[0].bits), 42);
//! let stop = interpreter.run(f, vec![interpreter.int(Type::I32, 0)]).err().unwrap();
//! assert!(matches!((stop.line, stop.cause), (2, Halt::Undefined(_))));
//! # Ok::<(), downright_ir::Error>(())
//! ```

mod calls;
mod library;
mod memory;
mod ordered;
mod state;

use rustc_hash::FxHashMap;

pub use self::memory::{Byte, Memory, Object, ObjectId, Owner};
use crate::semantics::{Bits, Code, Concrete, Domain, Halt, Lanes, Run, Scalar, Term, World};
use crate::{Block, Detail, EntityRef, Global, GlobalId, Module, Op, Symbol, Type, Value};

/// A domain in which most terms are numbers. One that keeps choices as unknowns follows all of them at once, for as
/// long as control and addresses do not depend on them.
pub trait Actual: Domain {
    /// The value of a term of at most 128 bits, if it has only one.
    fn number(&self, term: Term) -> Option<u128>;

    /// Whether `undef` and uninitialised bytes are to be taken for poison.
    fn is_undef_poison(&self) -> Term {
        self.constant(1, 0)
    }
}

impl Actual for Concrete<'_> {
    fn number(&self, term: Term) -> Option<u128> {
        (term.width <= 128).then_some(term.raw)
    }
}

/// A call of something that the module does not define.
#[derive(Clone, Copy)]
pub struct Call<'a, 'm, 'd> {
    pub code: Code<'m>,
    pub inst: Value,
    /// What the callee's address belongs to.
    pub callee: Owner,
    pub arguments: &'a [Lanes<'d>],
}

/// All that lies outside the module. The interpreter itself provides `malloc`, `free`, `strlen` and their like.
pub trait Host<'m, 'd> {
    /// Gives the scalars of the call's result.
    fn call(&mut self, state: &mut State<'m, 'd>, call: &Call<'_, 'm, 'd>) -> Run<Lanes<'d>>;

    /// Where a global lies, if the host has a say, and whether it is the host that supplies its contents.
    fn place(&mut self, _: &Global) -> Option<(u64, bool)> {
        None
    }

    /// Sets the [initial](Byte::Initial) bytes of one of its objects that a read of this type is about to see.
    fn supply(&mut self, _: &mut State<'m, 'd>, _: ObjectId, _offset: u64, _: Type) -> Run<()> {
        Err(Halt::unmodelled("the contents of an external variable"))
    }
}

/// Functions that go through memory as the program itself would. They are asked before the host.
pub trait Library<'m, 'd> {
    /// Makes the call, if it has the callee.
    fn call(&mut self, interpreter: &mut Interpreter<'m, 'd, '_>, call: &Call<'_, 'm, 'd>) -> Run<Option<Lanes<'d>>>;
}

/// Refuses every external call.
pub struct NoHost;

impl<'m, 'd> Host<'m, 'd> for NoHost {
    fn call(&mut self, _: &mut State<'m, 'd>, call: &Call<'_, 'm, 'd>) -> Run<Lanes<'d>> {
        Err(call.unmodelled())
    }
}

impl Call<'_, '_, '_> {
    pub fn name(&self) -> Option<&[u8]> {
        if let Owner::Global(global) = self.callee { Some(&self.code.module.globals[global].name) } else { None }
    }

    /// For a host that does not know the callee.
    pub fn unmodelled(&self) -> Halt {
        Halt::unmodelled(self.name().map_or("this callee".into(), |name| format!("`@{}`", crate::print::escaped(name))))
    }
}

/// Where a run stopped, and why.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct Stop {
    pub line: u32,
    pub cause: Halt,
}

/// What a host can see and change.
pub struct State<'m, 'd> {
    pub module: &'m Module,
    pub domain: &'d dyn Actual,
    pub memory: Memory,
    /// How many more instructions may run, and bytes be moved in bulk.
    pub fuel: u64,
    /// The line of the instruction that is running.
    pub line: u32,
    symbols: FxHashMap<Symbol, ObjectId>,
    /// How far the compiler may have moved each local object whose address has been observed.
    displacements: FxHashMap<ObjectId, Bits<'d>>,
}

struct Frame<'m, 'd> {
    code: Code<'m>,
    values: Vec<Lanes<'d>>,
    block: Block,
    position: usize,
    slots: Vec<ObjectId>,
    /// The variable arguments, laid out as on the stack.
    variadic: Option<ObjectId>,
}

pub struct Interpreter<'m, 'd, 'h> {
    pub state: State<'m, 'd>,
    pub library: Option<&'h mut dyn Library<'m, 'd>>,
    host: &'h mut dyn Host<'m, 'd>,
    frames: Vec<Frame<'m, 'd>>,
    /// The globals whose contents the host supplies.
    supplied: Vec<ObjectId>,
}

impl<'m, 'd, 'h> Interpreter<'m, 'd, 'h> {
    /// The module must hold its [bodies](Module::bodies), as one from [`read`](crate::read) does.
    pub fn new(module: &'m Module, domain: &'d dyn Actual, host: &'h mut dyn Host<'m, 'd>) -> Self {
        Self::resume(State::new(module, domain), host)
    }

    /// For a host that has first put objects in memory.
    pub fn resume(state: State<'m, 'd>, host: &'h mut dyn Host<'m, 'd>) -> Self {
        Self { state, library: None, host, frames: Vec::new(), supplied: Vec::new() }
    }

    /// An integer or float with these bits.
    pub fn int(&self, ty: Type, bits: u128) -> Lanes<'d> {
        [Scalar::defined(ty, self.domain().int(ty.bits(), bits))].into()
    }

    /// Calls a function that the module defines. Memory stays as the run leaves it.
    pub fn run(&mut self, function: GlobalId, arguments: Vec<Lanes<'d>>) -> Result<Lanes<'d>, Stop> {
        self.state.line = self.state.module.globals[function].line;
        let result = self.start(function, arguments).and_then(|()| self.finish());
        self.frames.clear();
        result.map_err(|cause| Stop { line: self.state.line, cause })
    }

    fn finish(&mut self) -> Run<Lanes<'d>> {
        loop {
            self.state.spend(1)?;
            let Frame { code, block, position, .. } = *self.frame();
            let inst = code.function.blocks[block].insts[position];
            let node = &code.function[inst];
            self.state.line = node.origin.line;
            let value = match (node.op, node.detail) {
                _ if code.is_plain(inst) => code.execute(self, inst)?,
                (Op::Alloca, _) => self.allocate_slot(code, inst)?,
                (Op::Call | Op::Invoke, _) => {
                    self.call(code, inst)?;
                    continue;
                }
                (Op::Ret, _) => match self.leave(code, inst)? {
                    Some(result) => return Ok(result),
                    None => continue,
                },
                (Op::Unreachable, _) => return Err(Halt::Undefined("`unreachable` is reached")),
                (Op::Jump | Op::Br | Op::Switch | Op::IndirectBr, _) => {
                    let successor = self.successor(code, inst, &code.function.blocks[block].successors)?;
                    self.jump(successor)?;
                    continue;
                }
                (_, Detail::Access(access)) => self.ordered(code, inst, access)?,
                (op, _) => return Err(Halt::unmodelled(format!("`{}`", op.name()))),
            };
            self.define(inst, value);
        }
    }

    fn frame(&mut self) -> &mut Frame<'m, 'd> {
        self.frames.last_mut().expect("a function is running")
    }

    /// Finishes an instruction.
    fn define(&mut self, inst: Value, value: Lanes<'d>) {
        let frame = self.frame();
        frame.values[inst.index()] = value;
        frame.position += 1;
    }

    fn allocate_slot(&mut self, code: Code<'m>, inst: Value) -> Run<Lanes<'d>> {
        let Detail::Alloca { align, .. } = code.function[inst].detail else { unreachable!("this is no alloca") };
        let size = code.slot_size(self, inst)?;
        let slot = self.state.memory.allocate(Owner::Stack, self.state.decide(size)?, align, Byte::Open);
        let slot = slot.ok_or_else(|| Halt::unmodelled("a stack that overflows"))?;
        self.state.memory[slot].is_alive = !code.starts_dead(inst);
        self.frame().slots.push(slot);
        Ok([self.state.pointer(slot, 0)].into())
    }

    fn successor(&mut self, code: Code<'m>, branch: Value, successors: &[Block]) -> Run<Block> {
        let op = code.function[branch].op;
        if op == Op::Jump {
            return Ok(successors[0]);
        }
        let selector = code.selector(self, branch)?;
        if op == Op::IndirectBr {
            let at = self.state.memory.object_at(self.state.decide(selector.bits)?);
            let is_meant = |&block: &Block| self.state.memory[at].owner == Owner::Block(code.function.id, block);
            return successors.iter().copied().find(is_meant).ok_or(Halt::Undefined("a jump to no listed block"));
        }
        for (&case, &successor) in code.function.args(branch)[1..].iter().zip(&successors[1..]) {
            let case = code.operand(self, case)?[0];
            if self.state.decide(selector.bits.equals(case.bits))? == 1 {
                return Ok(successor);
            }
        }
        Ok(successors[usize::from(op == Op::Br && self.state.decide(selector.bits)? == 0)])
    }

    fn jump(&mut self, to: Block) -> Run<()> {
        let Frame { code, block: from, .. } = *self.frame();
        let phis = code.function.phis(to);
        let incoming: Vec<_> = phis.iter().map(|&phi| code.incoming(self, phi, from)).collect::<Run<_>>()?;
        (self.frame().block, self.frame().position) = (to, 0);
        phis.iter().zip(incoming).for_each(|(&phi, value)| self.define(phi, value));
        Ok(())
    }
}
