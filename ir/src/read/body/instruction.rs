//! Reads each instruction's syntax. Whether its types agree is mostly left to [`check`](crate::check()).

use smallvec::SmallVec;

use super::BodyReader;
use crate::read::address::element_pointer;
use crate::read::cursor::{Parsed, as_str};
use crate::read::parser::operator;
use crate::{
    Access, Align, Clause, Constant, Detail, Flags, LandingPad, Op, Ordering, Shape, Tail, Type, Update, Value, limits,
};

const NO_FLAGS: Flags = Flags::empty();

/// What a refusal calls `callbr`, or one of the instructions for funclets.
pub(in crate::read) fn unsupported_instruction(keyword: &str) -> String {
    format!("`{keyword}` ({})", if keyword == "callbr" { "`asm goto`" } else { "funclet exception handling" })
}

impl BodyReader<'_, '_> {
    /// Reads from the opcode to the attachments. The result may be an older value, or none if nothing remains.
    #[inline]
    pub(super) fn instruction(&mut self) -> Parsed<Option<Value>> {
        let keyword = self.word();
        let value = match keyword {
            b"load" => self.load()?,
            b"store" => self.store()?,
            b"br" => self.branch()?,
            b"getelementptr" => {
                let flags = self.flags();
                self.allow_flags(Op::PtrAdd, flags)?;
                element_pointer(self, flags)?.1
            }
            b"icmp" | b"fcmp" => {
                let flags = self.flags();
                let op = self.predicate(keyword[0] == b'f')?;
                self.binary(op, flags)?
            }
            b"call" => return self.call(Op::Call, Tail::Unmarked),
            b"tail" | b"musttail" | b"notail" => {
                self.expect_word("call")?;
                let tail = match keyword[0] {
                    b't' => Tail::May,
                    b'm' => Tail::Must,
                    _ => Tail::Never,
                };
                return self.call(Op::Call, tail);
            }
            b"invoke" => return self.call(Op::Invoke, Tail::Unmarked),
            b"phi" => self.phi()?,
            b"alloca" => self.alloca()?,
            b"select" => self.listed::<3>(Op::Select, |[_, chosen, _]| chosen)?,
            b"freeze" => self.listed::<1>(Op::Freeze, |[ty]| ty)?,
            b"fneg" => self.listed::<1>(Op::FNeg, |[ty]| ty)?,
            b"extractelement" => self.listed::<2>(Op::ExtractElement, |[vector, _]| vector.element())?,
            b"insertelement" => self.listed::<3>(Op::InsertElement, |[vector, ..]| vector)?,
            b"resume" => self.listed::<1>(Op::Resume, |_| Type::VOID)?,
            b"shufflevector" => self.shuffle()?,
            b"extractvalue" => self.member_access(Op::ExtractValue)?,
            b"insertvalue" => self.member_access(Op::InsertValue)?,
            b"ret" => self.ret()?,
            b"switch" => self.switch()?,
            b"indirectbr" => self.indirect_branch()?,
            b"unreachable" => self.emit(Op::Unreachable, NO_FLAGS, Type::VOID, &[], Detail::None),
            b"landingpad" => self.landing_pad()?,
            b"cmpxchg" => self.compare_exchange()?,
            b"atomicrmw" => self.read_modify_write()?,
            b"fence" => {
                let mut access = Access::default();
                self.atomicity(&mut access)?;
                self.emit(Op::Fence, NO_FLAGS, Type::VOID, &[], Detail::Access(access))
            }
            b"va_arg" => {
                let list = self.typed_operand()?;
                self.expect(b',')?;
                let ty = self.sized_type()?;
                self.emit(Op::VaArg, NO_FLAGS, ty, &[list], Detail::None)
            }
            _ => {
                let op = operator(keyword).ok_or_else(|| self.unknown_instruction(keyword))?;
                let flags = self.flags();
                if op.shape() == Shape::Cast { self.cast(op, flags)? } else { self.binary(op, flags)? }
            }
        };
        Ok(Some(value))
    }

    #[cold]
    fn unknown_instruction(&self, keyword: &[u8]) -> Box<crate::Error> {
        match (as_str(keyword), self.peek()) {
            ("", b'}') | (_, b':') => self.error("the block before this point has no terminator"),
            ("", _) => self.expected("an instruction"),
            (name @ ("callbr" | "catchswitch" | "catchpad" | "catchret" | "cleanuppad" | "cleanupret"), _) => {
                self.unsupported(unsupported_instruction(name))
            }
            (name, _) => self.error(format!("`{name}` is not an instruction")),
        }
    }

