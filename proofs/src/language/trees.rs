//! Types the trees of IR operations: patterns, and the right sides that make IR.

use downright_ir::{Flags, Op, Ordering, Shape as OpShape, Type, Update};

use super::declaration::type_named;
use super::rule::{Checker, MAX_ITEMS};
use super::syntax::{Node, Shape, Statement};
use super::{Checked, Span, fault};
use crate::{Atomicity, Leaf, Operation, Tree, Variable, VariableKind};

/// An operation's name, taken apart at its dots.
struct Head {
    op: Op,
    flags: Flags,
    atomicity: Atomicity,
    principal: Option<Type>,
}

impl Head {
    fn parse(name: &str, span: &Span) -> Checked<Self> {
        let ends = name.match_indices('.').map(|(at, _)| at).chain([name.len()]);
        let Some((op, end)) = ends.rev().find_map(|end| Some((Op::from_name(&name[..end])?, end))) else {
            return fault(span, format!("there is no operation `{name}`"));
        };
        let mut head = Self { op, flags: Flags::empty(), atomicity: Atomicity::default(), principal: None };
        // The semantics leaves the other flags out, so a proof would say nothing of them.
        let modelled = !(Flags::INBOUNDS | Flags::FAST) | Flags::NNAN | Flags::NINF;
        let may_be_atomic = matches!(op, Op::Load | Op::Store | Op::AtomicRmw | Op::CompareSwap | Op::Fence);
        for word in name[end..].split('.').skip(1) {
            if let Some(ty) = type_named(word).filter(|_| head.principal.is_none()) {
                head.principal = Some(ty);
            } else if let Some(flag) =
                Flags::from_name(&word.to_uppercase()).filter(|&flag| (op.allowed_flags() & modelled).contains(flag))
            {
                head.flags |= flag;
            } else if let Some(ordering) = Ordering::from_keyword(word).filter(|_| may_be_atomic) {
                head.atomicity.ordering = ordering;
            } else if let Some(update) = Update::from_keyword(word).filter(|_| op == Op::AtomicRmw) {
                head.atomicity.update = Some(update);
            } else {
                return fault(
                    span,
                    format!("`{word}` is no type, flag or ordering that `{}` can have here", op.name()),
                );
            }
        }
        let unordered =
            head.atomicity.ordering == Ordering::NotAtomic && may_be_atomic && !matches!(op, Op::Load | Op::Store);
        let is_defined = |update: Update| update == Update::Xchg || update.op().is_some();
        if unordered || op == Op::AtomicRmw && !head.atomicity.update.is_some_and(is_defined) {
            return fault(span, format!("`{name}` needs an ordering, and `atomicrmw` a simple integer operation"));
        }
        Ok(head)
    }
}

/// The type of an operand, given the principal one.
#[derive(Clone, Copy)]
enum Role {
    Principal,
    Fixed(Type),
    Half,
    Element,
    /// The operand of a cast.
    Free,
    /// An `i1`, or as many as the principal type has lanes.
    Condition,
}

fn roles(op: Op) -> Option<&'static [Role]> {
    use Role::*;
    const POINTER: Role = Fixed(Type::PTR);
    const LIMB: Role = Fixed(Type::I64);
    Some(match op {
        Op::Select => &[Condition, Principal, Principal],
        Op::ExtractElement => &[Free, LIMB],
        Op::InsertElement => &[Principal, Element, LIMB],
        Op::Splat => &[Element],
        Op::Resize | Op::Upper => &[Free],
        Op::ShlAll | Op::LShrAll | Op::AShrAll => &[Principal, Element],
        Op::PtrAdd => &[POINTER, LIMB],
        Op::Concat | Op::Join => &[Half, Half],
        Op::Pack => &[LIMB, LIMB],
        Op::Load => &[POINTER],
        Op::Store => &[Principal, POINTER],
        Op::AtomicRmw => &[POINTER, Principal],
        Op::CompareSwap => &[POINTER, Principal, Principal],
        Op::Fence => &[],
        Op::Br => &[Principal],
        _ if op.shape() == OpShape::Cast && op.scalar_arity().is_some() => &[Free],
        _ => &[Principal; 3][..op.lane_arity()?],
    })
}

fn implied_principal(op: Op) -> Option<Type> {
    match op {
        Op::PtrAdd | Op::IntToPtr => Some(Type::PTR),
        Op::Low | Op::High => Some(Type::I64),
        Op::Br => Some(Type::I1),
        Op::Fence => Some(Type::VOID),
        _ => None,
    }
}

