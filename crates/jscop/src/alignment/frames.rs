//! The ways in which a file may name the nest's parameters and count its loops.

use std::collections::{BTreeMap, BTreeSet};

use heddle_isl::{Context, Relation};
use heddle_scop::{Affine, LoopId, Polyhedron, Scop, Statement, StatementId};
use itertools::Itertools;

use super::listing::Listing;
use crate::document::parse_set;
use crate::import::{Matched, miscount};
use crate::names::Names;
use crate::{At, Problem, Refusal};

/// How many are tried, the likeliest first.
const MOST_NAMINGS: usize = 120;
const MOST_FRAMES: usize = 500;

/// The nest in a file's terms.
pub struct Frame<'a> {
    pub matched: Matched<'a>,
    /// For each statement, those of the file that may stand for it.
    pub candidates: Vec<Vec<usize>>,
}

/// The frames in which each statement has the domain of one of the file's. A file need not have
/// true domains, so failing that, those in which each has the depth of one.
pub fn fitting<'a>(
    isl: &'a Context,
    scop: &Scop,
    listing: &Listing,
) -> Result<Vec<Frame<'a>>, Refusal> {
    let names = Names::new(scop);
    let namings = namings(&names.parameter_names(), &listing.parameters).at("context")?;
    let (mut by_domain, mut by_depth) = (Vec::new(), Vec::new());
    for (starts, naming) in loop_starts(scop).cartesian_product(&namings).take(MOST_FRAMES) {
        let mut matched = Matched { isl, scop: counted_from(scop, &starts), names: names.clone() };
        matched.rename_parameters(&listing.parameters, naming).at("context")?;
        let candidates = |fits: &dyn Fn(StatementId, &Relation) -> bool| {
            let of_statement = |id: StatementId| {
                let places = listing.statements.iter().positions(|theirs| {
                    theirs.depth == scop[id].depth()
                        && theirs.domain.as_ref().is_none_or(|domain| fits(id, domain))
                });
                Some(places.collect_vec()).filter(|places| !places.is_empty())
            };
            scop.statement_ids().map(of_statement).collect::<Option<Vec<_>>>()
        };
        if let Some(candidates) = candidates(&|id, domain| has_domain(&matched, id, domain)) {
            by_domain.push(Frame { matched, candidates });
        } else if let Some(candidates) = candidates(&|_, _| true) {
            by_depth.push(Frame { matched, candidates });
        }
    }
    Ok(if by_domain.is_empty() { by_depth } else { by_domain })
}

/// For each of `ours`, its place among `theirs`. Polly also lists parameters that only strides use.
fn namings(ours: &[&str], theirs: &[String]) -> Result<Vec<Vec<usize>>, Problem> {
    if theirs.len() < ours.len() {
        return Err(miscount("parameters", ours, theirs.len()));
    }
    let is_alike =
        |ours: &str, theirs: &str| ours == theirs || ours.strip_prefix("p_") == Some(theirs);
    let by_name = ours.iter().map(|name| theirs.iter().position(|other| is_alike(name, other)));
    Ok(match by_name.collect::<Option<Vec<usize>>>().filter(|it| it.iter().all_unique()) {
        Some(places) => vec![places],
        None => (0..theirs.len()).permutations(ours.len()).take(MOST_NAMINGS).collect(),
    })
}

/// Each loop may count from one of its lower bounds, as in Polly, or as the model does.
fn loop_starts(scop: &Scop) -> impl Iterator<Item = BTreeMap<LoopId, Affine>> + use<> {
    let mut bounds: BTreeMap<LoopId, BTreeSet<Affine>> = BTreeMap::new();
    for statement in &scop.statements {
        let domain = Polyhedron::new(statement.domain.iter().cloned());
        for (depth, &id) in statement.loops.iter().enumerate() {
            let lower = domain.bounds(depth).lower.into_iter().filter(|bound| {
                bound.divisor == 1 && bound.numerator.counters().all(|outer| outer < depth)
            });
            bounds.entry(id).or_default().extend(lower.map(|bound| bound.numerator));
        }
    }
    let choices = bounds.into_iter().map(|(id, bounds)| {
        let starts = bounds.into_iter().rev().chain([Affine::constant(0)]).unique();
        starts.map(|start| (id, start)).collect_vec()
    });
    choices.multi_cartesian_product().map(BTreeMap::from_iter)
}

/// The same nest, with each counter less its start.
fn counted_from(scop: &Scop, starts: &BTreeMap<LoopId, Affine>) -> Scop {
    let shifted = |statement: &Statement| {
        let mut old: Vec<Affine> = Vec::new();
        for (depth, id) in statement.loops.iter().enumerate() {
            old.push(Affine::counter(depth) + starts[id].map_counters(|outer| old[outer].clone()));
        }
        statement.map_affine(&|function| function.map_counters(|depth| old[depth].clone()))
    };
    Scop { statements: scop.statements.iter().map(shifted).collect(), ..scop.clone() }
}

/// Whether the statement has just these instances, for the parameters that the guard admits.
fn has_domain(matched: &Matched, id: StatementId, theirs: &Relation) -> bool {
    let admitted = parse_set(matched.isl, &matched.names.admitted_space(&matched.scop, id));
    let sets = matched.domain(id).ok().zip(admitted.ok());
    sets.is_some_and(|(ours, admitted)| ours.agrees_with(theirs, &admitted) == Ok(true))
}
