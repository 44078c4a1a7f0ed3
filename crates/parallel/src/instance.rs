//! One execution of an access: the bytes that it touches, and what is known of the symbols in them.

use std::collections::{HashMap, HashSet};
use std::iter::successors;

use heddle_isl::Context;
use heddle_lift::{Poly, Symbol};
use heddle_llvm::{Expression, ExpressionKind as Kind, Loop, Opcode, TypeKind, Value};

use crate::body::{Access, Body, is_plain};
use crate::prover::{is_empty, proves};

/// A polynomial beyond these limits becomes a symbol.
const GREATEST_NUMBER: i128 = 1 << 40;
const MOST_TERMS: usize = 24;
const GREATEST_DEGREE: usize = 4;

/// A greater factor may be that of a hash, which is meant to wrap.
const GREATEST_EXACT_FACTOR: i128 = 1 << 20;

/// The bounds of only so many loops around an access are used.
const MOST_LOOPS: usize = 8;

/// How many operations are examined for one access.
const FUEL: usize = 400;

#[derive(Clone)]
pub struct Instance {
    /// The offset of the first byte from the base.
    pub first: Poly,
    pub bytes: Poly,
    /// The iteration of the loop under test, from zero.
    pub iteration: Poly,
    /// None of these is negative.
    pub facts: Vec<Poly>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Meaning {
    Iteration(Loop),
    Signed(Expression),
    Unsigned(Expression),
}

/// The symbols of one loop's accesses. One that is fixed while the loop runs is a multiple of 3.
/// One that varies is 1 more in a first instance, and 2 more in a second.
pub struct Symbols<'a> {
    isl: &'a Context,
    body: &'a Body,
    numbers: HashMap<Meaning, usize>,
    ranges: HashMap<(Expression, Loop), Option<[i64; 2]>>,
    counts: HashMap<Loop, Option<Expression>>,
}

impl Instance {
    /// Another execution of the same access, in the same run of the loop.
    pub fn second(&self) -> Self {
        let renamed = |poly: &Poly| {
            poly.map(|symbol| Symbol::new(symbol.index() + symbol.index() % 3).into())
        };
        Self {
            first: renamed(&self.first),
            bytes: renamed(&self.bytes),
            iteration: renamed(&self.iteration),
            facts: self.facts.iter().map(renamed).collect(),
        }
    }
}

impl<'a> Symbols<'a> {
    pub fn new(isl: &'a Context, body: &'a Body) -> Self {
        Self { isl, body, numbers: HashMap::new(), ranges: HashMap::new(), counts: HashMap::new() }
    }

    pub fn instance(&mut self, access: &Access) -> Option<Instance> {
        let mut reader = Reader {
            symbols: self,
            access,
            facts: Vec::new(),
            described: HashSet::new(),
            maxima: Vec::new(),
            fuel: FUEL,
        };
        let loops: Vec<Loop> =
            successors(Some(access.scope), |inner| inner.parent()).take(MOST_LOOPS).collect();
        loops.into_iter().rev().for_each(|around| reader.bound(around));

        let mut first = reader.low_bits(access.offset);
        for &step in &access.steps {
            first = first + reader.step(step)?;
        }
        let bytes = reader.unsigned(reader.expression(access.bytes));
        let facts = reader.facts;
        let iteration = self.symbol(Meaning::Iteration(self.body.within));
        // Contradictory facts would prove anything. A count of 2^63 or more gives such.
        (!is_empty(self.isl, &facts)).then_some(Instance { first, bytes, iteration, facts })
    }

    fn symbol(&mut self, meaning: Meaning) -> Poly {
        let Body { within, evolution, .. } = *self.body;
        let next = 3 * self.numbers.len();
        let number = self.numbers.entry(meaning).or_insert_with(|| {
            next + usize::from(match meaning {
                Meaning::Iteration(of) => within.contains(of.header()),
                Meaning::Signed(of) | Meaning::Unsigned(of) => !evolution.is_invariant(of, within),
            })
        });
        Symbol::new(*number).into()
    }
}

struct Reader<'s, 'a> {
    symbols: &'s mut Symbols<'a>,
    access: &'s Access,
    facts: Vec<Poly>,
    /// The symbols whose ranges are among the facts.
    described: HashSet<Meaning>,
    /// Symbols that are the greater of two.
    maxima: Vec<(Poly, [Poly; 2])>,
    fuel: usize,
}

