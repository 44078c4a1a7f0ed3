//! Finds each loop's bounds from the shadows of its statements' domains.
//!
//! A loop covers the hull of its statements, and whatever the bounds leave open is tested
//! further in. So the code has exactly the plan's loops, and its size is linear in the plan's.

use std::collections::BTreeSet;

use heddle_isl::Context;
use heddle_machine::Machine;
use heddle_plan::LoopKind;
use heddle_scop::{Affine, Operation, Polyhedron, Range, Scop, Statement, Subscript, ValueId};

use super::hints::{lookahead, may_skip_rare_calls, tame_vectorizer};
use super::nest::Nest;
use super::overrun::Overrun;
use super::place::{Placed, Unsupported};
use super::scratch::Scratch;
use crate::code::{Code, Loop, LoopShape, Work};
use crate::conditions::{Literal, conjuncts, counters_of, demands, gate};
use crate::counter::Counter;
use crate::exceptions::silence;
use crate::program::Unrolling;

pub(super) struct Bounds<'a> {
    pub isl: &'a Context,
    pub scop: &'a Scop,
    pub machine: &'a Machine,
    pub scratch: &'a Scratch<'a>,
}

/// A nest whose leaves know their shadows.
enum Shaded {
    Sequence(Vec<Shaded>),
    Loop(LoopShape, Box<Shaded>),
    /// The shadow at index `n` is on the `n` outermost loops.
    Leaf(Box<Placed>, Vec<Polyhedron>),
}

/// The place in the program being built.
#[derive(Clone)]
struct Position {
    loops: Vec<LoopShape>,
    known: Polyhedron,
    /// Whether a loop above already has a masked and an unmasked body.
    is_split: bool,
}

impl Shaded {
    fn leaves(&self) -> Vec<(&Placed, &[Polyhedron])> {
        match self {
            Shaded::Sequence(all) => all.iter().flat_map(Shaded::leaves).collect(),
            Shaded::Loop(_, body) => body.leaves(),
            Shaded::Leaf(placed, shadows) => vec![(placed, shadows)],
        }
    }

    fn loops(&self) -> Vec<LoopShape> {
        match self {
            Shaded::Sequence(all) => all.iter().flat_map(Shaded::loops).collect(),
            Shaded::Loop(shape, body) => [vec![*shape], body.loops()].concat(),
            Shaded::Leaf(..) => Vec::new(),
        }
    }
}

