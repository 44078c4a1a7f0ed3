//! Shows developers what the cost model predicts.

use std::sync::LazyLock;

/// How much is shown. `HEDDLE_TRACE` gives the number of levels.
#[derive(Clone, Copy)]
pub(crate) enum Detail {
    /// The original, the best tree of each variant, and the gain at several sizes.
    Results = 1,
    /// Every tree that the search weighs.
    Candidates,
}

pub(crate) fn trace(detail: Detail, text: impl FnOnce() -> String) {
    static LEVELS: LazyLock<u8> =
        LazyLock::new(|| std::env::var("HEDDLE_TRACE").map_or(0, |it| it.parse().unwrap_or(1)));
    if *LEVELS >= detail as u8 {
        eprintln!("{}", text());
    }
}
