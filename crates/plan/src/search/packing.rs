//! Cache tiles, packing and register tiles around an update with reuse in two directions.
//!
//! Such an update has an output that moves along two loops, *rows* and *columns*, and stays in
//! place along a third, the *terms*; some operands are shared by all rows and others by all
//! columns. Products, distances, min-plus and the updates of factorizations all have that form.
//!
//! Where the terms need the tile's own results they are cut at its origin, and the early ones run
//! as a plain product. The same cut is made again for each register tile, so that only a few
//! terms run one at a time.

use std::collections::BTreeSet;

use heddle_isl::Error;
use heddle_scop::{Access, Affine, DependenceKind, Operation, StatementId, Type, ValueId, Values};

use super::align::forward_rows;
use super::cuts::Cut;
use super::registers::{TileShape, enter_lanes, holding_loop, tile_shape, vector_width};
use super::{Attempt, Best, Search, in_sequence, source_order, tiles};
use crate::part::Part;
use crate::profile::{Motion, typed_accesses};
use crate::{Freedom, Loop, LoopKind, Packed, Rows, Side, Tree};

/// The length of a cache tile along a side at which terms are cut.
const CUT_SIDE: i64 = 96;

/// The rows of the tallest register tile.
const MOST_ROWS: i64 = 8;

/// A register tile is loaded and stored once for all its terms. With fewer, as across the taps of a
/// filter, that takes more than a quarter of the time.
const LEAST_TERMS: f64 = 8.0;

/// The counters of one update.
#[derive(Clone, Copy)]
struct Update {
    row: usize,
    column: usize,
    term: usize,
}

#[derive(Clone, Copy)]
struct Sizes {
    shape: TileShape,
    width: i64,
    rows: i64,
    columns: i64,
    terms: i64,
}

/// One choice of rows and columns for all statements of a part.
struct Blocking<'a> {
    search: &'a Search,
    /// The rows, then the columns.
    sides: [Rows; 2],
    sizes: Sizes,
}

/// Tries each pair of loops along which the heaviest statement's output moves.
pub(crate) fn consider_all(
    search: &Search,
    part: &Part<'_>,
    best: &mut Best<'_>,
) -> Result<(), Error> {
    let leader = part.heaviest();
    let free = &part.free[&leader];
    let mut columns = free.clone();
    columns.sort_by_key(|&depth| {
        let (scop, profile) = (part.problem.scop, part.problem.profile(leader));
        let mut writes = typed_accesses(&scop[leader]).filter(|(.., writes)| *writes);
        writes.any(|(access, ty, _)| profile.motion(scop, access, ty, depth) == Motion::Far)
    });
    // Columns that follow the output through memory come first, and others must be far better.
    let mut blockings = Best::with_margin(part, 0.7);
    for (&row, &column) in columns.iter().flat_map(|c| free.iter().map(move |r| (r, c))) {
        let Some(update) = Update::of(part, leader, row, column) else { continue };
        let terms = part.problem.profile(leader).extents[update.term];
        if terms < LEAST_TERMS && !part.problem.settings.force {
            continue;
        }
        let sides = (forward_rows(part, leader, row)?, forward_rows(part, leader, column)?);
        if let (Some(rows), Some(columns)) = sides {
            let sizes = Sizes::of(part, leader, update, &columns);
            blockings.consider(Blocking { search, sides: [rows, columns], sizes }.tile(part)?);
        }
    }
    best.consider(blockings.tree());
    Ok(())
}

impl Update {
    fn of(part: &Part<'_>, id: StatementId, row: usize, column: usize) -> Option<Self> {
        let (statement, profile) = (part.statement(id), part.problem.profile(id));
        let outputs = || statement.writes().map(|access| profile.moves(access));
        let term = *part.free[&id].iter().rfind(|&&d| outputs().all(|moves| !moves.has(d)))?;
        let is_shared = |along: usize, not_along: usize| {
            let mut operands = statement.reads().map(|(_, access)| profile.moves(access));
            operands.any(|moves| moves.has(term) && moves.has(along) && !moves.has(not_along))
        };
        let fits = outputs().all(|moves| moves.has(row) && moves.has(column))
            && is_shared(row, column)
            && is_shared(column, row);
        fits.then_some(Self { row, column, term })
    }

