//! Real programs, each as one module: a library from its package, and a driver from `programs/`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::measure::{Fallible, output};

const DRIVERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/against_llc/programs");

pub struct Program {
    pub name: &'static str,
    package: &'static str,
    /// Within the package. The driver finds its headers here.
    folder: &'static str,
    /// A folder among these stands for all its C files.
    sources: &'static [&'static str],
    driver: &'static str,
    defines: &'static [&'static str],
}

pub const PROGRAMS: [Program; 6] = [
    Program {
        name: "LZ4",
        package: "lz4-sys",
        folder: "liblz4/lib",
        sources: &["lz4.c"],
        driver: "round_trip.c",
        defines: &["LZ4"],
    },
    Program {
        name: "zlib",
        package: "libz-sys",
        folder: "src/zlib",
        sources: &["."],
        driver: "round_trip.c",
        defines: &["ZLIB", "Z_HAVE_UNISTD_H"],
    },
    Program {
        name: "bzip2",
        package: "bzip2-sys",
        folder: "bzip2-1.0.8",
        sources: &["blocksort.c", "bzlib.c", "compress.c", "crctable.c", "decompress.c", "huffman.c", "randtable.c"],
        driver: "round_trip.c",
        defines: &["BZIP2"],
    },
    Program { name: "Lua", package: "lua-src", folder: "lua-5.4.9", sources: &["."], driver: "lua.c", defines: &[] },
    Program {
        name: "zstd",
        package: "zstd-sys",
        folder: "zstd/lib",
        sources: &["common", "compress", "decompress"],
        driver: "round_trip.c",
        defines: &["ZSTD", "ZSTD_DISABLE_ASM"],
    },
    Program {
        name: "SQLite",
        package: "libsqlite3-sys",
        folder: "sqlite3",
        sources: &["sqlite3.c"],
        driver: "sqlite.c",
        defines: &["SQLITE_THREADSAFE=0", "SQLITE_OMIT_LOAD_EXTENSION"],
    },
];

impl Program {
    /// The module that clang makes with these flags. It is kept in `folder` for the next run.
    pub fn module(&self, flags: &[String], folder: &Path) -> Fallible<PathBuf> {
        let module = folder.join(self.name).with_extension("ll");
        if module.exists() {
            return Ok(module);
        }
        let (root, parts) = (package_root(self.package)?.join(self.folder), tempfile::tempdir()?);
        let mut sources = vec![Path::new(DRIVERS).join(self.driver)];
        for source in self.sources.iter().map(|source| root.join(source)) {
            match fs::read_dir(&source) {
                Ok(entries) => sources.extend(entries.flatten().map(|entry| entry.path())),
                Err(_) => sources.push(source),
            }
        }
        sources.retain(|source| source.extension().is_some_and(|extension| extension == "c"));
        sources.sort();
        let mut clang = Command::new("clang-22");
        clang.current_dir(&parts).args(["-w", "-c", "-emit-llvm", "-I"]).arg(&root).args(flags).args(&sources);
        output(clang.args(self.defines.iter().map(|define| format!("-D{define}"))))?;
        let bitcode = sources.iter().filter_map(|source| Some(Path::new(source.file_name()?).with_extension("bc")));
        fs::create_dir_all(folder)?;
        output(Command::new("llvm-link-22").current_dir(&parts).args(bitcode).args(["-S", "-o"]).arg(&module))?;
        Ok(module)
    }
}

fn package_root(name: &str) -> Fallible<PathBuf> {
    let project = tempfile::tempdir()?;
    fs::copy(Path::new(DRIVERS).join("packages.toml"), project.path().join("Cargo.toml"))?;
    let metadata = output(Command::new(env!("CARGO")).current_dir(&project).args(["metadata", "--format-version=1"]))?;
    let metadata: serde_json::Value = serde_json::from_slice(&metadata)?;
    let package = metadata["packages"].as_array().into_iter().flatten().find(|package| package["name"] == name);
    let manifest = package.and_then(|package| package["manifest_path"].as_str()).ok_or("a package is missing")?;
    Ok(Path::new(manifest).with_file_name(""))
}
