//! When a function's body may stand for a call of it, and when its definition may be left out.
//!
//! This is part of what linkage and attributes mean, so the compiler and the validator both ask here.

use crate::runtime::Callee;
use crate::{
    Align, Attribute, AttributeSet, Block, Detail, Function, Global, GlobalId, GlobalKind, Linkage, Module, Op, Param,
    Tail, Type, Value, intrinsic,
};

/// These let an exception through a frame that has no landing pad, just as if it had no personality.
pub const PASSIVE_PERSONALITIES: [&[u8]; 3] =
    [b"__gxx_personality_v0", b"__gcc_personality_v0", b"rust_eh_personality"];

/// The intrinsics that speak of the frame that they run in.
const FRAME_INTRINSICS: [&str; 8] = [
    "addressofreturnaddress",
    "eh.dwarf.cfa",
    "frameaddress",
    "returnaddress",
    "sponentry",
    "stackrestore",
    "stacksave",
    "va_start",
];

/// The starts of the string attributes that only advise, or permit what is never done.
const ADVICE: [&str; 14] = [
    "alloc-",
    "approx-func-fp-math",
    "disable-tail-calls",
    "frame-pointer",
    "min-legal-vector-width",
    "no-builtin",
    "no-infs-fp-math",
    "no-nans-fp-math",
    "no-signed-zeros-fp-math",
    "no-trapping-math",
    "prefer-vector-width",
    "tune-cpu",
    "unsafe-fp-math",
    "warn-stack-size",
];

/// The starts of the keywords that protect a function's code, or forbid copies of it.
const DEMANDS: [&str; 7] = [
    "fn_ret_thunk_extern",
    "hybrid_patchable",
    "noduplicate",
    "safestack",
    "sanitize_",
    "shadowcallstack",
    "speculative_load_hardening",
];

/// What every processor of its architecture has.
const BASELINE_FEATURES: [&str; 9] = ["+cmov", "+cx8", "+fxsr", "+mmx", "+sse", "+sse2", "+x87", "+neon", "+fp-armv8"];

impl Global {
    pub fn personality(&self) -> Option<GlobalId> {
        if let GlobalKind::Function { personality, .. } = self.kind { personality } else { None }
    }

    /// Whether it is a function that no other object needs from this one.
    pub fn is_discardable(&self) -> bool {
        matches!(self.kind, GlobalKind::Function { defined: true, .. })
            && matches!(self.linkage, Linkage::Private | Linkage::Internal | Linkage::LinkOnce | Linkage::LinkOnceOdr)
    }
}

/// Whether a function's header lets it be inlined. Whatever definition the program ends up with must do as this one.
pub fn can_be_inlined(module: &Module, callee: GlobalId) -> bool {
    let global = &module.globals[callee];
    let GlobalKind::Function { signature, defined: true, .. } = &global.kind else { return false };
    let is_final = match global.linkage {
        Linkage::Private | Linkage::Internal => true,
        Linkage::LinkOnceOdr | Linkage::WeakOdr | Linkage::AvailableExternally => true,
        Linkage::External => global.dso_local,
        _ => false,
    };
    let forbidden = Attribute::NOINLINE | Attribute::OPTNONE | Attribute::NAKED | Attribute::RETURNS_TWICE;
    is_final && signature.fixed.is_none() && !module.attributes(signature.attrs).has(forbidden)
}

/// Whether an instruction is an `alloca` that runs once and has a constant size.
pub fn is_fixed_alloca(function: &Function, block: Block, inst: Value) -> bool {
    (function[inst].op, block) == (Op::Alloca, Block::ENTRY)
        && function[inst].flags.is_empty()
        && function.constant(function.args(inst)[0]).is_some()
}

/// Whether a body means the same in another function's frame.
pub fn is_movable(module: &Module, body: &Function) -> bool {
    let moves = |block: Block, inst: Value| match body[inst].op {
        _ if body.args(inst).iter().any(|&arg| body[arg].op == Op::Area) => false,
        Op::Alloca => is_fixed_alloca(body, block, inst),
        Op::IndirectBr => false,
        Op::Call | Op::Invoke => {
            body.call_site(inst).tail != Tail::Must
                && !body.call_attributes(module, inst).0.contains(Attribute::RETURNS_TWICE)
                && intrinsic::called(module, body, inst).is_none_or(|stem| !FRAME_INTRINSICS.contains(&stem))
        }
        _ => true,
    };
    body.blocks.iter().all(|(block, data)| !data.address_taken && data.insts.iter().all(|&inst| moves(block, inst)))
}

