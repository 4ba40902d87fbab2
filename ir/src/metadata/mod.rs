//! Metadata. Most is never looked at, so a node stays text until someone asks about it.

mod debug;

use std::ops::Range;

use cranelift_entity::entity_impl;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

pub use self::debug::{CompileUnit, SourceFile, SourceLocation, Subprogram};
use crate::interner::Interner;
use crate::read::cursor::{Cursor, Id, Parsed, as_str};
use crate::{Error, ModuleFlag, ModuleFlagValue};

/// The `N` of `!N`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MetadataId(u32);
entity_impl!(MetadataId, "!");

/// The ids from here on are those of nodes that are written in place and have no number.
const FIRST_INLINE: u32 = 1 << 31;
/// Far more than the text of one weight takes.
const MAX_WEIGHT_BYTES: usize = 64;

#[derive(Debug, Default)]
pub struct Metadata {
    text: Vec<u8>,
    /// In order of number.
    numbered: Vec<(MetadataId, Definition)>,
    named: Vec<(Box<[u8]>, Definition)>,
    inline: Interner<Vec<u8>>,
}

/// What follows an `=`.
#[derive(Debug)]
struct Definition {
    text: Range<u32>,
    line: u32,
}

/// A member of a `!{...}` tuple.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MetadataOperand {
    Node(MetadataId),
    String(Box<[u8]>),
    /// An integer as it is written, which is with a sign.
    Int(i128),
    /// `null`, or a constant of another kind.
    Other,
}

/// Collects the definitions as the reader meets them.
#[derive(Default)]
pub(crate) struct Builder(Metadata);

impl Builder {
    pub fn add(&mut self, id: Id, line: u32, node: &[u8]) -> Parsed<()> {
        let start = self.0.text.len() as u32;
        self.0.text.extend_from_slice(node);
        let definition = Definition { text: start..self.0.text.len() as u32, line };
        match id {
            Id::Number(number @ ..FIRST_INLINE) => self.0.numbered.push((MetadataId(number), definition)),
            Id::Number(_) => return Err(Error::unsupported(line, "a metadata number of 2^31 or more").into()),
            Id::Name(name) => self.0.named.push((name.into(), definition)),
        }
        Ok(())
    }

    pub fn finish(mut self) -> Parsed<Metadata> {
        self.0.numbered.sort_by_key(|node| node.0);
        match self.0.numbered.array_windows().find(|[first, second]| first.0 == second.0) {
            Some([_, (id, again)]) => Err(Error::new(again.line, format!("`{id}` is defined twice")).into()),
            None => Ok(self.0),
        }
    }
}

impl MetadataId {
    /// Whether the node is written where it is used, and so has no number.
    pub fn is_inline(self) -> bool {
        self.0 >= FIRST_INLINE
    }
}

impl Metadata {
    #[inline]
    fn definition(&self, id: MetadataId) -> Option<&Definition> {
        // Numbers seldom have gaps.
        match self.numbered.get(id.0 as usize) {
            Some((found, definition)) if *found == id => Some(definition),
            _ => Some(&self.numbered[self.numbered.binary_search_by_key(&id, |node| node.0).ok()?].1),
        }
    }

    fn text_of(&self, definition: &Definition) -> &[u8] {
        &self.text[definition.text.start as usize..definition.text.end as usize]
    }

    /// A node as it is written.
    pub fn text(&self, id: MetadataId) -> Option<&[u8]> {
        if id.is_inline() {
            Some(self.inline.get(id.0 - FIRST_INLINE))
        } else {
            Some(self.text_of(self.definition(id)?))
        }
    }

    /// The numbered nodes, each with its text.
    pub fn numbered(&self) -> impl Iterator<Item = (MetadataId, &[u8])> {
        self.numbered.iter().map(|(id, definition)| (*id, self.text_of(definition)))
    }

    /// The named lists, such as `llvm.module.flags`, each with its text.
    pub fn named(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.named.iter().map(|(name, definition)| (&**name, self.text_of(definition)))
    }

    /// Reads `!N`, or a node written in place.
    #[inline]
    pub(crate) fn read_reference(&self, text: &mut Cursor) -> Parsed<MetadataId> {
        if text.peek() != b'!' {
            return Err(text.expected("a metadata node"));
        }
        let Some((number, length)) = text.digits(1) else { return self.read_inline(text) };
        text.advance(1 + length);
        let id = u32::try_from(number).ok().map(MetadataId).filter(|&id| self.definition(id).is_some());
        id.ok_or_else(|| text.error(format!("`!{number}` is not defined")))
    }

