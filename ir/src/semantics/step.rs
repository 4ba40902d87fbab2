//! What one instruction does, in any [`World`].

use smallvec::SmallVec;

use super::builtin::Builtin;
use super::data::{from_limbs, load, store, uniform};
use super::{Halt, Lanes, Promises, Run, Scalar, World, evaluate_lanes};
use crate::{
    Attribute, AttributeSet, Block, Detail, Flags, FloatFormat, Function, MetadataId, Module, Name, Op, Param, Shape,
    Signature, Type, Value,
};

impl Flags {
    /// The fast-math flags that allow a result other than the exactly rounded one.
    pub const INEXACT: Self = Self::ARCP.union(Self::CONTRACT).union(Self::AFN).union(Self::REASSOC);
}

/// Runs an operation on scalars or vectors, with all that [`evaluate_lanes`] leaves out.
pub fn compute<'d>(
    world: &mut dyn World<'d>,
    op: Op,
    flags: Flags,
    ty: Type,
    operands: &mut [Lanes<'d>],
) -> Run<Lanes<'d>> {
    let types = || operands.iter().map(|lanes| lanes[0].ty).chain([ty.element()]);
    let moves_bits = matches!(op.shape(), Shape::Other) && flags.is_empty() || op == Op::Bitcast;
    let is_odd = |ty: Type| ty.float_format() == Some(FloatFormat::PpcDoubleDouble) || ty.bits() > 128;
    if op.lane_arity().is_none() || !moves_bits && types().any(Type::is_float) && types().any(is_odd) {
        return Err(Halt::unmodelled(format!("`{}` at the type `{ty}`", op.name())));
    }
    if operands[0][0].ty.is_pointer() && (op == Op::PtrToInt || op.shape() == Shape::IntTest) {
        for at in 0..operands[0].len() {
            let mut own: SmallVec<[_; 2]> = operands.iter().map(|lanes| lanes[at]).collect();
            world.observe(op, &mut own);
            operands.iter_mut().zip(own).for_each(|(lanes, pointer)| lanes[at] = pointer);
        }
    }
    // Elsewhere the sign of a zero operand shows only in the sign of a zero result.
    if flags.contains(Flags::NSZ) && matches!(op, Op::FDiv | Op::CopySign) {
        blur_zeros(world, &mut operands[1]);
    }
    // It is the same operation, and compilers take the one for the other.
    if let (Op::SDiv, Flags::EXACT, [_, divisor]) = (op, flags, &mut *operands)
        && let [Scalar { bits, poison, .. }] = &mut divisor[..]
        && let (Some(0), Some(0), Some(power)) = (world.known(*poison), world.known(bits.sign()), world.known(*bits))
        && power.is_power_of_two()
    {
        *bits = bits.like(power.ilog2().into());
        return compute(world, Op::AShr, flags, ty, operands);
    }
    // No object wraps or takes half of all addresses, so a step within one wraps only as an unsigned step back does.
    let tested = if flags.contains(Flags::INBOUNDS) { Flags::empty() } else { flags };
    let (mut lanes, undefined) = evaluate_lanes(op, tested, ty, operands, |_, own| world.choosing_for(op, own));
    world.require(!undefined, "a division by zero or by poison, or one that overflows")?;
    for (at, lane) in lanes.iter_mut().enumerate() {
        let own = |index: usize| operands[index][at.min(operands[index].len() - 1)];
        match op {
            Op::PtrAdd if flags.contains(Flags::INBOUNDS) => {
                let extent = world.extent(own(0))?;
                let is_inside = |pointer: Scalar<'d>| (pointer.bits - extent.start).ule(extent.size);
                *lane = lane.poisoned_if(!own(1).bits.is(0) & !(is_inside(own(0)) & is_inside(*lane)));
                if flags.contains(Flags::NUW) {
                    *lane = lane.poisoned_if(own(1).bits.sign());
                }
            }
            Op::IntToPtr => lane.provenance = Some(world.provenance_at(lane.bits)?),
            _ if flags.intersects(Flags::INEXACT) && matches!(op.shape(), Shape::Float(_) | Shape::Cast) => {
                let own: SmallVec<[_; 3]> = (0..operands.len()).map(own).collect();
                lane.bits = world.approximate(op, flags, &own, lane.bits);
            }
            _ => {}
        }
    }
    if flags.contains(Flags::NSZ) {
        blur_zeros(world, &mut lanes);
    }
    Ok(lanes)
}

