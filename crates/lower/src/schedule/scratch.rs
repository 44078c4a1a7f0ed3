//! Gives each temporary its registers or its buffer, and folds its subscripts to match.

use std::collections::BTreeMap;

use heddle_isl::Context;
use heddle_plan::{Fold, Leaf, LoopKind, Plan};
use heddle_scop::{Affine, ArrayId, Polyhedron, Scop, Storage, Subscript};

use super::place::{Placed, Unsupported};
use crate::code::{Buffer, Extent, Layout};
use crate::exceptions::Padding;

/// The arrays that are not the user's memory.
pub(super) struct Scratch<'a> {
    isl: &'a Context,
    scop: &'a Scop,
    pub layouts: BTreeMap<ArrayId, Layout>,
    /// The packed operands and held accumulators among them.
    pub copies: BTreeMap<ArrayId, Filling>,
}

/// What a copy holds.
pub(super) struct Filling {
    /// The points that are copied.
    pub domain: Polyhedron,
    /// What the other points of a register tile get.
    pub padding: Padding,
}

impl<'a> Scratch<'a> {
    pub fn new(isl: &'a Context, scop: &'a Scop) -> Self {
        Self { isl, scop, layouts: BTreeMap::new(), copies: BTreeMap::new() }
    }

    pub fn add_copy(&mut self, layout: Layout, filling: Filling) -> ArrayId {
        let after_others = self.layouts.keys().next_back().map_or(0, |last| last.0 + 1);
        let id = ArrayId(after_others.max(self.scop.arrays.len()));
        self.layouts.insert(id, layout);
        self.copies.insert(id, filling);
        id
    }

    pub fn is_in_registers(&self, array: ArrayId) -> bool {
        matches!(self.layouts.get(&array), Some(Layout::Registers))
    }

    pub fn fold_temporaries(
        &mut self,
        plan: &Plan,
        leaves: &[Leaf<'_>],
        placed: &mut [Placed],
    ) -> Result<(), Unsupported> {
        for (&array, scratch) in &plan.scratch {
            let Storage::Temporary(element) = self.scop[array].storage else { continue };
            let uses =
                |leaf: &&Leaf<'_>| self.scop[leaf.statement].accesses().any(|a| a.array == array);
            let users: Vec<&Leaf<'_>> = leaves.iter().filter(uses).collect();
            let threaded = users.iter().filter_map(|l| l.loops.iter().position(|o| o.threaded));
            let is_shared = threaded.clone().any(|level| level >= scratch.private_levels);

            let kept = kept_dimensions(scratch, users[0]);
            let layout = if scratch.fits_registers && !is_shared {
                Layout::Registers
            } else {
                let extents = kept.iter().map(|&position| match scratch.folds[position] {
                    Fold::Tile(level) => Ok(Extent::Constant(users[0].loops[level].step)),
                    _ => self.hull(array, position, &users),
                });
                Layout::Buffer(Buffer {
                    element,
                    extents: extents.collect::<Result<_, _>>()?,
                    private_levels: scratch.private_levels,
                    is_padded: false,
                    per_thread: !is_shared && threaded.count() > 0,
                })
            };
            self.layouts.insert(array, layout);

            for (leaf, placed) in leaves.iter().zip(&mut *placed) {
                let frame = placed.clone();
                for access in placed.accesses_mut().filter(|access| access.array == array) {
                    let fold = |&position: &usize| match scratch.folds[position] {
                        Fold::Tile(level) => {
                            let origin = Affine::counter(level) * leaf.loops[level].step;
                            Subscript::Affine(frame.place(leaf.row(level)) - origin)
                        }
                        _ => access.subscripts[position].clone(),
                    };
                    access.subscripts = kept.iter().map(fold).collect();
                }
            }
        }
        Ok(())
    }

    fn hull(
        &self,
        array: ArrayId,
        position: usize,
        users: &[&Leaf<'_>],
    ) -> Result<Extent, Unsupported> {
        let mut ranges = Vec::new();
        for leaf in users {
            let instances = self.scop.instances(leaf.statement);
            if instances.is_empty(self.isl)? {
                continue;
            }
            for access in self.scop[leaf.statement].accesses().filter(|a| a.array == array) {
                let range = match &access.subscripts[position] {
                    Subscript::Affine(subscript) => instances.range(self.isl, subscript, 0)?,
                    Subscript::Modulo(_, modulus) => {
                        let remainder = Affine::counter(0);
                        let all = [remainder.clone(), -remainder + (modulus - 1)];
                        Polyhedron::new(all).bounds(0)
                    }
                    Subscript::Computed { .. } => {
                        return Err(Unsupported::Shape("a temporary has no known extent"));
                    }
                };
                if !ranges.contains(&range) {
                    ranges.push(range);
                }
            }
        }
        Ok(if ranges.is_empty() { Extent::Constant(1) } else { Extent::Hull(ranges) })
    }
}

/// The subscripts that need storage. One that spans only the lanes comes last.
fn kept_dimensions(scratch: &heddle_plan::Scratch, user: &Leaf<'_>) -> Vec<usize> {
    let mut kept: Vec<usize> =
        (0..scratch.folds.len()).filter(|&p| scratch.folds[p] != Fold::Dropped).collect();
    kept.sort_by_key(|&position| match scratch.folds[position] {
        Fold::Tile(level) => matches!(user.loops[level].kind, LoopKind::Lanes { .. }),
        _ => false,
    });
    kept
}
