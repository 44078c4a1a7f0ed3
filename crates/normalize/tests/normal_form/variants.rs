//! The forms that the planner may choose instead.

use heddle_isl::Context;
use heddle_normalize::{block_pivots, detach, postpone, privatize, reduce, shadow, split, stage};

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

#[test]
fn each_row_of_an_integer_reduction_gets_a_partial_result() {
    let nest = |update| format!("for i in 0..n {{ for j in 0..m {{ {update} }} }}");
    let variant = |update| {
        let source = normal(&format!("i32 sum[], w8[][]; {}", nest(update)));
        let variant = reduce(&Context::new(), &source).unwrap()?.scop;
        assert_equivalent(&source, &variant);
        Some(variant)
    };
    assert_text(
        &variant("sum[0] -= w8[i][j]").unwrap(),
        "for i in 0..n { if (m > 0) sum.partial[i] = 0;
                         for j in 0..m { sum.partial[i] -= w8[i][j]; }
                         if (m > 0) sum[0] += sum.partial[i]; }",
    );
    for update in [
        "sum[0] *= w8[i][j] * 2 + 1",
        "sum[0] = min(sum[0], w8[i][j] + 1); sum[1] = max(w8[i][j] - 9, sum[1])",
        "sum[0] = w8[i][j] > 3 ? sum[0] + w8[j][i] + 1 : sum[0]",
    ] {
        assert!(variant(update).is_some(), "{update}");
    }
    for update in [
        "sum[0] = w8[i][j] - sum[0]",
        "sum[0] = sum[0] * 3 + w8[i][j]",
        "sum[0] += sum[0] + w8[i][j]",
        "sum[0] += sum[j]",
        "sum[0] += w8[i][j]; w8[i][j] = sum[0]",
        "sum[0] = w8[i][j] > 3 ? sum[0] + 1 : 0",
        "if w8[i][j] > 3 { sum[0] += 1 }",
        "sum[i] += w8[i][j]",
        "total += a[i][j]",
    ] {
        assert_eq!(variant(update), None, "{update}");
    }
}

#[test]
fn a_single_loop_is_reduced_in_blocks() {
    let source = normal("i64 sum; for i in -3..n { sum += bin[i] * i }");
    let variant = reduce(&Context::new(), &source).unwrap().unwrap().scop;
    assert_equivalent(&source, &variant);
    let long = source.parameter_values(&[("n", 17_000)]);
    assert_eq!(variant.run(&long, 0), source.run(&long, 0));
    let floats = normal("reassociate; for i in 0..n { total = fma(x[i], y[i], total) }");
    let text = reduce(&Context::new(), &floats).unwrap().unwrap().scop.body_text();
    assert!(text.contains("total += total.partial[i.block];"), "{text}");
}

#[test]
fn a_conditional_update_is_made_on_a_copy_and_stored_if_it_changed() {
    let source = normal(
        "for i in 0..n { for k in 0..m { for j in 0..n {
           if a[i][k] + b[k][j] < c[i][j] { c[i][j] = a[i][k] + b[k][j] } } } }",
    );
    let variant = shadow(&Context::new(), &source).unwrap().unwrap();
    assert_equivalent(&source, &variant);
    let conditions = variant.statements.iter().map(|s| (s.depth(), s.stores[0].when.is_some()));
    assert_eq!(conditions.collect::<Vec<_>>(), [(2, false), (3, false), (2, true)]);
    let unread = normal("for i in 0..n { for k in 0..m { if a[i][k] < 0.0 { x[i] = a[i][k] } } }");
    assert_eq!(shadow(&Context::new(), &unread), Ok(None));
}

#[test]
fn a_conditional_update_has_a_pivot_too() {
    let source = normal(
        "for k in 0..n { for i in 0..n { for j in 0..n {
           if a[i][k] + a[k][j] < a[i][j] { a[i][j] = a[i][k] + a[k][j] } } } }",
    );
    assert_equivalent(&source, &split(&Context::new(), &source).unwrap().unwrap());
}

#[test]
fn a_running_value_leaves_the_sweep_that_feeds_it() {
    let source = normal(
        "for i in 0..n { for j in 0..m {
           t = (a[i][j - 1] + a[i - 1][j]) / alpha; total += t - a[i][j]; a[i][j] = t } }",
    );
    let variant = detach(&Context::new(), &source).unwrap().unwrap();
    assert_equivalent(&source, &variant);
    assert!(variant.body_text().contains(" total += total.term[i][j];"), "{variant}");
}

