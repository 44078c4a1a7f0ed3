//! One nest's way through lifting, planning, checking and emitting.

use heddle_dispatch::Wider;
use heddle_guard::{Counting, Reading, Timing};
use heddle_isl::Context;
use heddle_lift::{Lifted, Promises, Rejection, Survey};
use heddle_llvm::{Analyses, Function, Loop, RemarkKind, Value};
use heddle_machine::Machine;
use heddle_plan::{Declined, Settings, Version};
use heddle_report::{Options, Outcome, Verdict};
use heddle_scop::Scop;
use heddle_versions::{Candidate, Use};

use super::machine::machine_of;
use super::source::{Source, position};
use super::versions::{Code, Versions};
use super::{details, marks, sequences, summary};
use crate::boundary;

/// The isl operations that the normal form may spend.
const NORMALIZE_BUDGET: u64 = 6_000_000;

pub const SINGLE_LOOP: &str = "a single loop is left to LLVM's vectorizer";

pub struct Nest<'a> {
    pub survey: &'a Survey,
    pub analyses: Analyses,
    pub options: &'a Options,
    pub outermost: Loop,
    /// The nests after it, if it is the first of a sequence.
    pub followers: &'a [(Loop, Source)],
    /// The place of its outermost loop among those of its function.
    pub number: usize,
    pub source: &'a Source,
    /// The targets that its versions may have, besides the given one.
    pub wider: &'a [Wider],
    /// Whether it lies in the original of an optimized nest, and so runs only if that guard fails.
    pub is_in_fallback: bool,
    /// Among how many nests a call of its function chooses this one.
    pub alternatives: usize,
}

/// A nest that has got its fast path.
pub struct Optimized {
    pub verdict: Verdict,
    /// Whether the nests inside it may repay fast paths of their own.
    pub leaves_hope_inside: bool,
}

/// Why a nest stays as it is.
pub enum Refusal {
    Rejected(Rejection),
    Unchanged(String),
    /// The user's JSCoP file is not taken.
    Import(String),
    /// No plan gains, and this verdict says more.
    Explained(Box<Verdict>),
    Bug(String),
}

