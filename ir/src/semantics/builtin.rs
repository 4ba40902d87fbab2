//! The calls that mean no more than a few plain instructions: some intrinsics, and a little of the C library.

use super::data::{is_aligned, reach};
use super::{Bits, Code, Halt, Lanes, Promises, Run, Scalar, Use, World, compute};
use crate::intrinsic::{self, Open, Transfer};
use crate::{Align, Flags, GlobalKind, Op, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    Nothing,
    /// It gives its first argument.
    Identity,
    Assume,
    Lifetime {
        starts: bool,
    },
    /// The library's functions give their first argument.
    Transfer(Transfer),
    Operation(Op, Flags),
    FindFirstSet,
}

impl<'m> Code<'m> {
    /// The name of the callee, if the module only declares it and lets it be taken for the C library's.
    pub fn library_callee(self, call: Value) -> Option<&'m str> {
        let callee = &self.module.globals[self.function.callee(call)?];
        let name = str::from_utf8(&callee.name).ok()?;
        let says = |word: &str| {
            let mut sets = self.signatures(call).map(|signature| self.module.attributes(signature.attrs));
            sets.any(|set| set.others.iter().any(|other| **other == *word))
        };
        let forbids = |key: &str| key == "no-builtins" || key.strip_prefix("no-builtin-") == Some(name);
        let is_own =
            says("nobuiltin") && !says("builtin") || self.attributes().strings.iter().any(|(key, _)| forbids(key));
        (matches!(callee.kind, GlobalKind::Function { defined: false, .. }) && !is_own).then_some(name)
    }

    /// The [stem](intrinsic::stem) of the intrinsic that a call names.
    pub fn intrinsic(self, call: Value) -> Option<&'m str> {
        intrinsic::stem(&self.module.globals[self.function.callee(call)?].name)
    }

    /// Whether an `alloca`'s life waits for an `llvm.lifetime.start`.
    pub fn starts_dead(self, alloca: Value) -> bool {
        let starts = |inst| self.function[inst].op == Op::Call && self.intrinsic(inst) == Some("lifetime.start");
        self.function.insts().any(|inst| self.function.args(inst).last() == Some(&alloca) && starts(inst))
    }

    /// Whether a call's site has this result and these arguments.
    pub fn call_has_type(self, call: Value, result: Type, params: &[Type]) -> bool {
        let site = &self.function.call_site(call).signature;
        site.result.ty == result && site.params.iter().map(|param| param.ty).eq(params.iter().copied())
    }
}

impl Builtin {
    pub fn of(code: Code, call: Value) -> Option<Self> {
        let site = code.function.call_site(call);
        let stem = code.intrinsic(call);
        if !site.bundles.is_empty() && stem != Some("assume") {
            return None;
        }
        let Some(stem) = stem else { return Self::of_library(code, call) };
        let params = &site.signature.params;
        let is_volatile = || code.function.args(call).last().and_then(|&last| code.function.constant(last)) != Some(0);
        Some(match (Open::named(stem), stem) {
            (Some(Open::LifetimeStart), _) => Self::Lifetime { starts: true },
            (Some(Open::LifetimeEnd), _) => Self::Lifetime { starts: false },
            (Some(Open::Transfer { kind, .. }), _) if params.len() == 4 && !is_volatile() => Self::Transfer(kind),
            (_, "assume") if code.call_has_type(call, Type::VOID, &[Type::I1]) => Self::Assume,
            (_, "sideeffect" | "donothing" | "prefetch" | "pseudoprobe" | "experimental.noalias.scope.decl") => {
                (site.signature.result.ty == Type::VOID).then_some(Self::Nothing)?
            }
            (_, "expect" | "expect.with.probability" | "ssa.copy" | "threadlocal.address") => {
                (params.first()?.ty == site.signature.result.ty).then_some(Self::Identity)?
            }
            _ => return None,
        })
    }

    fn of_library(code: Code, call: Value) -> Option<Self> {
        use Type as T;
        let plain = |op| Self::Operation(op, Flags::empty());
        let (builtin, result, params): (_, _, &[Type]) = match code.library_callee(call)? {
            "memcpy" => (Self::Transfer(Transfer::Copy), T::PTR, &[T::PTR, T::PTR, T::I64]),
            "memmove" => (Self::Transfer(Transfer::Move), T::PTR, &[T::PTR, T::PTR, T::I64]),
            "memset" => (Self::Transfer(Transfer::Set), T::PTR, &[T::PTR, T::I32, T::I64]),
            "abs" => (Self::Operation(Op::Abs, Flags::EDGE_POISON), T::I32, &[T::I32]),
            "labs" | "llabs" => (Self::Operation(Op::Abs, Flags::EDGE_POISON), T::I64, &[T::I64]),
            "ffs" => (Self::FindFirstSet, T::I32, &[T::I32]),
            "ffsl" | "ffsll" => (Self::FindFirstSet, T::I32, &[T::I64]),
            name => {
                let (name, ty) = name.strip_suffix('f').map_or((name, T::DOUBLE), |name| (name, T::FLOAT));
                let op = [Op::FAbs, Op::Floor, Op::Ceil, Op::FTrunc, Op::Round]
                    .into_iter()
                    .find(|op| op.intrinsic() == Some(name))?;
                return code.call_has_type(call, ty, &[ty]).then_some(plain(op));
            }
        };
        code.call_has_type(call, result, params).then_some(builtin)
    }

