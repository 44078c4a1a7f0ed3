//! A bet's own probe passes the checker, and one that tries too little does not.

use heddle_check::{Illegal, check_assumption};
use heddle_isl::Context;
use heddle_normalize::{Wager, normalize, wager};
use heddle_scop::{Affine, Scop};

use crate::parse;

const SKIPS_ZEROS: &str = "for i in 0..n { for k in 0..m { if a[i][k] != 0.0 {
    for j in 0..n { c[i][j] += a[i][k] * b[k][j] } } } }";

fn verdict(may_select: bool, spoil: impl Fn(&mut Scop, &mut Wager)) -> Result<(), Illegal> {
    let isl = &Context::new();
    let mut source = normalize(isl, parse(SKIPS_ZEROS)).unwrap();
    let mut bet = wager(isl, &source, may_select).unwrap().unwrap();
    spoil(&mut source, &mut bet);
    check_assumption(isl, &source, &bet.probe, &bet.assumptions[0])
}

#[test]
fn both_kinds_of_bet_are_justified() {
    assert_eq!([false, true].map(|may_select| verdict(may_select, |_, _| {})), [Ok(()), Ok(())]);
}

#[test]
fn a_probe_may_leave_out_no_row() {
    let from_row_one = |_: &mut Scop, bet: &mut Wager| {
        bet.probe.statements[0].domain.push(Affine::counter(0) - 1);
        bet.assumptions[0].points.domain = bet.probe.statements[0].domain.clone();
    };
    assert_eq!(verdict(false, from_row_one), Err(Illegal::Assumption));
}

#[test]
fn a_probe_must_read_what_the_test_does() {
    let transposed = |_: &mut Scop, bet: &mut Wager| {
        let own = &bet.probe.statements[0];
        let mut swapped = own.map_affine(&|it| it.map_counters(|depth| Affine::counter(1 - depth)));
        swapped.domain = own.domain.clone();
        bet.probe.statements[0] = swapped;
    };
    assert_eq!(verdict(false, transposed), Err(Illegal::Assumption));
}

#[test]
fn the_nest_may_not_write_what_the_probe_tried() {
    let writes_a = |source: &mut Scop, _: &mut Wager| {
        let tested = source.array_ids().find(|&id| source[id].name == "a").unwrap();
        source.statements[0].stores[0].access.array = tested;
    };
    assert_eq!(verdict(false, writes_a), Err(Illegal::Assumption));
}

#[test]
fn each_protected_element_needs_a_success_that_reaches_it() {
    let one_group = |_: &mut Scop, bet: &mut Wager| {
        bet.assumptions[0].groups.as_mut().unwrap().truncate(1);
    };
    assert_eq!(verdict(true, one_group), Err(Illegal::Assumption));
    // With `j >= i`, a success in one row does not read all that another row would.
    let triangle = |source: &mut Scop, _: &mut Wager| {
        source.statements[0].domain.push(Affine::counter(2) - Affine::counter(0));
    };
    assert_eq!(verdict(true, triangle), Err(Illegal::Assumption));
}

#[test]
fn a_probe_must_try_the_test_itself() {
    let other_test = |source: &mut Scop, _: &mut Wager| {
        *source = normalize(&Context::new(), parse(&SKIPS_ZEROS.replace("!=", ">"))).unwrap();
    };
    for may_select in [false, true] {
        assert_eq!(verdict(may_select, other_test), Err(Illegal::Assumption));
    }
}

#[test]
fn each_sum_of_a_group_must_be_started_counted_and_judged_in_that_order() {
    // The statements come in threes: for all points, which only decides speed, and for two groups.
    for place in [1, 2, 4, 5, 7, 8] {
        let dropped = |_: &mut Scop, bet: &mut Wager| _ = bet.probe.statements.remove(place);
        assert_eq!(verdict(true, dropped), Err(Illegal::Assumption), "{place}");
    }
    let judged_early = |_: &mut Scop, bet: &mut Wager| bet.probe.statements.swap(4, 7);
    assert_eq!(verdict(true, judged_early), Err(Illegal::Assumption));
}
