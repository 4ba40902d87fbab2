//! A place in the text, and the tokens that can be taken from there.

use std::borrow::Cow;
use std::fmt;

use crate::Error;
use crate::spelling::{Identifier, is_name_byte};

/// The error is boxed so that results fit in registers.
pub(crate) type Parsed<T> = Result<T, Box<Error>>;

/// What follows a sigil, or comes before a label's colon.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Id<'t> {
    Number(u32),
    Name(Cow<'t, [u8]>),
}

impl<'t> Id<'t> {
    /// What follows the `@` that `text` starts with. That may lie in a comment, so nothing after the name is looked at.
    pub fn of_global(text: &'t [u8]) -> Option<Self> {
        let end = match text.get(1..)? {
            [b'"', rest @ ..] => memchr::memchr(b'"', rest)? + 3,
            rest => 1 + rest.iter().take_while(|&&byte| CLASSES[byte as usize] == NAME).count(),
        };
        Cursor::new(&text[..end], 0).id(b'@').ok()
    }

    pub fn to_bytes(&self) -> Box<[u8]> {
        match self {
            Self::Number(number) => number.to_string().into_bytes().into(),
            Self::Name(name) => name.as_ref().into(),
        }
    }
}

impl fmt::Display for Id<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(out),
            Self::Name(name) => Identifier::name(name).fmt(out),
        }
    }
}

const NAME: u8 = 1;
/// White space, and the bytes that can start a comment.
const TRIVIA: u8 = 2;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 128 {
        if is_name_byte(byte) {
            classes[byte as usize] = NAME;
        } else if matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b';' | b'/') {
            classes[byte as usize] = TRIVIA;
        }
        byte += 1;
    }
    classes
};

pub(crate) fn count_lines(text: &[u8]) -> u32 {
    memchr::memchr_iter(b'\n', text).count() as u32
}

