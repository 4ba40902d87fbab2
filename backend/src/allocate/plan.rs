//! Gives registers to the values that gain most from them.
//!
//! Each web is cut into one *piece* for each region that it is live in. The pieces take registers in the order of their
//! weight, and none is ever taken back. The pieces of a web try to agree, so that a web is split only round the loops
//! where that is needed. A piece may have a register that calls overwrite if the calls are rarer than its uses.

use std::ops::Range;

use downright_isa::Bank;

use super::live::Segment;
use super::occupancy::{Claims, Occupancy};
use super::regions::{Region, Regions};
use super::registers::{Machine, Physical, Set};
use super::values::{Need, Value, Values, passed, weight};
use super::webs::Webs;
use crate::mir::{Label, Mir, indices};

/// A piece may have a register that calls overwrite if those that it crosses weigh at most this share of its uses.
const MAX_CALL_SHARE: f32 = 0.35;
/// Every piece counts as this many points longer, so that the shortest do not all come first.
const ADDED_LENGTH: f32 = 16.0;

#[derive(Clone)]
pub(super) struct Piece {
    web: Value,
    region: Region,
    /// In [`Planner::segments`].
    segments: Range<u32>,
    /// What it would cost to keep it in memory.
    weight: f32,
    /// The fixed register that it is most often wanted in, with the weight of that less the weight of any other.
    hint: Option<(Physical, f32)>,
    pub register: Option<Physical>,
}

impl Piece {
    pub fn is_used(&self) -> bool {
        self.weight > 0.0
    }
}

#[derive(Clone, Default)]
struct Web {
    /// In [`Plan::pieces`], in the order of their regions.
    pieces: Range<u32>,
    /// The register of the first piece to get one.
    register: Option<Physical>,
}

pub(super) struct Plan {
    pub regions: Regions,
    pub extents: Webs,
    webs: Vec<Web>,
    pieces: Vec<Piece>,
    occupancy: [Occupancy; 2],
    /// The registers that need no saving, and those that are saved already.
    pub cheap: Set,
}

impl Plan {
    pub fn new(mir: &Mir, values: &Values, extents: Webs, machine: &Machine) -> Self {
        let points = |bank| if values.facts.iter().any(|facts| facts.bank == bank) { 2 * mir.insts.len() } else { 0 };
        let plan = Self {
            regions: Regions::new(mir, values),
            webs: Vec::with_capacity(extents.0.len()),
            pieces: Vec::with_capacity(extents.0.len()),
            extents,
            occupancy: [Bank::General, Bank::Vector].map(|bank| Occupancy::new(bank, points(bank))),
            cheap: machine.caller_saved,
        };
        let mut planner = Planner {
            segments: Vec::with_capacity(2 * values.facts.len()),
            obstacles: Vec::with_capacity(mir.insts.len() + 1),
            demanded: Set::EMPTY,
            plan,
            values,
            machine,
        };
        planner.cut();
        planner.weigh(mir);
        planner.wish();
        planner.assign();
        planner.plan
    }

    #[inline]
    fn find(&self, web: Value, region: Region) -> Option<usize> {
        let range = indices(&self.webs[web.index()].pieces);
        if range.len() == 1 {
            return Some(range.start);
        }
        Some(range.start + self.pieces[range].binary_search_by_key(&region, |piece| piece.region).ok()?)
    }

    /// The piece of a web that is live in the region.
    #[inline]
    pub fn piece(&self, web: Value, region: Region) -> Option<&Piece> {
        self.find(web, region).map(|index| &self.pieces[index])
    }

    pub fn claims(&self, bank: Bank, segment: Segment) -> Claims {
        self.occupancy[bank as usize].claims([segment])
    }
}

/// The weight of the instructions that take registers away.
#[derive(Clone, Copy, Default)]
struct Obstacles {
    calls: f64,
    /// Those with fixed registers, other than calls.
    others: f64,
}

struct Planner<'p> {
    plan: Plan,
    values: &'p Values,
    machine: &'p Machine,
    segments: Vec<Segment>,
    /// The sum of those before each instruction.
    obstacles: Vec<Obstacles>,
    /// The registers that instructions other than calls insist on.
    demanded: Set,
}

