//! Estimates how often a condition holds, from a few points of the data.
//!
//! In `if (active[i]) for (j...) ...` the source skips the rows that are not active, while a plan
//! masks them and pays for all. So the plan may run only where enough of them are active.

use heddle_isl::{Context, Error};
use heddle_scop::{
    Access, Affine, Array, ArrayId, Cast, Input, InputId, Node, Operation, Parameter, ParameterId,
    Polyhedron, Range, Scop, Statement, StatementId, Storage, Store, Type, ValueId, Values,
};

/// If this many points leave the question open, the two costs are close, and the original runs.
pub const MOST_SAMPLES: i64 = 64;

/// A condition of one statement, as a model that tries it at a single point.
#[derive(Clone, Debug)]
pub struct Sample {
    /// Has one more parameter for each of the statement's counters, and one more input, the address
    /// of an `i64`. It stores there whether the condition holds. At a point outside the statement's
    /// domain it does nothing, so it reads only what the original would, whatever the point.
    pub scop: Scop,
    /// Where to look for points: the bounds of each counter, given the counters outside it.
    pub ranges: Vec<Range>,
}

impl Sample {
    /// The sample of `condition` in a statement of `nest`, if that can be tried before the nest runs.
    pub fn of(
        isl: &Context,
        nest: &Scop,
        statement: StatementId,
        condition: ValueId,
    ) -> Result<Option<Self>, Error> {
        let statement = &nest[statement];
        if !can_run_early(nest, &statement.values, condition) {
            return Ok(None);
        }
        let domain = Polyhedron::new(statement.domain.iter().cloned());
        let range = |depth| domain.range(isl, &Affine::counter(depth), depth);
        let ranges = (0..statement.depth()).map(range).collect::<Result<_, _>>()?;

        let mut scop = Scop { statements: Vec::new(), ..nest.clone() };
        let counters = statement.loops.iter().map(|&id| nest[id].name.clone());
        scop.parameters.extend(counters.map(|name| Parameter { name, is_increment: false }));
        let (name, storage) = ("holds".to_string(), Storage::Flat(InputId(scop.inputs.len())));
        let access = Access { array: ArrayId(scop.arrays.len()), subscripts: Vec::new() };
        scop.inputs.push(Input { name: name.clone(), ty: Type::Pointer });
        scop.arrays.push(Array { name, storage, strides: Vec::new() });

        let (mut values, holds) = extract(&statement.values, condition);
        let value = values.add(Node::new(Operation::Cast(Cast::ZExt), &[holds], Type::INDEX));
        let stores = vec![Store { access, value, when: None }];
        let once = Statement { loops: Vec::new(), values, stores, ..statement.clone() };
        let given = |depth| Affine::parameter(ParameterId(nest.parameters.len() + depth));
        scop.statements.push(once.map_affine(&|function| function.map_counters(given)));
        Ok(Some(Self { scop, ranges }))
    }

    /// The step from one point to the next along the counter at `depth`, in 2^-64 of its range.
    ///
    /// Steps of the square roots of different primes spread any number of points evenly, and fall
    /// in with no period of the data.
    pub fn step(depth: usize) -> u64 {
        let primes = (2u32..).filter(|&n| (2..n).all(|divisor| n % divisor != 0));
        let prime = primes.take(depth + 1).last().expect("one is taken");
        (f64::from(prime).sqrt().fract() * 2f64.powi(64)) as u64
    }
}

