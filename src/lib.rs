//! A compiler back end for LLVM IR whose rewrite and lowering rules are proved.
//!
//! ```
//! let text = "define i32 @twice(i32 %x) {\n  %y = add i32 %x, %x\n  ret i32 %y\n}";
//! let object = downright::compile(text.as_bytes(), &downright::Options::default())?;
//! assert!(object.starts_with(b"\x7fELF"));
//! # Ok::<(), downright::Error>(())
//! ```
//!
//! Everything takes LLVM IR, as bitcode or as text, which a [`ModuleBuilder`] can make. [`optimise`](optimise()) gives better text,
//! [`compile`] an object, and [`Jit`] code in this process; a [`Program`] interprets it. [`Unproved`] is the way to rules
//! of one's own. With the default feature `verify`, `validate` and `validate_ir` prove that a result is right.
//!
//! [`ir`] has the data structures, for looking into a module:
//!
//! ```
//! use downright::ir::{self, Effects, Type};
//!
//! let module = ir::read(b"define i8 @f(ptr %p) {\n  %x = load i8, ptr %p\n  ret i8 %x\n}")?;
//! let function = module.bodies.values().flatten().next().unwrap();
//! let load = function.insts().next().unwrap();
//! assert_eq!(function[load].ty, Type::I8);
//! assert_eq!(function.effects(&module, load), Effects::READS | Effects::MAY_TRAP);
//! # Ok::<(), downright::Error>(())
//! ```

mod builder;
mod interpret;
mod jit;
mod optimise;
mod options;
mod pipeline;
mod rules;
mod schedule;
mod triple;
#[cfg(feature = "verify")]
mod validation;

pub use builder::{BodyBuilder, ModuleBuilder};
pub use downright_backend::jit::LoadError;
pub use downright_backend::{Stage, Timings};
pub use downright_ir as ir;
pub use downright_ir::Error;
pub use downright_ir::build::Build;
pub use downright_isa::Target;
pub use downright_proofs::{Diagnostic, Ledger, RuleFile};
pub use downright_rewrite::{Change, CostModel};
pub use interpret::{InterpretError, Program};
pub use jit::{Export, Jit, JitError, JitOptions, Symbols};
pub use optimise::{Form, OptimiseOptions, Optimised, optimise};
pub use options::{Emit, Level, Options};
pub use pipeline::compile;
pub use rules::{Objection, Rejection, Rules, RulesError, Unproved};
pub use triple::target_of;
#[cfg(feature = "verify")]
pub use {
    downright_verify::Flaw,
    downright_verify::gate::{Counterexample, Reading, Verdict as RuleVerdict},
    downright_verify::validate::{Finding, Options as ValidateOptions, Progress, Refusal, Report, Verdict},
    validation::{validate, validate_ir},
};
