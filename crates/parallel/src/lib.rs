//! Marks as parallel the loops that carry no dependence, whatever their inputs are.
//!
//! A lifted `Scop` holds only behind its guard, and these loops have none. So the addresses come
//! from scalar evolution, and nothing is assumed but that 64-bit bounds and offsets do not wrap.
//!
//! In a marked loop LLVM's vectorizer also ignores the dependences *within* an iteration. So no
//! later form of a marked loop may show it one that it could break; see `dependence.rs`.

mod body;
mod dependence;
mod instance;
mod prover;

use std::cell::LazyCell;

use heddle_isl::Context;
use heddle_llvm::{Analyses, Block, Function, Loop, Metadata, RemarkKind, Value};

use body::Body;

const PROPERTY: &str = "llvm.loop.parallel_accesses";
/// Keeps LLVM's vectorizer away from a loop.
const VECTORIZED: &str = "llvm.loop.isvectorized";
const GROUPS: &str = "llvm.access.group";

/// The isl operations that one loop may spend.
const BUDGET: u64 = 300_000;

/// What marks may rest on, and what they must withstand.
#[derive(Clone, Copy)]
pub struct Settings {
    /// Distinct arguments and globals never overlap.
    pub no_alias: bool,
    /// A link will inline, unroll and vectorize this code once more.
    pub is_before_link: bool,
}

/// Marks the parallel loops among those `wanted`.
pub fn annotate(
    function: Function,
    analyses: Analyses,
    settings: Settings,
    wanted: impl Fn(Loop) -> bool,
) -> bool {
    if function.blocks().nth(1).is_none() {
        return false;
    }
    let isl = LazyCell::new(Context::new);
    let (mut pending, mut parallel) = (analyses.loops(function).top_level(), Vec::new());
    while let Some(within) = pending.pop() {
        pending.extend(within.children());
        // The link may well make an outer loop innermost, and its mark would then keep it scalar.
        if settings.is_before_link && !within.children().is_empty() {
            continue;
        }
        let Some(body) = Body::of(within, analyses) else { continue };
        // A mark could lead the vectorizer to a library's vector routine, which gives other bits.
        let mut instructions = within.blocks().into_iter().flat_map(Block::instructions);
        if !wanted(within)
            || instructions.any(|it| it.is_call() && analyses.has_vector_variant(it))
            || within.is_marked_parallel()
            || body.has_unknown_overlap(settings.no_alias)
        {
            continue;
        }
        isl.start_phase(BUDGET);
        if dependence::is_parallel(&isl, &body, settings) {
            parallel.push((within, body.memory));
        }
    }
    for (within, memory) in &parallel {
        mark(*within, memory);
    }
    !parallel.is_empty()
}

fn mark(within: Loop, memory: &[Value]) {
    let context = within.header().function().context();
    let group = context.distinct_node(&[]);
    for instruction in memory {
        // One group stands for itself, and several are a list.
        let groups = instruction.metadata(GROUPS).map_or(group, |known| {
            let known = if known.is_empty_tuple() { vec![known] } else { known.operands() };
            context.node(&[known, vec![group]].concat())
        });
        instruction.set_metadata(GROUPS, Some(groups));
    }
    // LLVM reads only the first property of a name.
    let name = context.metadata_string(PROPERTY);
    let mut properties: Vec<Metadata> =
        within.id().map_or(Vec::new(), |id| id.operands().split_off(1));
    properties.retain(|property| property.operands().first() != Some(&name));
    let known = within.property(PROPERTY).unwrap_or_default();
    properties.push(context.node(&[vec![name], known, vec![group]].concat()));
    // Once its inner loops are unrolled, any two of their iterations could change places.
    if !within.children().is_empty() && within.property(VECTORIZED).is_none() {
        let yes = context.int_type(32).const_int(1).as_metadata();
        properties.push(context.node(&[context.metadata_string(VECTORIZED), yes]));
    }
    within.set_id(context.self_referential_node(&properties));
    let message = "the iterations of this loop are independent, and it is marked parallel";
    within.header().remark(RemarkKind::Analysis, "Parallel", within.location(), message);
}