/// Always rests on the first byte of a token, or at the end.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cursor<'t> {
    text: &'t [u8],
    at: usize,
    /// Where the last token ended.
    taken: usize,
    line: u32,
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t [u8], line: u32) -> Self {
        let mut cursor = Self { text, at: 0, taken: 0, line };
        cursor.skip_trivia();
        cursor
    }

    /// The same place, in a text that stops at `end`.
    pub fn until(self, end: usize) -> Self {
        Self { text: &self.text[..end], ..self }
    }

    pub fn offset(&self) -> usize {
        self.at
    }

    /// The line of the next token.
    pub fn line(&self) -> u32 {
        self.line
    }

    pub fn rest(&self) -> &'t [u8] {
        &self.text[self.at..]
    }

    /// The text from `start` to the end of the last token taken.
    #[inline]
    pub fn since(&self, start: usize) -> &'t [u8] {
        &self.text[start..self.taken.max(start)]
    }

    pub fn at_end(&self) -> bool {
        self.at >= self.text.len()
    }

    #[inline(always)]
    fn byte(&self, at: usize) -> u8 {
        if at < self.text.len() { self.text[at] } else { 0 }
    }

    /// The next byte, or 0 at the end.
    #[inline(always)]
    pub fn peek(&self) -> u8 {
        self.byte(self.at)
    }

    #[inline]
    pub fn peek_second(&self) -> u8 {
        self.byte(self.at + 1)
    }

    /// Takes `length` bytes that hold no line break.
    #[inline(always)]
    pub fn advance(&mut self, length: usize) {
        self.taken = self.at + length;
        self.at = self.taken + usize::from(self.byte(self.taken) == b' ');
        if CLASSES[self.peek() as usize] == TRIVIA {
            self.skip_trivia();
        }
    }

    /// Takes `length` bytes of any kind.
    pub fn advance_lines(&mut self, length: usize) {
        self.line += count_lines(&self.rest()[..length]);
        self.advance(length);
    }

    /// Most trivia is the break between two instructions.
    #[inline]
    fn skip_trivia(&mut self) {
        match self.text.get(self.at..self.at + 4) {
            Some(&[b'\n', b' ', b' ', next]) if CLASSES[next as usize] != TRIVIA => {
                (self.at, self.line) = (self.at + 3, self.line + 1);
            }
            _ => self.skip_any_trivia(),
        }
    }

    #[inline(never)]
    fn skip_any_trivia(&mut self) {
        let mut at = self.at;
        loop {
            match self.byte(at) {
                // LLVM pads its comments with dozens of spaces.
                b' ' if self.text[at..].starts_with(b"        ") => at += 8,
                b' ' | b'\t' | b'\r' => at += 1,
                b'\n' => {
                    at += 1;
                    self.line += 1;
                }
                b';' => {
                    at = memchr::memchr2(b'\n', b'\r', &self.text[at..]).map_or(self.text.len(), |length| at + length)
                }
                b'/' if self.byte(at + 1) == b'*' => {
                    let Some(length) = memchr::memmem::find(&self.text[at + 2..], b"*/") else { break };
                    self.line += count_lines(&self.text[at..at + 2 + length]);
                    at += length + 4;
                }
                _ => break,
            }
        }
        self.at = at;
    }

    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline(always)]
    pub fn expect(&mut self, byte: u8) -> Parsed<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected_token(&[byte])) }
    }

    #[inline(always)]
    fn word_at(&self, start: usize) -> &'t [u8] {
        let mut end = start;
        while CLASSES[self.byte(end) as usize] == NAME {
            end += 1;
        }
        &self.text[start..end]
    }

    /// The keyword or number that comes next, which may be empty.
    #[inline(always)]
    pub fn peek_word(&self) -> &'t [u8] {
        self.word_at(self.at)
    }

    #[inline]
    pub fn word(&mut self) -> &'t [u8] {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    #[inline(always)]
    pub fn sees(&self, word: &str) -> bool {
        self.rest().starts_with(word.as_bytes()) && CLASSES[self.byte(self.at + word.len()) as usize] != NAME
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = self.sees(word);
        if found {
            self.advance(word.len());
        }
        found
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Parsed<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected_token(word.as_bytes())) }
    }

    /// Takes a keyword of the table, if one comes next.
    pub fn eat_one_of<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        let word = self.peek_word();
        let &(_, meaning) = table.iter().find(|row| row.0.as_bytes() == word)?;
        self.advance(word.len());
        Some(meaning)
    }

    /// The value and the length of the digits at `start`, if there are some and they fit.
    #[inline(always)]
    pub fn digits(&self, start: usize) -> Option<(u64, usize)> {
        let (mut value, mut length) = (0u64, 0);
        while let digit @ b'0'..=b'9' = self.byte(self.at + start + length) {
            value = value.checked_mul(10)?.checked_add(u64::from(digit - b'0'))?;
            length += 1;
        }
        (length > 0).then_some((value, length))
    }

    #[inline]
    pub fn number<T: TryFrom<u64>>(&mut self) -> Parsed<T> {
        let Some((Ok(value), length)) = self.digits(0).map(|(value, length)| (T::try_from(value), length)) else {
            return Err(self.expected(if self.peek().is_ascii_digit() { "a smaller number" } else { "a number" }));
        };
        self.advance(length);
        Ok(value)
    }

    /// A number in parentheses.
    pub fn enclosed_number<T: TryFrom<u64>>(&mut self) -> Parsed<T> {
        self.expect(b'(')?;
        let number = self.number()?;
        self.expect(b')')?;
        Ok(number)
    }

    /// The contents of the string whose quote lies `start` bytes on, with its escapes as they are written.
    fn raw_string(&mut self, start: usize) -> Parsed<&'t [u8]> {
        if self.byte(self.at + start) != b'"' {
            return Err(self.expected("a string"));
        }
        let contents = &self.rest()[start + 1..];
        let Some(length) = memchr::memchr(b'"', contents) else {
            return Err(Error::new(self.line, "a string is never closed").into());
        };
        self.advance_lines(start + length + 2);
        Ok(&contents[..length])
    }

    pub fn string(&mut self) -> Parsed<Cow<'t, [u8]>> {
        self.raw_string(0).map(unescape)
    }

    pub fn utf8_string(&mut self) -> Parsed<Box<str>> {
        let bytes = self.string()?.into_owned();
        String::from_utf8(bytes).map(Into::into).map_err(|_| self.unsupported("a string that is not UTF-8 here"))
    }

    /// Takes `sigil` and the name or number after it.
    #[inline(always)]
    pub fn id(&mut self, sigil: u8) -> Parsed<Id<'t>> {
        if self.peek() != sigil {
            return Err(self.expected_token(&[sigil]));
        }
        if let Some((number @ ..=0xffff_fffe, length)) = self.digits(1) {
            self.advance(1 + length);
            return Ok(Id::Number(number as u32));
        }
        self.name().map(Id::Name)
    }

    fn name(&mut self) -> Parsed<Cow<'t, [u8]>> {
        match self.word_at(self.at + 1) {
            [] if self.peek_second() == b'"' => match self.raw_string(1).map(unescape)? {
                name if name.is_empty() || name.contains(&0) => Err(self.error("a name is empty or holds a zero byte")),
                name => Ok(name),
            },
            [] | [b'0'..=b'9', ..] => Err(self.expected("a name, or a number below 2^32")),
            name => {
                self.advance(1 + name.len());
                Ok(name.into())
            }
        }
    }

    /// Takes a label and its colon, if they come next.
    pub fn label(&mut self) -> Parsed<Option<Id<'t>>> {
        if self.peek() == b'"' {
            let mut after = *self;
            let name = after.string()?;
            if !after.eat(b':') {
                return Ok(None);
            }
            *self = after;
            return Ok(Some(Id::Name(name)));
        }
        let word = self.peek_word();
        if word.is_empty() || self.byte(self.at + word.len()) != b':' {
            return Ok(None);
        }
        let id = match self.digits(0) {
            Some((number @ ..=0xffff_fffe, length)) if length == word.len() => Id::Number(number as u32),
            _ => Id::Name(word.into()),
        };
        self.advance(word.len() + 1);
        Ok(Some(id))
    }

    /// Takes any one token: a word or string with its sigil, or else a byte.
    pub fn token(&mut self) -> Parsed<&'t [u8]> {
        if self.at_end() {
            return Err(self.expected("more"));
        }
        let start = self.at;
        let sigil = usize::from(matches!(self.peek(), b'%' | b'@' | b'!' | b'#' | b'^' | b'$'));
        if self.byte(start + sigil) == b'"' {
            self.raw_string(sigil)?;
        } else if self.rest().starts_with(b"/*") {
            return Err(Error::new(self.line, "a comment is never closed").into());
        } else {
            self.advance((sigil + self.word_at(start + sigil).len()).max(1));
        }
        Ok(self.since(start))
    }

    /// Skips one token, or if that is an opening bracket, everything up to its partner.
    pub fn skip_item(&mut self) -> Parsed<()> {
        let mut depth = 0u32;
        loop {
            match self.token()? {
                b"(" | b"[" | b"{" => depth += 1,
                b")" | b"]" | b"}" => depth = depth.saturating_sub(1),
                _ => {}
            }
            if depth == 0 {
                return Ok(());
            }
        }
    }

    /// Steps through a list that ends with `close`: whether another item follows. `first` is for this to keep.
    #[inline(always)]
    pub fn has_item(&mut self, first: &mut bool, close: u8) -> Parsed<bool> {
        if self.eat(close) {
            Ok(false)
        } else if std::mem::take(first) || self.eat(b',') {
            Ok(true)
        } else {
            Err(self.expected_separator(close))
        }
    }

    fn line_taken(&self) -> u32 {
        self.line - count_lines(&self.text[self.taken.min(self.at)..self.at])
    }

    /// An error about the last token taken.
    #[cold]
    pub fn error(&self, message: impl Into<String>) -> Box<Error> {
        Error::new(self.line_taken(), message).into()
    }

    #[cold]
    pub fn unsupported(&self, what: impl fmt::Display) -> Box<Error> {
        Error::unsupported(self.line_taken(), what).into()
    }

    /// An error about the next token.
    #[cold]
    pub fn expected(&self, what: &str) -> Box<Error> {
        if self.at_end() {
            return self.error(format!("expected {what}, but nothing follows"));
        }
        let length = (1 + self.word_at(self.at + 1).len()).min(40);
        let found = &self.rest()[..length];
        Error::new(self.line, format!("expected {what}, found `{}`", found.escape_ascii()).replace("\\\"", "\"")).into()
    }

    #[cold]
    fn expected_token(&self, token: &[u8]) -> Box<Error> {
        self.expected(&format!("`{}`", token.escape_ascii()))
    }

    #[cold]
    fn expected_separator(&self, close: u8) -> Box<Error> {
        self.expected(&format!("`,` or `{}`", char::from(close)))
    }
}

/// Resolves `\\` and `\XX`. Any other backslash stands for itself.
fn unescape(raw: &[u8]) -> Cow<'_, [u8]> {
    if !raw.contains(&b'\\') {
        return raw.into();
    }
    let digit = |byte: u8| char::from(byte).to_digit(16).unwrap_or(0) as u8;
    let mut bytes = Vec::with_capacity(raw.len() / 2);
    let mut rest = raw;
    loop {
        let (byte, length) = match *rest {
            [] => return bytes.into(),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
                (digit(high) << 4 | digit(low), 3)
            }
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

/// A word as text. Words are ASCII.
pub(crate) fn as_str(word: &[u8]) -> &str {
    std::str::from_utf8(word).unwrap_or_default()
}
