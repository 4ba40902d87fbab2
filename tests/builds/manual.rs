//! The commands in the README and the manual work, and print what their pages show.
//!
//! Each page gets a folder, with `examples` and the files of `projects/manual` in it, and its blocks are taken in order.
//!
//! | A block marked | Is |
//! |---|---|
//! | `sh` | Run line by line, and each must succeed |
//! | `console` | Run, where a line starts with `$ `. The other lines must be the output |
//! | `LANGUAGE NAME` | Written to the file `NAME` |

use std::fs;
use std::path::Path;

use crate::shell::{Shell, assert_has};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// These take minutes, and would build or test the checkout itself.
const NOT_RUN: [&str; 3] = ["scripts/", "cargo bench", "cargo install"];
/// Its commands need projects, which `systems.rs` has.
const TESTED_ELSEWHERE: &str = "builds.md";
/// This is there to be refuted.
const EXITS_WITH_1: &str = "downright validate pair.ll";

/// Output that a page shows without its command: the page, how the block starts, and the command.
const QUOTED: [(&str, &str, &str); 4] = [
    ("README.md", "tenth:", "downright compile tenth.ll --target x86_64 --emit asm -o -"),
    ("README.md", "error: `halve`", "downright verify-rules wrong.rules"),
    ("refinement.md", "error: pair.ll", "downright validate pair.ll"),
    ("validation.md", "proved ", "downright validate prog.ll prog.o"),
];

/// Each fenced block, with what follows its opening fence.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

/// What a terminal would show. One shell runs all the commands, so that `$?` works.
fn transcript(shell: &Shell, block: &str) -> String {
    let shown = |command: &str| format!("status=$?; cat <<'PROMPT'\n$ {command}\nPROMPT\n(exit $status)\n{command}\n");
    let commands = block.lines().filter_map(|line| line.strip_prefix("$ "));
    let output = shell.run(&format!("set +e\n{}true", String::from_iter(commands.map(shown))));
    // A busy machine makes the gate list its slowest proofs.
    let is_timing = |line: &&str| line.starts_with("slowest:") || line.get(6..10) == Some(" s  ");
    output.split_inclusive('\n').filter(|line| !is_timing(line)).collect()
}

/// Gives the number of blocks that it checked.
fn follow(path: &Path) -> usize {
    let (page, name, shell) = (fs::read_to_string(path).unwrap(), path.file_name().unwrap(), Shell::new());
    shell.run(&format!(
        "cp -r $PROJECTS/manual/* '{ROOT}/examples' .; cp '{ROOT}/tests/validate/data/sample.ll' prog.ll"
    ));
    let mut checked = 0;
    for (mark, block) in blocks(&page) {
        match mark.split_once(' ') {
            Some((_, file)) => shell.write(file, block),
            None if mark == "console" => assert_eq!(transcript(&shell, block), block, "in {name:?}"),
            None if mark == "sh" => {
                for line in block.lines().filter(|line| !NOT_RUN.iter().any(|start| line.starts_with(start))) {
                    let line = line.replace("cargo run --release --", "downright");
                    shell.exits(line.starts_with(EXITS_WITH_1).into(), &line);
                }
            }
            None => continue,
        }
        checked += 1;
    }
    for (_, start, command) in QUOTED.into_iter().filter(|quoted| quoted.0 == name) {
        let block = blocks(&page).find(|(_, block)| block.starts_with(start));
        assert_has(
            &transcript(&shell, &format!("$ {command}")),
            block.unwrap_or_else(|| panic!("no `{start}` in {name:?}")).1,
        );
    }
    checked
}

#[test]
fn the_commands_do_what_their_pages_say() {
    let pages = fs::read_dir(format!("{ROOT}/docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|page| page.extension().is_some_and(|it| it == "md") && !page.ends_with(TESTED_ELSEWHERE));
    let checked: usize = pages.chain([Path::new(ROOT).join("README.md")]).map(|page| follow(&page)).sum();
    assert!(checked >= 10, "only {checked} blocks were found");
}
