//! Reads a function's body: its blocks, and the names in it.

mod call;
mod instruction;
mod locals;
mod operand;

use std::ops::{Deref, DerefMut};

pub(super) use self::call::Intrinsic;
pub(super) use self::instruction::unsupported_instruction;
pub(super) use self::locals::Locals;
use self::locals::{Label, Slot};
use super::cursor::{Cursor, Id, Parsed, as_str};
use super::parser::Parser;
use crate::{Block, BlockData, Detail, Error, Flags, Function, GlobalId, Op, Origin, Substitution, Type, Value};

/// About how many bytes of text make one node, erring low.
const BYTES_PER_NODE: usize = 28;

#[derive(Clone, Copy)]
pub(super) struct BodyText<'t> {
    /// At the `(` of the header.
    pub params: Cursor<'t>,
    /// From `{` to `}`.
    pub blocks: Cursor<'t>,
}

struct BodyReader<'a, 't> {
    parser: Parser<'a, 't>,
    locals: &'a mut Locals<'t>,
    function: Function,
    annotate: bool,
    /// The block being read, but for its instructions.
    block: BlockData,
    /// The number that an unnamed value or block gets.
    next_number: u32,
    /// The definitions of promised values.
    kept_promises: Substitution,
    /// The constant expressions that phis use, which go in the entry block.
    hoisted: Vec<Value>,
}

impl<'a, 't> Deref for BodyReader<'a, 't> {
    type Target = Parser<'a, 't>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.parser
    }
}

impl DerefMut for BodyReader<'_, '_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.parser
    }
}

/// `parser` is at the function's parameters.
pub(super) fn read<'a, 't>(
    parser: Parser<'a, 't>,
    locals: &'a mut Locals<'t>,
    id: GlobalId,
    blocks: Cursor<'t>,
    annotate: bool,
) -> Parsed<Function> {
    locals.reset(blocks.rest().len());
    let mut function = Function::new(id);
    function.reserve(blocks.rest().len() / BYTES_PER_NODE + 8);
    function.origin.line = parser.module.globals[id].line;
    let mut reader = BodyReader {
        parser,
        locals,
        function,
        annotate,
        block: BlockData::default(),
        next_number: 0,
        kept_promises: Substitution::default(),
        hoisted: Vec::new(),
    };
    reader.params()?;
    reader.parser.cursor = blocks;
    reader.expect(b'{')?;
    reader.block()?;
    while reader.peek() != b'}' && !reader.sees("uselistorder") {
        reader.block()?;
    }
    // The order of a value's uses has no meaning.
    while reader.eat_word("uselistorder") {
        while reader.token()? != b"," {}
        reader.skip_item()?;
    }
    reader.expect(b'}')?;
    reader.finish()
}

