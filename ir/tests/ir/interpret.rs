//! The interpreter, on functions whose names say what they must do.

use downright_ir::interpret::{Interpreter, NoHost};
use downright_ir::semantics::{Concrete, Halt};

use crate::{data_files, read};

/// `@gives.N.…` returns that number, `@poison.…` returns poison, and `@undefined.…` stops at its line marked `; here`.
#[test]
fn each_function_does_what_its_name_says() {
    for (_, text) in data_files("runs") {
        let module = read(&text);
        for (id, global) in module.globals.iter() {
            let name = str::from_utf8(&global.name).unwrap();
            let (domain, mut host) = (Concrete::new(), NoHost);
            let mut run = || Interpreter::new(&module, &domain, &mut host).run(id, Vec::new());
            match name.split('.').collect::<Vec<_>>()[..] {
                ["gives", number, _] => {
                    let result = run().unwrap_or_else(|stop| panic!("{name}: {stop}"))[0];
                    assert_eq!(
                        (Concrete::value(result.bits), Concrete::holds(result.poison)),
                        (number.parse().unwrap(), false),
                        "{name}"
                    );
                }
                ["poison", _] => {
                    assert!(Concrete::holds(run().unwrap_or_else(|stop| panic!("{name}: {stop}"))[0].poison), "{name}")
                }
                ["undefined", _] => {
                    let stop = run().err().expect(name);
                    let line = text.lines().nth(stop.line as usize - 1).unwrap();
                    assert!(matches!(stop.cause, Halt::Undefined(_)) && line.ends_with("; here"), "{name}: {stop}");
                }
                _ => {}
            }
        }
    }
}
