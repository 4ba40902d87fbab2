//! Downright's optimiser and legaliser.

mod legalise;
mod optimise;

pub use legalise::legalise;
pub use optimise::{optimise, promote};
