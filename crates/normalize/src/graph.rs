//! Copying, pruning and weighing the values of statements.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use heddle_scop::{
    Access, Affine, Array, ArrayId, Binary, Errno, FastMath, Node, Operation, Scop, Statement,
    Storage, Store, Subscript, Type, ValueId, Values,
};

use crate::truths::{self, truth};

/// The most work, in additions, that is worth repeating to be rid of a temporary.
pub const CHEAP: usize = 4;

/// Copies values, with all that they need, from one graph to another.
pub struct Copier<'a> {
    from: &'a Values,
    to: &'a mut Values,
    /// What stands for each counter of `from`; `None` keeps them.
    counters: Option<&'a [Affine]>,
    /// Values of `from` that give way to others of `from`.
    replacements: BTreeMap<ValueId, ValueId>,
    copies: BTreeMap<ValueId, ValueId>,
}

impl<'a> Copier<'a> {
    pub fn new(from: &'a Values, to: &'a mut Values, counters: Option<&'a [Affine]>) -> Self {
        Self { from, to, counters, replacements: BTreeMap::new(), copies: BTreeMap::new() }
    }

    /// Lets `copy`, which the target already holds, stand for `original`.
    pub fn bind(&mut self, original: ValueId, copy: ValueId) {
        self.copies.insert(original, copy);
    }

    pub fn value(&mut self, id: ValueId) -> ValueId {
        let id = self.replacements.get(&id).copied().unwrap_or(id);
        if let Some(&copy) = self.copies.get(&id) {
            return copy;
        }
        let node = &self.from[id];
        let when = node.when.map(|when| self.value(when));
        let operands = node.operands.iter().map(|&operand| self.value(operand)).collect();
        let operation = match (&node.operation, self.counters) {
            (Operation::Read(access), _) => Operation::Read(self.access(access)),
            (Operation::Index(position), Some(counters)) => {
                Operation::Index(position.map_counters(|depth| counters[depth].clone()))
            }
            (other, _) => other.clone(),
        };
        let copy = add_folded(self.to, Node { operation, operands, when, ..*node });
        self.copies.insert(id, copy);
        copy
    }

    pub fn access(&mut self, access: &Access) -> Access {
        let mut copy = match self.counters {
            Some(counters) => access.map_affine(&|f| f.map_counters(|d| counters[d].clone())),
            None => access.clone(),
        };
        for subscript in &mut copy.subscripts {
            if let Subscript::Computed { value, .. } = subscript {
                *value = self.value(*value);
            }
        }
        copy
    }

    /// `None` for a store that never happens.
    pub fn store(&mut self, store: &Store) -> Option<Store> {
        let when = store.when.map(|when| self.value(when));
        let when = match when.and_then(|when| truth(self.to, when)) {
            Some(false) => return None,
            Some(true) => None,
            None => when,
        };
        Some(Store { value: self.value(store.value), access: self.access(&store.access), when })
    }
}

/// `statement` with each value of `replacements` giving way to its partner, with constant
/// conditions folded, and without the nodes that nothing needs.
pub fn rewrite(
    scop: &Scop,
    statement: &Statement,
    replacements: &[(ValueId, ValueId)],
) -> Statement {
    extract(scop, statement, &errno_calls(scop, &statement.values), replacements)
}

/// As [`rewrite`], but of the calls that feed no store it keeps only `calls`.
pub fn extract(
    scop: &Scop,
    statement: &Statement,
    calls: &[ValueId],
    replacements: &[(ValueId, ValueId)],
) -> Statement {
    let mut values = Values::default();
    let mut copier = Copier::new(&statement.values, &mut values, None);
    copier.replacements.extend(replacements.iter().copied());
    // Calls go first, so that they keep their order.
    for &call in calls {
        copier.value(call);
    }
    let stores = statement.stores.iter().filter_map(|store| copier.store(store)).collect();
    let (loops, domain) = (statement.loops.clone(), statement.domain.clone());
    let copy = Statement { loops, domain, values, stores, line: statement.line };
    let roots = copy.stores.iter().flat_map(store_inputs).chain(errno_calls(scop, &copy.values));
    let is_tidy = needed(&copy.values, roots, &[]).len() == copy.values.iter().len();
    if is_tidy { copy } else { rewrite(scop, &copy, &[]) }
}

