//! One of something for the source, and one for the target.

use std::ops::{Index, IndexMut};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Source,
    Target,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Source, Self::Target];

    pub fn other(self) -> Self {
        if self == Self::Source { Self::Target } else { Self::Source }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Both<T> {
    pub source: T,
    pub target: T,
}

impl<T> Both<T> {
    pub fn new(mut make: impl FnMut(Side) -> T) -> Self {
        Self { source: make(Side::Source), target: make(Side::Target) }
    }

    pub fn as_ref(&self) -> Both<&T> {
        Both { source: &self.source, target: &self.target }
    }

    pub fn map<U>(self, mut change: impl FnMut(T) -> U) -> Both<U> {
        Both { source: change(self.source), target: change(self.target) }
    }

    pub fn all(&self, mut holds: impl FnMut(&T) -> bool) -> bool {
        holds(&self.source) && holds(&self.target)
    }
}

impl<T> Index<Side> for Both<T> {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        if side == Side::Source { &self.source } else { &self.target }
    }
}

impl<T> IndexMut<Side> for Both<T> {
    fn index_mut(&mut self, side: Side) -> &mut T {
        if side == Side::Source { &mut self.source } else { &mut self.target }
    }
}
