//! The test, the branch around the filling, and the elements as the search computes them.

use std::collections::HashMap;

use heddle_llvm::{Analyses, Builder, Expression, IntPredicate, Loop, Opcode, Value};

use crate::Temporary;
use crate::walk::{Step, Walk};

/// The values of expressions, as addresses or in 64 bits.
struct Known(HashMap<Expression, Value>);

impl Temporary {
    /// Leaves the array out where the test allows. The function's analyses are stale afterwards.
    pub fn leave_out(&self, analyses: Analyses) {
        let function = self.anchor.function().expect("it is in a function");
        let known = self.compute_parts(analyses);
        let builder = Builder::before(self.anchor);
        let passes = builder.freeze(self.test(&builder, &known));
        // It stays false where the source skips the filling.
        let first = function.entry().instructions().next().expect("a block ends");
        let is_left_out = Builder::before(first).alloca(passes.ty());
        builder.store(passes.ty().null(), is_left_out, 1);

        // All counters come first, while the loops still have their blocks.
        let counters =
            self.reads.iter().map(|(_, walk)| walk.steps.iter().map(|it| counter(it.of)));
        let counters: Vec<Vec<Value>> = counters.map(Iterator::collect).collect();
        self.branch_around_filling(passes, is_left_out);
        for ((load, _), counters) in self.reads.iter().zip(counters) {
            replace(*load, is_left_out, |builder| self.element(builder, &known, &counters));
        }
        is_left_out.promote_slot();
    }

    fn compute_parts(&self, analyses: Analyses) -> Known {
        let evolution = analyses.evolution(self.anchor.function().expect("it is in a function"));
        let sources = self.filling.expression.iter().filter_map(|(_, walk)| walk.as_ref());
        let walks = sources.chain(self.reads.iter().map(|(_, walk)| walk));
        let parts = walks.chain([&self.filling.walk]).flat_map(|walk| {
            walk.steps.iter().flat_map(|it| [it.bytes, it.back_edges]).chain([walk.start])
        });
        let compute = |part: Expression| {
            let (value, builder) =
                (evolution.compute_at(part, self.anchor), Builder::before(self.anchor));
            let wide = builder.context().int_type(64);
            (part, if value.ty().is_int() { builder.int_cast(value, wide, false) } else { value })
        };
        Known(parts.map(compute).collect())
    }

    /// Whether no two points of the filling share an element, and the reads stay in its box. The
    /// filling stays within its allocation, so no product overflows where it would have run.
    fn test(&self, builder: &Builder, Known(known): &Known) -> Value {
        let (store, wide) = (self.filling.store, builder.context().int_type(64));
        let layout = self.anchor.function().expect("it is in a function").module().data_layout();
        let mut covered = wide.const_int(layout.store_bytes(store.operand(0).ty()) as i64);
        let mut tests = Vec::new();
        for (level, Step { bytes, back_edges, .. }) in self.filling.walk.steps.iter().enumerate() {
            tests.push(builder.icmp(IntPredicate::Sge, known[bytes], covered));
            let further = builder.binary(Opcode::Mul, known[bytes], known[back_edges]);
            covered = builder.binary(Opcode::Add, covered, further);
            for read in self.reads.iter().filter_map(|(_, walk)| walk.steps.get(level)) {
                tests.push(builder.icmp(
                    IntPredicate::Ule,
                    known[&read.back_edges],
                    known[back_edges],
                ));
            }
        }
        tests.into_iter().reduce(|a, b| builder.binary(Opcode::And, a, b)).expect("there is a loop")
    }

    fn branch_around_filling(&self, passes: Value, is_left_out: Value) {
        let (header, exit) = (self.filling.nest.header(), self.filling.exit);
        let latch = self.filling.nest.latch().expect("it has one latch");
        let before = header.merge_edges_from(&[self.filling.entry], ".filled");
        before.terminator().expect("a block ends").erase();
        let builder = Builder::at_end(before);
        builder.store(passes, is_left_out, 1);
        builder.cond_br(passes, exit, header);
        for phi in exit.phis() {
            let after = phi.incoming().into_iter().find(|it| it.1 == latch);
            phi.add_incoming(after.expect("the latch leads to the exit").0, before);
        }
    }

    /// What the filling would have stored where its loops have these `counters`, or else at first.
    fn element(&self, builder: &Builder, Known(known): &Known, counters: &[Value]) -> Value {
        let address = |walk: &Walk| {
            let levels = self.filling.walk.steps.iter().zip(counters).rev();
            levels.fold(known[&walk.start], |address, (level, &counter)| {
                let Some(step) = walk.steps.iter().find(|it| it.of == level.of) else {
                    return address;
                };
                builder.byte_gep(address, builder.binary(Opcode::Mul, counter, known[&step.bytes]))
            })
        };
        let mut copies: HashMap<Value, Value> = HashMap::new();
        for (value, walk) in &self.filling.expression {
            let copy = match walk {
                Some(walk) => builder.load(value.ty(), address(walk), value.alignment()),
                None => {
                    let copy = builder.copy(*value);
                    for (index, operand) in value.operands().enumerate() {
                        copy.set_operand(index, *copies.get(&operand).unwrap_or(&operand));
                    }
                    copy
                }
            };
            copies.insert(*value, copy);
        }
        let stored = self.filling.store.operand(0);
        *copies.get(&stored).unwrap_or(&stored)
    }
}

/// A new phi that counts the iterations of a loop from zero.
fn counter(of: Loop) -> Value {
    let header = of.header();
    let wide = header.function().context().int_type(64);
    let phi = Builder::before(header.instructions().next().expect("a block ends")).phi(wide);
    let builder = Builder::before(header.terminator().expect("a block ends"));
    let next = builder.binary_nsw(Opcode::Add, phi, wide.const_int(1));
    for from in header.predecessors() {
        phi.add_incoming(if of.contains(from) { next } else { wide.null() }, from);
    }
    phi
}

/// Has `computed` stand for `load` where the array is left out.
fn replace(load: Value, is_left_out: Value, computed: impl FnOnce(&Builder) -> Value) {
    let (before, builder) = (load.block().expect("a load is in a block"), Builder::before(load));
    let test = builder.load(builder.context().int_type(1), is_left_out, 1);
    let loading = load.cut_block();
    let after = load.next().expect("a block ends").cut_block();
    let computing = before.function().append_block("");
    before.terminator().expect("a block ends").erase();
    builder.move_to_end(before);
    builder.cond_br(test, computing, loading);
    builder.move_to_end(computing);
    let element = computed(&builder);
    builder.br(after);
    let either = Builder::before(after.instructions().next().expect("a block ends")).phi(load.ty());
    load.replace_all_uses_with(either);
    either.add_incoming(load, loading);
    either.add_incoming(element, computing);
}
