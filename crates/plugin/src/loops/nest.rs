//! One nest's way through lifting, planning, checking and emitting.

use heddle_guard::FastPath;
use heddle_isl::Context;
use heddle_lift::{Lifted, Promises, Rejection, Survey};
use heddle_llvm::{Analyses, Function, Loop, RemarkKind, Value};
use heddle_plan::{Declined, Plan, Settings};
use heddle_report::{Options, Outcome, Tile, Verdict};
use heddle_scop::Scop;

use super::choice::{self, Choice};
use super::machine::machine_of;
use super::source::Source;
use super::{details, marks, sequences};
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
}

/// Why a nest stays as it is.
pub enum Refusal {
    Rejected(Rejection),
    Unchanged(String),
    /// The user's JSCoP file is not taken.
    Import(String),
    Bug(String),
}

impl Nest<'_> {
    pub fn attempt(&self) -> Result<Verdict, Refusal> {
        self.catch(|| self.optimize())
    }

    /// A panic is a refusal, and under `--force` also an error.
    fn catch(&self, body: impl FnOnce() -> Result<Verdict, Refusal>) -> Result<Verdict, Refusal> {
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

    fn optimize(&self) -> Result<Verdict, Refusal> {
        let isl = &Context::new();
        let promises = Promises {
            no_alias: self.options.assume_no_alias,
            tries_unit_strides: self.options.import_jscop.is_none(),
        };
        let lifted = heddle_lift::lift(isl, self.survey, &self.loops(), promises)?;
        let verdict = self.add_version(isl, &lifted, false)?;
        if lifted.has_unit_strides
            && self.followers.is_empty()
            && verdict.verdict == Outcome::Optimized
        {
            // The first version stands whatever becomes of this one.
            let promises = Promises { tries_unit_strides: false, ..promises };
            _ = self.catch(|| self.add_general_version(promises));
        }
        Ok(verdict)
    }

    /// Gives the fallback a fast path of its own, for views that are not contiguous.
    fn add_general_version(&self, promises: Promises) -> Result<Verdict, Refusal> {
        let (isl, header) = (&Context::new(), self.outermost.header());
        let function = header.function();
        self.analyses.invalidate(function);
        let survey = &Survey::new(function, self.analyses);
        let outermost = self.analyses.loops(function).loop_of(header).expect("it is still a loop");
        let lifted = heddle_lift::lift(isl, survey, &[outermost], promises)?;
        Nest { survey, outermost, ..*self }.add_version(isl, &lifted, true)
    }

    fn add_version(
        &self,
        isl: &Context,
        lifted: &Lifted,
        is_second: bool,
    ) -> Result<Verdict, Refusal> {
        let (function, options) = (self.outermost.header().function(), self.options);
        self.note("Lifted", || format!("lifted as\n{}", lifted.scop));
        let normal = normal_form(isl, lifted)?;
        self.note("Normalized", || format!("normalized to\n{normal}"));
        if !is_second {
            self.export(&normal);
        }

        let (target, settings) = (machine_of(function), settings(function, options, lifted));
        let is_read = options.keeps_verdicts() || function.context().wants_remarks();
        if lifted.needs_heap() && !settings.heap {
            return Err(Declined::NeedsHeap.into());
        }
        let imported = self.import(isl, &normal)?;
        let is_imported = imported.is_some();
        let Choice { scop, plan, probe, otherwise } = match imported {
            Some(file) if file.plan.needs_heap() && !settings.heap => {
                return Err(self.refuse_import(Declined::NeedsHeap));
            }
            Some(file) => Choice { scop: file.scop, plan: file.plan, probe: None, otherwise: None },
            None => match choice::choose(isl, &normal, &target, settings) {
                Err(Declined::NoGain) if is_read => {
                    let mut verdict = Refusal::from(Declined::NoGain).verdict(self.source);
                    details::add_recurrence(&mut verdict, isl, &normal);
                    return Ok(verdict);
                }
                chosen => chosen?,
            },
        };
        let is_single = heddle_lift::depth(self.outermost) < 2;
        if is_single && !options.force && !is_imported && !plan.tree.any_loop(&|l| l.threaded) {
            return Err(Refusal::unchanged(SINGLE_LOOP));
        }
        if !self.followers.is_empty() && !sequences::fuses(&scop, &plan) {
            return Err(Declined::NoGain.into());
        }
        let scop = &scop;
        self.note("Planned", || format!("planned as\n{}", plan.pseudo_code(scop)));
        let refusal = |illegal| match illegal {
            illegal if is_imported => self.refuse_import(illegal),
            heddle_check::Illegal::Isl(error) => error.into(),
            illegal => Refusal::bug(illegal),
        };
        let legal = heddle_check::check(isl, scop, plan).map_err(refusal)?;
        let probe =
            probe.as_ref().map(|probe| heddle_check::check(isl, probe, choice::as_written(probe)));
        let probe = probe.transpose().map_err(refusal)?;
        let otherwise =
            otherwise.as_ref().map(|(scop, plan)| heddle_check::check(isl, scop, plan.clone()));
        let otherwise = otherwise.transpose().map_err(refusal)?;

        let site = heddle_emit::Site {
            module: function.module(),
            caller: function,
            callees: &lifted.callees,
            location: self.anchor(),
            analyses: self.analyses,
            target: &target,
            bet: probe
                .as_ref()
                .map(|probe| heddle_emit::Bet { probe, otherwise: otherwise.as_ref() }),
        };
        let emitted = heddle_emit::emit(isl, &legal, &site).map_err(|why| {
            if is_imported { self.refuse_import(why) } else { Refusal::unchanged(why) }
        })?;
        let mut verdict = self.verdict(lifted, scop, legal.plan());
        verdict.guard.extend(probe.map(|_| "the data seldom skips the inner loops".to_string()));
        let sources =
            [self.source].into_iter().chain(self.followers.iter().map(|(_, source)| source));
        let mut places: Vec<String> =
            sources.filter(|_| options.counts_runs()).map(Source::place).collect();
        places.dedup();
        let fast = FastPath {
            function: emitted.function,
            thresholds: &legal.plan().thresholds,
            heap: settings.heap,
            counted_as: &places,
            is_second,
            location: self.anchor().location(),
        };
        for nest in self.loops() {
            if emitted.threads {
                heddle_threads::share_with_workers(nest, self.analyses);
            }
            marks::mark_as_fallback(nest);
        }
        if heddle_guard::install(lifted, &fast) || emitted.allocates || emitted.threads {
            heddle_guard::allow_side_effects(function);
        }
        Ok(verdict)
    }

    fn verdict(&self, lifted: &Lifted, scop: &Scop, plan: &Plan) -> Verdict {
        Verdict {
            guard: heddle_guard::describe(lifted, &plan.thresholds),
            loops: Some(details::with_legend(plan.pseudo_code(scop), lifted)),
            tiles: tiles(scop, plan),
            ..self.source.verdict(Outcome::Optimized, plan.summary())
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
        let on_line =
            |at: &Value| at.location().is_some_and(|at| at.line() == self.source.frames[0].line);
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

fn settings(function: Function, options: &Options, lifted: &Lifted) -> Settings {
    Settings {
        force: options.force,
        parallel: options.parallel && heddle_runtime::may_start_threads(function),
        heap: !options.no_heap && heddle_runtime::may_allocate(function),
        plain_vectorizes: lifted.is_plain,
    }
}

/// A loop that is cut twice has a cache tile around a register tile.
fn tiles(scop: &Scop, plan: &Plan) -> Vec<Tile> {
    /// No register tile is longer than this in any direction.
    const LONGEST_IN_REGISTERS: u64 = 64;
    let mut tiles: Vec<Tile> = Vec::new();
    for (counter, points) in plan.tile_sizes(scop) {
        let points = points.unsigned_abs();
        match tiles.iter_mut().find(|tile| tile.counter == counter) {
            Some(tile) => {
                (tile.cache, tile.register) = (tile.cache.or(tile.register), Some(points))
            }
            None if points <= LONGEST_IN_REGISTERS => {
                tiles.push(Tile { counter, cache: None, register: Some(points) })
            }
            None => tiles.push(Tile { counter, cache: Some(points), register: None }),
        }
    }
    tiles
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
            Self::Bug(reason) => source.verdict(Outcome::Rejected, reason),
            Self::Rejected(rejection) => {
                let cause =
                    rejection.culprit.and_then(|culprit| source.in_own_file(culprit.location()?));
                Verdict {
                    cause_line: cause.map(|cause| cause.line()),
                    cause_column: cause.map(|cause| cause.column()).filter(|&column| column > 0),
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
