//! What a walk through a region finds.

use std::collections::HashMap;

use heddle_llvm::{Block, Value};
use indexmap::{IndexMap, IndexSet};

use crate::algebra::{Algebra, Condition, Definition, Poly, Symbol, constraints};

/// The region as a list of events, with the value of every integer and pointer in it.
#[derive(Default)]
pub(crate) struct Trace {
    pub events: Vec<(Event, Place)>,
    pub loops: IndexMap<Symbol, CountedLoop>,
    pub blocks: IndexSet<Block>,
    pub terms: HashMap<Value, Term>,
    pub truths: HashMap<Value, Truth>,
    pub needs: Vec<Need>,
    /// The needs of the values that the model uses, each with a place where it must be met.
    pub committed: IndexSet<(NeedId, Place)>,
    /// What it takes for each phi to follow its closed form.
    pub recurrences: HashMap<Value, (Needs, Place)>,
    /// What the calls that assign Fortran arrays copy.
    pub assignments: HashMap<Value, super::Assignment>,
    /// The cells, by their addresses.
    pub cells: IndexMap<Poly, super::cells::Cell>,
    /// The loads of cells, which must not read memory.
    pub forwarded: IndexSet<Value>,
    /// Whether there are several outermost loops. Cells and phases are for one.
    pub is_sequence: bool,
    /// Whether a loop has an exit that is assumed never to be taken.
    pub has_checks: bool,
    pub first_data_check: Option<DataCheck>,
}

/// An exit that data decides, and that a probe must show is never taken.
#[derive(Clone, Copy)]
pub(crate) struct DataCheck {
    /// After how many events it comes.
    pub position: usize,
    /// What becomes of the nest if no probe can.
    pub refusal: crate::Rejection,
}

/// The instances of a point in the region: those iterations of `loops` that meet `condition`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub loops: Vec<Symbol>,
    pub condition: Condition,
}

#[derive(Clone)]
pub(crate) enum Event {
    Instruction(Value),
    /// A check of data fails.
    Failure,
    /// The phis of a block take their values from these edges.
    Join(Block, Vec<Edge>),
    /// The same for a loop's header, on the way in.
    Enter(Block, Vec<Edge>),
    /// An iteration starts, and the phis of its header have their values.
    Header(Block),
    /// They take the next ones at its end.
    Repeat(Block, Vec<Edge>),
}

#[derive(Clone, Copy)]
pub(crate) struct Edge {
    pub from: Block,
    pub to: Block,
    pub condition: Condition,
}

#[derive(Clone, Default)]
pub(crate) struct CountedLoop {
    /// The counter's first value.
    pub first: Poly,
    /// Its last, once the loop has been walked.
    pub last: Poly,
    /// Affine constraints: the lower bounds, and the upper ones once the loop has been walked.
    pub bounds: Vec<Poly>,
}

/// An integer or pointer. If its needs are met, its bits are the low bits of `poly`.
#[derive(Clone, Default)]
pub(crate) struct Term {
    pub poly: Poly,
    /// Whether `poly` is the very value, read as signed.
    pub is_exact: bool,
    pub needs: Needs,
}

/// A truth value. If its needs are met, it is `condition`.
#[derive(Clone)]
pub(crate) struct Truth {
    pub condition: Condition,
    pub needs: Needs,
}

/// An assumption that counts only if the model uses a value that rests on it, so that data which
/// happens to look like a subscript costs the guard nothing.
#[derive(Clone)]
pub(crate) struct Need {
    pub kind: NeedKind,
    /// Where it arose, and after how many events.
    pub place: Place,
    pub position: usize,
}

