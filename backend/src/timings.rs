//! Where a compilation's time goes.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Reading and checking the text, and defining intrinsics.
    Read,
    /// With the promotion and simplification that come before and after.
    Inline,
    Expand,
    Legalise,
    Optimise,
    Select,
    Allocate,
    /// Block order, frames and encoding.
    Emit,
    /// The object file, and any run of the assembler.
    Write,
}

impl Stage {
    pub const ALL: [Self; 9] = {
        use Stage::*;
        [Read, Inline, Expand, Legalise, Optimise, Select, Allocate, Emit, Write]
    };
}

/// The time of each stage, summed over functions and threads.
#[derive(Debug, Default)]
pub struct Timings([AtomicU64; Stage::ALL.len()]);

impl Timings {
    pub fn of(&self, stage: Stage) -> Duration {
        Duration::from_nanos(self.0[stage as usize].load(Ordering::Relaxed))
    }
}

/// Reads the clock only if there are timings to add to.
pub struct Stopwatch<'t>(Option<(&'t Timings, Instant)>);

impl<'t> Stopwatch<'t> {
    pub fn start(timings: Option<&'t Timings>) -> Self {
        Self(timings.map(|timings| (timings, Instant::now())))
    }

    /// Counts the time since the last lap as this stage's.
    pub fn lap(&mut self, stage: Stage) {
        if let Some((timings, start)) = &mut self.0 {
            let now = Instant::now();
            let elapsed = now - std::mem::replace(start, now);
            timings.0[stage as usize].fetch_add(elapsed.as_nanos() as u64, Ordering::Relaxed);
        }
    }
}
