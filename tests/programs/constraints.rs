//! Random inline assembly that takes every liberty that its constraints give it.

use std::fmt::Write;

use downright::Target;
use fastrand::Rng;
use libtest_mimic::{Failed, Trial};

use crate::tools::{LEVELS, Workshop, run};

const SITES: usize = 150;
/// How many values are live across each site. Value `n` is `100 + n`, and output `n` gets `200 + n`.
const VALUES: usize = 6;

pub fn trials() -> Vec<Trial> {
    let trial = |target: Target| {
        let name = format!("constraints::{}", target.name());
        Trial::test(name.clone(), move || honours(&Workshop::new(&name, target)?))
    };
    Target::ALL.map(trial).into()
}

fn honours(shop: &Workshop) -> Result<(), Failed> {
    let mut random = Rng::with_seed(0);
    let mut module = "@seen = global [16 x i64] zeroinitializer\n@base = global i64 100\n".to_owned();
    module += "declare void @abort()\n";
    module += "define void @same(i64 %a, i64 %b) {\n%c = icmp eq i64 %a, %b\nbr i1 %c, label %yes, label %no\n";
    module += "yes:\nret void\nno:\ncall void @abort()\nunreachable\n}\n";
    let mut calls = String::new();
    for index in 0..SITES {
        writeln!(module, "define void @site{index}() {{\n{}ret void\n}}", site(&mut random, shop.target)?)?;
        writeln!(calls, "call void @site{index}()")?;
    }
    shop.write("in.ll", format!("{module}define i32 @main() {{\n{calls}ret i32 0\n}}\n"))?;
    for level in LEVELS {
        run(&mut shop.downright("in.ll", level, "out.o"))?;
        run(shop.link("lld", level).arg("out.o"))?;
        shop.execute(level)?;
    }
    Ok(())
}

/// The template writes its clobbers and early outputs, records its inputs in `@seen`, and writes its other outputs.
fn site(random: &mut Rng, target: Target) -> Result<String, Failed> {
    let on_x86 = target == Target::X86_64;
    let mut names = match target {
        Target::X86_64 => vec!["rax", "rcx", "rdx", "rdi", "r11", "rbx", "r12"],
        Target::AArch64 => vec!["x0", "x1", "x8", "x16", "x30", "x19", "x28"],
    };
    random.shuffle(&mut names);
    names.truncate(if random.bool() { 0 } else { 7 });
    let clobbers = names.split_off(names.len().saturating_sub(random.usize(..4)));
    let mut code =
        |random: &mut Rng| names.pop_if(|_| random.u8(..3) == 0).map_or("r".into(), |name| format!("{{{name}}}"));
    let set = |place: &str, value: usize| format!("mov {place}, {value}\\0A");

    let (outputs, mut constraints, mut inputs) = (random.usize(..5), Vec::new(), Vec::new());
    let (mut early, mut late) = (clobbers.iter().map(|name| set(name, 1)).collect::<String>(), String::new());
    let mut records = String::new();
    let pointer = outputs;
    let record = |operand: usize, slot: usize| match on_x86 {
        true => format!("mov [${pointer} + {}], ${operand}\\0A", 8 * slot),
        false => format!("str ${operand}, [${pointer}, {}]\\0A", 8 * slot),
    };
    for output in 0..outputs {
        let is_early = random.u8(..3) == 0;
        constraints.push(format!("={}{}", if is_early { "&" } else { "" }, code(random)));
        if random.u8(..3) == 0 {
            early += &record(output, inputs.len());
            inputs.push(output.to_string());
        }
        *(if is_early { &mut early } else { &mut late }) += &set(&format!("${output}"), 200 + output);
    }
    for _ in 0..random.usize(..5) {
        records += &record(pointer + 1 + inputs.len(), inputs.len());
        inputs.push(code(random));
    }
    let passed: Vec<_> = inputs.iter().map(|_| random.usize(..VALUES)).collect();
    constraints.extend(["r".to_owned()].into_iter().chain(inputs));
    constraints.extend(clobbers.iter().chain(&["memory"]).map(|name| format!("~{{{name}}}")));

    let mut body = "%base = load volatile i64, ptr @base\n".to_owned();
    (0..VALUES).try_for_each(|value| writeln!(body, "%v{value} = add i64 %base, {value}"))?;
    let ty = match outputs {
        0 => "void".to_owned(),
        1 => "i64".to_owned(),
        _ => format!("{{ {} }}", vec!["i64"; outputs].join(", ")),
    };
    let (result, dialect) = (["", "%out0 = ", "%all = "][outputs.min(2)], if on_x86 { "inteldialect" } else { "" });
    let arguments: String = passed.iter().map(|value| format!(", i64 %v{value}")).collect();
    let constraints = constraints.join(",");
    writeln!(
        body,
        "{result}call {ty} asm sideeffect {dialect} \"{early}{records}{late}\", \"{constraints}\"(ptr @seen{arguments})"
    )?;
    for output in (0..outputs).filter(|_| random.u8(..4) != 0) {
        if outputs > 1 {
            writeln!(body, "%out{output} = extractvalue {ty} %all, {output}")?;
        }
        writeln!(body, "call void @same(i64 %out{output}, i64 {})", 200 + output)?;
    }
    for (slot, value) in passed.iter().enumerate() {
        writeln!(body, "%seen{slot} = load i64, ptr getelementptr (i64, ptr @seen, i64 {slot})")?;
        writeln!(body, "call void @same(i64 %seen{slot}, i64 {})", 100 + value)?;
    }
    for value in (0..VALUES).filter(|_| random.bool()) {
        writeln!(body, "call void @same(i64 %v{value}, i64 {})", 100 + value)?;
    }
    Ok(body)
}
