//! Names a proof by everything that it depends on.

use std::cell::Cell;

use downright_ir::semantics::{Domain, Primitive, Term};
use xxhash_rust::xxh3::xxh3_128;

use crate::Instance;
use crate::obligation::{self, Obligation};

/// Raise this when a fault in the prover may have let a wrong rule through, so that no old proof counts.
const PROVER_VERSION: u32 = 1;

/// A hash of an instance's text, its obligation and the prover's version. The obligation spells out the contracts
/// of its classes and the meaning of each operation and instruction, so a change to any of them changes the hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fingerprint(pub u128);

impl Fingerprint {
    pub fn of(instance: &Instance) -> Self {
        Self::of_statement(&instance.text, |domain| obligation::state(&instance.rule, domain))
    }

    /// The fingerprint of any obligation, such as that of a fact which rules lean on.
    pub fn of_statement(text: &str, state: impl FnOnce(&dyn Domain) -> Obligation) -> Self {
        let hashing = Hashing::default();
        let obligation = state(&hashing);
        let mut bytes = [&PROVER_VERSION.to_le_bytes(), text.as_bytes()].concat();
        for truth in [obligation.premise].into_iter().chain(obligation.claims.iter().map(|claim| claim.holds)) {
            bytes.extend(truth.term.raw.to_le_bytes());
        }
        Self(xxh3_128(&bytes))
    }

    pub(crate) fn short(self) -> u64 {
        (self.0 >> 64) as u64
    }
}

/// The domain in which a term is the hash of how it was made.
#[derive(Default)]
struct Hashing {
    choices: Cell<u128>,
}

fn hash(label: [u8; 12], width: u32, parts: [u128; 3]) -> Term {
    let mut bytes = [0; 64];
    bytes[..12].copy_from_slice(&label);
    bytes[12..16].copy_from_slice(&width.to_le_bytes());
    bytes[16..].copy_from_slice(parts.map(u128::to_le_bytes).as_flattened());
    Term { width, raw: xxh3_128(&bytes) }
}

impl Domain for Hashing {
    fn constant(&self, width: u32, value: u128) -> Term {
        hash(*b"constant    ", width, [value, 0, 0])
    }

    fn apply(&self, primitive: Primitive, width: u32, operands: &[Term]) -> Term {
        let mut label = [0; 12];
        postcard::to_slice(&primitive, &mut label).expect("a primitive takes a few bytes");
        hash(label, width, [0, 1, 2].map(|index| operands.get(index).map_or(0, |operand| operand.raw)))
    }

    fn choose(&self, width: u32) -> Term {
        hash(*b"choice      ", width, [self.choices.replace(self.choices.get() + 1), 0, 0])
    }
}