#[derive(Clone)]
pub(crate) enum NeedKind {
    /// `claim` holds wherever `under` does.
    Holds { under: Condition, claim: Condition },
    /// A load always gives what the guard loads for `symbol`.
    Hoist { load: Value, symbol: Symbol },
    /// Two invariants are equal, which the model need not know.
    Same(Poly, Poly),
    /// No store changes the table that `load` reads a row from.
    Row { load: Value, address: Poly },
    /// A field of a row table, less the field `minus` bytes further, is `value` in every row.
    Uniform { load: Value, address: Poly, minus: Option<i128>, value: Poly },
    /// The operand of a square root, from before the nest, sets no `errno`.
    NotNegative(Value),
    /// A phi follows its closed form.
    Recurrence(Value),
}

pub(crate) type NeedId = usize;

/// A set of needs.
#[derive(Clone, Default)]
pub(crate) struct Needs(Vec<NeedId>);

impl Needs {
    pub fn of(need: NeedId) -> Self {
        Self(vec![need])
    }

    pub fn and(&self, other: &Needs) -> Needs {
        let mut all = [&self.0[..], &other.0].concat();
        all.sort_unstable();
        all.dedup();
        Self(all)
    }

    pub fn iter(&self) -> impl Iterator<Item = NeedId> + '_ {
        self.0.iter().copied()
    }
}

impl Term {
    pub fn exact(poly: impl Into<Poly>) -> Self {
        Self { poly: poly.into(), is_exact: true, needs: Needs::default() }
    }

    pub fn needing(mut self, needs: &Needs) -> Self {
        self.needs = self.needs.and(needs);
        self
    }
}

impl Place {
    pub const OUTSIDE: Place = Place { loops: Vec::new(), condition: Condition::TRUE };

    pub fn with(&self, condition: Condition) -> Place {
        Place { loops: self.loops.clone(), condition }
    }
}

impl Trace {
    pub fn need(&mut self, kind: NeedKind, place: &Place) -> Needs {
        self.needs.push(Need { kind, place: place.clone(), position: self.events.len() });
        Needs::of(self.needs.len() - 1)
    }

    /// Makes the guard meet `needs` for a use at `place`.
    pub fn commit(&mut self, algebra: &mut Algebra, needs: &Needs, place: &Place) {
        for id in needs.iter() {
            let need = &self.needs[id];
            // A value computed ahead of its use need be right only where it is used.
            let is_claim = matches!(need.kind, NeedKind::Holds { .. });
            let at = if is_claim && place.loops.starts_with(&need.place.loops) {
                place
            } else {
                &need.place
            };
            if !self.committed.insert((id, at.clone())) {
                continue;
            }
            match need.kind {
                NeedKind::Holds { under: Condition::TRUE, claim } => {
                    let hull = algebra.hull(claim).into_iter().filter(|fact| !algebra.varies(fact));
                    algebra.facts.extend(hull.collect::<Vec<_>>());
                }
                NeedKind::Recurrence(phi) => self.commit_recurrence(algebra, phi),
                _ => {}
            }
        }
    }

    pub fn commit_recurrence(&mut self, algebra: &mut Algebra, phi: Value) {
        if let Some((needs, place)) = self.recurrences.get(&phi).cloned() {
            self.commit(algebra, &needs, &place);
        }
    }

    pub fn is_committed(&self, need: NeedId) -> bool {
        self.committed.iter().any(|(id, _)| *id == need)
    }

    /// `poly` as seen from inside `loops`: the counters of other loops have their last values.
    pub fn seen_from(&self, algebra: &mut Algebra, poly: &Poly, loops: &[Symbol]) -> Poly {
        let mut poly = poly.clone();
        while let Some(counter) = self.finished_counter(algebra, std::slice::from_ref(&poly), loops)
        {
            poly = algebra.substitute(&poly, counter, &self.loops[&counter].last);
        }
        poly
    }

    pub fn condition_seen_from(
        &self,
        algebra: &mut Algebra,
        mut condition: Condition,
        loops: &[Symbol],
    ) -> Condition {
        while let Some(counter) =
            self.finished_counter(algebra, &algebra.polys_of(condition), loops)
        {
            condition = algebra.substitute_in(condition, counter, &self.loops[&counter].last);
        }
        condition
    }

