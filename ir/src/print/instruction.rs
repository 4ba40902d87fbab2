//! Prints each instruction.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use super::attributes::{self, opcode};
use super::body::BodyPrinter;
use super::constant;
use crate::intrinsic::suffix;
use crate::spelling::{Quoted, ellipsis, separated};
use crate::{Access, Block, Clause, Constant, Detail, Flags, Op, Ordering, Param, Shape, Tail, Type, Value};

/// How many more instructions it takes to say an operation in LLVM's.
pub(super) fn temporaries(op: Op) -> u32 {
    match op {
        Op::UMulHigh | Op::SMulHigh => 4,
        Op::Concat => 3,
        _ => u32::from(op == Op::CompareSwap || op.overflowing().is_some()),
    }
}

impl<'a> BodyPrinter<'a> {
    /// Prints the lines of one instruction, and leaves the last one open for attachments.
    pub(super) fn instruction(
        &self,
        out: &mut String,
        declarations: &mut BTreeMap<String, String>,
        block: Block,
        inst: Value,
    ) {
        let function = self.function;
        let node = &function[inst];
        let (op, args, ty) = (node.op, function.args(inst), self.module.types.display(node.ty));
        if temporaries(op) > 0 {
            return self.expansion(out, declarations, inst);
        }
        out.push_str("  ");
        if node.ty != Type::VOID {
            put!(out, "{} = ", self.operand(inst));
        }
        let (keyword, operands) = (opcode(op, node.flags), self.typed_list(args));
        match (op, node.detail, op.shape(), args) {
            _ if op.intrinsic().is_some() => self.intrinsic(out, declarations, inst),
            (Op::Call | Op::Invoke, ..) => self.call(out, block, inst),
            _ if op.is_terminator() => self.terminator(out, block, inst),
            (_, Detail::Access(access), ..) => self.memory_access(out, inst, access),
            (_, _, Shape::Cast, _) => put!(out, "{keyword} {operands} to {ty}"),
            (_, _, shape, &[left, right]) if shape != Shape::Other => {
                put!(out, "{keyword} {}, {}", self.typed(left), self.operand(right))
            }
            (Op::PtrAdd, ..) => put!(out, "{keyword} i8, {operands}"),
            (Op::VaArg, ..) => put!(out, "{keyword} {operands}, {ty}"),
            (Op::Piece, Detail::Index(index), ..) => put!(out, "{keyword} {ty} {index}"),
            (Op::Alloca, Detail::Alloca { element, align }, _, &[count]) => {
                put!(out, "{keyword} {}", self.module.types.display(element));
                if function[count].ty != Type::I32 || function.constant(count) != Some(1) {
                    put!(out, ", {operands}");
                }
                put!(out, ", align {}", align.bytes());
            }
            (Op::ShuffleVector, ..) => {
                let mask = function.indices(inst);
                let lanes = separated(mask, |out, &lane| {
                    if lane == u32::MAX { out.write_str("i32 poison") } else { write!(out, "i32 {lane}") }
                });
                put!(out, "{keyword} {operands}, <{} x i32> <{lanes}>", mask.len());
            }
            (Op::ExtractValue | Op::InsertValue, ..) => {
                put!(out, "{keyword} {operands}, {}", separated(function.indices(inst), |out, index| index.fmt(out)));
            }
            (Op::Phi, ..) => {
                // LLVM wants an entry for each edge.
                let edges = args.iter().zip(function.incoming(inst)).flat_map(|(&arg, &from)| {
                    std::iter::repeat_n((arg, from), self.parallel_edges.get(&(from, block)).copied().unwrap_or(1))
                });
                let entries = separated(edges, |out, (arg, from)| {
                    write!(out, "[ {}, %{} ]", self.operand(arg), self.label(from))
                });
                put!(out, "{keyword} {ty} {entries}");
            }
            (Op::LandingPad, Detail::Pad(pad), ..) => {
                put!(out, "{keyword} {ty}{}", if function.pads[pad].cleanup { " cleanup" } else { "" });
                function.pads[pad].clauses.iter().for_each(|clause| self.clause(out, clause));
            }
            _ => put!(out, "{keyword} {operands}"),
        }
    }

    fn clause(&self, out: &mut String, clause: &Clause) {
        match clause {
            Clause::Catch(kind) => put!(out, " catch {}", constant::typed(self.module, Type::PTR, kind)),
            Clause::Filter(kinds) => {
                let ty = self.module.types.array(kinds.len() as u64, Type::PTR);
                put!(out, " filter {}", constant::typed(self.module, ty, &Constant::Aggregate(kinds.clone())));
            }
        }
    }

