//! What can be told of one function without running it: its loops, and which of its stack slots are its own affair.

use downright_ir::cfg::{Cfg, Dominators, Loops};
use downright_ir::semantics::{Builtin, Code, Run};
use downright_ir::{Align, Attribute, Block, Detail, Op, SecondaryMap, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Both;
use super::theory::unmodelled;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub made_by: Value,
    /// Nothing unless it is a constant.
    pub size: Option<u64>,
    pub align: Align,
    /// Whether only plain accesses at offsets from it ever see its address.
    pub is_private: bool,
    /// Whether only those and callees do.
    pub is_only_lent: bool,
    /// Whether it may be dead for part of the call.
    pub is_transient: bool,
    /// Whether `llvm.stackrestore` may end it.
    pub is_dynamic: bool,
    pub starts_dead: bool,
}

/// What a loop may change.
#[derive(Default)]
pub struct Changes {
    pub has_calls: bool,
    /// The private slots that it writes, and `None` if it writes anything else.
    pub written: FxHashSet<Option<Value>>,
    /// The slots whose lives it starts or ends.
    pub marked: FxHashSet<Value>,
    /// For each branch back, whether it says that to go on for ever in silence is undefined behaviour.
    pub must_progress: Vec<bool>,
}

pub struct Outline<'m> {
    code: Code<'m>,
    pub cfg: Cfg,
    pub slots: Vec<Slot>,
    /// By their headers.
    pub loops: FxHashMap<Block, Changes>,
    /// For a pointer that is an offset from an `alloca` or a parameter, that root and the offset if it is constant.
    roots: SecondaryMap<Value, Option<(Value, Option<u64>)>>,
    uses: SecondaryMap<Value, u32>,
    escaped: FxHashSet<Value>,
    /// The roots that escape other than to a callee.
    copied: FxHashSet<Value>,
}

impl<'m> Outline<'m> {
    pub fn new(code: Code<'m>) -> Run<Self> {
        let mut outline = Self::of_pointers(code);
        let dominators = Dominators::new(code.function, &outline.cfg);
        let loops = Loops::new(code.function, &outline.cfg, &dominators);
        outline.find_slots(&loops)?;
        outline.find_changes(&loops, &dominators)?;
        Ok(outline)
    }

    /// With no slots or loops.
    pub fn of_pointers(code: Code<'m>) -> Self {
        let (slots, loops, roots, uses, escaped, copied) = Default::default();
        let mut outline = Self { code, cfg: Cfg::new(code.function), slots, loops, roots, uses, escaped, copied };
        outline.find_roots();
        outline
    }

    fn insts(&self) -> Vec<(Block, Value)> {
        let blocks = self.cfg.reverse_postorder().iter();
        blocks
            .flat_map(|&block| self.code.function.blocks[block].insts.iter().map(move |&inst| (block, inst)))
            .collect()
    }

