//! Whether IR is well formed. Later stages rely on all that is checked here.

mod flow;
mod globals;
mod intrinsics;
mod operations;

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

pub(crate) use self::globals::{aliases, global};
pub(crate) use self::operations::{flags, operation};
use crate::limits::MAX_VALUE_MEMBERS;
use crate::{
    Access, Block, Detail, Error, Flags, Function, Module, Op, Ordering, Signature, Tail, Type, Update, Value,
};

/// What is wrong, if anything. The caller knows where.
type Verdict = Result<(), String>;

#[inline(always)]
fn require(holds: bool, otherwise: &str) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

/// Checks a function's types, calls, control flow and dominance. Blocks that the entry does not reach are exempt from
/// dominance, and those that a pass has emptied are passed over. Use [`check_legalised`] after legalisation.
pub fn check(module: &Module, function: &Function) -> Result<(), Error> {
    Checker { module, function, in_pieces: false }.run()
}

/// As [`check`], for a function whose values cross calls in [pieces](crate::passing), which signatures do not describe.
pub fn check_legalised(module: &Module, function: &Function) -> Result<(), Error> {
    Checker { module, function, in_pieces: true }.run()
}

struct Checker<'a> {
    module: &'a Module,
    function: &'a Function,
    in_pieces: bool,
}

