//! The statements that fill packed buffers, and that move held elements to and from registers.

use std::collections::{BTreeMap, BTreeSet};

use heddle_plan::{Leaf, Loop, LoopKind};
use heddle_scop::{
    Access, Affine, Node, Operation, Polyhedron, Statement, Store, Stride, Subscript, Type,
    ValueId, Values,
};

use super::place::{Placed, offset_of};
use super::{Lowering, Nest, shape};
use crate::Unsupported;
use crate::program::{Buffer, Extent, JAM, LANE, Layout, Lookahead, LoopShape};

impl Lowering<'_> {
    /// The nests that fill the buffers of the loop at `level`, whose leaves then read them.
    pub(super) fn pack(
        &mut self,
        outer: &Loop,
        level: usize,
        leaves: &[Leaf<'_>],
        placed: &mut [Placed],
    ) -> Result<Vec<Nest>, Unsupported> {
        let mut nests = Vec::new();
        let mut open: Vec<usize> = (0..leaves.len()).collect();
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
            let mut all = Placed { sources: BTreeMap::new(), ..placed[first].clone() };
            let mut uses = Vec::new();
            for twin in twins {
                let ids = all.statement.values.absorb(&placed[twin].statement.values);
                let sources = placed[twin].sources.iter();
                all.sources.extend(sources.map(|(id, from)| (ids[id.0], from.renumbered(&ids))));
                let own = outer.packed.iter().filter(|it| it.statement == leaves[twin].statement);
                uses.extend(own.map(|packed| (twin, packed.value, ids[packed.value.0])));
            }
            // Values that vary along the same loops are copied in one pass.
            let mut passes: BTreeMap<BTreeSet<usize>, BTreeSet<ValueId>> = BTreeMap::new();
            for &(.., value) in &uses {
                let mut variables = variables_of(&all.statement, value);
                variables.retain(|&variable| variable >= level);
                passes.entry(variables).or_default().insert(value);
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
        variables: &BTreeSet<usize>,
        values: &BTreeSet<ValueId>,
    ) -> Result<Nest, Unsupported> {
        let mut levels: Vec<usize> = variables.iter().copied().filter(|&v| v < JAM).collect();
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
            if let Some(offset) = offset_of(axis.kind).filter(|offset| variables.contains(offset)) {
                dimensions.push((Affine::counter(offset), axis.step));
            }
        }

        let outside: Vec<usize> =
            leaf.loops[..level].iter().filter_map(|l| offset_of(l.kind)).collect();
        let dropped = |v: usize| v >= level && !variables.contains(&v) && !outside.contains(&v);
        let mut copy = Placed { pads: true, floors: BTreeMap::new(), ..placed.clone() };
        copy.domain = self.exact_shadow(&placed.domain, leaf, dropped)?;
        copy.statement.stores.clear();
        for &value in values {
            let array = self.new_array(Layout::Buffer(Buffer {
                element: placed.statement.values[value].ty,
                extents: dimensions.iter().map(|&(_, extent)| Extent::Constant(extent)).collect(),
                private_levels: level,
                is_padded: true,
                per_thread: leaf.loops[..level].iter().any(|outer| outer.threaded),
            }));

            let subscripts = dimensions.iter().map(|(index, _)| Subscript::Affine(index.clone()));
            let access = Access { array, subscripts: subscripts.collect() };
            placed.sources.insert(value, access.clone());
            copy.statement.stores.push(Store { access, value, when: None });
        }

        // Reading the source in order matters more than writing the buffer in order.
        let needed = copy.statement.values.closure(copy.statement.stores[0].value);
        let is_across = |(id, access): (&ValueId, &Access)| {
            needed.contains(id) && self.is_unit_stride(access, LANE)
        };
        if copy.sources.iter().any(is_across) {
            levels.sort_by_key(|&inner| matches!(leaf.loops[inner].kind, LoopKind::Lanes { .. }));
            let row = levels.iter().rfind(|&&inner| leaf.loops[inner].kind == LoopKind::Serial);
            copy.lookahead =
                row.map(|&level| Lookahead { level, iterations: 2, is_for_jumps: true });
        }
        Ok(levels.iter().rev().fold(Nest::Leaf(Box::new(copy)), |body, &inner| {
            let freedom = heddle_plan::Freedom::Parallel;
            Nest::Loop(LoopShape { freedom, ..shape(leaf, inner) }, Box::new(body))
        }))
    }

    /// Whether `variable` moves the access by less than a cache line.
    fn is_unit_stride(&self, access: &Access, variable: usize) -> bool {
        let strides = self.scop.arrays.get(access.array.0).map_or(&[][..], |array| &array.strides);
        access.subscripts.iter().zip(strides).any(|pair| {
            matches!(pair, (Subscript::Affine(subscript), Stride::Constant(bytes))
                if subscript.slope(variable) != 0 && bytes.abs() < 64)
        })
    }

    /// The loads before, and the stores after, the loop at `level`.
    pub(super) fn hold(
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
            if matches!(self.scratch.get(&element.array), Some(Layout::Registers)) {
                continue;
            }
            let moves = |variable: usize| {
                let slopes =
                    |s: &Subscript| matches!(s, Subscript::Affine(s) if s.slope(variable) != 0);
                element.subscripts.iter().any(slopes)
            };
            let inner_axes = leaves[index].loops[level..].iter().filter_map(|l| offset_of(l.kind));
            let inner: Vec<usize> = (level..JAM).chain(inner_axes).collect();
            if inner.iter().any(|&variable| moves(variable)) {
                return Err(Unsupported::Shape("a held element moves in its loop"));
            }

            let array = self.new_array(Layout::Registers);
            self.held.push(array);
            let offsets = [JAM, LANE].into_iter().filter(|&offset| moves(offset));
            let subscripts = offsets.map(|offset| Subscript::Affine(Affine::counter(offset)));
            let register = Access { array, subscripts: subscripts.collect() };
            for &member in &members {
                let uses = placed[member].accesses_mut().filter(|access| **access == element);
                uses.for_each(|access| *access = register.clone());
            }
            let domain =
                self.exact_shadow(&model.domain, &leaves[index], |v| inner.contains(&v))?;
            let frame = Placed { domain, floors: BTreeMap::new(), ..model };
            let ty = frame.statement.values[value].ty;
            let next_tile =
                level.checked_sub(1).filter(|&outer| leaves[index].loops[outer].is_axis());
            let lookahead =
                next_tile.map(|level| Lookahead { level, iterations: 1, is_for_jumps: false });
            let first = Placed { lookahead, ..frame.clone() };
            loads.push(copy(&first, &element, &register, ty, moves(JAM) || moves(LANE)));
            stores.push(copy(&frame, &register, &element, ty, false));
        }
        Ok((loads, stores))
    }

    /// The shadow with no point that the domain lacks, since a copy touches each of its points.
    fn exact_shadow(
        &self,
        domain: &Polyhedron,
        leaf: &Leaf<'_>,
        dropped: impl Fn(usize) -> bool,
    ) -> Result<Polyhedron, Unsupported> {
        let mut shadow = domain.clone();
        for level in (0..leaf.loops.len()).rev().filter(|&level| dropped(level)) {
            // A side's iteration and offset together stand for one position.
            let offset = offset_of(leaf.loops[level].kind);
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

/// The levels and offsets that a value depends on.
fn variables_of(statement: &Statement, value: ValueId) -> BTreeSet<usize> {
    let mut variables = BTreeSet::new();
    for id in statement.values.closure(value) {
        match &statement.values[id].operation {
            Operation::Index(position) => variables.extend(position.counters()),
            Operation::Read(access) => {
                for subscript in &access.subscripts {
                    if let Subscript::Affine(position) | Subscript::Modulo(position, _) = subscript
                    {
                        variables.extend(position.counters());
                    }
                }
            }
            _ => {}
        }
    }
    variables
}

fn copy(frame: &Placed, from: &Access, to: &Access, ty: Type, pads: bool) -> Nest {
    let mut values = Values::default();
    let value = values.add(Node::new(Operation::Read(from.clone()), &[], ty));
    let stores = vec![Store { access: to.clone(), value, when: None }];
    let statement = Statement { values, stores, ..frame.statement.clone() };
    let sources = BTreeMap::from([(value, from.clone())]);
    Nest::Leaf(Box::new(Placed { statement, sources, pads, ..frame.clone() }))
}
