//! The integer points of one convex polyhedron.
//!
//! A row holds a constant and then one factor a dimension. isl passes a null argument on as a
//! null result, so a chain of calls needs one check, at its end.

use std::ffi::{c_int, c_uint};
use std::mem::ManuallyDrop;

use crate::ffi::{self, DIM_CONSTANT, DIM_DIV, DIM_PARAMETER, DIM_SET};
use crate::{Context, Error};

/// The integer points at which each of some rows is at least zero.
#[derive(Debug)]
pub struct BasicSet<'ctx> {
    context: &'ctx Context,
    raw: ffi::Object,
    dimensions: usize,
}

/// The least or greatest value of a function on a set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extreme {
    /// The set has no point.
    Empty,
    /// There is no limit.
    Unbounded,
    /// This value is reached.
    Value(i64),
}

impl<'ctx> BasicSet<'ctx> {
    /// The points of a space of `dimensions` that satisfy all `rows`.
    pub fn new(
        context: &'ctx Context,
        dimensions: usize,
        rows: &[Vec<i64>],
    ) -> Result<Self, Error> {
        assert!(rows.iter().all(|row| row.len() == dimensions + 1), "a row has the wrong length");
        let (ctx, columns) = (context.raw, dimensions as c_uint + 1);
        // SAFETY: every index is within the matrix, and each call consumes its objects.
        let raw = unsafe {
            let mut matrix = ffi::isl_mat_alloc(ctx, rows.len() as c_uint, columns);
            for (row, entries) in (0..).zip(rows) {
                for (column, &entry) in (0..).zip(entries) {
                    matrix = match c_int::try_from(entry) {
                        Ok(small) => ffi::isl_mat_set_element_si(matrix, row, column, small),
                        Err(_) => {
                            let large = ffi::isl_val_int_from_si(ctx, entry);
                            ffi::isl_mat_set_element_val(matrix, row, column, large)
                        }
                    };
                }
            }
            ffi::isl_basic_set_from_constraint_matrices(
                ffi::isl_space_set_alloc(ctx, 0, dimensions as c_uint),
                ffi::isl_mat_alloc(ctx, 0, columns),
                matrix,
                DIM_CONSTANT,
                DIM_SET,
                DIM_PARAMETER,
                DIM_DIV,
            )
        };
        Ok(Self { context, raw: context.object(raw)?, dimensions })
    }

    /// Whether it has no integer point.
    pub fn is_empty(&self) -> Result<bool, Error> {
        // SAFETY: the set is live and only borrowed.
        self.context.truth(unsafe { ffi::isl_basic_set_is_empty(self.raw) })
    }

    /// The greatest value of the row `objective` at an integer point.
    pub fn maximum(&self, objective: &[i64]) -> Result<Extreme, Error> {
        assert_eq!(objective.len(), self.dimensions + 1, "the objective has the wrong length");
        let ctx = self.context.raw;
        // SAFETY: positions are within the space; `function` and `value` are freed once.
        unsafe {
            let space = ffi::isl_space_set_alloc(ctx, 0, self.dimensions as c_uint);
            let mut function = ffi::isl_aff_zero_on_domain(ffi::isl_local_space_from_space(space));
            let constant = ffi::isl_val_int_from_si(ctx, objective[0]);
            function = ffi::isl_aff_set_constant_val(function, constant);
            for (position, &factor) in (0..).zip(&objective[1..]).filter(|(_, f)| **f != 0) {
                let factor = ffi::isl_val_int_from_si(ctx, factor);
                function = ffi::isl_aff_set_coefficient_val(function, DIM_INPUT, position, factor);
            }
            let value = ffi::isl_basic_set_max_val(self.raw, function);
            ffi::isl_aff_free(function);
            take_extreme(self.context, value)
        }
    }

    /// The shadow on the first `kept` dimensions. It is taken over the rationals, so it holds
    /// the image of every integer point and perhaps more.
    pub fn shadow(self, kept: usize) -> Result<Self, Error> {
        let dropped = (self.dimensions - kept) as c_uint;
        // SAFETY: the range lies within the space, and `replace` hands over the set.
        self.replace(kept, |raw| unsafe {
            ffi::isl_basic_set_remove_divs(ffi::isl_basic_set_remove_dims(
                raw,
                DIM_SET,
                kept as c_uint,
                dropped,
            ))
        })
    }

    /// The same set without the rows that the others imply.
    pub fn without_redundancies(self) -> Result<Self, Error> {
        let dimensions = self.dimensions;
        // SAFETY: `replace` hands over the set.
        self.replace(dimensions, |raw| unsafe { ffi::isl_basic_set_remove_redundancies(raw) })
    }

