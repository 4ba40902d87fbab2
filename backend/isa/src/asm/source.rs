//! The text that the system's assembler gets.

use std::io::Write;

use downright_ir::{Block, EntityRef, Global, GlobalId, GlobalKind, Linkage, Module, Symbol};
use rustc_hash::FxHashSet;

use super::template::UNIQUE_NUMBER;
use crate::Target;

/// A template with its operands filled in.
pub struct Template {
    pub text: Vec<u8>,
    pub line: u32,
    pub function: GlobalId,
}

impl Template {
    /// `None` if the text has nothing to assemble.
    pub(super) fn new(text: &[u8], line: u32, function: GlobalId, target: Target) -> Option<Self> {
        let text = without_comments(text, target);
        (!is_blank(&text)).then_some(Self { text, line, function })
    }
}

fn is_blank(text: &[u8]) -> bool {
    text.iter().all(|byte| byte.is_ascii_whitespace() || *byte == b';')
}

/// A name that we make up for the assembler, which stands for something of ours.
#[derive(Clone, Copy)]
pub enum Alias {
    /// The section of a template, by its position in the module.
    Template(usize),
    /// The label at the end of a template.
    End(usize),
    /// The symbol of a global, or the section in which its real name is defined.
    Global(GlobalId),
    Block(GlobalId, Block),
}

const PREFIX: &str = ".downright.";

impl Alias {
    pub fn name(self) -> String {
        match self {
            Self::Template(index) => format!("{PREFIX}template.{index}"),
            Self::End(index) => format!("{PREFIX}end.{index}"),
            Self::Global(global) => format!("{PREFIX}global.{}", global.index()),
            Self::Block(function, block) => format!("{PREFIX}block.{}.{}", function.index(), block.index()),
        }
    }

    pub fn parse(name: &[u8], module: &Module) -> Option<Self> {
        let mut parts = str::from_utf8(name).ok()?.strip_prefix(PREFIX)?.split('.');
        let kind = parts.next()?;
        let mut number = || parts.next()?.parse().ok().filter(|&number| number < u32::MAX as usize);
        let global = |index| Some(GlobalId::new(index)).filter(|&id| module.globals.is_valid(id));
        match kind {
            "template" => Some(Self::Template(number()?)),
            "end" => Some(Self::End(number()?)),
            "global" => Some(Self::Global(global(number()?)?)),
            "block" => Some(Self::Block(global(number()?)?, Block::new(number()?))),
            _ => None,
        }
    }

    /// How an operand spells a symbol: by its own name only if that cannot be taken for anything else. In Intel's
    /// dialect any word might be a register or an operator.
    pub fn spell(module: &Module, symbol: Symbol, intel: bool) -> String {
        match symbol {
            Symbol::Global(id) => match plain_name(&module.globals[id]).filter(|_| !intel) {
                Some(name) => name,
                None => Self::Global(id).name(),
            },
            Symbol::Block(function, block) => Self::Block(function, block).name(),
            Symbol::Runtime(name) => module.name(name).to_owned(),
        }
    }
}

fn is_in_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_.$".contains(byte)
}

/// The name that assembly knows a global by, if it needs no quotes.
fn plain_name(global: &Global) -> Option<String> {
    let name = global.name.strip_prefix(b"\x01").unwrap_or(&global.name);
    let prefix = if global.linkage == Linkage::Private { ".L" } else { "" };
    let name = [prefix, str::from_utf8(name).ok()?].concat();
    let starts_well =
        name.starts_with(".L") || name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
    (!global.unnamed && starts_well && name.as_bytes().iter().all(is_in_name)).then_some(name)
}

/// LLVM takes comments that the GNU assembler does not, so they are removed. Each line stays where it is.
fn without_comments(mut rest: &[u8], target: Target) -> Vec<u8> {
    let (mut text, mut at_line_start) = (Vec::with_capacity(rest.len()), true);
    while let [first, after @ ..] = rest {
        let line = || rest.iter().position(|&byte| byte == b'\n').unwrap_or(rest.len());
        let (length, is_comment) = match rest {
            [b'/', b'/', ..] => (line(), true),
            [b'#', ..] if target == Target::X86_64 || at_line_start => (line(), true),
            [b'/', b'*', inside @ ..] => match inside.windows(2).position(|pair| pair == b"*/") {
                Some(end) => (end + 4, true),
                None => (rest.len(), false),
            },
            [b'\'', b'\\', _, b'\'', ..] => (4, false),
            [b'\'', _, b'\'', ..] => (3, false),
            [b'"', ..] => {
                let mut escaped = false;
                let is_end = |&byte: &u8| {
                    let was_escaped = escaped;
                    escaped = byte == b'\\' && !escaped;
                    byte == b'"' && !was_escaped
                };
                (after.iter().position(is_end).map_or(rest.len(), |end| end + 2), false)
            }
            _ => (1, false),
        };
        let token;
        (token, rest) = rest.split_at(length);
        if is_comment {
            text.push(b' ');
            text.extend(token.iter().filter(|&&byte| byte == b'\n'));
        } else {
            text.extend(token);
        }
        at_line_start = b"\n;".contains(first) || at_line_start && first.is_ascii_whitespace();
    }
    text
}

