//! Runs a vector program, lane by lane, with real threads for its teams.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;

use heddle_lower::{Block, Function, Instruction, Operation, Program, Value, Variable};
use heddle_scop::{Binary, Cast, FunctionId, Machine, Type};

use crate::memory::Memory;

const THREADS: u64 = 3;
/// Stands for poison, which spoils any result that uses it.
const POISON: u64 = 0x7FF4_5A5A_7FA5_5A5A;

/// What all threads of a run share.
pub struct World<'a> {
    pub program: &'a Program,
    /// Gives the results of calls and intrinsics.
    pub model: &'a Machine<'a>,
    pub memory: Mutex<Memory>,
    pub calls: Mutex<BTreeSet<(FunctionId, Vec<u64>)>>,
    /// An operation that would have raised a floating-point exception other than inexact.
    pub exception: Mutex<Option<String>>,
}

struct Activation<'a> {
    world: &'a World<'a>,
    values: HashMap<Value, Vec<u64>>,
    variables: HashMap<Variable, Vec<u64>>,
}

impl World<'_> {
    pub fn call(&self, function: &Function, arguments: &[u64]) {
        let arguments = arguments.iter().map(|&bits| vec![bits]);
        let values = function.parameters.iter().copied().zip(arguments).collect();
        Activation { world: self, values, variables: HashMap::new() }.block(&function.body);
    }
}

impl Activation<'_> {
    fn block(&mut self, block: &Block) {
        for instruction in block {
            let operands: Vec<_> = instruction.operands.iter().map(|&it| self.value(it)).collect();
            match (&instruction.operation, &instruction.results[..]) {
                (Operation::Loop(body, _), &[counter]) => {
                    for iteration in operands[0][0] as i64..=operands[1][0] as i64 {
                        self.values.insert(counter, vec![iteration as u64]);
                        self.block(body);
                    }
                }
                (Operation::Call(function), results) => {
                    let arguments = operands.concat();
                    for (member, &result) in (0..).zip(results) {
                        let (member, ty) =
                            ((results.len() > 1).then_some(member), result.ty().scalar);
                        let bits = self.world.model.call(*function, member, ty, &arguments);
                        self.values.insert(result, vec![bits]);
                    }
                    self.world.calls.lock().unwrap().insert((*function, arguments));
                }
                (_, &[result]) => {
                    let lane = |lane| self.compute(instruction, &operands, lane);
                    self.values.insert(result, (0..width(result)).map(lane).collect());
                }
                _ => self.perform(instruction, &operands),
            }
        }
    }

    fn value(&self, value: Value) -> Vec<u64> {
        match value {
            Value::Defined(..) => self.values[&value].clone(),
            Value::Constant(bits, _) => vec![bits; width(value)],
            Value::Poison(ty) => vec![ty.scalar.truncate(POISON); width(value)],
        }
    }

    fn compute(&self, instruction: &Instruction, operands: &[Vec<u64>], lane: usize) -> u64 {
        let (ty, memory) =
            (instruction.results[0].ty().scalar, || self.world.memory.lock().unwrap());
        let scalar = |place: usize| operands[place][0];
        match &instruction.operation {
            Operation::Lanes(lanes) => lanes[lane],
            Operation::Splat => scalar(0),
            Operation::Shuffle(lanes) => operands.concat()[lanes[lane] as usize],
            Operation::Insert if lane == scalar(2) as usize => scalar(1),
            Operation::Insert | Operation::Freeze | Operation::Opaque => operands[0][lane],
            Operation::Extract => operands[0][scalar(1) as usize],
            Operation::Any => operands[0].contains(&1).into(),
            Operation::Select => operands[if operands[0][lane] == 1 { 1 } else { 2 }][lane],
            Operation::Offset => scalar(0).wrapping_add(scalar(1)),
            Operation::Stack(ty, count) => memory()
                .allocate(ty.scalar.bytes() as u64 * u64::from(ty.lanes.unwrap_or(1)) * count),
            Operation::Allocate => memory().allocate(scalar(0)),
            Operation::Load(_) if operands.get(1).is_some_and(|mask| mask[lane] == 0) => 0,
            Operation::Load(_) | Operation::LoadAcquire => {
                memory().load(address(scalar(0), ty, lane), ty)
            }
            Operation::FetchAdd => {
                let mut memory = memory();
                let old = memory.load(scalar(0), ty);
                memory.store(scalar(0), ty, old.wrapping_add(scalar(1)));
                old
            }
            Operation::Read(variable) => self.variables[variable][lane],
            Operation::AvailableThreads { .. } => THREADS,
            _ => self
                .arithmetic(instruction, &operands.iter().map(|it| it[lane]).collect::<Vec<_>>()),
        }
    }

    fn arithmetic(&self, instruction: &Instruction, operands: &[u64]) -> u64 {
        let operation = &instruction.operation;
        let (from, to) = (instruction.operands[0].ty().scalar, instruction.results[0].ty().scalar);
        let result = match operation {
            Operation::Binary(operator) | Operation::Exact(operator) => {
                operator.apply(to, operands[0], operands[1]).expect("no integer division traps")
            }
            Operation::Negate => to.round(-to.real(operands[0])),
            Operation::Compare(comparison) => {
                comparison.holds(from, operands[0], operands[1]).into()
            }
            Operation::Cast(cast) => cast.apply(from, to, operands[0]),
            Operation::Intrinsic(name) => self.world.model.intrinsic(name, to, operands),
            other => panic!("{other:?} has no result"),
        };
        if from.is_floating() && raises(operation, (from, operands), (to, result)) {
            let operands: Vec<f64> = operands.iter().map(|&bits| from.real(bits)).collect();
            *self.world.exception.lock().unwrap() = Some(format!("{operation:?} of {operands:?}"));
        }
        result
    }

    fn perform(&mut self, instruction: &Instruction, operands: &[Vec<u64>]) {
        let (world, scalar) = (self.world, |place: usize| operands[place][0]);
        match &instruction.operation {
            Operation::Line(_) | Operation::Prefetch(_) => {}
            Operation::Store(_) | Operation::StoreRelease => {
                let (ty, mut memory) =
                    (instruction.operands[0].ty().scalar, world.memory.lock().unwrap());
                for (lane, &bits) in operands[0].iter().enumerate() {
                    if operands.get(2).is_none_or(|mask| mask[lane] == 1) {
                        memory.store(address(scalar(1), ty, lane), ty, bits);
                    }
                }
            }
            Operation::Write(variable) => _ = self.variables.insert(*variable, operands[0].clone()),
            Operation::If { then, otherwise, .. } => {
                self.block(if scalar(0) == 1 { then } else { otherwise })
            }
            Operation::While { test, holds, body } => loop {
                self.block(test);
                if self.value(*holds) == [0] {
                    break;
                }
                self.block(body);
            },
            Operation::DeclineUnless => assert_eq!(scalar(0), 1, "the program declines"),
            Operation::Release => world.memory.lock().unwrap().release(scalar(0)),
            Operation::Team { worker, .. } => std::thread::scope(|scope| {
                for arguments in (0..scalar(1)).map(|thread| [scalar(0), thread, scalar(1)]) {
                    scope.spawn(move || world.call(&world.program.workers[*worker], &arguments));
                }
            }),
            Operation::Alone(worker) => {
                world.call(&world.program.workers[*worker], &[scalar(0), 0, 1])
            }
            Operation::Yield => std::thread::sleep(std::time::Duration::from_micros(200)),
            other => panic!("{other:?} has a result"),
        }
    }
}

