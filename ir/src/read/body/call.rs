//! Reads calls and invokes, and turns the intrinsics that have an operation into it.

use smallvec::SmallVec;

use super::BodyReader;
use crate::read::cursor::Parsed;
use crate::read::parser::Parser;
use crate::{
    Attrs, CallSite, Convention, Detail, Flags, FunctionType, InlineAsm, Name, Op, Param, Signature, Symbol, Tail,
    Type, Value,
};

/// An intrinsic that does not stay a call.
#[derive(Clone, Copy)]
pub(in crate::read) enum Intrinsic {
    Operation(Op),
    /// `*.with.overflow`: the operation that gives the value, and the one that gives the flag.
    WithOverflow(Op, Op),
    /// `llvm.dbg.*`, which says nothing about what the program does.
    Debug,
}

impl Intrinsic {
    pub fn named(name: &[u8]) -> Option<Self> {
        let stem = crate::intrinsic::stem(name)?;
        if stem.starts_with("dbg.") {
            return Some(Self::Debug);
        }
        let op = *Op::ALL.iter().find(|op| op.intrinsic() == Some(stem))?;
        Some(op.overflowing().map_or(Self::Operation(op), |plain| Self::WithOverflow(plain, op)))
    }
}

/// What a call says before its callee.
pub(in crate::read) struct CallPrefix {
    flags: Flags,
    convention: Convention,
    result_attrs: Attrs,
    /// The result's type, or the whole function's.
    pub ty: Type,
}

impl Parser<'_, '_> {
    #[inline]
    pub(in crate::read) fn call_prefix(&mut self) -> Parsed<CallPrefix> {
        let (flags, convention, result_attrs) = (self.flags(), self.convention()?, self.attributes()?);
        self.default_address_space()?;
        Ok(CallPrefix { flags, convention, result_attrs, ty: self.ty()? })
    }
}

impl BodyReader<'_, '_> {
    /// Reads what follows `call` or `invoke`.
    pub(super) fn call(&mut self, op: Op, tail: Tail) -> Parsed<Option<Value>> {
        let CallPrefix { flags, convention, result_attrs, ty } = self.call_prefix()?;
        let stated = self.module.types.function_type(ty);
        let result = Param { ty: stated.map_or(ty, |stated| stated.result), attrs: result_attrs };
        let (callee, intrinsic) = self.callee(op)?;
        if let Some(Intrinsic::Debug) = intrinsic {
            self.skip_item()?;
            self.attributes()?;
            return Ok(None);
        }
        self.locals.operands.clear();
        self.locals.operands.push(callee);
        let params = self.arguments(tail)?;
        let fixed = match stated {
            Some(stated) => self.fixed_arguments(stated, &params)?,
            None => None,
        };
        let signature = Signature { convention, attrs: self.attributes()?, result, params, fixed };
        let site = CallSite { signature, tail, bundles: self.bundles()? };
        if let Some(intrinsic) = intrinsic {
            return self.operation(intrinsic, flags, site).map(Some);
        }
        if op == Op::Invoke {
            self.expect_word("to")?;
            self.successor()?;
            self.expect_word("unwind")?;
            self.successor()?;
        }
        let site = Detail::Call(self.function.calls.push(site));
        Ok(Some(self.emit_collected(op, flags, result.ty, site)))
    }

    fn callee(&mut self, op: Op) -> Parsed<(Value, Option<Intrinsic>)> {
        if self.eat_word("asm") {
            let asm = InlineAsm {
                side_effects: self.eat_word("sideeffect"),
                align_stack: self.eat_word("alignstack"),
                intel_dialect: self.eat_word("inteldialect"),
                unwinds: self.eat_word("unwind"),
                template: self.string()?.into(),
                constraints: self.expect(b',').and_then(|()| self.utf8_string())?,
            };
            let asm = Detail::Asm(self.function.asms.push(asm));
            return Ok((self.function.add_leaf(Op::Asm, Type::PTR, asm), None));
        }
        if self.peek() != b'@' {
            return Ok((self.operand(Type::PTR)?, None));
        }
        let global = self.global()?;
        let intrinsic = self.symbols.intrinsics[global];
        if op == Op::Invoke && intrinsic.is_some() {
            return Err(self.error("this intrinsic cannot be invoked"));
        }
        Ok((self.function.add_leaf(Op::Symbol, Type::PTR, Detail::Symbol(Symbol::Global(global))), intrinsic))
    }

