//! Why a command could not do its work.

use std::fmt::{self, Display};
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use downright_proofs::{Diagnostic, RuleFile};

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

    pub fn in_rules(files: &[RuleFile], diagnostics: &[Diagnostic]) -> Self {
        let show = |Diagnostic { file, path, span, message, .. }: &Diagnostic| {
            let source = Snippet::source(&files[*file].text).path(path.to_string_lossy());
            render(
                Level::ERROR
                    .primary_title(message)
                    .element(source.annotation(AnnotationKind::Primary.span(span.clone()))),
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
