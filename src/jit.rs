//! Compiles a module into this process.

use std::collections::HashMap;
use std::ffi::{CString, OsStr, c_void};
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::{Arc, LazyLock};

use downright_backend::jit::{LoadError, Loaded};
use downright_ir::{Module, TlsModel};
use libloading::os::unix::Library;

use crate::{Emit, Error, Options, pipeline, triple};
#[cfg(feature = "verify")]
use crate::{Refusal, Report, Verdict};

/// What compiled code may call without the module having declared it.
const RUNTIME: [&str; 3] = ["libm.so.6", "libgcc_s.so.1", "libatomic.so.1"];

/// Where the JIT finds what a module declares: among the host's definitions, then in the libraries that it has loaded,
/// then in the process, which has libc, and last in libm, libgcc and libatomic.
#[derive(Clone, Debug, Default)]
pub struct Symbols {
    defined: HashMap<Box<[u8]>, u64>,
    libraries: Vec<Arc<Library>>,
}

impl Symbols {
    /// Gives the address of a function or variable of the host.
    pub fn define(&mut self, name: &str, address: *const c_void) -> &mut Self {
        self.defined.insert(name.as_bytes().into(), address.expose_provenance() as u64);
        self
    }

    /// Loads a shared library, by path or as the dynamic loader finds it. It stays for as long as any code may use it.
    ///
    /// # Safety
    ///
    /// The library's constructors and destructors must be sound to run.
    pub unsafe fn load(&mut self, library: impl AsRef<OsStr>) -> Result<&mut Self, JitError> {
        let describe = |error: libloading::Error| std::error::Error::source(&error).unwrap_or(&error).to_string();
        // SAFETY: the caller vouches for it.
        let loaded = unsafe { Library::new(library.as_ref()) }.map_err(|error| JitError::Library(describe(error)))?;
        self.libraries.push(Arc::new(loaded));
        Ok(self)
    }

    fn find(&self, name: &[u8]) -> Option<u64> {
        static PROCESS: LazyLock<Library> = LazyLock::new(Library::this);
        // SAFETY: these are the system's own libraries.
        static SYSTEM: LazyLock<Vec<Library>> =
            LazyLock::new(|| RUNTIME.iter().flat_map(|name| unsafe { Library::new(*name) }).collect());
        self.defined.get(name).copied().or_else(|| {
            let name = CString::new(name).ok()?;
            // SAFETY: only the address is read.
            let look = |library: &Library| Some(*unsafe { library.get::<*const c_void>(&*name) }.ok()?);
            let loaded = self.libraries.iter().map(Arc::as_ref).chain([&*PROCESS]).find_map(look);
            Some(loaded.or_else(|| SYSTEM.iter().find_map(look))?.expose_provenance() as u64)
        })
    }
}

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct JitOptions {
    /// The target is always the host, and the output an object.
    pub compile: Options,
    pub symbols: Symbols,
    /// Loads nothing unless the machine code is proved to do what the module says.
    #[cfg(feature = "verify")]
    pub validate: bool,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum JitError {
    #[error(transparent)]
    Source(#[from] Error),
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error("cannot load a library: {0}")]
    Library(String),
    #[cfg(feature = "verify")]
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[cfg(feature = "verify")]
    #[error("the machine code is not proved to do what the module says")]
    NotProved(Box<Report>),
}

/// A module in this process's memory. Dropping it runs the module's destructors and frees its code and data.
///
/// ```
/// use downright::{Jit, JitOptions};
///
/// extern "C" fn square(x: i32) -> i32 {
///     x * x
/// }
/// let text = "declare i32 @square(i32)
/// define i32 @f(i32 %x) {
///   %s = call i32 @square(i32 %x)
///   %y = add i32 %s, 6
///   ret i32 %y
/// }";
/// let mut options = JitOptions::default();
/// options.symbols.define("square", square as *const _);
/// // SAFETY: the module has no constructors, and `@f` has this type and no undefined behaviour.
/// unsafe {
///     let jit = Jit::new(text.as_bytes(), &options)?;
///     assert_eq!(jit.get::<extern "C" fn(i32) -> i32>("f").unwrap()(6), 42);
/// }
/// # Ok::<(), downright::JitError>(())
/// ```
pub struct Jit {
    loaded: Loaded,
    /// The destructors may call into these, so they come after.
    _libraries: Vec<Arc<Library>>,
}

impl Jit {
    /// Compiles and loads a module of LLVM IR, as text or bitcode, and runs its constructors.
    ///
    /// # Safety
    ///
    /// The module's constructors, destructors and ifunc resolvers must be sound to run, and the symbols must be what it
    /// declares them to be. Nothing may use its code or data once the result is dropped.
    pub unsafe fn new(text: &[u8], options: &JitOptions) -> Result<Self, JitError> {
        let mut source = pipeline::open(text)?;
        let host = triple::host()?;
        if let Some(target) = triple::named_by(source.module()).transpose()?.filter(|&target| target != host) {
            let message = format!("the module is for {}, and cannot run on this machine", target.name());
            return Err(source.explain(Error::new(source.module().triple_line, message)).into());
        }
        assume_nothing_of_the_link(source.module_mut());
        #[cfg(feature = "verify")]
        let certify = options.validate;
        #[cfg(not(feature = "verify"))]
        let certify = false;
        let compile = Options { target: Some(host), emit: Emit::Obj, certify, ..options.compile.clone() };
        let object = pipeline::compile_source(&mut source, &compile)?;
        #[cfg(feature = "verify")]
        if options.validate {
            let mut checks = crate::ValidateOptions::default();
            (checks.target, checks.threads) = (compile.target, compile.threads);
            let report = crate::validation::validate_source(&source, &object, &checks)?;
            if report.verdict() != Verdict::Proved {
                return Err(JitError::NotProved(report.into()));
            }
        }
        // SAFETY: the caller vouches for the module and the symbols.
        let loaded = unsafe { Loaded::new(&object, &|name| options.symbols.find(name)) }?;
        Ok(Self { loaded, _libraries: options.symbols.libraries.clone() })
    }

    /// The address of a function or variable that is neither internal, private nor thread-local.
    pub fn address(&self, name: &str) -> Option<*const c_void> {
        self.loaded.address(name.as_bytes())
    }

    /// The same as a pointer of type `P`.
    ///
    /// # Safety
    ///
    /// `P` must be a pointer to what the module defines, and whatever is done through it must be free of undefined
    /// behaviour. A function through which something may unwind is `extern "C-unwind"`.
    pub unsafe fn get<P: Copy>(&self, name: &str) -> Option<Export<'_, P>> {
        const { assert!(size_of::<P>() == size_of::<*const c_void>(), "an export is a pointer") };
        // SAFETY: the sizes are equal, and the caller vouches for the type.
        Some(Export(unsafe { std::mem::transmute_copy(&self.address(name)?) }, PhantomData))
    }
}

/// A pointer into a [`Jit`], which it borrows.
#[derive(Clone, Copy)]
pub struct Export<'j, P>(P, PhantomData<&'j Jit>);

impl<P> Deref for Export<'_, P> {
    type Target = P;

    fn deref(&self) -> &P {
        &self.0
    }
}

/// A front end may promise that what it declares will lie nearby, and that its thread-local variables will be the
/// executable's. Neither holds here.
fn assume_nothing_of_the_link(module: &mut Module) {
    module.flags.retain(|flag| &*flag.key != "PIE Level");
    for global in module.globals.values_mut() {
        global.dso_local &= global.is_emitted();
        global.thread_local = global.thread_local.and(Some(TlsModel::GeneralDynamic));
    }
}
