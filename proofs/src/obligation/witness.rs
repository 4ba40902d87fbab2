//! Resolves the choices of a rule's source.
//!
//! For every choice of the target, some choice of the source must match. Rather than ask a solver for that
//! alternation, the source runs once for each of a few likely choices. Any that matches is a witness, so this can
//! fail to prove a right rule but never proves a wrong one.

use std::cell::RefCell;

use downright_ir::semantics::{Bits, Domain, Primitive, Term};

const MAX_WITNESSES: usize = 32;

/// A domain whose choices can be recorded or dictated.
pub(super) struct Steered<'d> {
    inner: &'d dyn Domain,
    recorded: RefCell<Vec<Term>>,
    script: RefCell<Option<Script>>,
}

#[derive(Default)]
struct Script {
    hints: Vec<Term>,
    /// Hints for the operation now running only.
    local_hints: Vec<Term>,
    /// The lane now being computed, and how many there are.
    lane: (u32, u32),
    /// For each choice so far, the option to take and how many there are.
    path: Vec<(usize, usize)>,
    position: usize,
}

impl<'d> Steered<'d> {
    pub fn new(inner: &'d dyn Domain) -> Self {
        Self { inner, recorded: RefCell::default(), script: RefCell::default() }
    }

    /// Runs with free choices, and tells what they were.
    pub fn recording<T>(&self, run: impl FnOnce() -> T) -> (T, Vec<Bits<'_>>) {
        self.recorded.take();
        (run(), self.recorded.take().into_iter().map(|term| Bits::new(self, term)).collect())
    }

    /// Runs once for each way to fill the choices from `hints`.
    pub fn witnesses<T>(&self, hints: &[Bits], mut run: impl FnMut() -> T) -> Vec<T> {
        let mut script = Script { hints: hints.iter().map(|hint| hint.term).collect(), ..Script::default() };
        let mut runs = Vec::new();
        loop {
            self.script.replace(Some(Script { position: 0, ..script }));
            runs.push(run());
            script = self.script.take().expect("the script stays in place while it runs");
            while script.path.pop_if(|(taken, count)| *taken + 1 == *count).is_some() {}
            match script.path.last_mut() {
                Some((taken, _)) if runs.len() < MAX_WITNESSES => *taken += 1,
                _ => return runs,
            }
        }
    }

    /// How many choices the run has made.
    pub fn position(&self) -> usize {
        self.script.borrow().as_ref().map_or(0, |script| script.position)
    }

    /// Starts a lane of an operation whose first choice is at `position`. All lanes take the same options, each from
    /// its own lane of the hints, or there would be a run for every mixture.
    pub fn enter_lane(&self, position: usize, lane: u32, lanes: u32) {
        if let Some(script) = self.script.borrow_mut().as_mut() {
            (script.position, script.lane) = (position, (lane, lanes));
        }
    }

    pub fn hint_locally(&self, hints: impl Iterator<Item = Term>) {
        if let Some(script) = self.script.borrow_mut().as_mut() {
            script.local_hints = hints.collect();
        }
    }
}

impl Domain for Steered<'_> {
    fn constant(&self, width: u32, value: u128) -> Term {
        self.inner.constant(width, value)
    }

    fn apply(&self, primitive: Primitive, width: u32, operands: &[Term]) -> Term {
        self.inner.apply(primitive, width, operands)
    }

    fn choose(&self, width: u32) -> Term {
        let mut script = self.script.borrow_mut();
        let Some(script) = script.as_mut() else {
            let term = self.inner.choose(width);
            self.recorded.borrow_mut().push(term);
            return term;
        };
        let mut options: Vec<Term> = match width {
            1 if script.lane.1 > 1 && !script.local_hints.is_empty() => script.local_hints.clone(),
            1 => vec![self.constant(1, 0), self.constant(1, 1)],
            _ => {
                let (lane, lanes) = script.lane;
                let whole = script.hints.iter().filter(|hint| hint.width == width * lanes);
                let own = whole.map(|&hint| Bits::new(self.inner, hint).extract(lane * width, width).term);
                own.chain(script.local_hints.iter().copied().filter(|hint| hint.width == width)).collect()
            }
        };
        if options.is_empty() {
            options.push(self.constant(width, 0));
        }
        if script.position == script.path.len() {
            script.path.push((0, options.len()));
        }
        script.position += 1;
        options[script.path[script.position - 1].0]
    }
}
