//! A counterexample as a module that runs: one side's own, with a `@main` that sets the scene, and stand-ins for its
//! callees. Each prints what it is given, so the two sides' output shows how they differ.

use std::collections::BTreeSet;
use std::fmt::Write;

use downright_ir::semantics::Code;
use downright_ir::{Attribute, Convention, GlobalKind, Param, Signature, Type, print};

use super::scenario::{Input, Place, Scenario};
use super::stage::{Answer, Performance, SCRIBBLE};
use super::{Setting, show};
use crate::refine::{Both, Side, library};

const PRELUDE: &str = r#"
@replay.calls = internal global i64 0
@replay.format = private constant [9 x i8] c"%s %llx\0A\00"
"#;

struct Writer<'a> {
    code: Code<'a>,
    scenario: &'a Scenario,
    /// Definitions, and the body that is being written.
    globals: String,
    body: String,
    count: usize,
}

pub fn write(setting: &Setting, side: Side, scenario: &Scenario, runs: &Both<Performance>) -> String {
    let code = setting.codes[side];
    let mut writer = Writer { code, scenario, globals: PRELUDE.into(), body: String::new(), count: 0 };
    let mut replaced = BTreeSet::new();
    for global in code.module.globals.values() {
        let name = print::escaped(&global.name);
        match &global.kind {
            GlobalKind::Function { signature, defined: false, .. } if !library::is_reserved(&name) => {
                writer.stand_in(&name, signature, &runs[side].answers);
            }
            GlobalKind::Variable { initialiser, constant }
                if initialiser.is_none() || *constant && setting.is_supplied(global) =>
            {
                let (size, tls) = (
                    code.module.layout(global.ty).map_or(0, |layout| layout.size),
                    global.thread_local.map_or("", |_| "thread_local "),
                );
                writer.global(format!("@\"{name}\" = {tls}global [{size} x i8] zeroinitializer, align 64"));
            }
            _ => continue,
        }
        replaced.insert(name);
    }
    for (number, buffer) in scenario.buffers.iter().enumerate() {
        writer.global(format!(
            "@replay.buffer{number} = internal global [{} x i8] zeroinitializer, align 4096",
            buffer.size
        ));
    }
    for (function, declaration) in [("printf", "declare i32 @printf(ptr, ...)"), ("exit", "declare void @exit(i32)")] {
        if setting.modules.named(side, function.as_bytes()).is_none() {
            writer.global(declaration.into());
        }
    }
    writer.main(runs);
    let text = print::module(code.module);
    let is_replaced = |line: &&str| {
        let (head, rest) = line.split_once('@').unwrap_or_default();
        let name =
            rest.strip_prefix('"').map_or_else(|| rest.split(['(', ' ']).next(), |quoted| quoted.split('"').next());
        (head.is_empty() || head.starts_with("declare")) && name.is_some_and(|name| replaced.contains(name))
    };
    let kept = Vec::from_iter(text.lines().filter(|line| !is_replaced(line))).join("\n");
    format!("{}\n{}", kept.replace("@main(", "@replay.main("), writer.globals)
}

