//! Which globals the two modules share, and whether their variables agree.

use downright_ir::interpret::{Byte, Interpreter, NoHost, ObjectId};
use downright_ir::semantics::{Concrete, Run, World};
use downright_ir::{Address, Constant, Global, GlobalId, GlobalKind, Linkage, Module, Symbol, Type, print};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Both, Side};
use crate::Flaw;

/// Larger initialisers that are not written alike are not compared byte by byte.
const MAX_COMPARED_BYTES: u64 = 1 << 22;

pub struct Modules<'m> {
    pub both: Both<&'m Module>,
    names: Both<FxHashMap<&'m [u8], GlobalId>>,
    /// The source's constants whose namesakes hold something else.
    changed: FxHashSet<GlobalId>,
}

fn initialiser(module: &Module, id: GlobalId) -> Option<(Type, &Constant)> {
    match &module.globals[id].kind {
        GlobalKind::Variable { initialiser, .. } => initialiser.as_ref(),
        GlobalKind::Alias(value) | GlobalKind::IFunc { resolver: value } => return Some((Type::PTR, value)),
        GlobalKind::Function { .. } => None,
    }
    .map(|value| (module.globals[id].ty, value))
}

fn is_constant(module: &Module, id: GlobalId) -> bool {
    matches!(module.globals[id].kind, GlobalKind::Variable { constant: true, .. })
}

/// Whether a module may leave out a definition that it does not use.
fn is_discardable(global: &Global) -> bool {
    use Linkage::*;
    matches!(global.linkage, Private | Internal | AvailableExternally | LinkOnce | LinkOnceOdr)
}

impl<'m> Modules<'m> {
    pub fn new(both: Both<&'m Module>) -> Self {
        let names = both.map(|module| module.globals.iter().map(|(id, global)| (&*global.name, id)).collect());
        let mut modules = Self { both, names, changed: FxHashSet::default() };
        if std::ptr::eq(both.source, both.target) {
            return modules;
        }
        // A constant that points at a changed one has changed too.
        loop {
            let twins = both
                .source
                .globals
                .keys()
                .filter_map(|source| Some(Both { source, target: modules.shared(Side::Source, source)? }));
            let constants = twins.filter(|ids| {
                Side::BOTH
                    .into_iter()
                    .all(|side| is_constant(both[side], ids[side]) && initialiser(both[side], ids[side]).is_some())
            });
            let changed = Vec::from_iter(constants.filter(|&ids| !modules.start_alike(ids)).map(|ids| ids.source));
            if changed.is_empty() {
                return modules;
            }
            modules.changed.extend(changed);
        }
    }

    pub fn named(&self, side: Side, name: &[u8]) -> Option<GlobalId> {
        self.names[side].get(name).copied()
    }

    /// The other side's global of the same name.
    pub fn twin(&self, side: Side, id: GlobalId) -> Option<GlobalId> {
        self.named(side.other(), &self.both[side].globals[id].name)
    }

    /// The twin, if a pointer to it is as good as one to this.
    pub fn shared(&self, side: Side, id: GlobalId) -> Option<GlobalId> {
        self.twin(side, id).filter(|&twin| !self.changed.contains(&if side == Side::Source { id } else { twin }))
    }

    /// Whether both sides have a global, and it is a constant with the same contents.
    pub fn are_alike(&self, ids: Both<Option<GlobalId>>) -> bool {
        let has = |side: Side| {
            ids[side]
                .filter(|&id| is_constant(self.both[side], id))
                .map(|id| initialiser(self.both[side], id).is_some())
        };
        has(Side::Source).is_some() && has(Side::Source) == has(Side::Target)
    }

    fn start_alike(&self, ids: Both<GlobalId>) -> bool {
        let values = Both::new(|side| initialiser(self.both[side], ids[side]));
        values.source.zip(values.target).is_some_and(|(source, target)| self.is_same_constant(source, target))
    }

    /// Whether two constants are written alike, whatever their types are called.
    pub fn is_same_constant(&self, (ty, value): (Type, &Constant), (their_type, theirs): (Type, &Constant)) -> bool {
        let Both { source, target } = self.both;
        let is_same_type = match ty.is_compound() && their_type.is_compound() {
            true => source.store_size(ty) == target.store_size(their_type),
            false => ty == their_type,
        };
        is_same_type
            && match (value, theirs) {
                (&Constant::Address(Address::Global(a)), &Constant::Address(Address::Global(b))) => {
                    self.shared(Side::Source, a) == Some(b)
                }
                (&Constant::Address(Address::Block(f, a)), &Constant::Address(Address::Block(g, b))) => {
                    self.twin(Side::Source, f) == Some(g) && a == b
                }
                (Constant::Aggregate(members), Constant::Aggregate(others)) => {
                    let member = |module: &Module, ty: Type, at| {
                        (module.member_offset(ty, at), module.types.member(ty, at).unwrap_or(ty.element()))
                    };
                    members.len() == others.len()
                        && (0..).zip(members.iter().zip(others)).all(|(at, (a, b))| {
                            let (mine, other) = (member(source, ty, at), member(target, their_type, at));
                            mine.0 == other.0 && self.is_same_constant((mine.1, a), (other.1, b))
                        })
                }
                (
                    Constant::Expression { op, flags, operands },
                    Constant::Expression { op: their_op, flags: their_flags, operands: others },
                ) => {
                    op == their_op
                        && flags.contains(*their_flags)
                        && operands.iter().zip(others).all(|(a, b)| self.is_same_constant((a.0, &a.1), (b.0, &b.1)))
                }
                _ => value == theirs,
            }
    }

