//! What holds at a cut, and the check that a path which arrives there keeps it.

use std::ops::Range;

use smallvec::SmallVec;

use super::cells::{Cells, Spot};
use super::source::Poison;
use super::state::{Lasting, Object, Scalar};
use crate::terms::{Id, Node, Terms};

/// The state of both sides at a cut.
#[derive(Clone)]
pub struct Arrival {
    pub lasting: Lasting,
    /// The scalars of the source's live values.
    pub values: Vec<Scalar>,
}

/// A state that stands for all those that differ from it only in the values of its own variables.
pub struct Invariant {
    pub state: Arrival,
    /// The atoms among these terms are the variables. Each is a whole piece of the terms that have it, give or take a constant.
    pub variables: Range<Id>,
}

/// The contents of a promoted local. Where several cells make them up, the object is one that any of them has.
pub fn promoted_contents(terms: &mut Terms, cells: &Cells, spot: Spot) -> (Scalar, SmallVec<[Object; 1]>) {
    if let [only] = cells.overlapping(spot)
        && only.spot == spot
    {
        return (only.value, SmallVec::new());
    }
    let segments = cells.segments(terms, spot);
    let bits =
        |&(part, value): &(Spot, Option<Scalar>)| value.map_or_else(|| terms.constant(8 * part.bytes, 0), |it| it.bits);
    let parts: SmallVec<[Id; 4]> = segments.iter().map(bits).collect();
    (terms.join(&parts).into(), segments.iter().filter_map(|(_, value)| Some(value.as_ref()?.object)).collect())
}

impl Invariant {
    /// Whether the arrival is one of the states that this stands for.
    pub fn covers(&self, terms: &mut Terms, arrival: &Arrival) -> bool {
        let (own, other) = (&self.state.lasting, &arrival.lasting);
        let mut check = Check { invariant: self, terms, bindings: Vec::new() };
        own.escaped.includes(&other.escaped)
            && own.protection == own.protection.join(other.protection)
            && own.frame_use >= other.frame_use
            && own.may_return_again >= other.may_return_again
            && self.state.values.iter().zip(&arrival.values).all(|(&own, &other)| check.scalar(own, other))
            && own.registers.iter().all(|(reg, own)| other.registers[reg].is_some_and(|other| check.bits(own, other)))
            && check.cells(&own.slots, &other.slots)
            && check.known(&own.known, &other.known)
            && check.promoted(&own.promoted, &other.promoted)
    }
}

struct Check<'c> {
    invariant: &'c Invariant,
    terms: &'c mut Terms,
    /// The arrival's value for each variable, in the order of their ids.
    bindings: Vec<(Id, Id)>,
}

impl Check<'_> {
    fn bits(&mut self, own: Id, other: Id) -> bool {
        // A term that is older than the variables has none of them.
        if own < self.invariant.variables.start {
            return own == other;
        }
        let (pieces, mut low) = (self.terms.pieces(own), 0);
        let variable = |piece| {
            Some(self.terms.filler(piece).unwrap_or(self.terms.split_offset(piece).0))
                .filter(|&id| self.is_variable(id))
        };
        let kinds: SmallVec<[(Id, Option<Id>); 4]> = pieces.iter().map(|&piece| (piece, variable(piece))).collect();
        kinds.chunk_by(|a, b| a.1.is_none() && b.1.is_none()).all(|run| {
            let pieces: SmallVec<[Id; 4]> = run.iter().map(|kind| kind.0).collect();
            let (own, start) = (self.terms.join(&pieces), low);
            low += self.terms.width(own);
            let part = self.terms.extract(other, start, low - start);
            let Some(variable) = run[0].1 else { return own == part && self.has_no_variable(own) };
            // The piece is the variable plus a constant, or copies of the variable.
            let part = match self.terms.split_offset(own).1 {
                0 => part,
                offset => {
                    let offset = self.terms.constant(low - start, offset);
                    self.terms.subtract(part, offset)
                }
            };
            let value = self.terms.low(part, self.terms.width(variable));
            let at = self.bindings.partition_point(|binding| binding.0 < variable);
            if self.bindings.get(at).is_none_or(|binding| binding.0 != variable) {
                self.bindings.insert(at, (variable, value));
            }
            self.bindings[at].1 == value && self.terms.sign_extend(value, low - start) == part
        })
    }

    fn is_variable(&self, id: Id) -> bool {
        self.terms.node(id) == Node::Atom && self.invariant.variables.contains(&id)
    }

    fn has_no_variable(&self, id: Id) -> bool {
        id < self.invariant.variables.start
            || self.terms.node(id) != Node::Atom && self.terms.operands(id).all(|operand| self.has_no_variable(operand))
    }

    /// Whether it is right to take a pointer to this object for one to anything that has escaped.
    fn has_escaped(&self, object: Object) -> bool {
        !matches!(object, Object::Local(local) if !self.invariant.state.lasting.escaped.contains(local))
    }

    fn scalar(&mut self, own: Scalar, other: Scalar) -> bool {
        (own.poison == Poison::NEVER || own.poison == other.poison && own.bits < self.invariant.variables.start)
            && (own.object == other.object || own.object == Object::Escaped && self.has_escaped(other.object))
            && self.bits(own.bits, other.bits)
    }

    fn cells(&mut self, own: &Cells, other: &Cells) -> bool {
        own.is_same(other) && own.all().iter().all(|cell| cell.value.bits < self.invariant.variables.start)
            || own
                .all()
                .iter()
                .all(|cell| other.bits(self.terms, cell.spot).is_some_and(|bits| self.bits(cell.value.bits, bits)))
    }

    fn known(&mut self, own: &Cells, other: &Cells) -> bool {
        own.all().iter().all(|cell| match other.overlapping(cell.spot) {
            [found] => {
                (found.spot, found.object) == (cell.spot, cell.object)
                    && cell.spot.base < self.invariant.variables.start
                    && self.scalar(cell.value, found.value)
            }
            _ => false,
        })
    }

    fn promoted(&mut self, own: &Cells, other: &Cells) -> bool {
        let agrees = own.all().iter().all(|cell| {
            let (found, mixed) = promoted_contents(self.terms, other, cell.spot);
            mixed.into_iter().all(|object| self.has_escaped(object)) && self.scalar(cell.value, found)
        });
        // What the invariant leaves out must be uninitialised on arrival too.
        agrees
            && other.all().iter().all(|cell| {
                own.overlapping(cell.spot)
                    .iter()
                    .filter_map(|it| it.spot.overlap(cell.spot))
                    .map(|it| it.bytes)
                    .sum::<u32>()
                    == cell.spot.bytes
            })
    }
}
