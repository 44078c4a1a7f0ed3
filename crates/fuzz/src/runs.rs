//! The calls that a compiled program gets: sizes, data, and where its arrays lie.
//!
//! A run is one line of text, which `runs.h` reads and describes.

use heddle_toolchain::Language;

use crate::nest::{Index, IndexOperator, SIZES};
use crate::program::{Array, Layout, Length, Program};
use crate::random::Random;
use crate::reach::Reach;

const MOST_ELEMENTS: i64 = 6 << 20;
/// More than two of the largest cache tiles.
const LONG: (i64, i64) = (2_049, 2_400);
const MOST_RANK: usize = 4;

/// How many runs, and how large.
#[derive(Clone, Copy)]
pub struct Effort {
    pub runs: usize,
    /// Further runs, with twice the work, in which a size is longer than two real tiles.
    pub long_runs: usize,
    pub largest_size: i64,
    pub most_work: i64,
}

/// Runs that are free of undefined behaviour, the cheapest first.
pub fn runs(program: &Program, effort: Effort, purpose: &str) -> Vec<String> {
    let mut random = Random::new(program.seed, purpose);
    let mut runs: Vec<(i64, String)> = Vec::new();
    for (count, is_long) in [(effort.runs, false), (effort.long_runs, true)] {
        let attempts = (0..count * 4).filter_map(|_| run(program, effort, is_long, &mut random));
        runs.extend(attempts.take(count));
    }
    runs.sort();
    runs.into_iter().map(|(_, line)| line).collect()
}

fn run(
    program: &Program,
    effort: Effort,
    is_long: bool,
    random: &mut Random,
) -> Option<(i64, String)> {
    let (sizes, reach) = sizes(program, effort, is_long, random)?;
    let (least, most) = program.counter.limits();
    let near_limits =
        [most - i128::from(reach.counters.1), least - i128::from(reach.counters.0), most / 2 - 5];
    let origin = random.seldom(0, 50, &near_limits) as i64;
    let data = if program.reassociates {
        "whole"
    } else {
        random.seldom("signed", 45, &["positive", "sparse", "special"])
    };
    let edge = random.pick(&["start", "end", "end"]);

    // Most runs are regular, so that guards pass; the others break one thing or a few.
    let trouble = if !is_long && random.percent(35) { 35 } else { 0 };
    let arrays = place_arrays(program, &sizes, &reach, trouble, random)?;
    let line = format!(
        "p{} sizes {} origin {origin} {data} data at the {edge}{arrays}",
        program.seed,
        spaced(&sizes)
    );
    Some((reach.work, line))
}

/// A run on given sizes and data, whose arrays are whole and apart.
pub fn regular_run(program: &Program, sizes: &[i64; SIZES], data: &str) -> Option<String> {
    let (reach, random) = (Reach::of(program, sizes)?, &mut Random::new(program.seed, "places"));
    let arrays = place_arrays(program, sizes, &reach, 0, random)?;
    Some(format!(
        "p{} sizes {} origin 0 {data} data at the end{arrays}",
        program.seed,
        spaced(sizes)
    ))
}

/// The end of a run's line. `trouble` is the percentage of arrays that break some rule.
fn place_arrays(
    program: &Program,
    sizes: &[i64; SIZES],
    reach: &Reach,
    trouble: u32,
    random: &mut Random,
) -> Option<String> {
    let mut places: Vec<Place> = Vec::new();
    for (number, array) in program.arrays() {
        let twin = program.swaps().into_iter().find(|&(_, second)| second == number);
        let twin = twin.and_then(|(first, _)| places.iter().find(|place| place.number == first));
        let mut place = match twin {
            Some(twin) => Place { number, region: number, at: 0, ..twin.clone() },
            None => Place::new(program, number, &reach.extents[number], sizes, trouble, random)?,
        };
        let alike: Vec<&Place> = places
            .iter()
            .filter(|other| program.array(other.number).element == array.element)
            .collect();
        if !alike.is_empty() && random.percent(trouble + 5) {
            place.join(random.pick(&alike), &places, !program.exclusive && trouble > 0, random);
        }
        places.push(place);
    }
    Some(places.iter().map(|place| place.describe(program.array(place.number))).collect())
}

fn sizes(
    program: &Program,
    effort: Effort,
    is_long: bool,
    random: &mut Random,
) -> Option<([i64; SIZES], Reach)> {
    let mut sizes: [i64; SIZES] = std::array::from_fn(|_| {
        match random.below(12) {
            0 => random.between(0, 2),
            1 | 2 => random.between(3, 12),
            3..6 => {
                random.pick(&[4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256])
                    + random.between(-1, 1)
            }
            _ => random.between(effort.largest_size / 6, effort.largest_size),
        }
        .min(effort.largest_size)
    });
    if random.percent(30) {
        sizes = [sizes[0], sizes[0], sizes[0], sizes[SIZES - 1]];
    }
    if random.percent(75) {
        sizes[SIZES - 1] = random.between(0, 9);
    }
    if program.counter.signed && random.percent(4) {
        sizes[random.below(SIZES)] = -random.between(1, 3);
    }
    let mut fixed = program.calling.constants;
    if is_long {
        fixed[random.below(SIZES - 1)].get_or_insert(random.between(LONG.0, LONG.1));
    }
    loop {
        sizes = std::array::from_fn(|size| fixed[size].unwrap_or(sizes[size]));
        let reach = Reach::of(program, &sizes)?;
        if reach.work <= effort.most_work << u32::from(is_long) {
            return Some((sizes, reach));
        }
        if sizes.iter().zip(fixed).all(|(&size, fixed)| size < 2 || fixed.is_some()) {
            return None;
        }
        let size = &mut sizes[random.below(SIZES)];
        *size -= *size / 2;
    }
}