    fn binary(&mut self, op: Op, flags: Flags) -> Parsed<Value> {
        let ty = self.ty()?;
        let left = self.operand(ty)?;
        self.expect(b',')?;
        let right = self.operand(ty)?;
        let result = if op.is_typed_by_operand() { ty.with_element(Type::I1) } else { ty };
        Ok(self.emit(op, flags, result, &[left, right], Detail::None))
    }

    fn cast(&mut self, op: Op, flags: Flags) -> Parsed<Value> {
        let operand = self.typed_operand()?;
        self.expect_word("to")?;
        let ty = self.ty()?;
        if op == Op::Bitcast && ty == self.function[operand].ty && ty.element().is_pointer() {
            return Ok(operand);
        }
        Ok(self.emit(op, flags, ty, &[operand], Detail::None))
    }

    fn typed_operands<const N: usize>(&mut self) -> Parsed<[Value; N]> {
        let mut args = [self.typed_operand()?; N];
        for arg in &mut args[1..] {
            *arg = self.next_operand()?;
        }
        Ok(args)
    }

    /// An instruction that is flags and then `N` operands, each with its type.
    fn listed<const N: usize>(&mut self, op: Op, result: fn([Type; N]) -> Type) -> Parsed<Value> {
        let flags = self.flags();
        let args = self.typed_operands::<N>()?;
        Ok(self.emit(op, flags, result(args.map(|arg| self.function[arg].ty)), &args, Detail::None))
    }

    fn shuffle(&mut self) -> Parsed<Value> {
        let args = self.typed_operands::<2>()?;
        self.expect(b',')?;
        let (mask_type, mask) = self.typed_constant()?;
        let element = self.function[args[0]].ty.element();
        let (Some(lanes), Type::I32, true) = (mask_type.lanes(), mask_type.element(), element.is_scalar()) else {
            return Err(self.error("a `shufflevector` takes two vectors and a mask of `i32`s"));
        };
        let index = |lane: &Constant| match lane {
            Constant::Zero => Some(0),
            Constant::Undef | Constant::Poison => Some(u32::MAX),
            Constant::Bits(limbs) => Some(limbs[0] as u32).filter(|&index| index != u32::MAX),
            _ => None,
        };
        let indices: Option<SmallVec<[u32; 32]>> = match &mask {
            Constant::Aggregate(lanes) => lanes.iter().map(index).collect(),
            whole => (0..lanes).map(|_| index(whole)).collect(),
        };
        let indices = indices.ok_or_else(|| self.error("the mask of a `shufflevector` must hold lane numbers"))?;
        let mask = self.function.add_indices(&indices);
        Ok(self.emit(Op::ShuffleVector, NO_FLAGS, Type::vector(lanes, element), &args, mask))
    }

    fn member_access(&mut self, op: Op) -> Parsed<Value> {
        let whole = self.typed_operand()?;
        let member = if op == Op::InsertValue { Some(self.next_operand()?) } else { None };
        let mut indices = SmallVec::<[u32; 4]>::new();
        while self.eat_operand_comma() {
            indices.push(self.number()?);
        }
        let (types, ty) = (&self.module.types, self.function[whole].ty);
        let Some(member_type) = types.nested_member(ty, &indices).filter(|_| !indices.is_empty()) else {
            return Err(self.error(format!("these indices name no member of `{}`", types.display(ty))));
        };
        let path = self.function.add_indices(&indices);
        Ok(match member {
            Some(member) => self.emit(op, NO_FLAGS, ty, &[whole, member], path),
            None => self.emit(op, NO_FLAGS, member_type, &[whole], path),
        })
    }

    /// A block that branches here twice has two entries in the text, of which one is kept.
    fn phi(&mut self) -> Parsed<Value> {
        let flags = self.flags();
        let ty = self.ty()?;
        let listed = self.locals.insts.len();
        let stamp = self.function.value_count() as u32;
        self.locals.operands.clear();
        self.locals.incoming.clear();
        self.locals.incoming_texts.clear();
        let mut more = self.peek() == b'[';
        while more {
            self.expect(b'[')?;
            let start = self.offset();
            let value = self.operand(ty)?;
            let text = self.since(start);
            self.expect(b',')?;
            let id = self.id(b'%')?;
            let label = self.label_index(&id)?;
            self.expect(b']')?;
            let locals = &mut *self.locals;
            match locals.labels[label].last_entry {
                Some((phi, entry)) if phi == stamp => {
                    let earlier = locals.operands[entry as usize];
                    let bits = self.function.limbs(value);
                    let same_bits = !bits.is_empty() && bits == self.function.limbs(earlier);
                    if earlier != value && !same_bits && locals.incoming_texts[entry as usize] != text {
                        return Err(self.error(format!("this phi has two different values for `%{id}`")));
                    }
                }
                _ => {
                    locals.labels[label].last_entry = Some((stamp, locals.operands.len() as u32));
                    locals.operands.push(value);
                    locals.incoming.push(label);
                    locals.incoming_texts.push(text);
                }
            }
            more = self.eat_operand_comma();
        }
        self.hoisted.extend(self.locals.insts.drain(listed..));
        let phi = self.emit(Op::Phi, flags, ty, &[], Detail::None);
        self.function.set_incoming(phi, &self.locals.operands, &self.locals.incoming);
        Ok(phi)
    }

