//! The probe that tries a nest's checks of data before the nest runs.
//!
//! It keeps the source's order and reads nothing after its first objection, since a check may be
//! all that keeps the source from the end of an array.

use heddle_isl::{Context, Error};
use heddle_scop::{
    Access, Affine, ArrayId, Comparison, FastMath, Input, InputId, LoopId, Node, Operation, Scop,
    Statement, Storage, Type,
};

use crate::analysis::Prover;
use crate::steps::{dead, domains, forward};
use crate::{graph, truths};

/// The part of the lifted `nest` that decides its stores to the temporary `objection`, which may
/// read no array that the nest writes. It has one more input, the address of that `i64`.
pub fn probe_of_checks(isl: &Context, nest: &Scop, objection: ArrayId) -> Result<Scop, Error> {
    let (prover, mut probe) = (&Prover::new(isl), nest.clone());
    probe.arrays[objection.0].storage = Storage::Flat(InputId(probe.inputs.len()));
    probe.inputs.push(Input { name: "objection".into(), ty: Type::Pointer });
    // No check depends on a call, so none is needed for `errno` either.
    probe.functions.iter_mut().for_each(|function| function.errno = heddle_scop::Errno::Untouched);
    for statement in &mut probe.statements {
        statement.stores.retain(|store| nest[store.access.array].is_temporary());
    }
    domains::simplify(prover, &mut probe)?;
    dead::remove(prover, &mut probe)?;
    forward::forward(prover, &mut probe)?;
    dead::remove(prover, &mut probe)?;
    for id in (0..probe.loops.len()).map(LoopId) {
        stop_repeating(&mut probe, id);
    }
    for id in probe.statement_ids() {
        probe[id] = until_objection(&probe, &probe[id], objection);
    }
    Ok(probe)
}

/// Cuts a loop to its first iteration if all the others try the same again.
fn stop_repeating(probe: &mut Scop, id: LoopId) {
    let depth_in = |statement: &Statement| statement.loops.iter().position(|&it| it == id);
    let inside = probe.statements.iter().filter_map(|it| Some((it, depth_in(it)?)));
    let mut starts = Vec::new();
    for (statement, depth) in inside {
        let bounds = statement.domain.iter().filter(|bound| bound.slope(depth) != 0);
        let bounds_inner_loop = bounds.clone().any(|it| it.counters().any(|other| other > depth));
        let changes = statement.accesses().any(|access| probe[access.array].is_temporary())
            || statement.values.iter().any(|(_, node)| match &node.operation {
                Operation::Read(access) => access.counters().any(|used| used == depth),
                Operation::Index(position) => position.slope(depth) != 0,
                _ => false,
            });
        let lower: Vec<&Affine> = bounds.filter(|bound| bound.slope(depth) > 0).collect();
        match lower[..] {
            [start] if start.slope(depth) == 1 && !bounds_inner_loop && !changes => {
                starts.push(start.clone())
            }
            _ => return,
        }
    }
    if starts.iter().all(|start| *start == starts[0]) {
        let inside = probe.statements.iter_mut().filter(|it| depth_in(it).is_some());
        inside.for_each(|statement| statement.domain.push(starts[0].clone() * -1));
    }
}

/// `statement`, reading memory only while there is no objection.
fn until_objection(probe: &Scop, statement: &Statement, objection: ArrayId) -> Statement {
    let mut values = heddle_scop::Values::default();
    let sides = [
        graph::read(&mut values, &graph::scalar(objection), Type::INDEX),
        graph::constant(&mut values, 0, Type::INDEX),
    ];
    let is_clear = values.add(Node::new(Operation::Compare(Comparison::Eq), &sides, Type::BOOL));
    let never = graph::constant(&mut values, 0, Type::BOOL);
    let if_clear = |values: &mut _, when: Option<_>| {
        Some(when.map_or(is_clear, |when| {
            truths::select(values, is_clear, [when, never], FastMath::default())
        }))
    };
    let mut ids = Vec::new();
    for (_, node) in statement.values.iter() {
        let mut node = node.clone();
        node.operands.iter_mut().chain(&mut node.when).for_each(|id| *id = ids[id.0]);
        if let Operation::Read(access) = &mut node.operation {
            *access = Access::renumbered(access, &ids);
            if !probe[access.array].is_temporary() {
                node.when = if_clear(&mut values, node.when);
            }
        }
        ids.push(values.add(node));
    }
    let mut stores = statement.stores.clone();
    for store in &mut stores {
        store.value = ids[store.value.0];
        store.when = if_clear(&mut values, store.when.map(|when| ids[when.0]));
    }
    graph::rewrite(probe, &Statement { values, stores, ..statement.clone() }, &[])
}
