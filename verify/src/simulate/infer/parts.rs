//! Cuts a column of the source into the parts that the machine holds.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;

use super::{Column, Guess, Holder, WIDTHS};
use crate::terms::{Id, Node, mask};

impl Guess<'_, '_> {
    pub(super) fn part(&mut self, column: &Column, low: u32, width: u32) -> Column {
        column.iter().map(|&bits| self.run.terms.extract(bits, low, width)).collect()
    }

    pub(super) fn samples(&self, column: &Column, low: u32, width: u32) -> SmallVec<[u128; 4]> {
        column.iter().map(|&bits| self.run.terms.sample(bits).unbounded_shr(low) & mask(width)).collect()
    }

    pub(super) fn outline(&self, column: &Column, low: u32, width: u32) -> u64 {
        FxBuildHasher.hash_one((width, self.samples(column, low, width)))
    }

    /// The outlines of the low parts and lanes of what varies in the machine.
    pub(super) fn views(&self, machine: &[(Holder, Column)]) -> FxHashSet<u64> {
        let varying = machine.iter().map(|(_, column)| column).filter(|column| !self.is_steady(column));
        let views = varying.flat_map(|column| {
            let whole = self.run.terms.width(column[0]);
            let starts = move |width: u32| {
                let end = if whole > 64 && self.run.has_vectors { whole - width } else { 0 };
                (0..=end).step_by(width.max(8) as usize).map(move |low| self.outline(column, low, width))
            };
            WIDTHS.into_iter().filter(move |&width| width <= whole).flat_map(starts)
        });
        views.collect()
    }

    /// Whether the machine seems to hold a column. One with nothing computed in it counts as held.
    pub(super) fn is_held(&mut self, column: &Column, machine: &[(Holder, Column)], views: &FxHashSet<u64>) -> bool {
        let width = self.run.terms.width(column[0]);
        column.iter().all(|&bits| !matches!(self.run.terms.node(bits), Node::Apply(..)))
            || views.contains(&self.outline(column, 0, width))
                && (column.iter().any(|&bits| self.run.terms.sample(bits) > 0xff)
                    || self.run.has_vectors
                    || machine.iter().any(|(_, held)| self.part(held, 0, width) == *column))
    }

    /// Cuts a value in two if the machine holds only its low bits, as it may where no more are used.
    pub(super) fn narrowed(&mut self, column: Column, machine: &[(Holder, Column)]) -> SmallVec<[Column; 1]> {
        let (whole, mut widest) = (self.run.terms.width(column[0]), 0);
        if whole > 8 && machine.iter().all(|(_, held)| *held != column) {
            for (_, held) in machine {
                let is_alike = |(&a, &b): (&Id, &Id)| self.run.terms.sample(a) as u8 == self.run.terms.sample(b) as u8;
                if held.iter().zip(&column).all(is_alike) {
                    let most = whole.min(self.run.terms.width(held[0]));
                    let mut widths = [whole, 32, 16, 8].into_iter().filter(|&width| width <= most);
                    let same = widths.find(|&width| {
                        let low = self.part(&column, 0, width);
                        self.part(held, 0, width) == low && !self.is_steady(&low)
                    });
                    widest = widest.max(same.unwrap_or(0));
                }
            }
        }
        match widest == 0 || widest == whole {
            true => [column].into(),
            false => {
                [(0, widest), (widest, whole - widest)].into_iter().map(|it| self.part(&column, it.0, it.1)).collect()
            }
        }
    }

    /// Cuts some bytes of the source into the parts that the machine holds, and what lies between them.
    pub(super) fn split(&mut self, column: Column, views: &FxHashSet<u64>) -> SmallVec<[Column; 1]> {
        let (whole, mut parts, mut start, mut at) = (self.run.terms.width(column[0]), SmallVec::new(), 0, 0);
        while at < whole {
            let is_held = |&width: &u32| match whole {
                ..=128 if width >= 8 && at + width <= whole => {
                    views.contains(&self.outline(&column, at, width))
                        && !self.is_steady(&self.samples(&column, at, width))
                }
                _ => false,
            };
            let limb = (whole > 128).then(|| (whole - at).min(64));
            let Some(width) = WIDTHS.into_iter().find(is_held).or(limb) else {
                at = whole.min(at + 8);
                continue;
            };
            parts.extend((start < at).then(|| self.part(&column, start, at - start)));
            parts.push(self.part(&column, at, width));
            (start, at) = (at + width, at + width);
        }
        parts.extend((start < whole).then(|| self.part(&column, start, whole - start)));
        parts
    }
}