/// `statement` with `change` applied to every access.
pub fn map_accesses(statement: &Statement, change: impl Fn(&Access) -> Access) -> Statement {
    statement.with_accesses(statement.accesses().map(change))
}

/// Makes every access to the scalar `temporary` one to `element`.
pub fn relocate(scop: &mut Scop, temporary: ArrayId, element: &Access) {
    for statement in &mut scop.statements {
        if statement.accesses().any(|access| access.array == temporary) {
            let moved =
                |access: &Access| if access.array == temporary { element } else { access }.clone();
            *statement = map_accesses(statement, moved);
        }
    }
}

fn add_folded(values: &mut Values, mut node: Node) -> ValueId {
    match node.when.and_then(|when| truth(values, when)) {
        Some(true) => node.when = None,
        Some(false) => return constant(values, 0, node.ty),
        None => {}
    }
    match (&node.operation, node.operands.as_slice()) {
        (Operation::Index(position), _) => match position.as_constant() {
            Some(number) => constant(values, node.ty.truncate(number as u64), node.ty),
            None => values.add(node),
        },
        (Operation::Select, &[condition, then, otherwise]) => {
            truths::select(values, condition, [then, otherwise], node.fast_math)
        }
        (&Operation::Binary(operator), &[left, right]) => {
            match (operator, truth(values, left), truth(values, right)) {
                (Binary::Xor, Some(left), Some(right)) => {
                    constant(values, (left != right).into(), node.ty)
                }
                (Binary::Xor, None, Some(true)) => truths::not(values, left),
                (Binary::And, Some(true), _) | (Binary::Or, Some(false), _) => right,
                (Binary::And, _, Some(true)) | (Binary::Or, _, Some(false)) => left,
                (Binary::And | Binary::Or, Some(_), _) => left,
                (Binary::And | Binary::Or, _, Some(_)) => right,
                _ => values.add(node),
            }
        }
        _ => values.add(node),
    }
}

pub fn constant(values: &mut Values, bits: u64, ty: Type) -> ValueId {
    values.add(Node::new(Operation::Constant(bits), &[], ty))
}

pub fn read(values: &mut Values, access: &Access, ty: Type) -> ValueId {
    values.add(Node::new(Operation::Read(access.clone()), &[], ty))
}

/// What an element holds after `store`, given what it held before.
pub fn after_store(values: &mut Values, store: &Store, before: ValueId) -> ValueId {
    let Some(when) = store.when else { return store.value };
    truths::select(values, when, [store.value, before], FastMath::default())
}

/// The element that `id` reads, if it is an unconditional read.
pub fn plain_read(values: &Values, id: ValueId) -> Option<&Access> {
    match &values[id] {
        Node { operation: Operation::Read(access), when: None, .. } => Some(access),
        _ => None,
    }
}

/// Whether `store` writes what its element held when the statement began.
pub fn is_self_copy(scop: &Scop, statement: &Statement, store: &Store) -> bool {
    let node = &statement.values[store.value];
    matches!(&node.operation, Operation::Read(access) if *access == store.access)
        && (node.when.is_none() || node.when == store.when)
        && !is_effect(scop, &store.access)
}

pub fn store_inputs(store: &Store) -> impl Iterator<Item = ValueId> + '_ {
    [store.value].into_iter().chain(store.when).chain(store.access.computed_subscripts())
}

/// `roots` and all that they need, short of the values in `given`.
pub fn needed(
    values: &Values,
    roots: impl IntoIterator<Item = ValueId>,
    given: &[ValueId],
) -> BTreeSet<ValueId> {
    let mut found = BTreeSet::new();
    let mut pending: Vec<ValueId> = roots.into_iter().collect();
    while let Some(id) = pending.pop() {
        if !given.contains(&id) && found.insert(id) {
            pending.extend(values[id].inputs());
        }
    }
    found
}

/// The reads among `nodes`.
pub fn reads_among<'a>(
    statement: &'a Statement,
    nodes: &BTreeSet<ValueId>,
) -> impl Iterator<Item = &'a Access> {
    statement.reads().filter(|(id, _)| nodes.contains(id)).map(|(_, access)| access)
}

/// The calls that must run even if nothing uses their value.
pub fn errno_calls(scop: &Scop, values: &Values) -> Vec<ValueId> {
    values.iter().filter(|(_, node)| sets_errno(scop, node)).map(|(id, _)| id).collect()
}

