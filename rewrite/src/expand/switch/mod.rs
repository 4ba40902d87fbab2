//! `switch`, as a tree of comparisons whose leaves are range checks, jump tables and bit tests.

mod plan;

use std::cmp::Reverse;

use downright_ir::build::Build;
use downright_ir::{Attribute, Block, BlockData, Op, Type, Value};
use downright_proofs::Target;
use smallvec::SmallVec;

use self::plan::{Cluster, MASK_BITS, Method, Range, Tables};
use super::Expander;

/// Up to this many clusters are tried one after another.
const CHAIN: usize = 3;

/// What all the tests of one switch share.
struct Switch {
    value: Value,
    /// A value's key, less the value. With the sign bit as the bias, keys sort as signed values do.
    bias: u64,
    /// `None` if reaching it is undefined behaviour.
    default: Option<Block>,
    has_weights: bool,
}

/// What is known at one place in the tree.
#[derive(Clone, Copy)]
struct Known {
    /// The least and the greatest key that can arrive.
    low: u64,
    high: u64,
    /// The share of the default's weight that arrives.
    default_weight: u64,
}

impl Switch {
    fn value_of(&self, key: u64) -> u128 {
        key.wrapping_sub(self.bias).into()
    }

    fn less(&self) -> Op {
        if self.bias == 0 { Op::Ult } else { Op::Slt }
    }

    fn weights(&self, yes: u64, no: u64) -> SmallVec<[u32; 2]> {
        if self.has_weights { scaled([yes, no]) } else { SmallVec::new() }
    }
}

fn scaled(weights: impl IntoIterator<Item = u64> + Clone) -> SmallVec<[u32; 2]> {
    let divisor = (weights.clone().into_iter().max().unwrap_or(0) >> 32) + 1;
    weights.into_iter().map(|weight| (weight / divisor).max(1) as u32).collect()
}

fn total_weight(clusters: &[Cluster]) -> u64 {
    clusters.iter().map(|cluster| cluster.weight).sum()
}