impl Bounds<'_> {
    pub fn bound(&self, nest: Nest, context: &Polyhedron) -> Result<Code, Unsupported> {
        let shaded = self.shade(nest, &[], context)?;
        self.code(&shaded, &Position { loops: Vec::new(), known: context.clone(), is_split: false })
    }

    fn shade(
        &self,
        nest: Nest,
        levels: &[usize],
        context: &Polyhedron,
    ) -> Result<Shaded, Unsupported> {
        Ok(match nest {
            Nest::Sequence(all) => {
                let shaded = all.into_iter().map(|nest| self.shade(nest, levels, context));
                Shaded::Sequence(shaded.collect::<Result<_, _>>()?)
            }
            Nest::Loop(shape, body) => {
                let body = self.shade(*body, &[levels, &[shape.level]].concat(), context)?;
                if body.leaves().is_empty() { body } else { Shaded::Loop(shape, Box::new(body)) }
            }
            Nest::Leaf(placed) if placed.domain.intersect(context).is_empty(self.isl)? => {
                Shaded::Sequence(Vec::new())
            }
            Nest::Leaf(placed) => {
                let mut shadows =
                    vec![placed.domain.eliminate(self.isl, |v| Counter::numbered(v).is_offset())?];
                for &level in levels.iter().rev() {
                    shadows.insert(0, shadows[0].eliminate(self.isl, |v| v == level)?);
                }
                Shaded::Leaf(placed, shadows)
            }
        })
    }

    fn code(&self, nest: &Shaded, at: &Position) -> Result<Code, Unsupported> {
        match nest {
            Shaded::Sequence(all) => {
                let codes = all.iter().map(|nest| self.code(nest, at));
                Ok(Code::Sequence(codes.collect::<Result<_, _>>()?))
            }
            Shaded::Loop(shape, body) => self.code_loop(*shape, body, at),
            Shaded::Leaf(placed, shadows) => {
                let open = shadows[at.loops.len()].given(self.isl, &at.known)?;
                let work = self.work(placed, &at.known.intersect(&open), &at.loops)?;
                Ok(guarded(open.constraints().to_vec(), Code::Work(Box::new(work))))
            }
        }
    }

    fn code_loop(
        &self,
        shape: LoopShape,
        body: &Shaded,
        at: &Position,
    ) -> Result<Code, Unsupported> {
        let (level, leaves) = (shape.level, body.leaves());
        let shadows: Vec<&Polyhedron> =
            leaves.iter().map(|(_, s)| &s[at.loops.len() + 1]).collect();
        let common = self.common(&shadows, &at.known)?;
        let known = at.known.intersect(&common);
        let mut hull = Vec::new();
        for shadow in shadows.iter().filter(|_| shadows.len() > 1) {
            let range = shadow.given(self.isl, &known)?.bounds(level);
            if !hull.contains(&range) {
                hull.push(range);
            }
        }
        let floor = leaves[0].0.floors.get(&level);
        if leaves.iter().any(|(placed, _)| placed.floors.get(&level) != floor) {
            return Err(Unsupported::Shape("statements with different windows share a loop"));
        }

        let loops = [&at.loops[..], &[shape]].concat();
        let is_axis = |shape: &LoopShape| shape.kind != LoopKind::Serial;
        let inner = body.loops();
        let is_in_tile = loops.iter().any(is_axis);
        let splits = !at.is_split
            && is_in_tile
            && if is_axis(&shape) { inner.is_empty() } else { !inner.iter().any(is_axis) };
        let body = self.code(body, &Position { loops, known, is_split: at.is_split || splits })?;
        let work = if shape.threaded { self.extents(&leaves, level)? } else { Vec::new() };
        let deepest = self.scop.statements.iter().map(Statement::depth).max().unwrap_or(0);
        let is_minor = leaves.iter().all(|(placed, _)| placed.statement.depth() < deepest);
        let unrolling = if is_minor { Unrolling::OneVector } else { Unrolling::Free };
        let mut shape = LoopShape { unrolling: unrolling.min(shape.unrolling), ..shape };
        let bounds = common.bounds(level);
        if inner.is_empty() && !is_in_tile {
            tame_vectorizer(self.scop, &body, &bounds, &mut shape);
        }
        let inner_loop = Loop {
            shape,
            bounds,
            hull,
            floor: floor.cloned().unwrap_or_default(),
            whole: splits.then(|| self.whole(&body, level)).transpose()?,
            is_optimistic: splits
                && !is_axis(&shape)
                && !shape.threaded
                && may_skip_rare_calls(self.scratch, &body),
            work,
            body,
        };
        let outside = common.constraints().iter().filter(|c| c.slope(level) == 0);
        Ok(guarded(outside.cloned().collect(), Code::Loop(Box::new(inner_loop))))
    }

    /// The news in those constraints of any shadow that hold in all of them.
    fn common(
        &self,
        shadows: &[&Polyhedron],
        known: &Polyhedron,
    ) -> Result<Polyhedron, Unsupported> {
        let candidates: BTreeSet<&Affine> = shadows.iter().flat_map(|s| s.constraints()).collect();
        let mut common = Vec::new();
        'candidates: for candidate in candidates {
            for shadow in shadows.iter().filter(|s| !s.constraints().contains(candidate)) {
                if !shadow.intersect(known).implies(self.isl, candidate)? {
                    continue 'candidates;
                }
            }
            common.push(candidate.clone());
        }
        Ok(Polyhedron::new(common).given(self.isl, known)?)
    }

    /// The ranges of the deepest statement's counters in one execution of the loop at `level`.
    fn extents(
        &self,
        leaves: &[(&Placed, &[Polyhedron])],
        level: usize,
    ) -> Result<Vec<Range>, Unsupported> {
        let (deepest, _) =
            leaves.iter().max_by_key(|(_, shadows)| shadows.len()).expect("a loop has a leaf");
        let ranges =
            deepest.counters.iter().map(|counter| deepest.domain.range(self.isl, counter, level));
        Ok(ranges.collect::<Result<_, _>>()?)
    }

    fn work(
        &self,
        placed: &Placed,
        known: &Polyhedron,
        loops: &[LoopShape],
    ) -> Result<Work, Unsupported> {
        let sides: Vec<(Counter, i64)> =
            loops.iter().filter_map(|it| Some((Counter::offset_of(it.kind)?, it.step))).collect();
        let within =
            |&(offset, step): &(Counter, i64)| [offset.affine(), -offset.affine() + (step - 1)];
        let tile = known.and(sides.iter().flat_map(within));
        let on_offsets = placed
            .domain
            .constraints()
            .iter()
            .filter(|c| Counter::all_in(c).any(Counter::is_offset));

        let mut work = placed.unmasked();
        work.mask =
            Polyhedron::new(on_offsets.cloned()).given(self.isl, &tile)?.constraints().to_vec();
        work.lookahead = work.lookahead.or_else(|| lookahead(loops));
        work.gate = gate(&work);
        silence_skipped(self.scop, &mut work, placed.counters.last());
        if !sides.is_empty() {
            keep_uniform_clamps(&mut work, loops.last().map(|innermost| innermost.level));
            let accesses =
                work.used_reads().into_iter().map(|(_, read)| read).chain(work.statement.writes());
            let interiors = accesses.flat_map(|access| &access.subscripts).flat_map(|s| match s {
                Subscript::Computed { interior: Some(interior), .. } => &interior.constraints[..],
                _ => &[],
            });
            work.whole =
                work.mask.iter().chain(interiors).map(|c| at_worst_corner(c, &sides)).collect();
        }
        Ok(work)
    }

    /// Constraints on the loops down to `level` under which nothing in `code` needs a mask.
    fn whole(&self, code: &Code, level: usize) -> Result<Vec<Affine>, Unsupported> {
        let mut all = Vec::new();
        match code {
            Code::Sequence(codes) => {
                for code in codes {
                    all.extend(self.whole(code, level)?);
                }
            }
            Code::If(_, body) => all = self.whole(body, level)?,
            Code::Loop(inner) => {
                all.extend(self.whole(&inner.body, level)?.iter().map(|it| throughout(it, inner)));
            }
            Code::Work(work) => {
                let (isl, scratch, fuses) = (self.isl, self.scratch, self.machine.fuses);
                for (edge, constraint) in work.mask.iter().zip(&work.whole) {
                    if !(Overrun { isl, scratch, fuses, work, edge }).is_harmless(level)? {
                        all.push(constraint.clone());
                    }
                }
                all.extend_from_slice(&work.whole[work.mask.len()..]);
            }
        }
        all.sort();
        all.dedup();
        Ok(all)
    }
}

