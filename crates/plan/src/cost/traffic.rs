//! The data that each cache must fetch.
//!
//! Where one iteration of a loop fits in a cache and the scope around the loop does not, the cache
//! fetches all that the loop touches once for each execution of it. A nest that fits as a whole
//! is taken to find its data there.

use heddle_machine::{LINE_BYTES, PAGE_BYTES};
use heddle_normalize::Hint;
use heddle_scop::{Access, ArrayId, Operation, Storage, Stride, Subscript, Type};

use super::Cost;
use super::builder::Builder;
use super::walk::{Trace, Walk};
use crate::Loop;
use crate::branches::Remains;
use crate::profile::{Counters, usual_position};

const LINE: f64 = LINE_BYTES as f64;
const PAGE: f64 = PAGE_BYTES as f64;
/// The rows of one array that the prefetchers follow at once.
const MOST_ROWS_FOLLOWED: f64 = 24.0;
/// The lines of a row that miss before the prefetchers have caught up with it.
const LINES_TO_CATCH_UP: f64 = 6.0;
/// A written line also goes back, partly while others arrive.
const WEIGHT_OF_A_WRITE: f64 = 1.6;

/// An array, or one of its planes if constant subscripts select it.
#[derive(PartialEq)]
pub(super) struct Stream(ArrayId, Vec<i64>);

/// The accesses of one statement that lie at fixed distances from each other.
pub(super) struct Reference {
    stream: usize,
    element_bytes: f64,
    dimensions: Vec<Dimension>,
    weight: f64,
    /// Whether only a packing loop reads it, which goes along its rows.
    is_packed: bool,
    /// The level above which the iterations reuse its storage, if it is a temporary.
    first_level: usize,
}

/// One subscript of a reference.
struct Dimension {
    /// The counters that move it by less than a line, with the bytes for one step.
    near: Vec<(usize, f64)>,
    /// The other counters, with the rows for one step.
    far: Vec<(usize, f64)>,
    /// The least and the greatest constant term.
    offsets: [i64; 2],
    /// The bytes from one value to the next, if they are fewer than a line.
    stride: Option<f64>,
}

#[derive(Clone, Copy, Default)]
struct Footprint {
    /// In whole lines.
    bytes: f64,
    pages: f64,
}

/// What the accesses to one stream, or to all, need in one scope.
#[derive(Clone, Copy, Default)]
struct Demand {
    /// In one iteration.
    kept: Footprint,
    /// In all executions of the loop, each counted by itself.
    streamed: Footprint,
    /// The bytes among those that no prefetcher foresees.
    awaited: f64,
    /// The bytes that the prefetchers fetch in vain, past the ends of short rows.
    overrun: f64,
}

impl Demand {
    fn merge(self, other: Self, by: fn(f64, f64) -> f64) -> Self {
        let both = |a: Footprint, b: Footprint| Footprint {
            bytes: by(a.bytes, b.bytes),
            pages: by(a.pages, b.pages),
        };
        Self {
            kept: both(self.kept, other.kept),
            streamed: both(self.streamed, other.streamed),
            awaited: by(self.awaited, other.awaited),
            overrun: by(self.overrun, other.overrun),
        }
    }
}

impl<'a> Builder<'a> {
    pub(super) fn references(&mut self, walk: &Walk, remains: &Remains<'a>) -> Vec<Reference> {
        let (id, scop) = (walk.statement, self.problem.scop);
        let statement = &scop[id];
        let packed = self.loops.iter().flat_map(|(_, outer)| &outer.packed);
        let packed = packed.filter(|it| it.statement == id);
        let packed: Vec<_> = packed.flat_map(|it| statement.values.closure(it.value)).collect();
        let reads = statement.values.iter().filter_map(|(value, node)| match &node.operation {
            Operation::Read(access) if remains.is_computed[value.0] => {
                Some((access, node.ty, 1.0, packed.contains(&value)))
            }
            _ => None,
        });
        let stores = remains.stores.iter().map(|store| {
            (&store.access, statement.values[store.value].ty, WEIGHT_OF_A_WRITE, false)
        });
        let mut found: Vec<(&Access, Reference)> = Vec::new();
        for (access, ty, weight, is_packed) in reads.chain(stores) {
            let is_register = scop[access.array].is_temporary() && self.is_original();
            if scop[access.array].storage == Storage::Effect || is_register {
                continue;
            }
            let new = Reference { weight, is_packed, ..self.reference(walk, access, ty) };
            let is_alike = |(other, known): &&mut (&Access, Reference)| {
                known.stream == new.stream && are_neighbours(other, access)
            };
            match found.iter_mut().find(is_alike) {
                Some((_, known)) => known.absorb(&new),
                None => found.push((access, new)),
            }
        }
        found.into_iter().map(|(_, reference)| reference).collect()
    }

