//! Whether the operands that a certificate claims keep their constraints.

use downright_ir::passing::for_each_leaf;
use downright_ir::{Function, InlineAsm, Module, Symbol, Type, Value};
use downright_isa::asm::constraint::{self, Constraint, Constraints, Immediate};
use downright_isa::asm::{Allowed, Argument};
use downright_isa::{Reg, Registers, Target};
use smallvec::{SmallVec, smallvec};

use super::{Input, Output, Site};

pub(super) type Claim = Argument<(Symbol, i32)>;

/// An operand, as the source and the certificate have it.
struct Operand<'o> {
    constraint: &'o Constraint<'o>,
    /// The number of its result or of its argument.
    number: usize,
    /// Nothing for a result.
    argument: Option<Value>,
    ty: Type,
    claim: Claim,
}

impl Operand<'_> {
    /// The registers that hold it or its address.
    fn registers(&self) -> SmallVec<[Reg; 2]> {
        match self.claim {
            Claim::Reg(reg, _) | Claim::Flag(reg) | Claim::Based(reg, _) => smallvec![reg],
            Claim::Pair(low, high) => smallvec![low, high],
            _ => SmallVec::new(),
        }
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.registers().iter().any(|reg| other.registers().contains(reg))
    }
}

struct Checker<'c> {
    function: &'c Function,
    target: Target,
    registers: &'c Registers,
    constraints: &'c Constraints<'c>,
    operands: Vec<Operand<'c>>,
    clobbered: Vec<Reg>,
    clobbered_x87: Vec<u8>,
}

/// Gives a site that has all but its place, or what is wrong with the claims.
pub(super) fn check(
    module: &Module,
    function: &Function,
    (call, asm): (Value, &InlineAsm),
    claims: &[Claim],
    target: Target,
) -> Result<Site, String> {
    let (constraints, arguments) = (&Constraints::parse(&asm.constraints)?, &function.args(call)[1..]);
    let mut results = Vec::new();
    for_each_leaf(module, function[call].ty, &mut |ty| results.push(ty));
    constraints.check_counts(arguments.len(), results.len())?;
    if claims.len() != constraints.operands.len() {
        return Err("the certificate has the wrong number of operands".to_owned());
    }

    let (mut results, mut arguments) = (results.into_iter().enumerate(), arguments.iter().copied().enumerate());
    let operands = constraints.operands.iter().zip(claims).filter_map(|(constraint, &claim)| {
        let (number, argument, ty) = match constraint.is_result() {
            true => results.next().map(|(number, ty)| (number, None, ty))?,
            false => arguments.next().map(|(number, value)| (number, Some(value), function[value].ty))?,
        };
        Some(Operand { constraint, number, argument, ty, claim })
    });
    let (registers, mut clobbered, mut clobbered_x87) = (target.isa().registers(), Vec::new(), Vec::new());
    for clobber in constraints.clobbered(target.syntax()) {
        match clobber {
            // Assembly must put the stack pointer back, even if it lists it.
            Allowed::Reg(reg) if reg != registers.stack_pointer => clobbered.push(reg),
            Allowed::X87(Some(place)) => clobbered_x87.push(place),
            _ => {}
        }
    }
    let checker =
        Checker { function, target, registers, constraints, operands: operands.collect(), clobbered, clobbered_x87 };
    checker.check()?;
    Ok(Site { uses_stack: asm.align_stack || asm.unwinds, ..checker.into_site() })
}

