//! The sizes and the data on which a program is timed.

use crate::nest::SIZES;
use crate::program::Program;
use crate::random::Random;
use crate::reach::Reach;
use crate::runs::regular_run;

/// The statement instances of one call: from a call that a guard could double, to one that
/// outgrows the second-level cache.
const WORK: [i64; 6] = [200, 5_000, 50_000, 500_000, 1_500_000, 6_000_000];
/// The elements of all arrays together.
const MOST_ELEMENTS: i64 = 3_000_000;

/// The sizes of one call, and the kind of its data as `runs.h` names it.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    sizes: [i64; SIZES],
    data: &'static str,
}

impl Shape {
    /// One shape for each amount of work, as far as the program has one.
    pub fn all(program: &Program) -> Vec<Shape> {
        let random = &mut Random::new(program.seed, "shapes");
        let mut attempts = |work| (0..4).find_map(|_| Shape::of(program, work, random));
        WORK.into_iter().filter_map(&mut attempts).collect()
    }

    pub fn run(&self, program: &Program) -> Option<String> {
        regular_run(program, &self.sizes, self.data)
    }

    fn of(program: &Program, work: i64, random: &mut Random) -> Option<Shape> {
        // A size is either fixed and short, which makes the others thin or tall, or it grows.
        let is_square = random.percent(40);
        let mut short: [Option<i64>; SIZES] = std::array::from_fn(|_| {
            (!is_square && random.percent(35))
                .then(|| random.pick(&[1, 2, 3, 4, 5, 8, 9, 16, 20, 33]))
        });
        short[SIZES - 1] = Some(random.pick(&[1, 2, 3, 3, 5, 7, 12, 40]));
        let share: [i64; SIZES] =
            std::array::from_fn(|_| if is_square { 8 } else { random.pick(&[1, 3, 8, 8]) });
        let round: fn(i64) -> i64 = match random.below(3) {
            0 => |size| 1 << size.ilog2(),
            1 => |size| size | 1,
            _ => |size| size,
        };
        let data = random.pick(&["signed", "signed", "positive", "sparse", "rare"]);
        let data = if program.reassociates { "whole" } else { data };
        let scales = std::iter::successors(Some(2), |scale| Some(scale + 1 + scale / 8));
        let longest = if program.counter.bits == 16 { 10_000 } else { MOST_ELEMENTS };
        let shapes = scales.take_while(|&scale| scale <= longest).map(|scale| {
            let size = |at: usize| short[at].unwrap_or(round((scale * share[at] / 8).max(2)));
            Shape { sizes: std::array::from_fn(size), data }
        });
        let fits = |shape: &Shape| {
            Reach::of(program, &shape.sizes).is_none_or(|reach| {
                let elements =
                    |extents: &Vec<i64>| extents.iter().fold(1, |a, &b| b.saturating_mul(a));
                reach.work <= work
                    && reach.extents.iter().map(elements).sum::<i64>() <= MOST_ELEMENTS
            })
        };
        let candidates: Vec<Shape> = shapes.take_while(fits).collect();
        candidates.into_iter().rev().find(|shape| shape.run(program).is_some())
    }
}
