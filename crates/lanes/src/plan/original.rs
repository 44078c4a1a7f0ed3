//! The cost of the original, as LLVM will compile it.

use foldhash::{HashMap, HashSet};
use heddle_llvm::{Analyses, Block, FastMath, Function, Loop, Opcode, Place, Temporary, Value};
use heddle_machine::{Machine, Work};

use super::prices::{Tally, bytes_of};
use crate::analysis::{Atom, Body, LevelId, NodeId};

const TAG: &str = "heddle.trial";
/// LLVM compares the operands of neighbouring stores this deep before it packs them.
const PACKING_DEPTH: u32 = 12;
/// The time that LLVM takes to pack a block grows faster than its length.
const MOST_TRIED_INSTRUCTIONS: usize = 500;

/// What LLVM's vectorizer makes of the innermost loops of one function.
pub struct Vectorized {
    /// By header, the cycles of one iteration of each loop that it takes.
    cycles: HashMap<Block, f64>,
}

impl Vectorized {
    /// Runs the vectorizer on a copy.
    pub fn of(function: Function, analyses: Analyses, machine: &Machine) -> Self {
        let temporary = Temporary::copy_of(function, analyses);
        let (copy, context) = (temporary.function(), function.context());
        copy.strip_debug_info();
        let numbers: HashMap<Block, i64> = copy.blocks().zip(0..).collect();
        for each in innermost(copy, analyses) {
            let number = context.int_type(32).const_int(numbers[&each.header()]).as_metadata();
            let mut properties = each.id().map_or(Vec::new(), |id| id.operands().split_off(1));
            properties.push(context.node(&[context.metadata_string(TAG), number]));
            each.set_id(context.self_referential_node(&properties));
        }
        analyses
            .run_passes(copy, "loop(loop-rotate),loop-vectorize,adce")
            .expect("the pipeline is valid");
        let (blocks, mut cycles): (Vec<Block>, _) =
            (function.blocks().collect(), HashMap::default());
        for each in innermost(copy, analyses) {
            let number = each.property(TAG).and_then(|tag| tag.first()?.as_value()?.as_int());
            if let Some((number, price)) = number.zip(vector_cycles(each, machine)) {
                let known: &mut f64 = cycles.entry(blocks[number as usize]).or_insert(price);
                *known = known.min(price);
            }
        }
        Self { cycles }
    }

    /// The cycles of one iteration of `of`, if LLVM vectorizes it.
    pub fn cycles(&self, of: Loop) -> Option<f64> {
        self.cycles.get(&of.header()).copied()
    }
}

fn innermost(function: Function, analyses: Analyses) -> Vec<Loop> {
    let (mut open, mut found) = (analyses.loops(function).top_level(), Vec::new());
    while let Some(next) = open.pop() {
        found.extend(next.children().is_empty().then_some(next));
        open.extend(next.children());
    }
    found
}

/// The cycles for one iteration of the source, if this is a vector loop.
fn vector_cycles(of: Loop, machine: &Machine) -> Option<f64> {
    let counter = of.latch()?.terminator()?.condition()?.operands().next()?;
    let step = counter.operands().nth(1)?.as_int().filter(|&step| step > 1)?;
    let mut tally = Tally::new(machine);
    let mut is_vector = false;
    for instruction in of.blocks().into_iter().flat_map(Block::instructions) {
        let name = instruction.intrinsic_name().unwrap_or_default();
        let is_write = name.ends_with(".store") || name.ends_with(".scatter");
        let ty = instruction.accessed_type().unwrap_or(instruction.ty());
        let ty = if is_write { instruction.operand(0).ty() } else { ty };
        let lanes = i64::from(ty.lanes().unwrap_or(1));
        is_vector |= lanes > 1;
        let work = match (instruction.opcode()?, name.as_str()) {
            (Opcode::Load, _) => Work::Load,
            (Opcode::Store, _) => Work::Store,
            (Opcode::Br, _) => Work::Integer,
            (Opcode::GetElementPtr, _) => continue,
            (Opcode::InsertElement, _) => {
                tally.add(Work::Shuffle, bytes_of(ty), 1, 1.0);
                continue;
            }
            (Opcode::ShuffleVector, _) => {
                // Each register of the result draws on every register of the source.
                let source =
                    instruction.operand(0).ty().bits() as f64 / 8.0 / machine.vector_bytes as f64;
                tally.add(Work::Shuffle, bytes_of(ty), lanes, (source - 1.0).clamp(1.0, 8.0));
                continue;
            }
            (_, "llvm.masked.load") => Work::MaskedLoad,
            (_, "llvm.masked.store") => Work::MaskedStore,
            (_, "llvm.masked.gather") => Work::Gather,
            (_, "llvm.masked.scatter") => Work::Scatter,
            _ => {
                tally.compute(instruction, lanes, 1.0);
                continue;
            }
        };
        tally.add(work, bytes_of(ty), lanes, 1.0);
    }
    is_vector.then(|| tally.cycles() / step as f64)
}

/// Whether LLVM packs like statements of the body into short vectors. That turns on the target's
/// costs, so it is tried on a copy, unless that would take long.
pub fn is_packed(body: &Body, machine: &Machine) -> bool {
    let (function, analyses) = (body.iteration.function(), body.iteration.analyses);
    let has_like_stores =
        |node| !packed_shares(body, &body.control.instructions(node), machine).is_empty();
    if !body.control.ids().any(has_like_stores) {
        return false;
    }
    if body.control.has_inner_loops() || function.instructions().count() > MOST_TRIED_INSTRUCTIONS {
        return true;
    }
    let temporary = Temporary::copy_of(function, analyses);
    let (copy, bits) = (temporary.function(), (8 * machine.vector_bytes).to_string());
    copy.add_attribute(
        Place::Function,
        copy.context().string_attribute("prefer-vector-width", &bits),
    );
    analyses.run_passes(copy, "slp-vectorizer").expect("the pipeline is valid");
    copy.instructions().any(|it| it.ty().lanes().is_some())
}

