//! Parts a running value from the work that makes its terms.
//!
//! In `u[j][i], change = new, max(change, |new - u[j][i]|)` the running maximum ties all instances
//! into one chain. With the term stored in a temporary, only a second, cheap statement is in that
//! chain, and it takes the same terms in the same order.

use std::collections::BTreeSet;

use heddle_isl::{Context, Error};
use heddle_scop::{Operation, Scop, Statement, Store, ValueId};

use crate::graph::{self, CHEAP};

/// More terms than this cost more in memory traffic than the order can gain.
const MOST_TERMS: usize = 4;

/// `scop` with running values in statements of their own; `None` if none holds up other work.
pub fn detach(_: &Context, scop: &Scop) -> Result<Option<Scop>, Error> {
    let mut variant = scop.clone();
    for index in (0..scop.statements.len()).rev() {
        if let Some(chain) = Chain::of(scop, &scop.statements[index]) {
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
        // With an element for each row, the rows are independent as they are.
        let outer = statement.depth().saturating_sub(2);
        let (running, others): (Vec<Store>, Vec<Store>) =
            statement.stores.iter().cloned().partition(|store| {
                graph::counters_in(&store.access).all(|depth| depth < outer)
                    && store.access.computed_subscripts().next().is_none()
            });
        let values = &statement.values;
        let is_running = |array| running.iter().any(|store| store.access.array == array);
        let mut chain = BTreeSet::new();
        for (id, node) in values.iter() {
            if matches!(&node.operation, Operation::Read(access) if is_running(access.array))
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
        let is_apart = others.iter().all(|store| {
            !is_running(store.access.array)
                && graph::store_inputs(store).all(|input| !chain.contains(&input))
        });
        let has_no_call = chain.iter().all(|&id| !graph::sets_errno(scop, &values[id]));
        let pays = statement.depth() > 0
            && !chain.is_empty()
            && (1..=MOST_TERMS).contains(&terms.len())
            && (is_costly || !others.is_empty());
        let has_no_effect = statement.writes().all(|write| !graph::is_effect(scop, write));
        let terms = terms.into_iter().collect();
        (pays && is_apart && has_no_call && has_no_effect).then_some(Self {
            running,
            others,
            terms,
        })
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
