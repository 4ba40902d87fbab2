//! The source's values, each as its scalars and lanes in order.

use downright_ir::{Area, Detail, EntityRef, Function, GlobalKind, Op, Symbol, Type, Value};
use smallvec::SmallVec;

use super::Poison;
use crate::elf::Place;
use crate::simulate::state::{Object, Scalar};
use crate::simulate::symbols::Given;
use crate::simulate::{Run, Step, fail};

pub type Scalars = SmallVec<[Scalar; 2]>;

/// The type of each scalar of a value, and its offset in memory in bits.
pub type ScalarTypes = SmallVec<[(Type, u64); 2]>;

/// The most scalars in one value.
const MAX_SCALARS: usize = 1 << 16;

/// Where a value's scalars are, if it has been defined since the latest cut.
#[derive(Clone, Copy, Default)]
struct Definition {
    start: u32,
    count: u32,
    round: u32,
}

/// The values on the current path. Going back to follow another path undoes their changes.
pub struct Values {
    definitions: Vec<Definition>,
    scalars: Vec<Scalar>,
    changes: Vec<(Value, Definition)>,
    round: u32,
}

impl Values {
    pub fn new(function: &Function) -> Self {
        let definitions = vec![Definition::default(); function.value_count()];
        Self { definitions, scalars: Vec::new(), changes: Vec::new(), round: 1 }
    }

    #[inline]
    pub fn get(&self, value: Value) -> Option<&[Scalar]> {
        let Definition { start, count, round } = self.definitions[value.index()];
        (round == self.round).then(|| &self.scalars[start as usize..][..count as usize])
    }

    #[inline]
    pub fn set(&mut self, value: Value, scalars: &[Scalar]) {
        let new = Definition { start: self.scalars.len() as u32, count: scalars.len() as u32, round: self.round };
        self.changes.push((value, std::mem::replace(&mut self.definitions[value.index()], new)));
        self.scalars.extend_from_slice(scalars);
    }

    pub fn changes(&self) -> usize {
        self.changes.len()
    }

    /// The values that have been set since there were so many changes.
    pub fn changed_since(&self, changes: usize) -> impl Iterator<Item = Value> + '_ {
        self.changes[changes..].iter().map(|change| change.0)
    }

    pub fn forget(&mut self, value: Value) {
        self.set(value, &[]);
        self.definitions[value.index()].round = 0;
    }

    pub fn undo(&mut self, changes: usize) {
        for (value, old) in self.changes.drain(changes..).rev() {
            self.scalars.truncate(std::mem::replace(&mut self.definitions[value.index()], old).start as usize);
        }
    }

    pub fn clear(&mut self) {
        self.round += 1;
        self.scalars.clear();
        self.changes.clear();
    }
}

