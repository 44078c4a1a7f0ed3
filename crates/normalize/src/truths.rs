//! Truth values and selections, each in one spelling.
//!
//! Conditions combine through `Select`, which shields its result from poison in the other arm.
//! Every rule here evaluates a condition only where its input did.

use std::collections::BTreeSet;

use heddle_scop::{Binary, FastMath, Node, Operation, Type, ValueId, Values};

use crate::graph::constant;

/// A table of truth has two to this power of rows.
const MOST_ATOMS: usize = 8;

pub fn truth(values: &Values, id: ValueId) -> Option<bool> {
    match values[id] {
        Node { operation: Operation::Constant(bits), ty: Type::BOOL, .. } => Some(bits != 0),
        _ => None,
    }
}

pub fn not(values: &mut Values, condition: ValueId) -> ValueId {
    let arms = [0, 1].map(|bits| constant(values, bits, Type::BOOL));
    select(values, condition, arms, FastMath::default())
}

pub fn or(values: &mut Values, first: ValueId, second: ValueId) -> ValueId {
    let arms = [constant(values, 1, Type::BOOL), second];
    select(values, first, arms, FastMath::default())
}

/// `condition` without a negation, and `arms` in the order that then selects the same.
pub fn positive<T>(values: &Values, condition: ValueId, [a, b]: [T; 2]) -> (ValueId, [T; 2]) {
    match selection(values, condition) {
        Some((inner, arms)) if arms.map(|arm| truth(values, arm)) == [Some(false), Some(true)] => {
            (inner, [b, a])
        }
        _ => (condition, [a, b]),
    }
}

/// The condition and arms of a `Select`.
pub fn selection(values: &Values, id: ValueId) -> Option<(ValueId, [ValueId; 2])> {
    match (&values[id].operation, values[id].operands.as_slice()) {
        (Operation::Select, &[condition, then, otherwise]) => Some((condition, [then, otherwise])),
        _ => None,
    }
}

/// The first of `arms` where `condition` holds, and otherwise the second.
pub fn select(
    values: &mut Values,
    condition: ValueId,
    arms: [ValueId; 2],
    fast_math: FastMath,
) -> ValueId {
    let (condition, arms) = positive(values, condition, arms);
    if let Some(holds) = truth(values, condition) {
        return arms[usize::from(!holds)];
    }
    let [then, otherwise] = [0, 1].map(|side| decided(values, arms[side], condition, side));
    match (truth(values, then), truth(values, otherwise)) {
        (Some(true), Some(false)) => condition,
        _ if then == otherwise => then,
        _ => {
            let node = Node::new(Operation::Select, &[condition, then, otherwise], values[then].ty);
            values.add(Node { fast_math, ..node })
        }
    }
}

/// What `value` is on one `side` of `condition`, if it selects on that condition or on another
/// that does.
fn decided(values: &mut Values, value: ValueId, condition: ValueId, side: usize) -> ValueId {
    match selection(values, value) {
        Some((inner, arms)) if inner == condition => arms[side],
        Some((inner, arms)) => match selection(values, inner) {
            Some((innermost, tests)) if innermost == condition => {
                select(values, tests[side], arms, values[value].fast_math)
            }
            _ => value,
        },
        None => value,
    }
}

/// Whether `condition` holds whatever the comparisons in it give.
pub fn always_holds(values: &Values, condition: ValueId) -> bool {
    let is_logic = |id: ValueId| {
        use Binary::{And, Or, Xor};
        let operation = &values[id].operation;
        matches!(operation, Operation::Select | Operation::Binary(And | Or | Xor))
    };
    let (mut nodes, mut pending) = (BTreeSet::new(), vec![condition]);
    while let Some(id) = pending.pop() {
        if nodes.insert(id) && is_logic(id) {
            pending.extend(&values[id].operands);
        }
    }
    let is_atom = |id: &&ValueId| !is_logic(**id) && truth(values, **id).is_none();
    let atoms: Vec<&ValueId> = nodes.iter().filter(is_atom).collect();
    let holds = |row: usize| {
        let mut known = vec![false; condition.0 + 1];
        for id in &nodes {
            let operand = |index: usize| known[values[*id].operands[index].0];
            known[id.0] = match values[*id].operation {
                Operation::Select => operand(if operand(0) { 1 } else { 2 }),
                Operation::Binary(Binary::And) => operand(0) && operand(1),
                Operation::Binary(Binary::Or) => operand(0) || operand(1),
                Operation::Binary(Binary::Xor) => operand(0) != operand(1),
                _ => match atoms.binary_search(&id) {
                    Ok(place) => row >> place & 1 == 1,
                    Err(_) => truth(values, *id) == Some(true),
                },
            };
        }
        known[condition.0]
    };
    atoms.len() <= MOST_ATOMS && (0..1 << atoms.len()).all(holds)
}
