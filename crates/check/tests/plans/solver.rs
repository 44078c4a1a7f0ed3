//! The planner and the checker ask the same solver, so its answers are compared with enumeration.

use fastrand::Rng;
use heddle_isl::{Context, Extreme};
use heddle_scop::{Affine, Polyhedron, Variable};

use crate::seeds;

const REACH: i64 = 3;
const VARIABLES: usize = 4;

fn function(rng: &mut Rng) -> Affine {
    const FACTORS: [i64; 11] = [0, 0, 0, 1, 1, -1, -1, 2, -2, 3, -5];
    let term = |depth| Affine::counter(depth) * FACTORS[rng.usize(..FACTORS.len())];
    let terms: Vec<Affine> = (0..VARIABLES).map(term).collect();
    terms.into_iter().fold(Affine::constant(rng.i64(-4..7)), |sum, term| sum + term)
}

fn value(function: &Affine, point: &[i64]) -> i64 {
    function.evaluate(|variable| match variable {
        Variable::Counter(depth) => point[depth],
        Variable::Parameter(_) => unreachable!(),
    })
}

fn holds(polyhedron: &Polyhedron, point: &[i64]) -> bool {
    polyhedron.constraints().iter().all(|constraint| value(constraint, point) >= 0)
}

#[test]
fn answers_are_those_of_enumeration() {
    let side = 2 * REACH + 1;
    let digits =
        |number: i64| std::array::from_fn(|at| number / side.pow(at as u32) % side - REACH);
    let cube: Vec<[i64; VARIABLES]> = (0..side.pow(VARIABLES as u32)).map(digits).collect();
    let mut counts = [0; 2];
    for seed in seeds(0..400) {
        let (rng, isl) = (&mut Rng::with_seed(seed), &Context::new());
        let sides = |depth| [Affine::counter(depth) + REACH, -Affine::counter(depth) + REACH];
        let mut polyhedron = Polyhedron::new((0..VARIABLES).flat_map(sides));
        for _ in 0..rng.usize(2..8) {
            let next = function(rng);
            polyhedron =
                if rng.u32(..3) == 0 { polyhedron.and_zero(next) } else { polyhedron.and([next]) };
        }
        let points: Vec<_> = cube.iter().filter(|point| holds(&polyhedron, &point[..])).collect();
        counts[usize::from(points.is_empty())] += 1;
        assert_eq!(polyhedron.is_empty(isl), Ok(points.is_empty()), "seed {seed}");

        let asked = function(rng);
        let Some(least) = points.iter().map(|point| value(&asked, &point[..])).min() else {
            continue;
        };
        assert_eq!(polyhedron.minimum(isl, &asked), Ok(Extreme::Value(least)), "seed {seed}");
        let implied =
            [least, least + 1].map(|bound| polyhedron.implies(isl, &(asked.clone() - bound)));
        assert_eq!(implied, [Ok(true), Ok(false)], "seed {seed}");
        let shadow = polyhedron.eliminate(isl, |depth| depth >= 2).unwrap();
        assert!(points.iter().all(|point| holds(&shadow, &point[..2])), "seed {seed}");
    }
    assert!(counts.iter().all(|&count| 5 * count > counts[0] + counts[1]), "{counts:?}");
}