impl Run<'_> {
    pub(in crate::simulate) fn scalar_types(&self, ty: Type) -> Step<ScalarTypes> {
        let mut types = ScalarTypes::new();
        self.list_scalars(ty, 0, &mut types)?;
        Ok(types)
    }

    fn list_scalars(&self, ty: Type, at: u64, types: &mut ScalarTypes) -> Step {
        let element = ty.element();
        match self.module.types.member_count(ty) {
            _ if ty == Type::VOID => {}
            Some(count) if count as usize + types.len() <= MAX_SCALARS => {
                for index in 0..count {
                    let member = self.module.types.member(ty, index).zip(self.module.member_offset(ty, index));
                    let Some((member, offset)) = member else { return fail("a type has no layout") };
                    self.list_scalars(member, at + 8 * offset, types)?;
                }
            }
            None if element.is_int() || element == Type::PTR || element.mantissa_bits().is_some() => {
                types.extend((0..ty.lanes().unwrap_or(1)).map(|lane| (element, at + u64::from(lane * element.bits()))));
            }
            _ => return fail(format!("values of type `{}` are not modelled", self.module.types.display(ty))),
        }
        Ok(())
    }

    #[inline]
    pub(in crate::simulate) fn scalar_count(&self, ty: Type) -> Step<usize> {
        if ty.is_scalar() { Ok(1) } else { Ok(self.scalar_types(ty)?.len()) }
    }

    /// A value of which nothing is known.
    pub(in crate::simulate) fn unknown_value(&mut self, ty: Type) -> Step<Scalars> {
        Ok(self.scalar_types(ty)?.iter().map(|(ty, _)| self.terms.atom(ty.bits()).into()).collect())
    }

    /// An operand that is one scalar.
    #[inline]
    pub(in crate::simulate) fn scalar(&mut self, value: Value) -> Step<Scalar> {
        if let Some(&[only]) = self.source.values.get(value) {
            return Ok(only);
        }
        match self.operand(value)?[..] {
            [only] => Ok(only),
            _ => fail("an operand is no scalar"),
        }
    }

    pub(in crate::simulate) fn operand(&mut self, value: Value) -> Step<Scalars> {
        if let Some(scalars) = self.source.values.get(value) {
            return Ok(Scalars::from_slice(scalars));
        }
        let (function, node) = (self.function, &self.function[value]);
        let only = match (node.op, node.detail) {
            (Op::Const, _) => {
                let limbs = (0..node.ty.bits()).step_by(64).zip(function.limbs(value));
                let limbs = limbs.map(|(low, &limb)| self.terms.constant((node.ty.bits() - low).min(64), limb.into()));
                let limbs: SmallVec<[_; 2]> = limbs.collect();
                self.terms.join(&limbs).into()
            }
            (Op::Zero | Op::Undef | Op::Poison, _) => {
                self.state.is_exact &= node.op != Op::Undef;
                let poison = if node.op == Op::Poison { Poison::ALWAYS } else { Poison::NEVER };
                let types = self.scalar_types(node.ty)?;
                let zero = |&(ty, _): &(Type, u64)| Scalar { poison, ..self.terms.constant(ty.bits(), 0).into() };
                return Ok(types.iter().map(zero).collect());
            }
            (Op::Aggregate, _) => {
                let members = function.args(value).iter().map(|&member| self.operand(member));
                return Ok(members.collect::<Step<Vec<_>>>()?.into_iter().flatten().collect());
            }
            (_, Detail::Symbol(symbol)) => self.symbol(symbol)?,
            (_, Detail::Area(Area::StackArguments)) => self.entry.base.into(),
            (_, Detail::Area(Area::FrameRecord)) => self.record_address()?.into(),
            (_, Detail::Area(Area::SavedRegisters)) if self.frame.saved_registers.is_none() => {
                self.state.is_exact = false;
                self.frame.nowhere.into()
            }
            (Op::Area | Op::Alloca, _) => {
                let local = match node.detail {
                    Detail::Area(area) => self.frame.saved_registers.filter(|_| area == Area::SavedRegisters),
                    _ => self.frame.by_value.get(&value).copied(),
                };
                let Some(pointer) = local.and_then(|local| self.frame.pointer_to(local)) else {
                    return fail("the source uses a part of the frame that is not modelled");
                };
                pointer
            }
            (op, _) => return fail(format!("the value of a `{}` is not known here", op.name())),
        };
        Ok(Scalars::from_slice(&[only]))
    }

    pub(in crate::simulate) fn symbol(&mut self, symbol: Symbol) -> Step<Scalar> {
        let (place, mut object) = match symbol {
            Symbol::Global(id) => (self.image.address_of(id), Object::Variable(id)),
            Symbol::Runtime(name) => (self.image.address_of_name(self.module.name(name).as_bytes()), Object::Escaped),
            Symbol::Block(owner, block) if owner == self.function.id => {
                self.state.is_exact = false;
                let offset = self.hints.block_addresses.get(&block.as_u32()).copied();
                return offset
                    .map_or_else(|| fail("a block has no address"), |offset| Ok(self.code_address(offset).into()));
            }
            Symbol::Block(owner, block) => {
                let Some(offset) = (self.block_addresses)(owner, block) else { return fail("a block has no address") };
                let start = self.image.function(owner)?.start;
                (Some(Place { offset: start.offset + i64::from(offset), ..start }), Object::Escaped)
            }
        };
        let global = if let Symbol::Global(id) = symbol { Some(&self.module.globals[id]) } else { None };
        if !global.is_some_and(|global| matches!(global.kind, GlobalKind::Variable { .. })) {
            object = Object::Escaped;
        }
        let bits = match place {
            Some(place) if global.is_some_and(|global| global.thread_local.is_some()) => self.thread_local(place),
            Some(place) => self.address(place),
            None => self.given(Given::Unnamed(symbol)),
        };
        Ok(Scalar { object, ..bits.into() })
    }
}
