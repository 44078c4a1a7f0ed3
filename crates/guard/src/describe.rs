//! What the guard tests, in the user's names.

use std::collections::BTreeMap;

use heddle_lift::{Area, Condition, Lifted, Poly, Step, operand};
use heddle_scop::Threshold;

use crate::evaluate::poly_of;

/// A test with a number this large is about overflow.
const HUGE: i128 = 1 << 24;

pub(crate) const NO_OVERFLOW: &str = "no size or subscript overflows";

/// Stands for the tests that no short formula of the source's names says.
const SIZES_FIT: &str = "the sizes fit the bounds and subscripts";

/// One phrase a test, without those that others imply.
pub fn describe(lifted: &Lifted, thresholds: &[Threshold]) -> Vec<String> {
    let sizes = thresholds.iter().map(|it| threshold(lifted, it));
    let all: Vec<String> =
        sizes.chain(lifted.steps.iter().flat_map(|it| step(lifted, it))).collect();
    let bounds: Vec<_> = all.iter().filter_map(|phrase| lower_bound(phrase)).collect();
    let is_implied = |phrase: &&String| {
        let Some((size, least)) = lower_bound(phrase) else { return false };
        bounds.iter().any(|&(other, more)| other == size && more > least)
    };
    let mut phrases: Vec<String> = Vec::new();
    for phrase in all.iter().filter(|phrase| !is_implied(phrase)) {
        let phrase = as_equality(phrase, &all).unwrap_or_else(|| phrase.clone());
        phrases.extend((!phrases.contains(&phrase)).then_some(phrase));
    }
    phrases
}

/// Always of the form `SIZE >= NUMBER`.
pub(crate) fn threshold(lifted: &Lifted, threshold: &Threshold) -> String {
    let (algebra, least) = (&lifted.algebra, threshold.at_least);
    let sizes: Vec<Poly> =
        threshold.factors.iter().map(|it| poly_of(it, &lifted.parameters)).collect();
    if let [size] = &sizes[..] {
        let bound = algebra.describe_bound(&(size - Poly::from(i128::from(least))));
        let bound = bound.filter(|bound| bound.contains(">="));
        return bound.unwrap_or_else(|| format!("a loop's length >= {least}"));
    }
    let factors = sizes.iter().map(|size| algebra.describe(size).map(operand));
    let product = factors.collect::<Option<Vec<_>>>().map(|factors| factors.join(" * "));
    format!("{} >= {least}", product.as_deref().unwrap_or("the product of the loops' lengths"))
}

pub(crate) fn step(lifted: &Lifted, step: &Step) -> Vec<String> {
    let phrase = match step {
        Step::Holds(condition) => {
            return condition_phrase(lifted, *condition).into_iter().collect();
        }
        Step::NotNegative(_) => "no square root of a negative constant".into(),
        Step::NotErrno(area) => format!("{} does not overlap `errno`", area.name),
        Step::Load(_) => return Vec::new(),
        Step::Separate { name, .. } => format!("the rows of {name} do not overlap"),
        Step::Uniform { .. } => "all rows of a table have the same length".into(),
        Step::Apart { areas, pairs } => return apart(areas, pairs),
    };
    vec![phrase]
}

/// None for what holds of any container.
fn condition_phrase(lifted: &Lifted, condition: Condition) -> Option<String> {
    if lifted.algebra.polys_of(condition).iter().any(|poly| poly.offset().abs() >= HUGE) {
        return Some(NO_OVERFLOW.into());
    }
    let Some(phrase) = lifted.algebra.describe_condition(condition) else {
        return Some(SIZES_FIT.into());
    };
    let is_length =
        |size: &str| !size.contains(' ') && (size.ends_with(".len") || size.ends_with(".size()"));
    match phrase.split_once(" >= ").or(phrase.split_once(" <= ")) {
        Some(("0", "0")) => None,
        Some((size, "0")) if is_length(size) && phrase.contains(">=") => None,
        Some((first, again)) if first == again => {
            Some("sizes and pointers are the same each time that they are read".into())
        }
        Some((stride, _)) if let Some((array, dimension)) = stride_of(stride) => {
            Some(format!("`{array}` is contiguous in dimension {dimension}"))
        }
        _ => Some(phrase),
    }
}

/// The array and the dimension in `stride(a, 1)`.
fn stride_of(formula: &str) -> Option<(&str, u32)> {
    let (array, dimension) =
        formula.strip_prefix("stride(")?.strip_suffix(')')?.split_once(", ")?;
    Some((array, dimension.parse().ok().filter(|&dimension| dimension == 1)?))
}

/// One phrase for all that a written area must not meet.
fn apart(areas: &[Area], pairs: &[(usize, usize)]) -> Vec<String> {
    let tables = areas.iter().filter(|area| area.is_written && area.rows.is_some());
    let mut phrases: Vec<String> =
        tables.map(|area| format!("the rows of {} do not overlap", area.name)).collect();
    let mut others: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for &(a, b) in pairs {
        let (written, other) = if areas[a].is_written { (a, b) } else { (b, a) };
        let (written, other) = (&*areas[written].name, &*areas[other].name);
        match other {
            _ if other != written => others.entry(written).or_default().push(other),
            "an array" => others.entry(written).or_default().push("another"),
            _ => phrases.push(format!("the parts of {written} do not overlap")),
        }
    }
    for (written, mut others) in others {
        const SIZES: &str = "the sizes and pointers";
        if others.iter().filter(|other| other.starts_with(SIZES)).count() > 1 {
            others.retain(|other| !other.starts_with(SIZES));
            others.push("the sizes and pointers that the nest reads");
        }
        others.sort();
        others.dedup();
        let last = others.pop().unwrap_or_default();
        let list = if others.is_empty() {
            last.into()
        } else {
            format!("{} or {last}", others.join(", "))
        };
        phrases.push(format!("{written} does not overlap {list}"));
    }
    phrases
}

/// The two sides of a phrase such as `n >= 6`.
fn lower_bound(phrase: &str) -> Option<(&str, i128)> {
    let (size, least) = phrase.split_once(" >= ")?;
    Some((size, least.parse().ok()?))
}

/// `a == b`, if `phrase` bounds `a` by `b` from one side and one of `all` does from the other.
fn as_equality(phrase: &str, all: &[String]) -> Option<String> {
    fn ordered(phrase: &str) -> Option<(&str, &str)> {
        phrase.split_once(" >= ").or(phrase.split_once(" <= ").map(|(a, b)| (b, a)))
    }
    let (a, b) = ordered(phrase)?;
    let mut sides = [a, b];
    sides.sort_by_key(|side| (side.parse::<i128>().is_ok(), *side));
    all.iter().any(|other| ordered(other) == Some((b, a))).then(|| sides.join(" == "))
}
