//! Typed indices into the tables of a `Scop`.

use std::ops::{Index, IndexMut};

use crate::{Array, Function, Input, Loop, Parameter, Scop, Statement};

macro_rules! table_index {
    ($(#[$doc:meta])* $id:ident => $table:ident: $entry:ty) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $id(pub usize);

        impl Index<$id> for Scop {
            type Output = $entry;
            fn index(&self, id: $id) -> &$entry {
                &self.$table[id.0]
            }
        }

        impl IndexMut<$id> for Scop {
            fn index_mut(&mut self, id: $id) -> &mut $entry {
                &mut self.$table[id.0]
            }
        }
    };
}

table_index!(/** Names a [`Parameter`]. */ ParameterId => parameters: Parameter);
table_index!(/** Names an [`Input`]. */ InputId => inputs: Input);
table_index!(/** Names a [`Function`]. */ FunctionId => functions: Function);
table_index!(/** Names an [`Array`]. */ ArrayId => arrays: Array);
table_index!(/** Names a [`Loop`]. */ LoopId => loops: Loop);
table_index!(/** Names a [`Statement`]. */ StatementId => statements: Statement);

/// Names a node among the [`crate::Values`] of one statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ValueId(pub usize);
