//! The rules of form that the rest of the proof, and code generation, rely on.

use heddle_plan::{Fold, Freedom, Leaf, LoopKind, Plan};
use heddle_scop::{Operation, Scop};

use crate::Illegal;

fn require(holds: bool, otherwise: &'static str) -> Result<(), Illegal> {
    if holds { Ok(()) } else { Err(Illegal::Malformed(otherwise)) }
}

pub(crate) fn check(scop: &Scop, plan: &Plan, leaves: &[Leaf<'_>]) -> Result<(), Illegal> {
    for leaf in leaves {
        require(leaf.statement.0 < scop.statements.len(), "it names an unknown statement")?;
        check_loops(scop, leaf)?;
        for level in 0..leaf.loops.len() {
            check_copies(scop, leaf, level)?;
        }
        for access in scop[leaf.statement].accesses().filter(|a| scop[a.array].is_temporary()) {
            let fits = plan.scratch.get(&access.array).is_some_and(|scratch| {
                let is_kept = |fold: &Fold| match fold {
                    Fold::Tile(level) => {
                        *level < scratch.private_levels
                            && (!scratch.fits_registers || leaf.loops[*level].is_axis())
                    }
                    Fold::Dropped => true,
                    Fold::Whole => !scratch.fits_registers,
                };
                scratch.folds.len() == access.subscripts.len()
                    && scratch.private_levels <= leaf.loops.len()
                    && scratch.folds.iter().all(is_kept)
            });
            require(fits, "a temporary has no fitting storage")?;
        }
    }
    Ok(())
}

fn check_loops(scop: &Scop, leaf: &Leaf<'_>) -> Result<(), Illegal> {
    let depth = scop[leaf.statement].depth();
    for (level, outer) in leaf.loops.iter().enumerate() {
        let row = outer.rows.get(&leaf.statement);
        require(row.is_some_and(|r| r.counters().all(|d| d < depth)), "a loop lacks a row")?;
        require(outer.step > 0, "a step is not positive")?;
        if let LoopKind::Lanes { width } = outer.kind {
            require(width > 0 && outer.step % width == 0, "vectors do not fill a step")?;
        }
        let is_free = outer.freedom != Freedom::Ordered;
        require(is_free || !outer.threaded, "threads share an ordered loop")?;
        let has_inner = level + 1 < leaf.loops.len();
        require(has_inner || outer.freedom != Freedom::Pipelined, "a pipeline has one loop")?;
    }
    let jams = leaf.loops.iter().filter(|outer| outer.kind == LoopKind::Jam).count();
    let axes = leaf.loops.iter().filter(|outer| outer.is_axis()).count();
    require(jams <= 1 && axes - jams <= 1, "a register tile has two sides of one kind")?;
    let mut levels = leaf.windows.iter().flat_map(|window| &window.levels);
    require(levels.all(|&level| level < leaf.loops.len()), "a window names no loop")
}

fn check_copies(scop: &Scop, leaf: &Leaf<'_>, level: usize) -> Result<(), Illegal> {
    let (statement, outer) = (&scop[leaf.statement], leaf.loops[level]);
    for packed in outer.packed.iter().filter(|packed| packed.statement == leaf.statement) {
        let needed = statement.values.closure(packed.value);
        let calls = |id| matches!(statement.values[id].operation, Operation::Call { .. });
        require(!needed.iter().copied().any(calls), "a packed value makes a call")?;
        let is_held = |(_, read)| {
            leaf.loops[..level].iter().flat_map(|outer| &outer.held).any(|h| &h.access == read)
        };
        let mut reads = statement.reads().filter(|(id, _)| needed.contains(id));
        require(!reads.any(is_held), "a packed value reads a held element")?;
    }
    for held in &outer.held {
        let is_member = held.statements.contains(&leaf.statement);
        let mut stores = statement.stores.iter().filter(|s| s.access.may_share_field(&held.access));
        let is_certain = stores.all(|s| is_member && s.access == held.access && s.when.is_none());
        require(is_certain, "a held array has another or a conditional store")?;
        let is_below = held.statements.iter().all(|id| outer.rows.contains_key(id));
        require(is_below, "a held element names a statement outside its loop")?;
    }
    Ok(())
}
