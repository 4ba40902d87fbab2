//! Where each value is live.
//!
//! A *point* is half an instruction: instruction `i` reads at `2i` and writes at `2i + 1`.

use downright_isa::Operand;
use smallvec::SmallVec;

use super::values::{Mention, NEVER, Need, Scope, Value, Values, params, weight};
use crate::mir::{Kind, Label, Mir};
use crate::traits::Forms;

/// For each instruction, how many words the sets may take, and how many steps finding and using them may.
const WORDS_PER_INST: usize = 16;
const STEPS_PER_INST: usize = 96;
/// Functions count as this much longer, so that no small one meets the limits.
const SPARE_INSTS: usize = 20_000;

/// The points from `start` up to but not including `end`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Segment {
    pub start: u32,
    pub end: u32,
}

/// In order, with no overlap.
pub(super) type Segments = SmallVec<[Segment; 2]>;

/// The values that are live on entry to each block, its parameters aside.
pub(super) struct Live {
    tracked: Vec<Value>,
    words: usize,
    entering: Vec<u64>,
}

fn bits(index: usize, mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| 64 * index + word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        bit
    })
}

impl Live {
    pub fn untracked() -> Self {
        Self { tracked: Vec::new(), words: 0, entering: Vec::new() }
    }

    /// Tracks every value that outlives its block. Where that would take more than linear time, it tracks the most
    /// used ones.
    pub fn new(mir: &Mir, values: &mut Values) -> Self {
        let all = (0..values.facts.len() as u32).map(Value);
        let mut live = Self::untracked();
        live.tracked.extend(all.filter(|&value| values[value].scope != Scope::Local));
        let (size, mut is_ranked) = (mir.insts.len() + SPARE_INSTS, false);
        while !live.tracked.is_empty() && !live.solve(mir, values, size) {
            if !std::mem::replace(&mut is_ranked, true) {
                rank(&mut live.tracked, mir, values);
            }
            let kept = live.tracked.len() / 4;
            live.tracked.drain(kept..).for_each(|value| values[value].scope = Scope::Untracked);
            live.words = 0;
        }
        live
    }

    /// Tells whether it kept within the limits for a function of this size.
    fn solve(&mut self, mir: &Mir, values: &mut Values, size: usize) -> bool {
        let words = self.tracked.len().div_ceil(64);
        let (total, mut steps) = (words * mir.blocks.len(), 0);
        if total > WORDS_PER_INST * size {
            return false;
        }
        (0..).zip(&self.tracked).for_each(|(bit, &value)| values[value].scope = Scope::Tracked(bit));
        (self.words, self.entering) = (words, vec![0; total]);
        let mut defined = vec![0u64; total];
        for (label, block) in mir.labelled_blocks() {
            let mentioned = values.mentions[values.span(block.insts.clone())].iter().map(|mention| mention.value);
            for value in mentioned.chain(params(mir, block)) {
                if let Scope::Tracked(bit) = values[value].scope {
                    let set = if values[value].block == label { &mut defined } else { &mut self.entering };
                    set[label.index() * words + bit as usize / 64] |= 1 << (bit % 64);
                }
            }
        }

        let mut stale = vec![true; mir.blocks.len()];
        let mut again = true;
        while std::mem::take(&mut again) {
            for (label, block) in mir.labelled_blocks().rev() {
                if !std::mem::take(&mut stale[label.index()]) {
                    continue;
                }
                let (own, mut grew) = (label.index() * words, 0);
                for (next, _) in &block.successors {
                    for word in 0..words {
                        let more = self.entering[next.index() * words + word] & !defined[own + word];
                        grew |= more & !self.entering[own + word];
                        self.entering[own + word] |= more;
                    }
                }
                steps += words * block.successors.len();
                for &source in values.predecessors.get(label.index()).iter().filter(|_| grew != 0) {
                    stale[source.index()] = true;
                    again |= source >= label;
                }
            }
            steps += mir.blocks.len();
            if steps > STEPS_PER_INST * size {
                return false;
            }
        }
        self.count_segments(mir, values) <= WORDS_PER_INST * size
    }

    /// Roughly how many pieces the holes and the loops cut the values into.
    fn count_segments(&self, mir: &Mir, values: &Values) -> usize {
        let cuts = |label: Label| {
            let is_header = values.predecessors.get(label.index()).last().is_some_and(|&source| source >= label);
            let pairs = self.row(label).iter().zip(self.row(Label(label.0 - 1)));
            pairs.map(|(own, before)| if is_header { *own } else { own & !before }.count_ones() as usize).sum::<usize>()
        };
        (1..mir.blocks.len() as u32).map(Label).map(cuts).sum()
    }

    fn row(&self, label: Label) -> &[u64] {
        &self.entering[label.index() * self.words..][..self.words]
    }

    /// Whether a value may be live on entry to a block.
    pub fn may_enter(&self, label: Label, scope: Scope) -> bool {
        match scope {
            Scope::Local => false,
            Scope::Tracked(bit) => self.entering[label.index() * self.words + bit as usize / 64] >> (bit % 64) & 1 != 0,
            Scope::Untracked => true,
        }
    }

