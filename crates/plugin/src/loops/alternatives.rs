//! Nests of which one call runs only one, such as the arms of a routine for each transposition.
//!
//! They share the time of their function, so each has less with which to repay its code.

use std::collections::{HashMap, HashSet};

use heddle_lift::{Survey, reachable};
use heddle_llvm::{Block, Loop};

/// Each nest takes a walk over the function.
const MOST_COMPARED: usize = 64;

/// By the header of an outermost loop: among how many nests it is chosen.
#[derive(Default)]
pub struct Alternatives(HashMap<Block, usize>);

impl Alternatives {
    /// Of the outermost loops of a function that has not changed yet.
    pub fn among(mut nests: Vec<Loop>, survey: impl FnOnce() -> Survey) -> Self {
        nests.retain(|&nest| heddle_lift::depth(nest) >= 2);
        if !(2..=MOST_COMPARED).contains(&nests.len()) {
            return Self::default();
        }
        // LLVM's clones for empty loops take no time.
        let survey = survey();
        nests.retain(|&nest| !survey.is_degenerate(nest));
        let later: Vec<HashSet<Block>> =
            nests.iter().map(|it| reachable(it.header(), |_| false)).collect();
        let counts = nests.iter().zip(&later).map(|(&nest, after)| {
            let rivals = nests.iter().zip(&later).filter(|&(&other, after_other)| {
                heddle_lift::depth(other) >= heddle_lift::depth(nest)
                    && !after.contains(&other.header())
                    && !after_other.contains(&nest.header())
            });
            (nest.header(), 1 + rivals.count())
        });
        Self(counts.collect())
    }

    /// One, unless the nest that `inner` is or lies in has rivals.
    pub fn of(&self, inner: Loop) -> usize {
        let outermost = std::iter::successors(Some(inner), |it| it.parent()).last();
        outermost.and_then(|it| self.0.get(&it.header())).map_or(1, |&count| count)
    }
}
