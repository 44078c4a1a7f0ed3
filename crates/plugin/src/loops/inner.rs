//! Fast paths for the nests inside an optimized one, which run where its guard fails.
//!
//! Two time steps may be too few for time tiles, or the matrices of a batch may overlap each other,
//! while each step or product still gains by itself.

use heddle_lift::Survey;
use heddle_llvm::Block;
use heddle_report::Verdict;

use super::nest::Nest;
use super::source::Source;
use super::{MOST_NESTS, Optimizer};

impl Optimizer<'_> {
    /// Tries the nests at `headers`, which lie directly inside the nest of `outer`.
    pub(super) fn visit_fallback(&mut self, headers: &[Block], outer: &mut Verdict) {
        let Self { function, analyses, options, wider, .. } = *self;
        // A JSCoP file is for the whole nest.
        if options.import_jscop.is_some() {
            return;
        }
        for &header in headers {
            let nest = analyses.loops(function).loop_of(header).expect("it is still a loop");
            if heddle_lift::depth(nest) < 2 || self.optimized >= MOST_NESTS {
                continue;
            }
            let source = &Source::of(nest);
            let survey = self.survey.get_or_insert_with(|| Survey::new(function, analyses));
            let nest = Nest {
                survey,
                analyses,
                options,
                outermost: nest,
                followers: &[],
                number: 0,
                source,
                wider,
                is_in_fallback: true,
                alternatives: self.alternatives.of(nest),
            };
            if let Ok(Verdict { line, reason, .. }) = nest.attempt().map(|it| it.verdict) {
                outer.fast_paths.push(format!("the nest at line {line} alone: {reason}"));
                self.note_change();
            }
        }
    }
}