    /// A block's phis, and the loads straight after them through phis that serve for nothing else. Compilers turn a phi
    /// of loads into such a load and back, so these are run on the way into the block, and merge as phis do.
    pub fn merging(&self, block: Block) -> &'m [Value] {
        let (function, phis) = (self.code.function, self.code.function.phis(block));
        let is_own = |pointer: Value| phis.contains(&pointer) && self.uses[pointer] == 1;
        let is_merged = |&&inst: &&Value| {
            function[inst].op == Op::Load && self.code.is_plain(inst) && is_own(function.args(inst)[0])
        };
        let insts = &function.blocks[block].insts;
        &insts[..phis.len() + insts[phis.len()..].iter().take_while(is_merged).count()]
    }

    pub fn is_back_edge(&self, from: Block, to: Block) -> bool {
        self.cfg.position(to) <= self.cfg.position(from)
    }

    /// Whether a parameter is used for anything but plain accesses at offsets from it.
    pub fn escapes(&self, param: Value) -> bool {
        self.escaped.contains(&param)
    }

    /// Whether anything that is based on a parameter serves for more than plain accesses, and for callees that promise
    /// not to capture it.
    pub fn may_capture(&self, param: Value) -> bool {
        let (code, function) = (self.code, self.code.function);
        let mut users = SecondaryMap::<Value, Vec<(Value, usize)>>::new();
        for (_, inst) in self.insts() {
            function.args(inst).iter().enumerate().for_each(|(index, &arg)| users[arg].push((inst, index)));
        }
        let is_lent = |call: Value, index: usize| {
            let mut params = code.signatures(call).filter_map(|signature| signature.params.get(index.checked_sub(1)?));
            params.any(|param| code.module.attributes(param.attrs).has(Attribute::NOCAPTURE))
        };
        let (mut pending, mut based) = (vec![param], FxHashSet::default());
        while let Some(pointer) = pending.pop() {
            for &(user, index) in &users[pointer] {
                match function[user].op {
                    Op::PtrAdd | Op::Bitcast | Op::Phi | Op::Select => {
                        pending.extend(based.insert(user).then_some(user))
                    }
                    _ if self.only_accesses(user, index) => {}
                    Op::Call | Op::Invoke if is_lent(user, index) && self.builtin(user).is_none() => {}
                    _ => return true,
                }
            }
        }
        false
    }

    /// Whether an instruction has no effect that the other side must have too. `llvm.sideeffect` has one: it lets a
    /// loop go on for ever.
    pub fn is_plain(&self, inst: Value) -> bool {
        self.code.is_plain(inst) && (self.builtin(inst).is_none() || self.code.intrinsic(inst) != Some("sideeffect"))
    }

    fn only_accesses(&self, inst: Value, index: usize) -> bool {
        // The library's `memcpy` and `memset` give their first argument back.
        let node = &self.code.function[inst];
        (node.op != Op::Call || node.ty == Type::VOID) && self.accessed(inst).contains(&Some(index))
    }

    fn builtin(&self, inst: Value) -> Option<Builtin> {
        (self.code.function[inst].op == Op::Call).then(|| Builtin::of(self.code, inst)).flatten()
    }

    /// The pointers that a plain instruction writes and reads through.
    fn accessed(&self, inst: Value) -> [Option<usize>; 2] {
        let (node, count) = (&self.code.function[inst], self.code.function.args(inst).len());
        match (node.op, self.builtin(inst)) {
            (Op::Store, _) if self.code.is_plain(inst) => [Some(1), None],
            (Op::Load, _) if self.code.is_plain(inst) => [None, Some(0)],
            (_, Some(Builtin::Lifetime { .. })) => [Some(count - 1), None],
            (_, Some(Builtin::Transfer(_))) => [Some(1), Some(2)],
            _ => [None; 2],
        }
    }

    fn find_roots(&mut self) {
        let function = self.code.function;
        function.params.iter().for_each(|&param| self.roots[param] = Some((param, Some(0))));
        let insts = self.insts();
        for &(_, inst) in &insts {
            self.roots[inst] = match (function[inst].op, function.args(inst)) {
                (Op::Alloca, _) => Some((inst, Some(0))),
                (Op::Bitcast, &[from]) if function[inst].ty == Type::PTR => self.roots[from],
                (Op::PtrAdd, &[from, by]) if function[inst].ty == Type::PTR => {
                    self.roots[from].map(|(root, offset)| {
                        (root, offset.zip(function.constant(by)).map(|(offset, by)| offset.wrapping_add(by as u64)))
                    })
                }
                _ => None,
            };
        }
        for (_, inst) in insts {
            for (index, &arg) in function.args(inst).iter().enumerate() {
                self.uses[arg] += 1;
                let Some((root, _)) = self.roots[arg] else { continue };
                let is_step = index == 0 && self.roots[inst].is_some() && function[inst].op != Op::Alloca;
                if !is_step && !self.only_accesses(inst, index) {
                    let is_lent = matches!(function[inst].op, Op::Call | Op::Invoke) && !function[inst].ty.is_pointer();
                    self.copied.extend((!is_lent).then_some(root));
                    self.escaped.insert(root);
                }
            }
        }
    }

    fn marked(&self, inst: Value) -> Option<(Value, bool)> {
        let Builtin::Lifetime { starts } = self.builtin(inst)? else { return None };
        Some((self.roots[*self.code.function.args(inst).last()?]?.0, starts))
    }

    fn find_slots(&mut self, loops: &Loops) -> Run<()> {
        let (Code { module, function }, insts) = (self.code, self.insts());
        let marks = FxHashSet::from_iter(insts.iter().filter_map(|&(_, inst)| self.marked(inst)));
        for (block, inst) in insts {
            let Detail::Alloca { element, align } = function[inst].detail else { continue };
            if loops.innermost(block).is_some() {
                return unmodelled("an `alloca` in a loop");
            }
            let count = function.constant(function.args(inst)[0]).and_then(|count| u64::try_from(count).ok());
            let size = count.zip(module.layout(element)).and_then(|(count, layout)| count.checked_mul(layout.size));
            let (is_dynamic, starts_dead) = (size.is_none() || block != Block::ENTRY, marks.contains(&(inst, true)));
            let (is_private, is_transient) =
                (!self.escaped.contains(&inst), is_dynamic || starts_dead || marks.contains(&(inst, false)));
            let (made_by, is_only_lent) = (inst, !self.copied.contains(&inst));
            self.slots.push(Slot {
                made_by,
                size,
                align,
                is_private,
                is_only_lent,
                is_transient,
                is_dynamic,
                starts_dead,
            });
        }
        Ok(())
    }

    fn find_changes(&mut self, loops: &Loops, dominators: &Dominators) -> Run<()> {
        let function = self.code.function;
        for &block in self.cfg.reverse_postorder() {
            for &to in function.blocks[block]
                .successors
                .iter()
                .filter(|&&to| self.cfg.position(to) <= self.cfg.position(block))
            {
                if !dominators.dominates(to, block) {
                    return unmodelled("a loop with more than one way in");
                }
                let latch = function.terminator(block).expect("a block with a successor has a terminator");
                self.loops.entry(to).or_default().must_progress.push(super::claims::must_progress(self.code, latch));
            }
        }
        for (block, inst) in self.insts() {
            let is_inert = matches!(function[inst].op, Op::Phi | Op::Jump | Op::Br | Op::Switch);
            let is_call = !is_inert && !self.is_plain(inst);
            let private = |at: usize| {
                self.roots[function.args(inst)[at]]
                    .map(|root| root.0)
                    .filter(|&root| function[root].op == Op::Alloca && !self.escapes(root))
            };
            let (written, marked) = (self.accessed(inst)[0].map(private), self.marked(inst));
            for of in std::iter::successors(loops.innermost(block), |&of| loops.parent(of)) {
                let changes = self.loops.entry(loops.header(of)).or_default();
                changes.has_calls |= is_call;
                changes.written.extend(written.into_iter().chain(is_call.then_some(None)));
                changes.marked.extend(marked.map(|(slot, _)| slot));
            }
        }
        Ok(())
    }

    /// The offsets and types of the variables in a private slot: scalars that are read whole, and in no other way.
    pub fn variables(&self, slot: Value) -> Vec<(u64, Type)> {
        let (function, mut reads) = (self.code.function, Vec::new());
        for (_, inst) in self.insts() {
            let ty = function[inst].ty;
            match self.accessed(inst)[1].and_then(|at| self.roots[function.args(inst)[at]]) {
                Some((root, _)) if root != slot => {}
                Some((_, Some(offset)))
                    if function[inst].op == Op::Load && ty.is_scalar() && ty.bits().is_multiple_of(8) =>
                {
                    reads.extend((!reads.contains(&(offset, ty))).then_some((offset, ty)));
                }
                Some(_) => return Vec::new(),
                None => {}
            }
        }
        let covers = |a: (u64, Type), b: (u64, Type)| b.0.wrapping_sub(a.0) < u64::from(a.1.bits() / 8);
        reads.iter().copied().filter(|&a| reads.iter().all(|&b| a == b || !covers(a, b) && !covers(b, a))).collect()
    }
}

