//! The values of one group of lanes, and the operations on them.
//!
//! A lane that the source's branches leave out must raise no floating-point flag. So it computes on
//! a quiet NaN, which passes through all arithmetic in silence, and compares and converts zeros.
//! A spare lane of a partial group needs neither: it repeats the first lane.

use std::cell::RefCell;

use foldhash::HashMap;
use heddle_llvm::{Builder, FastMath, IntPredicate, Opcode, Type, Value};

use super::prologue::{Prologue, advance, evaluate, widen};
use super::silence::{Choice, copy_silently};
use crate::analysis::{Atom, Body, Carry, LevelId, Poly};
use crate::calls::{self, Call};

/// The active lanes; none if all are.
pub type Mask = Option<Value>;

pub struct Values<'a> {
    pub prologue: &'a Prologue<'a>,
    pub body: &'a Body,
    pub builder: &'a Builder,
    pub lanes: u32,
    /// The number of the first lane's iteration.
    pub first: Value,
    /// How many lanes have an iteration of their own, if not all do.
    pub live: Option<Value>,
    /// The state that the last group left, for each carried value.
    state: Vec<Value>,
    /// A scalar where all lanes agree, and else a vector.
    known: RefCell<HashMap<Value, Value>>,
    pub counters: RefCell<HashMap<LevelId, Value>>,
    /// The vectors that are NaN outside a mask.
    padded: RefCell<HashMap<Value, Value>>,
}

impl<'a> Values<'a> {
    pub fn new(
        prologue: &'a Prologue<'a>,
        lanes: u32,
        first: Value,
        live: Option<Value>,
        state: Vec<Value>,
    ) -> Self {
        let (known, counters, padded) = Default::default();
        Self {
            prologue,
            body: prologue.body,
            builder: &prologue.builder,
            lanes,
            first,
            live,
            state,
            known,
            counters,
            padded,
        }
    }

    pub fn define(&self, value: Value, result: Value) {
        self.known.borrow_mut().insert(value, result);
    }

    /// A scalar or a vector.
    pub fn get(&self, value: Value) -> Value {
        if let Some(&known) = self.known.borrow().get(&value) {
            return known;
        }
        match self.body.iteration.carried.iter().position(|it| it.parameter == value) {
            Some(index) => self.carried(index),
            None => {
                let is_early = self.body.iteration.is_invariant(value)
                    || value.opcode() == Some(Opcode::Alloca);
                assert!(is_early, "{value} has not been computed");
                self.prologue.value(value)
            }
        }
    }

    pub fn vector(&self, value: Value) -> Value {
        self.spread(self.get(value))
    }

    pub fn spread(&self, value: Value) -> Value {
        if value.ty().lanes().is_some() { value } else { self.builder.splat(value, self.lanes) }
    }

    fn carried(&self, index: usize) -> Value {
        let builder = self.builder;
        match &self.body.carries[index] {
            Carry::Induction(step) => {
                let (start, step) = (
                    self.prologue.value(self.body.iteration.carried[index].start),
                    self.prologue.wrapping(step),
                );
                let first = advance(builder, start, builder.binary(Opcode::Mul, step, self.first));
                advance(
                    builder,
                    first,
                    builder.binary(Opcode::Mul, self.spread(step), self.places(step.ty())),
                )
            }
            Carry::Lagging => {
                let (before, next) =
                    (self.spread(self.state[index]), self.vector(self.body.iteration.next(index)));
                let lanes: Vec<u32> = (0..self.lanes).map(|lane| self.lanes - 1 + lane).collect();
                self.repeat_first(builder.shuffle(before, next, &lanes))
            }
            Carry::Serial => self.state[index],
        }
    }

    /// 0, 1, 2 and so on.
    fn numbers(&self, ty: Type) -> Value {
        Value::const_vector(
            &(0..self.lanes).map(|lane| ty.const_int(lane.into())).collect::<Vec<_>>(),
        )
    }

    /// How far each lane's iteration is from the first.
    pub fn places(&self, ty: Type) -> Value {
        let numbers = self.numbers(ty);
        self.live_lanes()
            .map_or(numbers, |live| self.builder.select(live, numbers, numbers.ty().null()))
    }

