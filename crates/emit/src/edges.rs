//! Register tiles at the edge of a domain, in which only some points run.

use std::collections::BTreeMap;

use heddle_llvm::{IntPredicate, Opcode, Value};
use heddle_scop::{Access, Affine, Polyhedron, Subscript, Type};

use crate::generator::{Generator, Tile, llvm_type};
use crate::memory::{Element, Spread};
use crate::program::{JAM, LANE, ONE_LANE, Unrolling, Work};
use crate::work::{Point, in_lane};

impl Generator<'_> {
    /// Edges are rare, so their rows are unrolled only where each has registers of its own.
    pub fn masked_tile(&mut self, work: &Work) {
        if self.prefers_stack(work) {
            return self.on_stack(&[work], |generator| generator.masked_tile(work));
        }
        let has_row_registers = self.has_registers_along(work, JAM);
        if has_row_registers || self.tile.rows == 1 {
            return (0..self.tile.rows).for_each(|row| self.masked_row(work, Some(row)));
        }
        let latch = self.count(self.int(0), self.int(self.tile.rows - 1), |generator, row| {
            generator.frame.counters.insert(JAM, row);
            generator.masked_row(work, None);
            generator.frame.counters.remove(&JAM);
        });
        self.mark_loop(latch, Unrolling::None, None);
    }

    fn masked_row(&mut self, work: &Work, row: Option<i64>) {
        let (of_lanes, of_rows): (Vec<Affine>, Vec<Affine>) =
            work.mask.iter().cloned().partition(|constraint| constraint.slope(LANE) != 0);
        let point = |first_lane| Point::new(work, row, Some(first_lane), None, false);
        let mut points: Vec<Point<'_>> = self.first_lanes().map(point).collect();
        if work.pads {
            points.iter_mut().for_each(|point| self.store_zeros(point));
        }
        let may_unpack = !of_lanes.is_empty() && !self.has_registers_along(work, LANE);
        if may_unpack && self.prefers_scalars(work) {
            return self.scalar_row(work, row, &of_rows, &of_lanes);
        }
        for point in &mut points {
            let masks = of_lanes.iter().map(|c| self.lanes_within(&point.localize(c)));
            point.mask = masks.reduce(|all, mask| self.and(all, mask));
        }
        let constraints: Vec<Affine> = of_rows.iter().map(|c| points[0].localize(c)).collect();
        let masks = points.iter().filter_map(|point| point.mask);
        let runs = match masks.reduce(|any, mask| self.builder.binary(Opcode::Or, any, mask)) {
            Some(lanes) => self.and(self.all_hold(&constraints), self.any(lanes)),
            None => self.all_hold(&constraints),
        };
        self.is_at_edge = true;
        self.when(runs, |generator| points.iter_mut().for_each(|point| generator.run(point)));
        self.is_at_edge = false;
    }

    fn scalar_row(
        &mut self,
        work: &Work,
        row: Option<i64>,
        of_rows: &[Affine],
        of_lanes: &[Affine],
    ) {
        let point = || Point::new(work, row, None, None, false);
        let localize =
            |all: &[Affine]| -> Vec<Affine> { all.iter().map(|c| point().localize(c)).collect() };
        let (tile, lane) = (self.tile, Affine::counter(ONE_LANE));
        let in_tile = [lane.clone(), -lane + (tile.vectors * tile.width - 1)];
        let lanes = Polyhedron::new(localize(of_lanes)).and(in_tile).bounds(ONE_LANE);
        let (first, last) =
            self.lower_bound(&lanes).zip(self.upper_bound(&lanes)).expect("a tile ends");
        self.tile = Tile { vectors: 1, width: 1, ..tile };
        self.when(self.all_hold(&localize(of_rows)), |generator| {
            let latch = generator.count(first, last, |generator, lane| {
                generator.frame.counters.insert(ONE_LANE, lane);
                generator.run(&mut point());
                generator.frame.counters.remove(&ONE_LANE);
            });
            generator.mark_loop(latch, Unrolling::None, None);
        });
        self.tile = tile;
    }

    /// Whether masks would be slower than the lanes one by one, or far more code.
    fn prefers_scalars(&self, work: &Work) -> bool {
        let target = self.unit.site.target;
        let is_staged = work.accesses().iter().any(|(access, _)| self.is_on_stack(access));
        let masks_serve = target.has_fast_masks() || target.has_masks() && (work.pads || is_staged);
        let is_scattered = self.scatters(work) && (work.is_copy() || !is_staged);
        self.tile.width > 1 && (is_scattered || !masks_serve && self.needs_masks(work))
    }

    /// Whether the lanes that do not run must be kept from some memory.
    pub fn needs_masks(&self, work: &Work) -> bool {
        self.masked_spreads(work).iter().any(|spread| *spread != Spread::Uniform)
    }

    pub fn scatters(&self, work: &Work) -> bool {
        let is_scattered = |spread: &Spread| match spread {
            Spread::Strided(_) => !self.masks_gaps(),
            _ => *spread == Spread::Scattered,
        };
        self.masked_spreads(work).iter().any(is_scattered)
    }

    /// How the lanes lie in each access that a mask would apply to.
    fn masked_spreads(&self, work: &Work) -> Vec<Spread> {
        let mut accesses = work.accesses();
        accesses.retain(|(access, _)| {
            let is_read = work.statement.writes().all(|write| write != *access);
            let is_private = self.is_in_registers(access) || self.is_on_stack(access);
            !(is_private || is_read && self.is_padded(access))
        });
        let spread = |(access, ty): (&Access, Type)| {
            if access.computed_subscripts().next().is_some() {
                return Spread::Scattered;
            }
            let element = Element { access: access.clone(), computed: BTreeMap::new() };
            self.spread(&element, llvm_type(self.context, ty))
        };
        accesses.into_iter().map(spread).collect()
    }

    pub fn has_registers_along(&self, work: &Work, side: usize) -> bool {
        let moves = |s: &Subscript| matches!(s, Subscript::Affine(s) if s.slope(side) != 0);
        let mut accesses = work.accesses().into_iter();
        accesses.any(|(it, _)| self.is_in_registers(it) && it.subscripts.iter().any(moves))
    }

    /// The lanes in which a localized constraint holds.
    fn lanes_within(&self, constraint: &Affine) -> Value {
        let (slope, width) = (constraint.slope(LANE), self.tile.width);
        // Clamping changes no lane's answer, and lets the lanes be narrow.
        let reach = slope.abs() * width;
        let first = self.index(&in_lane(constraint, 0));
        let clamped = self.greatest([self.least([first, self.int(reach)]), self.int(-reach)]);
        let ty = self.context.int_type(if reach < 1 << 30 { 32 } else { 64 });
        let needed: Vec<Value> = (0..width).map(|lane| ty.const_int(-slope * lane)).collect();
        let slack = self.broadcast(self.builder.int_cast(clamped, ty, true));
        self.builder.icmp(IntPredicate::Sge, slack, Value::const_vector(&needed))
    }

    fn store_zeros(&mut self, point: &mut Point<'_>) {
        for store in &point.work.statement.stores {
            let ty = llvm_type(self.context, point.work.statement.values[store.value].ty);
            let element = self.element(point, &store.access);
            self.store(&element, ty.null(), None);
        }
    }
}
