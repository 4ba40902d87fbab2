//! What can be told of a body without reading it, which is enough to plan the order of work.

use super::Source;
use super::cursor::{Cursor, Id};
use crate::GlobalId;

impl Source<'_> {
    /// Each mention of a global in a body's text, without reading it. Comments and strings count too, but not
    /// debug records, which a transcript of bitcode leaves out.
    pub fn globals_named_in(&self, id: GlobalId) -> impl Iterator<Item = GlobalId> {
        let text = self.body_text(id);
        let named = move |at| self.symbols.globals.get(&Id::of_global(&text[at..])?).copied();
        let (mut searched, mut record_end) = (0, 0);
        let is_in_code = move |&at: &usize| {
            if let Some(end) = memchr::memrchr(b'\n', &text[searched..at]) {
                record_end = searched + end + 1 + debug_record_length(&text[searched + end + 1..]);
            }
            searched = at;
            at >= record_end
        };
        memchr::memchr_iter(b'@', text).filter(is_in_code).filter_map(named)
    }

    /// The lines of a body that are indented as LLVM indents an instruction. Unlike [`Source::body_size`], this does
    /// not depend on names, comments or debug records, nor on whether the module was bitcode.
    pub fn estimated_instructions(&self, id: GlobalId) -> usize {
        let text = self.body_text(id);
        let starts_instruction = |&end: &usize| matches!(text[end + 1..], [b' ', b' ', b'%' | b'a'..=b'z', ..]);
        memchr::memchr_iter(b'\n', text).filter(starts_instruction).count()
    }

    /// The length of a body's text in bytes, or 0 for a global that has none.
    pub fn body_size(&self, id: GlobalId) -> usize {
        self.body_text(id).len()
    }

    fn body_text(&self, id: GlobalId) -> &[u8] {
        self.bodies[id].map_or(&[], |text| text.blocks.rest())
    }
}

/// How much of the first line of `text` is a debug record, written as LLVM writes one.
fn debug_record_length(text: &[u8]) -> usize {
    if !text.starts_with(b"    #dbg_") {
        return 0;
    }
    let mut line = Cursor::new(&text[..memchr::memchr(b'\n', text).unwrap_or(text.len())], 0);
    line.token().map(drop).and_then(|()| line.skip_item()).map_or(0, |()| line.offset())
}
