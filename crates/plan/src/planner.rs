//! Searches each variant of a nest, and keeps the versions that are worth their code.

use std::cell::OnceCell;

use heddle_isl::Context;
use heddle_machine::Machine;
use heddle_normalize::{Assumption, Hint, Variant, Wager, variants, wager};
use heddle_scop::{Access, Affine, Scop, Subscript, Threshold};

use crate::comparison::Comparison;
use crate::cost::{self, Cost};
use crate::original::Original;
use crate::part::{Model, Problem};
use crate::search::{self, Search};
use crate::sizes::{Dimensions, Sizes};
use crate::trace::{Detail, trace};
use crate::{Declined, Plan, Probe, Settings, Version, threads, thresholds};

/// The isl operations that the analysis of the variants, or one search of them, may spend.
const BUDGET: u64 = 6_000_000;
/// Those that working out a bet may spend.
const WAGER_BUDGET: u64 = 1_000_000;
/// The gain that is worth a version, or a more involved variant.
const LEAST_GAIN: f64 = 1.25;

/// Plans one nest. What does not depend on the machine is worked out once.
pub struct Planner<'a> {
    isl: &'a Context,
    settings: Settings,
    /// The normal form, then its variants.
    models: Vec<Model>,
    /// By whether the bet may select.
    bets: [OnceCell<Option<Bet>>; 2],
}

/// The nest without the tests that skip its inner loops, and the probe that allows that.
struct Bet {
    models: Vec<Model>,
    probe: Model,
    assumptions: Vec<Assumption>,
}

impl Bet {
    /// Whether some test must hold everywhere.
    fn needs_all(&self) -> bool {
        self.assumptions.iter().any(|it| it.groups.is_none())
    }
}

/// The planning for one machine and one typical size.
struct Round<'a> {
    planner: &'a Planner<'a>,
    machine: &'a Machine,
    dimensions: &'a Dimensions,
    /// By dimension.
    typical: Vec<f64>,
    sizes: Sizes,
    original: Original<'a>,
}

impl<'a> Planner<'a> {
    /// Analyzes the normal form `normal` and its variants.
    pub fn new(isl: &'a Context, normal: &Scop, settings: Settings) -> Result<Self, Declined> {
        let models = models(isl, normal.clone(), settings)?;
        Ok(Self { isl, settings, models, bets: <_>::default() })
    }

    /// The versions for `machine`, in the order in which to try them. There is at least one.
    pub fn versions(&self, machine: &Machine) -> Result<Vec<Version>, Declined> {
        let normal = &self.models[0];
        let dimensions = &Dimensions::of(&normal.scop, &normal.profiles, machine);
        let round = Round::new(self, machine, dimensions, dimensions.typical.clone())?;
        let mut certain = round.best(&self.models, None, LEAST_GAIN);
        let packs = |it: &Version| it.plan.tree.any_loop(&|outer| !outer.packed.is_empty());
        let mut versions = Vec::new();
        if !certain.as_ref().is_ok_and(packs) {
            let to_beat = LEAST_GAIN * certain.as_ref().map_or(1.0, |certain| certain.speedup);
            let plan = |bet| {
                round.best_of_bet(bet, to_beat).filter(|it| !self.settings.force || packs(it))
            };
            versions.extend(self.bet(false).and_then(plan));
            let may_select = self.settings.heap && machine.has_fast_masks();
            let partly_dense = may_select.then(|| self.bet(true)).flatten();
            if let Some(version) = partly_dense.filter(|bet| !bet.needs_all()).and_then(plan) {
                // It takes nearly all the data that the certain version would.
                if !self.settings.force {
                    certain = Err(Declined::NoGain);
                }
                versions.push(version);
            }
        }
        let is_tuned = !self.settings.force;
        let short = is_tuned.then(|| round.for_short_dimension(certain.as_mut().ok())).flatten();
        match certain {
            Err(declined) if versions.is_empty() && short.is_none() => Err(declined),
            _ => Ok(versions.into_iter().chain(certain).chain(short).collect()),
        }
    }

    fn bet(&self, may_select: bool) -> Option<&Bet> {
        let isl = self.isl;
        let bet = self.bets[usize::from(may_select)].get_or_init(|| {
            isl.start_phase(WAGER_BUDGET);
            let Wager { nest, probe, assumptions } =
                wager(isl, &self.models[0].scop, may_select).ok()??;
            let probe = Model::new(isl, Variant { scop: probe, hint: Hint::Normal }).ok()?;
            Some(Bet { models: models(isl, nest, self.settings).ok()?, probe, assumptions })
        });
        bet.as_ref()
    }
}

/// `scop` and those of its variants that isl can analyze.
fn models(isl: &Context, scop: Scop, settings: Settings) -> Result<Vec<Model>, Declined> {
    let variants = variants(isl, scop, settings.parallel);
    isl.start_phase(BUDGET);
    let mut models = variants.into_iter().map(|variant| Model::new(isl, variant));
    let first = models.next().expect("the normal form comes first")?;
    Ok([first].into_iter().chain(models.flatten()).collect())
}

