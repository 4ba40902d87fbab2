//! Reads types. Every typed pointer becomes `ptr`.

use smallvec::SmallVec;

use super::cursor::{Parsed, as_str};
use super::parser::Parser;
use crate::limits::MAX_VECTOR_BITS;
use crate::{FloatFormat, StructBody, Type, Types};

type TypeList = SmallVec<[Type; 16]>;

impl Parser<'_, '_> {
    #[inline]
    pub fn ty(&mut self) -> Parsed<Type> {
        let start = self.offset();
        let ty = if self.eat_word("ptr") {
            Type::PTR
        } else if self.peek() == b'i'
            && let Some((bits @ 1..=128, length)) = self.digits(1)
        {
            self.advance(1 + length);
            Type::int(bits as u32)
        } else {
            self.uncommon_type()?
        };
        if matches!(self.peek(), b'*' | b'(') || self.sees("addrspace") { self.suffixes(start, ty) } else { Ok(ty) }
    }

    /// A type that has a size.
    #[inline]
    pub fn sized_type(&mut self) -> Parsed<Type> {
        let ty = self.ty()?;
        if self.module.is_sized(ty) { Ok(ty) } else { Err(self.unsized_type(ty)) }
    }

    #[cold]
    pub fn unsized_type(&self, ty: Type) -> Box<crate::Error> {
        self.error(format!("`{}` has no size, or too large a one", self.module.types.display(ty)))
    }

    /// Reads a type that must be `wanted`.
    #[inline]
    pub fn expect_type(&mut self, wanted: Type) -> Parsed<()> {
        let found = self.ty()?;
        self.require_type(found, wanted)
    }

    #[inline]
    pub fn require_type(&self, found: Type, wanted: Type) -> Parsed<()> {
        if found == wanted {
            return Ok(());
        }
        let types = &self.module.types;
        Err(self.error(format!("expected the type `{}`, found `{}`", types.display(wanted), types.display(found))))
    }

    fn uncommon_type(&mut self) -> Parsed<Type> {
        match self.peek() {
            b'%' => {
                let id = self.id(b'%')?;
                let ty = self.symbols.types.get(&id).copied();
                ty.ok_or_else(|| self.error(format!("the type `%{id}` is not defined")))
            }
            b'[' | b'{' | b'<' => self.nested(Self::bracketed_type),
            _ => self.keyword_type(),
        }
    }

