//! Rewrites the copy until it has no calls to follow, no exits and no short loops.

use heddle_llvm::{Block, Builder, Function, Loop, Opcode, Value};

use super::admit::{self, Admission, MOST_INSTRUCTIONS};
use super::{Iteration, transfers};
use crate::Obstacle;
use crate::calls::Call;

const FOLD: &str = "sroa,early-cse<memssa>,instsimplify,simplifycfg";
const CANONICAL: &str = "lower-switch,loop-simplify,lcssa";
const UNROLL: &str = "loop-unroll<O2;no-partial;no-runtime;no-peeling;no-upperbound>";
/// Unrolling lays bare the fields of a record, and the elements of a small local array.
const MOST_UNROLLED_TRIPS: u64 = 32;
const DEEPEST_UNROLLING: u32 = 4;
const MOST_UNROLLED_INSTRUCTIONS: u64 = 1_500;

/// Returns whether it inlined any function.
pub fn simplify(
    iteration: &Iteration,
    admission: &mut Admission,
    fuses: bool,
) -> Result<bool, Obstacle> {
    let function = iteration.function();
    let mut has_callees = false;
    loop {
        function.strip_debug_info();
        cut_off_exits(iteration, admission)?;
        let calls = calls_of(function, |call| matches!(call, Call::Defined(_)));
        if calls.is_empty() {
            break;
        }
        has_callees = true;
        if !calls.into_iter().all(Value::inline_callee) {
            return Err(Obstacle::Call);
        }
    }
    drop_hints(function);
    settle_contractions(function, fuses);
    gather_locals(function);
    iteration.run(FOLD);
    if function.instructions().any(|it| it.accessed_type().unwrap_or(it.ty()).lanes().is_some()) {
        // Before LLVM 20 the pass takes no option, and the vectors stay as an obstacle.
        _ = iteration
            .analyses
            .run_passes(function, "scalarizer<load-store>,instcombine<no-verify-fixpoint>");
    }
    let mut is_rewritten = transfers::lower(function)? || has_callees;
    for _ in 0..DEEPEST_UNROLLING {
        if !mark_short_loops(iteration)? {
            break;
        }
        is_rewritten = true;
        iteration.run(&format!("{UNROLL},sccp,{FOLD}"));
    }
    if is_rewritten {
        iteration.run(&format!("{FOLD},dse"));
    }
    drop_hints(function);
    iteration.run(&format!("adce,{CANONICAL}"));
    iteration.end().map(|_| has_callees).ok_or(Obstacle::Control)
}

/// Turns each branch to a block that cannot run in lanes into a call of `stay`.
fn cut_off_exits(iteration: &Iteration, admission: &mut Admission) -> Result<(), Obstacle> {
    let function = iteration.function();
    iteration.run("lower-invoke");
    function.erase_unreachable_blocks();
    iteration.run("lower-switch");
    let blocks: Vec<Block> = function.blocks().collect();
    let excluded = admission.exclude(&blocks, &admit::returns(function));
    if let Some(&obstacle) = excluded.blocks.get(&blocks[0]) {
        return Err(obstacle);
    }
    for block in blocks.iter().filter(|block| !excluded.blocks.contains_key(block)) {
        let jump = block.terminator().expect("a block ends");
        let targets = jump.successors();
        let Some(exit) = targets.iter().position(|it| excluded.blocks.contains_key(it)) else {
            continue;
        };
        let condition = jump.condition().expect("another edge leads on");
        let builder = Builder::before(jump);
        if !is_never_reached(targets[exit]) {
            let stays = if exit == 0 { builder.not(condition) } else { condition };
            iteration.stay_if(&builder, stays);
        }
        builder.br(targets[1 - exit]);
        jump.erase();
    }
    function.erase_unreachable_blocks();
    iteration.analyses.invalidate(function);
    Ok(())
}

fn is_never_reached(block: Block) -> bool {
    let first = block.instructions().find(|it| it.opcode() != Some(Opcode::Phi));
    first.and_then(Value::opcode) == Some(Opcode::Unreachable)
}

