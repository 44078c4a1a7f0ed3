//! Fuses the pieces of one statement that were cloned for an empty inner loop, or peeled.
//!
//! A piece joins a host if the host's body computes the same in the piece's instances, the two
//! domains are disjoint and together convex, and the move reverses no two accesses to one element
//! of which one is a store.

use heddle_isl::Error;
use heddle_scop::{
    Access, Affine, Node, Operation, Polyhedron, Scop, Statement, StatementId, Store, ValueId,
    Values,
};

use super::domains::{side, simplest};
use crate::analysis::{Point, Prover, orders};
use crate::{graph, operators};

pub fn fuse(prover: &Prover, scop: &mut Scop) -> Result<(), Error> {
    loop {
        let before = scop.statements.clone();
        let mut piece = 0;
        while piece < scop.statements.len() {
            match find_host(prover, scop, StatementId(piece))? {
                Some((host, domain)) => {
                    scop[host].domain = domain;
                    scop.statements.remove(piece);
                }
                None => {
                    restart(prover, scop, StatementId(piece))?;
                    piece += 1;
                }
            }
        }
        if scop.statements == before {
            return Ok(());
        }
    }
}

/// Gives the first term of a sum back to its loop. The peeled `s = x[0] + 0.0`, or just `s = x[0]`,
/// becomes a store of the start and then an update, which the loop takes over.
fn restart(prover: &Prover, scop: &mut Scop, piece: StatementId) -> Result<(), Error> {
    let first = scop[piece].clone();
    let [Store { access: sum, value, when: None }] = &first.stores[..] else { return Ok(()) };
    let updates_sum = |next: &&Statement| {
        next.depth() == first.depth() + 1
            && next.shared_depth(&first) == first.depth()
            && next.writes().eq([sum])
            && next.reads().any(|(_, read)| read == sum)
    };
    let Some(host) = scop.statements[piece.0..].iter().find(updates_sum).cloned() else {
        return Ok(());
    };
    if first.reads().next().is_none() || sum.computed_subscripts().next().is_some() {
        return Ok(());
    }
    for (_, read) in first.reads() {
        if prover.may_overlap(&scop.instances(piece), read, sum)? {
            return Ok(());
        }
    }
    let (mut update, ty) = (first.clone(), first.values[*value].ty);
    let running = graph::read(&mut update.values, sum, ty);
    let mut choices = Vec::new();
    for (id, node) in first.values.iter().filter(|(_, node)| node.ty == ty) {
        if let Operation::Constant(start) = node.operation {
            choices.push((start, graph::rewrite(scop, &update, &[(id, running)])));
        }
    }
    let operator = &host.values[host.stores[0].value];
    if let Some(start) = operators::identity(operator) {
        let operands = vec![running, *value];
        update.stores[0].value = update.values.add(Node { operands, ..operator.clone() });
        choices.push((start, update));
    }
    for (start, update) in choices {
        let mut values = Values::default();
        let stores = vec![Store {
            value: graph::constant(&mut values, start, ty),
            ..first.stores[0].clone()
        }];
        let mut trial = scop.clone();
        trial[piece] = Statement { values, stores, ..first.clone() };
        trial.statements.insert(piece.0 + 1, update);
        if let Some((host, domain)) = find_host(prover, &trial, StatementId(piece.0 + 1))? {
            trial[host].domain = domain;
            trial.statements.remove(piece.0 + 1);
            *scop = trial;
            break;
        }
    }
    Ok(())
}

/// A statement that can take over the instances of `piece`, and its domain with them.
fn find_host(
    prover: &Prover,
    scop: &Scop,
    piece: StatementId,
) -> Result<Option<(StatementId, Vec<Affine>)>, Error> {
    let arrays = |id: StatementId| scop[id].writes().map(|access| access.array).collect::<Vec<_>>();
    let size = |id: StatementId| scop[id].values.iter().len();
    for host in scop.statement_ids() {
        let is_alike = arrays(host) == arrays(piece) && size(host) == size(piece);
        if host == piece || !is_alike || company(scop, host) < company(scop, piece) {
            continue;
        }
        for (place, added) in places(scop, piece, host) {
            let matcher = Matcher {
                prover,
                region: scop.instances(piece),
                piece: &scop[piece],
                host: &scop[host],
                place: &place,
            };
            if matcher.same_body(scop)?
                && let Some(domain) = union(prover, scop, piece, &place, added)?
                && keeps_order(prover, scop, piece, &place)?
            {
                return Ok(Some((host, domain)));
            }
        }
    }
    Ok(None)
}

