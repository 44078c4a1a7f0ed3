//! How a cluster's fields travel between memory and lanes.

use heddle_machine::Machine;

use super::steps::{Cluster, Field};
use crate::analysis::{Atom, Body, Poly};

/// LLVM has short shuffle sequences for records of up to this many fields.
const MOST_INTERLEAVED: i64 = 4;

pub enum Movement {
    /// All lanes read one address.
    Broadcast,
    /// One vector of an array that has a copy for each lane.
    Private,
    /// Each field is consecutive elements.
    Consecutive { is_reversed: bool },
    /// The records are consecutive and have this many elements. Whole vectors are shuffled.
    Interleaved(i64),
    /// Each lane moves a few neighbouring fields at once, and they are transposed in registers.
    /// With one field, this is a gather or a scatter made of single moves, which no processor
    /// runs much slower than its own instruction, and many run faster.
    Pieces(Vec<Piece>),
}

pub struct Piece {
    pub offset: i64,
    pub bytes: i64,
    /// One for each element, of which there are a power of two. A load may include gaps.
    pub fields: Vec<Option<Field>>,
}

impl Movement {
    /// `is_whole` says that every lane runs an iteration of its own, and is active.
    pub fn of(
        body: &Body,
        cluster: &Cluster,
        is_store: bool,
        is_whole: bool,
        machine: &Machine,
        lanes: i64,
    ) -> Self {
        let moving = body.memory[cluster.stream].position.split(|atom| body.varies(atom)).0;
        let stride = lane_stride(body, &moving).and_then(|stride| stride.as_constant());
        let (fields, first) = (&cluster.fields, cluster.fields[0]);
        let is_regular = fields
            .iter()
            .all(|it| it.bytes == first.bytes && (it.offset - first.offset) % it.bytes == 0);
        if body.memory.array_of(cluster.stream).role.is_private() {
            return if moving.is_zero() {
                Self::Private
            } else {
                Self::Pieces(pieces(fields, is_store, 0, 1))
            };
        }
        let record =
            stride.filter(|it| is_regular && it % first.bytes == 0).map(|it| it / first.bytes);
        let span = (fields[fields.len() - 1].offset - first.offset) / first.bytes + 1;
        match record {
            _ if moving.is_zero() => Self::Broadcast,
            Some(-1 | 1) => Self::Consecutive { is_reversed: record == Some(-1) },
            Some(count @ 2..=MOST_INTERLEAVED)
                if is_whole
                    && cluster.case.is_empty()
                    && (!is_store || (span == count && fields.len() as i64 == count)) =>
            {
                Self::Interleaved(count)
            }
            _ => Self::Pieces(pieces(fields, is_store, (machine.vector_bytes / 2).max(16), lanes)),
        }
    }
}

/// The bytes from one lane to the next, if they are the same for all. `moving` is the part of a
/// position that differs between lanes.
pub fn lane_stride(body: &Body, moving: &Poly) -> Option<Poly> {
    let (stride, rest) = moving.linear_in(Atom::LANE)?;
    (rest.is_zero() && !stride.atoms().any(|atom| body.varies(atom))).then_some(stride)
}

fn pieces(fields: &[Field], is_store: bool, most_bytes: i64, lanes: i64) -> Vec<Piece> {
    let end = fields.iter().map(|field| field.offset + field.bytes).max().unwrap_or(0);
    let (mut rest, mut pieces) = (fields, Vec::new());
    while let Some(&Field { offset, bytes, .. }) = rest.first() {
        let take = |count: i64| {
            let inside = rest.iter().take_while(|it| it.offset < offset + count * bytes);
            let at = |element| {
                inside.clone().find(|it| it.offset == offset + element * bytes && it.bytes == bytes)
            };
            let slots: Vec<Option<Field>> =
                (0..count).map(|element| at(element).copied()).collect();
            let filled = slots.iter().flatten().count() as i64;
            let is_dense = if is_store { filled == count } else { 2 * filled > count };
            (is_dense && filled as usize == inside.count() && offset + count * bytes <= end)
                .then_some(slots)
        };
        let mut counts =
            [8, 4, 2].into_iter().filter(|count| count * bytes <= most_bytes && *count <= lanes);
        let slots = counts.find_map(take).unwrap_or_else(|| vec![Some(rest[0])]);
        rest = &rest[slots.iter().flatten().count()..];
        pieces.push(Piece { offset, bytes, fields: slots });
    }
    pieces
}
