//! A scenario for people.

use downright_ir::semantics::Code;
use downright_ir::{Type, print};

use super::scenario::{Input, Place, Scenario};
use super::stage::Answer;

/// No more rows than this are shown of memory, or of calls.
const MAX_ROWS: usize = 16;

pub fn list(items: impl Iterator<Item = String>) -> String {
    let items = Vec::from_iter(items);
    if let [only] = &items[..] { only.clone() } else { format!("<{}>", items.join(", ")) }
}

pub fn pointer(place: &Place, offset: u64) -> String {
    let base = match place {
        Place::Buffer(number) => format!("buffer{number}"),
        Place::Global(name) => format!("@{}", print::escaped(name)),
    };
    if offset == 0 { base } else { format!("{base}{:+}", offset as i64) }
}

pub fn signed(ty: Type, bits: u128) -> i128 {
    let unused = 128 - ty.bits().min(128);
    (bits << unused) as i128 >> unused
}

pub fn bits(ty: Type, bits: u128) -> String {
    match ty {
        Type::I1 => (bits == 1).to_string(),
        Type::FLOAT => format!("{:?} ({bits:#x})", f32::from_bits(bits as u32)),
        Type::DOUBLE => format!("{:?} ({bits:#x})", f64::from_bits(bits as u64)),
        _ if ty.is_pointer() && bits == 0 => "null".into(),
        _ if ty.is_int() => signed(ty, bits).to_string(),
        _ => format!("{bits:#x}"),
    }
}

fn input(ty: Type, input: Input) -> String {
    match input {
        Input::Bits(value) => bits(ty, value),
        Input::Poison => "poison".into(),
        Input::Pointer(number, offset) => pointer(&Place::Buffer(number), offset),
    }
}

/// The arguments, the memory that was looked at, and what the source's callees did.
pub fn rows(code: Code, scenario: &Scenario, answers: &[Answer]) -> Vec<(String, String)> {
    let (mut rows, mut unnamed) = (Vec::new(), 0..);
    for (&param, inputs) in code.function.params.iter().zip(&scenario.arguments) {
        let name = code.function.annotations.value_names.get(&param).map(|name| print::escaped(name));
        let types = code.module.scalar_types(code.function[param].ty).into_iter().flatten();
        let name = name.unwrap_or_else(|| unnamed.next().unwrap_or(0).to_string());
        rows.push((format!("%{name}"), list(types.zip(inputs).map(|(ty, &own)| input(ty, own)))));
    }
    for (number, buffer) in
        scenario.buffers.iter().enumerate().filter(|(_, buffer)| buffer.is_small() || buffer.is_constant).take(MAX_ROWS)
    {
        rows.push((
            format!("buffer{number}"),
            format!("{} {}bytes", buffer.size, if buffer.is_constant { "constant " } else { "" }),
        ));
    }
    let cells = Vec::from_iter(&scenario.contents);
    let is_run = |(a, x): &(&(usize, Place, u64), &Input), (b, y): &(&(usize, Place, u64), &Input)| {
        (a.0, &a.1, a.2 + 1) == (b.0, &b.1, b.2) && matches!((x, y), (Input::Bits(_), Input::Bits(_)))
    };
    for run in cells.chunk_by(is_run).take(MAX_ROWS) {
        let (era, place, offset) = run[0].0;
        let when = if *era == 0 { String::new() } else { format!(" after rewrite {era}") };
        let cell = |&(_, &own): &(_, &Input)| {
            if let Input::Bits(byte) = own { format!("{byte:02x}") } else { input(Type::PTR, own) }
        };
        rows.push((
            format!("at {}{when}", pointer(place, *offset)),
            Vec::from_iter(run.iter().take(32).map(cell)).join(" "),
        ));
    }
    for answer in answers.iter().take(MAX_ROWS) {
        let gives = list(answer.types.iter().zip(&answer.reply.result).map(|(&ty, &own)| input(ty, own)));
        let rewrite = answer
            .scribbled
            .as_ref()
            .map(|(era, _)| format!(", and makes rewrite {era} of memory"))
            .unwrap_or_default();
        let outcome = match (answer.returns, answer.types.is_empty()) {
            (false, _) => "does not return".into(),
            (_, true) => format!("returns{rewrite}"),
            _ => format!("returns {gives}{rewrite}"),
        };
        rows.push((format!("@{}", answer.callee), outcome));
    }
    rows
}