/// Pieces move towards the deeper and fuller nest.
fn company(scop: &Scop, id: StatementId) -> (usize, usize) {
    let depth = scop[id].depth();
    (depth, scop.statements.iter().filter(|other| other.shared_depth(&scop[id]) == depth).count())
}

/// The instances of `host` that those of `piece` could be, each with the depth of the loop that
/// `piece` lacks: a peeled iteration lies just beyond a bound of that loop.
fn places(scop: &Scop, piece: StatementId, host: StatementId) -> Vec<(Point, Option<usize>)> {
    let own = Point::own(scop, piece).counters;
    if scop[host].depth() == own.len() {
        return vec![(Point { statement: host, counters: own }, None)];
    }
    let bounds = scop[host].domain.iter().filter(|_| scop[host].depth() == own.len() + 1);
    let beyond = bounds.filter_map(|bound| {
        let (depth, _) = side(bound)?;
        let slope = bound.slope(depth);
        let mut counters = own.clone();
        counters.insert(depth, Affine::counter(depth) - (bound.clone() + 1) * slope);
        (slope.abs() == 1).then_some((Point { statement: host, counters }, Some(depth)))
    });
    beyond.collect()
}

fn union(
    prover: &Prover,
    scop: &Scop,
    piece: StatementId,
    place: &Point,
    added: Option<usize>,
) -> Result<Option<Vec<Affine>>, Error> {
    let renumber =
        |d: usize| Affine::counter(d + usize::from(added.is_some_and(|added| d >= added)));
    let mut moved = Polyhedron::new(scop[piece].domain.iter().map(|c| c.map_counters(renumber)));
    if let Some(depth) = added {
        moved = moved.and_zero(Affine::counter(depth) - place.counters[depth].clone());
    }
    let (host, moved) = (&scop[place.statement].domain[..], moved.constraints());
    let context = Polyhedron::new(scop.context.iter().cloned());
    if !prover.is_empty(&context.and([host, moved].concat()))? {
        return Ok(None);
    }
    let mut hull = Vec::new();
    for (ours, theirs) in [(host, moved), (moved, host)] {
        for constraint in ours {
            let relaxed = [constraint.clone(), constraint.clone() + 1];
            for candidate in relaxed {
                if prover.implies(&context.and(theirs.iter().cloned()), &candidate)? {
                    hull.push(candidate);
                    break;
                }
            }
        }
    }
    let is_bounded = (0..place.counters.len()).all(|depth| {
        [false, true].iter().all(|&upper| hull.iter().any(|c| side(c) == Some((depth, upper))))
    });
    let beyond_host = prover.subtract(&[context.and(hull.clone())], host)?;
    if !is_bounded || !prover.subtract(&beyond_host, moved)?.is_empty() {
        return Ok(None);
    }
    simplest(prover, &scop.context, &hull)
}

/// The piece's own instances keep their order, so only pairs with other statements can turn.
fn keeps_order(
    prover: &Prover,
    scop: &Scop,
    piece: StatementId,
    place: &Point,
) -> Result<bool, Error> {
    let own = Point::own(scop, piece);
    for id in scop.statement_ids().filter(|&id| id != piece) {
        let other = prover.any_instance(scop, id, &[]);
        let both = scop.instances(piece).and(other.domain(scop));
        for (ours, theirs) in conflicts(&scop[piece], &scop[id]) {
            let meeting = both.and(prover.overlap(ours, &other.element(theirs)));
            if prover.is_empty(&meeting)? {
                continue;
            }
            for (old, new) in [((&own, &other), (&other, place)), ((&other, &own), (place, &other))]
            {
                for before in orders(scop, old.0, old.1, false) {
                    for after in orders(scop, new.0, new.1, true) {
                        if !prover.is_empty(&meeting.and(before.iter().cloned().chain(after)))? {
                            return Ok(false);
                        }
                    }
                }
            }
        }
    }
    Ok(true)
}

