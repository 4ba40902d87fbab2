//! From the text of rule files to typed instances. `docs/rules.md` describes the language.

mod declaration;
mod expressions;
mod instructions;
mod lexer;
mod rule;
mod syntax;
mod trees;

use std::collections::HashSet;
use std::ops::Range;
use std::path::PathBuf;

use crate::{Instance, RuleFile};
use declaration::{Declaration, Keyword, Scope};

const MAX_FILE_MEBIBYTES: usize = 1;
/// Reading stops at so many, since each takes a pass over its file to show.
const MAX_FAULTS: usize = 100;

type Span = Range<usize>;

/// A fault in a rule file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}:{line}: {message}", path.display())]
pub struct Diagnostic {
    /// An index into the files that were given.
    pub file: usize,
    pub path: PathBuf,
    pub line: usize,
    /// The bytes at fault.
    pub span: Range<usize>,
    pub message: String,
}

/// A [`Diagnostic`] that does not yet know its file.
struct Fault {
    span: Span,
    message: String,
}

type Checked<T> = Result<T, Fault>;

fn fault<T>(span: &Span, message: impl Into<String>) -> Checked<T> {
    Err(Fault { span: span.clone(), message: message.into() })
}

pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    1 + text.as_bytes()[..offset].iter().filter(|&&byte| byte == b'\n').count()
}

pub(crate) fn vocabulary(files: &[RuleFile]) -> String {
    let (mut general, mut targeted) = (String::new(), String::new());
    for RuleFile { text, .. } in files {
        let declarations = Declaration::split(text).into_iter().flatten();
        for declaration in declarations.filter(|it| matches!(it.keyword, Keyword::Set | Keyword::Class)) {
            let words = &text[declaration.span];
            match declaration.target {
                Some(target) => targeted += &format!("target {}\n{words}\n", target.name()),
                None => general += &format!("{words}\n"),
            }
        }
    }
    general + &targeted
}

/// The files are a user's if they come with the `vocabulary` of the built-in ones.
pub(crate) fn read(files: &[RuleFile], vocabulary: Option<&str>) -> Result<Vec<Instance>, Vec<Diagnostic>> {
    let mut faults = Vec::new();
    let mut declarations = Vec::new();
    for (index, file) in files.iter().enumerate() {
        if file.text.len() > MAX_FILE_MEBIBYTES << 20 {
            let message = format!("a rule file may have at most {MAX_FILE_MEBIBYTES} MiB");
            faults.push((index, Fault { span: 0..0, message }));
            continue;
        }
        for declaration in Declaration::split(&file.text) {
            match declaration {
                // A step means what its left side says, so one that took a built-in one's name could mean anything.
                Ok(Declaration { keyword: Keyword::Step, span, .. }) if vocabulary.is_some() => {
                    faults.push((index, Fault { span, message: "only a built-in rule can be a `step`".into() }));
                }
                Ok(declaration) => declarations.push((index, declaration)),
                Err(fault) => faults.push((index, fault)),
            }
        }
    }

    let (mut scope, mut instances, mut names) = (Scope::default(), Vec::new(), HashSet::new());
    let mut known = Vec::from_iter(Declaration::split(vocabulary.unwrap_or_default()).into_iter().flatten());
    known.sort_by_key(|declaration| declaration.keyword.stage());
    for declaration in known {
        let outcome = scope.declare(&declaration, &mut |_, _, _| Ok(()));
        assert!(outcome.is_ok(), "the vocabulary comes from files that were read");
    }
    declarations.sort_by_key(|(_, declaration)| declaration.keyword.stage());
    for (file, declaration) in &declarations {
        if faults.len() >= MAX_FAULTS {
            break;
        }
        let outcome = scope.declare(declaration, &mut |scope, name, tokens| {
            let rule = rule::check(scope, declaration, name, tokens)?;
            if !names.insert((rule.target, rule.name.clone())) {
                return fault(&declaration.span, format!("there is already a rule named `{}`", rule.name));
            }
            let text = tokens.iter().map(|token| &*token.text).collect::<Vec<_>>().join(" ");
            instances.push(Instance { rule, file: *file, span: declaration.span.clone(), text });
            Ok(())
        });
        faults.extend(outcome.err().map(|fault| (*file, fault)));
    }

    if faults.is_empty() {
        return Ok(instances);
    }
    faults.sort_by_key(|(file, fault)| (*file, fault.span.start));
    let locate = |(file, Fault { span, message }): (usize, Fault)| {
        let RuleFile { path, text, .. } = &files[file];
        Diagnostic { file, path: path.clone(), line: line_at(text, span.start), span, message }
    };
    Err(faults.into_iter().take(MAX_FAULTS).map(locate).collect())
}