impl Nest<'_> {
    pub fn attempt(&self) -> Result<Optimized, Refusal> {
        self.catch(|| self.optimize())
    }

    /// A panic is a refusal, and under `--force` also an error.
    fn catch<T>(&self, body: impl FnOnce() -> Result<T, Refusal>) -> Result<T, Refusal> {
        let context = self.outermost.header().function().context();
        let outcome = boundary::catch(body).unwrap_or_else(|cause| Err(Refusal::bug(cause)));
        outcome.inspect_err(|refusal| {
            if let Some(message) = refusal.as_bug().filter(|_| self.options.force) {
                context.error(&format!("{}: {message}", self.source.place()));
            }
        })
    }

    fn loops(&self) -> Vec<Loop> {
        [self.outermost].into_iter().chain(self.followers.iter().map(|(nest, _)| *nest)).collect()
    }

    fn function(&self) -> Function {
        self.outermost.header().function()
    }

    fn optimize(&self) -> Result<Optimized, Refusal> {
        let isl = &Context::new();
        let (first, is_imported) = self.first_reading(isl)?;
        let first_code = self.emit(isl, &first, is_imported, false)?;
        // The first reading stands whatever becomes of the second.
        let is_wanted =
            first.lifted.has_unit_strides && self.followers.is_empty() && !self.is_in_fallback;
        let general = is_wanted
            .then(|| self.catch(|| self.general_reading(isl, &first.lifted)).ok())
            .flatten();
        let general_code =
            general.as_ref().and_then(|it| self.catch(|| self.emit(isl, it, false, true)).ok());
        let code: Vec<Code> = [first_code].into_iter().chain(general_code).collect();
        let readings = [&first].into_iter().chain(&general).zip(code.iter().map(|it| &it.reading));
        let verdict = summary::verdict(self.source, &readings.collect::<Vec<_>>());
        self.install(code, self.timing(&first).filter(|_| !is_imported));
        // A plan that only repeats the nests inside has shown what they would gain, and at what price.
        let leaves_hope_inside = self.options.force
            || first.leaves.iter().any(|(it, _)| {
                !it.version.plan.tree.keeps_outermost_loop()
                    || it.repays_rare_use(self.alternatives)
            });
        Ok(Optimized { verdict, leaves_hope_inside })
    }

    /// The versions for unit strides, or for the user's own order.
    fn first_reading<'isl>(&self, isl: &'isl Context) -> Result<(Versions<'isl>, bool), Refusal> {
        let (lifted, normal) = self.model(isl, self.options.import_jscop.is_none())?;
        let settings = self.settings(&lifted);
        if !self.is_in_fallback {
            self.export(&normal);
        }
        let imported = self.import(isl, &lifted, &normal)?;
        let is_imported = imported.is_some();
        let candidates = match imported {
            _ if lifted.needs_heap() && !settings.heap => return Err(Declined::NeedsHeap.into()),
            Some(file) if file.plan.needs_heap() && !settings.heap => {
                return Err(self.refuse_import(Declined::NeedsHeap));
            }
            // The user's order has no lanes of its own; LLVM makes them as wide as the target.
            Some(file) => {
                let version = Version::given(file.scop, file.plan);
                self.select(Use::Forced, |_| Ok(vec![version.clone()]))?
            }
            None => {
                let chosen = self.choose(isl, &normal, settings, self.is_in_fallback);
                chosen.map_err(|declined| self.explain(declined, isl, &normal, &lifted))?
            }
        };
        Ok((Versions::new(isl, lifted, normal, candidates)?, is_imported))
    }

    /// The versions for views that are not contiguous.
    fn general_reading<'isl>(
        &self,
        isl: &'isl Context,
        first: &Lifted,
    ) -> Result<Versions<'isl>, Refusal> {
        let (lifted, normal) = self.model(isl, false)?;
        let settings = self.settings(&lifted);
        if !heddle_guard::are_interchangeable(first, &lifted)
            || lifted.needs_heap() && !settings.heap
        {
            return Err(Declined::NoGain.into());
        }
        let candidates = self.choose(isl, &normal, settings, true)?;
        Ok(Versions::new(isl, lifted, normal, candidates)?)
    }

    /// The nest as lifted, and its normal form.
    fn model<'isl>(
        &self,
        isl: &'isl Context,
        tries_unit_strides: bool,
    ) -> Result<(Lifted<'isl>, Scop), Refusal> {
        let promises = Promises { no_alias: self.options.assume_no_alias, tries_unit_strides };
        let lifted = heddle_lift::lift(isl, self.survey, &self.loops(), promises)?;
        self.note("Lifted", || format!("lifted as\n{}", lifted.scop));
        let normal = normal_form(isl, &lifted)?;
        self.note("Normalized", || format!("normalized to\n{normal}"));
        Ok((lifted, normal))
    }

    fn settings(&self, lifted: &Lifted) -> Settings {
        let (function, options) = (self.function(), self.options);
        // LLVM vectorizes some loops in spite of their checks, and only it knows which.
        let mut deepest = self.loops().into_iter().flat_map(deepest_loops);
        Settings {
            force: options.force,
            parallel: options.parallel && heddle_runtime::may_start_threads(function),
            heap: self.may_allocate(),
            plain_vectorizes: lifted.is_plain
                || !options.force
                    && deepest.any(|it| heddle_widen::is_vectorized(it, self.analyses)),
        }
    }

    fn may_allocate(&self) -> bool {
        !self.options.no_heap && heddle_runtime::may_allocate(self.function())
    }

    fn choose(
        &self,
        isl: &Context,
        normal: &Scop,
        settings: Settings,
        is_rare: bool,
    ) -> Result<Vec<Candidate>, Declined> {
        let expected = match (settings.force, is_rare) {
            (true, false) => Use::Forced,
            (true, true) => Use::ForcedRare,
            (false, false) => Use::Common,
            (false, true) => Use::Rare,
        };
        let is_wanted = |Version { scop, plan, .. }: &Version| match self.followers {
            [] if self.is_single() => plan.tree.any_loop(&|outer| outer.threaded),
            [] => true,
            _ => sequences::fuses(scop, plan),
        };
        let planner = heddle_plan::Planner::new(isl, normal, settings)?;
        self.select(expected, |machine| {
            let mut versions = planner.versions(machine)?;
            versions.retain(is_wanted);
            Ok(versions)
        })
    }

    fn select(
        &self,
        expected: Use,
        plan_for: impl FnMut(&Machine) -> Result<Vec<Version>, Declined>,
    ) -> Result<Vec<Candidate>, Declined> {
        let wider: Vec<_> = self.wider.iter().map(|it| it.level.instructions()).collect();
        heddle_versions::select(
            &machine_of(self.function()),
            &wider,
            expected,
            self.alternatives,
            plan_for,
        )
    }

    /// Whether only threads can be a gain.
    fn is_single(&self) -> bool {
        heddle_lift::depth(self.outermost) < 2 && !self.options.force
    }

    fn explain(
        &self,
        declined: Declined,
        isl: &Context,
        normal: &Scop,
        lifted: &Lifted,
    ) -> Refusal {
        let is_read = self.options.keeps_verdicts() || self.function().context().wants_remarks();
        if declined != Declined::NoGain || !is_read {
            return declined.into();
        }
        let mut verdict = Refusal::from(declined).verdict(self.source);
        details::add_recurrence(&mut verdict, isl, normal, lifted);
        if self.is_single() && verdict.reason == Declined::NoGain.to_string() {
            return Refusal::unchanged(SINGLE_LOOP);
        }
        Refusal::Explained(Box::new(verdict))
    }

    /// Proves all the plans, and only then writes their functions. Nothing calls those yet.
    fn emit<'a>(
        &self,
        isl: &Context,
        versions: &'a Versions<'a>,
        is_imported: bool,
        has_any_strides: bool,
    ) -> Result<Code<'a>, Refusal> {
        for (Candidate { version, .. }, _) in &versions.leaves {
            self.note("Planned", || {
                format!("planned as\n{}", version.plan.pseudo_code(&version.scop))
            });
        }
        let checked = versions.check(isl).map_err(|illegal| match illegal {
            illegal if is_imported => self.refuse_import(illegal),
            heddle_check::Illegal::Isl(error) => error.into(),
            illegal => Refusal::bug(illegal),
        })?;
        let site = heddle_emit::Site {
            module: self.function().module(),
            caller: self.function(),
            callees: &[],
            location: self.anchor(),
            analyses: self.analyses,
            target: &machine_of(self.function()),
            wider: None,
        };
        let emitted = checked.emit(isl, &site, self.wider, has_any_strides);
        emitted.map_err(
            |why| if is_imported { self.refuse_import(why) } else { Refusal::unchanged(why) },
        )
    }

    /// What the race against the original needs, if there is to be one.
    fn timing(&self, versions: &Versions) -> Option<Timing> {
        let end = versions.lifted.end;
        let following = self.analyses.loops(self.function()).loop_of(end);
        let following = following.filter(|it| it.header() == end);
        let mut last_blocks = end.predecessors();
        last_blocks.retain(|&block| following.is_none_or(|it| !it.contains(block)));
        let most = |of: fn(&Version) -> f64| {
            versions.leaves.iter().map(|it| of(&it.0.version)).fold(1.0, f64::max)
        };
        let (speedup, saved_cycles) = (most(|it| it.speedup), most(|it| it.saved_cycles));
        let can_split = last_blocks.iter().all(|&block| end.can_split_edge_from(block));
        (can_split && self.options.races()).then_some(Timing { speedup, saved_cycles, last_blocks })
    }

    fn install(&self, code: Vec<Code>, timing: Option<Timing>) {
        let (function, options) = (self.function(), self.options);
        let sources =
            [self.source].into_iter().chain(self.followers.iter().map(|(_, source)| source));
        let mut places: Vec<String> =
            sources.filter(|_| options.counts_runs()).map(Source::place).collect();
        places.dedup();
        let site = heddle_guard::Site {
            heap: self.may_allocate(),
            counting: Counting { places: &places, is_in_fallback: self.is_in_fallback },
            location: self.anchor().location(),
            timing,
        };
        let threads = code.iter().any(|it| it.threads);
        let allocates = code.iter().any(|it| it.allocates);
        for nest in self.loops() {
            if threads {
                heddle_threads::share_with_workers(nest, self.analyses);
            }
            marks::mark_as_fallback(nest);
        }
        let readings: Vec<Reading> = code.into_iter().map(|it| it.reading).collect();
        if heddle_guard::install(&readings, &site) || allocates || threads {
            heddle_guard::allow_side_effects(function);
        }
    }

    /// An instruction of the nest, on the line of its outermost loop if there is one.
    fn anchor(&self) -> Value {
        let blocks = self.outermost.blocks();
        let mut located = blocks
            .iter()
            .flat_map(|block| block.instructions())
            .filter(|at| at.location().is_some());
        let first = located.next();
        let on_line = |at: &Value| {
            at.location().is_some_and(|at| position(at).0 == self.source.frames[0].line)
        };
        let best = first.into_iter().chain(located).find(on_line).or(first);
        best.or(blocks[0].terminator()).expect("a block ends")
    }

    /// Shows one stage under `-Rpass-analysis=heddle`.
    fn note(&self, name: &str, text: impl FnOnce() -> String) {
        let header = self.outermost.header();
        if header.function().context().wants_remarks() {
            header.remark(RemarkKind::Analysis, name, self.source.location, &text());
        }
    }
}

