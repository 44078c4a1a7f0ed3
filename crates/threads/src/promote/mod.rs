//! Keeps a private location in a register through a loop.
//!
//! In `for (...) if (c) total += x;` LLVM must leave the store in the loop: a store after it would
//! also run when `c` never held, and might race with another thread or hit read-only memory.
//! Where the location is known to be private and writable, that store is harmless. Otherwise it
//! runs only if a flag says that the original store did.
//!
//! Loops are judged from the outside in, so each location leaves the outermost loop that it can.

mod body;
mod history;
mod legality;
mod profit;
mod rewrite;

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use heddle_llvm::{Analyses, Function, Loop, Opcode, RemarkKind, Value};

use crate::cfg::{block_of, is_off_limits, reverse_post_order};
use crate::location::{Address, Location, describe_target};
use crate::privacy::{Privacy, is_tagged};
use body::{Body, Candidate};
use history::{History, Witness};
use legality::{Judge, Promotion, Refusal};
use rewrite::Plan;

/// Loops with more levels inside them are skipped, so that a block is scanned a bounded number of times.
const MAX_HEIGHT: usize = 8;

/// Each location is checked against the whole loop, so only this many are tried in one.
const MAX_LOCATIONS: usize = 64;

/// Which of the legal promotions are made.
#[derive(Clone, Copy, PartialEq)]
pub enum Selection {
    /// All.
    All,
    /// The worthwhile ones that other passes can follow. Inner loops wait, so that nests reach the
    /// loop optimizer in their usual form, and so do flags, which jump threading would turn into
    /// copies of the loop.
    Early,
    /// The worthwhile ones.
    Late,
}

/// Promotes private locations in those loops of the function that are `wanted`.
pub fn promote(
    function: Function,
    analyses: Analyses,
    selection: Selection,
    wanted: impl Fn(Loop) -> bool,
) -> bool {
    let is_early = selection == Selection::Early;
    let mut loops = shallow_loops(function, analyses);
    loops.retain(|&within| {
        (!is_early || within.parent().is_none())
            && stores_to_fixed_address(within)
            && wanted(within)
    });
    if loops.is_empty() || is_off_limits(function) {
        return false;
    }
    let order = reverse_post_order(function);
    let rank: HashMap<_, _> = order.iter().copied().zip(0..).collect();
    loops.sort_by_key(|within| rank[&within.header()]);

    let module = function.module();
    let mut privacy = Privacy::for_function(function, analyses);
    let tagged = function.instructions().filter(|&access| is_tagged(access));
    let tagged: HashSet<Address> =
        tagged.filter_map(|access| Some(Location::of(access, module)?.start)).collect();
    let history = LazyCell::new(|| History::of(function, &order, analyses));
    let (mut promoted, mut plans) = (HashSet::<Value>::new(), Vec::new());
    for within in loops {
        let body = Body::of(within, &rank);
        let mut is_private = |candidate: &Candidate| {
            let start = candidate.location.start;
            candidate.accesses.iter().any(|&access| privacy.of_access(access).is_exclusive())
                || (tagged.contains(&start)
                    && history.witness(start, Witness::Tagged, &body).is_some())
        };
        // New accesses in a loop that is marked parallel would cancel the mark.
        let is_in_marked_loop = |store: Value| {
            within.parent().is_some() && store.metadata("llvm.access.group").is_some()
        };
        let mut candidates = body.candidates();
        candidates.retain(|candidate| {
            !promoted.contains(&candidate.store)
                && !is_in_marked_loop(candidate.store)
                && is_private(candidate)
        });
        candidates.truncate(MAX_LOCATIONS);
        let mut promotions = Vec::new();
        for candidate in candidates {
            let store = candidate.store;
            let outcome = Judge { analyses, privacy: &mut privacy, history: &history, body: &body }
                .judge(candidate);
            let outcome = outcome.and_then(|promotion| {
                let is_chosen = selection == Selection::All
                    || profit::is_worthwhile(&promotion, &body, analyses);
                if is_chosen { Ok(promotion) } else { Err(Refusal::NoGain) }
            });
            if is_early && !outcome.as_ref().is_ok_and(|promotion| !promotion.is_flagged) {
                continue;
            }
            remark(store, &outcome);
            promoted.extend(outcome.iter().flat_map(|promotion| &promotion.candidate.accesses));
            promotions.extend(outcome.ok());
        }
        if !promotions.is_empty() {
            plans.push(Plan::new(&body, promotions));
        }
    }
    rewrite::apply(function, &plans);
    !plans.is_empty()
}

fn stores_to_fixed_address(within: Loop) -> bool {
    let mut instructions = within.blocks().into_iter().flat_map(|block| block.instructions());
    instructions.any(|store| {
        store.opcode() == Some(Opcode::Store) && body::is_invariant(store.operand(1), within)
    })
}

fn shallow_loops(function: Function, analyses: Analyses) -> Vec<Loop> {
    if function.blocks().nth(1).is_none() {
        return Vec::new();
    }
    let mut loops = analyses.loops(function).top_level();
    let mut visited = 0;
    while let Some(outer) = loops.get(visited) {
        loops.extend(outer.children());
        visited += 1;
    }
    let mut heights: HashMap<Loop, usize> = HashMap::new();
    for &inner in loops.iter().rev() {
        let height = *heights.entry(inner).or_default();
        if let Some(outer) = inner.parent() {
            heights
                .entry(outer)
                .and_modify(|known| *known = (height + 1).max(*known))
                .or_insert(height + 1);
        }
    }
    loops.retain(|within| heights[within] < MAX_HEIGHT);
    loops
}

fn remark(store: Value, outcome: &Result<Promotion, Refusal>) {
    let target = describe_target(store);
    let (kind, name, message) = match outcome {
        Ok(promotion) => {
            let when = if promotion.is_flagged { ", if the loop changed it" } else { "" };
            (
                RemarkKind::Passed,
                "Promoted",
                format!("{target} stays in a register and is stored after the loop{when}"),
            )
        }
        Err(refusal) => {
            (RemarkKind::Analysis, "NotPromoted", format!("{target} stays in memory: {refusal}"))
        }
    };
    block_of(store).remark(kind, name, store.location(), &message);
}
