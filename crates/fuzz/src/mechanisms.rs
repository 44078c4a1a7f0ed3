//! Which of the optimizer's mechanisms a verdict shows, so that a campaign can say what it reached.

use heddle_report::Verdict;

/// The steps that a verdict's reason names.
const STEPS: [&str; 15] = [
    "interchanged",
    "skewed",
    "tiled",
    "split at the diagonal",
    "packed",
    "jammed",
    "vectorized",
    "threaded",
    "in AVX2 lanes",
    "in vector lanes",
    "the functions that they call",
    "its own scratch arrays",
    "math functions one by one",
    "minimum or maximum together",
    "shared updates in their order",
];

/// Empty if the loops were only rebuilt in the order that they had.
pub fn of(verdict: &Verdict) -> Vec<&'static str> {
    let loops = || verdict.loops.as_deref().unwrap_or_default().lines();
    let is_skewed = |line: &str| line.contains(" + ") && line.trim_start().starts_with("for ");
    // An ordinary register tile has its lanes innermost.
    let mut jams_in_lanes = loops()
        .zip(loops().skip(1))
        .filter(|(outer, inner)| outer.contains(" lanes") && inner.contains(" at a time"))
        .peekable();
    let combined = [
        ("skewed tiles", loops().any(|line| is_skewed(line) && line.contains(" in tiles of "))),
        ("transposed lanes", jams_in_lanes.peek().is_some()),
        ("skewed lanes", jams_in_lanes.any(|(_, jam)| is_skewed(jam))),
        ("chosen by a probe", verdict.guard.iter().any(|test| test.starts_with("the data "))),
        ("one of two orders", loops().any(|line| line.starts_with("or, if "))),
        ("pipeline of threads", loops().any(|line| line.contains("pipeline of threads"))),
    ];
    let steps: Vec<_> = STEPS.into_iter().filter(|step| verdict.reason.contains(step)).collect();
    let others = combined.into_iter().filter(|&(_, shows)| shows && !steps.is_empty());
    steps.iter().copied().chain(others.map(|(name, _)| name)).collect()
}

/// The versions with runs in a list such as `AVX-512: 3, AVX2 any strides: 0`.
pub fn widths(versions: &str) -> impl Iterator<Item = &'static str> {
    let has_run = |name: &&str| {
        let set = name.trim_start_matches("chosen at run time: ");
        versions.split(", ").any(|it| it.starts_with(set) && !it.ends_with(": 0"))
    };
    ["chosen at run time: SSE2", "chosen at run time: AVX2", "chosen at run time: AVX-512"]
        .into_iter()
        .filter(has_run)
}
