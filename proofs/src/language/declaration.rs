//! Declarations: their extent, their parameters, and the sets and classes that they name.

use std::collections::HashMap;

use downright_ir::{FloatFormat, Type};
use downright_isa::{AddressMode, Target};

use super::lexer::{Cursor, Token, tokenise};
use super::{Checked, Fault, Span, fault};
use crate::{Class, ClassId, Contract};

const MAX_TOKENS: usize = 4096;
const MAX_INSTANCES: usize = 4096;
const MAX_PARAMETERS: usize = 16;
/// For the instances of all files together, the built-in ones too.
const MAX_INSTANCE_MEBIBYTES: usize = 8;
const MAX_SET_NESTING: usize = 16;
/// The widest integer that a rule can name.
const MAX_BITS: u32 = 512;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keyword {
    Set,
    Class,
    Rewrite,
    Legalise,
    Step,
    Lower,
    Operand,
}

impl Keyword {
    /// Declarations are read stage by stage, so their order in the files does not matter.
    pub fn stage(self) -> u8 {
        (self as u8).min(Self::Rewrite as u8)
    }
}

pub(super) struct Declaration<'t> {
    pub keyword: Keyword,
    pub target: Option<Target>,
    pub span: Span,
    /// All after the keyword.
    tokens: Vec<Token<'t>>,
}

impl<'t> Declaration<'t> {
    pub fn split(text: &'t str) -> Vec<Checked<Self>> {
        let body = text.trim_start_matches('\u{feff}');
        let (mut offset, mut groups) = (text.len() - body.len(), Vec::<Checked<Vec<Token>>>::new());
        for line in body.split_inclusive(['\n', '\r']) {
            let mut tokens = Vec::new();
            let outcome = tokenise(line, offset, &mut tokens);
            offset += line.len();
            let continues = line.starts_with(char::is_whitespace) || line.starts_with('}');
            match (outcome, groups.last_mut()) {
                (Err(fault), Some(group)) if continues => *group = Err(fault),
                (Err(fault), _) => groups.push(Err(fault)),
                (Ok(()), _) if tokens.is_empty() => {}
                (Ok(()), Some(group)) if continues => group.iter_mut().for_each(|group| group.append(&mut tokens)),
                (Ok(()), _) => groups.push(Ok(tokens)),
            }
        }
        let mut target = None;
        groups
            .into_iter()
            .filter_map(|tokens| tokens.and_then(|tokens| Self::new(tokens, &mut target)).transpose())
            .collect()
    }

    fn new(mut tokens: Vec<Token<'t>>, target: &mut Option<Target>) -> Checked<Option<Self>> {
        let span = tokens[0].span.start..tokens[tokens.len() - 1].span.end;
        if tokens.len() > MAX_TOKENS {
            return fault(&tokens[0].span, format!("a declaration may have at most {MAX_TOKENS} tokens"));
        }
        let first = tokens.remove(0);
        let keyword = match &*first.text {
            "set" => Keyword::Set,
            "class" => Keyword::Class,
            "rewrite" => Keyword::Rewrite,
            "legalise" => Keyword::Legalise,
            "step" => Keyword::Step,
            "lower" => Keyword::Lower,
            "operand" => Keyword::Operand,
            "target" => {
                let mut cursor = Cursor::new(&tokens, &span);
                let Some(named) = Target::from_name(cursor.peek(0)) else {
                    return cursor.expected("`x86_64` or `aarch64`");
                };
                cursor.take();
                *target = Some(named);
                return cursor.finish().map(|()| None);
            }
            other => {
                let known = "`rewrite`, `legalise`, `step`, `lower`, `operand`, `set`, `class` or `target`";
                return fault(
                    &first.span,
                    format!("expected {known}, found `{other}`; indent a line to continue a declaration"),
                );
            }
        };
        Ok(Some(Self { keyword, target: *target, span, tokens }))
    }
}

pub(super) fn type_named(word: &str) -> Option<Type> {
    scalar_named(word).or_else(|| vector_named(word))
}

