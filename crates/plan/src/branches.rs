//! The conditions that the source probably branches on, and the work that they let it skip.
//!
//! Skipped work costs the original nothing, while a plan masks it and pays in full.

use heddle_scop::{
    Binary, Comparison, Node, Operation, Scop, Statement, StatementId, Store, ValueId,
};

/// A condition without which its statement skips some work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Branch {
    pub statement: StatementId,
    pub condition: ValueId,
}

/// What is left of a statement where some of its conditions fail.
pub(crate) struct Remains<'a> {
    /// By node.
    pub is_computed: Vec<bool>,
    pub stores: Vec<&'a Store>,
}

impl Branch {
    pub fn all(scop: &Scop) -> Vec<Self> {
        let mut all = Vec::new();
        for id in scop.statement_ids() {
            let statement = &scop[id];
            let of_nodes = statement.values.iter().filter_map(|(_, node)| match node.operation {
                Operation::Call { rare: true, .. } => None,
                Operation::Select if spares_slow_work(statement, node) => Some(node.operands[0]),
                _ => node.when.filter(|&when| !tests_edge(statement, when)),
            });
            for condition in statement.stores.iter().filter_map(|store| store.when).chain(of_nodes)
            {
                let branch = Self { statement: id, condition };
                all.extend((!all.contains(&branch)).then_some(branch));
            }
        }
        all
    }

    /// Whether the guard can try the condition before the nest has run.
    pub fn can_be_sampled(&self, scop: &Scop) -> bool {
        let values = &scop[self.statement].values;
        values.closure(self.condition).into_iter().all(|id| match &values[id].operation {
            Operation::Read(access) => {
                !scop[access.array].is_temporary() && access.computed_subscripts().next().is_none()
            }
            Operation::Call { .. } => false,
            Operation::Binary(Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem) => {
                matches!(values[values[id].operands[1]].operation, Operation::Constant(_))
            }
            _ => true,
        })
    }
}

impl<'a> Remains<'a> {
    pub fn of(statement: &'a Statement, fails: impl Fn(ValueId) -> bool) -> Self {
        // What uses a skipped value is skipped too, up to the choice that has another at hand.
        let mut is_skipped: Vec<bool> = Vec::new();
        for (_, node) in statement.values.iter() {
            let skipped = |id: ValueId| is_skipped[id.0];
            is_skipped.push(match (&node.operation, &node.operands[..]) {
                (Operation::Select, &[test, yes, no]) => {
                    skipped(test) || skipped(no) && (skipped(yes) || fails(test))
                }
                _ => node.when.is_some_and(&fails) || node.inputs().any(skipped),
            });
        }
        let passed_on = |node: &Node| match (&node.operation, &node.operands[..]) {
            (Operation::Select, &[test, yes, no]) if fails(test) || is_skipped[yes.0] => Some(no),
            (Operation::Select, &[_, yes, no]) if is_skipped[no.0] => Some(yes),
            _ => None,
        };
        let changes = |store: &&Store| {
            let keeps = passed_on(&statement.values[store.value]).is_some_and(|old| {
                matches!(&statement.values[old].operation, Operation::Read(it) if *it == store.access)
            });
            !(keeps || is_skipped[store.value.0] || store.when.is_some_and(&fails))
        };
        let stores: Vec<&Store> = statement.stores.iter().filter(changes).collect();

        let mut is_computed = vec![false; is_skipped.len()];
        for store in &stores {
            let roots = store.when.into_iter().chain(store.access.computed_subscripts());
            roots.chain([store.value]).for_each(|id| is_computed[id.0] = true);
        }
        for (id, node) in statement.values.iter().rev() {
            let is_root = fails(id) || matches!(node.operation, Operation::Call { .. });
            is_computed[id.0] = (is_computed[id.0] || is_root) && !is_skipped[id.0];
            match passed_on(node) {
                _ if !is_computed[id.0] => {}
                Some(value) => {
                    [node.operands[0], value].iter().for_each(|it| is_computed[it.0] = true)
                }
                None => node.inputs().for_each(|input| is_computed[input.0] = true),
            }
        }
        Self { is_computed, stores }
    }
}

/// Whether only the first of a choice's two values needs a division or a function.
fn spares_slow_work(statement: &Statement, choice: &Node) -> bool {
    let [test, yes, no] = [0, 1, 2].map(|at| statement.values.closure(choice.operands[at]));
    let mut own = yes.iter().filter(|id| !test.contains(id) && !no.contains(id));
    own.any(|&id| match &statement.values[id].operation {
        Operation::Binary(operator) => matches!(operator, Binary::FDiv | Binary::FRem),
        Operation::Intrinsic(name) => {
            ["sqrt", "exp", "log", "sin", "cos", "pow"].iter().any(|slow| name.contains(slow))
        }
        _ => false,
    })
}

/// Whether a condition only compares counters with limits, as the padding of an image does. A read
/// under such a test happens nearly everywhere.
fn tests_edge(statement: &Statement, condition: ValueId) -> bool {
    statement.values.closure(condition).into_iter().all(|id| match statement.values[id].operation {
        Operation::Compare(comparison) => comparison != Comparison::Eq,
        Operation::Binary(operator) => matches!(operator, Binary::And | Binary::Or | Binary::Xor),
        Operation::Index(_) | Operation::Constant(_) | Operation::Select => true,
        _ => false,
    })
}
