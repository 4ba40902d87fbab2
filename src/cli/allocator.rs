//! The command's allocator. Running out of memory ends a command as any other refusal does.

use std::alloc::{GlobalAlloc, Layout};
use std::ffi::c_int;

use mimalloc::MiMalloc;

use super::Status;

/// Exits where Rust would abort.
pub struct Allocator;

#[inline(always)]
fn granted(memory: *mut u8) -> *mut u8 {
    if memory.is_null() { out_of_memory() } else { memory }
}

/// mimalloc starts a new page for each size of block, and the kernel must clear it. Fewer sizes need fewer pages.
#[inline(always)]
fn rounded_size(size: usize) -> usize {
    if (1 << 10..1 << 19).contains(&size) { size.next_power_of_two() } else { size }
}

#[inline(always)]
fn rounded(layout: Layout) -> Layout {
    Layout::from_size_align(rounded_size(layout.size()), layout.align()).unwrap_or(layout)
}

#[cold]
fn out_of_memory() -> ! {
    const MESSAGE: &[u8] = b"error: out of memory\n";
    // SAFETY: the message is as long as stated. Neither call allocates or takes a lock.
    unsafe {
        libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
        libc::_exit(Status::BadInput as c_int)
    }
}

// SAFETY: each method hands its arguments to mimalloc's, which has the same contract, and returns what that does. A
// block's size is rounded up in the same way each time.
#[expect(unsafe_op_in_unsafe_fn)]
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        granted(MiMalloc.alloc(rounded(layout)))
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        granted(MiMalloc.alloc_zeroed(rounded(layout)))
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        granted(MiMalloc.realloc(memory, rounded(layout), rounded_size(size)))
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        MiMalloc.dealloc(memory, rounded(layout));
    }
}
