//! The linear form: an allocated function as one list, in the order of its code.

mod display;
mod placement;

use downright_isa::Operand;

pub(crate) use display::display;

use crate::mir::{Kind, Label, Mir, MirInst};
use crate::target::Arrival;
use placement::Placement;

/// A path of at most this many instructions that ends in an indirect jump is copied in place of a jump to it, so that
/// each copy is predicted on its own.
const MAX_DUPLICATED: usize = 12;

pub(crate) enum Line<'m> {
    Prologue,
    /// Where the code goes on after the prologue, for self tail calls.
    Body,
    Label {
        label: Label,
        /// Whether it is the top of a hot loop.
        aligned: bool,
        /// How control arrives here, if not only directly.
        arrival: Option<Arrival>,
    },
    /// Anything but a direct branch: operations, calls, jump tables and returns.
    Inst(&'m MirInst),
    /// A call, and the handler of the exceptions that it raises.
    Covered {
        call: &'m MirInst,
        handler: Label,
    },
    Branch {
        branch: &'m MirInst,
        inverted: bool,
        target: Label,
    },
    /// A branch on the flags that the previous one tested, which makes the two a three-way branch.
    SecondBranch {
        branch: &'m MirInst,
        inverted: bool,
        target: Label,
    },
    Jump(Label),
}

impl<'m> Line<'m> {
    pub fn inst(&self) -> Option<&'m MirInst> {
        match *self {
            Self::Inst(inst) | Self::Covered { call: inst, .. } => Some(inst),
            Self::Branch { branch, .. } | Self::SecondBranch { branch, .. } => Some(branch),
            Self::Prologue | Self::Body | Self::Label { .. } | Self::Jump(_) => None,
        }
    }

    /// Where the line branches to directly, given the label of [`Line::Body`].
    pub fn target(&self, body: Label) -> Option<Label> {
        match *self {
            Self::Branch { target, .. } | Self::SecondBranch { target, .. } | Self::Jump(target) => Some(target),
            Self::Inst(MirInst { kind: Kind::Repeat, .. }) => Some(body),
            _ => None,
        }
    }
}

pub(crate) struct Linear<'m> {
    pub lines: Vec<Line<'m>>,
    placement: Placement,
}

impl<'m> Linear<'m> {
    /// With `careful` unset the blocks keep their order. With `small` set, nothing is aligned or copied.
    pub fn new(mir: &'m Mir, careful: bool, small: bool) -> Self {
        let placement = Placement::new(mir, careful);
        let mut linear = Self { lines: Vec::with_capacity(mir.insts.len() + mir.blocks.len() + 2), placement };
        linear.lines.extend([Line::Prologue, Line::Body]);
        for position in 0..linear.placement.order.len() {
            linear.block(mir, position, careful && !small);
        }
        linear
    }

    /// Where control goes on from a label, past any empty blocks.
    pub fn resolve(&self, label: Label) -> Label {
        self.placement.resolve(label)
    }

    fn block(&mut self, mir: &'m Mir, position: usize, for_speed: bool) {
        let placement = &self.placement;
        let (label, next) = (placement.order[position], placement.order.get(position + 1).copied());
        let facts = &placement.blocks[label.index()];
        self.lines.push(Line::Label { label, aligned: for_speed && facts.is_loop_top, arrival: facts.arrival });

        let [body @ .., last] = mir.block_insts(label) else { unreachable!("a block has a terminator") };
        let is_shown = |inst: &&MirInst| !matches!(inst.kind, Kind::Entry);
        self.lines.extend(body.iter().filter(is_shown).map(Line::Inst));
        let successor = |index: usize| placement.resolve(mir.blocks[label.index()].successors[index].0);
        let onward = match last.kind {
            Kind::Jump => successor(0),
            Kind::Branch { .. } if successor(0) == successor(1) => successor(0),
            Kind::Branch { .. } => {
                // Where neither side follows, the likelier should need only the one branch.
                let shares = &mir.blocks[label.index()].successors;
                let inverted = Some(successor(0)) == next || Some(successor(1)) != next && shares[1].1 > shares[0].1;
                let target = successor(inverted.into());
                self.lines.push(match body.is_empty() && matches!(mir.operands(last), [Operand::Cond(_)]) {
                    true => Line::SecondBranch { branch: last, inverted, target },
                    false => Line::Branch { branch: last, inverted, target },
                });
                successor((!inverted).into())
            }
            Kind::Invoke(..) => {
                self.lines.push(Line::Covered { call: last, handler: successor(1) });
                successor(0)
            }
            _ => return self.lines.push(Line::Inst(last)),
        };
        if Some(onward) != next && !(for_speed && self.copy_dispatch(mir, onward)) {
            self.lines.push(Line::Jump(onward));
        }
    }

    /// Copies the straight path from `label` if it soon ends in an indirect jump, and tells whether it did.
    fn copy_dispatch(&mut self, mir: &'m Mir, mut label: Label) -> bool {
        let (start, mut length) = (self.lines.len(), 0);
        while let insts @ [body @ .., last] = mir.block_insts(label)
            && matches!(last.kind, Kind::Jump | Kind::IndirectJump)
            && length + insts.len() <= MAX_DUPLICATED
            // Assembly may define labels.
            && !body.iter().any(|inst| matches!(inst.kind, Kind::Asm(_)))
        {
            length += insts.len();
            self.lines.extend(body.iter().map(Line::Inst));
            if let Kind::IndirectJump = last.kind {
                self.lines.push(Line::Inst(last));
                return true;
            }
            label = self.resolve(mir.blocks[label.index()].successors[0].0);
        }
        self.lines.truncate(start);
        false
    }
}
