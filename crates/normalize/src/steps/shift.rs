//! Shifts each counter so that subscripts are simplest: `a[k + 1 + i]` becomes `a[i]` with `k < i`.
//!
//! Adding a function of outer counters and parameters to a loop's counter, in all its
//! statements, keeps the order of all instances.

use std::collections::BTreeSet;

use heddle_scop::{Access, Affine, Scop, Statement, Subscript, Variable};

use super::domains::{side, sort};

pub fn simplify_subscripts(scop: &mut Scop) {
    let deepest = scop.statements.iter().map(Statement::depth).max().unwrap_or(0);
    for depth in 0..deepest {
        for body in scop.statements.chunk_by_mut(|a, b| a.shared_depth(b) > depth) {
            if body[0].depth() > depth {
                let shift = Uses::new(body, depth).best_shift();
                for statement in body {
                    *statement = statement.map_affine(&|function| shifted(function, depth, &shift));
                    sort(&mut statement.domain);
                }
            }
        }
    }
}

/// `function` in terms of a counter that exceeds the old one by `shift`.
fn shifted(function: &Affine, depth: usize, shift: &Affine) -> Affine {
    function.clone() - shift.clone() * function.slope(depth)
}

fn affine(subscript: &Subscript) -> Option<&Affine> {
    match subscript {
        Subscript::Affine(position) => Some(position),
        _ => None,
    }
}

fn sizes(bound: &Affine) -> impl Iterator<Item = Variable> + '_ {
    bound.terms().map(|(variable, _)| variable).filter(|it| matches!(it, Variable::Parameter(_)))
}

/// The functions whose innermost counter is at `depth`. Inner loops will simplify the others.
struct Uses {
    depth: usize,
    written: Vec<Affine>,
    read: Vec<Affine>,
    bounds: Vec<Affine>,
    /// The parameters that bound the outer loops whose counters are in its bounds, if it is clipped.
    outer_sizes: BTreeSet<Variable>,
    /// Whether it walks a band of a matrix, whose row is one of those outer counters.
    is_band: bool,
}

impl Uses {
    fn new(body: &[Statement], depth: usize) -> Self {
        let is_own = |function: &&Affine| function.counters().next_back() == Some(depth);
        let positions = |accesses: Vec<&Access>| {
            let subscripts = accesses.into_iter().flat_map(|access| &access.subscripts);
            subscripts.filter_map(affine).filter(is_own).cloned().collect()
        };
        let bounds: Vec<Affine> =
            body.iter().flat_map(|s| &s.domain).filter(is_own).cloned().collect();
        let is_followed =
            |outer: usize| outer < depth && bounds.iter().any(|it| it.slope(outer) != 0);
        let is_outer = |bound: &&Affine| side(bound).is_some_and(|(own, _)| is_followed(own));
        let is_clipped = body.iter().any(|it| it.domain.iter().filter(is_own).count() > 2);
        let outer_bounds = body[0].domain.iter().filter(is_outer).filter(|_| is_clipped);
        let is_in_band = |access: &Access| {
            let positions = || access.subscripts.iter().filter_map(affine);
            positions().any(|it| is_own(&it))
                && positions().any(|it| !is_own(&it) && it.counters().any(is_followed))
        };
        Self {
            depth,
            is_band: body.iter().flat_map(Statement::accesses).any(is_in_band),
            outer_sizes: outer_bounds.flat_map(sizes).collect(),
            written: positions(body.iter().flat_map(Statement::writes).collect()),
            read: positions(body.iter().flat_map(Statement::reads).map(|read| read.1).collect()),
            bounds,
        }
    }

    /// Each candidate makes one subscript plain or one lower bound zero.
    fn best_shift(&self) -> Affine {
        let lower = self.bounds.iter().filter(|bound| bound.slope(self.depth) > 0);
        let functions = self.written.iter().chain(&self.read).chain(lower);
        let units = functions.filter(|function| function.slope(self.depth).abs() == 1);
        let shifts = units.map(|f| f.clone() * f.slope(self.depth) - Affine::counter(self.depth));
        // Taking `8 * i` out of `a[8 * i + j]` would turn a rectangle into a thin diagonal band.
        let shifts = shifts.filter(|shift| shift.counters().all(|d| shift.slope(d).abs() == 1));
        shifts.min_by_key(|shift| self.cost(shift)).unwrap_or_default()
    }

    /// Written subscripts matter most. Then come bounds free of outer counters, so that the taps
    /// of a filter stay a rectangle. No part depends on where the counter started.
    fn cost(&self, shift: &Affine) -> impl Ord + use<> {
        let after = |functions: &[Affine]| -> Vec<Affine> {
            functions.iter().map(|function| shifted(function, self.depth, shift)).collect()
        };
        let (written, read, mut bounds) =
            (after(&self.written), after(&self.read), after(&self.bounds));
        let terms =
            |functions: &[Affine]| functions.iter().map(|f| f.terms().count()).sum::<usize>();
        let offsets = |functions: &[Affine]| functions.iter().filter(|f| f.offset() != 0).count();
        let free = || bounds.iter().filter(|bound| bound.counters().count() == 1);
        let is_free = |upper| free().any(|bound| side(bound) == Some((self.depth, upper)));
        let is_coupled = !(is_free(false) && is_free(true));
        // A window that is clipped to an image could count its taps or the image's columns.
        let reads_columns =
            !self.is_band && read.iter().all(|position| position.counters().count() == 1);
        let crosses_all = !is_coupled
            && (free().flat_map(sizes).any(|it| self.outer_sizes.contains(&it))
                || reads_columns && !self.outer_sizes.is_empty());
        let starts_at_zero = bounds.contains(&Affine::counter(self.depth));
        bounds.sort();
        let of_reads = (terms(&read), offsets(&read));
        (
            terms(&written),
            offsets(&written),
            is_coupled,
            crosses_all,
            of_reads,
            !starts_at_zero,
            bounds,
        )
    }
}