fn calls_of(function: Function, is_wanted: impl Fn(Call) -> bool) -> Vec<Value> {
    function.instructions().filter(|&it| it.is_call() && is_wanted(Call::of(it))).collect()
}

fn drop_hints(function: Function) {
    for hint in calls_of(function, |call| call == Call::Hint) {
        if !hint.users().is_empty() {
            hint.replace_all_uses_with(hint.ty().poison());
        }
        hint.erase();
    }
}

/// Spells each `fmuladd` as the given target compiles it. Folding could else round it otherwise,
/// once inlining or unrolling has made its operands constant.
fn settle_contractions(function: Function, fuses: bool) {
    for call in calls_of(function, |call| call == Call::Elementwise("llvm.fmuladd".into())) {
        let (builder, operands) = (Builder::before(call), call.arguments());
        let settled = if fuses {
            builder.intrinsic("llvm.fma", &[call.ty()], &operands)
        } else {
            let product = builder.binary(Opcode::FMul, operands[0], operands[1]);
            builder.binary(Opcode::FAdd, product, operands[2])
        };
        call.replace_all_uses_with(settled);
        call.erase();
    }
}

/// Moves the local variables of constant size to the entry, where LLVM looks for those that fit in registers.
fn gather_locals(function: Function) {
    let first = function.entry().instructions().next().expect("a block ends");
    let locals = function.instructions().filter(|it| it.opcode() == Some(Opcode::Alloca));
    let locals: Vec<Value> =
        locals.filter(|&it| it != first && it.operand(0).is_constant()).collect();
    locals.into_iter().for_each(|local| local.move_in_front_of(first));
}

/// Asks for short innermost loops to be unrolled and for no others, and says whether there are any.
fn mark_short_loops(iteration: &Iteration) -> Result<bool, Obstacle> {
    let (function, analyses) = (iteration.function(), iteration.analyses);
    let mut open = analyses.loops(function).top_level();
    if open.is_empty() {
        return Ok(false);
    }
    let mut size = function.instructions().count() as u64;
    let mut is_any_short = false;
    while let Some(inner) = open.pop() {
        open.extend(inner.children());
        // LLVM reorders the sums of a loop that the user asked to have vectorized.
        if ["enable", "width"]
            .iter()
            .any(|it| has_property(inner, &format!("llvm.loop.vectorize.{it}")))
        {
            return Err(Obstacle::Pragma);
        }
        let count = analyses.evolution(function).back_edge_count(inner);
        let trips = count.and_then(|count| count.value()?.as_bits()?.checked_add(1));
        let guess = trips.or_else(|| guessed_trips(inner)).filter(|&it| it <= MOST_UNROLLED_TRIPS);
        let body: usize = inner.blocks().iter().map(|block| block.instructions().count()).sum();
        let is_short = |trips: &u64| {
            let unrolled = trips * body as u64;
            unrolled <= MOST_UNROLLED_INSTRUCTIONS && size + unrolled <= MOST_INSTRUCTIONS as u64
        };
        let context = function.context();
        let property = match guess.filter(is_short).filter(|_| inner.children().is_empty()) {
            Some(count) => {
                size += count * body as u64;
                is_any_short = true;
                let count = context.int_type(32).const_bits(count).as_metadata();
                vec![context.metadata_string("llvm.loop.unroll.count"), count]
            }
            None => vec![context.metadata_string("llvm.loop.unroll.disable")],
        };
        inner.set_id(context.self_referential_node(&[context.node(&property)]));
    }
    Ok(is_any_short)
}

/// LLVM finds no count where it has threaded `if (j == i) continue` into the exit test. A wrong
/// guess only leaves a loop that is unrolled in part.
fn guessed_trips(of: Loop) -> Option<u64> {
    of.exiting_blocks().into_iter().find_map(|block| {
        let test = block.terminator()?.condition().filter(|it| it.int_predicate().is_some())?;
        let counter =
            Some(test.operand(0)).filter(|&it| of.header().phis().any(|phi| phi == it))?;
        let start = counter.operands().find_map(Value::as_int)?;
        test.operand(1).as_int()?.abs_diff(start).checked_add(1)
    })
}

fn has_property(of: Loop, name: &str) -> bool {
    of.property(name).is_some()
}
