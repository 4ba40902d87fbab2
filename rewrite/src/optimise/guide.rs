//! What steers the optimiser, and what it can be asked to write down.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use downright_ir::{GlobalId, Op, Type};
use downright_proofs::RuleSet;

#[derive(Clone, Copy)]
pub struct Guide<'g> {
    pub rules: &'g RuleSet,
    pub costs: Option<&'g CostModel>,
    pub journal: Option<&'g Journal>,
}

impl<'g> From<&'g RuleSet> for Guide<'g> {
    fn from(rules: &'g RuleSet) -> Self {
        Self { rules, costs: None, journal: None }
    }
}

/// What operations cost. The optimiser then takes no rewrite that makes the longest path to a value dearer. A model
/// only chooses among proved forms, so none can make the output wrong.
#[derive(Clone)]
pub struct CostModel(Arc<Cost>);

type Cost = dyn Fn(Op, Type) -> Option<u8> + Send + Sync;

impl CostModel {
    /// `cost` is given an operation and the type of its result, and gives `None` to keep the built-in figure: 2 for an
    /// addition, 6 for a product and 40 for a quotient. 0 counts as 1.
    pub fn new(cost: impl Fn(Op, Type) -> Option<u8> + Send + Sync + 'static) -> Self {
        Self(Arc::new(cost))
    }

    pub(super) fn of(&self, op: Op, ty: Type) -> Option<u32> {
        self.0(op, ty).map(|cost| cost.max(1).into())
    }
}

impl fmt::Debug for CostModel {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("CostModel")
    }
}

/// That rules gave a value another form.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// As the IR spells it, with no `@`. It is the caller, for a value that had been inlined by then.
    pub function: String,
    /// Of the instruction in the source.
    pub line: u32,
    /// With no `%`, if it has a name.
    pub value: Option<String>,
    /// The instance that matched the value, then those that matched what that one made. `fold` stands for evaluation.
    pub rules: Vec<String>,
}

/// Any thread may write to it, one function at a time.
#[derive(Default)]
pub struct Journal {
    /// Whether to keep a drawing of each function's first e-graph.
    draws: bool,
    pages: Mutex<BTreeMap<GlobalId, Page>>,
}

#[derive(Default)]
pub struct Page {
    pub changes: Vec<Change>,
    /// In Graphviz's language.
    pub egraph: Option<String>,
}

impl Journal {
    pub fn new(draws: bool) -> Self {
        Self { draws, ..Self::default() }
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<GlobalId, Page>> {
        self.pages.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn write(&self, function: GlobalId, changes: Vec<Change>, draw: impl FnOnce() -> String) {
        let mut pages = self.lock();
        let page = pages.entry(function).or_default();
        page.changes.extend(changes);
        if self.draws {
            page.egraph.get_or_insert_with(draw);
        }
    }

    /// In the module's order.
    pub fn take_pages(&self) -> Vec<Page> {
        std::mem::take(&mut *self.lock()).into_values().collect()
    }
}
