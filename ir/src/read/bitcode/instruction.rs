//! Spells each instruction, and works out the type of its result.

use super::metadata::Metadata;
use super::stream::{Record, signed};
use super::types::{Shape, Type, Types};
use super::writer::{Convention, Opcode, Operand, Part, Typed, Writer, address_space, alignment, comma, put, when};
use super::{attributes, damaged, entry, unknown, words};
use crate::read::body::unsupported_instruction;
use crate::read::cursor::Parsed;

mod code {
    pub const BLOCK_COUNT: u64 = 1;
    pub const BINARY: u64 = 2;
    pub const CAST: u64 = 3;
    pub const EXTRACT_ELEMENT: u64 = 6;
    pub const INSERT_ELEMENT: u64 = 7;
    pub const SHUFFLE: u64 = 8;
    pub const RET: u64 = 10;
    pub const BR: u64 = 11;
    pub const SWITCH: u64 = 12;
    pub const INVOKE: u64 = 13;
    pub const UNREACHABLE: u64 = 15;
    pub const PHI: u64 = 16;
    pub const ALLOCA: u64 = 19;
    pub const LOAD: u64 = 20;
    pub const VA_ARG: u64 = 23;
    pub const EXTRACT_VALUE: u64 = 26;
    pub const INSERT_VALUE: u64 = 27;
    pub const COMPARE: u64 = 28;
    pub const SELECT: u64 = 29;
    pub const INDIRECT_BR: u64 = 31;
    pub const SAME_LOCATION: u64 = 33;
    pub const CALL: u64 = 34;
    pub const LOCATION: u64 = 35;
    pub const FENCE: u64 = 36;
    pub const RESUME: u64 = 39;
    pub const ATOMIC_LOAD: u64 = 41;
    pub const GEP: u64 = 43;
    pub const STORE: u64 = 44;
    pub const ATOMIC_STORE: u64 = 45;
    pub const CMPXCHG: u64 = 46;
    pub const LANDING_PAD: u64 = 47;
    pub const CLEANUP_RET: u64 = 48;
    pub const CATCH_RET: u64 = 49;
    pub const CATCH_PAD: u64 = 50;
    pub const CLEANUP_PAD: u64 = 51;
    pub const CATCH_SWITCH: u64 = 52;
    pub const BUNDLE: u64 = 55;
    pub const UNARY: u64 = 56;
    pub const CALL_BR: u64 = 57;
    pub const FREEZE: u64 = 58;
    pub const ATOMIC_RMW: u64 = 59;
    pub const ADDRESS_USERS: u64 = 60;
    pub const FIRST_DEBUG_RECORD: u64 = 61;
    pub const LAST_DEBUG_RECORD: u64 = 66;
}

/// In a bundle, this comes before an operand that is metadata.
const METADATA_MARK: u64 = 1 << 31;

/// What a record of a function's block is.
pub(super) enum Role {
    Instruction {
        has_value: bool,
        ends_block: bool,
    },
    /// An operand bundle of the next call.
    Bundle,
    /// The debug location of the last instruction. With no fields, it is the same as the one before.
    Location,
    Ignored,
}

#[inline]
pub(super) fn role(mut record: Record, types: &Types) -> Parsed<Role> {
    use code::*;
    let (has_value, ends_block) = match record.code {
        BUNDLE => return Ok(Role::Bundle),
        LOCATION | SAME_LOCATION => return Ok(Role::Location),
        BLOCK_COUNT | ADDRESS_USERS | FIRST_DEBUG_RECORD..=LAST_DEBUG_RECORD => return Ok(Role::Ignored),
        RET | BR | SWITCH | INDIRECT_BR | UNREACHABLE | RESUME => (false, true),
        STORE | ATOMIC_STORE | FENCE => (false, false),
        CALL | INVOKE => {
            let (result, ..) = types.signature(CallHead::read(&mut record)?.ty)?;
            (!matches!(result.shape, Shape::Void), record.code == INVOKE)
        }
        CALL_BR => return Err(refused("callbr")),
        CLEANUP_RET => return Err(refused("cleanupret")),
        CATCH_RET => return Err(refused("catchret")),
        CATCH_PAD => return Err(refused("catchpad")),
        CLEANUP_PAD => return Err(refused("cleanuppad")),
        CATCH_SWITCH => return Err(refused("catchswitch")),
        _ => (true, false),
    };
    Ok(Role::Instruction { has_value, ends_block })
}

fn refused(keyword: &str) -> Box<crate::Error> {
    crate::Error::unsupported(0, unsupported_instruction(keyword)).into()
}

