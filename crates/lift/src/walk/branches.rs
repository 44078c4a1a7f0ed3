//! Branches: those that only check, those that are assumed, and those that stay.

use heddle_llvm::{Block, Function, Opcode, Value};

use super::{DataCheck, Edge, Event, Truth, Walker, admit};
use crate::algebra::{Condition, Literal, Poly};
use crate::{Obstacle, Rejection};

impl Walker<'_, '_> {
    /// The edges out of `block` that the model keeps, each with its condition.
    pub(super) fn branch(
        &mut self,
        block: Block,
        terminator: Value,
    ) -> Result<Vec<Edge>, Rejection> {
        admit(terminator)?;
        if self.follow_library(terminator)? {
            return Ok(vec![Edge {
                from: block,
                to: terminator.successors()[0],
                condition: Condition::TRUE,
            }]);
        }
        let mut edges = Vec::new();
        for (to, truth) in self.targets(terminator)? {
            self.commit(&truth.needs);
            let condition = match edges.iter().position(|edge: &Edge| edge.to == to) {
                Some(twin) => self.algebra.or(edges.remove(twin).condition, truth.condition),
                None => truth.condition,
            };
            edges.push(Edge { from: block, to, condition });
        }
        self.drop_checks(&mut edges, terminator)?;
        if let [only] = &mut edges[..] {
            only.condition = Condition::TRUE;
            return Ok(edges);
        }

        let inside = self.open.last().copied();
        let leaving: Vec<Edge> =
            edges.iter().filter(|e| inside.is_some_and(|l| !l.contains(e.to))).copied().collect();
        let leaves = self.any_of(&leaving);
        let mut rest = Condition::TRUE;
        for index in 0..edges.len() {
            let mut condition = rest;
            if index + 1 < edges.len() {
                let own = self.as_exit_test(edges[index].condition, leaves);
                let own = self.without_equalities(own);
                self.commit(&own.needs);
                let own = self.simplify(own.condition);
                condition = self.algebra.and(rest, own);
                rest = self.algebra.and_not(rest, own);
            }
            edges[index].condition = condition;
        }
        edges.retain(|edge| edge.condition != Condition::FALSE);
        if leaving.is_empty()
            && let [first, second] = edges[..]
            && let Some(usual) = self.usual_edge(first, second)
        {
            return Ok(vec![Edge { condition: Condition::TRUE, ..usual }]);
        }
        Ok(edges)
    }

    fn targets(&mut self, terminator: Value) -> Result<Vec<(Block, Truth)>, Rejection> {
        let always = Truth { condition: Condition::TRUE, needs: Default::default() };
        let (mut targets, default) = match (terminator.opcode(), terminator.condition()) {
            (Some(Opcode::Br), None) => (Vec::new(), terminator.successors()[0]),
            (Some(Opcode::Br), Some(test)) => {
                (vec![(terminator.successors()[0], self.truth(test))], terminator.successors()[1])
            }
            (Some(Opcode::Switch), Some(subject)) if subject.ty().bits() <= 64 => {
                let cases = terminator.cases().into_iter();
                let cases =
                    cases.map(|(constant, to)| (to, self.equals_constant(subject, constant)));
                (cases.collect(), terminator.successors()[0])
            }
            _ => return Err(Obstacle::IrregularControl.at(terminator)),
        };
        let rest = targets.iter().fold(always.condition, |rest, (_, truth): &(Block, Truth)| {
            self.algebra.and_not(rest, truth.condition)
        });
        targets.push((default, Truth { condition: rest, ..always }));
        Ok(targets)
    }

    /// Assumes that no edge is taken that leads to a failure or out of two loops at once.
    fn drop_checks(&mut self, edges: &mut Vec<Edge>, terminator: Value) -> Result<(), Rejection> {
        let around = self.open.iter().rev().nth(1).copied();
        for index in (0..edges.len()).rev() {
            let edge = edges[index];
            let fails = self.fails(edge.from, edge.to);
            let leaves_two = around.is_some_and(|around| !around.contains(edge.to));
            let is_check = self.hints.checks.contains(&edge.from)
                && self.open.last().is_some_and(|inside| !inside.contains(edge.to));
            let is_rare = self.algebra.data_in(edge.condition).is_none()
                && (is_check || is_slow_path(edge.to));
            if edges.len() == 1 || !(fails || leaves_two || is_rare || self.gives_up(edge)) {
                continue;
            }
            let taken = self.without_equalities(edge.condition);
            self.commit(&taken.needs);
            let passes = self.algebra.not(taken.condition);
            let passes = self.simplify(passes);
            if let Some(data) = self.algebra.data_in(passes) {
                let obstacle =
                    if fails { Obstacle::DataDependentCheck } else { Obstacle::DataDependentExit };
                let refusal =
                    obstacle.at(if data.location().is_some() { data } else { terminator });
                let position = self.trace.events.len();
                self.trace.first_data_check.get_or_insert(DataCheck { position, refusal });
                let failure = self.algebra.and_not(self.place.condition, passes);
                self.trace.events.push((Event::Failure, self.place.with(failure)));
            } else {
                self.assume(passes);
            }
            self.trace.has_checks |= self.algebra.condition_varies(passes);
            edges.remove(index);
        }
        Ok(())
    }

