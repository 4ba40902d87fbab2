//! Bad and unsupported input gives an error with its line and cause, and never a panic.

use downright_ir::{print, read};
use quickcheck::{Gen, QuickCheck};

use crate::data_files;

/// `errors.txt` holds one module in each paragraph.
#[test]
fn each_error_has_its_line_and_cause() {
    let report = include_str!("errors.txt").split("\n\n").map(|text| {
        let error = read(text.as_bytes()).err().unwrap_or_else(|| panic!("accepted:\n{text}"));
        format!("{}\n    {error}\n", text.lines().nth(error.line as usize - 1).unwrap().trim())
    });
    insta::assert_snapshot!(report.collect::<String>());
}

#[test]
fn deep_nesting_is_refused_before_the_stack_runs_out() {
    let around = |open: &str, middle: &str, close: &str| [&open.repeat(20_000), middle, &close.repeat(20_000)].concat();
    let chain: String = (0..20_000).map(|level| format!("%t{level} = type {{ %t{} }}\n", level + 1)).collect();
    let doubling: String =
        (0..60).map(|level| format!("%t{} = type [1 x {{ %t{level}, %t{level} }}]\n", level + 1)).collect();
    for (text, cause) in [
        (format!("@x = external global {}", around("[1 x ", "i8", "]")), "deep"),
        (format!("@x = external global {}", around("void (", "i8", ")*")), "deep"),
        (format!("@x = global {}", around("i8 add (i8 1, ", "i8 1", ")")), "deep"),
        (format!("{chain}%t20000 = type {{}}"), "deep"),
        (format!("%t0 = type i8\n{doubling}"), "so long"),
    ] {
        let error = read(text.as_bytes()).unwrap_err();
        assert!(error.message.contains(cause), "{error}");
    }
}

#[test]
fn short_text_cannot_stand_for_huge_things() {
    let load = |ty: &str| format!("define void @f(ptr %p) {{\n%v = load {ty}, ptr %p\nret void\n}}");
    let sum = (0..4).fold("ptrtoint (ptr @x to i64)".to_owned(), |term, _| format!("add (i64 {term}, i64 {term})"));
    let grouped = |group: &str, uses| format!("attributes #0 = {{ {group} }}\ndeclare void @f(){}", " #0".repeat(uses));
    let aliases: String = (0..200).map(|step| format!("@a{} = alias i8, ptr @a{step}\n", step + 1)).collect();
    for (text, cause) in [
        (load("[1026 x i65472]"), "more than 1048576 members"),
        (load("[129 x <8191 x i8>]"), "more than 1048576 members"),
        (load("<8191 x i129>"), "a vector of more than 1048576 bits"),
        (format!("@x = global <8191 x i64> splat (i64 {sum})"), "more than 65536 terms"),
        (grouped("\"key\"", 257), "so large a group"),
        (grouped(&format!("\"{}\"", "k".repeat(65_537)), 1), "so large a group"),
        (format!("@a0 = global i8 0\n{aliases}"), "fewer than 200 steps"),
    ] {
        let error = read(text.as_bytes()).unwrap_err();
        assert!(error.message.contains(cause), "{error}");
    }
    for text in [load("[1024 x i65472]"), load("<8191 x i128>"), grouped("\"key\"", 256)] {
        crate::read(&text);
    }
}

/// Replaces, repeats or drops words and bytes of a good file, by choices that quickcheck can shrink.
fn damage(text: &str, edits: &[(u16, u16, u8)]) -> Vec<u8> {
    let mut words: Vec<Vec<u8>> = text.split_inclusive([' ', '\n', ',', '(', ')']).map(Into::into).collect();
    for &(at, from, kind) in edits.iter().take(2) {
        let (at, from) = (usize::from(at) % words.len(), usize::from(from) % words.len());
        // A word of the same sort often leaves the syntax whole, and so reaches the check.
        let alike = (from..words.len()).chain(0..from).find(|&other| words[other].first() == words[at].first());
        match kind % 8 {
            0 => words[at].clear(),
            1 => words[at] = words[from].clone(),
            2 => words[at].insert(0, from as u8),
            3 => words[at].truncate(from % 4),
            _ => words[at] = words[alike.unwrap_or(at)].clone(),
        }
    }
    words.concat()
}

#[test]
fn damaged_text_never_panics() {
    fn is_refused_or_reads_back(file: usize, edits: Vec<(u16, u16, u8)>) -> bool {
        let files: Vec<_> = ["same", "rewritten"].into_iter().flat_map(data_files).collect();
        let text = damage(&files[file % files.len()].1, &edits);
        match read(&text) {
            Ok(module) => read(print::module(&module).as_bytes()).is_ok(),
            Err(error) => (1..=text.split(|&byte| byte == b'\n').count()).contains(&(error.line as usize)),
        }
    }
    let generator = Gen::from_size_and_seed(3, 1);
    QuickCheck::new()
        .rng(generator)
        .min_tests_passed(1)
        .tests(2000)
        .quickcheck(is_refused_or_reads_back as fn(_, _) -> _);
}
