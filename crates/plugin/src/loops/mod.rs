//! The pass `heddle-loops`: which nests are tried, in which order, and their verdicts.
//!
//! A function's nests are taken from the last to the first, so that each is lifted from code in
//! which nothing before it has changed.

mod alternatives;
mod cython;
mod details;
mod exchange;
pub mod finished;
mod inner;
mod lanes;
mod machine;
mod marks;
mod nest;
mod nonblocking;
mod pivots;
mod pragmas;
mod recording;
mod sequences;
mod shared_counters;
mod source;
mod summary;
pub mod switches;
mod temporaries;
pub mod twins;
mod verdicts;
mod versions;
mod widths;
pub mod worksharing;

use std::collections::HashMap;

use heddle_dispatch::Wider;
use heddle_lift::Survey;
use heddle_llvm::{Analyses, Block, Function, Linkage, Loop, Module, Place};
use heddle_report::{Options, Outcome};

use alternatives::Alternatives;
pub use nest::print;
use nest::{Nest, Optimized, Refusal, SINGLE_LOOP};
use source::Source;
use verdicts::Verdicts;

/// The most nests of one function that get a fast path.
const MOST_NESTS: usize = 2_000;

const DEFERRED: &str = "heddle-deferred";

/// Optimizes the nests of every function, and returns whether anything changed.
pub fn run(module: Module, analyses: Analyses, options: &Options) -> bool {
    let functions = with_loops(module, analyses);
    optimize(module, functions, analyses, options)
}

/// Marks the functions whose nests wait for the link.
pub fn defer(module: Module, analyses: Analyses) -> bool {
    let functions = with_loops(module, analyses);
    let mark = module.context().string_attribute(DEFERRED, "");
    for &function in &functions {
        function.add_attribute(Place::Function, mark);
        heddle_dispatch::note_default_target(function, analyses);
    }
    !functions.is_empty()
}

/// [`run`], on the functions that [`defer`] marked.
pub fn run_deferred(module: Module, analyses: Analyses, options: &Options) -> bool {
    let mut functions = module.functions();
    functions.retain(|function| function.has_attribute(DEFERRED));
    !functions.is_empty() && optimize(module, functions, analyses, options)
}

/// The functions to optimize, with a note of what their source forbids.
fn with_loops(module: Module, analyses: Analyses) -> Vec<Function> {
    let mut functions = module.functions();
    functions.retain(|&it| is_candidate(it) && !analyses.loops(it).top_level().is_empty());
    nonblocking::mark(module, &functions);
    functions
}

fn optimize(
    module: Module,
    functions: Vec<Function>,
    analyses: Analyses,
    options: &Options,
) -> bool {
    let before = options.save_ir.as_ref().map(|_| module.to_string());
    let annotated = marks::annotated_functions(module);
    let (mut all, mut changed) = (Vec::new(), false);
    for function in functions.into_iter().filter(|&function| is_candidate(function)) {
        if analyses.loops(function).top_level().is_empty() {
            continue;
        }
        let top_level = analyses.loops(function).top_level();
        let mut optimizer = Optimizer {
            alternatives: Alternatives::among(top_level, || Survey::new(function, analyses)),
            wider: &heddle_dispatch::wider_targets(function, analyses, options),
            function,
            analyses,
            options,
            reason_to_skip: marks::reason_to_skip(function, &annotated),
            forbids_all_unrolling: marks::forbids_all_unrolling(function, analyses),
            survey: None,
            numbers: exchange::loop_numbers(analyses.loops(function).top_level(), options),
            verdicts: Verdicts::of(function, analyses, options),
            optimized: 0,
            lanes: lanes::Findings::default(),
            searches: Vec::new(),
        };
        optimizer.leave_out_temporaries();
        let nests = headers(analyses.loops(function).top_level());
        optimizer.visit_all(&nests, false);
        optimizer.widen_all();
        changed |= optimizer.optimized > 0;
        all.extend(optimizer.verdicts.report());
    }
    verdicts::save(module, options, all, before.filter(|_| changed));
    changed || options.record_profile.is_some()
}

fn is_candidate(function: Function) -> bool {
    !function.is_declaration()
        && function.as_value().linkage() != Some(Linkage::AvailableExternally)
        && !function.has_attribute("heddle-generated")
}

fn headers(loops: Vec<Loop>) -> Vec<Block> {
    loops.into_iter().rev().map(Loop::header).collect()
}

struct Optimizer<'a> {
    function: Function,
    analyses: Analyses,
    options: &'a Options,
    /// The targets that versions may have, besides the given one.
    wider: &'a [Wider],
    reason_to_skip: Option<&'static str>,
    forbids_all_unrolling: bool,
    alternatives: Alternatives,
    /// None after a change.
    survey: Option<Survey>,
    /// By header, for the names of JSCoP files.
    numbers: HashMap<Block, usize>,
    verdicts: Verdicts,
    optimized: usize,
    lanes: lanes::Findings,
    /// The headers of the loops that search a temporary which is left out. Only lanes can gain there.
    searches: Vec<Block>,
}

