//! The data that each cache must fetch.

use heddle_scop::{Access, StatementId, Subscript, Type};

use super::{Estimate, Level, SHARE_NOT_SKIPPED, executions};
use crate::Loop;
use crate::part::Problem;
use crate::profile::{Counters, LINE_BYTES, Motion, typed_accesses};

const CYCLES_PER_BYTE: f64 = 0.1;
/// From the second-level cache, as far as arithmetic does not hide it.
const CYCLES_PER_CACHED_BYTE: f64 = 0.01;
/// The page faults of a large allocation.
const CYCLES_PER_FRESH_BYTE: f64 = 1.5;
const SHARE_OF_TRAFFIC: f64 = 0.55;

impl Estimate<'_> {
    /// `skips` says that the data mostly skips the innermost loop.
    pub(super) fn add_traffic(&mut self, id: StatementId, levels: &[Level], skips: bool) {
        let (scop, profile) = (self.problem.scop, self.problem.profile(id));
        let share = if self.is_shared { SHARE_OF_TRAFFIC } else { 1.0 };
        let share = share * if skips { SHARE_NOT_SKIPPED } else { 1.0 };
        for (access, ty, writes) in typed_accesses(&scop[id]) {
            // The iterations of the last loop around all its users reuse a temporary's storage.
            let owns = |(_, outer): &(usize, &Loop)| {
                self.problem.is_local(access.array, |user| outer.rows.contains_key(user))
            };
            let first = self.loops.iter().rposition(owns).map_or(0, |level| level + 1);
            let footprint = Footprint::of(self.problem, id, access, ty);
            let all =
                [&profile.extents].into_iter().chain(levels.iter().map(|level| &level.extents));
            let bytes: Vec<f64> = all.skip(first).map(|extents| footprint.bytes(extents)).collect();
            let target = self.problem.target;
            if scop[access.array].is_temporary() && bytes[0] > target.l2_bytes() as f64 {
                self.traffic.insert((access.array, 0, 0), bytes[0] * CYCLES_PER_FRESH_BYTE);
            }
            for (capacity, cycles_per_byte) in
                [(target.l2_bytes(), CYCLES_PER_BYTE), (target.l1_bytes(), CYCLES_PER_CACHED_BYTE)]
            {
                // The cache fetches all that the loop streams whose one iteration fits.
                let Some(fits @ 1..) = bytes.iter().position(|&it| it <= capacity as f64) else {
                    continue;
                };
                let level = first + fits - 1;
                let fetched =
                    share * cycles_per_byte * bytes[fits - 1] * executions(&levels[..level]);
                let key = (access.array, self.loops[level].0, capacity);
                let known = self.traffic.entry(key).or_default();
                *known = known.max(if writes { 1.5 * fetched } else { fetched });
            }
        }
    }
}

/// How the bytes that an access touches depend on the extents of the counters.
struct Footprint {
    element_bytes: f64,
    /// For each subscript: what selects it, its modulus, and how its last counter moves.
    dimensions: Vec<(Counters, Option<i64>, Option<Motion>)>,
}

impl Footprint {
    fn of(problem: &Problem<'_>, id: StatementId, access: &Access, ty: Type) -> Self {
        let profile = problem.profile(id);
        let dimensions = access.subscripts.iter().map(|subscript| {
            let counters = profile.selects(subscript);
            let last = (0..profile.extents.len()).rfind(|&depth| counters.has(depth));
            let modulus =
                if let Subscript::Modulo(_, modulus) = subscript { Some(*modulus) } else { None };
            (counters, modulus, last.map(|depth| profile.motion(problem.scop, access, ty, depth)))
        });
        Self { element_bytes: ty.bytes() as f64, dimensions: dimensions.collect() }
    }

    /// In whole lines.
    fn bytes(&self, extents: &[f64]) -> f64 {
        let (mut run_bytes, mut runs) = (self.element_bytes, 1.0);
        for &(counters, modulus, motion) in &self.dimensions {
            let moving = (0..extents.len()).filter(|&depth| counters.has(depth));
            let steps: f64 = moving.map(|depth| extents[depth] - 1.0).sum();
            let span = modulus.map_or(1.0 + steps, |modulus| modulus as f64);
            match motion {
                Some(Motion::Contiguous | Motion::Stepped) => run_bytes *= span,
                Some(Motion::Near(bytes)) => run_bytes = run_bytes.max(bytes as f64 * span),
                _ => runs *= span,
            }
        }
        runs * run_bytes.max(LINE_BYTES as f64)
    }
}