    fn reference(&mut self, walk: &Walk, access: &Access, ty: Type) -> Reference {
        let array = &self.problem.scop[access.array];
        let stride = |position: usize| match array.strides.get(position) {
            _ if position == 0
                && matches!(array.storage, Storage::Rows(_) | Storage::Alternating(_)) =>
            {
                None
            }
            Some(Stride::Constant(bytes)) => Some(bytes.abs()).filter(|&bytes| bytes < LINE_BYTES),
            Some(Stride::Variable(id)) => {
                self.problem.scop.parameters[id.0].is_increment.then(|| ty.bytes())
            }
            None => (position + 1 == access.subscripts.len()).then(|| ty.bytes()),
        };
        let subscripts = access.subscripts.iter().enumerate();
        let mut dimensions: Vec<Dimension> =
            subscripts.map(|(position, it)| Dimension::of(it, stride(position))).collect();
        let is_plane = |it: &&Dimension| it.stride.is_none() && it.far.is_empty();
        let stream = Stream(
            access.array,
            dimensions.iter().filter(is_plane).map(|it| it.offsets[0]).collect(),
        );
        count_diagonals_once(&mut dimensions);
        let stream = self.streams.iter().position(|known| *known == stream).unwrap_or_else(|| {
            self.streams.push(stream);
            self.streams.len() - 1
        });
        // The iterations of the last loop around all its users reuse a temporary's storage.
        let owns = |(_, outer): &(usize, &Loop)| {
            self.problem.is_local(access.array, |user| outer.rows.contains_key(user))
        };
        let first_level = self.loops.iter().rposition(owns).map_or(0, |level| level + 1);
        if array.is_temporary() && !self.holds_few_rows(access.array) {
            self.cost.outgrows_tiles |= self.open_sides(walk, access, first_level) > 1;
        }
        let element_bytes = ty.bytes() as f64;
        Reference { stream, element_bytes, dimensions, weight: 1.0, is_packed: false, first_level }
    }

    /// Whether a temporary is a copy of the rows under a window, which is no larger than they are.
    fn holds_few_rows(&self, array: ArrayId) -> bool {
        matches!(&self.problem.model.hint, Hint::Staged(copies) if copies.contains(&array))
            && self.loops.first().is_some_and(|(_, outer)| {
                outer.step <= MOST_ROWS_FOLLOWED as i64
                    && self.problem.is_local(array, |user| outer.rows.contains_key(user))
            })
    }

    /// The dimensions of a temporary that neither a constant nor a loop above `level` limits.
    fn open_sides(&self, walk: &Walk, access: &Access, level: usize) -> usize {
        let profile = self.problem.profile(walk.statement);
        let is_open = |&depth: &usize| {
            let is_short =
                |it: &crate::sizes::Length| it.span.as_constant().is_some_and(|n| n <= LINE_BYTES);
            walk.steps[..level].iter().all(|step| step.counter != Some(depth))
                && !profile.lengths[depth].iter().any(is_short)
        };
        Counters::depths(profile.moves(access)).filter(is_open).count()
    }
}

impl Dimension {
    /// A subscript that the data chooses is taken to stay in a small table, and each of several
    /// buffers that take turns is a plane of its own.
    fn of(subscript: &Subscript, stride: Option<i64>) -> Self {
        let position = usual_position(subscript);
        let offset = match subscript {
            Subscript::Modulo(position, modulus) => position.offset().rem_euclid(*modulus),
            _ => position.map_or(0, |position| position.offset()),
        };
        let (near, far) = <_>::default();
        let mut dimension =
            Self { near, far, offsets: [offset; 2], stride: stride.map(|it| it as f64) };
        for (depth, slope) in
            position.iter().flat_map(|it| it.counters().map(|d| (d, it.slope(d).abs() as f64)))
        {
            match dimension.stride.map(|bytes| bytes * slope).filter(|&bytes| bytes < LINE) {
                Some(bytes) => dimension.near.push((depth, bytes)),
                None => dimension.far.push((depth, slope)),
            }
        }
        dimension
    }
}

impl Reference {
    fn absorb(&mut self, other: &Self) {
        self.weight = self.weight.max(other.weight);
        self.is_packed &= other.is_packed;
        for (own, other) in self.dimensions.iter_mut().zip(&other.dimensions) {
            own.offsets =
                [own.offsets[0].min(other.offsets[0]), own.offsets[1].max(other.offsets[1])];
        }
    }

    /// The separate rows that it touches within these extents, and the bytes of each.
    fn rows(&self, extents: &[f64]) -> (f64, f64) {
        let (mut rows, mut bytes) = (1.0, self.element_bytes);
        for Dimension { near, far, offsets, stride } in &self.dimensions {
            let spread = (offsets[1] - offsets[0]) as f64;
            let (mut span, mut points) = (1.0, 1.0);
            for &(depth, step) in near {
                bytes += step * (extents[depth] - 1.0);
            }
            for &(depth, step) in far {
                span += step * (extents[depth] - 1.0);
                points *= extents[depth];
            }
            match stride {
                Some(stride) => bytes += stride * spread,
                None => (span, points) = (span + spread, points * (1.0 + spread)),
            }
            rows *= span.min(points);
        }
        (rows, bytes)
    }

