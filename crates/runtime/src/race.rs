//! A race between a fast path and its original, for what no model can know at compile time: which
//! cache holds the data, and how well the original's branches are predicted.
//!
//! Both give the same bits, so either may run. Amounts of work that differ by a factor of four have
//! separate races. The two take turns, and each pair of runs votes with the share of time that the
//! fast path saved, cut to a half against interrupts. A lead of two and a half such votes decides,
//! or else the sum of 32.
//!
//! Trying the original must not cost much of the gain. So a race of long runs starts late, and while
//! the fast path saves a quarter, each pair waits until the runs have tripled. A fast path that has
//! won is never timed again. One that has lost gets another chance after 32 times the time of its
//! races.

use heddle_llvm::{Block, Builder, Function, IntPredicate, Linkage, Opcode, Value};

use crate::helper;
use crate::library::is_hosted;

const SOURCE: &str = include_str!("race.ll");
/// The sizes of `race.ll`'s sixteen races and of its ticket, in words.
const RACE_WORDS: u64 = 16 * 8;
const TICKET_WORDS: u64 = 5;
/// The first run of the original is expected to add this share to the time so far.
const SHARE_OF_A_TRIAL: f64 = 0.125;
/// Some 100 microseconds. A trial that adds less is made at once: it costs little, and the predicted
/// gain, which is for large problems, says least of short runs.
const CYCLES_PER_TURN: f64 = 250_000.0;
/// The first runs fill the caches.
const EARLIEST_TURN: i64 = 3;

/// The race of one loop or nest. Every `start` must come before the `finish`.
pub struct Race {
    /// Holds the start of the run that is being timed, or zero. It is a global, so that a call which
    /// is too small for the fast path needs no stack for it.
    ticket: Value,
    races: Value,
    first_turn: i64,
}

impl Race {
    /// For a fast path with this predicted `speedup`. `None` where there is no clock that resolves a
    /// few cycles.
    pub fn new(caller: Function, speedup: f64) -> Option<Self> {
        let (module, word) = (caller.module(), caller.context().int_type(64));
        if !is_hosted(caller) || !module.triple().starts_with("x86_64") {
            return None;
        }
        let [ticket, races] =
            [("heddle.ticket", TICKET_WORDS), ("heddle.races", RACE_WORDS)].map(|(name, size)| {
                module.add_global(name, word.array(size).null(), Linkage::Internal)
            });
        Some(Self { ticket, races, first_turn: (speedup.max(1.0) / SHARE_OF_A_TRIAL) as i64 })
    }

    /// Whether the fast path should take this run, which has `work` units as an `i64`.
    pub fn start(&self, builder: &Builder, work: Value) -> Value {
        self.start_by(builder, work, work.ty().const_int(self.first_turn))
    }

    /// The same, where the units are instances for each of which `saved_cycles` are predicted.
    pub fn start_with_instances(
        &self,
        builder: &Builder,
        instances: Value,
        saved_cycles: f64,
    ) -> Value {
        let per_turn = 1 << (CYCLES_PER_TURN / saved_cycles.max(1.0)).log2().round() as u32;
        let [per_turn, least, late] =
            [per_turn, EARLIEST_TURN, self.first_turn].map(|it| instances.ty().const_int(it));
        let early = builder.binary(Opcode::UDiv, instances, per_turn);
        let early = builder.binary(Opcode::Add, early, least);
        let is_early = builder.icmp(IntPredicate::Ult, early, late);
        self.start_by(builder, instances, builder.select(is_early, early, late))
    }

    fn start_by(&self, builder: &Builder, work: Value, first_turn: Value) -> Value {
        let start = helper(builder.block().function(), "heddle.race.start", SOURCE);
        builder.call(start, &[self.races, work, first_turn, self.ticket])
    }

    /// Stops the clock on the edges into `exit` that come `from` these blocks. It moves `builder`,
    /// and cuts the blocks that start the race.
    pub fn finish(self, from: &[Block], exit: Block, builder: &Builder) {
        let (test, caller) = (exit.merge_edges_from(from, ".timed"), exit.function());
        let after = test.terminator().expect("a block ends").cut_block();
        test.terminator().expect("a block ends").erase();
        let timed = caller.append_block("");
        builder.move_to_end(test);
        let start = builder.load_unordered(builder.context().int_type(64), self.ticket);
        let is_timed = builder.icmp(IntPredicate::Ne, start, start.ty().null());
        builder.cond_br(is_timed, timed, after).with_weights([1, 1_000]);
        builder.move_to_end(timed);
        let finish = helper(caller, "heddle.race.finish", SOURCE);
        builder.call(finish, &[self.ticket]);
        finish.preserve_registers();
        builder.br(after);
        self.races.users().into_iter().for_each(|start| _ = start.inline_callee());
    }
}