/// The type of the result, where it is not the principal one.
fn result_type(op: Op, principal: Option<Type>) -> Option<Type> {
    match op {
        Op::Store | Op::Br => Some(Type::VOID),
        _ if op.is_typed_by_operand() => Some(principal.map_or(Type::I1, |ty| ty.with_element(Type::I1))),
        _ => None,
    }
}

fn half(ty: Type) -> Type {
    match ty.lanes() {
        Some(lanes @ 2..) => Type::vector(lanes / 2, ty.element()),
        _ => Type::int((ty.bits() / 2).max(1)),
    }
}

/// Whether an operation exists at principal type `ty`, with a first operand of type `from`.
fn exists(op: Op, ty: Type, from: Type) -> bool {
    let has_integers = ty.is_vector() && ty.element().is_int();
    match op {
        Op::ExtractElement => from.is_vector() && from.element() == ty,
        Op::InsertElement | Op::Splat => ty.is_vector(),
        Op::Join => ty.is_vector() && from.is_vector(),
        Op::Resize => ty.is_vector() && from.element() == ty.element(),
        Op::Upper => ty.is_vector() && half(from) == ty,
        Op::Permute | Op::ShlAll | Op::LShrAll | Op::AShrAll => has_integers,
        _ if !ty.is_vector() && !from.is_vector() => exists_on_scalars(op, ty, from),
        Op::Bitcast => from.can_bitcast_to(ty),
        Op::Select => !from.is_vector() || from.lanes() == ty.lanes(),
        Op::Load | Op::Store => ty.element() != Type::I1,
        Op::Concat | Op::AtomicRmw | Op::CompareSwap => false,
        _ => ty.lanes() == from.lanes() && exists_on_scalars(op, ty.element(), from.element()),
    }
}

fn exists_on_scalars(op: Op, ty: Type, from: Type) -> bool {
    let is_long = |ty: Type| ty == Type::FP128 || ty == Type::FP80;
    let convertible = |int: Type, float: Type| int.is_int() && int.bits() <= 128 && float.is_float();
    implied_principal(op).is_none_or(|implied| implied == ty)
        && match (op, op.shape()) {
            (Op::Bswap, _) => ty.is_int() && ty.bits().is_multiple_of(16),
            (_, OpShape::Int(_)) => ty.is_int(),
            (_, OpShape::IntTest) => ty.is_int() || ty.is_pointer() && op.name().starts_with("icmp"),
            (_, OpShape::Float(_) | OpShape::FloatTest) => ty.is_float(),
            (Op::Trunc, _) => ty.is_int() && from.is_int() && ty.bits() < from.bits(),
            (Op::ZExt | Op::SExt, _) => ty.is_int() && from.is_int() && ty.bits() > from.bits(),
            (Op::FpTrunc, _) => ty.is_float() && from.is_float() && ty.bits() < from.bits(),
            (Op::FpExt, _) => ty.is_float() && from.is_float() && ty.bits() > from.bits(),
            (Op::FpToUi | Op::FpToSi | Op::FpToUiSat | Op::FpToSiSat, _) => convertible(ty, from),
            (Op::UiToFp | Op::SiToFp, _) => convertible(from, ty),
            (Op::PtrToInt, _) => ty.is_int() && from.is_pointer(),
            (Op::IntToPtr, _) => from.is_int(),
            (Op::Bitcast, _) => ty.bits() == from.bits() && ty.is_pointer() == from.is_pointer(),
            (Op::Low | Op::High, _) => is_long(from),
            (Op::Pack, _) => is_long(ty),
            (Op::Concat, _) => ty.is_int() && ty.bits() == 2 * from.bits(),
            (Op::AtomicRmw | Op::CompareSwap, _) => !ty.is_float() && ty.bits().is_multiple_of(8),
            _ => true,
        }
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Pattern,
    Replacement,
}

/// The name in `x` or `#x`, and whether it is a constant's.
fn variable_name<'s>(node: &Node<'s>) -> Option<(&'s str, bool)> {
    match &node.shape {
        Shape::Word("sign_bit") => None,
        Shape::Word(name) => Some((name, false)),
        Shape::Prefix("#", inner) => Some((variable_name(inner)?.0, true)),
        _ => None,
    }
}

