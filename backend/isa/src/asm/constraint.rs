//! Constraint strings, and what they allow.

use downright_ir::{Detail, Function, Op, Symbol, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::{Allowed, Syntax};
use crate::{Bank, Reg};

pub struct Constraints<'c> {
    pub operands: Vec<Constraint<'c>>,
    /// Each a name in braces.
    pub clobbers: Vec<&'c str>,
}

#[derive(Clone)]
pub struct Constraint<'c> {
    pub text: &'c str,
    pub output: bool,
    pub early: bool,
    /// Whether the argument points to the operand.
    pub indirect: bool,
    /// The codes of each alternative. There is at least one.
    pub alternatives: Vec<Vec<&'c str>>,
}

impl<'c> Constraints<'c> {
    pub fn parse(text: &'c str) -> Result<Self, String> {
        let mut all = Self { operands: Vec::new(), clobbers: Vec::new() };
        for text in text.split_terminator(',') {
            match text.strip_prefix('~') {
                Some(clobber) => all.clobbers.push(clobber),
                None => all.operands.push(Constraint::parse(text).ok_or_else(|| malformed(text))?),
            }
        }
        for operand in &all.operands {
            let is_output = |index: usize| all.operands.get(index).is_some_and(|tied| tied.output);
            let mut ties = (0..operand.alternatives.len()).filter_map(|alternative| operand.tie(alternative));
            if ties.any(|tie| operand.output || !is_output(tie)) {
                return Err(malformed(operand.text));
            }
        }
        Ok(all)
    }

    /// The registers and the places on the x87 stack that the clobbers name.
    pub fn clobbered(&self, syntax: &dyn Syntax) -> impl Iterator<Item = Allowed> {
        self.clobbers.iter().filter_map(|name| syntax.clobbered(&name.trim_matches(['{', '}']).to_ascii_lowercase()))
    }

    /// All that a settled constraint allows. A tied input is allowed what its output is.
    pub fn allowed(&self, constraint: &Constraint<'c>, syntax: &dyn Syntax) -> SmallVec<[(&'c str, Allowed); 4]> {
        constraint.tie(0).map_or(constraint, |tie| &self.operands[tie]).allowed(0, syntax)
    }

    /// Whether a call with these many arguments and results fits.
    pub fn check_counts(&self, arguments: usize, results: usize) -> Result<(), String> {
        let returned = self.operands.iter().filter(|operand| operand.is_result()).count();
        match (self.operands.len() - returned, returned) == (arguments, results) {
            true => Ok(()),
            false => Err("the constraints of this assembly do not match its arguments and results".to_owned()),
        }
    }
}

fn malformed(text: &str) -> String {
    format!("the constraint `{}` is malformed", text.escape_debug())
}

impl<'c> Constraint<'c> {
    fn parse(text: &'c str) -> Option<Self> {
        let mut rest = text.trim_start_matches(['=', '*', '&', '%']);
        let prefix = &text[..text.len() - rest.len()];
        let (mut alternatives, mut codes) = (Vec::new(), Vec::new());
        while let Some(first) = rest.bytes().next() {
            let length = match first {
                b'{' => rest.find('}')? + 1,
                b'0'..=b'9' => rest.bytes().take_while(u8::is_ascii_digit).count(),
                b'^' => 3,
                b'@' => 2 + rest.get(1..2)?.parse::<usize>().ok()?,
                _ => 1,
            };
            let code;
            (code, rest) = rest.split_at_checked(length)?;
            if code == "|" {
                alternatives.push(std::mem::take(&mut codes));
            } else {
                codes.push(code);
            }
        }
        alternatives.push(codes);
        let (output, early, indirect) = (prefix.contains('='), prefix.contains('&'), prefix.contains('*'));
        Some(Self { text, output, early, indirect, alternatives })
    }

    pub fn is_result(&self) -> bool {
        self.output && !self.indirect
    }

    /// The last alternative stands for those that the constraint lacks.
    pub fn codes(&self, alternative: usize) -> &[&'c str] {
        &self.alternatives[alternative.min(self.alternatives.len() - 1)]
    }

    /// The output whose place an input shares.
    pub fn tie(&self, alternative: usize) -> Option<usize> {
        self.codes(alternative).iter().find_map(|code| code.parse().ok())
    }

    /// All that an alternative allows, each with a code that allows just that. Unknown codes allow nothing.
    pub fn allowed(&self, alternative: usize, syntax: &dyn Syntax) -> SmallVec<[(&'c str, Allowed); 4]> {
        let mut allowed = SmallVec::new();
        for &code in self.codes(alternative) {
            let simple: SmallVec<[&str; 5]> = match code {
                "i" => smallvec!["n", "s"],
                "g" => smallvec!["n", "s", "r", "m"],
                "X" => smallvec!["n", "s", "r", "x", "m"],
                _ => smallvec![code],
            };
            allowed.extend(simple.into_iter().filter_map(|code| Some((code, meaning(code, syntax)?))));
        }
        allowed
    }

    pub fn refusal(&self, ty: Type) -> String {
        format!("the constraint `{}` on this operand of type {ty} is not supported", self.text.escape_debug())
    }
}

fn meaning(code: &str, syntax: &dyn Syntax) -> Option<Allowed> {
    match code {
        "r" => Some(Allowed::GENERAL),
        "m" | "o" | "V" => Some(Allowed::Memory),
        "n" => Some(Allowed::Number(|_| true)),
        "s" => Some(Allowed::Symbol),
        _ if let Some(condition) = condition(code) => {
            syntax.read_flag(condition, Reg::general(0)).map(|_| Allowed::Flag)
        }
        _ if let Some(name) = code.strip_prefix('{') => syntax.named(&name.trim_end_matches('}').to_ascii_lowercase()),
        _ => syntax.code(code),
    }
}

/// The condition that a flag output names.
pub(super) fn condition(code: &str) -> Option<&str> {
    code.strip_prefix("{@cc")?.strip_suffix('}')
}

impl Allowed {
    /// The bank of the registers that it allows. What is bound for the x87 stack waits in a vector register.
    pub fn bank(self) -> Option<Bank> {
        match self {
            Self::Class(bank, _) => Some(bank),
            Self::Reg(reg) | Self::Pair(reg, _) => Some(reg.bank()),
            Self::Flag => Some(Bank::General),
            Self::X87(_) => Some(Bank::Vector),
            Self::Memory | Self::Number(_) | Self::Symbol => None,
        }
    }

