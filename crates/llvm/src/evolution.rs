//! Scalar evolution: integers and pointers as functions of the loops' iterations.

use llvm_sys::prelude::*;

use crate::ffi::{Opaque, list};
use crate::{Aliases, Analyses, Function, Loop, Type, Value};

unsafe extern "C" {
    fn heddle_evolution(analyses: Analyses, function: Function) -> Evolution;
    fn heddle_expression_of(evolution: Evolution, value: Value, scope: Loop) -> Expression;
    fn heddle_back_edge_count(evolution: Evolution, of: Loop) -> Expression;
    fn heddle_pointer_base(evolution: Evolution, pointer: Expression) -> Expression;
    fn heddle_pointer_offset(evolution: Evolution, pointer: Expression) -> Expression;
    fn heddle_expression_is_invariant(evolution: Evolution, of: Expression, within: Loop) -> bool;
    fn heddle_signed_range(
        evolution: Evolution,
        of: Expression,
        within: Loop,
        ends: &mut [i64; 2],
    ) -> bool;
    fn heddle_expression_kind(of: Expression) -> ExpressionKind;
    fn heddle_expression_type(of: Expression) -> Type;
    fn heddle_expression_operands(of: Expression, out: Opaque);
    fn heddle_expression_value(of: Expression) -> LLVMValueRef;
    fn heddle_expression_loop(of: Expression) -> Opaque;
    fn heddle_bases_may_alias(
        aliases: Aliases,
        first: Value,
        first_base: Value,
        second: Value,
        second_base: Value,
        scopes: bool,
    ) -> bool;
    fn heddle_may_touch_object(aliases: Aliases, instruction: Value, base: Value) -> bool;
    fn heddle_is_marked_parallel(of: Loop) -> bool;
}

handle! {
    /// The host's `ScalarEvolution` for a function.
    Evolution(Opaque)
}

handle! {
    /// A `SCEV`. Equal expressions have equal handles.
    Expression(Opaque)
}

/// LLVM's `SCEVTypes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
#[allow(missing_docs)]
pub enum ExpressionKind {
    Constant,
    VScale,
    Truncate,
    ZeroExtend,
    SignExtend,
    Add,
    Mul,
    UDiv,
    Recurrence,
    UMax,
    SMax,
    UMin,
    SMin,
    SequentialUMin,
    PtrToInt,
    Unknown,
    CouldNotCompute,
}

impl Analyses {
    /// Scalar evolution within a definition.
    pub fn evolution(self, function: Function) -> Evolution {
        assert!(!function.is_declaration());
        unsafe { heddle_evolution(self, function) }
    }
}

impl Evolution {
    /// An integer or a pointer, as code in `scope` sees it.
    pub fn of(self, value: Value, scope: Loop) -> Expression {
        assert!(value.ty().is_int() || value.ty().is_pointer());
        unsafe { heddle_expression_of(self, value, scope) }
    }

    /// How often the loop goes back to its header, as an unsigned number.
    pub fn back_edge_count(self, of: Loop) -> Option<Expression> {
        Some(unsafe { heddle_back_edge_count(self, of) })
            .filter(|count| count.kind() != ExpressionKind::CouldNotCompute)
    }

    /// A pointer as a base and an offset in bytes.
    pub fn split_pointer(self, pointer: Expression) -> Option<(Value, Expression)> {
        assert!(pointer.ty().is_pointer());
        unsafe {
            Some((
                heddle_pointer_base(self, pointer).value()?,
                heddle_pointer_offset(self, pointer),
            ))
        }
    }

    /// Whether the expression is the same in every iteration.
    pub fn is_invariant(self, of: Expression, within: Loop) -> bool {
        unsafe { heddle_expression_is_invariant(self, of, within) }
    }

    /// The least and the greatest signed value, given the tests that lead to the loop.
    pub fn signed_range(self, of: Expression, within: Loop) -> Option<[i64; 2]> {
        let mut ends = [0; 2];
        unsafe { heddle_signed_range(self, of, within, &mut ends) }.then_some(ends)
    }
}

impl Expression {
    /// Its operation.
    pub fn kind(self) -> ExpressionKind {
        unsafe { heddle_expression_kind(self) }
    }

    /// Its type.
    pub fn ty(self) -> Type {
        unsafe { heddle_expression_type(self) }
    }

    /// Its operands. A recurrence has its start, and then its step.
    pub fn operands(self) -> Vec<Expression> {
        list(Expression, |out| unsafe { heddle_expression_operands(self, out) })
    }

    /// The value of a constant or an unknown.
    pub fn value(self) -> Option<Value> {
        Value::wrap(unsafe { heddle_expression_value(self) })
    }

    /// The loop of a recurrence.
    pub fn recurs_in(self) -> Option<Loop> {
        Loop::wrap(unsafe { heddle_expression_loop(self) })
    }
}

impl Aliases {
    /// Whether two accesses, each given with its base pointer, may meet at any offsets. Their TBAA
    /// is believed, and their `noalias` scopes on request.
    pub fn bases_may_alias(
        self,
        first: (Value, Value),
        second: (Value, Value),
        scopes: bool,
    ) -> bool {
        assert!(first.1.ty().is_pointer() && second.1.ty().is_pointer());
        unsafe {
            heddle_bases_may_alias(
                self,
                first.0.instruction(),
                first.1,
                second.0.instruction(),
                second.1,
                scopes,
            )
        }
    }

    /// Whether `instruction` may read or write any byte that `base` leads to.
    pub fn may_touch_object(self, instruction: Value, base: Value) -> bool {
        assert!(base.ty().is_pointer());
        unsafe { heddle_may_touch_object(self, instruction.instruction(), base) }
    }
}

impl Loop {
    /// Whether the loop is marked parallel, and so are all its memory instructions.
    pub fn is_marked_parallel(self) -> bool {
        unsafe { heddle_is_marked_parallel(self) }
    }
}
