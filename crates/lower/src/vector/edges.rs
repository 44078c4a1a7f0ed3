//! Register tiles at the edge of a domain, in which only some points run.

use heddle_scop::{Access, Affine, Cast, Comparison, Polyhedron};

use super::arrays::{Element, Spread};
use super::memory::Memory;
use super::point::{Point, Tile};
use super::stack::OnStack;
use super::statement::Statement;
use crate::code::{Work, moves};
use crate::counter::Counter::{self, Jam, Lane, OneLane};
use crate::program::{Type, Value};

/// Edges are rare, so their rows are unrolled only where each has registers of its own.
pub(super) fn masked_tile(memory: &mut Memory<'_>, work: &Work) {
    let on_stack = prefers_stack(memory, work).then(|| OnStack::begin(memory, &[work]));
    let (indices, rows) = (memory.indices, memory.tile().rows);
    // A row that does not run must not pad again what all rows share.
    pad(memory, work, Some(0), |access| !moves(access, Jam));
    if rows == 1 || has_registers_along(memory, work, Jam) {
        (0..rows).for_each(|row| masked_row(memory, work, Some(row)));
    } else {
        indices.visit(Jam, Value::int(0), Value::int(rows - 1), |_| masked_row(memory, work, None));
    }
    on_stack.into_iter().for_each(|on_stack| on_stack.end(memory));
}

/// Whether the masked form of `work` is better off without registers.
pub(super) fn prefers_stack(memory: &Memory<'_>, work: &Work) -> bool {
    let machine = memory.transfers.target.machine;
    let are_masks_slow = match machine.has_masks() {
        true => work.is_copy() && scatters(memory, work),
        false => needs_masks(memory, work),
    };
    let has_slow_lanes = work.mask.iter().any(|constraint| Lane.moves(constraint))
        && are_masks_slow
        && has_registers_along(memory, work, Lane);
    let has_rare_rows = work.has_rare_edges
        && work.is_copy()
        && machine.has_fast_masks()
        && has_registers_along(memory, work, Jam);
    (has_slow_lanes || has_rare_rows) && OnStack::fits(memory, work)
}

fn masked_row(memory: &mut Memory<'_>, work: &Work, row: Option<i64>) {
    let (builder, tile) = (memory.builder, memory.tile());
    let (of_lanes, of_rows): (Vec<_>, Vec<_>) = work.mask.iter().partition(|it| Lane.moves(it));
    pad(memory, work, row, |access| moves(access, Jam));
    let one_lane = Point { row, first_lane: None };
    let of_rows: Vec<Affine> = of_rows.into_iter().map(|it| one_lane.localize(it)).collect();
    let row_runs = memory.indices.all_hold(&of_rows);
    if !of_lanes.is_empty()
        && !has_registers_along(memory, work, Lane)
        && prefers_scalars(memory, work)
    {
        let lanes = Polyhedron::new(of_lanes.into_iter().map(|it| one_lane.localize(it)));
        return builder.when(row_runs, || scalar_row(memory, work, one_lane, &lanes));
    }
    let mask = |point: Point| {
        let masks = of_lanes.iter().map(|it| lanes_within(memory, &point.localize(it)));
        (point, masks.reduce(|all, mask| builder.and(all, mask)))
    };
    let points: Vec<(Point, Option<Value>)> = tile.row(row).map(mask).collect();
    let lanes =
        points.iter().filter_map(|&(_, mask)| mask).reduce(|any, mask| builder.or(any, mask));
    memory.transfers.is_at_edge = true;
    builder.when(lanes.map_or(row_runs, |lanes| builder.and(row_runs, builder.any(lanes))), || {
        points
            .into_iter()
            .for_each(|(point, mask)| Statement::write(memory, work, point, mask, None));
    });
    memory.transfers.is_at_edge = false;
}