    /// A bit for each register of its bank that it allows, for a whole value or for one half of a wide integer.
    pub fn candidates(self, half: Option<usize>) -> u64 {
        let bit = |reg: Reg| 1 << reg.index();
        match (self, half) {
            (Self::Class(_, candidates), _) => candidates,
            (Self::Reg(named), _) => bit(named),
            (Self::Pair(low, high), Some(half)) => bit([low, high][half]),
            (Self::Pair(low, high), None) => bit(low) | bit(high),
            _ => u64::MAX,
        }
    }

    /// The type in which a value goes into the registers that it allows, if the value fits them.
    pub fn carrier(self, ty: Type) -> Option<Type> {
        if !ty.is_scalar() && !ty.is_vector() || ty.element().is_pointer() && ty != Type::PTR {
            return None;
        }
        match (self, self.bank()?, ty.bits()) {
            (Self::X87(_), ..) => [Type::FLOAT, Type::DOUBLE, Type::FP80].contains(&ty).then_some(ty),
            _ if ty == Type::FP80 => None,
            (_, Bank::General, _) if ty == Type::PTR => Some(ty),
            (_, Bank::General, bits @ ..=64) => Some(Type::int(bits.next_power_of_two().max(8))),
            (Self::Class(..) | Self::Pair(..), Bank::General, ..=128) => Some(Type::I128),
            (_, Bank::Vector, ..=32) if ty != Type::HALF => Some(Type::FLOAT),
            (_, Bank::Vector, 16) => Some(ty),
            (_, Bank::Vector, ..=64) => Some(Type::DOUBLE),
            (_, Bank::Vector, ..=128) => Some(Type::FP128),
            _ => None,
        }
    }
}

/// A value that the assembler or the linker can know.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Immediate {
    Number(i64),
    /// The node of a symbol, and an offset.
    Symbol(Value, i32),
}

impl Immediate {
    /// The scalar of at most 64 bits that has these low bits. It is extended by its sign, unless it is a truth value.
    pub fn number(bits: i64, ty: Type) -> Self {
        let unused = 64 - ty.bits();
        Self::Number(if ty == Type::I1 { bits & 1 } else { bits << unused >> unused })
    }
}

/// The value as an immediate, if one of `allowed` admits it. Where there is a register too, only a small number is
/// taken, since few instructions have room for more and a symbol may be out of reach.
pub fn immediate(function: &Function, value: Value, allowed: &[(&str, Allowed)]) -> Option<Immediate> {
    admitted(evaluate(function, value, 0)?, function[value].ty, allowed)
}

/// The same for the value of type `ty` that is known to be `found`.
pub fn admitted(found: Immediate, ty: Type, allowed: &[(&str, Allowed)]) -> Option<Immediate> {
    let has_register = allowed.iter().any(|(_, allowed)| allowed.bank().is_some());
    allowed.iter().find_map(|&(_, allowed)| match (allowed, found) {
        (Allowed::Number(admits), Immediate::Number(signed)) => [signed, low_bits(signed, ty.bits().min(64))]
            .into_iter()
            .find(|&number| admits(number) && !(has_register && i32::try_from(signed).is_err()))
            .map(Immediate::Number),
        (Allowed::Symbol, Immediate::Symbol(..)) if !has_register => Some(found),
        _ => None,
    })
}

fn low_bits(number: i64, bits: u32) -> i64 {
    (number as u64 & u64::MAX >> (64 - bits)) as i64
}

pub fn evaluate(function: &Function, value: Value, depth: u32) -> Option<Immediate> {
    const MAX_DEPTH: u32 = 8;
    let (node, args) = (&function[value], function.args(value));
    if depth > MAX_DEPTH || !node.ty.is_scalar() || node.ty.bits() > 64 {
        return None;
    }
    let number = |bits: i64| Immediate::number(bits, node.ty);
    let operand = |index: usize| evaluate(function, args[index], depth + 1);
    match (node.op, node.detail) {
        (Op::Const, _) => Some(number(function.constant(value)? as i64)),
        (Op::Symbol, Detail::Symbol(Symbol::Global(_) | Symbol::Block(..))) => Some(Immediate::Symbol(value, 0)),
        (Op::PtrToInt | Op::IntToPtr | Op::Bitcast, _) if function[args[0]].ty.bits() == node.ty.bits() => operand(0),
        (Op::PtrAdd | Op::Add, _) => match (operand(0)?, operand(1)?) {
            (Immediate::Number(left), Immediate::Number(right)) if node.ty != Type::I1 => {
                Some(number(left.wrapping_add(right)))
            }
            (Immediate::Symbol(symbol, offset), Immediate::Number(more)) => {
                Some(Immediate::Symbol(symbol, offset.checked_add(more.try_into().ok()?)?))
            }
            _ => None,
        },
        _ => None,
    }
}
