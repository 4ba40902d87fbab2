//! Which functions name which: the order to prepare them in, and which of them the object needs.

use downright_ir::cfg::Groups;
use downright_ir::{
    Address, Attribute, Constant, Convention, Detail, EntityRef, Function, Global, GlobalId, GlobalKind, Linkage,
    Module, Op, SecondaryMap, Source, Symbol, UnnamedAddr, inlining,
};

/// A body with more instructions is inlined only if it must be, or has one use.
const MAX_CANDIDATE_INSTRUCTIONS: usize = 1600;

/// It is made from the text, so no body is read for it. A name in a comment is then a use, which does no harm.
pub struct CallGraph {
    pub(super) optimises: bool,
    /// Otherwise only `alwaysinline` functions are inlined or left out.
    is_free: bool,
    uses: SecondaryMap<GlobalId, u32>,
    is_candidate: SecondaryMap<GlobalId, bool>,
    /// Nothing for a function that no needed one leads to.
    wave: SecondaryMap<GlobalId, Option<u32>>,
    /// Each function comes in a later wave than the candidates that it names, except round a cycle.
    pub waves: Vec<Vec<GlobalId>>,
}

impl CallGraph {
    /// Unless it `optimises` a module that LLVM has not, only `alwaysinline` functions are inlined or left out.
    pub fn new(source: &Source, optimises: bool) -> Self {
        let module = source.module();
        let is_forced = |id| module.function_attributes(&module.globals[id]).has(Attribute::ALWAYSINLINE);
        let defined: Vec<_> = module.globals.keys().filter(|&id| source.body_size(id) > 0).collect();
        let (mut uses, mut edges) = (SecondaryMap::<_, u32>::new(), Vec::new());
        let is_free = optimises && !seems_optimised(module, &defined);
        let mut needs = Needs::new(module, is_free);
        if is_free || defined.iter().any(|&id| is_forced(id)) {
            for &id in &defined {
                let named = source.globals_named_in(id).filter(|&named| source.body_size(named) > 0);
                edges.extend(named.inspect(|&named| uses[named] += 1).map(|named| (id.index(), named)));
            }
        }
        let edges = Groups::new(module.globals.len(), &edges);
        let calls = uses.clone();
        needs.pending.iter().for_each(|&root| uses[root] += 1);

        let (mut reached, mut is_candidate) = (Vec::new(), SecondaryMap::new());
        while let Some(id) = needs.pending.pop() {
            edges.get(id.index()).iter().for_each(|&named| needs.add(named));
            reached.extend((source.body_size(id) > 0).then_some(id));
        }
        reached.sort_unstable();
        for &id in reached.iter().filter(|&&id| calls[id] > 0) {
            let may_pay = || uses[id] == 1 || source.estimated_instructions(id) <= MAX_CANDIDATE_INSTRUCTIONS;
            is_candidate[id] = (is_forced(id) || is_free && may_pay()) && inlining::can_be_inlined(module, id);
        }
        let mut this = Self { optimises, is_free, uses, is_candidate, wave: SecondaryMap::new(), waves: Vec::new() };
        this.order(&reached, &edges);
        this
    }

    /// Gives each candidate the wave after those of the candidates below it in a depth-first search. All other
    /// functions share the last wave.
    fn order(&mut self, functions: &[GlobalId], edges: &Groups<GlobalId>) {
        let (mut is_seen, mut path) = (SecondaryMap::<_, bool>::new(), Vec::new());
        let mut enter = |id| self.is_candidate[id] && !std::mem::replace(&mut is_seen[id], true);
        for &start in functions {
            path.extend(enter(start).then(|| (start, edges.get(start.index()).iter())));
            while let Some((id, rest)) = path.last_mut() {
                if let Some(&next) = rest.find(|&&next| enter(next)) {
                    path.push((next, edges.get(next.index()).iter()));
                    continue;
                }
                let wave = edges.get(id.index()).iter().filter_map(|&named| self.wave[named]).max();
                let wave = wave.map_or(0, |latest| latest + 1);
                self.wave[*id] = Some(wave);
                self.waves.resize(self.waves.len().max(wave as usize + 1), Vec::new());
                self.waves[wave as usize].push(*id);
                path.pop();
            }
        }
        let rest: Vec<_> = functions.iter().copied().filter(|&id| !self.is_candidate[id]).collect();
        rest.iter().for_each(|&id| self.wave[id] = Some(self.waves.len() as u32));
        self.waves.push(rest);
    }

