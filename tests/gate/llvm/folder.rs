//! LLVM's constant folder.

use downright::ir::{FloatFormat, Type};

use super::case::{Case, OPERANDS, lanes, map_words};
use super::tools::opt;
use super::values::{Row, mask};

const SINK: &str = "store volatile ";

/// For each case, the result for each of its rows, unless LLVM leaves that one unfolded.
pub fn fold(cases: &[Case], rows: &[Vec<Row>]) -> Vec<Vec<Option<Row>>> {
    let mut text = String::new();
    for (index, (case, rows)) in cases.iter().zip(rows).enumerate() {
        let code = case.theirs_by_lane(|_, lane| format!("{SINK}{lane}, ptr %sink\n"));
        text += &format!("define void @case{index}(ptr %sink) {{\n");
        for (number, row) in rows.iter().enumerate() {
            let mut bits = row.iter().copied();
            let constants = Vec::from_iter(case.operands.iter().map(|&ty| constant(ty, &mut bits)));
            text += &map_words(&code, |word| match OPERANDS.iter().position(|&name| name == word) {
                Some(operand) => Some(constants[operand].clone()),
                None => (word.starts_with('%') && word != "%sink").then(|| format!("{word}.{number}")),
            });
        }
        text += "ret void\n}\n";
    }
    let folded = opt("instsimplify", &text);
    let mut stored = folded.lines().filter_map(|line| line.trim_start().strip_prefix(SINK)?.split([' ', ',']).nth(1));
    let mut lane = |ty: Type| match stored.next().unwrap() {
        "poison" => Some(None),
        truth @ ("true" | "false") => Some(Some(u128::from(truth == "true"))),
        number => Some(Some(number.parse::<i128>().ok()? as u128 & mask(ty))),
    };
    let results = |(case, rows): (&Case, &Vec<Row>)| {
        rows.iter().map(|_| Vec::from_iter(lanes(&case.results).map(&mut lane)).into_iter().collect()).collect()
    };
    cases.iter().zip(rows).map(results).collect()
}

fn constant(ty: Type, bits: &mut dyn Iterator<Item = Option<u128>>) -> String {
    if let Some(count) = ty.lanes() {
        let lanes = (0..count).map(|_| format!("{} {}", ty.element(), constant(ty.element(), bits)));
        return format!("<{}>", Vec::from_iter(lanes).join(", "));
    }
    match (bits.next().unwrap(), ty.float_format()) {
        (None, _) => "poison".into(),
        (Some(bits), None) => bits.to_string(),
        (Some(bits), Some(FloatFormat::Double)) => format!("0x{bits:016X}"),
        (Some(bits), Some(_)) => format!("bitcast (i{} {bits} to {ty})", ty.bits()),
    }
}
