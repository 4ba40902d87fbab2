//! The one matcher. The optimiser, the legaliser and selection each show it their graph as a [`Subject`].

mod apply;
mod compile;
mod fired;
mod packed;
mod search;
mod verdicts;

use std::sync::Arc;

use downright_ir::{Access, Flags, Op, Type};
use downright_isa::{Features, Target};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub use apply::{Binding, Builder, Match};
use compile::Candidate;
use fired::Fired;
use packed::Packed;

use crate::{ClassId, Diagnostic, Kind, Library, Rule, RuleFile, Tree};

pub(crate) const MAX_PATTERN_NODES: usize = 24;

/// A graph of values.
pub trait Subject {
    type Id: Copy + Eq;

    fn ty(&self, id: Self::Id) -> Type;

    /// At least the operations that [`Subject::view`] can show `id` as. Constants count as [`Op::Const`], and each
    /// [`Leaf`] as [`Leaf::op`].
    fn ops(&self, id: Self::Id) -> OpSet;

    /// The `index`th way to see `id` as `op`. An e-class may have several.
    fn view(&self, id: Self::Id, op: Op, index: usize) -> Option<View<Self::Id>>;

    fn constant(&self, id: Self::Id) -> Option<u128>;

    /// The bits known to be 0, and to be 1, unless the value is poison.
    fn known_bits(&self, _id: Self::Id) -> (u128, u128) {
        (0, 0)
    }

    /// Whether the root may take the place of `id` altogether: see `once` in the rule language.
    fn can_absorb(&self, _id: Self::Id) -> bool {
        true
    }

    fn leaf(&self, _id: Self::Id) -> Option<Leaf> {
        None
    }

    /// The extensions that the function may use.
    fn features(&self) -> Features {
        Features::empty()
    }
}

/// One operation of a [`Subject`].
#[derive(Clone, Copy, Debug)]
pub struct View<Id> {
    pub op: Op,
    pub principal: Type,
    pub flags: Flags,
    pub access: Access,
    /// Those beyond the operation's own may be any id of the subject.
    pub operands: [Id; 3],
}

/// An address that needs no register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Leaf {
    Frame,
    Near,
    Far,
}

impl Leaf {
    /// The operation that stands for it in an [`OpSet`], and in the [`View`] of a root.
    pub fn op(self) -> Op {
        if self == Self::Frame { Op::Area } else { Op::Symbol }
    }
}

/// A filter that may hold more operations than were put in, and rules out most candidates in one step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpSet(u64);

impl OpSet {
    #[inline]
    pub const fn of(op: Op) -> Self {
        Self(1 << (op as u8 % 64))
    }
}

impl std::ops::BitOr for OpSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Which rules to try.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Table {
    Rewrite,
    Legalise,
    Lower,
    Class(ClassId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RuleId(u32);

/// Rules are looked up by their root. The members of a class that match anything have no operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Root {
    table: Table,
    op: Option<Op>,
    principal: Type,
}

/// Proved rules, ready to match. The default has none.
#[derive(Clone, Debug, Default)]
pub struct RuleSet {
    tables: Arc<Tables>,
    fired: Fired,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
struct Tables {
    rules: Vec<Packed<Rule>>,
    /// The best first.
    candidates: FxHashMap<Root, Packed<Vec<Candidate>>>,
    steps: FxHashMap<String, RuleId>,
    /// Each operation that always has a lowering, with its principal type and that of its first operand,
    /// and the features that the least demanding such rule needs.
    lowered: FxHashMap<(Op, Type, Type), Features>,
    /// The sets and classes that the rules were written with.
    vocabulary: Packed<String>,
}

impl From<Tables> for RuleSet {
    fn from(tables: Tables) -> Self {
        Self { tables: Arc::new(tables), fired: None }
    }
}

impl RuleSet {
    /// The instances for `target`, or for no target, that the library's ledgers vouch for.
    pub fn proved(library: &Library, target: Option<Target>) -> Self {
        Self::from(Tables { vocabulary: library.vocabulary().into(), ..Tables::default() }).with(library, target)
    }

    /// Reads a user's files, which see this set's sets and classes.
    pub fn read_extension(&self, files: Vec<RuleFile>) -> Result<Library, Vec<Diagnostic>> {
        Library::beside(&self.tables.vocabulary, files)
    }

    /// Adds the instances that the ledgers of an [extension](Self::read_extension) vouch for. They win over rules that
    /// are otherwise as good.
    pub fn with(self, library: &Library, target: Option<Target>) -> Self {
        let mut set = Arc::unwrap_or_clone(self.tables);
        let (earlier, mut candidates) = (set.rules.len(), FxHashMap::<Root, Vec<Candidate>>::default());
        let applies = |rule: &Rule| rule.target.is_none() || rule.target == target;
        for instance in
            library.instances.iter().filter(|instance| applies(&instance.rule) && library.is_proved(instance))
        {
            let (rule, id) = (&instance.rule, RuleId(set.rules.len() as u32));
            if rule.kind == Kind::Step {
                set.steps.insert(rule.name.clone(), id);
            }
            for (root, candidate) in compile::candidates(rule, id) {
                candidates.entry(root).or_default().push(candidate);
            }
            for key in compile::always_lowered(rule) {
                let needed = set.lowered.entry(key).or_insert(rule.features());
                if needed.contains(rule.features()) {
                    *needed = rule.features();
                }
            }
            set.rules.push(rule.clone().into());
        }
        for (root, mut list) in candidates {
            list.extend(set.candidates.get(&root).into_iter().flat_map(|known| known.iter().cloned()));
            // Among equals, keeping the operands in their order lets neighbouring branches share a comparison.
            list.sort_by_cached_key(|candidate| {
                let rule = &*set.rules[candidate.rule.0 as usize];
                let is_swapped = matches!(&rule.pattern, Tree::Operation(written) if Some(written.op) != root.op);
                (compile::rank(rule), (candidate.rule.0 as usize) < earlier, is_swapped, &rule.name)
            });
            set.candidates.insert(root, list.into());
        }
        set.into()
    }

    /// The same without the optimiser's rules.
    pub fn without_rewrites(mut self) -> Self {
        Arc::make_mut(&mut self.tables).candidates.retain(|root, _| root.table != Table::Rewrite);
        self
    }

    pub fn rule(&self, id: RuleId) -> &Rule {
        &self.tables.rules[id.0 as usize]
    }

    /// The `step` instance of this name, such as `extend<i32>`. To ask for one counts as firing it.
    pub fn step(&self, name: &str) -> Option<&Rule> {
        let &id = self.tables.steps.get(name)?;
        self.note_fired(id);
        Some(self.rule(id))
    }

    /// Whether `op` has a lowering whatever its operands, where the first is an `operand`. Not for atomic accesses.
    #[inline]
    pub fn lowers(&self, op: Op, principal: Type, operand: Type, features: Features) -> bool {
        self.tables.lowered.get(&(op, principal, operand)).is_some_and(|&needed| features.contains(needed))
    }

    /// For embedding in the compiler when it is built.
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_stdvec(&*self.tables).expect("rules are plain data")
    }

    /// Reads what [`RuleSet::to_bytes`] wrote in this same build. The bytes are trusted to hold only proved rules.
    #[doc(hidden)]
    pub fn from_embedded(bytes: &'static [u8]) -> Self {
        postcard::from_bytes::<Tables>(bytes).expect("the build wrote these bytes").into()
    }
}
