//! Finds which statements of a loop's body are copies of which.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use heddle_scop::{Access, ArrayId, Node, Operation, Scop, Statement, StatementId, ValueId};

use super::map_work;
use crate::graph;

/// The place of a statement among its copies.
#[derive(Clone, Copy)]
pub struct Copy {
    /// The first of them.
    pub of: StatementId,
    pub number: i64,
}

/// For each statement of `scop` its place, if all of `body` comes in chains of `factor` copies.
/// Each copy may have temporaries of its own.
pub fn find(
    scop: &Scop,
    body: Range<usize>,
    depth: usize,
    factor: i64,
) -> Option<Vec<Option<Copy>>> {
    let mut matcher = Matcher { scop, nodes: HashMap::new(), next_temporary: BTreeMap::new() };
    let step = |statement| map_work(scop, statement, |f| f.clone() + f.slope(depth) / factor);
    let statements = &scop.statements[body.clone()];
    let stepped: Vec<Statement> = statements.iter().map(step).collect();
    let moves = |index: &usize| stepped[*index] != statements[*index];
    let (moving, resting): (Vec<usize>, Vec<usize>) = (0..body.len()).partition(moves);

    // Only statements whose subscripts move can tell which temporary follows which.
    let mut next = vec![None; body.len()];
    for (group, may_learn) in [(&moving, true), (&resting, false)] {
        for &index in group {
            next[index] = group.iter().copied().find(|&other| {
                other != index && matcher.matches(&stepped[index], &statements[other], may_learn)
            });
        }
    }

    let mut copies = vec![None; scop.statements.len()];
    for first in (0..body.len()).filter(|&index| !next.contains(&Some(index))) {
        let chain = std::iter::successors(Some(first), |&index| next[index]);
        let chain: Vec<usize> = chain.take(factor as usize + 1).collect();
        if chain.len() != factor as usize {
            return None;
        }
        for (index, number) in chain.into_iter().zip(0..) {
            let copy = Copy { of: StatementId(body.start + first), number };
            copies[body.start + index].replace(copy).is_none().then_some(())?;
        }
    }
    (copies[body].iter().all(Option::is_some) && are_temporaries_private(scop, &copies, depth))
        .then_some(copies)
}

/// Whether each temporary of the body has one access, with an element for each iteration, and
/// belongs to one copy. The copies can then share the first one's.
fn are_temporaries_private(scop: &Scop, copies: &[Option<Copy>], depth: usize) -> bool {
    let uses = scop.statements.iter().zip(copies).flat_map(|(statement, copy)| {
        temporaries(scop, statement).map(move |access| (access, copy.map(|copy| copy.number)))
    });
    let uses: Vec<(&Access, Option<i64>)> = uses.collect();
    uses.iter().filter(|(_, number)| number.is_some()).all(|own| {
        graph::counters_in(own.0).any(|counter| counter == depth)
            && uses.iter().all(|other| other.0.array != own.0.array || other == own)
    })
}

fn temporaries<'a>(scop: &'a Scop, statement: &'a Statement) -> impl Iterator<Item = &'a Access> {
    statement.accesses().filter(|access| scop[access.array].is_temporary())
}

struct Matcher<'a> {
    scop: &'a Scop,
    /// One number for each distinct computation.
    nodes: HashMap<Node, ValueId>,
    /// The temporary that the next copy has in place of each.
    next_temporary: BTreeMap<ArrayId, ArrayId>,
}

impl Matcher<'_> {
    /// Whether `theirs` is `ours` with the next copy's temporaries.
    fn matches(&mut self, ours: &Statement, theirs: &Statement, may_learn: bool) -> bool {
        let outline = |it: &Statement| (it.values.iter().len(), it.stores.len());
        if (&ours.loops, &ours.domain, outline(ours))
            != (&theirs.loops, &theirs.domain, outline(theirs))
        {
            return false;
        }
        let mut next = self.next_temporary.clone();
        for (own, other) in temporaries(self.scop, ours).zip(temporaries(self.scop, theirs)) {
            if may_learn && !next.values().any(|&taken| taken == other.array) {
                next.entry(own.array).or_insert(other.array);
            }
        }
        if !temporaries(self.scop, ours).all(|own| next.contains_key(&own.array)) {
            return false;
        }
        let renamed = graph::map_accesses(ours, |access| Access {
            array: next.get(&access.array).copied().unwrap_or(access.array),
            ..access.clone()
        });
        let is_match = self.effects(&renamed) == self.effects(theirs);
        if is_match {
            self.next_temporary = next;
        }
        is_match
    }

    /// What a statement stores and calls, in a form that the order of operands does not change.
    fn effects(&mut self, statement: &Statement) -> Vec<(Option<Access>, Vec<ValueId>)> {
        let mut ids: Vec<ValueId> = Vec::new();
        for (_, node) in statement.values.iter() {
            let mut node = node.clone();
            node.operands.iter_mut().chain(&mut node.when).for_each(|id| *id = ids[id.0]);
            match &mut node.operation {
                Operation::Read(access) => *access = access.renumbered(&ids),
                Operation::Intrinsic(name) if name == "llvm.fma" || name == "llvm.fmuladd" => {
                    node.operands[..2].sort()
                }
                operation if graph::commutes(operation) => node.operands.sort(),
                _ => {}
            }
            let fresh = ValueId(self.nodes.len());
            ids.push(*self.nodes.entry(node).or_insert(fresh));
        }
        let stores = statement.stores.iter().map(|store| {
            let inputs = [store.value].into_iter().chain(store.when).map(|id| ids[id.0]);
            (Some(store.access.renumbered(&ids)), inputs.collect())
        });
        let calls = graph::errno_calls(self.scop, &statement.values);
        stores.chain([(None, calls.into_iter().map(|id| ids[id.0]).collect())]).collect()
    }
}