/// Gives each zero either sign.
fn blur_zeros<'d>(world: &dyn World<'d>, lanes: &mut [Scalar<'d>]) {
    for lane in lanes {
        if let Some(format) = lane.ty.float_format() {
            world.choosing_for(Op::CopySign, &[*lane]);
            let float = lane.bits.as_float(format);
            lane.bits = float.with_sign(float.sign() ^ float.is_zero() & world.domain().arbitrary(1)).bits;
        }
    }
}

/// A function, with the module that gives it its meaning.
#[derive(Clone, Copy)]
pub struct Code<'m> {
    pub module: &'m Module,
    pub function: &'m Function,
}

impl<'m> Code<'m> {
    pub fn signature(self) -> &'m Signature {
        self.module.globals[self.function.id].signature().expect("a body belongs to a function")
    }

    pub fn attributes(self) -> &'m AttributeSet {
        self.module.attributes(self.signature().attrs)
    }

    pub fn attachments(self, inst: Value) -> &'m [(Name, MetadataId)] {
        self.function.annotations.metadata.get(&inst).map_or(&[], Vec::as_slice)
    }

    /// What a call's site says, and then what its callee's declaration says, if that has the site's type.
    pub fn signatures(self, call: Value) -> impl Iterator<Item = &'m Signature> + Clone {
        let site = &self.function.call_site(call).signature;
        let declared = self.function.callee(call).and_then(|callee| self.module.globals[callee].signature());
        [site].into_iter().chain(declared.filter(|declared| declared.accepts(site)))
    }

    /// Whether a call's site or callee has an attribute.
    pub fn call_has(self, call: Value, attribute: Attribute) -> bool {
        self.signatures(call).any(|signature| self.module.attributes(signature.attrs).has(attribute))
    }

    fn promises(self, params: impl IntoIterator<Item = &'m Param>) -> Run<Promises> {
        let mut sets = params.into_iter().map(|param| self.module.attributes(param.attrs));
        sets.try_fold(Promises::default(), |promises, set| promises.with(self.module, set))
    }

    pub fn operand<'d>(self, world: &mut dyn World<'d>, value: Value) -> Run<Lanes<'d>> {
        let node = &self.function[value];
        Ok(match (node.op, node.detail) {
            (Op::Const, _) => from_limbs(world, node.ty, self.function.limbs(value)),
            (Op::Zero | Op::Poison, _) => uniform(self.module, world, node.ty, node.op == Op::Poison)?,
            (Op::Undef, _) => self.module.scalar_types(node.ty)?.map(|ty| world.undef(ty)).collect(),
            (Op::Aggregate, _) => self.operands(world, self.function.args(value))?.into_iter().flatten().collect(),
            (_, Detail::Symbol(symbol)) => [Scalar { ty: node.ty, ..world.address_of(symbol)? }].into(),
            (Op::Asm | Op::Metadata, _) => Lanes::new(),
            (Op::Area, _) => return Err(Halt::unmodelled("legalised code")),
            _ => world.value(value),
        })
    }

    pub fn operands<'d>(self, world: &mut dyn World<'d>, values: &[Value]) -> Run<Vec<Lanes<'d>>> {
        values.iter().map(|&value| self.operand(world, value)).collect()
    }

    /// Whether [`Code::execute`] defines the instruction, which is then nothing that another thread or a callee sees.
    pub fn is_plain(self, inst: Value) -> bool {
        let node = &self.function[inst];
        match (node.op, node.detail) {
            (Op::Load | Op::Store, Detail::Access(access)) => access.is_plain(),
            (Op::Call, _) => Builtin::of(self, inst).is_some(),
            (Op::CmpXchg | Op::AtomicRmw | Op::Fence | Op::VaArg | Op::LandingPad | Op::Alloca | Op::Phi, _) => false,
            (op, _) => !op.is_terminator(),
        }
    }

    /// Runs a [plain](Code::is_plain) instruction, or any load or store as if it were one.
    pub fn execute<'d>(self, world: &mut dyn World<'d>, inst: Value) -> Run<Lanes<'d>> {
        let Self { module, function } = self;
        let (node, args) = (&function[inst], function.args(inst));
        if node.op == Op::Call
            && let Some(builtin) = Builtin::of(self, inst)
        {
            let arguments = self.arguments(world, inst)?;
            let result = builtin.run(self, world, inst, arguments)?;
            return self.returned(world, inst, result);
        }
        let mut operands = self.operands(world, args)?;
        let site = if let Detail::Call(site) = node.detail { Some(&function.calls[site].signature) } else { None };
        for (param, lanes) in site.iter().flat_map(|site| &site.params).zip(&mut operands) {
            self.promises([param])?.keep(world, lanes)?;
        }
        let mut result = match (node.op, node.detail) {
            (Op::Load, Detail::Access(access)) => load(module, world, operands[0][0], node.ty, access.align)?,
            (Op::Store, Detail::Access(access)) => {
                store(module, world, operands[1][0], (function[args[0]].ty, &operands[0]), access.align)?;
                Lanes::new()
            }
            (Op::Retain, _) => Lanes::new(),
            (Op::ShuffleVector, _) => {
                let (both, poison) = (operands.concat(), uniform(module, world, node.ty.element(), true)?[0]);
                function.indices(inst).iter().map(|&lane| both.get(lane as usize).copied().unwrap_or(poison)).collect()
            }
            (Op::ExtractValue, _) => {
                let first = module.first_scalar(function[args[0]].ty, function.indices(inst))?;
                operands[0][first..][..module.scalar_count(node.ty)?].into()
            }
            (Op::InsertValue, _) => {
                let (first, mut whole) =
                    (module.first_scalar(node.ty, function.indices(inst))?, operands.swap_remove(0));
                whole[first..][..operands[0].len()].copy_from_slice(&operands[0]);
                whole
            }
            (Op::Select | Op::Freeze, _) if node.ty.is_compound() => {
                let scalar = |(at, ty)| {
                    let is_condition = |index| node.op == Op::Select && index == 0;
                    let own =
                        |(index, lanes): (usize, &Lanes<'d>)| [lanes[if is_condition(index) { 0 } else { at }]].into();
                    Ok(compute(
                        world,
                        node.op,
                        node.flags,
                        ty,
                        &mut Vec::from_iter(operands.iter().enumerate().map(own)),
                    )?[0])
                };
                module.scalar_types(node.ty)?.enumerate().map(scalar).collect::<Run<_>>()?
            }
            _ => compute(world, node.op, node.flags, node.ty, &mut operands)?,
        };
        let promises = self.promises(site.map(|site| &site.result))?;
        promises.with_metadata(module, self.attachments(inst))?.keep(world, &mut result)?;
        Ok(result)
    }

    /// A phi's value when control comes from `predecessor`.
    pub fn incoming<'d>(self, world: &mut dyn World<'d>, phi: Value, predecessor: Block) -> Run<Lanes<'d>> {
        let operand = self.function.phi_operand(phi, predecessor).expect("a checked phi names each predecessor");
        let lanes = self.operand(world, operand)?;
        self.flagged(world, phi, lanes)
    }

    /// What the fast-math flags of a phi or call make of its value.
    fn flagged<'d>(self, world: &mut dyn World<'d>, inst: Value, mut lanes: Lanes<'d>) -> Run<Lanes<'d>> {
        let flags = self.function[inst].flags;
        for lane in lanes.iter_mut().filter(|lane| lane.ty.is_float() && !flags.is_empty()) {
            let always = Scalar::defined(Type::I1, world.domain().truth(true));
            *lane =
                compute(world, Op::Select, flags, lane.ty, &mut [always, *lane, *lane].map(|only| [only].into()))?[0];
        }
        Ok(lanes)
    }

    /// A call's arguments, as its callee gets them.
    pub fn arguments<'d>(self, world: &mut dyn World<'d>, call: Value) -> Run<Vec<Lanes<'d>>> {
        let mut arguments = self.operands(world, self.function.call_site(call).arguments(self.function.args(call)))?;
        for (index, lanes) in arguments.iter_mut().enumerate() {
            self.promises(self.signatures(call).filter_map(|signature| signature.params.get(index)))?
                .keep(world, lanes)?;
        }
        Ok(arguments)
    }

    /// A call's value, once its callee has returned `result`.
    pub fn returned<'d>(self, world: &mut dyn World<'d>, call: Value, result: Lanes<'d>) -> Run<Lanes<'d>> {
        world.require(world.domain().truth(!self.call_has(call, Attribute::NORETURN)), "a `noreturn` call returns")?;
        let mut result = self.flagged(world, call, result)?;
        let promises = self.promises(self.signatures(call).map(|signature| &signature.result))?;
        promises.with_metadata(self.module, self.attachments(call))?.keep(world, &mut result)?;
        Ok(result)
    }

    /// A parameter's value, given its argument.
    pub fn parameter<'d>(self, world: &mut dyn World<'d>, index: usize, mut argument: Lanes<'d>) -> Run<Lanes<'d>> {
        self.promises([&self.signature().params[index]])?.keep(world, &mut argument)?;
        Ok(argument)
    }

    /// What a `ret` gives the caller. The function's stack slots must be dead by now.
    pub fn result<'d>(self, world: &mut dyn World<'d>, ret: Value) -> Run<Lanes<'d>> {
        world.require(
            world.domain().truth(!self.attributes().has(Attribute::NORETURN)),
            "a `noreturn` function returns",
        )?;
        let mut result = self.operands(world, self.function.args(ret))?.pop().unwrap_or_default();
        self.promises([&self.signature().result])?.keep(world, &mut result)?;
        Ok(result)
    }

    /// The value that a `br`, `switch` or `indirectbr` goes by.
    pub fn selector<'d>(self, world: &mut dyn World<'d>, branch: Value) -> Run<Scalar<'d>> {
        let selector = self.operand(world, self.function.args(branch)[0])?[0];
        world.require(!selector.poison, "a branch on poison")?;
        world.rely_on(selector.bits)?;
        Ok(selector)
    }

    /// The bytes that an `alloca` takes, in 64 bits.
    pub fn slot_size<'d>(self, world: &mut dyn World<'d>, alloca: Value) -> Run<super::Bits<'d>> {
        let Detail::Alloca { element, .. } = self.function[alloca].detail else { unreachable!("this is no alloca") };
        let size = self.module.layout(element).ok_or_else(|| Halt::unmodelled("a slot of no known size"))?.size;
        let count = self.operand(world, self.function.args(alloca)[0])?[0];
        let fits = count.bits.zext(count.bits.width().max(64));
        let fits = fits.ule(fits.like((i64::MAX as u64 / size.max(1)).into()));
        world.require(!count.poison & fits, "an `alloca` whose size is poison or too large")?;
        world.rely_on(count.bits)?;
        Ok(count.bits.zext(64) * u128::from(size))
    }
}

impl Signature {
    /// Whether a call that states the signature `site` has this function's type.
    pub fn accepts(&self, site: &Self) -> bool {
        let fixed = |signature: &Self| signature.fixed.map_or(signature.params.len(), |fixed| fixed as usize);
        (self.result.ty, self.fixed) == (site.result.ty, site.fixed)
            && fixed(self) == fixed(site)
            && self.params.iter().zip(&site.params).all(|(own, given)| own.ty == given.ty)
    }
}
