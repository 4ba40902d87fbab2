//! The attributes and metadata whose meaning is not modelled. Each may add undefined behaviour, so the target may claim
//! only what the source claims in the same place.

use std::collections::BTreeSet;

use downright_ir::semantics::{Code, Promises};
use downright_ir::{
    Attribute, AttributeSet, Convention, MemoryUse, MetadataId, MetadataOperand, Module, Signature, Type, Value,
};

/// Attributes that only guide the compiler.
const HINTS: &[&str] = &[
    "hot",
    "builtin",
    "nobuiltin",
    "immarg",
    "nomerge",
    "noduplicate",
    "convergent",
    "nooutline",
    "noprofile",
    "skipprofile",
    "optdebug",
    "optforfuzzing",
    "nodivergencesource",
    "nocreateundeforpoison",
    "vscale_range",
    "noext",
];

/// Attachments that only guide the compiler, or are for people.
const NOTES: &[&str] = &[
    "prof",
    "llvm.loop",
    "unpredictable",
    "nontemporal",
    "srcloc",
    "annotation",
    "DIAssignID",
    "nosanitize",
    "heapallocsite",
    "inline_history",
    "make.implicit",
    "irr_loop",
    "memprof",
    "callsite",
];

const FLAGS: [(Attribute, &str); 4] = [
    (Attribute::NOALIAS, "noalias"),
    (Attribute::NOCAPTURE, "captures(none)"),
    (Attribute::NOUNWIND, "nounwind"),
    (Attribute::WILLRETURN, "willreturn"),
];

/// What caller and callee must agree on.
const PASSING: Attribute = Attribute::ZEROEXT
    .union(Attribute::SIGNEXT)
    .union(Attribute::INREG)
    .union(Attribute::SRET)
    .union(Attribute::BYVAL)
    .union(Attribute::NEST)
    .union(Attribute::RETURNS_TWICE)
    .union(Attribute::NAKED)
    .union(Attribute::NULL_POINTER_IS_VALID);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Function,
    Result,
    Parameter(usize),
}

/// What a function or a call says of itself.
#[derive(Clone, Default)]
pub struct Claims {
    pub words: BTreeSet<(Place, String)>,
    /// Of the function, then of each parameter.
    pub memory: Vec<MemoryUse>,
    passing: BTreeSet<Passing>,
}

/// How something is passed, with the size and alignment of any copy.
type Passing = (Place, u64, Option<(u64, u64)>);

impl Claims {
    pub fn of_function(code: Code) -> Self {
        Self::default().with(code.module, code.signature())
    }

    pub fn of_call(code: Code, call: Value) -> Self {
        let mut claims =
            code.signatures(call).fold(Self::default(), |claims, signature| claims.with(code.module, signature));
        claims.words.extend(attachments(code, call).map(|text| (Place::Function, text)));
        claims
    }

    pub fn with(mut self, module: &Module, signature: &Signature) -> Self {
        self.memory.resize(self.memory.len().max(1 + signature.params.len()), MemoryUse::all());
        let params = signature.params.iter().enumerate().map(|(index, param)| (Place::Parameter(index), param.attrs));
        for (at, (place, attrs)) in [(Place::Function, signature.attrs)].into_iter().chain(params).enumerate() {
            self.memory[at] &= module.attributes(attrs).memory;
            self.add(module, place, module.attributes(attrs));
        }
        self.add(module, Place::Result, module.attributes(signature.result.attrs));
        self
    }

    fn add(&mut self, module: &Module, place: Place, set: &AttributeSet) {
        let is_claim = |text: &&str| {
            let keyword = text.split('(').next().unwrap_or_default();
            !HINTS.contains(&keyword) && !Promises::NAMES.contains(&keyword) && !keyword.starts_with("sanitize_")
        };
        let flags = FLAGS.iter().filter(|flag| set.has(flag.0)).map(|flag| flag.1);
        let words = flags.chain(set.others.iter().map(|text| &**text).filter(is_claim)).map(str::to_owned);
        let is_loose = |(key, value): &&(Box<str>, Box<str>)| {
            key.contains("-fp-math") && !matches!(&**value, "false" | "ieee" | "ieee,ieee")
        };
        let modes = set.strings.iter().filter(is_loose).map(|(key, value)| format!("\"{key}\"=\"{value}\""));
        self.words.extend(words.chain(modes).map(|word| (place, word)));
        for flag in (set.flags & PASSING).iter() {
            let layout = set.pointee.filter(|_| flag == Attribute::BYVAL).and_then(|ty| module.layout(ty));
            let copy = layout.map(|layout| (layout.size, set.align.unwrap_or(layout.align).bytes()));
            self.passing.insert((place, flag.bits(), copy));
        }
    }

    pub fn has(&self, place: Place, word: &str) -> bool {
        self.words.iter().any(|own| own.0 == place && own.1 == word)
    }

    pub fn effects(&self) -> MemoryUse {
        self.memory.first().copied().unwrap_or_default()
    }

