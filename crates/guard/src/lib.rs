//! Puts the versions of a nest beside it, behind their tree of tests. The original stays as the
//! fallback.
//!
//! The guard freezes what it is given and checks its arithmetic, so it is defined for any input.

mod attributes;
mod branches;
mod buffers;
mod call;
pub mod counters;
mod describe;
mod evaluate;
mod exits;
mod memory;
mod probes;

use heddle_lift::Lifted;
use heddle_llvm::{Block, Builder, DebugLocation, Function, Value};
use heddle_runtime::Race;
use heddle_versions::{Sample, Tree};

pub use attributes::allow_side_effects;
pub use describe::describe;
pub use exits::Counting;
use exits::Exits;

/// One way to read a nest, such as with unit strides or with any, and the versions made from it.
pub struct Reading<'a> {
    /// The model and its assumptions.
    pub lifted: &'a Lifted<'a>,
    /// Picks a version.
    pub tree: Tree,
    /// Each with its name. The function takes the parameters and then the inputs. If it returns
    /// false, it has written nothing.
    pub leaves: Vec<(Function, String)>,
    /// Each with the code of its model.
    pub samples: Vec<(Function, &'a Sample)>,
    /// The code of each probe, and what it proves.
    pub proofs: Vec<(Function, &'a str)>,
}

/// What holds for all the versions of a nest.
pub struct Site<'a> {
    /// Whether the guard may allocate.
    pub heap: bool,
    /// The places under which runs are counted, if they are.
    pub counting: Counting<'a>,
    /// Where the nest is in the source.
    pub location: Option<DebugLocation>,
    /// Present if the versions must prove faster than the original when both are timed.
    pub timing: Option<Timing>,
}

/// What a race between the versions and the original needs.
pub struct Timing {
    /// The greatest that is predicted.
    pub speedup: f64,
    /// The most that are predicted for an instance.
    pub saved_cycles: f64,
    /// The blocks from which the original reaches the end of the nest.
    pub last_blocks: Vec<Block>,
}

/// The first of the blocks that nothing leads to yet. A panic deletes them, since LLVM would crash
/// on unfinished ones.
struct Draft(Block);

impl Drop for Draft {
    fn drop(&mut self) {
        self.0.erase_to_end();
    }
}

/// Builds the tests and leads the edge into the nest to them. Where the assumptions of one reading
/// fail, the next is tried. Returns whether the new code, apart from the versions themselves,
/// touches memory that the original did not.
pub fn install(readings: &[Reading], site: &Site) -> bool {
    let nest = readings[0].lifted;
    let (from, header) = nest.entry;
    let starts: Vec<Block> =
        readings.iter().map(|_| header.function().append_block("heddle.guard")).collect();
    let draft = Draft(starts[0]);
    let exits = Exits::new(nest, site);
    let race = site.timing.as_ref().and_then(|it| Race::new(header.function(), it.speedup));
    let mut has_effects = !site.counting.places.is_empty() || race.is_some();
    let mut behind_gates = Vec::new();
    for (index, reading) in readings.iter().enumerate() {
        let next = starts.get(index + 1).copied();
        // A later reading is reached through the first.
        let race = race.as_ref().filter(|_| index == 0);
        let built = branches::build(reading, site, &exits, race, starts[index], next);
        has_effects |= built.may_allocate;
        behind_gates.push(built.behind_gate);
    }
    std::mem::forget(draft);

    let edges: Vec<Block> =
        header.predecessors().into_iter().filter(|&source| source == from).collect();
    let original = header.merge_edges_from(&edges, ".original");
    Builder::at_end(exits.failed).br(original);
    Builder::at_end(exits.done).br(nest.end);
    let jump = from.terminator().expect("a block ends");
    for (index, _) in jump.successors().into_iter().enumerate().filter(|(_, to)| *to == original) {
        jump.set_successor(index, starts[0]);
    }
    for phi in original.phis().collect::<Vec<_>>() {
        phi.replace_all_uses_with(phi.operand(0));
        phi.erase();
    }
    deliver(nest, &exits);
    // The versions have no marks of where a local variable lives, so it must live throughout.
    let is_mark =
        |user: &Value| user.intrinsic_name().is_some_and(|name| name.starts_with("llvm.lifetime."));
    for local in readings.iter().flat_map(|reading| &reading.lifted.locals) {
        local.users().into_iter().filter(is_mark).for_each(Value::erase);
    }
    behind_gates.iter().for_each(|blocks| heddle_runtime::move_aside(blocks));
    if let Some((race, timing)) = race.zip(site.timing.as_ref()) {
        let builder = Builder::at_end(exits.done);
        builder.set_location(site.location);
        race.finish(&[&timing.last_blocks[..], &[exits.done]].concat(), nest.end, &builder);
    }
    has_effects
}

/// Whether two models of one nest are entered and left alike, as the readings of one guard must be.
pub fn are_interchangeable(first: &Lifted, second: &Lifted) -> bool {
    let has = |(result, _): &(Value, _)| second.results.iter().any(|(other, _)| other == result);
    (first.entry, first.end, first.results.len())
        == (second.entry, second.end, second.results.len())
        && first.results.iter().all(has)
}

fn deliver(nest: &Lifted, exits: &Exits) {
    let (phis, others): (Vec<_>, Vec<_>) =
        exits.results.iter().partition(|(result, _)| result.block() == Some(nest.end));
    phis.into_iter().for_each(|&(phi, value)| phi.add_incoming(value, exits.done));
    others.into_iter().for_each(|&(result, value)| result.add_definition(value, exits.done));
}
