//! Leaves out the temporary arrays that are only searched, before any nest is tried.

use heddle_llvm::{Block, Loop};
use heddle_report::Outcome;
use heddle_temporaries::Temporary;

use super::source::Source;
use super::{Optimizer, marks};

const LEFT_OUT: &str = "left out: the search that follows computes each element itself";

impl Optimizer<'_> {
    pub(super) fn leave_out_temporaries(&mut self) {
        let Self { function, analyses, options, .. } = *self;
        let all = analyses.loops(function).top_level().into_iter().flat_map(marks::with_inner);
        for header in all.map(Loop::header).collect::<Vec<Block>>() {
            let nest = analyses.loops(function).loop_of(header).expect("it is still a loop");
            let Some(temporary) = Temporary::filled_by(nest, analyses) else { continue };
            let source = Source::of(nest);
            if marks::is_fallback(nest)
                || temporary.searches().any(|it| self.switch_on(it).is_some())
                || self.permission(nest, &source, options.admits(&source.frames)).is_err()
            {
                continue;
            }
            marks::mark_as_fallback(nest);
            self.searches.extend(temporary.searches().map(Loop::header));
            temporary.leave_out(analyses);
            self.note_change();
            self.verdicts.add(header, source.verdict(Outcome::Optimized, LEFT_OUT.into()));
        }
    }
}
