//! What holds at a cut, and the check that a path which arrives there keeps it.

use std::ops::Range;

use smallvec::SmallVec;

use super::Run;
use super::cells::{Cells, Spot};
use super::source::Poison;
use super::state::{Lasting, Object, Registers, Scalar};
use crate::terms::{Effort, Id, Node, Terms};

/// The most operations in a term of an invariant that is newer than its variables.
const MAX_STEPS: u32 = 500;

/// The state of both sides at a cut.
#[derive(Clone)]
pub struct Arrival {
    pub lasting: Lasting,
    /// The scalars of the source's live values.
    pub values: Vec<Scalar>,
    /// What holds on the path that came here. Nothing past the cut may use an invariant's.
    pub facts: Vec<Id>,
}

/// A state that stands for all those that differ from it only in the values of its own variables.
pub struct Invariant {
    pub state: Arrival,
    /// The atoms among these terms are the variables.
    pub variables: Range<Id>,
    /// Whether it is worth asking the solver about terms that differ at the sample.
    pub leans_on_paths: bool,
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

impl Run<'_> {
    /// Whether a value may be taken to have these bits, on the path of an arrival.
    pub(super) fn may_take(&mut self, arrival: &Arrival, value: Scalar, bits: Id) -> bool {
        if value.bits == bits || value.poison == Poison::ALWAYS {
            return true;
        }
        let mut premises = Vec::new();
        self.state_not_poison(value.poison, &mut premises);
        let (terms, prover) = (&self.terms, &self.prover);
        // Without this value the proof will fail, and samples this long do not agree by chance.
        let is_sure = terms.sample(value.bits) == terms.sample(bits) && terms.sample(bits).count_ones() > 4;
        prover.equal(terms, value.bits, bits, &premises, Effort::Guess)
            || prover.equal(terms, value.bits, bits, &[&premises[..], &arrival.facts].concat(), Effort::Slight)
            || is_sure && prover.equal(terms, value.bits, bits, &premises, Effort::Full)
    }
}

impl Invariant {
    /// Whether the arrival is one of the states that this stands for.
    pub(super) fn covers(&self, run: &mut Run, arrival: &Arrival) -> bool {
        let (own, other) = (&self.state.lasting, &arrival.lasting);
        let mut check = Check { invariant: self, run, arrival, bindings: Vec::new(), waiting: Vec::new() };
        own.escaped.includes(&other.escaped)
            && own.protection == own.protection.join(other.protection)
            && own.frame_use >= other.frame_use
            && own.may_return_again >= other.may_return_again
            // The machine comes first, so that its terms are the values of the variables.
            && check.registers(&own.registers, &other.registers)
            && check.cells(&own.slots, &other.slots)
            && self.state.values.iter().zip(&arrival.values).all(|(&own, &other)| check.scalar(own, other))
            && check.known(&own.known, &other.known)
            && check.promoted(&own.promoted, &other.promoted)
            && check.finish()
    }
}

struct Check<'c, 'r> {
    invariant: &'c Invariant,
    run: &'c mut Run<'r>,
    arrival: &'c Arrival,
    /// The arrival's value for each variable, in the order of their ids.
    bindings: Vec<(Id, Id)>,
    /// The terms that are computed from variables, each with the arrival's value for it.
    waiting: Vec<(Id, Scalar)>,
}

impl Check<'_, '_> {
    /// Whether a part of the arrival may be taken to have these bits.
    fn agrees(&mut self, bits: Id, part: Scalar) -> bool {
        let terms = &self.run.terms;
        let is_likely = || terms.sample(bits) == terms.sample(part.bits) || part.poison == Poison::ALWAYS;
        bits == part.bits
            || (self.invariant.leans_on_paths || is_likely()) && self.run.may_take(self.arrival, part, bits)
    }

