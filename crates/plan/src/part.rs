//! The piece of a nest that is still to be ordered, inside the loops chosen so far.
//!
//! The search builds trees only through a `Part`, which refuses any loop or sequence that would
//! run a dependence backwards. So whatever it builds is legal by construction.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashMap;
use heddle_isl::{Context, Error, Extreme};
use heddle_machine::Machine;
use heddle_normalize::{Hint, Variant};
use heddle_scop::{Access, Affine, ArrayId, Dependence, Polyhedron, Scop, Statement, StatementId};
use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;

use crate::profile::Profile;
use crate::sizes::Sizes;
use crate::{Freedom, Loop, LoopKind, Rows, Settings, Tree};

/// A model of the nest, with what is known of it for any machine and any sizes.
pub(crate) struct Model {
    pub scop: Scop,
    pub hint: Hint,
    /// By statement.
    pub profiles: Vec<Profile>,
    dependences: Vec<Dependence>,
    /// By array.
    users: Vec<Vec<StatementId>>,
    /// The search asks the same questions again and again.
    emptiness: RefCell<HashMap<Polyhedron, bool>>,
    minima: RefCell<HashMap<(Polyhedron, Affine), Extreme>>,
}

/// What stays the same throughout one search.
pub(crate) struct Problem<'a> {
    pub isl: &'a Context,
    pub scop: &'a Scop,
    pub machine: &'a Machine,
    pub settings: Settings,
    pub model: &'a Model,
    /// By statement, with extents at the sizes that the search plans for.
    pub profiles: Vec<Profile>,
}

/// Those pairs of a dependence that the loops so far do not separate.
#[derive(Clone)]
pub(crate) struct Edge<'a> {
    pub dependence: &'a Dependence,
    pub pairs: Rc<Polyhedron>,
}

#[derive(Clone)]
pub(crate) struct Part<'a> {
    pub problem: &'a Problem<'a>,
    /// For each statement, the counters that no loop visits yet, outermost first.
    pub free: BTreeMap<StatementId, Vec<usize>>,
    pub edges: Vec<Edge<'a>>,
    /// The loops around the part, by level.
    pub loops: Vec<Rc<Loop>>,
}

impl Model {
    pub fn new(isl: &Context, Variant { scop, hint }: Variant) -> Result<Self, Error> {
        let (profiles, dependences) = (Profile::all(isl, &scop)?, scop.dependences(isl)?);
        let users = scop.array_ids().map(|array| {
            let uses = |id: &StatementId| scop[*id].accesses().any(|access| access.array == array);
            scop.statement_ids().filter(uses).collect()
        });
        let users = users.collect();
        Ok(Self {
            scop,
            hint,
            profiles,
            dependences,
            users,
            emptiness: <_>::default(),
            minima: <_>::default(),
        })
    }
}

impl<'a> Problem<'a> {
    pub fn new(
        isl: &'a Context,
        model: &'a Model,
        machine: &'a Machine,
        settings: Settings,
        sizes: &Sizes,
    ) -> Self {
        let mut profiles = model.profiles.clone();
        profiles.iter_mut().for_each(|profile| profile.resize(sizes));
        Self { isl, scop: &model.scop, machine, settings, model, profiles }
    }

    pub fn profile(&self, statement: StatementId) -> &Profile {
        &self.profiles[statement.0]
    }

    /// Whether `array` is a temporary that no statement touches unless it passes `test`.
    pub fn is_local(&self, array: ArrayId, test: impl Fn(&StatementId) -> bool) -> bool {
        self.scop[array].is_temporary() && self.model.users[array.0].iter().all(test)
    }

    pub fn is_empty(&self, set: Polyhedron) -> Result<bool, Error> {
        if let Some(&known) = self.model.emptiness.borrow().get(&set) {
            return Ok(known);
        }
        let is_empty = set.is_empty(self.isl)?;
        self.model.emptiness.borrow_mut().insert(set, is_empty);
        Ok(is_empty)
    }

    pub fn minimum(&self, set: &Polyhedron, function: Affine) -> Result<Extreme, Error> {
        let question = (set.clone(), function);
        if let Some(&known) = self.model.minima.borrow().get(&question) {
            return Ok(known);
        }
        let least = set.minimum(self.isl, &question.1)?;
        self.model.minima.borrow_mut().insert(question, least);
        Ok(least)
    }

    /// The whole nest.
    pub fn whole(&'a self) -> Part<'a> {
        let counters = |id: StatementId| (id, (0..self.scop[id].depth()).collect());
        let edge = |dependence: &'a Dependence| Edge {
            dependence,
            pairs: Rc::new(dependence.pairs.clone()),
        };
        Part {
            problem: self,
            free: self.scop.statement_ids().map(counters).collect(),
            edges: self.model.dependences.iter().map(edge).collect(),
            loops: Vec::new(),
        }
    }
}