    fn arguments(&mut self, tail: Tail) -> Parsed<SmallVec<[Param; 4]>> {
        self.expect(b'(')?;
        let (mut params, mut first) = (SmallVec::new(), true);
        while self.has_item(&mut first, b')')? {
            // Every variadic `musttail` call passes on its caller's variable arguments.
            if tail == Tail::Must && self.eat_word("...") {
                self.expect(b')')?;
                break;
            }
            let param = Param { ty: self.parameter_type()?, attrs: self.attributes()? };
            let argument = self.argument(param.ty)?;
            self.locals.operands.push(argument);
            params.push(param);
        }
        Ok(params)
    }

    #[inline]
    fn argument(&mut self, ty: Type) -> Parsed<Value> {
        if ty != Type::METADATA {
            return self.operand(ty);
        }
        let start = self.offset();
        while !matches!(self.peek(), b',' | b')') {
            if self.peek() == b'%' {
                return Err(self.unsupported("a local value as a `metadata` argument"));
            }
            self.skip_item()?;
        }
        let text = self.module.intern_name(&String::from_utf8_lossy(self.since(start)));
        Ok(self.function.add_leaf(Op::Metadata, ty, Detail::Name(text)))
    }

    /// Holds the arguments against the function type that the call states.
    fn fixed_arguments(&self, stated: &FunctionType, arguments: &[Param]) -> Parsed<Option<u32>> {
        let (wanted, given) = (stated.params.len(), arguments.len());
        if given < wanted || given > wanted && !stated.variadic {
            return Err(self.error(format!("the function takes {wanted} arguments, but the call gives {given}")));
        }
        stated.params.iter().zip(arguments).try_for_each(|(&ty, argument)| self.require_type(argument.ty, ty))?;
        Ok(stated.variadic.then_some(wanted as u32))
    }

    fn bundles(&mut self) -> Parsed<Vec<(Name, u32)>> {
        let (mut bundles, mut first) = (Vec::new(), true);
        if !self.eat(b'[') {
            return Ok(bundles);
        }
        while self.has_item(&mut first, b']')? {
            let tag = self.utf8_string()?;
            if &*tag == "funclet" {
                return Err(self.unsupported("`funclet` (funclet exception handling)"));
            }
            self.expect(b'(')?;
            let (mut count, mut first) = (0, true);
            while self.has_item(&mut first, b')')? {
                let operand = self.parameter_type().and_then(|ty| self.argument(ty))?;
                self.locals.operands.push(operand);
                count += 1;
            }
            bundles.push((self.module.intern_name(&tag), count));
        }
        Ok(bundles)
    }

    /// Replaces a call whose operands have been collected.
    fn operation(&mut self, intrinsic: Intrinsic, mut flags: Flags, site: CallSite) -> Parsed<Value> {
        let ty = site.signature.result.ty;
        self.locals.operands.truncate(1 + site.signature.params.len());
        self.locals.operands.remove(0);
        // Attributes such as `noundef` and `range` only add promises, which a compiler may forget.
        let has_attributes = |param: &Param| param.attrs != Attrs::default();
        let keeps_site =
            self.annotate && site.signature.params.iter().chain([&site.signature.result]).any(has_attributes);
        let detail = if keeps_site { Detail::Call(self.function.calls.push(site)) } else { Detail::None };
        match intrinsic {
            Intrinsic::Operation(op) => {
                if op.allowed_flags().contains(Flags::EDGE_POISON) {
                    let edge = self.locals.operands.pop().filter(|&edge| self.function[edge].ty == Type::I1);
                    let Some(edge) = edge.and_then(|edge| self.function.constant(edge)) else {
                        return Err(
                            self.error(format!("`llvm.{}` needs a constant `i1` as its last argument", op.name()))
                        );
                    };
                    flags.set(Flags::EDGE_POISON, edge == 1);
                }
                Ok(self.emit_collected(op, flags, ty, detail))
            }
            Intrinsic::WithOverflow(plain, test) => {
                let types = &self.module.types;
                let (Some(2), Some(value), Some(flag)) =
                    (types.member_count(ty), types.member(ty, 0), types.member(ty, 1))
                else {
                    return Err(
                        self.error(format!("`llvm.{}` gives a value and a flag", test.intrinsic().unwrap_or_default()))
                    );
                };
                let value = self.emit_collected(plain, flags, value, Detail::None);
                let flag = self.emit_collected(test, flags, flag, detail);
                let pair = self.function.add_leaf(Op::Poison, ty, Detail::None);
                let pair = self.insert(pair, 0, value);
                Ok(self.insert(pair, 1, flag))
            }
            Intrinsic::Debug => unreachable!("a debug intrinsic is skipped before its arguments"),
        }
    }
}
