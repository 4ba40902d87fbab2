//! Inputs and outputs, where `-` is the standard stream.

use std::borrow::Cow;
use std::ffi::c_int;
use std::fmt::Display;
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use downright::ir::limits::MAX_TEXT_BYTES;

use super::Failure;

/// What a message calls an input.
pub fn name(path: &Path) -> Cow<'_, str> {
    if path == "-" { "<stdin>".into() } else { path.to_string_lossy() }
}

pub fn read(path: &Path) -> Result<Vec<u8>, Failure> {
    let bytes = if path == "-" {
        read_within_limit(io::stdin(), 0)
    } else {
        File::open(path).and_then(|file| read_within_limit(&file, file.metadata()?.len()))
    };
    bytes.map_err(|error| Failure::cannot("read", path, error))
}

/// A pipe or a device states no length, and may never end.
fn read_within_limit(input: impl Read, stated_length: u64) -> io::Result<Vec<u8>> {
    const LIMIT: u64 = MAX_TEXT_BYTES as u64;
    if stated_length < LIMIT {
        let mut bytes = Vec::with_capacity(stated_length as usize);
        if input.take(LIMIT).read_to_end(&mut bytes)? < MAX_TEXT_BYTES {
            return Ok(bytes);
        }
    }
    Err(io::Error::other("an input of 4 GiB or more is not supported"))
}

/// A file is replaced whole or not at all.
pub fn write(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    let written = match fs::metadata(path) {
        _ if path == "-" => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
        // A device or a pipe must stay what it is.
        Ok(existing) if !existing.is_file() => fs::write(path, bytes),
        _ => replace(&fs::canonicalize(path).unwrap_or_else(|_| path.to_owned()), bytes),
    };
    check_written(path, written)
}

/// Prints a report on standard output, in colour if that is wanted.
#[cfg(feature = "verify")]
pub fn print(report: &str) -> Result<(), Failure> {
    check_written(Path::new("-"), writeln!(anstream::stdout(), "{report}"))
}

/// Prints a line on standard error. If that fails there is nobody to tell, and the exit code must still be right.
pub fn say(message: impl Display) {
    _ = writeln!(anstream::stderr(), "{message}");
}

/// A reader that has gone, as `head` does, has had all that it wanted.
fn check_written(path: &Path, written: io::Result<()>) -> Result<(), Failure> {
    let path = if path == "-" { Path::new("<stdout>") } else { path };
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Failure::cannot("write", path, error)),
        _ => Ok(()),
    }
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let created = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder);
    // The error would name the temporary file, which means nothing to the user.
    let mut file = created.map_err(|error| error.kind())?;
    file.as_file_mut().write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

/// A write past the limit on a file's size then fails, and does not kill the process and strand a temporary file.
pub fn survive_file_size_limit() {
    extern "C" fn carry_on(_: c_int) {}
    // SAFETY: the handler does nothing. Unlike `SIG_IGN`, it is not handed down to the programs that this one starts.
    unsafe { libc::signal(libc::SIGXFSZ, carry_on as *const () as libc::sighandler_t) };
}
