//! How the loops around an access move its address.

use heddle_llvm::{Analyses, Expression, ExpressionKind, Loop, Value};

/// The address `start`, plus each step times its loop's iterations so far.
pub(crate) struct Walk {
    pub start: Expression,
    /// The innermost first.
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub of: Loop,
    pub bytes: Expression,
    pub back_edges: Expression,
}

impl Walk {
    /// Along the loops that lie inside `around`. All its parts can be computed at `anchor`.
    pub fn of(
        access: Value,
        around: Option<Loop>,
        anchor: Value,
        analyses: Analyses,
    ) -> Option<Self> {
        let function = access.function()?;
        let (evolution, loops) = (analyses.evolution(function), analyses.loops(function));
        let scope = loops.loop_of(access.block()?).or(loops.top_level().pop())?;
        let (mut start, mut steps) = (evolution.of(access.address()?, scope), Vec::new());
        let is_inside = |of: &Loop| around.is_none_or(|it| it != *of && it.contains(of.header()));
        while let Some(of) = start.recurs_in().filter(is_inside) {
            let [first, bytes] = start.operands()[..] else { return None };
            of.contains(access.block()?).then_some(())?;
            steps.push(Step { of, bytes, back_edges: evolution.back_edge_count(of)? });
            start = first;
        }
        let mut parts = steps.iter().flat_map(|it| [it.bytes, it.back_edges]).chain([start]);
        let is_known = |part: Expression| {
            part.kind() != ExpressionKind::CouldNotCompute
                && part.ty().bits() <= 64
                && evolution.can_compute_at(part, anchor)
        };
        parts.all(is_known).then_some(Self { start, steps })
    }

    /// Whether it starts where `other` does, and takes all of its steps or none.
    pub fn follows(&self, other: &Self) -> bool {
        let bytes = |walk: &Self| walk.steps.iter().map(|it| it.bytes).collect::<Vec<_>>();
        self.start == other.start && (self.steps.is_empty() || bytes(self) == bytes(other))
    }
}
