//! Finds the source expression that a value stands for, such as `grid.rows` or `size(a, 2)`.
//!
//! Names only ever reach messages, so a guess does no harm.

use std::iter::successors;

use heddle_llvm::{Binding, DebugType, Loop, Opcode, Type, Value};

/// How many casts, offsets and loads are looked through.
const MOST_STEPS: usize = 8;

/// An array of no more integers than this is taken for a shape, which constants subscript.
const MOST_SIZES: u64 = 8;

/// Members through which Rust's containers reach their elements.
const PLUMBING: [&str; 5] = ["buf", "inner", "ptr", "pointer", "data_ptr"];

/// An expression of the source.
#[derive(Clone)]
pub(crate) struct Named {
    pub text: String,
    /// For a pointer: the type of what it points into, and how many bytes in.
    target: Option<(DebugType, i64)>,
    /// The number of inlined calls around the variable. An accessor's parameter is a poor name.
    depth: usize,
    /// The text names a container, and the value points to its elements.
    is_container: bool,
}

impl Named {
    pub fn of(value: Value) -> Option<Self> {
        Self::within(value, MOST_STEPS)
    }

    fn within(value: Value, steps: usize) -> Option<Self> {
        if value.is_constant() && value.const_opcode().is_none() {
            let text = heddle_report::demangle(&value.name());
            let short = text.rsplit("::").next().filter(|_| value.is_global_variable());
            // A static variable is called `function.name`, and a literal `.str.1`.
            let text = short.unwrap_or(&text).rsplit('.').next().filter(|it| is_identifier(it));
            let text = text.filter(|_| !value.name().starts_with(['.', '$']))?.to_owned();
            let target = value.debug_type().map(|ty| (ty, 0));
            return Some(Self { text, target, depth: 0, is_container: false });
        }
        let direct = best(value.bindings()).map(Self::bound);
        if direct.as_ref().is_some_and(|direct| direct.depth == 0) {
            return direct;
        }
        let derived = steps.checked_sub(1).and_then(|steps| Self::derived(value, steps));
        let found = [direct, derived].into_iter().flatten().min_by_key(|named| named.depth);
        found.or_else(|| {
            let text =
                Some(value.name()).filter(|name| value.is_argument() && is_identifier(name))?;
            Some(Self { text, target: None, depth: 0, is_container: false })
        })
    }

    fn derived(value: Value, steps: usize) -> Option<Self> {
        use Opcode::{
            Call, FPExt, FPTrunc, Freeze, GetElementPtr, Invoke, Load, PtrToInt, SExt, SIToFP,
            Store, Trunc, UIToFP, ZExt,
        };
        let operand = || Self::within(value.operand(0), steps);
        match value.opcode().or(value.const_opcode())? {
            Freeze | PtrToInt | SExt | Trunc | ZExt => operand(),
            FPExt | FPTrunc | SIToFP | UIToFP => operand(),
            Load => Some(operand()?.load_as(0, Some(value.ty()))),
            GetElementPtr => Some(operand()?.offset(constant_offset(value).unwrap_or(0))),
            Opcode::Phi => Self::within(value.operands().find(|it| !it.is_constant())?, steps),
            // A fresh allocation is called after the place that keeps it.
            Call | Invoke => {
                let keeps = |user: &Value| user.opcode() == Some(Store) && user.operand(0) == value;
                let store = value.each_user().take(MOST_STEPS).find(keeps)?;
                Some(Self::within(store.operand(1), steps)?.load(0))
            }
            _ => None,
        }
    }

    fn bound(binding: Binding) -> Self {
        let target = binding.ty().map(|ty| (ty, (binding.offset_bits / 8) as i64));
        let depth = depth(&binding);
        let variable = Self { text: binding.name(), target, depth, is_container: false };
        if binding.is_address { variable } else { variable.load(0) }
    }

    fn offset(self, bytes: i64) -> Self {
        Self { target: self.target.map(|(ty, start)| (ty, start.wrapping_add(bytes))), ..self }
    }

    /// What memory holds `bytes` past this pointer.
    pub fn load(self, bytes: i64) -> Self {
        self.load_as(bytes, None)
    }