impl Checker<'_> {
    fn run(&self) -> Result<(), Error> {
        let global = &self.module.globals[self.function.id];
        let at_header = |message: String| Error::new(global.line, message);
        let signature = global.signature().ok_or_else(|| at_header("a variable cannot have a body".into()))?;
        self.header(signature).map_err(at_header)?;
        for (block, data) in self.function.blocks.iter() {
            for (index, &inst) in data.insts.iter().enumerate() {
                self.instruction(signature, block, inst, &data.insts[index + 1..])
                    .map_err(|message| self.at(inst, message))?;
            }
        }
        self.flow()
    }

    #[cold]
    fn at(&self, inst: Value, message: impl Into<String>) -> Error {
        Error::new(self.function[inst].origin.line, message)
    }

    fn types(&self, values: &[Value]) -> impl Iterator<Item = Type> {
        values.iter().map(|&value| self.function[value].ty)
    }

    fn header(&self, signature: &Signature) -> Verdict {
        let function = self.function;
        require(
            function.blocks.get(Block::ENTRY).is_some_and(|entry| !entry.insts.is_empty()),
            "a body needs an entry block",
        )?;
        let agree = self.types(&function.params).eq(signature.params.iter().map(|param| param.ty));
        require(self.in_pieces || agree, "the parameters differ from the function's type")?;
        self.types(&function.params).try_for_each(|ty| self.value_type(ty))?;
        if signature.result.ty == Type::VOID { Ok(()) } else { self.value_type(signature.result.ty) }
    }

    #[inline]
    fn value_type(&self, ty: Type) -> Verdict {
        if ty.is_scalar() || ty.is_vector() { Ok(()) } else { self.aggregate_type(ty) }
    }

    fn aggregate_type(&self, ty: Type) -> Verdict {
        if !self.module.is_sized(ty) {
            Err(format!("a value of type `{}` is not supported", self.module.types.display(ty)))
        } else if self.module.nested_members(ty) > MAX_VALUE_MEMBERS {
            Err(format!("a value with more than {MAX_VALUE_MEMBERS} members is not supported"))
        } else {
            Ok(())
        }
    }

    /// `later` is the rest of the block.
    #[inline]
    fn instruction(&self, signature: &Signature, block: Block, inst: Value, later: &[Value]) -> Verdict {
        let function = self.function;
        let node = &function[inst];
        let (op, ty, args) = (node.op, node.ty, function.args(inst));
        require(op.is_terminator() == later.is_empty(), "a block must end with its only terminator")?;
        let mut types = SmallVec::<[Type; 8]>::new();
        for &arg in args {
            let arg = &function[arg];
            let is_special = match arg.op {
                Op::Metadata => matches!(op, Op::Call | Op::Invoke),
                Op::Asm => {
                    require(
                        matches!(op, Op::Call | Op::Invoke) && types.is_empty(),
                        "inline assembly can only be called",
                    )?;
                    true
                }
                _ => op == Op::Piece,
            };
            if !is_special {
                self.value_type(arg.ty)?;
            }
            types.push(arg.ty);
        }
        if ty != Type::VOID {
            self.value_type(ty)?;
        }
        if !node.flags.is_empty() {
            flags(op, node.flags)?;
            let takes_fast_math =
                ty.element().is_float() || ty.is_compound() || op.is_typed_by_operand() || self.in_pieces;
            require(takes_fast_math || !node.flags.intersects(Flags::FAST), "fast-math flags need a float type")?;
        }
        if op.is_terminator() {
            self.successors(block, op, args)?;
        }
        match (op, node.detail) {
            (Op::Call | Op::Invoke, Detail::Call(_)) => self.call(inst, &types, later),
            (Op::Ret, _) => {
                let wanted = signature.result.ty;
                if self.in_pieces || types[..] == [wanted] || types.is_empty() && wanted == Type::VOID {
                    return Ok(());
                }
                Err(format!("the function returns `{}`", self.module.types.display(wanted)))
            }
            (
                Op::Load | Op::Store | Op::CmpXchg | Op::CompareSwap | Op::AtomicRmw | Op::Fence,
                Detail::Access(access),
            ) => {
                operation(self.module, op, ty, &types)?;
                let accessed = if op == Op::Load { Some(&ty) } else { types.get(usize::from(op != Op::Store)) };
                atomicity(op, access, accessed.copied())
            }
            (Op::Alloca, Detail::Alloca { element, .. }) => {
                require(self.module.is_sized(element), "an `alloca` needs a sized type")?;
                operation(self.module, op, ty, &types)
            }
            (Op::ShuffleVector | Op::ExtractValue | Op::InsertValue, Detail::Indices(_)) => {
                operations::indexed(self.module, op, ty, &types, function.indices(inst))
            }
            (Op::LandingPad, Detail::Pad(pad)) => {
                let pad = &function.pads[pad];
                require(pad.cleanup || !pad.clauses.is_empty(), "a `landingpad` needs a clause or `cleanup`")?;
                self.exception(ty)
            }
            (Op::Resume, _) => self.exception(types.first().copied().unwrap_or(Type::VOID)),
            (Op::Piece, Detail::Index(_)) => require(
                matches!(args, &[whole] if matches!(function[whole].op, Op::Call | Op::Invoke | Op::LandingPad)),
                "a piece must come from a call or a landing pad",
            ),
            (Op::Phi, Detail::Incoming(_)) => operation(self.module, op, ty, &types),
            (Op::Switch, _) => operation(self.module, op, ty, &types).and_then(|()| self.cases(&args[1..])),
            (
                Op::Load | Op::Store | Op::CmpXchg | Op::CompareSwap | Op::AtomicRmw | Op::Fence | Op::Alloca | Op::Phi,
                _,
            ) => Err(format!("this `{}` lacks its details", op.name())),
            _ => operation(self.module, op, ty, &types),
        }
    }

    fn successors(&self, block: Block, op: Op, args: &[Value]) -> Verdict {
        let data = &self.function.blocks[block];
        let count = data.successors.len();
        let fits = match op {
            Op::Jump => count == 1,
            Op::Br | Op::Invoke => count == 2,
            Op::Switch => count == args.len(),
            Op::JumpTable => count > 0,
            Op::IndirectBr => true,
            _ => count == 0,
        };
        require(fits, "the terminator has the wrong number of successors")?;
        require(data.weights.is_empty() || data.weights.len() == count, "each successor needs one weight")?;
        data.successors.iter().try_for_each(|&target| {
            require(target.index() != 0, "the entry block cannot be branched to")?;
            require(
                self.function.blocks.get(target).is_some_and(|target| !target.insts.is_empty()),
                "a successor has been removed",
            )
        })
    }

    fn cases(&self, cases: &[Value]) -> Verdict {
        require(
            cases.iter().all(|&case| self.function[case].op == Op::Const),
            "a `switch` case must be an integer constant",
        )?;
        let mut values: SmallVec<[&[u64]; 16]> = cases.iter().map(|&case| self.function.limbs(case)).collect();
        values.sort_unstable();
        require(values.array_windows().all(|[left, right]| left != right), "a `switch` has the same case twice")
    }

    /// The value that a `landingpad` gives and a `resume` takes.
    fn exception(&self, ty: Type) -> Verdict {
        let kind = &self.module.globals[self.function.id].kind;
        let has_personality = matches!(kind, crate::GlobalKind::Function { personality: Some(_), .. });
        require(has_personality, "a function that handles exceptions needs a personality")?;
        let is_pair = self
            .module
            .types
            .struct_body(ty)
            .is_some_and(|body| matches!(*body.fields, [Type::PTR, Type::I32 | Type::I64]));
        require(self.in_pieces || is_pair, "an exception whose type is not `{ ptr, i32 }` is not supported")
    }

    fn call(&self, inst: Value, types: &[Type], later: &[Value]) -> Verdict {
        let function = self.function;
        let site = function.call_site(inst);
        let bundled: usize = site.bundles.iter().map(|&(_, count)| count as usize).sum();
        require(types.len() > bundled && types[0].is_pointer(), "a call needs a pointer to call")?;
        if self.in_pieces {
            return Ok(());
        }
        let (signature, types) = (&site.signature, &types[1..types.len() - bundled]);
        let agree =
            signature.result.ty == function[inst].ty && signature.params.iter().map(|param| &param.ty).eq(types);
        require(agree, "the call differs from its signature")?;
        globals::signature(self.module, signature)?;
        if site.tail == Tail::Must {
            let returns_it = matches!(later, &[ret] if function[ret].op == Op::Ret
                && function.args(ret).iter().all(|&value| value == inst || matches!(function[value].op, Op::Undef | Op::Poison)));
            require(returns_it, "a `musttail` call must be followed by a `ret` of its result")?;
            let is_variadic = self.module.globals[function.id].signature().is_some_and(|own| own.fixed.is_some());
            require(
                is_variadic == signature.fixed.is_some(),
                "a `musttail` call must be variadic just if its caller is",
            )?;
        }
        match function.callee(inst).and_then(|callee| crate::intrinsic::stem(&self.module.globals[callee].name)) {
            Some(stem) => intrinsics::call(function, stem, signature.result.ty, site.arguments(function.args(inst))),
            None => require(!types.contains(&Type::METADATA), "only an intrinsic takes `metadata`"),
        }
    }
}

