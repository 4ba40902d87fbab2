//! What `--emit` shows of each module in `listings/`.

use downright::Target;
use libtest_mimic::{Failed, Trial};

use crate::tools::{Workshop, assert_snapshot, file_names, run, source_path};

pub fn trials() -> Vec<Trial> {
    let files = file_names("listings").into_iter().filter(|file| file.ends_with(".ll"));
    let trial = |file: String, target: Target| {
        let name = format!("listings::{file}::{}", target.name());
        Trial::test(name.clone(), move || lists(&Workshop::new(&name, target)?, &file))
    };
    files.flat_map(|file| Target::ALL.map(|target| trial(file.clone(), target))).collect()
}

fn lists(shop: &Workshop, file: &str) -> Result<(), Failed> {
    let input = source_path("listings").join(file);
    let emit = |kind, output| run(shop.downright(&input.to_string_lossy(), "O2", output).args(["--emit", kind]));
    for kind in ["linear", "asm"] {
        let name = format!("{}-{}-{kind}", file.trim_end_matches(".ll"), shop.target.name());
        assert_snapshot("listings", &name, &emit(kind, "-")?);
    }
    // The IR that selection sees is still LLVM's.
    emit("ir", "lowered.ll")?;
    run(shop.command("llvm-as-22").arg("lowered.ll")).map(drop)
}
