//! Keeps track of which rules led to what, and draws the e-graph.

use std::fmt::Write;

use downright_ir::{Function, Module, Value, print};
use egg::Language;
use rustc_hash::FxHashMap;

use super::graph::{Graph, Operation, Term};
use crate::Change;

#[derive(Default)]
pub struct Trail<'a> {
    /// The rules behind what is being built.
    pub current: Vec<&'a str>,
    /// Those behind the best form of each operation that has been rewritten.
    pub known: FxHashMap<Operation, Vec<&'a str>>,
    pub changes: Vec<Change>,
}

fn name(function: &Function, value: Value) -> Option<String> {
    function.annotations.value_names.get(&value).map(|name| print::escaped(name))
}

impl Trail<'_> {
    /// Notes that an instruction has been simplified.
    pub fn close(&mut self, module: &Module, function: &Function, inst: Value) {
        if !self.current.is_empty() {
            self.changes.push(Change {
                function: print::escaped(&module.globals[function.id].name),
                line: function[inst].origin.line,
                value: name(function, inst),
                rules: self.current.drain(..).map(String::from).collect(),
            });
        }
    }
}

/// A box for each class, with its best term in bold. A dashed arrow leads to the class that refines it.
pub fn draw(module: &Module, function: &Function, graph: &Graph) -> String {
    let mut classes: Vec<_> = graph.classes().collect();
    classes.sort_by_key(|class| class.id);
    let title = print::escaped(&module.globals[function.id].name);
    let (mut boxes, mut arrows) = (String::new(), String::new());
    for class in classes {
        let id = class.id;
        _ = writeln!(boxes, "  subgraph cluster_{id} {{\n    style=dotted");
        for (index, term) in class.iter().enumerate() {
            let label = match *term {
                Term::Constant(ty, bits) => format!("{ty} {bits}"),
                Term::Opaque(_, value, _) => name(function, value).map_or_else(
                    || format!("{} on line {}", function[value].op.name(), function[value].origin.line),
                    |name| format!("%{name}"),
                ),
                Term::Operation(Operation { op, ty, .. }) => format!("{} {ty}", op.name()),
            };
            let is_best =
                term.map_children(|arg| graph.find(arg)) == class.data.best.map_children(|arg| graph.find(arg));
            _ = writeln!(boxes, "    t{id}_{index} [label={label:?}{}]", if is_best { " style=bold" } else { "" });
            for operand in term.children().iter().map(|&operand| graph.find(operand)) {
                _ = writeln!(arrows, "  t{id}_{index} -> t{operand}_0 [lhead=cluster_{operand}]");
            }
        }
        boxes += "  }\n";
        if let Some(to) = class.data.refined.map(|refined| graph.find(refined)).filter(|&to| to != id) {
            _ = writeln!(arrows, "  t{id}_0 -> t{to}_0 [ltail=cluster_{id} lhead=cluster_{to} style=dashed]");
        }
    }
    format!("digraph {title:?} {{\n  compound=true\n  ordering=out\n{boxes}{arrows}}}\n")
}
