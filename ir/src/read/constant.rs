//! Reads constants and constant expressions.

use smallvec::smallvec;

use super::address::{Builder, element_pointer};
use super::cursor::{Parsed, as_str};
use super::parser::{Parser, operator};
use crate::limits::{MAX_NESTING, MAX_SPLAT_TERMS};
use crate::{Address, Compound, Constant, Flags, Op, Shape, Type};

impl Parser<'_, '_> {
    pub fn typed_constant(&mut self) -> Parsed<(Type, Constant)> {
        let ty = self.ty()?;
        Ok((ty, self.constant(ty)?))
    }

    pub fn constant(&mut self, ty: Type) -> Parsed<Constant> {
        match self.peek() {
            b'@' if ty == Type::PTR => Ok(Constant::Address(Address::Global(self.global()?))),
            b'0'..=b'9' | b'-' | b'+' => match ty.float_format() {
                Some(format) => self.float(format).map(Constant::Bits),
                None if ty.is_int() => self.integer(ty).map(Constant::Bits),
                None => Err(self.expected_value(ty)),
            },
            b'[' | b'{' | b'<' => self.nested(|parser| parser.aggregate(ty)),
            b'c' if self.peek_second() == b'"' => {
                self.advance(1);
                let bytes = self.string()?.into_owned();
                let found = Compound::Array { length: bytes.len() as u64, element: Type::I8 };
                if self.module.types.compound(ty) != Some(&found) {
                    self.require_type(self.module.types.intern(&found), ty)?;
                }
                Ok(Constant::Data(bytes))
            }
            _ => self.keyword_constant(ty),
        }
    }

    #[cold]
    fn expected_value(&self, ty: Type) -> Box<crate::Error> {
        self.expected(&format!("a value of type `{}`", self.module.types.display(ty)))
    }

    fn keyword_constant(&mut self, ty: Type) -> Parsed<Constant> {
        let word = self.peek_word();
        let constant = match word {
            b"zeroinitializer" if self.module.is_sized(ty) => Constant::Zero,
            b"undef" if self.module.is_sized(ty) => Constant::Undef,
            b"poison" if self.module.is_sized(ty) => Constant::Poison,
            b"null" if ty.is_pointer() => Constant::Zero,
            b"true" | b"false" if ty == Type::I1 => Constant::Bits(smallvec![u64::from(word == b"true")]),
            [b'u' | b's', b'0', b'x', ..] if ty.is_int() => return self.integer(ty).map(Constant::Bits),
            _ => {
                let (found, constant) = self.nested(|parser| parser.expression(ty))?;
                self.require_type(found, ty)?;
                return Ok(constant);
            }
        };
        self.advance(word.len());
        Ok(constant)
    }

    fn aggregate(&mut self, ty: Type) -> Parsed<Constant> {
        let types = &self.module.types;
        let brackets: (&[u8], &[u8]) = match (types.compound(ty), types.struct_body(ty)) {
            (Some(Compound::Array { .. }), _) => (b"[", b"]"),
            (_, Some(body)) if body.packed => (b"<{", b"}>"),
            (_, Some(_)) => (b"{", b"}"),
            _ if ty.is_vector() => (b"<", b">"),
            _ => return Err(self.expected_value(ty)),
        };
        brackets.0.iter().try_for_each(|&bracket| self.expect(bracket))?;
        let count = types.member_count(ty).or(ty.lanes().map(u64::from)).unwrap_or(0);
        let mut members = Members::new(self.module, ty);
        for index in 0..count {
            if self.peek() == brackets.1[0] {
                return Err(self.error(format!("`{}` has {count} members, not {index}", types.display(ty))));
            }
            if index > 0 {
                self.expect(b',')?;
            }
            let member = types.member(ty, index).unwrap_or(ty.element());
            self.expect_type(member)?;
            members.push(self.constant(member)?);
        }
        brackets.1.iter().try_for_each(|&bracket| self.expect(bracket))?;
        Ok(members.finish())
    }

