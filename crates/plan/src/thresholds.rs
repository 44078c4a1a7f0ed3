//! Finds where a plan's cost crosses the original's, as tests that a guard can afford.
//!
//! Both costs are evaluated on a few hundred sizes: square, thin and tall. A test says that a
//! product of trip counts reaches a limit. The tests are chosen one by one, each to exclude the
//! most loss for the least gain given up.

use heddle_scop::{Affine, Threshold};

use crate::part::Problem;
use crate::sizes::{Dimensions, Length, Sizes};

/// A loss weighs this many times a gain by the same factor.
const WEIGHT_OF_A_LOSS: f64 = 40.0;
/// The sizes tried off the axes and the diagonal, for each dimension and at most.
const SCATTERED_SAMPLES: [usize; 2] = [60, 240];
/// The loops whose lengths are tested one by one.
const MOST_LENGTHS: usize = 10;

/// The sizes tried, each with the logarithm of the plan's speed-up there.
struct Sample {
    sizes: Sizes,
    gain: f64,
}

/// A product of lengths that a threshold could test.
struct Product {
    factors: Vec<Affine>,
    /// By sample.
    values: Vec<f64>,
    /// The samples by rising value, up to the typical size, which no test may exclude.
    order: Vec<usize>,
    at_least: f64,
}

/// The thresholds of a plan with this `speedup` over the nest of `problem`. The first counts the
/// instances of the heaviest statement.
pub(crate) fn derive(
    problem: &Problem<'_>,
    dimensions: &Dimensions,
    typical: &[f64],
    speedup: impl Fn(&Sizes) -> f64,
) -> Vec<Threshold> {
    let sample = |values: Vec<f64>| {
        let sizes = dimensions.sizes(&values);
        Sample { gain: speedup(&sizes).ln(), sizes }
    };
    let samples: Vec<Sample> = points(dimensions, typical).into_iter().map(sample).collect();
    let typical = dimensions.sizes(typical);
    let products = candidates(problem, &typical).into_iter();
    let mut products: Vec<Product> =
        products.map(|it| Product::new(it, &samples, &typical)).collect();

    let mut is_excluded = vec![false; samples.len()];
    loop {
        let cuts = products.iter().enumerate().filter_map(|(index, product)| {
            Some((index, product.best_cut(&samples, &is_excluded)?))
        });
        let Some((index, (_, at_least))) = cuts.max_by(|a, b| a.1.0.total_cmp(&b.1.0)) else {
            break;
        };
        products[index].at_least = at_least;
        for (excluded, value) in is_excluded.iter_mut().zip(&products[index].values) {
            *excluded |= *value < at_least;
        }
    }
    (0..products.len()).rev().for_each(|index| relax(&mut products, index, &samples));

    let tests =
        products.into_iter().enumerate().filter(|(index, it)| *index == 0 || it.at_least > 1.0);
    let threshold =
        |(_, Product { factors, at_least, .. })| Threshold { factors, at_least: at_least as i64 };
    tests.map(threshold).collect()
}

/// Values for the dimensions: each alone from one upwards, all together, and scattered ones.
fn points(dimensions: &Dimensions, typical: &[f64]) -> Vec<Vec<f64>> {
    let ladder = |top: f64| {
        let next = |value: &f64| Some((value * if *value < 256.0 { 1.4 } else { 2.0 }).ceil());
        std::iter::successors(Some(1.0), next).take_while(move |&value| value < top)
    };
    let mut points = vec![typical.to_vec()];
    for (axis, &top) in dimensions.typical.iter().enumerate() {
        points.extend(ladder(top).map(|value| {
            let mut point = typical.to_vec();
            point[axis] = value;
            point
        }));
    }
    if typical.len() < 2 {
        return points;
    }
    for side in ladder(typical.iter().copied().fold(0.0, f64::max)) {
        let square = dimensions.square(side).into_iter().zip(typical);
        points.push(square.map(|(value, &most)| value.min(most)).collect());
    }
    // Multiples of irrational numbers spread evenly, and are the same in every build.
    const PRIMES: [f64; 8] = [2.0, 3.0, 5.0, 7.0, 11.0, 13.0, 17.0, 19.0];
    for count in 1..=(SCATTERED_SAMPLES[0] * typical.len()).min(SCATTERED_SAMPLES[1]) {
        let value = |(&top, prime): (&f64, &f64)| {
            (8.0 * top).powf((count as f64 * prime.sqrt()).fract()).floor()
        };
        points.push(dimensions.typical.iter().zip(PRIMES.iter().cycle()).map(value).collect());
    }
    points
}

