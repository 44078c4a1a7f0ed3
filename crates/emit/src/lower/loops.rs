//! Finds each loop's bounds from the shadows of its statements' domains.
//!
//! A loop covers the hull of its statements, and whatever the bounds leave open is tested
//! further in. So the code has exactly the plan's loops, and its size is linear in the plan's.

use std::collections::BTreeSet;

use heddle_plan::LoopKind;
use heddle_scop::{
    Access, Affine, Binary, Node, Operation, Polyhedron, Range, Statement, Stride, Subscript,
    ValueId,
};

use super::place::{Placed, offset_of};
use super::{Lowering, Nest};
use crate::Unsupported;
use crate::program::{Code, JAM, LANE, Layout, Lookahead, Loop, LoopShape, Unrolling, Work};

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

impl Lowering<'_> {
    pub(super) fn bound(&self, nest: Nest, context: &Polyhedron) -> Result<Code, Unsupported> {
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
                let mut shadows = vec![placed.domain.eliminate(self.isl, |v| v >= JAM)?];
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
        let splits = !at.is_split
            && loops.iter().any(is_axis)
            && if is_axis(&shape) { inner.is_empty() } else { !inner.iter().any(is_axis) };
        let body = self.code(body, &Position { loops, known, is_split: at.is_split || splits })?;
        let work = if shape.threaded { self.extents(&leaves, level)? } else { Vec::new() };
        let deepest = self.scop.statements.iter().map(Statement::depth).max().unwrap_or(0);
        let unrolling = if inner.is_empty() && self.has_strided_hazard(&body, level) {
            Unrolling::None
        } else if leaves.iter().all(|(placed, _)| placed.statement.depth() < deepest) {
            Unrolling::OneVector
        } else {
            Unrolling::Free
        };
        let inner_loop = Loop {
            shape: LoopShape { unrolling: unrolling.min(shape.unrolling), ..shape },
            bounds: common.bounds(level),
            hull,
            floor: floor.cloned().unwrap_or_default(),
            whole: splits.then(|| self.whole(&body, level)),
            is_optimistic: splits
                && !is_axis(&shape)
                && !shape.threaded
                && self.may_skip_rare_calls(&body),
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
        let sides: Vec<(usize, i64)> =
            loops.iter().filter_map(|shape| Some((offset_of(shape.kind)?, shape.step))).collect();
        let tile = known.and(sides.iter().flat_map(|&(offset, step)| {
            [Affine::counter(offset), -Affine::counter(offset) + (step - 1)]
        }));
        let on_offsets =
            placed.domain.constraints().iter().filter(|c| c.counters().any(|v| v >= JAM));
        let mask =
            Polyhedron::new(on_offsets.cloned()).given(self.isl, &tile)?.constraints().to_vec();

        let mut work = Work {
            statement: placed.statement.clone(),
            sources: placed.sources.clone(),
            mask,
            whole: Vec::new(),
            pads: placed.pads,
            has_rare_edges: placed.has_rare_edges,
            lookahead: placed.lookahead.or_else(|| lookahead(loops)),
        };
        if !sides.is_empty() {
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

    /// Whether a store is followed by another access to its array, which the loop walks in strides.
    /// In a loop marked parallel, LLVM's vectorizer would merge such accesses across each other.
    fn has_strided_hazard(&self, code: &Code, level: usize) -> bool {
        let mut written = BTreeSet::new();
        code.works().into_iter().any(|work| {
            let values = &work.statement.values;
            let is_strided = |access: &Access, value: ValueId| {
                let strides = self.scop.arrays.get(access.array.0).map_or(&[][..], |a| &a.strides);
                access.subscripts.iter().zip(strides).any(|pair| match pair {
                    (Subscript::Affine(position), Stride::Constant(bytes)) => {
                        (position.slope(level) * bytes).abs() > values[value].ty.bytes()
                    }
                    _ => false,
                })
            };
            let mut reads = work.used_reads().into_iter();
            reads.any(|(id, read)| written.contains(&read.array) && is_strided(read, id))
                || work.statement.stores.iter().any(|store| {
                    !written.insert(store.access.array) && is_strided(&store.access, store.value)
                })
        })
    }

    /// Whether `code` has rare calls, and wrong results in their place could harm only registers.
    fn may_skip_rare_calls(&self, code: &Code) -> bool {
        let works = code.works();
        let nodes =
            || works.iter().flat_map(|work| work.statement.values.iter()).map(|(_, node)| node);
        let is_rare = |node: &Node| {
            matches!(node.operation, Operation::Call { rare: true, .. }) && node.when.is_some()
        };
        let is_safe = |node: &Node| match &node.operation {
            Operation::Read(read) => {
                node.when.is_none() && read.computed_subscripts().next().is_none()
            }
            operation => is_rare(node) || is_harmless(operation),
        };
        let mut writes = works.iter().flat_map(|work| work.statement.writes());
        nodes().any(is_rare)
            && nodes().all(is_safe)
            && writes.all(|write| matches!(self.scratch.get(&write.array), Some(Layout::Registers)))
    }

    /// Constraints on the loops down to `level` under which nothing in `code` needs a mask.
    fn whole(&self, code: &Code, level: usize) -> Vec<Affine> {
        let mut all = match code {
            Code::Sequence(codes) => {
                codes.iter().flat_map(|code| self.whole(code, level)).collect()
            }
            Code::If(_, body) => self.whole(body, level),
            Code::Loop(inner) => {
                let constraints = self.whole(&inner.body, level).into_iter();
                constraints.map(|constraint| throughout(&constraint, inner)).collect()
            }
            Code::Work(work) => {
                let is_needed = |(index, _): &(usize, &Affine)| {
                    work.mask.get(*index).is_none_or(|edge| !self.may_overrun(work, edge, level))
                };
                work.whole
                    .iter()
                    .enumerate()
                    .filter(is_needed)
                    .map(|(_, c)| c.clone())
                    .collect::<Vec<_>>()
            }
        };
        all.sort();
        all.dedup();
        all
    }

    /// Whether the points beyond `edge` may run anyway. They do no harm if they stay beyond it
    /// throughout the loop, read only padded copies, and write only registers that are never
    /// stored. Then partial tiles run as fast as whole ones.
    fn may_overrun(&self, work: &Work, edge: &Affine, level: usize) -> bool {
        let crosses = |access: &Access| {
            access.subscripts.iter().any(|subscript| match subscript {
                Subscript::Affine(position) | Subscript::Modulo(position, _) => {
                    [JAM, LANE].iter().any(|&v| edge.slope(v) != 0 && position.slope(v) != 0)
                }
                Subscript::Computed { .. } => true,
            })
        };
        let is_padded = |access: &Access| {
            self.scratch.get(&access.array).is_some_and(Layout::is_padded)
                || self.held.contains(&access.array)
        };
        let has_own_register = |write: &Access| {
            let along =
                |v: usize| write.subscripts.contains(&Subscript::Affine(Affine::counter(v)));
            self.held.contains(&write.array)
                && [JAM, LANE].into_iter().all(|v| edge.slope(v) == 0 || along(v))
        };
        let values = &work.statement.values;
        edge.counters().all(|v| v < level || v >= JAM)
            && work.statement.writes().all(has_own_register)
            && values.iter().all(|(_, node)| node.when.is_none() && is_harmless(&node.operation))
            && work.used_reads().into_iter().all(|(_, read)| is_padded(read) || !crosses(read))
    }
}

/// The innermost loop of a crosswise tile has more rows than the prefetchers follow, and a serial
/// one under lanes may jump from row to row.
fn lookahead(loops: &[LoopShape]) -> Option<Lookahead> {
    let &LoopShape { level, kind, unrolling, .. } = loops.last()?;
    match kind {
        LoopKind::Jam => Some(Lookahead { level, iterations: 3, is_for_jumps: false }),
        LoopKind::Serial if unrolling != Unrolling::None => {
            Some(Lookahead { level, iterations: 12, is_for_jumps: true })
        }
        _ => None,
    }
}

/// Whether an operation may run on any operands.
fn is_harmless(operation: &Operation) -> bool {
    use Binary::{SDiv, SRem, UDiv, URem};
    !matches!(operation, Operation::Call { .. } | Operation::Binary(SDiv | SRem | UDiv | URem))
}

fn guarded(constraints: Vec<Affine>, code: Code) -> Code {
    if constraints.is_empty() { code } else { Code::If(constraints, Box::new(code)) }
}

/// The constraint at the point of the register tile where it is tightest.
fn at_worst_corner(constraint: &Affine, sides: &[(usize, i64)]) -> Affine {
    constraint.map_counters(|v| match sides.iter().find(|(offset, _)| *offset == v) {
        Some((_, step)) => Affine::constant(if constraint.slope(v) < 0 { step - 1 } else { 0 }),
        None => Affine::counter(v),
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
    own.map_or(Affine::constant(-1), |bound| {
        constraint
            .map_counters(|v| if v == level { bound.numerator.clone() } else { Affine::counter(v) })
    })
}