/// An array that the nest writes still gives a fair guess. But what it holds now must not decide
/// which element is read or what divides, since the original may never do the same.
fn can_run_early(nest: &Scop, values: &Values, condition: ValueId) -> bool {
    let nodes = |root| values.closure(root).into_iter().map(|id| &values[id]);
    let is_settled = |root| {
        nodes(root).all(|node| match &node.operation {
            Operation::Read(access) => !nest.is_written(access.array),
            _ => true,
        })
    };
    nodes(condition).all(|node| {
        use heddle_scop::Binary::{SDiv, SRem, UDiv, URem};
        match &node.operation {
            Operation::Call { function, .. }
                if nest[*function].errno == heddle_scop::Errno::MaySet =>
            {
                false
            }
            Operation::Read(access) if nest[access.array].is_temporary() => false,
            Operation::Read(_)
            | Operation::Call { .. }
            | Operation::Binary(SDiv | SRem | UDiv | URem) => node.inputs().all(is_settled),
            _ => true,
        }
    })
}

/// The graph of `root` alone, and its id there.
fn extract(values: &Values, root: ValueId) -> (Values, ValueId) {
    let (mut kept, mut ids) = (Values::default(), vec![root; root.0 + 1]);
    for id in values.closure(root) {
        let mut node = values[id].clone();
        node.operands.iter_mut().chain(&mut node.when).for_each(|input| *input = ids[input.0]);
        if let Operation::Read(access) = &mut node.operation {
            *access = access.renumbered(&ids);
        }
        ids[id.0] = kept.add(node);
    }
    (kept, ids[root.0])
}

/// Wald's sequential test: each point moves a score, and sampling ends when that leaves a band.
/// Data that is clearly dense or clearly sparse takes a handful of points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tally {
    /// What a point adds at which the condition holds.
    pub hit: i64,
    /// What any other point of the domain adds.
    pub miss: i64,
    /// From this score up, the data is dense.
    pub dense: i64,
    /// From this score down, it is sparse.
    pub sparse: i64,
}

impl Tally {
    /// The test whose score does not drift where the condition holds at a share `least` of the
    /// points. A wrong "dense" costs time and a wrong "sparse" only a gain, so the first takes more.
    pub fn new(least: f64) -> Self {
        // The points cannot tell shares apart that lie nearer to none or to all.
        let finest = 1.0 / (MOST_SAMPLES as f64).sqrt() / 2.0;
        let least = least.clamp(finest, 1.0 - finest);
        let (hit, miss, deviation) = (1.0 - least, -least, (least * (1.0 - least)).sqrt());
        let scaled = |score: f64| (score * 256.0).round() as i64;
        Self {
            hit: scaled(hit),
            miss: scaled(miss),
            dense: scaled(2.0 * (hit + deviation)),
            sparse: scaled(miss - 2.0 * deviation),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether `length` rows count as dense, and after how many points.
    fn judge(least: f64, length: u64, is_active: impl Fn(u64) -> bool) -> (bool, i64) {
        let (tally, mut score) = (Tally::new(least), 0);
        for point in 1..=MOST_SAMPLES {
            let share = Sample::step(0).wrapping_mul(point as u64);
            let row = (u128::from(share) * u128::from(length)) >> 64;
            score += if is_active(row as u64) { tally.hit } else { tally.miss };
            if score >= tally.dense || score <= tally.sparse {
                return (score > 0, point);
            }
        }
        (false, MOST_SAMPLES)
    }

    #[test]
    fn clear_cases_take_few_points() {
        for least in [0.0, 0.1, 0.3, 0.5, 0.9, 1.0] {
            let (full, empty) = (judge(least, 500, |_| true), judge(least, 500, |_| false));
            assert!(full.0 && full.1 <= 12 && !empty.0 && empty.1 <= 10, "{full:?} {empty:?}");
        }
    }

    #[test]
    fn periods_and_clusters_seldom_mislead() {
        let share = |is_dense: &dyn Fn(u64) -> bool| (100..1100).filter(|&n| is_dense(n)).count();
        assert!(share(&|n| judge(0.3, n, |row| row % 16 == 0).0) <= 20);
        assert!(share(&|n| judge(0.3, n, |row| row < n / 10).0) == 0);
        assert!(share(&|n| judge(0.3, n, |row| row % 4 != 0).0) >= 950);
    }
}
