//! Running out of memory, or into `ulimit -f`, ends a command as any other refusal does.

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

#[cold]
fn out_of_memory() -> ! {
    const MESSAGE: &[u8] = b"error: out of memory\n";
    // SAFETY: the message is as long as stated. Neither call allocates or takes a lock.
    unsafe {
        libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
        libc::_exit(Status::BadInput as c_int)
    }
}

// SAFETY: each method hands its arguments to mimalloc's, which has the same contract, and returns what that does.
#[expect(unsafe_op_in_unsafe_fn)]
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        granted(MiMalloc.alloc(layout))
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        granted(MiMalloc.alloc_zeroed(layout))
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        granted(MiMalloc.realloc(memory, layout, size))
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        MiMalloc.dealloc(memory, layout);
    }
}

/// A write past the limit on a file's size then fails, and does not kill the process and strand a temporary file.
pub fn survive_file_size_limit() {
    extern "C" fn carry_on(_: c_int) {}
    // SAFETY: the handler does nothing. Unlike `SIG_IGN`, it is not handed down to the programs that this one starts.
    unsafe { libc::signal(libc::SIGXFSZ, carry_on as *const () as libc::sighandler_t) };
}