/// The fields of a call or invoke that come before its callee.
struct CallHead {
    attributes: u64,
    convention: u64,
    tail: &'static str,
    flags: u64,
    successors: Option<[u64; 2]>,
    ty: u64,
}

impl CallHead {
    #[inline]
    fn read(record: &mut Record) -> Parsed<Self> {
        let [attributes, marks] = record.fields()?;
        let marked = |bit: u32| marks >> bit & 1 == 1;
        if record.code == code::INVOKE {
            let (successors, ty) = (Some(record.fields()?), record.field()?);
            return Ok(Self { attributes, convention: marks & 0x3ff, tail: "", flags: 0, successors, ty });
        }
        let tail = [(14, "musttail "), (16, "notail "), (0, "tail ")].into_iter().find(|&(bit, _)| marked(bit));
        let flags = if marked(17) { record.field()? } else { 0 };
        let (tail, convention) = (tail.map_or("", |(_, word)| word), marks >> 1 & 0x3ff);
        Ok(Self { attributes, convention, tail, flags, successors: None, ty: record.field()? })
    }
}

/// A block, by its index.
struct Label(u64);

impl Part for Label {
    #[inline]
    fn put(self, writer: &mut Writer) -> Parsed<()> {
        ("label %", entry(writer.labels, self.0, "block")?).put(writer)
    }
}

/// Scope 0 is one thread. Every other is wider, which to the text reader is the whole system.
fn atomicity(ordering: u64, scope: u64) -> Parsed<impl Part> {
    Ok((if scope == 0 { " syncscope(\"singlethread\") " } else { " " }, words::ORDERINGS.get(ordering)?))
}

impl<'a> Writer<'a> {
    /// An operand is how far back its value is, in 32 bits, so that one still to come wraps round.
    #[inline]
    fn relative(&self, distance: u64) -> u64 {
        (self.value_count().wrapping_sub(distance) as u32).into()
    }

    #[inline]
    fn bare(&self, record: &mut Record) -> Parsed<u64> {
        Ok(self.relative(record.field()?))
    }

