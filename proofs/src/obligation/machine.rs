//! Runs the instructions of a lowering rule, and holds them against its pattern.

use downright_ir::Type;
use downright_ir::semantics::{Bits, Lanes};
use downright_isa::{
    AddressMode, AddressShape, Bank, BaseKind, Cond, Field, Flags, Input, Isa, Region, State, SymbolUse,
    effective_address,
};

use super::bus::Bus;
use super::trees::Action;
use super::{Claim, Context, bits_of, integer};
use crate::{AddressTemplate, Argument, Contract, Expr, Kind, Leaf, Sequence, Source, Tree, VariableId, VariableKind};

/// An addend this small keeps a symbol within reach of code in the small code model.
const ADDEND_BITS: u32 = 25;

pub(super) fn claim(context: &mut Context, sequence: &Sequence) {
    let rule = context.rule;
    let mut processor = Processor::new(context);
    processor.execute(sequence);
    let contract = if let Kind::Operand(class) = &rule.kind { Some(&class.contract) } else { None };
    let result = match &sequence.result {
        Some(result) => Some(processor.result(result, contract)),
        None => processor.state.taken,
    };
    let Processor { context, state, bus, isa, .. } = processor;
    let opposite =
        result.filter(|_| contract == Some(&Contract::Condition)).map(|cond| isa.holds(cond ^ 1, &state.flags));
    let result = result.map(|result| match contract {
        Some(Contract::Condition) => isa.holds(result, &state.flags),
        Some(Contract::Extension { to, .. }) => result.low(to.bits()),
        _ if is_mask(rule.ty()) => result,
        _ => result.low(rule.ty().bits().max(1)),
    });
    context.claim("the x87 stack is left with something on it", context.domain.truth(state.x87.is_empty()));

    // Other rules take a mask's lanes to be all ones or all zeros, poison or not.
    let result = result.map(|result| match rule.ty().lanes().filter(|_| is_mask(rule.ty())) {
        Some(lanes) => {
            let bits = Bits::from_lanes(result.lanes(result.width() / lanes).map(|lane| lane.bit(0)));
            context.claim("a lane of the mask is neither all ones nor all zeros", result.equals(spread(bits)));
            bits
        }
        None => result,
    });

    let hints = hints(&rule.pattern, result.into_iter().chain(bus.stored()));
    let first = context.claim_of_some_run(std::slice::from_ref(&rule.pattern), &hints, |source| {
        let mut claims = vec![Claim {
            failure: "the instructions trap where the source does not".to_owned(),
            holds: !state.faulted,
        }];
        claims.extend(bus.compare(source));
        for (lane, value) in (0..).zip(&source.value) {
            let expected = contract.map_or(value.bits, |contract| promised(contract, value.bits));
            let own = result.map(|result| result.extract(lane * expected.width(), expected.width()));
            let right = own.map_or(bus.domain.truth(false), |own| own.equals(expected));
            let right = opposite.map_or(right, |opposite| right & opposite.differs(expected));
            claims
                .push(Claim { failure: "the instructions give another value".to_owned(), holds: value.poison | right });
        }
        claims
    });
    context.show_output("left", &first.value);
    if let Some(result) = result {
        let lanes = result.lanes(result.width() / rule.ty().lanes().unwrap_or(1));
        context.show_output("right", &lanes.map(integer).collect::<Lanes>());
    }
    for (side, events) in [("left", &first.events), ("right", &bus.events)] {
        for event in events {
            if let Action::Load { address, .. } | Action::Store { address, .. } = event.action {
                context.show_output(&format!("{side} address"), &[integer(address)]);
            }
            if let Action::Store { value, .. } = &event.action {
                context.show_output(&format!("{side} stores"), value);
            }
        }
    }
}

fn is_mask(ty: Type) -> bool {
    ty.is_vector() && ty.element() == Type::I1
}

/// The register that holds a mask with these bits: each fills its share of it.
fn spread(mask: Bits) -> Bits {
    Bits::from_lanes(mask.lanes(1).map(|bit| bit.sext(Bank::Vector.bits() / mask.width())))
}

/// The likely choices of the source: what the machine produced, and that with the other sign if the source negates.
fn hints<'d>(pattern: &Tree, produced: impl Iterator<Item = Bits<'d>>) -> Vec<Bits<'d>> {
    let mut negates = false;
    pattern.visit(&mut |tree| negates |= matches!(tree, Tree::Operation(inner) if inner.op == downright_ir::Op::FNeg));
    produced.flat_map(|bits| [bits].into_iter().chain(negates.then(|| bits ^ bits.signed_min()))).collect()
}

