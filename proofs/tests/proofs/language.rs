use std::fs;

use downright_proofs::{Fingerprint, Library};
use quickcheck::{Gen, QuickCheck};

use crate::file;

#[test]
fn each_faulty_declaration_gets_its_line_and_cause() {
    insta::glob!("faulty/*.rules", |path| {
        let text = fs::read_to_string(path).unwrap();
        let diagnostics = Library::new(vec![file(&text)]).unwrap_err();
        let shown = diagnostics.iter().map(|found| format!("{found}\n    at `{}`\n", &text[found.span.clone()]));
        insta::assert_snapshot!(shown.collect::<String>());
    });
}

const SAMPLE: &str = "\
set word = i32 | i64
rewrite shl_lshr<T: word>  lshr.T(shl(x, #c), #c) <=> and(x, #(-1 >>u c))
    if c <u bits(T)  // A comment.
target x86_64
lower add<T: word>  add.T(x, y) => { t = add.T x, y; t }
";

fn fingerprints(text: &str) -> Vec<Fingerprint> {
    Library::new(vec![file(text)]).unwrap().instances.iter().map(Fingerprint::of).collect()
}

#[test]
fn the_way_a_file_is_saved_does_not_change_its_rules() {
    let saved = format!("\u{feff}{}", SAMPLE.replace("  ", "\t").replace('\n', " \r\n\r\n"));
    assert_eq!(fingerprints(SAMPLE).len(), 4);
    assert_eq!(fingerprints(&saved), fingerprints(SAMPLE));
    assert_eq!(fingerprints(&SAMPLE.replace('\n', "\r")), fingerprints(SAMPLE));
}

#[test]
fn damaged_text_is_refused_or_has_obligations() {
    fn property(edits: Vec<(usize, usize, u8)>) {
        let mut text = SAMPLE.to_owned();
        for (to, from, length) in edits.into_iter().take(2) {
            let (to, from) = (to % text.len(), from % text.len());
            let copied = text[from..text.len().min(from + usize::from(length % 6))].to_owned();
            text.replace_range(to..=to, &copied);
        }
        match Library::new(vec![file(&text)]) {
            Ok(library) => assert!(library.instances.iter().all(|instance| !library.is_proved(instance))),
            Err(diagnostics) => assert!(diagnostics.iter().all(|found| text.get(found.span.clone()).is_some())),
        }
    }
    QuickCheck::new().rng(Gen::from_size_and_seed(8, 1)).tests(3000).quickcheck(property as fn(_));
}

#[test]
fn short_text_cannot_stand_for_huge_rules() {
    let joined =
        |count, separator, item: &dyn Fn(usize) -> String| Vec::from_iter((0..count).map(item)).join(separator);
    let guard = |open: &str, close: &str| {
        format!("rewrite r  add.i8(x, #c) => x  if {}c{} == 0", open.repeat(20), close.repeat(20))
    };
    let long = "x".repeat(128);
    let choices = joined(64, " | ", &|number| number.to_string());
    for (text, cause) in [
        (" ".repeat((1 << 20) + 1), "at most 1 MiB"),
        (format!("set s = {long}x"), "at most 128 characters"),
        (format!("set s = ({})", joined(17, ", ", &|_| "i8".into())), "at most 16 words"),
        (format!("rewrite r<{}> add.i8(x, 0) => x", joined(17, ", ", &|at| format!("P{at}: i8"))), "16 parameters"),
        (guard("is_pow2(", ")"), "at most 4096 terms"),
        (guard("lane.v16i8(splat.v16i8(", "), 0)"), "at most 4096 terms"),
        (
            format!("rewrite r<A: {choices}, B: {choices}, X: {long}> add.i8({0}, 0) => {0}", ["X"; 9].join(".")),
            "at most 8 MiB",
        ),
    ] {
        let message = &Library::new(vec![file(&text)]).unwrap_err()[0].message;
        assert!(message.contains(cause), "{message}");
    }
    assert_eq!(Library::new(vec![file(&"oops\n".repeat(1000))]).unwrap_err().len(), 100);
}
