//! Each built-in rule fires in some function, whose object is then proved.
//!
//! That function is the rule's own left side, or else one in `rare.ll`. A rule that fails this test is most likely
//! hidden by a better one, and should be deleted. `unreached.txt` has those that are kept all the same.

mod left_side;
mod witness;

use std::collections::BTreeSet;
use std::path::Path;

use downright::{Emit, Level, Options, Target, ValidateOptions, Verdict};
use downright_proofs::{BUILT_IN_FOLDER, Kind, Library, Rule, RuleFile};

use left_side::Use;

#[derive(Clone, Copy, Debug)]
struct Setting {
    target: Target,
    level: Level,
    features: &'static str,
}

impl Setting {
    fn all() -> impl Iterator<Item = Self> {
        let machines = [
            (Target::X86_64, ""),
            (Target::AArch64, ""),
            (Target::X86_64, "+sse4.2,+popcnt,+lzcnt,+bmi,+bmi2"),
            (Target::AArch64, "+lse"),
        ];
        let levels = |(target, features)| [Level::O0, Level::O2].map(|level| Self { target, level, features });
        machines.into_iter().flat_map(levels)
    }

    fn suits(self, rule: &Rule) -> bool {
        rule.target.is_none_or(|target| target == self.target)
            && (self.level == Level::O2 || !matches!(rule.kind, Kind::Rewrite { .. }))
    }

    fn attributes(self) -> String {
        format!("\"target-features\"=\"{}\"", self.features)
    }

    fn compile(self, text: &str, emit: Emit) -> Result<Vec<u8>, downright::Error> {
        let mut options = Options::default();
        (options.target, options.level, options.threads) = (Some(self.target), self.level, 1.try_into().ok());
        (options.emit, options.certify) = (emit, emit == Emit::Obj);
        downright::compile(text.as_bytes(), &options)
    }

    /// The kinds and names of the instances that fire. Not every target has every type.
    fn fired(self, text: &str) -> BTreeSet<String> {
        let report = String::from_utf8(self.compile(text, Emit::Rules).unwrap_or_default()).unwrap();
        let rows = report.lines().filter_map(|line| line.strip_prefix("fired"));
        rows.map(|row| Vec::from_iter(row.split_whitespace()).join(" ")).collect()
    }

    /// Why each function that is not proved is unknown.
    fn unproved(self, text: &str) -> Vec<String> {
        let mut options = ValidateOptions::default();
        (options.target, options.threads) = (Some(self.target), 1.try_into().ok());
        let report = downright::validate(text.as_bytes(), &self.compile(text, Emit::Obj).unwrap(), &options).unwrap();
        let flaws = report.findings().filter_map(|it| Some(format!("@{}: {}", it.name, it.flaw.as_ref()?.reason)));
        let flaws = Vec::from_iter(flaws);
        assert_ne!(report.verdict(), Verdict::Refuted, "{self:?}: {flaws:?}\n{text}");
        flaws
    }
}

fn row(rule: &Rule) -> String {
    format!("{} {}", rule.kind.keyword(), rule.name)
}

/// A module that is the rule's left side, and in which the rule fires.
fn firing(rule: &Rule) -> Option<(Setting, String)> {
    let settings = || Setting::all().filter(|setting| setting.suits(rule));
    // Only the legaliser's own code calls a step.
    witness::witnesses(rule).take_while(|_| rule.kind != Kind::Step).find_map(|quantities| {
        settings().flat_map(|setting| [(setting, Use::Store), (setting, Use::Return)]).find_map(|(setting, how)| {
            let text = left_side::module(rule, &quantities, how, &setting.attributes())?;
            setting.fired(&text).contains(&row(rule)).then_some((setting, text))
        })
    })
}

/// What fires in `rare.ll`, which must be proved.
fn fired_in_rare(setting: Setting) -> BTreeSet<String> {
    let mut parts = include_str!("rare.ll").split("\n; Only ");
    let (common, own) = (parts.next().unwrap(), parts.find(|part| part.starts_with(setting.target.name())).unwrap());
    let text = format!("{common}\n; {own}\nattributes #0 = {{ {} }}", setting.attributes());
    assert_eq!(setting.unproved(&text), [""; 0], "rare.ll, {setting:?}");
    setting.fired(&text)
}

#[test]
fn each_rule_fires_in_a_function_that_is_proved() {
    let library = Library::new(RuleFile::read_folder(Path::new(BUILT_IN_FOLDER)).unwrap()).unwrap();
    let rare = Vec::from_iter(Setting::all().map(|setting| (setting, fired_in_rare(setting))));
    let is_rare = |rule: &Rule| rare.iter().any(|(setting, fired)| setting.suits(rule) && fired.contains(&row(rule)));
    let excused = Vec::from_iter(include_str!("unreached.txt").lines());

    let mut faults = Vec::new();
    for instances in library.instances.chunk_by(|a, b| (a.file, &a.span) == (b.file, &b.span)) {
        let (first, rules) = (&instances[0], || instances.iter().map(|instance| &instance.rule));
        let path = library.files[first.file].path.strip_prefix(BUILT_IN_FOLDER).unwrap().display();
        let name = format!("{path} {}", first.rule.name.split('<').next().unwrap());
        let mut outcome = "never fires".to_owned();
        let is_proved = |(setting, text): (Setting, String)| {
            let flaws = setting.unproved(&text);
            outcome = format!("is not proved with {setting:?}: {flaws:?}\n{text}");
            flaws.is_empty()
        };
        if !(excused.contains(&&*name) || rules().any(is_rare) || rules().filter_map(firing).any(is_proved)) {
            faults.push(format!("{name} {outcome}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
