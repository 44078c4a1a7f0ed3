//! Gives an operation silent operands in the lanes where the source would not run it.
//!
//! LLVM takes floating-point exceptions to be unobservable, and would undo a plain choice between
//! an operand and a constant. So the bits are set or cleared with a constant that it cannot see.

use std::collections::HashMap;

use heddle_scop::{Cast, Type};

use crate::builder::Builder;
use crate::exceptions::{Padding, Silence};
use crate::program::{self, Operation, Value};

/// The state of one vector of one statement.
#[derive(Default)]
pub(super) struct Silencer {
    /// The values that are a quiet NaN wherever a truth value fails.
    nan_unless: HashMap<Value, Value>,
}

impl Silencer {
    /// Changes `operands` where `runs` fails. `order` lists their places, the cheapest first.
    pub fn silence(
        &self,
        builder: &Builder,
        silence: Silence,
        runs: Value,
        operands: &mut [Value],
        order: &[usize],
    ) {
        match silence {
            Silence::Nan(count) => {
                if operands[..count].iter().all(|it| self.nan_unless.get(it) != Some(&runs)) {
                    let &place = order.iter().find(|&&it| it < count).expect("it has operands");
                    operands[place] = pad(builder, operands[place], runs, Padding::Nan);
                }
            }
            Silence::Zeros => {
                for operand in operands.iter_mut().filter(|it| !matches!(it, Value::Constant(..))) {
                    *operand = pad(builder, *operand, runs, Padding::Zero);
                }
            }
        }
    }

    /// Notes that `result` is a NaN wherever `runs` fails.
    pub fn note(&mut self, result: Value, runs: Value) {
        self.nan_unless.insert(result, runs);
    }

    /// Notes that `result` is a NaN wherever `operand` is one.
    pub fn pass_on(&mut self, operand: Value, result: Value) {
        if let Some(&runs) = self.nan_unless.get(&operand) {
            self.note(result, runs);
        }
    }
}

/// The same truth value, for a branch or a choice under which LLVM must not learn that it holds. It
/// would drop the silencing there, and then run the operation whether it holds or not.
pub(super) fn disguise(builder: &Builder, truth: Value) -> Value {
    let never = builder.cast(Cast::Trunc, hidden(builder, Type::Float, Padding::Nan), Type::BOOL);
    let never = truth.ty().lanes.map_or(never, |lanes| builder.broadcast(never, lanes.into()));
    builder.binary(heddle_scop::Binary::Xor, truth, never)
}

fn pad(builder: &Builder, value: Value, runs: Value, padding: Padding) -> Value {
    let ty = value.ty().scalar;
    let filler = hidden(builder, ty, padding);
    let bits = builder.cast(Cast::Bitcast, value, filler.ty().scalar);
    let padded = match padding {
        Padding::Nan => builder.or(bits, builder.select(runs, filler.ty().zero(), filler)),
        Padding::Zero => builder.and(bits, builder.select(runs, filler.ty().number(-1), filler)),
    };
    builder.cast(Cast::Bitcast, padded, ty)
}

/// An integer as wide as `ty`, with the bits of `padding`. LLVM knows the class of a hidden number,
/// and so all the bits of a zero. That is therefore made from the lowest bit of a NaN.
fn hidden(builder: &Builder, ty: Type, padding: Padding) -> Value {
    builder.at_entry(|| {
        let nan = Value::Constant(Padding::Nan.bits(ty), program::Type::of(ty));
        let nan = builder.unary(Operation::Opaque, nan);
        let bits = builder.cast(Cast::Bitcast, nan, Type::Integer(8 * ty.bytes() as u32));
        match padding {
            Padding::Nan => bits,
            Padding::Zero => builder.and(bits, bits.ty().number(1)),
        }
    })
}
