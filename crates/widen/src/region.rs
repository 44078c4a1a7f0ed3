//! The loops that are copied: an innermost one, and those around it that leave its length alone.
//!
//! The larger the region, the fewer the tests. In `for (y...) for (x = 0; x < width; x++)` one test
//! of `width` serves all rows.

use heddle_llvm::{Analyses, Block, Expression, Loop, Opcode, Value};

use crate::instructions;

/// The instructions that may be copied along, for each one of the innermost loop.
const MOST_AROUND: usize = 3;
/// LLVM's own work on a loop grows faster than its size.
const MOST_INSTRUCTIONS: usize = 2_000;

/// The intrinsics that take pointers or touch memory, and yet mean the same in any function.
const MOVABLE: [&str; 6] = [
    "llvm.assume",
    "llvm.experimental.noalias.scope.decl",
    "llvm.memcpy",
    "llvm.memmove",
    "llvm.memset",
    "llvm.threadlocal.address",
];

/// A chain of loops, each the only one inside the last.
pub struct Region {
    /// The first of the chain.
    pub outermost: Loop,
    /// The last.
    pub innermost: Loop,
    /// The only block outside that leads into the region.
    pub(crate) entry: Block,
    /// How often the innermost loop goes back to its header. It is known at the end of `entry`.
    pub(crate) back_edges: Expression,
    /// The edges that leave the region.
    pub(crate) exits: Vec<(Block, Block)>,
    /// Its instructions that are used after it.
    pub(crate) results: Vec<Value>,
}

impl Region {
    pub(crate) fn around(
        innermost: Loop,
        analyses: Analyses,
        least_trips: i64,
        may_copy: impl Fn(Loop) -> bool,
    ) -> Option<Self> {
        let evolution = analyses.evolution(innermost.header().function());
        let back_edges = evolution.back_edge_count(innermost).filter(|it| it.ty().bits() <= 64)?;
        let range = evolution.signed_range(back_edges, innermost);
        if range.is_some_and(|[least, most]| least >= 0 && most < least_trips - 1) {
            return None;
        }
        let most = (instructions(innermost).count() * (1 + MOST_AROUND)).min(MOST_INSTRUCTIONS);
        let region = |outermost: Loop| {
            let entry = only_entry(outermost)?;
            let fits = outermost.children().len() <= 1
                && instructions(outermost).count() <= most
                && evolution.is_invariant(back_edges, outermost)
                && evolution.can_compute_at(back_edges, entry.terminator()?)
                && instructions(outermost).all(|it| can_move(it, analyses))
                && may_copy(outermost);
            fits.then(|| Self::new(outermost, innermost, entry, back_edges))
        };
        std::iter::successors(Some(innermost), |inner| inner.parent()).map_while(region).last()
    }

    /// One innermost loop, whatever its length, if its trips can be counted.
    pub(crate) fn alone(innermost: Loop, analyses: Analyses) -> Option<Self> {
        let evolution = analyses.evolution(innermost.header().function());
        let (entry, back_edges) = (only_entry(innermost)?, evolution.back_edge_count(innermost)?);
        let fits = instructions(innermost).count() <= MOST_INSTRUCTIONS
            && instructions(innermost).all(|it| can_move(it, analyses));
        fits.then(|| Self::new(innermost, innermost, entry, back_edges))
    }

    fn new(outermost: Loop, innermost: Loop, entry: Block, back_edges: Expression) -> Self {
        let edges = outermost
            .blocks()
            .into_iter()
            .flat_map(|from| from.successors().into_iter().map(move |to| (from, to)));
        let mut exits: Vec<_> = edges.filter(|&(_, to)| !outermost.contains(to)).collect();
        exits.dedup();
        let is_used_after = |it: &Value| it.each_user().any(|user| outermost.is_invariant(user));
        let results = instructions(outermost).filter(is_used_after).collect();
        Self { outermost, innermost, entry, back_edges, exits, results }
    }
}

fn only_entry(of: Loop) -> Option<Block> {
    let mut outside = of.header().predecessors();
    outside.retain(|&block| !of.contains(block));
    let &[entry] = &outside[..] else { return None };
    (entry.terminator()?.opcode() == Some(Opcode::Br)).then_some(entry)
}

/// Vectors are passed differently by the two targets, and code that has them is tuned by hand.
fn can_move(instruction: Value, analyses: Analyses) -> bool {
    use Opcode::*;
    let is_scalar = |value: Value| value.ty().lanes().is_none();
    if !instruction.operands().chain([instruction]).all(is_scalar)
        || instruction.is_atomic()
        || instruction.is_volatile()
    {
        return false;
    }
    match instruction.opcode() {
        Some(Call) => instruction.intrinsic_name().is_some_and(|name| {
            let is_number = |value: &Value| value.ty().is_int() || value.ty().is_float();
            let arguments = instruction.arguments();
            let is_arithmetic = instruction.is_speculatable()
                && !arguments.is_empty()
                && arguments.iter().all(is_number);
            (MOVABLE.contains(&name.as_str()) || is_arithmetic)
                && !analyses.has_vector_variant(instruction)
        }),
        Some(Br) => true,
        Some(Alloca | VAArg | LandingPad | CatchPad | CleanupPad) => false,
        _ => instruction.next().is_some(),
    }
}
