//! The versions of one reading of a nest: their tests, their proof and their code.

use heddle_check::{Illegal, LegalPlan, check, check_assumption};
use heddle_dispatch::Wider;
use heddle_emit::{Emitted, Unsupported};
use heddle_guard::Reading;
use heddle_isl::Context;
use heddle_lift::Lifted;
use heddle_machine::{InstructionSet, Machine};
use heddle_plan::{Declined, Plan, Probe};
use heddle_scop::{Scop, StatementId, ValueId};
use heddle_versions::{Candidate, ProofId, Sample, SampleId, Test, Tree};

/// The isl operations that working out the probe of checks may spend.
const CHECKS_BUDGET: u64 = 2_000_000;

/// What the planner chose for one lifted model.
pub struct Versions<'a> {
    pub lifted: Lifted<'a>,
    normal: Scop,
    /// In the order in which they are tried, each with its tests.
    pub leaves: Vec<(Candidate, Vec<Test>)>,
    samples: Vec<((StatementId, ValueId), Sample)>,
    /// Each with the index of the first leaf that needs it, whose target it shares.
    proofs: Vec<(Probe, usize)>,
}

/// The plans of some [`Versions`], once the checker has passed them all.
pub struct Checked<'a> {
    versions: &'a Versions<'a>,
    leaves: Vec<LegalPlan<'a>>,
    samples: Vec<LegalPlan<'a>>,
    proofs: Vec<LegalPlan<'a>>,
}

/// The code of some [`Versions`].
pub struct Code<'a> {
    pub reading: Reading<'a>,
    pub allocates: bool,
    pub threads: bool,
}

impl<'a> Versions<'a> {
    /// Leaves out the candidates that need dense data where that cannot be tested beforehand.
    pub fn new(
        isl: &Context,
        lifted: Lifted<'a>,
        normal: Scop,
        candidates: Vec<Candidate>,
    ) -> Result<Self, Declined> {
        let (leaves, samples, proofs) = <_>::default();
        let mut all = Self { lifted, normal, leaves, samples, proofs };
        let checks = all.checks(isl)?;
        for mut candidate in candidates {
            candidate.version.probes.splice(..0, checks.clone());
            if let Some(tests) = all.tests_of(isl, &candidate)? {
                all.leaves.push((candidate, tests));
            }
        }
        if all.leaves.is_empty() { Err(Declined::NoGain) } else { Ok(all) }
    }

    /// The probe that tries the nest's checks of data, if it has any.
    fn checks(&self, isl: &Context) -> Result<Option<Probe>, Declined> {
        let Some(objection) = self.lifted.objection else { return Ok(None) };
        isl.start_phase(CHECKS_BUDGET);
        let scop = heddle_normalize::probe_of_checks(isl, &self.lifted.scop, objection)?;
        let claim = "the data takes no early exit".into();
        Ok(Some(Probe { plan: Plan::as_written(&scop), scop, claim, assumptions: Vec::new() }))
    }

    fn tests_of(
        &mut self,
        isl: &Context,
        Candidate { needs, version, .. }: &Candidate,
    ) -> Result<Option<Vec<Test>>, Declined> {
        let mut tests: Vec<Test> = needs.map(Test::Processor).into_iter().collect();
        if !version.plan.thresholds.is_empty() {
            tests.push(Test::Sizes(version.plan.thresholds.clone()));
        }
        for &(statement, condition, least) in &version.least_density {
            let known = self.samples.iter().position(|(key, _)| *key == (statement, condition));
            if known.is_none() {
                let Some(sample) = Sample::of(isl, &self.normal, statement, condition)? else {
                    return Ok(None);
                };
                self.samples.push(((statement, condition), sample));
            }
            tests.push(Test::Dense(SampleId(known.unwrap_or(self.samples.len() - 1)), least));
        }
        for probe in &version.probes {
            let is_same = |(known, leaf): &(Probe, usize)| {
                known.scop == probe.scop
                    && self.leaves.get(*leaf).is_some_and(|it| it.0.needs == *needs)
            };
            let known = self.proofs.iter().position(is_same);
            self.proofs.extend(known.is_none().then(|| (probe.clone(), self.leaves.len())));
            tests.push(Test::Proof(ProofId(known.unwrap_or(self.proofs.len() - 1))));
        }
        Ok(Some(tests))
    }

