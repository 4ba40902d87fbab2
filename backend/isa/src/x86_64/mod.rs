//! x86_64.

pub fn isa() -> &'static dyn crate::Isa {
    unimplemented!()
}