/// All of a module's assembly as one file.
#[derive(Default)]
pub(super) struct Source {
    pub text: Vec<u8>,
    /// The line of the IR that each line comes from.
    pub lines: Vec<u32>,
    /// The line to blame for a fault that has no place.
    pub first_line: u32,
}

impl Source {
    /// `None` if there is nothing to assemble.
    pub fn new(module: &Module, target: Target, templates: &[&Template]) -> Option<Self> {
        let own: Vec<u8> = module.assembly.iter().flat_map(|(_, text)| text.iter().chain(b"\n")).copied().collect();
        let own = without_comments(&own, target);
        let first_line = if is_blank(&own) { templates.first()?.line } else { module.assembly[0].0 };
        let mut source = Self { first_line, ..Self::default() };
        source.define_globals(module, templates.iter().map(|template| &*template.text).chain([&*own]));
        source.add(0, ".text");
        let lines =
            module.assembly.iter().flat_map(|(line, text)| text.split(|&byte| byte == b'\n').map(move |_| *line));
        for (line, text) in lines.zip(own.split(|&byte| byte == b'\n')) {
            source.add_statements(line, text, ".text");
        }
        for (index, template) in templates.iter().enumerate() {
            source.add_template(module, target, index, template);
        }
        Some(source)
    }

    fn add(&mut self, line: u32, text: impl AsRef<[u8]>) {
        self.text.extend(text.as_ref().iter().chain(b"\n"));
        self.lines.extend(text.as_ref().split(|&byte| byte == b'\n').map(|_| line));
    }

    /// Adds a line of the user's, in which `.text` means `code_section`.
    fn add_statements(&mut self, line: u32, text: &[u8], code_section: &str) {
        let statements = text.split(|&byte| byte == b';').map(|statement| match statement.trim_ascii() {
            _ if text.contains(&b'"') => statement,
            b".text" => code_section.as_bytes(),
            // To LLVM, registers have no prefix in this dialect unless they are said to.
            b".intel_syntax" => b".intel_syntax noprefix",
            _ => statement,
        });
        self.add(line, statements.collect::<Vec<_>>().join(&b';'));
    }

    /// Directives such as `.set` and `.symver` work only on a symbol that the assembler sees defined. So each of our
    /// definitions that the text mentions gets an empty section to stand in for it.
    fn define_globals<'t>(&mut self, module: &Module, texts: impl Iterator<Item = &'t [u8]>) {
        let words = texts.flat_map(|text| text.split(|byte| !is_in_name(byte)));
        let words: FxHashSet<&[u8]> = words.map(|word| word.strip_prefix(b"$").unwrap_or(word)).collect();
        let is_placed =
            |global: &Global| global.is_emitted() && !matches!(global.linkage, Linkage::Common | Linkage::Appending);
        for (id, global) in module.globals.iter().filter(|(_, global)| is_placed(global)) {
            let Some(name) = plain_name(global).filter(|name| words.contains(name.as_bytes())) else { continue };
            let (flags, kind) = match global.kind {
                _ if global.thread_local.is_some() => ("awT", "tls_object"),
                GlobalKind::IFunc { .. } => ("ax", "gnu_indirect_function"),
                _ if module.types.function_type(global.ty).is_some() => ("ax", "function"),
                _ => ("aw", "object"),
            };
            let binding = match global.linkage {
                Linkage::Private | Linkage::Internal => ".local",
                Linkage::External => ".globl",
                _ => ".weak",
            };
            let section = Alias::Global(id).name();
            self.add(global.line, format!(".section {section}.home,\"{flags}\",%progbits"));
            self.add(global.line, format!("{binding} {name}\n.type {name},%{kind}\n{name}:"));
        }
    }

    fn add_template(&mut self, module: &Module, target: Target, index: usize, template: &Template) {
        let (line, name, end) = (template.line, Alias::Template(index).name(), Alias::End(index).name());
        // The group lets sections with the flag `?` follow the function.
        let section = match module.globals[template.function].comdat {
            Some(_) => format!(".section {name},\"axG\",%progbits,{name},comdat"),
            None => format!(".section {name},\"ax\",%progbits"),
        };
        let usual_dialect = if target == Target::X86_64 { ".att_syntax\n" } else { "" };
        self.add(line, format!("{usual_dialect}{section}"));

        let (mut text, mut rest) = (Vec::new(), &*template.text);
        while let Some(at) = find(rest, UNIQUE_NUMBER) {
            text.extend(&rest[..at]);
            _ = write!(text, "{index}");
            rest = &rest[at + UNIQUE_NUMBER.len()..];
        }
        text.extend(rest);
        text.split(|&byte| byte == b'\n').for_each(|text| self.add_statements(line, text, &section));

        // Subsections and pools of literals come after the rest, where control must not fall into them.
        if find(&text, b".subsection").is_some() || target == Target::AArch64 && text.contains(&b'=') {
            let align = if target == Target::AArch64 { 4 } else { 1 };
            self.add(
                line,
                format!("{usual_dialect}{} {end}\n.subsection 8191\n.balign {align}", target.syntax().jump()),
            );
        }
        self.add(line, format!("{end}:"));
    }
}

fn find(text: &[u8], word: &[u8]) -> Option<usize> {
    text.windows(word.len()).position(|window| window == word)
}
