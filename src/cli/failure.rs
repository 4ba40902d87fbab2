//! Why a command could not do its work.

use std::fmt::{self, Display};
use std::path::Path;

use annotate_snippets::{Annotation, Group, Level, Renderer, Snippet};
use downright::ir::{Error, Source, is_bitcode};
use downright_proofs::{Diagnostic, RuleFile};

use super::Status;

const MAX_QUOTED_BYTES: usize = 200;
/// The most names that a message lists.
pub const MOST_NAMES: usize = 8;

/// A message, ready to print.
pub struct Failure {
    text: String,
    pub status: Status,
}

/// With colours, which `anstream` strips where they are not wanted.
pub fn render(group: Group) -> String {
    Renderer::styled().render(&[group])
}

/// A line of IR, with its number.
pub fn quote(number: u32, text: &[u8]) -> Snippet<'static, Annotation<'static>> {
    let shown = String::from_utf8_lossy(&text[..text.len().min(MAX_QUOTED_BYTES)]);
    Snippet::source(shown.trim_end().to_owned()).line_start(number as usize).fold(false)
}

#[cfg(feature = "verify")]
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn list(heading: &str, names: &[String]) -> Option<String> {
    let (shown, rest) = names.split_at(names.len().min(MOST_NAMES));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    (!names.is_empty()).then(|| format!("{heading}: {}{more}", shown.join(", ")))
}

impl Failure {
    pub fn shown(text: String, status: Status) -> Self {
        Self { text, status }
    }

    fn bad_input(text: String) -> Self {
        Self::shown(text, Status::BadInput)
    }

    pub fn new(message: impl Display) -> Self {
        Self::bad_input(render(Group::with_title(Level::ERROR.primary_title(message.to_string()))))
    }

    /// As in "cannot read x.rules: No such file or directory".
    pub fn cannot(verb: &str, path: &Path, cause: impl Display) -> Self {
        Self::new(format!("cannot {verb} {}: {cause}", path.display()))
    }

    /// The first line has the file, the line and the cause. The line's text follows.
    pub fn in_ir(path: &Path, text: &[u8], error: &Error) -> Self {
        let has_no_lines = error.line > 0 && is_bitcode(text);
        let explained = has_no_lines.then(|| Source::open(text).ok()).flatten().map(|it| it.explain(error.clone()));
        let Error { line, message } = explained.as_ref().unwrap_or(error);
        let path = super::files::name(path);
        let Some(shown) = line.checked_sub(1).and_then(|before| text.split(|&byte| byte == b'\n').nth(before as usize))
        else {
            return Self::new(format!("{path}: {message}"));
        };
        Self::bad_input(render(
            Level::ERROR.primary_title(format!("{path}:{line}: {message}")).element(quote(*line, shown)),
        ))
    }

    pub fn in_rules(files: &[RuleFile], diagnostics: &[Diagnostic]) -> Self {
        let show = |Diagnostic { file, path, span, message, .. }: &Diagnostic| {
            let source = Snippet::source(&files[*file].text).path(path.to_string_lossy());
            render(
                Level::ERROR
                    .primary_title(message)
                    .element(source.annotation(annotate_snippets::AnnotationKind::Primary.span(span.clone()))),
            )
        };
        Self::bad_input(diagnostics.iter().map(show).collect::<Vec<_>>().join("\n\n"))
    }
}

impl Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.text)
    }
}
