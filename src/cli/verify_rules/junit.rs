//! The results as JUnit XML: a suite for each file, and a case for each instance.

use downright_verify::gate::{Theorem, Verdict};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::report::Report;
use crate::cli::{Failure, rules};

fn failed(kind: NonSuccessKind, message: String, description: Option<String>) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(kind);
    status.set_message(message).set_description(description.unwrap_or_default());
    status
}

pub fn of(Report { library, findings, stale }: &Report) -> Result<String, Failure> {
    let mut suites: Vec<_> = library.files.iter().map(|file| TestSuite::new(file.path.to_string_lossy())).collect();
    let (mut facts, mut ledgers) = (TestSuite::new("facts"), TestSuite::new("ledgers"));
    for finding in *findings {
        let (name, verdict) = (finding.theorem.name(), &finding.verdict);
        let status = match verdict {
            Verdict::Proved => TestCaseStatus::success(),
            Verdict::Unknown { .. } => failed(NonSuccessKind::Error, format!("`{name}` {verdict}"), None),
            _ => failed(NonSuccessKind::Failure, format!("`{name}` {verdict}"), rules::values(verdict)),
        };
        let suite = if let Theorem::Rule(instance) = finding.theorem { &mut suites[instance.file] } else { &mut facts };
        let mut case = TestCase::new(name, status);
        case.set_classname(suite.name.clone()).set_time(finding.time.unwrap_or_default());
        suite.add_test_case(case);
    }
    for audit in *stale {
        let names = [&audit.missing[..], &audit.obsolete].concat().join("\n");
        let status = failed(NonSuccessKind::Failure, "the ledger is out of date".into(), Some(names));
        ledgers.add_test_case(TestCase::new(audit.path.to_string_lossy(), status));
    }
    let mut report = quick_junit::Report::new("downright verify-rules");
    report.add_test_suites(suites.into_iter().chain([facts, ledgers]).filter(|suite| suite.tests > 0));
    report.to_string().map_err(Failure::new)
}
