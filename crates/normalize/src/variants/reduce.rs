//! Gives each iteration of a loop its own partial result of a reduction, so threads can share it.
//!
//! `for i { for j { t += a[i][j] } }` becomes `for i { p[i] = 0; for j { p[i] += a[i][j] } t += p[i] }`.
//! That regroups the terms, which is exact for integers and needs the user's flags otherwise. A
//! single loop is first cut into blocks. The grouping is the same for any number of threads.

use std::ops::Range;

use heddle_isl::{Context, Error};
use heddle_scop::{
    Access, Affine, Loop, LoopId, Node, Scop, Statement, Store, Subscript, ValueId, Values,
};

use super::{Hint, Variant};
use crate::analysis::{Prover, project};
use crate::graph;
use crate::operators::{identity, operator};
use crate::steps::domains::simplest;

/// The iterations of a single loop that make one partial result.
const BLOCK: i64 = 16384;

/// `scop` with partial results for the reductions that no parallel loop encloses; `None` if it
/// has no such reduction.
pub fn reduce(isl: &Context, scop: &Scop) -> Result<Option<Variant>, Error> {
    let prover = &Prover::new(isl);
    let mut variant = scop.clone();
    let (mut start, mut blocks) = (0, Vec::new());
    while start < variant.statements.len() {
        start = match outermost_reductions(prover, &variant, start)? {
            Some((mut body, depth)) => {
                if variant.statements[body.clone()].iter().all(|s| s.depth() == depth + 1) {
                    blocks.push(cut_into_blocks(&mut variant, body.clone(), depth));
                }
                for reduction in reductions(&variant, body.clone(), depth) {
                    body.end += reduction.expand(prover, &mut variant, body.clone(), depth)?;
                }
                body.end
            }
            None => start + 1,
        };
    }
    let hint = if blocks.is_empty() { Hint::Loosened } else { Hint::Blocks(blocks) };
    Ok((variant.arrays.len() > scop.arrays.len()).then_some(Variant { scop: variant, hint }))
}

/// The statements and depth of the outermost loop that begins at `start` and has a reduction.
fn outermost_reductions(
    prover: &Prover,
    scop: &Scop,
    start: usize,
) -> Result<Option<(Range<usize>, usize)>, Error> {
    let first = &scop.statements[start];
    let opened = start.checked_sub(1).map_or(0, |last| scop.statements[last].shared_depth(first));
    for depth in opened..first.depth() {
        let body = graph::loop_body(scop, start, depth);
        if reductions(scop, body.clone(), depth).is_empty() {
            continue;
        }
        let dependences = if depth == 0 { Vec::new() } else { scop.dependences(prover.isl)? };
        let is_ordered = |outer: usize| {
            let carried = dependences.iter().filter(|d| d.carrier == Some(outer));
            carried.into_iter().any(|d| scop[d.source].loops[outer] == first.loops[outer])
        };
        // An inner loop is seldom long enough to repay starting threads each time.
        let is_short =
            depth > 0 && scop.statements[body.clone()].iter().all(|s| s.depth() == depth + 1);
        return Ok((!is_short && (0..depth).all(is_ordered)).then_some((body, depth)));
    }
    Ok(None)
}

/// An element that a loop only updates, always with one associative and commutative operator.
struct Reduction {
    element: Access,
    /// The operator, without operands.
    combine: Node,
    identity: u64,
    /// The iterations that update the element.
    domain: Vec<Affine>,
}

fn reductions(scop: &Scop, body: Range<usize>, depth: usize) -> Vec<Reduction> {
    let statements = &scop.statements[body];
    let mut found: Vec<Reduction> = Vec::new();
    for element in statements.iter().flat_map(Statement::writes) {
        let is_fixed = element.subscripts.iter().all(|subscript| match subscript {
            Subscript::Affine(position) => position.counters().all(|d| d < depth),
            _ => false,
        });
        if is_fixed && found.iter().all(|known| known.element != *element) {
            found.extend(Reduction::of(scop, statements, element, depth));
        }
    }
    found
}

impl Reduction {
    fn of(scop: &Scop, statements: &[Statement], element: &Access, depth: usize) -> Option<Self> {
        let mut accesses = statements.iter().flat_map(Statement::accesses);
        if !accesses.all(|access| access == element || graph::are_apart(access, element)) {
            return None;
        }
        let mut updates = Vec::new();
        for statement in statements.iter().filter(|s| s.accesses().any(|a| a == element)) {
            let combine = operator(scop, statement, element)?;
            updates.push((combine, project(&statement.domain, depth + 1..statement.depth())?));
        }
        updates.dedup();
        let [(combine, domain)] = updates.try_into().ok()?;
        Some(Self { element: element.clone(), identity: identity(&combine)?, combine, domain })
    }

    /// Returns the number of statements added to the loop.
    fn expand(
        &self,
        prover: &Prover,
        scop: &mut Scop,
        body: Range<usize>,
        depth: usize,
    ) -> Result<usize, Error> {
        let Some(domain) = simplest(prover, &scop.context, &self.domain)? else { return Ok(0) };
        let ty = self.combine.ty;
        let partial = graph::new_temporary(scop, (self.element.array, "partial"), ty, 0..=depth);
        for statement in &mut scop.statements[body.clone()] {
            let moved = |a: &Access| if *a == self.element { &partial } else { a }.clone();
            *statement = graph::map_accesses(statement, moved);
        }
        let first = &scop.statements[body.start];
        let (loops, line) = (first.loops[..=depth].to_vec(), first.line);
        let assignment = |access: &Access, values: Values, value: ValueId| {
            let stores = vec![Store { access: access.clone(), value, when: None }];
            Statement { loops: loops.clone(), domain: domain.clone(), values, stores, line }
        };
        let mut values = Values::default();
        let operands = [&self.element, &partial].map(|a| graph::read(&mut values, a, ty)).to_vec();
        let sum = values.add(Node { operands, ..self.combine.clone() });
        scop.statements.insert(body.end, assignment(&self.element, values, sum));
        let mut values = Values::default();
        let identity = graph::constant(&mut values, self.identity, ty);
        scop.statements.insert(body.start, assignment(&partial, values, identity));
        Ok(2)
    }
}

/// Puts a loop over blocks around the innermost loop at `depth`, and returns it. The order stays the
/// same.
fn cut_into_blocks(scop: &mut Scop, body: Range<usize>, depth: usize) -> LoopId {
    let inner = &scop[scop.statements[body.start].loops[depth]];
    let blocks = LoopId(scop.loops.len());
    scop.loops.push(Loop { name: format!("{}.block", inner.name), line: inner.line });
    let offset = Affine::counter(depth + 1);
    let position = Affine::counter(depth) * BLOCK + offset.clone();
    let renumber = |d: usize| if d == depth { position.clone() } else { Affine::counter(d) };
    for statement in &mut scop.statements[body] {
        *statement = statement.map_affine(&|function| function.map_counters(renumber));
        statement.loops.insert(depth, blocks);
        statement.domain.extend([offset.clone(), -offset.clone() + (BLOCK - 1)]);
    }
    blocks
}
