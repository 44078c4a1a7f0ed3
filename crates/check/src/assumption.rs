//! A probe that has no objection implies what its version assumes of the data.
//!
//! In `for i, k: if (a[i][k] != 0) for j: c[i][j] += b[k][j]`, the probe tries the test at each
//! `(i, k)`. The test must still give that answer when the nest runs, and no instance may lack a
//! point. If one success for each `k` is to excuse all reads of `b[k][j]`, then that success must
//! have reached the very same elements.

use heddle_isl::{Context, Error};
use heddle_normalize::{Assumption, Points};
use heddle_scop::{Access, Affine, Operation, Scop, Statement, Subscript};

use crate::Illegal;
use crate::tally::{counts, in_source, visits};

/// Proves that `probe` tries and counts enough points of the `source` nest to justify `assumption`.
pub fn check_assumption(
    isl: &Context,
    source: &Scop,
    probe: &Scop,
    assumption: &Assumption,
) -> Result<(), Illegal> {
    isl.start_phase(crate::BUDGET);
    let proof = Proof { isl, source, probe, assumption, statement: &source[assumption.statement] };
    let mut holds = proof.test_is_settled()
        && counts(source, probe, assumption)
        && proof.covers(&assumption.points)?;
    for access in assumption.groups.iter().flat_map(|_| proof.protected()) {
        let mut is_reached = false;
        for group in assumption.groups.iter().flatten() {
            is_reached = is_reached || proof.covers(group)? && proof.reaches(group, access)?;
        }
        holds &= is_reached;
    }
    if holds { Ok(()) } else { Err(Illegal::Assumption) }
}

struct Proof<'a> {
    isl: &'a Context,
    source: &'a Scop,
    probe: &'a Scop,
    assumption: &'a Assumption,
    statement: &'a Statement,
}

impl Proof<'_> {
    /// Whether the test follows from its point alone, through elements that the nest never writes
    /// and that the probe reads there.
    fn test_is_settled(&self) -> bool {
        let Assumption { condition, points, .. } = self.assumption;
        let is_tried = |access: &Access| {
            let mut reads = self.visits(points).flat_map(Statement::reads);
            reads.any(|(_, read)| read.map_affine(&|it| in_source(points, it)) == *access)
        };
        self.statement.values.closure(*condition).into_iter().all(|id| {
            match &self.statement.values[id].operation {
                Operation::Read(access) => {
                    !self.source.is_written(access.array)
                        && access.computed_subscripts().next().is_none()
                        && is_tried(access)
                }
                Operation::Index(_) | Operation::Call { .. } => false,
                _ => true,
            }
        })
    }

    fn visits<'a>(&'a self, points: &'a Points) -> impl Iterator<Item = &'a Statement> {
        self.probe.statements.iter().filter(|it| visits(it, points))
    }

    /// Whether the probe visits `points`, and each instance of the statement has one of them.
    fn covers(&self, points: &Points) -> Result<bool, Error> {
        let instances = self.source.instances(self.assumption.statement);
        for constraint in &points.domain {
            if !instances.implies(self.isl, &in_source(points, constraint))? {
                return Ok(false);
            }
        }
        Ok(self.visits(points).next().is_some())
    }

    fn protected(&self) -> Vec<&Access> {
        let Statement { values, stores, .. } = self.statement;
        let reads = self.statement.reads().map(|(id, access)| (values[id].when, access));
        let all = reads.chain(stores.iter().map(|store| (store.when, &store.access)));
        all.filter(|it| it.0 == Some(self.assumption.condition)).map(|it| it.1).collect()
    }

    /// Whether an instance stays one, with the same element of `access`, when it moves to any other
    /// point of its group.
    fn reaches(&self, group: &Points, access: &Access) -> Result<bool, Error> {
        let Assumption { statement, points, .. } = self.assumption;
        let moved = |function: &Affine| {
            function.map_counters(|depth| {
                let moves = points.counters.contains(&depth) && !group.counters.contains(&depth);
                Affine::counter(if moves { self.statement.depth() + depth } else { depth })
            })
        };
        let other_point = points.domain.iter().map(|it| moved(&in_source(points, it)));
        let pairs = self.source.instances(*statement).and(other_point);
        for constraint in &self.statement.domain {
            if !pairs.implies(self.isl, &moved(constraint))? {
                return Ok(false);
            }
        }
        Ok(access.subscripts.iter().all(|subscript| match subscript {
            Subscript::Affine(it) | Subscript::Modulo(it, _) => moved(it) == *it,
            Subscript::Computed { .. } => false,
        }))
    }
}
