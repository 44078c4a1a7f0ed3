//! Puts a fast path beside a nest, behind one guard. The original stays as the fallback.
//!
//! The guard freezes what it is given and checks its arithmetic, so it is defined for any input.

mod attributes;
mod buffers;
pub mod counters;
mod describe;
mod evaluate;
mod memory;

use heddle_lift::{Lifted, Operand, Step};
use heddle_llvm::{Block, Builder, DebugLocation, Function, IntPredicate, Opcode, Value};
use heddle_scop::{Threshold, Variable};

pub use attributes::allow_side_effects;
use buffers::Buffer;
pub use describe::describe;
use evaluate::Guard;

/// The generated code, and when it may run.
pub struct FastPath<'a> {
    /// Takes the parameters and then the inputs. If it returns false, it has written nothing.
    pub function: Function,
    /// The sizes below which the original is better. The first counts the instances.
    pub thresholds: &'a [Threshold],
    /// Whether the guard may allocate.
    pub heap: bool,
    /// The places under which runs are counted, if they are.
    pub counted_as: &'a [String],
    /// Whether the nest has a guard already, which has counted this run as one of the original.
    pub is_second: bool,
    /// Where the nest is in the source.
    pub location: Option<DebugLocation>,
}

/// The first of the blocks that nothing leads to yet. A panic deletes them, since LLVM would crash
/// on unfinished ones.
struct Draft(Block);

impl Drop for Draft {
    fn drop(&mut self) {
        self.0.erase_to_end();
    }
}

/// Builds the guard and leads the edge into the nest to it. Returns whether the new code,
/// apart from the fast path itself, touches memory that the original did not.
pub fn install(lifted: &Lifted, fast: &FastPath) -> bool {
    let (from, header) = lifted.entry;
    let [start, failed] =
        ["heddle.guard", "heddle.failed"].map(|name| header.function().append_block(name));
    let draft = Draft(start);
    let mut guard = Guard::new(&lifted.algebra, start, failed);
    guard.builder.set_location(fast.location);
    if !fast.counted_as.is_empty() {
        guard.require(counters::allows_fast_paths(&guard.builder));
        guard.branch();
    }
    let allocates = test(&mut guard, lifted, fast);
    let results = run(&mut guard, lifted, fast.function);
    std::mem::forget(draft);

    let edges: Vec<Block> =
        header.predecessors().into_iter().filter(|&source| source == from).collect();
    let original = header.merge_edges_from(&edges, ".original");
    Builder::at_end(failed).br(original);
    for place in fast.counted_as {
        counters::fast(&guard.builder, place, "");
        match original.terminator().filter(|_| !fast.is_second) {
            Some(jump) => counters::original(&Builder::before(jump), place, ""),
            None => counters::retract_original(&guard.builder, place),
        }
    }
    let done = guard.builder.block();
    guard.builder.br(lifted.end);

    let jump = from.terminator().expect("a block ends");
    for (index, _) in jump.successors().into_iter().enumerate().filter(|(_, to)| *to == original) {
        jump.set_successor(index, start);
    }
    for phi in original.phis().collect::<Vec<_>>() {
        phi.replace_all_uses_with(phi.operand(0));
        phi.erase();
    }
    deliver(lifted, &results, done);
    // The fast path has no marks of where a local variable lives, so it must live throughout.
    let is_mark =
        |user: &Value| user.intrinsic_name().is_some_and(|name| name.starts_with("llvm.lifetime."));
    lifted.locals.iter().flat_map(|local| local.users()).filter(is_mark).for_each(Value::erase);
    allocates || lifted.needs_heap() || !fast.counted_as.is_empty()
}

/// Performs the steps, with the thresholds as soon as their sizes are known.
fn test(guard: &mut Guard, lifted: &Lifted, fast: &FastPath) -> bool {
    let terms = fast
        .thresholds
        .iter()
        .flat_map(|threshold| &threshold.factors)
        .flat_map(|factor| factor.terms());
    let sizes: Vec<_> = terms
        .flat_map(|(variable, _)| match variable {
            Variable::Parameter(id) => lifted.algebra.leaves(&lifted.parameters[id.0]),
            Variable::Counter(_) => unreachable!("a threshold is invariant"),
        })
        .collect();
    let loads_size = |step: &Step| matches!(step, Step::Load(symbol) if sizes.contains(symbol));
    let (before, after) =
        lifted.steps.split_at(lifted.steps.iter().rposition(loads_size).map_or(0, |last| last + 1));
    let mut allocates = false;
    before.iter().for_each(|step| allocates |= guard.perform(step, fast.heap));
    fast.thresholds.iter().for_each(|threshold| reach(guard, lifted, threshold));
    guard.branch();
    if lifted.steps.iter().any(walks_rows) {
        guard.work = fast.thresholds.first().map(|work| count(guard, lifted, work));
    }
    after.iter().for_each(|step| allocates |= guard.perform(step, fast.heap));
    allocates
}

