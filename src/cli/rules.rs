//! The `--rules` option, and how a rule that is not proved is shown.

use std::mem::discriminant;
use std::path::PathBuf;

use annotate_snippets::{AnnotationKind, Group, Level, Snippet};
#[cfg(feature = "verify")]
use downright::{Counterexample, Reading, RuleVerdict};
use downright::{Objection, Rejection, RuleFile, Rules, RulesError, Unproved};

use super::failure::{list, render};
use super::{Failure, Status};

#[derive(clap::Args)]
pub struct RuleFiles {
    /// More rules, which must all be proved. May be repeated
    #[arg(long = "rules", value_name = "FILE.rules")]
    paths: Vec<PathBuf>,
}

impl RuleFiles {
    pub fn load(&self) -> Result<Rules, Failure> {
        if self.paths.is_empty() {
            return Ok(Rules::default());
        }
        #[cfg(feature = "verify")]
        let admit = Unproved::prove;
        #[cfg(not(feature = "verify"))]
        let admit = Unproved::trust_ledgers;
        Unproved::read(&self.paths).and_then(admit).map_err(|error| match error {
            RulesError::Malformed { files, diagnostics } => Failure::in_rules(&files, &diagnostics),
            RulesError::Rejected { files, rejections } => {
                Failure::shown(explain(&files, &rejections).join("\n\n"), status(&rejections))
            }
            _ => Failure::new(error),
        })
    }
}

fn status(rejections: &[Rejection]) -> Status {
    let each = rejections.iter().map(|rejection| match rejection.objection {
        #[cfg(feature = "verify")]
        Objection::Verdict(RuleVerdict::Refuted { .. }) => Status::Refuted,
        #[cfg(feature = "verify")]
        Objection::Verdict(RuleVerdict::Unknown { .. }) => Status::Unknown,
        _ => Status::BadInput,
    });
    each.min_by_key(|&status| status as u8).unwrap_or(Status::Done)
}

/// For each rule one instance in full, and the names of its others that fail likewise.
pub fn explain(files: &[RuleFile], rejections: &[Rejection]) -> Vec<String> {
    let kind = |rejection: &Rejection| match &rejection.objection {
        #[cfg(feature = "verify")]
        Objection::Verdict(verdict) => Some(discriminant(verdict)),
        #[cfg(not(feature = "verify"))]
        objection @ Objection::NotInLedger => Some(discriminant(objection)),
        _ => None,
    };
    let show = |alike: &[Rejection]| {
        let (first, file) = (&alike[0], &files[alike[0].file]);
        let source = Snippet::source(&file.text).path(file.path.to_string_lossy());
        let group = Group::with_title(Level::ERROR.primary_title(first.to_string()))
            .element(source.annotation(AnnotationKind::Primary.span(first.span.clone())));
        let detail = match &first.objection {
            Objection::NotInLedger => Some(Level::HELP.message(format!(
                "run `downright verify-rules --update {}` with a build that has Z3",
                file.path.display()
            ))),
            #[cfg(feature = "verify")]
            Objection::Verdict(verdict) => values(verdict).map(|values| Level::NOTE.message(values)),
            _ => None,
        };
        let others = list("likewise", &Vec::from_iter(alike[1..].iter().map(|other| other.name.clone())));
        render(group.elements(detail).elements(others.map(|others| Level::NOTE.message(others))))
    };
    rejections.chunk_by(|a, b| (a.file, &a.span, kind(a)) == (b.file, &b.span, kind(b))).map(show).collect()
}

/// The table of a counterexample.
#[cfg(feature = "verify")]
pub fn values(verdict: &RuleVerdict) -> Option<String> {
    let RuleVerdict::Refuted { counterexample: Counterexample { inputs, outputs, .. } } = verdict else { return None };
    let width = inputs.iter().chain(outputs).map(|reading| reading.label.len()).max().unwrap_or(0);
    let section = |(heading, readings): (&str, &Vec<Reading>)| {
        let lines = readings.iter().map(|Reading { label, value }| format!("\n  {label:width$} = {value}"));
        (!readings.is_empty()).then(|| format!("{heading}{}", String::from_iter(lines)))
    };
    let sections = [("given", inputs), ("evaluation gives", outputs)].into_iter().filter_map(section);
    Some(Vec::from_iter(sections).join("\n"))
}