/// The pass `print<heddle-scops>`: the normal form of the largest nests that have one.
pub fn print(function: Function, analyses: Analyses, options: &Options) -> bool {
    let survey = Survey::new(function, analyses);
    let mut open = analyses.loops(function).top_level();
    open.reverse();
    while let Some(nest) = open.pop() {
        let isl = &Context::new();
        let lifted = heddle_lift::lift(
            isl,
            &survey,
            &[nest],
            Promises { no_alias: options.assume_no_alias, tries_unit_strides: true },
        );
        let label = format!("{} {}", function.as_value().label(), nest.header().as_value().label());
        match lifted.map_err(Refusal::from).and_then(|lifted| normal_form(isl, &lifted)) {
            Ok(normal) => eprintln!("{label}:\n{normal}"),
            Err(refusal) => {
                eprintln!("{label}: {}", refusal.verdict(&Source::of(nest)).message());
                open.extend(nest.children().into_iter().rev());
            }
        }
    }
    false
}

fn normal_form(isl: &Context, lifted: &Lifted) -> Result<Scop, Refusal> {
    isl.start_phase(NORMALIZE_BUDGET);
    let normal = heddle_normalize::normalize(isl, lifted.scop.clone())?;
    if normal.statements.iter().all(|statement| statement.depth() == 0) {
        return Err(Refusal::unchanged("its loops leave nothing in memory"));
    }
    Ok(normal)
}

