//! One run of a program, in the notation of `clang -###`.

use std::ffi::{OsStr, OsString};
use std::fmt::{self, Display};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{fs, io};

use crate::cli::Failure;

/// The bytes that take a backslash between quotes.
const ESCAPED: &[u8] = b"\"\\$";

#[derive(Debug, PartialEq, Eq)]
pub struct Job {
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
}

impl Job {
    /// The job that `text` starts with, if it does, and the text after it. A word may hold a line break.
    pub fn parse(mut text: &[u8]) -> Option<(Self, &[u8])> {
        let mut words = Vec::new();
        while let Some(quoted) = text.strip_prefix(b" \"") {
            let (mut word, mut bytes) = (Vec::new(), quoted.iter());
            loop {
                match *bytes.next()? {
                    b'"' => break,
                    b'\\' => word.push(*bytes.next()?),
                    byte => word.push(byte),
                }
            }
            words.push(OsString::from_vec(word));
            text = bytes.as_slice();
        }
        let mut words = words.into_iter();
        Some((Self { program: words.next()?.into(), arguments: words.collect() }, text.strip_prefix(b"\n")?))
    }

    pub fn run(&self, output: Option<&Path>, scratch: &Path) -> Result<(), Failure> {
        let status = match Command::new(&self.program).args(&self.arguments).status() {
            Err(error) if error.kind() == io::ErrorKind::ArgumentListTooLong => self.run_with_response_file(scratch),
            status => status,
        };
        match status.map_err(|error| Failure::cannot("run", &self.program, error))? {
            status if status.success() => Ok(()),
            status => {
                // A program that fails removes its output, but one that is killed leaves half of it for make to trust.
                if let Some(output) = output.filter(|output| status.code().is_none() && output.is_file()) {
                    _ = fs::remove_file(output);
                }
                Err(Failure::new(format!("{} failed, with {status}", self.program.display())))
            }
        }
    }

    fn run_with_response_file(&self, scratch: &Path) -> io::Result<ExitStatus> {
        let path = scratch.join("arguments");
        fs::write(&path, Vec::from_iter(self.arguments.iter().map(|word| quoted(word))).join(&b'\n'))?;
        Command::new(&self.program).arg(OsString::from_iter(["@".as_ref(), path.as_os_str()])).status()
    }
}

fn quoted(word: &OsStr) -> Vec<u8> {
    let escaped =
        word.as_bytes().iter().flat_map(|&byte| ESCAPED.contains(&byte).then_some(b'\\').into_iter().chain([byte]));
    [b'"'].into_iter().chain(escaped).chain([b'"']).collect()
}

/// As `clang -v` shows it. CMake and libtool read the libraries of a link from this.
impl Display for Job {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, " {}", String::from_utf8_lossy(&quoted(self.program.as_os_str())))?;
        self.arguments.iter().try_for_each(|word| {
            let is_plain = !word.as_bytes().iter().any(|byte| *byte == b' ' || ESCAPED.contains(byte));
            let shown = if is_plain { word.as_bytes().to_vec() } else { quoted(word) };
            write!(out, " {}", String::from_utf8_lossy(&shown))
        })
    }
}
