//! From a module's text and an object to verdicts, without running the compiler.

use downright_ir::{Source, Transcript};
use downright_verify::validate::{self, Options, Refusal, Report};

use crate::{pipeline, rules, triple};

/// Proves that an object, compiled with [`certify`](crate::Options::certify) set, does what a module's text says.
pub fn validate(text: &[u8], object: &[u8], options: &Options) -> Result<Report, Refusal> {
    validate_source(&pipeline::open(text)?, object, options)
}

pub(crate) fn validate_source(source: &Source, object: &[u8], options: &Options) -> Result<Report, Refusal> {
    let wanted = options.target.map(Ok).or_else(|| triple::named_by(source.module())).transpose();
    let wanted = wanted.map_err(|error| source.explain(error))?;
    match (validate::object(source, object, wanted, rules::built_in, options), source.transcript()) {
        (Ok(report), Some(transcript)) => Ok(without_lines(report, transcript)),
        (Err(Refusal::Source(error)), _) => Err(source.explain(error).into()),
        (outcome, _) => outcome,
    }
}

/// Bitcode has no lines, so each reason quotes its instruction instead.
fn without_lines(mut report: Report, transcript: &Transcript) -> Report {
    let findings = report.functions.iter_mut().chain(&mut report.globals);
    let flaws = findings.filter_map(|finding| {
        finding.line = 0;
        finding.flaw.as_mut()
    });
    for flaw in flaws.chain(&mut report.rest) {
        if let Some(instruction) = flaw.line.take().and_then(|line| transcript.instruction(line)) {
            flaw.reason = format!("{}, at `{instruction}`", flaw.reason);
        }
    }
    report
}
