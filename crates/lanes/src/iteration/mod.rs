//! One iteration of the user's loop, as a private function that may be rewritten freely.
//!
//! It takes the values from before the loop and then those of the header's phis. Its entry block
//! holds what is the same in all iterations. Each way out of the loop is a call `stay(condition)`,
//! which says that lanes may run only the iterations in which the condition holds. It ends in
//! `next(again, values…)`, with the test at the latch and the phis' next values.

mod admit;
mod extract;
mod hoist;
mod simplify;
mod steady;
mod sums;
mod transfers;

use foldhash::HashSet;
use heddle_llvm::{Analyses, Block, Builder, Function, Loop, Opcode, Place, Temporary, Value};

pub use admit::{Admission, is_lane};

use crate::{Obstacle, calls};

pub struct Iteration {
    /// It calls the markers, so it is dropped before them.
    copy: Temporary,
    markers: Markers,
    pub analyses: Analyses,
    /// The block that leads into the user's loop.
    pub from: Block,
    /// The user's values that the first parameters stand for.
    pub inputs: Vec<Value>,
    pub carried: Vec<Carried>,
    /// Whether functions were inlined into the copy.
    pub has_callees: bool,
    /// Whether the loop reads something only for the code after it. The copy lacks such reads.
    pub reads_for_later: bool,
}

/// A value that one iteration hands to the next.
#[derive(Clone, Copy)]
pub struct Carried {
    /// In the header of the user's loop.
    pub phi: Value,
    /// What stands for it in the copy.
    pub parameter: Value,
    /// Its first value, in the copy.
    pub start: Value,
}

struct Markers {
    stay: Temporary,
    next: Temporary,
}

impl Iteration {
    /// `fuses` says whether the given target has a fused multiply-add.
    pub fn of(
        of: Loop,
        analyses: Analyses,
        admission: &mut Admission,
        fuses: bool,
    ) -> Result<Self, Obstacle> {
        let mut iteration = extract::extract(of, analyses, admission)?;
        iteration.has_callees = simplify::simplify(&iteration, admission, fuses)?;
        iteration.reads_for_later = reads_for_later(of);
        hoist::hoist(&iteration)?;
        sums::isolate(&iteration);
        Ok(iteration)
    }

    pub fn function(&self) -> Function {
        self.copy.function()
    }

    /// Whether `value` is the same in all iterations, and known before the first.
    pub fn is_invariant(&self, value: Value) -> bool {
        match value.block() {
            Some(block) => {
                block == self.function().entry() && value.opcode() != Some(Opcode::Alloca)
            }
            None => self.carried.iter().all(|carried| carried.parameter != value),
        }
    }

    /// The user's value that a parameter stands for; a constant stands for itself.
    pub fn original(&self, value: Value) -> Option<Value> {
        if !value.is_argument() {
            return value.is_constant().then_some(value);
        }
        let index = self.function().parameters().iter().position(|&it| it == value)?;
        self.inputs.get(index).copied()
    }

    /// The condition of a call of `stay`.
    pub fn stays_if(&self, instruction: Value) -> Option<Value> {
        (instruction.callee() == Some(self.markers.stay.function())).then(|| instruction.operand(0))
    }

    pub fn stay_if(&self, builder: &Builder, condition: Value) {
        builder.call(self.markers.stay.function(), &[condition]);
    }

    /// The call of `next`.
    pub fn end(&self) -> Option<Value> {
        self.markers.next.function().as_value().each_user().next()
    }

    /// What the carried value with this index is in the next iteration.
    pub fn next(&self, index: usize) -> Value {
        self.end().expect("the iteration ends").operand(1 + index)
    }

    pub fn is_marker(&self, instruction: Value) -> bool {
        let Markers { stay, next } = &self.markers;
        instruction.callee().is_some_and(|it| it == stay.function() || it == next.function())
    }

    /// Routes each value that leaves an inner loop through a phi, where a lane keeps the last one
    /// of its own. Any clean-up may have removed those phis.
    pub fn close_loops(&self) {
        self.run("lcssa");
    }

    fn run(&self, passes: &str) {
        self.analyses.run_passes(self.function(), passes).expect("the pipeline is valid");
    }
}

fn reads_for_later(of: Loop) -> bool {
    let all: Vec<Value> = of.blocks().into_iter().flat_map(Block::instructions).collect();
    let inside: HashSet<Value> = all.iter().copied().collect();
    let effects = all.iter().filter(|it| it.may_write_memory() || it.next().is_none());
    let mut open: Vec<Value> = effects.flat_map(|it| it.operands()).collect();
    open.extend(of.header().phis());
    let mut needed = HashSet::default();
    while let Some(value) = open.pop() {
        if inside.contains(&value) && needed.insert(value) {
            open.extend(value.operands());
        }
    }
    all.iter().any(|it| it.may_read_memory() && !it.users().is_empty() && !needed.contains(it))
}

impl Markers {
    fn new(beside: Function, analyses: Analyses) -> Self {
        /// `memory(inaccessiblemem: readwrite)` keeps a call in place and disturbs no access.
        const TOUCHES_ONLY_ITS_OWN: u64 = 3 << 2;
        let context = beside.context();
        let ty = context.void_type().variadic_function(&[context.int_type(1)]);
        let [stay, next] = ["heddle.stay", "heddle.next"].map(|name| {
            let marker = beside.module().add_function(name, ty, heddle_llvm::Linkage::External);
            let memory = context.enum_attribute("memory", TOUCHES_ONLY_ITS_OWN);
            marker.add_attribute(Place::Function, memory);
            marker.add_attribute(Place::Function, context.string_attribute(calls::MARKER, ""));
            ["nounwind", "willreturn"].iter().for_each(|it| marker.add_flag(Place::Function, it));
            Temporary::new(marker, analyses)
        });
        next.function().add_flag(Place::Function, "noduplicate");
        Self { stay, next }
    }
}
