//! Conjunctions of affine constraints, and the questions that isl answers about them.

use heddle_isl::{BasicSet, Context, Error, Extreme};

use crate::elimination::System;
use crate::{Affine, Variable};

/// The integer points at which every constraint is at least zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Polyhedron {
    constraints: Vec<Affine>,
}

/// `divisor * x >= numerator` for a lower bound on `x`, and `<=` for an upper one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bound {
    /// A function of the other variables.
    pub numerator: Affine,
    /// Positive, and usually 1.
    pub divisor: i64,
}

/// All the bounds on one quantity: it is at least each lower and at most each upper one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Range {
    /// Empty if there is no limit below.
    pub lower: Vec<Bound>,
    /// Empty if there is no limit above.
    pub upper: Vec<Bound>,
}

impl Polyhedron {
    /// The points that satisfy all of `constraints`.
    pub fn new(constraints: impl IntoIterator<Item = Affine>) -> Self {
        Self::default().and(constraints)
    }

    /// Its constraints.
    pub fn constraints(&self) -> &[Affine] {
        &self.constraints
    }

    /// The points that also satisfy `constraints`.
    pub fn and(&self, constraints: impl IntoIterator<Item = Affine>) -> Self {
        let constraints = constraints.into_iter();
        let mut all = Vec::with_capacity(self.constraints.len() + constraints.size_hint().0);
        all.extend_from_slice(&self.constraints);
        for constraint in constraints {
            if constraint.as_constant().is_none_or(|value| value < 0) && !all.contains(&constraint)
            {
                all.push(constraint);
            }
        }
        Self { constraints: all }
    }

    /// The points at which `function` is also zero.
    pub fn and_zero(&self, function: Affine) -> Self {
        self.and([-function.clone(), function])
    }

    /// The points that it shares with `other`.
    pub fn intersect(&self, other: &Polyhedron) -> Self {
        self.and(other.constraints.iter().cloned())
    }

    /// The same constraints with every counter replaced.
    pub fn map_counters(&self, replacement: impl Fn(usize) -> Affine) -> Self {
        Self::new(self.constraints.iter().map(|constraint| constraint.map_counters(&replacement)))
    }

    /// Whether it has no integer point, whatever the parameters are.
    pub fn is_empty(&self, isl: &Context) -> Result<bool, Error> {
        let variables = self.variables(None);
        let (mut system, mut entries) = (System::new(variables.len()), Vec::new());
        for constraint in &self.constraints {
            fill_row(&mut entries, constraint, &variables);
            system.add(&mut entries);
        }
        let answer = system.is_empty();
        isl.spend(system.work)?;
        answer.map_or_else(|| self.to_isl(isl, &variables)?.is_empty(), Ok)
    }

    /// Whether `constraint` holds at every point.
    pub fn implies(&self, isl: &Context, constraint: &Affine) -> Result<bool, Error> {
        self.and([constraint.negated_constraint()]).is_empty(isl)
    }

    /// Whether `function` is zero at every point.
    pub fn implies_zero(&self, isl: &Context, function: &Affine) -> Result<bool, Error> {
        Ok(self.implies(isl, function)? && self.implies(isl, &-function.clone())?)
    }

    /// The greatest value of `function`, over all values of the parameters too.
    pub fn maximum(&self, isl: &Context, function: &Affine) -> Result<Extreme, Error> {
        let variables = self.variables(Some(function));
        self.to_isl(isl, &variables)?.maximum(&row(function, &variables))
    }

    /// The least value of `function`, over all values of the parameters too.
    pub fn minimum(&self, isl: &Context, function: &Affine) -> Result<Extreme, Error> {
        Ok(match self.maximum(isl, &-function.clone())? {
            Extreme::Value(value) => Extreme::Value(-value),
            other => other,
        })
    }

    /// The shadow without the counters that `dropped` picks, free of redundant constraints.
    /// It holds the image of every point, and more only if some dropped factor is not 1 or -1.
    pub fn eliminate(&self, isl: &Context, dropped: impl Fn(usize) -> bool) -> Result<Self, Error> {
        let is_dropped = |v: &Variable| matches!(v, Variable::Counter(depth) if dropped(*depth));
        let mut variables = self.variables(None);
        variables.sort_by_key(is_dropped);
        let kept = variables.partition_point(|variable| !is_dropped(variable));
        let shadow = self.to_isl(isl, &variables)?.shadow(kept)?.without_redundancies()?;
        Ok(Self::new(shadow.rows()?.iter().map(|row| {
            let terms = variables.iter().zip(&row[1..]);
            terms.fold(Affine::constant(row[0]), |sum, (&v, &f)| sum + Affine::variable(v) * f)
        })))
    }

