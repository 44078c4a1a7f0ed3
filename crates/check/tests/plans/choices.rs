//! The planner takes the strategy that suits each kind of nest, and avoids those that lose.

use heddle_machine::{Family, InstructionSet, Machine};
use heddle_plan::{Declined, Loop, LoopKind, Plan, Settings};

use crate::planned::{TUNED, proven, proven_version};

fn zen() -> Machine {
    Machine::new(Family::Zen4, InstructionSet::Avx512)
}

fn text(body: &str) -> String {
    let version = proven_version(body, &zen(), TUNED).expect(body);
    version.plan.pseudo_code(&version.scop)
}

fn is_crosswise(plan: &Plan) -> bool {
    plan.tree.leaves().iter().any(|leaf| {
        matches!(
            leaf.loops[..],
            [.., Loop { kind: LoopKind::Lanes { .. }, .. }, Loop { kind: LoopKind::Jam, .. }]
        )
    })
}

#[test]
fn a_recurrence_in_two_directions_gets_skewed_lanes_and_a_pipeline() {
    let body = "for i in 1..n { for j in 1..n {
        a[i][j] = (a[i - 1][j] + a[i][j - 1] + a[i - 1][j - 1]) * b[i][j] } }";
    let plan = proven(body, &zen(), TUNED).unwrap();
    assert!(is_crosswise(&plan) && plan.summary().contains("skewed"));
    let shared = proven(body, &zen(), Settings { parallel: true, ..TUNED }).unwrap();
    assert!(shared.tree.any_loop(&|outer| outer.threaded));
}

#[test]
fn an_array_read_in_several_ways_is_not_transposed() {
    let body = "for k in 0..n { for i in 0..n { for j in 0..n {
        a[i][j] = min(a[i][j], a[i][k] + a[k][j]) } } }";
    let forced = proven(body, &zen(), Settings { force: true, ..TUNED }).unwrap();
    assert!(!is_crosswise(&forced));
}

#[test]
fn a_triangular_solve_is_cut_at_the_diagonal() {
    let body = "for i in 0..n { for j in 0..i { x[i] -= a[i][j] * x[j] } x[i] /= a[i][i] }";
    assert!(text(body).contains("with j before the start of the tile"));
}

#[test]
fn a_right_looking_factorization_is_blocked_with_lanes_along_its_rows() {
    let plan = text(
        "for k in 0..n { for i in k + 1..n {
           a[i][k] /= a[k][k]; for j in k + 1..n { a[i][j] -= a[i][k] * a[k][j] } } }",
    );
    assert!(plan.contains("pack a[k][j]") && plan.contains("for j, in 4 x 8 lanes"), "{plan}");
}

#[test]
fn a_long_line_gets_time_tiles_behind_a_threshold() {
    let body = "for t in 0..m { for i in 1..n { x[i] = y[i - 1] + y[i + 1] }
        for i in 1..n { y[i] = x[i - 1] + x[i + 1] } }";
    let plan = proven(body, &zen(), TUNED).unwrap();
    assert!(plan.summary().contains("skewed, tiled"));
    // Both lines must outgrow the first cache.
    let least = zen().l1_bytes() / 16;
    assert!(plan.thresholds[1..].iter().any(|threshold| threshold.at_least > least));
}

#[test]
fn the_users_own_tile_loops_are_no_sides_of_a_register_tile() {
    let body = "for q in 0..m { for i in 0..n { for k in 0..n { for j in 64 * q..64 * q + 64 {
        c[i][j] += a[i][k] * b[k][j] } } } }";
    let plan = text(body);
    assert!(!plan.contains("for q,"), "{plan}");
}

#[test]
fn a_test_that_skips_the_inner_loop_stays_outside_it() {
    let body = "for i in 0..n { for k in 0..n { if a[i][k] != 0.0 {
        for j in 0..n { c[i][j] += a[i][k] * b[k][j] } } } }";
    match proven_version(body, &zen(), TUNED) {
        Ok(version) => assert_ne!(version.least_density, []),
        Err(declined) => assert_eq!(declined, Declined::NoGain),
    }
}

#[test]
fn a_boundary_line_is_not_taken_for_the_bulk_of_a_grid() {
    let body = "for q in 0..m { for i in 0..n {
        for j in 1..n { a[i][j] = b[i][j] / a[i][j - 1] } a[i][0] += a[i][n - 1] } }";
    assert!(is_crosswise(&proven(body, &zen(), TUNED).unwrap()));
}
