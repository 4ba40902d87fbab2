//! Prints IR as text that LLVM reads with the same meaning.
//!
//! Operations that LLVM lacks are spelled out in its instructions. Only the pieces and frame areas of a legalised
//! function have no such spelling, and get one of their own.

/// Appends to a `String`, which cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        use std::fmt::Write as _;
        _ = write!($out, $($format)*);
    }};
}

mod attributes;
mod body;
mod constant;
mod global;
mod graph;
mod instruction;

use std::collections::BTreeMap;

pub use self::graph::graph;
use crate::spelling::{Identifier, Quoted};
use crate::{Function, GlobalId, GlobalKind, Module};

/// A name as the text spells it between quotes, which is printable ASCII.
pub fn escaped(name: &[u8]) -> String {
    let quoted = Quoted(name).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// A whole module, with the bodies that it holds.
pub fn module(module: &Module) -> String {
    module_with(module, |id| module.bodies[id].as_ref().map(|function| Definition::new(module, function)))
}

/// One function's definition.
pub fn function(module: &Module, function: &Function) -> String {
    Definition::new(module, function).text
}

/// A function in print, which can be made on any thread and outlive the function.
#[derive(Clone, Debug)]
pub struct Definition {
    text: String,
    /// The declarations that the text needs if the module has no global of their name.
    declarations: BTreeMap<String, String>,
}

impl Definition {
    pub fn new(module: &Module, function: &Function) -> Self {
        body::BodyPrinter::new(module, function).definition()
    }
}

/// A whole module, with bodies from elsewhere. `body` is asked for each defined function in turn, and one that it does
/// not supply is printed as a declaration.
pub fn module_with(module: &Module, body: impl FnMut(GlobalId) -> Option<Definition>) -> String {
    module_of(module, |_| true, body)
}

/// The same with only some of the globals. Nothing may name the others.
pub fn module_of(
    module: &Module,
    keeps: impl Fn(GlobalId) -> bool,
    mut body: impl FnMut(GlobalId) -> Option<Definition>,
) -> String {
    let mut out = String::new();
    preamble(&mut out, module);
    let mut declarations = BTreeMap::new();
    for (id, global) in module.globals.iter().filter(|&(id, _)| keeps(id)) {
        let is_defined = matches!(global.kind, GlobalKind::Function { defined: true, .. });
        match is_defined.then(|| body(id)).flatten() {
            Some(definition) => {
                paragraph(&mut out);
                put!(out, "{}\n", definition.text);
                declarations.extend(definition.declarations);
            }
            None => global::without_body(&mut out, module, global),
        }
    }
    for name in module.globals.values().filter_map(|global| str::from_utf8(&global.name).ok()) {
        declarations.remove(name);
    }
    declarations.values().for_each(|declaration| put!(out, "{declaration}\n"));
    paragraph(&mut out);
    for (name, text) in module.metadata.named() {
        put!(out, "!{} = {}\n", String::from_utf8_lossy(name), String::from_utf8_lossy(text));
    }
    for (id, text) in module.metadata.numbered() {
        put!(out, "{id} = {}\n", String::from_utf8_lossy(text));
    }
    if out.ends_with("\n\n") {
        out.pop();
    }
    out
}

fn paragraph(out: &mut String) {
    if !out.is_empty() && !out.ends_with("\n\n") {
        out.push('\n');
    }
}

fn preamble(out: &mut String, module: &Module) {
    let settings = [
        ("source_filename =", module.source_name.as_deref()),
        ("target datalayout =", module.data_layout.text.as_deref().map(str::as_bytes)),
        ("target triple =", module.triple.as_deref().map(str::as_bytes)),
    ];
    let assembly = module.assembly.iter().map(|line| ("module asm", Some(&*line.1)));
    for (setting, value) in settings.into_iter().chain(assembly) {
        if let Some(value) = value {
            put!(out, "{setting} {}\n", Quoted(value));
        }
    }
    paragraph(out);
    let types = &module.types;
    for ty in types.named() {
        match types.struct_body(ty) {
            Some(body) => put!(out, "{} = type {}\n", types.display(ty), types.display_body(body)),
            None => put!(out, "{} = type opaque\n", types.display(ty)),
        }
    }
    for comdat in module.comdats.values() {
        put!(out, "${} = comdat {}\n", Identifier::name(&comdat.name), module.name(comdat.selection));
    }
    paragraph(out);
}