    /// The largest expressions that vary along the terms and along `side`, but not along `other`.
    fn shared_values(
        self,
        part: &Part<'_>,
        id: StatementId,
        side: usize,
        other: usize,
    ) -> Vec<ValueId> {
        let (statement, profile) = (part.statement(id), part.problem.profile(id));
        let is_rewritten = |access: &Access| {
            part.edges.iter().map(|edge| edge.dependence).any(|dependence| {
                (dependence.kind, dependence.sink) == (DependenceKind::Flow, id)
                    && dependence.sink_access == *access
            })
        };
        // For each node: whether it could be computed early, and whether it reads memory.
        let mut facts: Vec<(bool, bool)> = Vec::new();
        for (_, node) in statement.values.iter() {
            let own = match &node.operation {
                Operation::Read(access) => (!is_rewritten(access), true),
                Operation::Call { .. } => (false, false),
                _ => (true, false),
            };
            facts.push(node.inputs().fold(own, |(a, b), i| (a && facts[i.0].0, b || facts[i.0].1)));
        }
        let mut wanted: Vec<ValueId> =
            statement.stores.iter().flat_map(|s| s.when.into_iter().chain([s.value])).collect();
        let mut shared = Vec::new();
        for (value, node) in statement.values.iter().rev() {
            let varies = profile.varies(value);
            if !wanted.contains(&value) {
                continue;
            }
            let is_shared = varies.has(self.term) && varies.has(side) && !varies.has(other);
            if is_shared && facts[value.0] == (true, true) && node.ty != Type::BOOL {
                shared.push(value);
            } else {
                wanted.extend(node.inputs());
            }
        }
        shared
    }
}

impl Sizes {
    fn of(part: &Part<'_>, leader: StatementId, update: Update, columns: &Rows) -> Self {
        let (machine, settings) = (part.problem.machine, part.problem.settings);
        let twins = part.twins(leader);
        let unordered = Part { edges: Vec::new(), ..part.only(&twins) };
        let width = vector_width(&unordered, columns);
        let (mut accumulators, mut operands) = (Vec::new(), BTreeSet::new());
        let mut all_values = Values::default();
        for &id in &twins {
            let fresh = part.statement(id).writes().filter(|w| !accumulators.contains(w));
            accumulators.extend(fresh.collect::<Vec<_>>());
            let ids = all_values.absorb(&part.statement(id).values);
            let shared = update.shared_values(&unordered, id, update.column, update.row);
            operands.extend(shared.into_iter().map(|value| ids[value.0]));
        }
        let operands = operands.len().max(1) as i64;
        let shape = tile_shape(machine.registers, accumulators.len() as i64, operands);
        let (tile_rows, tile_columns) = (shape.rows, shape.vectors * width);
        let strip = tiles::strip(part);
        if settings.force {
            return Self {
                shape,
                width,
                rows: strip.unwrap_or(5 * tile_rows) / tile_rows * tile_rows,
                columns: 3 * tile_columns,
                terms: 20,
            };
        }
        // One sliver of the rows' operands stays in L1, and the columns' operands in L2.
        let term_bytes = operands * machine.vector_bytes / width;
        let terms = machine.l1_bytes() / 2 / (MOST_ROWS * term_bytes);
        // Each tile of columns packs the rows' operands again. Where that jumps from line to line, a
        // shallower and wider tile does it half as often.
        let (scop, profile) = (part.problem.scop, part.problem.profile(leader));
        let jumps = |(access, ty, _): (&Access, _, _)| {
            !profile.moves(access).has(update.column)
                && profile.motion(scop, access, ty, update.term) == Motion::Far
        };
        let terms = if typed_accesses(&scop[leader]).any(jumps) { terms / 2 } else { terms };
        let terms = (1 << terms.max(1).ilog2()).clamp(64, 512);
        let columns = machine.l2_bytes() / 2 / (terms * term_bytes);
        // Each tile of rows packs the columns again, which so many rows make negligible. Threads need
        // more tiles than that.
        let rows = strip.unwrap_or(if settings.parallel { 144 } else { 1020 });
        Self {
            shape,
            width,
            rows: rows / tile_rows * tile_rows,
            columns: (columns / tile_columns).max(1) * tile_columns,
            terms,
        }
    }

    /// The rows and columns of a register tile.
    fn register_tile(self) -> [i64; 2] {
        [self.shape.rows, self.shape.vectors * self.width]
    }
}

