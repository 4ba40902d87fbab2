//! Spells the metadata that something refers to. Of the debug information, that is what line tables need: the nodes
//! that describe types and variables are left out, with whatever only they refer to.

use super::stream::{Bits, Block, Record};
use super::writer::{Part, Scope, Typed, Writer, comma, put, when};
use super::{damaged, entry, unknown, words};
use crate::read::cursor::Parsed;
use crate::spelling::{Quoted, is_name_byte};

mod code {
    pub const VALUE: u64 = 2;
    pub const TUPLE: u64 = 3;
    pub const NAME: u64 = 4;
    pub const DISTINCT_TUPLE: u64 = 5;
    pub const KIND: u64 = 6;
    pub const LOCATION: u64 = 7;
    pub const NAMED_LIST: u64 = 10;
    pub const FILE: u64 = 16;
    pub const COMPILE_UNIT: u64 = 20;
    pub const SUBPROGRAM: u64 = 21;
    pub const LEXICAL_BLOCK: u64 = 22;
    pub const LEXICAL_BLOCK_FILE: u64 = 23;
    pub const STRINGS: u64 = 35;
    pub const GLOBAL_ATTACHMENTS: u64 = 36;
    pub const INDEX_OFFSET: u64 = 38;
    pub const INDEX: u64 = 39;
    /// All kinds of debug information lie in this range, or are a location.
    pub const FIRST_DEBUG: u64 = 12;
    pub const LAST_DEBUG: u64 = 49;
}

