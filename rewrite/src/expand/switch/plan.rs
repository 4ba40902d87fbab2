//! Groups a switch's cases into ranges, jump tables and bit tests.

use downright_ir::Block;
use smallvec::SmallVec;

/// Neighbouring cases with one target. Its bounds are *keys*, which sort as unsigned numbers, and both belong to it.
#[derive(Clone, Copy)]
pub struct Range {
    pub low: u64,
    pub high: u64,
    pub target: Block,
    /// How many cases it stands for.
    pub cases: u64,
    pub weight: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// For one range.
    Compare,
    Table,
    /// A mask for each target.
    Bits,
}

/// Ranges that one method tells apart.
#[derive(Clone, Copy)]
pub struct Cluster<'a> {
    pub method: Method,
    pub ranges: &'a [Range],
    pub weight: u64,
}

impl<'a> Cluster<'a> {
    pub fn new(method: Method, ranges: &'a [Range]) -> Self {
        Self { method, ranges, weight: ranges.iter().map(|range| range.weight).sum() }
    }

    pub fn low(&self) -> u64 {
        self.ranges[0].low
    }

    pub fn high(&self) -> u64 {
        self.ranges[self.ranges.len() - 1].high
    }
}

/// When a table pays.
#[derive(Clone, Copy)]
pub struct Tables {
    pub fewest_ranges: usize,
    /// How many entries it may have for each case.
    pub entries_per_case: u64,
}

pub const MASK_BITS: u64 = 64;

/// Merges sorted ranges that have one target. With `across_gaps`, no value between them can occur.
pub fn merge(ranges: &mut Vec<Range>, across_gaps: bool) {
    ranges.dedup_by(|next, last| {
        let joins = next.target == last.target && (across_gaps || next.low == last.high + 1);
        if joins {
            *last =
                Range { high: next.high, cases: last.cases + next.cases, weight: last.weight + next.weight, ..*last };
        }
        joins
    });
}

/// Takes the longest cluster that starts at the first range, and so on from its end.
pub fn clusters(ranges: &[Range], tables: Option<Tables>) -> SmallVec<[Cluster<'_>; 8]> {
    let tables = tables.filter(|tables| ranges.len() >= tables.fewest_ranges);
    let density = tables.map(|tables| Density::new(ranges, tables));
    let (mut clusters, mut start) = (SmallVec::new(), 0);
    while start < ranges.len() {
        let table = density.as_ref().and_then(|density| density.longest_table(start));
        let (method, count) = match (table, longest_bit_test(&ranges[start..])) {
            (_, Some(count)) if Some(count) >= table => (Method::Bits, count),
            (Some(count), _) => (Method::Table, count),
            _ => (Method::Compare, 1),
        };
        clusters.push(Cluster::new(method, &ranges[start..start + count]));
        start += count;
    }
    clusters
}

/// Finds dense runs in logarithmic time. Each case earns some entries, and each key costs one.
struct Density {
    fewest_ranges: usize,
    /// The balance just before each range.
    before: Vec<i128>,
    /// The best balance just after this range or a later one.
    best_after: Vec<i128>,
}

impl Density {
    fn new(ranges: &[Range], tables: Tables) -> Self {
        let (mut before, mut best_after) = (Vec::with_capacity(ranges.len()), Vec::with_capacity(ranges.len()));
        let mut earned = 0;
        for range in ranges {
            before.push(earned - i128::from(range.low));
            earned += i128::from(range.cases * tables.entries_per_case);
            best_after.push(earned - i128::from(range.high) - 1);
        }
        for index in (1..ranges.len()).rev() {
            best_after[index - 1] = best_after[index - 1].max(best_after[index]);
        }
        Self { fewest_ranges: tables.fewest_ranges, before, best_after }
    }

    fn longest_table(&self, start: usize) -> Option<usize> {
        let count = self.best_after[start..].partition_point(|&balance| balance >= self.before[start]);
        (count >= self.fewest_ranges).then_some(count)
    }
}

/// How many of the first ranges to test with masks, if that saves enough comparisons.
fn longest_bit_test(ranges: &[Range]) -> Option<usize> {
    /// The comparisons that one, two and three masks must replace.
    const BREAK_EVEN: [usize; 3] = [3, 5, 6];
    let mut targets = SmallVec::<[Block; 4]>::new();
    let (mut comparisons, mut longest) = (0, None);
    for (count, range) in (1..).zip(ranges).take_while(|(_, range)| range.high - ranges[0].low < MASK_BITS) {
        if !targets.contains(&range.target) {
            targets.push(range.target);
        }
        let Some(&needed) = BREAK_EVEN.get(targets.len() - 1) else { break };
        comparisons += if range.low == range.high { 1 } else { 2 };
        if comparisons >= needed {
            longest = Some(count);
        }
    }
    longest
}