    /// Whether a pointer is passed for something other than that the callee may read and write through it.
    pub fn is_special(&self, place: Place) -> bool {
        let is_lent = |flag: u64| (Attribute::BYVAL | Attribute::SRET).bits() & flag != 0;
        self.passing.iter().any(|own| own.0 == place && is_lent(own.1))
            || self
                .words
                .iter()
                .any(|own| own.0 == place && (own.1.starts_with("dead_on") || own.1.starts_with("initializes")))
    }

    /// Whether what a parameter's `captures` allows, other than through the result, leaves out its address.
    pub fn hides_address(&self, parameter: usize) -> bool {
        let own = self.words.iter().filter(|own| own.0 == Place::Parameter(parameter));
        own.filter_map(|own| own.1.strip_prefix("captures(")?.split("ret:").next())
            .any(|allowed| !allowed.split([',', ' ', ')']).any(|part| part == "address"))
    }

    /// Whether an argument is passed as a copy of what it points to.
    pub fn copies(&self) -> bool {
        self.passing.iter().any(|own| own.1 == Attribute::BYVAL.bits())
    }

    pub fn is_passed_as(&self, other: &Self) -> bool {
        self.passing == other.passing
    }

    /// The words that are new since `source`.
    pub fn added<'a>(&'a self, source: &'a Self) -> impl Iterator<Item = &'a (Place, String)> {
        let is_implied = |(place, word): &(Place, String)| match word.as_str() {
            "mustprogress" => source.has(*place, "willreturn"),
            "nofree" => !source.effects().intersects(MemoryUse::WRITES),
            _ => word.starts_with("captures(") && source.has(*place, "captures(none)"),
        };
        self.words.difference(&source.words).filter(move |word| !is_implied(word))
    }

    /// Whether it rules out an access that `source` allows.
    pub fn restricts_memory(&self, source: &Self) -> bool {
        let allowed = |claims: &Self, at: usize| claims.memory.get(at).copied().unwrap_or_default() & claims.effects();
        let arguments = MemoryUse::READS_ARGUMENTS | MemoryUse::WRITES_ARGUMENTS;
        !self.effects().contains(source.effects())
            || (1..self.memory.len()).any(|at| !allowed(self, at).contains(allowed(source, at) & arguments))
    }
}

/// A signature's types and convention, in a form that does not depend on its module.
pub fn shape(module: &Module, signature: &Signature) -> String {
    fn spell(module: &Module, ty: Type) -> String {
        if ty.is_compound() { format!("{:?}", module.leaves(ty).ok()) } else { ty.to_string() }
    }
    let types =
        Vec::from_iter([&signature.result].into_iter().chain(&signature.params).map(|param| spell(module, param.ty)));
    let convention = match signature.convention {
        Convention::Other(name) => module.name(name).to_owned(),
        known => format!("{known:?}"),
    };
    format!("{convention} {types:?} {:?}", signature.fixed)
}

/// An instruction's claims in metadata, each spelt out so that it does not depend on its module.
pub fn attachments(code: Code, inst: Value) -> impl Iterator<Item = String> {
    let kinds = code.attachments(inst).iter().map(move |&(kind, node)| (code.module.name(kind), node));
    kinds.filter(|(kind, _)| !NOTES.contains(kind) && !Promises::NAMES.contains(kind)).map(move |(kind, node)| {
        let mut text = format!("!{kind} ");
        spell_node(code.module, node, &mut Vec::new(), &mut text);
        text
    })
}

fn spell_node(module: &Module, node: MetadataId, seen: &mut Vec<MetadataId>, text: &mut String) {
    /// A deeper node is known by its number, which seldom matches the other module's.
    const MAX_NODES: usize = 200;
    if let Some(at) = seen.iter().position(|&earlier| earlier == node) {
        return text.push_str(&format!("^{at}"));
    }
    seen.push(node);
    let members = module
        .metadata
        .tuple(node)
        .filter(|members| seen.len() < MAX_NODES && !members.contains(&MetadataOperand::Other));
    let Some(members) = members else {
        return text.push_str(&String::from_utf8_lossy(module.metadata.text(node).unwrap_or_default()));
    };
    // A scope with no name is known only by its number.
    let is_named = members.iter().any(|member| matches!(member, MetadataOperand::String(_)));
    if members.first() == Some(&MetadataOperand::Node(node)) && !is_named {
        text.push_str(&node.to_string());
    }
    text.push('{');
    for member in members {
        match member {
            MetadataOperand::Node(inner) => spell_node(module, inner, seen, text),
            MetadataOperand::String(bytes) => text.push_str(&downright_ir::print::escaped(&bytes)),
            other => text.push_str(&format!("{other:?}")),
        }
        text.push(',');
    }
    text.push('}');
}

/// Whether a loop's branch back says `llvm.loop.mustprogress`.
pub fn must_progress(code: Code, latch: Value) -> bool {
    let tuple = |node| code.module.metadata.tuple(node).unwrap_or_default();
    let is_it = |member| matches!(member, MetadataOperand::Node(node) if tuple(node) == [MetadataOperand::String((*b"llvm.loop.mustprogress").into())]);
    code.attachments(latch)
        .iter()
        .any(|&(kind, node)| code.module.name(kind) == "llvm.loop" && tuple(node).into_iter().any(is_it))
}
