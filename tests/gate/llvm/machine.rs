//! Compiles cases, and runs them on the processor or under qemu.

use std::fs;
use std::process::Command;

use downright::{Level, Options, Target};
use tempfile::TempDir;

use super::case::{Case, OPERANDS, lanes};
use super::tools::{opt, run};
use super::values::{Row, mask};

/// A module that has `driver.c`'s table of cases.
pub struct Harness<'c> {
    cases: &'c [Case],
    target: Target,
    text: String,
}

impl<'c> Harness<'c> {
    pub fn new(cases: &'c [Case], target: Target, features: &str) -> Self {
        let table = Vec::from_iter((0..cases.len()).map(|index| format!("ptr @case{index}"))).join(", ");
        let mut text = format!("target triple = \"{}-unknown-linux-gnu\"\n", target.name());
        text += &format!("@cases = constant [{} x ptr] [{table}]\n", cases.len());
        text += &format!("attributes #0 = {{ \"target-features\"=\"{features}\" }}\n");
        for (index, case) in cases.iter().enumerate() {
            let store = |lane, value: &str| {
                format!("%to{lane} = getelementptr i128, ptr %results, i64 {lane}\nstore {value}, ptr %to{lane}\n")
            };
            let (loads, code) = (loads(case), case.theirs_by_lane(store));
            text +=
                &format!("define void @case{index}(ptr %operands, ptr %results) #0 {{\n{loads}{code}ret void\n}}\n");
        }
        Self { cases, target, text: opt("verify", &text) }
    }

    pub fn by_llvm(&self, rows: &[Vec<Row>]) -> Vec<Vec<Row>> {
        let arguments = ["-O1", "-filetype=obj", "-relocation-model=pic"];
        self.run(&run(Command::new("llc-22").args(arguments), self.text.as_bytes()), rows)
    }

    pub fn by_downright(&self, rows: &[Vec<Row>]) -> Vec<Vec<Row>> {
        let mut options = Options::default();
        options.level = Level::O2;
        self.run(&downright::compile(self.text.as_bytes(), &options).unwrap(), rows)
    }

    fn run(&self, object: &[u8], rows: &[Vec<Row>]) -> Vec<Vec<Row>> {
        let (folder, name) = (TempDir::new().unwrap(), self.target.name());
        fs::write(folder.path().join("cases.o"), object).unwrap();
        let mut link = Command::new(format!("{name}-linux-gnu-gcc"));
        link.current_dir(&folder).args(["cases.o", "-xc", "-", "-lm", "-o", "cases"]);
        run(&mut link, include_bytes!("driver.c"));

        let mut input = Vec::new();
        for (index, (case, rows)) in self.cases.iter().zip(rows).enumerate() {
            for row in rows {
                let head = [index, row.len(), lanes(&case.results).count()].map(|number| number as u128);
                input.extend(head.iter().chain(row.iter().flatten()).flat_map(|lane| lane.to_le_bytes()));
            }
        }
        let emulator = [format!("qemu-{name}"), "-L".into(), format!("/usr/{name}-linux-gnu")];
        let emulator = if name == std::env::consts::ARCH { &[][..] } else { &emulator };
        let output = run(Command::new("timeout").current_dir(&folder).arg("120").args(emulator).arg("./cases"), &input);
        let mut output = output.as_chunks().0.iter().map(|&lane| u128::from_le_bytes(lane));
        let results = |(case, rows): (&Case, &Vec<Row>)| {
            rows.iter()
                .map(|_| lanes(&case.results).map(|ty| Some(output.next().unwrap() & mask(ty))).collect())
                .collect()
        };
        self.cases.iter().zip(rows).map(results).collect()
    }
}

fn loads(case: &Case) -> String {
    let (mut code, mut count) = (String::new(), 0);
    for (&ty, name) in case.operands.iter().zip(OPERANDS) {
        let (element, mut vector) = (ty.element(), "poison".to_owned());
        for lane in 0..ty.lanes().unwrap_or(1) {
            code += &format!("%from{count} = getelementptr i128, ptr %operands, i64 {count}\n");
            code += &format!("%given{count} = load {element}, ptr %from{count}\n");
            let mut value = format!("%given{count}");
            if ty.is_vector() {
                code += &format!("%vector{count} = insertelement {ty} {vector}, {element} {value}, i32 {lane}\n");
                value = format!("%vector{count}");
            }
            (vector, count) = (value, count + 1);
        }
        code += &format!("{name} = bitcast {ty} {vector} to {ty}\n");
    }
    code
}