    /// A constant that starts with an operation's keyword, and the type that it turns out to have.
    fn expression(&mut self, wanted: Type) -> Parsed<(Type, Constant)> {
        let before = self.cursor;
        let keyword = self.word();
        let flags = self.flags();
        let op = match keyword {
            b"blockaddress" => return Ok((Type::PTR, Constant::Address(self.block_address()?))),
            b"no_cfi" => return Ok((Type::PTR, Constant::Address(Address::Global(self.global()?)))),
            b"splat" if wanted.is_vector() => {
                self.expect(b'(')?;
                self.expect_type(wanted.element())?;
                let lane = self.constant(wanted.element())?;
                self.expect(b')')?;
                return Ok((wanted, self.splat(wanted, lane)?));
            }
            b"getelementptr" => {
                self.allow_flags(Op::PtrAdd, flags)?;
                if self.eat_word("inrange") {
                    self.skip_item()?;
                }
                self.expect(b'(')?;
                let address = element_pointer(self, flags)?;
                self.expect(b')')?;
                // Each index may add a level, which the text does not show.
                if depth(&address.1) > MAX_NESTING {
                    return Err(self.too_deep());
                }
                return Ok(address);
            }
            b"icmp" | b"fcmp" => self.predicate(keyword == b"fcmp")?,
            b"select" => Op::Select,
            b"fneg" => Op::FNeg,
            b"extractelement" => Op::ExtractElement,
            b"insertelement" => Op::InsertElement,
            b"dso_local_equivalent" | b"ptrauth" | b"shufflevector" | b"extractvalue" | b"insertvalue" => {
                return Err(self.unsupported(format_args!("the constant expression `{}`", as_str(keyword))));
            }
            _ => match operator(keyword) {
                Some(op) if self.peek() == b'(' => op,
                _ => {
                    self.cursor = before;
                    return Err(self.expected_value(wanted));
                }
            },
        };
        self.allow_flags(op, flags)?;
        self.expect(b'(')?;
        let mut operands = vec![self.typed_constant()?];
        while self.eat(b',') {
            operands.push(self.typed_constant()?);
        }
        if op.shape() == Shape::Cast {
            self.expect_word("to")?;
            self.expect_type(wanted)?;
        }
        self.expect(b')')?;
        let types: Vec<Type> = operands.iter().map(|operand| operand.0).collect();
        crate::check::operation(self.module, op, wanted, &types).map_err(|message| self.error(message))?;
        if op == Op::Bitcast && types[0] == wanted {
            return Ok(operands.swap_remove(0));
        }
        Ok((wanted, Constant::Expression { op, flags, operands }))
    }
}

/// Collects an aggregate's members, as plain bytes for as long as they are all numbers.
struct Members {
    /// The size of a number, while `bytes` is in use.
    width: Option<usize>,
    bytes: Vec<u8>,
    constants: Vec<Constant>,
}

impl Members {
    fn new(module: &crate::Module, ty: Type) -> Self {
        let width = match module.types.compound(ty) {
            Some(&Compound::Array { element, .. }) if element.is_int() || element.is_float() => {
                let size = module.layout(element).map_or(0, |layout| layout.size);
                (size <= 8 && size * 8 == element.bits().into()).then_some(size as usize)
            }
            _ => None,
        };
        Self { width, bytes: Vec::new(), constants: Vec::new() }
    }

    fn push(&mut self, member: Constant) {
        if let (Some(width), Constant::Bits(limbs)) = (self.width, &member) {
            return self.bytes.extend_from_slice(&limbs[0].to_le_bytes()[..width]);
        }
        if let Some(width) = self.width.take() {
            self.constants = Constant::numbers(&self.bytes, width).collect();
        }
        self.constants.push(member);
    }

    fn finish(self) -> Constant {
        if self.width.is_some() { Constant::Data(self.bytes) } else { Constant::Aggregate(self.constants) }
    }
}

fn depth(constant: &Constant) -> u32 {
    match constant {
        Constant::Expression { operands, .. } => {
            1 + operands.iter().map(|operand| depth(&operand.1)).max().unwrap_or(0)
        }
        Constant::Aggregate(members) => 1 + members.iter().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

fn terms(constant: &Constant) -> usize {
    match constant {
        Constant::Expression { operands, .. } => 1 + operands.iter().map(|operand| terms(&operand.1)).sum::<usize>(),
        Constant::Aggregate(members) => 1 + members.iter().map(terms).sum::<usize>(),
        Constant::Bits(limbs) => limbs.len(),
        _ => 1,
    }
}

impl<'a, 't> Builder<'a, 't> for Parser<'a, 't> {
    type Operand = Constant;

    fn parser(&mut self) -> &mut Self {
        self
    }

    fn read_operand(&mut self, ty: Type) -> Parsed<Constant> {
        self.constant(ty)
    }

    fn uniform_bits(&self, operand: &Constant) -> Option<u64> {
        match operand {
            Constant::Zero => Some(0),
            Constant::Bits(limbs) => Some(limbs[0]),
            Constant::Aggregate(lanes) if lanes.iter().all(|lane| *lane == lanes[0]) => {
                self.uniform_bits(lanes.first()?)
            }
            _ => None,
        }
    }

    fn offset(&mut self, bits: u64) -> Constant {
        Constant::Bits(smallvec![bits])
    }

    fn splat(&mut self, ty: Type, lane: Constant) -> Parsed<Constant> {
        let lanes = ty.lanes().unwrap_or(1) as usize;
        // Splats of splats would grow exponentially.
        if lanes * terms(&lane) > MAX_SPLAT_TERMS {
            return Err(self.unsupported(format_args!("a splat that stands for more than {MAX_SPLAT_TERMS} terms")));
        }
        Ok(Constant::Aggregate(vec![lane; lanes]))
    }

    fn apply<const N: usize>(&mut self, op: Op, flags: Flags, _: Type, operands: [(Type, Constant); N]) -> Constant {
        Constant::Expression { op, flags, operands: operands.into() }
    }
}