impl Reader<'_, '_> {
    fn bound(&mut self, around: Loop) {
        let body = self.symbols.body;
        let iteration = self.symbols.symbol(Meaning::Iteration(around));
        self.facts.push(iteration.clone());
        // A loop that a call may end can have a count too great to be read as signed.
        let count = || is_plain(around).then(|| body.evolution.back_edge_count(around)).flatten();
        let Some(count) = *self.symbols.counts.entry(around).or_insert_with(count) else { return };
        let block = self.access.instruction.block().expect("an instruction is in a block");
        let misses_last = matches!(around.exiting_blocks()[..], [test]
            if test != block && body.analyses.dominators(body.function()).dominates(test, block));
        let room = self.unsigned(count) - iteration - i128::from(misses_last);
        self.facts.push(room);
        self.settle_maxima();
    }

    /// `i < max(0, n)` with `i >= 0` says that `i < n`.
    fn settle_maxima(&mut self) {
        for (maximum, [a, b]) in std::mem::take(&mut self.maxima) {
            for (loser, winner) in [(&a, &b), (&b, &a)] {
                if self.proves(&maximum - loser - 1) {
                    self.facts.push(winner - &maximum);
                }
            }
        }
    }

    /// The bytes that a `getelementptr` adds.
    fn step(&mut self, gep: Value) -> Option<Poly> {
        let layout = self.symbols.body.function().module().data_layout();
        let (mut ty, mut bytes) = (gep.gep_source_type()?, Poly::default());
        layout.fixed_store_bytes(ty)?;
        for (position, index) in gep.operands().skip(1).enumerate() {
            if position > 0 && ty.kind() == TypeKind::Struct {
                let field = usize::try_from(index.as_int()?).ok()?;
                bytes = bytes + i128::from(layout.field_offset(ty, field));
                ty = ty.parts()[field];
            } else {
                ty = if position > 0 { ty.element()? } else { ty };
                let stride = i128::from(layout.stride_bytes(ty));
                bytes = bytes + (index.ty().bits() <= 64).then(|| self.index(index))? * stride;
            }
        }
        is_small(&bytes).then_some(bytes)
    }

    /// A signed part of an address. The access runs, so no `nsw` on the way has overflowed, which
    /// scalar evolution cannot always assume.
    fn index(&mut self, value: Value) -> Poly {
        self.fuel = self.fuel.saturating_sub(1);
        let is_exact = self.fuel > 0 && (value.has_nsw() || value.ty().bits() == 64);
        let mut operand = |index| self.index(value.operand(index));
        let poly = match value.opcode().filter(|_| is_exact) {
            Some(Opcode::SExt) => Some(operand(0)),
            Some(Opcode::Add) => Some(operand(0) + operand(1)),
            Some(Opcode::Sub) => Some(operand(0) - operand(1)),
            Some(Opcode::Mul) => Some(operand(0) * operand(1)),
            _ => None,
        };
        poly.filter(is_small).unwrap_or_else(|| self.signed(self.expression(value)))
    }

    fn expression(&self, value: Value) -> Expression {
        self.symbols.body.evolution.of(value, self.access.scope)
    }

    fn signed(&mut self, of: Expression) -> Poly {
        let half = 1 << (of.ty().bits().min(65) - 1);
        self.exact(of, [-half, half - 1]).unwrap_or_else(|| self.opaque(of))
    }

    fn unsigned(&mut self, of: Expression) -> Poly {
        let greatest = (1 << of.ty().bits().min(65)) - 1;
        self.exact(of, [0, greatest]).unwrap_or_else(|| {
            let symbol = self.symbols.symbol(Meaning::Unsigned(of));
            self.describe(Meaning::Unsigned(of), &symbol, [0, greatest]);
            symbol
        })
    }

    /// The value of `of`, given that it lies between these ends.
    fn exact(&mut self, of: Expression, [least, greatest]: [i128; 2]) -> Option<Poly> {
        let bits = of.ty().bits();
        let poly = (bits <= 64).then(|| self.low_bits(of))?;
        let is_exact = bits == 64 || (self.proves(&poly - least) && self.proves(-&poly + greatest));
        is_exact.then_some(poly)
    }

