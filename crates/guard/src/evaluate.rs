//! Polynomials and conditions as code. An overflow is a failed test.
//!
//! Each product or multiple of sizes is tested once against a limit far above any array. Then most sums cannot
//! overflow, and need no test of their own.

use std::collections::{HashMap, HashSet};

use heddle_lift::{Algebra, Condition, Definition, Literal, Monomial, Operand, Poly, Symbol};
use heddle_llvm::{Block, Builder, IntPredicate, Opcode, Type, Value};
use heddle_scop::{Affine, Variable};

/// The greatest product of sizes that passes.
const PRODUCT_LIMIT: i64 = 1 << 52;

/// A chain of blocks, each of which may end in a failed test.
pub(crate) struct Guard<'a> {
    pub algebra: &'a Algebra<'a>,
    pub builder: Builder,
    /// The instances of the nest, once the thresholds have counted them.
    pub work: Option<Value>,
    /// Where a test that fails leads.
    pub on_failure: Block,
    /// The conjunction of the tests since the last branch.
    pending: Option<Value>,
    symbols: HashMap<Symbol, Value>,
    polys: HashMap<Poly, Value>,
    conditions: HashMap<Condition, Value>,
    /// Bounds on the absolute values of integers, which hold if all tests so far pass.
    magnitudes: HashMap<Value, i128>,
}

impl<'a> Guard<'a> {
    pub fn new(algebra: &'a Algebra<'a>, start: Block, on_failure: Block) -> Self {
        Self {
            work: None,
            algebra,
            builder: Builder::at_end(start),
            on_failure,
            pending: None,
            symbols: HashMap::new(),
            polys: HashMap::new(),
            conditions: HashMap::new(),
            magnitudes: HashMap::new(),
        }
    }

    pub fn require(&mut self, test: Value) {
        self.pending = Some(
            self.pending.map_or(test, |so_far| self.builder.binary(Opcode::And, so_far, test)),
        );
    }

    pub fn require_that(&mut self, relation: IntPredicate, left: Value, right: Value) {
        self.require(self.builder.icmp(relation, left, right));
    }

    /// Leaves unless all tests so far have passed. Returns the branch, if there were any.
    pub fn branch(&mut self) -> Option<Value> {
        let (passed, next) = (self.pending.take()?, self.block("heddle.passed"));
        let branch = self.builder.cond_br(passed, next, self.on_failure);
        self.builder.move_to_end(next);
        Some(branch)
    }

    pub fn block(&self, name: &str) -> Block {
        self.on_failure.function().append_block(name)
    }

    pub fn stack_slot(&self, ty: Type) -> Value {
        let first = self.on_failure.function().entry().instructions().next();
        Builder::before(first.expect("a block ends")).alloca(ty)
    }

    pub fn wide(&self) -> Type {
        self.builder.context().int_type(64)
    }

    pub fn constant(&self, number: i64) -> Value {
        self.wide().const_int(number)
    }

    /// `llvm.smin` or one of its kin.
    pub fn extreme(&mut self, name: &str, a: Value, b: Value) -> Value {
        self.among(self.builder.intrinsic(name, &[a.ty()], &[a, b]), [a, b])
    }

    pub fn select(&mut self, test: Value, yes: Value, no: Value) -> Value {
        self.among(self.builder.select(test, yes, no), [yes, no])
    }

    pub fn operand(&mut self, operand: &Operand, ty: Type) -> Value {
        match operand {
            Operand::Value(value) if value.ty() == ty => *value,
            Operand::Value(packed) => self.builder.int_cast(*packed, ty, false),
            Operand::Lane(vector, lane) => self.builder.extract_element(*vector, *lane),
            Operand::Poly(poly) if ty.is_pointer() => self.pointer(poly),
            Operand::Poly(poly) => {
                let wide = self.integer(poly);
                self.builder.int_cast(wide, ty, true)
            }
            Operand::Truth(condition) => self.condition(*condition),
            Operand::Slot(_) | Operand::Rows { .. } => {
                unreachable!("only a call makes room for it")
            }
        }
    }

    pub fn load(&mut self, symbol: Symbol) {
        let Definition::Load(address, ty) = self.algebra.definition(symbol) else {
            unreachable!("only loads are steps")
        };
        let address = self.pointer(address);
        self.branch();
        let value = self.builder.load(*ty, address, 1);
        self.symbols.insert(symbol, self.frozen(value));
    }

    pub fn pointer(&mut self, address: &Poly) -> Value {
        let Some(base) = self.algebra.base(address) else {
            let number = self.integer(address);
            return self.builder.cast(
                Opcode::IntToPtr,
                number,
                self.builder.context().pointer_type(),
            );
        };
        let (base, offset) = (self.symbol(base), self.integer(&(address - base)));
        if offset.is_null() { base } else { self.builder.byte_gep(base, offset) }
    }

