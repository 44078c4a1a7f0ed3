//! The steps of the guard, most of which are about memory.

use heddle_lift::{Area, Poly, Rows, Step};
use heddle_llvm::{FloatPredicate, Function, IntPredicate, Opcode, Type};

use crate::evaluate::Guard;

const IN_ORDER: &str = concat!(include_str!("hulls.ll"), include_str!("merge.ll"));
const IN_ANY_ORDER: &str = include_str!("sort.ll");

/// The instances for each row of a table that repay the quickest look at the rows.
const LEAST_WORK_PER_ROW: i64 = 200;

impl Guard<'_> {
    /// Returns whether the step may allocate.
    pub fn perform(&mut self, step: &Step, heap: bool) -> bool {
        match step {
            Step::Holds(condition) => {
                let holds = self.condition(*condition);
                self.require(holds);
            }
            Step::NotNegative(value) => {
                let value = self.builder.freeze(*value);
                self.require(self.builder.fcmp(FloatPredicate::Uge, value, value.ty().null()));
            }
            Step::NotErrno(area) => self.avoid_errno(area),
            Step::Load(symbol) => self.load(*symbol),
            Step::Separate { spans, size, .. } => self.separate(spans, *size),
            Step::Uniform { fields, ty, minus, value } => self.uniform(fields, *ty, *minus, value),
            Step::Apart { areas, .. } if areas.iter().any(|area| area.rows.is_some()) => {
                self.rows_apart(areas, heap);
                return heap;
            }
            Step::Apart { areas, pairs } => {
                for &(a, b) in pairs {
                    let [before, after] = [(a, b), (b, a)].map(|(lower, upper)| {
                        let (last, first) =
                            (self.integer(&areas[lower].last), self.integer(&areas[upper].first));
                        self.builder.icmp(IntPredicate::Slt, last, first)
                    });
                    self.require(self.builder.binary(Opcode::Or, before, after));
                }
            }
        }
        false
    }

    /// Each stride must step over all that the strides no longer than it reach.
    fn separate(&mut self, spans: &[(Poly, Poly)], size: i64) {
        let zero = self.constant(0);
        let dimensions = spans.iter().map(|(stride, span)| {
            let (forward, backward, span) =
                (self.integer(stride), self.integer(&-stride), self.integer(span));
            let (stride, span) = (
                self.extreme("llvm.smax", forward, backward),
                self.extreme("llvm.smax", span, zero),
            );
            (stride, span, self.combine(Opcode::Mul, stride, span))
        });
        let dimensions: Vec<_> = dimensions.collect();
        for (index, &(stride, span, _)) in dimensions.iter().enumerate() {
            let mut inside = self.constant(size);
            for (_, &(other, _, reach)) in
                dimensions.iter().enumerate().filter(|(other, _)| *other != index)
            {
                let counts = self.builder.icmp(IntPredicate::Sle, other, stride);
                let reach = self.select(counts, reach, zero);
                inside = self.combine(Opcode::Add, inside, reach);
            }
            let is_single = self.builder.icmp(IntPredicate::Eq, span, zero);
            let steps_over = self.builder.icmp(IntPredicate::Sge, stride, inside);
            self.require(self.builder.binary(Opcode::Or, is_single, steps_over));
        }
    }

    fn uniform(&mut self, fields: &Rows, ty: Type, minus: Option<i64>, value: &Poly) {
        let (first, last, expected) =
            (self.pointer(&fields.first), self.pointer(&fields.last), self.integer(value));
        self.require_that(IntPredicate::Ule, first, last);
        self.branch();
        let (before, body, after) =
            (self.builder.block(), self.block("heddle.row"), self.block("heddle.rows"));
        self.builder.br(body);
        self.builder.move_to_end(body);
        let field = self.builder.phi(first.ty());
        let read = |distance: i64| {
            let address = self.builder.byte_gep(field, self.constant(distance));
            self.as_integer(self.builder.freeze(self.builder.load(ty, address, 1)))
        };
        let found = minus
            .into_iter()
            .fold(read(0), |end, begin| self.builder.binary(Opcode::Sub, end, read(begin)));
        self.require_that(IntPredicate::Eq, found, expected);
        self.branch();
        let next = self.builder.byte_gep(field, self.constant(fields.step));
        field.add_incoming(first, before);
        field.add_incoming(next, self.builder.block());
        self.builder.cond_br(self.builder.icmp(IntPredicate::Ule, next, last), body, after);
        self.builder.move_to_end(after);
    }

    /// Hands the areas to the helpers, whose sources describe the records.
    fn rows_apart(&mut self, areas: &[Area], heap: bool) {
        let caller = self.builder.block().function();
        let (pointer, wide) = (caller.context().pointer_type(), self.wide());
        let record = caller
            .context()
            .struct_type(&[pointer, pointer, wide, wide, wide, wide, pointer, wide]);
        let records = self.stack_slot(record.array(areas.len() as u64));
        let mut all_rows = self.constant(areas.len() as i64);
        for (area, index) in areas.iter().zip(0..) {
            let (first, last, step) = match &area.rows {
                Some(rows) => (self.pointer(&rows.first), self.pointer(&rows.last), rows.step),
                None => {
                    let zero = caller.module().add_constant("heddle.zero", self.constant(0));
                    (zero, zero, 8)
                }
            };
            self.require_that(IntPredicate::Ule, first, last);
            let bytes =
                self.builder.binary(Opcode::Sub, self.as_integer(last), self.as_integer(first));
            let gaps = self.builder.binary(Opcode::UDiv, bytes, self.constant(step));
            all_rows = self.builder.intrinsic("llvm.uadd.sat", &[wide], &[all_rows, gaps]);
            let (from, to) = (self.integer(&area.first), self.integer(&area.last));
            let fields =
                [first, last, self.constant(step), from, to, self.constant(area.is_written.into())];
            for (value, field) in fields.into_iter().zip(0..) {
                let path = [self.constant(index), caller.context().int_type(32).const_int(field)];
                self.builder.store(value, self.builder.gep(record, records, &path), 8);
            }
        }
        let work_per_row = self.work.map_or(self.constant(i64::MAX), |work| {
            self.builder.binary(Opcode::UDiv, work, all_rows)
        });
        self.require_that(IntPredicate::Uge, work_per_row, self.constant(LEAST_WORK_PER_ROW));
        self.branch();
        let count = self.constant(areas.len() as i64);
        let in_order = heddle_runtime::helper(caller, "heddle.rows.hulls", IN_ORDER);
        let mut are_apart = self.builder.call(in_order, &[records, count, work_per_row]);
        if heap {
            let merge = heddle_runtime::helper(caller, "heddle.rows.merge", IN_ORDER);
            let [allocate, release] = heddle_runtime::heap_functions(caller);
            let sort = heddle_runtime::helper(caller, "heddle.rows.sort", IN_ANY_ORDER);
            let callees = [merge, allocate, release].map(Function::as_value);
            let arguments = [&[records, count, work_per_row, are_apart][..], &callees].concat();
            are_apart = self.builder.call(sort, &arguments);
        }
        self.require(are_apart);
    }

    /// The nest's calls may set `errno`, which the model does not know as memory.
    fn avoid_errno(&mut self, area: &Area) {
        let Some(errno) = heddle_runtime::errno_address(&self.builder) else {
            return self.require(self.builder.context().int_type(1).null());
        };
        let (first, last) = (self.integer(&area.first), self.integer(&area.last));
        let start = self.as_integer(errno);
        let end = self.builder.binary(Opcode::Add, start, self.constant(3));
        let [before, after] = [(last, start), (end, first)]
            .map(|(lower, upper)| self.builder.icmp(IntPredicate::Slt, lower, upper));
        self.require(self.builder.binary(Opcode::Or, before, after));
    }
}