    /// `, align N`, if it comes next.
    #[inline]
    fn stated_alignment(&mut self) -> Parsed<Option<Align>> {
        if self.rest().starts_with(b", align ") {
            self.advance(", align".len());
        } else {
            let mut after = self.cursor;
            if !(after.eat(b',') && after.eat_word("align")) {
                return Ok(None);
            }
            self.parser.cursor = after;
        }
        self.alignment().map(Some)
    }

    #[inline]
    fn alignment_or_abi(&mut self, ty: Type) -> Parsed<Align> {
        match self.stated_alignment()? {
            Some(align) => Ok(align),
            None => Ok(self.module.layout(ty).ok_or_else(|| self.unsized_type(ty))?.align),
        }
    }

    fn alloca(&mut self) -> Parsed<Value> {
        if self.eat_word("inalloca") || self.eat_word("swifterror") {
            return Err(self.unsupported("an `inalloca` or `swifterror` local"));
        }
        let element = self.sized_type()?;
        let mut after = self.cursor;
        let count = if after.eat(b',') && after.peek() != b'!' && !after.sees("align") && !after.sees("addrspace") {
            self.next_operand()?
        } else {
            self.function.add_constant(Type::I32, 1)
        };
        let align = self.alignment_or_abi(element)?;
        if self.eat_operand_comma() {
            if !self.sees("addrspace") {
                return Err(self.expected("`addrspace` or an attachment"));
            }
            self.default_address_space()?;
        }
        Ok(self.emit(Op::Alloca, NO_FLAGS, Type::PTR, &[count], Detail::Alloca { element, align }))
    }

    fn load(&mut self) -> Parsed<Value> {
        let (atomic, volatile) = (self.eat_word("atomic"), self.eat_word("volatile"));
        let ty = self.ty()?;
        self.expect(b',')?;
        let pointer = self.typed_operand()?;
        let access = self.access(ty, atomic, volatile)?;
        Ok(self.emit(Op::Load, NO_FLAGS, ty, &[pointer], access))
    }

    fn store(&mut self) -> Parsed<Value> {
        let (atomic, volatile) = (self.eat_word("atomic"), self.eat_word("volatile"));
        let args = self.typed_operands::<2>()?;
        let access = self.access(self.function[args[0]].ty, atomic, volatile)?;
        Ok(self.emit(Op::Store, NO_FLAGS, Type::VOID, &args, access))
    }

    #[inline]
    fn access(&mut self, ty: Type, atomic: bool, volatile: bool) -> Parsed<Detail> {
        let mut access = Access { volatile, ..Access::default() };
        if atomic {
            self.atomicity(&mut access)?;
        }
        access.align = self.alignment_or_abi(ty)?;
        Ok(Detail::Access(access))
    }

    /// A scope and an ordering. Any scope wider than one thread is the whole system on both targets.
    fn atomicity(&mut self, access: &mut Access) -> Parsed<()> {
        if self.eat_word("syncscope") {
            self.expect(b'(')?;
            access.single_thread = *self.string()? == *b"singlethread";
            self.expect(b')')?;
        }
        access.ordering = self.ordering()?;
        Ok(())
    }

    fn ordering(&mut self) -> Parsed<Ordering> {
        let ordering = Ordering::from_keyword(as_str(self.peek_word())).filter(|&found| found != Ordering::NotAtomic);
        let ordering = ordering.ok_or_else(|| self.expected("an atomic ordering"))?;
        self.word();
        Ok(ordering)
    }

    /// These two instructions are aligned to their size unless they say otherwise.
    fn atomic_alignment(&mut self, ty: Type) -> Parsed<Align> {
        Ok(self.stated_alignment()?.unwrap_or(Align::covering(ty.bits().div_ceil(8).into())))
    }