fn walks_rows(step: &Step) -> bool {
    matches!(step, Step::Apart { areas, .. } if areas.iter().any(|area| area.rows.is_some()))
}

/// The product of a threshold's factors, which are positive, with each capped so that it fits.
fn count(guard: &mut Guard, lifted: &Lifted, threshold: &Threshold) -> Value {
    threshold.factors.iter().fold(guard.constant(1), |product, factor| {
        let size = guard.integer(&evaluate::poly_of(factor, &lifted.parameters));
        let [product, size] =
            [product, size].map(|n| guard.extreme("llvm.umin", n, guard.constant(1 << 31)));
        guard.builder.binary(Opcode::Mul, product, size)
    })
}

fn reach(guard: &mut Guard, lifted: &Lifted, threshold: &Threshold) {
    for factor in &threshold.factors {
        let size = guard.integer(&evaluate::poly_of(factor, &lifted.parameters));
        guard.require_that(IntPredicate::Sgt, size, guard.constant(0));
    }
    let product = count(guard, lifted, threshold);
    let least = guard.constant(threshold.at_least.min(i32::MAX.into()));
    guard.require_that(IntPredicate::Uge, product, least);
}

/// Calls the fast path, and returns the value of each result after it.
fn run(guard: &mut Guard, lifted: &Lifted, function: Function) -> Vec<Value> {
    let types = function.ty().parts().split_off(1 + lifted.parameters.len());
    let entry = lifted.end.function().entry().instructions().next().expect("a block ends");
    let mut arguments: Vec<Value> =
        lifted.parameters.iter().map(|poly| guard.integer(poly)).collect();
    let (mut slots, mut buffers) = (Vec::new(), Vec::new());
    for (input, ty) in lifted.inputs.iter().zip(types) {
        arguments.push(match input {
            Operand::Slot(result) => {
                slots.push((*result, Builder::before(entry).alloca(result.ty())));
                slots[slots.len() - 1].1
            }
            Operand::Poly(address)
                if let Some((buffer, size)) = lifted.algebra.allocation(address) =>
            {
                buffers.push(Buffer {
                    symbol: buffer,
                    size: guard.integer(size),
                    argument: arguments.len(),
                });
                guard.integer(&(address - buffer))
            }
            known => guard.operand(known, ty),
        });
    }
    let known = lifted.results.iter().map(|(result, operand)| match operand {
        Operand::Slot(_) => None,
        known => Some(guard.operand(known, result.ty())),
    });
    let known: Vec<Option<Value>> = known.collect();
    let stores = lifted.stores.iter().map(|(address, value, ty)| {
        (guard.pointer(address), guard.operand(&Operand::Poly(value.clone()), *ty))
    });
    let stores: Vec<(Value, Value)> = stores.collect();
    guard.branch();
    let ran = buffers::call_with(guard, function, arguments, &buffers);
    guard.require(ran);
    guard.branch();
    for (address, value) in stores {
        guard.builder.store(value, address, 1);
    }
    let results = lifted.results.iter().zip(known).map(|((result, _), known)| {
        known.unwrap_or_else(|| {
            let (_, slot) = slots.iter().find(|(owner, _)| owner == result).expect("it has a slot");
            guard.builder.load(result.ty(), *slot, slot.alignment())
        })
    });
    results.collect()
}

fn deliver(lifted: &Lifted, values: &[Value], done: Block) {
    let results = lifted.results.iter().map(|(result, _)| *result).zip(values.iter().copied());
    let (phis, others): (Vec<_>, Vec<_>) =
        results.partition(|(result, _)| result.block() == Some(lifted.end));
    phis.into_iter().for_each(|(phi, value)| phi.add_incoming(value, done));
    others.into_iter().for_each(|(instruction, value)| instruction.add_definition(value, done));
}
