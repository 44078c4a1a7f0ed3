//! Updates whose terms may be regrouped and reordered.

use heddle_scop::{Access, Binary, Node, Operation, Scop, Statement, Type};

use crate::graph;

/// The operator by which `statement` updates `element`, if nothing else sees the running value.
pub fn operator(scop: &Scop, statement: &Statement, element: &Access) -> Option<Node> {
    let values = &statement.values;
    let mut is_running: Vec<bool> = Vec::new();
    let mut operators = Vec::new();
    for (_, node) in values.iter() {
        let running: Vec<usize> =
            node.inputs().enumerate().filter(|(_, id)| is_running[id.0]).map(|(n, _)| n).collect();
        match (&node.operation, running.as_slice()) {
            (_, []) | (Operation::Select, [1, 2]) => {}
            (_, &[place]) => operators.push(step(node, place)?),
            _ => return None,
        }
        is_running.push(!running.is_empty() || node.operation == Operation::Read(element.clone()));
    }
    for store in &statement.stores {
        let is_update = store.access == *element;
        // Memory that the loop may never write must not get the combining store.
        let may_combine = store.when.is_none() || scop[element.array].is_temporary();
        let seen = graph::store_inputs(store).map(|id| is_running[id.0]).enumerate();
        if !seen.into_iter().all(|(n, running)| running == (is_update && n == 0))
            || is_update && !may_combine
        {
            return None;
        }
    }
    operators.dedup();
    let [operator] = operators.try_into().ok()?;
    statement.writes().any(|write| write == element).then_some(operator)
}

/// The operator that `node` applies to its operand at `place`, if the terms may be regrouped.
fn step(node: &Node, place: usize) -> Option<Node> {
    use Binary::{Add, And, FAdd, FMul, FSub, Mul, Or, Sub, Xor};
    let operation = match (&node.operation, place) {
        (Operation::Binary(Add | Mul | And | Or | Xor | FAdd | FMul), _) => node.operation.clone(),
        (Operation::Binary(Sub), 0) => Operation::Binary(Add),
        (Operation::Binary(FSub), 0) => Operation::Binary(FAdd),
        (Operation::Intrinsic(name), 2) if name == "llvm.fmuladd" => Operation::Binary(FAdd),
        (Operation::Intrinsic(name), _) if name.contains("min") || name.contains("max") => {
            node.operation.clone()
        }
        _ => return None,
    };
    let may_regroup = !node.ty.is_floating() || node.fast_math.allows_reassociation();
    may_regroup.then(|| Node { operation, operands: Vec::new(), ..node.clone() })
}

/// The bits that leave the other operand as it is.
pub fn identity(operator: &Node) -> Option<u64> {
    let ty = operator.ty;
    let (ones, sign) = (ty.truncate(u64::MAX), ty.truncate(u64::MAX) / 2 + 1);
    // Under these flags a NaN or an infinity would be poison, and no term is one.
    let largest = if ty == Type::Float { f32::MAX.into() } else { f64::MAX };
    let bound = |sign: f64| match operator.fast_math {
        flags if !flags.excludes_nans() => ty.round(f64::NAN),
        flags if !flags.excludes_infinities() => ty.round(sign * f64::INFINITY),
        _ => ty.round(sign * largest),
    };
    Some(match &operator.operation {
        Operation::Binary(Binary::Add | Binary::Or | Binary::Xor) => 0,
        Operation::Binary(Binary::Mul) => 1,
        Operation::Binary(Binary::And) => ones,
        Operation::Binary(Binary::FAdd) => ty.round(-0.0),
        Operation::Binary(Binary::FMul) => ty.round(1.0),
        Operation::Intrinsic(name) => match name.as_str() {
            "llvm.umax" => 0,
            "llvm.umin" => ones,
            "llvm.smax" => sign,
            "llvm.smin" => sign - 1,
            "llvm.maxnum" => bound(-1.0),
            "llvm.minnum" => bound(1.0),
            _ => return None,
        },
        _ => return None,
    })
}
