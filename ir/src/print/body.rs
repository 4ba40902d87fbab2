//! Prints a function's blocks, and names what is in them.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::attributes::attachment;
use super::constant::{self, TAKEN_LABEL, runtime_name};
use super::instruction::temporaries;
use super::{Definition, global};
use crate::spelling::{Identifier, Quoted, separated};
use crate::{Address, Area, Block, Detail, Function, Module, Op, Param, Symbol, Type, Value};

pub(super) struct BodyPrinter<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    /// For each value, the number of the first temporary that its spelling needs. If it has no name, its own number
    /// follows theirs.
    pub numbers: SecondaryMap<Value, u32>,
    block_numbers: SecondaryMap<Block, u32>,
    /// How many edges lead from one block to another, where that is more than one.
    pub parallel_edges: FxHashMap<(Block, Block), usize>,
}

/// A name from the text, unless it could clash with one that the printer makes up.
fn usable(name: Option<&[u8]>) -> Option<&[u8]> {
    name.filter(|name| !name.starts_with(TAKEN_LABEL.as_bytes()))
}

impl<'a> BodyPrinter<'a> {
    pub fn new(module: &'a Module, function: &'a Function) -> Self {
        let (numbers, block_numbers) = (SecondaryMap::with_default(u32::MAX), SecondaryMap::with_default(u32::MAX));
        let mut printer = Self { module, function, numbers, block_numbers, parallel_edges: FxHashMap::default() };
        let mut next = 0;
        function.params.iter().for_each(|&param| printer.number(param, &mut next));
        for (block, data) in function.blocks.iter().filter(|(_, data)| !data.insts.is_empty()) {
            if !data.address_taken && printer.block_name(block).is_none() {
                printer.block_numbers[block] = next;
                next += 1;
            }
            data.insts.iter().for_each(|&inst| printer.number(inst, &mut next));
            let mut targets = data.successors.clone();
            targets.sort_unstable();
            let repeated = targets.chunk_by(Block::eq).filter(|run| run.len() > 1);
            printer.parallel_edges.extend(repeated.map(|run| ((block, run[0]), run.len())));
        }
        printer
    }

    fn number(&mut self, value: Value, next: &mut u32) {
        let node = &self.function[value];
        self.numbers[value] = *next;
        *next += temporaries(node.op) + u32::from(node.ty != Type::VOID && self.value_name(value).is_none());
    }