/// The instances of the heaviest statement, its pairs of loops, what each of its accesses covers,
/// and single lengths.
fn candidates(problem: &Problem<'_>, typical: &Sizes) -> Vec<Vec<Affine>> {
    let heaviest = problem.whole().heaviest();
    let profile = problem.profile(heaviest);
    let is_open = |span: &&Affine| span.as_constant().is_none();
    let shortest = |depth: usize| {
        let by_trips = |a: &&Length, b: &&Length| a.trips(typical).total_cmp(&b.trips(typical));
        profile.lengths[depth].iter().min_by(by_trips).map(|length| &length.span)
    };
    let along = |depths: &mut dyn Iterator<Item = usize>| -> Vec<Affine> {
        depths.filter_map(shortest).filter(is_open).cloned().collect()
    };
    let depths = 0..profile.lengths.len();
    let mut all = vec![depths.clone().filter_map(shortest).cloned().collect::<Vec<_>>()];
    let whole = along(&mut depths.clone());
    let mut add = |factors: Vec<Affine>| {
        if !factors.is_empty() && factors != whole && !all.contains(&factors) {
            all.push(factors);
        }
    };
    // Lengths that differ by a constant are one test, and a short loop of a light statement is none.
    let instances = |it: &crate::profile::Profile| it.extents.iter().product::<f64>();
    let others =
        problem.profiles.iter().filter(|other| 16.0 * instances(other) >= instances(profile));
    let lengths = [profile].into_iter().chain(others).flat_map(|it| it.lengths.iter().flatten());
    let mut singles: Vec<&Affine> = Vec::new();
    for span in lengths.map(|length| &length.span).filter(is_open) {
        if singles.iter().all(|known| !known.terms().eq(span.terms())) {
            singles.push(span);
        }
    }
    singles.into_iter().take(MOST_LENGTHS).for_each(|span| add(vec![span.clone()]));
    for access in problem.scop[heaviest].accesses() {
        add(along(&mut profile.moves(access).depths()));
    }
    for outer in depths.clone() {
        add(along(&mut (outer..depths.end)));
        (outer + 1..depths.end).for_each(|inner| add(along(&mut [outer, inner].into_iter())));
    }
    all
}

impl Product {
    fn new(factors: Vec<Affine>, samples: &[Sample], typical: &Sizes) -> Self {
        let value =
            |sizes: &Sizes| factors.iter().map(|it| sizes.value(it).max(0.0)).product::<f64>();
        let values: Vec<f64> = samples.iter().map(|sample| value(&sample.sizes)).collect();
        let most = value(typical).min(f64::from(i32::MAX));
        let mut order: Vec<usize> =
            (0..samples.len()).filter(|&at| above(values[at]) <= most).collect();
        order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
        Self { factors, values, order, at_least: 1.0 }
    }

    /// The limit with the best ratio of loss excluded to gain given up, and that ratio.
    fn best_cut(&self, samples: &[Sample], is_excluded: &[bool]) -> Option<(f64, f64)> {
        // Starting above zero prefers one large step to many small ones.
        let (mut loss, mut gain, mut best) = (0.0, 0.5, None);
        let mut open = self.order.iter().filter(|&&at| !is_excluded[at]).peekable();
        while let Some(&at) = open.next() {
            loss += WEIGHT_OF_A_LOSS * (-samples[at].gain).max(0.0);
            gain += samples[at].gain.max(0.0);
            let is_last_equal =
                open.peek().is_none_or(|&&next| self.values[next] > self.values[at]);
            let ratio = loss / gain;
            if is_last_equal && ratio > best.map_or(1.0, |(ratio, _)| ratio) {
                best = Some((ratio, above(self.values[at])));
            }
        }
        best
    }
}

/// Lowers a limit to the greatest loss that no other test excludes.
fn relax(products: &mut [Product], index: usize, samples: &[Sample]) {
    let is_its_own = |&at: &usize| {
        let mut excluding =
            (0..products.len()).filter(|&it| products[it].values[at] < products[it].at_least);
        samples[at].gain < 0.0 && excluding.next() == Some(index) && excluding.next().is_none()
    };
    let own = (0..samples.len()).filter(is_its_own).map(|at| above(products[index].values[at]));
    products[index].at_least = own.fold(1.0, f64::max).min(products[index].at_least);
}

/// A round limit between a value that loses and the next one tried.
fn above(value: f64) -> f64 {
    let limit = (1.2 * value).floor() + 1.0;
    let unit = 10_f64.powf((limit.log10().floor() - 1.0).max(0.0));
    (limit / unit).ceil() * unit
}