fn atomicity(op: Op, access: Access, ty: Option<Type>) -> Verdict {
    use Ordering::*;
    let allowed = match (op, access.ordering) {
        (Op::Load | Op::Store, NotAtomic) => return Ok(()),
        (Op::Load, ordering) => !matches!(ordering, Release | AcqRel),
        (Op::Store, ordering) => !matches!(ordering, Acquire | AcqRel),
        (Op::Fence, ordering) => ordering > Monotonic,
        (Op::AtomicRmw, ordering) => ordering >= Monotonic,
        (_, ordering) => ordering >= Monotonic && matches!(access.failure, Monotonic | Acquire | SeqCst),
    };
    require(allowed, "the instruction cannot have this ordering")?;
    let Some(ty) = ty else { return Ok(()) };
    require(ty.bits() >= 8 && ty.bits().is_power_of_two(), "an atomic access must be of a power of two of bytes")?;
    let suits = match (op, access.update) {
        (Op::Load | Op::Store, _) | (Op::AtomicRmw, Some(Update::Xchg)) => true,
        (Op::AtomicRmw, Some(update)) if update.keyword().starts_with('f') => ty.element().is_float(),
        (Op::AtomicRmw, update) => update.is_some() && ty.is_int(),
        _ => ty.is_int() || ty.is_pointer(),
    };
    require(suits, "the atomic operation does not apply to this type")
}
