//! Linear questions about polynomials, put to isl with each monomial as one unknown.

use std::collections::{BTreeSet, VecDeque};

use heddle_scop::{Affine, Bound, ParameterId, Polyhedron, Variable};
use indexmap::IndexSet;

use super::{Algebra, Condition, Definition, Extent, Literal, Monomial, Poly};

/// Constraints with greater numbers are not shown to isl, whose answers must fit 64 bits.
pub(crate) const GREATEST_COEFFICIENT: i128 = 1 << 40;
/// isl's numbers grow with each division, which its budget does not count. So it is told the
/// meaning of only the nearest quotients, and proves less.
const MOST_QUOTIENTS: usize = 8;

impl Algebra<'_> {
    /// Whether no point satisfies the facts and all of `constraints`.
    pub(crate) fn is_empty(&mut self, constraints: &[Poly]) -> bool {
        if constraints.iter().any(|constraint| self.interval(constraint).1 < 0) {
            return true;
        }
        let system = self.with_background(constraints, &Poly::default());
        if let Some(&known) = self.emptiness.get(&system) {
            return known;
        }
        let answer = self.polyhedron(&system, &mut IndexSet::new()).is_empty(self.isl);
        self.gave_up |= answer.is_err();
        *self.emptiness.entry(system).or_insert(answer.unwrap_or(false))
    }

    /// Whether `claim >= 0` wherever the facts and `known` hold.
    pub(crate) fn proves(&mut self, known: &[Poly], claim: &Poly) -> bool {
        if self.interval(claim).0 >= 0 || known.contains(claim) || self.facts.contains(claim) {
            return true;
        }
        if claim.degree() == 0 {
            return false;
        }
        if claim.degree() > 1 && claim.terms().all(|(_, coefficient)| coefficient > 0) {
            return claim.symbols().all(|factor| self.proves(known, &factor.into()));
        }
        self.is_empty(&[known, &[claim.negated_constraint()]].concat())
    }

    /// The same condition, without the tests that `known` and earlier tests decide.
    pub(crate) fn simplify(&mut self, condition: Condition, known: &[Poly]) -> Condition {
        if self.paths(condition).is_none() {
            return condition;
        }
        let mut simple = self.prune(condition, &mut known.to_vec());
        // In `j >= 0 && j >= 1` the first test decides nothing, and still the second is enough.
        let literals: IndexSet<Literal> = self.literals_of(simple).into_iter().cloned().collect();
        for literal in literals.iter().filter(|_| literals.len() > 1) {
            for holds in [true, false] {
                let shorter = self.given(simple, literal, holds);
                let opposite = self.not(shorter);
                let differs = self.if_else(simple, opposite, shorter);
                if shorter != simple && self.is_impossible(differs, known) {
                    simple = shorter;
                }
            }
        }
        simple
    }

    /// Whether `condition` holds nowhere that `known` does.
    pub(crate) fn is_impossible(&mut self, condition: Condition, known: &[Poly]) -> bool {
        self.paths(condition).is_some_and(|paths| {
            paths.iter().all(|path| self.is_empty(&[known, &super::constraints(path)].concat()))
        })
    }

    /// The constraints that hold wherever `condition` does, by its form alone.
    pub(crate) fn hull(&mut self, condition: Condition) -> Vec<Poly> {
        let mut hull = IndexSet::new();
        for poly in self.polys_of(condition) {
            let literal = self.literal(Literal::AtLeastZero(poly.clone()));
            if self.and_not(condition, literal) == Condition::FALSE {
                hull.insert(poly);
            } else if self.and(condition, literal) == Condition::FALSE {
                hull.insert(poly.negated_constraint());
            }
        }
        hull.into_iter().rev().collect()
    }

    /// Invariant bounds on `linear` over the points of `domain`, which must have some.
    pub(super) fn range(&mut self, domain: &[Poly], linear: &Poly) -> Option<Extent> {
        let key = (self.with_background(domain, linear), linear.clone());
        if let Some(known) = self.ranges.get(&key) {
            return known.clone();
        }
        let mut unknowns = IndexSet::new();
        let polyhedron = self.polyhedron(&key.0, &mut unknowns);
        let function = self.affine(linear, &mut unknowns)?;
        let range = polyhedron.range(self.isl, &function, 0);
        self.gave_up |= range.is_err();
        let range = range.ok()?;
        let mut tightest = |bounds: &[Bound], sign: i128| {
            let mut bounds: Vec<Poly> = (bounds.iter())
                .map(|bound| {
                    let numerator = to_poly(&bound.numerator, &unknowns) * sign;
                    self.quotient(&numerator, &i128::from(bound.divisor).into())
                })
                .collect();
            let first = bounds.pop()?;
            Some(bounds.into_iter().fold(first, |a, b| self.min(a, b)) * sign)
        };
        let extent = tightest(&range.lower, -1).zip(tightest(&range.upper, 1));
        let extent = extent.map(|(least, most)| Extent { least, most });
        self.ranges.entry(key).or_insert(extent).clone()
    }

    /// Whether isl can take `poly` as it is, with each varying symbol as an unknown.
    pub(crate) fn is_linear(&self, poly: &Poly) -> bool {
        let is_plain = |factors: &[super::Symbol]| {
            factors.len() == 1 || !factors.iter().any(|&s| self.symbol_varies(s))
        };
        poly.magnitude() <= GREATEST_COEFFICIENT
            && poly.terms().all(|(monomial, _)| is_plain(monomial.factors()))
    }

    /// Invariant constraints that hold wherever some point satisfies all of `constraints`.
    pub(crate) fn shadow(&mut self, constraints: &[Poly]) -> Option<Vec<Poly>> {
        let mut unknowns = IndexSet::new();
        let polyhedron =
            self.polyhedron(&self.with_background(constraints, &Poly::default()), &mut unknowns);
        let shadow = polyhedron.eliminate(self.isl, |_| true);
        self.gave_up |= shadow.is_err();
        let mut shadow: Vec<Poly> =
            shadow.ok()?.constraints().iter().map(|c| to_poly(c, &unknowns)).collect();
        shadow.retain(|constraint| !self.proves(&[], constraint));
        Some(shadow)
    }

    /// Whether `symbol` is one of two things, and the facts tell which.
    pub(crate) fn is_decided(&mut self, symbol: super::Symbol) -> bool {
        match self.definition(symbol).clone() {
            Definition::Min(a, b) => self.proves(&[], &(&a - &b)) || self.proves(&[], &(b - a)),
            Definition::Choice(test, ..) => {
                matches!(self.simplify(test, &[]), Condition::TRUE | Condition::FALSE)
            }
            _ => false,
        }
    }

    /// The facts and definitions that bear on `subjects`.
    pub(crate) fn background(&self, subjects: &[Poly]) -> BTreeSet<Poly> {
        subjects.iter().flat_map(|subject| self.with_background(&[], subject)).collect()
    }

    fn prune(&mut self, condition: Condition, known: &mut Vec<Poly>) -> Condition {
        let Some((literal, yes, no)) = self.decision(condition) else { return condition };
        let literal = literal.clone();
        let mut arms = [yes, no];
        if let Literal::AtLeastZero(poly) = &literal {
            let sides = [poly.clone(), poly.negated_constraint()];
            if let Some(side) = sides.iter().position(|side| self.proves(known, side)) {
                return self.prune(arms[side], known);
            }
            for (arm, side) in arms.iter_mut().zip(sides) {
                known.push(side);
                *arm = self.prune(*arm, known);
                known.pop();
            }
        } else {
            arms = arms.map(|arm| self.prune(arm, known));
        }
        let test = self.literal(literal);
        self.if_else(test, arms[0], arms[1])
    }

    /// `constraints`, with the facts and definitions that bear on them or on `subject`.
    fn with_background(&self, constraints: &[Poly], subject: &Poly) -> Vec<Poly> {
        let mut system: BTreeSet<Poly> = constraints.iter().cloned().collect();
        let monomials = |poly: &Poly| -> Vec<Monomial> {
            let varying = poly.terms().filter(|(monomial, _)| !monomial.factors().is_empty());
            varying.map(|(monomial, _)| monomial.clone()).collect()
        };
        let mut open: VecDeque<Monomial> =
            constraints.iter().chain([subject]).flat_map(monomials).collect();
        let (mut seen, mut quotients) = (BTreeSet::new(), 0);
        while let Some(monomial) = open.pop_front() {
            if !seen.insert(monomial.clone()) {
                continue;
            }
            let is_quotient = matches!(monomial.factors(),
                &[only] if matches!(self.definition(only), Definition::Quotient(..)));
            quotients += usize::from(is_quotient);
            let axioms = if is_quotient && quotients > MOST_QUOTIENTS {
                vec![]
            } else {
                self.axioms(&monomial)
            };
            self.visits.count_facts(self.facts.len());
            let mentions = |fact: &&Poly| fact.terms().any(|(found, _)| *found == monomial);
            let facts = self.facts.iter().filter(mentions).cloned();
            for related in facts.chain(axioms) {
                let more = monomials(&related);
                if system.insert(related) {
                    open.extend(more);
                }
            }
        }
        system.into_iter().filter(|poly| poly.magnitude() <= GREATEST_COEFFICIENT).collect()
    }

    fn axioms(&self, monomial: &Monomial) -> Vec<Poly> {
        let &[symbol] = monomial.factors() else { return Vec::new() };
        let this = Poly::from(symbol);
        let mut axioms = match self.definition(symbol) {
            Definition::Min(a, b) => vec![a - &this, b - &this],
            Definition::Remainder(_, divisor) => vec![divisor - &this - 1],
            Definition::Quotient(dividend, divisor) if divisor.degree() == 0 => {
                let rest = dividend - divisor * &this;
                vec![divisor - &rest - 1, rest]
            }
            _ => Vec::new(),
        };
        // The limits of 32 and 64 bits would only clutter every bound.
        let (least, most) = self.interval(&this);
        axioms.extend((least >= -(1 << 16)).then(|| &this - least));
        axioms.extend((most <= 1 << 16).then(|| -&this + most));
        axioms
    }

    fn polyhedron(&self, system: &[Poly], unknowns: &mut IndexSet<Monomial>) -> Polyhedron {
        Polyhedron::new(system.iter().filter_map(|poly| self.affine(poly, unknowns)))
    }

    fn affine(&self, poly: &Poly, unknowns: &mut IndexSet<Monomial>) -> Option<Affine> {
        let mut affine = Affine::constant(poly.offset().try_into().ok()?);
        for (monomial, coefficient) in poly.without_offset().terms() {
            let index = unknowns.insert_full(monomial.clone()).0;
            let unknown = match monomial.factors().iter().any(|&s| self.symbol_varies(s)) {
                true => Affine::counter(index),
                false => Affine::parameter(ParameterId(index)),
            };
            affine = affine + unknown * coefficient.try_into().ok()?;
        }
        Some(affine)
    }
}

fn to_poly(affine: &Affine, unknowns: &IndexSet<Monomial>) -> Poly {
    let terms = affine.terms().map(|(variable, coefficient)| {
        let (Variable::Counter(index) | Variable::Parameter(ParameterId(index))) = variable;
        (unknowns[index].clone(), coefficient.into())
    });
    terms.collect::<Poly>() + i128::from(affine.offset())
}
