//! Pairs of statement instances that touch one element, at least one of them writing it.
//!
//! These are memory-based: a pair counts even if another write lies between. An order that
//! keeps all of them gives every read the same write and leaves the same writes last.

use heddle_isl::{Context, Error};

use crate::{Access, Affine, Polyhedron, Scop, Statement, StatementId, Subscript};

/// One convex family of ordered pairs of instances.
#[derive(Clone, Debug)]
pub struct Dependence {
    /// The statement whose instance runs first.
    pub source: StatementId,
    /// The statement whose instance runs later.
    pub sink: StatementId,
    /// What the source touches, in its own counters.
    pub source_access: Access,
    /// What the sink touches, in its own counters.
    pub sink_access: Access,
    /// Which of the two write.
    pub kind: DependenceKind,
    /// The depth of the loop that orders the pairs; `None` if only the text does.
    pub carrier: Option<usize>,
    /// Over the source's counters, then the sink's, then unknowns that stand for quotients.
    pub pairs: Polyhedron,
    /// The number of the source's counters.
    pub source_depth: usize,
}

/// Which ends of a dependence write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DependenceKind {
    /// A write, then a read.
    Flow,
    /// A read, then a write.
    Anti,
    /// Two writes.
    Output,
}

/// The first counter number that no pair of statements uses, with room for a client's own.
const FIRST_QUOTIENT: usize = 1 << 20;

impl Dependence {
    /// Rewrites a function of the sink's counters for use with `pairs`.
    pub fn at_sink(&self, function: &Affine) -> Affine {
        function.map_counters(|depth| Affine::counter(self.source_depth + depth))
    }

    /// How far `sink_row` at the sink lies past `source_row` at the source.
    pub fn distance(&self, source_row: &Affine, sink_row: &Affine) -> Affine {
        self.at_sink(sink_row) - source_row.clone()
    }
}

impl Scop {
    /// The instances of a statement, for the parameters that the guard admits.
    pub fn instances(&self, statement: StatementId) -> Polyhedron {
        Polyhedron::new(self[statement].domain.iter().chain(&self.context).cloned())
    }

    /// All dependences, in a fixed order.
    pub fn dependences(&self, isl: &Context) -> Result<Vec<Dependence>, Error> {
        let mut all = Vec::new();
        for source in self.statement_ids() {
            for sink in self.statement_ids() {
                all.extend(self.dependences_between(isl, source, sink)?);
            }
        }
        Ok(all)
    }

    /// The dependences from instances of `source` to later instances of `sink`.
    pub fn dependences_between(
        &self,
        isl: &Context,
        source: StatementId,
        sink: StatementId,
    ) -> Result<Vec<Dependence>, Error> {
        let mut found = Vec::new();
        let source_depth = self[source].depth();
        for (kind, first, second) in conflicts(&self[source], &self[sink]) {
            let orders = self.ordered_pairs(source, sink, first, second);
            for (carrier, pairs) in orders {
                let twin = |known: &Dependence| {
                    known.carrier == carrier
                        && (&known.source_access, &known.sink_access) == (first, second)
                };
                if found.iter().any(twin) || !pairs.is_empty(isl)? {
                    found.push(Dependence {
                        source,
                        sink,
                        source_access: first.clone(),
                        sink_access: second.clone(),
                        kind,
                        carrier,
                        pairs,
                        source_depth,
                    });
                }
            }
        }
        Ok(found)
    }

    /// The pairs in which `first` of `source` and, later, `second` of `sink` may be one element,
    /// by the loop that orders them. Some may be empty.
    pub fn ordered_pairs(
        &self,
        source: StatementId,
        sink: StatementId,
        first: &Access,
        second: &Access,
    ) -> Vec<(Option<usize>, Polyhedron)> {
        let offset = self[source].depth();
        let at_sink = |function: &Affine| function.map_counters(|d| Affine::counter(offset + d));
        let both = self.instances(source).and(self[sink].domain.iter().map(at_sink));
        let mut tied = both.and(same_element(first, &second.map_affine(&at_sink)));
        let mut orders = Vec::new();
        for depth in 0..self[source].shared_depth(&self[sink]) {
            let distance = Affine::counter(offset + depth) - Affine::counter(depth);
            orders.push((Some(depth), tied.and([distance.clone() - 1])));
            tied = tied.and_zero(distance);
        }
        if source < sink {
            orders.push((None, tied));
        }
        orders
    }
}

/// The distinct pairs of accesses to one array of which at least one writes.
fn conflicts<'a>(
    source: &'a Statement,
    sink: &'a Statement,
) -> Vec<(DependenceKind, &'a Access, &'a Access)> {
    let mut pairs = Vec::new();
    let mut add = |kind, first: &'a Access, second: &'a Access| {
        if first.array == second.array && !pairs.contains(&(kind, first, second)) {
            pairs.push((kind, first, second));
        }
    };
    for write in source.writes() {
        sink.reads().for_each(|(_, read)| add(DependenceKind::Flow, write, read));
        sink.writes().for_each(|later| add(DependenceKind::Output, write, later));
    }
    for (_, read) in source.reads() {
        sink.writes().for_each(|write| add(DependenceKind::Anti, read, write));
    }
    pairs
}

/// Constraints that hold wherever the two accesses reach one element.
fn same_element(first: &Access, second: &Access) -> Vec<Affine> {
    let mut constraints = Vec::new();
    let mut quotients = FIRST_QUOTIENT..;
    let mut position = |subscript: &Subscript, constraints: &mut Vec<Affine>| match subscript {
        Subscript::Affine(position) => Some(position.clone()),
        Subscript::Modulo(dividend, modulus) => {
            let remainder = dividend.clone() - Affine::counter(quotients.next()?) * *modulus;
            constraints.extend([remainder.clone(), -remainder.clone() + (modulus - 1)]);
            Some(remainder)
        }
        Subscript::Computed { .. } => None,
    };
    for (one, other) in first.subscripts.iter().zip(&second.subscripts) {
        let ends = (position(one, &mut constraints), position(other, &mut constraints));
        if let (Some(one), Some(other)) = ends {
            constraints.extend([one.clone() - other.clone(), other - one]);
        }
    }
    constraints
}