    fn value_name(&self, value: Value) -> Option<&'a [u8]> {
        usable(self.function.annotations.value_names.get(&value).map(|name| &**name))
    }

    fn block_name(&self, block: Block) -> Option<&'a [u8]> {
        usable(self.function.annotations.block_names.get(&block).map(|name| &**name))
    }

    pub fn definition(&self) -> Definition {
        let (module, function) = (self.module, self.function);
        let (mut text, mut declarations) = (String::new(), BTreeMap::new());
        let global = &module.globals[function.id];
        let declared = global.signature().map_or(&[][..], |signature| &signature.params);
        global::function_header(&mut text, module, global, self.passed(declared, &function.params));
        text.push_str(" {");
        for (block, data) in function.blocks.iter().filter(|(_, data)| !data.insts.is_empty()) {
            if block != Block::ENTRY || self.block_name(block).is_some() || !data.successors.is_empty() {
                put!(text, "\n{}:", self.label(block));
            }
            text.push('\n');
            for &inst in &data.insts {
                self.instruction(&mut text, &mut declarations, block, inst);
                self.attachments(&mut text, block, inst);
                self.declare_runtime(&mut declarations, inst);
                text.push('\n');
            }
        }
        text.push_str("}\n");
        Definition { text, declarations }
    }

    fn attachments(&self, out: &mut String, block: Block, inst: Value) {
        let (module, function) = (self.module, self.function);
        if let Some(location) = function[inst].origin.debug.expand() {
            put!(out, ",{}", attachment(module, "dbg", location));
        }
        let weights = &function.blocks[block].weights;
        if function[inst].op.is_terminator() && !weights.is_empty() {
            let weights = separated(weights, |out, &weight| write!(out, "i32 {}", weight as i32));
            put!(out, ", !prof !{{!\"branch_weights\", {weights}}}");
        }
        for &(kind, node) in function.annotations.metadata.get(&inst).into_iter().flatten() {
            put!(out, ",{}", attachment(module, module.name(kind), node));
        }
    }

    fn declare_runtime(&self, declarations: &mut BTreeMap<String, String>, inst: Value) {
        let (function, types) = (self.function, &self.module.types);
        for (index, &arg) in function.args(inst).iter().enumerate() {
            let Detail::Symbol(Symbol::Runtime(name)) = function[arg].detail else { continue };
            let name = self.module.name(name);
            if index == 0 && matches!(function[inst].op, Op::Call | Op::Invoke) {
                let params: Vec<Type> = function.args(inst)[1..].iter().map(|&arg| function[arg].ty).collect();
                let (result, params) = (types.display(function[inst].ty), types.display_list(&params));
                declarations.insert(name.into(), format!("declare {result} {}({params})", runtime_name(name)));
            } else {
                declarations
                    .entry(name.into())
                    .or_insert_with(|| format!("{} = external global i8", runtime_name(name)));
            }
        }
    }

    /// A block's name, without a sigil.
    pub fn label(&self, block: Block) -> impl Display {
        fmt::from_fn(move |out| match self.block_name(block) {
            _ if self.function.blocks[block].address_taken => write!(out, "{TAKEN_LABEL}{}", block.as_u32()),
            Some(name) => Identifier::name(name).fmt(out),
            None if self.block_numbers[block] == u32::MAX => write!(out, "<removed {block}>"),
            None => self.block_numbers[block].fmt(out),
        })
    }

    /// Parameters or arguments. They have the declared attributes unless they have been cut into pieces.
    pub fn passed(&self, declared: &'a [Param], values: &'a [Value]) -> impl Display {
        let are_whole = declared.iter().map(|param| param.ty).eq(values.iter().map(|&value| self.function[value].ty));
        separated(values.iter().enumerate(), move |out, (index, &value)| {
            let param = if are_whole { declared[index] } else { self.function[value].ty.into() };
            write!(out, "{} {}", global::param(self.module, param), self.operand(value))
        })
    }

    pub fn typed(&self, value: Value) -> impl Display {
        fmt::from_fn(move |out| {
            write!(out, "{} ", self.module.types.display(self.function[value].ty))?;
            self.write_operand(out, value)
        })
    }

    pub fn typed_list(&self, values: &'a [Value]) -> impl Display {
        separated(values, |out, &value| self.typed(value).fmt(out))
    }

    pub fn operand(&self, value: Value) -> impl Display {
        fmt::from_fn(move |out| self.write_operand(out, value))
    }

    fn write_operand(&self, out: &mut Formatter, value: Value) -> fmt::Result {
        let (module, function) = (self.module, self.function);
        let node = &function[value];
        match (node.op, node.detail) {
            (Op::Const, _) if let (Some(lanes), Some(bits)) = (node.ty.lanes(), function.constant(value)) => {
                let element = node.ty.element();
                let lanes = crate::spelling::separated(0..lanes, |out, lane| {
                    let bits = (bits >> (lane * element.bits())) as u64 & u64::MAX >> (64 - element.bits());
                    write!(out, "{element} ")?;
                    constant::scalar(out, element, &[bits])
                });
                write!(out, "<{lanes}>")
            }
            (Op::Const, _) => constant::scalar(out, node.ty, function.limbs(value)),
            (Op::Zero | Op::Undef | Op::Poison, _) => out.write_str(node.op.name()),
            (Op::Aggregate, _) => constant::aggregate(out, module, node.ty, self.typed_list(function.args(value))),
            (_, Detail::Symbol(Symbol::Global(id))) => constant::address(module, Address::Global(id)).fmt(out),
            (_, Detail::Symbol(Symbol::Block(id, block))) => {
                constant::address(module, Address::Block(id, block)).fmt(out)
            }
            (_, Detail::Symbol(Symbol::Runtime(name))) => out.write_str(&runtime_name(module.name(name))),
            (_, Detail::Area(Area::StackArguments)) => out.write_str("area(stack_arguments)"),
            (_, Detail::Area(Area::SavedRegisters)) => out.write_str("area(saved_registers)"),
            (_, Detail::Area(Area::FrameRecord)) => out.write_str("area(frame_record)"),
            (_, Detail::Area(Area::Canary)) => out.write_str("area(canary)"),
            (Op::Metadata, Detail::Name(text)) => out.write_str(module.name(text)),
            (Op::Asm, Detail::Asm(asm)) => {
                let asm = &function.asms[asm];
                let options = [
                    (asm.side_effects, " sideeffect"),
                    (asm.align_stack, " alignstack"),
                    (asm.intel_dialect, " inteldialect"),
                    (asm.unwinds, " unwind"),
                ];
                let options: String = options.into_iter().filter_map(|(set, keyword)| set.then_some(keyword)).collect();
                write!(out, "asm{options} {}, {}", Quoted(&asm.template), Quoted(asm.constraints.as_bytes()))
            }
            _ => match self.value_name(value) {
                Some(name) => write!(out, "%{}", Identifier::name(name)),
                None if self.numbers[value] == u32::MAX => write!(out, "<unlisted {value}>"),
                None => write!(out, "%{}", self.numbers[value] + temporaries(node.op)),
            },
        }
    }
}
