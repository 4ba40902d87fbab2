//! The first pass: cuts the text into its top-level entities without reading them, so that they can be read in the
//! order that their references need.

use memchr::{memchr, memchr3, memmem};

use super::cursor::{Cursor, Id, Parsed};
use crate::Error;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Setting,
    Type,
    Attributes,
    Comdat,
    /// An alias or ifunc too.
    Variable,
    Function,
    Metadata,
    /// Use-list orders and link-time summaries, which have no meaning.
    Ignored,
}

/// A function, variable, alias or ifunc.
pub(super) struct GlobalText<'t> {
    /// All of it but a body.
    pub header: Cursor<'t>,
    /// At its `@`.
    pub name: Cursor<'t>,
    /// From `{` to `}`.
    pub body: Option<Cursor<'t>>,
}

/// Each cursor's text ends where its entity does.
#[derive(Default)]
pub(super) struct Outline<'t> {
    /// `target`, `source_filename` and `module asm`.
    pub settings: Vec<Cursor<'t>>,
    pub types: Vec<Cursor<'t>>,
    pub attribute_groups: Vec<Cursor<'t>>,
    pub comdats: Vec<Cursor<'t>>,
    pub globals: Vec<GlobalText<'t>>,
    pub metadata: crate::metadata::Builder,
}

impl<'t> Outline<'t> {
    pub fn new(text: &'t [u8]) -> Parsed<Self> {
        let mut outline = Self::default();
        let mut scanner = Scanner::new(text);
        while !scanner.cursor.at_end() {
            let start = scanner.cursor;
            if start.peek() == b'!' {
                let (id, node) = scanner.metadata()?;
                outline.metadata.add(id, start.line(), node)?;
                continue;
            }
            match scanner.entity_start().ok_or_else(|| start.expected("a definition or declaration"))? {
                Kind::Setting => outline.settings.push(scanner.entity()?),
                Kind::Type => outline.types.push(scanner.entity()?),
                Kind::Attributes => outline.attribute_groups.push(scanner.entity()?),
                Kind::Comdat => outline.comdats.push(scanner.entity()?),
                Kind::Variable => {
                    outline.globals.push(GlobalText { header: scanner.entity()?, name: start, body: None })
                }
                Kind::Function => outline.globals.push(scanner.function()?),
                Kind::Metadata | Kind::Ignored => _ = scanner.entity()?,
            }
        }
        Ok(outline)
    }
}

struct Scanner<'t> {
    text: &'t [u8],
    cursor: Cursor<'t>,
    /// The next `;` and the next `/*` as last searched for, so that no stretch is searched twice.
    semicolon: usize,
    block_comment: usize,
    block_comment_finder: memmem::Finder<'static>,
}

impl<'t> Scanner<'t> {
    fn new(text: &'t [u8]) -> Self {
        let block_comment_finder = memmem::Finder::new(b"/*");
        Self { text, cursor: Cursor::new(text, 1), semicolon: 0, block_comment: 0, block_comment_finder }
    }

    /// The kind of entity that the next token starts.
    fn entity_start(&self) -> Option<Kind> {
        let after_token = || {
            let mut after = self.cursor;
            after.token().map_or(0, |_| after.peek())
        };
        let assigned = match self.cursor.peek() {
            b'%' => Kind::Type,
            b'@' => Kind::Variable,
            b'$' => Kind::Comdat,
            b'!' => Kind::Metadata,
            b'^' => Kind::Ignored,
            _ => {
                return match self.cursor.peek_word() {
                    b"define" | b"declare" => Some(Kind::Function),
                    b"attributes" => Some(Kind::Attributes),
                    b"source_filename" => Some(Kind::Setting),
                    // A summary's entry may start with `module:`.
                    b"module" if after_token() != b':' => Some(Kind::Setting),
                    b"target" if after_token() != b'(' => Some(Kind::Setting),
                    b"uselistorder" | b"uselistorder_bb" => Some(Kind::Ignored),
                    _ => None,
                };
            }
        };
        (after_token() == b'=').then_some(assigned)
    }

