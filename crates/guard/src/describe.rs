//! What the guard tests, in the user's names.

use heddle_lift::{Condition, Lifted, Step};
use heddle_scop::Threshold;

use crate::evaluate::poly_of;

/// A test with a number this large is about overflow.
const HUGE: i128 = 1 << 24;

pub(crate) const NO_OVERFLOW: &str = "no size or subscript overflows";

/// One phrase a test.
pub fn describe(lifted: &Lifted, thresholds: &[Threshold]) -> Vec<String> {
    let sizes = thresholds.iter().map(|it| threshold(lifted, it));
    let mut phrases: Vec<String> = Vec::new();
    for phrase in sizes.chain(lifted.steps.iter().flat_map(|it| step(lifted, it))) {
        phrases.extend((!phrases.contains(&phrase)).then_some(phrase));
    }
    let bounds: Vec<_> = phrases.iter().filter_map(|phrase| lower_bound(phrase)).collect();
    let is_implied = |phrase: &str| {
        let Some((size, least)) = lower_bound(phrase) else { return false };
        bounds.iter().any(|&(other, more)| other == size && more > least)
    };
    phrases.iter().filter(|phrase| !is_implied(phrase)).cloned().collect()
}

pub(crate) fn threshold(lifted: &Lifted, threshold: &Threshold) -> String {
    let factors = threshold.factors.iter().map(|factor| {
        let size = lifted.algebra.describe(&poly_of(factor, &lifted.parameters));
        if (size.contains(" + ") || size.contains(" - ")) && threshold.factors.len() > 1 {
            format!("({size})")
        } else {
            size
        }
    });
    format!("{} >= {}", factors.collect::<Vec<_>>().join(" * "), threshold.at_least)
}

pub(crate) fn step(lifted: &Lifted, step: &Step) -> Vec<String> {
    let (algebra, mut phrases) = (&lifted.algebra, Vec::new());
    let mut add = |phrase: String| phrases.push(phrase);
    match step {
        Step::Holds(condition) if is_about_overflow(lifted, *condition) => add(NO_OVERFLOW.into()),
        Step::Holds(condition) => {
            let phrase = algebra.describe_condition(*condition);
            match phrase.split_once(" >= ") {
                Some((first, again)) if first == again => {
                    add(format!("`{first}` is the same each time that it is read"))
                }
                Some((size, "0")) if size.ends_with(".len") && !size.contains(' ') => {}
                _ => add(phrase),
            }
        }
        Step::NotNegative(_) => add("no square root of a negative constant".into()),
        Step::NotErrno(area) => add(format!("{} does not overlap `errno`", area.name)),
        Step::Load(_) => {}
        Step::Separate { name, .. } => add(format!("the rows of `{name}` do not overlap")),
        Step::Uniform { .. } => add("all rows of a table have the same length".into()),
        Step::Apart { areas, pairs } => {
            for area in areas.iter().filter(|area| area.is_written && area.rows.is_some()) {
                add(format!("the rows of {} do not overlap", area.name));
            }
            for &(a, b) in pairs {
                let (written, other) = if areas[a].is_written { (a, b) } else { (b, a) };
                let (written, other) = (&areas[written].name, &areas[other].name);
                add(if written == other {
                    format!("the parts of {written} do not overlap")
                } else {
                    format!("{written} does not overlap {other}")
                });
            }
        }
    }
    phrases
}

/// The two sides of a phrase such as `n - 1 >= 6`.
fn lower_bound(phrase: &str) -> Option<(&str, i128)> {
    let (size, least) = phrase.split_once(" >= ")?;
    Some((size, least.parse().ok()?))
}

fn is_about_overflow(lifted: &Lifted, condition: Condition) -> bool {
    lifted.algebra.polys_of(condition).iter().any(|poly| poly.offset().abs() >= HUGE)
}
