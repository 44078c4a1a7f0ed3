//! The price of one operation on any number of lanes, from a row of the table.

use crate::{InstructionSet, Machine};

/// A kind of operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Work {
    /// An integer sum, shift, comparison or bitwise operation.
    Integer,
    /// An integer product.
    IntegerMultiply,
    /// An integer quotient or remainder by a variable.
    IntegerDivide,
    /// A floating-point sum, comparison, minimum or conversion.
    Add,
    /// A floating-point product.
    Multiply,
    /// `llvm.fmuladd`, fused or not as the machine has it.
    MultiplyAdd,
    /// A floating-point quotient.
    Divide,
    /// A square root.
    SquareRoot,
    /// A choice between two values.
    Select,
    /// A move between lanes.
    Shuffle,
    /// Of consecutive elements, or of one element for all lanes.
    Load,
    /// Of consecutive elements.
    Store,
    /// A load under a mask.
    MaskedLoad,
    /// A store under a mask.
    MaskedStore,
    /// A load with an address for each lane.
    Gather,
    /// A store with an address for each lane.
    Scatter,
    /// A function such as `exp`, called once a lane.
    Call,
}

/// Ports that work at the same time as the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    /// Scalar integers.
    Integer,
    /// Floating-point sums, and simple operations on vectors.
    Add,
    /// Products.
    Multiply,
    /// Quotients and roots.
    Divide,
    /// Moves between lanes.
    Shuffle,
    /// Loads.
    Load,
    /// Stores.
    Store,
}

/// What one operation costs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timing {
    /// The ports that limit it.
    pub unit: Unit,
    /// The cycles for which it keeps all of them busy: the inverse of its throughput.
    pub cycles: f64,
    /// The cycles until its result is ready.
    pub latency: f64,
    /// The instructions that it becomes.
    pub instructions: f64,
}

/// The length of a function such as `exp` or `sin` in a good library, with its call.
const INSTRUCTIONS_PER_CALL: f64 = 60.0;
/// A lane without masks is extracted, tested and branched around before it is moved.
const INSTRUCTIONS_PER_BRANCHED_LANE: f64 = 4.0;

