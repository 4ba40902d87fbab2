//! From a module's text and an object to verdicts, without running the compiler.

use downright_ir::Source;
use downright_verify::validate::{self, Options, Refusal, Report};

use crate::{pipeline, rules, triple};

/// Proves that an object, compiled with [`certify`](crate::Options::certify) set, does what a module's text says.
pub fn validate(text: &[u8], object: &[u8], options: &Options) -> Result<Report, Refusal> {
    validate_source(&pipeline::open(text)?, object, options)
}

pub(crate) fn validate_source(source: &Source, object: &[u8], options: &Options) -> Result<Report, Refusal> {
    let wanted = options.target.map(Ok).or_else(|| triple::named_by(source.module())).transpose()?;
    validate::object(source, object, wanted, rules::built_in, options)
}
