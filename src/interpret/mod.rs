//! Runs a module on the reference semantics, which stops at undefined behaviour.

mod format;
mod libc;

use std::ffi::CStr;
use std::io::Write;

use downright_ir::interpret::{Byte, Interpreter, ObjectId, Owner, Stop};
use downright_ir::semantics::{Concrete, Halt, Lanes, Scalar};
use downright_ir::{Address, Align, Constant, Error, GlobalId, GlobalKind, Module, Type};

use self::libc::{Libc, Streams};
use crate::{Target, triple};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InterpretError {
    #[error(transparent)]
    Source(#[from] Error),
    #[error("the module defines no function `@{0}` that takes such arguments")]
    NoSuchFunction(String),
    /// At undefined behaviour, at something that is not modelled, or for want of fuel.
    #[error(transparent)]
    Stopped(#[from] Stop),
}

/// A module that is ready to be interpreted. Each run starts from its initial memory.
///
/// ```
/// let program = downright::Program::read(b"define i32 @f(i32 %x) {\n  %y = udiv i32 84, %x\n  ret i32 %y\n}")?;
/// assert_eq!(program.call("f", &[2])?, [Some(42)]);
/// assert!(program.call("f", &[0]).unwrap_err().to_string().starts_with("line 2: undefined behaviour"));
/// # Ok::<(), downright::InterpretError>(())
/// ```
#[derive(Debug)]
pub struct Program {
    module: Module,
    /// How many instructions a run may take. By default there is no limit.
    pub fuel: u64,
}

impl Program {
    pub fn read(text: &[u8]) -> Result<Self, Error> {
        let mut module = downright_ir::read(text)?;
        let target = triple::named_by(&module).unwrap_or(Ok(Target::X86_64))?;
        for id in module.globals.keys() {
            if let Some(mut function) = module.bodies[id].take() {
                downright_isa::define_exactly(&module, &mut function, target)?;
                module.bodies[id] = Some(function);
            }
        }
        Ok(Self { module, fuel: u64::MAX })
    }

    /// Calls a function of integers and floats of up to 128 bits, given their bits. The result has the bits of each of
    /// its scalars, or `None` for one that is poison. What the function prints is dropped.
    pub fn call(&self, name: &str, arguments: &[u128]) -> Result<Vec<Option<u128>>, InterpretError> {
        let fits = |ty: Type| (ty.is_int() || ty.is_float()) && ty.bits() <= 128;
        let (function, types) =
            self.find(name, |types| types.len() == arguments.len() && types.iter().copied().all(fits))?;
        self.session([&mut std::io::sink(), &mut std::io::sink()], |interpreter| {
            let argument = |(&ty, bits): (&Type, &u128)| interpreter.int(ty, bits & u128::MAX >> (128 - ty.bits()));
            let result = interpreter.run(function, types.iter().zip(arguments).map(argument).collect())?;
            let line = self.module.globals[function].line;
            let bits = |lane: &Scalar| match lane.ty.bits() {
                ..=128 => Ok((!Concrete::holds(lane.poison)).then(|| Concrete::value(lane.bits))),
                _ => Err(Stop { line, cause: Halt::unmodelled("a result of more than 128 bits") }),
            };
            result.iter().map(bits).collect()
        })
    }

    /// Runs the constructors, `@main` and the destructors, and gives the exit status. `arguments` start with the
    /// program's name.
    pub fn run(&self, arguments: &[&CStr], out: &mut dyn Write, errors: &mut dyn Write) -> Result<i32, InterpretError> {
        let (main, types) = self.find("main", |types| [Type::I32, Type::PTR, Type::PTR].starts_with(types))?;
        self.session([out, errors], |interpreter| {
            let count = interpreter.int(Type::I32, arguments.len() as u128);
            let mut given = vec![count, strings(interpreter, arguments), strings(interpreter, &[])];
            given.truncate(types.len());
            let each = |interpreter: &mut Interpreter, list: Vec<GlobalId>| {
                list.into_iter().try_for_each(|function| interpreter.run(function, Vec::new()).map(drop))
            };
            let status =
                match each(interpreter, self.listed("llvm.global_ctors")).and_then(|()| interpreter.run(main, given)) {
                    Ok(result) => result.first().map_or(0, |status| Concrete::value(status.bits) as i32),
                    Err(Stop { cause: Halt::Exit(status), .. }) if interpreter.state.fuel == 0 => return Ok(status),
                    Err(Stop { cause: Halt::Exit(status), .. }) => status,
                    Err(stop) => return Err(stop),
                };
            each(interpreter, self.listed("llvm.global_dtors").into_iter().rev().collect()).map(|()| status)
        })
    }

    fn find(&self, name: &str, takes: impl Fn(&[Type]) -> bool) -> Result<(GlobalId, Vec<Type>), InterpretError> {
        let found =
            self.module.globals.iter().find(|(_, global)| *global.name == *name.as_bytes()).and_then(|(id, _)| {
                let body = self.module.bodies[id].as_ref()?;
                Some((id, Vec::from_iter(body.params.iter().map(|&param| body[param].ty))))
            });
        found.filter(|(_, types)| takes(types)).ok_or_else(|| InterpretError::NoSuchFunction(name.to_owned()))
    }

    fn session<T>(
        &self,
        [out, errors]: [&mut dyn Write; 2],
        run: impl FnOnce(&mut Interpreter) -> Result<T, Stop>,
    ) -> Result<T, InterpretError> {
        let (domain, mut streams, mut libc) = (Concrete::new(), Streams, Libc { outputs: [out, errors] });
        let mut interpreter = Interpreter::new(&self.module, &domain, &mut streams);
        interpreter.state.fuel = self.fuel;
        interpreter.library = Some(&mut libc);
        Ok(run(&mut interpreter)?)
    }

    /// The functions of a list of constructors or destructors, by priority.
    fn listed(&self, name: &str) -> Vec<GlobalId> {
        let list = self.module.globals.values().find(|global| *global.name == *name.as_bytes());
        let Some(GlobalKind::Variable { initialiser: Some(Constant::Aggregate(entries)), .. }) =
            list.map(|it| &it.kind)
        else {
            return Vec::new();
        };
        let entry = |entry: &Constant| {
            let Constant::Aggregate(fields) = entry else { return None };
            let [priority, Constant::Address(Address::Global(function)), ..] = &fields[..] else { return None };
            Some((if let Constant::Bits(limbs) = priority { limbs[0] } else { 0 }, *function))
        };
        let mut entries = Vec::from_iter(entries.iter().filter_map(entry));
        entries.sort_by_key(|&(priority, _)| priority);
        entries.into_iter().map(|(_, function)| function).collect()
    }
}

/// An array of pointers to strings, which ends in null.
fn strings<'d>(interpreter: &mut Interpreter<'_, 'd, '_>, words: &[&CStr]) -> Lanes<'d> {
    let state = &mut interpreter.state;
    let mut allocate = |size: usize| {
        let zero = Byte::Known(0, ObjectId::NONE);
        let object = state.memory.allocate(Owner::Host(libc::NO_STREAM), size as u64, Align::covering(8), zero);
        object.expect("the arguments are in memory already")
    };
    let objects = Vec::from_iter(words.iter().map(|word| allocate(word.count_bytes() + 1)));
    let array = allocate(8 * (words.len() + 1));
    for ((offset, word), object) in (0..).step_by(8).zip(words).zip(objects) {
        for (at, &byte) in (0..).zip(word.to_bytes()) {
            state.memory[object].set_byte(at, Byte::Known(byte, ObjectId::NONE));
        }
        state.put(array, offset, state.pointer(object, 0));
    }
    [state.pointer(array, 0)].into()
}
