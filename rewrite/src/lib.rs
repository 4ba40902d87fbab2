//! Downright's optimiser and legaliser.

mod optimise;

pub use optimise::{optimise, promote};
