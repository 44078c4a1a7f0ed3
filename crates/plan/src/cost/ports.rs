//! What operations cost on the machine's ports.

use heddle_machine::{InstructionSet, Machine, Timing, Unit, Work};
use heddle_scop::{Binary, Cast, Node, Operation, Statement, Type};

use super::builder::Builder;

/// The work of one iteration, by what may limit it.
#[derive(Clone, Copy, Default)]
pub(super) struct Pressure {
    /// By `Unit`.
    busy: [f64; 7],
    pub instructions: f64,
}

impl Pressure {
    pub fn add(&mut self, timing: Timing, count: f64) {
        self.busy[timing.unit as usize] += count * timing.cycles;
        self.instructions += count * timing.instructions;
    }

    /// The busiest resource sets the pace, and the next one gets in its way now and then.
    pub fn cycles(&self, machine: &Machine) -> f64 {
        let (core, busy) = (machine.core(), |unit| self.busy[unit as usize]);
        let shared = (busy(Unit::Add) + busy(Unit::Multiply) + busy(Unit::Shuffle))
            * (core.multiply_ports / core.vector_ports);
        let units = [Unit::Integer, Unit::Add, Unit::Multiply, Unit::Divide, Unit::Shuffle];
        let arithmetic = units.into_iter().map(busy).fold(shared, f64::max);
        let transfers = busy(Unit::Load).max(busy(Unit::Store));
        let ports = arithmetic.max(transfers) + 0.25 * arithmetic.min(transfers);
        ports.max(self.instructions / core.issue_width)
    }
}

