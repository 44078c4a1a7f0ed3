//! Rewrites a statement from its own counters to the iterations of the loops above its leaf.

use std::collections::{BTreeMap, BTreeSet};

use heddle_plan::{Leaf, Side};
use heddle_scop::{Access, Affine, Polyhedron, Scop, Statement, ValueId};

use crate::code::{Lookahead, Work};
use crate::counter::Counter;
use crate::exceptions::Padding;

/// Why no code was made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unsupported {
    /// The plan is legal, but has a form that lowering lacks.
    #[error("no code can be generated for this order: {0}")]
    Shape(&'static str),
    /// isl spent its budget or failed.
    #[error(transparent)]
    Isl(#[from] heddle_isl::Error),
}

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
    pub padding: Option<Padding>,
    pub has_rare_edges: bool,
    pub lookahead: Option<Lookahead>,
}

impl Placed {
    pub fn new(scop: &Scop, leaf: &Leaf<'_>) -> Result<Self, Unsupported> {
        let from_first_side = leaf.loops.iter().skip_while(|it| !it.is_axis() && !it.threaded);
        if from_first_side.skip(1).any(|inner| inner.threaded) {
            return Err(Unsupported::Shape("threads start inside a register tile or a team"));
        }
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
            padding: None,
            has_rare_edges,
            lookahead: None,
        })
    }

    /// A function of the statement's own counters, in terms of the loops.
    pub fn place(&self, function: &Affine) -> Affine {
        function.map_counters(|depth| self.counters[depth].clone())
    }

    /// The statement as if every point of its tile ran.
    pub fn unmasked(&self) -> Work {
        Work {
            statement: self.statement.clone(),
            sources: self.sources.clone(),
            mask: Vec::new(),
            whole: Vec::new(),
            padding: self.padding,
            only_if: BTreeMap::new(),
            zeroed: BTreeSet::new(),
            gate: None,
            has_rare_edges: self.has_rare_edges,
            lookahead: self.lookahead,
        }
    }

    pub fn accesses_mut(&mut self) -> impl Iterator<Item = &mut Access> {
        let writes = self.statement.stores.iter_mut().map(|store| &mut store.access);
        self.sources.values_mut().chain(writes)
    }
}

/// The row of the point that a loop visits.
fn position(leaf: &Leaf<'_>, level: usize) -> Affine {
    let outer = leaf.loops[level];
    let offset = Counter::offset_of(outer.kind).map(Counter::affine).unwrap_or_default();
    Affine::counter(level) * outer.step + offset
}

/// Inverts the rows of the loops that visit points, by Gaussian elimination with unit pivots.
fn solve(depth: usize, leaf: &Leaf<'_>) -> Result<Vec<Affine>, Unsupported> {
    let is_own = |counter: Counter| matches!(counter, Counter::Own(_));
    let mut counters: Vec<Affine> = (0..depth).map(|d| Counter::Own(d).affine()).collect();
    for level in (0..leaf.loops.len()).filter(|&level| leaf.loops[level].visits_points()) {
        let zero = leaf.row(level).map_counters(|d| counters[d].clone()) - position(leaf, level);
        let pivot = Counter::all_in(&zero).rfind(|&it| is_own(it) && it.slope(&zero).abs() == 1);
        let Some(pivot) = pivot else { continue };
        let solution = pivot.affine() - zero.clone() * pivot.slope(&zero);
        counters = counters.iter().map(|counter| pivot.replace(counter, &solution)).collect();
    }
    if counters.iter().flat_map(Counter::all_in).any(is_own) {
        return Err(Unsupported::Shape("the loops do not determine a statement's counters"));
    }
    Ok(counters)
}
