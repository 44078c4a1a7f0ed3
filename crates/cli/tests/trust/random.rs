//! The first seeds of the long campaign, and the failures that campaigns have found.

use heddle_fuzz::{Campaign, Judge};
use heddle_toolchain::Heddle;

use crate::{files, support};

#[test]
fn random_nests_give_the_plain_compilers_bits() {
    let summary = campaign(200).nests(&judge()).unwrap();
    let total = summary.total();
    assert_eq!(total.failed, 0, "{summary}");
    assert!(total.compared * 100 >= total.programs * 95, "{summary}");
    assert!(total.fast * 100 >= total.programs * 70, "{summary}");
    let reached = summary.mechanisms();
    for mechanism in ["packed", "skewed tiles", "threaded", "transposed lanes"] {
        assert!(reached.contains(&mechanism), "nothing is {mechanism} in\n{summary}");
    }
}

#[test]
fn random_large_bodies_do_too() {
    let summary = campaign(120).bodies(&judge()).unwrap();
    let total = summary.total();
    assert!(total.failed == 0 && total.fast * 100 >= total.programs * 50, "{summary}");
}

#[test]
fn parallel_marks_hold_after_inlining() {
    let summary = campaign(40).marks(&judge()).unwrap();
    let total = summary.total();
    assert!(total.failed == 0 && total.compared >= 36, "{summary}");
}

#[test]
fn csmith_programs_print_the_same() {
    let total = campaign(20).csmith(&judge()).unwrap().total();
    assert!(total.failed == 0 && total.compared >= 15, "{total:?}");
}

#[test]
fn past_failures_stay_fixed() {
    let judge = judge();
    for file in files("regressions") {
        for outcome in judge.replay(&file).unwrap() {
            assert!(outcome.failure.is_none() && outcome.compared > 0, "{file:?}: {outcome:?}");
        }
    }
}

fn campaign(count: u64) -> Campaign {
    let failures = concat!(env!("CARGO_TARGET_TMPDIR"), "/fuzz").into();
    Campaign { seeds: 0..count, language: None, jobs: 2, shrink: 0, failures, verbose: false }
}

fn judge() -> Judge {
    Judge::new(Heddle::find(Some(support::HEDDLE.into())).unwrap()).unwrap()
}
