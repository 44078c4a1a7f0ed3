//! One iteration by itself: its accesses to one array are moved, merged and left out faithfully.

use super::{Access, Time, precedes};

/// `accesses` are those of one array, in the order of the source.
pub(super) fn is_kept(accesses: &[&Access]) -> bool {
    accesses.iter().enumerate().all(|(index, &access)| {
        let (earlier, later) = (&accesses[..index], &accesses[index + 1..]);
        match access.time {
            Time::Known(value) => !access.is_store && is_at_hand(access, value, earlier),
            Time::Never => !access.is_store || is_replaced(access, later),
            _ => later.iter().all(|next| !conflict(access, next) || keeps_order(access, next)),
        }
    })
}

/// Two streams of one array may meet anywhere.
fn conflict(one: &Access, other: &Access) -> bool {
    (one.is_store || other.is_store) && (one.stream != other.stream || one.overlaps(other, 0))
}

fn keeps_order(first: &Access, second: &Access) -> bool {
    match (first.time, second.time) {
        (Time::Turn, Time::Turn) | (_, Time::Known(_) | Time::Never) => true,
        _ => precedes(first, second),
    }
}

/// Whether the block has loaded or stored `value` at the place of `load`, and nothing there since.
fn is_at_hand(load: &Access, value: usize, earlier: &[&Access]) -> bool {
    let is_origin = |it: &Access| {
        it.place() == load.place() && it.value == value && (it.is_store || it.time != Time::Never)
    };
    let mut in_block = earlier.iter().rev().take_while(|it| it.block == load.block);
    in_block.find(|it| is_origin(it) || conflict(it, load)).is_some_and(|it| is_origin(it))
}

/// Whether the block stores to the same place again before anything reads it from memory.
fn is_replaced(store: &Access, later: &[&Access]) -> bool {
    let replaces = |it: &Access| it.is_store && it.place() == store.place();
    let reads = |it: &Access| !it.is_store && it.is_made() && conflict(store, it);
    let mut in_block = later.iter().take_while(|it| it.block == store.block);
    in_block.find(|it| replaces(it) || reads(it)).is_some_and(|it| replaces(it))
}
