//! Loops that were unrolled or unswitched, and are joined again.

use heddle_isl::Context;
use heddle_normalize::reroll;
use heddle_scop::Scop;

use crate::{assert_equivalent, assert_text, normal};

fn rolled(body: &str) -> Option<Scop> {
    let source = normal(body);
    reroll(&Context::new(), &source).unwrap().inspect(|it| assert_equivalent(&source, it))
}

#[test]
fn rows_that_are_blocked_by_hand_become_one_loop() {
    let rolled = rolled(
        "for i in 0..n { for j in 0..m { for k in 0..m {
           c[2*i + 1][j] += a[2*i + 1][k] * b[k][j]; c[2*i][j] += b[k][j] * a[2*i][k] } } }",
    );
    assert_text(
        &rolled.unwrap(),
        "for i in 0..2*n { for j in 0..m { for k in 0..m { c[i][j] += b[k][j] * a[i][k]; } } }",
    );
}

#[test]
fn each_copy_may_have_its_own_sum() {
    let rolled = rolled(
        "for i in 0..n { s = 0; t = 0;
           for k in 0..m { s += a[2*i][k]; t += a[2*i + 1][k] }
           x[2*i] *= s; x[2*i + 1] *= t }",
    );
    assert_eq!(rolled.unwrap().statements.len(), 3);
}

#[test]
fn copies_that_would_overtake_each_other_stay() {
    let body = "for i in 0..n { for j in 1..m {
                  a[2*i][j] = a[2*i + 1][j - 1]; a[2*i + 1][j] = a[2*i + 2][j - 1] } }";
    assert_eq!(rolled(body), None);
}

#[test]
fn copies_that_differ_stay() {
    for second in ["x[2*i + 1] = y[2*i + 1] + 2", "x[2*i + 1] = y[2*i + 3] + 1"] {
        assert_eq!(rolled(&format!("for i in 0..n {{ x[2*i] = y[2*i] + 1; {second} }}")), None);
    }
}

#[test]
fn the_copies_of_a_loop_for_both_sides_of_a_test_join() {
    let unswitched = |test: &str| {
        normal(&format!(
            "for i in 0..n {{ for j in 0..m {{ if ({test} > alpha) a[i][j] = b[i][j] + 1 }}
                              for j in 0..m {{ if ({test} > alpha ? false : true) a[i][j] = b[i][j] }} }}"
        ))
    };
    assert_eq!(unswitched("x[i]").statements.len(), 1);
    // The first loop changes what the second one tests.
    assert_eq!(unswitched("a[i][0]").statements.len(), 2);
}
