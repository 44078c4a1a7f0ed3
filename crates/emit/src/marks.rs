//! What generated code tells LLVM: which loops are parallel or finished, and what cannot alias.

use std::collections::BTreeMap;

use heddle_llvm::{Context, Metadata, Value};
use heddle_scop::{ArrayId, Scop};

use crate::generator::Generator;
use crate::program::{Layout, Program, Unrolling};

/// The guard has shown that a written array overlaps nothing else, so each gets a scope.
pub(crate) struct AliasScopes {
    written: BTreeMap<ArrayId, Metadata>,
}

impl AliasScopes {
    pub fn new(context: Context, scop: &Scop, program: &Program) -> Self {
        let domain = context.self_referential_node(&[]);
        let of_user =
            scop.array_ids().filter(|&id| scop.is_written(id) && !scop[id].is_temporary());
        let buffers =
            program.scratch.iter().filter(|(_, layout)| matches!(layout, Layout::Buffer(_)));
        let arrays = of_user.chain(buffers.map(|(&id, _)| id));
        Self { written: arrays.map(|id| (id, context.self_referential_node(&[domain]))).collect() }
    }
}

impl Generator<'_> {
    /// Marks an access to `array`, or to a row table if `None`, and returns it.
    pub fn mark_access(&self, access: Value, array: Option<ArrayId>) -> Value {
        let written = &self.unit.scopes.written;
        if let Some(&own) = array.and_then(|array| written.get(&array)) {
            access.set_metadata("alias.scope", Some(self.context.node(&[own])));
        }
        let others = written.iter().filter(|(id, _)| Some(**id) != array).map(|(_, scope)| *scope);
        access.set_metadata("noalias", Some(self.context.node(&others.collect::<Vec<_>>())));
        self.mark_group(access)
    }

    /// Lists all the parallel loops around an instruction that touches memory, and returns it.
    pub fn mark_group(&self, access: Value) -> Value {
        let groups = match self.groups[..] {
            [] => None,
            [only] => Some(only),
            _ => Some(self.context.node(&self.groups)),
        };
        access.set_metadata("llvm.access.group", groups);
        access
    }

    pub fn mark_loop(&self, latch: Value, unrolling: Unrolling, group: Option<Metadata>) {
        let property = |name: &str, operand: Option<Metadata>| {
            let operands: Vec<Metadata> =
                [self.context.metadata_string(name)].into_iter().chain(operand).collect();
            self.context.node(&operands)
        };
        let mut properties = vec![property("llvm.loop.mustprogress", None)];
        let one = self.context.int_type(32).const_int(1).as_metadata();
        match unrolling {
            Unrolling::Free => {}
            Unrolling::OneVector => {
                properties.push(property("llvm.loop.interleave.count", Some(one)))
            }
            Unrolling::None => properties.push(property("llvm.loop.isvectorized", Some(one))),
        }
        if unrolling != Unrolling::Free {
            properties.push(property("llvm.loop.unroll.disable", None));
        }
        properties.extend(group.map(|group| property("llvm.loop.parallel_accesses", Some(group))));
        latch.set_metadata("llvm.loop", Some(self.context.self_referential_node(&properties)));
    }
}