/// The scalar code of one block. If it `is_packed`, trees of like statements are priced as vectors.
pub fn scalar_tally<'a>(
    body: &Body,
    node: NodeId,
    machine: &'a Machine,
    is_packed: bool,
) -> Tally<'a> {
    let (instructions, mut tally) = (body.control.instructions(node), Tally::new(machine));
    let shares =
        if is_packed { packed_shares(body, &instructions, machine) } else { HashMap::default() };
    for instruction in instructions {
        let share = shares.get(&instruction).copied().unwrap_or(1.0);
        let bytes = instruction.accessed_type().map_or(8, bytes_of);
        // Most arithmetic on addresses folds into the accesses.
        let is_address =
            |it: Value| it.each_user().all(|user| user.opcode() == Some(Opcode::GetElementPtr));
        match instruction.opcode() {
            Some(Opcode::Load) => tally.add(Work::Load, bytes, 1, share),
            Some(Opcode::Store) => tally.add(Work::Store, bytes, 1, share),
            Some(Opcode::Br) if instruction.condition().is_none() => {}
            Some(Opcode::Br) => tally.add(Work::Integer, 8, 1, 1.0),
            Some(Opcode::GetElementPtr) => {}
            _ if instruction.ty().is_int() && is_address(instruction) => {}
            _ => tally.compute(instruction, 1, share),
        }
    }
    tally
}

/// The share of one instruction that each member of a packed tree costs.
fn packed_shares(body: &Body, instructions: &[Value], machine: &Machine) -> HashMap<Value, f64> {
    let accesses = instructions.iter().flat_map(|&it| body.memory.accesses_of(it));
    let mut stores: Vec<_> = accesses.filter(|access| access.is_store).collect();
    stores.sort_by_key(|access| (access.stream, access.offset));
    let mut shares = HashMap::default();
    let runs = stores.chunk_by(|a, b| {
        let [first, second] = [a, b].map(|it| it.instruction.operand(0));
        a.stream == b.stream && a.offset + a.bytes == b.offset && are_alike(first, second, 3)
    });
    for run in runs.filter(|run| run.len() > 1) {
        let lanes = (machine.vector_bytes / run[0].bytes).max(1) as usize;
        let vectors = run.len() / lanes + (run.len() % lanes).count_ones() as usize;
        let mut open: Vec<_> =
            run.windows(2).map(|it| (it[0].instruction, it[1].instruction, 0)).collect();
        let mut seen = HashSet::default();
        while let Some((first, second, depth)) = open.pop() {
            let is_packed =
                first != second && first.is_instruction() && first.opcode() == second.opcode();
            if is_packed && depth < PACKING_DEPTH && seen.insert((first, second)) {
                shares.extend([first, second].map(|it| (it, vectors as f64 / run.len() as f64)));
                open.extend(
                    first.operands().zip(second.operands()).map(|(a, b)| (a, b, depth + 1)),
                );
            }
        }
    }
    shares
}

fn are_alike(first: Value, second: Value, depth: u32) -> bool {
    let is_leaf = |it: Value| {
        !it.is_instruction() || it.address().is_some() || it.opcode() == Some(Opcode::Phi)
    };
    let operands = first.operands().zip(second.operands());
    depth == 0
        || first == second
        || (is_leaf(first) && is_leaf(second))
        || (first.opcode() == second.opcode()
            && operands.into_iter().all(|(a, b)| are_alike(a, b, depth - 1)))
}

/// How much faster than scalar code an inner loop gets if its own iterations run in lanes.
pub fn inner_speedup(body: &Body, level: LevelId, machine: &Machine) -> f64 {
    let control = &body.control;
    let nodes = control.subtree(control[level].root);
    let is_reorderable = |phi: Value| {
        !phi.ty().is_float()
            || phi
                .operands()
                .any(|it| it.fast_math().contains(FastMath::REASSOC) || it.address().is_some())
    };
    if nodes.iter().any(|&it| control[it].inner.is_some())
        || body.counters.0[level.0].is_none()
        || !control[nodes[0]].block.phis().all(is_reorderable)
    {
        return 1.0;
    }
    let inside =
        body.memory.accesses.iter().filter(|it| it.node.is_some_and(|node| nodes.contains(&node)));
    let inside: Vec<_> = inside.collect();
    let mut speedup =
        (machine.vector_bytes / inside.iter().map(|it| it.bytes).max().unwrap_or(8)) as f64;
    for access in &inside {
        let stream = &body.memory[access.stream];
        let slope = stream.position.linear_in(Atom::Counter(level)).map(|(slope, _)| slope);
        let step = slope.as_ref().and_then(|slope| slope.as_constant()).map(i64::abs);
        let meets = |other: &&crate::analysis::Access| {
            let theirs = &body.memory[other.stream];
            let apart = &(&theirs.position - &stream.position) + (other.offset - access.offset);
            theirs.array == stream.array
                && slope.iter().any(|slope| [-2, -1, 1, 2].iter().any(|&it| slope * it == apart))
        };
        match step {
            _ if access.is_store && inside.iter().any(meets) => return 1.0,
            _ if body.memory.array_of(access.stream).stride.is_none() => speedup = speedup.min(1.5),
            Some(step) if step <= access.bytes => {}
            // Records have to be shuffled, and whole rows gathered.
            Some(step) if step <= heddle_machine::LINE_BYTES => speedup = speedup.min(2.0),
            _ => speedup = 1.0,
        }
    }
    speedup
}
