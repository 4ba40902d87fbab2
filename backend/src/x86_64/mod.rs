//! The hand-written sequences of x86_64.

pub(crate) fn sequences() -> &'static dyn crate::target::Sequences {
    unimplemented!()
}
