//! Exact integer expressions: polynomials over symbols, each of which has a definition.

mod budget;
mod condition;
mod extent;
mod pointers;
mod poly;
mod prover;
mod squares;
mod substitution;

use std::collections::BTreeSet;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use heddle_llvm::{Opcode, Type, Value};
use indexmap::{IndexMap, IndexSet};
use num_integer::Integer;

pub(crate) use budget::within_budget;
pub(crate) use condition::constraints;
pub use condition::{Condition, Literal};
pub use extent::Extent;
pub(crate) use extent::variable_strides;
pub use poly::{Monomial, Poly, Symbol};
pub(crate) use prover::GREATEST_COEFFICIENT;

/// What a symbol stands for. Integers of the IR are read as signed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Definition {
    /// The counter of a loop, or of one part of a loop that was split.
    Counter(Value, usize),
    /// An integer or pointer from before the nest.
    Outer(Value),
    /// What memory holds at an invariant address before the nest.
    Load(Poly, Type),
    /// The pointer at an address in a row table.
    Row(Poly),
    /// The result of an instruction that depends on data.
    Data(Value),
    /// An invariant pointer as an integer.
    Number(Symbol),
    /// An invariant integer as a pointer.
    Pointer(Symbol),
    /// The buffer, of this many bytes, that stands for all those that a call allocates.
    Allocation(Value, Poly),
    /// The lesser of two.
    Min(Poly, Poly),
    /// The quotient by a positive divisor, rounded down.
    Quotient(Poly, Poly),
    /// The remainder, never negative, of that division.
    Remainder(Poly, Poly),
    /// The first where the condition holds, and otherwise the second.
    Choice(Condition, Poly, Poly),
    /// A logical operation or a shift on two invariants, cut to this type.
    Bits(Opcode, Type, Poly, Poly),
}

/// The least and the greatest value that something can have.
pub(crate) type Interval = (i128, i128);

/// No counter of a nest that passes its guard reaches this.
pub(crate) const COUNTER_LIMIT: i128 = 1 << 48;

#[derive(Clone)]
struct Properties {
    /// The counters, data, loads and outer values that it is made of.
    leaves: BTreeSet<Symbol>,
    varies: bool,
    is_data: bool,
    interval: Interval,
}

/// The symbols and conditions of one region, and what is known of them.
pub struct Algebra<'isl> {
    isl: &'isl heddle_isl::Context,
    symbols: IndexMap<Definition, Properties, RandomState>,
    literals: IndexSet<Literal, RandomState>,
    decisions: IndexSet<condition::Decision, RandomState>,
    combined: HashMap<[Condition; 3], Condition>,
    emptiness: HashMap<Vec<Poly>, bool>,
    ranges: HashMap<(Vec<Poly>, Poly), Option<Extent>>,
    pub(crate) visits: budget::Visits,
    /// Invariant constraints that the guard tests.
    pub(crate) facts: IndexSet<Poly>,
    /// Whether isl failed to answer. That is never read as a proof.
    pub(crate) gave_up: bool,
}

impl<'isl> Algebra<'isl> {
    pub(crate) fn new(isl: &'isl heddle_isl::Context) -> Self {
        Self {
            isl,
            symbols: IndexMap::default(),
            literals: IndexSet::default(),
            decisions: IndexSet::default(),
            combined: HashMap::default(),
            emptiness: HashMap::default(),
            ranges: HashMap::default(),
            visits: budget::Visits::default(),
            facts: IndexSet::new(),
            gave_up: false,
        }
    }

    /// What `symbol` stands for.
    pub fn definition(&self, symbol: Symbol) -> &Definition {
        self.visits.count();
        self.symbols.get_index(symbol.0).expect("a symbol of this algebra").0
    }

    /// The pointer that an address is an offset from, if there is exactly one.
    pub fn base(&self, address: &Poly) -> Option<Symbol> {
        let mut bases = address.symbols().filter(|&symbol| self.is_pointer(symbol));
        let base = bases.next().filter(|&base| address.slope(base) == 1.into())?;
        bases.next().is_none().then_some(base)
    }

    /// The counters, data, loads and outer values that `poly` is made of.
    pub fn leaves(&self, poly: &Poly) -> BTreeSet<Symbol> {
        poly.symbols().flat_map(|symbol| &self.symbols[symbol.0].leaves).copied().collect()
    }

