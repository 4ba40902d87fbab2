//! Gives guards and computed constants their widths.

use downright_ir::{Op, Shape as OpShape, Type};

use super::declaration::type_named;
use super::rule::Checker;
use super::syntax::{Node, Shape};
use super::{Checked, Span, fault};
use crate::{Expr, QuantityOrigin, VariableKind};

/// Some functions repeat their operand, so nesting them could grow exponentially.
const MAX_TERMS: usize = 4096;

fn infix_op(operator: &str) -> Op {
    match operator {
        "||" | "|" => Op::Or,
        "&&" | "&" => Op::And,
        "^" => Op::Xor,
        "==" => Op::Eq,
        "!=" => Op::Ne,
        "<u" => Op::Ult,
        "<=u" => Op::Ule,
        ">u" => Op::Ugt,
        ">=u" => Op::Uge,
        "<s" => Op::Slt,
        "<=s" => Op::Sle,
        ">s" => Op::Sgt,
        ">=s" => Op::Sge,
        "<<" => Op::Shl,
        ">>u" => Op::LShr,
        ">>s" => Op::AShr,
        "+" => Op::Add,
        "-" => Op::Sub,
        "*" => Op::Mul,
        "/u" => Op::UDiv,
        "/s" => Op::SDiv,
        "%u" => Op::URem,
        "%s" => Op::SRem,
        _ => unreachable!("the parser knows no operator {operator}"),
    }
}

/// For `zext.T` and the like, the new width and whether the sign is extended.
fn resizing(name: &str) -> Option<(u32, bool)> {
    let (kind, ty) = name.split_once('.')?;
    matches!(kind, "zext" | "sext" | "trunc").then_some((type_named(ty)?.bits(), kind == "sext"))
}

/// For `splat.T` and the like, the function and its vector type.
fn on_lanes(name: &str) -> Option<(&str, Type)> {
    let (function, ty) = name.split_once('.')?;
    let ty = type_named(ty).filter(|ty| ty.is_vector())?;
    matches!(function, "splat" | "lane" | "mask" | "iota" | "narrow").then_some((function, ty))
}

/// The lanes, which are of one width, side by side with the first lowest.
fn side_by_side(lanes: Vec<Expr>) -> Expr {
    lanes
        .into_iter()
        .reduce(|low, high| Expr::apply(low.width() + high.width(), Op::Concat, vec![low, high]))
        .expect("a vector has a lane")
}

fn number(width: u32, value: u128) -> Expr {
    Expr::Number { width, value }
}

fn ones(width: u32) -> Expr {
    number(1, 1).resize(width, true)
}

