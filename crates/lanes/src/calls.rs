//! What a call means for the lanes.

use heddle_llvm::{Function, Value};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Call {
    /// Only tells the optimizer something.
    Hint,
    /// `memset` or `memcpy`.
    Transfer,
    /// An intrinsic with a vector form that gives the same bits.
    Elementwise(String),
    /// The C library's square root: the instruction, and `errno` for a negative argument.
    SquareRoot,
    /// Any other function of its arguments alone. It is called once a lane.
    Pure {
        sets_errno: bool,
    },
    /// A function whose body is here.
    Defined(Function),
    /// `stay` or `next`, in the copy of an iteration.
    Marker,
    Unknown,
}

/// The attribute of `stay` and `next`.
pub const MARKER: &str = "heddle-marker";

const EXTREMES: &str = "maximum maximumnum maxnum minimum minimumnum minnum smax smin umax umin";

impl Call {
    pub fn of(call: Value) -> Self {
        let Some(callee) = call.callee() else { return Self::Unknown };
        if ["convergent", "strictfp", "returns_twice"].iter().any(|it| call.call_has_attribute(it))
        {
            return Self::Unknown;
        }
        if callee.has_attribute(MARKER) {
            return Self::Marker;
        }
        if let Some(name) = call.intrinsic_name() {
            let short = name.trim_start_matches("llvm.");
            let has_constant_exponent = short == "powi" && call.operand(1).is_constant();
            if call.is_hint() || call.is_intrinsic_among("stacksave stackrestore pseudoprobe") {
                return Self::Hint;
            } else if ["memset", "memcpy"].contains(&short) && !call.is_volatile() {
                return Self::Transfer;
            } else if call.is_elementwise_intrinsic()
                || short == "is.fpclass"
                || has_constant_exponent
            {
                return Self::Elementwise(name);
            }
        } else if !callee.is_declaration() && !callee.may_be_replaced() {
            return Self::Defined(callee);
        }
        // A constant function of nothing, such as `pthread_self`, is not worth a guess.
        if call.may_throw() || !call.will_return() || call.arguments().is_empty() {
            return Self::Unknown;
        }
        if !call.may_read_memory() && !call.may_write_memory() {
            return Self::Pure { sets_errno: false };
        }
        if !callee.writes_only_errno() {
            return Self::Unknown;
        }
        let is_root = ["sqrt", "sqrtf"].contains(&callee.name().as_str());
        if is_root && callee.is_declaration() && !call.call_has_attribute("nobuiltin") {
            return Self::SquareRoot;
        }
        Self::Pure { sets_errno: true }
    }

    pub fn sets_errno(&self) -> bool {
        matches!(self, Self::SquareRoot | Self::Pure { sets_errno: true })
    }
}

/// Whether `value` is a minimum or a maximum of two operands.
pub fn is_extreme(value: Value) -> bool {
    value.is_intrinsic_among(EXTREMES)
}

pub fn is_lifetime_mark(value: Value) -> bool {
    value.intrinsic_name().is_some_and(|name| name.starts_with("llvm.lifetime."))
}
