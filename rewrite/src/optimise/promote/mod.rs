//! Promotes locals to SSA values.

mod exact;
mod joins;
mod slices;
mod split;
mod ssa;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use downright_ir::cfg::Cfg;
use downright_ir::{Function, Module, Type, Value};

/// A part of a local that is always accessed whole.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Variable(u32);
entity_impl!(Variable);

#[derive(Default)]
struct Variables {
    types: PrimaryMap<Variable, Type>,
    /// The variable of each load and store that is to go. Its pointer operand no longer counts.
    accessed: SecondaryMap<Value, PackedOption<Variable>>,
}

/// Every block that is not empty must be reachable, or use no local. Returns whether it promoted any.
pub fn locals(module: &Module, function: &mut Function, cfg: &Cfg) -> bool {
    let Some(mut locals) = slices::Locals::find(module, function, cfg) else { return false };
    if module.goes_back_to_llvm && !exact::restrict(module, function, &mut locals) {
        return false;
    }
    let variables = split::into_variables(module, function, cfg, &locals);
    ssa::construct(function, cfg, &variables);
    true
}
