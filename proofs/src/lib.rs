//! Downright's rule language, rules, ledger and matcher.