    /// An operation that takes several of LLVM's.
    fn expansion(&self, out: &mut String, declarations: &mut BTreeMap<String, String>, inst: Value) {
        let node = &self.function[inst];
        let (ty, args, result) = (node.ty, self.function.args(inst), self.operand(inst));
        let [first, second, third, fourth] = [0, 1, 2, 3].map(|step| format!("%{}", self.numbers[inst] + step));
        match (node.op, node.detail, args) {
            (Op::Concat, _, &[low, high]) => {
                put!(
                    out,
                    "  {first} = zext {} to {ty}\n  {second} = zext {} to {ty}\n",
                    self.typed(low),
                    self.typed(high)
                );
                put!(out, "  {third} = shl {ty} {second}, {}\n  {result} = or {ty} {first}, {third}", ty.bits() / 2);
            }
            (Op::UMulHigh | Op::SMulHigh, _, &[left, right]) => {
                let (extend, bits) = (if node.op == Op::UMulHigh { "zext" } else { "sext" }, ty.element().bits());
                let (wide, shift) = match ty.lanes() {
                    Some(lanes) => (format!("<{lanes} x i{}>", 2 * bits), format!("splat (i{} {bits})", 2 * bits)),
                    None => (format!("i{}", 2 * bits), bits.to_string()),
                };
                put!(
                    out,
                    "  {first} = {extend} {} to {wide}\n  {second} = {extend} {} to {wide}\n",
                    self.typed(left),
                    self.typed(right)
                );
                put!(out, "  {third} = mul {wide} {first}, {second}\n  {fourth} = lshr {wide} {third}, {shift}\n");
                put!(out, "  {result} = trunc {wide} {fourth} to {ty}");
            }
            (Op::CompareSwap, Detail::Access(access), _) => {
                put!(out, "  {first} = ");
                self.memory_access(out, inst, access);
                put!(out, "\n  {result} = extractvalue {{ {ty}, i1 }} {first}, 0");
            }
            _ => {
                put!(out, "  {first} = ");
                self.intrinsic(out, declarations, inst);
                put!(
                    out,
                    "\n  {result} = extractvalue {} {first}, 1",
                    self.module.types.display(self.intrinsic_result(inst))
                );
            }
        }
    }

    fn intrinsic_result(&self, inst: Value) -> Type {
        let node = &self.function[inst];
        match node.op.overflowing() {
            Some(_) => self.module.types.structure(&[self.function.principal_type(inst), node.ty], false),
            None => node.ty,
        }
    }

    /// An operation that LLVM writes as a call.
    fn intrinsic(&self, out: &mut String, declarations: &mut BTreeMap<String, String>, inst: Value) {
        let (module, function) = (self.module, self.function);
        let (node, args) = (&function[inst], function.args(inst));
        let mut name = format!("llvm.{}", node.op.intrinsic().unwrap_or_default());
        if node.op == Op::Retain {
            put!(out, "call void (...) @{name}({})", self.typed_list(args));
            declarations.insert(name.clone(), format!("declare void @{name}(...)"));
            return;
        }
        let mut types: Vec<Type> = args.iter().map(|&arg| function[arg].ty).collect();
        name += &suffix(function.principal_type(inst));
        if node.op.shape() == Shape::Cast {
            name += &suffix(types[0]);
        }
        let result = self.intrinsic_result(inst);
        let (declared, result) = match node.detail {
            Detail::Call(site) if function.calls[site].signature.result.ty == result => {
                let signature = &function.calls[site].signature;
                (signature.params.get(..args.len()).unwrap_or_default(), signature.result)
            }
            _ => (&[][..], Param::from(result)),
        };
        let (result_attributes, result) = (attributes::of_value(module, result.attrs), module.types.display(result.ty));
        put!(
            out,
            "{}{result_attributes} {result} @{name}({}",
            opcode(Op::Call, node.flags),
            self.passed(declared, args)
        );
        if node.op.allowed_flags().contains(Flags::EDGE_POISON) {
            put!(out, ", i1 {}", node.flags.contains(Flags::EDGE_POISON));
            types.push(Type::I1);
        }
        out.push(')');
        let declaration = format!("declare {result} @{name}({})", module.types.display_list(&types));
        declarations.insert(name, declaration);
    }

