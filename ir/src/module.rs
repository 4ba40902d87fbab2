//! A module: its globals, and the tables that its functions share.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};

use crate::interner::Interner;
use crate::{Align, AttributeSet, Attrs, Constant, DataLayout, Function, Metadata, MetadataId, Name, Type, Types};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "global");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ComdatId(u32);
entity_impl!(ComdatId, "comdat");

#[derive(Debug)]
pub struct Module {
    pub source_name: Option<Box<[u8]>>,
    pub triple: Option<String>,
    pub triple_line: u32,
    pub data_layout: DataLayout,
    pub types: Types,
    /// In the order of the text.
    pub globals: PrimaryMap<GlobalId, Global>,
    /// The bodies of defined functions. Empty when they are read one at a time instead.
    pub bodies: SecondaryMap<GlobalId, Option<Box<Function>>>,
    pub comdats: PrimaryMap<ComdatId, Comdat>,
    /// Each `module asm` line, with its line number.
    pub assembly: Vec<(u32, Box<[u8]>)>,
    /// The entries of `!llvm.module.flags` whose value is an integer or a string.
    pub flags: Vec<ModuleFlag>,
    pub metadata: Metadata,
    /// Whether it is to be printed for LLVM. Passes may then not take an `undef` to be the same at each use, nor move
    /// bytes as integers, both of which machine code can.
    pub goes_back_to_llvm: bool,
    attribute_sets: Interner<AttributeSet>,
    names: Interner<String>,
}

impl Default for Module {
    fn default() -> Self {
        let attribute_sets = Interner::default();
        attribute_sets.intern(&AttributeSet::default());
        Self {
            source_name: None,
            triple: None,
            triple_line: 0,
            data_layout: DataLayout::default(),
            types: Types::default(),
            globals: PrimaryMap::new(),
            bodies: SecondaryMap::new(),
            comdats: PrimaryMap::new(),
            assembly: Vec::new(),
            flags: Vec::new(),
            metadata: Metadata::default(),
            goes_back_to_llvm: false,
            attribute_sets,
            names: Interner::default(),
        }
    }
}

impl Module {
    pub fn attributes(&self, attrs: Attrs) -> &AttributeSet {
        self.attribute_sets.get(attrs.0)
    }

    /// The attributes of a function as a whole. Any other global has none.
    pub fn function_attributes(&self, global: &Global) -> &AttributeSet {
        self.attributes(global.signature().map(|signature| signature.attrs).unwrap_or_default())
    }

    pub fn intern_attributes(&self, set: &AttributeSet) -> Attrs {
        Attrs(self.attribute_sets.intern(set))
    }

    pub fn name(&self, name: Name) -> &str {
        self.names.get(name.0)
    }

    pub fn intern_name(&self, name: &str) -> Name {
        Name(self.names.intern(name))
    }

    pub fn flag(&self, key: &str) -> Option<&ModuleFlag> {
        self.flags.iter().find(|flag| *flag.key == *key)
    }

    /// The value of a flag that is a number, or 0.
    pub fn int_flag(&self, key: &str) -> i64 {
        match self.flag(key).map(|flag| &flag.value) {
            Some(&ModuleFlagValue::Int(value)) => value,
            _ => 0,
        }
    }
}

#[derive(Clone, Debug)]
pub struct ModuleFlag {
    pub key: Box<str>,
    pub value: ModuleFlagValue,
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ModuleFlagValue {
    Int(i64),
    String(Box<str>),
}

/// A function, variable, alias or ifunc.
#[derive(Clone, Debug)]
pub struct Global {
    /// Without the `@`, quotes or escapes.
    pub name: Box<[u8]>,
    /// Whether the text numbers it, as in `@0`; `name` then holds the digits.
    pub unnamed: bool,
    pub kind: GlobalKind,
    /// The type of a variable's contents, or a function's type.
    pub ty: Type,
    pub linkage: Linkage,
    pub visibility: Visibility,
    /// Whether no other shared object can supply the symbol, by `dso_local`, linkage or visibility.
    pub dso_local: bool,
    pub unnamed_addr: UnnamedAddr,
    pub thread_local: Option<TlsModel>,
    pub section: Option<Box<[u8]>>,
    pub comdat: Option<ComdatId>,
    pub align: Option<Align>,
    /// `!kind !N` attachments.
    pub metadata: Vec<(Name, MetadataId)>,
    pub line: u32,
}

#[derive(Clone, Debug)]
pub enum GlobalKind {
    Function { signature: Signature, defined: bool, personality: Option<GlobalId> },
    Variable { initialiser: Option<Constant>, constant: bool },
    Alias(Constant),
    IFunc { resolver: Constant },
}

impl Global {
    /// An external variable of no type, to be filled in.
    pub fn new(name: impl Into<Box<[u8]>>) -> Self {
        Self {
            name: name.into(),
            unnamed: false,
            kind: GlobalKind::Variable { initialiser: None, constant: false },
            ty: Type::VOID,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            dso_local: false,
            unnamed_addr: UnnamedAddr::default(),
            thread_local: None,
            section: None,
            comdat: None,
            align: None,
            metadata: Vec::new(),
            line: 0,
        }
    }

    pub fn signature(&self) -> Option<&Signature> {
        match &self.kind {
            GlobalKind::Function { signature, .. } => Some(signature),
            _ => None,
        }
    }

    /// Whether the module's object holds the definition.
    pub fn is_emitted(&self) -> bool {
        self.linkage != Linkage::AvailableExternally
            && !matches!(
                self.kind,
                GlobalKind::Function { defined: false, .. } | GlobalKind::Variable { initialiser: None, .. }
            )
    }
}

/// All that caller and callee must agree on, as a function declares it or one call states it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub convention: Convention,
    pub attrs: Attrs,
    pub result: Param,
    /// At a call, the variable arguments too.
    pub params: smallvec::SmallVec<[Param; 4]>,
    /// For a variadic function, how many parameters come before the `...`.
    pub fixed: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Param {
    pub ty: Type,
    pub attrs: Attrs,
}

impl From<Type> for Param {
    fn from(ty: Type) -> Self {
        Self { ty, attrs: Attrs::default() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Convention {
    #[default]
    C,
    Fast,
    Cold,
    /// Any other, as the text spells it.
    Other(Name),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    External,
    Private,
    Internal,
    AvailableExternally,
    LinkOnce,
    LinkOnceOdr,
    Weak,
    WeakOdr,
    Common,
    Appending,
    ExternWeak,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum UnnamedAddr {
    #[default]
    No,
    Local,
    Global,
}

/// From the most general to the fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TlsModel {
    GeneralDynamic,
    LocalDynamic,
    InitialExec,
    LocalExec,
}

#[derive(Clone, Debug)]
pub struct Comdat {
    pub name: Box<[u8]>,
    /// `any`, `nodeduplicate` and so on.
    pub selection: Name,
    pub line: u32,
}
