//! The queries that a thread puts to Z3, as SMT-LIB scripts for another solver.

use std::cell::RefCell;

use z3::ast::Bool;
use z3::{SatResult, Tactic};

thread_local! {
    /// Z3's contexts belong to threads too, so all of one proof's queries come here.
    static SCRIPTS: RefCell<Option<Vec<String>>> = const { RefCell::new(None) };
}

/// Runs `work`, and gives a script for each of its queries, whose `:status` is Z3's answer.
pub fn transcribing<T>(work: impl FnOnce() -> T) -> (T, Vec<String>) {
    SCRIPTS.set(Some(Vec::new()));
    (work(), SCRIPTS.take().unwrap_or_default())
}

/// Runs `check`. The assertions are printed first, since a check that gives up leaves others in their place.
pub(super) fn record(
    logic: &str,
    assertions: impl FnOnce() -> Vec<Bool>,
    check: impl FnOnce() -> SatResult,
) -> SatResult {
    SCRIPTS.with_borrow_mut(|scripts| {
        let Some(scripts) = scripts else { return check() };
        let printer = Tactic::new("skip").solver();
        assertions().iter().for_each(|assertion| printer.assert(assertion));
        let (body, answer) = (printer.to_string(), check());
        let status = format!("{answer:?}").to_lowercase();
        scripts.push(format!("(set-logic {logic})\n(set-info :status {status})\n{body}(check-sat)\n"));
        answer
    })
}
