//! Parts a running value from the work that makes its terms.
//!
//! In `u[j][i], change = new, max(change, |new - u[j][i]|)` the running maximum ties all instances
//! into one chain. With the term stored in a temporary, only a second, cheap statement is in that
//! chain, and it takes the same terms in the same order.

use std::collections::BTreeSet;

use heddle_isl::{Context, Error};
use heddle_scop::{Access, Operation, Scop, Statement, StatementId, Store, ValueId};

use crate::analysis::Prover;
use crate::graph::{self, CHEAP};

/// More terms than this cost more in memory traffic than the order can gain.
const MOST_TERMS: usize = 4;

/// `scop` with running values in statements of their own; `None` if none holds up other work.
pub fn detach(isl: &Context, scop: &Scop) -> Result<Option<Scop>, Error> {
    let (prover, mut variant) = (&Prover::new(isl), scop.clone());
    for index in (0..scop.statements.len()).rev() {
        if let Some(chain) = Chain::of(scop, &scop.statements[index])
            && chain.is_apart(prover, scop, StatementId(index))?
        {
            let parts = chain.statements(&mut variant, &scop.statements[index]);
            variant.statements.splice(index..=index, parts);
        }
    }
    Ok((variant.arrays.len() > scop.arrays.len()).then_some(variant))
}

struct Chain {
    /// The stores of running values.
    running: Vec<Store>,
    others: Vec<Store>,
    /// What the running stores need of the rest.
    terms: Vec<ValueId>,
}

impl Chain {
    fn of(scop: &Scop, statement: &Statement) -> Option<Self> {
        // Rows with an element each are independent as they are, unless they also write elsewhere.
        let inner = statement.depth().saturating_sub(1);
        let moves = |write| graph::counters_in(write).any(|depth| depth == inner);
        let outer = if statement.writes().any(moves) { inner } else { inner.saturating_sub(1) };
        let (running, others): (Vec<Store>, Vec<Store>) =
            statement.stores.iter().cloned().partition(|store| {
                graph::counters_in(&store.access).all(|depth| depth < outer)
                    && store.access.computed_subscripts().next().is_none()
            });
        let values = &statement.values;
        let is_running = |access: &Access| running.iter().any(|store| store.access == *access);
        let mut chain = BTreeSet::new();
        for (id, node) in values.iter() {
            if matches!(&node.operation, Operation::Read(access) if is_running(access))
                || node.inputs().any(|input| chain.contains(&input))
            {
                chain.insert(id);
            }
        }
        let inputs = chain.iter().flat_map(|&id| values[id].inputs());
        let mut terms: BTreeSet<ValueId> =
            inputs.chain(running.iter().flat_map(graph::store_inputs)).collect();
        terms.retain(|id| {
            use Operation::{Constant, Index, Input};
            !chain.contains(id)
                && !matches!(values[*id].operation, Constant(_) | Input(_) | Index(_))
        });
        let work = graph::needed(values, terms.iter().copied(), &[]);
        let is_costly = work.iter().map(|&id| graph::cost(&values[id])).sum::<usize>() > 2 * CHEAP;
        let is_unused = others.iter().flat_map(graph::store_inputs).all(|id| !chain.contains(&id));
        let has_no_call = chain.iter().all(|&id| !graph::sets_errno(scop, &values[id]));
        let pays = statement.depth() > 0
            && !chain.is_empty()
            && (1..=MOST_TERMS).contains(&terms.len())
            && (is_costly || !others.is_empty());
        let has_no_effect = statement.writes().all(|write| !graph::is_effect(scop, write));
        let terms = terms.into_iter().collect();
        (pays && is_unused && has_no_call && has_no_effect).then_some(Self {
            running,
            others,
            terms,
        })
    }

    /// Whether no other access of an instance can reach one of its running values.
    fn is_apart(&self, prover: &Prover, scop: &Scop, id: StatementId) -> Result<bool, Error> {
        for store in &self.running {
            for other in scop[id].accesses().filter(|&other| *other != store.access) {
                if prover.may_overlap(&scop.instances(id), &store.access, other)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    fn statements(self, scop: &mut Scop, statement: &Statement) -> [Statement; 2] {
        let model = self.running[0].access.array;
        let mut work = Statement { stores: self.others, ..statement.clone() };
        let mut chain = Statement { stores: self.running, ..statement.clone() };
        let mut read_back = Vec::new();
        for value in self.terms {
            let ty = statement.values[value].ty;
            let access = graph::new_temporary(scop, (model, "term"), ty, 0..statement.depth());
            read_back.push((value, graph::read(&mut chain.values, &access, ty)));
            work.stores.push(Store { access, value, when: None });
        }
        [graph::rewrite(scop, &work, &[]), graph::extract(scop, &chain, &[], &read_back)]
    }
}
