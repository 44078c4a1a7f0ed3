//! Affine functions of loop counters and parameters, over exact integers.

use std::ops::{Add, Mul, Neg, Sub};

use smallvec::{SmallVec, smallvec};

use crate::ParameterId;

/// An unknown of an affine function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Variable {
    /// An integer that is fixed while the nest runs.
    Parameter(ParameterId),
    /// The counter of the enclosing loop at this depth; 0 is the outermost.
    Counter(usize),
}

/// `offset + sum of coefficient * variable`. As a constraint it means `self >= 0`.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Affine {
    /// Sorted and without a zero, so that equal functions compare equal.
    terms: SmallVec<[(Variable, i64); 3]>,
    offset: i64,
}

impl Affine {
    /// The function that is always `offset`.
    pub fn constant(offset: i64) -> Self {
        Self { terms: SmallVec::new(), offset }
    }

    /// The function that is `variable` alone.
    pub fn variable(variable: Variable) -> Self {
        Self { terms: smallvec![(variable, 1)], offset: 0 }
    }

    /// The counter at `depth`.
    pub fn counter(depth: usize) -> Self {
        Self::variable(Variable::Counter(depth))
    }

    /// One parameter.
    pub fn parameter(parameter: ParameterId) -> Self {
        Self::variable(Variable::Parameter(parameter))
    }

    /// The constant term.
    pub fn offset(&self) -> i64 {
        self.offset
    }

    /// The value, if no variable takes part.
    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.offset)
    }

    /// The factor of `variable`.
    pub fn coefficient(&self, variable: Variable) -> i64 {
        self.terms().find(|term| term.0 == variable).map_or(0, |term| term.1)
    }

    /// The factor of the counter at `depth`.
    pub fn slope(&self, depth: usize) -> i64 {
        self.coefficient(Variable::Counter(depth))
    }

    /// The variables that take part, with their factors: parameters, then counters inwards.
    pub fn terms(&self) -> impl DoubleEndedIterator<Item = (Variable, i64)> + '_ {
        self.terms.iter().copied()
    }

    /// The depths of the counters that take part, outermost first.
    pub fn counters(&self) -> impl DoubleEndedIterator<Item = usize> + '_ {
        self.terms().filter_map(|(variable, _)| match variable {
            Variable::Counter(depth) => Some(depth),
            Variable::Parameter(_) => None,
        })
    }

    /// Whether only parameters take part.
    pub fn is_invariant(&self) -> bool {
        self.counters().next().is_none()
    }

    /// Replaces every variable at once.
    pub fn substitute(&self, mut replacement: impl FnMut(Variable) -> Affine) -> Affine {
        self.terms().fold(Self::constant(self.offset), |sum, (variable, factor)| {
            sum + replacement(variable) * factor
        })
    }

    /// Replaces every counter at once, and keeps the parameters.
    pub fn map_counters(&self, mut replacement: impl FnMut(usize) -> Affine) -> Affine {
        self.substitute(|variable| match variable {
            Variable::Counter(depth) => replacement(depth),
            Variable::Parameter(_) => Self::variable(variable),
        })
    }

    /// The value at one point.
    pub fn evaluate(&self, mut value_of: impl FnMut(Variable) -> i64) -> i64 {
        self.offset
            + self.terms().map(|(variable, factor)| factor * value_of(variable)).sum::<i64>()
    }

    /// The constraint that holds exactly where this one fails.
    pub fn negated_constraint(&self) -> Affine {
        -self.clone() - 1
    }
}

/// The derived one would copy the terms one at a time.
impl Clone for Affine {
    fn clone(&self) -> Self {
        Self { terms: SmallVec::from_slice(&self.terms), offset: self.offset }
    }
}

impl Add for Affine {
    type Output = Affine;
    fn add(mut self, other: Affine) -> Affine {
        self.offset += other.offset;
        for (variable, factor) in other.terms() {
            match self.terms.binary_search_by_key(&variable, |term| term.0) {
                Ok(place) if self.terms[place].1 == -factor => _ = self.terms.remove(place),
                Ok(place) => self.terms[place].1 += factor,
                Err(place) => self.terms.insert(place, (variable, factor)),
            }
        }
        self
    }
}

impl Mul<i64> for Affine {
    type Output = Affine;
    fn mul(mut self, scale: i64) -> Affine {
        self.offset *= scale;
        self.terms.iter_mut().for_each(|(_, factor)| *factor *= scale);
        if scale == 0 {
            self.terms.clear();
        }
        self
    }
}

impl Neg for Affine {
    type Output = Affine;
    fn neg(self) -> Affine {
        self * -1
    }
}

impl Sub for Affine {
    type Output = Affine;
    fn sub(self, other: Affine) -> Affine {
        self + -other
    }
}

impl Add<i64> for Affine {
    type Output = Affine;
    fn add(mut self, offset: i64) -> Affine {
        self.offset += offset;
        self
    }
}

impl Sub<i64> for Affine {
    type Output = Affine;
    fn sub(self, offset: i64) -> Affine {
        self + -offset
    }
}
