//! Tests of the `downright` binary as people use it. `README.md` in this folder says how to add one.

mod case;
mod command_line;
mod constraints;
mod large;
mod listing;
mod pressure;
mod signatures;
mod tools;

use libtest_mimic::Arguments;

fn main() {
    let trials = [
        case::trials(),
        command_line::trials(),
        constraints::trials(),
        large::trials(),
        listing::trials(),
        pressure::trials(),
        signatures::trials(),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials.into_iter().flatten().collect()).exit();
}