/// Guesses which slots are the same in both functions. The source must be free to put its slot where the target's is;
/// beyond that, a wrong guess costs only a proof.
pub fn pair_slots(outlines: &Both<Outline>) -> Vec<Both<Option<Slot>>> {
    let name =
        |outline: &Outline<'_>, slot: &Slot| outline.code.function.annotations.value_names.get(&slot.made_by).cloned();
    let is_alike = |a: &Slot, b: &Slot| (a.size, a.is_private, a.is_dynamic) == (b.size, b.is_private, b.is_dynamic);
    let mut pairs = Vec::from_iter(outlines.source.slots.iter().map(|&slot| Both { source: Some(slot), target: None }));
    let mut rest = outlines.target.slots.clone();
    for by_name in [true, false] {
        rest.retain(|own| {
            let count = |outline: &Outline| outline.slots.iter().filter(|slot| is_alike(slot, own)).count();
            let is_plausible = |other: &Slot| match by_name {
                true => name(&outlines.target, own).is_some_and(|own| name(&outlines.source, other) == Some(own)),
                false => !own.is_private || count(&outlines.source) == count(&outlines.target),
            };
            // Slots that are not alive at once may have one address.
            let stays_apart = |other: Slot| own.is_private || other.is_transient || !own.is_transient;
            let fits = |other: Slot| {
                is_alike(&other, own) && other.align <= own.align && stays_apart(other) && is_plausible(&other)
            };
            let pair = pairs.iter_mut().find(|pair| pair.target.is_none() && pair.source.is_some_and(fits));
            pair.map(|pair| pair.target = Some(*own)).is_none()
        });
    }
    pairs.into_iter().chain(rest.into_iter().map(|slot| Both { source: None, target: Some(slot) })).collect()
}
