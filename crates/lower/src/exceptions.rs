//! Which operations may raise a floating-point exception, and on which operands they never do.
//!
//! Lanes past an edge, and both sides of a condition, run operations that the source does not. A
//! quiet NaN passes through arithmetic without a trace, but comparisons and conversions signal on
//! it. Those are silent on zeros.

use heddle_scop::{Binary, Cast, Node, Operation, Type, Values};

/// The operands on which an operation raises nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Silence {
    /// One quiet NaN among its first `.0` operands. The result is then a NaN too.
    Nan(usize),
    /// All zeros.
    Zeros,
}

/// What a copy holds at the points that lie outside its domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Padding {
    Nan,
    Zero,
}

/// `None` if `node` raises nothing, or if the user's flags give up on exceptions.
pub(crate) fn silence(values: &Values, node: &Node) -> Option<Silence> {
    let takes_floats = node.operands.first().is_some_and(|&first| values[first].ty.is_floating());
    if !takes_floats || node.fast_math.excludes_nans() || keeps_nan(node) {
        return None;
    }
    match &node.operation {
        Operation::Binary(_) => Some(Silence::Nan(2)),
        Operation::Cast(Cast::FpTrunc) => Some(Silence::Nan(1)),
        Operation::Cast(Cast::Bitcast) => None,
        Operation::Cast(_) | Operation::Compare(_) => Some(Silence::Zeros),
        Operation::Intrinsic(name) => Some(match name.as_str() {
            "llvm.sqrt" => Silence::Nan(1),
            // The product may be rounded by itself.
            "llvm.fma" | "llvm.fmuladd" => Silence::Nan(2),
            _ => Silence::Zeros,
        }),
        _ => None,
    }
}

/// Whether `node` raises nothing, and gives a NaN if its first operand is one.
pub(crate) fn keeps_nan(node: &Node) -> bool {
    match &node.operation {
        Operation::Negate | Operation::Freeze | Operation::Cast(Cast::FpExt) => true,
        Operation::Intrinsic(name) => matches!(name.as_str(), "llvm.fabs" | "llvm.copysign"),
        _ => false,
    }
}

/// Whether an operation may run on any operands, floating-point exceptions aside.
pub(crate) fn is_harmless(operation: &Operation) -> bool {
    !matches!(operation, Operation::Call { .. }) && !divides_integers(operation)
}

pub(crate) fn divides_integers(operation: &Operation) -> bool {
    use Binary::{SDiv, SRem, UDiv, URem};
    matches!(operation, Operation::Binary(SDiv | SRem | UDiv | URem))
}

impl Padding {
    /// The one that is likelier to pass through these statements in silence.
    pub fn suiting<'a>(mut statements: impl Iterator<Item = &'a Values>) -> Self {
        let objects = |values: &Values| {
            values.iter().any(|(_, node)| {
                silence(values, node) == Some(Silence::Zeros) || node.fast_math.excludes_nans()
            })
        };
        if statements.any(objects) { Self::Zero } else { Self::Nan }
    }

    pub fn bits(self, ty: Type) -> u64 {
        if self == Self::Nan && ty.is_floating() { ty.round(f64::NAN) } else { 0 }
    }
}
