//! Loads Z3 on first use, into the table that the build script's stand-in jumps through.

use std::env;
use std::ffi::c_void;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use libloading::Library;

/// The function of each slot of the table, one a line.
const FUNCTIONS: &str = include_str!(concat!(env!("OUT_DIR"), "/functions.txt"));
const OLDEST: (u32, u32, u32) = (4, 13, 3);

unsafe extern "C" {
    static mut downright_z3_table: [*const c_void; 0];
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot load Z3 from {}: {cause}\nset DOWNRIGHT_Z3 to the path of a libz3.so, or build again", path.display())]
pub struct NoZ3 {
    path: PathBuf,
    cause: String,
}

/// Evidence that Z3 is loaded. Nothing may call the `z3` crate without it.
#[derive(Clone, Copy, Debug)]
pub struct Z3(());

impl Z3 {
    pub fn load() -> Result<Self, NoZ3> {
        static LOADED: OnceLock<Result<Library, NoZ3>> = OnceLock::new();
        let loaded = LOADED.get_or_init(|| {
            let path = path();
            open(&path).map_err(|cause| NoZ3 { path, cause })
        });
        loaded.as_ref().map(|_| Self(())).map_err(NoZ3::clone)
    }
}

fn path() -> PathBuf {
    let beside = || Some(env::current_exe().ok()?.with_file_name("libz3.so")).filter(|path| path.exists());
    env::var_os("DOWNRIGHT_Z3").map(PathBuf::from).or_else(beside).unwrap_or(env!("DOWNRIGHT_Z3_AT_BUILD").into())
}

fn open(path: &Path) -> Result<Library, String> {
    let describe = |error: libloading::Error| std::error::Error::source(&error).unwrap_or(&error).to_string();
    // SAFETY: Z3's initialisers only set up its own state.
    let library = unsafe { Library::new(path) }.map_err(describe)?;
    // SAFETY: only the address is read.
    let find = |name: &str| unsafe { library.get::<*const c_void>(name) }.map(|symbol| *symbol);
    find("Z3_get_version").map_err(describe)?;
    let table = (&raw mut downright_z3_table).cast::<*const c_void>();
    for (slot, name) in FUNCTIONS.lines().enumerate() {
        // SAFETY: the table has a slot for each function, and nothing jumps through it before `Z3::load` returns.
        unsafe { table.add(slot).write(find(name).unwrap_or(absent as *const c_void)) };
    }
    let (mut major, mut minor, mut patch) = (0, 0, 0);
    // SAFETY: the table is filled, and each pointer is to a local.
    unsafe { z3_sys::Z3_get_version(&mut major, &mut minor, &mut patch, &mut 0) };
    if (major, minor, patch) < OLDEST {
        let (a, b, c) = OLDEST;
        return Err(format!("it is version {major}.{minor}.{patch}, and {a}.{b}.{c} is the oldest that works"));
    }
    Ok(library)
}

/// Stands for a function that the build's Z3 had and the loaded one lacks.
extern "C" fn absent() {
    panic!("the loaded Z3 lacks a function that the prover needs");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_reach_the_loaded_library() {
        Z3::load().unwrap();
        assert_eq!(z3::Solver::new().check(), z3::SatResult::Sat);
    }
}
