//! A loop that can give up in one iteration only, as a row of Cholesky's does at the diagonal:
//! `if (j == i) { if (sum <= 0) return false; ... }`.
//!
//! A copy without that branch runs the iterations before it, and hands over to the loop itself.
//! The copy is an ordinary nest.

use heddle_lift::Obstacle;
use heddle_llvm::{Analyses, Block, Builder, IntPredicate, Loop, Opcode, Value};
use heddle_report::Verdict;

use super::nest::{Optimized, Refusal};
use super::source::Source;
use super::{Optimizer, headers};

/// The weights of a loop's back edge and of an exit that is not expected.
const ODDS: [u32; 2] = [2000, 1];

impl Optimizer<'_> {
    /// Gives the iterations before the pivot a fast path, if the loop at `header` has one.
    pub(super) fn before_pivot(
        &mut self,
        header: Block,
        source: &Source,
        refusal: &Refusal,
    ) -> Option<Verdict> {
        let Self { function, analyses, options, .. } = *self;
        let Refusal::Rejected(rejection) = refusal else { return None };
        let exits = [Obstacle::DataDependentExit, Obstacle::DataDependentCheck];
        let loop_at = |header| analyses.loops(function).loop_of(header).expect("it is a loop");
        // A JSCoP file is for a whole nest.
        if !exits.contains(&rejection.obstacle) || options.import_jscop.is_some() {
            return None;
        }
        let split = Pivot::of(loop_at(header), analyses)?.split(loop_at(header), analyses);
        self.survey = None;
        let inner = headers(loop_at(split.copy).children());
        self.numbers.insert(split.copy, self.numbers.get(&header).copied().unwrap_or(0));
        let attempt = self.attempt(loop_at(split.copy), source);
        self.numbers.remove(&split.copy);
        let Ok(Optimized { mut verdict, leaves_hope_inside }) = attempt else {
            self.survey = None;
            split.undo(analyses);
            return None;
        };
        self.note_change();
        if leaves_hope_inside {
            self.visit_fallback(&inner, &mut verdict);
        }
        verdict.reason += ", up to the iteration that may leave the loop";
        Some(verdict)
    }
}

/// A branch on `counter == value`, with an exit behind the side of equality.
struct Pivot {
    branch: Value,
    /// Which of its successors the other iterations take.
    usual_side: usize,
    counter: Value,
    /// What is compared: the counter, or the counter at another width.
    compared: Value,
    value: Value,
}

/// A loop with a copy in front of it.
struct Split {
    /// Chooses between the two.
    entry: Block,
    /// Leads to the loop, from `entry` and from the copy.
    resume: Block,
    /// The copy's header.
    copy: Block,
}

impl Pivot {
    fn of(nest: Loop, analyses: Analyses) -> Option<Self> {
        let (header, latch) = (nest.header(), nest.latch()?);
        let can_split = header.predecessors().into_iter().all(|it| header.can_split_edge_from(it));
        let back_edges = latch.successors().into_iter().filter(|&to| to == header).count();
        if nest.children().is_empty() || !can_split || back_edges > 1 {
            return None;
        }
        let dominators = analyses.dominators(header.function());
        nest.blocks().into_iter().find_map(|block| {
            let branch = block.terminator().filter(|it| it.opcode() == Some(Opcode::Br))?;
            let test = branch.condition()?;
            let usual_side = match test.int_predicate()? {
                IntPredicate::Eq => 1,
                IntPredicate::Ne => 0,
                _ => return None,
            };
            let rare = branch.successor(1 - usual_side);
            let may_leave = rare.predecessors() == [block]
                && nest.contains(branch.successor(usual_side))
                && !dominators.dominates(rare, latch)
                && nest.exiting_blocks().into_iter().any(|it| dominators.dominates(rare, it));
            [[0, 1], [1, 0]].into_iter().filter(|_| may_leave).find_map(|sides| {
                let [compared, value] = sides.map(|side| test.operand(side));
                let counter = match compared.opcode()? {
                    Opcode::Trunc | Opcode::ZExt | Opcode::SExt => compared.operand(0),
                    _ => compared,
                };
                (header.phis().any(|phi| phi == counter) && nest.is_invariant(value))
                    .then_some(Self { branch, usual_side, counter, compared, value })
            })
        })
    }

    fn split(&self, nest: Loop, analyses: Analyses) -> Split {
        let (header, latch) = (nest.header(), nest.latch().expect("it has one"));
        let function = header.function();
        let mut outside = header.predecessors();
        outside.retain(|&from| from != latch);
        let entry = header.merge_edges_from(&outside, ".entry");
        analyses.invalidate(function);
        let phis: Vec<Value> = header.phis().collect();
        let marked = [header.as_value(), latch.as_value(), self.branch].into_iter();
        let marked: Vec<Value> = marked.chain(phis.iter().copied()).collect();
        let copies = analyses.copy_loop(header, &marked);
        let [copy, copied_latch] = [0, 1].map(|at| copies[at].as_block().expect("it is a block"));

        let resume = header.merge_edges_from(&[entry], ".resume");
        let again = copy.merge_edges_from(&[copied_latch], ".again");
        let jump = copied_latch.terminator().expect("it is finished");
        match jump.successors()[..] {
            [first, _] if first == again => _ = jump.with_weights(ODDS),
            [_, _] => _ = jump.with_weights([ODDS[1], ODDS[0]]),
            _ => {}
        }
        let builder = Builder::before(resume.terminator().expect("it is finished"));
        for (&phi, copied) in phis.iter().zip(&copies[3..]) {
            let handed_over = builder.phi(phi.ty());
            for (value, from) in copied.incoming() {
                handed_over.add_incoming(value, from);
                if phi == self.counter {
                    self.hand_over_if_due(value, from, resume, copy);
                }
            }
            let index = phi.incoming().iter().position(|&(_, from)| from == resume);
            phi.set_operand(index.expect("it leads to the header"), handed_over);
        }
        let latest = again.terminator().expect("it is finished");
        latest.set_metadata("llvm.loop", jump.metadata("llvm.loop"));
        jump.set_metadata("llvm.loop", None);

        jump_instead(copies[2], copies[2].successor(self.usual_side));
        function.erase_unreachable_blocks();
        analyses.invalidate(function);
        Split { entry, resume, copy }
    }

    /// Ends `block` with the choice of where the iteration for `count` runs.
    fn hand_over_if_due(&self, count: Value, block: Block, resume: Block, copy: Block) {
        let jump = block.terminator().expect("it is finished");
        let builder = Builder::before(jump);
        builder.set_location(self.branch.location());
        let compared = match self.compared.opcode().filter(|_| self.compared != self.counter) {
            Some(cast) => builder.cast(cast, count, self.compared.ty()),
            None => count,
        };
        // The source may leave before it gets to a comparison with poison.
        let is_due = builder.freeze(builder.icmp(IntPredicate::Eq, compared, self.value));
        builder.cond_br(is_due, resume, copy);
        jump.erase();
    }
}

impl Split {
    fn undo(&self, analyses: Analyses) {
        let function = self.entry.function();
        jump_instead(self.entry.terminator().expect("it is finished"), self.resume);
        function.erase_unreachable_blocks();
        analyses.invalidate(function);
    }
}

/// Keeps one of the targets of `branch`. The other must have no further way in.
fn jump_instead(branch: Value, target: Block) {
    Builder::before(branch).br(target);
    branch.erase();
}