/// Whether a call or invoke may be replaced by the body of `callee`, if it calls that and the body [is
/// movable](is_movable).
pub fn fits(module: &Module, caller: &Function, call: Value, callee: GlobalId) -> bool {
    let (outer, inner, site) = (&module.globals[caller.id], &module.globals[callee], caller.call_site(call));
    let Some(declared) = inner.signature().filter(|_| can_be_inlined(module, callee)) else { return false };
    let stated = &site.signature;
    let agrees =
        |(a, b): (&Param, &Param)| a.ty == b.ty && (a.attrs == b.attrs || copied(module, a) == copied(module, b));
    let outer_attrs = outer.signature().map(|signature| signature.attrs).unwrap_or_default();
    site.tail != Tail::Must
        && site.bundles.is_empty()
        && !module.attributes(stated.attrs).has(Attribute::NOINLINE | Attribute::RETURNS_TWICE)
        && (stated.convention, stated.result.ty, stated.fixed) == (declared.convention, declared.result.ty, None)
        && stated.params.len() == declared.params.len()
        && stated.params.iter().zip(&declared.params).all(agrees)
        && inner.personality().is_none_or(|routine| outer.personality() == Some(routine))
        && (outer_attrs == declared.attrs || meets(module.attributes(outer_attrs), module.attributes(declared.attrs)))
}

/// The type of which a `byval` parameter gets a copy.
fn copied(module: &Module, param: &Param) -> Option<Type> {
    let attributes = module.attributes(param.attrs);
    attributes.pointee.filter(|_| attributes.has(Attribute::BYVAL))
}

/// Whether code that is compiled with the caller's attributes has all that the callee's ask for.
fn meets(caller: &AttributeSet, callee: &AttributeSet) -> bool {
    let protector = |set: &AttributeSet| {
        [Attribute::SSP, Attribute::SSPSTRONG, Attribute::SSPREQ].into_iter().rposition(|level| set.has(level))
    };
    let kept = Attribute::NOREDZONE | Attribute::NOIMPLICITFLOAT | Attribute::NULL_POINTER_IS_VALID;
    let has_feature = |feature: &str| {
        let mut own = caller.string("target-features").unwrap_or_default().split(',');
        feature.is_empty()
            || own.clone().any(|it| it == feature)
            || BASELINE_FEATURES.contains(&feature) && own.all(|it| it.strip_prefix('-') != Some(&feature[1..]))
    };
    let has_string = |(key, value): &(Box<str>, Box<str>)| match &**key {
        _ if caller.string(key) == Some(value) => true,
        "target-features" => value.split(',').all(has_feature),
        _ => ADVICE.iter().any(|start| key.starts_with(start)),
    };
    let has_keyword = |word| caller.others.contains(word) || !DEMANDS.iter().any(|start| word.starts_with(start));
    protector(caller) >= protector(callee)
        && caller.flags.contains(callee.flags & kept)
        && caller.has(Attribute::STRICTFP) == callee.has(Attribute::STRICTFP)
        && !caller.has(Attribute::NAKED)
        && caller.align_stack >= callee.align_stack
        && callee.strings.iter().all(has_string)
        && callee.others.iter().all(has_keyword)
}

impl Function {
    /// Whether a call can be left by an exception.
    pub fn may_unwind(&self, module: &Module, call: Value) -> bool {
        !self.call_attributes(module, call).0.contains(Attribute::NOUNWIND)
            && intrinsic::called(module, self, call).is_none()
            && self[self.args(call)[0]].op != Op::Asm
    }

    /// Makes a call of `llvm.lifetime.start`, after which a local holds nothing.
    pub fn add_lifetime_start(&mut self, module: &Module, local: Value) -> Value {
        self.add_runtime_call(module, "llvm.lifetime.start.p0", Callee::TouchesArguments, Type::VOID, &[local])
    }

    /// If the parameter is `byval`, makes an `alloca` for it and a call that copies the argument there.
    pub fn add_argument_copy(&mut self, module: &Module, param: &Param, argument: Value) -> Option<[Value; 2]> {
        let element = copied(module, param)?;
        let layout = module.layout(element)?;
        let align = module.attributes(param.attrs).align.unwrap_or(Align::ONE).max(layout.align);
        let [one, size, plain] =
            [(Type::I64, 1), (Type::I64, layout.size), (Type::I1, 0)].map(|(ty, n)| self.add_constant(ty, n.into()));
        let local = self.add(Op::Alloca, Type::PTR, &[one], Detail::Alloca { element, align });
        let args = [local, argument, size, plain];
        Some([
            local,
            self.add_runtime_call(module, "llvm.memcpy.p0.p0.i64", Callee::TouchesArguments, Type::VOID, &args),
        ])
    }
}