impl Expander<'_> {
    pub(super) fn switch(&mut self, inst: Value, old: &BlockData) {
        let (value, default) = (self.operand(inst, 0), old.successors[0]);
        let bits = self.ty(value).bits();
        let cases = self.function.args(inst)[1..].iter().copied().zip(old.successors[1..].iter().copied());
        if bits > 64 {
            let mut cases: Vec<_> = cases.collect();
            cases.sort_by(|a, b| self.function.limbs(a.0).iter().rev().cmp(self.function.limbs(b.0).iter().rev()));
            return self.wide_tree(value, &cases, default);
        }

        let weight = |successor: usize| old.weights.get(successor).map_or(1, |&weight| weight.max(1).into());
        let mut known = Known { low: 0, high: u64::MAX >> (64 - bits), default_weight: weight(0) };
        let mut ranges = Vec::with_capacity(cases.len());
        for (successor, (case, target)) in (1..).zip(cases) {
            let key = self.function.limbs(case)[0];
            if target == default {
                known.default_weight += weight(successor);
            } else {
                ranges.push(Range { low: key, high: key, target, cases: 1, weight: weight(successor) });
            }
        }
        if ranges.is_empty() {
            return self.jump(default);
        }
        let bias = closest_bias(&ranges, bits);
        ranges.iter_mut().for_each(|range| (range.low, range.high) = (range.low ^ bias, range.high ^ bias));
        ranges.sort_unstable_by_key(|range| range.low);
        let default = Some(default).filter(|&default| !self.is_unreachable(default));
        plan::merge(&mut ranges, default.is_none());

        // One extension here spares each comparison its own.
        let register = Type::int(bits.next_power_of_two().max(32));
        let extend = if bias == 0 { Op::ZExt } else { Op::SExt };
        let value = if ranges.len() > 1 { self.cast(extend, value, register) } else { value };
        let switch = Switch { value, bias, default, has_weights: !old.weights.is_empty() };
        self.peel(&switch, &ranges, known);
        self.tree(&switch, &mut plan::clusters(&ranges, self.tables()), known);
    }

    fn is_unreachable(&self, block: Block) -> bool {
        // A block whose list is being rebuilt may end with its phis.
        let first = self.function.blocks[block].insts.get(self.function.phis(block).len());
        first.is_some_and(|&first| self.function[first].op == Op::Unreachable)
    }

    fn tables(&self) -> Option<Tables> {
        let is_small = self.attributes.has(Attribute::OPTSIZE | Attribute::MINSIZE);
        (self.attributes.string("no-jump-tables") != Some("true")).then_some(Tables {
            fewest_ranges: if is_small || self.options.target == Target::X86_64 { 4 } else { 8 },
            entries_per_case: if is_small { 3 } else { 10 },
        })
    }

    /// Tests first for a range that takes two thirds of all runs.
    fn peel(&mut self, switch: &Switch, ranges: &[Range], known: Known) {
        if !switch.has_weights || ranges.len() <= CHAIN {
            return;
        }
        let total = known.default_weight + ranges.iter().map(|range| range.weight).sum::<u64>();
        if let Some(hot) = ranges.iter().find(|range| 3 * range.weight > 2 * total) {
            let (is_hot, rest) = (self.is_within(switch, hot.low, hot.high, known), self.new_block());
            self.branch(is_hot, hot.target, rest, &switch.weights(hot.weight, total - hot.weight));
            self.enter(rest);
        }
    }

    /// Each two levels halve the weight, so the recursion is shallow.
    fn tree(&mut self, switch: &Switch, clusters: &mut [Cluster], known: Known) {
        if clusters.len() <= CHAIN {
            return self.chain(switch, clusters, known);
        }
        let (total, mut passed) = (total_weight(clusters), 0);
        let median = clusters.iter().position(|cluster| {
            passed += cluster.weight;
            2 * passed > total
        });
        let (left, mut right) = clusters.split_at_mut(median.unwrap_or(0).max(1));
        let (pivot, default_weight) = (right[0], known.default_weight / 2);
        let (below, rest) = (self.new_block(), self.new_block());
        let is_below = self.with_constant(switch.less(), switch.value, switch.value_of(pivot.low()));
        let weights = switch.weights(total_weight(left) + default_weight, total_weight(right) + default_weight);
        self.branch(is_below, below, rest, &weights);

        self.enter(below);
        self.tree(switch, left, Known { high: pivot.low() - 1, default_weight, ..known });

        self.enter(rest);
        let mut known = Known { low: pivot.low(), default_weight, ..known };
        // The back end makes one three-way branch of two comparisons with the same operands.
        if pivot.low() == pivot.high() && right.len() > 1 {
            right = &mut right[1..];
            let above = self.new_block();
            self.test(switch, pivot, known, Some((above, total_weight(right) + default_weight)));
            self.enter(above);
            known.low += 1;
        }
        self.tree(switch, right, known);
    }

    /// Tries the clusters in turn, the likeliest first.
    fn chain(&mut self, switch: &Switch, clusters: &mut [Cluster], mut known: Known) {
        clusters.sort_by_key(|cluster| Reverse(cluster.weight));
        let Some((&mut last, earlier)) = clusters.split_last_mut() else { return };
        let mut weight = total_weight(earlier) + last.weight + known.default_weight;
        for &cluster in &*earlier {
            weight -= cluster.weight;
            let next = self.new_block();
            self.test(switch, cluster, known, Some((next, weight)));
            self.enter(next);
            if cluster.low() == known.low {
                known.low = cluster.high() + 1;
            } else if cluster.high() == known.high {
                known.high = cluster.low() - 1;
            }
        }
        self.test(switch, last, known, switch.default.map(|default| (default, known.default_weight)));
    }

    /// Dispatches the keys within a cluster's bounds. `miss` is where the others go, if there are any, and its weight.
    fn test(&mut self, switch: &Switch, cluster: Cluster, known: Known, miss: Option<(Block, u64)>) {
        let (mut low, high) = (cluster.low(), cluster.high());
        let miss = miss.filter(|_| known.low < low || known.high > high);
        if cluster.method == Method::Compare {
            let target = cluster.ranges[0].target;
            let Some((miss, miss_weight)) = miss else { return self.jump(target) };
            let is_within = self.is_within(switch, low, high, known);
            return self.branch(is_within, target, miss, &switch.weights(cluster.weight, miss_weight));
        }
        // Starting at 0 spares the subtraction, but is right only if no other cluster lies in between.
        let reach = if cluster.method == Method::Bits { MASK_BITS.saturating_sub(high - low + 1) } else { 2 };
        let is_last = miss.is_none_or(|(miss, _)| Some(miss) == switch.default);
        if is_last && low.checked_sub(switch.bias).is_some_and(|value| value <= reach) {
            low = switch.bias;
        }
        let index = self.index_from(switch, low);
        if let Some((miss, miss_weight)) = miss {
            let (is_within, inside) = (self.with_constant(Op::Ule, index, (high - low).into()), self.new_block());
            self.branch(is_within, inside, miss, &switch.weights(cluster.weight, miss_weight));
            self.enter(inside);
        }
        match cluster.method {
            Method::Table => self.table(switch, cluster, index, low),
            _ => self.bit_tests(switch, cluster, index, low, known.default_weight),
        }
    }

    fn index_from(&mut self, switch: &Switch, low: u64) -> Value {
        match switch.value_of(low) {
            0 => switch.value,
            low => self.with_constant(Op::Sub, switch.value, low),
        }
    }

    fn is_within(&mut self, switch: &Switch, low: u64, high: u64, known: Known) -> Value {
        let less = switch.less();
        if low == high {
            self.with_constant(Op::Eq, switch.value, switch.value_of(low))
        } else if low == known.low && high < known.high {
            self.with_constant(less, switch.value, switch.value_of(high + 1))
        } else if high == known.high && low > known.low {
            self.with_constant(if less == Op::Ult { Op::Ugt } else { Op::Sgt }, switch.value, switch.value_of(low - 1))
        } else {
            let index = self.index_from(switch, low);
            self.with_constant(Op::Ule, index, (high - low).into())
        }
    }

    /// `index` counts from the key `low`.
    fn table(&mut self, switch: &Switch, cluster: Cluster, index: Value, low: u64) {
        let (mut targets, mut weights) = (Vec::new(), Vec::new());
        for range in cluster.ranges {
            let (start, end) = ((range.low - low) as usize, (range.high - low) as usize + 1);
            targets.resize(start, switch.default.unwrap_or(range.target));
            targets.resize(end, range.target);
            if switch.has_weights {
                weights.resize(start, 0);
                weights.resize(end, range.weight / (end - start) as u64);
            }
        }
        let index = self.cast(Op::ZExt, index, Type::I64);
        self.terminate(Op::JumpTable, &[index], &targets, &scaled(weights.iter().copied()));
    }

    fn bit_tests(&mut self, switch: &Switch, cluster: Cluster, index: Value, low: u64, default_weight: u64) {
        let mut tests = SmallVec::<[(Block, u64, u64); 3]>::new();
        for range in cluster.ranges {
            let mask = u64::MAX >> (63 - (range.high - range.low)) << (range.low - low);
            match tests.iter_mut().find(|test| test.0 == range.target) {
                Some(test) => *test = (range.target, test.1 | mask, test.2 + range.weight),
                None => tests.push((range.target, mask, range.weight)),
            }
        }
        tests.sort_by_key(|test| Reverse(test.2));
        let width = cluster.high() - low + 1;
        let has_holes = tests.iter().map(|test| u64::from(test.1.count_ones())).sum::<u64>() < width;
        let mut weight = cluster.weight + default_weight;
        let Some(otherwise) = switch.default.filter(|_| has_holes).or_else(|| Some(tests.pop()?.0)) else { return };
        if tests.is_empty() {
            return self.jump(otherwise);
        }
        let ty = if width <= 32 { Type::I32 } else { Type::I64 };
        let index = self.resize(Op::ZExt, index, ty);
        for (count, &(target, mask, target_weight)) in (1..).zip(&tests) {
            let is_set = if mask.is_power_of_two() {
                self.with_constant(Op::Eq, index, mask.trailing_zeros().into())
            } else {
                let one = self.constant(ty, 1);
                let bit = self.binary(Op::Shl, one, index);
                let masked = self.with_constant(Op::And, bit, mask.into());
                self.with_constant(Op::Ne, masked, 0)
            };
            let next = if count == tests.len() { otherwise } else { self.new_block() };
            weight -= target_weight;
            self.branch(is_set, target, next, &switch.weights(target_weight, weight));
            self.enter(next);
        }
    }

    /// A binary search among sorted cases that are too wide to be keys.
    fn wide_tree(&mut self, value: Value, cases: &[(Value, Block)], default: Block) {
        let (left, right) = cases.split_at(cases.len() / 2);
        let Some(&(pivot, target)) = right.first() else { return self.jump(default) };
        if left.is_empty() {
            let is_equal = self.binary(Op::Eq, value, pivot);
            return self.branch(is_equal, target, default, &[]);
        }
        let (is_below, below, rest) = (self.binary(Op::Ult, value, pivot), self.new_block(), self.new_block());
        self.branch(is_below, below, rest, &[]);
        for (block, cases) in [(below, left), (rest, right)] {
            self.enter(block);
            self.wide_tree(value, cases, default);
        }
    }
}

/// The sign bit if the cases lie closer together as signed numbers, and otherwise 0.
fn closest_bias(ranges: &[Range], bits: u32) -> u64 {
    let spread = |bias: u64| {
        let keys = ranges.iter().map(|range| range.low ^ bias);
        keys.clone().max().unwrap_or(0) - keys.min().unwrap_or(0)
    };
    let sign = 1 << (bits - 1);
    if spread(sign) < spread(0) { sign } else { 0 }
}