    pub fn check(&'a self, isl: &Context) -> Result<Checked<'a>, Illegal> {
        for probe in self.leaves.iter().flat_map(|(it, _)| &it.version.probes) {
            let mut assumptions = probe.assumptions.iter();
            assumptions.try_for_each(|it| check_assumption(isl, &self.normal, &probe.scop, it))?;
        }
        let leaves =
            self.leaves.iter().map(|(it, _)| check(isl, &it.version.scop, it.version.plan.clone()));
        let samples =
            self.samples.iter().map(|(_, it)| check(isl, &it.scop, Plan::as_written(&it.scop)));
        let proofs = self.proofs.iter().map(|(it, _)| check(isl, &it.scop, it.plan.clone()));
        Ok(Checked {
            versions: self,
            leaves: leaves.collect::<Result<_, _>>()?,
            samples: samples.collect::<Result<_, _>>()?,
            proofs: proofs.collect::<Result<_, _>>()?,
        })
    }

    /// What tells the leaf at `index` from the others, in the user's words. It may be nothing.
    fn name(&self, index: usize, is_dispatched: bool, has_any_strides: bool) -> String {
        let (leaf, _) = &self.leaves[index];
        let rank = self.leaves[..index].iter().filter(|(it, _)| it.needs == leaf.needs).count();
        let parts = [
            is_dispatched.then(|| name_of(leaf.machine.instructions).to_owned()),
            (rank > 0).then(|| format!("plan {}", rank + 1)),
            has_any_strides.then(|| "any strides".to_owned()),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}

fn name_of(instructions: InstructionSet) -> &'static str {
    match instructions {
        InstructionSet::Sse2 => "SSE2",
        InstructionSet::Sse4 => "SSE4",
        InstructionSet::Avx => "AVX",
        InstructionSet::Avx2 => "AVX2",
        InstructionSet::Avx512 => "AVX-512",
        InstructionSet::Neon => "NEON",
    }
}

impl<'a> Checked<'a> {
    /// `site` is that of code for the given target.
    pub fn emit(
        &self,
        isl: &Context,
        site: &heddle_emit::Site,
        wider: &[Wider],
        has_any_strides: bool,
    ) -> Result<Code<'a>, Unsupported> {
        let Versions { lifted, leaves, samples, proofs, .. } = self.versions;
        let (mut allocates, mut threads) = (false, false);
        let mut emit = |legal: &LegalPlan, target: &Machine, needs: Option<InstructionSet>| {
            let wider = wider.iter().find(|it| Some(it.level.instructions()) == needs);
            let site = heddle_emit::Site { callees: &lifted.callees, target, wider, ..*site };
            heddle_emit::emit(isl, legal, &site).map(|emitted: Emitted| {
                allocates |= emitted.allocates;
                threads |= emitted.threads;
                emitted.function
            })
        };
        let tests: Vec<Vec<Test>> = leaves.iter().map(|(_, tests)| tests.clone()).collect();
        let tree = Tree::new(&tests);
        let mut reading =
            Reading { lifted, tree, leaves: Vec::new(), samples: Vec::new(), proofs: Vec::new() };
        for (index, (legal, (leaf, _))) in self.leaves.iter().zip(leaves).enumerate() {
            let name = self.versions.name(index, !wider.is_empty(), has_any_strides);
            reading.leaves.push((emit(legal, &leaf.machine, leaf.needs)?, name));
        }
        for (legal, (_, sample)) in self.samples.iter().zip(samples) {
            reading.samples.push((emit(legal, site.target, None)?, sample));
        }
        for (legal, (probe, leaf)) in self.proofs.iter().zip(proofs) {
            let (leaf, _) = &leaves[*leaf];
            reading.proofs.push((emit(legal, &leaf.machine, leaf.needs)?, &probe.claim));
        }
        Ok(Code { reading, allocates, threads })
    }
}