    /// What the object needs before any function's code has been looked at.
    pub fn roots<'m>(&self, module: &'m Module) -> Needs<'m> {
        Needs::new(module, self.is_free)
    }

    /// Whether the function is in some wave.
    pub fn is_reached(&self, id: GlobalId) -> bool {
        self.wave[id].is_some()
    }

    /// Whether the function may turn out to be inlined somewhere.
    pub fn is_candidate(&self, id: GlobalId) -> bool {
        self.is_candidate[id]
    }

    pub(super) fn precedes(&self, callee: GlobalId, caller: GlobalId) -> bool {
        self.wave[callee] < self.wave[caller]
    }

    /// Whether inlining the one call of a function leaves no need for it.
    pub(super) fn has_one_use(&self, module: &Module, id: GlobalId) -> bool {
        self.uses[id] == 1 && matches!(module.globals[id].linkage, Linkage::Internal | Linkage::Private)
    }
}

/// Whether LLVM's optimiser has left its marks, and so has inlined what pays. Front ends write no `local_unnamed_addr`.
fn seems_optimised(module: &Module, defined: &[GlobalId]) -> bool {
    let is_marked = |global: &Global| global.unnamed_addr == UnnamedAddr::Local;
    let is_fast = |global: &Global| global.signature().is_some_and(|it| it.convention == Convention::Fast);
    let marked = defined.iter().map(|&id| &module.globals[id]).filter(|it| is_marked(it) || is_fast(it)).count();
    3 * marked >= defined.len() && module.globals.values().any(is_marked)
}

/// The globals that an object is found to need.
pub struct Needs<'m> {
    module: &'m Module,
    is_needed: SecondaryMap<GlobalId, bool>,
    /// The members of each comdat, which stay or go together.
    comdats: Groups<GlobalId>,
    /// Those that have been added, and whose code has yet to be looked at.
    pub pending: Vec<GlobalId>,
}

impl<'m> Needs<'m> {
    /// Starts with what other objects may need, and with all that is named outside the bodies of functions.
    fn new(module: &'m Module, is_free: bool) -> Self {
        let members = module.globals.iter().filter_map(|(id, global)| Some((global.comdat?.index(), id)));
        let comdats = Groups::new(module.comdats.len(), &members.collect::<Vec<_>>());
        let mut this = Self { module, is_needed: SecondaryMap::new(), comdats, pending: Vec::new() };
        for (id, global) in module.globals.iter() {
            let may_go = is_free || module.function_attributes(global).has(Attribute::ALWAYSINLINE);
            if global.is_emitted() && !(global.is_discardable() && may_go) {
                this.add(id);
            }
            match &global.kind {
                GlobalKind::Variable { initialiser: Some(constant), .. }
                | GlobalKind::Alias(constant)
                | GlobalKind::IFunc { resolver: constant } => this.add_named_in(constant),
                _ => global.personality().into_iter().for_each(|routine| this.add(routine)),
            }
        }
        this
    }

    pub fn contains(&self, id: GlobalId) -> bool {
        self.is_needed[id]
    }

    pub fn add(&mut self, id: GlobalId) {
        if !self.is_needed[id] {
            let comdat = self.module.globals[id].comdat;
            let members = comdat.map_or(std::slice::from_ref(&id), |comdat| self.comdats.get(comdat.index()));
            members.iter().for_each(|&member| self.is_needed[member] = true);
            self.pending.extend(members);
        }
    }

    fn add_named_in(&mut self, constant: &Constant) {
        match constant {
            &Constant::Address(Address::Global(id) | Address::Block(id, _)) => self.add(id),
            Constant::Aggregate(members) => members.iter().for_each(|member| self.add_named_in(member)),
            Constant::Expression { operands, .. } => operands.iter().for_each(|(_, it)| self.add_named_in(it)),
            _ => {}
        }
    }
}

/// The functions that a function's instructions name, and that would not be emitted otherwise. Some may repeat.
pub fn named_by(module: &Module, function: &Function) -> Vec<GlobalId> {
    let (mut named, mut pending) = (Vec::new(), Vec::new());
    for inst in function.insts() {
        let mut user = Some(inst);
        while let Some(value) = user {
            for &arg in function.args(value) {
                match (function[arg].op, function[arg].detail) {
                    (Op::Aggregate, _) => pending.push(arg),
                    (_, Detail::Symbol(Symbol::Global(id) | Symbol::Block(id, _))) => {
                        named.extend(module.globals[id].is_discardable().then_some(id));
                    }
                    _ => {}
                }
            }
            user = pending.pop();
        }
    }
    named
}
