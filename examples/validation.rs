//! Checks someone else's change to a function, and then an object of our own.

use std::error::Error;

use downright::{Options, Verdict};

const BEFORE: &str = "define i32 @half(i32 %x) {\n  %y = sdiv i32 %x, 2\n  ret i32 %y\n}";
const AFTER: &str = "define i32 @half(i32 %x) {\n  %y = ashr i32 %x, 1\n  ret i32 %y\n}";

fn main() -> Result<(), Box<dyn Error>> {
    let report = downright::validate_ir(BEFORE.as_bytes(), Some(AFTER.as_bytes()), &Default::default())?;
    assert_eq!(report.verdict(), Verdict::Refuted);
    for flaw in report.findings().filter_map(|finding| finding.flaw.as_ref()) {
        println!("the change is wrong: {}", flaw.reason);
        flaw.values.iter().for_each(|(what, value)| println!("  {what} = {value}"));
    }

    let mut options = Options::default();
    options.certify = true;
    let object = downright::compile(BEFORE.as_bytes(), &options)?;
    let report = downright::validate(BEFORE.as_bytes(), &object, &Default::default())?;
    assert_eq!(report.verdict(), Verdict::Proved);
    println!("the object is proved");
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}
