#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use downright_proofs::{BUILT_IN_FOLDER, Fingerprint, Ledger, Library, RuleFile, RuleSet, Target};

/// The built-in sets and classes, and no rules.
static VOCABULARY: LazyLock<RuleSet> = LazyLock::new(|| {
    let files = RuleFile::read_folder(Path::new(BUILT_IN_FOLDER)).unwrap();
    RuleSet::proved(&Library { files, instances: Vec::new() }, None)
});

/// Takes a user's file as far as it goes without Z3: to its obligations, and into the matcher as if they were proved.
fn is_refused_or_matches(text: &str) {
    Ledger::parse(text);
    let mut library = match VOCABULARY.read_extension(vec![RuleFile::new("fuzz.rules", text)]) {
        Ok(library) => library,
        Err(diagnostics) => return assert!(diagnostics.iter().all(|found| text.get(found.span.clone()).is_some())),
    };
    for instance in &library.instances {
        library.files[0].ledger.record(&instance.rule.name, Fingerprint::of(instance));
    }
    for target in Target::ALL {
        RuleSet::default().with(&library, Some(target));
    }
}

libfuzzer_sys::fuzz_target!(init: LazyLock::force(&VOCABULARY), |bytes: &[u8]| {
    if let Ok(text) = str::from_utf8(bytes) {
        is_refused_or_matches(text);
    }
});
