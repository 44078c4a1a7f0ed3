//! The loops of the schedule, before they have bounds.

use heddle_plan::Leaf;

use super::place::Placed;
use crate::code::LoopShape;
use crate::program::Unrolling;

pub(super) enum Nest {
    Sequence(Vec<Nest>),
    Loop(LoopShape, Box<Nest>),
    Leaf(Box<Placed>),
}

pub(super) fn shape(leaf: &Leaf<'_>, level: usize) -> LoopShape {
    /// A loop inside a tile this small would never reach an unrolled body.
    const SHORT: i64 = 16;
    let outer = leaf.loops[level];
    let is_short = leaf.loops[..level].iter().any(|tile| !tile.is_axis() && tile.step <= SHORT)
        && !leaf.windows.is_empty();
    let (kind, step, freedom, threaded) = (outer.kind, outer.step, outer.freedom, outer.threaded);
    let unrolling = if is_short { Unrolling::None } else { Unrolling::Free };
    LoopShape { level, kind, step, freedom, threaded, unrolling, is_marked: true }
}
