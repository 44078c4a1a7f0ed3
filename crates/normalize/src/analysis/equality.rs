//! Proves that two values of one statement are equal in all its instances.
//!
//! Equal operations on equal operands are equal, an element keeps its value while nothing writes
//! it, and a read equals what its last write stored. So a proof matches every read of memory
//! with a read or write of that element that has already happened.

use heddle_isl::Error;
use heddle_scop::{Access, Node, Operation, Polyhedron, Scop, StatementId, Store, ValueId, Values};

use super::{Point, Prover, Span};
use crate::graph::{all_stores, commutes, plain_read};
use crate::truths;

/// How many writes a proof may look through, in a row and in all.
const DEEPEST: usize = 10;
const MOST_STEPS: usize = 60;

/// That `left` equals `right`, where `values` extends those of `statement`.
pub struct Claim<'a> {
    pub statement: StatementId,
    pub values: &'a Values,
    pub left: ValueId,
    pub right: ValueId,
}

/// A value at one instance.
#[derive(Clone)]
struct Term<'a> {
    at: Point,
    kind: Kind<'a>,
}

#[derive(Clone, Copy)]
enum Kind<'a> {
    Node(&'a Values, ValueId),
    /// What an element holds as the instance begins.
    Content(&'a Access),
    /// What the element of a conditional store holds after it.
    Update(&'a Values, &'a Store, ValueId),
}

struct Proof<'a> {
    prover: &'a Prover<'a>,
    scop: &'a Scop,
    claim: &'a Claim<'a>,
    steps: usize,
    depth: usize,
}

impl Prover<'_> {
    pub fn proves(&self, scop: &Scop, claim: &Claim) -> Result<bool, Error> {
        let at = Point::own(scop, claim.statement);
        let [left, right] = [claim.left, claim.right]
            .map(|id| Term { at: at.clone(), kind: Kind::Node(claim.values, id) });
        let mut proof = Proof { prover: self, scop, claim, steps: 0, depth: 0 };
        proof.equal(&scop.instances(claim.statement), &left, &right)
    }
}

impl<'a> Term<'a> {
    fn content(&self) -> Option<&'a Access> {
        match self.kind {
            Kind::Node(values, id) => plain_read(values, id)
                .filter(|access| access.computed_subscripts().next().is_none()),
            Kind::Content(access) => Some(access),
            Kind::Update(..) => None,
        }
    }

    /// Its operation, and all that it needs.
    fn parts(&self) -> Option<(Node, Vec<Term<'a>>)> {
        let (node, inputs) = match self.kind {
            Kind::Node(values, id) => {
                (values[id].clone(), values[id].inputs().map(|id| Kind::Node(values, id)).collect())
            }
            Kind::Update(values, store, when) => {
                let arms = [Kind::Node(values, store.value), Kind::Content(&store.access)];
                let (when, [then, otherwise]) = truths::positive(values, when, arms);
                let node = Node::new(Operation::Select, &[], values[store.value].ty);
                (node, vec![Kind::Node(values, when), then, otherwise])
            }
            Kind::Content(_) => return None,
        };
        Some((node, inputs.into_iter().map(|kind| Term { at: self.at.clone(), kind }).collect()))
    }
}

impl<'a> Proof<'a> {
    fn equal(&mut self, region: &Polyhedron, a: &Term<'a>, b: &Term<'a>) -> Result<bool, Error> {
        if let (Kind::Node(left, x), Kind::Node(right, y)) = (a.kind, b.kind)
            && std::ptr::eq(left, right)
            && x == y
            && self.same_instance(region, &a.at, &b.at)?
        {
            return Ok(true);
        }
        let is_temporary = |access: &Access| self.scop[access.array].is_temporary();
        match (a.content(), b.content()) {
            (None, None) => self.equal_operations(region, a, b),
            (Some(_), None) => self.through_writes(region, a, b, false),
            (None, Some(_)) => self.through_writes(region, b, a, false),
            (Some(x), Some(y)) => {
                let (x_temporary, y_temporary) = (is_temporary(x), is_temporary(y));
                if self.holds_by_induction(a, b)
                    || self.unchanged(region, (&a.at, x), (&b.at, y))?
                {
                    return Ok(true);
                }
                let (a, b) = if y_temporary && !x_temporary { (b, a) } else { (a, b) };
                Ok(self.through_writes(region, a, b, true)?
                    || (x_temporary == y_temporary && self.through_writes(region, b, a, false)?))
            }
        }
    }

    /// The claim may be assumed of earlier instances, and every other instance met is earlier.
    fn holds_by_induction(&self, a: &Term, b: &Term) -> bool {
        let claimed =
            [self.claim.left, self.claim.right].map(|id| plain_read(self.claim.values, id));
        a.at == b.at
            && a.at.statement == self.claim.statement
            && a.at != Point::own(self.scop, self.claim.statement)
            && (claimed == [a.content(), b.content()] || claimed == [b.content(), a.content()])
    }