impl Blocking<'_> {
    fn tile(&self, part: &Part<'_>) -> Attempt {
        let mut steps = [self.sizes.rows, self.sizes.columns];
        let Some(inside) = self.enter_tiles(part, steps)? else { return Ok(None) };
        // The work along a cut side that is no plain product grows with the tile.
        let cycles = self.groups(&inside);
        for group in cycles.iter().map(|group| inside.only(group)) {
            for (cut, _) in self.cuts(&group)? {
                for side in cut.sides.iter().map(|back| 1 - back) {
                    // The second cut needs its tiles to start where the first one's do.
                    let [wide, narrow] =
                        [self.sizes, self.narrow().sizes].map(|sizes| sizes.register_tile()[side]);
                    let unit = (1..=narrow)
                        .map(|count| count * wide)
                        .find(|unit| unit % narrow == 0)
                        .unwrap_or(wide);
                    steps[side] = (steps[side].min(CUT_SIDE) / unit).max(1) * unit;
                }
            }
        }
        let Some(inside) = self.enter_tiles(part, steps)? else { return Ok(None) };
        let body = in_sequence(&inside, &cycles, |group| self.within_tile(group))?;
        Ok(body.map(|body| inside.close(part, body)))
    }

    /// The finest legal sequence, except that twin updates stay together.
    fn groups(&self, part: &Part<'_>) -> Vec<Vec<StatementId>> {
        let updates = self.updates(part);
        let mut groups: Vec<Vec<StatementId>> = Vec::new();
        for component in part.with_whole_records(part.components(false)) {
            let are_twins = |last: &[StatementId]| {
                let mut both = updates.iter().map(|(twins, _)| twins);
                both.any(|twins| last.iter().chain(&component).all(|id| twins.contains(id)))
            };
            match groups.last_mut() {
                Some(last) if are_twins(last) => last.extend(component),
                _ => groups.push(component),
            }
        }
        groups
    }

    fn enter_tiles<'a>(&self, part: &Part<'a>, steps: [i64; 2]) -> Result<Option<Part<'a>>, Error> {
        let Some(inside) = part.enter(Loop::new(self.side(part, 0), steps[0]))? else {
            return Ok(None);
        };
        inside.pipelined().enter(Loop::new(self.side(part, 1), steps[1]))
    }

    fn side(&self, part: &Part<'_>, side: usize) -> Rows {
        part.statements().map(|id| (id, self.sides[side][&id].clone())).collect()
    }

    /// The groups of twins in `part` that have the form of an update.
    fn updates(&self, part: &Part<'_>) -> Vec<(Vec<StatementId>, Update)> {
        let update = |id: StatementId| {
            let [row, column] = [0, 1].map(|side| part.subject(id, &self.sides[side][&id]));
            Update::of(part, id, row?, column?)
        };
        let groups = part.statements().filter_map(|id| {
            let (twins, own) = (part.twins(id), update(id)?);
            let all_alike = twins.iter().all(|&t| update(t).is_some_and(|u| u.term == own.term));
            (twins[0] == id && all_alike).then_some((twins, own))
        });
        groups.collect()
    }

    /// Orders one cycle of dependences inside a cache tile.
    fn within_tile(&self, part: &Part<'_>) -> Attempt {
        let cuts = self.cuts(part)?;
        if cuts.is_empty() {
            return match self.whole_product(part)? {
                Some(tree) => Ok(Some(tree)),
                None => self.search.order(part),
            };
        }
        let Some(mut trees) = self.early_terms(part, &cuts, true)? else { return Ok(None) };
        let Some(inside) = self.enter_tiles(part, self.narrow().sizes.register_tile())? else {
            return Ok(None);
        };
        let Some(mut inner) = self.narrow().early_terms(&inside, &cuts, false)? else {
            return Ok(None);
        };
        for (tree, (cut, _)) in inner.iter_mut().zip(&cuts) {
            *tree = cut.keep(part, Side::From, tree.clone());
        }
        let Some(late) = self.narrow().late_terms(&inside, &cuts)? else { return Ok(None) };
        inner.push(late);
        trees.push(inside.close(part, Tree::Sequence(inner)));
        Ok(Some(Tree::Sequence(trees)))
    }

    /// What is left of a register tile: point by point, or at once along a side that is not cut.
    fn late_terms(&self, part: &Part<'_>, cuts: &[(Cut, Update)]) -> Attempt {
        let [rows, columns] = [0, 1].map(|side| self.side(part, side));
        let [height, length] = self.sizes.register_tile();
        let lanes =
            Loop::axis(columns.clone(), length, LoopKind::Lanes { width: self.sizes.width });
        let by_column = part.enter(Loop::new(columns, 1))?;
        let by_row = part.enter(Loop::new(rows.clone(), 1))?;
        let mut orders = Vec::new();
        if let Some(by_column) = by_column {
            orders.push(by_column.enter(Loop::new(rows.clone(), 1))?);
            let jammed = by_column.enter(Loop::axis(rows, height, LoopKind::Jam))?;
            orders.push(
                jammed.filter(|inside| {
                    inside.jam().is_some_and(|jam| jam.freedom == Freedom::Parallel)
                }),
            );
        }
        if let Some(by_row) = by_row {
            orders.push(enter_lanes(&by_row, lanes)?);
        }
        let mut best = Best::new(part);
        for inside in orders.into_iter().flatten() {
            let late = |body, (cut, _): &(Cut, Update)| cut.keep(part, Side::From, body);
            let body = source_order(&inside)?.map(|body| inside.close(part, body));
            best.consider(body.map(|body| cuts.iter().fold(body, late)));
        }
        Ok(best.tree())
    }

    /// The same blocking with a register tile that leaves few terms on the diagonal.
    fn narrow(&self) -> Self {
        let TileShape { rows, vectors } = self.sizes.shape;
        let vectors = vectors.min(8 / self.sizes.width).max(1);
        let shape = TileShape { rows: if vectors == 1 && rows == 6 { 8 } else { rows }, vectors };
        Self {
            search: self.search,
            sides: self.sides.clone(),
            sizes: Sizes { shape, ..self.sizes },
        }
    }

    /// The part as one product, if it is a single update that needs none of its own results.
    fn whole_product(&self, part: &Part<'_>) -> Attempt {
        match &self.updates(part)[..] {
            [(twins, update)] if twins.len() == part.free.len() => {
                self.product(part, *update, true)
            }
            _ => Ok(None),
        }
    }

    /// For each update that needs the tile's own results, the cut before which it does not.
    fn cuts(&self, part: &Part<'_>) -> Result<Vec<(Cut, Update)>, Error> {
        let mut cuts = Vec::new();
        for (twins, update) in self.updates(part) {
            for sides in [&[] as &[usize], &[1], &[0], &[1, 0]] {
                let cut = Cut { twins: twins.clone(), term: update.term, sides };
                if cut.is_useful(part)? {
                    cuts.extend((!sides.is_empty()).then_some((cut, update)));
                    break;
                }
            }
        }
        Ok(cuts)
    }

    /// One product for each cut, over the terms before the origins of the last two tile loops.
    fn early_terms(
        &self,
        part: &Part<'_>,
        cuts: &[(Cut, Update)],
        packs: bool,
    ) -> Result<Option<Vec<Tree>>, Error> {
        let products = cuts.iter().map(|(cut, update)| {
            let product = self.product(&cut.early(part)?, *update, packs)?;
            Ok(product.map(|product| cut.keep(part, Side::Before, product)))
        });
        products.collect()
    }

    /// Tiles of terms, then register tiles that stay put while the terms pass.
    fn product(&self, part: &Part<'_>, update: Update, packs: bool) -> Attempt {
        let Update { row, column, term } = update;
        let Sizes { shape, width, terms, .. } = self.sizes;
        let counter = |depth: usize| part.same_rows(&Affine::counter(depth));
        let others =
            part.free[&part.heaviest()].iter().filter(|d| ![row, column, term].contains(d));
        let outer = others.map(|&depth| Loop::new(counter(depth), 1));
        let Some(inside) =
            part.enter_all(outer.chain(packs.then(|| Loop::new(counter(term), terms))))?
        else {
            return Ok(None);
        };

        let packed = |side: usize, other: usize| -> Vec<Packed> {
            let may_pack = |id: &StatementId| {
                // Only with a unit factor is the set of elements to copy known exactly.
                let is_exact = part.statement(*id).domain.iter().all(|c| c.slope(other).abs() <= 1);
                packs && is_exact && part.problem.settings.heap
            };
            let values = |statement| {
                let values = update.shared_values(&inside, statement, side, other);
                values.into_iter().map(move |value| Packed { statement, value })
            };
            inside.statements().filter(may_pack).flat_map(values).collect()
        };
        let jam = Loop::axis(self.side(part, 0), shape.rows, LoopKind::Jam);
        let lanes =
            Loop::axis(self.side(part, 1), shape.vectors * width, LoopKind::Lanes { width });
        let Some(in_rows) = inside.enter(Loop { packed: packed(column, row), ..jam })? else {
            return Ok(None);
        };
        let mut of_rows = packed(row, column);
        of_rows.retain(|&packed| !is_read_in_order(part, packed, term));
        let Some(in_tile) = enter_lanes(&in_rows, Loop { packed: of_rows, ..lanes })? else {
            return Ok(None);
        };
        let body = holding_loop(&in_tile, counter(term), source_order)?;
        Ok(body.map(|body| in_tile.close(part, body)))
    }
}

/// Whether a value is just an element of a row that runs along the terms. The prefetchers follow
/// such rows, and a copy would only wait for them.
fn is_read_in_order(part: &Part<'_>, packed: Packed, term: usize) -> bool {
    let (scop, values) = (part.problem.scop, &part.statement(packed.statement).values);
    let mut node = &values[packed.value];
    if node.operation == Operation::Negate {
        node = &values[node.operands[0]];
    }
    let Operation::Read(access) = &node.operation else { return false };
    let motion = part.problem.profile(packed.statement).motion(scop, access, node.ty, term);
    node.when.is_none() && motion == Motion::Contiguous
}