    fn bits(&mut self, own: Id, other: Scalar) -> bool {
        // A term that is older than the variables has none of them.
        if own < self.invariant.variables.start {
            return self.agrees(own, other);
        }
        let (pieces, mut low) = (self.run.terms.pieces(own), 0);
        let variable = |piece| {
            Some(self.run.terms.filler(piece).unwrap_or(self.run.terms.split_offset(piece).0))
                .filter(|&id| self.is_variable(id))
        };
        let kinds: SmallVec<[(Id, Option<Id>); 4]> = pieces.iter().map(|&piece| (piece, variable(piece))).collect();
        kinds.chunk_by(|a, b| a.1.is_none() && b.1.is_none()).all(|run| {
            let pieces: SmallVec<[Id; 4]> = run.iter().map(|kind| kind.0).collect();
            let (own, start) = (self.run.terms.join(&pieces), low);
            low += self.run.terms.width(own);
            let part = Scalar { bits: self.run.terms.extract(other.bits, start, low - start), ..other };
            let Some(variable) = run[0].1 else {
                self.waiting.push((own, part));
                return true;
            };
            // The piece is the variable plus a constant, or copies of the variable.
            let (offset, terms) = (self.run.terms.split_offset(own).1, &mut self.run.terms);
            let offset = (offset != 0).then(|| terms.constant(low - start, offset));
            let at = self.bindings.partition_point(|binding| binding.0 < variable);
            if self.bindings.get(at).is_none_or(|binding| binding.0 != variable) {
                let value = offset.map_or(part.bits, |offset| terms.subtract(part.bits, offset));
                self.bindings.insert(at, (variable, terms.low(value, terms.width(variable))));
            }
            let value = terms.sign_extend(self.bindings[at].1, low - start);
            let value = offset.map_or(value, |offset| terms.add(value, offset));
            self.agrees(value, part)
        })
    }

    fn is_variable(&self, id: Id) -> bool {
        self.run.terms.node(id) == Node::Atom && self.invariant.variables.contains(&id)
    }

    /// Compares the computed terms, now that the variables have their values. One that has none stays as it is.
    fn finish(&mut self) -> bool {
        let mut values = self.bindings.iter().copied().filter(|_| !self.waiting.is_empty()).collect();
        std::mem::take(&mut self.waiting).into_iter().all(|(own, part)| {
            let bits =
                self.run.terms.substitute_from(own, self.invariant.variables.start, &mut values, &mut { MAX_STEPS });
            bits.is_some_and(|bits| self.agrees(bits, part))
        })
    }

    /// Whether it is right to take a pointer to this object for one to anything that has escaped.
    fn has_escaped(&self, object: Object) -> bool {
        !matches!(object, Object::Local(local) if !self.invariant.state.lasting.escaped.contains(local))
    }

    fn scalar(&mut self, own: Scalar, other: Scalar) -> bool {
        self.has_marks_of(own, other) && self.bits(own.bits, other)
    }

    /// Whether a scalar's poison and object are right for another.
    fn has_marks_of(&self, own: Scalar, other: Scalar) -> bool {
        (own.poison == Poison::NEVER || own.poison == other.poison && own.bits < self.invariant.variables.start)
            && (own.object == other.object || own.object == Object::Escaped && self.has_escaped(other.object))
    }

    fn registers(&mut self, own: &Registers, other: &Registers) -> bool {
        own.iter().all(|(reg, own)| other[reg].is_some_and(|other| self.bits(own, other.into())))
    }

    fn cells(&mut self, own: &Cells, other: &Cells) -> bool {
        own.is_same(other) && own.all().iter().all(|cell| cell.value.bits < self.invariant.variables.start)
            || own.all().iter().all(|cell| {
                other.bits(&mut self.run.terms, cell.spot).is_some_and(|bits| self.bits(cell.value.bits, bits.into()))
            })
    }

    fn known(&mut self, own: &Cells, other: &Cells) -> bool {
        own.all().iter().all(|cell| match other.overlapping(cell.spot) {
            [found] => {
                (found.spot, found.object) == (cell.spot, cell.object)
                    && cell.spot.base < self.invariant.variables.start
                    && self.has_marks_of(cell.value, found.value)
                    // The machine's memory has these very bits, poison or not.
                    && self.bits(cell.value.bits, found.value.bits.into())
            }
            _ => false,
        })
    }

    fn promoted(&mut self, own: &Cells, other: &Cells) -> bool {
        let agrees = own.all().iter().all(|cell| {
            let (found, mixed) = promoted_contents(&mut self.run.terms, other, cell.spot);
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
