//! Runs commands, and tells what they used.

use std::error::Error;
use std::process::{Command, Stdio};
use std::time::Duration;

use wait4::Wait4;

pub const REPEATS: usize = 5;

/// The exit code of a validation that leaves a function unknown. It has done all its work, so it is timed.
const SOME_UNKNOWN: i32 = 3;

pub type Fallible<T> = Result<T, Box<dyn Error>>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Usage {
    pub cpu: Duration,
    pub peak_bytes: u64,
}

/// What a command prints, if it succeeds.
pub fn output(command: &mut Command) -> Fallible<Vec<u8>> {
    let done = command.stderr(Stdio::inherit()).output().map_err(|error| format!("{command:?}: {error}"))?;
    if done.status.success() { Ok(done.stdout) } else { Err(format!("{command:?}: {}", done.status).into()) }
}

fn usage(command: &mut Command) -> Fallible<Usage> {
    let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    let done = child.map_err(|error| format!("{command:?}: {error}"))?.wait4()?;
    if !matches!(done.status.code(), Some(0 | SOME_UNKNOWN)) {
        return Err(format!("{command:?}: {}", done.status).into());
    }
    Ok(Usage { cpu: done.rusage.utime + done.rusage.stime, peak_bytes: done.rusage.maxrss })
}

/// The best run of each. They take turns, so that all meet the same noise.
pub fn best<const N: usize>(mut commands: [Command; N]) -> Fallible<[Usage; N]> {
    let mut best = [Usage { cpu: Duration::MAX, peak_bytes: 0 }; N];
    for _ in 0..REPEATS {
        for (command, best) in commands.iter_mut().zip(&mut best) {
            *best = usage(command)?.min(*best);
        }
    }
    Ok(best)
}
