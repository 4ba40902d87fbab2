//! aarch64.

pub fn isa() -> &'static dyn crate::Isa {
    unimplemented!()
}
