//! Whether wider vectors make a loop faster by enough, and from which length.
//!
//! A loop that only streams, such as `y[i] += x[i]`, waits for the caches at any width. One that
//! computes, such as a stencil or a polynomial, is limited by its instructions, and those halve.

use std::collections::{HashMap, HashSet};

use heddle_llvm::{Analyses, Evolution, ExpressionKind, FastMath, Loop, Opcode, Value};
use heddle_machine::{InstructionSet, Machine, Work};

use crate::instructions;

/// The gain that repays a copy's code.
const LEAST_GAIN: f64 = 1.3;
/// The fields of a structure that LLVM separates with shuffles.
const MOST_FIELDS: i64 = 4;
/// The whole vector iterations that outweigh a scalar remainder twice as long as the original's.
const LEAST_VECTOR_TRIPS: i64 = 4;
/// The instructions of the call, with the tests before it and the set-up of its vectors.
const CALL_INSTRUCTIONS: f64 = 60.0;

pub(crate) struct Gain {
    /// The trips from which the copy is the faster.
    pub least_trips: i64,
    /// The vectors of one iteration.
    pub interleave: i64,
}

/// What one iteration does.
#[derive(Default)]
struct Body {
    /// Each operation, with the bytes of its elements.
    work: Vec<(Work, i64)>,
    /// The sizes of accesses to one field among several.
    interleaved: Vec<i64>,
    /// The sizes of results of the functions that SSE2 leaves to the C library.
    rounded: Vec<i64>,
    /// The arrays that it moves through, with their bytes an iteration and whether it writes.
    streams: HashSet<(Value, i64, bool)>,
    /// The largest element in memory, which decides the number of lanes.
    widest: i64,
    sums_floats: bool,
}

pub(crate) fn estimate(
    innermost: Loop,
    analyses: Analyses,
    given: &Machine,
    wide: &Machine,
) -> Option<Gain> {
    let body = Body::of(innermost, analyses)?;
    let (core, lanes) = (wide.core(), wide.vector_bytes / body.widest);
    let [before, after] = [&given.plain(), wide].map(|machine| body.cycles(machine, lanes));
    // A loop around it may come back to the same rows.
    let [first, second] = [0, 1].map(|level| core.caches[level].bandwidth);
    let bandwidth = if innermost.parent().is_some() { (first * second).sqrt() } else { second };
    let bytes: i64 = body.streams.iter().map(|(_, step, _)| step * lanes).sum();
    let after = after.max(bytes as f64 / bandwidth);
    if before < LEAST_GAIN * after {
        return None;
    }
    // The original does two vectors an iteration, so one wide vector leaves the same remainder.
    let interleave = if body.sums_floats { core.add_latency as i64 } else { 1 };
    let to_repay = (CALL_INSTRUCTIONS / core.issue_width / (before - after)).ceil() as i64;
    Some(Gain { least_trips: lanes * to_repay.max(LEAST_VECTOR_TRIPS * interleave), interleave })
}

impl Body {
    /// There is none if the loop branches, or has an access or a sum that LLVM will not vectorize.
    fn of(innermost: Loop, analyses: Analyses) -> Option<Self> {
        let goes_on = |block: &heddle_llvm::Block| {
            block.successors().into_iter().filter(|&next| innermost.contains(next)).count() == 1
        };
        if !innermost.blocks().iter().all(goes_on) {
            return None;
        }
        let evolution = analyses.evolution(innermost.header().function());
        let mut body = Self::default();
        for instruction in instructions(innermost) {
            let ty = instruction.accessed_type().unwrap_or(instruction.ty());
            let compared = instruction.operands().next().filter(|_| ty.is_int() && ty.bits() == 1);
            let sized = compared.map_or(ty, Value::ty);
            let bytes = if sized.is_pointer() { 8 } else { i64::from(sized.bits().div_ceil(8)) };
            if instruction.address().is_some() {
                body.access(instruction, bytes, innermost, evolution)?;
            } else if instruction.opcode() == Some(Opcode::Phi) {
                body.sums_floats |= ty.is_float() && is_sum(instruction)?;
            } else if !follows_counter(instruction, innermost, evolution) {
                body.operation(instruction, bytes);
            }
        }
        (1..=8).contains(&body.widest).then_some(body)
    }