/// Where one array lies. All figures count elements.
#[derive(Clone)]
struct Place {
    number: usize,
    region: usize,
    at: i64,
    span: i64,
    /// What bounds checks compare with: the length of the array, or of each row of a table.
    count: i64,
    lengths: Vec<i64>,
    step: i64,
    rows: &'static str,
}

impl Place {
    fn new(
        program: &Program,
        number: usize,
        extents: &[i64],
        sizes: &[i64; SIZES],
        trouble: u32,
        random: &mut Random,
    ) -> Option<Place> {
        let Array { layout, lengths: declared, checked, .. } = program.array(number);
        let fortran = program.language == Language::Fortran;
        let may_overrun = !fortran && !matches!(layout, Layout::Shaped | Layout::Table);
        let mut lengths = vec![extents[0]];
        for (length, &extent) in declared.iter().zip(&extents[1..]) {
            let length = match length {
                Length::Given(index) => evaluate(index, sizes),
                Length::Passed if may_overrun && random.percent(trouble / 2) => {
                    random.pick(&[extent - 1, extent / 2, 0]).max(0)
                }
                Length::Passed => extent.max(1) + random.pick(&[0, 0, 1, 5]),
            };
            if length < if may_overrun { 0 } else { extent.max(1) } {
                return None;
            }
            lengths.push(length);
        }
        let step = match layout {
            Layout::Records => 2,
            Layout::Pixels => 3,
            Layout::Strided
                if !fortran && program.counter.signed && !checked && random.percent(15) =>
            {
                -1
            }
            Layout::Strided if !fortran && random.percent(trouble) => 0,
            Layout::Strided => random.pick(&[1, 1, 2, 3]),
            _ => 1,
        };
        let last = extents
            .iter()
            .zip(&lengths)
            .fold(0, |offset, (extent, length)| offset * length + extent - 1);
        let span = match layout {
            _ if extents.contains(&0) && *layout != Layout::Table => 0,
            Layout::Table => lengths[0] * lengths[1],
            Layout::Records | Layout::Pixels => (last + 1) * step,
            _ => last * i64::abs(step) + 1,
        };
        let mut count = if *layout == Layout::Table { lengths[1] } else { span };
        if *checked && random.percent(trouble) {
            count = random.pick(&[count - 1, count - 1, count / 2, 0]).max(0);
        }
        let shared = if program.exclusive { "shuffled" } else { "repeated" };
        let rows = match layout {
            Layout::Table if random.percent(trouble) => random.pick(&[shared, "ragged"]),
            Layout::Table => random.pick(&["ordered", "reversed", "shuffled"]),
            _ => "none",
        };
        let rows = if rows == "ragged" && !checked { shared } else { rows };
        (span <= MOST_ELEMENTS).then_some(Place {
            number,
            region: number,
            at: 0,
            span,
            count,
            lengths,
            step,
            rows,
        })
    }

    /// Moves it into the region of `other`: right behind all else there, or else across `other`.
    fn join(&mut self, other: &Place, all: &[Place], overlapping: bool, random: &mut Random) {
        let neighbours = all.iter().filter(|place| place.region == other.region);
        let end = neighbours.map(|place| place.at + place.span).max().unwrap_or(0);
        let row = other.lengths.last().copied().unwrap_or(0);
        let distances = [0, 0, 1, 2, row, row + 1, other.span / 2, other.span - 1, other.span - 1];
        self.region = other.region;
        self.at = if overlapping { other.at + random.pick(&distances).max(0) } else { end };
        if overlapping && random.percent(40) {
            self.at = other.at - random.pick(&[1, row, self.span - 1, self.span - 1]).max(0);
        }
    }

    fn describe(&self, array: &Array) -> String {
        let Place { region, at, span, count, step, rows, .. } = self;
        let mut lengths = self.lengths.clone();
        lengths.resize(MOST_RANK, 0);
        let (element, lengths) = (array.element.name(), spaced(&lengths));
        format!(
            "; {element} in {region} at {at} span {span} count {count} shape {lengths} step {step} rows {rows}"
        )
    }
}

fn evaluate(length: &Index, sizes: &[i64; SIZES]) -> i64 {
    match length {
        Index::Constant(constant) => *constant,
        Index::Size(size) => sizes[*size],
        Index::Binary(IndexOperator::Add, left, right) => {
            evaluate(left, sizes) + evaluate(right, sizes)
        }
        _ => unreachable!("a length is a constant, or a size plus a constant"),
    }
}

fn spaced(numbers: &[i64]) -> String {
    numbers.iter().map(i64::to_string).collect::<Vec<_>>().join(" ")
}