impl Planner<'_> {
    fn cut(&mut self) {
        let (plan, mut parts) = (&mut self.plan, Vec::new());
        for (web, extent) in (0..).map(Value).zip(&plan.extents.0) {
            let first = plan.pieces.len() as u32;
            parts.clear();
            plan.regions.cut(extent, &mut parts);
            if parts.len() > 1 {
                parts.sort_by_key(|&(region, _)| region);
            }
            for run in parts.chunk_by(|a, b| a.0 == b.0) {
                let start = self.segments.len() as u32;
                self.segments.extend(run.iter().map(|&(_, segment)| segment));
                let segments = start..self.segments.len() as u32;
                plan.pieces.push(Piece { web, region: run[0].0, segments, weight: 0.0, hint: None, register: None });
            }
            plan.webs.push(Web { pieces: first..plan.pieces.len() as u32, register: None });
        }
    }

    #[inline]
    fn credit(&mut self, value: Value, label: Label, weight: f32, fixed: Option<Physical>) {
        let Some(index) = self.plan.find(self.values[value].web, self.plan.regions.of(label)) else { return };
        let piece = &mut self.plan.pieces[index];
        piece.weight += if self.values[value].repeatable { weight / 2.0 } else { weight };
        if let Some(fixed) = fixed {
            piece.hint = Some(match piece.hint {
                Some((reg, lead)) if reg == fixed => (reg, lead + weight),
                Some((reg, lead)) if lead >= weight => (reg, lead - weight / 2.0),
                _ => (fixed, weight),
            });
        }
    }

    fn weigh(&mut self, mir: &Mir) {
        let (values, mut sum) = (self.values, Obstacles::default());
        for (label, block) in mir.labelled_blocks() {
            let weight = weight(block);
            for inst in block.insts.clone() {
                self.obstacles.push(sum);
                let mut fixed = Set::EMPTY;
                for mention in values.of(inst).iter().filter(|mention| !matches!(mention.need, Need::Pass | Need::Keep))
                {
                    self.credit(mention.value, label, weight, mention.need.fixed());
                    if let Some(reg) = mention.need.fixed() {
                        let start = 2 * inst + u32::from(mention.need.writes());
                        let wish = Claims { wished: reg.into(), ..Claims::default() };
                        self.plan.occupancy[reg.bank() as usize].claim(Segment { start, end: start + 1 }, wish);
                        fixed |= reg;
                    }
                }
                if mir.insts[inst as usize].kind.is_call() {
                    sum.calls += f64::from(weight);
                } else if !fixed.is_empty() && inst != 0 && inst + 1 != block.insts.end {
                    sum.others += f64::from(weight);
                    self.demanded |= fixed;
                }
            }
            for (argument, param) in
                passed(mir, block).filter(|&(argument, param)| values[argument].web != values[param].web)
            {
                self.credit(argument, label, weight, None);
                self.credit(param, block.successors[0].0, weight, None);
            }
        }
        self.obstacles.push(sum);

        // What a loop uses is worth having in a register on the way there.
        for index in (0..self.plan.pieces.len()).rev() {
            let Piece { web, region, weight, .. } = self.plan.pieces[index];
            if self.plan.webs[web.index()].pieces.len() > 1
                && let Some((outer, entries)) = self.plan.regions.around(region)
                && let Some(outer) = self.plan.find(web, outer)
            {
                self.plan.pieces[outer].weight += weight.min(entries);
            }
        }
    }

    /// The weights of the calls, and of the other obstacles, that the segments are live across.
    fn crossed(&self, segments: &[Segment]) -> (f32, f32) {
        let mut sum = Obstacles::default();
        for segment in segments.iter().filter(|segment| segment.end - segment.start > 1) {
            let (before, after) =
                (self.obstacles[segment.start.div_ceil(2) as usize], self.obstacles[segment.end as usize / 2]);
            sum.calls += after.calls - before.calls;
            sum.others += after.others - before.others;
        }
        (sum.calls as f32, sum.others as f32)
    }

    /// Drops the hints that would do harm, and asks other pieces to respect the rest.
    fn wish(&mut self) {
        for index in 0..self.plan.pieces.len() {
            let piece = &self.plan.pieces[index];
            let Some((reg, worth)) = piece.hint else { continue };
            let segments = &self.segments[indices(&piece.segments)];
            let (calls, others) = self.crossed(segments);
            if self.demanded.contains(reg) && others > 1.5 * worth {
                self.plan.pieces[index].hint = None;
            } else if calls < worth {
                let wish = Claims { wished: reg.into(), ..Claims::default() };
                segments.iter().for_each(|&segment| self.plan.occupancy[reg.bank() as usize].claim(segment, wish));
            }
        }
    }

    fn assign(&mut self) {
        // Long pieces are only partly marked down for their length. Where one keeps short ones from a register, the walk
        // lends them one for a moment, but nothing makes up for a busy value that lives in memory.
        let key = |(index, piece): (u32, &Piece)| {
            let length: u32 = self.segments[indices(&piece.segments)].iter().map(|it| it.end - it.start).sum();
            let priority = piece.weight / (length as f32 + ADDED_LENGTH).sqrt();
            u64::from(!priority.to_bits()) << 32 | u64::from(index)
        };
        let mut order: Vec<u64> = (0..).zip(&self.plan.pieces).map(key).collect();
        order.sort_unstable();
        for index in order.into_iter().map(|key| key as u32 as usize) {
            let Some(reg) = self.choose(&self.plan.pieces[index]) else { continue };
            let Plan { pieces, webs, occupancy, extents, cheap, .. } = &mut self.plan;
            let (piece, occupancy) = (&mut pieces[index], &mut occupancy[reg.bank() as usize]);
            piece.register = Some(reg);
            *cheap |= reg;
            for &segment in &self.segments[indices(&piece.segments)] {
                occupancy.claim(segment, Claims { taken: reg.into(), ..Claims::default() });
            }
            let web = &mut webs[piece.web.index()];
            if web.pieces.len() > 1 && web.register.is_none() {
                web.register = Some(reg);
                for &segment in &extents.0[piece.web.index()] {
                    occupancy.claim(segment, Claims { wished: reg.into(), ..Claims::default() });
                }
            }
        }
    }

    fn choose(&self, piece: &Piece) -> Option<Physical> {
        let (plan, machine, bank) = (&self.plan, self.machine, self.values[piece.web].bank);
        let (web, occupancy) = (&plan.webs[piece.web.index()], &plan.occupancy[bank as usize]);
        let segments = &self.segments[indices(&piece.segments)];
        let claims = occupancy.claims(segments.iter().copied());
        let (calls, others) = self.crossed(segments);
        let mut free = (machine.allocatable & Set::bank(bank)) - claims.taken;
        if calls > MAX_CALL_SHARE * piece.weight {
            free -= machine.lost_in_calls;
        }
        if calls > 0.0 {
            free = free.shun(machine.lost_in_calls);
        }
        let outer = plan.regions.around(piece.region).filter(|_| web.pieces.len() > 1);
        let outer = outer.and_then(|(outer, _)| plan.piece(piece.web, outer)?.register);
        let agreed = [outer, web.register].into_iter().flatten().find(|&reg| free.contains(reg));
        if agreed.is_some() || !piece.is_used() {
            return agreed;
        }
        if let Some((hint, _)) = piece.hint.filter(|&(hint, _)| free.contains(hint) && calls == 0.0)
            && (web.pieces.len() == 1 || self.crossed(&plan.extents.0[piece.web.index()]).0 == 0.0)
        {
            return Some(hint);
        }
        if others > 0.0 {
            free = free.shun(self.demanded);
        }
        if web.pieces.len() > 1 && web.register.is_none() {
            // The other pieces will want the same register.
            let extent = &plan.extents.0[piece.web.index()];
            let whole = occupancy.claims(extent.iter().copied());
            let lost = if self.crossed(extent).0 > 0.0 { machine.lost_in_calls } else { Set::EMPTY };
            let hints =
                plan.pieces[indices(&web.pieces)].iter().fold(Set::EMPTY, |all, it| all | it.hint.map(|hint| hint.0));
            free = free.shun(whole.taken | lost).shun(whole.taken);
            free = free.prefer(hints).prefer(plan.cheap).shun(whole.wished);
        }
        free = free.prefer(piece.hint.map(|(hint, _)| hint)).prefer(plan.cheap);
        if calls == 0.0 {
            free = free.prefer(machine.caller_saved);
        }
        free.shun(claims.wished).first()
    }
}
