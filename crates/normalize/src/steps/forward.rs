//! Replaces the read of a temporary by an element of memory, or an expression, of equal value.
//!
//! This undoes hoisting, promotion of an element to a register, values carried from one
//! iteration to the next, and store-to-load forwarding. The writes that a read sees only suggest
//! replacements; one is taken if the prover shows it equal in every instance.

use heddle_isl::Error;
use heddle_scop::{
    Access, Affine, ArrayId, Node, Operation, Scop, Statement, StatementId, ValueId, Values,
};

use super::live_ranges::readers;
use crate::analysis::{Claim, FIRST_UNKNOWN, Point, Prover};
use crate::graph::{self, CHEAP, Copier};
use crate::truths;

/// How many copies of copies may lie between a read and the value that replaces it.
const LONGEST_CHAIN: usize = 8;
const MOST_CANDIDATES: usize = 12;

pub fn forward(prover: &Prover, scop: &mut Scop) -> Result<bool, Error> {
    let mut changed = false;
    for id in scop.statement_ids() {
        let mut statement = scop[id].clone();
        let mut replacements = Vec::new();
        for (read, access) in scop[id].reads() {
            if graph::is_scalar_temporary(scop, access) {
                let equal =
                    replacement(prover, scop, id, &mut statement.values, read, access.array)?;
                replacements.extend(equal.map(|equal| (read, equal)));
            }
        }
        // A replacement that reads a replaced temporary keeps that read until the next round.
        let mut values = statement.values.clone();
        let mut copier = Copier::new(&scop[id].values, &mut values, None);
        replacements.iter().for_each(|&(read, equal)| copier.bind(read, equal));
        if !replacements.is_empty() {
            let calls = graph::errno_calls(scop, &scop[id].values);
            let calls: Vec<ValueId> = calls.into_iter().map(|call| copier.value(call)).collect();
            let stores = statement.stores.iter().filter_map(|store| copier.store(store)).collect();
            scop[id] =
                graph::extract(scop, &Statement { values, stores, ..statement }, &calls, &[]);
            changed = true;
        }
    }
    Ok(changed)
}

/// Adds to `values` something that equals `read`, if there is such a thing.
fn replacement(
    prover: &Prover,
    scop: &Scop,
    reader: StatementId,
    values: &mut Values,
    read: ValueId,
    temporary: ArrayId,
) -> Result<Option<ValueId>, Error> {
    let mut search =
        Search { prover, scop, reader, temporary, values, elements: vec![], expressions: vec![] };
    search.follow(&Point::own(scop, reader), temporary, 0)?;
    // Memory comes first: it costs no work, and it is what the source said.
    let mut candidates = search.elements;
    candidates.extend(search.expressions);
    for right in candidates.into_iter().take(MOST_CANDIDATES) {
        if prover.proves(scop, &Claim { statement: reader, values, left: read, right })? {
            return Ok(Some(right));
        }
    }
    Ok(None)
}

struct Search<'a> {
    prover: &'a Prover<'a>,
    scop: &'a Scop,
    reader: StatementId,
    temporary: ArrayId,
    values: &'a mut Values,
    elements: Vec<ValueId>,
    expressions: Vec<ValueId>,
}