    pub fn live_lanes(&self) -> Mask {
        let int = self.builder.context().int_type(32);
        let live = self.spread(self.builder.int_cast(self.live?, int, false));
        Some(self.builder.icmp(IntPredicate::Slt, self.numbers(int), live))
    }

    /// Gives the spare lanes the value of the first.
    pub fn repeat_first(&self, vector: Value) -> Value {
        let first = || self.builder.shuffle(vector, vector, &vec![0; self.lanes as usize]);
        self.live_lanes().map_or(vector, |live| self.builder.select(live, vector, first()))
    }

    pub fn both(&self, first: Mask, second: Mask) -> Mask {
        first.into_iter().chain(second).reduce(|a, b| self.builder.binary(Opcode::And, a, b))
    }

    /// The lanes of `mask` in which `condition` is as `holds` says.
    pub fn restrict(&self, mask: Mask, condition: Value, holds: bool) -> Value {
        let condition = self.spread(self.builder.freeze(condition));
        let condition = if holds { condition } else { self.builder.not(condition) };
        self.both(mask, Some(condition)).unwrap_or(condition)
    }

    pub fn all(&self, mask: Mask) -> Value {
        mask.unwrap_or_else(|| self.builder.context().int_type(1).vector(self.lanes).const_bits(1))
    }

    /// One bit for each lane, in an `i64`.
    pub fn bits(&self, mask: Value) -> Value {
        let bits =
            self.builder.cast(Opcode::BitCast, mask, self.builder.context().int_type(self.lanes));
        self.builder.int_cast(bits, self.prologue.wide(), false)
    }

    pub fn any(&self, mask: Value) -> Value {
        self.builder.icmp(IntPredicate::Ne, self.bits(mask), self.prologue.number(0))
    }

    /// A polynomial for the first lane, or with `lanes` for all of them.
    pub fn evaluate(&self, poly: &Poly, in_lanes: bool) -> Value {
        let (builder, wide) = (self.builder, self.prologue.wide());
        evaluate(builder, poly, if in_lanes { wide.vector(self.lanes) } else { wide }, &|atom| {
            let value = match atom {
                Atom::LANE if in_lanes => {
                    builder.binary(Opcode::Add, self.spread(self.first), self.places(wide))
                }
                Atom::LANE => self.first,
                Atom::Counter(level) => self.counters.borrow()[&level],
                Atom::Opaque(number) => widen(builder, self.get(self.body.atoms[number as usize])),
                _ => self.prologue.atom(atom),
            };
            if in_lanes { self.spread(value) } else { value }
        })
    }

    /// The same in lanes, but as narrow as it comes.
    pub fn index(&self, poly: &Poly) -> Value {
        match poly.as_atom() {
            Some(Atom::Opaque(number)) if self.body.atoms[number as usize].ty().bits() >= 8 => {
                self.vector(self.body.atoms[number as usize])
            }
            _ => self.evaluate(poly, true),
        }
    }

    /// What a lane outside the mask holds.
    pub fn padding(&self, ty: Type) -> Value {
        padding(ty.vector(self.lanes))
    }

    pub fn note_padded(&self, vector: Value, mask: Mask) {
        self.padded.borrow_mut().extend(mask.map(|mask| (vector, mask)));
    }

    /// `value` with zeros in place of its padding, for code that LLVM may run ahead of its test.
    pub fn unpadded(&self, value: Value) -> Value {
        let result = self.get(value);
        let mask = self.padded.borrow().get(&result).copied().filter(|_| value.ty().is_float());
        mask.map_or(result, |mask| self.blend(mask, result, result.ty().null()))
    }

    fn is_padded(&self, vector: Value, mask: Mask) -> bool {
        mask.is_none() || self.padded.borrow().get(&vector).copied() == mask
    }

