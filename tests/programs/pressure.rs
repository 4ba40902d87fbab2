//! Random tangles of blocks that keep more values live than there are registers. LLVM's build of each is the judge.

use std::fmt::Write;

use downright::Target;
use fastrand::Rng;
use libtest_mimic::{Failed, Trial};

use crate::tools::{LEVELS, Workshop, run};

const FUNCTIONS: usize = 40;
/// Value `n` of any list has type `n % 3`.
const TYPES: [&str; 3] = ["i64", "i32", "double"];

pub fn trials() -> Vec<Trial> {
    let trial = |target: Target| {
        let name = format!("pressure::{}", target.name());
        Trial::test(name.clone(), move || agrees(&Workshop::new(&name, target)?))
    };
    Target::ALL.map(trial).into()
}

fn agrees(shop: &Workshop) -> Result<(), Failed> {
    let seeds = std::env::var("DOWNRIGHT_SEEDS").map_or(Ok(1), |seeds| seeds.parse())?;
    for seed in 0..seeds {
        shop.write("in.ll", module(&mut Rng::with_seed(seed))?)?;
        run(&mut shop.llc("in.ll", "O0", "llc.o"))?;
        run(shop.link("lld", "llc").arg("llc.o"))?;
        let expected = shop.execute("llc")?;
        for level in LEVELS {
            run(&mut shop.downright("in.ll", level, "out.o"))?;
            run(shop.link("lld", level).arg("out.o"))?;
            if shop.execute(level)? != expected {
                return Err(format!("seed {seed} prints something else at -{level}").into());
            }
        }
    }
    Ok(())
}

fn module(random: &mut Rng) -> Result<String, Failed> {
    let mut text = r#"@format = constant [5 x i8] c"%lx\0A\00"
        @pointer = global ptr @mix
        declare i32 @printf(ptr, ...)
        define i64 @mix(i64 %a, i32 %b, double %c, i64 %d, i32 %e, double %f) {
          %difference = fsub double %c, %f
          %bits = bitcast double %difference to i64
          %narrow = sub i32 %b, %e
          %wide = zext i32 %narrow to i64
          %product = mul i64 %a, 7
          %one = sub i64 %product, %d
          %two = xor i64 %wide, %bits
          %sum = add i64 %one, %two
          ret i64 %sum
        }
        "#
    .to_owned();
    let mut calls = String::new();
    for index in 0..FUNCTIONS {
        let mut maker = Maker { random, text: String::new(), values: Vec::new(), made: 0 };
        maker.body()?;
        writeln!(text, "define i64 @f{index}(i64 %a, i32 %b, double %c) {{\n{}}}", maker.text)?;
        writeln!(calls, "%r{index} = call i64 @f{index}(i64 {}, i32 {index}, double 3.0)", random.i64(..))?;
        writeln!(calls, "call i32 (ptr, ...) @printf(ptr @format, i64 %r{index})")?;
    }
    Ok(format!("{text}define i32 @main() {{\n{calls}ret i32 0\n}}\n"))
}

struct Maker<'r> {
    random: &'r mut Rng,
    text: String,
    /// What may be used here. Each turn through a block hands the last few on to the next.
    values: Vec<String>,
    made: usize,
}

