//! Rewrites a statement from its own counters to the iterations of the loops above its leaf.

use std::collections::BTreeMap;

use heddle_plan::{Leaf, LoopKind, Side};
use heddle_scop::{Access, Affine, Polyhedron, Scop, Statement, ValueId};

use crate::Unsupported;
use crate::program::{JAM, LANE, Lookahead};

/// Where a statement's own counters are kept while they are being solved for.
const OWN: usize = 200;

#[derive(Clone)]
pub(super) struct Placed {
    pub statement: Statement,
    pub sources: BTreeMap<ValueId, Access>,
    /// The iterations and offsets at which it runs.
    pub domain: Polyhedron,
    /// The statement's own counters.
    pub counters: Vec<Affine>,
    /// By level: that loop has reached the least of these. It is no convex constraint.
    pub floors: BTreeMap<usize, Vec<Affine>>,
    pub pads: bool,
    pub has_rare_edges: bool,
    pub lookahead: Option<Lookahead>,
}

impl Placed {
    pub fn new(scop: &Scop, leaf: &Leaf<'_>) -> Result<Self, Unsupported> {
        let counters = solve(scop[leaf.statement].depth(), leaf)?;
        let place = |function: &Affine| function.map_counters(|depth| counters[depth].clone());
        let statement = scop[leaf.statement].map_affine(&place);
        let origin = |level: usize| Affine::counter(level) * leaf.loops[level].step;

        let mut domain = Polyhedron::new(statement.domain.iter().cloned());
        for (level, outer) in leaf.loops.iter().enumerate() {
            let offset = place(leaf.row(level)) - origin(level);
            domain = domain.and([offset.clone(), -offset + (outer.step - 1)]);
            if outer.is_axis() {
                domain = domain.and_zero(place(leaf.row(level)) - position(leaf, level));
            }
        }
        let mut floors = BTreeMap::new();
        for window in &leaf.windows {
            let row = place(&window.row);
            match (window.side, &window.levels[..]) {
                (Side::Before, levels) => {
                    domain = domain.and(levels.iter().map(|&l| origin(l) - row.clone() - 1));
                }
                (Side::From, &[level]) => domain = domain.and([row - origin(level)]),
                (Side::From, levels) => {
                    let level = (0..leaf.loops.len()).find(|&level| row == Affine::counter(level));
                    let level = level.filter(|level| !floors.contains_key(level));
                    let level = level.ok_or(Unsupported::Shape("no loop follows a window"))?;
                    floors.insert(level, levels.iter().map(|&l| origin(l)).collect());
                }
            }
        }
        let sources = statement.reads().map(|(id, access)| (id, access.clone())).collect();
        // Packed operands are padded, so even partial tiles mostly run as whole ones.
        let has_rare_edges = leaf.packs();
        Ok(Self {
            statement,
            sources,
            domain,
            counters,
            floors,
            pads: false,
            has_rare_edges,
            lookahead: None,
        })
    }

    /// A function of the statement's own counters, in terms of the loops.
    pub fn place(&self, function: &Affine) -> Affine {
        function.map_counters(|depth| self.counters[depth].clone())
    }

    pub fn accesses_mut(&mut self) -> impl Iterator<Item = &mut Access> {
        let writes = self.statement.stores.iter_mut().map(|store| &mut store.access);
        self.sources.values_mut().chain(writes)
    }
}

/// The offset variable of a side of the register tile.
pub(super) fn offset_of(kind: LoopKind) -> Option<usize> {
    match kind {
        LoopKind::Serial => None,
        LoopKind::Jam => Some(JAM),
        LoopKind::Lanes { .. } => Some(LANE),
    }
}

/// The row of the point that a loop visits.
fn position(leaf: &Leaf<'_>, level: usize) -> Affine {
    let outer = leaf.loops[level];
    let offset = offset_of(outer.kind).map(Affine::counter).unwrap_or_default();
    Affine::counter(level) * outer.step + offset
}

/// Inverts the rows of the loops that visit points, by Gaussian elimination with unit pivots.
fn solve(depth: usize, leaf: &Leaf<'_>) -> Result<Vec<Affine>, Unsupported> {
    let mut counters: Vec<Affine> = (0..depth).map(|d| Affine::counter(OWN + d)).collect();
    for level in (0..leaf.loops.len()).filter(|&level| leaf.loops[level].visits_points()) {
        let zero = leaf.row(level).map_counters(|d| counters[d].clone()) - position(leaf, level);
        let Some(pivot) = zero.counters().rfind(|&c| c >= OWN && zero.slope(c).abs() == 1) else {
            continue;
        };
        let solution = Affine::counter(pivot) - zero.clone() * zero.slope(pivot);
        let replace = |c: usize| if c == pivot { solution.clone() } else { Affine::counter(c) };
        counters = counters.iter().map(|counter| counter.map_counters(replace)).collect();
    }
    if counters.iter().flat_map(Affine::counters).any(|c| c >= OWN) {
        return Err(Unsupported::Shape("the loops do not determine a statement's counters"));
    }
    Ok(counters)
}
