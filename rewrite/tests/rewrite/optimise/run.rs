//! Runs the generated programs in the interpreter.

use downright_ir::interpret::{Call, Host, Interpreter, ObjectId, State};
use downright_ir::semantics::{Concrete, Domain, Halt, Lanes, Run, Scalar, World};
use downright_ir::{Module, Symbol, Type};

/// Stands for `@observe`, which notes its argument and writes into the one global.
struct Observer {
    trace: Vec<Option<u128>>,
}

impl<'m, 'd> Host<'m, 'd> for Observer {
    fn call(&mut self, state: &mut State<'m, 'd>, call: &Call<'_, 'm, 'd>) -> Run<Lanes<'d>> {
        let (argument, domain): (_, &dyn Domain) = (call.arguments[0][0], state.domain);
        self.trace.push((!Concrete::holds(argument.poison)).then(|| Concrete::value(argument.bits)));
        let global = state.memory.objects().find(|&object| object != ObjectId::NONE).unwrap();
        state.put(global, 4, Scalar::defined(Type::I32, domain.int(32, self.trace.len() as u128)));
        Ok(Lanes::new())
    }
}

/// The arguments of `@observe`, each `None` if it is poison; or `None` if the run has undefined behaviour. The pointer
/// parameter points into the global.
pub fn trace(module: &Module, input: u128) -> Option<Vec<Option<u128>>> {
    let (domain, mut observer) = (Concrete::new(), Observer { trace: Vec::new() });
    let mut interpreter = Interpreter::new(module, &domain, &mut observer);
    interpreter.state.fuel = 1_000_000;
    let named = |name: &str| module.globals.keys().find(|&id| *module.globals[id].name == *name.as_bytes()).unwrap();
    let shared = interpreter.address_of(Symbol::Global(named("global"))).unwrap().plus(4);
    match interpreter.run(named("f"), vec![interpreter.int(Type::I32, input), [shared].into()]) {
        Ok(_) => Some(observer.trace),
        Err(stop) if matches!(stop.cause, Halt::Undefined(_)) => None,
        Err(stop) => panic!("{stop}"),
    }
}
