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
#[derive(Debug)]
pub(crate) struct Interner<T> {
    items: boxcar::Vec<T>,
    indices: RwLock<FxHashMap<T, u32>>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { items: boxcar::Vec::new(), indices: RwLock::default() }
    }
}

impl<T: Clone + Eq + Hash> Interner<T> {
    pub fn intern<Key>(&self, key: &Key) -> u32
    where
        Key: Eq + Hash + ToOwned<Owned = T> + ?Sized,
        T: Borrow<Key>,
    {
        if let Some(&index) = self.indices.read().unwrap_or_else(PoisonError::into_inner).get(key) {
            return index;
        }
        let mut indices = self.indices.write().unwrap_or_else(PoisonError::into_inner);
        *indices.entry(key.to_owned()).or_insert_with(|| self.items.push(key.to_owned()) as u32)
    }

    pub fn get(&self, index: u32) -> &T {
        &self.items[index as usize]
    }
}
