//! Copies in AVX2 lanes for the loops that are left once every nest has been tried.

use heddle_dispatch::{Level, Wider};
use heddle_llvm::{Block, Loop};
use heddle_report::{Outcome, Verdict};

use super::machine::machine_of;
use super::nest::Refusal;
use super::source::Source;
use super::{MOST_NESTS, Optimizer, marks};
use crate::boundary;

impl Optimizer<'_> {
    /// LLVM prefers 256 bits on most processors with AVX-512 too, so one copy serves them all.
    pub(super) fn widen_all(&mut self) {
        let wider = self.wider.iter().find(|it| it.level == Level::Avx2);
        let Some(wider) = wider.filter(|_| self.reason_to_skip.is_none()) else { return };
        let all =
            self.analyses.loops(self.function).top_level().into_iter().flat_map(marks::with_inner);
        let is_left = |one: &Loop| one.children().is_empty() && !marks::is_fallback(*one);
        let headers: Vec<Block> = all.filter(is_left).map(Loop::header).collect();
        for header in headers.into_iter().take(MOST_NESTS) {
            let outcome = boundary::catch(|| self.widen(header, wider));
            if let Some(cause) = outcome.err().filter(|_| self.options.force) {
                self.function.context().error(Refusal::bug(cause).as_bug().unwrap_or_default());
            }
        }
    }

    fn widen(&mut self, header: Block, wider: &Wider) -> Option<()> {
        let Self { function, analyses, options, .. } = *self;
        let innermost = analyses.loops(function).loop_of(header)?;
        let around = || std::iter::successors(Some(innermost), |inner| inner.parent());
        if around().any(|one| self.switch_on(one).is_some()) {
            return None;
        }
        let is_admitted = |one: Loop| {
            let mut outer = around().skip_while(|&it| it != one);
            options.only.is_empty() || outer.any(|it| options.admits(&Source::of(it).frames))
        };
        let widened =
            heddle_widen::widen(innermost, analyses, &machine_of(function), wider, is_admitted)?;
        let outermost = widened.region().outermost;
        let (source, header) = (Source::of(outermost), outermost.header());
        if !function.bisection_allows(&format!("heddle-loops in wider lanes at {}", source.place()))
        {
            return None;
        }
        let name = wider.level.name();
        let verdict = Verdict {
            guard: widened.tests().into(),
            fast_paths: vec![format!("{name}: vectorized")],
            ..source.verdict(Outcome::Optimized, format!("the same order, in {name} lanes"))
        };
        marks::mark_as_fallback(outermost);
        widened.install(analyses, options.counts_runs().then(|| source.place()).as_deref());
        self.note_change();
        self.verdicts.add(header, verdict);
        Some(())
    }
}
