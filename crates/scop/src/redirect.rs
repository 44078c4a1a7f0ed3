//! Pointing the accesses of a statement at other elements.

use crate::{Access, Node, Operation, Statement, Store, Subscript, ValueId, Values};

impl Statement {
    /// The same statement with `accesses` in place of those of [`Statement::accesses`]. Reads
    /// that become equal become one.
    pub fn with_accesses(&self, accesses: impl IntoIterator<Item = Access>) -> Statement {
        let mut accesses = accesses.into_iter();
        let mut next = |copies: &[ValueId]| {
            let mut access = accesses.next().expect("an access for each read and store");
            for subscript in &mut access.subscripts {
                if let Subscript::Computed { value, .. } = subscript {
                    *value = copies[value.0];
                }
            }
            access
        };
        let (mut values, mut copies) = (Values::default(), Vec::new());
        for (_, node) in self.values.iter() {
            let operation = match &node.operation {
                Operation::Read(_) => Operation::Read(next(&copies)),
                other => other.clone(),
            };
            let operands = node.operands.iter().map(|operand| copies[operand.0]).collect();
            let when = node.when.map(|when| copies[when.0]);
            copies.push(values.add(Node { operation, operands, when, ..*node }));
        }
        let stores = self.stores.iter().map(|store| Store {
            access: next(&copies),
            value: copies[store.value.0],
            when: store.when.map(|when| copies[when.0]),
        });
        Statement { values, stores: stores.collect(), ..self.clone() }
    }
}