    /// What it touches at each level. Returns the share of the lines that no prefetcher foresees,
    /// and that which they fetch in vain. Whole rows are taken to follow each other.
    fn footprints(&self, trace: &Trace, levels: usize, all: &mut Vec<Footprint>) -> [f64; 2] {
        let has_rows = self.dimensions.iter().any(|it| !it.near.is_empty());
        let whole_row = if has_rows { self.rows(trace.extents(0)).1 } else { LINE };
        let [mut unforeseen, mut overrun] = [0.0; 2];
        all.clear();
        for level in 0..=levels {
            let (rows, bytes) = self.rows(trace.extents(level.max(self.first_level)));
            let lines = (bytes + LINE - self.element_bytes).min(whole_row);
            let page = (bytes + PAGE).min(if has_rows { whole_row } else { PAGE });
            all.push(match self.is_packed {
                true => Footprint { bytes: rows * bytes, pages: rows * bytes / PAGE },
                false => Footprint { bytes: rows * lines, pages: rows * page / PAGE },
            });
            if rows > MOST_ROWS_FOLLOWED && !self.is_packed {
                let is_in_order = bytes >= whole_row || has_rows && whole_row <= 2.0 * LINE;
                unforeseen =
                    if is_in_order { 0.0 } else { (LINES_TO_CATCH_UP * LINE / lines).min(1.0) };
                // It takes a few lines in a row to set them going.
                overrun = unforeseen * (1.0 - 3.0 * LINE / lines).max(0.0);
            }
        }
        [unforeseen, overrun]
    }
}

impl Cost {
    /// For each scope, the cycles of the fetches that its loop streams.
    pub(super) fn traffic(&self, traces: &[Trace]) -> Vec<f64> {
        let mut table = vec![Demand::default(); self.scopes.len() * self.streams];
        let mut touched = Vec::new();
        for (walk, trace) in self.walks.iter().zip(traces) {
            let levels = walk.skipped_from.min(walk.steps.len());
            for reference in &walk.references {
                let [unforeseen, overrun] = reference.footprints(trace, levels, &mut touched);
                for level in 0..=levels {
                    let mut demand = Demand { kept: touched[level], ..Demand::default() };
                    if let Some(outer) = level.checked_sub(1) {
                        let (Footprint { bytes, pages }, starts) =
                            (touched[outer], trace.executions(outer));
                        demand.streamed = Footprint {
                            bytes: starts * bytes * reference.weight,
                            pages: starts * pages,
                        };
                        demand.awaited = starts * bytes * unforeseen;
                        demand.overrun = starts * bytes * overrun;
                    }
                    let entry = &mut table[walk.scope_at(level) * self.streams + reference.stream];
                    *entry = entry.merge(demand, f64::max);
                }
            }
        }
        let core = self.machine.core();
        // By scope: the share of the reuse between iterations that misses each cache, and the TLB.
        let mut misses: Vec<[f64; 4]> = Vec::with_capacity(self.scopes.len());
        let mut cycles = Vec::with_capacity(self.scopes.len());
        for (index, scope) in self.scopes.iter().enumerate() {
            let own = table[index * self.streams..][..self.streams].iter();
            let Demand { kept, streamed, awaited, overrun } =
                own.fold(Demand::default(), |all, one| all.merge(*one, |a, b| a + b));
            let outside = misses.get(scope.parent).copied().unwrap_or([1.0; 4]);
            let mut inside = [share_missed(kept.pages / core.mapped_pages).min(outside[3]); 4];
            let mut total = (outside[3] - inside[3]) * streamed.pages * core.page_walk_cycles;
            let mut nearer = 0.0;
            for (level, source) in core.caches[1..].iter().enumerate() {
                inside[level] =
                    share_missed(kept.bytes / core.caches[level].bytes as f64).min(outside[level]);
                // Only the second level runs far ahead.
                let fetching = (streamed.bytes + if level > 0 { overrun } else { 0.0 })
                    / source.bandwidth
                    + awaited / LINE * source.latency / core.misses_in_flight;
                total += (outside[level] - inside[level]) * (fetching - nearer);
                nearer = fetching;
            }
            misses.push(inside);
            cycles.push(total);
        }
        cycles
    }
}

/// `a[i][i]` touches one element of each row, so a counter that chooses the row counts nowhere else.
fn count_diagonals_once(dimensions: &mut [Dimension]) {
    let mut counted = Vec::new();
    for Dimension { near, far, .. } in dimensions {
        near.retain(|(depth, _)| !counted.contains(depth));
        far.retain(|(depth, _)| !counted.contains(depth));
        if let [(depth, _)] = far[..] {
            counted.push(depth);
        }
    }
}

/// Conflicts begin before a cache is full, and some lines survive after.
fn share_missed(fullness: f64) -> f64 {
    ((fullness - 0.7) / 0.8).clamp(0.0, 1.0)
}

fn are_neighbours(one: &Access, other: &Access) -> bool {
    one.subscripts.iter().zip(&other.subscripts).all(|(a, b)| {
        match usual_position(a).zip(usual_position(b)) {
            Some((a, b)) => a.terms().eq(b.terms()),
            None => a == b,
        }
    })
}
