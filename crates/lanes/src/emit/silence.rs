//! Keeps LLVM from raising floating-point exceptions that the source does not.
//!
//! In `if (y != 0) r = x / y`, LLVM may run the division ahead of the test and choose afterwards. Its
//! back end mostly undoes that in the original, but not in the code made here.

use heddle_llvm::{Builder, Opcode, Value};

use super::prologue::copy_with;
use crate::calls::Call;

/// A choice that takes a result only where `condition` is as `holds` says.
pub struct Choice {
    pub select: Value,
    pub condition: Value,
    pub holds: bool,
}

impl Choice {
    /// The one choice that a division or a root leads to, if its condition comes earlier.
    pub fn after(operation: Value) -> Option<Self> {
        let mut result = Some(operation).filter(|&it| has_domain(it))?;
        loop {
            let [user] = result.users()[..] else { return None };
            if user.block() != operation.block() {
                return None;
            }
            if user.opcode() == Some(Opcode::Select) && user.operand(0) != result {
                let (condition, holds) = (user.operand(0), user.operand(1) == result);
                let mut rest = std::iter::successors(Some(operation), |it| it.next());
                let is_early = rest.all(|it| it != condition);
                return is_early.then_some(Self { select: user, condition, holds });
            }
            result = Some(user).filter(|&it| passes_nan_in_silence(it))?;
        }
    }
}

/// Whether it is a division or a root, which a test may keep from a zero or a negative number.
fn has_domain(instruction: Value) -> bool {
    match instruction.opcode() {
        Some(Opcode::FDiv) => !instruction.operand(1).is_constant(),
        Some(Opcode::Call) => Call::of(instruction) == Call::Elementwise("llvm.sqrt".into()),
        _ => false,
    }
}

fn passes_nan_in_silence(instruction: Value) -> bool {
    use Opcode::{FAdd, FDiv, FMul, FNeg, FPExt, FPTrunc, FSub};
    match instruction.opcode() {
        Some(Opcode::Call) => Call::of(instruction) == Call::Elementwise("llvm.fma".into()),
        opcode => matches!(opcode, Some(FAdd | FSub | FMul | FDiv | FNeg | FPExt | FPTrunc)),
    }
}

/// Inserts a scalar copy of `instruction`, as [`copy_with`] does. `choice` must be at hand too.
pub fn copy_silently(
    builder: &Builder,
    instruction: Value,
    choice: Option<Choice>,
    operand: impl Fn(Value) -> Value,
) -> Value {
    if has_domain(instruction) {
        // This hint costs no instruction, and LLVM runs no block that has it ahead of its test.
        builder.intrinsic("llvm.sideeffect", &[], &[]);
    }
    let mut first = instruction.operands().next().map(&operand);
    if let Some((Choice { condition, holds, .. }, value)) = choice.zip(first) {
        let nan = super::values::padding(value.ty());
        let [then, otherwise] = if holds { [value, nan] } else { [nan, value] };
        let chosen = builder.select(operand(condition), then, otherwise);
        first = Some(heddle_emit::opaque(builder, chosen));
    }
    // Unfrozen, `(float)(int)x` would convert all that lies in the register of `x`.
    if instruction.opcode() == Some(Opcode::SIToFP)
        && instruction.operand(0).opcode() == Some(Opcode::FPToSI)
    {
        first = first.map(|it| builder.freeze(it));
    }
    let copy = copy_with(builder, instruction, |it| match first {
        Some(first) if it == instruction.operand(0) => first,
        _ => operand(it),
    });
    // LLVM would pair two of these, and divide zero by zero in the other half of their register.
    let divides_floats = instruction.opcode() == Some(Opcode::FDiv) && copy.ty().bits() == 32;
    if divides_floats { heddle_emit::opaque(builder, copy) } else { copy }
}
