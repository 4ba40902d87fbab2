//! The names inside one function.

use cranelift_entity::{PrimaryMap, packed_option::PackedOption};
use rustc_hash::FxHashMap;

use crate::read::cursor::Id;
use crate::{Block, Value};

/// What a name stands for. Values and blocks share names and numbers.
#[derive(Clone, Copy, Default)]
pub(super) enum Slot {
    #[default]
    Free,
    Value(Value),
    /// A stand-in for a value that is used before it is defined.
    Promised(Value),
    /// An index into [`Locals::labels`].
    Label(Block),
}

pub(super) struct Label<'t> {
    pub id: Id<'t>,
    /// The line that first mentions it.
    pub line: u32,
    pub block: PackedOption<Block>,
    /// The last phi that had an entry for it, and which entry that was.
    pub last_entry: Option<(u32, u32)>,
}

/// The buffers for reading a body, which serve one body after another.
#[derive(Default)]
pub(in crate::read) struct Locals<'t> {
    numbered: Vec<Slot>,
    named: FxHashMap<Id<'t>, Slot>,
    /// Numbers from here on go in the map, so that a gap in the numbering costs no memory.
    dense_limit: usize,
    /// Labels by first mention. Instructions hold these indices until the end, when every block is known.
    pub(super) labels: PrimaryMap<Block, Label<'t>>,
    /// Each name that was used before its definition, with the line of that use.
    pub(super) promises: Vec<(Id<'t>, u32)>,
    /// The block being read.
    pub(super) insts: Vec<Value>,
    pub(super) operands: Vec<Value>,
    pub(super) incoming: Vec<Block>,
    pub(super) incoming_texts: Vec<&'t [u8]>,
}

impl<'t> Locals<'t> {
    pub(super) fn reset(&mut self, text_bytes: usize) {
        self.numbered.clear();
        // Clearing takes time in proportion to the capacity, which one huge function must not leave to all others.
        self.named.clear();
        self.named.shrink_to(text_bytes);
        self.dense_limit = text_bytes;
        self.labels.clear();
        self.promises.clear();
        self.insts.clear();
    }

    #[inline(always)]
    pub(super) fn slot(&mut self, id: &Id<'t>) -> &mut Slot {
        match *id {
            Id::Number(number) if (number as usize) < self.dense_limit => {
                if number as usize >= self.numbered.len() {
                    self.numbered.resize(number as usize + 32, Slot::Free);
                }
                &mut self.numbered[number as usize]
            }
            _ => self.named_slot(id),
        }
    }

    fn named_slot(&mut self, id: &Id<'t>) -> &mut Slot {
        self.named.entry(id.clone()).or_default()
    }
}