impl Search<'_> {
    /// Collects what the writes that `holder` shows at `at` suggest.
    fn follow(&mut self, at: &Point, holder: ArrayId, links: usize) -> Result<(), Error> {
        let scop = self.scop;
        let mut sources =
            self.prover.sources(scop, at.statement, &graph::scalar(holder))?.unwrap_or_default();
        // What an earlier iteration left has the general form; the first iteration is a special case.
        sources.sort_by_key(|source| source.writer.as_ref().map(|w| std::cmp::Reverse(w.tied)));
        for source in sources {
            let Some(writer) = source.at(self.prover, at).writer else { continue };
            let statement = &scop[writer.point.statement];
            let value = statement.stores[writer.store].value;
            self.suggest_elements(&writer.point, value, holder);
            self.suggest_expression(&writer.point, value);
            if let Some(copied) = graph::plain_read(&statement.values, value)
                && graph::is_scalar_temporary(scop, copied)
                && copied.array != holder
                && links < LONGEST_CHAIN
                && self.elements.len() + self.expressions.len() < MOST_CANDIDATES
            {
                self.follow(&writer.point, copied.array, links + 1)?;
            }
        }
        Ok(())
    }

    /// The elements that receive `value`, in its statement or as a copy of `holder`.
    fn suggest_elements(&mut self, at: &Point, value: ValueId, holder: ArrayId) {
        let (scop, writer) = (self.scop, &self.scop[at.statement]);
        let node = &writer.values[value];
        for (id, _, store) in graph::all_stores(scop) {
            let is_update = |when| {
                let (when, [side, _]) = truths::positive(&writer.values, when, [0, 1]);
                truths::selection(&writer.values, value)
                    .is_some_and(|(condition, arms)| (condition, arms[side]) == (when, store.value))
            };
            let is_stored =
                id == at.statement && (store.value == value || store.when.is_some_and(is_update));
            let is_copy =
                graph::plain_read(&scop[id].values, store.value) == Some(&graph::scalar(holder));
            let shared = scop[id].shared_depth(writer);
            if (is_stored || is_copy)
                && graph::is_known_element(scop, &store.access)
                && graph::counters_in(&store.access).all(|depth| depth < shared)
            {
                let element = at.element(&store.access);
                if is_nameable(&element)
                    && !matches!(node.operation, Operation::Constant(_) | Operation::Input(_))
                {
                    let read = graph::read(self.values, &element, node.ty);
                    push_new(&mut self.elements, read);
                }
            }
        }
    }

    fn suggest_expression(&mut self, at: &Point, value: ValueId) {
        let (scop, writer) = (self.scop, &self.scop[at.statement]);
        let needed = graph::needed(&writer.values, [value], &[]);
        let nodes = || needed.iter().map(|&id| &writer.values[id]);
        let is_usable = |node: &Node| match &node.operation {
            Operation::Read(access) => {
                access.array != self.temporary && is_nameable(&at.element(access))
            }
            Operation::Index(position) => is_known(&at.evaluate(position)),
            _ => !graph::sets_errno(scop, node),
        };
        // Integer work on counters alone is the arithmetic of a subscript or a condition.
        let is_addressing = nodes().all(|node| {
            !node.ty.is_floating()
                && !matches!(node.operation, Operation::Read(_) | Operation::Call { .. })
        });
        let is_cheap = is_addressing || nodes().map(graph::cost).sum::<usize>() <= CHEAP;
        let moves = writer.stores.len() == 1
            && writer.stores[0].access.array == self.temporary
            && writer.loops.starts_with(&scop[self.reader].loops)
            && readers(scop, self.temporary) == [self.reader];
        if nodes().all(is_usable) && (is_cheap || moves) {
            let copy = Copier::new(&writer.values, self.values, Some(&at.counters)).value(value);
            let is_element = graph::plain_read(self.values, copy)
                .is_some_and(|a| graph::is_known_element(scop, a));
            push_new(if is_element { &mut self.elements } else { &mut self.expressions }, copy);
        }
    }
}

fn push_new(list: &mut Vec<ValueId>, value: ValueId) {
    if !list.contains(&value) {
        list.push(value);
    }
}

fn is_known(function: &Affine) -> bool {
    function.counters().all(|counter| counter < FIRST_UNKNOWN)
}

/// Whether the reader's counters determine every affine function in `access`.
fn is_nameable(access: &Access) -> bool {
    let known = std::cell::Cell::new(true);
    access.map_affine(&|function| {
        known.set(known.get() && is_known(function));
        function.clone()
    });
    known.get()
}
