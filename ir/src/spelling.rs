//! How LLVM's text spells names, strings and keywords, for the reader and the printer alike.

use std::fmt::{self, Write};

use crate::{Linkage, TlsModel, UnnamedAddr, Visibility};

pub(crate) const LINKAGES: &[(&str, Linkage)] = &[
    ("private", Linkage::Private),
    ("internal", Linkage::Internal),
    ("external", Linkage::External),
    ("available_externally", Linkage::AvailableExternally),
    ("linkonce", Linkage::LinkOnce),
    ("linkonce_odr", Linkage::LinkOnceOdr),
    ("weak", Linkage::Weak),
    ("weak_odr", Linkage::WeakOdr),
    ("common", Linkage::Common),
    ("appending", Linkage::Appending),
    ("extern_weak", Linkage::ExternWeak),
];

pub(crate) const VISIBILITIES: &[(&str, Visibility)] =
    &[("default", Visibility::Default), ("hidden", Visibility::Hidden), ("protected", Visibility::Protected)];

pub(crate) const UNNAMED_ADDRS: &[(&str, UnnamedAddr)] =
    &[("unnamed_addr", UnnamedAddr::Global), ("local_unnamed_addr", UnnamedAddr::Local)];

pub(crate) const TLS_MODELS: &[(&str, TlsModel)] = &[
    ("localdynamic", TlsModel::LocalDynamic),
    ("initialexec", TlsModel::InitialExec),
    ("localexec", TlsModel::LocalExec),
];

/// Whether a byte may be part of a keyword, or of a name without quotes.
pub(crate) const fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'$' | b'.' | b'_')
}

/// Bytes, shown in quotes with LLVM's escapes.
pub(crate) struct Quoted<'a>(pub &'a [u8]);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_char('"')?;
        for &byte in self.0 {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => out.write_char(byte.into())?,
                _ => write!(out, "\\{byte:02X}")?,
            }
        }
        out.write_char('"')
    }
}

/// What follows a sigil, in quotes if it needs them.
pub(crate) struct Identifier<'a> {
    pub name: &'a [u8],
    /// Whether digits stand for a number, as in `@0`, and not for a name, as in `@"0"`.
    pub numbered: bool,
}

impl<'a> Identifier<'a> {
    pub fn name(name: &'a [u8]) -> Self {
        Self { name, numbered: false }
    }

    pub fn name_or_number(name: &'a [u8]) -> Self {
        Self { name, numbered: !name.is_empty() && name.iter().all(u8::is_ascii_digit) }
    }
}

impl fmt::Display for Identifier<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let starts_well = self.numbered || self.name.first().is_some_and(|first| !first.is_ascii_digit());
        match std::str::from_utf8(self.name) {
            Ok(name) if starts_well && name.bytes().all(is_name_byte) => out.write_str(name),
            _ => Quoted(self.name).fmt(out),
        }
    }
}

/// Shows items with commas between them.
pub(crate) fn separated<Items: IntoIterator + Clone>(
    items: Items,
    show: impl Fn(&mut fmt::Formatter, Items::Item) -> fmt::Result,
) -> impl fmt::Display {
    fmt::from_fn(move |out| {
        items.clone().into_iter().enumerate().try_for_each(|(index, item)| {
            out.write_str(if index == 0 { "" } else { ", " })?;
            show(out, item)
        })
    })
}

/// What ends a list of this many parameters.
pub(crate) fn ellipsis(variadic: bool, params: usize) -> &'static str {
    match (variadic, params) {
        (false, _) => "",
        (true, 0) => "...",
        (true, _) => ", ...",
    }
}