impl Optimizer<'_> {
    /// Tries the nest at `header`, and then those inside it if it stays as it is.
    /// `is_admitted` says that `--only` names a loop around it.
    fn visit(&mut self, header: Block, is_admitted: bool) {
        let nest = self.analyses.loops(self.function).loop_of(header).expect("it is still a loop");
        if marks::is_fallback(nest) {
            return;
        }
        let (source, inner) = (Source::of(nest), headers(nest.children()));
        let is_admitted = is_admitted || self.options.admits(&source.frames);
        let permission = self.permission(nest, &source, is_admitted);
        let may_change = permission.is_ok();
        // An attempt may invalidate `nest`, even if it leaves the code as it was.
        let is_switched_off = self.reason_to_skip.is_some() || self.switch_on(nest).is_some();
        let attempt = permission.and_then(|()| self.attempt(nest, &source));
        if let Some(verdict) =
            attempt.as_ref().err().and_then(|refusal| self.before_pivot(header, &source, refusal))
        {
            self.verdicts.add(header, verdict);
            // The loop itself still runs the pivot's iteration and all after it.
            return self.visit_all(&inner, is_admitted);
        }
        let stays_whole = matches!(attempt, Err(Refusal::Import(_)));
        let leaves_hope_inside = attempt.as_ref().is_ok_and(|it| it.leaves_hope_inside);
        let mut verdict = attempt.map_or_else(|refusal| refusal.verdict(&source), |it| it.verdict);
        if verdict.verdict == Outcome::Optimized {
            self.note_change();
            if leaves_hope_inside {
                self.visit_fallback(&inner, &mut verdict);
            }
        } else if may_change
            && !stays_whole
            && let Some(in_lanes) = self.in_lanes(header, &source)
        {
            self.note_change();
            verdict = in_lanes;
        }
        let is_optimized = verdict.verdict == Outcome::Optimized;
        self.verdicts.add(header, verdict);
        if !is_optimized && !stays_whole && !is_switched_off {
            self.visit_all(&inner, is_admitted);
        }
    }

    fn note_change(&mut self) {
        self.optimized += 1;
        self.survey = None;
        self.analyses.invalidate(self.function);
    }

    /// What switches Heddle off for this very loop, and so for those around it and inside it.
    fn switch_on(&self, one: Loop) -> Option<&'static str> {
        if marks::has_pragma(one, self.forbids_all_unrolling) {
            return Some(
                "a loop pragma, of the source or the compiler, already says how to compile it",
            );
        }
        let is_skipped =
            !self.options.skip.is_empty() && self.options.skips(&Source::of(one).frames);
        is_skipped.then_some("--skip leaves it out")
    }

    /// Whether the user's switches and the limits let `nest` change.
    fn permission(&self, nest: Loop, source: &Source, is_admitted: bool) -> Result<(), Refusal> {
        let switched_off = || marks::with_inner(nest).into_iter().find_map(|it| self.switch_on(it));
        if let Some(reason) = self.reason_to_skip.or_else(switched_off) {
            return Err(Refusal::unchanged(reason));
        }
        if !is_admitted {
            return Err(Refusal::unchanged("--only leaves it out"));
        }
        if self.optimized >= MOST_NESTS {
            return Err(Refusal::unchanged(format!(
                "its function has more than {MOST_NESTS} optimized nests"
            )));
        }
        if !self.function.bisection_allows(&format!("heddle-loops at {}", source.place())) {
            return Err(Refusal::unchanged("-opt-bisect-limit leaves it out"));
        }
        Ok(())
    }

    fn attempt(&mut self, nest: Loop, source: &Source) -> Result<Optimized, Refusal> {
        let Self { function, analyses, options, wider, .. } = *self;
        if heddle_lift::depth(nest) < 2 && !options.force && !options.parallel {
            return Err(Refusal::unchanged(SINGLE_LOOP));
        }
        if self.searches.contains(&nest.header()) {
            return Err(heddle_plan::Declined::NoGain.into());
        }
        let survey = self.survey.get_or_insert_with(|| Survey::new(function, analyses));
        if survey.is_degenerate(nest) {
            return Err(Refusal::unchanged("it runs only when a count is zero"));
        }
        let number = self.numbers.get(&nest.header()).copied().unwrap_or(0);
        Nest {
            survey,
            analyses,
            options,
            outermost: nest,
            followers: &[],
            number,
            source,
            wider,
            is_in_fallback: false,
            alternatives: self.alternatives.of(nest),
        }
        .attempt()
    }
}
