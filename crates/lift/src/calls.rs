//! What a call in a nest may do.

use heddle_llvm::{Function, Value};

use crate::Obstacle;
use crate::survey::is_transfer;

pub(crate) enum Call {
    /// Only tells the optimizer something.
    Hint,
    /// Sets or copies bytes.
    Transfer,
    /// An intrinsic that works on each lane of a vector.
    Elementwise(String),
    /// Any other function of its arguments alone, and the `errno` that it may set.
    Pure(Function, Option<Error>),
    /// Gives a buffer that the nest also frees.
    Allocation {
        is_zeroed: bool,
    },
    /// Frees such a buffer.
    Release,
    /// Starts the scope of a variable-length array.
    StackSave,
    /// Ends it.
    StackRestore,
    /// Copies one Fortran array to another.
    Assignment,
    Refused(Obstacle),
}

/// The values that a call may give `errno`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Error {
    Domain,
    Range,
    Either,
}

const ALLOCATORS: &str = "malloc calloc _Znwm _Znam __rust_alloc __rust_alloc_zeroed";
const RELEASERS: &str = "free _ZdlPv _ZdlPvm _ZdaPv _ZdaPvm __rust_dealloc";
const ONLY_DOMAIN_ERRORS: &str = "sqrt sin cos acos asin acosh fmod remainder";
const ONLY_RANGE_ERRORS: &str =
    "exp exp2 exp10 expm1 sinh cosh tanh hypot erf erfc atan atan2 cbrt ldexp";

pub(crate) fn classify(call: Value) -> Call {
    let Some(callee) = call.callee() else { return Call::Refused(Obstacle::OpaqueCall) };
    if call.call_has_attribute("convergent") {
        return Call::Refused(Obstacle::ConvergentCall);
    }
    if is_transfer(call) {
        let is_volatile = call.operand(3).as_bits() != Some(0);
        return if is_volatile { Call::Refused(Obstacle::OrderedAccess) } else { Call::Transfer };
    }
    if let Some(name) = call.intrinsic_name() {
        let short = name.trim_start_matches("llvm.");
        if call.is_hint() {
            return Call::Hint;
        }
        match short {
            "stacksave" => return Call::StackSave,
            "stackrestore" => return Call::StackRestore,
            _ => {}
        }
        if call.is_elementwise_intrinsic() {
            return Call::Elementwise(name);
        }
    }
    let name = callee.name();
    if let Some(known) = library_call(call, &name).filter(|_| callee.is_declaration()) {
        return known;
    }
    if ["__muldc3", "__mulsc3", "__divdc3", "__divsc3"].contains(&name.as_str()) {
        return Call::Pure(callee, None);
    }
    // A constant function of nothing, such as `pthread_self`, may tell threads apart.
    if call.may_throw()
        || !call.will_return()
        || call.arguments().is_empty()
        || call.call_has_attribute("strictfp")
    {
        return Call::Refused(Obstacle::OpaqueCall);
    }
    if !call.may_read_memory() && !call.may_write_memory() {
        return Call::Pure(callee, None);
    }
    if !callee.writes_only_errno() {
        return Call::Refused(Obstacle::OpaqueCall);
    }
    let is_in =
        |list| is_listed(list, &name) || name.strip_suffix('f').is_some_and(|n| is_listed(list, n));
    let error = match callee.is_declaration() {
        true if is_in(ONLY_DOMAIN_ERRORS) => Error::Domain,
        true if is_in(ONLY_RANGE_ERRORS) => Error::Range,
        _ => Error::Either,
    };
    Call::Pure(callee, Some(error))
}

/// The calls that a compiler may remove, and one that it could have inlined.
fn library_call(call: Value, name: &str) -> Option<Call> {
    let is_one_of = |call: Value, list: &str| {
        let name = call.callee().map(Function::name).unwrap_or_default();
        let is_named = |listed: &str| {
            name == listed || (listed.starts_with("__rust") && name.ends_with(listed))
        };
        list.split_whitespace().any(is_named)
            && (call.call_has_attribute("builtin") || !call.call_has_attribute("nobuiltin"))
    };
    if is_one_of(call, ALLOCATORS)
        && call.users().into_iter().any(|user| is_one_of(user, RELEASERS))
    {
        Some(Call::Allocation { is_zeroed: name == "calloc" || name.ends_with("zeroed") })
    } else if is_one_of(call, RELEASERS) && is_one_of(call.operand(0), ALLOCATORS) {
        Some(Call::Release)
    } else if is_one_of(call, "__rust_no_alloc_shim_is_unstable_v2") {
        Some(Call::Hint)
    } else {
        (name == "_FortranAAssign").then_some(Call::Assignment)
    }
}

/// Whether `call` is the C library's square root, which differs from the instruction only
/// in `errno`.
pub(crate) fn is_square_root(call: Value) -> bool {
    let is_library = |callee: Function| {
        callee.is_declaration() && matches!(callee.name().as_str(), "sqrt" | "sqrtf")
    };
    call.callee().is_some_and(is_library) && !call.call_has_attribute("nobuiltin")
}

fn is_listed(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|listed| listed == name)
}
