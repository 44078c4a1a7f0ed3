//! Turns affine conditions into constraints.
//!
//! A comparison that the domain decides is a constant. Where a statement does nothing unless a
//! comparison has one outcome, its other instances can go: `s = j < i ? s + x : s` is `s += x`
//! for `j < i`.

use heddle_isl::Error;
use heddle_scop::{
    Access, Affine, Comparison, FastMath, Node, Operation, Polyhedron, Scop, Statement, Store,
    Type, ValueId, Values,
};

use super::domains;
use crate::analysis::Prover;
use crate::{graph, truths};

/// Counters and parameters stay below 2^48, so a few terms with smaller factors cannot wrap.
const LARGEST_FACTOR: u64 = 1 << 10;

/// Returns whether it found such a comparison.
pub fn absorb(prover: &Prover, scop: &mut Scop) -> Result<bool, Error> {
    let mut changed = false;
    'statements: for mut statement in std::mem::take(&mut scop.statements) {
        while let Some(simpler) = absorb_one(prover, scop, &statement)? {
            changed = true;
            let Some(domain) = domains::simplest(prover, &scop.context, &simpler.domain)? else {
                continue 'statements;
            };
            statement = Statement { domain, ..simpler };
        }
        if !does_nothing(scop, &statement) {
            scop.statements.push(statement);
        }
    }
    Ok(changed)
}

/// Rewrites `if (c) t = v` as `t = c ? v : t`, and makes every read of a temporary
/// unconditional. A scalar temporary may always be read and written.
pub fn make_temporary_stores_certain(scop: &mut Scop) {
    for id in scop.statement_ids() {
        let mut statement = scop[id].clone();
        let mut replacements = Vec::new();
        for (read, access) in scop[id].reads() {
            if graph::is_scalar_temporary(scop, access) {
                let ty = statement.values[read].ty;
                replacements.push((read, graph::read(&mut statement.values, access, ty)));
            }
        }
        for mut store in std::mem::take(&mut statement.stores) {
            if graph::is_scalar_temporary(scop, &store.access) {
                let ty = statement.values[store.value].ty;
                let before = match statement.stores.iter().position(|s| s.access == store.access) {
                    Some(earlier) => statement.stores.remove(earlier).value,
                    None => graph::read(&mut statement.values, &store.access, ty),
                };
                store.value = graph::after_store(&mut statement.values, &store, before);
                store.when = None;
            }
            statement.stores.push(store);
        }
        scop[id] = graph::rewrite(scop, &statement, &replacements);
    }
}

/// Joins a statement's conditional stores to one element: `if (c) x = a; else x = b` becomes
/// `x = c ? a : b`.
pub fn join_stores(prover: &Prover, scop: &mut Scop) -> Result<(), Error> {
    for id in scop.statement_ids() {
        if scop[id].stores.iter().all(|store| store.when.is_none()) {
            continue;
        }
        let (mut values, mut stores) = (scop[id].values.clone(), Vec::<Store>::new());
        for mut store in scop[id].stores.clone() {
            let mut overwritten = None;
            for (index, earlier) in stores.iter().enumerate() {
                if prover.may_overlap(&scop.instances(id), &earlier.access, &store.access)? {
                    overwritten = (earlier.access == store.access).then_some(index);
                }
            }
            if let (Some(index), Some(when)) = (overwritten, store.when) {
                let earlier = stores.remove(index);
                let arms = [store.value, earlier.value];
                store.value = truths::select(&mut values, when, arms, FastMath::default());
                store.when = earlier.when.map(|first| truths::or(&mut values, first, when));
            }
            store.when = store.when.filter(|&when| !truths::always_holds(&values, when));
            stores.push(store);
        }
        scop[id] = graph::rewrite(scop, &Statement { values, stores, ..scop[id].clone() }, &[]);
    }
    Ok(())
}

/// The affine comparisons of a statement, each with the constraints of one of its outcomes.
pub fn tests(
    prover: &Prover,
    region: &Polyhedron,
    values: &Values,
) -> Result<Vec<(ValueId, Vec<Affine>)>, Error> {
    let mut tests = Vec::new();
    for (id, node) in values.iter() {
        let Operation::Compare(comparison) = node.operation else { continue };
        let operand = |index: usize| exact(prover, region, values, node.operands[index]);
        let (Some(left), Some(right)) = (operand(0)?, operand(1)?) else { continue };
        let [holds, fails] =
            [true, false].map(|holds| outcome(prover, region, comparison, holds, &left, &right));
        tests.extend(holds?.or(fails?).map(|constraints| (id, constraints)));
    }
    Ok(tests)
}

