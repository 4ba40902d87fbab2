//! Downright's optimiser and legaliser.

mod expand;
mod inline;
mod legalise;
mod optimise;

pub use expand::{Choices, ExpandOptions, expand};
pub use inline::{Body, CallGraph, Inlinable, Inliner, Needs, Prepared, named_by};
pub use legalise::legalise;
pub use optimise::{optimise, promote};