#[derive(Clone, Copy)]
pub(super) enum Node<'a> {
    String(&'a [u8]),
    Value(Record<'a>),
    /// One that is written on a line of its own.
    Numbered(Record<'a>),
    LeftOut,
}

impl<'a> Scope<'a> {
    pub fn add_metadata(&mut self, block: &'a Block) -> Parsed<()> {
        use code::*;
        for record in block.records() {
            match record.code {
                NAME | NAMED_LIST | KIND | GLOBAL_ATTACHMENTS | INDEX_OFFSET | INDEX => {}
                STRINGS => self.add_strings(record)?,
                VALUE => self.nodes.push(Node::Value(record)),
                TUPLE | DISTINCT_TUPLE | LOCATION | FILE | COMPILE_UNIT | SUBPROGRAM | LEXICAL_BLOCK
                | LEXICAL_BLOCK_FILE => self.nodes.push(Node::Numbered(record)),
                FIRST_DEBUG..=LAST_DEBUG => self.nodes.push(Node::LeftOut),
                other => return Err(unknown("kind of metadata", other)),
            }
        }
        Ok(())
    }

    /// The blob is all the lengths, and then all the bytes.
    fn add_strings(&mut self, mut record: Record<'a>) -> Parsed<()> {
        let malformed = || damaged("the strings of the metadata overrun their record");
        let [count, offset] = record.fields()?;
        let (lengths, mut bytes) = record.blob().split_at_checked(offset as usize).ok_or_else(malformed)?;
        let mut lengths = Bits::new(lengths);
        for _ in 0..count {
            self.nodes.push(Node::String(bytes.split_off(..lengths.variable(6)? as usize).ok_or_else(malformed)?));
        }
        Ok(())
    }
}

/// The attachments of variables and declarations: each global's number, and its pairs of a kind and a node.
pub(super) fn global_attachments<'a>(block: &'a Block) -> impl Iterator<Item = (u64, Record<'a>)> {
    let records = block.records().filter(|record| record.code == code::GLOBAL_ATTACHMENTS);
    records.filter_map(|mut record| Some((record.next()?, record)))
}

/// The name of a kind of attachment or of a list, for which text has no quotes.
pub(super) fn name(record: Record) -> Parsed<String> {
    let bytes = record.string();
    if bytes.first().is_none_or(u8::is_ascii_digit) || !bytes.iter().copied().all(is_name_byte) {
        return Err(crate::Error::unsupported(0, format_args!("the metadata name {}", Quoted(&bytes))).into());
    }
    Ok(bytes.into_iter().map(char::from).collect())
}

/// A node, string or value by its number, where it is used.
pub(super) struct Metadata(pub u64);

impl Part for Metadata {
    fn put(self, writer: &mut Writer) -> Parsed<()> {
        match writer.node(self.0)? {
            Node::String(bytes) => put!(writer, format_args!("!{}", Quoted(bytes))),
            Node::Value(mut record) => put!(writer, Typed(writer.ty(record.field()?)?, record.field()?)),
            Node::Numbered(_) => put!(writer, "!", writer.mention(self.0)),
            Node::LeftOut => put!(writer, "!{}"),
        }
        Ok(())
    }
}

/// A field of debug information, which is one more than the number of a node or string, or 0 for none.
struct Field(&'static str, u64);

impl Part for Field {
    fn put(self, writer: &mut Writer) -> Parsed<()> {
        let Some(id) = self.1.checked_sub(1) else { return Ok(()) };
        match writer.node(id)? {
            Node::String(bytes) => put!(writer, format_args!(", {}: {}", self.0, Quoted(bytes))),
            Node::Numbered(_) => put!(writer, ", ", self.0, ": ", Metadata(id)),
            Node::Value(_) | Node::LeftOut => {}
        }
        Ok(())
    }
}

impl<'a> Writer<'a> {
    fn node(&self, id: u64) -> Parsed<Node<'a>> {
        match id.checked_sub(self.globals.nodes.len() as u64) {
            Some(local) => entry(&self.locals.nodes, local, "local metadata node").copied(),
            None => entry(&self.globals.nodes, id, "metadata node").copied(),
        }
    }

    pub fn fresh_node_number(&mut self) -> u32 {
        self.out.node_count += 1;
        self.out.node_count - 1
    }

    fn mention(&mut self, id: u64) -> u64 {
        if self.out.node_numbers.len() <= id as usize {
            self.out.node_numbers.resize(id as usize + 1, None);
        }
        let number = self.out.node_numbers[id as usize].unwrap_or_else(|| {
            self.pending.push(id);
            self.fresh_node_number()
        });
        self.out.node_numbers[id as usize] = Some(number);
        number.into()
    }

    /// `pairs` are a kind and a node each.
    pub fn attachments(&mut self, separator: &str, mut pairs: Record) -> Parsed<()> {
        while pairs.has(1) {
            let [kind, node] = pairs.fields()?;
            let kind = self.module.kinds.get(&kind).ok_or_else(|| unknown("kind of attachment", kind))?;
            if !matches!(self.node(node)?, Node::LeftOut) {
                put!(self, separator, "!", kind.as_str(), " ", Metadata(node));
            }
        }
        Ok(())
    }

    pub fn named_lists(&mut self, block: &Block) -> Parsed<()> {
        for (title, list) in block.records().zip(block.records().skip(1)) {
            if (title.code, list.code) == (code::NAME, code::NAMED_LIST) {
                put!(self, "!", name(title)?.as_str(), " = !{");
                list.enumerate().try_for_each(|(index, id)| (comma(index), Metadata(id)).put(self))?;
                put!(self, "}\n");
            }
        }
        Ok(())
    }

    /// Defines every node that has been mentioned. The numbers of a function's own are then free for the next.
    pub fn finish(mut self) -> Parsed<()> {
        let writer = &mut self;
        while let Some(id) = writer.pending.pop() {
            if let Node::Numbered(record) = writer.node(id)? {
                put!(writer, "!", writer.mention(id), " = ");
                writer.define_node(record)?;
                put!(writer, "\n");
            }
        }
        self.out.node_numbers.truncate(self.globals.nodes.len());
        Ok(())
    }

    fn define_node(&mut self, mut record: Record) -> Parsed<()> {
        if matches!(record.code, code::TUPLE | code::DISTINCT_TUPLE) {
            put!(self, if record.code == code::TUPLE { "!{" } else { "distinct !{" });
            for (index, field) in record.enumerate() {
                put!(self, comma(index), field.checked_sub(1).map(Metadata), (field == 0).then_some("null"));
            }
            return "}".put(self);
        }
        put!(self, when(record.field()? & 1, "distinct "));
        match record.code {
            code::LOCATION => {
                let [line, column, scope, inlined_at] = record.fields()?;
                return self.location([line, column, scope.saturating_add(1), inlined_at]);
            }
            code::FILE => {
                let [name, directory] = record.fields()?;
                let (name, directory) = (self.string(name)?, self.string(directory)?);
                put!(self, format_args!("!DIFile(filename: {}, directory: {}", Quoted(name), Quoted(directory)));
            }
            code::COMPILE_UNIT => self.compile_unit(record)?,
            code::SUBPROGRAM => {
                let [scope, name, linkage_name, file, line, _type, scope_line, _, flags, _, _, unit] =
                    record.fields()?;
                put!(self, "!DISubprogram(line: ", line, ", scopeLine: ", scope_line, Field("file", file));
                put!(self, Field("scope", scope), Field("name", name), Field("linkageName", linkage_name));
                put!(self, Field("unit", unit), ", type: !DISubroutineType(types: null)");
                put!(self, ", spFlags: ", if flags & 8 == 0 { "0" } else { "DISPFlagDefinition" });
            }
            code::LEXICAL_BLOCK => {
                let [scope, file, line, column] = record.fields()?;
                put!(self, "!DILexicalBlock(line: ", line, ", column: ", column);
                put!(self, Field("file", file), Field("scope", scope));
            }
            _ => {
                let [scope, file, discriminator] = record.fields()?;
                put!(self, "!DILexicalBlockFile(discriminator: ", discriminator);
                put!(self, Field("file", file), Field("scope", scope));
            }
        }
        ")".put(self)
    }

    pub fn location(&mut self, [line, column, scope, inlined_at]: [u64; 4]) -> Parsed<()> {
        put!(self, "!DILocation(line: ", line, ", column: ", column, Field("scope", scope));
        (Field("inlinedAt", inlined_at), ")").put(self)
    }

    fn compile_unit(&mut self, mut record: Record) -> Parsed<()> {
        let [language, file, producer, _, _, _, _, emission] = record.fields()?;
        put!(self, "!DICompileUnit(emissionKind: ", words::EMISSION_KINDS.get(emission)?);
        put!(self, Field("file", file), Field("producer", producer));
        // The top bit marks one of the names of DWARF 6.
        match u16::try_from(language).ok().and_then(|language| gimli::DwLang(language).static_string()) {
            Some(name) => (", language: ", name).put(self),
            None if language >> 63 == 1 => (", sourceLanguageName: ", language & 0xffff).put(self),
            None => (", language: ", language).put(self),
        }
    }

    fn string(&self, field: u64) -> Parsed<&'a [u8]> {
        match field.checked_sub(1).map(|id| self.node(id)).transpose()? {
            Some(Node::String(bytes)) => Ok(bytes),
            _ => Ok(b""),
        }
    }
}