    pub fn integer(&mut self, poly: &Poly) -> Value {
        if let Some(&known) = self.polys.get(poly) {
            return known;
        }
        let terms = || poly.terms().map(|(monomial, factor)| (monomial.clone(), factor));
        // Addresses use all their bits, so they are added last.
        let is_address = |(monomial, _): &(Monomial, i128)| {
            self.algebra.base(&Poly::from_iter([(monomial.clone(), 1)])).is_some()
        };
        let value = match terms().find(is_address).or_else(|| terms().next()) {
            None => self.constant(0),
            Some(term) if poly.terms().len() > 1 => {
                let last = Poly::from_iter([term]);
                let (rest, last) = (self.integer(&(poly - &last)), self.integer(&last));
                self.combine(Opcode::Add, rest, last)
            }
            Some((monomial, factor)) => self.term(&monomial, factor),
        };
        let (least, most) = self.algebra.interval(poly);
        self.note_magnitude(value, most.max(-least));
        *self.polys.entry(poly.clone()).or_insert(value)
    }

    fn term(&mut self, monomial: &Monomial, factor: i128) -> Value {
        match monomial.factors() {
            [] => self.number(factor),
            _ if factor != 1 => {
                let product = self.integer(&Poly::from_iter([(monomial.clone(), 1)]));
                if factor != -1 {
                    self.limit(monomial, product);
                }
                let factor = self.number(factor);
                self.combine(Opcode::Mul, product, factor)
            }
            &[only] => {
                let symbol = self.symbol(only);
                self.as_integer(symbol)
            }
            [first, rest @ ..] => {
                let rest = rest.iter().fold(Poly::from(1), |product, &symbol| product * symbol);
                let (first, rest) = (self.integer(&(*first).into()), self.integer(&rest));
                let product = self.combine(Opcode::Mul, first, rest);
                self.limit(monomial, product);
                product
            }
        }
    }

    /// Tests `value`, which is that of `monomial`, unless an address makes it large by right.
    fn limit(&mut self, monomial: &Monomial, value: Value) {
        let may_be_address = monomial.factors().iter().any(|&factor| self.may_be_address(factor));
        if self.magnitude(value) > PRODUCT_LIMIT.into() && !may_be_address {
            let raised = self.builder.binary(Opcode::Add, value, self.constant(PRODUCT_LIMIT));
            self.require_that(IntPredicate::Ule, raised, self.constant(2 * PRODUCT_LIMIT));
            self.note_magnitude(value, PRODUCT_LIMIT.into());
        }
    }

    fn may_be_address(&self, symbol: Symbol) -> bool {
        let (mut open, mut seen) = (vec![symbol], HashSet::new());
        while let Some(symbol) = open.pop() {
            match self.algebra.definition(symbol) {
                Definition::Number(_) => return true,
                Definition::Min(a, b) | Definition::Choice(_, a, b) => {
                    open.extend(a.symbols().chain(b.symbols()).filter(|&part| seen.insert(part)))
                }
                _ if self.algebra.base(&symbol.into()).is_some() => return true,
                _ => {}
            }
        }
        false
    }

    pub fn condition(&mut self, condition: Condition) -> Value {
        if let Some(&known) = self.conditions.get(&condition) {
            return known;
        }
        let value = self.decide(condition);
        *self.conditions.entry(condition).or_insert(value)
    }

    fn decide(&mut self, condition: Condition) -> Value {
        let truth = self.builder.context().int_type(1);
        let Some((literal, yes, no)) = self.algebra.decision(condition) else {
            return truth.const_int((condition == Condition::TRUE).into());
        };
        let test = match literal {
            Literal::AtLeastZero(poly) => match i64::try_from(-poly.offset()) {
                Ok(least) => {
                    let value = self.integer(&poly.without_offset());
                    self.builder.icmp(IntPredicate::Sge, value, self.constant(least))
                }
                Err(_) => {
                    self.integer(&poly.without_offset());
                    truth.const_int((poly.offset() > 0).into())
                }
            },
            Literal::Zero(poly, bits) => {
                let (value, narrow) = (self.integer(poly), self.builder.context().int_type(*bits));
                self.builder.icmp(
                    IntPredicate::Eq,
                    self.builder.int_cast(value, narrow, true),
                    narrow.null(),
                )
            }
            Literal::Data(..) => unreachable!("the guard tests no data"),
        };
        if (yes, no) == (Condition::TRUE, Condition::FALSE) {
            return test;
        }
        let (yes, no) = (self.condition(yes), self.condition(no));
        self.builder.select(test, yes, no)
    }

    pub fn as_integer(&self, value: Value) -> Value {
        match value.ty().is_pointer() {
            true => self.builder.cast(Opcode::PtrToInt, value, self.wide()),
            false => self.builder.int_cast(value, self.wide(), true),
        }
    }

