//! The machine instructions and calling conventions of Downright's targets.
