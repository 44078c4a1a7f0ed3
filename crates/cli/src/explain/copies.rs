//! Inlining and templates compile a nest many times. One verdict stands for all its copies.

use std::collections::{BTreeMap, HashMap};
use std::{env, fs};

use heddle_report::{Outcome, Verdict, is_dependency_file};

/// The indices of each source nest's copies, in the order of the source. Paths become the shown ones.
pub fn group(copies: &mut [Verdict]) -> Vec<Vec<usize>> {
    let mut shown = HashMap::new();
    let mut nests: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, copy) in copies.iter_mut().enumerate() {
        copy.file =
            shown.entry(copy.file.clone()).or_insert_with(|| shown_path(&copy.file)).clone();
        // Without lines, only the function tells nests apart.
        let function = (copy.line == 0).then(|| copy.function.clone());
        nests.entry((copy.file.clone(), copy.line, function)).or_default().push(index);
    }
    nests.into_values().collect()
}

/// The verdict of the copy that took the most `seconds`, or else of the one that fared best.
pub fn speaker(copies: &[Verdict], group: &[usize], seconds: impl Fn(usize) -> f64) -> Verdict {
    let merit = |id: usize| match copies[id].verdict {
        Outcome::Optimized => (2, copies[id].depth),
        // An obstacle says more than that a loop is single.
        Outcome::Unchanged if copies[id].depth == 1 => (0, 1),
        _ => (1, copies[id].depth),
    };
    let order = |a: &&usize, b: &&usize| {
        seconds(**a).total_cmp(&seconds(**b)).then(merit(**a).cmp(&merit(**b)))
    };
    let mut best = copies[*group.iter().rev().max_by(order).expect("a nest has a copy")].clone();
    let is_optimized = |verdict: &Verdict| verdict.verdict == Outcome::Optimized;
    match group.iter().map(|&id| &copies[id]).find(|it| is_optimized(it) != is_optimized(&best)) {
        Some(other) if is_optimized(other) => {
            best.reason += " (another compiled copy was optimized)"
        }
        Some(other) => best.reason += &format!(" (another compiled copy was {})", other.message()),
        None => {}
    }
    best
}

/// A path that is relative if it lies under the current folder.
pub fn shown_path(file: &str) -> String {
    let path = fs::canonicalize(file).unwrap_or_else(|_| file.into());
    let here = env::current_dir().unwrap_or_default();
    // A dependency is known by the folders above it.
    let relative = path.strip_prefix(here).ok().map(|path| path.display().to_string());
    let relative = relative.filter(|it| is_dependency_file(it) == is_dependency_file(file));
    relative.unwrap_or_else(|| path.display().to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn copy(line: u32, verdict: Outcome, reason: &str) -> Verdict {
        Verdict {
            file: "absent.c".into(),
            line,
            verdict,
            reason: reason.into(),
            ..Verdict::default()
        }
    }

    #[test]
    fn copies_of_a_nest_share_the_best_verdict_or_that_of_the_one_that_ran() {
        let mut copies = [
            copy(9, Outcome::Rejected, "a call"),
            copy(3, Outcome::Unchanged, "too small"),
            copy(3, Outcome::Optimized, "tiled"),
            copy(9, Outcome::Rejected, "a call"),
        ];
        let groups = group(&mut copies);
        assert_eq!(groups, [[1, 2], [0, 3]]);
        let merged = "tiled (another compiled copy was unchanged: too small)";
        assert_eq!(speaker(&copies, &groups[0], |_| 0.0), copy(3, Outcome::Optimized, merged));
        assert_eq!(speaker(&copies, &groups[1], |_| 0.0), copy(9, Outcome::Rejected, "a call"));
        let ran = speaker(&copies, &groups[0], |id| f64::from(id == 1));
        assert_eq!(
            ran,
            copy(3, Outcome::Unchanged, "too small (another compiled copy was optimized)")
        );
    }
}