pub fn sets_errno(scop: &Scop, node: &Node) -> bool {
    matches!(node.operation, Operation::Call { function, .. } if scop[function].errno == Errno::MaySet)
}

/// The work of a node, in additions. Anything slow is more than [`CHEAP`].
pub fn cost(node: &Node) -> usize {
    const QUICK: [&str; 8] = ["fmuladd", "fma", "abs", "min", "max", "copysign", "sat", "fsh"];
    match &node.operation {
        Operation::Constant(_) | Operation::Input(_) | Operation::Index(_) => 0,
        Operation::Read(_) | Operation::Cast(_) | Operation::Negate | Operation::Freeze => 0,
        Operation::Binary(Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem)
        | Operation::Binary(Binary::FDiv | Binary::FRem)
        | Operation::Call { .. } => CHEAP + 1,
        Operation::Intrinsic(name) if !QUICK.iter().any(|quick| name.contains(quick)) => CHEAP + 1,
        _ => 1,
    }
}

pub fn commutes(operation: &Operation) -> bool {
    use Binary::*;
    match operation {
        Operation::Intrinsic(name) => name.contains("min") || name.contains("max"),
        _ => matches!(operation, Operation::Binary(Add | Mul | And | Or | Xor | FAdd | FMul)),
    }
}

pub fn is_scalar_temporary(scop: &Scop, access: &Access) -> bool {
    access.subscripts.is_empty() && scop[access.array].is_temporary()
}

pub fn is_effect(scop: &Scop, access: &Access) -> bool {
    scop[access.array].storage == Storage::Effect
}

/// Whether `access` names an element of memory that its counters alone determine.
pub fn is_known_element(scop: &Scop, access: &Access) -> bool {
    !scop[access.array].is_temporary()
        && !is_effect(scop, access)
        && access.computed_subscripts().next().is_none()
}

/// An element of a new temporary, named after `model`, with these counters as subscripts.
pub fn new_temporary(
    scop: &mut Scop,
    (model, role): (ArrayId, &str),
    ty: Type,
    counters: impl Iterator<Item = usize>,
) -> Access {
    let name = format!("{}.{role}", scop[model].name);
    scop.arrays.push(Array { name, storage: Storage::Temporary(ty), strides: Vec::new() });
    let subscripts = counters.map(|depth| Subscript::Affine(Affine::counter(depth))).collect();
    Access { array: ArrayId(scop.arrays.len() - 1), subscripts }
}

/// The statements of the loop at `depth` around the statement at `index`.
pub fn loop_body(scop: &Scop, index: usize, depth: usize) -> Range<usize> {
    let is_inside = |other: &&Statement| other.shared_depth(&scop.statements[index]) > depth;
    let (before, after) = scop.statements.split_at(index);
    index - before.iter().rev().take_while(is_inside).count()
        ..index + after.iter().take_while(is_inside).count()
}

/// `function` in a nest that has only the `kept` counters.
pub fn renumbered(function: &Affine, kept: &[usize]) -> Affine {
    function.map_counters(|depth| Affine::counter(kept.partition_point(|&d| d < depth)))
}

/// Whether two accesses of one instance plainly name different elements.
pub fn are_apart(a: &Access, b: &Access) -> bool {
    let differ = |pair: (&Subscript, &Subscript)| match pair {
        (Subscript::Affine(a), Subscript::Affine(b)) => {
            (a.clone() - b.clone()).as_constant().is_some_and(|distance| distance != 0)
        }
        _ => false,
    };
    a.array != b.array || a.subscripts.iter().zip(&b.subscripts).any(differ)
}

pub fn scalar(array: ArrayId) -> Access {
    Access { array, subscripts: Vec::new() }
}

/// The depths of the counters in the affine and periodic subscripts of `access`.
pub fn counters_in(access: &Access) -> impl Iterator<Item = usize> + '_ {
    access.counters()
}

/// Every store, with its statement and its index there, in textual order.
pub fn all_stores(scop: &Scop) -> impl Iterator<Item = (heddle_scop::StatementId, usize, &Store)> {
    scop.statement_ids().flat_map(move |id| {
        scop[id].stores.iter().enumerate().map(move |(index, store)| (id, index, store))
    })
}
