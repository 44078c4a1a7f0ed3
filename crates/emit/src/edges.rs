//! Register tiles at the edge of a domain, in which only some points run.

use heddle_llvm::{IntPredicate, Opcode, Value};
use heddle_scop::{Access, Affine, Polyhedron, Subscript};

use crate::generator::{Generator, Tile, llvm_type};
use crate::memory::{Element, Spread};
use crate::program::{JAM, LANE, Layout, ONE_LANE, Work};
use crate::work::{Point, in_lane};

impl Generator<'_> {
    /// Edges are rare, so their rows are unrolled only where each has registers of its own.
    pub fn masked_tile(&mut self, work: &Work) {
        let has_row_registers = self.has_registers_along(work, JAM);
        if has_row_registers || self.tile.rows == 1 {
            return (0..self.tile.rows).for_each(|row| self.masked_row(work, Some(row)));
        }
        let latch = self.count(self.int(0), self.int(self.tile.rows - 1), |generator, row| {
            generator.frame.counters.insert(JAM, row);
            generator.masked_row(work, None);
            generator.frame.counters.remove(&JAM);
        });
        self.mark_loop(latch, true, None);
    }

    fn masked_row(&mut self, work: &Work, row: Option<i64>) {
        let (of_lanes, of_rows): (Vec<Affine>, Vec<Affine>) =
            work.mask.iter().cloned().partition(|constraint| constraint.slope(LANE) != 0);
        if self.prefers_scalars(work) {
            return self.scalar_row(work, row, &of_rows, &of_lanes);
        }
        let point = |first_lane| Point::new(work, row, Some(first_lane), None, false);
        let mut points: Vec<Point<'_>> = self.first_lanes().map(point).collect();
        for point in &mut points {
            if work.pads {
                self.store_zeros(point);
            }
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
            generator.mark_loop(latch, true, None);
        });
        self.tile = tile;
    }

    /// Whether the lanes may run one by one, and masks would be slower.
    fn prefers_scalars(&self, work: &Work) -> bool {
        let is_scattered = |(access, value): (&Access, heddle_scop::ValueId)| {
            let ty = llvm_type(self.context, work.statement.values[value].ty);
            let element = Element { access: access.clone(), computed: Default::default() };
            access.computed_subscripts().next().is_some()
                || !self.is_in_registers(access)
                    && matches!(self.spread(&element, ty), Spread::Strided(_) | Spread::Scattered)
        };
        let reads = work.used_reads().into_iter().map(|(id, read)| (read, id));
        let writes = work.statement.stores.iter().map(|store| (&store.access, store.value));
        self.tile.width > 1
            && !work.pads
            && !self.has_registers_along(work, LANE)
            && (!self.unit.site.target.has_fast_masks() || reads.chain(writes).any(is_scattered))
    }

    fn has_registers_along(&self, work: &Work, side: usize) -> bool {
        let moves = |s: &Subscript| matches!(s, Subscript::Affine(s) if s.slope(side) != 0);
        let mut accesses = work.sources.values().chain(work.statement.writes());
        accesses.any(|access| self.is_in_registers(access) && access.subscripts.iter().any(moves))
    }

    fn is_in_registers(&self, access: &Access) -> bool {
        matches!(self.unit.program.scratch.get(&access.array), Some(Layout::Registers))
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
