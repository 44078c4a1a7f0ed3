//! The statements that fill packed buffers, and that move held elements to and from registers.

use std::collections::{BTreeMap, BTreeSet};

use heddle_isl::Context;
use heddle_machine::LINE_BYTES;
use heddle_plan::{Leaf, Loop, LoopKind};
use heddle_scop::{
    Access, Affine, Node, Operation, Polyhedron, Scop, Statement, Store, Stride, Subscript, Type,
    ValueId, Values,
};

use super::nest::{Nest, shape};
use super::place::{Placed, Unsupported};
use super::scratch::{Filling, Scratch};
use crate::code::{Buffer, Extent, Layout, Lookahead, LoopShape, moves};
use crate::conditions::{Literal, counters_of, demands};
use crate::counter::Counter::{self, Level};
use crate::exceptions::{Padding, is_harmless, silence};

pub(super) struct Copies<'s, 'a> {
    pub isl: &'a Context,
    pub scop: &'a Scop,
    pub scratch: &'s mut Scratch<'a>,
}

/// The values that one pass copies, each with what holds wherever a statement needs it.
type Pass = BTreeMap<ValueId, BTreeSet<Literal>>;

impl Copies<'_, '_> {
    /// The nests that fill the buffers of the loop at `level`, whose leaves then read them.
    pub fn pack(
        &mut self,
        outer: &Loop,
        level: usize,
        leaves: &[Leaf<'_>],
        placed: &mut [Placed],
    ) -> Result<Vec<Nest>, Unsupported> {
        let mut nests = Vec::new();
        let mut open: Vec<usize> = (0..leaves.len()).filter(|_| !outer.packed.is_empty()).collect();
        let padding = Padding::suiting(placed.iter().map(|it| &it.statement.values));
        while let Some(&first) = open.first() {
            let leaf = &leaves[first];
            let is_twin = |index: &mut usize| {
                leaves[*index].loops.len() == leaf.loops.len()
                    && leaves[*index].shared_levels(leaf) == leaf.loops.len()
                    && (0..leaf.loops.len()).all(|l| leaves[*index].row(l) == leaf.row(l))
                    && placed[*index].domain == placed[first].domain
            };
            let twins: Vec<usize> = open.extract_if(.., is_twin).collect();

            // Twins share a graph, so that an operand of both is copied once.
            let mut all = Placed {
                sources: BTreeMap::new(),
                padding: Some(padding),
                ..placed[first].clone()
            };
            let mut uses = Vec::new();
            // Values that vary along the same loops are copied in one pass.
            let mut passes: BTreeMap<BTreeSet<Counter>, Pass> = BTreeMap::new();
            for twin in twins {
                let ids = all.statement.values.absorb(&placed[twin].statement.values);
                let sources = placed[twin].sources.iter();
                all.sources.extend(sources.map(|(id, from)| (ids[id.0], from.renumbered(&ids))));
                let own = outer.packed.iter().filter(|it| it.statement == leaves[twin].statement);
                let demands = demands(&placed[twin].unmasked());
                for packed in own {
                    let value = ids[packed.value.0];
                    uses.push((twin, packed.value, value));
                    let demand = demands.get(&packed.value).into_iter().flatten();
                    let demand: BTreeSet<_> =
                        demand.map(|&(id, holds)| (ids[id.0], holds)).collect();
                    let pass = passes.entry(inner_counters(&all.statement.values, value, level));
                    pass.or_default()
                        .entry(value)
                        .and_modify(|it| *it = &*it & &demand)
                        .or_insert(demand);
                }
            }
            for (variables, values) in passes {
                nests.push(self.pack_values(leaf, level, &mut all, &variables, &values)?);
            }
            for (twin, own, shared) in uses {
                placed[twin].sources.insert(own, all.sources[&shared].clone());
            }
        }
        Ok(nests)
    }

    fn pack_values(
        &mut self,
        leaf: &Leaf<'_>,
        level: usize,
        placed: &mut Placed,
        variables: &BTreeSet<Counter>,
        values: &Pass,
    ) -> Result<Nest, Unsupported> {
        let mut levels: Vec<usize> =
            (level..leaf.loops.len()).filter(|&inner| variables.contains(&Level(inner))).collect();
        let mut dimensions = Vec::new();
        for &inner in &levels {
            let step = leaf.loops[inner].step;
            let tile = (0..level)
                .rfind(|&l| leaf.row(l) == leaf.row(inner) && leaf.loops[l].step % step == 0)
                .ok_or(Unsupported::Shape("a packed value has no tile"))?;
            let count = leaf.loops[tile].step / step;
            // The spare row keeps slivers from sharing cache sets.
            let extent = if step == 1 { count + 1 } else { count };
            dimensions.push((Affine::counter(inner) - Affine::counter(tile) * count, extent));
        }
        for axis in &leaf.loops {
            if let Some(offset) =
                Counter::offset_of(axis.kind).filter(|offset| variables.contains(offset))
            {
                dimensions.push((offset.affine(), axis.step));
            }
        }

        let outside: Vec<Counter> =
            leaf.loops[..level].iter().filter_map(|l| Counter::offset_of(l.kind)).collect();
        let dropped =
            |it: Counter| it >= Level(level) && !variables.contains(&it) && !outside.contains(&it);
        let mut copy = Placed { floors: BTreeMap::new(), ..placed.clone() };
        copy.domain = self.exact_shadow(&placed.domain, leaf, dropped)?;
        copy.statement.stores.clear();
        for (&value, demand) in values {
            let padding = copy.padding.expect("a packed copy is padded");
            let buffer = Buffer {
                element: placed.statement.values[value].ty,
                extents: dimensions.iter().map(|&(_, extent)| Extent::Constant(extent)).collect(),
                private_levels: level,
                is_padded: true,
                per_thread: leaf.loops[..level].iter().any(|outer| outer.threaded),
            };
            let filling = Filling { domain: copy.domain.clone(), padding };
            let array = self.scratch.add_copy(Layout::Buffer(buffer), filling);
            let subscripts = dimensions.iter().map(|(index, _)| Subscript::Affine(index.clone()));
            let access = Access { array, subscripts: subscripts.collect() };
            placed.sources.insert(value, access.clone());
            let is_at_hand = |id| self.may_copy(&copy, id, level, variables);
            let demand: Vec<Literal> =
                demand.iter().copied().filter(|it| is_at_hand(it.0)).collect();
            let value = only_where(&mut copy.statement.values, value, &demand);
            copy.statement.stores.push(Store { access, value, when: None });
        }

        // Reading the source in order matters more than writing the buffer in order.
        let needed = copy.statement.values.closure(copy.statement.stores[0].value);
        let is_across = |(id, access): (&ValueId, &Access)| {
            needed.contains(id) && self.is_unit_stride(access, Counter::Lane)
        };
        if copy.sources.iter().any(is_across) {
            levels.sort_by_key(|&inner| matches!(leaf.loops[inner].kind, LoopKind::Lanes { .. }));
            let row = levels.iter().rfind(|&&inner| leaf.loops[inner].kind == LoopKind::Serial);
            copy.lookahead = row.map(|&level| Lookahead {
                counter: Level(level),
                iterations: 2,
                is_for_jumps: true,
            });
        }
        Ok(levels.iter().rev().fold(Nest::Leaf(Box::new(copy)), |body, &inner| {
            let freedom = heddle_plan::Freedom::Parallel;
            Nest::Loop(LoopShape { freedom, ..shape(leaf, inner) }, Box::new(body))
        }))
    }

    /// Whether a pass over `variables` at `level` can compute a value and get what the loop will.
    fn may_copy(
        &self,
        copy: &Placed,
        id: ValueId,
        level: usize,
        variables: &BTreeSet<Counter>,
    ) -> bool {
        let values = &copy.statement.values;
        let is_fixed = |id: &ValueId| match &values[*id].operation {
            Operation::Read(read) => !self.scop.is_written(read.array),
            operation => is_harmless(operation),
        };
        inner_counters(values, id, level).is_subset(variables)
            && values.closure(id).iter().all(is_fixed)
    }

    /// Whether `variable` moves the access by less than a cache line.
    fn is_unit_stride(&self, access: &Access, variable: Counter) -> bool {
        let strides = self.scop.arrays.get(access.array.0).map_or(&[][..], |array| &array.strides);
        access.subscripts.iter().zip(strides).any(|pair| {
            matches!(pair, (Subscript::Affine(subscript), Stride::Constant(bytes))
                if variable.moves(subscript) && bytes.abs() < LINE_BYTES)
        })
    }

    /// The loads before, and the stores after, the loop at `level`.
    pub fn hold(
        &mut self,
        outer: &Loop,
        level: usize,
        leaves: &[Leaf<'_>],
        placed: &mut [Placed],
    ) -> Result<(Vec<Nest>, Vec<Nest>), Unsupported> {
        let (mut loads, mut stores) = (Vec::new(), Vec::new());
        for held in &outer.held {
            let is_member = |index: &usize| held.statements.contains(&leaves[*index].statement);
            let members: Vec<usize> = (0..leaves.len()).filter(is_member).collect();
            let writer = members.iter().find_map(|&index| {
                let mut writes = self.scop[leaves[index].statement].writes();
                Some((index, writes.position(|write| *write == held.access)?))
            });
            let Some((index, position)) = writer else { continue };
            let model = placed[index].clone();
            let Store { access: element, value, .. } = model.statement.stores[position].clone();
            if self.scratch.is_in_registers(element.array) {
                continue;
            }
            let inner_loops = &leaves[index].loops[level..];
            let inner_axes = inner_loops.iter().filter_map(|it| Counter::offset_of(it.kind));
            let inner: Vec<Counter> =
                (level..level + inner_loops.len()).map(Level).chain(inner_axes).collect();
            if inner.iter().any(|&counter| moves(&element, counter)) {
                return Err(Unsupported::Shape("a held element moves in its loop"));
            }

            let domain =
                self.exact_shadow(&model.domain, &leaves[index], |it| inner.contains(&it))?;
            let padding = Padding::suiting(placed.iter().map(|it| &it.statement.values));
            let array = self
                .scratch
                .add_copy(Layout::Registers, Filling { domain: domain.clone(), padding });
            let offsets = Counter::OFFSETS.into_iter().filter(|&offset| moves(&element, offset));
            let subscripts = offsets.map(|offset| Subscript::Affine(offset.affine()));
            let register = Access { array, subscripts: subscripts.collect() };
            for &member in &members {
                let uses = placed[member].accesses_mut().filter(|access| **access == element);
                uses.for_each(|access| *access = register.clone());
            }
            let frame = Placed { domain, floors: BTreeMap::new(), ..model };
            let ty = frame.statement.values[value].ty;
            let next_tile =
                level.checked_sub(1).filter(|&outer| leaves[index].loops[outer].is_axis());
            let lookahead = next_tile.map(|level| Lookahead {
                counter: Level(level),
                iterations: 1,
                is_for_jumps: false,
            });
            let first = Placed { lookahead, ..frame.clone() };
            let padding = (!register.subscripts.is_empty()).then_some(padding);
            loads.push(copy(&first, &element, &register, ty, padding));
            stores.push(copy(&frame, &register, &element, ty, None));
        }
        Ok((loads, stores))
    }

    /// The shadow with no point that the domain lacks, since a copy touches each of its points.
    fn exact_shadow(
        &self,
        domain: &Polyhedron,
        leaf: &Leaf<'_>,
        dropped: impl Fn(Counter) -> bool,
    ) -> Result<Polyhedron, Unsupported> {
        let mut shadow = domain.clone();
        for level in (0..leaf.loops.len()).rev().filter(|&level| dropped(Level(level))) {
            // A side's iteration and offset together stand for one position.
            let offset = Counter::offset_of(leaf.loops[level].kind).map(Counter::number);
            let bounds = shadow.bounds(offset.unwrap_or(level));
            let are_unit =
                |side: &[heddle_scop::Bound]| side.iter().all(|bound| bound.divisor == 1);
            if !are_unit(&bounds.lower) && !are_unit(&bounds.upper) {
                return Err(Unsupported::Shape("the elements to copy are not known exactly"));
            }
            shadow = shadow.eliminate(self.isl, |v| v == level || Some(v) == offset)?;
        }
        Ok(shadow)
    }
}

/// The counters from `level` inwards that a value depends on.
fn inner_counters(values: &Values, value: ValueId, level: usize) -> BTreeSet<Counter> {
    counters_of(values, value).split_off(&Level(level))
}

/// `value` where all of `demand` holds, and zero elsewhere, if computing it there could raise a
/// floating-point exception.
fn only_where(values: &mut Values, value: ValueId, demand: &[Literal]) -> ValueId {
    if values.closure(value).iter().all(|&id| silence(values, &values[id]).is_none()) {
        return value;
    }
    let ty = values[value].ty;
    demand.iter().rev().fold(value, |value, &(condition, holds)| {
        let zero = values.add(Node::new(Operation::Constant(0), &[], ty));
        let operands = if holds { [condition, value, zero] } else { [condition, zero, value] };
        values.add(Node::new(Operation::Select, &operands, ty))
    })
}

fn copy(frame: &Placed, from: &Access, to: &Access, ty: Type, padding: Option<Padding>) -> Nest {
    let mut values = Values::default();
    let value = values.add(Node::new(Operation::Read(from.clone()), &[], ty));
    let stores = vec![Store { access: to.clone(), value, when: None }];
    let statement = Statement { values, stores, ..frame.statement.clone() };
    let sources = BTreeMap::from([(value, from.clone())]);
    Nest::Leaf(Box::new(Placed { statement, sources, padding, ..frame.clone() }))
}
