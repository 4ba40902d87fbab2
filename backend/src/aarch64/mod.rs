//! The hand-written sequences of aarch64.

pub(crate) fn sequences() -> &'static dyn crate::target::Sequences {
    unimplemented!()
}
