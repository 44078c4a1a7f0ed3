//! What earlier passes leave, and what it becomes.

use heddle_isl::Context;
use heddle_normalize::normalize;

use crate::{assert_text, normal, parse};

#[track_caller]
fn check(spellings: &[&str], expected: &str) {
    spellings.iter().for_each(|spelling| assert_text(&normal(spelling), expected));
}

#[test]
fn a_product_has_one_form_however_it_was_promoted() {
    let bodies = [
        "for k in 0..m { c[i][j] += a[i][k] * b[k][j] }",
        "for k in 0..m { s = a[i][k]; t = s * b[k][j]; c[i][j] = t + c[i][j] }",
        "t = c[i][j]; for k in 0..m { t += a[i][k] * b[k][j] } c[i][j] = t",
        "if m > 0 { t = c[i][j]; for k in 0..m { v = t + a[i][k] * b[k][j]; c[i][j] = v; t = v } }",
        "if m > 0 { s = c[i][j]; t = s; for k in 0..m { v = t + a[i][k] * b[k][j]; t = v; w = v } c[i][j] = w }",
    ];
    for body in bodies {
        check(
            &[&format!("for i in 0..n {{ for j in 0..n {{ {body} }} }}")],
            "for i in 0..n { for j in 0..n { for k in 0..m { c[i][j] += a[i][k] * b[k][j]; } } }",
        );
    }
}

#[test]
fn a_sum_from_zero_lives_in_its_element() {
    check(
        &[
            "for i in 0..n { s = 0; for k in 0..m { s += a[i][k] } x[i] = s }",
            "for i in 0..n { x[i] = 0; t = 0; for k in 0..m { t += a[i][k]; x[i] = t } }",
            "for i in 0..n { if m > 0 { t = 0; for k in 0..m { t += a[i][k] } w = t } else { w = 0 } x[i] = w }",
            "for i in 0..n { w = 0; if m > 0 { t = 0; for k in 0..m { v = t + a[i][k]; t = v } w = v } x[i] = w }",
            "if m > 0 { for i in 0..n { s = 0; for k in 0..m { s += a[i][k] } x[i] = s } }
             else { for i in 0..n { x[i] = 0 } }",
        ],
        "for i in 0..n { x[i] = 0.0; for k in 0..m { x[i] += a[i][k]; } }",
    );
}

#[test]
fn an_accumulator_is_finished_in_place() {
    check(
        &[
            "for i in 0..n { for j in 0..i {
                w = a[i][j]; for k in 0..j { w -= a[i][k] * a[k][j] } a[i][j] = w / a[j][j] } }",
            "for i in 0..n { for j in 0..i {
                if j == 0 { w = a[i][0] }
                if j > 0 { t = a[i][j]; for k in 0..j { t -= a[i][k] * a[k][j]; a[i][j] = t } w = t }
                a[i][j] = w / a[j][j] } }",
        ],
        "for i in 0..n { for j in 0..i { for k in 0..j { a[i][j] -= a[i][k] * a[k][j]; } a[i][j] /= a[j][j]; } }",
    );
}

#[test]
fn an_accumulator_stays_out_of_an_element_that_is_read_or_not_certainly_written() {
    for last in ["x[i] += s[i];", "if (s[i] > 0.0) x[i] = s[i];", "if (i > 0) x[i] = s[i];"] {
        let nest =
            format!("for i in 0..n {{ s[i] = 0.0; for k in 0..m {{ s[i] += a[i][k]; }} {last} }}");
        check(&[&nest.replace("s[i]", "s")], &nest);
    }
    let nest = "for i in 0..n { s[i] = 0.0; for k in 0..n { s[i] += x[k]; } x[i] = s[i]; }";
    check(&[&nest.replace("s[i]", "s")], nest);
}

#[test]
fn hoisted_work_returns_only_if_it_is_cheap_and_still_valid() {
    let nest =
        |hoisted: &str| format!("for i in 0..n {{ t = {hoisted}; for j in 0..n {{ y[j] += t }} }}");
    check(&[&nest("alpha * x[i]")], "for i in 0..n { for j in 0..n { y[j] += alpha * x[i]; } }");
    for kept in ["alpha / x[i]", "exp(x[i])", "y[i]"] {
        check(
            &[&nest(kept)],
            &format!("for i in 0..n {{ t[i] = {kept}; for j in 0..n {{ y[j] += t[i]; }} }}"),
        );
    }
}

#[test]
fn carried_values_become_reads() {
    check(
        &[
            "s = x[0]; t = x[1]; for j in 0..n { v = x[j + 2]; w = s + t + v; x[j + 1] = w; s = w; t = v }",
        ],
        "for j in 1..n + 1 { x[j] = x[j - 1] + x[j] + x[j + 1]; }",
    );
    check(
        &["for k in 0..m { s = u[k % 2][0]; t = u[k % 2][1];
             for j in 0..n { v = u[k % 2][j + 2]; u[(k + 1) % 2][j + 1] = s + t + v; s = t; t = v } }"],
        "for k in 0..m { for j in 1..n + 1 {
           u[(k + 1) % 2][j] = u[k % 2][j - 1] + u[k % 2][j] + u[k % 2][j + 1]; } }",
    );
}

