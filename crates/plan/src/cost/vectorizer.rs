//! What LLVM's vectorizers make of a plain innermost loop, in the original or in a plan.

use heddle_scop::{Access, Binary, Node, Operation, Statement, Store};

use super::body::{Lanes, Member, Shape};
use super::builder::Builder;
use crate::Freedom;
use crate::profile::{Motion, typed_accesses};

/// The vectors in one iteration of the main loop.
const INTERLEAVING: f64 = 4.0;
/// To choose among the main loop, the shorter one after it and the scalar one.
const INSTRUCTIONS_TO_DISPATCH: f64 = 12.0;

/// A loop that takes `width` iterations at once.
pub(super) struct VectorLoop {
    width: f64,
    /// The cycles for one vector.
    cycles: f64,
    /// The cycles to enter it, and to add up its lanes if it is a reduction.
    start: f64,
}

impl VectorLoop {
    /// The cycles of one execution, where a scalar iteration takes `scalar`.
    pub fn cycles(&self, trips: f64, scalar: f64) -> f64 {
        // The main loop leaves half an iteration to a loop of half vectors, and that leaves scalars.
        let short = (self.width / 2.0).clamp(2.0, 16.0);
        if trips < short {
            return trips * scalar;
        }
        let scalars = (short - 1.0) / 2.0;
        let main = (trips - INTERLEAVING * self.width / 2.0).max(0.0);
        let rest = (trips - main - scalars).max(0.0);
        let vectors = main / self.width + 0.7 * rest / short;
        (self.start + vectors * self.cycles + scalars * scalar).min(trips * scalar)
    }
}

impl<'a> Builder<'a> {
    /// Whether the current loop is no part of a register tile.
    pub(super) fn leaves_to_llvm(&self) -> bool {
        !self.loops.iter().any(|(_, outer)| outer.is_axis())
    }

    pub(super) fn vector_loop(&self, members: &[Member<'a, '_>]) -> Option<VectorLoop> {
        let (scop, (_, innermost)) = (self.problem.scop, self.loops.last()?);
        if self.is_original() && !self.problem.settings.plain_vectorizes {
            return None;
        }
        let (mut widest, mut has_reduction) = (1, false);
        for &Member { id, shape, remains } in members {
            let (statement, profile, counter) = (&scop[id], self.problem.profile(id), shape.inner?);
            let is_simple = typed_accesses(statement).all(|(access, ty, _)| {
                !matches!(self.motion(id, access, ty, counter), Motion::Far | Motion::Stepped)
                    && access.computed_subscripts().all(|value| !profile.varies(value).has(counter))
            });
            // Heddle guards a read by a choice of address, which LLVM does not vectorize.
            let stops = |(_, node): (_, &Node)| {
                matches!(node.operation, Operation::Call { .. })
                    || node.when.is_some() && !node.operation.has_domain() && !self.is_original()
            };
            let is_fixed = |store: &Store| !profile.moves(&store.access).has(counter);
            let is_fit = |store: &Store| match is_fixed(store) {
                true => self.is_reduction(statement, store),
                false => self.runs_ahead(members, &store.access),
            };
            let is_legal =
                innermost.freedom == Freedom::Parallel || statement.stores.iter().all(is_fit);
            if !is_simple
                || statement.values.iter().any(stops)
                || !is_legal
                || remains.stores.is_empty()
            {
                return None;
            }
            has_reduction |= statement.stores.iter().any(is_fixed);
            let moved = typed_accesses(statement).filter(|(access, _, writes)| {
                *writes && !sums_bytes(statement) || profile.moves(access).has(counter)
            });
            widest = moved.map(|(_, ty, _)| ty.bytes()).fold(widest, i64::max);
        }
        let width = self.machine.unaligned_bytes() / widest;
        let in_lanes = members.iter().map(|member| {
            let lanes = member.shape.inner.map(|counter| Lanes { counter, width, vectors: 1 });
            Member { shape: Shape { lanes, ..member.shape }, ..*member }
        });
        let mut cycles = self.pass(&in_lanes.collect::<Vec<_>>(), true).cycles;
        if members.iter().all(|member| sums_bytes(&scop[member.id])) {
            cycles /= 4.0;
        }
        let core = self.machine.core();
        let folding = if has_reduction { 2.0 * f64::from(width.ilog2() + 2) } else { 0.0 };
        let start = (INSTRUCTIONS_TO_DISPATCH + folding) / core.issue_width;
        Some(VectorLoop { width: width as f64, cycles, start })
    }

