//! Whether the points of a register tile beyond an edge may run anyway, with no mask. Then
//! partial tiles are as fast as whole ones.
//!
//! They do no harm if they stay beyond the edge throughout the loop, read only padded copies,
//! write only registers that are never stored, and raise no floating-point exception. In
//! `c[i][j] += a[i][k] / b[k][j]` the lanes past the last `j` divide by the NaNs that pad `b`.

use heddle_isl::{Context, Error};
use heddle_scop::{Access, Affine, Binary, Node, Operation, Subscript};

use super::scratch::Scratch;
use crate::code::{Work, moves};
use crate::counter::Counter;
use crate::exceptions::{Padding, Silence, is_harmless, keeps_nan, silence};

pub(super) struct Overrun<'a> {
    pub isl: &'a Context,
    pub scratch: &'a Scratch<'a>,
    /// Whether `llvm.fmuladd` rounds once.
    pub fuses: bool,
    pub work: &'a Work,
    pub edge: &'a Affine,
}

/// What a value is at a point beyond the edge.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Beyond {
    /// The same as at a point that runs.
    Same,
    Nan,
    Zero,
    /// Some number, which is a NaN only if a point that runs meets one too.
    Other,
}

impl Overrun<'_> {
    /// For the iterations of the loop at `level`.
    pub fn is_harmless(&self, level: usize) -> Result<bool, Error> {
        let Self { scratch, work, edge, .. } = *self;
        let has_own_register = |write: &Access| {
            let along = |it: Counter| write.subscripts.contains(&Subscript::Affine(it.affine()));
            scratch.copies.contains_key(&write.array)
                && scratch.is_in_registers(write.array)
                && Counter::OFFSETS.into_iter().all(|it| !it.moves(edge) || along(it))
        };
        let is_readable =
            |read: &Access| scratch.copies.contains_key(&read.array) || !self.crosses(read);
        let mut nodes = work.statement.values.iter();
        Ok(Counter::all_in(edge).all(|it| it < Counter::Level(level) || it.is_offset())
            && work.statement.writes().all(has_own_register)
            && nodes.all(|(_, node)| node.when.is_none() && is_harmless(&node.operation))
            && work.used_reads().into_iter().all(|(_, read)| is_readable(read))
            && self.is_silent()?)
    }

    fn crosses(&self, access: &Access) -> bool {
        access.computed_subscripts().next().is_some()
            || Counter::OFFSETS.into_iter().any(|it| it.moves(self.edge) && moves(access, it))
    }

    fn is_silent(&self) -> Result<bool, Error> {
        let statement = &self.work.statement;
        // `None` stands for a value that may have raised an exception.
        let mut all: Vec<Option<Beyond>> = Vec::new();
        for (id, node) in statement.values.iter() {
            let operands: Option<Vec<Beyond>> = node.operands.iter().map(|it| all[it.0]).collect();
            all.push(match self.work.sources.get(&id) {
                Some(source) => Some(self.read(source, node)?),
                None => operands.and_then(|operands| self.compute(node, &operands)),
            });
        }
        // An accumulator that started as a NaN must stay one.
        let keeps_padding = |access: &Access, value: Beyond| {
            value == Beyond::Nan || self.scratch.copies[&access.array].padding == Padding::Zero
        };
        Ok(statement.stores.iter().all(|store| {
            let is_integer = !statement.values[store.value].ty.is_floating();
            all[store.value.0].is_some_and(|it| is_integer || keeps_padding(&store.access, it))
        }))
    }

    fn read(&self, source: &Access, node: &Node) -> Result<Beyond, Error> {
        let copy = self.scratch.copies.get(&source.array).filter(|_| self.crosses(source));
        let Some(copy) = copy else { return Ok(Beyond::Same) };
        Ok(match copy.padding {
            _ if !node.ty.is_floating() || !copy.domain.implies(self.isl, self.edge)? => {
                Beyond::Other
            }
            Padding::Nan => Beyond::Nan,
            Padding::Zero if self.scratch.is_in_registers(source.array) => Beyond::Other,
            Padding::Zero => Beyond::Zero,
        })
    }

    fn compute(&self, node: &Node, operands: &[Beyond]) -> Option<Beyond> {
        use Beyond::{Nan, Other, Same, Zero};
        if let Operation::Index(position) = &node.operation {
            let crosses =
                Counter::OFFSETS.iter().any(|it| it.moves(self.edge) && it.moves(position));
            return Some(if crosses { Other } else { Same });
        }
        if operands.iter().all(|&operand| operand == Same) {
            return Some(Same);
        }
        let has_nan = operands.contains(&Nan);
        match (silence(&self.work.statement.values, node), &node.operation) {
            (None, _) if keeps_nan(node) && operands[0] == Nan => Some(Nan),
            (None, Operation::Select) if operands[1..] == [Nan, Nan] => Some(Nan),
            (None, _) => (!has_nan).then_some(Other),
            (Some(Silence::Nan(count)), _) if operands[..count].contains(&Nan) => Some(Nan),
            // So does a NaN that is added, unless the product is rounded first.
            (Some(Silence::Nan(_)), _) if has_nan => {
                (self.fuses || operands[..2] == [Same, Same]).then_some(Nan)
            }
            (_, Operation::Binary(Binary::FAdd | Binary::FSub)) => {
                operands.contains(&Zero).then_some(Other)
            }
            (_, Operation::Compare(_)) => (!has_nan).then_some(Other),
            (_, Operation::Intrinsic(name)) if name.contains(".min") || name.contains(".max") => {
                (!has_nan).then_some(Other)
            }
            _ => None,
        }
    }
}