/// As in the names of intrinsics: `v4i32` or `v2f64`. It has at most 128 bits, in a power of two of lanes.
fn vector_named(word: &str) -> Option<Type> {
    let (lanes, element) = word.strip_prefix('v')?.split_at(word.find(['i', 'f'])?.checked_sub(1)?);
    let element = match element {
        "f32" => Type::FLOAT,
        "f64" => Type::DOUBLE,
        "i1" | "i8" | "i16" | "i32" | "i64" => scalar_named(element)?,
        _ => return None,
    };
    let lanes = lanes.parse().ok().filter(|lanes| matches!(lanes, 2 | 4 | 8 | 16))?;
    Some(Type::vector(lanes, element)).filter(|ty| ty.bits() <= 128)
}

fn scalar_named(word: &str) -> Option<Type> {
    let float =
        || FloatFormat::ALL.into_iter().find(|format| format.keyword() == word && format.mantissa_bits().is_some());
    let int = || word.strip_prefix('i')?.parse().ok().filter(|bits| (1..=MAX_BITS).contains(bits));
    (word == "ptr").then_some(Type::PTR).or_else(|| int().map(Type::int)).or_else(|| float().map(Type::float))
}

type Tuple = Vec<String>;

/// Called with each instance's name and its tokens, the arguments in place.
type EachInstance<'e> = dyn FnMut(&Scope, String, &[Token]) -> Checked<()> + 'e;

/// The sets and classes, each under its target if it has one.
#[derive(Default)]
pub(super) struct Scope {
    sets: HashMap<(Option<Target>, String), Vec<Tuple>>,
    classes: HashMap<(Option<Target>, String), Class>,
    /// The length of the instances so far, names included.
    instance_bytes: usize,
}

impl Scope {
    pub fn class(&self, target: Option<Target>, name: &str) -> Option<&Class> {
        self.classes.get(&(target, name.to_owned()))
    }

    pub fn declare(&mut self, declaration: &Declaration, each_instance: &mut EachInstance) -> Checked<()> {
        let Declaration { keyword, target, span, tokens } = declaration;
        let mut cursor = Cursor::new(tokens, span);
        // The class of an operand rule comes before the parameters, yet may use them.
        let class = (*keyword == Keyword::Operand).then(|| cursor.word("a class").map(|_| &tokens[0])).transpose()?;
        let name = cursor.word("a name")?;
        if *keyword == Keyword::Set {
            cursor.expect("=")?;
            let members = alternatives(&mut cursor)?;
            cursor.finish()?;
            return match self.sets.insert((*target, name.to_owned()), members) {
                Some(_) => fault(span, format!("there is already a set named `{name}`")),
                None => Ok(()),
            };
        }

        let (parameters, choices) = self.parameters(*target, &mut cursor)?;
        for arguments in choices {
            let substitute = |token| substitute(token, &parameters, &arguments);
            let tokens: Vec<Token> = class.into_iter().chain(cursor.rest).map(substitute).collect();
            let suffix = if arguments.is_empty() { String::new() } else { format!("<{}>", arguments.join(",")) };
            self.instance_bytes += name.len() + suffix.len() + tokens.iter().map(|it| it.text.len() + 1).sum::<usize>();
            if self.instance_bytes > MAX_INSTANCE_MEBIBYTES << 20 {
                return fault(span, format!("all instances together may spell at most {MAX_INSTANCE_MEBIBYTES} MiB"));
            }
            let outcome = if *keyword == Keyword::Class {
                let name = [name].into_iter().chain(arguments.iter().map(String::as_str)).collect::<Vec<_>>().join(".");
                self.declare_class(*target, name, Cursor::new(&tokens, span))
            } else {
                let prefix = class.map_or(String::new(), |_| format!("{}.", tokens[0].text));
                each_instance(self, format!("{prefix}{name}{suffix}"), &tokens)
            };
            outcome.map_err(|Fault { span, message }| Fault {
                span,
                message: if suffix.is_empty() { message } else { format!("{message} (in `{name}{suffix}`)") },
            })?;
        }
        Ok(())
    }