impl<'c> Checker<'c> {
    pub fn pattern(&mut self, node: &Node, wanted: Option<Type>) -> Checked<(Tree, Type)> {
        // A literal may depend on a constant that is bound further right, so a first walk only binds.
        self.tree(node, wanted, Side::Pattern, false)?;
        self.tree(node, wanted, Side::Pattern, true)
    }

    pub fn replacement(&mut self, statements: &[Statement<'c>], ty: Type) -> Checked<Vec<Tree>> {
        let mut trees = Vec::new();
        for (index, Statement { names, value }) in statements.iter().enumerate() {
            let is_last = index + 1 == statements.len();
            if names.len() != usize::from(!is_last) || index >= MAX_ITEMS {
                return fault(
                    &value.span,
                    format!("each item but the last needs one name, and there may be {MAX_ITEMS}"),
                );
            }
            let (tree, ty) = self.tree(value, is_last.then_some(ty), Side::Replacement, true)?;
            names.iter().try_for_each(|name| self.name_local(name, index, &value.span))?;
            self.shared.push(ty);
            trees.push(tree);
        }
        Ok(trees)
    }

    pub fn name_local(&mut self, name: &'c str, index: usize, span: &Span) -> Checked<()> {
        let taken = self.variable_named(name).is_some() || self.definition_named(name).is_some();
        if name != "_" && (taken || self.locals.insert(name, index as u8).is_some()) {
            return fault(span, format!("`{name}` is already defined"));
        }
        Ok(())
    }

    /// What `x: NAME` says of `x`.
    fn annotation(&self, name: &str) -> Option<(Type, Option<VariableKind>)> {
        let leaf = |leaf| Some((Type::PTR, Some(VariableKind::Leaf(leaf))));
        match name {
            "frame" => leaf(Leaf::Frame),
            "near" => leaf(Leaf::Near),
            "far" => leaf(Leaf::Far),
            _ if let Some(ty) = type_named(name) => Some((ty, None)),
            _ => self
                .scope
                .class(self.target, name)
                .map(|class| (class.contract.ty(), Some(VariableKind::Class(class.clone())))),
        }
    }

    /// The type that a tree has whatever its context.
    fn own_type(&self, node: &Node) -> Option<Type> {
        match &node.shape {
            Shape::Annotated(_, name) => Some(self.annotation(name)?.0),
            Shape::Prefix("once", inner) => self.own_type(inner),
            Shape::Call(name, operands) => {
                let head = Head::parse(name, &node.span).ok()?;
                let principal = self.own_principal(&head, operands);
                result_type(head.op, principal).or(principal)
            }
            Shape::Word(name) if let Some(&index) = self.locals.get(name) => Some(self.shared[usize::from(index)]),
            _ if let Some((_, variable)) = variable_name(node).and_then(|(name, _)| self.variable_named(name)) => {
                Some(variable.ty)
            }
            _ => self.own_width(node).map(Type::int),
        }
    }

    fn own_principal(&self, head: &Head, operands: &[Node]) -> Option<Type> {
        let from_operand = |(role, operand): (&Role, &Node)| match role {
            Role::Principal => self.own_type(operand),
            Role::Half if head.op == Op::Concat => type_named(&format!("i{}", 2 * self.own_type(operand)?.bits())),
            _ => None,
        };
        head.principal
            .or(implied_principal(head.op))
            .or_else(|| roles(head.op)?.iter().zip(operands).find_map(from_operand))
    }

    fn tree(&mut self, node: &Node, wanted: Option<Type>, side: Side, literals: bool) -> Checked<(Tree, Type)> {
        let span = &node.span;
        let known = wanted.or_else(|| self.own_type(node));
        let unknown = || fault(span, "the type of this is not known; write it, as in `add.i32(…)` or `x: i32`");
        let (tree, ty) = match &node.shape {
            Shape::Call(name, operands) => {
                self.operation_tree(Head::parse(name, span)?, operands, wanted, side, literals, span)?
            }
            Shape::Prefix("once", inner) => match self.tree(inner, wanted, side, literals)? {
                (Tree::Operation(operation), ty) if side == Side::Pattern => {
                    (Tree::Operation(Operation { once: true, ..operation }), ty)
                }
                _ => return fault(span, "`once` goes before an operation in a pattern"),
            },
            Shape::Annotated(inner, name) => match (self.annotation(name), variable_name(inner)) {
                (Some((ty, None)), _) => self.tree(inner, Some(ty), side, literals)?,
                (Some((ty, Some(kind))), Some((name, false))) if side == Side::Pattern => {
                    self.bind(name, ty, kind, span)?
                }
                (Some(_), _) => return fault(span, "only a variable of the pattern can have a class"),
                (None, _) => return fault(span, format!("there is no type or class `{name}`")),
            },
            Shape::Word(name) if let Some(&index) = self.locals.get(name) => {
                (Tree::Shared(index), self.shared[usize::from(index)])
            }
            Shape::Instruction(..) | Shape::Address(_) => return fault(span, "expected IR, such as `add(x, y)`"),
            _ => match (variable_name(node), side) {
                (Some((name, is_constant)), Side::Pattern) => {
                    let Some(ty) = known else { return unknown() };
                    self.bind(name, ty, if is_constant { VariableKind::Constant } else { VariableKind::Value }, span)?
                }
                (Some((name, _)), _)
                    if let Some((id, variable)) =
                        self.variable_named(name).filter(|(_, found)| found.kind != VariableKind::Constant) =>
                {
                    (Tree::Variable(id), variable.ty)
                }
                (Some((name, _)), _) if self.own_width(node).is_none() => {
                    return fault(span, format!("`{name}` is not defined"));
                }
                _ => match known {
                    Some(ty) if !(1..=128).contains(&ty.bits()) => {
                        return fault(span, "a constant has from 1 to 128 bits");
                    }
                    Some(ty) if literals => (Tree::Literal(ty, self.expression(node, Some(ty.bits()))?), ty),
                    Some(ty) => (Tree::Shared(0), ty),
                    None => return unknown(),
                },
            },
        };
        match wanted {
            Some(wanted) if wanted != ty => fault(span, format!("this is `{ty}` where `{wanted}` is needed")),
            _ => Ok((tree, ty)),
        }
    }

    fn bind(&mut self, name: &str, ty: Type, kind: VariableKind, span: &Span) -> Checked<(Tree, Type)> {
        if let Some((id, known)) = self.variable_named(name) {
            if kind != VariableKind::Value && kind != known.kind {
                return fault(span, format!("`{name}` is a different kind of variable where it first appears"));
            }
            return Ok((Tree::Variable(id), known.ty));
        }
        if self.variables.len() >= MAX_ITEMS || ty.bits() > 128 {
            return fault(span, format!("a rule may have at most {MAX_ITEMS} variables, of at most 128 bits"));
        }
        self.variables.push(Variable { name: name.to_owned(), ty, kind });
        Ok((Tree::Variable(self.variables.len() as u8 - 1), ty))
    }

    fn operation_tree(
        &mut self,
        head: Head,
        nodes: &[Node],
        wanted: Option<Type>,
        side: Side,
        literals: bool,
        span: &Span,
    ) -> Checked<(Tree, Type)> {
        let Head { op, flags, atomicity, .. } = head;
        let name = op.name();
        let Some(roles) = roles(op).filter(|_| side == Side::Pattern || op.lane_arity().is_some()) else {
            return fault(span, format!("`{name}` cannot appear here"));
        };
        if roles.len() != nodes.len() {
            return fault(span, format!("`{name}` takes {} operands", roles.len()));
        }
        let from_context = wanted.filter(|_| !op.is_typed_by_operand());
        let Some(principal) = head.principal.or(from_context).or_else(|| self.own_principal(&head, nodes)) else {
            return fault(span, format!("the type of this is not known; write it, as in `{name}.i32`"));
        };
        let (mut operands, mut first) = (Vec::new(), None);
        for (role, node) in roles.iter().zip(nodes) {
            let wanted = match *role {
                Role::Principal => Some(principal),
                Role::Fixed(ty) => Some(ty),
                Role::Half => Some(half(principal)),
                Role::Element => Some(principal.element()),
                Role::Condition => {
                    let is_single = self.own_type(node) == Some(Type::I1);
                    Some(if is_single { Type::I1 } else { principal.with_element(Type::I1) })
                }
                Role::Free => (op == Op::PtrToInt).then_some(Type::PTR),
            };
            let (operand, ty) = self.tree(node, wanted, side, literals)?;
            operands.push(operand);
            first.get_or_insert(ty);
        }
        let from = first.unwrap_or(principal);
        if !exists(op, principal, from) {
            return fault(span, format!("there is no `{name}.{principal}` of `{from}`"));
        }
        let result = result_type(op, Some(principal)).unwrap_or(principal);
        Ok((Tree::Operation(Operation { op, flags, principal, result, atomicity, once: false, operands }), result))
    }
}
