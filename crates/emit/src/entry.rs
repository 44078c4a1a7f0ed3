//! The function that the guard calls.

use heddle_llvm::{Function, IntPredicate, Value};
use heddle_scop::Threshold;

use crate::generator::{Generator, Unit, llvm_type};

impl<'a> Generator<'a> {
    /// Starts a function of the nest's parameters and inputs.
    pub fn enter(unit: &'a Unit<'a>) -> Self {
        let (scop, context) = (unit.scop, unit.site.module.context());
        let parameters = scop.parameters.iter().map(|_| context.int_type(64));
        let inputs = scop.inputs.iter().map(|input| llvm_type(context, input.ty));
        let signature = context.int_type(1).function(&parameters.chain(inputs).collect::<Vec<_>>());
        let mut generator = Self::new(unit, unit.functions.add("heddle", signature));
        generator.frame.parameters = generator.function.parameters();
        generator.frame.inputs = generator.frame.parameters.split_off(scop.parameters.len());
        generator
    }

    /// Leaves the work to the original unless all `thresholds` are met.
    pub fn require(&mut self, thresholds: &[Threshold]) {
        for threshold in thresholds {
            self.return_unless(self.meets(threshold), |generator| generator.truth(false));
        }
    }

    /// Leaves the work to `otherwise` or the original, unless `probe` runs and finds nothing amiss.
    pub fn require_of_data(&mut self, probe: Function, otherwise: Option<Function>) {
        let objections = self.stack_slot(self.context.int_type(64));
        self.builder.store(self.int(0), objections, 8);
        let ran =
            self.builder.call(probe, &[self.function.parameters(), vec![objections]].concat());
        let found = self.builder.load(self.context.int_type(64), objections, 8);
        let is_clear = self.builder.icmp(IntPredicate::Eq, found, self.int(0));
        self.return_unless(self.and(ran, is_clear), |generator| {
            otherwise.map_or(generator.truth(false), |other| generator.hand_over(other))
        });
    }

    /// Leaves the work to `other` unless `threshold` is met.
    pub fn defer_unless(&mut self, threshold: &Threshold, other: Function) {
        self.return_unless(self.meets(threshold), |generator| generator.hand_over(other));
    }

    /// Writes the rest of the function, and says whether it allocates.
    pub fn run_program(&mut self, has_threads: bool) -> bool {
        self.frame.most_threads = has_threads.then(|| self.available_threads());
        let arena = self.allocate_buffers();
        self.code(&self.unit.program.code);
        if let Some(arena) = arena {
            heddle_runtime::release(&self.builder, arena);
        }
        self.builder.ret(Some(self.truth(true)));
        arena.is_some()
    }

    pub fn return_unless(&mut self, condition: Value, result: impl FnOnce(&Self) -> Value) {
        let [leave, stay] = ["leave", "stay"].map(|name| self.function.append_block(name));
        self.builder.cond_br(condition, stay, leave);
        self.builder.move_to_end(leave);
        self.builder.ret(Some(result(self)));
        self.builder.move_to_end(stay);
    }

    fn hand_over(&self, other: Function) -> Value {
        self.builder.call(other, &self.function.parameters())
    }

    fn meets(&self, threshold: &Threshold) -> Value {
        let factors = threshold.factors.iter().map(|factor| self.index(factor));
        let product = factors.fold(self.int(1), |all, factor| self.capped_product(all, factor));
        self.at_most(self.int(threshold.at_least), product)
    }
}
