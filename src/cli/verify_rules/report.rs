//! The results of a run, for people and for programs.

use std::cmp::Reverse;
use std::time::Duration;

use annotate_snippets::{Group, Level};
use downright::{Objection, Rejection};
use downright_proofs::Library;
use downright_verify::gate::{Finding, Theorem, Verdict};
use serde_json::{Value, json};

use super::ledgers::Audit;
use crate::cli::failure::{MOST_NAMES, counted, list, render};
use crate::cli::{Status, rules};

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
        let (mut rejections, mut facts) = (Vec::new(), Vec::new());
        for Finding { theorem, verdict, .. } in self.findings.iter().filter(|it| it.verdict != Verdict::Proved) {
            let name = theorem.name();
            if let Theorem::Rule(instance) = theorem {
                let (file, line, span) = (instance.file, self.library.line(instance), instance.span.clone());
                rejections.push(Rejection { name, file, line, span, objection: Objection::Verdict(verdict.clone()) });
            } else {
                let title = Group::with_title(Level::ERROR.primary_title(format!("`{name}` {verdict}")));
                facts.push(render(title.elements(rules::values(verdict).map(|note| Level::NOTE.message(note)))));
            }
        }
        let failures = rules::explain(&self.library.files, &rejections).into_iter().chain(facts);
        let parts: Vec<_> = failures.chain(self.stale.iter().map(staleness)).chain([self.summary()]).collect();
        parts.join("\n\n")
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

    /// Its name, and where it was written.
    pub fn title(&self, theorem: Theorem) -> String {
        let Theorem::Rule(instance) = theorem else { return theorem.name() };
        format!(
            "{}  {}:{}",
            theorem.name(),
            self.library.files[instance.file].path.display(),
            self.library.line(instance)
        )
    }

    pub fn slowest(&self) -> Option<String> {
        let mut slow: Vec<_> = self.findings.iter().filter(|finding| finding.time >= Some(SLOW)).collect();
        slow.sort_by_key(|finding| Reverse(finding.time));
        let line = |finding: &&Finding| {
            format!("\n{:6.1} s  {}", finding.time.unwrap_or_default().as_secs_f64(), self.title(finding.theorem))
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
