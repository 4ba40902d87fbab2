//! The linear form as text, with the registers that are live after each line.

use std::fmt::Write;

use downright_isa::{Bank, Base, Operand, Reg};

use super::{Line, Linear};
use crate::emit::Names;
use crate::liveness::{Live, Liveness};
use crate::mir::{Kind, Label, Mir, MirInst};
use crate::target::Frame;

fn register_name(reg: Reg) -> String {
    format!("{}{}", if reg.bank() == Bank::General { 'r' } else { 'v' }, reg.index())
}

/// What is live after each line.
fn liveness(mir: &Mir, linear: &Linear) -> Vec<Live> {
    let blocks = Liveness::new(mir);
    let entering = |labels: &mut dyn Iterator<Item = &Label>| {
        labels.fold(Live::default(), |all, &label| all.union(blocks.entering(label)))
    };
    let (mut live, mut after) = (Live::default(), vec![Live::default(); linear.lines.len()]);
    for (line, after) in linear.lines.iter().zip(&mut after).rev() {
        *after = match *line {
            Line::Jump(target) => blocks.entering(target),
            Line::Branch { target, .. } | Line::SecondBranch { target, .. } | Line::Covered { handler: target, .. } => {
                live.union(blocks.entering(target))
            }
            Line::Inst(inst) => match inst.kind {
                Kind::JumpTable => entering(&mut mir.tables.iter().flatten()),
                Kind::IndirectJump => entering(&mut mir.taken_blocks.iter().map(|(_, label)| label)),
                Kind::Return { .. } | Kind::TailCall(_) | Kind::Repeat | Kind::Unreachable => Live::default(),
                _ => live,
            },
            Line::Prologue | Line::Body | Line::Label { .. } => live,
        };
        live = line.inst().map_or(*after, |inst| after.before(mir, inst));
    }
    after
}

fn describe(mir: &Mir, names: &Names, inst: &MirInst) -> String {
    let operand = |operand: &Operand| match *operand {
        Operand::Reg(reg) => register_name(reg),
        Operand::Imm(value) => format!("#{value}"),
        Operand::Cond(cond) => names.isa.conditions()[usize::from(cond.0)].to_owned(),
        Operand::Symbol(symbol, 0) => names.symbol(&mir.referents, symbol),
        Operand::Symbol(symbol, addend) => format!("{}{addend:+}", names.symbol(&mir.referents, symbol)),
        Operand::Target(distance) => format!(".{distance:+}"),
        Operand::Mem(address) => {
            let base = match address.base {
                Base::None => None,
                Base::Reg(reg) => Some(register_name(reg)),
                Base::Slot(slot) => Some(format!("slot{}", slot.0)),
                Base::Symbol(symbol) => Some(names.symbol(&mir.referents, symbol)),
            };
            let index = address.index.map(|index| format!("{} << {}", register_name(index.reg), index.shift));
            let offset = (address.offset != 0).then(|| address.offset.to_string());
            format!("[{}]", [base, index, offset].into_iter().flatten().collect::<Vec<_>>().join(" + "))
        }
    };
    let name = match inst.kind {
        Kind::Machine { form, .. } | Kind::Branch { form, .. } => &names.isa.form(form).name,
        Kind::Move { .. } => "move",
        Kind::Entry => "entry",
        Kind::Call(_) | Kind::Invoke(..) => "call",
        Kind::ThreadLocal(_) => "thread-local",
        Kind::Allocate => "allocate",
        Kind::StripSignature => "strip-signature",
        Kind::SaveStack => "save-stack",
        Kind::RestoreStack => "restore-stack",
        Kind::Retain => "retain",
        Kind::Asm(_) => "asm",
        Kind::Jump => "goto",
        Kind::JumpTable => "jump-table",
        Kind::IndirectJump => "goto-indirect",
        Kind::TailCall(_) => "tail-call",
        Kind::Repeat => "self-tail-call",
        Kind::Return { .. } => "return",
        Kind::Unreachable => "unreachable",
    };
    let operands = mir.operands(inst).iter().zip(&mir.roles[crate::mir::indices(&inst.operands)]);
    let list = |written: bool| {
        operands
            .clone()
            .filter(|(_, role)| role.writes() == written)
            .map(|(own, _)| operand(own))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let outputs = list(true);
    format!("{outputs}{}{name} {}", if outputs.is_empty() { "" } else { " = " }, list(false)).trim_end().to_owned()
}

pub(crate) fn display(mir: &Mir, linear: &Linear, frame: &Frame, names: &Names) -> String {
    let mut out = format!("{}:\n", names.function());
    for (line, live) in linear.lines.iter().zip(liveness(mir, linear)) {
        let branch = |word: &str, branch, inverted: bool, target: Label| {
            format!("{word} {}{} goto L{}", if inverted { "not " } else { "" }, describe(mir, names, branch), target.0)
        };
        let (text, inst) = match *line {
            Line::Body => continue,
            Line::Label { label, aligned, .. } => {
                _ = writeln!(out, "L{}:{}", label.0, if aligned { " aligned" } else { "" });
                continue;
            }
            Line::Prologue
                if !frame.calls && !frame.frame_pointer && frame.body_bytes == 0 && frame.saved.is_empty() =>
            {
                ("prologue: no frame".to_owned(), None)
            }
            Line::Prologue => {
                let saved: String = frame.saved.iter().map(|&reg| format!(" {}", register_name(reg))).collect();
                (
                    format!(
                        "prologue: {} bytes, saves {{{}}}{}",
                        frame.body_bytes,
                        saved.trim_start(),
                        if frame.calls { ", calls" } else { "" }
                    ),
                    None,
                )
            }
            Line::Inst(inst) => (describe(mir, names, inst), Some(inst)),
            Line::Covered { call, handler } => {
                (format!("{} handler L{}", describe(mir, names, call), handler.0), Some(call))
            }
            Line::Branch { branch: inst, inverted, target } => (branch("if", inst, inverted, target), Some(inst)),
            Line::SecondBranch { branch: inst, inverted, target } => {
                (branch("else if", inst, inverted, target), Some(inst))
            }
            Line::Jump(target) => (format!("goto L{}", target.0), None),
        };
        let live: Vec<String> = live.iter().map(register_name).collect();
        let origin = inst.map_or(String::new(), |inst| format!("line {}, ", inst.origin.line));
        _ = writeln!(out, "    {text:47} ; {origin}live {{{}}}", live.join(" "));
    }
    for (index, table) in mir.tables.iter().enumerate() {
        let labels: Vec<String> = table.iter().map(|&label| format!("L{}", linear.resolve(label).0)).collect();
        _ = writeln!(out, "table {index}: {}", labels.join(" "));
    }
    out
}
