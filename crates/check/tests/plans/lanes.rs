//! Random loops with random steps: what the checker passes must compute what the source does.

use std::collections::BTreeMap;

use fastrand::Rng;
use heddle_check::lanes::{
    Access, Array, ArrayId, Conflict, Fact, StreamId, Stride, Summary, Time, check,
};

use crate::seeds;

const LANES: i64 = 3;
const ITERATIONS: i64 = 2 * LANES;

/// An iteration and an access.
type Event = (i64, usize);

/// Each array has one stream.
fn summary(strides: &[i64], accesses: &[(usize, i64, bool, Time)], facts: &[Fact]) -> Summary {
    let array = |&stride| Array { stride: Stride::Constant(stride), is_private: false };
    let access = |(value, &(array, offset, is_store, time))| {
        let (array, stream) = (ArrayId(array), StreamId(array));
        Access { array, stream, offset, bytes: 1, is_store, is_moved: false, block: 0, value, time }
    };
    Summary {
        lanes: LANES,
        arrays: strides.iter().map(array).collect(),
        accesses: accesses.iter().enumerate().map(access).collect(),
        facts: facts.to_vec(),
        ..Summary::default()
    }
}

fn address(summary: &Summary, bases: [i64; 2], (iteration, index): Event) -> i64 {
    let Access { array, offset, .. } = summary.accesses[index];
    let Stride::Constant(stride) = summary.arrays[array.0].stride else { unreachable!() };
    bases[array.0] + iteration * stride + offset
}

/// The store that each load sees, and the last store to each byte.
fn run(summary: &Summary, bases: [i64; 2], events: &[Event]) -> impl PartialEq + use<> {
    let (mut seen, mut memory) = (BTreeMap::<Event, Option<Event>>::new(), BTreeMap::new());
    for &event in events {
        let (access, at) = (summary.accesses[event.1], address(summary, bases, event));
        match access.is_store {
            true => _ = memory.insert(at, event),
            false => _ = seen.insert(event, memory.get(&at).copied()),
        }
    }
    (seen, memory)
}

fn holds(summary: &Summary, bases: [i64; 2], fact: Fact) -> bool {
    let bytes = |array: ArrayId, iterations: std::ops::Range<i64>| -> Vec<i64> {
        let own = (0..summary.accesses.len()).filter(|&it| summary.accesses[it].array == array);
        let events = own.flat_map(|index| iterations.clone().map(move |it| (it, index)));
        events.map(|event| address(summary, bases, event)).collect()
    };
    let apart = |a: Vec<i64>, b: Vec<i64>| a.iter().all(|it| !b.contains(it));
    match fact {
        Fact::Apart(a, b) => apart(bytes(a, 0..ITERATIONS), bytes(b, 0..ITERATIONS)),
        Fact::Abreast(a, b) => apart(bytes(a, 0..LANES), bytes(b, 0..LANES)),
        Fact::Leads(a, b) => apart(bytes(a, 1..LANES), bytes(b, 0..1)),
        _ => unreachable!(),
    }
}