    /// `poly` without the choices and minima that are decided at `place`.
    pub fn decided(&self, algebra: &mut Algebra, poly: &Poly, place: &Place) -> Poly {
        poly.map(|symbol| {
            let arm = match algebra.definition(symbol).clone() {
                Definition::Choice(test, yes, no) => {
                    let known = self.known_at(algebra, place);
                    match algebra.simplify(test, &known) {
                        Condition::TRUE => Some(yes),
                        Condition::FALSE => Some(no),
                        _ => None,
                    }
                }
                Definition::Min(a, b) => {
                    let known = self.known_at(algebra, place);
                    let orders = [(&a, &b), (&b, &a)].into_iter();
                    let mut least =
                        orders.filter(|&(it, other)| algebra.proves(&known, &(other - it)));
                    least.next().map(|(it, _)| it.clone())
                }
                _ => None,
            };
            arm.map_or(symbol.into(), |arm| self.decided(algebra, &arm, place))
        })
    }

    /// The bounds of `loops`, as far as they are known.
    pub fn bounds(&self, loops: &[Symbol]) -> Vec<Poly> {
        loops.iter().flat_map(|counter| &self.loops[counter].bounds).cloned().collect()
    }

    /// Constraints that hold at every instance of `place`.
    pub fn known_at(&self, algebra: &mut Algebra, place: &Place) -> Vec<Poly> {
        [self.bounds(&place.loops), algebra.hull(place.condition)].concat()
    }

    /// Convex sets that cover `place`, none of them empty.
    pub fn pieces(&self, algebra: &mut Algebra, place: &Place) -> Vec<Vec<Poly>> {
        let bounds = self.bounds(&place.loops);
        let conditions: IndexSet<Vec<Poly>> = match algebra.paths(place.condition) {
            Some(paths) if paths.len() <= 8 => paths.iter().map(constraints).collect(),
            _ => IndexSet::from([algebra.hull(place.condition)]),
        };
        let pieces = conditions.into_iter().map(|condition| [bounds.clone(), condition].concat());
        pieces.filter(|piece| !algebra.is_empty(piece)).collect()
    }

    /// Early iterations of `loops`, the very first one first, each as the value of every counter.
    pub fn early_iterations(
        &self,
        algebra: &mut Algebra,
        loops: &[Symbol],
    ) -> Vec<Vec<(Symbol, Poly)>> {
        let depth = loops.len();
        let one_later = |by| {
            (0..depth).map(move |late| (0..depth).map(|d| by * i128::from(d == late)).collect())
        };
        let delays = [vec![0; depth]]
            .into_iter()
            .chain(one_later(1))
            .chain([vec![1; depth]])
            .chain(one_later(2));
        let iterations = delays.map(|delays: Vec<i128>| {
            let mut point = Vec::new();
            for (&counter, delay) in loops.iter().zip(delays) {
                point.push((
                    counter,
                    at_point(algebra, &self.loops[&counter].first, &point) + delay,
                ));
            }
            point
        });
        iterations.collect()
    }

    fn finished_counter(
        &self,
        algebra: &Algebra,
        polys: &[Poly],
        open: &[Symbol],
    ) -> Option<Symbol> {
        let mut leaves = polys.iter().flat_map(|poly| algebra.leaves(poly));
        leaves.find(|leaf| algebra.is_counter(*leaf) && !open.contains(leaf))
    }
}

pub(crate) fn at_point(algebra: &mut Algebra, poly: &Poly, point: &[(Symbol, Poly)]) -> Poly {
    point
        .iter()
        .fold(poly.clone(), |poly, (counter, value)| algebra.substitute(&poly, *counter, value))
}

pub(crate) fn condition_at_point(
    algebra: &mut Algebra,
    condition: Condition,
    point: &[(Symbol, Poly)],
) -> Condition {
    point
        .iter()
        .fold(condition, |rest, (counter, value)| algebra.substitute_in(rest, *counter, value))
}
