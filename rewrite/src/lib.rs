//! Downright's optimiser and legaliser.

mod expand;
mod export;
mod inline;
mod legalise;
mod optimise;

pub use expand::{Choices, ExpandOptions, expand};
pub use export::Exporter;
pub use inline::{Body, CallGraph, Inlinable, Inliner, Needs, Prepared, named_by};
pub use legalise::legalise;
pub use optimise::guide::{Change, CostModel, Guide, Journal, Page};
pub use optimise::{optimise, promote};
