//! Proves that a loop's iterations may run side by side, from a [`Summary`] of its accesses.
//!
//! Any two accesses, one of them a store, must keep the order of the source or touch different
//! bytes. That is shown in three parts: for one iteration, for two lanes in one array, and for two
//! arrays. Then every load sees the store that it saw before, and the last stores stay last.

mod iteration;
mod summary;

use std::collections::HashSet;

pub use summary::{Access, Array, ArrayId, Fact, StreamId, Stride, Summary, Time};

/// Shows that a loop has passed. Only [`check`] makes one.
#[derive(Debug)]
pub struct LegalLanes(());

/// Why the lanes are refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Conflict {
    /// An iteration would not do what the source does, even alone.
    #[error("the lanes would reorder or drop accesses of one iteration")]
    Iteration,
    /// One lane would touch an element too early or too late for another.
    #[error("the lanes would break a dependence between iterations")]
    Lanes,
    /// The guard lacks a test.
    #[error("the guard of the lanes would miss an overlap of two arrays")]
    Arrays,
}

struct Proof<'a> {
    summary: &'a Summary,
    facts: HashSet<Fact>,
    /// By array: the accesses that reach memory, in the order of the source.
    made: Vec<Vec<&'a Access>>,
}

/// Proves that the groups of `summary` compute what its iterations do in order.
pub fn check(summary: &Summary) -> Result<LegalLanes, Conflict> {
    let mut made = vec![Vec::new(); summary.arrays.len()];
    summary.accesses.iter().filter(|it| it.is_made()).for_each(|it| made[it.array.0].push(it));
    let proof = Proof { summary, facts: summary.facts.iter().copied().collect(), made };
    let require = |holds: bool, otherwise| if holds { Ok(()) } else { Err(otherwise) };
    for first in (0..summary.arrays.len()).map(ArrayId) {
        let own: Vec<&Access> = summary.accesses.iter().filter(|it| it.array == first).collect();
        require(iteration::is_kept(&own), Conflict::Iteration)?;
        require(proof.lanes_keep_order(first, &own), Conflict::Lanes)?;
        let mut others = (0..first.0).map(ArrayId);
        require(others.all(|second| proof.arrays_keep_order([first, second])), Conflict::Arrays)?;
    }
    Ok(LegalLanes(()))
}

impl Proof<'_> {
    fn lanes_keep_order(&self, id: ArrayId, accesses: &[&Access]) -> bool {
        let array = self.summary.arrays[id.0];
        if array.is_private || !self.is_written(id) || self.takes_turns(id) {
            return true;
        }
        // A load whose value is known stands or falls with the access that it has it from.
        let is_used = |it: &&&Access| it.is_store || it.is_made();
        let stores = self.made[id.0].iter().filter(|it| it.is_store);
        let mut pairs =
            stores.flat_map(|it| accesses.iter().filter(is_used).map(move |other| (it, other)));
        pairs.all(|(store, other)| {
            let [one, two] = [store.stream, other.stream];
            match array.stride {
                _ if other.time == Time::Ahead => false,
                _ if self.knows_either(Fact::LanesApart, one, two) => true,
                Stride::Constant(stride) if one == two && !self.summary.has_inner_loops => {
                    (1..self.summary.lanes).all(|lanes| {
                        let keeps = |earlier: &Access, later: &Access| {
                            !earlier.overlaps(later, lanes * stride) || precedes(earlier, later)
                        };
                        keeps(store, other) && keeps(other, store)
                    })
                }
                _ => false,
            }
        })
    }

    fn arrays_keep_order(&self, pair @ [first, second]: [ArrayId; 2]) -> bool {
        let both_ways = [(first, second), (second, first)];
        let [one, two] = pair.map(|id| self.summary.arrays[id.0].stride);
        let advance_together = one == two && one != Stride::Data;
        // What is loaded ahead must stay apart in later groups too.
        let is_local_to_groups = one == Stride::Constant(0)
            || pair.iter().flat_map(|id| &self.made[id.0]).all(|it| it.time != Time::Ahead);
        let is_open = |id: ArrayId| self.summary.arrays[id.0].stride == Stride::Data;
        let stays_in_room = |(open, other)| {
            !is_open(open) || self.facts.contains(&Fact::Room(open, other)) && self.is_tested(open)
        };
        let are_in_place = pair.iter().flat_map(|id| &self.made[id.0]).all(|it| !it.is_moved);
        let leads = |&(read, written): &_| are_in_place && self.leads(read, written);
        !pair.iter().any(|&id| self.is_written(id))
            || self.knows_either(Fact::Apart, first, second)
            || are_in_place && pair.iter().all(|&id| self.takes_turns(id))
            || self.knows_either(Fact::SameOrigin, first, second) && self.are_other_fields(pair)
            || advance_together
                && is_local_to_groups
                && (self.knows_either(Fact::Abreast, first, second) || both_ways.iter().any(leads))
            || pair.into_iter().any(is_open) && both_ways.into_iter().all(stays_in_room)
    }

    /// In `b[i] = a[i + 1]` the two may be one array, if all loads come before all stores, both in the
    /// source and in the lanes.
    fn leads(&self, read: ArrayId, written: ArrayId) -> bool {
        let from_first_store =
            self.summary.accesses.iter().skip_while(|it| !(it.is_store && it.array == written));
        let stores = || self.made[written.0].iter().filter(|it| it.is_store);
        self.facts.contains(&Fact::Leads(read, written))
            && matches!(self.summary.arrays[read.0].stride, Stride::Constant(1..))
            && !self.summary.has_inner_loops
            && !self.is_written(read)
            && from_first_store.into_iter().all(|it| it.array != read)
            && self.made[read.0].iter().all(|load| stores().all(|store| precedes(load, store)))
    }

    /// Whether each access follows a test of its room, made while the group can still give up.
    fn is_tested(&self, open: ArrayId) -> bool {
        let is_final = |it: &&Access| it.is_store && !self.summary.arrays[it.array.0].is_private;
        let first_store = self.summary.accesses.iter().filter(is_final).filter_map(step).min();
        self.made[open.0].iter().all(|access| {
            let deadline = first_store.into_iter().chain(step(access)).min();
            let is_in_time = |at: usize| deadline.is_none_or(|deadline| at < deadline);
            let mut tests = self.summary.room_tests.iter();
            access.time != Time::Ahead
                && tests.any(|&(stream, at)| stream == access.stream && is_in_time(at))
        })
    }

    fn are_other_fields(&self, [first, second]: [ArrayId; 2]) -> bool {
        let is_clear = |one: &&Access| self.made[second.0].iter().all(|it| !one.overlaps(it, 0));
        self.made[first.0].iter().all(is_clear)
    }

    fn is_written(&self, id: ArrayId) -> bool {
        self.made[id.0].iter().any(|it| it.is_store)
    }

    fn takes_turns(&self, id: ArrayId) -> bool {
        self.made[id.0].iter().all(|it| it.time == Time::Turn)
    }

    fn knows_either<Id: Copy>(&self, fact: fn(Id, Id) -> Fact, one: Id, other: Id) -> bool {
        self.facts.contains(&fact(one, other)) || self.facts.contains(&fact(other, one))
    }
}

fn step(access: &Access) -> Option<usize> {
    if let Time::Step(step) = access.time { Some(step) } else { None }
}

/// Whether all lanes make `first` before any makes `second`.
fn precedes(first: &Access, second: &Access) -> bool {
    step(first).is_some_and(|at| second.time == Time::Turn || step(second) > Some(at))
}
