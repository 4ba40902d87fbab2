//! What a case means to us.

use std::cell::Cell;

use downright::Target;
use downright::ir::interpret::{Interpreter, NoHost};
use downright::ir::semantics::{Concrete, Domain, Halt, Lanes, Scalar, evaluate_lanes};
use downright::ir::{self, Flags, GlobalId, Module};

use super::case::{Case, Meaning, lanes};
use super::tools::opt;
use super::values::Row;

/// A function for each case that has code, as read.
pub fn module(cases: &[Case]) -> Module {
    let function = |(index, case): (usize, &Case)| case.function(&format!("case{index}"));
    let text = opt("verify", &String::from_iter(cases.iter().enumerate().filter_map(function)));
    ir::read(text.as_bytes()).unwrap_or_else(|error| panic!("{error}: {:?}", text.lines().nth(error.line as usize - 1)))
}

/// The same with the definitions of the intrinsics in place.
pub fn defined(cases: &[Case], target: Target) -> Module {
    let mut module = module(cases);
    for (index, case) in cases.iter().enumerate() {
        let Some(id) = function(&module, index) else { continue };
        let mut body = module.bodies[id].take().unwrap();
        downright_isa::define(&module, &mut body, target).unwrap_or_else(|error| panic!("{}: {error}", case.text));
        module.bodies[id] = Some(body);
    }
    module
}

fn function(module: &Module, index: usize) -> Option<GlobalId> {
    let name = format!("case{index}");
    module.globals.iter().find(|(_, global)| *global.name == *name.as_bytes()).map(|(id, _)| id)
}

pub struct Semantics<'a> {
    case: &'a Case,
    module: &'a Module,
    function: Option<GlobalId>,
}

/// How to settle what the semantics leaves open.
#[derive(Clone, Copy, Default)]
struct Choices {
    /// The single bits, in turn.
    pattern: u8,
    wider: u128,
}

impl<'a> Semantics<'a> {
    pub fn new(module: &'a Module, index: usize, case: &'a Case) -> Self {
        Self { case, module, function: function(module, index) }
    }

    /// One result, or why there is none.
    pub fn run(&self, row: &Row) -> Result<Row, Halt> {
        self.run_choosing(row, Choices::default())
    }

    /// Whether each lane of `theirs` is one that we may give. Undefined behaviour counts as poison, which is what the
    /// folder makes of it.
    pub fn allows(&self, row: &Row, theirs: &Row) -> Result<bool, Halt> {
        let first = match self.run(row) {
            Err(Halt::Undefined(_)) => return Ok(theirs.iter().all(Option::is_none)),
            first => first?,
        };
        let may_be = |lane: usize| {
            let choices = (0..16).map(|pattern| Choices { pattern, wider: theirs[lane].unwrap_or(0) });
            choices.flat_map(|choices| self.run_choosing(row, choices)).any(|ours| ours[lane] == theirs[lane])
        };
        Ok((0..theirs.len()).all(|lane| first[lane] == theirs[lane] || may_be(lane)))
    }

    fn run_choosing(&self, row: &Row, Choices { pattern, wider }: Choices) -> Result<Row, Halt> {
        let turn = Cell::new(0);
        let choose = |width| if width > 1 { wider } else { u128::from(pattern >> (turn.replace(turn.get() + 1) % 4)) };
        let concrete = Concrete::choosing(&choose);
        let domain: &dyn Domain = &concrete;
        let mut scalars = lanes(&self.case.operands).zip(row).map(|(ty, bits)| {
            Scalar::defined(ty, domain.int(ty.bits(), bits.unwrap_or(0))).poisoned_if(domain.truth(bits.is_none()))
        });
        let operands =
            self.case.operands.iter().map(|ty| scalars.by_ref().take(ty.lanes().unwrap_or(1) as usize).collect());
        let operands: Vec<Lanes> = operands.collect();
        let result = match self.case.ours {
            Meaning::Operation(op) => evaluate_lanes(op, Flags::empty(), self.case.results[0], &operands, |_, _| ()).0,
            Meaning::Code(_) => {
                let mut host = NoHost;
                let mut interpreter = Interpreter::new(self.module, &concrete, &mut host);
                interpreter.run(self.function.unwrap(), operands).map_err(|stop| stop.cause)?
            }
        };
        Ok(result.iter().map(|lane| (!Concrete::holds(lane.poison)).then(|| Concrete::value(lane.bits))).collect())
    }
}