    fn read_inline(&self, text: &mut Cursor) -> Parsed<MetadataId> {
        let start = text.offset();
        text.token()?;
        if !matches!(text.peek(), b'(' | b'{') {
            return Err(text.expected("a metadata node"));
        }
        text.skip_item()?;
        Ok(MetadataId(FIRST_INLINE + self.inline.intern(text.since(start))))
    }

    /// The members of a `!{...}` node.
    pub fn tuple(&self, id: MetadataId) -> Option<Vec<MetadataOperand>> {
        self.read_tuple(Cursor::new(self.text(id)?, 0)).ok()
    }

    /// The nodes of a named list, such as `llvm.ident`, each once.
    pub fn list(&self, name: &str) -> Result<Vec<MetadataId>, Error> {
        let mut nodes = Vec::new();
        for (_, definition) in self.named.iter().filter(|list| *list.0 == *name.as_bytes()) {
            let members =
                self.read_tuple(Cursor::new(self.text_of(definition), definition.line)).map_err(|error| *error)?;
            nodes.extend(members.iter().filter_map(|member| match member {
                MetadataOperand::Node(node) => Some(*node),
                _ => None,
            }));
        }
        let mut seen = FxHashSet::default();
        nodes.retain(|&node| seen.insert(node));
        Ok(nodes)
    }

    fn read_tuple(&self, mut text: Cursor) -> Parsed<Vec<MetadataOperand>> {
        text.eat_word("distinct");
        text.expect(b'!')?;
        text.expect(b'{')?;
        let (mut members, mut first) = (Vec::new(), true);
        while text.has_item(&mut first, b'}')? {
            members.push(match (text.peek(), text.peek_second()) {
                (b'!', b'"') => {
                    text.advance(1);
                    MetadataOperand::String(text.string()?.into())
                }
                (b'!', _) => MetadataOperand::Node(self.read_reference(&mut text)?),
                (b'i', b'0'..=b'9') => match (text.word(), text.word()) {
                    (_, b"true") => MetadataOperand::Int(1),
                    (_, b"false") => MetadataOperand::Int(0),
                    (_, digits) => as_str(digits).parse().map_or(MetadataOperand::Other, MetadataOperand::Int),
                },
                _ => MetadataOperand::Other,
            });
            while !matches!(text.peek(), b',' | b'}') {
                text.skip_item()?;
            }
        }
        Ok(members)
    }

    /// The weights in a `!prof` node, if it has `count` of them.
    pub(crate) fn branch_weights(&self, id: MetadataId, count: usize) -> Option<SmallVec<[u32; 2]>> {
        // Any number of branches may name one node, so it is read only if it is short enough to be right.
        let text = self.text(id).filter(|text| text.len() <= MAX_WEIGHT_BYTES * (count + 2))?;
        let members = self.read_tuple(Cursor::new(text, 0)).ok()?;
        let weights = SmallVec::from_iter(members.iter().filter_map(|member| match member {
            MetadataOperand::Int(weight) => Some(*weight as u32),
            _ => None,
        }));
        let is_weights = matches!(members.first()?, MetadataOperand::String(kind) if **kind == *b"branch_weights");
        (is_weights && weights.len() == count).then_some(weights)
    }

    /// A flag that cannot be read is an error, since it might be one that hardens the code.
    pub(crate) fn module_flags(&self) -> Parsed<Vec<ModuleFlag>> {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into();
        let mut flags = Vec::new();
        for id in self.list("llvm.module.flags")? {
            let line = self.definition(id).map_or(0, |definition| definition.line);
            let members = self.read_tuple(Cursor::new(self.text(id).unwrap_or_default(), line))?;
            let [MetadataOperand::Int(_), MetadataOperand::String(key), value] = &members[..] else {
                return Err(Error::new(line, "a module flag needs a behaviour, a name and a value").into());
            };
            let value = match value {
                MetadataOperand::Int(value) => ModuleFlagValue::Int(*value as i64),
                MetadataOperand::String(value) => ModuleFlagValue::String(text(value)),
                _ => continue,
            };
            flags.push(ModuleFlag { key: text(key), value, line });
        }
        Ok(flags)
    }
}
