//! Bets on the data: wherever the probe has no objection, the nest behaves as its source.

use heddle_isl::Context;
use heddle_normalize::wager;
use heddle_scop::Scop;

use crate::normal;

/// Whether some read or store is still conditional.
fn has_masks(scop: &Scop) -> bool {
    scop.statements.iter().any(|statement| {
        statement.stores.iter().any(|store| store.when.is_some())
            || statement.values.iter().any(|(_, node)| node.when.is_some())
    })
}

/// How many of 200 sets of data win the bet.
fn wins(body: &str, may_select: bool) -> usize {
    let source = normal(body);
    let bet = wager(&Context::new(), &source, may_select).unwrap().unwrap();
    assert!(!has_masks(&bet.nest), "{}", bet.nest);
    let parameters = source.parameter_values(&[("n", 3), ("m", 2)]);
    let is_won = |&seed: &u64| {
        let expected = source.run(&parameters, seed);
        let probed = bet.probe.run(&parameters, seed);
        let (objections, &count) = probed.written.first_key_value().unwrap();
        assert!(probed.touched.iter().all(|e| e == objections || expected.touched.contains(e)));
        let before = heddle_scop::Machine::new(&bet.probe, &parameters, seed);
        let is_won = count == before.peek(objections, heddle_scop::Type::INDEX);
        let actual = bet.nest.run(&parameters, seed);
        let is_same =
            actual.written == expected.written && actual.touched.is_subset(&expected.touched);
        assert!(!is_won || is_same, "seed {seed}\n{}", bet.nest);
        is_won
    };
    (0..200).filter(is_won).count()
}

#[test]
fn selecting_wins_on_more_data_than_assuming() {
    for body in [
        "for i in 0..n { for k in 0..m { if a[i][k] > -1.0 { for j in 0..n { c[i][j] += a[i][k] * b[k][j] } } } }",
        "for i in 0..n { for j in 0..n { for k in 0..m { if !(a[i][k] < -1.0) { c[i][j] += b[k][j] } } } }",
    ] {
        let [always, often] = [false, true].map(|may_select| wins(body, may_select));
        assert!(0 < always && always < often && often < 200, "{always} {often}");
    }
}

#[test]
fn a_triangle_whose_elements_depend_on_the_success_is_only_assumed() {
    let body = "for j in 0..n { for k in 0..m { if a[j][k] > -1.0 {
                  for i in j..n { c[j][i] += a[j][k] * b[k][i] } } } }";
    assert_eq!(wins(body, true), wins(body, false));
}

#[test]
fn a_test_of_changing_data_or_of_every_instance_is_no_bet() {
    for test in ["c[i][k] > 0.0", "a[i + j][k] > 0.0"] {
        let source = normal(&format!(
            "for i in 0..n {{ for k in 0..m {{ for j in 0..n {{ if {test} {{ c[i][j] += b[k][j] }} }} }} }}"
        ));
        assert!(wager(&Context::new(), &source, true).unwrap().is_none());
    }
}
