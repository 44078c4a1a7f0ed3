//! Goes through a tree once, and collects the terms of its cost.

use heddle_machine::{Machine, Work};
use heddle_scop::{Affine, Operation, Polyhedron, StatementId};

use super::traffic::Stream;
use super::{Cost, Packing, Scope};
use crate::branches::{Branch, Remains};
use crate::part::{Part, Problem};
use crate::profile::Motion;
use crate::threads::can_share;
use crate::{Loop, LoopKind, Tree, Window};

/// To enter a loop: its bounds, the test that it runs at all, and its first addresses.
const INSTRUCTIONS_PER_START: f64 = 8.0;
/// Heddle's loops over tiles also divide their bounds, and find the range of the whole tiles.
const INSTRUCTIONS_PER_TILED_START: f64 = 24.0;

pub(super) struct Builder<'a> {
    pub problem: &'a Problem<'a>,
    pub machine: Machine,
    /// The loops around the current node, each with its scope.
    pub loops: Vec<(usize, &'a Loop)>,
    pub windows: Vec<&'a Window>,
    pub streams: Vec<Stream>,
    /// The branches that never hold, if the code is the plain compiler's.
    failing: Option<&'a [Branch]>,
    /// Whether the next loop that threads can share will be shared.
    may_fork: bool,
    pub cost: Cost,
}

impl<'a> Builder<'a> {
    pub fn new(part: &'a Part<'a>, machine: Machine, failing: Option<&'a [Branch]>) -> Self {
        // The loops around the part cost the same whatever is inside them.
        let scope = |own: usize| Scope { parent: own.saturating_sub(1), start: 0.0, team: 0 };
        Self {
            problem: part.problem,
            machine,
            loops: (1..).zip(part.loops.iter().map(|outer| &**outer)).collect(),
            windows: Vec::new(),
            streams: Vec::new(),
            failing,
            may_fork: part.may_fork() && failing.is_none(),
            cost: Cost {
                machine,
                scopes: (0..=part.loops.len()).map(scope).collect(),
                walks: Vec::new(),
                bodies: Vec::new(),
                copies: Vec::new(),
                streams: 0,
                outgrows_tiles: false,
            },
        }
    }

    pub fn build(mut self, tree: &'a Tree) -> Cost {
        self.body(tree);
        Cost { streams: self.streams.len(), ..self.cost }
    }

    pub fn is_original(&self) -> bool {
        self.failing.is_some()
    }