    /// The same, where the type that is read tells which element of a short array it is.
    pub fn load_as(self, bytes: i64, read: Option<Type>) -> Self {
        let Some((mut ty, start)) = self.target else { return self };
        let mut offset_bits = (start.wrapping_add(bytes) as u64).wrapping_mul(8);
        let element = if self.is_container { "[_]" } else { "" };
        let (mut text, mut is_container) = (self.text, false);
        while let Some((member, inner, rest)) = ty.member_at(offset_bits) {
            (ty, offset_bits) = (inner, rest);
            match member.as_str() {
                "_M_finish" | "__end_" => text += &format!("{element}.end"),
                "length" | "len" | "_M_string_length" => text += &format!("{element}.len"),
                "" => {}
                hidden if hidden.starts_with('_') || PLUMBING.contains(&hidden) => {
                    is_container = true
                }
                _ if text == "this" => text = member,
                _ => text = format!("{text}{element}.{member}"),
            }
        }
        if let Some(bits) = read.filter(|it| it.is_int()).map(|it| u64::from(it.bits()))
            && ty.array_bits().is_some_and(|all| offset_bits < all && all <= MOST_SIZES * bits)
        {
            text += &format!("[{}]", offset_bits / bits);
        }
        // A descriptor has three words of its own, and then three a dimension.
        if let Some(word) = (offset_bits / 64).checked_sub(3).filter(|_| ty.is_descriptor()) {
            let property = ["lbound", "size", "stride"][(word % 3) as usize];
            text = format!("{property}({text}, {})", word / 3 + 1);
        }
        let target = ty.pointee().map(|pointee| (pointee, 0));
        Self { text, target, depth: self.depth, is_container }
    }
}

/// Compilers' own names have a dot, or are numbers with an underscore in front.
fn is_identifier(name: &str) -> bool {
    name.trim_start_matches('_').starts_with(char::is_alphabetic) && !name.contains('.')
}

/// The variable that holds `value` itself.
pub(crate) fn variable_name(value: Value) -> Option<String> {
    best(value.bindings()).map(|binding| Named::bound(binding).text)
}

/// The variable that counts the iterations of `source`; `counters` are the phis that do.
pub(crate) fn counter_name(source: Loop, counters: impl Iterator<Item = Value>) -> Option<String> {
    let whole = |binding: &Binding| !binding.is_fragment && !binding.is_address;
    let held = best(without_scratch(source, counters.flat_map(Value::bindings).filter(whole)));
    // flang's outer counters leave a trace only where they get their final value.
    let last_value = || {
        let after = source.latch()?.terminator()?.successors();
        let after = after.into_iter().find(|&block| !source.contains(block))?;
        let first = after.bindings().into_iter().next()?;
        let is_fortran = first.location.file().to_lowercase().rsplit('.').next()?.starts_with('f');
        is_fortran.then_some(first)
    };
    held.or_else(last_value).map(|binding| binding.name())
}

/// Leaves out scratch variables, which at other times hold the counter of another loop.
fn without_scratch(source: Loop, bindings: impl Iterator<Item = Binding>) -> Vec<Binding> {
    let mut others: Vec<Loop> = successors(source.parent(), |it| it.parent()).collect();
    let mut open = source.children();
    while let Some(inner) = open.pop() {
        open.extend(inner.children());
        others.push(inner);
    }
    let shared: Vec<Binding> =
        others.iter().flat_map(|it| it.header().phis()).flat_map(Value::bindings).collect();
    let is_scratch =
        |one: &Binding| shared.iter().any(|it| it.line() == one.line() && it.name() == one.name());
    let (scratch, own): (Vec<_>, Vec<_>) = bindings.filter(is_own).partition(is_scratch);
    if own.is_empty() { scratch } else { own }
}

fn is_own(binding: &Binding) -> bool {
    !binding.is_computed
        && !binding.is_artificial
        && !binding.name().is_empty()
        && !heddle_report::is_library_file(&binding.location.path())
}

/// The user's own variable that says most about a value.
fn best(bindings: Vec<Binding>) -> Option<Binding> {
    // rustc calls the iterator of every `for` loop `iter`.
    let rank = |it: &Binding| (it.name() == "iter", depth(it), it.line(), it.name());
    bindings.into_iter().filter(is_own).min_by_key(rank)
}

fn depth(binding: &Binding) -> usize {
    successors(binding.location.inlined_at(), |call| call.inlined_at()).count()
}

/// By now LLVM writes a constant offset as a count of bytes.
fn constant_offset(gep: Value) -> Option<i64> {
    (gep.operand_count() == 2).then(|| gep.operand(1).as_int())?
}
