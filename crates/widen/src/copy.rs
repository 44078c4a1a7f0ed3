//! A region as a function of its own.
//!
//! It returns the number of the exit that it took, and then the values that are used after it.

use std::collections::HashMap;

use heddle_llvm::{
    Analyses, Block, Builder, DebugLocation, Function, Loop, Metadata, Opcode, Place, Value,
};

use crate::aliases::exclusive_pointers;
use crate::{Region, instructions};

/// How far back the arithmetic before the region is followed.
const MOST_STEPS_BACK: usize = 6;

/// Erases the function unless it is called by then.
pub(crate) struct Copy {
    pub function: Function,
    /// The value of each parameter.
    pub arguments: Vec<Value>,
    analyses: Analyses,
}

impl Drop for Copy {
    fn drop(&mut self) {
        if self.function.as_value().users().is_empty() {
            self.analyses.erase_function(self.function);
        }
    }
}

/// What a region takes from the code before it.
#[derive(Default)]
struct Inputs {
    arguments: Vec<Value>,
    /// Arithmetic that the copy repeats, operands first. Handed `row` and `row + n` as two pointers,
    /// LLVM could no longer tell how far apart they are.
    repeated: Vec<Value>,
}

impl Copy {
    pub fn of(region: &Region, analyses: Analyses, interleave: i64) -> Self {
        let (outermost, caller) = (region.outermost, region.entry.function());
        let mut inputs = Inputs::default();
        let operands = instructions(outermost).flat_map(Value::operands);
        operands.filter(|&it| outermost.is_invariant(it)).for_each(|it| inputs.add(it, 0));
        let Inputs { arguments, repeated } = inputs;

        let context = caller.context();
        let fields =
            [context.int_type(32)].into_iter().chain(region.results.iter().map(|it| it.ty()));
        let parameters: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
        let ty = context.struct_type(&fields.collect::<Vec<_>>()).function(&parameters);
        let location = outermost.location().map(in_own_function);
        let function = heddle_runtime::add_function(caller, "heddle", ty, 0, location);
        let copy = Self { function, arguments, analyses };
        for index in exclusive_pointers(outermost, &copy.arguments, analyses) {
            function.add_flag(Place::Parameter(index), "noalias");
        }

        let start = function.append_block("");
        let mut twins = Twins {
            values: copy.arguments.iter().copied().zip(function.parameters()).collect(),
            builder: Builder::at_end(start),
        };
        twins.copy_region(region, &repeated, analyses);
        let mut loops = std::iter::successors(Some(outermost), |outer| outer.children().pop());
        loops
            .by_ref()
            .for_each(|one| twins.describe(one, (one == region.innermost).then_some(interleave)));
        if let Err(complaint) = function.verify() {
            panic!("a copy does not verify: {complaint}");
        }
        copy
    }
}

impl Inputs {
    fn add(&mut self, value: Value, steps: usize) {
        use Opcode::*;
        let is_local = value.is_instruction() || value.is_argument();
        if !is_local || self.arguments.contains(&value) || self.repeated.contains(&value) {
            return;
        }
        let is_cheap = matches!(
            value.opcode(),
            Some(GetElementPtr | Add | Sub | Mul | Shl | Or | SExt | ZExt | Trunc)
        );
        if is_cheap && steps < MOST_STEPS_BACK {
            value.operands().for_each(|operand| self.add(operand, steps + 1));
            self.repeated.push(value);
        } else {
            self.arguments.push(value);
        }
    }
}

/// The copy of each value and block.
struct Twins {
    values: HashMap<Value, Value>,
    builder: Builder,
}

impl Twins {
    fn of(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }

    fn block(&self, block: Block) -> Block {
        self.of(block.as_value()).as_block().expect("a block's twin is a block")
    }

    fn copy_region(&mut self, region: &Region, repeated: &[Value], analyses: Analyses) {
        let (start, blocks) = (self.builder.block(), region.outermost.blocks());
        self.values.insert(region.entry.as_value(), start.as_value());
        for block in &blocks {
            self.values.insert(block.as_value(), start.function().append_block("").as_value());
        }
        repeated.iter().for_each(|&instruction| self.copy(instruction));
        self.builder.br(self.block(region.outermost.header()));
        for &block in &blocks {
            self.builder.move_to_end(self.block(block));
            block.instructions().for_each(|instruction| self.copy(instruction));
        }
        for original in repeated.iter().copied().chain(instructions(region.outermost)) {
            self.connect(original);
        }
        let dominators = analyses.dominators(region.entry.function());
        for (number, &(from, to)) in (0..).zip(&region.exits) {
            let last = from.terminator().expect("a block ends");
            let exit = start.function().append_block("");
            let builder = Builder::at_end(exit);
            let number = builder.context().int_type(32).const_int(number);
            let mut all =
                builder.insert_value(start.function().ty().parts()[0].poison(), number, 0);
            for (field, &result) in (1..).zip(&region.results) {
                if dominators.value_dominates(result, last) {
                    all = builder.insert_value(all, self.of(result), field);
                }
            }
            builder.ret(Some(all));
            for (index, _) in from.successors().into_iter().enumerate().filter(|(_, it)| *it == to)
            {
                self.of(last).set_successor(index, exit);
            }
        }
    }

    fn copy(&mut self, original: Value) {
        let is_phi = original.opcode() == Some(Opcode::Phi);
        let twin = match is_phi {
            true => self.builder.phi(original.ty()).with_fast_math(original.fast_math()),
            false => self.builder.copy(original),
        };
        // These refer to the debug information of the caller.
        ["DIAssignID", "llvm.loop"].iter().for_each(|kind| twin.set_metadata(kind, None));
        let line = original.location().map_or(0, |at| in_own_function(at).line());
        twin.set_location(self.builder.block().function().line(line));
        self.values.insert(original, twin);
    }

    fn connect(&self, original: Value) {
        let twin = self.of(original);
        if original.opcode() == Some(Opcode::Phi) {
            for (value, from) in original.incoming() {
                twin.add_incoming(self.of(value), self.block(from));
            }
        } else {
            for (index, operand) in original.operands().enumerate() {
                twin.set_operand(index, self.of(operand));
            }
        }
    }

    /// Gives a loop's twin the same properties, and for the innermost one an interleave count.
    fn describe(&self, one: Loop, interleave: Option<i64>) {
        let context = self.builder.context();
        let mut properties = one.id().map_or(Vec::new(), |id| id.operands().split_off(1));
        // A follow-up holds a whole list of properties, and with it places in the source.
        let is_plain = |it: &Metadata| {
            let name = it.operands().first().and_then(|name| name.as_string());
            name.is_some_and(|name| !name.contains("followup") && !name.contains("interleave"))
        };
        properties.retain(|it| !it.is_location() && is_plain(it));
        properties.extend(interleave.map(|count| {
            let count = context.int_type(32).const_int(count).as_metadata();
            context.node(&[context.metadata_string("llvm.loop.interleave.count"), count])
        }));
        let id = context.self_referential_node(&properties);
        for latch in one.header().predecessors().into_iter().filter(|&it| one.contains(it)) {
            self.of(latch.terminator().expect("a block ends")).set_metadata("llvm.loop", Some(id));
        }
    }
}

/// The place in the function's own text that `at` is, or was inlined into.
fn in_own_function(at: DebugLocation) -> DebugLocation {
    at.inlined_at().map_or(at, in_own_function)
}