/// The bits that an operand of a class has for a value.
fn promised<'d>(contract: &Contract, value: Bits<'d>) -> Bits<'d> {
    match *contract {
        Contract::Extension { signed: true, to, .. } => value.sext(to.bits()),
        Contract::Extension { signed: false, to, .. } => value.zext(to.bits()),
        Contract::Address { .. } | Contract::Condition => value,
    }
}

/// What the linker places for a rule.
#[derive(PartialEq)]
enum Placed<'r> {
    Literal(&'r Expr),
    GotSlot(VariableId),
    Scratch,
}

struct Processor<'p, 'r, 'd> {
    context: &'p mut Context<'r, 'd>,
    isa: &'static dyn Isa,
    state: State<'d>,
    bus: Bus<'d>,
    /// For each variable its register, or its operand if that is an address or a condition.
    operands: Vec<Bits<'d>>,
    temporaries: Vec<Bits<'d>>,
    placed: Vec<(Placed<'p>, Bits<'d>)>,
}

impl<'p, 'r, 'd> Processor<'p, 'r, 'd> {
    fn new(context: &'p mut Context<'r, 'd>) -> Self {
        let (domain, rule) = (context.domain, context.rule);
        let isa = rule.target.expect("a lowering has a target").isa();
        let state = State::new(Flags::arbitrary(domain));
        let mut operands = Vec::new();
        for (variable, lanes) in rule.variables.iter().zip(context.variables.clone()) {
            let value = lanes[0];
            let contract = if let VariableKind::Class(class) = &variable.kind { Some(&class.contract) } else { None };
            let bits = match contract {
                Some(Contract::Condition) => {
                    let cond = domain.arbitrary(Cond::BITS);
                    let holds = |cond| isa.holds(cond, &state.flags);
                    context.assume(value.poison | holds(cond).equals(value.bits) & holds(cond ^ 1).differs(value.bits));
                    operands.push(cond);
                    continue;
                }
                Some(contract @ Contract::Extension { to, .. }) => {
                    value.poison.select(domain.arbitrary(to.bits()), promised(contract, value.bits))
                }
                _ if is_mask(variable.ty) => spread(bits_of(&lanes)),
                _ => bits_of(&lanes),
            };
            let spare = Bank::of(variable.ty).bits().saturating_sub(bits.width());
            let register = if spare == 0 { bits } else { bits.concat(domain.arbitrary(spare)) };
            if spare != 0 && variable.kind != VariableKind::Constant {
                context.show_input(&format!("{}'s register", variable.name), &[integer(register)]);
            }
            operands.push(register);
        }
        let bus = Bus::new(domain, context.loaded.clone());
        Self { context, isa, state, bus, operands, temporaries: Vec::new(), placed: Vec::new() }
    }

    fn execute(&mut self, sequence: &'p Sequence) {
        for inst in &sequence.insts {
            let form = self.isa.form(inst.form);
            let inputs: Vec<Input> = form
                .inputs
                .iter()
                .zip(&inst.inputs)
                .map(|(&field, input)| self.input(field, input, &form.name))
                .collect();
            let outputs =
                form.run(&inputs, &mut self.state, &mut self.bus).expect("rules use only forms with a meaning");
            self.temporaries.extend(outputs);
        }
    }

    fn result(&mut self, result: &'p Argument, contract: Option<&Contract>) -> Bits<'d> {
        let field = match contract {
            Some(Contract::Address { mode }) => {
                Field::Mem(AddressMode::named(self.isa, mode).expect("a class has a known mode"))
            }
            _ => Field::Reg(Bank::of(Type::I64)),
        };
        match self.input(field, result, "the class") {
            Input::Bits(bits) | Input::Place { address: bits, .. } => bits,
            Input::Target => unreachable!("no rule ends in a branch's target"),
        }
    }

    fn register(&self, source: Source) -> Bits<'d> {
        match source {
            Source::Variable(id) => self.operands[usize::from(id)],
            Source::Temporary(index) => self.temporaries[usize::from(index)],
            Source::Zero => self.context.domain.int(64, 0),
        }
    }

