//! The values that are known before the first iteration, and tests of them.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;
use heddle_llvm::{Block, Builder, IntPredicate, Opcode, Type, Value};

use crate::analysis::{Atom, Body, LevelId, Limit, Poly};

/// The most iterations that one call runs in lanes, and that an inner counter may reach. It keeps
/// most products in the guard from overflowing.
const MOST_ITERATIONS: i64 = 1 << 31;

/// Copies the iteration's entry block to where its builder is, as far as it is asked for.
pub struct Prologue<'a> {
    pub body: &'a Body,
    pub builder: Builder,
    values: RefCell<HashMap<Value, Value>>,
    atoms: RefCell<HashMap<Atom, Value>>,
    /// Whether all tests so far have passed.
    passed: Cell<Value>,
}

/// The iterations that may run in lanes.
pub struct Count {
    pub iterations: Value,
    /// The iterations of the whole loop if it is sure to end at its latch, and else -1.
    pub total: Value,
}

impl<'a> Prologue<'a> {
    /// `inputs` are the values of the iteration's inputs.
    pub fn new(body: &'a Body, builder: Builder, inputs: &[Value]) -> Self {
        let values = body.iteration.function().parameters().into_iter().zip(inputs.iter().copied());
        let passed = Cell::new(builder.context().int_type(1).const_bits(1));
        Self {
            body,
            builder,
            values: RefCell::new(values.collect()),
            atoms: RefCell::default(),
            passed,
        }
    }

    /// Computes everything now, so that later blocks may ask for it.
    pub fn complete(&self) {
        let (iteration, counters) = (&self.body.iteration, &self.body.counters);
        let entry = iteration.function().entry().instructions();
        entry
            .filter(|&it| it.next().is_some() && !iteration.is_marker(it))
            .for_each(|it| _ = self.value(it));
        for (&value, number) in self.body.atoms.iter().zip(0..) {
            if iteration.is_invariant(value) || value.opcode() == Some(Opcode::Alloca) {
                self.atom(Atom::Invariant(number));
            }
        }
        for level in self.body.control.inner_levels() {
            if let Some(trips) = counters.0[level.0]
                .as_ref()
                .filter(|it| it.last.as_atom() == Some(Atom::Last(level)))
            {
                let (last, is_exact) = self.first_failure(&trips.limit);
                self.require(is_exact);
                self.set_last(level, last);
            }
        }
    }

    pub fn value(&self, value: Value) -> Value {
        if let Some(&known) = self.values.borrow().get(&value) {
            return known;
        }
        if !value.is_instruction() {
            return value;
        }
        let copy = copy_with(&self.builder, value, |operand| self.value(operand));
        self.values.borrow_mut().insert(value, copy);
        copy
    }

    /// As an `i64`.
    pub fn atom(&self, atom: Atom) -> Value {
        if let Some(&known) = self.atoms.borrow().get(&atom) {
            return known;
        }
        let Atom::Invariant(number) = atom else { panic!("{atom:?} is not known before the loop") };
        let value = self.builder.freeze(self.value(self.body.atoms[number as usize]));
        let value = widen(&self.builder, value);
        self.atoms.borrow_mut().insert(atom, value);
        value
    }

    pub fn set_last(&self, level: LevelId, last: Value) {
        self.atoms.borrow_mut().insert(Atom::Last(level), last);
    }

    pub fn number(&self, number: i64) -> Value {
        self.wide().const_int(number)
    }

    pub fn wide(&self) -> Type {
        self.builder.context().int_type(64)
    }

    /// Modulo 2^64.
    pub fn wrapping(&self, poly: &Poly) -> Value {
        evaluate(&self.builder, poly, self.wide(), &|atom| self.atom(atom))
    }

    /// In the integers; the tests fail if that overflows.
    pub fn exact(&self, poly: &Poly) -> Value {
        let magnitude = |atom: &Atom| match atom {
            Atom::Invariant(number)
                if (1..=32).contains(&self.body.atoms[*number as usize].ty().bits()) =>
            {
                2f64.powi(31)
            }
            Atom::Last(_) => 2.0 * MOST_ITERATIONS as f64,
            _ => 2f64.powi(63),
        };
        let bounds = poly.terms().map(|(atoms, factor)| {
            atoms.iter().map(magnitude).product::<f64>() * (factor as f64).abs()
        });
        if bounds.sum::<f64>() < 2f64.powi(62) {
            return self.wrapping(poly);
        }
        let terms = poly.terms().map(|(atoms, factor)| {
            let factors = atoms.iter().map(|&atom| self.atom(atom));
            let factors =
                factors.chain((factor != 1 || atoms.is_empty()).then(|| self.number(factor)));
            factors.reduce(|a, b| self.checked("smul", a, b)).expect("a term has a factor")
        });
        terms.reduce(|a, b| self.checked("sadd", a, b)).unwrap_or(self.number(0))
    }

    /// `operation` is `sadd` or `smul`.
    pub fn checked(&self, operation: &str, left: Value, right: Value) -> Value {
        let name = format!("llvm.{operation}.with.overflow");
        let pair = self.builder.intrinsic(&name, &[self.wide()], &[left, right]);
        self.require(self.builder.not(self.builder.extract_value(pair, 1)));
        self.builder.extract_value(pair, 0)
    }

    /// `name` is `smin`, `smax` or `umin`.
    pub fn extreme(&self, name: &str, left: Value, right: Value) -> Value {
        match (left.as_int().zip(right.as_int()), name) {
            (Some((a, b)), "smin") => self.number(a.min(b)),
            (Some((a, b)), "smax") => self.number(a.max(b)),
            _ => self.builder.intrinsic(&format!("llvm.{name}"), &[self.wide()], &[left, right]),
        }
    }

