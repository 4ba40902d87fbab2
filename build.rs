//! Reads the built-in rules, keeps those that their ledgers vouch for, and compiles a matcher for each target, so that
//! the compiler does none of this when it starts.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use downright_proofs::{BUILT_IN_FOLDER, Library, RuleFile, RuleSet, Target};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={BUILT_IN_FOLDER}");
    println!("cargo::rustc-env=DOWNRIGHT_RULES={BUILT_IN_FOLDER}");
    let library = Library::new(RuleFile::read_folder(Path::new(BUILT_IN_FOLDER))?).map_err(|diagnostics| {
        diagnostics.iter().for_each(|diagnostic| println!("cargo::error={diagnostic}"));
        "the built-in rules are ill-formed"
    })?;
    for target in Target::ALL {
        let path = Path::new(&env::var("OUT_DIR")?).join(target.name()).with_extension("matcher");
        fs::write(path, RuleSet::proved(&library, Some(target)).to_bytes())?;
    }
    Ok(())
}