#[test]
fn an_update_from_a_neighbour_moves_behind_the_loop() {
    let nest = |first: &str, end: &str| {
        let source = normal(&format!(
            "for j in 1..n {{ bin[j] = {first}(bin[j], bin[j - 1]);
                              for k in 0..{end} {{ bin[j] = max(bin[j], bin[k] + 1) }} }}"
        ));
        let variant = postpone(&Context::new(), &source).unwrap();
        variant.inspect(|variant| assert_equivalent(&source, variant))
    };
    assert_eq!(nest("max", "j").unwrap().statements[0].depth(), 2);
    assert_eq!(nest("min", "j"), None);
    assert_eq!(nest("max", "j + 1"), None);
}

#[test]
fn rows_pass_through_a_block_of_pivots_at_once() {
    let blocked = |step: &str| {
        let source = normal(&format!("for k in max(-2, n - 6)..n {{ {step} }}"));
        let variant = block_pivots(&Context::new(), &source).unwrap()?.scop;
        assert_equivalent(&source, &variant);
        let large = source.parameter_values(&[("n", 35), ("m", 34)]);
        assert!(variant.run(&large, 0) == source.run(&large, 0), "{variant}");
        Some(variant)
    };
    for step in [
        "for i in 0..n { for j in 0..m { a[i][j] = min(a[i][j], a[i][k] + a[k][j] + 2) * 0.9 } }",
        "for i in 0..n { t = a[i][k] / 3; for j in 0..m { a[i][j] = (a[k][j] + a[i][j]) / 3 + t } }",
        "for i in 1..n { t = a[i][0] / 3; for j in 0..m { a[i][j] = (a[k][j] + a[i][j]) / 3 + t } }",
        "s = 1 / (abs(a[k][0]) + 1); for j in 0..m { a[k][j] *= s }
         for i in 0..n { if i != k { for j in 0..m { a[i][j] -= s * a[k][j] } } }",
    ] {
        assert!(blocked(step).is_some(), "{step}");
    }
    for step in [
        "for i in 0..n { for j in 0..m { a[i][j] += a[k][j] + a[i - 1][j] } }",
        "for i in 0..n { for j in 0..m { a[i][j] += a[k][i] } }",
        "for i in 0..n { for j in 0..m { a[i][j] += a[k][j]; x[j] += a[i][j] } }",
        "a[k][1] = a[0][0]; for i in 0..n { for j in 0..m { a[i][j] += a[k][j] } }",
        "for i in k + 1..n { for j in 0..m { a[i][j] += a[k][j] } }",
    ] {
        assert_eq!(blocked(step), None, "{step}");
    }
}

#[test]
fn the_sum_of_a_row_leaves_the_updates_of_its_partners() {
    let nest = |first: &str| {
        let source = normal(&format!(
            "for i in 0..n {{ for j in {first}..n {{
               t = 1 / (x[i] - x[j] + 9); y[i], y[j] = y[i] + t, y[j] - t }} }}"
        ));
        detach(&Context::new(), &source)
            .unwrap()
            .inspect(|variant| assert_equivalent(&source, variant))
    };
    assert_eq!(nest("i + 1").unwrap().statements.len(), 2);
    assert_eq!(nest("i"), None);
}

#[test]
fn the_rows_under_a_window_are_staged_in_its_order() {
    let source = normal(
        "for i in 0..n { for j in 0..m { for k in 0..q { for l in 0..r {
           c[i][j] += a[i + k][(j + l) ^ 3] * b[k][l] } } } }",
    );
    let variant = stage(&Context::new(), &source).unwrap().unwrap().scop;
    assert_equivalent(&source, &variant);
    assert!(variant.body_text().contains("+= a.staged[i][k][j + l] * b[k][l]"));
}

#[test]
fn so_is_each_channel_of_a_row_of_pixels_but_not_a_column_of_a_matrix() {
    let staged = |read: &str| {
        let source = normal(&format!(
            "for i in 0..n {{ for j in 0..m {{ for l in 0..r {{ for k in 0..q {{
               c[j][l] += {read} * x[k] }} }} }} }}"
        ));
        let variant = stage(&Context::new(), &source).unwrap()?.scop;
        assert_equivalent(&source, &variant);
        Some(variant.body_text())
    };
    let pixels = staged("d[i][j + k][l]").unwrap();
    assert!(pixels.contains("+= d.staged[i][l][j + k] * x[k]"), "{pixels}");
    assert_eq!(staged("a[j + k][l]"), None);
}

#[test]
fn a_clipped_window_counts_its_taps() {
    let source =
        normal("for i in 0..n { for j in max(i - r, 0)..min(i + r + 1, n) { y[i] += x[j] } }");
    assert!(source.body_text().contains("x[i + j - r]"), "{}", source.body_text());
}
