//! Removes and joins instructions after allocation. Nothing here computes a value in a new way.

mod compares;
mod pairs;
mod tails;

use downright_isa::Target;

use crate::frame::FrameLayout;
use crate::mir::{Mir, indices};
use crate::traits::Forms;

pub(crate) fn polish(mir: &mut Mir, layout: &FrameLayout, target: Target) {
    let (forms, mut needless) = (Forms::of(target), vec![false; mir.insts.len()]);
    compares::find_repeated(mir, forms, &mut needless);
    pairs::join(mir, layout, target, &mut needless);
    remove(mir, &needless);
    tails::merge(mir);
}

fn remove(mir: &mut Mir, needless: &[bool]) {
    for block in mir.blocks.iter_mut().filter(|block| needless[indices(&block.insts)].contains(&true)) {
        let mut kept = block.insts.start;
        for index in indices(&block.insts).filter(|&index| !needless[index]) {
            mir.insts.swap(kept as usize, index);
            kept += 1;
        }
        block.insts.end = kept;
    }
}