    /// The names of the parameters, and each choice of arguments for them.
    fn parameters<'c>(
        &self,
        target: Option<Target>,
        cursor: &mut Cursor<'c, '_>,
    ) -> Checked<(Vec<&'c str>, Vec<Tuple>)> {
        let (mut names, mut choices) = (Vec::new(), vec![Tuple::new()]);
        if !cursor.eat("<") {
            return Ok((names, choices));
        }
        cursor.list(",", |cursor| {
            let group = cursor.tuple("a parameter")?;
            if names.len() + group.len() > MAX_PARAMETERS {
                return fault(&cursor.previous, format!("a rule may have at most {MAX_PARAMETERS} parameters"));
            }
            cursor.expect(":")?;
            let start = cursor.span().start;
            let listed = alternatives(cursor)?;
            let (span, mut members) = (start..cursor.previous.end, Vec::new());
            self.expand(target, &listed, &span, 0, &mut members)?;
            if let Some(member) = members.iter().find(|member| member.len() != group.len()) {
                return fault(
                    &span,
                    format!("`{}` does not have a word for each of `{}`", member.join(", "), group.join(", ")),
                );
            }
            if choices.len() * members.len() > MAX_INSTANCES {
                return fault(&span, format!("a rule may have at most {MAX_INSTANCES} instances"));
            }
            names.extend(group);
            choices =
                choices.iter().flat_map(|chosen| members.iter().map(|member| [&chosen[..], member].concat())).collect();
            Ok(())
        })?;
        cursor.expect(">")?;
        Ok((names, choices))
    }

    fn expand(
        &self,
        target: Option<Target>,
        listed: &[Tuple],
        span: &Span,
        depth: usize,
        members: &mut Vec<Tuple>,
    ) -> Checked<()> {
        if depth > MAX_SET_NESTING || members.len() > MAX_INSTANCES {
            return fault(span, "this set includes itself, or is too large");
        }
        for tuple in listed {
            let set = |target| self.sets.get(&(target, tuple[0].clone())).filter(|_| tuple.len() == 1);
            match set(target).or_else(|| set(None)) {
                Some(inner) => self.expand(target, inner, span, depth + 1, members)?,
                None => members.push(tuple.clone()),
            }
        }
        Ok(())
    }

    fn declare_class(&mut self, target: Option<Target>, name: String, mut cursor: Cursor) -> Checked<()> {
        let span = cursor.previous.clone();
        let Some(isa) = target.map(Target::isa) else { return fault(&span, "a class needs a `target` line before it") };
        cursor.expect("=")?;
        let kind = cursor.word("a contract")?;
        let arguments = if cursor.peek(0) == "(" { cursor.tuple("a name")? } else { Vec::new() };
        cursor.finish()?;
        let int = |word: &str| type_named(word).filter(|ty| ty.is_int() && ty.bits() <= 64);
        let contract = match (kind, &arguments[..]) {
            ("condition", []) => Contract::Condition,
            ("address", [mode]) if AddressMode::named(isa, mode).is_some() => {
                Contract::Address { mode: (*mode).to_owned() }
            }
            ("address", [mode]) => return fault(&span, format!("no instruction has an addressing mode `{mode}`")),
            ("zext" | "sext", [from, to]) if let (Some(from), Some(to)) = (int(from), int(to)) => {
                Contract::Extension { signed: kind == "sext", from, to }
            }
            _ => {
                return fault(
                    &span,
                    "a contract is `address(MODE)`, `condition`, `zext(FROM, TO)` or `sext(FROM, TO)`",
                );
            }
        };
        let Ok(id) = u16::try_from(self.classes.len()).map(ClassId) else {
            return fault(&span, "there are too many classes");
        };
        match self.classes.insert((target, name.clone()), Class { id, contract }) {
            Some(_) => fault(&span, format!("there is already a class named `{name}`")),
            None => Ok(()),
        }
    }
}

fn alternatives(cursor: &mut Cursor) -> Checked<Vec<Tuple>> {
    cursor.list("|", |cursor| Ok(cursor.tuple("a word or a set")?.into_iter().map(str::to_owned).collect()))
}

fn substitute<'t>(token: &Token<'t>, parameters: &[&str], arguments: &[String]) -> Token<'t> {
    let position = |part: &str| parameters.iter().position(|&parameter| parameter == part);
    if !token.text.split('.').any(|part| position(part).is_some()) {
        return token.clone();
    }
    let parts: Vec<&str> = token.text.split('.').map(|part| position(part).map_or(part, |at| &arguments[at])).collect();
    Token { text: parts.join(".").into(), span: token.span.clone() }
}
