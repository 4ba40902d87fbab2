//! A report for people.

use std::cell::OnceCell;

use annotate_snippets::{Group, Level};
use downright::{Finding, Flaw, Report, Verdict};

use super::{Input, count};
use crate::cli::failure::{counted, list, quote, render};
use crate::cli::files;

pub struct Text<'t> {
    report: &'t Report,
    source: Input<'t>,
    lines: OnceCell<Vec<&'t [u8]>>,
}

impl<'t> Text<'t> {
    pub fn new(report: &'t Report, source: Input<'t>) -> Self {
        Self { report, source, lines: OnceCell::new() }
    }

    /// Each definition's verdict, then all that [`Text::brief`] says.
    pub fn whole(&self) -> String {
        let row = |finding: &Finding| format!("{:8} @{}\n", word(finding.verdict()), finding.name);
        let rows = String::from_iter(self.report.findings().map(row));
        format!("{rows}{}{}", if rows.is_empty() { "" } else { "\n" }, self.brief())
    }

    /// What is not proved, and the summary.
    pub fn brief(&self) -> String {
        let failed: Vec<_> =
            self.report.findings().filter_map(|finding| Some((finding, finding.flaw.as_ref()?))).collect();
        let alike = failed.chunk_by(|(a, x), (b, y)| x == y && a.source_differs == b.source_differs);
        let mut parts: Vec<_> = alike.map(|group| self.failure(group)).collect();
        parts.extend(self.report.rest.iter().map(|flaw| render(self.flaw("the rest of the object", flaw, flaw.line))));
        parts.push(self.summary());
        parts.join("\n\n")
    }

    /// One definition in full, and the names of those after it that have the very same flaw.
    fn failure(&self, group: &[(&Finding, &Flaw)]) -> String {
        let (finding, flaw) = group[0];
        let others = Vec::from_iter(group[1..].iter().map(|(other, _)| format!("@{}", other.name)));
        let help = "the object was compiled from another version of this function: compile it again";
        let group = self.flaw(&format!("`@{}`", finding.name), flaw, flaw.line.or(Some(finding.line)));
        let group = group.elements(list("likewise", &others).map(|note| Level::NOTE.message(note)));
        render(group.elements(finding.source_differs.then(|| Level::HELP.message(help))))
    }

    fn flaw(&self, subject: &str, flaw: &Flaw, line: Option<u32>) -> Group<'static> {
        let lines = self.lines.get_or_init(|| self.source.bytes.split(|&byte| byte == b'\n').collect());
        let line = line.and_then(|line| Some((line, *lines.get(line.checked_sub(1)? as usize)?)));
        let place = line.map(|(number, _)| format!(":{number}")).unwrap_or_default();
        let (path, verdict) = (files::name(self.source.path), word(Verdict::of(Some(flaw))));
        let title = printable(&format!("{path}{place}: {subject} is {verdict}: {}", flaw.reason));

        let width = flaw.values.iter().map(|(what, _)| what.chars().count()).max().unwrap_or(0);
        let code = flaw.instructions.iter().map(|(offset, text)| format!("{offset:#6x}  {text}"));
        let values = flaw.values.iter().map(|(what, value)| format!("{what:width$} = {value}"));
        Group::with_title(Level::ERROR.primary_title(title))
            .elements(line.map(|(number, text)| quote(number, text)))
            .elements(
                table("code", code).into_iter().chain(table("values", values)).map(|note| Level::NOTE.message(note)),
            )
    }

    fn summary(&self) -> String {
        let Report { functions, globals, rest, .. } = self.report;
        let counts = [Verdict::Proved, Verdict::Refuted, Verdict::Unknown]
            .map(|verdict| format!("{} {}", count(self.report, verdict), word(verdict)));
        let rest = rest.as_ref().map(|flaw| format!("; the rest of the object is {}", word(Verdict::of(Some(flaw)))));
        let (functions, globals) = (counted(functions.len(), "function"), counted(globals.len(), "global"));
        format!("{functions} and {globals}: {}{}", counts.join(", "), rest.unwrap_or_default())
    }
}

fn word(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Proved => "proved",
        Verdict::Refuted => "refuted",
        Verdict::Unknown => "unknown",
    }
}

fn table(heading: &str, rows: impl Iterator<Item = String>) -> Option<String> {
    let rows = String::from_iter(rows.map(|row| format!("\n  {}", printable(&row))));
    (!rows.is_empty()).then(|| format!("{heading}{rows}"))
}

/// A flaw may quote names from the object, whose control characters must not reach the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    fn a_refutation_shows_the_line_the_code_and_the_values() {
        let flaw = Flaw {
            line: Some(2),
            instructions: vec![(0, "lea eax, [rdi + 2]".into()), (3, "jmp \u{1b}[2J".into())],
            values: vec![("%x".into(), "0".into()), ("the result".into(), "2, not 1".into())],
            ..Flaw::refuted("the result differs")
        };
        let finding = |name: &str, flaw| Finding { name: name.into(), line: 1, flaw, source_differs: false };
        let unknown = || Some(Flaw::unknown("the certificate is damaged"));
        let report = Report {
            functions: vec![
                Finding { source_differs: true, ..finding("next", Some(flaw)) },
                finding("g", unknown()),
                finding("h", unknown()),
            ],
            globals: vec![finding("table", None)],
            rest: Some(Flaw::refuted("the stack is executable")),
            solver_calls: 1,
        };
        let source = Input { path: Path::new("in.ll"), bytes: b"define i32 @next(i32 %x) {\n  %y = add i32 %x, 1\n" };
        let text = Text::new(&report, source).whole();
        assert!(!text.contains("\u{1b}[2J"));
        insta::assert_snapshot!(anstream::adapter::strip_str(&text));
        insta::assert_snapshot!(format!("{:#}", super::super::json::of(&report)));
    }
}
