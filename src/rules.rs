//! The rules that a compilation runs: the built-in ones, and any of the user's that are proved.

use std::fmt::{self, Display};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};

use downright_proofs::certificate::UserRules;
use downright_proofs::{Diagnostic, Instance, Library, RuleFile, RuleSet};
#[cfg(feature = "verify")]
use downright_verify::{NoZ3, gate};

use crate::Target;

/// As the build script compiled them.
pub(crate) fn built_in(target: Target) -> &'static RuleSet {
    macro_rules! embedded {
        ($name:literal) => {{
            static RULES: LazyLock<RuleSet> = LazyLock::new(|| {
                RuleSet::from_embedded(include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".matcher")))
            });
            &RULES
        }};
    }
    match target {
        Target::X86_64 => embedded!("x86_64"),
        Target::AArch64 => embedded!("aarch64"),
    }
}

/// Rules that are well formed and may be wrong. Nothing runs them until they have become [`Rules`].
///
/// ```compile_fail,E0308
/// let mut options = downright::Options::default();
/// options.rules = downright::Unproved::parse("rewrite halve  sdiv.i32(x, 2) => ashr(x, 1)").unwrap();
/// ```
#[derive(Debug)]
pub struct Unproved(Library);

impl Unproved {
    /// Reads rules from a string. They see the built-in sets and classes.
    pub fn parse(text: &str) -> Result<Self, RulesError> {
        Self::new(vec![RuleFile::new("<string>", text)])
    }

    /// Reads `.rules` files that see each other's sets and classes, each with the ledger beside it if there is one.
    pub fn read(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self, RulesError> {
        let read = |path: &Path| RuleFile::read(path).map_err(|cause| RulesError::Unreadable(path.to_owned(), cause));
        Self::new(paths.into_iter().map(|path| read(path.as_ref())).collect::<Result<_, _>>()?)
    }

    /// Takes files from anywhere, such as a text and its ledger from `include_str!`.
    pub fn new(files: Vec<RuleFile>) -> Result<Self, RulesError> {
        let library = built_in(Target::X86_64).read_extension(files.clone());
        library.map(Self).map_err(|diagnostics| RulesError::Malformed { files, diagnostics })
    }

    /// Proves every instance with Z3, whatever the ledgers say. What this user has had proved before is in the cache of
    /// `downright verify-rules`, and takes no time.
    ///
    /// ```
    /// use downright::{Options, RulesError, Unproved};
    ///
    /// let mut options = Options::default();
    /// options.rules = Unproved::parse("rewrite carry  add.i32(xor(x, y), shl(and(x, y), 1)) => add(x, y)")?.prove()?;
    ///
    /// let wrong = Unproved::parse("rewrite halve  sdiv.i32(x, 2) => ashr(x, 1)")?.prove();
    /// assert!(matches!(wrong, Err(RulesError::Rejected { .. })));
    /// # Ok::<(), RulesError>(())
    /// ```
    #[cfg(feature = "verify")]
    pub fn prove(mut self) -> Result<Rules, RulesError> {
        let verdicts = gate::fill_ledgers(&mut self.0, &gate::Cache::of_user(false))?;
        let failed = verdicts.into_iter().map(|verdict| (verdict != gate::Verdict::Proved).then_some(verdict));
        self.admit(failed.map(|verdict| verdict.map(Objection::Verdict)).collect())
    }

    /// Takes the proof from the ledgers that `downright verify-rules --update` wrote, and so needs no Z3. Each must
    /// record every instance as it now stands, with the meanings that this build gives its operations.
    ///
    /// ```
    /// let rules = downright::Unproved::parse("rewrite twice  mul.i32(x, 2) => add(x, x)")?;
    /// assert!(rules.trust_ledgers().is_err());
    /// # Ok::<(), downright::RulesError>(())
    /// ```
    pub fn trust_ledgers(self) -> Result<Rules, RulesError> {
        let objection = |instance| (!self.0.is_proved(instance)).then_some(Objection::NotInLedger);
        let objections = self.0.instances.iter().map(objection).collect();
        self.admit(objections)
    }

    /// `objections` has an item for each instance.
    fn admit(self, objections: Vec<Option<Objection>>) -> Result<Rules, RulesError> {
        let library = self.0;
        let rejection = |(instance, objection): (&Instance, Option<Objection>)| {
            let (name, span) = (instance.rule.name.clone(), instance.span.clone());
            Some(Rejection { name, file: instance.file, line: library.line(instance), span, objection: objection? })
        };
        let rejections: Vec<_> = library.instances.iter().zip(objections).filter_map(rejection).collect();
        if !rejections.is_empty() {
            return Err(RulesError::Rejected { files: library.files, rejections });
        }
        Ok(Rules(Some(Arc::new(Extension { library, sets: Default::default() }))))
    }
}

/// The built-in rules, and perhaps more that are proved. The default has only the built-in ones, and the only way to
/// any other is from [`Unproved`]. Clones share their matchers, which are compiled on first use.
#[derive(Clone, Default)]
pub struct Rules(Option<Arc<Extension>>);

struct Extension {
    library: Library,
    sets: [OnceLock<RuleSet>; Target::ALL.len()],
}

impl Rules {
    pub(crate) fn for_target(&self, target: Target, rewrites: bool) -> RuleSet {
        let set = self.0.as_deref().map_or(built_in(target), |Extension { library, sets }| {
            sets[target as usize].get_or_init(|| built_in(target).clone().with(library, Some(target)))
        });
        if rewrites { set.clone() } else { set.clone().without_rewrites() }
    }

    /// The names of the user's instances, such as `carry<i32>`.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|extension| &extension.library.instances).map(|instance| instance.rule.name.as_str())
    }

    pub(crate) fn for_certificate(&self) -> Vec<UserRules> {
        let files = self.0.iter().flat_map(|extension| &extension.library.files);
        files.map(|file| UserRules { text: file.text.clone() }).collect()
    }
}

impl fmt::Debug for Rules {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_list().entries(self.names()).finish()
    }
}

/// Why rules cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RulesError {
    #[error("cannot read {}: {}", .0.display(), .1)]
    Unreadable(PathBuf, std::io::Error),
    #[error("{}", lines(diagnostics))]
    Malformed { files: Vec<RuleFile>, diagnostics: Vec<Diagnostic> },
    #[error("{}", lines(rejections.iter().map(|it| format!("{}:{}: {it}", files[it.file].path.display(), it.line))))]
    Rejected { files: Vec<RuleFile>, rejections: Vec<Rejection> },
    #[cfg(feature = "verify")]
    #[error(transparent)]
    NoZ3(#[from] NoZ3),
}

fn lines(items: impl IntoIterator<Item = impl Display>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join("\n")
}

/// An instance that is not proved.
#[derive(Clone, Debug)]
pub struct Rejection {
    pub name: String,
    /// An index into the error's files.
    pub file: usize,
    pub line: usize,
    /// The bytes of its declaration.
    pub span: Range<usize>,
    pub objection: Objection,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Objection {
    /// Its ledger lacks it, or records it as it once was.
    NotInLedger,
    /// The prover's, which may hold a counterexample.
    #[cfg(feature = "verify")]
    Verdict(gate::Verdict),
}

impl Display for Rejection {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.objection {
            Objection::NotInLedger => write!(out, "`{}` is not in its ledger as it now stands", self.name),
            #[cfg(feature = "verify")]
            Objection::Verdict(verdict) => write!(out, "`{}` {verdict}", self.name),
        }
    }
}