impl<'a> Round<'a> {
    fn new(
        planner: &'a Planner<'a>,
        machine: &'a Machine,
        dimensions: &'a Dimensions,
        typical: Vec<f64>,
    ) -> Result<Self, Declined> {
        let (Planner { isl, settings, models, .. }, sizes) = (planner, dimensions.sizes(&typical));
        isl.start_phase(BUDGET);
        let original = Original::new(Problem::new(isl, &models[0], machine, *settings, &sizes))?;
        Ok(Self { planner, machine, dimensions, typical, sizes, original })
    }

    fn problem(&self, model: &'a Model) -> Problem<'a> {
        Problem::new(self.planner.isl, model, self.machine, self.planner.settings, &self.sizes)
    }

    /// The best version of any of `models`, if it promises `least_gain`.
    fn best(
        &self,
        models: &'a [Model],
        bet: Option<&'a Bet>,
        least_gain: f64,
    ) -> Result<Version, Declined> {
        self.planner.isl.start_phase(BUDGET);
        let plain = self.original.cycles(&self.sizes, 1.0);
        trace(Detail::Results, || {
            format!("for {:?} at {:?}", self.machine.instructions, self.typical)
        });
        let mut to_beat =
            if self.planner.settings.force { f64::INFINITY } else { plain / least_gain };
        let mut best = Err(Declined::NoGain);
        // A reshaped variant takes the place of the normal form.
        let is_reshaped = models.get(1).is_some_and(|model| model.hint == Hint::Reshaped);
        for (index, model) in models[usize::from(is_reshaped)..].iter().enumerate() {
            let problem = self.problem(model);
            match search(&problem, to_beat) {
                Ok((plan, cycles)) => (best, to_beat) = (Ok((problem, plan)), cycles / LEAST_GAIN),
                Err(declined @ Declined::Isl(_)) if index == 0 => return Err(declined),
                Err(declined) if index == 0 => best = Err(declined),
                Err(_) => {}
            }
        }
        let (problem, plan) = best?;
        self.version(&problem, plan, bet)
    }

    fn best_of_bet(&self, bet: &'a Bet, least_gain: f64) -> Option<Version> {
        self.best(&bet.models, Some(bet), least_gain).ok()
    }

    /// `plan` with the tests of sizes and data under which it wins.
    fn version(
        &self,
        problem: &Problem<'_>,
        mut plan: Plan,
        bet: Option<&'a Bet>,
    ) -> Result<Version, Declined> {
        let (Self { original, sizes, .. }, whole) = (self, problem.whole());
        let probe = bet.map(|bet| Original::new(self.problem(&bet.probe))).transpose()?;
        let comparison = Comparison::new(original, problem, &plan, probe.as_ref());
        let (plain, cycles) = (original.cycles(sizes, 1.0), comparison.cycles(sizes));
        let heaviest = original.problem.profile(original.problem.whole().heaviest());
        let instances: f64 = heaviest.extents.iter().product();
        let mut density = 0.0;
        if !self.planner.settings.force {
            let needs_all = bet.is_some_and(Bet::needs_all);
            density = if needs_all { 1.0 } else { comparison.least_density(sizes) };
            if comparison.sure_speedup(sizes, density) < 1.0 {
                return Err(if self.typical.is_empty() {
                    Declined::TooSmall
                } else {
                    Declined::NoGain
                });
            }
            let speedup = |sizes: &Sizes| comparison.sure_speedup(sizes, density);
            plan.thresholds =
                thresholds::derive(&original.problem, self.dimensions, &self.typical, speedup);
            trace(Detail::Results, || {
                let at = |side| speedup(&self.dimensions.sizes(&self.dimensions.square(side)));
                let gains = [8.0, 32.0, 128.0, 512.0, 2048.0].map(|side| (side, at(side)));
                let size = cost::instructions(&whole, &plan.tree);
                format!("sure gains by side {gains:.2?}, density {density:.2}, size {size}")
            });
            plan.work_for_threads = cost::least_work_for_threads(cycles / instances);
        }
        let sampled = original.sampled.iter().filter(|_| density > 0.0);
        let probes = bet.map(|Bet { probe, assumptions, .. }| Probe {
            scop: probe.scop.clone(),
            plan: Plan::as_written(&probe.scop),
            claim: "the data seldom skips the inner loops".to_string(),
            assumptions: assumptions.clone(),
        });
        Ok(Version {
            scop: problem.scop.clone(),
            least_density: sampled.map(|it| (it.statement, it.condition, density)).collect(),
            probes: probes.into_iter().collect(),
            speedup: plain / cycles,
            cached_speedup: comparison.cached_speedup(sizes),
            instructions: cost::instructions(&whole, &plan.tree),
            saved_cycles: (plain - cycles) / instances,
            plan,
        })
    }

    /// A second version, for the case that a dimension which is often short is so. It is tried after
    /// `first`, which then gets a threshold where their costs cross.
    fn for_short_dimension(&self, first: Option<&mut Version>) -> Option<Version> {
        let (span, short) = short_dimension(&self.original.problem, first.as_deref())?;
        let (dimension, mut typical) = (self.dimensions.along(span)?, self.typical.clone());
        typical[dimension] = short;
        let round = Round::new(self.planner, self.machine, self.dimensions, typical).ok()?;
        let second = round.best(&self.planner.models, None, LEAST_GAIN).ok()?;
        let Some(first) = first else { return Some(second) };
        let priced = |version: &Version| {
            let model = self.planner.models.iter().find(|model| model.scop == version.scop);
            let problem = self.problem(model.expect("a version has a model"));
            (Cost::of_plan(&problem.whole(), &version.plan.tree), problem)
        };
        let both = [priced(first), priced(&second)];
        let sizes_at = |length: i64| {
            let mut values = self.typical.clone();
            values[dimension] = length as f64;
            self.dimensions.sizes(&values)
        };
        let gain_at = |length| {
            let [first, second] =
                both.each_ref().map(|(cost, it)| cost.at(it, &sizes_at(length)).total());
            first / second
        };
        let runs_first = first.plan.thresholds.iter().all(|it| round.sizes.meet(it));
        if runs_first && gain_at(short as i64) < LEAST_GAIN || first.plan.tree == second.plan.tree {
            return None;
        }
        let crossing =
            (short as i64..self.typical[dimension] as i64).find(|&it| gain_at(it) <= 1.0)?;
        let at_least = sizes_at(crossing).value(span) as i64;
        first.plan.thresholds.push(Threshold { factors: vec![span.clone()], at_least });
        Some(second)
    }
}

/// The span of a loop that is often too short for lanes, and a typical length where it is. Such are
/// the channels of an image, and the rows of a deep network if `first` has its lanes along them.
fn short_dimension<'a>(
    normal: &'a Problem<'a>,
    first: Option<&Version>,
) -> Option<(&'a Affine, f64)> {
    const CHANNELS: f64 = 3.0;
    const SHORT_ROW: f64 = 10.0;
    const DEEP: usize = 5;
    let heaviest = normal.whole().heaviest();
    let (statement, profile) = (&normal.scop[heaviest], normal.profile(heaviest));
    let in_memory = || statement.accesses().filter(|it| !normal.scop[it.array].is_temporary());
    let is_channel = |&depth: &usize| {
        let is_last = |it: &Access| {
            it.subscripts.len() >= 3
                && it.subscripts.last() == Some(&Subscript::Affine(Affine::counter(depth)))
        };
        let mut moving = in_memory().filter(|it| profile.moves(it).has(depth)).peekable();
        moving.peek().is_some() && moving.all(is_last)
    };
    let lanes = || {
        let plan = &first.filter(|it| it.scop == *normal.scop && statement.depth() >= DEEP)?.plan;
        let leaf = plan.tree.leaves().into_iter().find(|leaf| leaf.statement == heaviest)?;
        leaf.counter(leaf.lanes_level()?)
    };
    let is_tiled = first.is_some_and(|it| it.plan.tree.any_loop(&|outer| !outer.visits_points()));
    let channels = (0..statement.depth()).find(is_channel).map(|depth| (depth, CHANNELS));
    let (depth, length) = channels.or_else(|| Some((lanes()?, SHORT_ROW))).filter(|_| !is_tiled)?;
    Some((&profile.lengths[depth].iter().find(|it| it.is_fixed)?.span, length))
}

/// The best plan of one model and its cycles, if those are under `to_beat`.
fn search(problem: &Problem<'_>, to_beat: f64) -> Result<(Plan, f64), Declined> {
    let (whole, settings) = (problem.whole(), problem.settings);
    let mut tree = match Search::default().order(&whole)? {
        Some(tree) => tree,
        None => search::source_order(&whole)?.ok_or(Declined::NoGain)?,
    };
    if settings.force && tree.steps().is_empty() {
        tree = Search::insisting().order(&whole)?.unwrap_or(tree);
    }
    let cost = Cost::of_plan(&whole, &tree);
    let cycles = cost.typical(problem).total();
    trace(Detail::Results, || {
        format!("{:?}: {}", problem.model.hint, cost.describe(problem, &tree))
    });
    if cycles * cost::handicap(&whole, &tree) >= to_beat || cost.outgrows_tiles && !settings.force {
        return Err(Declined::NoGain);
    }
    if settings.parallel {
        threads::share(&mut tree);
    }
    let plan = Plan::new(problem.scop, tree);
    if !settings.heap && plan.needs_heap() {
        return Err(Declined::NeedsHeap);
    }
    Ok((plan, cycles))
}
