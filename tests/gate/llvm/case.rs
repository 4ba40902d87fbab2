//! Reads the files in `cases/`.
//!
//! An entry is `RESULT(OPERANDS): CODE`, and indented lines continue it. The code is LLVM's, with `;` between
//! instructions. Its operands are `%a`, `%b` and so on, `%m` points to 64 bytes, and the last instruction gives the result.
//!
//! | Written | Means |
//! |---|---|
//! | `set W = i8/i16 i32/i64` | An entry that names `$W` stands for one case for each item, in which `$W2` is its second part |
//! | `[add\|sub]` | One case for each |
//! | `v4i32` | `<4 x i32>` |
//! | `@abs i1 true` | A call of `llvm.abs` on the operands, and then on what follows |
//! | `!umulh` | One of our operations that LLVM lacks |
//! | `defined i1(…): …` | No operand is poison. It is for where the folder refines poison to a value |
//! | `partial i8(…): …` | In a case that is run, the result may be poison, and code then gives any bits |
//! | `OURS is THEIRS` | LLVM is given other code, which must mean the same |

use std::collections::BTreeMap;

use downright::ir::{FloatFormat, Op, Type};

pub const OPERANDS: [&str; 5] = ["%a", "%b", "%c", "%d", "%e"];

pub struct Case {
    /// As written, for messages.
    pub text: String,
    /// A struct's members, or one scalar or vector.
    pub results: Vec<Type>,
    pub operands: Vec<Type>,
    pub takes_poison: bool,
    pub is_partial: bool,
    pub ours: Meaning,
    /// Lines that define `%result`.
    pub theirs: String,
}

pub enum Meaning {
    Code(String),
    Operation(Op),
}

pub fn read(file: &str) -> Vec<Case> {
    let (file, mut sets, mut cases) = (file.replace("\n    ", " "), BTreeMap::new(), Vec::new());
    for entry in file.lines().filter(|line| !line.is_empty() && !line.starts_with("//")) {
        match entry.strip_prefix("set ").and_then(|set| set.split_once(" = ")) {
            Some((name, items)) => _ = sets.insert(name, items),
            None => cases.extend(expand(entry, &sets).into_iter().map(Case::new)),
        }
    }
    cases
}

fn expand(entry: &str, sets: &BTreeMap<&str, &str>) -> Vec<String> {
    let variants: Vec<String> = if let Some(at) = entry.find('$') {
        let name = &entry[at + 1..at + 2];
        let with_item = |item: &str| {
            let later = (2..).zip(item.split('/').skip(1));
            let entry = later.fold(entry.to_owned(), |entry, (n, part)| entry.replace(&format!("${name}{n}"), part));
            entry.replace(&format!("${name}"), item.split('/').next().unwrap())
        };
        sets[name].split(' ').map(with_item).collect()
    } else if let Some(bar) = entry.find('|') {
        let (open, close) = (entry[..bar].rfind('[').unwrap(), bar + entry[bar..].find(']').unwrap());
        entry[open + 1..close].split('|').map(|choice| [&entry[..open], choice, &entry[close + 1..]].concat()).collect()
    } else {
        return vec![entry.to_owned()];
    };
    variants.iter().flat_map(|variant| expand(variant, sets)).collect()
}

fn type_named(word: &str) -> Option<Type> {
    if let Some(vector) = word.strip_prefix('v') {
        let (lanes, element) = vector.split_at(vector.find(['i', 'f'])?);
        let element = type_named(&element.replace("f32", "float").replace("f64", "double"))?;
        return Some(Type::vector(lanes.parse().ok()?, element));
    }
    let float = FloatFormat::ALL.into_iter().map(Type::float).find(|ty| ty.to_string() == word);
    float.or_else(|| Some(Type::int(word.strip_prefix('i')?.parse().ok()?)))
}

/// The text with each word, names with their `%` included, put through `change`.
pub fn map_words(text: &str, change: impl Fn(&str) -> Option<String>) -> String {
    let is_inside = |c: char| c.is_alphanumeric() || "%_.".contains(c);
    let piece = |piece: &str| {
        let word = piece.trim_end_matches(|c| !is_inside(c));
        change(word).unwrap_or_else(|| word.to_owned()) + &piece[word.len()..]
    };
    text.split_inclusive(|c| !is_inside(c)).map(piece).collect()
}

