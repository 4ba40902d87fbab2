//! The results of a run, for people and for programs.

use std::cmp::Reverse;
use std::mem::discriminant;
use std::time::Duration;

use annotate_snippets::{AnnotationKind, Group, Level, Snippet};
use downright_proofs::Library;
use downright_verify::gate::{Counterexample, Finding, Reading, Theorem, Verdict};
use serde_json::{Value, json};

use super::ledgers::Audit;
use crate::cli::Status;
use crate::cli::failure::{MOST_NAMES, counted, list, render};

/// A proof that takes less than this is not worth a mention.
const SLOW: Duration = Duration::from_millis(500);

pub struct Report<'r> {
    pub library: &'r Library,
    pub findings: &'r [Finding<'r>],
    pub stale: &'r [Audit],
}

impl Report<'_> {
    /// How many theorems are proved, refuted, vacuous and unknown.
    fn counts(&self) -> [usize; 4] {
        let mut counts = [0; 4];
        for finding in self.findings {
            counts[match finding.verdict {
                Verdict::Proved => 0,
                Verdict::Refuted { .. } => 1,
                Verdict::Vacuous => 2,
                Verdict::Unknown { .. } => 3,
            }] += 1;
        }
        counts
    }

    pub fn status(&self) -> Status {
        match self.counts() {
            [_, refuted, _, _] if refuted > 0 => Status::Refuted,
            [_, _, vacuous, _] if vacuous > 0 || !self.stale.is_empty() => Status::BadInput,
            [_, _, _, unknown] if unknown > 0 => Status::Unknown,
            _ => Status::Done,
        }
    }

    pub fn text(&self) -> String {
        let failed: Vec<_> = self.findings.iter().filter(|finding| finding.verdict != Verdict::Proved).collect();
        let alike = |a: &&Finding, b: &&Finding| match (a.theorem, b.theorem) {
            (Theorem::Rule(x), Theorem::Rule(y)) => {
                (x.file, &x.span, discriminant(&a.verdict)) == (y.file, &y.span, discriminant(&b.verdict))
            }
            _ => false,
        };
        let failures = failed.chunk_by(alike).map(|group| self.failure(group[0], &group[1..]));
        let parts: Vec<_> = failures.chain(self.stale.iter().map(staleness)).chain([self.summary()]).collect();
        parts.join("\n\n")
    }

    /// One instance in full, and the names of the same rule's others that fail likewise.
    fn failure(&self, finding: &Finding, others: &[&Finding]) -> String {
        let name = finding.theorem.name();
        let (title, values) = match &finding.verdict {
            Verdict::Refuted { counterexample } => {
                (format!("`{name}` is refuted: {}", counterexample.failure), Some(values(counterexample)))
            }
            Verdict::Vacuous => (format!("`{name}` can never fire: its guard cannot hold"), None),
            Verdict::Unknown { reason } => (format!("`{name}` is unknown: {reason}"), None),
            Verdict::Proved => unreachable!("a proof is no failure"),
        };
        let mut group = Group::with_title(Level::ERROR.primary_title(title));
        if let Theorem::Rule(instance) = finding.theorem {
            let file = &self.library.files[instance.file];
            let source = Snippet::source(&file.text).path(file.path.to_string_lossy());
            group = group.element(source.annotation(AnnotationKind::Primary.span(instance.span.clone())));
        }
        let others = list("likewise", &Vec::from_iter(others.iter().map(|other| other.theorem.name())));
        render(group.elements(values.into_iter().chain(others).map(|note| Level::NOTE.message(note))))
    }

    fn summary(&self) -> String {
        let facts = self.findings.iter().filter(|finding| matches!(finding.theorem, Theorem::Fact(_))).count();
        let cached = self.findings.iter().filter(|finding| finding.time.is_none()).count();
        let [proved, refuted, vacuous, unknown] = self.counts();
        let unless_zero = |count: usize, text: String| if count == 0 { String::new() } else { text };
        format!(
            "{}{}: {proved} proved{}, {refuted} refuted, {unknown} unknown{}",
            counted(self.findings.len() - facts, "rule instance"),
            unless_zero(facts, format!(" and {}", counted(facts, "fact"))),
            unless_zero(cached, format!(" ({cached} from the cache)")),
            unless_zero(vacuous, format!(", {vacuous} that can never fire")),
        )
    }

    pub fn slowest(&self) -> Option<String> {
        let mut slow: Vec<_> = self.findings.iter().filter(|finding| finding.time >= Some(SLOW)).collect();
        slow.sort_by_key(|finding| Reverse(finding.time));
        let line = |finding: &&Finding| {
            let place = match finding.theorem {
                Theorem::Rule(instance) => {
                    format!("  {}:{}", self.library.files[instance.file].path.display(), self.library.line(instance))
                }
                Theorem::Fact(_) => String::new(),
            };
            format!("\n{:6.1} s  {}{place}", finding.time.unwrap_or_default().as_secs_f64(), finding.theorem.name())
        };
        (!slow.is_empty()).then(|| format!("slowest:{}", String::from_iter(slow.iter().take(MOST_NAMES).map(line))))
    }

    pub fn json(&self) -> Value {
        let (mut rules, mut facts) = (Vec::new(), Vec::new());
        for finding in self.findings {
            let mut row = json!(finding.verdict);
            row["name"] = json!(finding.theorem.name());
            row["cached"] = json!(finding.time.is_none());
            row["seconds"] = json!(finding.time.unwrap_or_default().as_secs_f64());
            match finding.theorem {
                Theorem::Rule(instance) => {
                    row["file"] = json!(self.library.files[instance.file].path.to_string_lossy());
                    row["line"] = json!(self.library.line(instance));
                    rules.push(row);
                }
                Theorem::Fact(_) => facts.push(row),
            }
        }
        let ledger = |audit: &Audit| json!({"file": audit.path.to_string_lossy(), "missing": audit.missing, "obsolete": audit.obsolete});
        let [proved, refuted, vacuous, unknown] = self.counts();
        json!({
            "rules": rules,
            "facts": facts,
            "stale_ledgers": Vec::from_iter(self.stale.iter().map(ledger)),
            "summary": {"proved": proved, "refuted": refuted, "vacuous": vacuous, "unknown": unknown},
        })
    }
}

fn values(Counterexample { inputs, outputs, .. }: &Counterexample) -> String {
    let width = inputs.iter().chain(outputs).map(|reading| reading.label.len()).max().unwrap_or(0);
    let section = |(heading, readings): (&str, &Vec<Reading>)| {
        let lines = readings.iter().map(|Reading { label, value }| format!("\n  {label:width$} = {value}"));
        (!readings.is_empty()).then(|| format!("{heading}{}", String::from_iter(lines)))
    };
    Vec::from_iter([("given", inputs), ("evaluation gives", outputs)].into_iter().filter_map(section)).join("\n")
}

fn staleness(audit: &Audit) -> String {
    let notes = [
        list("proved, but not recorded as they now stand", &audit.missing),
        list("recorded, but gone", &audit.obsolete),
    ];
    let help = format!("run `downright verify-rules --update {}`", audit.rules.display());
    let title = Level::ERROR.primary_title(format!("the ledger {} is out of date", audit.path.display()));
    render(
        title
            .elements(notes.into_iter().flatten().map(|note| Level::NOTE.message(note)))
            .element(Level::HELP.message(help)),
    )
}
