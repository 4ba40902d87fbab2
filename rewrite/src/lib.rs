//! Downright's optimiser and legaliser.