impl Maker<'_> {
    fn make(&mut self, instruction: String) -> String {
        self.made += 1;
        self.text += &format!("%v{} = {instruction}\n", self.made);
        format!("%v{}", self.made)
    }

    fn pick(&mut self, kind: usize) -> String {
        match (self.random.u8(..12), kind) {
            (0, 0) => self.random.i64(..).to_string(),
            (0, 1) => self.random.i32(..).to_string(),
            _ => self.values[3 * self.random.usize(..self.values.len() / 3) + kind].clone(),
        }
    }

    /// Floats stay whole numbers, so that none is a NaN.
    fn compute(&mut self, kind: usize) -> String {
        let (ty, a, b) = (TYPES[kind], self.pick(kind), self.pick(kind));
        let instruction = match (kind, self.random.u8(..8)) {
            (2, 0..4) => format!("fsub double {a}, {b}"),
            (2, _) => format!("sitofp i32 {} to double", self.pick(1)),
            (_, 0) => format!("shl {ty} {a}, {}", self.make(format!("and {ty} {b}, 15"))),
            (_, 1) => format!("urem {ty} {a}, {}", self.make(format!("or {ty} {b}, 65537"))),
            (_, 2) => {
                let [less, other] = [self.make(format!("icmp slt {ty} {a}, {b}")), self.pick(kind)];
                format!("select i1 {less}, {ty} {other}, {ty} {b}")
            }
            (0, 3) => {
                let arguments: Vec<_> = (0..6).map(|n| format!("{} {}", TYPES[n % 3], self.pick(n % 3))).collect();
                let callee =
                    if self.random.bool() { self.make("load ptr, ptr @pointer".into()) } else { "@mix".into() };
                format!("call i64 {callee}({})", arguments.join(", "))
            }
            (0, 4) => format!("{} i32 {} to i64", ["zext", "sext"][self.random.usize(..2)], self.pick(1)),
            (1, 4) => format!("trunc i64 {} to i32", self.pick(0)),
            _ => format!("{} {ty} {a}, {b}", ["add", "sub", "xor", "mul"][self.random.usize(..4)]),
        };
        self.make(instruction)
    }

    /// Any block may go on to any other, until the turns run out.
    fn body(&mut self) -> std::fmt::Result {
        let (blocks, passed, fixed) =
            (self.random.usize(1..8), 3 * self.random.usize(1..14), 3 * self.random.usize(..10));
        self.text += "entry:\n";
        self.values = ["%a", "%b", "%c"].map(String::from).into();
        for _ in 0..(fixed + passed) / 3 {
            let row = [0, 1, 2].map(|kind| self.compute(kind));
            self.values.extend(row);
        }
        let mut incoming = vec![Vec::new(); blocks + 1];
        incoming[0].push(("entry".to_owned(), "60".to_owned(), self.values.split_off(3 + fixed)));
        self.text += "br label %b0\n";
        for block in 0..blocks {
            writeln!(self.text, "b{block}:\nphis {block};")?;
            self.values.extend((0..passed).map(|index| format!("%p{block}.{index}")));
            for _ in 0..self.random.usize(..8) {
                let index = 3 + fixed + self.random.usize(..passed);
                self.values[index] = self.compute(index % 3);
            }
            let [a, b, c] = [0, 1, 1].map(|kind| self.pick(kind));
            let tests = [format!("icmp slt i64 {a}, 0"), format!("icmp ult i32 {b}, {c}")].map(|test| self.make(test));
            let condition = self.make(format!("{} i1 {}", ["and", "or", "xor"][block % 3], tests.join(", ")));
            let turns = self.make(format!("sub i32 %turns{block}, 1"));
            let is_over = self.make(format!("icmp eq i32 {turns}, 0"));
            let targets = [blocks, self.random.usize(..blocks), (block + 1) % blocks];
            writeln!(self.text, "br i1 {is_over}, label %e{block}.0, label %on{block}")?;
            writeln!(self.text, "on{block}:\nbr i1 {condition}, label %e{block}.1, label %e{block}.2")?;
            for (edge, target) in targets.into_iter().enumerate() {
                writeln!(self.text, "e{block}.{edge}:\nbr label %b{target}")?;
                let mut arguments = self.values[3 + fixed..].to_vec();
                for _ in 0..self.random.usize(..passed) {
                    let (index, row) = (self.random.usize(..passed), self.random.usize(..passed / 3));
                    match self.random.u8(..4) {
                        0 => arguments[index] = self.pick(index % 3),
                        _ => arguments.swap(index, 3 * row + index % 3),
                    }
                }
                incoming[target].push((format!("e{block}.{edge}"), turns.clone(), arguments));
            }
            self.values.truncate(3 + fixed);
        }

        writeln!(self.text, "b{blocks}:\nphis {blocks};")?;
        self.values.extend((0..passed).map(|index| format!("%p{blocks}.{index}")));
        let mut sum = "0".to_owned();
        for row in std::mem::take(&mut self.values).chunks(3) {
            let [a, b, c] = row else { unreachable!("values come in threes") };
            sum = self.make(format!("call i64 @mix(i64 {sum}, i32 {b}, double {c}, i64 {a}, i32 0, double 0.0)"));
        }
        writeln!(self.text, "ret i64 {sum}")?;
        for (block, edges) in incoming.iter().enumerate() {
            let list = |value: &dyn Fn(&String, &[String]) -> String| {
                let pairs =
                    edges.iter().map(|(from, turns, arguments)| format!("[{}, %{from}]", value(turns, arguments)));
                pairs.collect::<Vec<_>>().join(", ")
            };
            let mut phis = format!("%turns{block} = phi i32 {}\n", list(&|turns, _| turns.clone()));
            for index in 0..passed {
                let operands = list(&|_, arguments| arguments[index].clone());
                writeln!(phis, "%p{block}.{index} = phi {} {operands}", TYPES[index % 3])?;
            }
            self.text = self.text.replace(&format!("phis {block};"), &phis);
        }
        Ok(())
    }
}
