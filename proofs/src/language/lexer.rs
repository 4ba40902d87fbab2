//! Words, numbers and punctuation.

use std::borrow::Cow;

use super::{Checked, Span, fault};

const MAX_WORD_BYTES: usize = 128;
const MAX_TUPLE_WORDS: usize = 16;

/// Longest first, so that the first to match is the right one.
const PUNCTUATION: &[&str] = &[
    "<=>", "<=u", "<=s", ">=u", ">=s", ">>u", ">>s", "=>", "==", "!=", "&&", "||", "<<", "<u", "<s", ">u", ">s", "/u",
    "/s", "%u", "%s", "(", ")", "[", "]", "{", "}", "<", ">", ",", ";", ":", "#", "=", "+", "-", "*", "&", "|", "^",
    "~", "!",
];

#[derive(Clone, Debug)]
pub(super) struct Token<'t> {
    pub text: Cow<'t, str>,
    pub span: Span,
}

fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '.'
}

impl Token<'_> {
    /// Numbers are words too.
    pub fn is_word(&self) -> bool {
        self.text.starts_with(is_word_char)
    }
}

/// Appends the tokens of one line, which starts at byte `offset` of its file.
pub(super) fn tokenise<'t>(line: &'t str, offset: usize, tokens: &mut Vec<Token<'t>>) -> Checked<()> {
    let mut rest = line.trim_start();
    while let Some(first) = rest.chars().next().filter(|_| !rest.starts_with("//")) {
        let start = offset + line.len() - rest.len();
        let fits = |mark: &&&str| {
            rest.strip_prefix(**mark)
                .is_some_and(|after| !mark.ends_with(is_word_char) || !after.starts_with(is_word_char))
        };
        let length = if is_word_char(first) {
            rest.find(|c| !is_word_char(c)).unwrap_or(rest.len())
        } else if let Some(mark) = PUNCTUATION.iter().find(fits) {
            mark.len()
        } else {
            let hint = if "/%".contains(first) { format!(": write `{first}u` or `{first}s`") } else { String::new() };
            return fault(&(start..start + first.len_utf8()), format!("unexpected {first:?}{hint}"));
        };
        if length > MAX_WORD_BYTES {
            return fault(&(start..start + length), format!("a word may have at most {MAX_WORD_BYTES} characters"));
        }
        tokens.push(Token { text: rest[..length].into(), span: start..start + length });
        rest = rest[length..].trim_start();
    }
    Ok(())
}

/// Walks the tokens of one declaration.
pub(super) struct Cursor<'c, 't> {
    pub rest: &'c [Token<'t>],
    /// The span of the last token taken.
    pub previous: Span,
}

impl<'c, 't> Cursor<'c, 't> {
    pub fn new(tokens: &'c [Token<'t>], declaration: &Span) -> Self {
        Self { rest: tokens, previous: declaration.clone() }
    }

    /// The text of the token this far ahead, or nothing at the end.
    pub fn peek(&self, ahead: usize) -> &'c str {
        self.rest.get(ahead).map_or("", |token| &token.text)
    }

    pub fn span(&self) -> Span {
        self.rest.first().map_or(&self.previous, |token| &token.span).clone()
    }

    pub fn take(&mut self) -> &'c str {
        let text = self.peek(0);
        self.previous = self.span();
        self.rest = self.rest.get(1..).unwrap_or_default();
        text
    }

    pub fn eat(&mut self, text: &str) -> bool {
        self.peek(0) == text && !self.take().is_empty()
    }

    pub fn expected<T>(&self, what: &str) -> Checked<T> {
        match self.peek(0) {
            "" => fault(&self.span(), format!("expected {what} after this")),
            found @ ("<" | ">") => fault(
                &self.span(),
                format!("expected {what}; comparisons and right shifts end in `u` or `s`, as in `{found}u`"),
            ),
            found => fault(&self.span(), format!("expected {what}, found `{found}`")),
        }
    }

    pub fn expect(&mut self, text: &str) -> Checked<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    pub fn at_word(&self) -> bool {
        self.rest.first().is_some_and(Token::is_word)
    }

    pub fn word(&mut self, what: &str) -> Checked<&'c str> {
        if self.at_word() { Ok(self.take()) } else { self.expected(what) }
    }

    /// One or more items with `separator` between them.
    pub fn list<T>(&mut self, separator: &str, mut item: impl FnMut(&mut Self) -> Checked<T>) -> Checked<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A word, or several in parentheses.
    pub fn tuple(&mut self, what: &str) -> Checked<Vec<&'c str>> {
        if !self.eat("(") {
            return Ok(vec![self.word(what)?]);
        }
        let words = self.list(",", |cursor| cursor.word(what))?;
        if words.len() > MAX_TUPLE_WORDS {
            return fault(&self.previous, format!("a tuple may have at most {MAX_TUPLE_WORDS} words"));
        }
        self.expect(")")?;
        Ok(words)
    }

    pub fn finish(&self) -> Checked<()> {
        if self.rest.is_empty() { Ok(()) } else { self.expected("the end of the declaration") }
    }
}