impl Writer<'_> {
    fn global(&mut self, text: String) {
        _ = writeln!(self.globals, "{text}");
    }

    fn line(&mut self, text: String) {
        _ = writeln!(self.body, "  {text}");
    }

    fn value(&mut self, definition: String) -> String {
        self.count += 1;
        self.line(format!("%v{} = {definition}", self.count));
        format!("%v{}", self.count)
    }

    fn define(&mut self, head: String) {
        let body = std::mem::take(&mut self.body);
        self.global(format!("\ndefine {head} {{\n{body}}}"));
    }

    fn spell(&self, ty: Type) -> String {
        self.code.module.types.display(ty).to_string()
    }

    fn convention(&self, signature: &Signature) -> &str {
        match signature.convention {
            Convention::C => "ccc",
            Convention::Fast => "fastcc",
            Convention::Cold => "coldcc",
            Convention::Other(name) => self.code.module.name(name),
        }
    }

    /// The attributes that say how a parameter is passed.
    fn passing(&self, param: &Param) -> String {
        let set = self.code.module.attributes(param.attrs);
        let pointee = set.pointee.map(|ty| format!("({})", self.spell(ty))).unwrap_or_default();
        let words = [
            (Attribute::ZEROEXT, "zeroext", ""),
            (Attribute::SIGNEXT, "signext", ""),
            (Attribute::BYVAL, "byval", &*pointee),
            (Attribute::SRET, "sret", &*pointee),
        ];
        words.iter().filter(|word| set.has(word.0)).map(|(_, word, rest)| format!(" {word}{rest}")).collect()
    }

    fn address(place: &Place, offset: u64) -> String {
        let base = match place {
            Place::Buffer(number) => format!("@replay.buffer{number}"),
            Place::Global(name) => format!("@\"{}\"", print::escaped(name)),
        };
        format!("getelementptr (i8, ptr {base}, i64 {})", offset as i64)
    }

    /// A constant that takes its scalars from `inputs`.
    fn constant(&self, ty: Type, inputs: &mut dyn Iterator<Item = Input>) -> String {
        let types = &self.code.module.types;
        let members = match (ty.lanes(), types.member_count(ty)) {
            (Some(lanes), _) => vec![ty.element(); lanes as usize],
            (_, Some(count)) => (0..count).filter_map(|at| types.member(ty, at)).collect(),
            _ => {
                return match inputs.next().unwrap_or(Input::Bits(0)) {
                    Input::Poison => "poison".into(),
                    Input::Pointer(number, offset) => Self::address(&Place::Buffer(number), offset),
                    Input::Bits(_) if ty.is_pointer() => "null".into(),
                    Input::Bits(bits) if ty.is_float() => format!("bitcast (i{} {bits} to {ty})", ty.bits()),
                    Input::Bits(bits) => show::signed(ty, bits).to_string(),
                };
            }
        };
        let members =
            Vec::from_iter(members.into_iter().map(|ty| format!("{} {}", self.spell(ty), self.constant(ty, inputs))))
                .join(", ");
        match types.struct_body(ty) {
            Some(body) if body.packed => format!("<{{ {members} }}>"),
            Some(_) => format!("{{ {members} }}"),
            None if ty.is_vector() => format!("<{members}>"),
            None => format!("[{members}]"),
        }
    }

    fn print_word(&mut self, label: &str, word: &str) {
        self.count += 1;
        let (text, name) = (print::escaped(label.as_bytes()), format!("@replay.label{}", self.count));
        self.global(format!("{name} = private constant [{} x i8] c\"{text}\\00\"", label.len() + 1));
        self.line(format!("call i32 (ptr, ...) @printf(ptr @replay.format, ptr {name}, i64 {word})"));
    }

    /// Prints a value in words of 64 bits, from the low end.
    fn print(&mut self, label: &str, ty: Type, value: &str) {
        let (types, whole) = (&self.code.module.types, self.spell(ty));
        if let Some(count) = types.member_count(ty).or(ty.lanes().map(u64::from)) {
            for at in 0..count {
                let part = self.value(if ty.is_vector() {
                    format!("extractelement {whole} {value}, i32 {at}")
                } else {
                    format!("extractvalue {whole} {value}, {at}")
                });
                self.print(label, types.member(ty, at).unwrap_or(ty.element()), &part);
            }
        } else if ty.is_scalar() {
            let (bits, wide) = (ty.bits(), ty.bits() + 64);
            let integer =
                self.value(format!("{} {ty} {value} to i{bits}", if ty.is_pointer() { "ptrtoint" } else { "bitcast" }));
            let integer = self.value(format!("zext i{bits} {integer} to i{wide}"));
            for low in (0..bits).step_by(64) {
                let shifted = self.value(format!("lshr i{wide} {integer}, {low}"));
                let word = self.value(format!("trunc i{wide} {shifted} to i64"));
                self.print_word(label, &word);
            }
        }
    }

    fn has(&self, place: &Place) -> bool {
        let Place::Global(name) = place else { return true };
        self.code.module.globals.values().any(|global| global.name == *name)
    }

    fn set_memory(&mut self, era: usize) {
        for ((_, place, offset), &input) in self.scenario.contents.iter().filter(|cell| cell.0.0 == era) {
            let ty = if matches!(input, Input::Pointer(..)) { Type::PTR } else { Type::I8 };
            if self.has(place) {
                self.line(format!(
                    "store {ty} {}, ptr {}, align 1",
                    self.constant(ty, &mut [input].into_iter()),
                    Self::address(place, *offset)
                ));
            }
        }
    }

    /// Defines a callee, which does on each call what the scenario had it do.
    fn stand_in(&mut self, name: &str, signature: &Signature, answers: &[Answer]) {
        let scripted = answers.iter().filter(|answer| !library::is_reserved(&answer.callee));
        let own = Vec::from_iter(scripted.enumerate().filter(|(_, answer)| answer.callee == name));
        let number = self.value("load i64, ptr @replay.calls".into());
        let next = self.value(format!("add i64 {number}, 1"));
        self.line(format!("store i64 {next}, ptr @replay.calls"));
        if own.iter().any(|(_, answer)| answer.is_traced) {
            self.print_word(&format!("@{name}: call"), &number);
            for (index, param) in signature.params.iter().enumerate() {
                self.print(&format!("@{name}: argument {}", index + 1), param.ty, &format!("%a{index}"));
            }
        }
        let cases = String::from_iter(own.iter().map(|(at, _)| format!(" i64 {at}, label %call{at}")));
        self.line(format!("switch i64 {number}, label %end [{cases} ]"));
        let result = signature.result.ty;
        for (at, answer) in own {
            _ = writeln!(self.body, "call{at}:");
            if let Some((era, written)) = &answer.scribbled {
                self.set_memory(*era);
                let written = written.iter().filter(|&&index| index < signature.params.len());
                written.for_each(|index| self.line(format!("store i8 {SCRIBBLE}, ptr %a{index}")));
            }
            self.line(match (answer.returns, result) {
                (false, _) => "br label %end".into(),
                (_, Type::VOID) => "ret void".into(),
                _ => format!(
                    "ret {} {}",
                    self.spell(result),
                    self.constant(result, &mut answer.reply.result.iter().copied())
                ),
            });
        }
        self.body += "end:\n  call void @exit(i32 0)\n  unreachable\n";
        let params = signature
            .params
            .iter()
            .enumerate()
            .map(|(index, param)| format!("{}{} %a{index}", self.spell(param.ty), self.passing(param)));
        let params = Vec::from_iter(params.chain(signature.fixed.map(|_| "...".into()))).join(", ");
        self.define(format!(
            "{}{} {} @\"{name}\"({params})",
            self.convention(signature),
            self.passing(&signature.result),
            self.spell(result)
        ));
    }

    fn main(&mut self, runs: &Both<Performance>) {
        let (code, signature) = (self.code, self.code.signature());
        self.set_memory(0);
        let argument = |(param, inputs): (&Param, &Vec<Input>)| {
            format!(
                "{}{} {}",
                self.spell(param.ty),
                self.passing(param),
                self.constant(param.ty, &mut inputs.iter().copied())
            )
        };
        let arguments = Vec::from_iter(signature.params.iter().zip(&self.scenario.arguments).map(argument)).join(", ");
        let global = &code.module.globals[code.function.id];
        let name = if *global.name == *b"main" { "replay.main".into() } else { print::escaped(&global.name) };
        let name = if global.unnamed { name } else { format!("\"{name}\"") };
        let call = format!("call {} {} @{name}({arguments})", self.convention(signature), self.spell(global.ty));
        match signature.result.ty {
            Type::VOID => self.line(call),
            ty => {
                let result = self.value(call);
                self.print("result", ty, &result);
            }
        }
        let snapshots =
            Side::BOTH.into_iter().filter_map(|side| runs[side].events.last()).flat_map(|event| &event.memory.objects);
        let touched =
            snapshots.flat_map(|(place, bytes)| bytes.iter().flatten().map(move |(&offset, _)| (place, offset)));
        for (place, offset) in BTreeSet::from_iter(touched) {
            if self.has(place) {
                let byte = self.value(format!("load i8, ptr {}", Self::address(place, offset)));
                self.print(&format!("at {}", show::pointer(place, offset)), Type::I8, &byte);
            }
        }
        self.line("ret i32 0".into());
        self.define("i32 @main()".into());
    }
}