/// Makes a read unconditional where its statement touches the element in any case.
pub fn make_safe_reads_certain(scop: &mut Scop) {
    for id in scop.statement_ids() {
        let mut statement = scop[id].clone();
        let reads = scop[id].reads().filter_map(|(id, _)| graph::plain_read(&statement.values, id));
        let stores = statement.stores.iter().filter(|store| store.when.is_none());
        let certain: Vec<Access> =
            reads.chain(stores.map(|store| &store.access)).cloned().collect();
        let mut replacements = Vec::new();
        for (read, access) in scop[id].reads() {
            let Node { ty, when, .. } = statement.values[read];
            if when.is_some() && certain.contains(access) {
                replacements.push((read, graph::read(&mut statement.values, access, ty)));
            }
        }
        if !replacements.is_empty() {
            scop[id] = graph::rewrite(scop, &statement, &replacements);
        }
    }
}

fn absorb_one(
    prover: &Prover,
    scop: &Scop,
    statement: &Statement,
) -> Result<Option<Statement>, Error> {
    let region = Polyhedron::new(statement.domain.iter().chain(&scop.context).cloned());
    for (id, node) in statement.values.iter() {
        let Operation::Compare(comparison) = node.operation else { continue };
        let operand =
            |index: usize| exact(prover, &region, &statement.values, node.operands[index]);
        let (Some(left), Some(right)) = (operand(0)?, operand(1)?) else { continue };
        for holds in [true, false] {
            let Some(constraints) = outcome(prover, &region, comparison, holds, &left, &right)?
            else {
                continue;
            };
            let otherwise = assuming(scop, statement, id, !holds);
            if prover.is_empty(&region.and(constraints.clone()))? {
                return Ok(Some(otherwise));
            }
            if does_nothing(scop, &otherwise) || prover.implies_all(&region, &constraints)? {
                let domain = [statement.domain.clone(), constraints].concat();
                return Ok(Some(Statement { domain, ..assuming(scop, statement, id, holds) }));
            }
        }
    }
    Ok(None)
}

fn assuming(scop: &Scop, statement: &Statement, comparison: ValueId, holds: bool) -> Statement {
    let mut statement = statement.clone();
    let truth = graph::constant(&mut statement.values, holds.into(), Type::BOOL);
    graph::rewrite(scop, &statement, &[(comparison, truth)])
}

pub fn does_nothing(scop: &Scop, statement: &Statement) -> bool {
    statement.stores.iter().all(|store| graph::is_self_copy(scop, statement, store))
        && graph::errno_calls(scop, &statement.values).is_empty()
}

/// An integer value, read as signed, if it is an affine function that never wraps.
fn exact(
    prover: &Prover,
    region: &Polyhedron,
    values: &Values,
    id: ValueId,
) -> Result<Option<Affine>, Error> {
    let Type::Integer(bits) = values[id].ty else { return Ok(None) };
    let function = match &values[id].operation {
        Operation::Constant(number) => Affine::constant(values[id].ty.signed(*number)),
        Operation::Index(function) => function.clone(),
        _ => return Ok(None),
    };
    let is_modest = function.offset().unsigned_abs() < 1 << 48
        && function.terms().all(|(_, factor)| factor.unsigned_abs() <= LARGEST_FACTOR);
    let fits = |limit: i64| [function.clone() + limit, -function.clone() + (limit - 1)];
    let is_exact =
        is_modest && (bits == 64 || prover.implies_all(region, &fits(1 << (bits - 1)))?);
    Ok(is_exact.then_some(function))
}

/// Constraints that hold exactly where the comparison has the truth `holds`, if that is convex.
fn outcome(
    prover: &Prover,
    region: &Polyhedron,
    comparison: Comparison,
    holds: bool,
    left: &Affine,
    right: &Affine,
) -> Result<Option<Vec<Affine>>, Error> {
    use Comparison::*;
    let (small, large, strict) = match (comparison, holds) {
        (Eq, true) | (Ne, false) => {
            return Ok(Some(vec![left.clone() - right.clone(), right.clone() - left.clone()]));
        }
        (Eq, false) | (Ne, true) => {
            for excess in [left.clone() - right.clone(), right.clone() - left.clone()] {
                if prover.implies(region, &excess)? {
                    return Ok(Some(vec![excess - 1]));
                }
            }
            return Ok(None);
        }
        (Slt | Ult, true) | (Sge | Uge, false) => (left, right, 1),
        (Sle | Ule, true) | (Sgt | Ugt, false) => (left, right, 0),
        (Sgt | Ugt, true) | (Sle | Ule, false) => (right, left, 1),
        (Sge | Uge, true) | (Slt | Ult, false) => (right, left, 0),
        _ => return Ok(None),
    };
    let ordered = large.clone() - small.clone() - strict;
    Ok(match comparison {
        Ult | Ule | Ugt | Uge => {
            prover.implies(region, large)?.then(|| vec![small.clone(), ordered])
        }
        _ => Some(vec![ordered]),
    })
}