    pub fn require(&self, condition: Value) {
        self.passed.set(self.builder.binary(Opcode::And, self.passed.get(), condition));
    }

    pub fn require_that(&self, predicate: IntPredicate, left: Value, right: Value) {
        self.require(self.builder.icmp(predicate, left, right));
    }

    /// Goes to `failed` unless all tests have passed.
    pub fn branch(&self, failed: Block) -> Value {
        let passed = self.passed.replace(self.builder.context().int_type(1).const_bits(1));
        let next = failed.function().append_block("");
        let branch = self.builder.cond_br(passed, next, failed);
        self.builder.move_to_end(next);
        branch
    }

    /// The iteration in which a test first fails, and whether it is sure to fail there.
    fn first_failure(&self, limit: &Limit) -> (Value, Value) {
        let (builder, step) = (&self.builder, self.number(limit.step));
        let start = self.exact(&limit.start);
        let most = self.number(MOST_ITERATIONS.saturating_mul(limit.step).min(1 << 62));
        let clamped = self.extreme("smax", self.extreme("smin", start, most), self.number(-1));
        let failure =
            builder.binary(Opcode::UDiv, builder.binary(Opcode::Add, clamped, step), step);
        let is_exact = if limit.is_inequality {
            let reached = builder.binary(
                Opcode::Add,
                builder.binary(Opcode::Mul, failure, step),
                self.number(-1),
            );
            builder.icmp(IntPredicate::Eq, reached, start)
        } else {
            builder.icmp(IntPredicate::Sle, start, most)
        };
        (failure, is_exact)
    }

    /// Asks of one exit that it leaves room for `least` iterations. That turns short loops away
    /// for less than [`count`](Self::count) takes.
    pub fn require_room_for(&self, least: i64) {
        let exits = &self.body.exits;
        let limit = exits.latch.iter().chain(&exits.limits).next().expect("the loop is counted");
        let least = self.number((least - 2).saturating_mul(limit.step));
        self.require_that(IntPredicate::Sge, self.exact(&limit.start), least);
    }

    /// The original always takes over before an exit. Unless the lanes `may_finish`, it also runs
    /// the iteration that ends at the latch.
    pub fn count(&self, may_finish: bool) -> Count {
        let (builder, exits) = (&self.builder, &self.body.exits);
        let mut total = self.number(-1);
        let latch = exits.latch.as_ref().map(|limit| {
            let (failure, is_exact) = self.first_failure(limit);
            if !may_finish {
                return failure;
            }
            total = builder.select(
                is_exact,
                builder.binary(Opcode::Add, failure, self.number(1)),
                total,
            );
            self.extreme("smax", failure, total)
        });
        let limits = exits.limits.iter().map(|limit| self.before_exit(self.first_failure(limit).0));
        let iterations = limits.chain(latch).reduce(|a, b| self.extreme("smin", a, b));
        Count { iterations: iterations.expect("the loop is counted"), total }
    }

    /// The iterations for the lanes, if iteration `exit` leaves the loop midway. The one before it
    /// must then leave its scratch arrays in memory.
    pub fn before_exit(&self, exit: Value) -> Value {
        self.builder.binary(Opcode::Sub, exit, self.number(self.body.has_scratch().into()))
    }
}

/// Inserts a copy of `instruction` whose operands are what `operand` makes of the original's.
pub fn copy_with(builder: &Builder, instruction: Value, operand: impl Fn(Value) -> Value) -> Value {
    let operands: Vec<Value> = instruction.operands().map(operand).collect();
    let copy = builder.copy(instruction);
    operands.into_iter().enumerate().for_each(|(index, it)| copy.set_operand(index, it));
    copy
}

/// An integer or an address, or a vector of them, in 64 bits.
pub fn widen(builder: &Builder, value: Value) -> Value {
    let wide = builder.context().int_type(64);
    let wide = value.ty().lanes().map_or(wide, |lanes| wide.vector(lanes));
    if value.ty().element().unwrap_or(value.ty()).is_pointer() {
        builder.cast(Opcode::PtrToInt, value, wide)
    } else {
        builder.int_cast(value, wide, true)
    }
}

/// The invariant terms come first, so that LLVM can move their sum out of the loops.
pub fn evaluate(builder: &Builder, poly: &Poly, ty: Type, atom: &dyn Fn(Atom) -> Value) -> Value {
    let mut terms: Vec<_> = poly.terms().collect();
    terms.sort_by_key(|(atoms, _)| atoms.iter().filter(|it| !it.is_invariant()).max().copied());
    let terms = terms.into_iter().map(|(atoms, factor)| {
        let mut atoms = atoms.clone();
        atoms.sort_by_key(|it| !it.is_invariant());
        let factor = (factor != 1 || atoms.is_empty()).then(|| ty.const_int(factor));
        let factors = factor.into_iter().chain(atoms.into_iter().map(atom));
        factors.reduce(|a, b| builder.binary(Opcode::Mul, a, b)).expect("a term has a factor")
    });
    terms.reduce(|a, b| builder.binary(Opcode::Add, a, b)).unwrap_or(ty.null())
}

/// The value of an induction that began as `start` and has grown by `amount`, an `i64` or a vector.
pub fn advance(builder: &Builder, start: Value, amount: Value) -> Value {
    if start.ty().is_pointer() {
        return builder.byte_gep(start, amount);
    }
    let start = amount.ty().lanes().map_or(start, |lanes| builder.splat(start, lanes));
    builder.binary(Opcode::Add, start, builder.int_cast(amount, start.ty(), true))
}
