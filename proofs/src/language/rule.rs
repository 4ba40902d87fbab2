//! Checks one instance of a rule as a whole.

use std::collections::HashMap;

use downright_ir::{Effects, Type};
use downright_isa::Target;

use super::declaration::{Declaration, Keyword, Scope};
use super::lexer::{Cursor, Token};
use super::syntax::{self, Definition};
use super::{Checked, Span, fault};
use crate::matcher::MAX_PATTERN_NODES;
use crate::{Contract, Kind, Quantity, QuantityOrigin, Replacement, Rule, Tree, Variable, VariableId, VariableKind};

/// How many quantities, shared trees or temporaries a rule may have.
pub(super) const MAX_ITEMS: usize = 200;

/// What the parts of a rule have named so far.
pub(super) struct Checker<'c> {
    pub scope: &'c Scope,
    pub target: Option<Target>,
    pub variables: Vec<Variable>,
    pub quantities: Vec<Quantity>,
    /// The names on the right side, with their indices.
    pub locals: HashMap<&'c str, u8>,
    /// The type of each tree on an IR right side.
    pub shared: Vec<Type>,
}

pub(super) fn check(scope: &Scope, declaration: &Declaration, name: String, tokens: &[Token]) -> Checked<Rule> {
    let Declaration { keyword, target, ref span, .. } = *declaration;
    if matches!(keyword, Keyword::Lower | Keyword::Operand) && target.is_none() {
        return fault(span, "a rule that selects instructions needs a `target` line before it");
    }
    let mut cursor = Cursor::new(tokens, span);
    let class = (keyword == Keyword::Operand).then(|| {
        let name = cursor.take();
        scope.class(target, name).map_or_else(|| fault(&cursor.previous, format!("there is no class `{name}`")), Ok)
    });
    let class = class.transpose()?;
    let syntax = syntax::rule(&mut cursor)?;
    let kind = match (keyword, class) {
        (Keyword::Rewrite, _) => Kind::Rewrite { equivalence: syntax.both_ways },
        _ if syntax.both_ways => return fault(span, "only a `rewrite` can be an equivalence"),
        (_, Some(class)) => Kind::Operand(class.clone()),
        (Keyword::Legalise, _) => Kind::Legalise,
        (Keyword::Step, _) => Kind::Step,
        _ => Kind::Lower,
    };

    let mut checker = Checker {
        scope,
        target,
        variables: Vec::new(),
        quantities: Vec::new(),
        locals: HashMap::new(),
        shared: Vec::new(),
    };
    let (mut pattern, ty) = checker.pattern(&syntax.pattern, class.map(|class| class.contract.ty()))?;
    checker.check_pattern(&kind, &pattern, &syntax.pattern.span)?;
    mark_once(&mut pattern, kind == Kind::Lower);
    syntax.definitions.iter().try_for_each(|definition| checker.define(definition))?;
    let guard = syntax.guard.as_ref().map(|guard| checker.expression(guard, Some(1))).transpose()?;
    let replacement = match kind {
        Kind::Lower | Kind::Operand(_) => {
            Replacement::Machine(checker.sequence(&syntax.statements, &kind, &pattern, ty)?)
        }
        _ => Replacement::Ir(checker.replacement(&syntax.statements, ty)?),
    };
    Ok(Rule {
        name,
        kind,
        target,
        variables: checker.variables,
        quantities: checker.quantities,
        pattern,
        guard,
        replacement,
    })
}

/// An operation with effects must not run twice, so a rule may cover one only if nothing else needs it or anything
/// above it. The root of a `lower` rule is what is being selected, and is exempt. Tells whether `tree` is `once`.
fn mark_once(tree: &mut Tree, is_selected: bool) -> bool {
    let Tree::Operation(operation) = tree else { return false };
    let below = operation.operands.iter_mut().fold(false, |any, operand| mark_once(operand, false) | any);
    operation.once = !is_selected && (operation.once || below || operation.op.effects() != Effects::NONE);
    operation.once
}

impl Checker<'_> {
    pub fn variable_named(&self, name: &str) -> Option<(VariableId, &Variable)> {
        (0..).zip(&self.variables).find(|(_, variable)| variable.name == name)
    }

    /// The index of a quantity, which is added if it is new.
    pub fn quantity(&mut self, width: u32, origin: QuantityOrigin, span: &Span) -> Checked<u8> {
        let index = self.quantities.iter().position(|known| known.origin == origin).unwrap_or(self.quantities.len());
        if width > 128 || index >= MAX_ITEMS {
            return fault(span, format!("a rule may name at most {MAX_ITEMS} constants, of at most 128 bits"));
        }
        if index == self.quantities.len() {
            self.quantities.push(Quantity { width, origin });
        }
        Ok(index as u8)
    }

    fn define(&mut self, &Definition { name, forgotten, ref value }: &Definition) -> Checked<()> {
        if self.variable_named(name).is_some() || self.definition_named(name).is_some() {
            return fault(&value.span, format!("`{name}` is already defined"));
        }
        let expr = self.expression(value, None)?;
        self.quantity(expr.width(), QuantityOrigin::Defined { name: name.to_owned(), expr, forgotten }, &value.span)
            .map(drop)
    }

    fn check_pattern(&self, kind: &Kind, pattern: &Tree, span: &Span) -> Checked<()> {
        let selects = matches!(kind, Kind::Lower | Kind::Operand(_));
        let (mut nodes, mut touches_machine, mut inner_effect) = (0, false, false);
        pattern.visit(&mut |tree| {
            nodes += 1;
            if let Tree::Operation(operation) = tree {
                touches_machine |= operation.op.lane_arity().is_none();
                let is_root = nodes == 1 && *kind == Kind::Lower;
                inner_effect |=
                    !is_root && (operation.op.effects().is_required() || operation.atomicity != Default::default());
            }
        });
        let is_condition = |variable: &&Variable| matches!(&variable.kind, VariableKind::Class(class) if class.contract == Contract::Condition);
        let is_plain = |variable: &Variable| matches!(variable.kind, VariableKind::Value | VariableKind::Constant);
        let root = if let Tree::Variable(id) = pattern { Some(&self.variables[usize::from(*id)].kind) } else { None };
        let problem = if nodes > MAX_PATTERN_NODES {
            format!("a pattern may have at most {MAX_PATTERN_NODES} parts")
        } else if !selects && (touches_machine || !self.variables.iter().all(is_plain)) {
            "only `lower` and `operand` rules can match memory, branches, symbols and classes".to_owned()
        } else if inner_effect {
            "a store, branch or atomic operation can only be the root of a `lower` rule".to_owned()
        } else if self.variables.iter().filter(is_condition).count() > 1 {
            "a rule can take only one condition, since there is one set of flags".to_owned()
        } else if !selects && !matches!(pattern, Tree::Operation(_))
            || matches!(root, Some(VariableKind::Class(_)))
            || root == Some(&VariableKind::Value) && *kind == Kind::Lower
        {
            "this pattern needs an operation at its root".to_owned()
        } else {
            return Ok(());
        };
        fault(span, problem)
    }
}
