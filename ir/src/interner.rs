//! Tables that threads add to through a shared reference.

use std::borrow::Borrow;
use std::hash::Hash;
use std::sync::{PoisonError, RwLock};

use rustc_hash::FxHashMap;

/// An interned string; see [`Module::name`](crate::Module::name).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Name(pub(crate) u32);

/// Gives equal items one index. Indices depend on the order in which threads arrive, so no output may depend on
/// their order: the ids built on them do not implement `Ord`.
///
/// Each item has a `Note` beside it, for what is worked out about it later.
#[derive(Debug)]
pub(crate) struct Interner<T, Note = ()> {
    items: boxcar::Vec<(T, Note)>,
    indices: RwLock<FxHashMap<T, u32>>,
}

impl<T, Note> Default for Interner<T, Note> {
    fn default() -> Self {
        Self { items: boxcar::Vec::new(), indices: RwLock::default() }
    }
}

impl<T: Clone + Eq + Hash, Note: Default> Interner<T, Note> {
    pub fn intern<Key>(&self, key: &Key) -> u32
    where
        Key: Eq + Hash + ToOwned<Owned = T> + ?Sized,
        T: Borrow<Key>,
    {
        if let Some(&index) = self.indices.read().unwrap_or_else(PoisonError::into_inner).get(key) {
            return index;
        }
        let mut indices = self.indices.write().unwrap_or_else(PoisonError::into_inner);
        *indices.entry(key.to_owned()).or_insert_with(|| self.items.push((key.to_owned(), Note::default())) as u32)
    }

    pub fn get(&self, index: u32) -> &T {
        &self.items[index as usize].0
    }

    pub fn note(&self, index: u32) -> &Note {
        &self.items[index as usize].1
    }
}
