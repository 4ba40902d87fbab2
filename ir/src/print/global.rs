//! Prints variables, aliases, ifuncs and the headers of functions.

use std::fmt::{self, Display};

use super::attributes::{self, attachment};
use super::constant::{global_name, typed};
use crate::spelling::{Identifier, LINKAGES, Quoted, TLS_MODELS, UNNAMED_ADDRS, VISIBILITIES, ellipsis, separated};
use crate::{Global, GlobalKind, Linkage, Module, Param, Signature, Type, Visibility};

pub(super) fn name(global: &Global) -> impl Display {
    fmt::from_fn(|out| write!(out, "@{}", Identifier { name: &global.name, numbered: global.unnamed }))
}

/// Puts a space and the keyword, unless the meaning is the default.
fn keyword<T: PartialEq + Default>(out: &mut String, table: &[(&str, T)], meaning: T) {
    if let Some((keyword, _)) = table.iter().find(|row| row.1 == meaning && meaning != T::default()) {
        put!(out, " {keyword}");
    }
}

fn binding(out: &mut String, global: &Global, linkage: Linkage) {
    keyword(out, LINKAGES, linkage);
    if global.dso_local && !matches!(linkage, Linkage::Private | Linkage::Internal) {
        out.push_str(" dso_local");
    }
    keyword::<Visibility>(out, VISIBILITIES, global.visibility);
}

fn placement(out: &mut String, module: &Module, global: &Global, comma: &str) {
    if let Some(section) = &global.section {
        put!(out, "{comma} section {}", Quoted(section));
    }
    if let Some(comdat) = global.comdat {
        put!(out, "{comma} comdat(${})", Identifier::name(&module.comdats[comdat].name));
    }
    if let Some(align) = global.align {
        put!(out, "{comma} align {}", align.bytes());
    }
}

fn attachments(out: &mut String, module: &Module, global: &Global, comma: &str) {
    global
        .metadata
        .iter()
        .for_each(|&(kind, node)| put!(out, "{comma}{}", attachment(module, module.name(kind), node)));
}

/// A parameter or argument, up to its name.
pub(super) fn param(module: &Module, param: Param) -> impl Display {
    fmt::from_fn(move |out| {
        write!(out, "{}{}", module.types.display(param.ty), attributes::of_value(module, param.attrs))
    })
}

/// From the calling convention to the function's attributes.
fn prototype(out: &mut String, module: &Module, global: &Global, signature: &Signature, params: impl Display) {
    let Signature { convention, attrs, result, .. } = *signature;
    put!(out, "{}{}", attributes::convention(module, convention), attributes::of_value(module, result.attrs));
    let rest = ellipsis(signature.fixed.is_some(), signature.params.len());
    put!(out, " {} {}({params}{rest})", module.types.display(result.ty), name(global));
    keyword(out, UNNAMED_ADDRS, global.unnamed_addr);
    put!(out, "{}", attributes::of_function(module, attrs));
}

/// A definition up to its opening brace.
pub(super) fn function_header(out: &mut String, module: &Module, global: &Global, params: impl Display) {
    let GlobalKind::Function { signature, personality, .. } = &global.kind else { return };
    out.push_str("define");
    binding(out, global, global.linkage);
    prototype(out, module, global, signature, params);
    placement(out, module, global, "");
    if let Some(personality) = *personality {
        put!(out, " personality ptr {}", global_name(module, personality));
    }
    attachments(out, module, global, "");
}

pub(super) fn without_body(out: &mut String, module: &Module, global: &Global) {
    let (kind, target) = match &global.kind {
        GlobalKind::Function { signature, defined, .. } => {
            return declaration(out, module, global, signature, *defined);
        }
        GlobalKind::Variable { initialiser, constant } => {
            (if *constant { "constant" } else { "global" }, initialiser.as_ref())
        }
        GlobalKind::Alias(target) => ("alias", Some(target)),
        GlobalKind::IFunc { resolver } => ("ifunc", Some(resolver)),
    };
    put!(out, "{} =", name(global));
    if target.is_none() && global.linkage == Linkage::External {
        out.push_str(" external");
    }
    binding(out, global, global.linkage);
    if let Some(model) = global.thread_local {
        out.push_str(" thread_local");
        TLS_MODELS.iter().filter(|row| row.1 == model).for_each(|(keyword, _)| put!(out, "({keyword})"));
    }
    keyword(out, UNNAMED_ADDRS, global.unnamed_addr);
    let ty = module.types.display(global.ty);
    match (&global.kind, target) {
        (_, None) => put!(out, " {kind} {ty}"),
        (GlobalKind::Variable { .. }, Some(initialiser)) => {
            put!(out, " {kind} {}", typed(module, global.ty, initialiser))
        }
        (_, Some(target)) => put!(out, " {kind} {ty}, {}", typed(module, Type::PTR, target)),
    }
    placement(out, module, global, ",");
    attachments(out, module, global, ",");
    out.push('\n');
}

/// `lost_body` leaves out what only a definition may have.
fn declaration(out: &mut String, module: &Module, global: &Global, signature: &Signature, lost_body: bool) {
    out.push_str("declare");
    if !lost_body {
        attachments(out, module, global, "");
    }
    binding(out, global, if lost_body { Linkage::External } else { global.linkage });
    prototype(out, module, global, signature, separated(&signature.params, |out, &each| param(module, each).fmt(out)));
    if !lost_body {
        placement(out, module, global, "");
    }
    out.push('\n');
}
