//! How the body of a collapsed loop takes its position apart into the source's counters.
//!
//! clang divides by the product of the inner trip counts and then divides the remainder. flang
//! divides by the innermost count and then divides the quotient. Both are a tree of divisions whose
//! leaves are the digits of the position in a mixed radix.

use heddle_llvm::{Builder, IntPredicate, Loop, Opcode, Value};

/// A number that the body computes from the position.
pub struct Part {
    /// The instructions that give it.
    pub values: Vec<Value>,
    split: Option<Box<Split>>,
}

struct Split {
    divisor: Value,
    is_signed: bool,
    quotient: Part,
    remainder: Part,
}

/// A leaf, at one position.
pub struct Digit {
    pub value: Value,
    /// How many values it has; none for the first.
    pub radix: Option<Value>,
}

impl Part {
    /// What becomes of `values` in `certain`, the instructions that every iteration starts with.
    pub fn of(values: Vec<Value>, certain: &[Value], within: Loop) -> Self {
        let on_it = |opcodes: &'static [Opcode]| {
            let values = &values;
            certain.iter().copied().filter(move |it| {
                it.opcode().is_some_and(|opcode| opcodes.contains(&opcode))
                    && values.contains(&it.operand(0))
            })
        };
        let division = on_it(&[Opcode::SDiv, Opcode::UDiv])
            .find(|division| is_fixed(division.operand(1), certain, within));
        let split = division.and_then(|division| {
            let (divisor, is_signed) =
                (division.operand(1), division.opcode() == Some(Opcode::SDiv));
            let is_product = |product: Value| {
                product.opcode() == Some(Opcode::Mul)
                    && [division, divisor].iter().all(|it| product.operands().any(|own| own == *it))
            };
            let divides = if is_signed { &[Opcode::SRem] } else { &[Opcode::URem] };
            let remainders = (on_it(divides).filter(|it| it.operand(1) == divisor))
                .chain(on_it(&[Opcode::Sub]).filter(|it| is_product(it.operand(1))));
            let remainders: Vec<Value> = remainders.collect();
            (!remainders.is_empty()).then(|| {
                Box::new(Split {
                    divisor,
                    is_signed,
                    quotient: Part::of(vec![division], certain, within),
                    remainder: Part::of(remainders, certain, within),
                })
            })
        });
        Self { values, split }
    }

    /// The number of values of the last digit; none if there is only one digit.
    pub fn last_divisor(&self) -> Option<Value> {
        let split = self.split.as_ref()?;
        split.remainder.last_divisor().or(Some(split.divisor))
    }

    /// Computes the digits of `number`, and the truth values that together say that they count
    /// like an odometer. `outside` gives a divisor's value where `builder` is.
    pub fn digits(
        &self,
        builder: &Builder,
        whole: Digit,
        outside: &impl Fn(Value) -> Value,
        tests: &mut Vec<Value>,
    ) -> Vec<Digit> {
        let Some(split) = &self.split else { return vec![whole] };
        let (divisor, zero) = (outside(split.divisor), whole.value.ty().null());
        let [divide, take_rest] = match split.is_signed {
            true => [Opcode::SDiv, Opcode::SRem],
            false => [Opcode::UDiv, Opcode::URem],
        };
        if split.is_signed {
            tests.push(builder.icmp(IntPredicate::Sgt, divisor, zero));
            tests.push(builder.icmp(IntPredicate::Sge, whole.value, zero));
        }
        let radix = whole.radix.map(|radix| {
            let rest = builder.binary(Opcode::URem, radix, divisor);
            tests.push(builder.icmp(IntPredicate::Eq, rest, zero));
            builder.binary(Opcode::UDiv, radix, divisor)
        });
        let quotient = Digit { value: builder.binary(divide, whole.value, divisor), radix };
        let remainder =
            Digit { value: builder.binary(take_rest, whole.value, divisor), radix: Some(divisor) };
        let mut digits = split.quotient.digits(builder, quotient, outside, tests);
        digits.extend(split.remainder.digits(builder, remainder, outside, tests));
        digits
    }

    /// Builds this number from `counters`, one a digit, and gives the body each part of it.
    pub fn assemble(
        &self,
        builder: &Builder,
        counters: &mut impl Iterator<Item = Value>,
        outside: &impl Fn(Value) -> Value,
    ) -> Value {
        let Some(split) = &self.split else { return counters.next().expect("a counter a digit") };
        let [quotient, remainder] = [&split.quotient, &split.remainder].map(|part| {
            let number = part.assemble(builder, counters, outside);
            part.values.iter().for_each(|value| value.replace_all_uses_with(number));
            number
        });
        let whole = builder.binary(Opcode::Mul, quotient, outside(split.divisor));
        builder.binary(Opcode::Add, whole, remainder)
    }

    /// Whether all divisions are signed, so that no digit passes the signed range.
    pub fn is_signed(&self) -> bool {
        self.split.as_ref().is_none_or(|split| {
            split.is_signed && split.quotient.is_signed() && split.remainder.is_signed()
        })
    }
}

/// Whether every iteration gives `value` the same result, by arithmetic alone.
fn is_fixed(value: Value, certain: &[Value], within: Loop) -> bool {
    let mut fixed: Vec<Value> = Vec::new();
    for &instruction in certain {
        let is_arithmetic = instruction.ty().is_int()
            && !instruction.may_read_memory()
            && !instruction.is_call()
            && instruction.opcode() != Some(Opcode::Freeze);
        let is_known = |operand| within.is_invariant(operand) || fixed.contains(&operand);
        if is_arithmetic && instruction.operands().all(is_known) {
            fixed.push(instruction);
        }
    }
    within.is_invariant(value) || fixed.contains(&value)
}
