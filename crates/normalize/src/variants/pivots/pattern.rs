//! Recognizes a loop over steps (counter 0) that updates rows (counter 1), and perhaps their
//! columns (counter 2), each from itself and from the one that the step names.

use std::collections::BTreeMap;
use std::ops::Range;

use heddle_scop::{Access, Affine, Scop, Statement, Subscript, Type};

use crate::analysis::project;
use crate::graph;

/// The loop over rows, or that over columns.
pub struct Side {
    /// Its statements. Those around it touch only the pivot.
    pub body: Range<usize>,
    pub reads: Vec<PivotRead>,
}

/// What one statement reads of the pivot.
pub struct PivotRead {
    pub statement: usize,
    pub access: Access,
    pub ty: Type,
    /// The counters outside the side's loop, and those inside it that select the element.
    pub kept: Vec<usize>,
    /// Over those.
    pub domain: Vec<Affine>,
}

impl Side {
    /// The loop at `depth` whose statements are `body`, among those of the loop `around` it.
    /// The reads in `saved` come from copies, and so do not count.
    pub fn of(
        scop: &Scop,
        around: Range<usize>,
        body: Range<usize>,
        depth: usize,
        saved: &[PivotRead],
    ) -> Option<Self> {
        let counter = |depth| Subscript::Affine(Affine::counter(depth));
        let mut dimensions = BTreeMap::new();
        for write in scop.statements[body.clone()].iter().flat_map(Statement::writes) {
            let dimension = write.subscripts.iter().position(|s| *s == counter(depth))?;
            dimensions.entry(write.array).or_insert(dimension);
        }
        let is_written = |statements: Range<usize>, access: &Access| {
            let mut writes = scop.statements[statements].iter().flat_map(Statement::writes);
            writes.any(|write| write.array == access.array)
        };
        let mut reads = Vec::new();
        for index in around.clone() {
            let (statement, is_inside) = (&scop.statements[index], body.contains(&index));
            for access in statement.accesses().filter(|a| is_written(around.clone(), a)) {
                let selects = |by: usize| {
                    let dimension = dimensions.get(&access.array);
                    dimension.is_some_and(|&d| access.subscripts[d] == counter(by))
                };
                let fits = if scop[access.array].is_temporary() {
                    // Most of the loop comes last, and must still find what was computed for it.
                    let is_settled = !is_written(body.start..around.end, access);
                    let own = if is_settled { depth } else { depth + 1 };
                    (is_settled || is_inside)
                        && (0..own).all(|d| access.subscripts.get(d) == Some(&counter(d)))
                } else if saved.iter().any(|read| (read.statement, &read.access) == (index, access))
                    || is_inside && selects(depth)
                {
                    true
                } else if is_inside && selects(0) {
                    reads.push(PivotRead::of(scop, index, access, depth)?);
                    true
                } else {
                    selects(0) || !is_inside && !dimensions.contains_key(&access.array)
                };
                fits.then_some(())?;
            }
        }
        Some(Self { body, reads })
    }
}

impl PivotRead {
    fn of(scop: &Scop, index: usize, access: &Access, depth: usize) -> Option<Self> {
        let statement = &scop.statements[index];
        let is_certain = |&(id, _): &_| graph::plain_read(&statement.values, id) == Some(access);
        let (read, _) = statement.reads().find(is_certain)?;
        let (kept, dropped): (Vec<usize>, Vec<usize>) = (0..statement.depth())
            .partition(|&own| own < depth || graph::counters_in(access).any(|used| used == own));
        if !graph::is_known_element(scop, access)
            || kept.contains(&depth)
            || statement.writes().any(|write| write == access)
        {
            return None;
        }
        let domain = project(&statement.domain, dropped.into_iter())?;
        let ty = statement.values[read].ty;
        Some(Self { statement: index, access: access.clone(), ty, kept, domain })
    }
}