    /// The operands of arithmetic, of which one is NaN outside the mask.
    fn padded_operands(&self, operands: &[Value], mask: Mask) -> Vec<Value> {
        let mut vectors: Vec<Value> = operands.iter().map(|&it| self.vector(it)).collect();
        if let Some(mask) = mask.filter(|_| !vectors.iter().any(|&it| self.is_padded(it, mask))) {
            let index = operands.iter().position(|&it| self.body.shapes.varies(it)).unwrap_or(0);
            vectors[index] = self.blend(mask, vectors[index], self.padding(operands[index].ty()));
        }
        vectors
    }

    /// `operand`, with `number` outside the mask.
    fn filled(&self, operand: Value, mask: Mask, number: u64) -> Value {
        let vector = self.vector(operand);
        let is_harmless =
            operand.as_bits().is_some() && (number == 0 || operand.as_int() > Some(0));
        let mask = mask.filter(|_| !is_harmless);
        mask.map_or(vector, |mask| self.blend(mask, vector, vector.ty().const_bits(number)))
    }

    /// `vector`, with `filler` outside the mask. LLVM takes floating-point exceptions to be
    /// unobservable, so a fence keeps the optimizer of a link from undoing that.
    fn blend(&self, mask: Value, vector: Value, filler: Value) -> Value {
        let blended = self.builder.select(mask, vector, filler);
        match vector.ty().element().is_some_and(Type::is_float) {
            true => heddle_emit::opaque(self.builder, blended),
            false => blended,
        }
    }

    /// Any instruction but a phi, an access, or a call that is made for each lane.
    pub fn compute(&self, instruction: Value, mask: Mask) -> Value {
        use Opcode::*;
        let builder = self.builder;
        let is_known = |it: Value| {
            self.known.borrow().contains_key(&it) || self.body.iteration.is_invariant(it)
        };
        // A choice in the serial part may yet come out otherwise than a trial found.
        let choice = Choice::after(instruction)
            .filter(|it| !self.body.order.is_serial(it.select) && is_known(it.condition));
        if !self.body.shapes.varies(instruction) {
            let choice = choice.filter(|it| !self.body.shapes.varies(it.condition));
            return copy_silently(builder, instruction, choice, |operand| self.get(operand));
        }
        let mask = choice.map(|it| self.restrict(mask, self.get(it.condition), it.holds)).or(mask);
        let (opcode, ty) = (
            instruction.opcode().expect("it is an instruction"),
            instruction.ty().vector(self.lanes),
        );
        let operands: Vec<Value> = instruction.operands().collect();
        let [vector, zeroed] = [None, mask]
            .map(|mask| move |index: usize| self.filled(instruction.operand(index), mask, 0));
        let result = match opcode {
            FAdd | FSub | FMul | FDiv | FRem | FPExt | FPTrunc => {
                let result = match self.padded_operands(&operands, mask)[..] {
                    // LLVM would turn `x / (y < 1 ? 1 : y)` into a choice between `x` and `x / y`.
                    [left, right] if opcode == FDiv && right.opcode() == Some(Select) => {
                        builder.binary(opcode, left, heddle_emit::opaque(builder, right))
                    }
                    [left, right] => builder.binary(opcode, left, right),
                    ref only => builder.cast(opcode, only[0], ty),
                };
                self.note_padded(result, mask);
                result
            }
            FNeg => self.keeping_padding(vector(0), builder.fneg(vector(0)), mask),
            FCmp => builder.fcmp(
                instruction.float_predicate().expect("it compares"),
                zeroed(0),
                zeroed(1),
            ),
            ICmp => builder.icmp(
                instruction.int_predicate().expect("it compares"),
                vector(0),
                vector(1),
            ),
            FPToSI | FPToUI | SIToFP | UIToFP => builder.cast(opcode, zeroed(0), ty),
            Trunc | ZExt | SExt | PtrToInt | PtrToAddr | IntToPtr | BitCast => {
                builder.cast(opcode, vector(0), ty)
            }
            SDiv | UDiv | SRem | URem => {
                builder.binary(opcode, vector(0), self.filled(operands[1], mask, 1))
            }
            Select => builder.select(self.get(operands[0]), vector(1), vector(2)),
            Freeze => builder.freeze(vector(0)),
            GetElementPtr => {
                let indices: Vec<Value> = operands[1..].iter().map(|&it| self.get(it)).collect();
                builder.gep(instruction.gep_source_type().expect("it is one"), vector(0), &indices)
            }
            Opcode::Call => self.elementwise(instruction, mask),
            _ => builder.binary(opcode, vector(0), vector(1)),
        };
        // The other flags could let the vector code round otherwise than the scalar code does.
        result.with_fast_math(FastMath(instruction.fast_math().0 & FastMath::CONTRACT.0))
    }

