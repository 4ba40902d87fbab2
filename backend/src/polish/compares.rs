//! Finds the comparisons whose outcome the flags hold already. It follows the flags past no join.

use downright_isa::{FormId, Operand};

use crate::mir::{Kind, Mir, MirInst, indices};
use crate::traits::{Flags, Forms};

/// The instruction that last set the flags, while the registers that they speak of are unchanged.
type Setter<'m> = Option<(FormId, &'m [Operand])>;

pub(super) fn find_repeated(mir: &Mir, forms: &Forms, needless: &mut [bool]) {
    let mut sources = vec![0u32; mir.blocks.len()];
    mir.blocks.iter().flat_map(|block| &block.successors).for_each(|(next, _)| sources[next.index()] += 1);
    let mut entering: Vec<Setter> = vec![None; mir.blocks.len()];
    for (label, block) in mir.labelled_blocks() {
        let mut setter = entering[label.index()];
        for index in indices(&block.insts) {
            let inst = &mir.insts[index];
            let (form, operands) = match inst.kind {
                Kind::Machine { form, .. } => (Some(form), mir.operands(inst)),
                Kind::Move { .. } | Kind::Branch { .. } | Kind::Jump => (None, &[][..]),
                _ => {
                    setter = None;
                    continue;
                }
            };
            match form.map(|form| (form, forms.traits(form).flags)) {
                None | Some((_, Flags::Keeps)) => setter = setter.filter(|&setter| !disturbs(mir, inst, setter)),
                Some((form, Flags::Compares | Flags::Tests)) if !operands.iter().any(is_memory) => {
                    needless[index] = setter.is_some_and(|earlier| {
                        earlier == (form, operands) || is_tested(mir, forms, earlier, (form, operands), index)
                    });
                    setter = if needless[index] { setter } else { Some((form, operands)) };
                }
                Some((form, Flags::Describes)) if matches!(operands[0], Operand::Reg(_)) => {
                    setter = Some((form, &operands[..1]));
                }
                _ => setter = None,
            }
        }
        for (next, _) in block.successors.iter().filter(|(next, _)| sources[next.index()] == 1) {
            entering[next.index()] = setter;
        }
    }
}

fn is_memory(operand: &Operand) -> bool {
    matches!(operand, Operand::Mem(_))
}

fn disturbs(mir: &Mir, inst: &MirInst, (_, operands): (FormId, &[Operand])) -> bool {
    indices(&inst.operands).any(|index| mir.roles[index].writes() && operands.contains(&mir.operands[index]))
}

/// Whether a test of one register follows the instruction that computed it, and is only asked about zero or the sign.
fn is_tested(mir: &Mir, forms: &Forms, earlier: (FormId, &[Operand]), test: (FormId, &[Operand]), at: usize) -> bool {
    let (setter, tester) = (forms.traits(earlier.0), forms.traits(test.0));
    // A rule that tests a register has one instruction to read the flags, and only moves come between.
    let reader = || mir.insts[at + 1..].iter().find(|inst| !matches!(inst.kind, Kind::Move { .. }));
    (setter.flags, tester.flags) == (Flags::Describes, Flags::Tests)
        && (setter.width, earlier.1) == (tester.width, test.1)
        && matches!(reader().map(|reader| mir.operands(reader)), Some(&[.., Operand::Cond(cond)]) if forms.asks_of_result(cond))
}