    /// A polynomial with the same low bits as `of`.
    fn low_bits(&mut self, of: Expression) -> Poly {
        self.fuel = self.fuel.saturating_sub(1);
        let poly = (self.fuel > 0 && of.ty().bits() <= 64).then(|| self.expanded(of)).flatten();
        poly.filter(is_small).unwrap_or_else(|| self.opaque(of))
    }

    fn expanded(&mut self, of: Expression) -> Option<Poly> {
        let operands = of.operands();
        Some(match (of.kind(), &operands[..]) {
            (Kind::Constant, _) => i128::from(of.value()?.as_int()?).into(),
            (Kind::Truncate, &[wide]) => self.low_bits(wide),
            (Kind::SignExtend, &[narrow]) => self.signed(narrow),
            (Kind::ZeroExtend, &[narrow]) => self.unsigned(narrow),
            (Kind::Add, terms) => {
                terms.iter().fold(Poly::default(), |sum, &term| sum + self.low_bits(term))
            }
            (Kind::Mul, factors) => {
                factors.iter().try_fold(Poly::from(1), |product, &factor| {
                    Some(product * self.low_bits(factor)).filter(is_small)
                })?
            }
            (Kind::Recurrence, &[start, step]) => {
                let around =
                    of.recurs_in().filter(|around| around.contains(self.access.scope.header()))?;
                self.low_bits(start)
                    + self.low_bits(step) * self.symbols.symbol(Meaning::Iteration(around))
            }
            (Kind::SMax, &[a, b]) if a.ty().is_int() => self.extreme(of, [a, b], 1)?,
            (Kind::SMin, &[a, b]) if a.ty().is_int() => self.extreme(of, [a, b], -1)?,
            (Kind::UDiv, &[dividend, divisor]) => {
                let divisor = divisor
                    .value()?
                    .as_int()
                    .map(i128::from)
                    .filter(|by| (1..GREATEST_EXACT_FACTOR).contains(by))?;
                let dividend = Some(self.signed(dividend))
                    .filter(|poly| is_size(poly) && self.proves(poly.clone()))?;
                let quotient = self.opaque(of);
                self.facts.push(dividend - &quotient * divisor);
                quotient
            }
            _ => return None,
        })
    }

    /// The greater of two for a `sign` of 1, and the lesser for -1.
    fn extreme(&mut self, of: Expression, operands: [Expression; 2], sign: i128) -> Option<Poly> {
        let [a, b] = operands.map(|operand| self.signed(operand));
        if !is_size(&a) || !is_size(&b) {
            return None;
        }
        for (winner, loser) in [(&a, &b), (&b, &a)] {
            if self.proves((winner - loser) * sign) {
                return Some(winner.clone());
            }
        }
        let symbol = self.opaque(of);
        self.facts.extend([&a, &b].map(|operand| (&symbol - operand) * sign));
        self.maxima.extend((sign > 0).then(|| (symbol.clone(), [a, b])));
        Some(symbol)
    }

    /// The signed value of `of`, as a symbol.
    fn opaque(&mut self, of: Expression) -> Poly {
        let (evolution, scope) = (self.symbols.body.evolution, self.access.scope);
        let symbol = self.symbols.symbol(Meaning::Signed(of));
        let range = self
            .symbols
            .ranges
            .entry((of, scope))
            .or_insert_with(|| evolution.signed_range(of, scope));
        if let Some(ends) = *range {
            self.describe(Meaning::Signed(of), &symbol, ends.map(i128::from));
        }
        symbol
    }

    fn describe(&mut self, meaning: Meaning, symbol: &Poly, [least, greatest]: [i128; 2]) {
        if self.described.insert(meaning) {
            self.facts.extend([symbol - least, -symbol + greatest].into_iter().filter(is_small));
        }
    }

    fn proves(&self, claim: Poly) -> bool {
        proves(self.symbols.isl, &self.facts, &claim)
    }
}

pub fn is_fixed(symbol: &Symbol) -> bool {
    symbol.index().is_multiple_of(3)
}

fn is_small(poly: &Poly) -> bool {
    poly.magnitude() <= GREATEST_NUMBER
        && poly.terms().len() <= MOST_TERMS
        && poly.degree() <= GREATEST_DEGREE
}

fn is_size(poly: &Poly) -> bool {
    poly.degree() <= 1 && poly.without_offset().magnitude() <= GREATEST_EXACT_FACTOR
}