/// The innermost loops that lie deepest in `nest`.
fn deepest_loops(nest: Loop) -> Vec<Loop> {
    let levels = std::iter::successors(Some(vec![nest]), |level| {
        Some(level.iter().flat_map(|it| it.children()).collect::<Vec<_>>())
            .filter(|it| !it.is_empty())
    });
    levels.last().expect("the nest itself is a level")
}

impl Refusal {
    pub fn unchanged(reason: impl ToString) -> Self {
        Self::Unchanged(reason.to_string())
    }

    pub fn bug(cause: impl std::fmt::Display) -> Self {
        Self::Bug(format!("internal error in Heddle: {cause}"))
    }

    pub fn as_bug(&self) -> Option<&str> {
        if let Self::Bug(message) = self { Some(message) } else { None }
    }

    pub fn verdict(self, source: &Source) -> Verdict {
        match self {
            Self::Unchanged(reason) | Self::Import(reason) => {
                source.verdict(Outcome::Unchanged, reason)
            }
            Self::Explained(verdict) => *verdict,
            Self::Bug(reason) => source.verdict(Outcome::Rejected, reason),
            Self::Rejected(rejection) => {
                let cause =
                    rejection.culprit.and_then(|culprit| source.in_own_file(culprit.location()?));
                Verdict {
                    cause_line: cause.map(|cause| position(cause).0),
                    cause_column: cause.and_then(|cause| position(cause).1),
                    help: rejection.help().map(str::to_owned),
                    ..source.verdict(Outcome::Rejected, rejection.reason())
                }
            }
        }
    }
}

impl From<Rejection> for Refusal {
    fn from(rejection: Rejection) -> Self {
        Self::Rejected(rejection)
    }
}

impl From<heddle_isl::Error> for Refusal {
    fn from(_: heddle_isl::Error) -> Self {
        Self::Rejected(heddle_lift::Obstacle::BudgetSpent.into())
    }
}

impl From<Declined> for Refusal {
    fn from(declined: Declined) -> Self {
        match declined {
            Declined::Isl(error) => error.into(),
            declined => Self::unchanged(declined),
        }
    }
}
