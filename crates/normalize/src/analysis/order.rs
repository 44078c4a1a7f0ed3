//! Symbolic instances, their order, and what runs between two of them.

use heddle_isl::Error;
use heddle_scop::{Access, Affine, Polyhedron, Scop, StatementId, Subscript};

use super::Prover;

/// An instance of a statement, as a function of the variables of some region.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Point {
    pub statement: StatementId,
    pub counters: Vec<Affine>,
}

/// The time from the moment when `from` has done its reads until `to` has done its reads.
pub struct Span<'a> {
    pub region: &'a Polyhedron,
    pub from: &'a Point,
    pub to: &'a Point,
}

impl Point {
    /// The instance that a statement's own counters name.
    pub fn own(scop: &Scop, statement: StatementId) -> Self {
        Self { statement, counters: (0..scop[statement].depth()).map(Affine::counter).collect() }
    }

    /// A function of the statement's counters, at this instance.
    pub fn evaluate(&self, function: &Affine) -> Affine {
        function.map_counters(|depth| self.counters[depth].clone())
    }

    pub fn element(&self, access: &Access) -> Access {
        access.map_affine(&|function| self.evaluate(function))
    }

    /// The constraints under which this instance runs.
    pub fn domain(&self, scop: &Scop) -> Vec<Affine> {
        scop[self.statement].domain.iter().map(|constraint| self.evaluate(constraint)).collect()
    }
}

/// The disjoint cases in which `first` runs before `second`, or is `second` if `or_same`.
pub fn orders(scop: &Scop, first: &Point, second: &Point, or_same: bool) -> Vec<Vec<Affine>> {
    let (mut cases, mut tied) = (Vec::new(), Vec::new());
    for depth in 0..scop[first.statement].shared_depth(&scop[second.statement]) {
        let distance = second.counters[depth].clone() - first.counters[depth].clone();
        match distance.as_constant() {
            Some(0) => continue,
            Some(1..) => return [cases, vec![tied]].concat(),
            Some(_) => return cases,
            None => cases.push([&tied[..], &[distance.clone() - 1]].concat()),
        }
        tied.extend([-distance.clone(), distance]);
    }
    if first.statement < second.statement || (or_same && first.statement == second.statement) {
        cases.push(tied);
    }
    cases
}

impl Prover<'_> {
    /// Any instance of `statement` whose counters begin with `outer`.
    pub fn any_instance(&self, scop: &Scop, statement: StatementId, outer: &[Affine]) -> Point {
        let inner = (outer.len()..scop[statement].depth()).map(|_| Affine::counter(self.unknown()));
        Point { statement, counters: outer.iter().cloned().chain(inner).collect() }
    }

    /// Constraints that hold wherever two accesses to one array name one element.
    pub fn overlap(&self, a: &Access, b: &Access) -> Vec<Affine> {
        let differences = a.subscripts.iter().zip(&b.subscripts).filter_map(|pair| match pair {
            (Subscript::Affine(a), Subscript::Affine(b)) => Some(a.clone() - b.clone()),
            (Subscript::Modulo(a, m), Subscript::Modulo(b, n)) if m == n => {
                Some(a.clone() - b.clone() + Affine::counter(self.unknown()) * *m)
            }
            _ => None,
        });
        differences.flat_map(|difference| [-difference.clone(), difference]).collect()
    }

    /// Whether two accesses may name one element somewhere in `region`.
    pub fn may_overlap(&self, region: &Polyhedron, a: &Access, b: &Access) -> Result<bool, Error> {
        Ok(a.array == b.array && (a == b || !self.is_empty(&region.and(self.overlap(a, b)))?))
    }

    /// Whether two accesses have one array and equal subscripts, the computed ones aside.
    pub fn coincide(&self, region: &Polyhedron, a: &Access, b: &Access) -> Result<bool, Error> {
        if a.array != b.array || a.subscripts.len() != b.subscripts.len() {
            return Ok(false);
        }
        for pair in a.subscripts.iter().zip(&b.subscripts) {
            let equal = match pair {
                (Subscript::Affine(a), Subscript::Affine(b)) => self.agree(region, a, b)?,
                (Subscript::Modulo(a, m), Subscript::Modulo(b, n)) if m == n => {
                    let difference = (a.clone() - b.clone()).as_constant();
                    difference.is_some_and(|d| d % m == 0) || self.agree(region, a, b)?
                }
                (Subscript::Computed { .. }, Subscript::Computed { .. }) => true,
                _ => false,
            };
            if !equal {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether `access` of `statement`, which is a store if `writes`, may reach `element` in `span`.
    pub fn may_reach(
        &self,
        scop: &Scop,
        span: &Span,
        element: &Access,
        (statement, access): (StatementId, &Access),
        writes: bool,
    ) -> Result<bool, Error> {
        if access.array != element.array {
            return Ok(false);
        }
        // Whatever runs between two instances of one iteration belongs to that iteration.
        let (from, to) = (&scop[span.from.statement], &scop[span.to.statement]);
        let pairs = span.from.counters.iter().zip(&span.to.counters).take(from.shared_depth(to));
        let tied = pairs.take_while(|(a, b)| a == b).count();
        if from.shared_depth(&scop[statement]) < tied {
            return Ok(false);
        }
        let between = self.any_instance(scop, statement, &span.from.counters[..tied]);
        let meeting = [between.domain(scop), self.overlap(element, &between.element(access))];
        let region = span.region.and(meeting.concat());
        let ends = orders(scop, &between, span.to, !writes);
        for start in orders(scop, span.from, &between, writes) {
            for end in &ends {
                if !self.is_empty(&region.and(start.iter().chain(end).cloned()))? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}