    /// The buffer that `address` lies in and its size, if the guard allocates it.
    pub fn allocation(&self, address: &Poly) -> Option<(Symbol, &Poly)> {
        let base = self.base(address)?;
        if let Definition::Allocation(_, size) = self.definition(base) {
            Some((base, size))
        } else {
            None
        }
    }

    /// The symbols in `poly` that the guard has to load.
    pub(crate) fn loads_in(&self, poly: &Poly) -> Vec<Symbol> {
        let is_load = |leaf: &Symbol| matches!(self.definition(*leaf), Definition::Load(..));
        self.leaves(poly).into_iter().filter(is_load).collect()
    }

    /// Bounds that hold whatever the guard finds.
    pub fn interval(&self, poly: &Poly) -> Interval {
        poly.terms().fold((0, 0), |(low, high): Interval, (monomial, coefficient)| {
            let factors = monomial.factors().iter().map(|symbol| self.symbols[symbol.0].interval);
            let (least, most) = factors.fold((coefficient, coefficient), |(a, b), (c, d)| {
                let corners = [(a, c), (a, d), (b, c), (b, d)];
                let corners = corners.map(|(x, y)| x.saturating_mul(y).clamp(-HUGE, HUGE));
                corners.iter().fold((HUGE, -HUGE), |(low, high), &x| (low.min(x), high.max(x)))
            });
            (low + least, high + most)
        })
    }

    pub(crate) fn symbol(&mut self, definition: Definition) -> Symbol {
        if let Some(index) = self.symbols.get_index_of(&definition) {
            return Symbol(index);
        }
        let symbol = Symbol(self.symbols.len());
        let parts = self.parts(&definition);
        let mut leaves: BTreeSet<_> = parts.iter().flat_map(|part| self.leaves(part)).collect();
        use Definition::{Allocation, Counter, Data, Load, Outer, Row};
        if matches!(
            definition,
            Allocation(..) | Counter(..) | Data(_) | Load(..) | Outer(_) | Row(_)
        ) {
            leaves.insert(symbol);
        }
        let properties = Properties {
            leaves,
            varies: matches!(definition, Counter(..) | Data(_) | Row(_))
                || parts.iter().any(|part| self.varies(part)),
            is_data: matches!(definition, Data(_)) || parts.iter().any(|part| self.is_data(part)),
            interval: self.interval_of(&definition),
        };
        self.symbols.insert(definition, properties);
        symbol
    }

    pub(crate) fn varies(&self, poly: &Poly) -> bool {
        poly.symbols().any(|symbol| self.symbol_varies(symbol))
    }

    pub(crate) fn symbol_varies(&self, symbol: Symbol) -> bool {
        self.symbols[symbol.0].varies
    }

    pub(crate) fn is_data(&self, poly: &Poly) -> bool {
        poly.symbols().any(|symbol| self.symbols[symbol.0].is_data)
    }

    pub(crate) fn is_counter(&self, symbol: Symbol) -> bool {
        matches!(self.definition(symbol), Definition::Counter(..))
    }

    pub(crate) fn is_pointer(&self, symbol: Symbol) -> bool {
        match self.definition(symbol) {
            Definition::Outer(value) | Definition::Data(value) => value.ty().is_pointer(),
            Definition::Load(_, ty) => ty.is_pointer(),
            Definition::Row(_) | Definition::Pointer(_) | Definition::Allocation(..) => true,
            Definition::Choice(_, yes, no) => self.base(yes).and(self.base(no)).is_some(),
            _ => false,
        }
    }

    /// Whether only counters vary in `poly`, and each by a constant factor.
    pub(crate) fn is_affine(&self, poly: &Poly) -> bool {
        poly.terms().all(|(monomial, _)| match monomial.factors() {
            &[only] if self.is_counter(only) => true,
            factors => !factors.iter().any(|&factor| self.symbol_varies(factor)),
        })
    }

    pub(crate) fn invariant_part(&self, poly: &Poly) -> Poly {
        poly.filter(|monomial, _| !monomial.factors().iter().any(|&s| self.symbol_varies(s)))
    }

    /// `poly` as a sum of products of varying symbols, each with an invariant factor.
    pub(crate) fn by_varying(&self, poly: &Poly) -> Vec<(Monomial, Poly)> {
        let mut groups: IndexMap<Monomial, Poly> = IndexMap::new();
        for (monomial, coefficient) in poly.terms() {
            let (varying, fixed): (Vec<_>, Vec<_>) =
                monomial.factors().iter().partition(|&&symbol| self.symbol_varies(symbol));
            let factor = groups.entry(Monomial::new(varying)).or_default();
            *factor = &*factor + Poly::term(Monomial::new(fixed), coefficient);
        }
        groups.into_iter().collect()
    }