    /// An operand whose type follows it if it is not yet defined.
    #[inline]
    fn typed(&self, record: &mut Record) -> Parsed<Typed<'a>> {
        let id = self.bare(record)?;
        if id < self.value_count() { self.absolute(id) } else { Ok(Typed(self.ty(record.field()?)?, id)) }
    }

    /// Two operands of one type.
    #[inline]
    fn pair(&self, record: &mut Record) -> Parsed<(Typed<'a>, Typed<'a>)> {
        let first = self.typed(record)?;
        Ok((first, Typed(first.0, self.bare(record)?)))
    }

    #[inline]
    pub fn instruction(&mut self, mut record: Record, bundles: &[Record]) -> Parsed<Option<&'a Type>> {
        let record = &mut record;
        match record.code {
            code::CALL | code::INVOKE => return self.call(record, bundles).map(Some),
            code::STORE | code::ATOMIC_STORE => {
                let (pointer, value) = (self.typed(record)?, self.typed(record)?);
                self.access("store ", (value, (", ", pointer)), record)?;
            }
            code::FENCE => put!(self, "fence", atomicity(record.field()?, record.field()?)?),
            code::UNREACHABLE => put!(self, "unreachable"),
            code::RESUME => put!(self, "resume ", self.typed(record)?),
            code::RET if record.has(1) => put!(self, "ret ", self.typed(record)?),
            code::RET => put!(self, "ret void"),
            code::BR if record.has(2) => {
                let [taken, other] = record.fields()?;
                put!(self, "br i1 ", Operand(self.bare(record)?), ", ", Label(taken), ", ", Label(other));
            }
            code::BR => put!(self, "br ", Label(record.field()?)),
            code::SWITCH => {
                put!(self, "switch ", Typed(self.ty(record.field()?)?, self.bare(record)?));
                put!(self, ", ", Label(record.field()?), " [");
                while record.has(1) {
                    put!(self, " ", self.absolute(record.field()?)?, ", ", Label(record.field()?));
                }
                put!(self, " ]");
            }
            code::INDIRECT_BR => {
                put!(self, "indirectbr ", Typed(self.ty(record.field()?)?, self.bare(record)?), ", [");
                record.enumerate().try_for_each(|(index, block)| (comma(index), Label(block)).put(self))?;
                put!(self, "]");
            }
            _ => return self.memory_operation(record).map(Some),
        }
        Ok(None)
    }

    /// What follows the operands of a load or store is the same for both.
    #[inline]
    fn access(&mut self, keyword: &str, operands: impl Part, record: &mut Record) -> Parsed<()> {
        let [align, volatile] = record.fields()?;
        let is_atomic = matches!(record.code, code::ATOMIC_LOAD | code::ATOMIC_STORE);
        put!(self, keyword, is_atomic.then_some("atomic "), when(volatile, "volatile "), operands);
        if is_atomic {
            put!(self, atomicity(record.field()?, record.field()?)?);
        }
        alignment(", align ", align).put(self)
    }

    #[inline]
    fn memory_operation(&mut self, record: &mut Record) -> Parsed<&'a Type> {
        let types = &self.module.types;
        match record.code {
            code::LOAD | code::ATOMIC_LOAD => {
                let (pointer, ty) = (self.typed(record)?, self.ty(record.field()?)?);
                self.access("load ", (ty, (", ", pointer)), record).map(|()| ty)
            }
            code::GEP => {
                put!(self, Opcode("getelementptr", record.field()?), self.ty(record.field()?)?);
                let base = self.typed(record)?;
                let mut ty = base.0;
                put!(self, ", ", base);
                while record.has(1) {
                    let index = self.typed(record)?;
                    if matches!(ty.shape, Shape::Pointer) {
                        ty = types.with_lanes_of(index.0, ty)?;
                    }
                    put!(self, ", ", index);
                }
                Ok(ty)
            }
            code::ALLOCA => {
                let ([ty, count_type, count, marks], [space]) = (record.fields()?, record.optional());
                put!(self, "alloca ", when(marks & 0x20, "inalloca "), when(marks & 0x80, "swifterror "), self.ty(ty)?);
                put!(self, ", ", Typed(self.ty(count_type)?, count));
                put!(self, alignment(", align ", marks & 0x1f | marks >> 3 & 0xe0), address_space(", ", space));
                Ok(&types.pointer)
            }
            code::CMPXCHG => {
                let (pointer, (old, new)) = (self.typed(record)?, self.pair(record)?);
                let [volatile, success, scope, failure, weak, align] = record.fields()?;
                put!(self, "cmpxchg ", when(weak, "weak "), when(volatile, "volatile "), pointer, ", ", old, ", ", new);
                put!(self, atomicity(success, scope)?, " ", words::ORDERINGS.get(failure)?);
                put!(self, alignment(", align ", align));
                types.spelled(&format!("{{ {}, i1 }}", old.0.text))
            }
            code::ATOMIC_RMW => {
                let (pointer, value) = (self.typed(record)?, self.typed(record)?);
                let [update, volatile, ordering, scope, align] = record.fields()?;
                put!(self, "atomicrmw ", when(volatile, "volatile "), words::UPDATES.get(update)?, " ", pointer);
                put!(self, ", ", value, atomicity(ordering, scope)?, alignment(", align ", align));
                Ok(value.0)
            }
            code::VA_ARG => {
                let (list, ty) = (Typed(self.ty(record.field()?)?, self.bare(record)?), self.ty(record.field()?)?);
                put!(self, "va_arg ", list, ", ", ty);
                Ok(ty)
            }
            _ => self.operation(record),
        }
    }

    #[inline]
    fn operation(&mut self, record: &mut Record) -> Parsed<&'a Type> {
        let types = &self.module.types;
        let opcode = |keyword, record: &mut Record| Opcode(keyword, record.next().unwrap_or(0));
        Ok(match record.code {
            code::BINARY => {
                let (left, right) = self.pair(record)?;
                let keyword = words::operator(record.field()?, types.holds_floats(left.0)?)?;
                put!(self, opcode(keyword, record), left, ", ", Operand(right.1));
                left.0
            }
            code::COMPARE => {
                let ((left, right), (keyword, predicate)) = (self.pair(record)?, words::comparison(record.field()?)?);
                put!(self, opcode(keyword, record), predicate, " ", left, ", ", Operand(right.1));
                types.with_lanes_of(left.0, &types.boolean)?
            }
            code::CAST => {
                let (value, ty) = (self.typed(record)?, self.ty(record.field()?)?);
                put!(self, opcode(words::CASTS.get(record.field()?)?, record), value, " to ", ty);
                ty
            }
            code::UNARY => {
                let value = self.typed(record)?;
                put!(self, opcode(words::UNARY_OPERATORS.get(record.field()?)?, record), value);
                value.0
            }
            code::FREEZE => {
                let value = self.typed(record)?;
                put!(self, "freeze ", value);
                value.0
            }
            code::SELECT => {
                let ((chosen, other), condition) = (self.pair(record)?, self.typed(record)?);
                put!(self, opcode("select", record), condition, ", ", chosen, ", ", other);
                chosen.0
            }
            code::EXTRACT_ELEMENT => {
                let vector = self.typed(record)?;
                put!(self, "extractelement ", vector, ", ", self.typed(record)?);
                types.lane(vector.0)?
            }
            code::INSERT_ELEMENT => {
                let vector = self.typed(record)?;
                let lane = Typed(types.lane(vector.0)?, self.bare(record)?);
                put!(self, "insertelement ", vector, ", ", lane, ", ", self.typed(record)?);
                vector.0
            }
            code::SHUFFLE => {
                let ((left, right), mask) = (self.pair(record)?, self.typed(record)?);
                put!(self, "shufflevector ", left, ", ", right, ", ", mask);
                types.with_lanes_of(mask.0, types.lane(left.0)?)?
            }
            code::EXTRACT_VALUE => {
                let whole = self.typed(record)?;
                put!(self, "extractvalue ", whole);
                { *record }.try_for_each(|index| (", ", index).put(self))?;
                record.try_fold(whole.0, |ty, index| types.member(ty, index))?
            }
            code::INSERT_VALUE => {
                let whole = self.typed(record)?;
                put!(self, "insertvalue ", whole, ", ", self.typed(record)?);
                record.try_for_each(|index| (", ", index).put(self))?;
                whole.0
            }
            code::PHI => self.phi(record)?,
            code::LANDING_PAD => {
                let [ty, cleanup, clauses] = record.fields()?;
                put!(self, "landingpad ", self.ty(ty)?, when(cleanup, " cleanup"));
                for _ in 0..clauses {
                    put!(self, words::CLAUSES.get(record.field()?)?, self.typed(record)?);
                }
                self.ty(ty)?
            }
            other => return Err(unknown("instruction", other)),
        })
    }

    fn phi(&mut self, record: &mut Record) -> Parsed<&'a Type> {
        let (ty, entries) = (self.ty(record.field()?)?, record.len() / 2);
        put!(self, Opcode("phi", { *record }.nth(2 * entries).unwrap_or(0)), ty, " ");
        for index in 0..entries {
            let [distance, block] = record.fields()?;
            let value = Operand(self.relative(signed(distance) as u64));
            put!(self, comma(index), "[", value, ", %", entry(self.labels, block, "block")?, "]");
        }
        Ok(ty)
    }

    fn call(&mut self, record: &mut Record, bundles: &[Record]) -> Parsed<&'a Type> {
        let (head, attributes) = (CallHead::read(record)?, &self.module.attributes);
        let (result, params, variadic) = self.module.types.signature(head.ty)?;
        put!(self, head.tail, Opcode(if head.successors.is_some() { "invoke" } else { "call" }, head.flags));
        // What follows brings its own space.
        self.out.text.pop();
        put!(self, Convention(head.convention), attributes.of(head.attributes, attributes::RESULT)?, " ");
        put!(self, if variadic { self.ty(head.ty)? } else { result }, " ", Operand(self.typed(record)?.1), "(");
        let mut index = 0;
        while index < params.len() || record.has(1) {
            let Typed(ty, id) = match params.get(index) {
                Some(&ty) => Typed(self.ty(ty)?, self.bare(record)?),
                None if variadic => self.typed(record)?,
                None => return Err(damaged("a call has too many arguments")),
            };
            put!(self, comma(index), ty, attributes.of(head.attributes, index as u64 + 1)?, " ");
            if matches!(ty.shape, Shape::Metadata) {
                Metadata(id).put(self)?
            } else {
                Operand(id).put(self)?
            }
            index += 1;
        }
        put!(self, ")", attributes.of(head.attributes, attributes::FUNCTION)?);
        for (index, &bundle) in bundles.iter().enumerate() {
            put!(self, if index == 0 { " [" } else { ", " });
            self.bundle(bundle)?;
        }
        put!(self, when(bundles.len() as u64, "]"));
        if let Some([normal, unwind]) = head.successors {
            put!(self, " to ", Label(normal), " unwind ", Label(unwind));
        }
        Ok(result)
    }

    fn bundle(&mut self, mut record: Record) -> Parsed<()> {
        put!(self, entry(&self.module.bundle_tags, record.field()?, "tag of a bundle")?.as_str(), "(");
        let mut index = 0;
        while let Some(first) = { record }.next() {
            put!(self, comma(index));
            if first == METADATA_MARK {
                put!(self, "metadata ", Metadata(self.relative(record.fields::<2>()?[1])));
            } else {
                put!(self, self.typed(&mut record)?);
            }
            index += 1;
        }
        ")".put(self)
    }
}
