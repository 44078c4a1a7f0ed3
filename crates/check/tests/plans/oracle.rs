//! Runs a plan in the interpreter, taking every freedom that it claims: parallel loops and lanes
//! run backwards, and a pipeline runs by columns.

use heddle_plan::{Freedom, Loop, LoopKind, Plan, Side, Tree};
use heddle_scop::{Affine, Instance, Machine, Scop, Subscript, Variable};

use crate::copies;

/// One instance, as a leaf of the plan runs it.
pub struct Step<'a> {
    pub instance: Instance,
    pub time: Vec<i64>,
    /// The loops above it, and its row in each.
    pub loops: Vec<&'a Loop>,
    pub rows: Vec<i64>,
    /// How much of its time is known where each loop starts.
    starts: Vec<usize>,
}

impl Step<'_> {
    /// The time at which the loop at `level` started.
    pub fn start_of(&self, level: usize) -> &[i64] {
        &self.time[..self.starts[level]]
    }

    /// The time at which the current iteration of so many outer loops started.
    pub fn iteration_of(&self, levels: usize) -> &[i64] {
        &self.time
            [..self.starts[..levels.min(self.starts.len())].last().map_or(0, |start| start + 1)]
    }
}

/// Whether the plan leaves the bits that `source` does. `scop` is what was planned.
pub fn keeps_bits(source: &Scop, scop: &Scop, plan: &Plan, sizes: &[(&str, i64)]) -> bool {
    let parameters = source.parameter_values(sizes);
    let mut steps = Vec::new();
    for instance in scop.instances_in_order(&parameters) {
        Walk { instance: &instance, parameters: &parameters, steps: &mut steps }
            .visit(&plan.tree, Path::default());
    }
    steps.reverse();
    steps.sort_by(|a, b| a.time.cmp(&b.time));
    let mut machine = Machine::new(scop, &parameters, 1);
    steps.iter().for_each(|step| machine.run_instance(&step.instance));
    machine.finish() == source.run(&parameters, 1)
        && copies::are_faithful(scop, plan, &parameters, &steps)
}

pub fn value(function: &Affine, parameters: &[i64], counters: &[i64]) -> i64 {
    function.evaluate(|variable| match variable {
        Variable::Counter(depth) => counters[depth],
        Variable::Parameter(id) => parameters[id.0],
    })
}

/// There is none if data decides it.
pub fn position(subscript: &Subscript, parameters: &[i64], instance: &Instance) -> Option<i64> {
    match subscript {
        Subscript::Affine(it) => Some(value(it, parameters, &instance.counters)),
        Subscript::Modulo(it, modulus) => {
            Some(value(it, parameters, &instance.counters).rem_euclid(*modulus))
        }
        Subscript::Computed { .. } => None,
    }
}

struct Walk<'a, 'plan> {
    instance: &'a Instance,
    parameters: &'a [i64],
    /// Gets one for each leaf that runs the instance.
    steps: &'a mut Vec<Step<'plan>>,
}

#[derive(Clone, Default)]
struct Path<'plan> {
    time: Vec<i64>,
    loops: Vec<&'plan Loop>,
    rows: Vec<i64>,
    starts: Vec<usize>,
    origins: Vec<i64>,
    jammed_row: i64,
    /// The iteration of a pipelined loop, which comes after that of the next loop.
    postponed: Option<i64>,
}

impl<'plan> Walk<'_, 'plan> {
    fn visit(&mut self, tree: &'plan Tree, mut path: Path<'plan>) {
        let id = self.instance.statement;
        match tree {
            Tree::Statement(own) if *own == id => {
                let Path { mut time, loops, rows, starts, jammed_row, .. } = path;
                time.push(jammed_row);
                self.steps.push(Step {
                    instance: self.instance.clone(),
                    time,
                    loops,
                    rows,
                    starts,
                });
            }
            Tree::Statement(_) => {}
            Tree::Sequence(trees) => {
                path.time.extend(path.postponed.take());
                for (place, tree) in (0..).zip(trees) {
                    let mut path = path.clone();
                    path.time.push(place);
                    self.visit(tree, path);
                }
            }
            Tree::Window(window, body) => {
                let is_before = |&level: &usize| self.value(&window.row) < path.origins[level];
                if window.statement != id
                    || window.levels.iter().all(is_before) == (window.side == Side::Before)
                {
                    self.visit(body, path);
                }
            }
            Tree::Loop(outer, body) => {
                let Some(row) = outer.rows.get(&id).map(|row| self.value(row)) else { return };
                let iteration = row.div_euclid(outer.step);
                path.origins.push(iteration * outer.step);
                path.loops.push(outer);
                path.rows.push(row);
                path.starts.push(path.time.len());
                if outer.kind == LoopKind::Jam {
                    path.jammed_row = row;
                }
                match (path.postponed.take(), outer.freedom) {
                    (Some(earlier), _) => path.time.extend([iteration, earlier]),
                    (None, Freedom::Ordered) => path.time.push(iteration),
                    (None, Freedom::Parallel) => path.time.push(-iteration),
                    (None, Freedom::Pipelined) => path.postponed = Some(iteration),
                }
                self.visit(body, path);
            }
        }
    }

    fn value(&self, function: &Affine) -> i64 {
        value(function, self.parameters, &self.instance.counters)
    }
}
