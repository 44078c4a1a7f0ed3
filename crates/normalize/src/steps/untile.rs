//! Undoes tiling by hand, so that the planner can choose its own tiles.
//!
//! A loop over tiles has a counter that only bounds an inner one: `64*b <= i < 64*b + 64`. The
//! inner counter then tells the instance apart by itself, and the loop can go if the order that
//! is left keeps every dependence.

use std::collections::BTreeSet;

use heddle_isl::Error;
use heddle_scop::{Access, Affine, LoopId, Polyhedron, Scop, Statement, StatementId, Subscript};

use super::domains::simplest;
use crate::analysis::{Point, Prover, orders};
use crate::graph;

/// Smaller tiles are unrolling or a stride, and no attempt at using the cache.
const SMALLEST_TILE: i64 = 4;

pub fn untile(prover: &Prover, scop: &mut Scop) -> Result<(), Error> {
    let is_large = |c: &Affine| c.counters().any(|depth| c.slope(depth).abs() >= SMALLEST_TILE);
    let has_tiles =
        |s: &Statement| s.domain.iter().any(is_large) || offset_tiles(s).next().is_some();
    if !scop.statements.iter().any(has_tiles) {
        return Ok(());
    }
    let mut tiled = scop.clone();
    count_from_zero(&mut tiled);
    let tile_loops = tile_loops(&tiled);
    if tile_loops.is_empty() {
        return Ok(());
    }
    let mut plain = tiled.clone();
    for id in tiled.statement_ids() {
        let Some(statement) = without(prover, &tiled, id, &tile_loops)? else { return Ok(()) };
        plain[id] = statement;
    }
    for dependence in tiled.dependences(prover.isl)? {
        let point = |id: StatementId, first: usize| {
            let kept = kept_counters(&tiled[id], &tile_loops).into_iter();
            Point { statement: id, counters: kept.map(|d| Affine::counter(first + d)).collect() }
        };
        let source = point(dependence.source, 0);
        let sink = point(dependence.sink, dependence.source_depth);
        for reversed in orders(&plain, &sink, &source, true) {
            if !prover.is_empty(&dependence.pairs.and(reversed))? {
                return Ok(());
            }
        }
    }
    *scop = plain;
    Ok(())
}

/// For each subscript such as `64*b + i`, the depth of `i` and the start of its tile.
fn offset_tiles(statement: &Statement) -> impl Iterator<Item = (usize, Affine)> {
    let subscripts = statement.accesses().flat_map(|access| &access.subscripts);
    subscripts.filter_map(|subscript| {
        let Subscript::Affine(position) = subscript else { return None };
        let [outer, inner] = position.counters().collect::<Vec<_>>()[..] else { return None };
        (position.slope(outer) >= SMALLEST_TILE && position.slope(inner) == 1)
            .then(|| (inner, Affine::counter(outer) * position.slope(outer)))
    })
}

/// Shifts each loop that counts from the start of its tile, which keeps the order.
fn count_from_zero(scop: &mut Scop) {
    let mut shifted = BTreeSet::new();
    for index in 0..scop.statements.len() {
        for (depth, start) in offset_tiles(&scop.statements[index].clone()) {
            if shifted.insert(scop.statements[index].loops[depth]) {
                let body = graph::loop_body(scop, index, depth);
                let shift = |f: &Affine| f.clone() - start.clone() * f.slope(depth);
                scop.statements[body].iter_mut().for_each(|s| *s = s.map_affine(&shift));
            }
        }
    }
}

/// The two constraints that keep an inner counter within the tile that the one at `depth` counts.
fn tile_bounds(statement: &Statement, depth: usize) -> Option<[Affine; 2]> {
    statement.domain.iter().find_map(|lower| {
        let (size, inner) = (-lower.slope(depth), lower.counters().next_back()?);
        let upper = -lower.clone() + (size - 1);
        let is_tile = size >= SMALLEST_TILE && lower.counters().eq([depth, inner]);
        (is_tile && lower.slope(inner) == 1 && statement.domain.contains(&upper))
            .then(|| [lower.clone(), upper])
    })
}