impl<'t> BodyReader<'_, 't> {
    fn params(&mut self) -> Parsed<()> {
        let mut params = smallvec::SmallVec::<[_; 8]>::new();
        self.parser.parameters(|param, name| params.push((param.ty, name)))?;
        for (index, (ty, name)) in params.into_iter().enumerate() {
            let param = self.function.add_leaf(Op::Param, ty, Detail::Index(index as u32));
            self.function.params.push(param);
            self.define(name, param)?;
        }
        Ok(())
    }

    fn block(&mut self) -> Parsed<()> {
        let name = self.label()?;
        let id = self.identify(name)?;
        let label = self.label_index(&id)?;
        let block = self.function.blocks.next_key();
        if std::mem::replace(&mut self.locals.labels[label].block, block.into()).is_some() {
            return Err(self.error(format!("`%{id}` is defined twice")));
        }
        if let (true, Id::Name(name)) = (self.annotate, id) {
            self.function.annotations.block_names.insert(block, name.into());
        }
        while !self.statement()? {}
        self.block.insts = self.locals.insts.clone();
        self.locals.insts.clear();
        self.function.blocks.push(std::mem::take(&mut self.block));
        Ok(())
    }

    /// Reads an instruction with its name and attachments, and returns whether it ends the block.
    #[inline]
    fn statement(&mut self) -> Parsed<bool> {
        self.function.origin = Origin { line: self.line(), debug: None.into() };
        let mut name = None;
        if self.peek() == b'%' {
            name = Some(self.id(b'%')?);
            self.expect(b'=')?;
        } else if self.rest().starts_with(b"#dbg_") {
            self.token()?;
            return self.skip_item().map(|()| false);
        }
        let first = self.locals.insts.len();
        let result = self.instruction()?;
        while self.eat(b',') {
            self.instruction_attachment(first)?;
        }
        match (result.filter(|&value| self.function[value].ty != Type::VOID), name) {
            (Some(value), name) => self.define(name, value)?,
            (None, Some(name)) => return Err(self.error(format!("`%{name}` names an instruction that has no value"))),
            (None, None) => {}
        }
        Ok(result.is_some_and(|value| self.function[value].op.is_terminator()) && self.locals.insts.len() > first)
    }

    /// Attaches metadata to what one line of text became, which is the block's instructions from `first` on.
    fn instruction_attachment(&mut self, first: usize) -> Parsed<()> {
        let kind = self.attachment_kind()?;
        let node = self.metadata_node()?;
        let insts = &self.locals.insts[first..];
        let Some(&last) = insts.last() else { return Ok(()) };
        if kind == b"dbg" {
            insts.iter().for_each(|&inst| self.function[inst].origin.debug = node.into());
        } else if kind == b"prof" && self.function[last].op.is_terminator() {
            let weights = self.module.metadata.branch_weights(node, self.block.successors.len());
            self.block.weights = weights.unwrap_or_default();
        } else if self.annotate {
            let kind = self.module.intern_name(as_str(kind));
            self.function.annotations.metadata.entry(last).or_default().push((kind, node));
        }
        Ok(())
    }

    /// The name of a new value or block: its own, or else the next number.
    #[inline(always)]
    fn identify(&mut self, name: Option<Id<'t>>) -> Parsed<Id<'t>> {
        let id = name.unwrap_or(Id::Number(self.next_number));
        if let Id::Number(number) = id {
            if number < self.next_number {
                return Err(self.error(format!("`%{number}` is out of order: the next number is {}", self.next_number)));
            }
            self.next_number = number.saturating_add(1);
        }
        Ok(id)
    }

    #[inline]
    fn define(&mut self, name: Option<Id<'t>>, value: Value) -> Parsed<()> {
        let id = self.identify(name)?;
        match std::mem::replace(self.locals.slot(&id), Slot::Value(value)) {
            Slot::Free => {}
            Slot::Promised(promise) => self.keep_promise(&id, promise, value)?,
            Slot::Value(_) => return Err(self.error(format!("`%{id}` is defined twice"))),
            Slot::Label(_) => return Err(self.error(format!("`%{id}` is both a value and a label"))),
        }
        if let (true, Id::Name(name)) = (self.annotate, id) {
            // A cast that vanished gives its operand a second name.
            self.function.annotations.value_names.entry(value).or_insert_with(|| name.into());
        }
        Ok(())
    }

    fn keep_promise(&mut self, id: &Id<'t>, promise: Value, mut value: Value) -> Parsed<()> {
        let ty = self.function[promise].ty;
        if self.function[value].ty != ty {
            let message = self.mismatch(id, self.function[value].ty, ty);
            return Err(Error::new(self.function[promise].origin.line, message).into());
        }
        if self.kept_promises.resolve(value) == promise {
            // A cast of itself, as only dead code may have. An instruction must remain for the check to judge.
            value = self.emit(Op::Freeze, Flags::empty(), ty, &[promise], Detail::None);
        }
        self.kept_promises.replace(promise, value);
        Ok(())
    }

    #[cold]
    fn mismatch(&self, id: &Id, defined: Type, used: Type) -> String {
        let types = &self.module.types;
        format!("`%{id}` has the type `{}`, but is used as `{}`", types.display(defined), types.display(used))
    }

    #[inline]
    fn label_index(&mut self, id: &Id<'t>) -> Parsed<Block> {
        let next = self.locals.labels.next_key();
        let slot = self.locals.slot(id);
        match *slot {
            Slot::Label(label) => Ok(label),
            Slot::Free => {
                *slot = Slot::Label(next);
                let line = self.function.origin.line;
                Ok(self.locals.labels.push(Label { id: id.clone(), line, block: None.into(), last_entry: None }))
            }
            _ => Err(self.error(format!("`%{id}` is both a value and a label"))),
        }
    }

    /// Makes an instruction and lists it last in the block.
    #[inline(always)]
    fn emit(&mut self, op: Op, flags: Flags, ty: Type, args: &[Value], detail: Detail) -> Value {
        let value = self.function.add(op, ty, args, detail);
        self.function[value].flags = flags;
        self.locals.insts.push(value);
        value
    }

    /// As [`BodyReader::emit`], with the operands that were collected in [`Locals::operands`].
    fn emit_collected(&mut self, op: Op, flags: Flags, ty: Type, detail: Detail) -> Value {
        let operands = std::mem::take(&mut self.locals.operands);
        let value = self.emit(op, flags, ty, &operands, detail);
        self.locals.operands = operands;
        value
    }

    /// Resolves what was used before its definition.
    fn finish(self) -> Parsed<Function> {
        let Self { parser, locals, mut function, kept_promises, hoisted, .. } = self;
        for index in 0..locals.promises.len() {
            let (id, line) = locals.promises[index].clone();
            if let Slot::Promised(_) = locals.slot(&id) {
                return Err(Error::new(line, format!("`%{id}` is not defined")).into());
            }
        }
        function.substitute(&kept_promises);
        if let Some(label) = locals.labels.values().find(|label| label.block.is_none()) {
            return Err(Error::new(label.line, format!("the label `%{}` is not defined", label.id)).into());
        }
        let resolve = |label: &mut Block| *label = locals.labels[*label].block.unwrap();
        for block in function.blocks.keys() {
            function.blocks[block].successors.iter_mut().for_each(resolve);
            for index in 0..function.phis(block).len() {
                function.incoming_mut(function.blocks[block].insts[index]).iter_mut().for_each(resolve);
            }
        }
        let entry = &mut function.blocks[Block::ENTRY].insts;
        entry.splice(entry.len() - 1..entry.len() - 1, hoisted);
        for block in parser.symbols.block_addresses.taken_in(function.id) {
            let missing = || parser.error("a label whose address is taken starts no block");
            function.blocks.get_mut(block).ok_or_else(missing)?.address_taken = true;
        }
        function.origin = Origin { line: parser.module.globals[function.id].line, debug: None.into() };
        Ok(function)
    }
}