    fn access(
        &mut self,
        access: Value,
        bytes: i64,
        within: Loop,
        evolution: Evolution,
    ) -> Option<()> {
        let (address, is_store) =
            (evolution.of(access.address()?, within), access.may_write_memory());
        if evolution.is_invariant(address, within) {
            return (!is_store).then_some(());
        }
        let (base, _) = evolution.split_pointer(address)?;
        let step = step_of(access.address()?, within, evolution)?.checked_abs()?;
        if step != bytes {
            self.interleaved.push(bytes);
        }
        self.work.push((if is_store { Work::Store } else { Work::Load }, bytes));
        self.streams.insert((base, step, is_store));
        self.widest = self.widest.max(bytes);
        (step <= MOST_FIELDS * bytes).then_some(())
    }

    fn operation(&mut self, instruction: Value, bytes: i64) {
        use Opcode::*;
        let name = instruction.intrinsic_name().unwrap_or_default();
        let work = match (instruction.opcode(), name.trim_start_matches("llvm.")) {
            _ if bytes == 0 => return,
            (Some(GetElementPtr | BitCast | Freeze), _) => return,
            (Some(SDiv | UDiv | SRem | URem), _) if !instruction.operand(1).is_constant() => {
                Work::IntegerDivide
            }
            (Some(Mul | SDiv | UDiv | SRem | URem), _) => Work::IntegerMultiply,
            (Some(FMul), _) => Work::Multiply,
            (Some(FDiv), _) => Work::Divide,
            (Some(Select), _) | (_, "smin" | "smax" | "umin" | "umax") => Work::Select,
            (Some(SExt | ZExt | Trunc), _) => Work::Shuffle,
            (_, "fmuladd") => Work::MultiplyAdd,
            (_, "sqrt") => Work::SquareRoot,
            (
                _,
                "floor" | "ceil" | "trunc" | "rint" | "nearbyint" | "round" | "roundeven" | "fma",
            ) => {
                return self.rounded.push(bytes);
            }
            (Some(FRem), _) => Work::Call,
            (_, name) if is_library_function(name) => Work::Call,
            _ if instruction.ty().is_float() || instruction.float_predicate().is_some() => {
                Work::Add
            }
            _ => Work::Integer,
        };
        self.work.push((work, bytes));
    }

    /// The time of `lanes` iterations, with all data in the first cache.
    fn cycles(&self, machine: &Machine, lanes: i64) -> f64 {
        let rounding =
            if machine.instructions == InstructionSet::Sse2 { Work::Call } else { Work::Add };
        // Each half of a vector of 32 bytes is shuffled by itself, and then the halves are.
        let shuffles = std::iter::repeat_n(&self.interleaved, machine.vector_bytes as usize / 16);
        let all = (self.work.iter().copied())
            .chain(self.rounded.iter().map(|&bytes| (rounding, bytes)))
            .chain(shuffles.flatten().map(|&bytes| (Work::Shuffle, bytes)));
        // The counter and the branch.
        let (mut busy, mut count) = (HashMap::new(), 2.0);
        for timing in all.map(|(work, bytes)| machine.timing(work, bytes, lanes)) {
            *busy.entry(timing.unit).or_insert(0.0) += timing.cycles;
            count += timing.instructions;
        }
        busy.into_values().fold(count / machine.core().issue_width, f64::max)
    }
}

fn is_library_function(intrinsic: &str) -> bool {
    let stems =
        ["sin", "cos", "tan", "asin", "acos", "atan", "exp", "log", "pow", "ldexp", "frexp"];
    stems.iter().any(|stem| intrinsic.starts_with(stem))
}

/// Whether a floating-point phi is updated by arithmetic. There is no answer if that must stay in
/// order.
fn is_sum(phi: Value) -> Option<bool> {
    let updates = phi.operands().filter(|&next| next.operands().any(|operand| operand == phi));
    let mut updates = updates.filter(|next| next.opcode() != Some(Opcode::Select)).peekable();
    let is_sum = updates.peek().is_some();
    updates.all(|next| next.fast_math().contains(FastMath::REASSOC)).then_some(is_sum)
}

/// Whether `instruction` is a counter, an address or the test of one, and so stays scalar.
fn follows_counter(instruction: Value, within: Loop, evolution: Evolution) -> bool {
    let is_counter = |value: Value| {
        (value.ty().is_int() || value.ty().is_pointer())
            && step_of(value, within, evolution).is_some()
    };
    is_counter(instruction)
        || instruction.int_predicate().is_some() && instruction.operands().any(is_counter)
}

/// The constant that each iteration adds to an integer or a pointer.
fn step_of(value: Value, within: Loop, evolution: Evolution) -> Option<i64> {
    let expression = evolution.of(value, within);
    let is_own =
        expression.kind() == ExpressionKind::Recurrence && expression.recurs_in() == Some(within);
    expression.operands().get(1).filter(|_| is_own)?.value()?.as_int()
}