fn conflicts<'a>(a: &'a Statement, b: &'a Statement) -> Vec<(&'a Access, &'a Access)> {
    let from_writes = a.writes().flat_map(|x| b.accesses().map(move |y| (x, y)));
    let from_reads = a.reads().flat_map(|(_, x)| b.writes().map(move |y| (x, y)));
    let mut pairs = Vec::new();
    for pair in from_writes.chain(from_reads).filter(|(x, y)| x.array == y.array) {
        if !pairs.contains(&pair) {
            pairs.push(pair);
        }
    }
    pairs
}

/// Compares the body of `piece` with that of `host` at `place`.
struct Matcher<'a> {
    prover: &'a Prover<'a>,
    region: Polyhedron,
    piece: &'a Statement,
    host: &'a Statement,
    place: &'a Point,
}

impl Matcher<'_> {
    fn same_body(&self, scop: &Scop) -> Result<bool, Error> {
        // For each node of the piece, the nodes of the host that equal it.
        let mut twins: Vec<Vec<ValueId>> = Vec::new();
        for (_, ours) in self.piece.values.iter() {
            let mut equal = Vec::new();
            for (id, theirs) in self.host.values.iter() {
                let mut inputs: Vec<ValueId> = theirs.inputs().collect();
                let mut same = pair_up(&twins, ours.inputs(), &inputs);
                inputs.reverse();
                same |= graph::commutes(&ours.operation) && pair_up(&twins, ours.inputs(), &inputs);
                same &= (ours.ty, ours.fast_math, ours.when.is_some())
                    == (theirs.ty, theirs.fast_math, theirs.when.is_some());
                if same && self.same_operation(&ours.operation, &theirs.operation)? {
                    equal.push(id);
                }
            }
            if equal.is_empty() {
                return Ok(false);
            }
            twins.push(equal);
        }
        for (ours, theirs) in self.piece.stores.iter().zip(&self.host.stores) {
            let inputs: Vec<ValueId> = graph::store_inputs(theirs).collect();
            if !pair_up(&twins, graph::store_inputs(ours), &inputs)
                || !self.same_element(&ours.access, &theirs.access)?
            {
                return Ok(false);
            }
        }
        let calls = |statement: &Statement| graph::errno_calls(scop, &statement.values);
        Ok(pair_up(&twins, calls(self.piece).into_iter(), &calls(self.host)))
    }

    fn same_operation(&self, ours: &Operation, theirs: &Operation) -> Result<bool, Error> {
        match (ours, theirs) {
            (Operation::Read(ours), Operation::Read(theirs)) => self.same_element(ours, theirs),
            (Operation::Index(ours), Operation::Index(theirs)) => {
                self.prover.agree(&self.region, ours, &self.place.evaluate(theirs))
            }
            _ => Ok(ours == theirs),
        }
    }

    /// What the host knows of a computed subscript may hold only in its own domain.
    fn same_element(&self, ours: &Access, theirs: &Access) -> Result<bool, Error> {
        let theirs = self.place.element(theirs);
        let interiors = |access: &Access| {
            let computed = access.subscripts.iter().filter_map(|subscript| match subscript {
                heddle_scop::Subscript::Computed { interior, .. } => Some(interior.clone()),
                _ => None,
            });
            computed.collect::<Vec<_>>()
        };
        Ok(interiors(ours) == interiors(&theirs)
            && self.prover.coincide(&self.region, ours, &theirs)?)
    }
}

fn pair_up(
    twins: &[Vec<ValueId>],
    ours: impl Iterator<Item = ValueId>,
    theirs: &[ValueId],
) -> bool {
    let ours: Vec<ValueId> = ours.collect();
    ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| twins[a.0].contains(b))
}