/// Fills some of the elements that a copy writes in one row, ahead of the points that run.
fn pad(memory: &mut Memory<'_>, work: &Work, row: Option<i64>, is_due: impl Fn(&Access) -> bool) {
    let Some(padding) = work.padding else { return };
    for point in memory.tile().row(row) {
        for store in work.statement.stores.iter().filter(|store| is_due(&store.access)) {
            let ty = work.statement.values[store.value].ty;
            let element = Element::new(point.access(&store.access), ty);
            memory.store(&element, Value::Constant(padding.bits(ty), Type::of(ty)), None);
        }
    }
}

fn scalar_row(memory: &mut Memory<'_>, work: &Work, point: Point, lanes: &Polyhedron) {
    let (indices, tile) = (memory.indices, memory.tile());
    let in_tile = [OneLane.affine(), -OneLane.affine() + (tile.vectors * tile.width - 1)];
    let lanes = lanes.and(in_tile).bounds(OneLane.number());
    let (first, last) =
        indices.lower_bound(&lanes).zip(indices.upper_bound(&lanes)).expect("a tile ends");
    memory.transfers.tile = Tile { vectors: 1, width: 1, ..tile };
    indices.visit(OneLane, first, last, |_| Statement::write(memory, work, point, None, None));
    memory.transfers.tile = tile;
}

/// The lanes in which a localized constraint holds.
fn lanes_within(memory: &Memory<'_>, constraint: &Affine) -> Value {
    let (builder, slope, width) = (memory.builder, Lane.slope(constraint), memory.tile().width);
    // Clamping changes no lane's answer, and lets the lanes be narrow.
    let reach = slope.abs() * width;
    let first = memory.indices.value(&Lane.fix(constraint, 0));
    let clamped = builder.greatest([builder.least([first, Value::int(reach)]), Value::int(-reach)]);
    let ty = heddle_scop::Type::Integer(if reach < 1 << 30 { 32 } else { 64 });
    let slack = builder.broadcast(builder.cast(Cast::Trunc, clamped, ty), width);
    builder.compare(Comparison::Sge, slack, builder.steps(slack.ty(), -slope))
}

/// Whether masks would be slower than the lanes one by one, or far more code.
fn prefers_scalars(memory: &Memory<'_>, work: &Work) -> bool {
    let machine = memory.transfers.target.machine;
    let is_staged = work.accesses().iter().any(|(access, _)| memory.arrays().is_on_stack(access));
    let masks_serve =
        machine.has_fast_masks() || machine.has_masks() && (work.padding.is_some() || is_staged);
    let is_scattered = scatters(memory, work) && (work.is_copy() || !is_staged);
    memory.tile().width > 1 && (is_scattered || !masks_serve && needs_masks(memory, work))
}

/// Whether the lanes that do not run must be kept from some memory.
fn needs_masks(memory: &Memory<'_>, work: &Work) -> bool {
    masked_spreads(memory, work).iter().any(|spread| *spread != Spread::Uniform)
}

fn scatters(memory: &Memory<'_>, work: &Work) -> bool {
    masked_spreads(memory, work).iter().any(|spread| match spread {
        Spread::Strided(_) => !memory.transfers.target.machine.has_fast_masks(),
        _ => *spread == Spread::Scattered,
    })
}

/// How the lanes lie in each access that a mask would apply to.
fn masked_spreads(memory: &Memory<'_>, work: &Work) -> Vec<Spread> {
    let (arrays, mut accesses) = (memory.arrays(), work.accesses());
    accesses.retain(|(access, _)| {
        let is_read = work.statement.writes().all(|write| write != *access);
        let is_private = arrays.is_in_registers(access) || arrays.is_on_stack(access);
        !(is_private || is_read && arrays.is_padded(access))
    });
    accesses
        .into_iter()
        .map(|(access, ty)| arrays.spread(&Element::new(access.clone(), ty)))
        .collect()
}

fn has_registers_along(memory: &Memory<'_>, work: &Work, side: Counter) -> bool {
    work.accesses().iter().any(|(it, _)| memory.arrays().is_in_registers(it) && moves(it, side))
}
