//! The meaning that proofs give to each operation and intrinsic is LLVM's.

mod case;
mod coverage;
mod folder;
mod machine;
mod ours;
mod tools;
mod values;

use downright::Target;
use downright::ir::semantics::Halt;
use downright::ir::{Flags, Op, Type, semantics};

use case::{Case, lanes};
use machine::Harness;
use ours::Semantics;
use values::Row;

const FOLDED: &str = include_str!("cases/folded.txt");
const RUN: &str = include_str!("cases/run.txt");
const X86_64: &str = include_str!("cases/x86_64.txt");
const AARCH64: &str = include_str!("cases/aarch64.txt");

/// The first disagreement on each case.
#[derive(Default)]
struct Disagreements(Vec<String>);

impl Disagreements {
    fn add(&mut self, case: &Case, row: &Row, theirs: &Row, ours: Result<Row, Halt>) {
        let show = |row: &Row| {
            Vec::from_iter(row.iter().map(|lane| lane.map_or("poison".into(), |bits| format!("{bits:x}")))).join(" ")
        };
        let ours = ours.map_or_else(|halt| halt.to_string(), |ours| show(&ours));
        self.0.push(format!("{}\n  on {}: LLVM gives {}, and we {ours}", case.text, show(row), show(theirs)));
    }

    /// Tells whether the semantics models the case.
    fn compare(&mut self, case: &Case, semantics: &Semantics, rows: &[Row], theirs: &[Row]) -> bool {
        let is_modelled = |row| !matches!(semantics.run(row), Err(Halt::Unmodelled(_)));
        if !rows.iter().take(1).all(is_modelled) {
            return false;
        }
        if let Some((row, theirs)) =
            rows.iter().zip(theirs).find(|(row, theirs)| semantics.allows(row, theirs) != Ok(true))
        {
            self.add(case, row, theirs, semantics.run(row));
        }
        true
    }

    fn assert_none(self, rows: &[Vec<Row>]) {
        println!("{} cases, {} rows", rows.len(), rows.iter().map(Vec::len).sum::<usize>());
        assert!(self.0.is_empty(), "{} cases disagree:\n{}", self.0.len(), self.0.join("\n"));
    }
}

#[test]
fn the_constant_folder_agrees() {
    let cases = case::read(FOLDED);
    let mut rows = Vec::from_iter(cases.iter().map(|case| values::rows(&case.operands, case.takes_poison)));
    let (module, mut disagreements) = (ours::defined(&cases, Target::X86_64), Disagreements::default());
    for (index, folded) in folder::fold(&cases, &rows).into_iter().enumerate() {
        let (case, rows, count) = (&cases[index], &mut rows[index], folded.len());
        let theirs: Vec<Row>;
        (*rows, theirs) = rows.drain(..).zip(folded).filter_map(|(row, theirs)| Some((row, theirs?))).unzip();
        assert!(2 * rows.len() > count, "LLVM folds only {} of {count} rows of {}", rows.len(), case.text);
        let is_modelled = disagreements.compare(case, &Semantics::new(&module, index, case), rows, &theirs);
        assert!(is_modelled, "{} is not modelled", case.text);
    }
    disagreements.assert_none(&rows);
}

fn is_nan(ty: Type, bits: Option<u128>) -> bool {
    let operand = (ty, bits.unwrap());
    ty.is_float() && semantics::fold(Op::FUno, Flags::empty(), Type::I1, &[operand; 2]) == Some(Some(1))
}

/// A definition that calls a library cannot be interpreted, so it is compiled, and any NaN will then do for another.
fn check_by_running(file: &str, target: Target, features: &str) {
    let cases = case::read(file);
    let rows = Vec::from_iter(cases.iter().map(|case| values::rows(&case.operands, false)));
    let harness = Harness::new(&cases, target, features);
    let (theirs, compiled) = (harness.by_llvm(&rows), harness.by_downright(&rows));
    let (modules, mut disagreements) =
        ([ours::module(&cases), ours::defined(&cases, target)], Disagreements::default());
    for (index, case) in cases.iter().enumerate() {
        let mut is_defined = false;
        for module in &modules {
            let semantics = Semantics::new(module, index, case);
            let mut theirs = theirs[index].clone();
            for (row, theirs) in rows[index].iter().zip(&mut theirs).filter(|_| case.is_partial) {
                let ours = semantics.run(row).unwrap_or_default();
                theirs.iter_mut().zip(ours).for_each(|(theirs, ours)| *theirs = ours.and(*theirs));
            }
            is_defined = disagreements.compare(case, &semantics, &rows[index], &theirs);
        }
        let differs = |&row: &usize| {
            let mut pairs = lanes(&case.results).zip(theirs[index][row].iter().zip(&compiled[index][row]));
            pairs.any(|(ty, (&theirs, &ours))| theirs != ours && !(is_nan(ty, theirs) && is_nan(ty, ours)))
        };
        if let Some(row) = (0..rows[index].len()).filter(|_| !is_defined).find(differs) {
            disagreements.add(case, &rows[index][row], &theirs[index][row], Ok(compiled[index][row].clone()));
        }
    }
    disagreements.assert_none(&rows);
}

#[test]
fn llvms_code_agrees_on_x86_64() {
    check_by_running(&[RUN, X86_64].concat(), Target::X86_64, "+avx2,+bmi,+bmi2,+crc32,+pclmul");
}

#[test]
fn llvms_code_agrees_on_aarch64() {
    check_by_running(&[RUN, AARCH64].concat(), Target::AArch64, "+neon,+crc,+aes,+outline-atomics");
}