/// As on x86, where comparisons, minima and conversions signal on any NaN.
fn raises(
    operation: &Operation,
    (from, operands): (Type, &[u64]),
    (to, result): (Type, u64),
) -> bool {
    let quiet_bit = if from == Type::Float { 1 << 22 } else { 1 << 51 };
    let has_nan = operands.iter().any(|&bits| from.real(bits).is_nan());
    let signals = operands.iter().any(|&bits| from.real(bits).is_nan() && bits & quiet_bit == 0);
    let are_finite = operands.iter().all(|&bits| from.real(bits).is_finite());
    match operation {
        Operation::Negate | Operation::Cast(Cast::Bitcast) => false,
        Operation::Intrinsic(name) if name == "llvm.fabs" => false,
        Operation::Intrinsic(name) if name.ends_with("num") => has_nan,
        Operation::Compare(_) => has_nan,
        Operation::Cast(_) if !to.is_floating() => !are_finite,
        Operation::Binary(Binary::FAdd | Binary::FSub | Binary::FMul | Binary::FDiv)
        | Operation::Intrinsic(_)
        | Operation::Cast(_) => {
            let result = to.real(result);
            signals || result.is_nan() && !has_nan || result.is_infinite() && are_finite
        }
        other => panic!("{other:?} takes no floating-point number"),
    }
}

fn width(value: Value) -> usize {
    value.ty().lanes.unwrap_or(1) as usize
}

fn address(start: u64, ty: Type, lane: usize) -> u64 {
    start + lane as u64 * ty.bytes() as u64
}