    /// Its rows. An equality appears as two.
    pub fn rows(&self) -> Result<Vec<Vec<i64>>, Error> {
        let (a, b, c, d) = (DIM_CONSTANT, DIM_SET, DIM_PARAMETER, DIM_DIV);
        // SAFETY: the set is live, and `take_rows` frees each new matrix.
        let (equalities, mut rows) = unsafe {
            (
                self.take_rows(ffi::isl_basic_set_equalities_matrix(self.raw, a, b, c, d))?,
                self.take_rows(ffi::isl_basic_set_inequalities_matrix(self.raw, a, b, c, d))?,
            )
        };
        for equality in equalities {
            rows.push(equality.iter().map(|entry| -entry).collect());
            rows.push(equality);
        }
        Ok(rows)
    }

    fn replace(
        self,
        dimensions: usize,
        consume: impl FnOnce(ffi::Object) -> ffi::Object,
    ) -> Result<Self, Error> {
        let this = ManuallyDrop::new(self);
        Ok(Self { context: this.context, raw: this.context.object(consume(this.raw))?, dimensions })
    }

    /// # Safety
    /// `matrix` is null, or owned and as wide as a row of this set.
    unsafe fn take_rows(&self, matrix: ffi::Object) -> Result<Vec<Vec<i64>>, Error> {
        let matrix = self.context.object(matrix)?;
        // SAFETY: every index is within the matrix, which is freed once.
        unsafe {
            let entry = |row: c_int, column: usize| {
                let value = ffi::isl_mat_get_element_val(matrix, row, column as c_int);
                match take_extreme(self.context, value)? {
                    Extreme::Value(entry) => Ok(entry),
                    _ => Err(Error::Failed),
                }
            };
            let rows = (0..ffi::isl_mat_rows(matrix))
                .map(|row| (0..=self.dimensions).map(|column| entry(row, column)).collect())
                .collect();
            ffi::isl_mat_free(matrix);
            rows
        }
    }
}

/// The dimensions of a function's domain.
const DIM_INPUT: c_int = 2;

/// # Safety
/// `value` is null or an owned `isl_val`.
pub(crate) unsafe fn take_extreme(context: &Context, value: ffi::Object) -> Result<Extreme, Error> {
    let value = context.object(value)?;
    // SAFETY: the value is live until it is freed here.
    unsafe {
        let extreme = if ffi::isl_val_is_nan(value) > 0 {
            Ok(Extreme::Empty)
        } else if ffi::isl_val_is_int(value) <= 0 {
            Ok(Extreme::Unbounded)
        } else if ffi::isl_val_cmp_si(value, i64::MAX) > 0
            || ffi::isl_val_cmp_si(value, -i64::MAX) < 0
        {
            Err(Error::Failed)
        } else {
            Ok(Extreme::Value(ffi::isl_val_get_num_si(value)))
        };
        ffi::isl_val_free(value);
        extreme
    }
}

impl Drop for BasicSet<'_> {
    fn drop(&mut self) {
        // SAFETY: the set is owned.
        unsafe { ffi::isl_basic_set_free(self.raw) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `0 <= x <= y <= 9`.
    fn triangle(context: &Context) -> Result<BasicSet<'_>, Error> {
        BasicSet::new(context, 2, &[vec![0, 1, 0], vec![0, -1, 1], vec![9, 0, -1]])
    }

    #[test]
    fn emptiness_is_over_the_integers() {
        let context = Context::new();
        let half = BasicSet::new(&context, 1, &[vec![-1, 2], vec![1, -2]]).unwrap();
        assert_eq!(half.is_empty(), Ok(true));
        assert_eq!(half.maximum(&[0, 1]), Ok(Extreme::Empty));
        assert_eq!(triangle(&context).unwrap().is_empty(), Ok(false));
    }

    #[test]
    fn maxima_are_exact_beyond_32_bits() {
        let context = Context::new();
        let set = triangle(&context).unwrap();
        assert_eq!(set.maximum(&[1, 1 << 40, 1]), Ok(Extreme::Value((9 << 40) + 10)));
        assert_eq!(set.maximum(&[0, i64::MAX, 0]), Err(Error::Failed));
        let ray = BasicSet::new(&context, 1, &[vec![0, 1]]).unwrap();
        assert_eq!(ray.maximum(&[0, 1]), Ok(Extreme::Unbounded));
    }

    #[test]
    fn a_shadow_keeps_the_first_dimensions() {
        let context = Context::new();
        let mut rows = triangle(&context).unwrap().shadow(1).unwrap().rows().unwrap();
        rows.sort();
        assert_eq!(rows, [[0, 1], [9, -1]]);
    }

    #[test]
    fn a_spent_budget_is_an_error_until_the_next_phase() {
        let context = Context::new();
        context.start_phase(3);
        assert_eq!(triangle(&context).and_then(|set| set.is_empty()), Err(Error::BudgetSpent));
        context.start_phase(100_000);
        assert_eq!(triangle(&context).and_then(|set| set.is_empty()), Ok(false));
    }
}