    /// Takes the next token and all up to the start of another entity.
    fn entity(&mut self) -> Parsed<Cursor<'t>> {
        let start = self.cursor;
        self.cursor.token()?;
        while !self.cursor.at_end() && self.entity_start().is_none() {
            self.skip_item()?;
        }
        Ok(start.until(self.cursor.offset()))
    }

    fn function(&mut self) -> Parsed<GlobalText<'t>> {
        let start = self.cursor;
        let is_declaration = self.cursor.word() == b"declare";
        let name = self.find(b'@', "a function name")?;
        if is_declaration {
            self.entity()?;
            return Ok(GlobalText { header: start.until(self.cursor.offset()), name, body: None });
        }
        let open = self.find(b'{', "a function body")?;
        let end = self.skip_group(b'{', b'}')?;
        Ok(GlobalText { header: start.until(open.offset()), name, body: Some(open.until(end)) })
    }

    /// A metadata definition's name, and the text of its node.
    fn metadata(&mut self) -> Parsed<(Id<'t>, &'t [u8])> {
        let id = self.cursor.id(b'!')?;
        self.cursor.expect(b'=')?;
        let start = self.cursor.offset();
        self.cursor.eat_word("distinct");
        self.cursor.expect(b'!')?;
        if self.cursor.peek() == b'{' {
            self.skip_group(b'{', b'}')?;
        } else if !self.cursor.word().is_empty() && self.cursor.peek() == b'(' {
            self.skip_group(b'(', b')')?;
        } else {
            return Err(self.cursor.expected("a metadata node"));
        }
        Ok((id, self.cursor.since(start)))
    }

    /// Skips to the next token of this entity that starts with `byte` and lies in no brackets.
    fn find(&mut self, byte: u8, what: &str) -> Parsed<Cursor<'t>> {
        loop {
            if self.cursor.at_end() || self.entity_start().is_some() {
                return Err(self.cursor.error(format!("expected {what}")));
            }
            if self.cursor.peek() == byte {
                return Ok(self.cursor);
            }
            // Such data may be a struct, whose braces would be taken for the body's.
            if let Some(keyword) = ["prefix", "prologue"].into_iter().find(|keyword| self.cursor.eat_word(keyword)) {
                return Err(self.cursor.unsupported(format_args!("`{keyword}` data")));
            }
            self.skip_item()?;
        }
    }

    fn skip_item(&mut self) -> Parsed<()> {
        match self.cursor.peek() {
            b'(' => self.skip_group(b'(', b')').map(drop),
            b'[' => self.skip_group(b'[', b']').map(drop),
            b'{' => self.skip_group(b'{', b'}').map(drop),
            _ if self.cursor.token()? == b"!" && self.cursor.peek() == b'{' => self.skip_group(b'{', b'}').map(drop),
            _ => Ok(()),
        }
    }

    /// Skips from an opening bracket to just after its partner, and returns that offset. Most of a module passes
    /// through here, so it leaps between brackets and quotes, and only then asks whether it landed in a comment.
    fn skip_group(&mut self, open: u8, close: u8) -> Parsed<usize> {
        let (text, start, line) = (self.text, self.cursor.offset(), self.cursor.line());
        let unclosed = || Error::new(line, format!("this `{}` is never closed", char::from(open)));
        let (mut at, mut depth) = (start + 1, 1u32);
        let mut hit = start;
        while depth > 0 {
            if hit < at {
                hit = at + memchr3(open, close, b'"', &text[at..]).ok_or_else(unclosed)?;
            }
            if let Some(end) = self.end_of_comment(at, hit) {
                at = end;
                continue;
            }
            at = hit + 1;
            match text[hit] {
                b'"' => at += memchr(b'"', &text[at..]).ok_or_else(unclosed)? + 1,
                byte if byte == open => depth += 1,
                _ => depth -= 1,
            }
        }
        self.cursor.advance_lines(at - start);
        Ok(at)
    }

    /// Where a comment ends that covers `hit`, or that must be passed to tell. `from` is in no comment or string, and
    /// no quote lies between the two.
    fn end_of_comment(&mut self, from: usize, hit: usize) -> Option<usize> {
        let text = self.text;
        if self.semicolon < from {
            self.semicolon = memchr(b';', &text[from..]).map_or(text.len(), |length| from + length);
        }
        if self.block_comment < from {
            self.block_comment =
                self.block_comment_finder.find(&text[from..]).map_or(text.len(), |length| from + length);
        }
        let place = hit.min(self.block_comment);
        if self.semicolon < place {
            let line_start = memchr::memrchr2(b'\n', b'\r', &text[from..place]).map_or(from, |length| from + length);
            if memchr(b';', &text[line_start..place]).is_some() {
                return Some(memchr::memchr2(b'\n', b'\r', &text[place..]).map_or(text.len(), |length| place + length));
            }
        }
        (place < hit).then(|| memmem::find(&text[place + 2..], b"*/").map_or(text.len(), |length| place + length + 4))
    }
}