    /// The factor of each product of invariants in `poly`.
    pub(crate) fn by_invariant(&self, poly: &Poly) -> Vec<Poly> {
        let mut groups: IndexMap<Monomial, Poly> = IndexMap::new();
        for (varying, factor) in self.by_varying(poly) {
            for (fixed, coefficient) in factor.terms() {
                let sum = groups.entry(fixed.clone()).or_default();
                *sum = &*sum + Poly::term(varying.clone(), coefficient);
            }
        }
        groups.into_values().collect()
    }

    pub(crate) fn min(&mut self, a: Poly, b: Poly) -> Poly {
        let (least, most) = self.interval(&(&b - &a));
        if least >= 0 {
            a
        } else if most <= 0 {
            b
        } else {
            // `min(i + 1, n + 1)` and `min(i, n)` share their symbol.
            let [a, b] = if a.without_offset() < b.without_offset() { [a, b] } else { [b, a] };
            let shift = b.offset();
            self.shifted_min(&a, &b).unwrap_or_else(|| {
                Poly::from(self.symbol(Definition::Min(a - shift, b - shift))) + shift
            })
        }
    }

    /// A varying minimum in terms of an earlier one whose arms are as far apart. Passes write the
    /// start of a band both as `max(i - k, 0)` and as `max(i, k) - k`, and the two must cancel.
    fn shifted_min(&self, a: &Poly, b: &Poly) -> Option<Poly> {
        let gap = Some(a - b).filter(|gap| self.varies(gap))?;
        self.symbols.keys().enumerate().find_map(|(index, definition)| {
            let Definition::Min(first, second) = definition else { return None };
            let (like_a, _) = [(first, second), (second, first)]
                .into_iter()
                .find(|&(like_a, like_b)| like_a - like_b == gap)?;
            Some(a - like_a + Symbol(index))
        })
    }

    pub(crate) fn max(&mut self, a: Poly, b: Poly) -> Poly {
        -self.min(-a, -b)
    }

    pub(crate) fn quotient(&mut self, dividend: &Poly, divisor: &Poly) -> Poly {
        let Some(constant) = divisor.as_constant() else {
            let (whole, rest) = dividend.divide(divisor, |_| true);
            return if rest.is_zero() {
                whole
            } else {
                whole + self.symbol(Definition::Quotient(rest, divisor.clone()))
            };
        };
        let (whole, rest) = split_multiples(dividend, constant);
        let (least, most) = self.interval(&rest);
        if least >= 0 && most < constant {
            return whole;
        }
        let common = rest.without_offset().content().gcd(&constant);
        let (rest, divisor) = (rest.scaled_down(common), Poly::from(constant / common));
        // One symbol serves `(i * i + i) / 2` and `(i * i - i) / 2`.
        if divisor == 2.into() && rest.degree() > 1 {
            let halves = rest.scaled_down(2);
            let odd = rest - &halves * 2;
            return whole + halves + self.symbol(Definition::Quotient(odd, divisor));
        }
        whole + self.symbol(Definition::Quotient(rest, divisor))
    }

    pub(crate) fn remainder(&mut self, dividend: &Poly, divisor: &Poly) -> Poly {
        let rest = match divisor.as_constant() {
            Some(constant) => {
                let (least, most) = self.interval(dividend);
                if least >= 0 && most < constant {
                    return dividend.clone();
                }
                let rest = split_multiples(dividend, constant).1;
                if rest.degree() == 0 {
                    return rest;
                }
                // One symbol serves both parities.
                if constant == 2 && rest.offset() == 1 {
                    return -self.remainder(&(rest - 1), divisor) + 1;
                }
                rest
            }
            None => dividend.divide(divisor, |_| true).1,
        };
        if rest.is_zero() {
            return rest;
        }
        self.symbol(Definition::Remainder(rest, divisor.clone())).into()
    }

    pub(crate) fn choice(&mut self, condition: Condition, yes: Poly, no: Poly) -> Poly {
        match condition {
            _ if yes == no => yes,
            Condition::TRUE => yes,
            Condition::FALSE => no,
            _ if matches!(
                self.decision(condition),
                Some((_, Condition::FALSE, Condition::TRUE))
            ) =>
            {
                let opposite = self.not(condition);
                self.choice(opposite, no, yes)
            }
            _ => match self.base(&yes).filter(|&base| self.base(&no) == Some(base)) {
                Some(base) => self.choice(condition, yes - base, no - base) + base,
                None => self
                    .as_extreme(condition, &yes, &no)
                    .unwrap_or_else(|| self.symbol(Definition::Choice(condition, yes, no)).into()),
            },
        }
    }