impl Machine {
    /// The price of `work` on `lanes` elements of `bytes` each. One lane is scalar code, and more
    /// than a register holds are several instructions.
    pub fn timing(&self, work: Work, bytes: i64, lanes: i64) -> Timing {
        use InstructionSet::{Avx, Avx2, Avx512, Sse2};
        let core = self.core();
        let is_integer = matches!(work, Work::Integer | Work::IntegerMultiply);
        let register = if is_integer && self.instructions == Avx { 16 } else { self.vector_bytes };
        let (total, count, wide) = ((bytes * lanes) as f64, lanes as f64, usize::from(bytes > 4));
        let instructions = (total / register as f64).ceil();
        let passes = (total / core.port_bytes as f64).max(instructions);
        let on = |unit, ports: f64, latency| Timing {
            unit,
            cycles: passes / ports,
            latency,
            instructions,
        };
        let each_lane = |unit, cycles: f64, latency, instructions: f64| Timing {
            unit,
            cycles: cycles * count,
            latency,
            instructions: instructions * count,
        };
        let divider = |cycles: [f64; 2], latency: [f64; 2]| {
            let passes = (total / core.divider_bytes as f64).max(instructions);
            let (cycles, latency) = (passes * cycles[wide], latency[wide]);
            Timing { unit: Unit::Divide, cycles, latency, instructions }
        };
        let load_latency = core.caches[0].latency;
        let has_masks = self.has_fast_masks() || self.has_masks() && bytes >= 4;
        match work {
            Work::Integer | Work::Select if lanes == 1 => {
                on(Unit::Integer, core.integer_ports, 1.0)
            }
            // SSE2 has no blend, so a choice is two ands and an or.
            Work::Select if self.instructions == Sse2 => {
                on(Unit::Add, core.vector_ports, 1.0).repeated(3.0)
            }
            Work::Integer | Work::Select => on(Unit::Add, core.vector_ports, 1.0),
            Work::IntegerMultiply if lanes == 1 => on(Unit::Multiply, 1.0, 3.0),
            Work::IntegerMultiply => {
                // Missing widths are put together from products of another width.
                let steps = match (bytes, self.instructions) {
                    (2, _) => 1.0,
                    (4, Sse2) | (1, _) => 4.0,
                    (4, _) => 1.5,
                    (_, Avx512) => 2.0,
                    _ => 6.0,
                };
                on(Unit::Multiply, core.multiply_ports, core.multiply_latency).repeated(steps)
            }
            Work::IntegerDivide => {
                let cycles = core.integer_divide_cycles[wide];
                each_lane(Unit::Divide, cycles, 2.0 * cycles, if lanes > 1 { 5.0 } else { 2.0 })
            }
            Work::Add => on(Unit::Add, core.multiply_ports, core.add_latency),
            Work::Multiply => on(Unit::Multiply, core.multiply_ports, core.multiply_latency),
            Work::MultiplyAdd if self.fuses => {
                on(Unit::Multiply, core.multiply_ports, core.fused_latency)
            }
            Work::MultiplyAdd => {
                let ports = core.multiply_ports.min(core.vector_ports / 2.0);
                let latency = core.multiply_latency + core.add_latency;
                Timing { instructions: 2.0 * instructions, ..on(Unit::Multiply, ports, latency) }
            }
            Work::Divide => divider(core.divide_cycles, core.divide_latency),
            Work::SquareRoot => divider(core.root_cycles, core.root_latency),
            Work::Shuffle => on(Unit::Shuffle, core.shuffle_ports, core.shuffle_latency),
            Work::MaskedLoad if lanes > 1 && !has_masks => {
                each_lane(Unit::Load, 1.0, 2.0 * load_latency, INSTRUCTIONS_PER_BRANCHED_LANE)
            }
            Work::Load | Work::MaskedLoad => on(Unit::Load, core.load_ports, load_latency),
            Work::MaskedStore if lanes > 1 && !has_masks => {
                each_lane(Unit::Store, 1.5, 0.0, INSTRUCTIONS_PER_BRANCHED_LANE)
            }
            Work::MaskedStore if lanes > 1 && !self.has_fast_masks() => {
                let cycles = (core.masked_store_cycles * count).max(passes / core.store_ports);
                Timing { cycles, ..on(Unit::Store, 1.0, 0.0) }
            }
            Work::Store | Work::MaskedStore => on(Unit::Store, core.store_ports, 0.0),
            Work::Gather if lanes > 1 && matches!(self.instructions, Avx2 | Avx512) => {
                each_lane(Unit::Load, core.gather_cycles, 4.0 * load_latency, 2.0)
            }
            // Each lane is loaded and inserted.
            Work::Gather if lanes > 1 => each_lane(Unit::Load, 1.0, 2.0 * load_latency, 2.0),
            Work::Gather => on(Unit::Load, core.load_ports, load_latency),
            Work::Scatter if lanes > 1 && self.instructions == Avx512 => {
                each_lane(Unit::Store, core.scatter_cycles, 0.0, 4.0)
            }
            Work::Scatter if lanes > 1 => each_lane(Unit::Store, 1.0, 0.0, 2.0),
            Work::Scatter => on(Unit::Store, core.store_ports, 0.0),
            Work::Call => {
                // Its chains of products keep half of the ports busy.
                let cycles = 2.0 * INSTRUCTIONS_PER_CALL / core.issue_width;
                each_lane(Unit::Multiply, cycles, 2.0 * cycles, INSTRUCTIONS_PER_CALL)
            }
        }
    }
}

impl Timing {
    /// The same operation `steps` times, each waiting for the last.
    fn repeated(self, steps: f64) -> Self {
        let Self { unit, cycles, latency, instructions } = self;
        Self {
            unit,
            cycles: cycles * steps,
            latency: latency * steps,
            instructions: instructions * steps,
        }
    }
}
