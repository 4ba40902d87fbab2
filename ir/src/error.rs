//! The one error that bad or unsupported IR gives.

/// Why a module was refused, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct Error {
    /// The line of the IR text, from 1; 0 when the cause is the module as a whole, or the input is bitcode.
    pub line: u32,
    pub message: String,
}

impl Error {
    #[cold]
    pub fn new(line: u32, message: impl Into<String>) -> Self {
        Self { line, message: message.into() }
    }

    /// Refuses valid IR that Downright cannot compile. `what` names the construct.
    #[cold]
    pub fn unsupported(line: u32, what: impl std::fmt::Display) -> Self {
        Self::new(line, format!("{what} is not supported"))
    }

    pub fn unsupported_attribute(line: u32, key: &str, value: &str) -> Self {
        let value = if value.is_empty() { String::new() } else { format!("=\"{value}\"") };
        Self::unsupported(line, format_args!("the attribute `\"{key}\"{value}`"))
    }
}
