//! The data that each cache must fetch.

use heddle_scop::{Access, StatementId, Type};

use super::{Estimate, Level, SHARE_NOT_SKIPPED, executions};
use crate::Loop;
use crate::part::Problem;
use crate::profile::{LINE_BYTES, Motion, typed_accesses};

const CYCLES_PER_BYTE: f64 = 0.1;
/// From the second-level cache, as far as arithmetic does not hide it.
const CYCLES_PER_CACHED_BYTE: f64 = 0.01;
/// The page faults of a large allocation.
const CYCLES_PER_FRESH_BYTE: f64 = 1.5;
const SHARE_OF_TRAFFIC: f64 = 0.55;

impl Estimate<'_> {
    pub(super) fn add_traffic(&mut self, id: StatementId, levels: &[Level]) {
        let target = self.problem.target;
        self.add_misses(id, levels, target.l2_bytes, CYCLES_PER_BYTE);
        self.add_misses(id, levels, target.l1_bytes, CYCLES_PER_CACHED_BYTE);
    }

    /// Counts what a cache of `capacity` bytes must fetch.
    fn add_misses(
        &mut self,
        id: StatementId,
        levels: &[Level],
        capacity: i64,
        cycles_per_byte: f64,
    ) {
        let (scop, profile) = (self.problem.scop, self.problem.profile(id));
        for (access, ty, writes) in typed_accesses(&scop[id]) {
            let bytes = |extents: &[f64]| footprint(self.problem, id, access, ty, extents);
            // The iterations of the last loop around all its users reuse a temporary's storage.
            let owns = |(_, outer): &(usize, &Loop)| {
                self.problem.is_local(access.array, |user| outer.rows.contains_key(user))
            };
            let reused = self.loops.iter().rposition(owns);
            let mut streamed =
                bytes(reused.map_or(&profile.extents, |level| &levels[level].extents));
            if streamed <= capacity as f64 {
                continue;
            }
            if scop[access.array].is_temporary() && capacity == self.problem.target.l2_bytes {
                self.traffic.insert((access.array, 0, 0), streamed * CYCLES_PER_FRESH_BYTE);
            }
            for (index, level) in
                levels.iter().enumerate().skip(reused.map_or(0, |level| level + 1))
            {
                let inner = bytes(&level.extents);
                if inner <= capacity as f64 {
                    let share = if self.is_shared { SHARE_OF_TRAFFIC } else { 1.0 };
                    let share = share * if self.skips_loop(id) { SHARE_NOT_SKIPPED } else { 1.0 };
                    let fetched = share * cycles_per_byte * streamed * executions(&levels[..index]);
                    let known = self
                        .traffic
                        .entry((access.array, self.loops[index].0, capacity))
                        .or_default();
                    *known = known.max(if writes { 1.5 * fetched } else { fetched });
                    break;
                }
                streamed = inner;
            }
        }
    }
}

/// The bytes, in whole lines, that an access touches while its counters cover `extents`.
fn footprint(
    problem: &Problem<'_>,
    id: StatementId,
    access: &Access,
    ty: Type,
    extents: &[f64],
) -> f64 {
    let profile = problem.profile(id);
    let mut run_bytes = ty.bytes() as f64;
    let mut runs = 1.0;
    for subscript in &access.subscripts {
        let counters = || (0..extents.len()).filter(|&d| profile.selects(subscript).has(d));
        let span = match subscript {
            heddle_scop::Subscript::Modulo(_, modulus) => *modulus as f64,
            _ => 1.0 + counters().map(|depth| extents[depth] - 1.0).sum::<f64>(),
        };
        match counters().next_back().map(|depth| profile.motion(problem.scop, access, ty, depth)) {
            Some(Motion::Contiguous | Motion::Stepped) => run_bytes *= span,
            Some(Motion::Near(bytes)) => run_bytes = run_bytes.max(bytes as f64 * span),
            _ => runs *= span,
        }
    }
    runs * run_bytes.max(LINE_BYTES as f64)
}