    fn keyword_type(&mut self) -> Parsed<Type> {
        let before = self.cursor;
        match self.word() {
            b"void" => Ok(Type::VOID),
            b"label" => Ok(Type::LABEL),
            b"metadata" => Ok(Type::METADATA),
            b"token" => Ok(Type::TOKEN),
            b"x86_mmx" => Ok(Type::vector(1, Type::I64)),
            b"x86_amx" => Err(self.unsupported("the type `x86_amx`")),
            b"target" => Err(self.unsupported("a target extension type")),
            [b'i', digits @ ..] if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit) => {
                match as_str(digits).parse() {
                    Ok(0) => Err(self.error("an integer type needs at least one bit")),
                    Ok(bits @ ..=Type::MAX_INT_BITS) => Ok(Type::int(bits)),
                    _ => Err(self.unsupported(format_args!("an integer of more than {} bits", Type::MAX_INT_BITS))),
                }
            }
            word => {
                let format = FloatFormat::ALL.into_iter().find(|format| format.keyword().as_bytes() == word);
                format.map(Type::float).ok_or_else(|| before.expected("a type"))
            }
        }
    }

    fn bracketed_type(&mut self) -> Parsed<Type> {
        let start = self.offset();
        if self.sees_struct() {
            let (fields, packed) = self.fields()?;
            return Ok(self.cached_type(start, |types| types.structure(&fields, packed)));
        }
        let is_vector = self.peek() == b'<';
        self.advance(1);
        if self.eat_word("vscale") {
            return Err(self.unsupported("a scalable vector"));
        }
        let length: u64 = self.number()?;
        self.expect_word("x")?;
        let element = self.member_type()?;
        self.expect(if is_vector { b'>' } else { b']' })?;
        if !is_vector {
            Ok(self.cached_type(start, |types| types.array(length, element)))
        } else if length == 0 || !element.is_scalar() {
            Err(self.error("a vector needs at least one lane, of an integer, float or pointer type"))
        } else if length > Type::MAX_LANES.into() {
            Err(self.unsupported(format_args!("a vector of more than {} lanes", Type::MAX_LANES)))
        } else if length * u64::from(element.bits()) > MAX_VECTOR_BITS {
            Err(self.unsupported(format_args!("a vector of more than {MAX_VECTOR_BITS} bits")))
        } else {
            Ok(Type::vector(length as u32, element))
        }
    }

    /// Whether `{` or `<{` comes next.
    pub fn sees_struct(&self) -> bool {
        let mut ahead = self.cursor;
        ahead.eat(b'<');
        ahead.peek() == b'{'
    }

    pub fn struct_body(&mut self) -> Parsed<StructBody> {
        let (fields, packed) = self.fields()?;
        Ok(StructBody { fields: fields.into_boxed_slice(), packed })
    }

    fn fields(&mut self) -> Parsed<(TypeList, bool)> {
        let packed = self.eat(b'<');
        self.expect(b'{')?;
        let (mut fields, mut first) = (TypeList::new(), true);
        while self.has_item(&mut first, b'}')? {
            fields.push(self.member_type()?);
        }
        if packed {
            self.expect(b'>')?;
        }
        Ok((fields, packed))
    }

    fn member_type(&mut self) -> Parsed<Type> {
        let ty = self.ty()?;
        if ty.bits() > 0 || self.module.types.is_aggregate(ty) {
            Ok(ty)
        } else {
            Err(self.error(format!("`{}` cannot be part of another type", self.module.types.display(ty))))
        }
    }

    /// Reads the `*`s, address spaces and parameter lists after a type.
    fn suffixes(&mut self, start: usize, mut ty: Type) -> Parsed<Type> {
        loop {
            ty = if self.eat(b'*') {
                Type::PTR
            } else if self.eat_word("addrspace") {
                let space = self.enclosed_number()?;
                if !self.eat(b'*') && ty != Type::PTR {
                    return Err(self.expected("`*`"));
                }
                if space > Type::MAX_ADDRESS_SPACE || !self.module.data_layout.has_64_bit_pointers(space) {
                    return Err(self.unsupported(format_args!("address space {space}")));
                }
                Type::pointer(space)
            } else if self.eat(b'(') {
                self.nested(|parser| parser.function_type(start, ty))?
            } else {
                return Ok(ty);
            };
        }
    }

    fn function_type(&mut self, start: usize, result: Type) -> Parsed<Type> {
        self.require_result(result)?;
        let (mut params, mut variadic, mut first) = (TypeList::new(), false, true);
        while self.has_item(&mut first, b')')? {
            variadic = self.eat_word("...");
            if variadic {
                self.expect(b')')?;
                break;
            }
            params.push(self.parameter_type()?);
        }
        if self.peek() == b'*' {
            // Only the pointer is wanted, and the caller makes that whatever it points at.
            return Ok(Type::PTR);
        }
        Ok(self.cached_type(start, |types| types.function(result, &params, variadic)))
    }

    pub fn require_result(&self, ty: Type) -> Parsed<()> {
        if matches!(ty, Type::LABEL | Type::METADATA) || self.module.types.function_type(ty).is_some() {
            return Err(self.error(format!("a function cannot return `{}`", self.module.types.display(ty))));
        }
        Ok(())
    }

    #[inline]
    pub fn parameter_type(&mut self) -> Parsed<Type> {
        let ty = self.ty()?;
        if matches!(ty, Type::VOID | Type::LABEL) || self.module.types.function_type(ty).is_some() {
            return Err(self.error(format!("a parameter cannot have the type `{}`", self.module.types.display(ty))));
        }
        Ok(ty)
    }

    /// The type whose text runs from `start` to here.
    fn cached_type(&mut self, start: usize, intern: impl FnOnce(&Types) -> Type) -> Type {
        *self.caches.types.entry(self.cursor.since(start)).or_insert_with(|| intern(&self.module.types))
    }
}
