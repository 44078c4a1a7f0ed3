//! Lets a loop step over the iterations in which a test of parity leaves it nothing to do.
//!
//! `for j { if ((i + j) % 2 == 0) S(j) }` becomes `for k { S(2*k - i) }`. The instances that do
//! something keep their order, and the dependences now show that one colour never reads itself.

use heddle_isl::Error;
use heddle_scop::{Affine, Binary, Operation, Scop, Statement, ValueId, Values};

use super::{conditions, domains};
use crate::analysis::Prover;
use crate::graph;

/// Returns whether there was such a loop.
pub fn step_over(prover: &Prover, scop: &mut Scop) -> Result<bool, Error> {
    for index in 0..scop.statements.len() {
        let values = &scop.statements[index].values;
        let counts = values.iter().filter_map(|(id, _)| count_of(values, id).cloned());
        for count in &counts.collect::<Vec<_>>() {
            let Some(depth) = count.counters().rfind(|&it| count.slope(it) % 2 != 0) else {
                continue;
            };
            let body = graph::loop_body(scop, index, depth);
            let mut sides = Vec::new();
            for parity in [0, 1] {
                let statements = scop.statements[body.clone()].iter();
                let known = statements.map(|it| with_parity(scop, it, count, parity));
                let mut side = Scop { statements: known.collect(), ..scop.clone() };
                conditions::absorb(prover, &mut side)?;
                sides.push(side.statements);
            }
            let Some(idle) = sides.iter().position(Vec::is_empty) else { continue };
            let counter = Affine::counter(depth);
            let rest = count.clone() - counter.clone() * count.slope(depth);
            if rest.counters().any(|other| other > depth) {
                continue;
            }
            let visited = counter * 2 + rest + (1 - idle as i64);
            let stepped =
                |other| if other == depth { visited.clone() } else { Affine::counter(other) };
            let busy = sides[1 - idle].iter().map(|it| it.map_affine(&|f| f.map_counters(stepped)));
            scop.statements.splice(body, busy.collect::<Vec<_>>());
            domains::simplify(prover, scop)?;
            return Ok(true);
        }
    }
    Ok(false)
}

/// The function that the value `id` is the lowest bit of.
fn count_of(values: &Values, id: ValueId) -> Option<&Affine> {
    let (Operation::Binary(Binary::And), &[count, mask]) =
        (&values[id].operation, &values[id].operands[..])
    else {
        return None;
    };
    match (&values[count].operation, &values[mask].operation) {
        (Operation::Index(count), Operation::Constant(1)) => Some(count),
        _ => None,
    }
}

/// `statement` where `count` has this parity.
fn with_parity(scop: &Scop, statement: &Statement, count: &Affine, parity: u64) -> Statement {
    let (mut known, mut replacements) = (statement.clone(), Vec::new());
    let mut constants = std::collections::BTreeMap::new();
    for (id, node) in statement.values.iter() {
        let constant = |operand: &ValueId| match statement.values[*operand].operation {
            Operation::Constant(bits) => Some(bits),
            _ => constants.get(operand).copied(),
        };
        let operands: Option<Vec<u64>> = node.operands.iter().map(constant).collect();
        let bits = match (&node.operation, operands.as_deref()) {
            _ if count_of(&statement.values, id) == Some(count) => parity,
            (Operation::Binary(Binary::Add), Some(&[a, b])) => a.wrapping_add(b),
            (Operation::Binary(Binary::Mul), Some(&[a, b])) => a.wrapping_mul(b),
            _ => continue,
        };
        let bits = bits & u64::MAX >> (64 - 8 * node.ty.bytes());
        constants.insert(id, bits);
        replacements.push((id, graph::constant(&mut known.values, bits, node.ty)));
    }
    graph::rewrite(scop, &known, &replacements)
}