#[test]
fn a_conditional_update_in_a_register_returns_to_memory() {
    check(
        &[
            "for i in 0..n { t = x[i]; for k in 0..m { if a[i][k] < t { x[i], t = a[i][k], a[i][k] } } }",
            "for i in 0..n { t = x[i]; for k in 0..m {
               v = a[i][k]; if v < t { x[i] = v } t = !(v < t) ? t : v } }",
        ],
        "for i in 0..n { for k in 0..m { if (a[i][k] < x[i]) x[i] = a[i][k]; } }",
    );
}

#[test]
fn a_stored_factor_is_read_back_and_counters_become_subscripts() {
    check(
        &["for k in 0..n { for i in 0..n - k - 1 {
             t = a[k + 1 + i][k] / a[k][k]; a[k + 1 + i][k] = t;
             for j in 0..n - k - 1 { a[k + 1 + i][k + 1 + j] -= t * a[k][k + 1 + j] } } }"],
        "for k in 0..n { for i in k + 1..n {
           a[i][k] /= a[k][k]; for j in k + 1..n { a[i][j] -= a[i][k] * a[k][j]; } } }",
    );
}

#[test]
fn a_falling_loop_keeps_its_direction_and_a_filter_its_taps() {
    check(
        &["for i in 0..n { x[n - 1 - i] += x[n - i] }"],
        "for i in -n + 1..1 { x[-i] += x[-i + 1]; }",
    );
    let filter = "for i in 0..n { for k in 0..m { y[i] += x[i + k]; } }";
    check(&[filter, "for i in 0..n { for k in i..i + m { y[i] += x[k] } }"], filter);
}

#[test]
fn stores_part_unless_they_share_costly_work_or_exchange_values() {
    check(
        &["for i in 0..n { t = z[i] + 1; x[i] = t * 2; y[i] = t * 3 }"],
        "for i in 0..n { x[i] = (z[i] + 1.0) * 2.0; y[i] = (z[i] + 1.0) * 3.0; }",
    );
    check(
        &["for i in 0..n { t = sqrt(z[i]); x[i] = t * 2; y[i] = t * 3 }"],
        "for i in 0..n { x[i], y[i] = sqrt(z[i]) * 2.0, sqrt(z[i]) * 3.0; }",
    );
    check(
        &["for i in 0..n { t = x[i]; x[i] = y[i]; y[i] = t }"],
        "for i in 0..n { x[i], y[i] = y[i], x[i]; }",
    );
}

#[test]
fn clones_and_peeled_iterations_rejoin_their_statement() {
    check(
        &["for i in 0..m {
             if i + 1 >= m { for j in 0..n { b[i][j] *= alpha } }
             else { for j in 0..n { for k in i + 1..m { b[i][j] += b[k][j] } b[i][j] *= alpha } } }"],
        "for i in 0..m { for j in 0..n { for k in i + 1..m { b[i][j] += b[k][j]; } b[i][j] *= alpha; } }",
    );
    check(
        &["if n > 0 { y[0] += y[-1] * x[0] } for i in 0..n - 1 { y[i + 1] += y[i] * x[i + 1] }"],
        "for i in 0..n { y[i] += y[i - 1] * x[i]; }",
    );
}

#[test]
fn a_piece_does_not_move_past_a_reader() {
    let nest = "if (n > 0) y[0] = x[0]; total = y[0] + y[1]; for i in 1..n { y[i] = x[i]; }";
    check(&[nest], nest);
}

