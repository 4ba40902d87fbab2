unsafe extern "C" {
    pub fn sum(bytes: *const u8, count: usize) -> u32;
}

#[test]
fn sums() {
    // SAFETY: there are three bytes.
    assert_eq!(unsafe { sum([200, 100, 7].as_ptr(), 3) }, 307);
}
