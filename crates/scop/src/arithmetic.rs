//! Scalar operations on bits, as LLVM defines them. Where LLVM gives poison, these give some value.

use crate::{Binary, Cast, Comparison, Type};

impl Type {
    /// The bits that a value of this type keeps.
    pub fn truncate(self, bits: u64) -> u64 {
        bits & (u64::MAX >> (64 - self.width()))
    }

    /// `bits` read as a signed integer of this type.
    pub fn signed(self, bits: u64) -> i64 {
        (bits << (64 - self.width())) as i64 >> (64 - self.width())
    }

    fn width(self) -> u32 {
        match self {
            Type::Integer(bits) => bits,
            Type::Float => 32,
            Type::Double | Type::Pointer => 64,
        }
    }

    /// `bits` read as a floating-point number of this type.
    pub fn real(self, bits: u64) -> f64 {
        if self == Type::Float { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
    }

    /// Rounds to this type. A double is wide enough that rounding a sum, product, quotient or
    /// root of floats twice changes nothing. NaN payloads are open, so all become one.
    pub fn round(self, number: f64) -> u64 {
        let number = if number.is_nan() { f64::NAN } else { number };
        if self == Type::Float { (number as f32).to_bits().into() } else { number.to_bits() }
    }
}

impl Binary {
    /// `None` for a division that traps.
    pub fn apply(self, ty: Type, left: u64, right: u64) -> Option<u64> {
        let (x, y) = (ty.real(left), ty.real(right));
        Some(ty.truncate(match self {
            Binary::Add => left.wrapping_add(right),
            Binary::Sub => left.wrapping_sub(right),
            Binary::Mul => left.wrapping_mul(right),
            Binary::SDiv => ty.signed(left).checked_div(ty.signed(right))? as u64,
            Binary::UDiv => left.checked_div(right)?,
            Binary::SRem => ty.signed(left).checked_rem(ty.signed(right))? as u64,
            Binary::URem => left.checked_rem(right)?,
            Binary::Shl => left.wrapping_shl(right as u32),
            Binary::LShr => left.wrapping_shr(right as u32),
            Binary::AShr => ty.signed(left).wrapping_shr(right as u32) as u64,
            Binary::And => left & right,
            Binary::Or => left | right,
            Binary::Xor => left ^ right,
            Binary::FAdd => ty.round(x + y),
            Binary::FSub => ty.round(x - y),
            Binary::FMul => ty.round(x * y),
            Binary::FDiv => ty.round(x / y),
            Binary::FRem => ty.round(x % y),
        }))
    }
}

impl Comparison {
    /// Whether it holds between two values of type `ty`.
    pub fn holds(self, ty: Type, left: u64, right: u64) -> bool {
        use Comparison::*;
        let order = match self {
            Eq | Ne | Ult | Ule | Ugt | Uge => Some(left.cmp(&right)),
            Slt | Sle | Sgt | Sge => Some(ty.signed(left).cmp(&ty.signed(right))),
            _ => ty.real(left).partial_cmp(&ty.real(right)),
        };
        let Some(order) = order else {
            return matches!(self, FUeq | FUne | FUlt | FUle | FUgt | FUge | FUno);
        };
        match self {
            Eq | FOeq | FUeq => order.is_eq(),
            Ne | FOne | FUne => order.is_ne(),
            Slt | Ult | FOlt | FUlt => order.is_lt(),
            Sle | Ule | FOle | FUle => order.is_le(),
            Sgt | Ugt | FOgt | FUgt => order.is_gt(),
            Sge | Uge | FOge | FUge => order.is_ge(),
            FOrd => true,
            FUno => false,
        }
    }
}

impl Cast {
    /// Converts `bits`.
    pub fn apply(self, from: Type, to: Type, bits: u64) -> u64 {
        let largest = to.truncate(u64::MAX);
        to.truncate(match (self, to) {
            (Cast::Trunc | Cast::ZExt | Cast::Bitcast, _) => bits,
            (Cast::SExt, _) => from.signed(bits) as u64,
            (Cast::FpTrunc | Cast::FpExt, _) => to.round(from.real(bits)),
            (Cast::FpToSi | Cast::FpToSiSaturating, _) => {
                let largest = (largest >> 1) as i64;
                (from.real(bits) as i64).clamp(-largest - 1, largest) as u64
            }
            (Cast::FpToUi | Cast::FpToUiSaturating, _) => (from.real(bits) as u64).min(largest),
            (Cast::SiToFp, Type::Float) => (from.signed(bits) as f32).to_bits().into(),
            (Cast::SiToFp, _) => (from.signed(bits) as f64).to_bits(),
            (Cast::UiToFp, Type::Float) => (bits as f32).to_bits().into(),
            (Cast::UiToFp, _) => (bits as f64).to_bits(),
        })
    }
}

/// The common intrinsics; `None` for any other. `llvm.fmuladd` fuses.
pub(crate) fn intrinsic(name: &str, ty: Type, operands: &[u64]) -> Option<u64> {
    let real = |index: usize| ty.real(operands[index]);
    let signed = |index: usize| ty.signed(operands[index]);
    Some(ty.truncate(match name.strip_prefix("llvm.")? {
        "fma" | "fmuladd" if ty == Type::Float => {
            ty.round((real(0) as f32).mul_add(real(1) as f32, real(2) as f32).into())
        }
        "fma" | "fmuladd" => ty.round(real(0).mul_add(real(1), real(2))),
        "minnum" => ty.round(real(0).min(real(1))),
        "maxnum" => ty.round(real(0).max(real(1))),
        "fabs" => ty.round(real(0).abs()),
        "sqrt" => ty.round(real(0).sqrt()),
        "smin" => signed(0).min(signed(1)) as u64,
        "smax" => signed(0).max(signed(1)) as u64,
        "umin" => operands[0].min(operands[1]),
        "umax" => operands[0].max(operands[1]),
        "abs" => signed(0).unsigned_abs(),
        _ => return None,
    }))
}
