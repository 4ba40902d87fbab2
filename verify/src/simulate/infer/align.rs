//! Finds the machine's terms for a value of the source, where they are other terms than the source's own.

use smallvec::SmallVec;

use super::{Column, Guess, Holder};
use crate::simulate::source::Poison;
use crate::simulate::state::Scalar;
use crate::terms::{Id, Node, mask};

/// How many places are put to the solver, for one value.
const MAX_TRIED: usize = 3;
/// On how many paths a place may hold what looks unlike the value.
const MAX_UNLIKE: usize = 4;
/// At the sample an exact division may be poison, and leave a remainder of up to this out.
const SLACK: u128 = 64;

type Scalars = SmallVec<[Scalar; 4]>;

/// Some bits of a register or slot.
#[derive(Clone, Copy)]
struct Place<'p> {
    held: &'p Column,
    low: u32,
}

impl Guess<'_, '_> {
    /// The bits of a value in each row. Where they may as well be the machine's, or alike in all rows, they are.
    pub(super) fn aligned(&mut self, scalars: &[Scalar], machine: &[(Holder, Column)]) -> Column {
        let own: Column = scalars.iter().map(|scalar| scalar.bits).collect();
        let width = self.run.terms.width(own[0]);
        if !scalars.iter().any(|&scalar| self.is_open(scalar)) || machine.iter().any(|(_, held)| *held == own) {
            return own;
        }
        let limb = |low: u32| {
            let part = self.part(&own, low, (width - low).min(64));
            let limb: Scalars = scalars.iter().zip(&part).map(|(&scalar, &bits)| Scalar { bits, ..scalar }).collect();
            let found = (!self.is_steady(&part)).then(|| self.common(&limb).or_else(|| self.held(&limb, machine)));
            found.flatten().unwrap_or(part)
        };
        let limbs: SmallVec<[Column; 2]> = (0..width).step_by(64).map(limb).collect();
        let row = |row: usize| self.run.terms.join(&limbs.iter().map(|limb| limb[row]).collect::<SmallVec<[_; 2]>>());
        (0..own.len()).map(row).collect()
    }

    /// The term for a column of the source that is shown to be equal to this one.
    pub(super) fn equal_variable(&mut self, column: &Column) -> Option<Id> {
        // The samples of fewer bits too often agree by chance.
        let width = Some(self.run.terms.width(column[0])).filter(|&width| width >= 8)?;
        let other = self.outlines.get(&self.outline(column, 0, width))?.clone();
        let scalars: Scalars = column.iter().map(|&bits| bits.into()).collect();
        (self.run.terms.width(other[0]) == width && self.stands_for(&scalars, &other)).then(|| self.general[&other])
    }

    /// Whether the compiler may have had another way to a value.
    fn is_open(&self, scalar: Scalar) -> bool {
        scalar.poison == Poison::ALWAYS || matches!(self.run.terms.node(scalar.bits), Node::Apply(..))
    }

    /// One term for all rows, for a value that took the machine's on only some paths. The machine's is the older.
    pub(super) fn common(&mut self, scalars: &[Scalar]) -> Option<Column> {
        let (terms, bits) = (&self.run.terms, scalars.iter().map(|scalar| scalar.bits).min()?);
        let is_alike = |it: &Scalar| it.poison == scalars[0].poison && terms.sample(it.bits) == terms.sample(bits);
        let is_computed = |it: &Scalar| matches!(terms.node(it.bits), Node::Apply(..));
        scalars.iter().all(|scalar| is_alike(scalar) && is_computed(scalar)).then_some(())?;
        Some(Column::from_elem(bits, scalars.len())).filter(|column| self.stands_for(scalars, column))
    }

    /// What a register or slot holds, if that is shown to be the value.
    fn held(&mut self, scalars: &[Scalar], machine: &[(Holder, Column)]) -> Option<Column> {
        let width = self.run.terms.width(scalars[0].bits);
        let mut places = SmallVec::<[(usize, Place); 4]>::new();
        for (_, held) in machine {
            let whole = self.run.terms.width(held[0]);
            let step = if whole > 64 {
                width.next_power_of_two().max(if self.run.has_vectors { 8 } else { 64 })
            } else {
                whole
            };
            for low in (0..whole).step_by(step as usize).take_while(|low| low + width <= whole) {
                let place = Place { held, low };
                places.extend(self.unlike_rows(scalars, place).map(|count| (count, place)));
            }
        }
        // The newest is the likeliest.
        places.sort_by_key(|(count, place)| (*count, std::cmp::Reverse(place.held.iter().copied().max())));
        let mut columns = SmallVec::<[(usize, [usize; 2], Column); 4]>::new();
        for (rank, &(unlike, place)) in places.iter().enumerate() {
            if unlike > 0 && rank >= 2 * MAX_TRIED {
                break;
            }
            let column = self.part(place.held, place.low, width);
            let others = || scalars.iter().zip(&column).filter(|&(scalar, &bits)| scalar.bits != bits).map(|it| *it.0);
            let counts = [others().filter(|scalar| scalar.poison != Poison::ALWAYS).count(), others().count()];
            match counts {
                [_, 0] => return Some(column),
                _ if others().all(|scalar| self.is_open(scalar)) => columns.push((unlike, counts, column)),
                _ => {}
            }
        }
        columns.sort_by_key(|column| (column.0, column.1));
        columns.dedup();
        let (unlike, _, column) = columns.into_iter().take(MAX_TRIED).find(|it| self.stands_for(scalars, &it.2))?;
        self.leans_on_paths |= unlike > 0;
        Some(column)
    }

    /// In how many rows a place differs from a value at the sample, unless that rules it out. The compiler may have
    /// worked a value out from the branches that lead here, which the sample need not take.
    fn unlike_rows(&self, scalars: &[Scalar], place: Place) -> Option<usize> {
        let (terms, mut count) = (&self.run.terms, 0);
        for ((&scalar, &held), row) in scalars.iter().zip(place.held).zip(self.rows) {
            let (own, held) =
                (terms.sample(scalar.bits), terms.sample(held) >> place.low & mask(terms.width(scalar.bits)));
            if own != held && scalar.poison != Poison::ALWAYS {
                let is_near = scalar.poison != Poison::NEVER && own > 1 << 32 && own.abs_diff(held) <= SLACK;
                count += if is_near { 1 } else { 2 };
                (self.is_open(scalar) && (is_near || !row.facts.is_empty()) && count <= 2 * MAX_UNLIKE).then_some(())?;
            }
        }
        (count == 0 || !self.is_steady(place.held)).then_some(count)
    }

    fn stands_for(&mut self, scalars: &[Scalar], column: &[Id]) -> bool {
        (self.rows.iter().zip(scalars).zip(column)).all(|((row, &scalar), &bits)| self.run.may_take(row, scalar, bits))
    }
}