fn tile_loops(scop: &Scop) -> BTreeSet<LoopId> {
    let (mut candidates, mut needed) = (BTreeSet::new(), BTreeSet::new());
    for statement in &scop.statements {
        // A temporary's subscripts are counters of loops that all its statements share.
        let is_temporary = |access: &&Access| scop[access.array].is_temporary();
        let temporaries: Vec<&Access> = statement.accesses().filter(is_temporary).collect();
        let unsubscripted = graph::map_accesses(statement, |access| {
            if scop[access.array].is_temporary() {
                graph::scalar(access.array)
            } else {
                access.clone()
            }
        });
        let body = Statement { domain: Vec::new(), ..unsubscripted };
        for (depth, &id) in statement.loops.iter().enumerate() {
            let moved = body.map_affine(&|f| f.clone() + Affine::constant(f.slope(depth)));
            let is_tile_loop = tile_bounds(statement, depth).is_some_and(|[lower, _]| {
                let inner = lower.counters().next_back().unwrap_or(depth);
                let selects =
                    |access: &Access, depth| graph::counters_in(access).any(|d| d == depth);
                let mut users = temporaries.iter().filter(|access| selects(access, depth));
                moved == body
                    && users.all(|access| {
                        let mut sharers =
                            scop.statements.iter().filter(|s| s.accesses().any(|a| a == *access));
                        selects(access, inner) && sharers.all(|other| other.domain.contains(&lower))
                    })
            });
            if is_tile_loop {
                candidates.insert(id)
            } else {
                needed.insert(id)
            };
        }
    }
    &candidates - &needed
}

fn kept_counters(statement: &Statement, tile_loops: &BTreeSet<LoopId>) -> Vec<usize> {
    (0..statement.depth()).filter(|&depth| !tile_loops.contains(&statement.loops[depth])).collect()
}

/// The statement without its loops over tiles, if its points are then still a polyhedron.
fn without(
    prover: &Prover,
    scop: &Scop,
    id: StatementId,
    tile_loops: &BTreeSet<LoopId>,
) -> Result<Option<Statement>, Error> {
    let (statement, kept) = (&scop[id], kept_counters(&scop[id], tile_loops));
    let is_dropped = |depth: usize| !kept.contains(&depth);
    let dropped = (0..statement.depth()).filter(|&depth| is_dropped(depth));
    let tiles: Vec<Affine> = dropped.flat_map(|d| tile_bounds(statement, d)).flatten().collect();
    let shadow = Polyhedron::new(statement.domain.clone()).eliminate(prover.isl, is_dropped)?;
    let claimed = shadow.and(scop.context.clone()).and(tiles.clone());
    // Tiles within tiles are told apart by a counter that goes too.
    let is_determined =
        tiles.iter().all(|bound| bound.counters().next_back().is_some_and(|d| !is_dropped(d)));
    if !is_determined || !prover.implies_all(&claimed, &statement.domain)? {
        return Ok(None);
    }
    let plain = graph::map_accesses(statement, |access| {
        let mut access = access.clone();
        if scop[access.array].is_temporary() {
            let is_kept =
                |s: &Subscript| !matches!(s, Subscript::Affine(p) if p.counters().any(is_dropped));
            access.subscripts.retain(is_kept);
        }
        access
    });
    let plain = Statement { domain: shadow.constraints().to_vec(), ..plain };
    let plain = plain.map_affine(&|function| graph::renumbered(function, &kept));
    let loops = kept.iter().map(|&depth| statement.loops[depth]).collect();
    let domain = simplest(prover, &scop.context, &plain.domain)?;
    Ok(domain.map(|domain| Statement { loops, domain, ..plain }))
}
