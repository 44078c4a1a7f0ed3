//! Operations on vectors that LLVM would take apart into lanes: no processor divides integers in
//! vectors, and x86 has no conversion that saturates.

use heddle_scop::{Binary, Cast, Comparison, Operation, Type};

use crate::builder::Builder;
use crate::program::{self, Value};

/// The result of `operation` from operations that stay in vectors, if it is one of these.
pub(super) fn in_vectors(
    builder: &Builder,
    operation: &Operation,
    operands: &[Value],
    ty: Type,
) -> Option<Value> {
    if !operands.iter().any(|it| it.is_vector()) || !matches!(ty, Type::Integer(8..=32)) {
        return None;
    }
    match (operation, operands) {
        (Operation::Cast(Cast::FpToSiSaturating), &[it]) => Some(saturated(builder, it, ty, true)),
        (Operation::Cast(Cast::FpToUiSaturating), &[it]) => Some(saturated(builder, it, ty, false)),
        // LLVM multiplies by the inverse of a constant.
        (_, [_, Value::Constant(..)]) => None,
        (&Operation::Binary(operator), &[left, right]) => {
            let is_signed = matches!(operator, Binary::SDiv | Binary::SRem);
            let quotient = || match (is_signed, ty) {
                (false, Type::Integer(32)) => unsigned_quotient(builder, left, right),
                _ => quotient(builder, left, right, is_signed, is_signed),
            };
            match operator {
                Binary::SDiv | Binary::UDiv => Some(quotient()),
                Binary::SRem | Binary::URem => {
                    let [whole, left, right] = builder.alike([quotient(), left, right]);
                    Some(builder.difference(left, builder.product(whole, right)))
                }
                _ => None,
            }
        }
        _ => None,
    }
}

/// Before AVX-512, a conversion to an unsigned number raises an exception from 2^31 on. Only a
/// division by one gets that far.
fn unsigned_quotient(builder: &Builder, dividend: Value, divisor: Value) -> Value {
    let two = divisor.ty().number(2);
    let is_one = builder.compare(Comparison::Ult, divisor, two);
    let at_least_two = builder.select(is_one, two, divisor);
    builder.select(is_one, dividend, quotient(builder, dividend, at_least_two, false, true))
}

/// `(n + 0.5) / d` has the whole part of `n / d`, and lies at least `0.5 / d` from any integer.
/// That is far more than rounding, in any mode, can move it, even by way of an inverse.
fn quotient(
    builder: &Builder,
    dividend: Value,
    divisor: Value,
    is_signed: bool,
    fits_signed: bool,
) -> Value {
    let ty = dividend.ty().scalar;
    // Two floats would share their register with lanes that divide zero by zero.
    let is_pair = [dividend, divisor].iter().any(|it| it.ty().lanes == Some(2));
    let (real, to_real) = (
        if ty.bytes() <= 2 && !is_pair { Type::Float } else { Type::Double },
        if is_signed { Cast::SiToFp } else { Cast::UiToFp },
    );
    let mut half = constant(dividend, real, 0.5);
    if is_signed {
        let is_negative = builder.compare(Comparison::Slt, dividend, dividend.ty().zero());
        half = builder.select(is_negative, constant(dividend, real, -0.5), half);
    }
    let dividend = builder.binary(Binary::FAdd, builder.cast(to_real, dividend, real), half);
    // LLVM may compute an inverse before the loop, where the divisor may still be zero.
    let is_zero = builder.compare(Comparison::Eq, divisor, divisor.ty().zero());
    let divisor = builder.select(is_zero, divisor.ty().number(1), divisor);
    // It would also drop that choice, where it sees that nothing uses such a quotient.
    let divisor = builder.unary(program::Operation::Opaque, builder.cast(to_real, divisor, real));
    let (operator, by) = match divisor.is_vector() {
        true => (Binary::FDiv, divisor),
        false => {
            (Binary::FMul, builder.binary(Binary::FDiv, constant(divisor, real, 1.0), divisor))
        }
    };
    let [dividend, by] = builder.alike([dividend, by]);
    whole_part(builder, builder.binary(operator, dividend, by), ty, fits_signed)
}

/// Rust's `as`: the nearest number in range, and zero for a NaN.
fn saturated(builder: &Builder, number: Value, ty: Type, is_signed: bool) -> Value {
    let (real, count) = (number.ty().scalar, 2.0_f64.powi(8 * ty.bytes() as i32));
    let least = if is_signed { -count / 2.0 } else { 0.0 };
    let (floor, zero) = (constant(number, real, least), number.ty().zero());
    let mut number = number;
    if is_signed {
        number = builder.select(builder.compare(Comparison::FOrd, number, number), number, zero);
    }
    number = builder.select(builder.compare(Comparison::FOgt, number, floor), number, floor);
    if ty.bytes() < real.bytes() {
        let most = constant(number, real, least + count - 1.0);
        let number = builder.select(builder.compare(Comparison::FOlt, number, most), number, most);
        return whole_part(builder, number, ty, is_signed);
    }
    // A float cannot hold the greatest integer of its own size.
    let fits = builder.compare(Comparison::FOlt, number, constant(number, real, least + count));
    let whole = whole_part(builder, builder.select(fits, number, zero), ty, is_signed);
    builder.select(fits, whole, Value::Constant((least + count - 1.0) as u64, whole.ty()))
}

/// Processors convert to signed integers of 32 bits most readily.
fn whole_part(builder: &Builder, number: Value, ty: Type, is_signed: bool) -> Value {
    let cast = if is_signed || ty.bytes() < 4 { Cast::FpToSi } else { Cast::FpToUi };
    builder.cast(Cast::Trunc, builder.cast(cast, number, Type::Integer(32)), ty)
}

/// `number` in as many lanes as `model` has.
fn constant(model: Value, real: Type, number: f64) -> Value {
    Value::Constant(real.round(number), model.ty().with(real))
}
