//! `downright completions`.

use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Command, Failure, Status, files};

/// Print a script that completes this program's arguments
#[derive(clap::Args)]
#[command(after_help = "For bash: source <(downright completions bash)")]
pub struct Arguments {
    /// The shell that is to run it
    shell: Shell,
}

pub fn run(arguments: &Arguments) -> Result<Status, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut Command::command(), "downright", &mut script);
    files::write(Path::new("-"), &script).map(|()| Status::Done)
}
