//! The two ways out of a guard: to the original, and past the nest once a version has run.

use heddle_lift::Lifted;
use heddle_llvm::{Block, Builder, Value};

use crate::{Site, counters};

/// How the runs of a nest are counted.
#[derive(Clone, Copy)]
pub struct Counting<'a> {
    /// The places in the source that each run counts for. There are none if nothing is counted.
    pub places: &'a [String],
    /// Whether the nest lies in the original of another, which has counted that run already.
    pub is_in_fallback: bool,
}

pub(crate) struct Exits<'a> {
    /// Leads to the original.
    pub failed: Block,
    /// Leads to what follows the nest.
    pub done: Block,
    /// Each result of the nest, and the phi of `done` that stands for it.
    pub results: Vec<(Value, Value)>,
    counting: Counting<'a>,
}

impl<'a> Exits<'a> {
    pub fn new(nest: &Lifted, site: &Site<'a>) -> Self {
        let [failed, done] =
            ["heddle.failed", "heddle.done"].map(|name| nest.end.function().append_block(name));
        let builder = Builder::at_end(done);
        let results = nest.results.iter().map(|&(result, _)| (result, builder.phi(result.ty())));
        Self { failed, done, results: results.collect(), counting: site.counting }
    }

    pub fn are_counted(&self) -> bool {
        !self.counting.places.is_empty()
    }

    /// A block that leads to the original. `why` names the test that failed.
    pub fn failure(&self, why: impl FnOnce() -> String) -> Block {
        if !self.are_counted() || self.counting.is_in_fallback {
            return self.failed;
        }
        let (block, why) = (self.failed.function().append_block("heddle.count"), why());
        let builder = Builder::at_end(block);
        self.counting.places.iter().for_each(|place| counters::original(&builder, place, &why));
        builder.br(self.failed);
        block
    }

    pub fn count_run(&self, builder: &Builder, version: &str) {
        self.counting.places.iter().for_each(|place| counters::fast(builder, place, version));
    }

    /// Ends the block of `builder`, in which the nest's results have these values.
    pub fn succeed(&self, builder: &Builder, values: &[(Value, Value)]) {
        for (result, phi) in &self.results {
            let (_, value) = values.iter().find(|(it, _)| it == result).expect("it has a value");
            phi.add_incoming(*value, builder.block());
        }
        builder.br(self.done);
    }
}
