//! Why a function or global is not proved.

use serde::Serialize;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Flaw {
    /// Whether the target is known to be wrong. Otherwise the proof has only failed.
    #[serde(skip)]
    pub is_refutation: bool,
    pub reason: String,
    /// In the source.
    pub line: Option<u32>,
    /// The machine instructions that led here, each with its offset in the function.
    pub instructions: Vec<(u32, String)>,
    /// The inputs of a counterexample and the values that then differ, each with what it is.
    pub values: Vec<(String, String)>,
    /// If they were asked for, modules that run the source and then the target on the counterexample.
    #[serde(skip)]
    pub programs: Option<Box<[String; 2]>>,
}

impl Flaw {
    pub fn unknown(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), ..Self::default() }
    }

    pub fn refuted(reason: impl Into<String>) -> Self {
        Self { is_refutation: true, ..Self::unknown(reason) }
    }
}
