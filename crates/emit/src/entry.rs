//! The function that the guard calls.

use heddle_llvm::Value;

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
}
