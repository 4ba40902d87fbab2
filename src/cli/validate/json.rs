//! A report for programs.

use downright::{Finding, Flaw, Report, Verdict};
use serde_json::{Value, json};

use super::count;

pub fn of(report: &Report) -> Value {
    json!({
        "verdict": report.verdict(),
        "functions": Vec::from_iter(report.functions.iter().map(row)),
        "globals": Vec::from_iter(report.globals.iter().map(row)),
        "rest": report.rest.as_ref().map(|flaw| outcome(Some(flaw))),
        "summary": {
            "proved": count(report, Verdict::Proved),
            "refuted": count(report, Verdict::Refuted),
            "unknown": count(report, Verdict::Unknown),
            "solver_calls": report.solver_calls,
        },
    })
}

fn row(finding: &Finding) -> Value {
    let mut row = outcome(finding.flaw.as_ref());
    row["name"] = json!(finding.name);
    row["line"] =
        json!(finding.flaw.as_ref().and_then(|flaw| flaw.line).or((finding.line > 0).then_some(finding.line)));
    if finding.source_differs {
        row["source_differs"] = json!(true);
    }
    row
}

fn outcome(flaw: Option<&Flaw>) -> Value {
    let verdict = Verdict::of(flaw);
    let Some(Flaw { reason, line, instructions, values, .. }) = flaw else { return json!({"verdict": verdict}) };
    let instructions =
        Vec::from_iter(instructions.iter().map(|(offset, text)| json!({"offset": offset, "text": text})));
    let values = Vec::from_iter(values.iter().map(|(what, value)| json!({"what": what, "value": value})));
    json!({"verdict": verdict, "reason": reason, "line": line, "instructions": instructions, "values": values})
}
