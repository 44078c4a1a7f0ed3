//! Consecutive nests behind one guard, where the plan fuses them.

use heddle_lift::Survey;
use heddle_llvm::{Block, Loop};
use heddle_plan::Plan;
use heddle_report::{Outcome, Verdict};
use heddle_scop::Scop;

use super::nest::{Nest, Optimized};
use super::source::Source;
use super::{MOST_NESTS, Optimizer, marks};

impl Optimizer<'_> {
    /// Visits the loops of one level, which `headers` lists from the last to the first.
    pub(super) fn visit_all(&mut self, headers: &[Block], is_admitted: bool) {
        let sequences = self.sequences(headers);
        for &header in headers {
            if let Some(sequence) =
                sequences.iter().find(|sequence| sequence.last() == Some(&header))
            {
                self.fuse(sequence, is_admitted);
            }
            self.visit(header, is_admitted);
        }
    }

    fn sequences(&mut self, headers: &[Block]) -> Vec<Vec<Block>> {
        let nests = self.nests(headers);
        let is_exchanged =
            self.options.import_jscop.is_some() || self.options.export_jscop.is_some();
        let passes = nests.iter().filter(|&&nest| heddle_lift::depth(nest) >= 2).count();
        if passes < 2 || is_exchanged || self.reason_to_skip.is_some() {
            return Vec::new();
        }
        let survey = self.survey.get_or_insert_with(|| Survey::new(self.function, self.analyses));
        let sequences = survey.sequences(&nests).into_iter();
        sequences.map(|sequence| sequence.into_iter().map(Loop::header).collect()).collect()
    }

    /// Nests that are fused become fallbacks, which no later visit touches.
    fn fuse(&mut self, headers: &[Block], is_admitted: bool) {
        let Self { function, analyses, options, wider, .. } = *self;
        let members: Vec<(Loop, Source)> =
            self.nests(headers).into_iter().map(|nest| (nest, Source::of(nest))).collect();
        let is_free = |(nest, source): &(Loop, Source)| {
            (is_admitted || options.admits(&source.frames))
                && !marks::is_fallback(*nest)
                && marks::with_inner(*nest).into_iter().all(|one| self.switch_on(one).is_none())
        };
        let ((outermost, source), followers) = members.split_first().expect("a sequence has nests");
        if !members.iter().all(is_free)
            || self.optimized >= MOST_NESTS
            || !function.bisection_allows(&format!("heddle-loops from {}", source.place()))
        {
            return;
        }
        let survey = self.survey.get_or_insert_with(|| Survey::new(function, analyses));
        let nest = Nest {
            survey,
            analyses,
            options,
            outermost: *outermost,
            followers,
            number: 0,
            source,
            wider,
            is_in_fallback: false,
            alternatives: self.alternatives.of(*outermost),
        };
        let Ok(Optimized { verdict: fused, .. }) = nest.attempt() else { return };
        for (&header, (_, source)) in headers.iter().zip(&members) {
            let Verdict { function, file, line, reason, .. } = source.verdict(
                Outcome::Optimized,
                format!("fused with its neighbours, {}", fused.reason),
            );
            self.verdicts.add(header, Verdict { function, file, line, reason, ..fused.clone() });
        }
        self.note_change();
    }

    fn nests(&self, headers: &[Block]) -> Vec<Loop> {
        let loops = self.analyses.loops(self.function);
        headers.iter().map(|&header| loops.loop_of(header).expect("it is still a loop")).collect()
    }
}

/// Whether some loop of `plan` runs inner statements of two different nests.
pub fn fuses(scop: &Scop, plan: &Plan) -> bool {
    plan.tree.any_loop(&|planned| {
        let inner =
            planned.rows.keys().map(|&id| &scop[id]).filter(|statement| statement.depth() > 1);
        let mut nests = inner.map(|statement| statement.loops[0]);
        nests.next().is_some_and(|first| nests.any(|other| other != first))
    })
}