/// A clamped row or plane is the same for a whole run of tiles, so computing it costs nothing,
/// and the tiles in the first and last plane need not be masked.
fn keep_uniform_clamps(work: &mut Work, innermost: Option<usize>) {
    let is_inner = |it: Counter| it.is_offset() || Some(it) == innermost.map(Counter::Level);
    let writes = work.statement.stores.iter_mut().map(|store| &mut store.access);
    for subscript in work.sources.values_mut().chain(writes).flat_map(|it| &mut it.subscripts) {
        if let Subscript::Computed { interior, .. } = subscript {
            interior.take_if(|it| {
                !it.constraints.iter().chain([&it.position]).flat_map(Counter::all_in).any(is_inner)
            });
        }
    }
}

/// Fills in [`Work::only_if`] and [`Work::zeroed`]. `innermost` is the counter of the source's
/// innermost loop.
fn silence_skipped(scop: &Scop, work: &mut Work, innermost: Option<&Affine>) {
    let values = &work.statement.values;
    for (id, mut demand) in demands(work) {
        if work.is_packed(id) || silence(values, &values[id]).is_none() {
            continue;
        }
        // The source's own test may be gone from the uses, if they are several or lie elsewhere.
        if let Some(when) = values[id].when.filter(|&it| !demand.contains(&(it, true))) {
            demand.insert((when, true));
            work.zeroed.insert(id);
        }
        // LLVM lifts an invariant operation out of that loop, and so out of any test in it.
        let counters = counters_of(values, id);
        let is_written = |part: &ValueId| matches!(&values[*part].operation, Operation::Read(read) if scop.is_written(read.array));
        let varies =
            innermost.into_iter().flat_map(Counter::all_in).any(|it| counters.contains(&it))
                || values.closure(id).iter().any(is_written);
        let mut literals: Vec<Literal> = demand.into_iter().collect();
        literals.retain(|&(test, _)| varies || counters_of(values, test).is_subset(&counters));
        let parts = literals.iter().filter(|(_, holds)| *holds);
        let implied: Vec<_> =
            parts.flat_map(|&(test, _)| conjuncts(values, test).split_off(1)).collect();
        literals.retain(|(test, holds)| !(*holds && implied.contains(test)));
        work.only_if.extend((!literals.is_empty()).then_some((id, literals)));
    }
}

fn guarded(constraints: Vec<Affine>, code: Code) -> Code {
    if constraints.is_empty() { code } else { Code::If(constraints, Box::new(code)) }
}

/// The constraint at the point of the register tile where it is tightest.
fn at_worst_corner(constraint: &Affine, sides: &[(Counter, i64)]) -> Affine {
    sides.iter().fold(constraint.clone(), |constraint, &(offset, step)| {
        offset.fix(&constraint, if offset.slope(&constraint) < 0 { step - 1 } else { 0 })
    })
}

/// A constraint on outer loops under which `constraint` holds in every iteration of `inner`.
fn throughout(constraint: &Affine, inner: &Loop) -> Affine {
    let level = inner.shape.level;
    let side = match constraint.slope(level) {
        0 => return constraint.clone(),
        1.. => &inner.bounds.lower,
        _ => &inner.bounds.upper,
    };
    // Any one bound is safe. The one with the fewest counters is the loop's own, not an edge's.
    let own = side.iter().filter(|b| b.divisor == 1).min_by_key(|b| b.numerator.counters().count());
    own.map_or(Affine::constant(-1), |it| Counter::Level(level).replace(constraint, &it.numerator))
}
