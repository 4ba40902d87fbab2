//! Tests of reading, checking and printing. LLVM 22's tools are the reference, and must be on the path.

mod bitcode;
mod errors;
mod interpret;
mod layout;
mod llvm;
mod operations;
mod round_trip;
mod source;

use std::path::{Path, PathBuf};

/// The files in one of the folders beside this file, in order.
fn data_files(folder: &str) -> Vec<(PathBuf, String)> {
    let entries = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/ir").join(folder).read_dir().unwrap();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.into_iter().map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

fn read(text: &str) -> downright_ir::Module {
    downright_ir::read(text.as_bytes()).unwrap_or_else(|error| panic!("{error}, in:\n{text}"))
}
