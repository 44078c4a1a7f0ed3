//! The latency from what one iteration of an innermost loop writes to what the next one writes.

use heddle_scop::{Access, Operation, StatementId, Store};

use super::body::Member;
use super::builder::Builder;
use crate::profile::{Profile, usual_position};
use crate::{Freedom, LoopKind};

/// A value from further back than this is ready in time.
const MOST_DISTANCE: i64 = 4;

impl Builder<'_> {
    pub(super) fn chain(&self, members: &[Member<'_, '_>]) -> f64 {
        let is_ordered = self.loops.last().is_some_and(|(_, it)| it.freedom != Freedom::Parallel);
        let chains = members.iter().filter(|_| is_ordered).map(|one| self.chain_of(one, members));
        chains.fold(0.0, f64::max)
    }

    fn chain_of(&self, member: &Member<'_, '_>, all: &[Member<'_, '_>]) -> f64 {
        let Member { id, shape, remains } = *member;
        let (scop, profile) = (self.problem.scop, self.problem.profile(id));
        let Some(counter) = shape.inner else { return 0.0 };
        let statement = &scop[id];
        // Only a chain that comes back to its start holds up the next iteration.
        let cycle = self.fed_by(id, all);
        let writes = || cycle.iter().flat_map(|&other| scop[other].writes());
        let is_read = |store: &&&Store| {
            let mut reads = cycle.iter().flat_map(|&other| scop[other].reads());
            reads.any(|(_, read)| read.may_share_field(&store.access))
        };
        // For each node that the chain passes: when it is ready, and the iterations that it spans.
        let mut ready: Vec<Option<(f64, f64)>> = Vec::new();
        for (value, node) in statement.values.iter() {
            ready.push(match &node.operation {
                _ if !remains.is_computed[value.0] => None,
                Operation::Read(read) => {
                    // Heddle's code hands its results to the next iteration through memory, unless
                    // they are held or stay in a transposed tile.
                    let is_reloaded = !self.leaves_to_llvm()
                        && (shape.jam.is_none() || shape.lanes.is_none())
                        && !self.is_in_registers(id, read, all);
                    let reload = 1.5 * self.machine.core().caches[0].latency;
                    let distances = writes().filter_map(|it| distance(profile, it, read, counter));
                    // Skewed lanes take their operands from their neighbours.
                    let is_shuffled = self.loops.iter().any(|(_, outer)| {
                        matches!(outer.kind, LoopKind::Lanes { .. })
                            && outer.freedom != Freedom::Parallel
                    });
                    let start = match (is_reloaded, is_shuffled) {
                        (true, _) => reload,
                        (false, true) => self.machine.core().shuffle_latency,
                        (false, false) => 0.0,
                    };
                    distances.min().map(|it| (start, it as f64))
                }
                _ => {
                    let inputs = node.inputs().filter_map(|input| ready[input.0]);
                    let latest = inputs.max_by(|a, b| {
                        (a.0 / a.1, b.1).partial_cmp(&(b.0 / b.1, a.1)).expect("no NaN")
                    });
                    latest.map(|(start, span)| {
                        let lanes = shape.copies(profile.varies(value)).1;
                        let timing = self.operation(statement, node, lanes);
                        (start + timing.map_or(0.0, |timing| timing.latency), span)
                    })
                }
            });
        }
        let chains = remains.stores.iter().filter(is_read).filter_map(|store| {
            // Jammed rows that update one element, or follow the recurrence, wait for each other.
            let shared = shape
                .jam
                .filter(|jam| jam.0 == counter || !profile.moves(&store.access).has(jam.0));
            let (latency, span) = ready[store.value.0]?;
            Some(latency / span * shared.map_or(1.0, |jam| jam.1 as f64))
        });
        chains.fold(0.0, f64::max)
    }

    /// The statement, and those of `members` that its results may reach.
    fn fed_by(&self, id: StatementId, members: &[Member<'_, '_>]) -> Vec<StatementId> {
        let scop = self.problem.scop;
        let mut reached = vec![id];
        let mut visited = 0;
        while let Some(&source) = reached.get(visited) {
            visited += 1;
            for sink in members.iter().map(|member| member.id) {
                let is_fed = |(_, read)| scop[source].writes().any(|it| it.may_share_field(read));
                if !reached.contains(&sink) && scop[sink].reads().any(is_fed) {
                    reached.push(sink);
                }
            }
        }
        reached
    }
}

/// The iterations along `counter` after which `read` sees what `write` stored, if they are few.
fn distance(profile: &Profile, write: &Access, read: &Access, counter: usize) -> Option<i64> {
    if write == read {
        return (!profile.moves(read).has(counter)).then_some(1);
    }
    let is_after = |iterations: &i64| {
        write.subscripts.iter().zip(&read.subscripts).all(|(written, seen)| {
            match (usual_position(written), usual_position(seen)) {
                (Some(written), Some(seen)) => {
                    let gap = (written.clone() - seen.clone()).as_constant();
                    gap == Some(iterations * written.slope(counter))
                }
                _ => written == seen,
            }
        })
    };
    (1..=MOST_DISTANCE).filter(|_| write.array == read.array).find(is_after)
}
