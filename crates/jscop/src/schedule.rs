//! From one time a statement to a tree of sequences and loops.
//!
//! A dimension that is constant in all the statements at hand sorts them. Any other is a loop,
//! over tiles if it holds a quotient. Within one tile its quotient is fixed, so the point loop
//! `i mod 32`, which is `i - 32 * floor(i / 32)`, runs in the order of `i`.

use std::collections::BTreeMap;

use heddle_plan::{Loop, Rows, Tree};
use heddle_scop::{Affine, Scop, StatementId};

use crate::import::Expression;
use crate::{At, Problem, Refusal, require};

/// Each statement's time, and the field that it came from.
type Times = [(Vec<Expression>, String)];

pub(crate) fn tree(scop: &Scop, times: &Times) -> Result<Tree, Refusal> {
    for (time, field) in times {
        let (ours, first) = (time.len(), times[0].0.len());
        require(ours == first, || {
            format!("it has {ours} dimensions, and {} has {first}", times[0].1)
        })
        .at(field)?;
    }
    Builder { scop, times }.build(&scop.statement_ids().collect::<Vec<_>>(), 0, &[])
}

struct Builder<'a> {
    scop: &'a Scop,
    times: &'a Times,
}

/// One dimension of one time: `floor(row / step)`, plus a multiple of each outer loop's iteration.
struct Position {
    row: Affine,
    step: i64,
    multiples: Vec<i64>,
}

impl Builder<'_> {
    fn build(
        &self,
        statements: &[StatementId],
        dimension: usize,
        outer: &[Loop],
    ) -> Result<Tree, Refusal> {
        let Some(first) = statements.first() else { return Ok(Tree::Sequence(Vec::new())) };
        if dimension == self.times[first.0].0.len() {
            return Ok(self.source_order(statements, 0, outer));
        }
        let mut positions: Vec<Position> = Vec::new();
        let field = |id: &StatementId| format!("{}, dimension {dimension}", self.times[id.0].1);
        for id in statements {
            let position = position(&self.times[id.0].0[dimension], *id, outer).at(&field(id))?;
            let is_alike =
                positions.first().is_none_or(|other| other.multiples == position.multiples);
            require(is_alike, || {
                "statements in one loop must all count from the start of a tile, or none".into()
            })
            .at(&field(id))?;
            positions.push(position);
        }
        let constant = |p: &Position| p.row.as_constant().map(|row| row.div_euclid(p.step));
        if let Some(places) = positions.iter().map(constant).collect::<Option<Vec<i64>>>() {
            let mut groups: BTreeMap<i64, Vec<StatementId>> = BTreeMap::new();
            places
                .into_iter()
                .zip(statements)
                .for_each(|(place, &id)| groups.entry(place).or_default().push(id));
            let parts = groups.values().map(|group| self.build(group, dimension + 1, outer));
            return Ok(Tree::sequence(parts.collect::<Result<_, _>>()?));
        }
        let step = positions.iter().map(|position| position.step).max().unwrap_or(1);
        let mut rows = Rows::new();
        for (id, position) in statements.iter().zip(positions) {
            let uneven = || format!("tiles of {} and of {step} cannot share a loop", position.step);
            require(step % position.step == 0, uneven).at(&field(id))?;
            rows.insert(*id, position.row * (step / position.step));
        }
        let new = Loop::new(rows, step);
        let body =
            self.build(statements, dimension + 1, &[outer, std::slice::from_ref(&new)].concat())?;
        Ok(new.around(body))
    }

    /// Instances that have one time run as in the source.
    fn source_order(&self, statements: &[StatementId], depth: usize, outer: &[Loop]) -> Tree {
        let scop = self.scop;
        let groups = statements.chunk_by(|&a, &b| scop[a].shared_depth(&scop[b]) > depth);
        let parts = groups.map(|group| {
            if scop[group[0]].depth() == depth {
                return Tree::Statement(group[0]);
            }
            let rows = group.iter().map(|&id| (id, Affine::counter(depth))).collect();
            if group.iter().all(|&id| is_fixed(id, scop[id].depth(), outer)) {
                return Tree::sequence(group.iter().map(|&id| Tree::Statement(id)).collect());
            }
            let new = Loop::new(rows, 1);
            let body =
                self.source_order(group, depth + 1, &[outer, std::slice::from_ref(&new)].concat());
            new.around(body)
        });
        Tree::sequence(parts.collect())
    }
}

fn position(expression: &Expression, id: StatementId, outer: &[Loop]) -> Result<Position, Problem> {
    let (mut affine, mut multiples) = (expression.affine.clone(), vec![0; outer.len()]);
    let mut own = Vec::new();
    for quotient in &expression.quotients {
        let in_terms_of = |(level, tiles): (usize, &Loop)| {
            Some((level, quotient.in_terms_of(&tiles.rows[&id], tiles.step)?))
        };
        match outer.iter().enumerate().find_map(in_terms_of) {
            Some((level, (sign, rest))) => {
                multiples[level] += quotient.factor * sign;
                affine = affine + rest * quotient.factor;
            }
            None => own.push(quotient),
        }
    }
    let (row, step) = match own.as_slice() {
        [] => (affine, 1),
        [only] if only.factor.abs() == 1 => {
            // `-floor(x / d)` is `floor((d - 1 - x) / d)`.
            let rounding = if only.factor < 0 { only.denominator - 1 } else { 0 };
            (
                affine * only.denominator + only.numerator.clone() * only.factor + rounding,
                only.denominator,
            )
        }
        _ => {
            return Err(
                "it must be affine, `floor(x / N)`, or `x mod N` inside that tile loop".into()
            );
        }
    };
    Ok(Position { row, step, multiples })
}

/// Whether the point loops among `outer` leave a statement with `depth` counters one instance.
fn is_fixed(id: StatementId, depth: usize, outer: &[Loop]) -> bool {
    // Elimination modulo a prime keeps the numbers small, and can only underestimate the rank.
    const PRIME: i64 = (1 << 31) - 1;
    let points = outer.iter().filter(|outer| outer.step == 1);
    let slopes = |outer: &Loop| (0..depth).map(|d| outer.rows[&id].slope(d) % PRIME).collect();
    let mut rows: Vec<Vec<i64>> = points.map(slopes).collect();
    (0..depth).all(|column| {
        let Some(index) = rows.iter().position(|row| row[column] != 0) else { return false };
        let pivot = rows.swap_remove(index);
        for row in &mut rows {
            let factor = row[column];
            row.iter_mut()
                .zip(&pivot)
                .for_each(|(x, p)| *x = (*x * pivot[column] - p * factor) % PRIME);
        }
        true
    })
}
