//! Draws a function's control flow.

use std::collections::BTreeMap;

use super::body::BodyPrinter;
use crate::{Function, Module, Op};

/// A graph in Graphviz's language, with a box of instructions for each block.
pub fn graph(module: &Module, function: &Function) -> String {
    let printer = BodyPrinter::new(module, function);
    let mut out = format!("digraph {:?} {{\n", super::escaped(&module.globals[function.id].name));
    out += "  node [shape=box fontname=monospace]\n";
    for (block, data) in function.blocks.iter().filter(|(_, data)| !data.insts.is_empty()) {
        let mut text = format!("{}:\n", printer.label(block));
        for &inst in &data.insts {
            printer.instruction(&mut text, &mut BTreeMap::new(), block, inst);
            text.push('\n');
        }
        put!(out, "  {block} [label=\"{}\"]\n", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\l"));
        let is_branch = function.terminator(block).is_some_and(|last| function[last].op == Op::Br);
        for (index, to) in data.successors.iter().enumerate() {
            put!(out, "  {block} -> {to}{}\n", if is_branch { [" [label=true]", " [label=false]"][index] } else { "" });
        }
    }
    out + "}\n"
}
