//! What globals and signatures must satisfy.

use cranelift_entity::SecondaryMap;

use super::{Verdict, require};
use crate::limits::MAX_NESTING;
use crate::{Address, Attribute, Attrs, Constant, Error, Global, GlobalId, GlobalKind, Linkage, Module, Signature};

pub(crate) fn global(module: &Module, global: &Global) -> Result<(), Error> {
    linkage(global).and_then(|()| contents(module, global)).map_err(|message| Error::new(global.line, message))
}

fn linkage(global: &Global) -> Verdict {
    let is_variable = matches!(global.kind, GlobalKind::Variable { .. });
    let is_declaration = matches!(
        global.kind,
        GlobalKind::Function { defined: false, .. } | GlobalKind::Variable { initialiser: None, .. }
    );
    match global.linkage {
        Linkage::External => Ok(()),
        Linkage::ExternWeak => require(is_declaration, "a definition cannot be `extern_weak`"),
        _ if is_declaration => Err("a declaration must be `external` or `extern_weak`".into()),
        Linkage::Common | Linkage::Appending => require(is_variable, "only a variable can be `common` or `appending`"),
        _ => Ok(()),
    }
}

fn contents(module: &Module, global: &Global) -> Verdict {
    match &global.kind {
        GlobalKind::Function { signature: own, defined, .. } => {
            require(!(*defined && global.name.starts_with(b"llvm.")), "an intrinsic cannot be defined")?;
            signature(module, own)
        }
        GlobalKind::Variable { initialiser, .. } => {
            require(global.ty.bits() > 0 || module.types.is_aggregate(global.ty), "a variable cannot have this type")?;
            require(
                global.linkage != Linkage::Common || initialiser.as_ref().is_some_and(is_zero),
                "a `common` variable must be zero",
            )
        }
        GlobalKind::Alias(_) | GlobalKind::IFunc { .. } => Ok(()),
    }
}

fn is_zero(constant: &Constant) -> bool {
    match constant {
        Constant::Zero => true,
        Constant::Bits(limbs) => limbs.iter().all(|&limb| limb == 0),
        Constant::Data(bytes) => bytes.iter().all(|&byte| byte == 0),
        Constant::Aggregate(members) => members.iter().all(is_zero),
        _ => false,
    }
}

/// The attributes that change how a value is passed must suit its type.
pub(super) fn signature(module: &Module, signature: &Signature) -> Verdict {
    const EXTENDS: Attribute = Attribute::ZEROEXT.union(Attribute::SIGNEXT);
    const POINTS: Attribute = Attribute::BYVAL.union(Attribute::SRET).union(Attribute::NEST);
    for param in signature.params.iter().chain([&signature.result]).filter(|param| param.attrs != Attrs::default()) {
        let set = module.attributes(param.attrs);
        require(!set.has(EXTENDS) || param.ty.element().is_int(), "only an integer can be `zeroext` or `signext`")?;
        require(!set.flags.contains(EXTENDS), "a value cannot be both `zeroext` and `signext`")?;
        require(!set.has(POINTS) || param.ty.is_pointer(), "only a pointer can be `byval`, `sret` or `nest`")?;
        require(
            set.flags.intersection(POINTS).bits().count_ones() < 2,
            "`byval`, `sret` and `nest` exclude each other",
        )?;
    }
    Ok(())
}

/// Every alias and ifunc must lead to a definition, in a bounded number of steps.
pub(crate) fn aliases(module: &Module) -> Result<(), Error> {
    let mut targets = SecondaryMap::<GlobalId, Option<Option<GlobalId>>>::new();
    for (id, global) in module.globals.iter() {
        if let GlobalKind::Alias(target) | GlobalKind::IFunc { resolver: target } = &global.kind {
            targets[id] = Some(base(target));
        }
    }
    for (id, _) in targets.iter().filter(|entry| entry.1.is_some()) {
        let mut chain = std::iter::successors(Some(id), |&alias| targets[alias]?).take(MAX_NESTING as usize);
        let end = chain.find(|&global| targets[global].is_none()).map(|end| &module.globals[end]);
        if !end.is_some_and(|end| end.is_emitted() || module.globals[id].linkage == Linkage::AvailableExternally) {
            let message = format!("an alias or ifunc must lead to a definition, in fewer than {MAX_NESTING} steps");
            return Err(Error::new(module.globals[id].line, message));
        }
    }
    Ok(())
}

/// The global that an address is computed from.
fn base(address: &Constant) -> Option<GlobalId> {
    match address {
        Constant::Address(Address::Global(global)) => Some(*global),
        Constant::Expression { operands, .. } => operands.iter().find_map(|operand| base(&operand.1)),
        _ => None,
    }
}
