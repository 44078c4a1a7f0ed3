//! Which legal promotions are worth making when nobody asked for them.
//!
//! Once `if (c) x = f(x)` stores nothing, LLVM turns the branch into a select, and every iteration
//! then waits for `f`. Where `c` is seldom true that is several times slower, unless `f` takes one
//! cycle or the loop is vectorized. Even then every iteration computes the term that `f` adds.

use heddle_llvm::{Analyses, FastMath, Opcode, Value};

use super::body::Body;
use super::legality::{Initial, Promotion};
use crate::cfg::{block_of, is_local};
use crate::privacy::{is_annotated, is_fresh_allocation};

/// A location that only a tag can make private has been asked for.
pub fn is_worthwhile(promotion: &Promotion, body: &Body, analyses: Analyses) -> bool {
    let object = promotion.candidate.location.start.base.underlying_object();
    let may_be_inferred =
        (object.is_global_variable() && is_local(object) && !is_annotated(object))
            || object.opcode() == Some(Opcode::Alloca)
            || is_fresh_allocation(object, analyses);
    !may_be_inferred
        || always_stores(promotion, body, analyses)
        || is_reduction(promotion, body) && has_cheap_terms(promotion, body, analyses)
}

fn always_stores(promotion: &Promotion, body: &Body, analyses: Analyses) -> bool {
    let dominators = analyses.dominators(body.within.header().function());
    body.within.latch().is_some_and(|latch| {
        accesses(promotion, Opcode::Store).all(|store| dominators.dominates(block_of(store), latch))
    })
}

/// Whether the loop uses the old value only to add to it, or the like.
fn is_reduction(promotion: &Promotion, body: &Body) -> bool {
    let stored: Vec<Value> =
        accesses(promotion, Opcode::Store).map(|store| store.operand(0)).collect();
    let twin = match promotion.initial {
        Initial::Like(phi) => Some(phi),
        Initial::Loaded => None,
    };
    let accumulates = |user: Value| match user.opcode() {
        Some(Opcode::Add | Opcode::Sub | Opcode::And | Opcode::Or | Opcode::Xor) => true,
        Some(Opcode::FAdd | Opcode::FSub) => user.fast_math().contains(FastMath::REASSOC),
        _ => false,
    };
    let mut users = accesses(promotion, Opcode::Load).chain(twin).flat_map(Value::each_user);
    stored.len() <= MAX_STORES
        && users.all(|user| {
            body.within.is_invariant(user)
                || user.opcode() == Some(Opcode::Phi)
                || (accumulates(user) && stored.contains(&user))
        })
}

/// Whether computing the terms in every iteration costs no more than branching around them.
fn has_cheap_terms(promotion: &Promotion, body: &Body, analyses: Analyses) -> bool {
    let dominators = analyses.dominators(body.within.header().function());
    let is_skippable = |value: Value| {
        let latch = body.within.latch();
        !body.within.is_invariant(value)
            && latch.is_none_or(|latch| !dominators.dominates(block_of(value), latch))
    };
    let mut open: Vec<Value> = accesses(promotion, Opcode::Store).map(|it| it.operand(0)).collect();
    let (mut seen, mut operations) = (Vec::new(), 0);
    while let Some(value) = open.pop().filter(|_| operations <= MAX_TERM_OPERATIONS) {
        if is_skippable(value) && !seen.contains(&value) {
            seen.push(value);
            operations += operations_in(value);
            open.extend(value.operands().filter(|_| value.opcode() != Some(Opcode::Load)));
        }
    }
    operations <= MAX_TERM_OPERATIONS
}

/// The simple vector instructions that it is worth.
fn operations_in(instruction: Value) -> usize {
    use Opcode::{Call, FDiv, Load, Mul, Phi, SDiv, SExt, SRem, UDiv, URem, ZExt};
    match instruction.opcode() {
        Some(Load | Phi | SExt | ZExt) => 0,
        // Few processors multiply 64-bit lanes in one step.
        Some(Mul) if instruction.ty().bits() == 64 => 4,
        Some(Call) if instruction.intrinsic_name().is_some() => 2,
        Some(Call | FDiv | SDiv | SRem | UDiv | URem) => MAX_TERM_OPERATIONS + 1,
        _ => 1,
    }
}

/// A skipped iteration takes about a cycle, in which three vector ports do this much on two lanes.
const MAX_TERM_OPERATIONS: usize = 6;

/// A chain of more updates than this is slow even if each is quick.
const MAX_STORES: usize = 4;

fn accesses(promotion: &Promotion, opcode: Opcode) -> impl Iterator<Item = Value> {
    promotion
        .candidate
        .accesses
        .iter()
        .copied()
        .filter(move |access| access.opcode() == Some(opcode))
}
