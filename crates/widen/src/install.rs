//! The tests in front of a copy, its call, and the way back into the caller.

use heddle_guard::counters;
use heddle_llvm::{Analyses, Block, Builder, IntPredicate, Value};

use crate::{Region, Widened};

impl Widened {
    /// What is tested before the copy runs, a phrase each.
    pub fn tests(&self) -> [String; 2] {
        [
            format!("the innermost loop has at least {} iterations", self.least_trips),
            format!("the processor has {}", self.wider.level.name()),
        ]
    }

    /// Leads the edge into the region through the tests. `place` is where runs are counted, if they
    /// are. The function's analyses are stale afterwards.
    pub fn install(self, analyses: Analyses, place: Option<&str>) {
        let Self { region, copy, wider, least_trips } = &self;
        let (header, caller) = (region.outermost.header(), region.entry.function());
        let jump = region.entry.terminator().expect("a block ends");
        let back_edges = analyses.evolution(caller).compute_at(region.back_edges, jump);
        let location = region.outermost.location().or(jump.location());

        let original = header.merge_edges_from(&[region.entry], ".original");
        let builder = Builder::at_end(caller.append_block("heddle.guard"));
        builder.set_location(location);
        let index = jump.successors().iter().position(|&to| to == original);
        jump.set_successor(index.expect("it leads into the region"), builder.block());
        let require = |test: Value, why: &str| {
            let passed = caller.append_block("heddle.passed");
            let branch = builder.cond_br(test, passed, counted_way_to(original, place, why));
            builder.move_to_end(passed);
            branch
        };
        if place.is_some() {
            require(counters::allows_fast_paths(&builder), "");
        }
        let ([length, processor], wide) = (self.tests(), caller.context().int_type(64));
        let back_edges = builder.int_cast(builder.freeze(back_edges), wide, false);
        let is_long = builder.icmp(IntPredicate::Uge, back_edges, wide.const_int(least_trips - 1));
        require(is_long, &length).with_weights(heddle_runtime::GATE_WEIGHTS);
        require(wider.level.is_supported(&builder), &processor);
        if let Some(place) = place {
            counters::fast(&builder, place, wider.level.name());
            heddle_guard::allow_side_effects(caller);
        }
        let returned = builder.call(copy.function, &copy.arguments);
        copy.function.preserve_registers();
        resume(region, &builder, returned);
    }
}

fn counted_way_to(original: Block, place: Option<&str>, why: &str) -> Block {
    let Some(place) = place else { return original };
    let builder = Builder::at_end(original.function().append_block("heddle.count"));
    counters::original(&builder, place, why);
    builder.br(original);
    builder.block()
}

/// Goes on where the original would have, with the values that it would have left.
fn resume(region: &Region, builder: &Builder, returned: Value) {
    let (done, exit) = (builder.block(), builder.extract_value(returned, 0));
    let values: Vec<Value> = (1..)
        .zip(&region.results)
        .map(|(field, _)| builder.extract_value(returned, field))
        .collect();
    let ways = region.exits.iter().map(|&(from, to)| {
        let way = done.function().append_block("heddle.exit");
        Builder::at_end(way).br(to);
        for phi in to.phis() {
            let incoming = phi.incoming().into_iter().find(|&(_, source)| source == from);
            phi.add_incoming(incoming.expect("a phi has a value for each edge").0, way);
        }
        way
    });
    let ways: Vec<(i64, Block)> = (0..).zip(ways).collect();
    builder.switch(exit, ways[0].1, &ways[1..]);
    region
        .results
        .iter()
        .zip(values)
        .for_each(|(result, value)| result.add_definition(value, done));
}