impl Edge<'_> {
    pub fn distance(&self, rows: &Rows) -> Affine {
        self.dependence.distance(&rows[&self.dependence.source], &rows[&self.dependence.sink])
    }

    /// Whether `constraint` holds for some pair.
    pub fn admits(&self, problem: &Problem<'_>, constraint: Affine) -> Result<bool, Error> {
        Ok(!problem.is_empty(self.pairs.and([constraint]))?)
    }
}

impl<'a> Part<'a> {
    pub fn statements(&self) -> impl DoubleEndedIterator<Item = StatementId> + '_ {
        self.free.keys().copied()
    }

    pub fn statement(&self, id: StatementId) -> &'a Statement {
        &self.problem.scop[id]
    }

    /// The same part with only some of its statements.
    pub fn only(&self, statements: &[StatementId]) -> Self {
        let keeps = |edge: &&Edge<'a>| {
            statements.contains(&edge.dependence.source)
                && statements.contains(&edge.dependence.sink)
        };
        Self {
            problem: self.problem,
            free: statements.iter().map(|id| (*id, self.free[id].clone())).collect(),
            edges: self.edges.iter().filter(keeps).cloned().collect(),
            loops: self.loops.clone(),
        }
    }

    /// Goes inside a new loop, unless it would run some dependence backwards.
    pub fn enter(&self, mut outer: Loop) -> Result<Option<Self>, Error> {
        let mut edges = Vec::new();
        let mut carries = false;
        for edge in &self.edges {
            let distance = edge.distance(&outer.rows);
            if edge.admits(self.problem, -distance.clone() - 1)? {
                return Ok(None);
            }
            let is_carried = edge.admits(self.problem, distance.clone() - 1)?;
            carries |= is_carried;
            // Both ends may share a tile, so a tile loop settles no pair.
            if !is_carried || outer.step > 1 {
                edges.push(edge.clone());
            } else if edge.admits(self.problem, -distance.clone())? {
                edges.push(Edge { pairs: Rc::new(edge.pairs.and_zero(distance)), ..*edge });
            }
        }
        if !carries {
            outer.freedom = Freedom::Parallel;
        }
        let mut free = self.free.clone();
        if outer.visits_points() {
            for (id, counters) in &mut free {
                let visited = self.subject(*id, &outer.rows[id]);
                counters.retain(|&depth| Some(depth) != visited);
            }
        }
        let loops = self.loops.iter().cloned().chain([Rc::new(outer)]).collect();
        Ok(Some(Self { problem: self.problem, free, edges, loops }))
    }

    /// The free counter that a loop with this row moves.
    pub fn subject(&self, statement: StatementId, row: &Affine) -> Option<usize> {
        row.counters().rev().find(|depth| self.free[&statement].contains(depth))
    }

    pub fn jam(&self) -> Option<&Loop> {
        self.loops.iter().map(Rc::as_ref).find(|outer| outer.kind == LoopKind::Jam)
    }

    pub fn lanes(&self) -> Option<&Loop> {
        self.loops.iter().map(Rc::as_ref).find(|o| matches!(o.kind, LoopKind::Lanes { .. }))
    }

    /// Whether threads are wanted and no loop so far will start them.
    pub fn may_fork(&self) -> bool {
        self.problem.settings.parallel && self.loops.iter().all(|l| l.freedom == Freedom::Ordered)
    }

    /// The same part, once the loop entered last is known to allow a pipeline with the next.
    pub fn pipelined(mut self) -> Self {
        let last = self.loops.last_mut().map(Rc::make_mut).expect("a loop was entered");
        if last.freedom == Freedom::Ordered {
            last.freedom = Freedom::Pipelined;
        }
        self
    }

    /// Goes inside several loops, outermost first.
    pub fn enter_all(&self, loops: impl IntoIterator<Item = Loop>) -> Result<Option<Self>, Error> {
        let mut inside = self.clone();
        for outer in loops {
            let Some(deeper) = inside.enter(outer)? else { return Ok(None) };
            inside = deeper;
        }
        Ok(Some(inside))
    }

    /// Puts around `body` the loops that this part has entered since it was `outside`.
    pub fn close(&self, outside: &Part<'_>, body: Tree) -> Tree {
        let entered = self.loops[outside.loops.len()..].iter().rev();
        entered.fold(body, |body, outer| Loop::clone(outer).around(body))
    }

    pub fn is_tiled(&self) -> bool {
        self.loops.iter().any(|outer| outer.step > 1)
    }

    /// Whether what is left of a statement with no free counter may run as one register tile.
    pub fn runs_as_one(&self) -> Result<bool, Error> {
        for edge in &self.edges {
            let Some(jam) = self.jam() else { return Ok(false) };
            if edge.admits(self.problem, -edge.distance(&jam.rows))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The statement with the most instances.
    pub fn heaviest(&self) -> StatementId {
        let weight = |id: &StatementId| {
            let extents = &self.problem.profile(*id).extents;
            let instances: f64 = self.free[id].iter().map(|&depth| extents[depth]).product();
            instances * (self.statement(*id).values.iter().len() + 4) as f64
        };
        let heaviest = self.statements().rev().max_by(|a, b| weight(a).total_cmp(&weight(b)));
        heaviest.expect("a part has statements")
    }

    /// The statements in the order of the text, grouped by their outermost free loop.
    pub fn runs(&self) -> Vec<Vec<StatementId>> {
        let outermost =
            |id: &StatementId| self.free[id].first().map(|&d| self.statement(*id).loops[d]);
        let statements: Vec<StatementId> = self.statements().collect();
        let together = |a: &StatementId, b: &StatementId| {
            outermost(a).is_some() && outermost(a) == outermost(b)
        };
        statements.chunk_by(together).map(<[_]>::to_vec).collect()
    }

    /// Whether the groups may run one after the other.
    pub fn allows_sequence(&self, groups: &[Vec<StatementId>]) -> bool {
        let position = |id: StatementId| groups.iter().position(|group| group.contains(&id));
        self.edges.iter().all(|e| position(e.dependence.source) <= position(e.dependence.sink))
    }

    /// The finest legal sequence, as near to the order of the text as it can be. Statements that
    /// share a temporary stay together if `keep_temporaries`, so that it needs little storage.
    pub fn components(&self, keep_temporaries: bool) -> Vec<Vec<StatementId>> {
        // Edges point backwards, so Tarjan's order lists each component after all that it needs.
        let mut graph = DiGraphMap::<StatementId, ()>::new();
        self.statements().for_each(|id| _ = graph.add_node(id));
        for Edge { dependence, .. } in &self.edges {
            graph.add_edge(dependence.sink, dependence.source, ());
            if keep_temporaries && self.problem.scop[dependence.sink_access.array].is_temporary() {
                graph.add_edge(dependence.source, dependence.sink, ());
            }
        }
        let mut components = tarjan_scc(&graph);
        components.iter_mut().for_each(|component| component.sort());
        components
    }

    /// The same sequence, except that twins which write the fields of one record, such as the
    /// parts of a complex number, share a group where that is legal. Apart, each would load the
    /// other's operands too, in a copy of all its loops.
    pub fn with_whole_records(&self, mut groups: Vec<Vec<StatementId>>) -> Vec<Vec<StatementId>> {
        for later in (1..groups.len()).rev() {
            let has_partner = |group: &Vec<StatementId>| {
                group
                    .iter()
                    .any(|&one| groups[later].iter().any(|&other| self.share_record(one, other)))
            };
            let Some(earlier) = groups[..later].iter().rposition(has_partner) else { continue };
            let joined = |from: usize, to: usize| {
                let mut joined = groups.clone();
                joined[to].extend(&groups[from]);
                joined[to].sort();
                joined.remove(from);
                joined
            };
            let ways = [joined(later, earlier), joined(earlier, later)];
            groups = ways.into_iter().find(|way| self.allows_sequence(way)).unwrap_or(groups);
        }
        groups
    }

    /// Whether the two are twins that write different fields of one record.
    pub fn share_record(&self, one: StatementId, other: StatementId) -> bool {
        let has_partner =
            |write: &Access| self.statement(other).writes().any(|it| it.is_other_field_of(write));
        self.statement(one).writes().any(has_partner) && self.twins(one).contains(&other)
    }

    /// The statements that have the same loops and instances as `id`, itself included.
    pub fn twins(&self, id: StatementId) -> Vec<StatementId> {
        let model = self.statement(id);
        let is_twin = |other: &StatementId| {
            let statement = self.statement(*other);
            statement.loops == model.loops
                && statement.domain.len() == model.domain.len()
                && statement.domain.iter().all(|constraint| model.domain.contains(constraint))
                && self.loops.iter().all(|outer| outer.rows[other] == outer.rows[&id])
        };
        self.statements().filter(is_twin).collect()
    }

    /// The same row for every statement.
    pub fn same_rows(&self, row: &Affine) -> Rows {
        self.statements().map(|id| (id, row.clone())).collect()
    }
}
