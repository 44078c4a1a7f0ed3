//! What one access costs in one iteration of an innermost loop.

use heddle_scop::{Access, StatementId, Type};

use super::{Estimate, Shape};
use crate::crosswise::is_transposed;
use crate::profile::{LINE_BYTES, Motion, usual_position};
use crate::{Loop, LoopKind};

/// A new line on each iteration defeats the prefetchers and the TLB.
const CYCLES_PER_FAR_LINE: f64 = 3.0;

impl Estimate<'_> {
    /// A temporary that lives within one step of the lanes is laid out to suit them.
    pub(super) fn motion(
        &self,
        id: StatementId,
        access: &Access,
        ty: Type,
        counter: usize,
    ) -> Motion {
        let owns = |(_, outer): &(usize, &Loop)| {
            matches!(outer.kind, LoopKind::Lanes { .. })
                && self.problem.is_local(access.array, |user| outer.rows.contains_key(user))
        };
        match self.problem.profile(id).motion(self.problem.scop, access, ty, counter) {
            Motion::Far if self.loops.iter().any(owns) => Motion::Contiguous,
            Motion::Stepped if self.is_plain => Motion::Contiguous,
            motion => motion,
        }
    }

    /// The cycles that the load ports spend on one access for a whole register tile.
    pub(super) fn transfer(&self, id: StatementId, access: &Access, ty: Type, shape: Shape) -> f64 {
        let profile = self.problem.profile(id);
        let (rows, ..) = shape.copies(profile.moves(access));
        if let Some((_, lanes, vectors)) =
            shape.lanes.filter(|_| self.is_transposed(id, access, ty, shape))
        {
            // A neighbour in the same array shares the transposition and costs a shuffle.
            let mut reads = self.problem.scop[id].reads().map(|(_, read)| read);
            let is_first =
                reads.find(|read| read.array == access.array).is_none_or(|r| r == access);
            return rows
                * vectors
                * if is_first { 0.5 + 0.5 * (lanes / vectors).log2() } else { 0.8 };
        }
        rows * shape.lanes.map_or(0.5, |(counter, lanes, vectors)| {
            match self.motion(id, access, ty, counter) {
                Motion::Fixed => 0.5,
                // Unlike a packed vector, one in the user's array may straddle two lines.
                Motion::Contiguous => {
                    (0.5 + 0.3 * self.problem.target.vector_bytes as f64 / LINE_BYTES as f64)
                        * vectors
                }
                Motion::Near(bytes)
                    if bytes <= 4 * ty.bytes() && self.shuffles_gaps(id, access) =>
                {
                    1.2 * (bytes / ty.bytes()) as f64 * vectors
                }
                Motion::Near(_) => 0.7 * lanes,
                // A gather must also take each subscript out of its vector.
                Motion::Far if access.subscripts.iter().any(|s| usual_position(s).is_none()) => {
                    2.0 * lanes
                }
                Motion::Far | Motion::Stepped => 0.9 * lanes,
            }
        })
    }

    /// Whether fields of short records move as whole vectors. A store must mask the other fields.
    fn shuffles_gaps(&self, id: StatementId, access: &Access) -> bool {
        self.problem.target.has_fast_masks() && !self.is_plain
            || self.problem.scop[id].writes().all(|write| write != access)
    }

    /// Whether all that the innermost loop loads and stores comes in pairs of fields, as complex
    /// numbers do. LLVM then puts each pair into one vector.
    pub(super) fn moves_in_pairs(&self, statements: &[StatementId]) -> bool {
        let scop = self.problem.scop;
        let mut accesses: Vec<&Access> = Vec::new();
        for &id in statements {
            let Some((counter, _)) = self.shape(&self.levels(id)).inner else { return false };
            let moves = |access: &&Access| {
                !scop[access.array].is_temporary()
                    && self.problem.profile(id).moves(access).has(counter)
            };
            accesses.extend(scop[id].accesses().filter(moves));
        }
        let has_one_partner = |access: &&Access| {
            let mut partners = accesses.iter().filter(|other| other.is_other_field_of(access));
            partners.next().is_some_and(|first| partners.all(|other| first.may_share_field(other)))
        };
        !accesses.is_empty() && accesses.iter().all(has_one_partner)
    }

    fn is_transposed(&self, id: StatementId, access: &Access, ty: Type, shape: Shape) -> bool {
        shape.jam.zip(shape.lanes).is_some_and(|((along, rows), (across, lanes, vectors))| {
            rows * vectors == lanes
                && is_transposed(self.problem, id, (access, ty), [across, along])
        })
    }

    /// The wait for lines that the innermost loop does not reach in order.
    pub(super) fn stall(&self, id: StatementId, access: &Access, ty: Type, shape: Shape) -> f64 {
        let motion = |counter| self.motion(id, access, ty, counter);
        let Some((_, trips)) = shape.inner.filter(|&(counter, _)| motion(counter) == Motion::Far)
        else {
            return 0.0;
        };
        let axes =
            shape.jam.into_iter().chain(shape.lanes.map(|(counter, lanes, _)| (counter, lanes)));
        let lines: f64 = axes
            .map(|(counter, points)| match motion(counter) {
                Motion::Fixed => 1.0,
                Motion::Contiguous | Motion::Stepped => {
                    (points * ty.bytes() as f64 / LINE_BYTES as f64).max(1.0)
                }
                Motion::Near(bytes) => (points * bytes as f64 / LINE_BYTES as f64).max(1.0),
                Motion::Far => points,
            })
            .product();
        let stays_cached =
            lines * trips * 4.0 <= (self.problem.target.l1_bytes() / LINE_BYTES) as f64;
        if stays_cached { 0.0 } else { CYCLES_PER_FAR_LINE * lines }
    }
}