impl Checker<'_> {
    fn check(&self) -> Result<(), String> {
        for (index, operand) in self.operands.iter().enumerate() {
            let fault =
                |fault| Err(format!("operand {index}, whose constraint is `{}`, {fault}", operand.constraint.text));
            if !self.is_allowed(operand) {
                return fault("is where that does not allow");
            }
            if operand.constraint.tie(0).is_some_and(|tie| self.operands[tie].claim != operand.claim) {
                return fault("is not where its output is");
            }
            if operand.constraint.is_result() && !self.is_apart(index) {
                return fault("shares a register that it may not");
            }
        }
        match self.fills_x87(true) && self.fills_x87(false) {
            true => Ok(()),
            false => Err("the x87 operands leave a gap or clash".to_owned()),
        }
    }

    fn is_allowed(&self, operand: &Operand) -> bool {
        let &Operand { constraint, ty, argument, claim, .. } = operand;
        let all = self.constraints.allowed(constraint, self.target.syntax());
        let Some(&(_, allowed)) = all.first() else { return false };
        let is_carried = !constraint.indirect && allowed.carrier(ty) == Some(ty);
        let is_constant = !constraint.indirect && argument.is_some() && ty.is_scalar() && ty.bits() <= 64;
        match (claim, allowed) {
            (Claim::Flag(reg), Allowed::Flag) => is_carried && constraint.output && self.admits(allowed, reg, None),
            (Claim::X87(place), Allowed::X87(asked)) => is_carried && asked.is_none_or(|asked| asked == place),
            (_, Allowed::Flag | Allowed::X87(_)) => false,
            (Claim::Reg(reg, bits), _) => {
                is_carried && ty != Type::I128 && bits == ty.bits() && self.admits(allowed, reg, None)
            }
            (Claim::Pair(low, high), _) => {
                let admitted = self.admits(allowed, low, Some(0)) && self.admits(allowed, high, Some(1));
                is_carried && ty == Type::I128 && low != high && admitted
            }
            (Claim::Based(base, _), Allowed::Memory) => {
                let is_frame = [self.registers.stack_pointer, self.registers.frame_pointer].contains(&base);
                constraint.indirect
                    && (is_frame && !self.clobbered.contains(&base) || self.admits(Allowed::GENERAL, base, None))
            }
            (Claim::At(_), Allowed::Memory) => constraint.indirect,
            // The bits above the argument's are in the text too, so they must be those that the constraint gives.
            (Claim::Number(number), _) if is_constant => {
                let known = argument.and_then(|argument| constraint::evaluate(self.function, argument, 0));
                let value = known.unwrap_or(Immediate::number(number, ty));
                constraint::admitted(value, ty, &all) == Some(Immediate::Number(number))
            }
            (Claim::Symbol(_), _) => {
                is_constant && ty.bits() == 64 && all.iter().any(|(_, allowed)| matches!(allowed, Allowed::Symbol))
            }
            _ => false,
        }
    }

    /// A register that the constraint names may be clobbered too, or be one that compiled code leaves alone.
    fn admits(&self, allowed: Allowed, reg: Reg, half: Option<usize>) -> bool {
        let candidates = allowed.candidates(half);
        let is_free = || self.registers.allocatable().any(|free| free == reg) && !self.clobbered.contains(&reg);
        allowed.bank() == Some(reg.bank())
            && candidates.checked_shr(reg.index()).is_some_and(|rest| rest & 1 == 1)
            && (candidates.is_power_of_two() || is_free())
    }

    /// Whether a result shares no register with another, nor, if it is written early, with an input not tied to it.
    fn is_apart(&self, index: usize) -> bool {
        let own = &self.operands[index];
        self.operands.iter().enumerate().filter(|&(at, other)| at != index && own.overlaps(other)).all(|(_, other)| {
            !other.constraint.is_result() && (!own.constraint.early || other.constraint.tie(0) == Some(index))
        })
    }

    fn on_x87(&self, results: bool) -> impl Iterator<Item = (u8, &Operand<'_>)> {
        let operands = self.operands.iter().filter(move |operand| operand.constraint.is_result() == results);
        operands.filter_map(|operand| if let Claim::X87(place) = operand.claim { Some((place, operand)) } else { None })
    }

    /// Whether the results, or the arguments, on the x87 stack take each place from its top once.
    fn fills_x87(&self, results: bool) -> bool {
        let mut places: SmallVec<[u8; 8]> = self.on_x87(results).map(|(place, _)| place).collect();
        places.sort_unstable();
        places.len() <= 8 && places.iter().copied().eq(0..places.len() as u8)
    }

    /// Assembly pops an input that has a fixed place, if a result or a clobber takes that place.
    fn is_popped(&self, place: u8, operand: &Operand) -> bool {
        let allowed = self.constraints.allowed(operand.constraint, self.target.syntax());
        let is_fixed = operand.constraint.tie(0).is_some() || matches!(allowed[..], [(_, Allowed::X87(Some(_))), ..]);
        is_fixed && (usize::from(place) < self.on_x87(true).count() || self.clobbered_x87.contains(&place))
    }

    fn into_site(self) -> Site {
        let mut site = Site::default();
        for operand in &self.operands {
            match (operand.argument, operand.claim) {
                (None, Claim::Reg(reg, _) | Claim::Flag(reg)) => site.outputs.push((operand.number, Output::Reg(reg))),
                (None, Claim::Pair(low, high)) => site.outputs.push((operand.number, Output::Pair(low, high))),
                (None, Claim::X87(place)) => site.outputs.push((operand.number, Output::X87(place))),
                (_, claim) => site.inputs.push((
                    operand.number,
                    match claim {
                        Claim::Reg(reg, _) | Claim::Flag(reg) => Input::Reg(reg),
                        Claim::Pair(low, high) => Input::Pair(low, high),
                        Claim::X87(place) => Input::X87 { place, popped: self.is_popped(place, operand) },
                        Claim::Number(number) => Input::Number(number),
                        Claim::Based(base, offset) => Input::Based(base, offset),
                        Claim::Symbol((symbol, offset)) | Claim::At((symbol, offset)) => Input::Symbol(symbol, offset),
                    },
                )),
            }
        }
        Site { clobbered: self.clobbered, ..site }
    }
}