    fn keeping_padding(&self, operand: Value, result: Value, mask: Mask) -> Value {
        self.note_padded(result, mask.filter(|_| self.is_padded(operand, mask)));
        result
    }

    fn elementwise(&self, call: Value, mask: Mask) -> Value {
        let name = match Call::of(call) {
            Call::Elementwise(name) => name,
            _ => "llvm.sqrt".to_owned(),
        };
        let (arguments, ty) = (call.arguments(), call.ty().vector(self.lanes));
        let [vectors, zeroed] = [None, mask].map(|mask| {
            let arguments = &arguments;
            move || arguments.iter().map(|&it| self.filled(it, mask, 0)).collect::<Vec<_>>()
        });
        let build = |overloads: &[Type], arguments: &[Value]| {
            self.builder.intrinsic(&name, overloads, arguments)
        };
        let first = arguments[0].ty().vector(self.lanes);
        match name.trim_start_matches("llvm.") {
            "abs" | "ctlz" | "cttz" => {
                build(&[ty], &[self.vector(arguments[0]), arguments[1].ty().null()])
            }
            "is.fpclass" => build(&[first], &[self.vector(arguments[0]), arguments[1]]),
            "fptosi.sat" | "fptoui.sat" => build(&[ty, first], &zeroed()),
            "powi" => build(
                &[ty, arguments[1].ty()],
                &[self.padded_operands(&arguments[..1], mask)[0], arguments[1]],
            ),
            "fabs" | "copysign" => {
                self.keeping_padding(self.vector(arguments[0]), build(&[ty], &vectors()), mask)
            }
            _ if !call.ty().is_float() => build(&[ty], &vectors()),
            short if calls::is_extreme(call) || short == "round" => build(&[ty], &zeroed()),
            _ => {
                let result = build(&[ty], &self.padded_operands(&arguments, mask));
                self.note_padded(result, mask);
                result
            }
        }
    }

    /// The same bits, as lanes of `ty`, or as a scalar of it.
    pub fn reinterpret(&self, value: Value, ty: Type) -> Value {
        let lanes = value.ty().lanes();
        let shaped = |ty: Type| lanes.map_or(ty, |lanes| ty.vector(lanes));
        let is_pointer = value.ty().element().unwrap_or(value.ty()).is_pointer();
        match (is_pointer, ty.is_pointer()) {
            (true, true) => value,
            (true, false) => {
                self.builder.cast(Opcode::BitCast, widen(self.builder, value), shaped(ty))
            }
            (false, true) => {
                let int = self.builder.cast(Opcode::BitCast, value, shaped(self.prologue.wide()));
                self.builder.cast(Opcode::IntToPtr, int, shaped(ty))
            }
            (false, false) => self.builder.cast(Opcode::BitCast, value, shaped(ty)),
        }
    }

    /// The lanes of `mask` in which two values have other bits.
    pub fn differ(&self, first: Value, second: Value, mask: Mask) -> Value {
        let ty = first.ty().element().unwrap_or(first.ty());
        let int = self.builder.context().int_type(if ty.is_pointer() { 64 } else { ty.bits() });
        let [first, second] = [first, second].map(|it| self.reinterpret(self.spread(it), int));
        self.restrict(mask, self.builder.icmp(IntPredicate::Ne, first, second), true)
    }
}

/// A quiet NaN in each lane of a type of floats, and otherwise zero.
pub fn padding(ty: Type) -> Value {
    let scalar = ty.element().unwrap_or(ty);
    match scalar.bits() {
        64 if scalar.is_float() => ty.const_bits(f64::NAN.to_bits()),
        32 if scalar.is_float() => ty.const_bits(f32::NAN.to_bits().into()),
        _ => ty.null(),
    }
}
