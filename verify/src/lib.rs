//! Downright's rule prover, on Z3.
