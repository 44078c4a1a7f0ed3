//! The planner's plans pass the checker and keep the bits, on every kind of target.

use fastrand::Rng;
use heddle_check::check;
use heddle_isl::Context;
use heddle_machine::{Family, InstructionSet, Machine};
use heddle_normalize::normalize;
use heddle_plan::{Declined, Plan, Planner, Settings, Version};

use crate::{oracle, parse, random_nests, seeds};

pub const TUNED: Settings =
    Settings { force: false, parallel: false, heap: true, plain_vectorizes: true };

const PRODUCT: &str =
    "for i in 0..n { for j in 0..n { for k in 0..m { c[i][j] += a[i][k] * b[k][j] } } }";

/// Nests that gain from a new order.
const KERNELS: &[&str] = &[
    PRODUCT,
    "for k in 0..m { for j in 0..n { for i in 0..n { c[i][j] += a[k][i] * b[j][k] } } }",
    "for i in 0..n { for j in 0..n {
       s = 0; for k in 0..m { s += a[i][k] * b[k][j] } c[i][j] += alpha * s } }",
    "for i in 0..n { for j in 0..i + 1 { for k in 0..m { c[i][j] += a[i][k] * a[j][k] } } }",
    "for k in 0..n { for i in k + 1..n {
       a[i][k] /= a[k][k]; for j in k + 1..n { a[i][j] -= a[i][k] * a[k][j] } } }",
    "for i in 0..n {
       for j in 0..i { for k in 0..j { a[i][j] -= a[i][k] * a[j][k] } a[i][j] /= a[j][j] }
       for k in 0..i { a[i][i] -= a[i][k] * a[i][k] } a[i][i] = sqrt(a[i][i]) }",
    "for i in 0..n { for j in 0..m { y[i] += a[i][j] * x[j] } }",
    "for j in 0..m { for i in 0..n { a[i][j] += b[i][j] } }",
    "for i in 0..n { for j in 0..m { a[i][j] = b[j][i] } }",
    "for k in 0..m { for i in 1..n { for j in 1..n {
       a[i][j] = (a[i - 1][j] + a[i][j - 1] + a[i][j + 1] + a[i + 1][j]) / 4 } } }",
];

fn targets() -> [Machine; 4] {
    [
        Machine::new(Family::Zen5, InstructionSet::Avx512),
        Machine::new(Family::SkylakeClient, InstructionSet::Avx2),
        Machine::new(Family::AnyX86, InstructionSet::Sse2),
        Machine::new(Family::NeoverseV, InstructionSet::Neon),
    ]
}

/// The plan for the normal form of `body`, once it is checked and run.
pub fn proven(body: &str, target: &Machine, settings: Settings) -> Result<Plan, Declined> {
    proven_version(body, target, settings).map(|version| version.plan)
}

/// The first version of `body` that makes no bet, once it is checked and run.
pub fn proven_version(
    body: &str,
    target: &Machine,
    settings: Settings,
) -> Result<Version, Declined> {
    let isl = Context::new();
    let normal = normalize(&isl, parse(body)).unwrap();
    let versions = Planner::new(&isl, &normal, settings)?.versions(target)?;
    let version = versions.into_iter().find(|it| it.probes.is_empty()).ok_or(Declined::NoGain)?;
    let Version { scop, plan, .. } = version.clone();
    let story = format!("{target:?} {settings:?}\n{}{}", scop.body_text(), plan.pseudo_code(&scop));
    if let Err(why) = check(&isl, &scop, plan.clone()) {
        panic!("{why}: {story}");
    }
    for sizes in [[("n", 2), ("m", 0)], [("n", 14), ("m", 5)]] {
        assert!(oracle::keeps_bits(&normal, &scop, &plan, &sizes), "{sizes:?} {story}");
    }
    Ok(version)
}

#[test]
fn each_family_of_kernels_gets_a_plan() {
    for (body, target) in KERNELS.iter().zip(targets().iter().cycle()) {
        let plan = proven(body, target, TUNED).expect(body);
        assert!(
            plan.tree.any_loop(&|outer| outer.step > 1) || plan.summary().contains("interchanged")
        );
        proven(body, target, Settings { force: true, parallel: true, ..TUNED }).expect(body);
    }
}

#[test]
fn a_product_obeys_the_settings_on_every_target() {
    for target in targets() {
        let usual = proven(PRODUCT, &target, TUNED).unwrap();
        assert!(usual.needs_heap() && !usual.thresholds.is_empty());
        assert!(!usual.tree.any_loop(&|outer| outer.threaded));
        let threaded = proven(PRODUCT, &target, Settings { parallel: true, ..TUNED }).unwrap();
        assert!(threaded.tree.any_loop(&|outer| outer.threaded));
        assert!(!proven(PRODUCT, &target, Settings { heap: false, ..TUNED }).unwrap().needs_heap());
    }
}

#[test]
fn a_nest_with_nothing_to_gain_is_declined() {
    let tiny = PRODUCT.replace("..n", "..3").replace("..m", "..3");
    for body in ["for i in 0..n { y[i] += x[i] }", "for i in 0..n { total += x[i] }", &tiny] {
        let declined = proven(body, &targets()[0], TUNED).unwrap_err();
        assert!(matches!(declined, Declined::NoGain | Declined::TooSmall), "{body}");
    }
}

#[test]
fn random_nests_get_legal_plans() {
    for seed in seeds(0..40) {
        let mut rng = Rng::with_seed(seed);
        let body = random_nests::nest(&mut rng);
        let settings = Settings {
            force: rng.u32(..4) > 0,
            parallel: rng.bool(),
            heap: rng.u32(..6) > 0,
            ..TUNED
        };
        println!("seed {seed}");
        match proven(&body, &targets()[seed as usize % 4], settings) {
            Ok(_) => {}
            Err(Declined::NeedsHeap) if !settings.heap => {}
            Err(Declined::NoGain | Declined::TooSmall) if !settings.force => {}
            Err(declined) => panic!("{declined}: {settings:?} {body}"),
        }
    }
}
