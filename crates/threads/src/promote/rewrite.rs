//! Carries out promotions. Each location moves to a new stack slot for the length of its loop, and
//! LLVM's SSA updater then turns the slots into registers.

use std::collections::{HashMap, HashSet};

use heddle_llvm::{Block, Builder, Function, IntPredicate, Opcode, Value};

use super::body::Body;
use super::legality::{Initial, Promotion};
use crate::cfg::{block_of, terminator_of};
use crate::privacy::add_tag;

/// The promotions of one loop. Its edges are named by their jumps, which survive the splitting of blocks.
pub struct Plan {
    header: Block,
    blocks: HashSet<Block>,
    entries: Vec<Value>,
    /// A jump, and the index of its successor.
    exits: Vec<(Value, usize)>,
    promotions: Vec<Promotion>,
}

/// Where a promoted location is kept.
struct Slots {
    address: Value,
    value: Value,
    /// Whether the loop has stored.
    flag: Option<Value>,
}

impl Plan {
    pub fn new(body: &Body, promotions: Vec<Promotion>) -> Self {
        let mut exits = Vec::new();
        for block in body.within.blocks() {
            let leaving = block
                .successors()
                .into_iter()
                .enumerate()
                .filter(|&(_, target)| !body.within.contains(target));
            exits.extend(leaving.map(|(index, _)| (terminator_of(block), index)));
        }
        Self {
            header: body.within.header(),
            blocks: body.within.blocks().into_iter().collect(),
            entries: body.entries.iter().copied().map(terminator_of).collect(),
            exits,
            promotions,
        }
    }
}

pub fn apply(function: Function, plans: &[Plan]) {
    // Where one loop's exit is the next one's entry, the edge is split for the load first, so that
    // the store lands before it.
    let slots: Vec<Vec<Slots>> = plans.iter().map(|plan| enter(function, plan)).collect();
    for (plan, slots) in plans.iter().zip(&slots) {
        leave(plan, slots);
    }
    for slots in slots.into_iter().flatten() {
        slots.value.promote_slot();
        slots.flag.into_iter().for_each(Value::promote_slot);
    }
}

/// Fills the slots before the loop, and points the loop's accesses at them.
fn enter(function: Function, plan: &Plan) -> Vec<Slots> {
    let sources: Vec<Block> = plan.entries.iter().copied().map(block_of).collect();
    let preheader = match sources[..] {
        [only] if only.successors().len() == 1 => only,
        _ => plan.header.merge_edges_from(&sources, ".preheader"),
    };
    let byte = function.context().int_type(8);
    let new_slot = |ty, name| {
        Builder::before(function.entry().instructions().next().expect("a block is not empty"))
            .alloca(ty)
            .named(name)
    };
    let before = Builder::before(terminator_of(preheader));
    let fill = |promotion: &Promotion| {
        let store = promotion.candidate.store;
        let ty = store.operand(0).ty();
        let slots = Slots {
            address: hoist(store.operand(1), plan, &before),
            value: new_slot(ty, "promoted"),
            flag: promotion.is_flagged.then(|| new_slot(byte, "stored")),
        };
        let initial = match promotion.initial {
            Initial::Loaded => before
                .load(ty, slots.address, promotion.alignment)
                .with_unordered_atomic(store.is_atomic()),
            Initial::Like(phi) => {
                phi.incoming()
                    .into_iter()
                    .find(|&(_, from)| from == preheader)
                    .expect("a phi has a value for each edge")
                    .0
            }
        };
        before.store(initial, slots.value, 1);
        if let Some(flag) = slots.flag {
            before.store(byte.const_int(0), flag, 1);
        }
        for &access in &promotion.candidate.accesses {
            let is_store = access.opcode() == Some(Opcode::Store);
            access.set_operand(usize::from(is_store), slots.value);
            if let Some(flag) = slots.flag.filter(|_| is_store) {
                // The vectorizer knows an `or` as a reduction, and a plain assignment only sometimes.
                let here = Builder::before(access);
                here.store(
                    here.binary(Opcode::Or, here.load(byte, flag, 1), byte.const_int(1)),
                    flag,
                    1,
                );
            }
        }
        slots
    };
    plan.promotions.iter().map(fill).collect()
}

/// Stores the slots back on every edge out of the loop.
fn leave(plan: &Plan, slots: &[Slots]) {
    let (mut targets, mut sources) = (Vec::new(), HashMap::<Block, Vec<Block>>::new());
    for &(jump, index) in &plan.exits {
        let target = jump.successor(index);
        let known = sources.entry(target).or_default();
        targets.extend(known.is_empty().then_some(target));
        known.push(block_of(jump));
    }
    for target in targets {
        let end = terminator_of(target.merge_edges_from(&sources[&target], ".promoted"));
        for (promotion, slots) in plan.promotions.iter().zip(slots) {
            let original = promotion.candidate.store;
            let after = Builder::before(end);
            after.set_location(original.location());
            let value = after.load(original.operand(0).ty(), slots.value, 1);
            if let Some(flag) = slots.flag {
                let flag = after.load(end.context().int_type(8), flag, 1);
                after.move_before(end.insert_if_before(after.icmp(
                    IntPredicate::Ne,
                    flag,
                    flag.ty().null(),
                )));
            }
            let store = after
                .store(value, slots.address, promotion.alignment)
                .with_unordered_atomic(original.is_atomic());
            if promotion.is_private {
                add_tag(store);
            }
        }
    }
}

/// Computes before the loop an invariant value that the loop computes for itself.
fn hoist(value: Value, plan: &Plan, before: &Builder) -> Value {
    if !value.block().is_some_and(|block| plan.blocks.contains(&block)) {
        return value;
    }
    let operands: Vec<Value> =
        value.operands().map(|operand| hoist(operand, plan, before)).collect();
    let copy = before.copy(value);
    for (index, operand) in operands.into_iter().enumerate() {
        copy.set_operand(index, operand);
    }
    copy
}
