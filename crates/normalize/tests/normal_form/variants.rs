//! The forms that the planner may choose instead.

use heddle_isl::Context;
use heddle_normalize::{privatize, split};

use crate::{assert_equivalent, assert_text, normal};

#[test]
fn a_scratch_row_becomes_private_and_keeps_its_last_contents() {
    let source = normal(
        "for i in 0..n { for j in 0..m { z[j] = 0; for k in 0..m { z[j] += a[i][k] * b[k][j] } }
                         for j in 0..m { a[i][j] = z[j] } }",
    );
    let variant = privatize(&Context::new(), &source).unwrap().unwrap();
    assert_equivalent(&source, &variant);
    assert_text(
        &variant,
        "for i in 0..n {
           for j in 0..m { z.private[i][j] = 0.0; for k in 0..m { z.private[i][j] += a[i][k] * b[k][j]; } }
           for j in 0..m { a[i][j] = z.private[i][j]; }
           if (i >= n - 1) for e0 in 0..m { z[e0] = z.private[i][e0]; } }",
    );
}

#[test]
fn a_row_that_carries_values_is_not_scratch() {
    let source = normal(
        "for i in 0..n { for j in 1..m { z[j] = a[i][j] } for j in 0..m { b[i][j] = z[j] } }",
    );
    assert_eq!(privatize(&Context::new(), &source), Ok(None));
}

#[test]
fn the_pivot_row_and_column_are_split_off() {
    let source = normal(
        "for k in 0..n { for i in 0..n { for j in 0..n { a[i][j] += a[i][k] * a[k][j] } } }",
    );
    let variant = split(&Context::new(), &source).unwrap().unwrap();
    assert_equivalent(&source, &variant);
    assert_eq!(variant.statements.len(), 9);
    let dependences = variant.dependences(&Context::new()).unwrap();
    assert!(dependences.iter().all(|dependence| dependence.carrier <= Some(0)));
}

#[test]
fn a_recurrence_has_no_pivot() {
    let source = normal("for i in 0..n { for j in 0..n { a[i][j] += a[i][j - 1] + a[i][0] } }");
    assert_eq!(split(&Context::new(), &source), Ok(None));
}
