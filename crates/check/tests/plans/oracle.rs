//! Runs a plan in the interpreter, taking every freedom that it claims: parallel loops and lanes
//! run backwards, and a pipeline runs by columns.

use heddle_plan::{Freedom, LoopKind, Plan, Side, Tree};
use heddle_scop::{Affine, Instance, Machine, Scop, Variable};

/// Whether the plan's order leaves the bits that `source` does. `scop` is what was planned.
pub fn keeps_bits(source: &Scop, scop: &Scop, plan: &Plan, sizes: &[(&str, i64)]) -> bool {
    let parameters = source.parameter_values(sizes);
    let mut timed = Vec::new();
    for instance in scop.instances_in_order(&parameters) {
        let mut walk = Walk { instance: &instance, parameters: &parameters, times: Vec::new() };
        walk.visit(&plan.tree, Path::default());
        timed.extend(walk.times.into_iter().map(|time| (time, instance.clone())));
    }
    timed.reverse();
    timed.sort_by(|a, b| a.0.cmp(&b.0));
    let mut machine = Machine::new(scop, &parameters, 1);
    timed.iter().for_each(|(_, instance)| machine.run_instance(instance));
    machine.finish() == source.run(&parameters, 1)
}

struct Walk<'a> {
    instance: &'a Instance,
    parameters: &'a [i64],
    /// One for each leaf that runs the instance.
    times: Vec<Vec<i64>>,
}

#[derive(Clone, Default)]
struct Path {
    time: Vec<i64>,
    origins: Vec<i64>,
    jammed_row: i64,
    /// The iteration of a pipelined loop, which comes after that of the next loop.
    postponed: Option<i64>,
}

impl Walk<'_> {
    fn visit(&mut self, tree: &Tree, mut path: Path) {
        let id = self.instance.statement;
        match tree {
            Tree::Statement(own) if *own == id => {
                self.times.push([path.time, vec![path.jammed_row]].concat());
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
        function.evaluate(|variable| match variable {
            Variable::Counter(depth) => self.instance.counters[depth],
            Variable::Parameter(id) => self.parameters[id.0],
        })
    }
}
