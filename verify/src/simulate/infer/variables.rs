//! Gives each column that varies its term: a new variable, or one made of those that there are.

use smallvec::SmallVec;

use super::{Column, Guess, WIDTHS};
use crate::terms::{Id, mask};

/// How many of the source's values are tried as the base of another.
const MAX_BASES: usize = 32;

impl Guess<'_, '_> {
    /// The term for the widest low part of a column that has one already, or with `or_steady` that needs none.
    fn low_part(&mut self, column: &Column, or_steady: bool) -> Option<(Id, Column)> {
        let whole = self.run.terms.width(column[0]);
        let mut widths: SmallVec<[u32; 10]> =
            WIDTHS.into_iter().chain(self.odd_widths.iter().copied()).filter(|&width| width < whole).collect();
        widths.sort_unstable_by(|a, b| b.cmp(a));
        widths.into_iter().find_map(|width| {
            let may_be_steady = or_steady && self.is_steady(&self.samples(column, 0, width));
            (may_be_steady || self.outlines.contains_key(&self.outline(column, 0, width))).then_some(())?;
            let low = self.part(column, 0, width);
            let general = if or_steady && self.is_steady(&low) {
                low[0]
            } else {
                self.general.get(&low).copied().or_else(|| self.equal_variable(&low))?
            };
            Some((general, self.part(column, width, whole - width)))
        })
    }

    fn existing(&self, column: &Column) -> Option<Id> {
        if self.is_steady(column) { Some(column[0]) } else { self.general.get(column).copied() }
    }

    /// The term for a column that is one of the source plus a constant.
    fn shifted(&mut self, column: &Column) -> Option<Id> {
        let is_alike = |base: &&Column| {
            let gap =
                |row: usize| self.run.terms.sample(column[row]).wrapping_sub(self.run.terms.sample(base[row])) as u32;
            self.run.terms.width(base[0]) == self.run.terms.width(column[0])
                && (1..base.len()).all(|row| gap(row) == gap(0))
        };
        let base = self.bases.iter().find(is_alike)?.clone();
        let gaps: Column = column.iter().zip(&base).map(|(&own, &base)| self.run.terms.subtract(own, base)).collect();
        let is_constant = self.run.terms.value(gaps[0]).is_some() && gaps.iter().all(|&gap| gap == gaps[0]);
        is_constant.then(|| self.run.terms.add(self.general[&base], gaps[0]))
    }

    /// The low half of a column, if the rest is its sign. A comparison of such a value has only that half in it. In a
    /// loop the next turn would seldom agree.
    fn extended_word(&mut self, column: &Column) -> Option<Column> {
        let terms = &mut self.run.terms;
        let has_signs =
            |&bits: &Id| terms.width(bits) == 64 && terms.filler(terms.pieces(bits).pop().unwrap_or(bits)).is_some();
        (self.rows.len() == self.arrivals && column.iter().any(has_signs)).then_some(())?;
        let word: Column = column.iter().map(|&bits| terms.low(bits, 32)).collect();
        word.iter().zip(column).all(|(&word, &bits)| terms.sign_extend(word, 64) == bits).then_some(word)
    }

    /// The term for a column of the source.
    pub(super) fn variable(&mut self, column: &Column) -> Id {
        if let Some(existing) = self.existing(column) {
            return existing;
        }
        let width = self.run.terms.width(column[0]);
        // A byte that holds a truth value may be that one bit in the machine.
        if width == 8 && column.iter().all(|&bits| self.run.terms.leading_zeros(bits) >= 7) {
            let bit = self.part(column, 0, 1);
            self.variable(&bit);
        }
        let general = match self.low_part(column, false) {
            None if let Some(shifted) = self.shifted(column) => shifted,
            None if let Some(word) = self.extended_word(column) => {
                let word = self.variable(&word);
                self.run.terms.sign_extend(word, width)
            }
            Some((low, rest)) => {
                let high = self.variable(&rest);
                self.run.terms.join(&[low, high])
            }
            None => {
                self.bases.extend((matches!(width, 32 | 64) && self.bases.len() < MAX_BASES).then(|| column.clone()));
                let atom = self.run.terms.atom(width);
                self.atoms.push((column.clone(), atom));
                atom
            }
        };
        self.name(column, general);
        general
    }

    pub(super) fn name(&mut self, column: &Column, general: Id) {
        self.outlines.insert(self.outline(column, 0, self.run.terms.width(general)), column.clone());
        self.general.insert(column.clone(), general);
    }

    /// The term for a column of the machine, unless it says nothing of the source.
    pub(super) fn related(&mut self, column: &Column) -> Option<Id> {
        self.existing(column).or_else(|| self.equal_variable(column)).or_else(|| {
            if self.run.has_vectors && self.run.terms.width(column[0]) > 64 {
                return self.related_lanes(column);
            }
            let scalars: SmallVec<[_; 4]> = column.iter().map(|&bits| bits.into()).collect();
            if self.low_part(column, false).is_none()
                && let Some(derived) =
                    self.shifted(column).or_else(|| Some(self.common(&scalars)?[0])).or_else(|| self.derived(column))
            {
                return Some(derived);
            }
            let (low, rest) = self.low_part(column, true)?;
            let high = self.related(&rest).unwrap_or_else(|| self.run.terms.atom(self.run.terms.width(rest[0])));
            Some(self.run.terms.join(&[low, high]))
        })
    }

    /// As [`Guess::related`], for a vector. Each lane is cut from the whole, as the source's operations cut it.
    fn related_lanes(&mut self, column: &Column) -> Option<Id> {
        let (whole, mut lanes, mut at) = (self.run.terms.width(column[0]), SmallVec::<[Id; 4]>::new(), 0);
        let mut is_related = false;
        while at < whole {
            let widths = [64, 32, 16, 8].into_iter().filter(|&width| at.is_multiple_of(width) && at + width <= whole);
            let lane = widths.clone().find_map(|width| self.source_lane(column, at, width)).or_else(|| {
                widths.clone().find_map(|width| {
                    self.is_steady(&self.samples(column, at, width)).then_some(())?;
                    let lane = self.part(column, at, width);
                    self.is_steady(&lane).then_some(lane[0])
                })
            });
            is_related |= lane.is_some();
            lanes.push(lane.unwrap_or_else(|| self.run.terms.atom((whole - at).min(8))));
            at += self.run.terms.width(lanes[lanes.len() - 1]);
        }
        is_related.then(|| self.run.terms.join(&lanes))
    }

    /// The term for a lane that is a value of the source, or copies of one of its truth values.
    fn source_lane(&mut self, column: &Column, at: u32, width: u32) -> Option<Id> {
        let has_outline = |this: &Self, width| this.outlines.contains_key(&this.outline(column, at, width));
        let is_mask = self.samples(column, at, width).iter().all(|&sample| sample == 0 || sample == mask(width));
        (has_outline(self, width) || is_mask && has_outline(self, 1)).then_some(())?;
        let lane = self.part(column, at, width);
        let whole = self.general.get(&lane).copied().or_else(|| self.equal_variable(&lane));
        whole.or_else(|| {
            let bits = self.part(&lane, 0, 1);
            let bit = *self.general.get(&bits)?;
            let is_filled = lane.iter().zip(&bits).all(|(&lane, &bit)| self.run.terms.sign_extend(bit, width) == lane);
            is_filled.then(|| self.run.terms.sign_extend(bit, width))
        })
    }
}