    fn compare_exchange(&mut self) -> Parsed<Value> {
        let mut access =
            Access { weak: self.eat_word("weak"), volatile: self.eat_word("volatile"), ..Access::default() };
        let args = self.typed_operands::<3>()?;
        let ty = self.function[args[1]].ty;
        self.atomicity(&mut access)?;
        access.failure = self.ordering()?;
        access.align = self.atomic_alignment(ty)?;
        let pair = self.module.types.structure(&[ty, Type::I1], false);
        Ok(self.emit(Op::CmpXchg, NO_FLAGS, pair, &args, Detail::Access(access)))
    }

    fn read_modify_write(&mut self) -> Parsed<Value> {
        let mut access = Access { volatile: self.eat_word("volatile"), ..Access::default() };
        access.update = Update::from_keyword(as_str(self.peek_word()));
        if access.update.is_none() {
            return Err(self.expected("an operation of `atomicrmw`"));
        }
        self.word();
        let args = self.typed_operands::<2>()?;
        let ty = self.function[args[1]].ty;
        self.atomicity(&mut access)?;
        access.align = self.atomic_alignment(ty)?;
        Ok(self.emit(Op::AtomicRmw, NO_FLAGS, ty, &args, Detail::Access(access)))
    }

    fn landing_pad(&mut self) -> Parsed<Value> {
        let ty = self.sized_type()?;
        let mut pad = LandingPad { cleanup: self.eat_word("cleanup"), clauses: Vec::new() };
        loop {
            if self.eat_word("catch") {
                self.expect_type(Type::PTR)?;
                pad.clauses.push(Clause::Catch(self.constant(Type::PTR)?));
            } else if self.eat_word("filter") {
                pad.clauses.push(Clause::Filter(self.filter()?));
            } else {
                let pad = Detail::Pad(self.function.pads.push(pad));
                return Ok(self.emit(Op::LandingPad, NO_FLAGS, ty, &[], pad));
            }
        }
    }

    fn filter(&mut self) -> Parsed<Vec<Constant>> {
        let (ty, constant) = self.typed_constant()?;
        match (self.module.types.compound(ty), constant) {
            (Some(crate::Compound::Array { element: Type::PTR, .. }), Constant::Aggregate(members)) => Ok(members),
            (Some(&crate::Compound::Array { element: Type::PTR, length }), _)
                if length <= limits::MAX_VALUE_MEMBERS =>
            {
                Ok(vec![Constant::Zero; length as usize])
            }
            _ => Err(self.error("a `filter` takes an array of pointers")),
        }
    }

    fn ret(&mut self) -> Parsed<Value> {
        let ty = self.ty()?;
        let value = if ty == Type::VOID { None } else { Some(self.operand(ty)?) };
        Ok(self.emit(Op::Ret, NO_FLAGS, Type::VOID, value.as_slice(), Detail::None))
    }

    /// `label %name`.
    #[inline]
    pub(super) fn successor(&mut self) -> Parsed<()> {
        self.expect_word("label")?;
        let id = self.id(b'%')?;
        let label = self.label_index(&id)?;
        self.block.successors.push(label);
        Ok(())
    }

    fn branch(&mut self) -> Parsed<Value> {
        if self.sees("label") {
            self.successor()?;
            return Ok(self.emit(Op::Jump, NO_FLAGS, Type::VOID, &[], Detail::None));
        }
        let condition = self.typed_operand()?;
        for _ in 0..2 {
            self.expect(b',')?;
            self.successor()?;
        }
        Ok(self.emit(Op::Br, NO_FLAGS, Type::VOID, &[condition], Detail::None))
    }

    fn switch(&mut self) -> Parsed<Value> {
        self.locals.operands.clear();
        self.switch_target()?;
        self.expect(b'[')?;
        while !self.eat(b']') {
            self.switch_target()?;
        }
        Ok(self.emit_collected(Op::Switch, NO_FLAGS, Type::VOID, Detail::None))
    }

    fn switch_target(&mut self) -> Parsed<()> {
        let value = self.typed_operand()?;
        self.locals.operands.push(value);
        self.expect(b',')?;
        self.successor()
    }

    fn indirect_branch(&mut self) -> Parsed<Value> {
        let address = self.typed_operand()?;
        self.expect(b',')?;
        self.expect(b'[')?;
        let mut first = true;
        while self.has_item(&mut first, b']')? {
            self.successor()?;
        }
        Ok(self.emit(Op::IndirectBr, NO_FLAGS, Type::VOID, &[address], Detail::None))
    }
}