    /// The share of its time that a scalar loop keeps once LLVM packs like statements into short
    /// vectors. It does so with the parts of complex numbers, and with loops unrolled by hand.
    pub(super) fn share_after_packing(&self, members: &[Member<'a, '_>]) -> f64 {
        let scop = self.problem.scop;
        if !self.is_original() {
            return 1.0;
        }
        let mut accesses: Vec<(&Access, i64)> = Vec::new();
        for &Member { id, shape, .. } in members {
            let Some(counter) = shape.inner else { return 1.0 };
            let moving = typed_accesses(&scop[id]).filter(|(access, ..)| {
                !scop[access.array].is_temporary()
                    && self.problem.profile(id).moves(access).has(counter)
            });
            for (access, ty, _) in moving {
                accesses.extend(
                    (!accesses.contains(&(access, ty.bytes()))).then_some((access, ty.bytes())),
                );
            }
        }
        let stores = members.iter().map(|member| member.remains.stores.len()).sum::<usize>();
        let fields = |&(access, bytes): &(&Access, i64)| {
            let others = accesses.iter().filter(|(other, _)| other.is_other_field_of(access));
            (1 + others.count()).min(stores).min((self.machine.vector_bytes / bytes) as usize)
        };
        // A division that all fields share stays scalar, and sets the pace.
        let nodes = members.iter().flat_map(|member| scop[member.id].values.iter());
        let divisions =
            nodes.filter(|(_, node)| node.operation == Operation::Binary(Binary::FDiv)).count();
        match accesses.iter().map(fields).min() {
            Some(fields) if (1..fields).contains(&divisions) => 1.0,
            // Shuffles take back some of the gain.
            Some(fields @ 2..) => 0.1 + 1.0 / f64::from(1 << fields.ilog2()),
            _ => 1.0,
        }
    }

    /// Whether LLVM may keep partial results of a store to one element in lanes.
    fn is_reduction(&self, statement: &Statement, store: &Store) -> bool {
        let node = &statement.values[store.value];
        let is_free = !node.ty.is_floating() || node.fast_math.allows_reassociation();
        match &node.operation {
            Operation::Intrinsic(name) if name.contains("min") || name.contains("max") => {
                is_free || self.is_original()
            }
            Operation::Binary(Binary::Add | Binary::And | Binary::Or | Binary::Xor) => true,
            _ => is_free && (self.is_original() || node.ty.is_floating()),
        }
    }

    /// Whether the loop reads the array of `write` only at fixed distances, and waits for no result.
    fn runs_ahead(&self, members: &[Member<'a, '_>], write: &Access) -> bool {
        let reads = members.iter().flat_map(|member| self.problem.scop[member.id].reads());
        let mut own = reads.filter(|(_, read)| read.array == write.array);
        own.all(|(_, read)| read.is_shift_of(write)) && self.chain(members) == 0.0
            || members.iter().all(|member| {
                let mut reads = self.problem.scop[member.id].reads();
                reads.all(|(_, read)| read.array != write.array || read == write)
            })
    }
}

/// Whether it sums absolute differences of bytes, for which x86 has one instruction.
fn sums_bytes(statement: &Statement) -> bool {
    let is_magnitude = |(_, node): (_, &Node)| matches!(&node.operation, Operation::Intrinsic(name) if name == "llvm.abs");
    let mut operands =
        statement.reads().filter(|(_, read)| statement.writes().all(|it| it != *read));
    statement.values.iter().any(is_magnitude)
        && operands.all(|(id, _)| statement.values[id].ty.bytes() == 1)
}
