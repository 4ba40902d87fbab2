//! Pages that start writable, and lose that as they become executable.

use std::ops::Range;
use std::{io, ptr, slice};

/// Up to this size, having the kernel supply every page at once is quicker than faulting on each.
const MAX_POPULATED_BYTES: usize = 64 << 10;

pub fn page_bytes() -> usize {
    // SAFETY: it only reads a setting.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Offsets count from its first aligned byte.
pub struct Mapping {
    whole: Range<usize>,
    start: usize,
    /// The offsets that have not been protected.
    writable: Range<usize>,
}

impl Mapping {
    /// Zeros. `align` is a power of two, and at least a page.
    pub fn new(size: usize, align: usize) -> io::Result<Self> {
        let length = size.max(1) + align - page_bytes();
        let populate = if length <= MAX_POPULATED_BYTES { libc::MAP_POPULATE } else { 0 };
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | populate);
        // SAFETY: a new anonymous mapping disturbs nothing.
        let first = unsafe { libc::mmap(ptr::null_mut(), length, access, kind, -1, 0) };
        if first == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let first = first.expose_provenance();
        Ok(Self { whole: first..first + length, start: first.next_multiple_of(align), writable: 0..size })
    }

    pub fn address(&self) -> u64 {
        self.start as u64
    }

    fn at<T>(&self, offset: usize) -> *mut T {
        ptr::with_exposed_provenance_mut(self.start + offset)
    }

    /// All from an offset on, which must still be writable.
    pub fn bytes_from(&mut self, offset: usize) -> &mut [u8] {
        assert!((self.writable.start..=self.writable.end).contains(&offset));
        // SAFETY: the bytes are mapped and writable, and the borrow of `self` keeps them so.
        unsafe { slice::from_raw_parts_mut(self.at(offset), self.writable.end - offset) }
    }

    pub fn make_executable(&mut self, range: Range<usize>) -> io::Result<()> {
        #[cfg(target_arch = "aarch64")]
        {
            unsafe extern "C" {
                fn __clear_cache(start: *mut u8, end: *mut u8);
            }
            // SAFETY: the range is mapped.
            unsafe { __clear_cache(self.at(range.start), self.at(range.end)) };
        }
        self.protect(range, libc::PROT_READ | libc::PROT_EXEC)
    }

    pub fn make_read_only(&mut self, range: Range<usize>) -> io::Result<()> {
        self.protect(range, libc::PROT_READ)
    }

    /// Takes whole pages, from the front of what is writable.
    fn protect(&mut self, range: Range<usize>, access: libc::c_int) -> io::Result<()> {
        assert!(range.start == self.writable.start && range.end <= self.writable.end);
        self.writable.start = range.end;
        // SAFETY: the pages are this mapping's, and no reference to them is alive.
        let failed = !range.is_empty() && unsafe { libc::mprotect(self.at(range.start), range.len(), access) } != 0;
        if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: it is just what `mmap` gave.
        unsafe { libc::munmap(ptr::with_exposed_provenance_mut(self.whole.start), self.whole.len()) };
    }
}
