//! Each thread's copy of the thread-local variables. The dynamic loader knows nothing of them, so the code's calls of
//! `__tls_get_addr` come here. Those for the process's variables are passed on.

use std::ffi::{c_int, c_void};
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

unsafe extern "C" {
    fn __tls_get_addr(variable: &[usize; 2]) -> *mut u8;
}

/// Set in the first word of a variable that the code defines. The rest of that word is the address of its
/// [`ThreadLocals`], where the dynamic loader has a small number for a library.
const OWN: usize = 1 << (usize::BITS - 1);

/// The two words that name a variable to [`address`]. `address` is in the template, or else in this thread's copy of a
/// variable of the process.
pub fn variable(own: Option<&ThreadLocals>, address: usize) -> Option<[u64; 2]> {
    struct Search {
        address: usize,
        found: Option<[usize; 2]>,
    }
    unsafe extern "C" fn visit(library: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
        // SAFETY: the loader describes a library, and hands on the search that it was given below.
        let (library, search) = unsafe { (&*library, &mut *search.cast::<Search>()) };
        // SAFETY: these are the library's program headers, which are mapped for as long as it is.
        let headers = unsafe { slice::from_raw_parts(library.dlpi_phdr, library.dlpi_phnum.into()) };
        let offset = search.address.wrapping_sub(library.dlpi_tls_data.addr());
        let holds = |header: &libc::Elf64_Phdr| header.p_type == libc::PT_TLS && (offset as u64) < header.p_memsz;
        if !library.dlpi_tls_data.is_null() && headers.iter().any(holds) {
            search.found = Some([library.dlpi_tls_modid, offset]);
        }
        search.found.is_some().into()
    }
    let own = own.filter(|own| (own.template.start..=own.template.end).contains(&address));
    let mut search = Search { address, found: own.map(|own| [ptr::from_ref(own).expose_provenance() | OWN, address]) };
    if own.is_none() {
        // SAFETY: `visit` is given the search, which outlives the call.
        unsafe { libc::dl_iterate_phdr(Some(visit), ptr::from_mut(&mut search).cast()) };
    }
    search.found.map(|words| words.map(|word| word as u64))
}

/// # Safety
///
/// The words must be those of [`variable`], and what they name must still be loaded.
pub unsafe extern "C" fn address(variable @ &[owner, address]: &[usize; 2]) -> *mut u8 {
    if owner & OWN == 0 {
        // SAFETY: they name a library and an offset in its variables.
        return unsafe { __tls_get_addr(variable) };
    }
    // SAFETY: it lasts as long as the code that calls this.
    let owner: &ThreadLocals = unsafe { &*ptr::with_exposed_provenance(owner & !OWN) };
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
