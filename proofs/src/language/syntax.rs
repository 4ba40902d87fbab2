//! The untyped shape of a rule. One grammar serves patterns, expressions and operands.

use super::lexer::Cursor;
use super::{Checked, Span, fault};

const MAX_NESTING: u32 = 48;

/// From the loosest to the tightest.
const OPERATORS: &[&[&str]] = &[
    &["||"],
    &["&&"],
    &["==", "!=", "<u", "<=u", ">u", ">=u", "<s", "<=s", ">s", ">=s"],
    &["|"],
    &["^"],
    &["&"],
    &["<<", ">>u", ">>s"],
    &["+", "-"],
    &["*", "/u", "/s", "%u", "%s"],
];

pub(super) struct Node<'s> {
    pub shape: Shape<'s>,
    pub span: Span,
}

pub(super) enum Shape<'s> {
    Word(&'s str),
    Number(u128),
    Call(&'s str, Vec<Node<'s>>),
    /// `-`, `~`, `!`, `#` or `once`.
    Prefix(&'s str, Box<Node<'s>>),
    Infix(&'s str, Box<[Node<'s>; 2]>),
    Annotated(Box<Node<'s>>, &'s str),
    /// The terms of an address, each with its shift.
    Address(Vec<(Node<'s>, Option<Node<'s>>)>),
    Instruction(&'s str, Vec<Node<'s>>),
}

/// An item of a right side, and the names that it binds.
pub(super) struct Statement<'s> {
    pub names: Vec<&'s str>,
    pub value: Node<'s>,
}

pub(super) struct Definition<'s> {
    pub name: &'s str,
    pub forgotten: bool,
    pub value: Node<'s>,
}

pub(super) struct RuleSyntax<'s> {
    pub pattern: Node<'s>,
    pub both_ways: bool,
    pub statements: Vec<Statement<'s>>,
    pub definitions: Vec<Definition<'s>>,
    pub guard: Option<Node<'s>>,
}

pub(super) fn rule<'s>(cursor: &mut Cursor<'s, '_>) -> Checked<RuleSyntax<'s>> {
    let pattern = expression(cursor, 0, 0)?;
    let both_ways = cursor.eat("<=>");
    if !both_ways {
        cursor.expect("=>")?;
    }
    let braced = cursor.eat("{");
    let statements = if braced { cursor.list(";", statement)? } else { vec![statement(cursor)?] };
    if braced {
        cursor.expect("}")?;
    }
    let mut definitions = Vec::new();
    while cursor.eat("where") {
        definitions.extend(cursor.list(",", definition)?);
    }
    let guard = cursor.eat("if").then(|| expression(cursor, 0, 0)).transpose()?;
    cursor.finish()?;
    Ok(RuleSyntax { pattern, both_ways, statements, definitions, guard })
}

fn definition<'s>(cursor: &mut Cursor<'s, '_>) -> Checked<Definition<'s>> {
    let forgotten = cursor.eat("any");
    let name = cursor.word("a name")?;
    cursor.expect("=")?;
    Ok(Definition { name, forgotten, value: expression(cursor, 0, 0)? })
}

fn statement<'s>(cursor: &mut Cursor<'s, '_>) -> Checked<Statement<'s>> {
    let mut names = Vec::new();
    if cursor.peek(1) == "=" || cursor.peek(0) == "(" && cursor.peek(2) == "," {
        names = cursor.tuple("a name")?;
        cursor.expect("=")?;
    }
    let operand_follows = match cursor.peek(1) {
        "where" | "if" => false,
        "#" | "[" | "!" => true,
        _ => cursor.rest.get(1).is_some_and(|token| token.is_word()),
    };
    if !cursor.at_word() || !operand_follows {
        return Ok(Statement { names, value: expression(cursor, 0, 0)? });
    }
    let start = cursor.span().start;
    let shape = Shape::Instruction(cursor.take(), cursor.list(",", |cursor| expression(cursor, 0, 0))?);
    Ok(Statement { names, value: Node { shape, span: start..cursor.previous.end } })
}

/// An expression whose operators are all at `level` or tighter.
fn expression<'s>(cursor: &mut Cursor<'s, '_>, level: usize, mut depth: u32) -> Checked<Node<'s>> {
    let mut left = prefixed(cursor, depth)?;
    if cursor.eat(":") {
        let (start, annotation) = (left.span.start, cursor.word("a type or class")?);
        left = Node { shape: Shape::Annotated(Box::new(left), annotation), span: start..cursor.previous.end };
    }
    while let Some(found) = (level..OPERATORS.len()).find(|&at| OPERATORS[at].contains(&cursor.peek(0))) {
        depth += 1;
        let (operator, right) = (cursor.take(), expression(cursor, found + 1, depth)?);
        left = Node { span: left.span.start..right.span.end, shape: Shape::Infix(operator, Box::new([left, right])) };
    }
    Ok(left)
}

fn prefixed<'s>(cursor: &mut Cursor<'s, '_>, depth: u32) -> Checked<Node<'s>> {
    let span = cursor.span();
    if depth > MAX_NESTING {
        return fault(&span, format!("a rule may nest at most {MAX_NESTING} deep"));
    }
    let shape = match cursor.peek(0) {
        "-" | "~" | "!" | "#" | "once" => Shape::Prefix(cursor.take(), Box::new(prefixed(cursor, depth + 1)?)),
        "(" => {
            cursor.take();
            let inner = expression(cursor, 0, depth + 1)?;
            cursor.expect(")")?;
            inner.shape
        }
        "[" => {
            cursor.take();
            let terms = cursor.list("+", |cursor| {
                Ok((prefixed(cursor, depth + 1)?, cursor.eat("<<").then(|| prefixed(cursor, depth + 1)).transpose()?))
            })?;
            cursor.expect("]")?;
            Shape::Address(terms)
        }
        _ => match cursor.word("a name, number or operation")? {
            digits if digits.starts_with(|c: char| c.is_ascii_digit()) => Shape::Number(number(digits, &span)?),
            name if cursor.eat("(") => {
                let empty = cursor.peek(0) == ")";
                let operands =
                    if empty { Vec::new() } else { cursor.list(",", |cursor| expression(cursor, 0, depth + 1))? };
                cursor.expect(")")?;
                Shape::Call(name, operands)
            }
            name => Shape::Word(name),
        },
    };
    Ok(Node { shape, span: span.start..cursor.previous.end })
}

fn number(text: &str, span: &Span) -> Checked<u128> {
    let digits = text.replace('_', "");
    let parsed = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u128::from_str_radix(hex, 16));
    parsed.or_else(|_| fault(span, format!("`{text}` is no number of up to 128 bits")))
}
