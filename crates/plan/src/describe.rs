//! A plan in the user's names, for verdicts.

use std::fmt::Write;

use heddle_scop::Scop;

use crate::{Freedom, Loop, LoopKind, Plan, Side, Tree};

impl Tree {
    /// What was done to the source's loops.
    pub(crate) fn steps(&self) -> Vec<&'static str> {
        let leaves = self.leaves();
        let loops = || leaves.iter().flat_map(|leaf| leaf.loops.iter().copied());
        let is_skewed = |outer: &Loop| outer.rows.values().any(|row| row.counters().count() > 1);
        let is_interchanged = leaves.iter().any(|leaf| {
            let levels = (0..leaf.loops.len()).filter(|&level| leaf.loops[level].visits_points());
            !levels.filter_map(|level| leaf.counter(level)).is_sorted()
        });
        let steps = [
            (is_interchanged, "interchanged"),
            (loops().any(is_skewed), "skewed"),
            (loops().any(|outer| !outer.visits_points()), "tiled"),
            (leaves.iter().any(|leaf| !leaf.windows.is_empty()), "split at the diagonal"),
            (loops().any(|outer| !outer.packed.is_empty()), "packed"),
            (loops().any(|outer| outer.kind == LoopKind::Jam), "jammed"),
            (loops().any(|outer| matches!(outer.kind, LoopKind::Lanes { .. })), "vectorized"),
            (loops().any(|outer| outer.threaded), "threaded"),
        ];
        steps.iter().filter(|step| step.0).map(|step| step.1).collect()
    }
}

impl Plan {
    /// What was done, in a few words.
    pub fn summary(&self) -> String {
        let done = self.tree.steps();
        if done.is_empty() { "rebuilt as plain counted loops".into() } else { done.join(", ") }
    }

    /// The new loops, one a line.
    pub fn pseudo_code(&self, scop: &Scop) -> String {
        self.tree.text(scop)
    }

    /// The tiles around the first of the deepest statements, outermost first: each loop's name
    /// and the points in one tile.
    pub fn tile_sizes(&self, scop: &Scop) -> Vec<(String, i64)> {
        let leaves = self.tree.leaves();
        let deepest = leaves.iter().rev().max_by_key(|leaf| scop[leaf.statement].depth());
        let tiles = deepest.into_iter().flat_map(|leaf| {
            let printer = scop.printer(&scop[leaf.statement]);
            let levels = (0..leaf.loops.len()).filter(|&level| leaf.loops[level].step > 1);
            levels.map(move |level| (printer.affine(leaf.row(level)), leaf.loops[level].step))
        });
        tiles.collect()
    }
}

impl Tree {
    pub(crate) fn text(&self, scop: &Scop) -> String {
        let mut text = String::new();
        write_tree(scop, self, 0, &mut text);
        text
    }
}

fn write_tree(scop: &Scop, tree: &Tree, depth: usize, text: &mut String) {
    let mut line = |content: String| _ = writeln!(text, "{:1$}{content}", "", 2 * depth);
    match tree {
        Tree::Statement(id) => {
            let statement = &scop[*id];
            scop.printer(statement).statement(statement).lines().for_each(|l| line(l.into()));
        }
        Tree::Sequence(trees) => trees.iter().for_each(|tree| write_tree(scop, tree, depth, text)),
        Tree::Window(window, body) => {
            let row = scop.printer(&scop[window.statement]).affine(&window.row);
            let side = if window.side == Side::Before { "before" } else { "from" };
            line(format!("with {row} {side} the start of the tile:"));
            write_tree(scop, body, depth + 1, text);
        }
        Tree::Loop(outer, body) => {
            loop_lines(scop, outer).into_iter().for_each(line);
            write_tree(scop, body, depth + 1, text);
        }
    }
}

fn loop_lines(scop: &Scop, outer: &Loop) -> Vec<String> {
    let mut lines = Vec::new();
    for packed in &outer.packed {
        let statement = &scop[packed.statement];
        let needed = statement.values.closure(packed.value);
        let reads = statement.reads().filter(|(id, _)| needed.contains(id));
        let names: Vec<String> =
            reads.map(|(_, access)| scop.printer(statement).access(statement, access)).collect();
        let line = format!("pack {}", names.join(", "));
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    for held in &outer.held {
        let statement = &scop[held.statements[0]];
        lines.push(format!(
            "keep {} in registers",
            scop.printer(statement).access(statement, &held.access)
        ));
    }
    let deepest = outer.rows.iter().rev().max_by_key(|(id, _)| scop[**id].depth());
    let row = deepest.map(|(id, row)| scop.printer(&scop[*id]).affine(row)).unwrap_or_default();
    let manner = match outer.kind {
        LoopKind::Serial if outer.step == 1 => String::new(),
        LoopKind::Serial => format!(" in tiles of {}", outer.step),
        LoopKind::Jam => format!(", {} at a time", outer.step),
        LoopKind::Lanes { width } => format!(", in {} x {width} lanes", outer.step / width),
    };
    let threads = match (outer.threaded, outer.freedom) {
        (false, _) => "",
        (true, Freedom::Parallel) => ", on threads",
        (true, _) => ", on a pipeline of threads",
    };
    lines.push(format!("for {row}{manner}{threads}:"));
    lines
}
