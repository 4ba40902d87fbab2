//! What a guard has said of small constants. Most guards look at one constant, and programs use the same few.

use std::sync::atomic::{AtomicU64, Ordering};

/// The constants from 0 up to this are remembered.
const LIMIT: usize = 256;
const PER_WORD: usize = 32;

/// For each constant, a bit for whether the guard has been asked, and one for its answer. Threads that race write the
/// same bits.
#[derive(Debug, Default)]
pub(super) struct Verdicts([AtomicU64; LIMIT / PER_WORD]);

impl Clone for Verdicts {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Verdicts {
    /// `guard` must depend on nothing but the quantities, and be the same at every call.
    #[inline]
    pub fn ask(&self, quantities: &[u128], guard: impl FnOnce() -> bool) -> bool {
        let &[constant] = quantities else { return guard() };
        if constant >= LIMIT as u128 {
            return guard();
        }
        let (word, shift) = (&self.0[constant as usize / PER_WORD], 2 * (constant as usize % PER_WORD));
        let known = word.load(Ordering::Relaxed) >> shift;
        if known & 1 != 0 {
            return known & 2 != 0;
        }
        let holds = guard();
        word.fetch_or((1 | u64::from(holds) << 1) << shift, Ordering::Relaxed);
        holds
    }
}
