//! Builds a `Scop` from a small text, for tests.

mod lower;
mod syntax;

use crate::Scop;

/// Why a text is no `Scop`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ParseError {
    /// Where, counting from 1.
    pub line: u32,
    /// What is wrong.
    pub message: String,
}

impl Scop {
    /// Reads declarations, then loops and statements. A name never declared is a parameter.
    ///
    /// ```
    /// let scop = heddle_scop::Scop::parse(
    ///     "double a[n][m], x[m], y[n], total;  // in memory; constant extents fix the strides
    ///      const double alpha;                 // an input
    ///      local double sum;                   // a temporary, with any subscripts
    ///      assume n >= 1;
    ///      for i in 0..n {
    ///          sum = 0;
    ///          for j in 0..min(m, i + 1) { sum = fma(a[i][j], x[j], sum); }
    ///          if i >= 2 && sum > 0.5 { y[i] += alpha * sum; }
    ///      }",
    /// );
    /// assert_eq!(scop.unwrap().statements.len(), 3);
    /// ```
    ///
    /// - Types are `double`, `float`, `bool`, `i8`, `i16`, `i32` and `i64`; `float(x)` converts.
    ///   `rows`, `alternating` and `effect` before a type choose the other kinds of storage.
    /// - Affine conditions become constraints. Others make the accesses below them conditional.
    /// - `a[i], b[i] = b[i], a[i];` is one statement with two stores.
    /// - `fma`, `min`, `max`, `abs` and `sqrt` are intrinsics. Any other function may set `errno`.
    /// - `reassociate;` lets the floating-point operations after it be reassociated.
    pub fn parse(text: &str) -> Result<Scop, ParseError> {
        lower::lower(&syntax::parse(text)?)
    }
}