fn result_type(results: &[Type]) -> String {
    let members = Vec::from_iter(results.iter().map(Type::to_string)).join(", ");
    if results.len() == 1 { members } else { format!("{{{members}}}") }
}

fn parameters(operands: &[Type]) -> String {
    Vec::from_iter(operands.iter().zip(OPERANDS).map(|(ty, name)| format!("{ty} {name}"))).join(", ")
}

/// The code as LLVM reads it.
fn spell(code: &str, results: &[Type], operands: &[Type]) -> String {
    let mut code = code.trim().to_owned();
    if let Some(call) = code.strip_prefix('@') {
        let (name, rest) =
            call.split_once(' ').map_or((call, String::new()), |(name, rest)| (name, format!(", {rest}")));
        code = format!("call {} @llvm.{name}({}{rest})", result_type(results), parameters(operands));
    }
    let (before, last) = code.split_at(code.rfind([';', ':']).map_or(0, |at| at + 1));
    let memory = if code.contains("%m") { "%m = alloca [64 x i8], align 64\n" } else { "" };
    map_words(&format!("{memory}{before}%result = {last}\n").replace(';', "\n"), |word| match word {
        "ROUNDING" => Some(r#"metadata !"round.dynamic""#.into()),
        "STRICT" => Some(r#"metadata !"fpexcept.strict""#.into()),
        _ => Some(type_named(word)?.to_string()),
    })
}

impl Case {
    fn new(text: String) -> Self {
        let (signature, code) =
            text.trim_start_matches("defined ").trim_start_matches("partial ").split_once("): ").unwrap();
        let (results, operands) = signature.split_once('(').unwrap();
        let [results, operands] = [results, operands].map(|list| {
            let words = list.split([',', ' ', '{', '}']).filter(|word| !word.is_empty());
            Vec::from_iter(words.map(|word| type_named(word).unwrap_or_else(|| panic!("no type `{word}` in {text}"))))
        });
        let (ours, theirs) = code.split_once(" is ").unwrap_or((code, code));
        let ours = match ours.trim().strip_prefix('!') {
            Some(name) => Meaning::Operation(Op::from_name(name).unwrap()),
            None => Meaning::Code(spell(ours, &results, &operands)),
        };
        let theirs = spell(theirs, &results, &operands);
        let (takes_poison, is_partial) = (!text.starts_with("defined "), text.starts_with("partial "));
        Self { takes_poison, is_partial, text, results, operands, ours, theirs }
    }

    /// Our code, if we have any, as a function.
    pub fn function(&self, name: &str) -> Option<String> {
        let Meaning::Code(code) = &self.ours else { return None };
        let (result, parameters) = (result_type(&self.results), parameters(&self.operands));
        Some(format!("define {result} @{name}({parameters}) {{\n{code}ret {result} %result\n}}\n"))
    }

    /// LLVM's code, and then code that hands each lane of the result, as a typed integer, to `take`.
    pub fn theirs_by_lane(&self, take: impl Fn(usize, &str) -> String) -> String {
        let (mut code, mut count) = (self.theirs.clone(), 0);
        for (index, &ty) in self.results.iter().enumerate() {
            let mut member = "%result".to_owned();
            if self.results.len() > 1 {
                member = format!("%member{index}");
                code += &format!("{member} = extractvalue {} %result, {index}\n", result_type(&self.results));
            }
            for lane in 0..ty.lanes().unwrap_or(1) {
                let (mut name, element, bits) = (member.clone(), ty.element(), ty.element().bits());
                if ty.is_vector() {
                    name = format!("%lane{count}");
                    code += &format!("{name} = extractelement {ty} {member}, i32 {lane}\n");
                }
                if element.is_float() {
                    code += &format!("%bits{count} = bitcast {element} {name} to i{bits}\n");
                    name = format!("%bits{count}");
                }
                code += &take(count, &format!("i{bits} {name}"));
                count += 1;
            }
        }
        code
    }
}

/// The type of each lane of each value.
pub fn lanes(types: &[Type]) -> impl Iterator<Item = Type> + Clone {
    types.iter().flat_map(|ty| std::iter::repeat_n(ty.element(), ty.lanes().unwrap_or(1) as usize))
}