    fn equal_operations(
        &mut self,
        region: &Polyhedron,
        a: &Term<'a>,
        b: &Term<'a>,
    ) -> Result<bool, Error> {
        let (Some((x, left)), Some((y, mut right))) = (a.parts(), b.parts()) else {
            return Ok(false);
        };
        let shape = |node: &Node| (node.ty, node.fast_math, node.when.is_some());
        let same_operation = shape(&x) == shape(&y)
            && left.len() == right.len()
            && match (&x.operation, &y.operation) {
                (Operation::Index(p), Operation::Index(q)) => {
                    self.prover.agree(region, &a.at.evaluate(p), &b.at.evaluate(q))?
                }
                (Operation::Read(p), Operation::Read(q)) => {
                    self.unchanged(region, (&a.at, p), (&b.at, q))?
                }
                (p, q) => p == q,
            };
        if !same_operation {
            return Ok(false);
        }
        if self.all_equal(region, &left, &right)? {
            return Ok(true);
        }
        right.reverse();
        Ok(commutes(&x.operation) && self.spend() && self.all_equal(region, &left, &right)?)
    }

    fn all_equal(
        &mut self,
        region: &Polyhedron,
        left: &[Term<'a>],
        right: &[Term<'a>],
    ) -> Result<bool, Error> {
        // A graph that shares nodes is walked as a tree, so inner nodes draw on the budget too.
        if left.len() > 1 && !self.spend() {
            return Ok(false);
        }
        for (a, b) in left.iter().zip(right) {
            if !self.equal(region, a, b)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Compares `other` with each value that `read` may see. Where nothing has written the
    /// element, `or_other` allows looking through the writes that `other` sees.
    fn through_writes(
        &mut self,
        region: &Polyhedron,
        read: &Term<'a>,
        other: &Term<'a>,
        or_other: bool,
    ) -> Result<bool, Error> {
        let (scop, Some(access)) = (self.scop, read.content()) else { return Ok(false) };
        if self.depth == DEEPEST || !self.spend() {
            return Ok(false);
        }
        let Some(sources) = self.prover.sources(scop, read.at.statement, access)? else {
            return Ok(false);
        };
        for source in sources {
            let source = source.at(self.prover, &read.at);
            let region = region.intersect(&source.region);
            if self.prover.is_empty(&region)? {
                continue;
            }
            self.depth += 1;
            let equal = match source.writer {
                Some(writer) => {
                    let statement = &scop[writer.point.statement];
                    let store = &statement.stores[writer.store];
                    let aliases = statement.writes().filter(|write| write.array == access.array);
                    let kind = match store.when {
                        None => Some(Kind::Node(&statement.values, store.value)),
                        Some(when) => (aliases.count() == 1).then_some(Kind::Update(
                            &statement.values,
                            store,
                            when,
                        )),
                    };
                    match kind {
                        Some(kind) => {
                            self.equal(&region, &Term { at: writer.point, kind }, other)?
                        }
                        None => false,
                    }
                }
                None => or_other && self.unwritten_equals(&region, read, other)?,
            };
            self.depth -= 1;
            if !equal {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn unwritten_equals(
        &mut self,
        region: &Polyhedron,
        read: &Term<'a>,
        other: &Term<'a>,
    ) -> Result<bool, Error> {
        let (Some(x), Some(y)) = (read.content(), other.content()) else { return Ok(false) };
        Ok(self.unchanged(region, (&read.at, x), (&other.at, y))?
            || (!self.scop[x.array].is_temporary()
                && self.through_writes(region, other, read, false)?))
    }

    /// Whether two accesses name one element, and nothing writes it between their instances.
    fn unchanged(
        &self,
        region: &Polyhedron,
        (a, x): (&Point, &Access),
        (b, y): (&Point, &Access),
    ) -> Result<bool, Error> {
        let element = a.element(x);
        if !self.prover.coincide(region, &element, &b.element(y))? {
            return Ok(false);
        }
        for (statement, _, store) in all_stores(self.scop) {
            for (from, to) in [(a, b), (b, a)] {
                let (span, write) = (Span { region, from, to }, (statement, &store.access));
                if self.prover.may_reach(self.scop, &span, &element, write, true)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    fn same_instance(&self, region: &Polyhedron, a: &Point, b: &Point) -> Result<bool, Error> {
        for (x, y) in a.counters.iter().zip(&b.counters) {
            if !self.prover.agree(region, x, y)? {
                return Ok(false);
            }
        }
        Ok(a.statement == b.statement)
    }

    fn spend(&mut self) -> bool {
        self.steps += 1;
        self.steps <= MOST_STEPS
    }
}