    /// The sum or the product, which must not overflow.
    pub fn combine(&mut self, opcode: Opcode, a: Value, b: Value) -> Value {
        let (operation, magnitude) = match opcode {
            Opcode::Add => ("sadd", self.magnitude(a) + self.magnitude(b)),
            _ => ("smul", self.magnitude(a) * self.magnitude(b)),
        };
        if magnitude <= i64::MAX.into() {
            let result = self.builder.binary(opcode, a, b);
            self.note_magnitude(result, magnitude);
            return result;
        }
        let both =
            self.builder.intrinsic(&format!("llvm.{operation}.with.overflow"), &[a.ty()], &[a, b]);
        self.require(self.builder.not(self.builder.extract_value(both, 1)));
        self.builder.extract_value(both, 0)
    }

    fn magnitude(&self, value: Value) -> i128 {
        let known = self.magnitudes.get(&value).copied().unwrap_or(1 << 63);
        value.as_int().map_or(known, |constant| constant.unsigned_abs().into())
    }

    fn note_magnitude(&mut self, value: Value, at_most: i128) {
        self.magnitudes.insert(value, at_most.min(self.magnitude(value)));
    }

    /// Notes that `value` is one of `candidates`, and returns it.
    fn among(&mut self, value: Value, candidates: [Value; 2]) -> Value {
        self.note_magnitude(
            value,
            self.magnitude(candidates[0]).max(self.magnitude(candidates[1])),
        );
        value
    }

    fn number(&mut self, number: i128) -> Value {
        if i64::try_from(number).is_err() {
            self.require(self.builder.context().int_type(1).null());
        }
        self.constant(number as i64)
    }

    /// A pointer, or an integer of any width.
    fn symbol(&mut self, symbol: Symbol) -> Value {
        if let Some(&known) = self.symbols.get(&symbol) {
            return known;
        }
        let value = match self.algebra.definition(symbol) {
            Definition::Outer(global) if global.is_thread_local() => {
                self.builder.intrinsic("llvm.threadlocal.address", &[global.ty()], &[*global])
            }
            Definition::Outer(value) => self.frozen(*value),
            Definition::Number(pointer) => self.integer(&(*pointer).into()),
            Definition::Pointer(number) => self.pointer(&(*number).into()),
            Definition::Min(a, b) => {
                let (a, b) = (self.integer(a), self.integer(b));
                self.extreme("llvm.smin", a, b)
            }
            Definition::Quotient(a, b) => self.divide(a, b).0,
            Definition::Remainder(a, b) => self.divide(a, b).1,
            Definition::Choice(test, yes, no) => {
                let are_pointers = self.algebra.base(yes).and(self.algebra.base(no)).is_some();
                let [yes, no] = [yes, no]
                    .map(|arm| if are_pointers { self.pointer(arm) } else { self.integer(arm) });
                let test = self.condition(*test);
                self.select(test, yes, no)
            }
            Definition::Bits(opcode, ty, a, b) => {
                let [a, b] = [a, b].map(|it| self.operand(&Operand::Poly(it.clone()), *ty));
                self.builder.freeze(self.builder.binary(*opcode, a, b))
            }
            other => unreachable!("the guard cannot compute {other:?}"),
        };
        *self.symbols.entry(symbol).or_insert(value)
    }

    /// The quotient, rounded down, and the remainder. Some test fails if the divisor is
    /// not positive.
    fn divide(&mut self, dividend: &Poly, divisor: &Poly) -> (Value, Value) {
        let (dividend, divisor) = (self.integer(dividend), self.integer(divisor));
        if let Some(power) = divisor.as_int().filter(|constant| constant.count_ones() == 1) {
            let (shift, mask) = (self.constant(power.ilog2().into()), self.constant(power - 1));
            return (
                self.builder.binary(Opcode::AShr, dividend, shift),
                self.builder.binary(Opcode::And, dividend, mask),
            );
        }
        let divisor = self.extreme("llvm.smax", divisor, self.constant(1));
        let (builder, zero) = (&self.builder, self.constant(0));
        let [quotient, remainder] =
            [Opcode::SDiv, Opcode::SRem].map(|opcode| builder.binary(opcode, dividend, divisor));
        let is_negative = builder.icmp(IntPredicate::Slt, remainder, zero);
        let quotient =
            builder.binary(Opcode::Add, quotient, builder.int_cast(is_negative, self.wide(), true));
        (
            quotient,
            builder.binary(Opcode::Add, remainder, builder.select(is_negative, divisor, zero)),
        )
    }

    fn frozen(&self, value: Value) -> Value {
        let is_defined = value.is_global_variable() || value.opcode() == Some(Opcode::Alloca);
        if is_defined { value } else { self.builder.freeze(value) }
    }
}

/// An affine function of the parameters, whose values are `parameters`.
pub(crate) fn poly_of(function: &Affine, parameters: &[Poly]) -> Poly {
    function.terms().fold(i128::from(function.offset()).into(), |sum: Poly, (variable, factor)| {
        let Variable::Parameter(id) = variable else { unreachable!("a threshold is invariant") };
        sum + &parameters[id.0] * i128::from(factor)
    })
}
