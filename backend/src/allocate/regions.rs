//! Cuts the list of blocks into regions: the function itself and its loops, each less the loops inside it.

use super::live::Segment;
use super::values::{Values, weight};
use crate::mir::{Label, Mir};

/// A region comes after the one around it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Region(u32);

pub(super) struct Regions {
    /// For each region, the one around it and the weight of the edges that enter it.
    nesting: Vec<(Region, f32)>,
    of_blocks: Vec<Region>,
    /// The point at which each run of one region's blocks ends.
    runs: Vec<(u32, Region)>,
}

impl Regions {
    /// A loop reaches from the target of a backward edge to the last source of one.
    pub fn new(mir: &Mir, values: &Values) -> Self {
        let outermost = Region::default();
        let mut regions =
            Self { nesting: vec![(outermost, 0.0)], of_blocks: Vec::with_capacity(mir.blocks.len()), runs: Vec::new() };
        let mut open: Vec<(Region, Label)> = Vec::new();
        for (label, block) in mir.labelled_blocks() {
            while open.pop_if(|(_, last)| *last < label).is_some() {}
            let mut region = open.last().map_or(outermost, |&(region, _)| region);
            let sources = values.predecessors.get(label.index());
            if let Some(&last) = sources.last().filter(|&&last| last >= label) {
                let entries = sources.iter().filter(|&&source| source < label);
                regions.nesting.push((region, entries.map(|source| weight(&mir.blocks[source.index()])).sum()));
                region = Region(regions.nesting.len() as u32 - 1);
                open.push((region, last));
            }
            regions.of_blocks.push(region);
            regions.runs.pop_if(|(_, last)| *last == region);
            regions.runs.push((2 * block.insts.end, region));
        }
        regions
    }

    pub fn of(&self, label: Label) -> Region {
        self.of_blocks[label.index()]
    }

    /// The region around a loop, and the weight of the edges from there.
    pub fn around(&self, region: Region) -> Option<(Region, f32)> {
        (region != Region::default()).then(|| self.nesting[region.0 as usize])
    }

    /// Appends the parts of the segments that lie in each region, and joins no two.
    pub fn cut(&self, segments: &[Segment], parts: &mut Vec<(Region, Segment)>) {
        let mut runs = &self.runs[..];
        for &Segment { mut start, end } in segments {
            if runs[0].0 <= start {
                runs = &runs[runs.partition_point(|&(run_end, _)| run_end <= start)..];
            }
            while let (run_end, region) = runs[0]
                && run_end < end
            {
                parts.push((region, Segment { start, end: run_end }));
                (start, runs) = (run_end, &runs[1..]);
            }
            parts.push((runs[0].1, Segment { start, end }));
        }
    }
}