    pub(super) fn run<'d>(
        self,
        code: Code,
        world: &mut dyn World<'d>,
        call: Value,
        mut arguments: Vec<Lanes<'d>>,
    ) -> Run<Lanes<'d>> {
        let node = &code.function[call];
        match self {
            Self::Nothing | Self::Identity => {}
            Self::Assume => {
                world.require(!arguments[0][0].poison & arguments[0][0].bits, "an assumption is false")?;
                assume_bundles(code, world, call)?;
            }
            Self::Lifetime { starts } => {
                let pointer = arguments[arguments.len() - 1][0];
                if world.known(pointer.poison) != Some(1) {
                    world.set_alive(pointer, starts)?;
                }
            }
            Self::Transfer(kind) => transfer(world, kind, [0, 1, 2].map(|index| arguments[index][0]))?,
            Self::Operation(op, flags) => return compute(world, op, flags | node.flags, node.ty, &mut arguments),
            Self::FindFirstSet => {
                let Scalar { bits, poison, .. } = arguments[0][0];
                let position = bits.is(0).select(bits, bits.trailing_zeros() + 1).zext(32);
                return Ok([Scalar::defined(Type::I32, position).poisoned_if(poison)].into());
            }
        }
        Ok(if node.ty == Type::VOID { Lanes::new() } else { arguments.swap_remove(0) })
    }
}

/// `memcpy`, `memmove` or `memset`.
pub fn transfer<'d>(world: &mut dyn World<'d>, kind: Transfer, [to, from, length]: [Scalar<'d>; 3]) -> Run<()> {
    let fits = length.bits.zext(length.bits.width().max(64)).fits_unsigned(64);
    world.require(!length.poison & fits, "a length is poison or too large")?;
    let length = length.bits.zext(64);
    world.rely_on(length)?;
    if world.known(length) == Some(0) {
        return Ok(());
    }
    let to = reach(world, to, length, Align::ONE, Use::Write)?;
    if kind == Transfer::Set {
        return world.fill(to, Some(from.byte(0)), length);
    }
    let from = reach(world, from, length, Align::ONE, Use::Read)?;
    if kind == Transfer::Copy {
        let is_apart = |a: Bits<'d>, b: Bits<'d>| length.ule(a - b);
        let is_fine = to.bits.equals(from.bits) | is_apart(to.bits, from.bits) & is_apart(from.bits, to.bits);
        let is_elsewhere = world.are_apart(to, from);
        world.require(is_fine | world.domain().truth(is_elsewhere), "a `memcpy` whose ranges overlap")?;
    }
    world.copy(to, from, length)
}

fn assume_bundles<'d>(code: Code, world: &mut dyn World<'d>, call: Value) -> Run<()> {
    let mut rest = &code.function.args(call)[2..];
    for &(tag, count) in &code.function.call_site(call).bundles {
        let (tag, values) = (code.module.name(tag), rest.split_off(..count as usize).unwrap_or_default());
        if matches!(tag, "ignore" | "cold") {
            continue;
        }
        let unmodelled = || Halt::unmodelled(format!("this form of the assumption `{tag}`"));
        let mut operands = code.operands(world, values)?;
        let mut promises = Promises::default();
        promises.is_defined = true;
        match (tag, &mut operands[..]) {
            ("align", [pointer, _, offset @ ..]) if code.function[values[0]].ty.is_pointer() => {
                let align = code.function.constant(values[1]).and_then(|bytes| Align::new(bytes.try_into().ok()?));
                let address = offset.iter().flatten().fold(pointer[0], |pointer, offset| Scalar {
                    bits: pointer.bits - offset.bits.zext(64),
                    ..pointer.poisoned_if(offset.poison)
                });
                let holds = !address.poison & is_aligned(address.bits, align.ok_or_else(unmodelled)?);
                world.require(holds, "an assumption is false")?;
            }
            (_, [lanes, ..]) => {
                let numbers = values[1..].iter().map(|&number| Some(code.function.constant(number)? as i128));
                numbers
                    .collect::<Option<Vec<_>>>()
                    .and_then(|numbers| promises.add(tag, &numbers))
                    .ok_or_else(unmodelled)?;
                promises.keep(world, lanes)?;
            }
            _ => return Err(unmodelled()),
        }
    }
    Ok(())
}
