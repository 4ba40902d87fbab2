//! Why a command could not do its work.

use std::fmt::{self, Display};
use std::path::Path;

use annotate_snippets::{Annotation, Group, Level, Renderer, Snippet};
#[cfg(feature = "verify")]
use downright_proofs::{Diagnostic, RuleFile};

const MAX_QUOTED_BYTES: usize = 200;

/// A message, ready to print. It means exit code 2.
pub struct Failure(String);

/// With colours, which `anstream` strips where they are not wanted.
pub fn render(group: Group) -> String {
    Renderer::styled().render(&[group])
}

impl Failure {
    pub fn new(message: impl Display) -> Self {
        Self(render(Group::with_title(Level::ERROR.primary_title(message.to_string()))))
    }

    /// As in "cannot read x.rules: No such file or directory".
    pub fn cannot(verb: &str, path: &Path, cause: impl Display) -> Self {
        Self::new(format!("cannot {verb} {}: {cause}", path.display()))
    }

    /// The first line has the file, the line and the cause. The line's text follows.
    pub fn in_ir(path: &Path, text: &[u8], downright::Error { line, message }: &downright::Error) -> Self {
        let path = if path == "-" { "<stdin>".into() } else { path.to_string_lossy() };
        let Some(shown) = line.checked_sub(1).and_then(|before| text.split(|&byte| byte == b'\n').nth(before as usize))
        else {
            return Self::new(format!("{path}: {message}"));
        };
        let shown = String::from_utf8_lossy(&shown[..shown.len().min(MAX_QUOTED_BYTES)]);
        let source = Snippet::<Annotation>::source(shown.trim_end()).line_start(*line as usize).fold(false);
        Self(render(Level::ERROR.primary_title(format!("{path}:{line}: {message}")).element(source)))
    }

    #[cfg(feature = "verify")]
    pub fn in_rules(files: &[RuleFile], diagnostics: &[Diagnostic]) -> Self {
        let show = |Diagnostic { file, path, span, message, .. }: &Diagnostic| {
            let source = Snippet::source(&files[*file].text).path(path.to_string_lossy());
            render(
                Level::ERROR
                    .primary_title(message)
                    .element(source.annotation(annotate_snippets::AnnotationKind::Primary.span(span.clone()))),
            )
        };
        Self(diagnostics.iter().map(show).collect::<Vec<_>>().join("\n\n"))
    }
}

impl Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}