    /// Those of its constraints that `known` and the other ones kept do not imply.
    pub fn given(&self, isl: &Context, known: &Polyhedron) -> Result<Self, Error> {
        let mut kept: Vec<Affine> =
            self.constraints.iter().filter(|c| !known.constraints.contains(c)).cloned().collect();
        for index in (0..kept.len()).rev() {
            let constraint = kept.remove(index);
            if !known.and(kept.iter().cloned()).implies(isl, &constraint)? {
                kept.insert(index, constraint);
            }
        }
        Ok(Self { constraints: kept })
    }

    /// What its constraints say directly of the counter at `depth`.
    pub fn bounds(&self, depth: usize) -> Range {
        let mut range = Range::default();
        for constraint in &self.constraints {
            let slope = constraint.slope(depth);
            let rest = constraint.clone() - Affine::counter(depth) * slope;
            if slope > 0 {
                range.lower.push(Bound { numerator: -rest, divisor: slope });
            } else if slope < 0 {
                range.upper.push(Bound { numerator: rest, divisor: -slope });
            }
        }
        range.lower.sort();
        range.upper.sort();
        range
    }

    /// Bounds on `function` in terms of the parameters and the first `kept` counters.
    pub fn range(&self, isl: &Context, function: &Affine, kept: usize) -> Result<Range, Error> {
        const VALUE: usize = usize::MAX;
        let graph = self.and_zero(function.clone() - Affine::counter(VALUE));
        Ok(graph.eliminate(isl, |depth| depth >= kept && depth != VALUE)?.bounds(VALUE))
    }

    fn variables(&self, also: Option<&Affine>) -> Vec<Variable> {
        let terms = self.constraints.iter().chain(also).flat_map(Affine::terms);
        let mut variables = Vec::with_capacity(16);
        for (variable, _) in terms {
            if let Err(place) = variables.binary_search(&variable) {
                variables.insert(place, variable);
            }
        }
        variables
    }

    fn to_isl<'ctx>(
        &self,
        isl: &'ctx Context,
        variables: &[Variable],
    ) -> Result<BasicSet<'ctx>, Error> {
        let rows: Vec<Vec<i64>> = self.constraints.iter().map(|c| row(c, variables)).collect();
        BasicSet::new(isl, variables.len(), &rows)
    }
}

fn row(function: &Affine, variables: &[Variable]) -> Vec<i64> {
    let mut entries = Vec::new();
    fill_row(&mut entries, function, variables);
    entries
}

fn fill_row(entries: &mut Vec<i64>, function: &Affine, variables: &[Variable]) {
    entries.clear();
    entries.resize(variables.len() + 1, 0);
    entries[0] = function.offset();
    for (variable, factor) in function.terms() {
        let column = variables.iter().position(|known| *known == variable);
        entries[1 + column.expect("every variable has a column")] = factor;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ParameterId;

    fn n() -> Affine {
        Affine::parameter(ParameterId(0))
    }

    /// `0 <= j < i < n`.
    fn triangle() -> Polyhedron {
        let (i, j) = (Affine::counter(0), Affine::counter(1));
        Polyhedron::new([j.clone(), i.clone() - j - 1, n() - i - 1])
    }

    #[test]
    fn a_range_is_in_terms_of_the_parameters() {
        let sum = Affine::counter(0) + Affine::counter(1);
        let range = triangle().range(&Context::new(), &sum, 0).unwrap();
        assert_eq!(range.lower, [Bound { numerator: Affine::constant(1), divisor: 1 }]);
        assert_eq!(range.upper, [Bound { numerator: n() * 2 - 3, divisor: 1 }]);
    }

    #[test]
    fn what_is_known_is_not_repeated() {
        let isl = Context::new();
        let wider = Polyhedron::new([Affine::counter(0), Affine::counter(1) - 2]);
        let news = wider.given(&isl, &triangle()).unwrap();
        assert_eq!(news.constraints(), [Affine::counter(1) - 2]);
        assert_eq!(triangle().minimum(&isl, &Affine::counter(0)), Ok(Extreme::Value(1)));
    }
}