    /// Any address with the alignment of this many bits, the same each time.
    fn place(&mut self, what: Placed<'p>, bits: u32) -> Bits<'d> {
        if let Some(&(_, address)) = self.placed.iter().find(|(known, _)| *known == what) {
            return address;
        }
        let address = self.context.domain.arbitrary(64) & !u128::from(bits / 8 - 1);
        self.placed.push((what, address));
        address
    }

    /// An operand must fit its field even where the source is undefined, or it could not be encoded at all.
    fn claim_fit(&mut self, user: &str, field: &str, fits: Bits<'d>) {
        self.context.claim(format!("an operand of {user} does not fit the field `{field}`"), fits);
    }

    fn claim_mode(&mut self, user: &str, field: Field, base: BaseKind, offset: u32) {
        if let Field::Mem(mode) = field {
            let shape = AddressShape { base, index: None, offset: self.context.domain.int(64, offset.into()) };
            self.claim_fit(user, mode.name, (mode.fits)(&shape));
        }
    }

    fn input(&mut self, field: Field, argument: &'p Argument, user: &str) -> Input<'d> {
        let program = |address| Input::Place { address, region: Region::Program };
        match (field, argument) {
            (Field::Symbol(SymbolUse::Got), &Argument::Reg(source @ Source::Variable(id))) => Input::Place {
                address: self.place(Placed::GotSlot(id), 64),
                region: Region::Constant(self.register(source)),
            },
            (Field::Symbol(_), &Argument::Reg(source)) => program(self.register(source)),
            (_, &Argument::Reg(source)) => Input::Bits(self.register(source)),
            (_, Argument::Imm(value)) => {
                let value = self.context.evaluate(value);
                if let Field::Imm(immediate) = field {
                    self.claim_fit(user, immediate.name, (immediate.fits)(value));
                }
                Input::Bits(value)
            }
            (_, Argument::Cond(cond)) => Input::Bits(self.context.domain.int(Cond::BITS, cond.0.into())),
            (Field::Mem(_), &Argument::Class { variable, .. }) => program(self.operands[usize::from(variable)]),
            (_, &Argument::Class { variable, inverted }) => {
                Input::Bits(self.operands[usize::from(variable)] ^ u128::from(inverted))
            }
            (Field::Mem(mode), Argument::Address(template)) => program(self.address(template, mode, user)),
            (_, Argument::Address(_)) => unreachable!("only a memory field takes an address"),
            (_, Argument::Symbol(id, addend)) => {
                let addend = self.context.evaluate(addend);
                self.claim_fit(user, "addend", addend.fits_signed(ADDEND_BITS));
                program(self.operands[usize::from(*id)] + addend)
            }
            (_, Argument::Pool(value)) => {
                self.claim_mode(user, field, BaseKind::Symbol, 0);
                let region = Region::Constant(self.context.evaluate(value));
                Input::Place { address: self.place(Placed::Literal(value), value.width()), region }
            }
            (_, &Argument::Scratch(offset)) => {
                self.claim_mode(user, field, BaseKind::Reg, offset);
                Input::Place {
                    address: self.place(Placed::Scratch, 128) + u128::from(offset),
                    region: Region::Scratch(offset),
                }
            }
            (_, Argument::Target) => Input::Target,
        }
    }

    fn address(&mut self, template: &AddressTemplate, mode: &AddressMode, user: &str) -> Bits<'d> {
        let base = match template.base {
            None => BaseKind::None,
            Some(Source::Variable(id)) if self.context.rule.variable(id).kind == VariableKind::Leaf(Leaf::Near) => {
                BaseKind::Symbol
            }
            Some(_) => BaseKind::Reg,
        };
        let index = template.index.as_ref().map(|(_, extend, shift)| (*extend, self.context.evaluate(shift)));
        let shape = AddressShape { base, index, offset: self.context.evaluate(&template.offset) };
        let offset_fits = shape.offset.fits_signed(if base == BaseKind::Symbol { ADDEND_BITS } else { 32 });
        let storable = index.map_or(offset_fits, |(_, shift)| offset_fits & shift.fits_unsigned(6));
        self.claim_fit(user, mode.name, storable & (mode.fits)(&shape));
        let index = template.index.as_ref().map(|&(source, ..)| self.register(source));
        effective_address(&shape, template.base.map(|source| self.register(source)), index)
    }
}