    /// Whether data takes `edge` out of an outermost loop that has another exit.
    fn gives_up(&self, edge: Edge) -> bool {
        let [nest] = self.open[..] else { return false };
        let is_other_exit = |from: Block| {
            from != edge.from
                && self.survey.loops.loop_of(from) == Some(nest)
                && from
                    .successors()
                    .into_iter()
                    .any(|to| !nest.contains(to) && !self.fails(from, to))
        };
        !nest.contains(edge.to)
            && self.algebra.data_in(edge.condition).is_some()
            && nest.exiting_blocks().into_iter().any(is_other_exit)
    }

    /// Whether the edge leads only to a failure or to the report of an error.
    pub(super) fn fails(&self, from: Block, to: Block) -> bool {
        let nest = self.open.first().filter(|nest| !nest.contains(to));
        let usual = nest.and_then(|nest| self.usual_ends.get(&nest.header()));
        self.survey.is_failure(from, to) || usual.is_some_and(|&usual| usual != to)
    }

    /// Picks and assumes the side of an invariant branch that ordinary sizes take.
    fn usual_edge(&mut self, first: Edge, second: Edge) -> Option<Edge> {
        let block = first.from;
        if self.algebra.condition_varies(first.condition) {
            let [work, _] = [[first, second], [second, first]].into_iter().find(|edges| {
                matches!(edges.map(|edge| self.survey.depth_behind(block, edge.to)), [(1..), 0])
            })?;
            let always = self.for_both_parities(work.condition)?;
            self.assume(always);
            return Some(work);
        }
        for assumed in self.usual.clone() {
            for (edge, other) in [(first, second), (second, first)] {
                if self.algebra.and(assumed, other.condition) == Condition::FALSE {
                    return Some(edge);
                }
            }
        }
        let depths = [first, second].map(|edge| self.survey.depth_behind(block, edge.to));
        if depths == [0, 0] || self.tests_null(first.condition) {
            return None;
        }
        if depths[0] == depths[1]
            && let Some(unit) =
                [first, second].into_iter().find(|edge| self.tests_unit_strides(edge.condition))
        {
            self.assume(unit.condition);
            return Some(unit);
        }
        let for_large_sizes = self.path_of_large_sizes(first.condition);
        let takes_first = match depths[0].cmp(&depths[1]) {
            std::cmp::Ordering::Equal if self.tests_option(first.condition) => return None,
            std::cmp::Ordering::Equal => for_large_sizes?.0,
            order => order.is_gt(),
        };
        let edge = if takes_first { first } else { second };
        let path = for_large_sizes.filter(|(holds, _)| *holds == takes_first);
        let assumed = path.map_or(edge.condition, |(_, path)| path);
        self.assume(assumed);
        self.usual.push(assumed);
        Some(edge)
    }

    /// Whether `condition` only asks if optional arrays are there. Callers use both sides.
    fn tests_null(&self, condition: Condition) -> bool {
        self.algebra.polys_of(condition).iter().all(|poly| {
            self.algebra.leaves(poly).into_iter().all(|leaf| self.algebra.is_pointer(leaf))
                && self.algebra.interval(&poly.without_offset()) == (0, 1)
        })
    }

    /// Whether `condition` tests a flag or compares for equality, which tells nothing of sizes.
    fn tests_option(&self, condition: Condition) -> bool {
        let polys = self.algebra.polys_of(condition);
        let is_flag = |poly: &Poly| {
            let (least, most) = self.algebra.interval(poly);
            most - least < 256
        };
        polys.iter().any(|poly| is_flag(poly) || polys.contains(&(poly - 1)))
    }

    /// The truth of `condition` when all sizes are large, and the tests that decide it then.
    pub(super) fn path_of_large_sizes(
        &mut self,
        mut condition: Condition,
    ) -> Option<(bool, Condition)> {
        let mut path = Condition::TRUE;
        while let Some((literal, yes, no)) = self.algebra.decision(condition) {
            let Literal::AtLeastZero(poly) = literal else { return None };
            let growth =
                poly.terms().filter(|(monomial, _)| monomial.factors().len() == poly.degree());
            let growth: i128 = growth.map(|(_, coefficient)| coefficient).sum();
            if growth == 0 {
                return None;
            }
            let test = self.algebra.literal(literal.clone());
            (path, condition) = match growth > 0 {
                true => (self.algebra.and(path, test), yes),
                false => (self.algebra.and_not(path, test), no),
            };
        }
        Some((condition == Condition::TRUE, path))
    }

    /// Whether `condition` only says that some values are each the size of one element, which is
    /// how flang and BLAS-like code choose their contiguous version.
    fn tests_unit_strides(&self, condition: Condition) -> bool {
        let is_unit = |bound: &Poly| {
            bound.without_offset().terms().len() == 1
                && [1, 2, 4, 8, 16].contains(&bound.offset().abs())
        };
        let all = self.algebra.as_conjunction(condition).unwrap_or_default();
        !all.is_empty() && all.iter().all(|bound| is_unit(bound) && all.contains(&-bound))
    }
}

/// Whether `block` is a branch of its own for a call that is seldom due, as the one that grows a
/// full vector is.
fn is_slow_path(block: Block) -> bool {
    let is_rare = |call: Value| {
        let name = call.callee().map(Function::name).unwrap_or_default();
        call.call_has_attribute("cold") || (name.contains("raw_vec") && name.contains("grow_one"))
    };
    block.predecessors().len() == 1
        && block.instructions().any(|it| it.is_call() && is_rare(it) && admit(it).is_err())
}
