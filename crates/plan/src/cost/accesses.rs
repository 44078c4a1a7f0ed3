//! What one access costs the ports in one iteration, if its lines are in the first cache.

use heddle_machine::{InstructionSet, LINE_BYTES, Work};
use heddle_scop::{Access, StatementId, Type};

use super::body::{Lanes, Shape};
use super::builder::Builder;
use super::ports::Pressure;
use crate::profile::{Motion, usual_position};
use crate::search::is_transposed;
use crate::{Loop, LoopKind};

/// The most elements from one lane to the next at which whole vectors are moved and shuffled.
const MOST_STRIDE: i64 = 4;

/// A read or a store.
#[derive(Clone, Copy)]
pub(super) struct Use<'a> {
    pub id: StatementId,
    pub access: &'a Access,
    pub ty: Type,
    pub writes: bool,
    /// Whether it has a condition.
    pub is_masked: bool,
}

impl Builder<'_> {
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
            Motion::Stepped if self.is_original() => Motion::Contiguous,
            motion => motion,
        }
    }

    /// Adds `share` of an access for a whole register tile.
    pub(super) fn transfer(
        &self,
        used: Use<'_>,
        shape: Shape,
        share: f64,
        pressure: &mut Pressure,
    ) {
        let Use { id, access, ty, writes, is_masked } = used;
        let (copies, width) = shape.copies(self.problem.profile(id).moves(access));
        let copies = share * copies;
        let work = match (writes, is_masked) {
            (false, false) => Work::Load,
            (false, true) => Work::MaskedLoad,
            (true, false) => Work::Store,
            (true, true) => Work::MaskedStore,
        };
        let mut add = |work, lanes, count: f64| {
            let mut timing = self.machine.timing(work, ty.bytes(), lanes);
            // Unlike a packed vector, one in the user's array may straddle two lines.
            if !matches!(work, Work::Shuffle | Work::Integer) {
                let bytes = (lanes * ty.bytes()).min(self.machine.vector_bytes);
                let part = bytes.min(self.machine.unaligned_bytes());
                let straddling = 1.0 + 0.75 * (part - ty.bytes()) as f64 / LINE_BYTES as f64;
                timing.cycles *= straddling * (bytes / part) as f64;
            }
            pressure.add(timing, copies * count);
        };
        // A pointer that jumps has its own step, and a condition its branch or its choice of address.
        let jumps =
            shape.inner.is_some_and(|inner| self.motion(id, access, ty, inner) == Motion::Far);
        let tests = if is_masked && (writes || !self.is_original()) { 2.0 } else { 0.0 };
        add(Work::Integer, 1, f64::from(u8::from(jumps)) + tests);
        let Some(Lanes { counter, .. }) = shape.lanes.filter(|_| width > 1) else {
            add(work, 1, 1.0);
            return self.broadcast(shape, 1, if writes { 0.0 } else { copies }, pressure);
        };
        if self.is_transposed(id, access, ty, shape) {
            // A neighbour in the same array shares the transposition and costs a shuffle.
            let mut reads = self.problem.scop[id].reads().map(|(_, read)| read);
            let first = reads.find(|read| read.array == access.array);
            let is_first = writes || first.is_none_or(|read| read == access);
            add(work, width, if is_first { 1.0 } else { 0.25 });
            return add(
                Work::Shuffle,
                width,
                if is_first { f64::from(width.ilog2()) } else { 1.0 },
            );
        }
        // Without two-source permutes, taking every second lane needs several shuffles.
        let shuffles = if self.machine.has_fast_masks() && ty.bytes() >= 4 { 1.0 } else { 2.0 };
        match self.motion(id, access, ty, counter) {
            Motion::Fixed | Motion::Contiguous => add(work, width, 1.0),
            Motion::Near(bytes)
                if bytes <= MOST_STRIDE * ty.bytes() && self.shuffles_gaps(used) =>
            {
                // LLVM's vectorizer moves all the fields of a record at once.
                let fields =
                    self.problem.scop[id].accesses().filter(|it| it.is_other_field_of(access));
                let stride = (bytes / ty.bytes()) as f64;
                let sharing = if self.leaves_to_llvm() {
                    stride.min(1.0 + fields.count() as f64)
                } else {
                    1.0
                };
                add(work, width, stride / sharing);
                add(Work::Shuffle, width, stride * shuffles / sharing);
            }
            _ => {
                // Each lane has its own address, which a computed subscript must first give up.
                let is_computed = access.subscripts.iter().any(|it| usual_position(it).is_none());
                let extractions = f64::from(u8::from(is_computed) + u8::from(is_masked));
                let lanes = width as f64;
                add(if writes { Work::Store } else { Work::Load }, 1, lanes);
                add(Work::Shuffle, 1, lanes * (1.0 + extractions));
                add(Work::Integer, 1, lanes * (1.0 + extractions));
            }
        }
    }

    /// SSE2 cannot load one element into all lanes.
    pub(super) fn broadcast(&self, shape: Shape, lanes: i64, copies: f64, pressure: &mut Pressure) {
        if shape.lanes.is_some() && lanes == 1 && self.machine.instructions == InstructionSet::Sse2
        {
            pressure.add(self.machine.timing(Work::Shuffle, 8, 2), copies);
        }
    }

    /// Whether fields of short records move as whole vectors. A store must mask the other fields.
    fn shuffles_gaps(&self, used: Use<'_>) -> bool {
        let has_masks = self.machine.has_fast_masks() && !self.leaves_to_llvm();
        has_masks || !(used.writes || used.is_masked) || self.is_original() && !used.is_masked
    }

    fn is_transposed(&self, id: StatementId, access: &Access, ty: Type, shape: Shape) -> bool {
        shape.jam.zip(shape.lanes).is_some_and(|((along, rows), lanes)| {
            rows == lanes.width
                && is_transposed(self.problem, id, (access, ty), [lanes.counter, along])
        })
    }
}