    fn call(&self, out: &mut String, block: Block, inst: Value) {
        let (module, function) = (self.module, self.function);
        let (node, operands, site) = (&function[inst], function.args(inst), function.call_site(inst));
        let signature = &site.signature;
        out.push_str(match site.tail {
            Tail::Unmarked => "",
            Tail::May => "tail ",
            Tail::Must => "musttail ",
            Tail::Never => "notail ",
        });
        let result = if signature.result.ty == node.ty { signature.result } else { node.ty.into() };
        put!(out, "{}{}", opcode(node.op, node.flags), attributes::convention(module, signature.convention));
        put!(out, "{} {}", attributes::of_value(module, result.attrs), module.types.display(result.ty));
        if let Some(fixed) = signature.fixed {
            let types: Vec<Type> = signature.params.iter().take(fixed as usize).map(|param| param.ty).collect();
            put!(out, " ({}{})", module.types.display_list(&types), ellipsis(true, types.len()));
        }
        let arguments = site.arguments(operands);
        let rest = ellipsis(site.tail == Tail::Must && signature.fixed.is_some(), arguments.len());
        put!(out, " {}({}{rest})", self.operand(operands[0]), self.passed(&signature.params, arguments));
        put!(out, "{}", attributes::of_function(module, signature.attrs));
        let mut bundled = &operands[1 + arguments.len()..];
        for (index, &(tag, count)) in site.bundles.iter().enumerate() {
            let own = bundled.split_off(..count as usize).unwrap_or_default();
            put!(
                out,
                "{} {}({})",
                if index == 0 { " [" } else { "," },
                Quoted(module.name(tag).as_bytes()),
                self.typed_list(own)
            );
        }
        if !site.bundles.is_empty() {
            out.push_str(" ]");
        }
        if let (Op::Invoke, &[normal, pad]) = (node.op, &function.blocks[block].successors[..]) {
            put!(out, " to {} unwind {}", self.target(normal), self.target(pad));
        }
    }

    fn target(&self, block: Block) -> impl Display {
        fmt::from_fn(move |out| write!(out, "label %{}", self.label(block)))
    }

    fn terminator(&self, out: &mut String, block: Block, inst: Value) {
        let (op, args) = (self.function[inst].op, self.function.args(inst));
        let successors = &self.function.blocks[block].successors[..];
        let (operands, targets) = (self.typed_list(args), separated(successors, |out, &to| self.target(to).fmt(out)));
        match (op, args, successors) {
            (Op::Ret, [], _) => out.push_str("ret void"),
            (Op::Unreachable, ..) => out.push_str("unreachable"),
            (Op::Jump, ..) => put!(out, "br {targets}"),
            (Op::Br, ..) => put!(out, "br {operands}, {targets}"),
            (Op::IndirectBr, ..) => put!(out, "indirectbr {operands}, [{targets}]"),
            // A jump table's first entry serves as the default, since no index lies outside it.
            (Op::Switch | Op::JumpTable, &[value, ref cases @ ..], &[default, ref others @ ..]) => {
                put!(out, "switch {}, {} [\n", self.typed(value), self.target(default));
                for (index, &to) in others.iter().enumerate() {
                    match cases.get(index) {
                        Some(&case) => put!(out, "    {}, {}\n", self.typed(case), self.target(to)),
                        None => put!(out, "    i64 {}, {}\n", index + 1, self.target(to)),
                    }
                }
                out.push_str("  ]");
            }
            _ => put!(out, "{} {operands}", op.name()),
        }
    }

    fn memory_access(&self, out: &mut String, inst: Value, access: Access) {
        let node = &self.function[inst];
        let is_exchange = matches!(node.op, Op::CmpXchg | Op::CompareSwap);
        let is_atomic = access.ordering != Ordering::NotAtomic;
        out.push_str(if is_exchange { "cmpxchg" } else { node.op.name() });
        let modifiers = [
            (is_atomic && matches!(node.op, Op::Load | Op::Store), " atomic"),
            (access.weak && node.op == Op::CmpXchg, " weak"),
            (access.volatile, " volatile"),
        ];
        out.extend(modifiers.into_iter().filter_map(|(set, keyword)| set.then_some(keyword)));
        match (node.op, access.update) {
            (Op::Load, _) => put!(out, " {},", self.module.types.display(node.ty)),
            (Op::AtomicRmw, Some(update)) => put!(out, " {}", update.keyword()),
            _ => {}
        }
        if node.op != Op::Fence {
            put!(out, " {}", self.typed_list(self.function.args(inst)));
        }
        if is_atomic {
            put!(
                out,
                "{} {}",
                if access.single_thread { " syncscope(\"singlethread\")" } else { "" },
                access.ordering.keyword()
            );
        }
        if is_exchange {
            put!(out, " {}", access.failure.keyword());
        }
        if node.op != Op::Fence {
            put!(out, ", align {}", access.align.bytes());
        }
    }
}
