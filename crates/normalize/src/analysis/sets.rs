//! Exact operations on regions.

use heddle_isl::Error;
use heddle_scop::{Affine, Polyhedron};

use super::Prover;

impl Prover<'_> {
    pub fn is_empty(&self, region: &Polyhedron) -> Result<bool, Error> {
        region.is_empty(self.isl)
    }

    pub fn implies(&self, region: &Polyhedron, constraint: &Affine) -> Result<bool, Error> {
        self.is_empty(&region.and([constraint.negated_constraint()]))
    }

    pub fn implies_all(&self, region: &Polyhedron, constraints: &[Affine]) -> Result<bool, Error> {
        for constraint in constraints {
            if !self.implies(region, constraint)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether two functions agree throughout a region that is not empty.
    pub fn agree(&self, region: &Polyhedron, a: &Affine, b: &Affine) -> Result<bool, Error> {
        let difference = a.clone() - b.clone();
        match difference.as_constant() {
            Some(difference) => Ok(difference == 0),
            None => self.implies_all(region, &[-difference.clone(), difference]),
        }
    }

    /// The part of `region` where all `constraints` hold, and disjoint parts that make up the rest.
    pub fn divide(
        &self,
        region: &Polyhedron,
        constraints: &[Affine],
    ) -> Result<(Option<Polyhedron>, Vec<Polyhedron>), Error> {
        let (mut inside, mut outside) = (region.clone(), Vec::new());
        for constraint in constraints {
            let beyond = inside.and([constraint.negated_constraint()]);
            if !self.is_empty(&beyond)? {
                if outside.is_empty() && self.is_empty(&region.and(constraints.iter().cloned()))? {
                    return Ok((None, vec![region.clone()]));
                }
                outside.push(beyond);
                inside = inside.and([constraint.clone()]);
            }
        }
        Ok((Some(inside), outside))
    }

    /// Disjoint parts that make up the points of `regions` where some of `constraints` fails.
    pub fn subtract(
        &self,
        regions: &[Polyhedron],
        constraints: &[Affine],
    ) -> Result<Vec<Polyhedron>, Error> {
        let mut rest = Vec::new();
        for region in regions {
            rest.extend(self.divide(region, constraints)?.1);
        }
        Ok(rest)
    }
}

/// Elimination multiplies constraints; past this many, the question is left open.
const MOST_CONSTRAINTS: usize = 64;

/// Constraints that hold exactly where integers exist for the `dropped` counters.
/// `None` if that would take a test of divisibility.
pub fn project(
    constraints: &[Affine],
    dropped: impl DoubleEndedIterator<Item = usize>,
) -> Option<Vec<Affine>> {
    let mut constraints: Vec<Affine> = constraints.iter().map(tightened).collect();
    for counter in dropped.rev() {
        let (bounds, mut rest): (Vec<Affine>, Vec<Affine>) =
            constraints.into_iter().partition(|c| c.slope(counter) != 0);
        let fixes = |c: &&Affine| c.slope(counter) == 1 && bounds.contains(&-(*c).clone());
        if let Some(equation) = bounds.iter().find(fixes) {
            rest.extend(bounds.iter().map(|c| c.clone() - equation.clone() * c.slope(counter)));
        } else {
            for lower in bounds.iter().filter(|c| c.slope(counter) > 0) {
                for upper in bounds.iter().filter(|c| c.slope(counter) < 0) {
                    let (rising, falling) = (lower.slope(counter), -upper.slope(counter));
                    if rising > 1 && falling > 1 {
                        return None;
                    }
                    rest.push(lower.clone() * falling + upper.clone() * rising);
                }
            }
        }
        constraints = Polyhedron::new(rest.iter().map(tightened)).constraints().to_vec();
        if constraints.len() > MOST_CONSTRAINTS {
            return None;
        }
    }
    Some(constraints)
}

/// The same constraint on integers, with no common factor in its terms.
pub fn tightened(constraint: &Affine) -> Affine {
    let divisor = constraint.terms().fold(0, |divisor, (_, factor)| gcd(divisor, factor.abs()));
    if divisor <= 1 {
        return constraint.clone();
    }
    let offset = Affine::constant(constraint.offset().div_euclid(divisor));
    let terms = constraint.terms().map(|(variable, f)| Affine::variable(variable) * (f / divisor));
    terms.fold(offset, |sum, term| sum + term)
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
