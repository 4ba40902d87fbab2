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

/// Proves that each function of the module `target` refines the one of its name in `source`. With no `target`, `source`
/// holds both: each `@src…` is checked against the `@tgt…` of the same suffix.
///
/// ```
/// let text = "define i8 @src(i8 %x) {\n  %y = mul i8 %x, 2\n  ret i8 %y\n}
///             define i8 @tgt(i8 %x) {\n  %y = shl nuw i8 %x, 1\n  ret i8 %y\n}";
/// let report = downright::validate_ir(text.as_bytes(), None, &Default::default())?;
/// assert_eq!(report.verdict(), downright::Verdict::Refuted);
/// # Ok::<(), downright::Refusal>(())
/// ```
pub fn validate_ir(source: &[u8], target: Option<&[u8]>, options: &Options) -> Result<Report, Refusal> {
    downright_verify::refine::modules(source, target, options)
}
