//! Each thread's copy of the thread-local variables. The dynamic loader knows nothing of them, so the code's calls of
//! `__tls_get_addr` come here.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};
use std::thread::{self, ThreadId};
use std::{ptr, slice};

use rustc_hash::FxHashMap;

pub struct ThreadLocals {
    /// The addresses of the initial values.
    template: Range<usize>,
    align: usize,
    /// They last as long as the code, even if their threads do not.
    copies: Mutex<FxHashMap<ThreadId, Vec<u8>>>,
}

impl ThreadLocals {
    pub fn new(base: u64, offsets: Range<usize>, align: usize) -> Self {
        Self { template: base as usize + offsets.start..base as usize + offsets.end, align, copies: Mutex::default() }
    }
}

/// A variable's slot, as the linker fills it.
#[repr(C)]
pub struct Variable {
    owner: &'static ThreadLocals,
    /// In the template.
    address: usize,
}

pub extern "C" fn address(&Variable { owner, address }: &Variable) -> *mut u8 {
    let ThreadLocals { template, align, copies } = owner;
    // A variable is aligned as it is in the template.
    let gap = |copy: &Vec<u8>| template.start.wrapping_sub(copy.as_ptr().addr()) % align;
    let mut copies = copies.lock().unwrap_or_else(PoisonError::into_inner);
    let copy = copies.entry(thread::current().id()).or_insert_with(|| {
        let mut copy = vec![0; template.len() + align];
        // SAFETY: the code that calls this is mapped, and so is the template, which is read-only.
        let initial = unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(template.start), template.len()) };
        let gap = gap(&copy);
        copy[gap..][..template.len()].copy_from_slice(initial);
        copy
    });
    let offset = gap(copy) + address - template.start;
    copy.as_mut_ptr().wrapping_add(offset)
}
