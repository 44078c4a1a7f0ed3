//! Values that leave a loop which may not have run.
//!
//! After `s = a; for (...) s += x`, a phi chooses between `a` and the last sum. If the variable of
//! the loop's own phi gets its first value before the test that skips the loop, it holds the right
//! one either way. The model is then the source's: one variable and no choice.

use std::collections::{HashMap, HashSet};

use heddle_llvm::{Block, Opcode, Value};

use super::Modeler;
use crate::walk::{Edge, Event, Place, incoming};

/// The phis after loops that are the variable of a phi in the loop's header.
#[derive(Default)]
pub(super) struct Carried {
    /// The header's phi, by the later one.
    pub sources: HashMap<Value, Value>,
    /// Where each of those header phis must get its first value.
    pub starts: HashMap<Value, Place>,
}

impl Modeler<'_, '_> {
    pub(super) fn carried_values(&mut self) -> Carried {
        let mut carried = Carried::default();
        let mut entered = HashMap::new();
        for (event, place) in &self.trace.events.clone() {
            match event {
                Event::Enter(header, _) => _ = entered.insert(*header, place),
                Event::Join(block, edges) if self.algebra.data_in(place.condition).is_none() => {
                    for phi in block.phis() {
                        let Some(source) = self.source_of(phi, edges) else { continue };
                        let entry = source.block().and_then(|header| entered.get(&header));
                        let Some(&entry) = entry.filter(|entry| self.is_skipped_too(entry, place))
                        else {
                            continue;
                        };
                        let start = carried.starts.entry(source).or_insert_with(|| entry.clone());
                        start.condition = self.algebra.or(start.condition, place.condition);
                        carried.sources.insert(phi, source);
                    }
                }
                _ => {}
            }
        }
        carried
    }

    /// Whether the model skips the loop at `entry` wherever the source does on its way to `join`.
    /// Only affine bounds limit its iterations; under any other test it runs and is ignored.
    fn is_skipped_too(&mut self, entry: &Place, join: &Place) -> bool {
        let mut runs = self.algebra.hull(entry.condition);
        runs.retain(|bound| self.is_index(bound));
        runs.extend(self.trace.bounds(&join.loops));
        let skipped = self.algebra.and_not(join.condition, entry.condition);
        entry.loops == join.loops && self.algebra.is_impossible(skipped, &runs)
    }

    /// The phi whose next value `phi` takes after its loop, and whose first value on other edges.
    fn source_of(&self, phi: Value, edges: &[Edge]) -> Option<Value> {
        edges.iter().find_map(|edge| {
            let (mut last, mut exiting) = (incoming(phi, edge.from), edge.from);
            if let [latch] = edge.from.predecessors()[..]
                && self.survey.loops.loop_of(latch).is_some_and(|it| !it.contains(edge.from))
            {
                if last.opcode() == Some(Opcode::Phi) && last.block() == Some(edge.from) {
                    last = incoming(last, latch);
                }
                exiting = latch;
            }
            let finished = self.survey.loops.loop_of(exiting).filter(|finished| {
                finished.latch() == Some(exiting) && !finished.contains(edge.to)
            })?;
            let entry = crate::walk::only_entry(finished)?;
            let skips = || edges.iter().filter(|other| other.from != edge.from);
            if skips().next().is_none()
                || !skips().all(|skip| self.bypasses(finished.header(), skip))
            {
                return None;
            }
            finished.header().phis().find(|&source| {
                incoming(source, exiting) == last
                    && skips().all(|skip| incoming(phi, skip.from) == incoming(source, entry))
            })
        })
    }

    /// Whether the walk reaches `skip` without passing through the loop at `header`.
    fn bypasses(&self, header: Block, skip: &Edge) -> bool {
        let mut open = vec![skip.from];
        let mut seen = HashSet::new();
        while let Some(block) = open.pop() {
            if block == header {
                return false;
            }
            if self.survey.position(block) > self.survey.position(header) && seen.insert(block) {
                open.extend(
                    block.predecessors().into_iter().filter(|it| self.trace.blocks.contains(it)),
                );
            }
        }
        true
    }
}
