//! The rules that a validation may take as lemmas.

use std::borrow::Cow;

use downright_isa::Target;
use downright_proofs::certificate::UserRules;
use downright_proofs::{RuleFile, RuleSet};

use crate::NoZ3;
use crate::gate::{self, Cache};

/// The built-in rules, and those in a certificate that can be proved here and now. No ledger or cache is asked. One
/// that is wrong or malformed is a false hint, and is left out.
pub(super) fn admit<'r>(
    built_in: &'r RuleSet,
    claimed: &[UserRules],
    target: Target,
) -> Result<Cow<'r, RuleSet>, NoZ3> {
    let files: Vec<_> = claimed.iter().map(|rules| RuleFile::new("", &rules.text)).collect();
    let Some(Ok(mut library)) = (!files.is_empty()).then(|| built_in.read_extension(files)) else {
        return Ok(Cow::Borrowed(built_in));
    };
    library.instances.retain(|instance| instance.rule.target.is_none_or(|own| own == target));
    gate::fill_ledgers(&mut library, &Cache::default())?;
    Ok(Cow::Owned(built_in.clone().with(&library, Some(target))))
}