    /// `i > k ? i - k : 0` as the maximum that it is, since only an extreme makes a convex bound.
    fn as_extreme(&mut self, condition: Condition, yes: &Poly, no: &Poly) -> Option<Poly> {
        let (Literal::AtLeastZero(test), Condition::TRUE, Condition::FALSE) =
            self.decision(condition)?
        else {
            return None;
        };
        // Where the arms are equal, the test may go either way.
        let favours = |lead: Poly| matches!((lead - test).as_constant(), Some(0 | 1));
        match (favours(yes - no), favours(no - yes)) {
            _ if !self.varies(test) => None,
            (true, _) => Some(self.max(yes.clone(), no.clone())),
            (_, true) => Some(self.min(yes.clone(), no.clone())),
            _ => None,
        }
    }

    /// The condition `poly >= 0`, with varying minima and choices taken apart.
    pub(crate) fn at_least_zero(&mut self, poly: &Poly) -> Condition {
        let (least, most) = self.interval(poly);
        if least >= 0 || most < 0 {
            return Condition::constant(least >= 0);
        }
        if let Some((symbol, test, yes, no)) = self.first_piecewise(poly) {
            let [yes, no] = [yes, no].map(|arm| self.at_least_zero(&poly.replace(symbol, &arm)));
            return match (self.definition(symbol), poly.slope(symbol).as_constant()) {
                (Definition::Min(..), Some(1..)) => self.and(yes, no),
                (Definition::Min(..), Some(_)) => self.or(yes, no),
                _ => self.if_else(test, yes, no),
            };
        }
        if let Some(linear) = self.without_quotient(poly) {
            return self.at_least_zero(&linear);
        }
        let reduced = poly.scaled_down(poly.without_offset().content());
        if reduced.sign() > 0 {
            return self.literal(Literal::AtLeastZero(reduced));
        }
        let opposite = self.literal(Literal::AtLeastZero(reduced.negated_constraint()));
        self.not(opposite)
    }

    /// One where `condition` holds and zero elsewhere, if it only tests the parity of a counter.
    pub(crate) fn parity_in(&self, condition: Condition) -> Option<Poly> {
        let (Literal::AtLeastZero(is_odd), yes, no) = self.decision(condition)? else {
            return None;
        };
        let parity = is_odd + 1;
        let Definition::Remainder(count, modulus) = self.definition(parity.as_symbol()?) else {
            return None;
        };
        let is_parity = *modulus == 2.into() && self.varies(count);
        match (yes, no) {
            (Condition::TRUE, Condition::FALSE) if is_parity => Some(parity),
            (Condition::FALSE, Condition::TRUE) if is_parity => Some(-parity + 1),
            _ => None,
        }
    }

    /// The varying minima and choices in `poly`, nested ones included.
    pub(crate) fn alternatives(&self, poly: &Poly) -> usize {
        let mut open: Vec<Symbol> = poly.symbols().collect();
        let mut found = BTreeSet::new();
        while let Some(symbol) = open.pop() {
            if let Definition::Min(a, b) | Definition::Choice(_, a, b) = self.definition(symbol)
                && self.symbol_varies(symbol)
                && found.insert(symbol)
            {
                open.extend(a.symbols().chain(b.symbols()));
            }
        }
        found.len()
    }

    /// The first varying symbol of `poly` that is one of two things, with its test and its arms.
    pub(crate) fn first_piecewise(
        &mut self,
        poly: &Poly,
    ) -> Option<(Symbol, Condition, Poly, Poly)> {
        let varying: Vec<Symbol> = poly.symbols().filter(|&s| self.symbol_varies(s)).collect();
        varying.into_iter().find_map(|symbol| match self.definition(symbol).clone() {
            Definition::Min(a, b) => Some((symbol, self.at_least_zero(&(&b - &a)), a, b)),
            Definition::Choice(test, yes, no) => Some((symbol, test, yes, no)),
            _ => None,
        })
    }