impl Builder<'_> {
    /// The price of a node that is no read, in so many lanes. `None` if it folds into another.
    pub(super) fn operation(
        &self,
        statement: &Statement,
        node: &Node,
        lanes: i64,
    ) -> Option<Timing> {
        let operand = |at: usize| &statement.values[node.operands[at]];
        let widest = node.operands.iter().map(|&id| statement.values[id].ty.bytes());
        let mut bytes = widest.fold(node.ty.bytes(), i64::max);
        let is_constant = |at| matches!(operand(at).operation, Operation::Constant(_));
        let stays_in_lanes = lanes > 1 && node.ty.bytes() <= 4 && !self.leaves_to_llvm();
        let (work, count) = match &node.operation {
            Operation::Constant(_) | Operation::Input(_) | Operation::Read(_) => return None,
            Operation::Freeze | Operation::Negate | Operation::Cast(Cast::Bitcast) => return None,
            // A counter in lanes is a vector of its own, no wider than the data.
            Operation::Index(_) => {
                bytes = bytes.min(4);
                (Work::Integer, 1.0)
            }
            Operation::Binary(Binary::FAdd | Binary::FSub) => (Work::Add, 1.0),
            Operation::Binary(Binary::FMul) => (Work::Multiply, 1.0),
            Operation::Binary(Binary::FDiv) => (Work::Divide, 1.0),
            Operation::Binary(Binary::FRem) | Operation::Call { rare: false, .. } => {
                (Work::Call, 1.0)
            }
            Operation::Call { .. } => (Work::Add, 1.0),
            Operation::Binary(Binary::Mul) => {
                // LLVM's own loops multiply 16-bit numbers into 32 bits with one instruction.
                if self.is_original() && [0, 1].iter().all(|&at| is_widened(statement, operand(at)))
                {
                    bytes = 2;
                }
                (Work::IntegerMultiply, 1.0)
            }
            Operation::Binary(Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem) => {
                if is_constant(1) {
                    (Work::IntegerMultiply, 2.0)
                } else if stays_in_lanes {
                    // By way of floating-point numbers that are twice as wide.
                    bytes = (2 * bytes).max(4);
                    (Work::Divide, 1.0)
                } else {
                    (Work::IntegerDivide, 1.0)
                }
            }
            Operation::Binary(_) => (Work::Integer, 1.0),
            Operation::Compare(_) if operand(0).ty.is_floating() => (Work::Add, 1.0),
            Operation::Compare(_) => (Work::Integer, self.steps_to_compare(bytes, lanes)),
            Operation::Select if is_extreme(statement, node) => return None,
            Operation::Select => (Work::Select, 1.0),
            Operation::Cast(Cast::ZExt | Cast::SExt | Cast::Trunc) if lanes == 1 => return None,
            Operation::Cast(Cast::ZExt | Cast::SExt) if self.is_original() => {
                bytes = operand(0).ty.bytes();
                (Work::Shuffle, 1.0)
            }
            Operation::Cast(Cast::ZExt | Cast::SExt | Cast::Trunc) => (Work::Shuffle, 1.0),
            Operation::Cast(Cast::FpToSiSaturating | Cast::FpToUiSaturating) if stays_in_lanes => {
                (Work::Add, 4.0)
            }
            Operation::Cast(Cast::FpToSiSaturating | Cast::FpToUiSaturating) => {
                return Some(self.one_by_one(bytes, lanes, 6.0));
            }
            Operation::Cast(_) => {
                let is_long = [node.ty, operand(0).ty].contains(&Type::INDEX);
                if is_long && !self.machine.has_fast_masks() {
                    return Some(self.one_by_one(bytes, lanes, 1.0));
                }
                (Work::Add, 1.0)
            }
            Operation::Intrinsic(name) => self.intrinsic(name, node.ty, lanes),
        };
        let timing = self.machine.timing(work, bytes, lanes);
        // Every vector register is saved around a call.
        Some(scaled(timing, if work == Work::Call && lanes > 1 { 1.25 } else { count }))
    }

    fn intrinsic(&self, name: &str, ty: Type, lanes: i64) -> (Work, f64) {
        match name.trim_start_matches("llvm.") {
            "fmuladd" | "fma" => (Work::MultiplyAdd, 1.0),
            "sqrt" => (Work::SquareRoot, 1.0),
            "fabs" | "copysign" => (Work::Integer, 1.0),
            "floor" | "ceil" | "trunc" | "rint" | "nearbyint" | "round" | "roundeven"
                if self.machine.instructions != InstructionSet::Sse2 =>
            {
                (Work::Add, 1.0)
            }
            // x86 must mend what its own minimum does with a NaN.
            "minnum" | "maxnum" | "minimum" | "maximum" | "minimumnum" | "maximumnum" => {
                (Work::Add, 2.0)
            }
            "smin" | "smax" | "umin" | "umax" if lanes == 1 => (Work::Integer, 2.0),
            "smin" | "smax" | "umin" | "umax" => match (self.machine.instructions, ty.bytes()) {
                (InstructionSet::Sse2, 4) => (Work::Integer, 4.0),
                (_, bytes) => (Work::Integer, self.steps_to_compare(bytes, lanes)),
            },
            "ctpop" | "ctlz" | "cttz" if lanes > 1 => (Work::Integer, 6.0),
            _ if ty.is_floating() => (Work::Call, 1.0),
            _ => (Work::Integer, 1.0),
        }
    }

    /// Vectors of 64-bit integers are compared in halves by SSE2, and in two steps before AVX-512.
    fn steps_to_compare(&self, bytes: i64, lanes: i64) -> f64 {
        match self.machine.instructions {
            _ if lanes == 1 || bytes < 8 || self.machine.has_fast_masks() => 1.0,
            InstructionSet::Sse2 => 8.0,
            _ => 2.0,
        }
    }

    /// A conversion of `steps` instructions that takes each lane out of its vector and back.
    fn one_by_one(&self, bytes: i64, lanes: i64, steps: f64) -> Timing {
        let count = if lanes == 1 { steps } else { (steps + 2.0) * lanes as f64 };
        let one = self.machine.timing(Work::Add, bytes, 1);
        Timing { latency: 2.0 * one.latency, ..scaled(one, count) }
    }
}

fn scaled(timing: Timing, count: f64) -> Timing {
    let Timing { unit, cycles, latency, instructions } = timing;
    Timing {
        unit,
        cycles: cycles * count,
        latency: latency * count,
        instructions: instructions * count,
    }
}

/// Whether a choice and its comparison are one minimum or maximum.
fn is_extreme(statement: &Statement, choice: &Node) -> bool {
    let test = &statement.values[choice.operands[0]];
    matches!(test.operation, Operation::Compare(_))
        && choice.ty.is_floating()
        && choice.operands[1..].iter().all(|value| test.operands.contains(value))
}

fn is_widened(statement: &Statement, node: &Node) -> bool {
    matches!(node.operation, Operation::Cast(Cast::ZExt | Cast::SExt))
        && node.ty.bytes() == 4
        && statement.values[node.operands[0]].ty.bytes() <= 2
}
