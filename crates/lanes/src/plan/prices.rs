//! What instructions cost on a machine.

use heddle_llvm::{Opcode, Type, Value};
use heddle_machine::{Machine, Timing, Unit, Work};

use crate::calls::{self, is_extreme};

const UNITS: usize = 7;

/// The load that some code puts on each group of ports.
#[derive(Clone, Copy)]
pub struct Tally<'a> {
    machine: &'a Machine,
    busy: [f64; UNITS],
    instructions: f64,
    /// Cycles in which nothing else runs.
    stalls: f64,
}

impl<'a> Tally<'a> {
    pub fn new(machine: &'a Machine) -> Self {
        Self { machine, busy: [0.0; UNITS], instructions: 0.0, stalls: 0.0 }
    }

    pub fn emptied(&self) -> Self {
        Self::new(self.machine)
    }

    pub fn add(&mut self, work: Work, bytes: i64, lanes: i64, times: f64) {
        let Timing { unit, cycles, instructions, .. } = self.machine.timing(work, bytes, lanes);
        if work == Work::Call {
            return self.stall(cycles * times);
        }
        self.busy[unit as usize] += cycles * times;
        self.instructions += instructions * times;
    }

    /// An instruction other than an access, on `lanes` lanes.
    pub fn compute(&mut self, instruction: Value, lanes: i64, times: f64) {
        if let Some((work, bytes)) = work_of(instruction) {
            self.add(work, bytes, lanes, times);
        }
    }

    pub fn stall(&mut self, cycles: f64) {
        self.stalls += cycles;
    }

    pub fn include(&mut self, other: &Self, times: f64) {
        self.busy.iter_mut().zip(other.busy).for_each(|(mine, theirs)| *mine += theirs * times);
        self.instructions += other.instructions * times;
        self.stalls += other.stalls * times;
    }

    pub fn cycles(&self) -> f64 {
        let (core, busy) = (self.machine.core(), |unit: Unit| self.busy[unit as usize]);
        let arithmetic = (busy(Unit::Add) + busy(Unit::Multiply)) * core.multiply_ports;
        let vector = (arithmetic + busy(Unit::Shuffle) * core.shuffle_ports) / core.vector_ports;
        let bounds = self.busy.into_iter().chain([vector, self.instructions / core.issue_width]);
        // No schedule keeps the busiest ports busy all the time.
        let (most, sum) = bounds.fold((0.0_f64, 0.0), |(most, sum), it| (most.max(it), sum + it));
        most + (sum - most) / UNITS as f64 + self.stalls
    }

    /// The same for one iteration of a loop, whose longest chain takes `path` cycles. Iterations
    /// hide each other's chains only as far as the core looks ahead.
    pub fn cycles_with_path(&self, path: f64) -> f64 {
        let under_way = 1.0 + self.machine.core().window / self.instructions.max(1.0);
        self.cycles().max(path / under_way + self.stalls)
    }
}

pub fn latency(machine: &Machine, instruction: Value, lanes: i64) -> f64 {
    work_of(instruction).map_or(0.0, |(work, bytes)| machine.timing(work, bytes, lanes).latency)
}

pub fn is_scalar_call(instruction: Value) -> bool {
    work_of(instruction).is_some_and(|(work, _)| work == Work::Call)
}

/// The size of one lane of this type. Truth values take as much room as a `float`.
pub fn bytes_of(ty: Type) -> i64 {
    match ty.element().unwrap_or(ty).bits() {
        0 => 8,
        1 => 4,
        bits => i64::from(bits / 8),
    }
}

/// None for what becomes no instruction.
fn work_of(instruction: Value) -> Option<(Work, i64)> {
    use Opcode::*;
    let opcode = instruction.opcode()?;
    let is_float = |ty: Type| ty.element().unwrap_or(ty).is_float();
    let first = instruction.operands().next()?.ty();
    let has_constant = instruction.operand_count() > 1 && instruction.operand(1).is_constant();
    let work = match opcode {
        Phi | Freeze | BitCast | PtrToInt | IntToPtr | Alloca | Br | Ret | Load | Store => {
            return None;
        }
        FAdd | FSub | FCmp | FNeg | FPExt | FPTrunc | FPToSI | FPToUI | SIToFP | UIToFP => {
            Work::Add
        }
        FMul => Work::Multiply,
        FDiv => Work::Divide,
        FRem => Work::Call,
        Mul => Work::IntegerMultiply,
        SDiv | UDiv | SRem | URem if has_constant && bytes_of(first) < 8 => Work::IntegerMultiply,
        SDiv | UDiv | SRem | URem => Work::IntegerDivide,
        Select => Work::Select,
        ShuffleVector | InsertElement | ExtractElement => Work::Shuffle,
        Opcode::Call => match calls::Call::of(instruction) {
            calls::Call::SquareRoot => Work::SquareRoot,
            calls::Call::Elementwise(name) => match name.as_str() {
                "llvm.sqrt" => Work::SquareRoot,
                "llvm.fma" | "llvm.fmuladd" => Work::MultiplyAdd,
                _ if is_float(first) || is_extreme(instruction) => Work::Add,
                _ => Work::IntegerMultiply,
            },
            calls::Call::Marker | calls::Call::Hint => return None,
            _ => Work::Call,
        },
        _ => Work::Integer,
    };
    let is_test = matches!(opcode, ICmp | FCmp);
    let bytes = if is_test { bytes_of(first) } else { bytes_of(instruction.ty()) };
    Some((work, if opcode == Select { bytes } else { bytes.max(bytes_of(first)) }))
}
