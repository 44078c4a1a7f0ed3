//! Statements at every point of the register tile: row after row, a vector at a time.

use super::columns::{Columns, crossing};
use super::edges::masked_tile;
use super::memory::Memory;
use super::records::Records;
use super::statement::{Statement, Whole};
use crate::code::Work;
use crate::program::{Operation, Value, Variable};

/// What the loops around a tile hand to it.
#[derive(Clone, Copy, Default)]
pub(super) struct Tiles {
    /// In an optimistic loop, the lanes in which a rare call was due.
    pub skipped_calls: Option<Variable>,
    /// In a run of whole jammed tiles that may hand their stores on: whether this is the first.
    pub first_of_run: Option<Value>,
}

impl Tiles {
    /// Writes statements that follow each other.
    pub fn write(self, memory: &mut Memory<'_>, works: &[&Work]) {
        let (builder, indices, is_whole) = (memory.builder, memory.indices, memory.tile().is_whole);
        let needs_no_mask = |work: &Work| work.whole.is_empty() || is_whole == Some(true);
        for run in works.chunk_by(|a, b| needs_no_mask(a) && needs_no_mask(b)) {
            let work = run[0];
            let mut version = |is_whole: bool| {
                if is_whole {
                    return self.whole(memory, run);
                }
                builder.perform(Operation::Line(work.statement.line), &[]);
                masked_tile(memory, work);
            };
            if needs_no_mask(work) || is_whole.is_some() {
                version(needs_no_mask(work));
            } else {
                builder.either(indices.all_hold(&work.whole), version);
            }
        }
    }

    fn whole(self, memory: &mut Memory<'_>, works: &[&Work]) {
        let tile = memory.tile();
        let is_transposed = works.iter().any(|work| !crossing(memory, work).is_empty());
        let records =
            &Records::of(if is_transposed { &[] } else { works }, memory.arrays(), tile.width);
        for work in works {
            memory.builder.perform(Operation::Line(work.statement.line), &[]);
            memory.transfers.lookahead = work.lookahead;
            let mut columns = Columns::open(memory, work, self.first_of_run);
            for point in tile.points() {
                let whole =
                    Whole { columns: &mut columns, records, skipped_calls: self.skipped_calls };
                Statement::write(memory, work, point, None, Some(whole));
            }
            columns.close(memory, work);
            memory.passed_down.clear();
        }
        memory.transfers.lookahead = None;
        memory.flush();
    }
}
