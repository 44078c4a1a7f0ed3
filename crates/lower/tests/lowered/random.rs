//! Seeded random nests, under the planner's orders.

use fastrand::Rng;
use heddle_check::check;
use heddle_isl::Context;
use heddle_normalize::normalize;
use heddle_plan::{Planner, Settings};

use crate::{compare, lowered, machines, parse, random_nests};

/// `HEDDLE_SEEDS=FIRST..END` runs other seeds.
#[test]
fn planned_nests_keep_their_bits() {
    let seeds = std::env::var("HEDDLE_SEEDS").unwrap_or("0..24".into());
    let (first, end) = seeds.split_once("..").expect("a range of seeds");
    let (seeds, mut compared) = (first.parse::<u64>().unwrap()..end.parse().unwrap(), 0);
    for seed in seeds.clone() {
        println!("seed {seed}");
        let (rng, isl) = (&mut Rng::with_seed(seed), &Context::new());
        let normal = normalize(isl, parse(&random_nests::nest(rng))).unwrap();
        let machine = &machines()[seed as usize % 4];
        let settings =
            Settings { force: true, parallel: rng.bool(), heap: true, plain_vectorizes: true };
        let versions = Planner::new(isl, &normal, settings).and_then(|it| it.versions(machine));
        let Ok(versions) = versions else { continue };
        let legal = check(isl, &versions[0].scop, versions[0].plan.clone()).unwrap();
        let Ok(program) = lowered(&legal, machine) else { continue };
        for (n, m) in [(2, 0), (rng.i64(9..20), rng.i64(2..6))] {
            compare(&legal, &program, &[("n", n), ("m", m)]);
        }
        compared += 1;
    }
    assert!(4 * compared >= 3 * seeds.count(), "only {compared} nests were compared");
}