    /// The tracked values that are live on entry to a block.
    pub fn entering(&self, label: Label) -> impl Iterator<Item = Value> {
        self.row(label).iter().enumerate().flat_map(|(index, &word)| bits(index, word)).map(|bit| self.tracked[bit])
    }
}

/// Puts the most used values first.
fn rank(ranked: &mut [Value], mir: &Mir, values: &Values) {
    let mut weights = vec![0.0f32; values.facts.len()];
    for block in &mir.blocks {
        for mention in &values.mentions[values.span(block.insts.clone())] {
            weights[mention.value.index()] += weight(block);
        }
    }
    ranked.sort_by(|a, b| weights[b.index()].total_cmp(&weights[a.index()]));
}

/// A pass from the last instruction to the first.
struct Backwards {
    /// For each value, the end of the segment that the pass is in, or 0.
    ends: Vec<u32>,
    /// Empty unless they are wanted.
    segments: Vec<Segments>,
}

impl Backwards {
    fn close(&mut self, value: Value, start: u32) {
        let end = std::mem::take(&mut self.ends[value.index()]).max(start + 1);
        if let Some(segments) = self.segments.get_mut(value.index()) {
            segments.push(Segment { start, end });
        }
    }

    /// Steps from the start of the block that follows in the list to the end of this one.
    fn leave(&mut self, mir: &Mir, live: &Live, label: Label) {
        let block = &mir.blocks[label.index()];
        for index in 0..live.words {
            let leaving = block.successors.iter().fold(0, |all, &(next, _)| all | live.row(next)[index]);
            let following = live.entering.get((label.index() + 1) * live.words + index).copied().unwrap_or(0);
            bits(index, following & !leaving).for_each(|bit| self.close(live.tracked[bit], 2 * block.insts.end));
            bits(index, leaving & !following)
                .for_each(|bit| self.ends[live.tracked[bit].index()] = 2 * block.insts.end);
        }
    }

    fn is_dead(&self, values: &Values, value: Value) -> bool {
        self.ends[value.index()] == 0 && values[value].scope != Scope::Untracked
    }

    /// Has a commutative instruction overwrite the input that is least missed.
    fn commute(&self, mir: &mut Mir, values: &mut Values, inst: u32) {
        let span = values.span(inst..inst + 1);
        let &[_, first @ Mention { need: Need::Consume, .. }, second] = &values.mentions[span.clone()] else { return };
        // The result is likely to be passed to a parameter that went into it.
        let fitness = |value| (self.is_dead(values, value), self.is_dead(values, value) && values[value].is_param);
        if fitness(second.value) > fitness(first.value) {
            (values.mentions[span.start + 1].value, values.mentions[span.start + 2].value) =
                (second.value, first.value);
            if let Operand::Cond(cond) = &mut mir.operands[mir.insts[inst as usize].operands.end as usize - 1] {
                *cond = cond.inverse();
            }
        }
    }

    fn inst(&mut self, values: &mut Values, inst: u32) {
        let (span, mut has_ties) = (values.span(inst..inst + 1), false);
        for index in span.clone() {
            let Mention { value, need, .. } = values.mentions[index];
            (values.mentions[index].is_last, values.mentions[index].next_use) =
                (self.is_dead(values, value), values[value].first_use);
            has_ties |= need == Need::Consume;
            if need.writes() {
                self.close(value, 2 * inst + u32::from(need != Need::WriteEarly));
            }
        }
        for &Mention { value, need, .. } in values.mentions[span].iter().filter(|mention| !mention.need.writes()) {
            // A tied output may need its register before the instruction runs, so it cannot share another input's.
            let outlasts = need == Need::Pass || has_ties && need != Need::Consume;
            let end = &mut self.ends[value.index()];
            if *end == 0 {
                *end = 2 * inst + 1 + u32::from(outlasts);
            }
            values.facts[value.index()].first_use = inst;
        }
    }
}

/// Tells each mention what becomes of its value. Given `forms`, it commutes instructions where that saves a copy, and
/// returns the segments of each value, which mean nothing for an untracked one.
pub(super) fn follow_uses(mir: &mut Mir, values: &mut Values, live: &Live, forms: Option<&Forms>) -> Vec<Segments> {
    let count = values.facts.len();
    let mut pass = Backwards { ends: vec![0; count], segments: vec![Segments::new(); forms.map_or(0, |_| count)] };
    for label in mir.labels().rev() {
        pass.leave(mir, live, label);
        for inst in mir.blocks[label.index()].insts.clone().rev() {
            if let (Some(forms), Kind::Machine { form, .. }) = (forms, mir.insts[inst as usize].kind)
                && forms.traits(form).commutes
            {
                pass.commute(mir, values, inst);
            }
            pass.inst(values, inst);
        }
        let block = &mir.blocks[label.index()];
        for param in params(mir, block).filter(|&param| values[param].first_use != NEVER) {
            pass.close(param, 2 * block.insts.start);
        }
    }
    pass.segments.iter_mut().for_each(|segments| segments.reverse());
    pass.segments
}