impl Checker<'_> {
    pub fn definition_named(&self, wanted: &str) -> Option<Expr> {
        let named = |origin: &QuantityOrigin| matches!(origin, QuantityOrigin::Defined { name, .. } if name == wanted);
        let (index, quantity) = (0..).zip(&self.quantities).find(|(_, quantity)| named(&quantity.origin))?;
        Some(Expr::Quantity { width: quantity.width, index })
    }

    /// The width that an expression has whatever its context.
    pub fn own_width(&self, node: &Node) -> Option<u32> {
        let first = |operands: &[Node]| operands.iter().find_map(|operand| self.own_width(operand));
        match &node.shape {
            Shape::Word(name) => self
                .variable_named(name)
                .map(|(_, variable)| variable.ty.bits())
                .or_else(|| Some(self.definition_named(name)?.width())),
            Shape::Prefix("!", _) | Shape::Infix("&&" | "||", _) => Some(1),
            Shape::Prefix(_, operand) => self.own_width(operand),
            Shape::Infix(operator, _) if infix_op(operator).shape() == OpShape::IntTest => Some(1),
            Shape::Infix(_, operands) => first(&operands[..]),
            Shape::Annotated(_, ty) => Some(type_named(ty)?.bits()),
            Shape::Call("bits" | "lanes", _) => None,
            Shape::Call(name, _) if let Some((function, ty)) = on_lanes(name) => {
                (function != "narrow").then(|| if function == "lane" { ty.element().bits() } else { ty.bits() })
            }
            Shape::Call("select", operands) => first(operands.get(1..)?),
            Shape::Call("zeros" | "ones", operands) => first(operands),
            Shape::Call(name, operands) => match (resizing(name), Op::from_name(name).map(Op::shape)) {
                (Some((width, _)), _) => Some(width),
                (_, Some(OpShape::Int(_))) => first(operands),
                _ => Some(1),
            },
            Shape::Number(_) | Shape::Address(_) | Shape::Instruction(..) => None,
        }
    }

    /// An expression at its own width, or at 64 bits if it has none.
    pub fn free_expression(&mut self, node: &Node) -> Checked<Expr> {
        self.expression(node, self.own_width(node).or(Some(64)))
    }

    pub fn expression(&mut self, node: &Node, wanted: Option<u32>) -> Checked<Expr> {
        let span = &node.span;
        let Some(width) = wanted.or_else(|| self.own_width(node)) else {
            return fault(span, "the width of this is not known; give it one, as in `zext.i32(1)`");
        };
        let expr = match &node.shape {
            &Shape::Number(value) => sized(value, width, span)?,
            Shape::Word("sign_bit") => {
                Expr::apply(width, Op::Shl, vec![number(width, 1), number(width, (width - 1).into())])
            }
            Shape::Word(name) => self.named(name, span)?,
            Shape::Prefix("#", operand) => self.expression(operand, Some(width))?,
            Shape::Annotated(operand, ty) if let Some(ty) = type_named(ty) => {
                self.expression(operand, Some(ty.bits()))?
            }
            Shape::Prefix("-", operand) => {
                Expr::apply(width, Op::Sub, vec![number(width, 0), self.expression(operand, Some(width))?])
            }
            Shape::Prefix(operator @ ("~" | "!"), operand) => {
                let width = if *operator == "!" { 1 } else { width };
                Expr::apply(width, Op::Xor, vec![self.expression(operand, Some(width))?, ones(width)])
            }
            Shape::Infix(operator @ ("&&" | "||"), operands) => {
                self.operation(infix_op(operator), &operands[..], 1, span)?
            }
            Shape::Infix(operator, operands) => self.operation(infix_op(operator), &operands[..], width, span)?,
            Shape::Call(name, operands) => self.function(name, operands, width, span)?,
            _ => return fault(span, "expected a constant expression"),
        };
        if expr.width() != width {
            return fault(
                span,
                format!("this has {} bits where {width} are needed; use `zext`, `sext` or `trunc`", expr.width()),
            );
        }
        if expr.terms() > MAX_TERMS {
            return fault(span, format!("an expression may stand for at most {MAX_TERMS} terms"));
        }
        Ok(expr)
    }

    fn named(&mut self, name: &str, span: &Span) -> Checked<Expr> {
        match self.variable_named(name) {
            Some((id, variable)) if variable.kind == VariableKind::Constant => {
                let width = variable.ty.bits();
                Ok(Expr::Quantity { width, index: self.quantity(width, QuantityOrigin::Constant(id), span)? })
            }
            Some(_) => fault(span, format!("`{name}` is no constant; match it as `#{name}`")),
            None => {
                self.definition_named(name).map_or_else(|| fault(span, format!("there is no constant `{name}`")), Ok)
            }
        }
    }

    fn operation(&mut self, op: Op, operands: &[Node], width: u32, span: &Span) -> Checked<Expr> {
        if op.scalar_arity() != Some(operands.len()) {
            return fault(span, format!("`{}` has the wrong number of operands", op.name()));
        }
        let is_test = op.shape() == OpShape::IntTest;
        let compared = || operands.iter().find_map(|operand| self.own_width(operand)).unwrap_or(64);
        let operand_width = if is_test { compared() } else { width };
        if op == Op::Bswap && !width.is_multiple_of(16) {
            return fault(span, "`bswap` needs an even number of bytes");
        }
        let checked = operands.iter().enumerate().map(|(index, operand)| {
            self.expression(operand, Some(if op == Op::Select && index == 0 { 1 } else { operand_width }))
        });
        Ok(Expr::apply(if is_test { 1 } else { width }, op, checked.collect::<Checked<_>>()?))
    }

    fn function(&mut self, name: &str, operands: &[Node], width: u32, span: &Span) -> Checked<Expr> {
        let is_integer = |op: &Op| matches!(op.shape(), OpShape::Int(_) | OpShape::IntTest) || *op == Op::Select;
        if let Some(op) = Op::from_name(name).filter(is_integer) {
            return self.operation(op, operands, width, span);
        }
        if let Some((function, ty)) = on_lanes(name) {
            return self.lane_function(function, ty, operands, width, span);
        }
        let field = self
            .target
            .and_then(|target| Some((target, target.isa().immediates().iter().position(|field| field.name == name)?)));
        match (name, operands) {
            ("bits", [Node { shape: Shape::Word(ty), .. }]) if let Some(ty) = type_named(ty) => {
                sized(ty.bits().into(), width, span)
            }
            ("lanes", [_, ..]) if width.is_multiple_of(operands.len() as u32) => {
                let lanes = operands.iter().map(|lane| self.expression(lane, Some(width / operands.len() as u32)));
                Ok(side_by_side(lanes.collect::<Checked<_>>()?))
            }
            ("zeros" | "ones", [Node { shape: Shape::Word(value), .. }])
                if let Some((id, variable)) = self.variable_named(value) =>
            {
                let origin =
                    if name == "zeros" { QuantityOrigin::KnownZeros(id) } else { QuantityOrigin::KnownOnes(id) };
                let width = variable.ty.bits();
                Ok(Expr::Quantity { width, index: self.quantity(width, origin, span)? })
            }
            ("is_pow2", [operand]) => {
                let value = self.free_expression(operand)?;
                let width = value.width();
                // Only in a power of two does subtracting one change more than all that is left.
                let less = Expr::apply(width, Op::Sub, vec![value.clone(), number(width, 1)]);
                Ok(Expr::apply(1, Op::Ult, vec![less.clone(), Expr::apply(width, Op::Xor, vec![value, less])]))
            }
            (_, [operand]) if let Some((width, signed)) = resizing(name) => {
                Ok(self.expression(operand, self.own_width(operand).or(Some(width)))?.resize(width, signed))
            }
            (_, [operand]) if let Some((target, field)) = field => {
                Ok(Expr::Fits { target, field: field as u8, operand: Box::new(self.immediate(operand)?) })
            }
            _ => fault(span, format!("there is no function `{name}` of these operands")),
        }
    }

    fn lane_function(
        &mut self,
        function: &str,
        ty: Type,
        operands: &[Node],
        wanted: u32,
        span: &Span,
    ) -> Checked<Expr> {
        let (count, width) = (ty.bits() / ty.element().bits(), ty.element().bits());
        let part = |whole: &Expr, low, width| whole.clone().extract(low, width);
        let lanes = match (function, operands) {
            ("iota", []) => {
                (0..count).map(|lane| number(width, u128::from(lane) & u128::MAX >> (128 - width))).collect()
            }
            ("splat", [lane]) => vec![self.expression(lane, Some(width))?; count as usize],
            ("mask", [bits]) => {
                let bits = self.expression(bits, Some(count))?;
                (0..count).map(|lane| part(&bits, lane, 1).resize(width, true)).collect()
            }
            ("narrow", [vector]) if wanted.is_multiple_of(count) && wanted <= ty.bits() => {
                let vector = self.expression(vector, Some(ty.bits()))?;
                (0..count).map(|lane| part(&vector, lane * width, wanted / count)).collect()
            }
            ("lane", [vector, Node { shape: Shape::Number(lane), .. }]) if *lane < count.into() => {
                vec![part(&self.expression(vector, Some(ty.bits()))?, *lane as u32 * width, width)]
            }
            _ => return fault(span, format!("there is no function `{function}` of these operands")),
        };
        Ok(side_by_side(lanes))
    }

    /// An expression, sign-extended to 64 bits.
    pub fn immediate(&mut self, node: &Node) -> Checked<Expr> {
        match self.free_expression(node)? {
            expr if expr.width() > 64 => fault(&node.span, "an immediate has at most 64 bits"),
            expr => Ok(expr.resize(64, true)),
        }
    }
}

fn sized(value: u128, width: u32, span: &Span) -> Checked<Expr> {
    match value.checked_shr(width) {
        Some(1..) => fault(span, format!("{value} does not fit {width} bits")),
        _ => Ok(number(width, value)),
    }
}
