//! Loads an object that [`write_object`](crate::write_object) made into this process.
//!
//! Going through the object means that symbols, data and tables are laid out in one place, and that the bytes which the
//! validator reads are the bytes that run. [`link`] does the part of a linker, for either target on any host. This
//! file does the part of the dynamic loader.

mod fields;
mod link;
mod memory;
mod thread_locals;

use std::ffi::{c_char, c_int, c_void};
use std::ptr;

use rustc_hash::FxHashMap;

pub use self::link::{Layout, Linked, Segment};
use self::memory::Mapping;
use self::thread_locals::ThreadLocals;

unsafe extern "C" {
    static environ: *const *const c_char;
    fn __register_frame(table: *const c_void);
    fn __deregister_frame(table: *const c_void);
    fn __cxa_atexit(function: *const c_void, argument: *const c_void, owner: *const c_void) -> c_int;
    fn __cxa_finalize(owner: *const c_void);
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    #[error("nothing defines `@{0}`")]
    Undefined(String),
    #[error("the JIT does not support {0}")]
    Unsupported(String),
    #[error("cannot read the object: {0}")]
    Malformed(#[from] object::Error),
    #[error("cannot map memory: {0}")]
    Memory(#[from] std::io::Error),
}

/// Code and data in memory. Dropping it runs its destructors, takes back its unwind tables and frees all of it.
pub struct Loaded {
    mapping: Mapping,
    exports: FxHashMap<Box<[u8]>, u64>,
    unwind_tables: Vec<u64>,
    /// The code has its address.
    _thread_locals: Option<Box<ThreadLocals>>,
}

fn pointer(address: u64) -> *const c_void {
    ptr::with_exposed_provenance(address as usize)
}

impl Loaded {
    /// `resolve` gives the address of what the object does not define. No page is ever writable and executable at once.
    ///
    /// # Safety
    ///
    /// This runs the object's constructors and ifunc resolvers, and dropping the result runs its destructors. They must
    /// be sound to run with the addresses that `resolve` gives.
    pub unsafe fn new(object: &[u8], resolve: &dyn Fn(&[u8]) -> Option<u64>) -> Result<Self, LoadError> {
        let layout = Layout::new(object, memory::page_bytes())?;
        if layout.target().name() != std::env::consts::ARCH {
            return Err(LoadError::Unsupported(format!("code for {} on this machine", layout.target().name())));
        }
        let mut mapping = Mapping::new(layout.size(), layout.align())?;
        let base = mapping.address();
        let template = layout.range(Segment::ThreadLocal);
        let thread_locals = (!template.is_empty()).then(|| Box::new(ThreadLocals::new(base, template, layout.align())));
        let thread_local = |address| thread_locals::variable(thread_locals.as_deref(), address as usize);
        let resolve = |name: &[u8]| match name {
            // The C++ runtime files the destructors of statics under this address.
            b"__dso_handle" => Some(base),
            b"__tls_get_addr" if thread_locals.is_some() => {
                Some((thread_locals::address as *const c_void).addr() as u64)
            }
            _ => resolve(name),
        };
        let linked = layout.link(mapping.bytes_from(0), base, &thread_local, &resolve)?;

        let (code, writable) = (layout.range(Segment::Code), layout.range(Segment::Writable));
        mapping.make_executable(code.clone())?;
        for &(slot, resolver) in &linked.resolvers {
            // SAFETY: the symbol of an ifunc is its resolver, which the caller vouches for.
            let chosen = unsafe { std::mem::transmute::<*const c_void, extern "C" fn() -> u64>(pointer(resolver))() };
            mapping.bytes_from(slot)[..8].copy_from_slice(&chosen.to_le_bytes());
        }
        mapping.make_read_only(code.end..writable.start)?;

        let Linked { exports, unwind_tables, constructors, destructors, .. } = linked;
        for &table in &unwind_tables {
            // SAFETY: it is a relocated `.eh_frame` with its terminator, and stays mapped until `drop` takes it back.
            unsafe { __register_frame(pointer(table)) };
        }
        let loaded = Self { mapping, exports, unwind_tables, _thread_locals: thread_locals };
        for destructor in destructors {
            // SAFETY: `drop` has libc run and forget it, unless the process ends first, when the code is still mapped.
            unsafe { __cxa_atexit(pointer(destructor), ptr::null(), pointer(base)) };
        }
        for constructor in constructors {
            type Constructor = extern "C" fn(c_int, *const *const c_char, *const *const c_char);
            // SAFETY: the caller vouches for it, and these are the arguments that glibc passes.
            unsafe {
                std::mem::transmute::<*const c_void, Constructor>(pointer(constructor))(0, &ptr::null(), environ)
            };
        }
        Ok(loaded)
    }

    /// The address of a function or variable that is neither internal, private nor thread-local.
    pub fn address(&self, name: &[u8]) -> Option<*const c_void> {
        self.exports.get(name).copied().map(pointer)
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // SAFETY: whoever made this vouched for the destructors. The tables were registered, and are still mapped.
        unsafe {
            __cxa_finalize(pointer(self.mapping.address()));
            self.unwind_tables.iter().for_each(|&table| __deregister_frame(pointer(table)));
        }
    }
}