    /// What one instance of a statement does.
    pub fn remains(&self, statement: StatementId) -> Remains<'a> {
        let failing = self.failing.unwrap_or_default();
        let fails = |condition| failing.contains(&Branch { statement, condition });
        Remains::of(&self.problem.scop[statement], fails)
    }

    fn body(&mut self, tree: &'a Tree) {
        let (mut members, scopes) = (Vec::new(), self.cost.scopes.len());
        self.visit(tree, &mut members);
        if !members.is_empty() {
            let is_innermost = self.cost.scopes.len() == scopes && !self.loops.is_empty();
            for piece in self.pieces(members) {
                self.add_body(&piece, is_innermost);
            }
        }
    }

    /// Statements of the original that share no instance, such as those for `j < i` and `j > i`,
    /// take their turns in one loop. They share no work, and their iterations add up.
    fn pieces(&self, members: Vec<(usize, Remains<'a>)>) -> Vec<Vec<(usize, Remains<'a>)>> {
        if !self.is_original() {
            return vec![members];
        }
        let meet = |one: usize, other: usize| {
            self.meet([one, other].map(|walk| self.cost.walks[walk].statement), |_| true)
        };
        let mut pieces: Vec<Vec<(usize, Remains<'a>)>> = Vec::new();
        for member in members {
            match pieces.iter_mut().find(|piece| piece.iter().any(|it| meet(it.0, member.0))) {
                Some(piece) => piece.push(member),
                None => pieces.push(vec![member]),
            }
        }
        pieces
    }

    /// Whether those constraints of two statements that `count` can hold together.
    pub fn meet(&self, both: [StatementId; 2], count: impl Fn(&Affine) -> bool) -> bool {
        let [one, other] = both.map(|id| &self.problem.scop[id].domain);
        let shared = || Polyhedron::new(one.iter().chain(other).filter(|it| count(it)).cloned());
        one == other || self.problem.is_empty(shared()) != Ok(true)
    }

    /// The statements outside all loops of `tree` go to `members`, each with its walk.
    fn visit(&mut self, tree: &'a Tree, members: &mut Vec<(usize, Remains<'a>)>) {
        match tree {
            Tree::Statement(id) => {
                let (mut walk, remains) = (self.walk(*id), self.remains(*id));
                walk.references = self.references(&walk, &remains);
                members.push((self.cost.walks.len(), remains));
                self.cost.walks.push(walk);
            }
            Tree::Sequence(trees) => trees.iter().for_each(|tree| self.visit(tree, members)),
            Tree::Window(window, body) => {
                self.windows.push(window);
                self.body(body);
                self.windows.pop();
            }
            Tree::Loop(outer, body) => self.enter(outer, body),
        }
    }

    fn enter(&mut self, outer: &'a Loop, body: &'a Tree) {
        let (scope, first_walk) = (self.cost.scopes.len(), self.cost.walks.len());
        let parent = self.loops.last().map_or(0, |(scope, _)| *scope);
        let forks = self.may_fork && can_share(outer, body);
        let team = if forks { scope } else { self.cost.scopes[parent].team };
        self.cost.scopes.push(Scope { parent, start: self.start(outer), team });
        self.may_fork &= !forks;
        self.loops.push((scope, outer));
        self.body(body);
        self.loops.pop();
        self.may_fork |= forks;

        let walks = first_walk..self.cost.walks.len();
        let level = self.loops.len();
        if walks.clone().all(|walk| self.cost.walks[walk].skipped_from <= level) {
            self.cost.scopes[scope].start = 0.0;
        }
        let walk_of = |cost: &Cost, id| walks.clone().find(|&it| cost.walks[it].statement == id);
        for held in &outer.held {
            if let Some(walk) = walk_of(&self.cost, held.statements[0]) {
                self.add_register_copies(walk, &held.access);
            }
        }
        let mut copied = Vec::new();
        for packed in &outer.packed {
            let number = self.problem.profile(packed.statement).number(packed.value);
            if let Some(walk) =
                walk_of(&self.cost, packed.statement).filter(|_| !copied.contains(&number))
            {
                copied.push(number);
                self.add_packing(walk, outer, packed.value);
            }
        }
    }

    fn start(&self, outer: &Loop) -> f64 {
        let core = self.machine.core();
        let is_tiled = outer.step > 1 || self.loops.iter().any(|(_, outer)| outer.step > 1);
        if !is_tiled {
            return INSTRUCTIONS_PER_START / core.issue_width;
        }
        // The few trips near a diagonal differ every time, so the predictor misses their end.
        let is_ragged = !self.windows.is_empty() && outer.step == 1;
        let misses = if is_ragged { 0.5 } else { 0.0 };
        core.cycles_outside_loops(INSTRUCTIONS_PER_TILED_START) + misses * core.branch_miss_cycles
    }

    /// A copy moves whole vectors if the lanes follow its source through memory.
    fn add_packing(&mut self, walk: usize, outer: &Loop, value: heddle_scop::ValueId) {
        let id = self.cost.walks[walk].statement;
        let (statement, profile) = (&self.problem.scop[id], self.problem.profile(id));
        let (level, varies) = (self.loops.len(), profile.varies(value));
        let lanes = self.cost.walks[walk].steps.get(level + 1).and_then(|step| step.counter);
        let lanes = lanes.filter(|&depth| outer.kind == LoopKind::Jam && varies.has(depth));
        let cycles = statement.values.closure(value).into_iter().map(|part| {
            let node = &statement.values[part];
            let width = self.machine.vector_bytes / node.ty.bytes();
            let per_element = |work, lanes: i64| {
                self.machine.timing(work, node.ty.bytes(), lanes).cycles / lanes as f64
            };
            match (&node.operation, lanes) {
                (Operation::Read(access), Some(depth))
                    if self.motion(id, access, node.ty, depth) == Motion::Contiguous =>
                {
                    2.0 * (per_element(Work::Load, width) + per_element(Work::Store, width))
                }
                (Operation::Read(_), _) => per_element(Work::Load, 1) + per_element(Work::Store, 1),
                _ => {
                    let lanes = if lanes.is_some() { width } else { 1 };
                    self.operation(statement, node, lanes)
                        .map_or(0.0, |it| it.cycles / lanes as f64)
                }
            }
        });
        let cycles_per_element = cycles.sum();
        self.cost.copies.push(Packing { walk, level, varies, cycles_per_element });
    }
}