#[test]
fn passed_lanes_see_the_stores_of_the_source() {
    let (mut passed, mut rightly_refused) = (0, 0);
    for seed in seeds(0..4000) {
        let rng = &mut Rng::with_seed(seed);
        let (count, stride) = (rng.usize(2..5), rng.i64(-2..4));
        let mut steps: Vec<usize> = (0..count).collect();
        steps.swap(rng.usize(..count), rng.usize(..count));
        let accesses = steps.iter().map(|&step| {
            let (is_store, others) = (rng.bool(), [Time::Turn, Time::Turn, Time::Ahead]);
            let time = others.get(rng.usize(..12)).filter(|it| !is_store || **it == Time::Turn);
            (rng.usize(..2), rng.i64(0..3), is_store, time.copied().unwrap_or(Time::Step(step)))
        });
        let accesses: Vec<_> = accesses.collect();
        let kinds: [fn(ArrayId, ArrayId) -> Fact; 3] = [Fact::Apart, Fact::Abreast, Fact::Leads];
        let fact = kinds[rng.usize(..3)](ArrayId(0), ArrayId(1));
        let strides = [stride, if rng.u8(..4) == 0 { 1 } else { stride }];
        let summary = &summary(&strides, &accesses, &[fact]);

        let source: Vec<Event> =
            (0..ITERATIONS).flat_map(|it| (0..count).map(move |index| (it, index))).collect();
        let mut in_lanes = source.clone();
        // The lanes of one step may run in any order, so they run backwards.
        in_lanes.sort_by_key(|&(iteration, index)| match summary.accesses[index].time {
            Time::Step(step) => (iteration / LANES, step, -iteration),
            Time::Turn => (iteration / LANES, usize::MAX, iteration),
            _ => (-1, 0, 0),
        });
        let mut placements = (-20..20).map(|it| [it, 0]).filter(|&it| holds(summary, it, fact));
        let is_same = placements.all(|it| run(summary, it, &source) == run(summary, it, &in_lanes));
        let is_passed = check(summary).is_ok();
        assert!(is_same || !is_passed, "seed {seed}: {summary:#?}");
        passed += usize::from(is_passed);
        rightly_refused += usize::from(!is_same);
    }
    assert!(passed >= 1000 && rightly_refused >= 1000, "{passed} {rightly_refused}");
}

#[test]
fn an_access_is_left_out_only_for_one_to_the_same_place() {
    let verdict = |accesses: &[_]| check(&summary(&[4], accesses, &[])).err();
    let [store, later_store] = [0, 1].map(|step| (0, 0, true, Time::Step(step)));
    assert_eq!(verdict(&[(0, 0, true, Time::Never), store]), None);
    assert_eq!(verdict(&[(0, 1, true, Time::Never), store]), Some(Conflict::Iteration));
    let mut reuses = summary(&[4], &[store, (0, 0, false, Time::Known(0))], &[]);
    assert!(check(&reuses).is_ok());
    reuses.accesses[1].offset = 1;
    assert_eq!(check(&reuses).err(), Some(Conflict::Iteration));
    let stale = [store, later_store, (0, 0, false, Time::Known(0))];
    assert_eq!(verdict(&stale), Some(Conflict::Iteration));
}

#[test]
fn a_load_that_is_reused_is_ordered_by_its_first_making() {
    let verdict = |first: Time, store: Time| {
        let accesses = [(0, 2, false, first), (0, 2, false, Time::Known(0)), (0, 0, true, store)];
        check(&summary(&[1], &accesses, &[])).err()
    };
    assert_eq!(verdict(Time::Step(0), Time::Step(1)), None);
    assert_eq!(verdict(Time::Step(1), Time::Step(0)), Some(Conflict::Lanes));
    assert_eq!(verdict(Time::Never, Time::Step(0)), Some(Conflict::Iteration));
}

#[test]
fn an_index_from_data_is_tested_before_the_first_store() {
    let accesses = [(0, 0, false, Time::Step(1)), (1, 0, true, Time::Step(3))];
    let mut gather = summary(&[0, 1], &accesses, &[Fact::Room(ArrayId(0), ArrayId(1))]);
    gather.arrays[0].stride = Stride::Data;
    let verdicts = [0, 2, 4].map(|step| {
        check(&Summary { room_tests: vec![(StreamId(0), step)], ..gather.clone() }).err()
    });
    assert_eq!(verdicts, [None, Some(Conflict::Arrays), Some(Conflict::Arrays)]);
}

#[test]
fn taking_turns_does_not_excuse_a_load_that_was_moved() {
    let mut turns = summary(&[1, 1], &[(0, 0, false, Time::Turn), (1, 0, true, Time::Turn)], &[]);
    assert!(check(&turns).is_ok());
    turns.accesses[0].is_moved = true;
    assert_eq!(check(&turns).err(), Some(Conflict::Arrays));
}
