//! The text that stands for some bitcode, and how to name a place in it to someone who has never seen it.

use std::sync::OnceLock;

use crate::Error;
use crate::read::cursor::Cursor;

const MAX_QUOTED_BYTES: usize = 200;

/// A module that was bitcode, as text. The lines in errors and origins are lines of this text.
pub struct Transcript {
    /// Each entity and each instruction has one line, and those inside a function are indented.
    text: String,
    /// For each line, its offset and that of the last line that is not indented.
    lines: OnceLock<Vec<(usize, usize)>>,
}

impl Transcript {
    pub(super) fn new(text: String) -> Self {
        Self { text, lines: OnceLock::new() }
    }

    pub(in crate::read) fn text(&self) -> &[u8] {
        self.text.as_bytes()
    }

    /// The same error, with its function and its instruction in place of a line.
    pub fn explain(&self, error: Error) -> Error {
        let Some((start, owner)) = self.offsets(error.line) else { return Error { line: 0, ..error } };
        let mut header = Cursor::new(self.line_at(owner).as_bytes(), 0);
        let is_global = header.peek() == b'@' || header.sees("define") || header.sees("declare");
        let name = std::iter::from_fn(|| header.token().ok()).find(|token| is_global && token[0] == b'@');
        let subject = name.map(|name| format!("in `{}`: ", String::from_utf8_lossy(name))).unwrap_or_default();
        let place = self.instruction(error.line).filter(|_| start != owner).map(|text| format!(", at `{text}`"));
        Error::new(0, format!("{subject}{}{}", error.message, place.unwrap_or_default()))
    }

    /// The instruction on a line, without attachments and cut to a readable length. Its values have the names and
    /// numbers that `llvm-dis` gives them.
    pub fn instruction(&self, line: u32) -> Option<&str> {
        let text = self.line_at(self.offsets(line)?.0).strip_prefix("  ")?;
        let end = text.find(", !").unwrap_or(text.len()).min(MAX_QUOTED_BYTES);
        Some(&text[..text.floor_char_boundary(end)])
    }

    fn line_at(&self, offset: usize) -> &str {
        self.text[offset..].lines().next().unwrap_or_default()
    }

    fn offsets(&self, line: u32) -> Option<(usize, usize)> {
        let index = line.checked_sub(1)?;
        let lines = self.lines.get_or_init(|| {
            let starts = std::iter::once(0).chain(memchr::memchr_iter(b'\n', self.text()).map(|end| end + 1));
            let with_owner = |owner: &mut usize, start| {
                if !self.text[start..].starts_with([' ', '}']) {
                    *owner = start;
                }
                Some((start, *owner))
            };
            starts.scan(0, with_owner).collect()
        });
        lines.get(index as usize).copied()
    }
}
