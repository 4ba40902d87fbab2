//! Joins values into *webs* that are best kept in one place: a parameter and its arguments, a tied output and its
//! input. No two members of a web are live at once.

use petgraph::unionfind::UnionFind;

use super::live::{Segment, Segments};
use super::values::{Need, Scope, Value, Values, passed, weight};
use crate::mir::Mir;

/// For each instruction, how many segments joining may look at or move.
const STEPS_PER_INST: usize = 512;

/// The segments of each web, under the value that stands for it. The other values have none.
pub(super) struct Webs(pub Vec<Segments>);

impl Webs {
    pub fn new(mir: &Mir, values: &mut Values, mut segments: Vec<Segments>) -> Self {
        let mut copies = Vec::new();
        for block in &mir.blocks {
            for inst in block.insts.clone() {
                let mentions = values.of(inst);
                if let Some(output) = mentions.first()
                    && let Need::Overwrite(input) = output.need
                    && mentions[usize::from(input)].is_last
                {
                    copies.push((weight(block), mentions[usize::from(input)].value, output.value));
                }
            }
            // A copy that is all there is to an edge costs a jump as well.
            let worth = weight(block) * if block.insts.len() == 1 { 1.5 } else { 1.0 };
            copies.extend(passed(mir, block).map(|(argument, param)| (worth, argument, param)));
        }
        copies.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (facts, segments) in values.facts.iter().zip(&mut segments) {
            if facts.scope == Scope::Untracked {
                segments.clear();
            }
        }

        let (mut webs, mut steps) = (UnionFind::<u32>::new(segments.len()), STEPS_PER_INST * mir.insts.len());
        for (_, from, to) in copies {
            let (from, to) = (webs.find_mut(from.0), webs.find_mut(to.0));
            let Ok([mut small, mut large]) = segments.get_disjoint_mut([from as usize, to as usize]) else { continue };
            if small.len() > large.len() {
                std::mem::swap(&mut small, &mut large);
            }
            let Some(left) = steps.checked_sub(large.len()) else { continue };
            steps = left;
            if !small.is_empty() && !overlap(small, large) {
                let joined = join(std::mem::take(small), std::mem::take(large));
                webs.union(from, to);
                segments[webs.find_mut(from) as usize] = joined;
            }
        }
        values.facts.iter_mut().zip(webs.into_labeling()).for_each(|(facts, web)| facts.web = Value(web));
        Self(segments)
    }
}

fn overlap(small: &[Segment], mut large: &[Segment]) -> bool {
    small.iter().any(|segment| {
        large = &large[large.partition_point(|other| other.end <= segment.start)..];
        large.first().is_some_and(|other| other.start < segment.end)
    })
}

/// Merges from the back, so that only the segments that must move do.
fn join(small: Segments, mut large: Segments) -> Segments {
    let mut unmoved = large.len();
    large.extend_from_slice(&small);
    for (earlier, &segment) in small.iter().enumerate().rev() {
        let at = large[..unmoved].partition_point(|other| other.start < segment.start);
        large.copy_within(at..unmoved, at + earlier + 1);
        (large[at + earlier], unmoved) = (segment, at);
    }
    large
}
