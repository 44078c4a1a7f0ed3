//! Rolls up a loop whose body is several copies of itself.
//!
//! Blocking by hand, and LLVM's unrolling of short inner loops, leave `c[4*i][j]` to
//! `c[4*i + 3][j]`, or the five fields of `u[i]`, as statements of their own. If copy `g` is what the
//! first would be at `i + g/4`, the first alone serves for all, with a counter `4*i + g`. That
//! reorders instances, so every dependence is tested.

mod copies;
mod fields;

use heddle_isl::{Context, Error};
use heddle_scop::{Access, Affine, Scop, Statement, StatementId};
use num_integer::Integer;

use crate::analysis::{Point, Prover, orders};
use crate::graph;
use crate::steps::{clones, domains};
use copies::Copy;

/// `scop` with each such loop rolled up; `None` if there is none.
pub fn reroll(isl: &Context, scop: &Scop) -> Result<Option<Scop>, Error> {
    let prover = &Prover::new(isl);
    let mut rolled: Option<Scop> = None;
    while let Some(next) = roll_one(prover, rolled.as_ref().unwrap_or(scop))? {
        rolled = Some(next);
    }
    // The loop for the iterations that were left over can now join the main one.
    rolled.map(|mut rolled| clones::fuse(prover, &mut rolled).map(|()| rolled)).transpose()
}

fn roll_one(prover: &Prover, scop: &Scop) -> Result<Option<Scop>, Error> {
    for (first, statement) in scop.statements.iter().enumerate() {
        for depth in (0..statement.depth()).rev() {
            let body = graph::loop_body(scop, first, depth);
            if body.start != first || body.len() < 2 {
                continue;
            }
            let flat = fields::flattened(scop, body.clone(), depth);
            let step = step_of(&flat, &flat.statements[body.clone()], depth);
            let most = step.gcd(&(body.len() as i64));
            for factor in (2..=most).rev().filter(|factor| most % factor == 0) {
                if let Some(copies) = copies::find(&flat, body.clone(), depth, factor)
                    && let Some(rolled) = rolled(prover, &flat, &copies, depth, factor)?
                {
                    return Ok(Some(rolled));
                }
            }
        }
    }
    Ok(None)
}

/// What divides the slope of every function in `body` but its bounds and its temporaries.
fn step_of(scop: &Scop, body: &[Statement], depth: usize) -> i64 {
    let step = std::cell::Cell::new(0);
    for statement in body {
        map_work(scop, statement, |function| {
            step.set(function.slope(depth).gcd(&step.get()));
            function.clone()
        });
    }
    step.get()
}

/// `statement` with `change` applied to its indices and to the subscripts of memory.
fn map_work(scop: &Scop, statement: &Statement, change: impl Fn(&Affine) -> Affine) -> Statement {
    let is_temporary = |access: &Access| scop[access.array].is_temporary();
    // A temporary's subscripts come back from the list below.
    let mut kept = Vec::new();
    let bare = graph::map_accesses(statement, |access| match is_temporary(access) {
        true => graph::scalar(access.array),
        false => access.clone(),
    });
    kept.extend(statement.accesses().filter(|access| is_temporary(access)));
    let changed = Statement { domain: Vec::new(), ..bare }.map_affine(&change);
    let restored = graph::map_accesses(&changed, |access| {
        let own = kept.iter().find(|own| own.array == access.array);
        own.map_or(access, |own| *own).clone()
    });
    Statement { domain: statement.domain.clone(), ..restored }
}

/// `scop` with only the first copies, unless that would reverse a dependence.
fn rolled(
    prover: &Prover,
    scop: &Scop,
    copies: &[Option<Copy>],
    depth: usize,
    factor: i64,
) -> Result<Option<Scop>, Error> {
    let mut rolled = Scop { statements: Vec::new(), ..scop.clone() };
    let mut new_ids = vec![StatementId(0); scop.statements.len()];
    for (id, statement) in scop.statement_ids().zip(&scop.statements) {
        new_ids[id.0] = StatementId(rolled.statements.len());
        match copies[id.0] {
            None => rolled.statements.push(statement.clone()),
            Some(Copy { number: 0, .. }) => {
                let Some(whole) = over_all_copies(scop, statement, depth, factor) else {
                    return Ok(None);
                };
                rolled.statements.push(whole);
            }
            Some(_) => {}
        }
    }
    for dependence in scop.dependences(prover.isl)? {
        let point = |id: StatementId, first: usize| {
            let mut counters: Vec<Affine> =
                (first..first + scop[id].depth()).map(Affine::counter).collect();
            if let Some(Copy { number, .. }) = copies[id.0] {
                counters[depth] = counters[depth].clone() * factor + number;
            }
            Point { statement: new_ids[copies[id.0].map_or(id, |copy| copy.of).0], counters }
        };
        let source = point(dependence.source, 0);
        let sink = point(dependence.sink, dependence.source_depth);
        for reversed in orders(&rolled, &sink, &source, true) {
            if !prover.is_empty(&dependence.pairs.and(reversed))? {
                return Ok(None);
            }
        }
    }
    domains::simplify(prover, &mut rolled)?;
    Ok(Some(rolled))
}

/// The first copy with a counter that is `factor` times as fine, if its bounds are then affine.
fn over_all_copies(scop: &Scop, first: &Statement, depth: usize, factor: i64) -> Option<Statement> {
    let counter = Affine::counter(depth);
    let bounds = first.domain.iter().map(|bound| {
        let slope = bound.slope(depth);
        let others = (bound.clone() - counter.clone() * slope) * factor;
        match slope {
            0 => Some(bound.clone()),
            1 => Some(others + counter.clone()),
            -1 => Some(others - counter.clone() + (factor - 1)),
            _ => None,
        }
    });
    let finer = |function: &Affine| {
        let slope = function.slope(depth);
        function.clone() + counter.clone() * (slope / factor - slope)
    };
    Some(Statement { domain: bounds.collect::<Option<_>>()?, ..map_work(scop, first, finer) })
}
