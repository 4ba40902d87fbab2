//! Adds a rule to the optimiser, and asks which rules changed what.
//!
//! With Z3 the rule is proved on the spot. A build without takes the proof from `custom.ledger`, which
//! `downright verify-rules --update examples/custom.rules` writes.

use std::error::Error;

use downright::{Ledger, OptimiseOptions, RuleFile, Unproved};

const MODULE: &str = "define i32 @f(i32 %a, i32 %b) {
  %differ = xor i32 %a, %b
  %both = and i32 %a, %b
  %carries = shl i32 %both, 1
  %sum = add i32 %differ, %carries
  ret i32 %sum
}";

fn main() -> Result<(), Box<dyn Error>> {
    let ledger = Ledger::parse(include_str!("custom.ledger"));
    let rules =
        Unproved::new(vec![RuleFile { ledger, ..RuleFile::new("custom.rules", include_str!("custom.rules")) }])?;
    #[cfg(feature = "verify")]
    let rules = rules.prove()?;
    #[cfg(not(feature = "verify"))]
    let rules = rules.trust_ledgers()?;

    let mut options = OptimiseOptions::default();
    (options.rules, options.explain) = (rules, true);
    let optimised = downright::optimise(MODULE.as_bytes(), &options)?;
    print!("{}", optimised.text);
    for change in &optimised.changes {
        println!("; line {}: {}", change.line, change.rules.join(", "));
    }
    assert!(optimised.text.contains("%sum = add i32 %a, %b"));
    assert_eq!(optimised.changes[0].rules, ["hidden_sum<i32>"]);
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}