    /// `floor(x / d) + y >= 0` says that `x + d * y >= 0`, and likewise for a negated quotient.
    fn without_quotient(&self, poly: &Poly) -> Option<Poly> {
        poly.symbols().filter(|&symbol| self.symbol_varies(symbol)).find_map(|symbol| {
            let Definition::Quotient(dividend, divisor) = self.definition(symbol) else {
                return None;
            };
            match poly.slope(symbol).as_constant()? {
                1 => Some((poly - symbol) * divisor + dividend),
                -1 => Some((poly + symbol + 1) * divisor - 1 - dividend),
                _ => None,
            }
        })
    }

    /// The condition that the low `bits` of `poly` are zero.
    pub(crate) fn is_zero(&mut self, poly: &Poly, bits: u32) -> Condition {
        match poly.as_constant() {
            Some(constant) => Condition::constant(constant % (1 << bits) == 0),
            None => self.literal(Literal::Zero(poly * poly.sign(), bits)),
        }
    }

    /// The polynomials that `condition` tests.
    pub fn polys_of(&self, condition: Condition) -> Vec<Poly> {
        let polys = self.literals_of(condition).into_iter().filter_map(|literal| match literal {
            Literal::AtLeastZero(poly) | Literal::Zero(poly, _) => Some(poly.clone()),
            Literal::Data(..) => None,
        });
        polys.collect()
    }

    /// A value that depends on data and that `condition` tests.
    pub(crate) fn data_in(&self, condition: Condition) -> Option<Value> {
        self.literals_of(condition).into_iter().find_map(|literal| match literal {
            Literal::Data(value, _) => Some(*value),
            _ => None,
        })
    }

    pub(crate) fn condition_varies(&self, condition: Condition) -> bool {
        self.data_in(condition).is_some() || self.polys_of(condition).iter().any(|p| self.varies(p))
    }

    fn parts(&self, definition: &Definition) -> Vec<Poly> {
        match definition {
            Definition::Counter(..) | Definition::Outer(_) | Definition::Data(_) => Vec::new(),
            Definition::Load(part, _) | Definition::Row(part) | Definition::Allocation(_, part) => {
                vec![part.clone()]
            }
            Definition::Number(other) | Definition::Pointer(other) => vec![(*other).into()],
            Definition::Min(a, b)
            | Definition::Quotient(a, b)
            | Definition::Remainder(a, b)
            | Definition::Bits(_, _, a, b) => {
                vec![a.clone(), b.clone()]
            }
            Definition::Choice(test, yes, no) => {
                [self.polys_of(*test), vec![yes.clone(), no.clone()]].concat()
            }
        }
    }

    fn interval_of(&self, definition: &Definition) -> Interval {
        match definition {
            Definition::Counter(..) => (-COUNTER_LIMIT, COUNTER_LIMIT),
            Definition::Outer(value) | Definition::Data(value) => signed(width(value.ty())),
            Definition::Load(_, ty) | Definition::Bits(_, ty, ..) => signed(width(*ty)),
            Definition::Row(_)
            | Definition::Number(_)
            | Definition::Pointer(_)
            | Definition::Allocation(..) => signed(64),
            Definition::Min(a, b) => {
                let (a, b) = (self.interval(a), self.interval(b));
                (a.0.min(b.0), a.1.min(b.1))
            }
            Definition::Quotient(dividend, divisor) => {
                let ((least, most), by) =
                    (self.interval(dividend), self.interval(divisor).0.max(1));
                (least.min(0).div_euclid(by), most.max(0) / by)
            }
            Definition::Remainder(_, divisor) => (0, self.interval(divisor).1.max(1) - 1),
            Definition::Choice(_, yes, no) => {
                let (a, b) = (self.interval(yes), self.interval(no));
                (a.0.min(b.0), a.1.max(b.1))
            }
        }
    }
}

/// Where intervals saturate: far past 64 bits, and with room for long sums.
const HUGE: i128 = 1 << 110;

/// The bits of an integer or a pointer.
pub(crate) fn width(ty: Type) -> u32 {
    if ty.is_pointer() { 64 } else { ty.bits() }
}

pub(crate) fn signed(bits: u32) -> Interval {
    (-(1 << (bits - 1)), (1 << (bits - 1)) - 1)
}

/// `poly` as `divisor * whole + rest`, where no term of `rest` is a multiple of `divisor`.
fn split_multiples(poly: &Poly, divisor: i128) -> (Poly, Poly) {
    let whole = poly.filter(|m, k| k % divisor == 0 || m.factors().is_empty()).scaled_down(divisor);
    let rest = poly - &whole * divisor;
    (whole, rest)
}
