//! Downright's optimiser and legaliser.

mod expand;
mod legalise;
mod optimise;

pub use expand::{Choices, ExpandOptions, expand};
pub use legalise::legalise;
pub use optimise::{optimise, promote};