    /// Whether the target does without one of the source's definitions, and may.
    pub fn is_left_out(&self, id: GlobalId) -> bool {
        let global = &self.both.source.globals[id];
        match self.twin(Side::Source, id) {
            Some(twin) => !global.is_emitted() && self.both.target.bodies[twin].is_none(),
            None => is_discardable(global),
        }
    }

    /// Checks that the target adds nothing that the linker would see, or that takes a declared name's place.
    pub fn check_rest(&self) -> Result<(), Flaw> {
        let Both { source, target } = self.both;
        let is_new = |&(id, global): &(GlobalId, &Global)| match self.twin(Side::Target, id) {
            Some(twin) => global.is_emitted() && !source.globals[twin].is_emitted(),
            None => global.is_emitted() && !is_discardable(global),
        };
        if let Some((_, global)) = target.globals.iter().find(is_new) {
            return Err(Flaw::unknown(format!("only the target defines `@{}`", print::escaped(&global.name))));
        }
        let assembly = self.both.map(|module| Vec::from_iter(module.assembly.iter().map(|line| &line.1)));
        if assembly.source == assembly.target {
            Ok(())
        } else {
            Err(Flaw::unknown("the target has other `module asm`"))
        }
    }

    /// Checks what the linker is told of a definition.
    pub fn check_symbol(&self, ids: Both<GlobalId>) -> Result<(), Flaw> {
        let Both { source, target } = Both::new(|side| &self.both[side].globals[ids[side]]);
        let aligns = Both::new(|side| {
            self.both[side].globals[ids[side]]
                .align
                .or_else(|| Some(self.both[side].layout(self.both[side].globals[ids[side]].ty)?.align))
        });
        let changes = [
            (std::mem::discriminant(&source.kind) != std::mem::discriminant(&target.kind), "is another kind of global"),
            (
                (source.linkage, source.visibility) != (target.linkage, target.visibility),
                "has another linkage or visibility",
            ),
            (source.thread_local.is_some() != target.thread_local.is_some(), "differs in whether it is `thread_local`"),
            (source.section != target.section, "is in another section"),
            (aligns.target < aligns.source, "is less aligned"),
            (
                is_constant(self.both.target, ids.target) && !is_constant(self.both.source, ids.source),
                "is `constant`, which is not checked",
            ),
            (target.unnamed_addr as u8 > source.unnamed_addr as u8, "is `unnamed_addr`, which is not checked"),
        ];
        let change = changes.iter().find(|change| change.0);
        change.map_or(Ok(()), |(_, change)| Err(Flaw::unknown(format!("the target's {change}"))))
    }

    /// Checks a variable, alias or ifunc that the source defines.
    pub fn check_global(&self, id: GlobalId) -> Result<(), Flaw> {
        let twin = self.twin(Side::Source, id).filter(|&twin| self.both.target.globals[twin].is_emitted());
        let ids = Both { source: id, target: twin.ok_or_else(|| Flaw::unknown("the target does not define it"))? };
        self.check_symbol(ids)?;
        if self.start_alike(ids) {
            return Ok(());
        }
        let otherwise = || Flaw::unknown("the target's initialiser is another");
        let Both { source: Ok(mine), target: Ok(theirs) } = Both::new(|side| bytes(self.both[side], ids[side])) else {
            return Err(otherwise());
        };
        let is_refined = |&(mine, theirs): &(&Byte, &Byte)| match (mine, theirs) {
            (Byte::Known(_, of), _) => *of == ObjectId::NONE && mine == theirs,
            _ => *mine == Byte::Poison || *theirs != Byte::Poison,
        };
        // What nothing else can name may have been renumbered, or changed along with its uses.
        let is_public = !matches!(self.both.source.globals[id].linkage, Linkage::Private | Linkage::Internal);
        match mine.iter().zip(&theirs).enumerate().find(|(_, bytes)| !is_refined(bytes)) {
            None if mine.len() == theirs.len() && !mine.is_empty() => Ok(()),
            Some((at, (Byte::Known(was, ObjectId::NONE), Byte::Known(is, ObjectId::NONE)))) if is_public => Err(Flaw {
                values: vec![(format!("byte {at}"), format!("{is:#04x}, not {was:#04x}"))],
                ..Flaw::refuted("its initialiser differs")
            }),
            _ => Err(otherwise()),
        }
    }
}

/// A variable's initial bytes, or none if they are too many.
fn bytes(module: &Module, id: GlobalId) -> Run<Vec<Byte>> {
    let (domain, mut host) = (Concrete::new(), NoHost);
    let mut interpreter = Interpreter::new(module, &domain, &mut host);
    let pointer = interpreter.address_of(Symbol::Global(id))?;
    let object = interpreter.state.provenance(pointer)?;
    let is_variable = matches!(module.globals[id].kind, GlobalKind::Variable { .. });
    let size = Some(interpreter.state.memory[object].size).filter(|&size| is_variable && size <= MAX_COMPARED_BYTES);
    (0..size.unwrap_or(0)).map(|at| Ok(interpreter.bytes(object, at, Type::I8)?[0])).collect()
}
