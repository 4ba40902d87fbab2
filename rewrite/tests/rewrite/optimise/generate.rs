//! Random programs in the style of a front end: every variable is in memory, and control goes anywhere.

use std::fmt::Write;

use quickcheck::Gen;

const BLOCKS: u32 = 16;

const PRELUDE: &str = "
@global = global [4 x i32] zeroinitializer
declare void @observe(i32)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
define void @f(i32 %input, ptr %shared) {
%fuel = alloca i32
%pair = alloca [2 x i32]
%array = alloca [4 x i32]
%exit = alloca i32
%a = alloca i32
%b = alloca i32
%second = getelementptr i32, ptr %pair, i64 1
call void @llvm.memset.p0.i64(ptr %pair, i8 0, i64 8, i1 false)
call void @llvm.memset.p0.i64(ptr %array, i8 0, i64 16, i1 false)
store i32 0, ptr %exit
store i32 %input, ptr %a
store i32 3, ptr %b
store i32 6, ptr %fuel
br label %b0
";

struct Generator {
    random: Gen,
    text: String,
    values: u32,
}

pub fn program(seed: u64) -> String {
    let mut generator = Generator { random: Gen::from_size_and_seed(100, seed), text: PRELUDE.into(), values: 0 };
    (0..BLOCKS).for_each(|block| generator.block(block));
    generator.line(format!("b{BLOCKS}:"));
    for variable in ["%a", "%b", "%pair", "%second", "%array", "@global"] {
        let value = generator.value(format!("load i32, ptr {variable}"));
        generator.line(format!("call void @observe(i32 {value})"));
    }
    generator.text + "ret void\n}\n"
}

impl Generator {
    fn below(&mut self, bound: u32) -> u32 {
        *self.random.choose(&Vec::from_iter(0..bound)).unwrap()
    }

    fn pick(&mut self, words: &'static str) -> &'static str {
        self.random.choose(&words.split('|').collect::<Vec<_>>()).unwrap()
    }

    fn line(&mut self, line: String) {
        writeln!(self.text, "{line}").unwrap();
    }

    fn value(&mut self, definition: String) -> String {
        self.values += 1;
        self.line(format!("%v{} = {definition}", self.values));
        format!("%v{}", self.values)
    }

    fn block(&mut self, block: u32) {
        self.line(format!("b{block}:"));
        // Blocks that only switch on a variable invite threading.
        let kind = if block == 0 { 0 } else { self.below(7) };
        for _ in 0..if matches!(kind, 2..=4) { 0 } else { 1 + self.below(4) } {
            self.statement();
        }
        let [first, second, third] = [(); 3].map(|()| BLOCKS.min(block + 1 + self.below(3)));
        let terminator = match kind {
            0 => format!("br i1 {}, label %b{first}, label %b{second}", self.condition(2)),
            1 => {
                let old = self.value("load i32, ptr %fuel".into());
                let new = self.value(format!("sub i32 {old}, 1"));
                self.line(format!("store i32 {new}, ptr %fuel"));
                let more = self.value(format!("icmp sgt i32 {new}, 0"));
                format!("br i1 {more}, label %b{}, label %b{first}", self.below(block + 1))
            }
            2..=4 => {
                let exit = self.value("load i32, ptr %exit".into());
                format!("switch i32 {exit}, label %b{first} [ i32 0, label %b{second} i32 1, label %b{third} ]")
            }
            _ => {
                let (exit, bit) = (self.below(3), 1 << self.below(4));
                let masked = self.value(format!("and i32 %input, {bit}"));
                let condition = self.value(format!("icmp eq i32 {masked}, 0"));
                format!("store i32 {exit}, ptr %exit\nbr i1 {condition}, label %b{first}, label %b{second}")
            }
        };
        self.line(terminator);
    }

    fn statement(&mut self) {
        let value = self.expression(3);
        let statement = match self.below(10) {
            0 | 1 => format!("call void @observe(i32 {value})"),
            2 => {
                let sides = self.pick("%pair, ptr %array|%array, ptr %pair|@global, ptr %pair|%pair, ptr %shared");
                format!("call void @llvm.memcpy.p0.p0.i64(ptr {sides}, i64 8, i1 false)")
            }
            _ => format!("store i32 {value}, ptr {}", self.place()),
        };
        self.line(statement);
    }

    fn place(&mut self) -> String {
        if self.below(3) > 0 {
            return self.pick("%a|%a|%b|%b|%pair|%second|%shared|@global").into();
        }
        let (base, any, step) = (self.pick("%array|@global|%shared"), self.expression(0), self.below(2));
        let bit = self.value(format!("and i32 {any}, 1"));
        let index = self.value(format!("add nsw i32 {bit}, {step}"));
        self.value(format!("getelementptr inbounds i32, ptr {base}, i32 {index}"))
    }

    fn condition(&mut self, depth: u32) -> String {
        let (left, right) = (self.expression(depth), self.expression(depth.min(1)));
        let predicate = self.pick("eq|ne|eq|ne|ult|ule|ugt|slt|sle|sge");
        self.value(format!("icmp {predicate} i32 {left}, {right}"))
    }

    fn expression(&mut self, depth: u32) -> String {
        let definition = match self.below(if depth == 0 { 3 } else { 12 }) {
            0 => return self.pick("0|1|1|2|8|-1|255|24|2147483647|%input|%input").into(),
            1 | 2 => format!("load i32, ptr {}", self.place()),
            3 => format!("zext i1 {} to i32", self.condition(depth - 1)),
            4 => {
                let (wide, narrow) = (self.expression(depth - 1), self.pick("i8|i16"));
                let value = self.value(format!("trunc i32 {wide} to {narrow}"));
                format!("{} {narrow} {value} to i32", self.pick("zext|sext"))
            }
            5 => format!("select i1 {}, i32 {}, i32 {}", self.condition(0), self.expression(1), self.expression(0)),
            6 => format!("{} i32 {}, {}", self.pick("shl|lshr|ashr"), self.expression(depth - 1), self.pick("1|8|24")),
            _ => {
                let op = self.pick("add|add|add nsw|sub|sub|sub nsw|mul|and|and|or|or|xor|xor|udiv");
                format!("{op} i32 {}, {}", self.expression(depth - 1), self.expression(depth - 1))
            }
        };
        self.value(definition)
    }
}
