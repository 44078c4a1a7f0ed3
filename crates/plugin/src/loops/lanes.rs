//! Runs a loop's iterations in vector lanes, where no plan reorders its nest.

use heddle_lanes::{Admission, Candidate, Plan, Site, Vectorized, Version};
use heddle_llvm::{Block, Loop, RemarkKind};
use heddle_machine::Machine;
use heddle_report::{Outcome, Verdict};

use super::machine::machine_of;
use super::nest::Refusal;
use super::source::Source;
use super::{Optimizer, marks};
use crate::boundary;

/// The predicted speed-up below which the model's errors could make a loss.
const LEAST_GAIN: f64 = 1.3;
/// What a wider version must gain over the next narrower one, to be worth its code.
const LEAST_WIDER_GAIN: f64 = 1.3;

/// The cycles that an iteration must save. Most loops that only move or compare a few words are
/// bookkeeping, and short; one that lies in another is likelier to repay its code.
const LEAST_SAVING: f64 = 2.0;
const LEAST_NESTED_SAVING: f64 = 1.0;

/// What is found out once for a function.
#[derive(Default)]
pub struct Findings {
    admission: Admission,
    vectorized: Option<Vectorized>,
}

impl Optimizer<'_> {
    /// None if the loop stays as it is. `-Rpass-analysis=heddle` says why.
    pub(super) fn in_lanes(&mut self, header: Block, source: &Source) -> Option<Verdict> {
        let of = self.analyses.loops(self.function).loop_of(header).expect("it is still a loop");
        let context = self.function.context();
        let outcome = boundary::catch(|| self.try_lanes(of, source));
        let note = match outcome.map_err(Refusal::bug) {
            Ok(Ok(verdict)) => return Some(verdict),
            Ok(Err(reason)) => format!("its iterations do not run in lanes: {reason}"),
            Err(bug) => {
                let message = bug.as_bug().unwrap_or_default().to_owned();
                if self.options.force {
                    context.error(&format!("{}: {message}", source.place()));
                }
                header.remark(RemarkKind::Missed, "InternalError", source.location, &message);
                return None;
            }
        };
        if context.wants_remarks() {
            header.remark(RemarkKind::Analysis, "Lanes", source.location, &note);
        }
        None
    }

    fn try_lanes(&mut self, of: Loop, source: &Source) -> Result<Verdict, String> {
        let Self { function, analyses, options, wider, .. } = *self;
        if function.enabled_features().split(',').any(|feature| feature == "strict-align") {
            return Err("the target allows no unaligned vectors".into());
        }
        let given = machine_of(function);
        let candidate = Candidate::of(of, analyses, &mut self.lanes.admission, &given);
        let candidate = candidate.map_err(|obstacle| obstacle.to_string())?;
        let widened =
            wider.iter().filter_map(|it| Some((given.widened(it.level.instructions())?, Some(it))));
        let mut machines: Vec<_> = widened.collect();
        // Few processors lack AVX2, and they would gain little.
        if machines.is_empty() || options.force {
            machines.insert(0, (given, None));
        }
        let may_allocate = !options.no_heap && heddle_runtime::may_allocate(function);
        let mut versions: Vec<Version> = Vec::new();
        let mut reason = String::new();
        for (machine, wider) in machines {
            let plan = candidate.plan(&machine, options.force);
            let narrower = versions.last().map(|it| it.plan.cycles / LEAST_WIDER_GAIN);
            match self.objection(of, &candidate, &plan, &given, narrower) {
                _ if candidate.allocates(&plan) && !may_allocate => {
                    reason = "its scratch arrays need the heap".into()
                }
                Some(objection) => reason = objection,
                None => versions.push(Version { plan, wider }),
            }
        }
        versions.reverse();
        let best = &versions.first().ok_or(reason)?.plan;
        if !options.force && self.inner_loops_gain_more(of, best, &given) {
            return Err("the loops inside it gain more by themselves".into());
        }
        if function.context().wants_remarks() {
            let note = format!(
                "in lanes, an iteration is predicted to take {:.1} cycles, against {:.1}:\n{}",
                best.cycles,
                best.scalar_cycles,
                candidate.iteration()
            );
            of.header().remark(RemarkKind::Analysis, "Lanes", source.location, &note);
        }
        let named = versions.iter().filter_map(|it| {
            Some(format!("{}: {}", it.wider?.level.name(), candidate.summary(&it.plan)))
        });
        let verdict = Verdict {
            guard: candidate.guard(&versions),
            loops: Some(candidate.loops(best)),
            fast_paths: named.collect(),
            ..source.verdict(Outcome::Optimized, candidate.summary(best))
        };
        let place = options.counts_runs().then(|| source.place());
        let (location, counted_as) = (source.location, place.as_deref());
        let site = Site { of, location, counted_as, races: options.races() };
        // The analysis should have refused such a loop, so this is reported as a bug.
        candidate.install(&versions, &site).unwrap_or_else(|conflict| panic!("{conflict}"));
        marks::mark_as_fallback(of);
        Ok(verdict)
    }

    /// Whether every innermost loop of `of` would gain as much in its own lanes as `outer` does.
    /// Those walk memory in the order of the source.
    fn inner_loops_gain_more(&mut self, of: Loop, outer: &Plan, given: &Machine) -> bool {
        let mut innermost = marks::with_inner(of);
        innermost.retain(|it| *it != of && it.children().is_empty());
        let gains_more = |inner: Loop| {
            let candidate = Candidate::of(inner, self.analyses, &mut self.lanes.admission, given);
            candidate.is_ok_and(|candidate| {
                let plan = candidate.plan(outer.machine(), false);
                candidate.constant_trips().is_none_or(|trips| trips > plan.least_trips)
                    && plan.speedup() >= outer.speedup()
            })
        };
        !innermost.is_empty() && innermost.into_iter().all(gains_more)
    }

    /// Why `plan` is not worth its code. It must also take fewer cycles than `most`.
    fn objection(
        &mut self,
        of: Loop,
        candidate: &Candidate,
        plan: &Plan,
        given: &Machine,
        most: Option<f64>,
    ) -> Option<String> {
        let Self { function, analyses, options, wider, .. } = *self;
        if options.force {
            return None;
        }
        if candidate.constant_trips().is_some_and(|trips| trips <= plan.least_trips) {
            return Some("it is too short".into());
        }
        let saving = if of.parent().is_some() { LEAST_NESTED_SAVING } else { LEAST_SAVING };
        let loses_to = |cycles: f64| {
            let to_beat = (cycles / LEAST_GAIN).min(cycles - saving);
            let is_slow = plan.cycles > most.unwrap_or(f64::INFINITY).min(to_beat);
            is_slow.then(|| {
                format!(
                    "an iteration is predicted to take {:.1} cycles, against {cycles:.1}",
                    plan.cycles
                )
            })
        };
        // LLVM's vector code may be slower than its scalar code, but seldom by much.
        let is_close = plan.cycles < plan.scalar_cycles * LEAST_GAIN;
        let vector_cycles = (is_close && heddle_lanes::llvm_may_vectorize(of)).then(|| {
            let vectorized = self
                .lanes
                .vectorized
                .get_or_insert_with(|| Vectorized::of(function, analyses, &given.plain()));
            // In a portable build, such a loop gets a copy with twice the lanes.
            let widening =
                if wider.is_empty() { 1.0 } else { 32.0 / given.plain().vector_bytes as f64 };
            Some(vectorized.cycles(of)? / widening)
        });
        loses_to(vector_cycles.flatten().unwrap_or(plan.scalar_cycles))
    }
}