#[test]
fn each_live_range_is_expanded_as_far_as_its_values_allow() {
    check(
        &["for i in 0..n { s = 1; for j in 0..m { s *= a[i][j]; b[i][j] += s } }
           s = 0; for i in 0..n { s += x[i] } y[0] += s"],
        "for i in 0..n { s[i] = 1.0; for j in 0..m { s[i] *= a[i][j]; b[i][j] += s[i]; } }
         s.15 = 0.0; for i in 0..n { s.15 += x[i]; } y[0] += s.15;",
    );
}

#[test]
fn affine_conditions_become_bounds() {
    check(
        &[
            "for i in 0..n { for j in 0..n { x[i] = j < i ? x[i] + y[j] : x[i] } }",
            "for i in 0..n { for j in 0..i + 1 { if j != i { x[i] += y[j] } } }",
        ],
        "for i in 0..n { for j in 0..i { x[i] += y[j]; } }",
    );
}

#[test]
fn dead_work_goes_but_a_call_that_may_set_errno_stays() {
    check(
        &["for i in 0..n { s += x[i]; t = log(y[i]); for j in 0..0 { z[j] = t } }"],
        "for i in 0..n { let v0 = log(y[i]); }",
    );
}

#[test]
fn an_accumulator_passes_through_skipped_iterations() {
    check(
        &["for i in 0..n { s = x[i];
             for k in 0..m { t = s; if k >= i { v = t + a[i][k] } w = k < i ? t : v; s = w }
             x[i] = s }"],
        "for i in 0..n { for k in i..m { x[i] += a[i][k]; } }",
    );
}

#[test]
fn a_reader_of_two_branches_joins_each_of_them() {
    check(
        &["for i in 0..n { if i < m { t = y[i] } else { t = z[i] + 1 } x[i] += t }"],
        "for i in 0..n { if (i >= m) x[i] += z[i] + 1.0; if (i < m) x[i] += y[i]; }",
    );
}

#[test]
fn cheap_work_on_a_stored_factor_reads_it_back() {
    check(
        &["for i in 0..n { s = x[i] / alpha; x[i] = s; t = -s; for j in 0..m { a[i][j] += t } }"],
        "for i in 0..n { x[i] /= alpha; for j in 0..m { a[i][j] += -x[i]; } }",
    );
}

#[test]
fn rows_along_the_diagonal_are_straightened() {
    let source =
        parse("double e[][11]; for i in 0..n { for j in 0..n - i { e[i][j] += x[i + j] } }");
    let scop = normalize(&Context::new(), source).unwrap();
    assert!(scop.to_string().contains("double e[][10];"), "{scop}");
    assert_text(&scop, "for i in 0..n { for j in i..n { e[i][j] += x[j]; } }");
}

#[test]
fn a_skipped_diagonal_leaves_a_statement_on_each_side() {
    let scop = normal("for i in 0..n { for j in 0..n { if i != j { x[i] += a[i][j] } } }");
    let stores = scop.statements.iter().map(|statement| statement.stores[0].when);
    assert_eq!(stores.collect::<Vec<_>>(), [None, None], "{scop}");
}

#[test]
fn both_arms_of_a_branch_make_one_store() {
    check(
        &["for i in 0..n { t = y[i]; if t > 0.0 { x[i] = t } else { x[i] = alpha } }"],
        "for i in 0..n { x[i] = y[i] > 0.0 ? y[i] : alpha; }",
    );
}

#[test]
fn an_accumulator_finds_its_element_however_intricate_the_bounds_are() {
    let taps =
        "for k in max(p - i, 0)..min(p + n - i, q) { for l in max(p - j, 0)..min(p + m - j, q) {";
    let scop = normal(&format!(
        "for h in 0..n {{ for i in 0..n {{ for j in 0..m {{
           s = 1; for g in 0..r {{ {taps} s += a[i + k][j + l] }} }} }} d[h][i][j] = s * 2 }} }} }}"
    ));
    assert!(!scop.to_string().contains("local"), "{scop}");
}

#[test]
fn a_peeled_first_term_returns_to_its_sum() {
    let sum = |first: &str, start: &str| {
        check(
            &[&format!(
                "for i in 0..n {{ if m > 0 {{ x[i] = {first} }} for k in 1..m {{ x[i] += a[i][k] }} }}"
            )],
            &format!(
                "for i in 0..n {{ if (m > 0) x[i] = {start}; for k in 0..m {{ x[i] += a[i][k]; }} }}"
            ),
        );
    };
    sum("a[i][0] + 0.0", "0.0");
    sum("a[i][0]", "-0.0");
}

#[test]
fn tiles_by_hand_are_undone_where_no_dependence_needs_them() {
    let tiled = |body: &str| {
        format!(
            "for f in 0..n {{ for g in 0..m {{
               for i in 4 * f..min(n, 4 * f + 4) {{ for j in 4 * g..min(m, 4 * g + 4) {{ {body} }} }} }} }}"
        )
    };
    let offsets = "for f in 0..n { for g in 0..m { for i in 0..min(4, n - 4 * f) {
                     for j in 0..min(4, m - 4 * g) { x[4 * f + i] += a[4 * f + i][4 * g + j] } } } }";
    check(
        &[&tiled("x[i] += a[i][j]"), offsets],
        "for i in 0..n { for j in 0..m { x[i] += a[i][j]; } }",
    );
    let depth = |body| normal(&tiled(body)).statements[0].depth();
    assert_eq!(depth("s = 0; for k in 0..n { s += a[i][k] * b[k][j] } c[i][j] += s"), 2);
    assert_eq!(depth("total += a[i][j]"), 4);
    assert_eq!(depth("a[i][j] = a[i - 1][j + 1]"), 4);
    assert_eq!(depth("a[i][j] = x[g]"), 3);
}
