//! The parts of an iteration that keep the order of the source.
//!
//! In `sum += f(x[i])` or `force[node[i]] += f(x[i])`, only the update depends on earlier
//! iterations. The lanes compute `f`, and then take turns to run the *serial* rest, so each sum
//! receives its terms in order. Nothing in lanes may use a serial result.
//!
//! The tests of exits that depend on data are the mirror image. A *scout* runs them first, in
//! order, so that no lane starts an iteration that the original would not reach.

use foldhash::HashSet;
use heddle_llvm::{Opcode, Value};

use super::{Carry, Control, Exits, LevelId, Memory, NodeId, Role, opaque_values, sets_errno};
use crate::Obstacle;
use crate::calls::is_extreme;
use crate::iteration::Iteration;

#[derive(Default)]
pub struct Order {
    pub serial: Slice,
    /// The nodes that a serial value decides whether to run.
    pub serial_nodes: HashSet<NodeId>,
    /// For a running minimum or maximum, which seldom changes. The lanes each try the serial part
    /// on its present state, and take turns only if one of them would change it.
    pub trial: Option<Trial>,
    pub scout: Slice,
}

/// Instructions that run for one iteration at a time.
#[derive(Default)]
pub struct Slice {
    pub values: HashSet<Value>,
    /// The nodes whose branches decide which of them run.
    pub branches: HashSet<NodeId>,
}

#[derive(Default)]
pub struct Trial {
    /// The nodes that change the state if any lane enters them.
    pub changing: HashSet<NodeId>,
}

impl Order {
    pub fn of(
        iteration: &Iteration,
        control: &Control,
        atoms: &[Value],
        exits: &Exits,
        carries: &mut [Carry],
        memory: &mut Memory,
    ) -> Result<Self, Obstacle> {
        // A flag for the first iteration is serial at no cost beside a maximum, and else lags.
        let flags = (0..carries.len()).filter(|&it| carries[it] == Carry::Serial);
        let flags: Vec<usize> =
            flags.filter(|&it| iteration.is_invariant(iteration.next(it))).collect();
        let roles: Vec<Role> = memory.arrays.iter().map(|array| array.role).collect();
        let first = carries.to_vec();
        let mut found = Self::find(iteration, control, carries, memory);
        if !flags.is_empty() && !found.as_ref().is_ok_and(|order| order.trial.is_some()) {
            carries.clone_from_slice(&first);
            flags.into_iter().for_each(|index| carries[index] = Carry::Lagging);
            memory.arrays.iter_mut().zip(roles).for_each(|(array, role)| array.role = role);
            found = Self::find(iteration, control, carries, memory);
        }
        let mut order = found?;
        order.scout = scout(iteration, control, atoms, exits, carries, memory)?;
        Ok(order)
    }

    fn find(
        iteration: &Iteration,
        control: &Control,
        carries: &mut [Carry],
        memory: &mut Memory,
    ) -> Result<Self, Obstacle> {
        let mut order = Self::default();
        while order.spread(iteration, control, carries, memory)? {}
        for &value in &order.serial.values {
            if value.is_instruction() {
                let node = control.node_of(value).filter(|&it| control[it].level == LevelId::LANES);
                let branches = deciding(control, node.ok_or(Obstacle::Dependence)?, value);
                order.serial.branches.extend(branches.ok_or(Obstacle::Dependence)?);
            }
        }
        let calls = iteration.function().instructions().filter(|&it| sets_errno(it));
        if calls.into_iter().any(|call| order.is_serial(call)) {
            return Err(Obstacle::Dependence);
        }
        order.trial = order.trial(iteration, control, carries, memory);
        Ok(order)
    }

    pub fn is_serial(&self, value: Value) -> bool {
        self.serial.values.contains(&value)
    }

    /// Whether the lanes compute `value`, at least as a trial.
    pub fn is_in_lanes(&self, value: Value) -> bool {
        self.trial.is_some() || !self.is_serial(value)
    }

    /// Whether the lanes pass over a node and its descendants.
    pub fn skips(&self, node: NodeId) -> bool {
        self.trial.as_ref().map_or(&self.serial_nodes, |trial| &trial.changing).contains(&node)
    }

    /// Makes serial what depends on something serial, and returns whether there was any.
    fn spread(
        &mut self,
        iteration: &Iteration,
        control: &Control,
        carries: &mut [Carry],
        memory: &mut Memory,
    ) -> Result<bool, Obstacle> {
        let count = self.serial.values.len();
        for (index, carry) in carries.iter_mut().enumerate() {
            if *carry == Carry::Serial
                || (*carry == Carry::Lagging && self.is_serial(iteration.next(index)))
            {
                *carry = Carry::Serial;
                self.serial.values.insert(iteration.carried[index].parameter);
            }
        }
        let serial =
            memory.accesses.iter().filter(|it| memory.array_of(it.stream).role == Role::Serial);
        self.serial.values.extend(serial.map(|access| access.instruction));
        if self.serial.values.is_empty() {
            return Ok(false);
        }
        for node in control.ids() {
            let branches_serially = |it| control.condition(it).is_some_and(|it| self.is_serial(it));
            let is_chosen = control.between(node).into_iter().any(branches_serially);
            let is_decided = (is_chosen && !control[node].follows_parent)
                || control.above(node).is_some_and(|it| self.serial_nodes.contains(&it));
            self.serial_nodes.extend(is_decided.then_some(node));
            for instruction in control.instructions(node) {
                let is_serial = is_decided
                    || (is_chosen && instruction.opcode() == Some(Opcode::Phi))
                    || instruction.operands().any(|operand| self.is_serial(operand));
                let is_work = !iteration.is_marker(instruction) && instruction.next().is_some();
                if is_serial && control[node].level != LevelId::LANES {
                    return Err(Obstacle::Dependence);
                }
                self.serial.values.extend((is_serial && is_work).then_some(instruction));
            }
        }
        let mut has_new_array = false;
        for access in memory.accesses.iter().filter(|it| self.is_serial(it.instruction)) {
            let array = &mut memory.arrays[memory.streams[access.stream.0].array.0];
            if array.role == Role::Local {
                return Err(Obstacle::Dependence);
            }
            if array.is_written && array.role != Role::Serial {
                (array.role, has_new_array) = (Role::Serial, true);
            }
        }
        Ok(has_new_array || self.serial.values.len() > count)
    }

    fn trial(
        &self,
        iteration: &Iteration,
        control: &Control,
        carries: &[Carry],
        memory: &Memory,
    ) -> Option<Trial> {
        let mut trial = Trial::default();
        let is_scalar =
            |it: Value| memory.accesses_of(it).all(|it| memory.array_of(it.stream).is_scalars);
        for &value in self.serial.values.iter().filter(|value| value.is_instruction()) {
            let node = control.node_of(value)?;
            let is_decided = self.serial_nodes.contains(&node);
            match value.opcode()? {
                Opcode::Load if !is_decided && is_scalar(value) => {}
                Opcode::Store if !is_decided && is_scalar(value) => self.keeps(
                    value.operand(0),
                    &|it| !it.is_instruction() || it.address().is_some(),
                    16,
                )?,
                _ if is_harmless(value) => {}
                _ if is_decided => _ = trial.changing.insert(node),
                _ => return None,
            }
        }
        for index in (0..carries.len()).filter(|&it| carries[it] == Carry::Serial) {
            let (parameter, next) = (iteration.carried[index].parameter, iteration.next(index));
            if !iteration.is_invariant(next) {
                self.keeps(next, &|it| it == parameter, 16)?;
            }
        }
        self.serial.values.iter().any(|it| it.is_instruction()).then_some(trial)
    }

    /// `Some` if `value` may be the state as it was, by a choice that depends on that state.
    fn keeps(&self, value: Value, is_state: &dyn Fn(Value) -> bool, depth: u32) -> Option<()> {
        if !self.is_serial(value) || depth == 0 {
            return None;
        }
        let chooses =
            is_extreme(value) || matches!(value.opcode(), Some(Opcode::Select | Opcode::Phi));
        let cases = value.operands().skip(usize::from(value.opcode() == Some(Opcode::Select)));
        let is_kept =
            || cases.into_iter().any(|case| self.keeps(case, is_state, depth - 1).is_some());
        (is_state(value) || (chooses && is_kept())).then_some(())
    }
}

/// Whether a trial may run `value` on a state that turns out to be stale.
fn is_harmless(value: Value) -> bool {
    use Opcode::*;
    let is_sign = value.intrinsic_name().is_some_and(|name| name == "llvm.fabs");
    let is_choice = matches!(value.opcode(), Some(Phi | Select | ICmp | FCmp | FNeg | Freeze));
    let is_integer =
        !value.is_call() && !value.operands().chain([value]).any(|it| it.ty().is_float());
    is_choice
        || is_sign
        || is_extreme(value)
        || (is_integer && value.address().is_none() && value.is_speculatable())
}

/// The branches that decide whether `value` runs, and which value it takes if it is a phi. None
/// if it matters where a loop exits.
fn deciding(control: &Control, node: NodeId, value: Value) -> Option<Vec<NodeId>> {
    let is_phi = value.opcode() == Some(Opcode::Phi);
    let chosen =
        control.upwards(node).filter(|&it| !control[it].follows_parent || (is_phi && it == node));
    let mut branches: Vec<NodeId> = chosen.flat_map(|it| control.between(it)).collect();
    branches.retain(|&it| control[it].successors.len() > 1);
    let follows_loop =
        is_phi && control[node].predecessors.iter().any(|&it| control[it].inner.is_some());
    (!follows_loop && branches.iter().all(|&it| control[it].inner.is_none())).then_some(branches)
}

/// All that the tests of the scouted exits need. It must not depend on what the loop writes.
fn scout(
    iteration: &Iteration,
    control: &Control,
    atoms: &[Value],
    exits: &Exits,
    carries: &[Carry],
    memory: &Memory,
) -> Result<Slice, Obstacle> {
    let (mut slice, mut open) = (Slice::default(), exits.scouted.clone());
    while let Some(value) = open.pop() {
        if iteration.is_invariant(value) || !slice.values.insert(value) {
            continue;
        }
        if let Some(index) = iteration.carried.iter().position(|it| it.parameter == value) {
            matches!(carries[index], Carry::Induction(_)).then_some(()).ok_or(Obstacle::Exit)?;
            continue;
        }
        let node = control.node_of(value).filter(|&it| control[it].level == LevelId::LANES);
        let branches =
            deciding(control, node.ok_or(Obstacle::Exit)?, value).ok_or(Obstacle::Exit)?;
        open.extend(branches.iter().filter_map(|&it| control.condition(it)));
        slice.branches.extend(branches);
        let is_fixed = memory.accesses_of(value).all(|access| {
            let (stream, array) = (&memory[access.stream], memory.array_of(access.stream));
            // A serial array may be written under another subscript, and the guard does not test that.
            !array.is_written
                && array.role != Role::Serial
                && array.stride.is_some()
                && opaque_values(atoms, &stream.position).count() == 0
        });
        if !is_fixed || sets_errno(value) {
            return Err(Obstacle::Exit);
        }
        open.extend(value.operands().take(if iteration.is_marker(value) { 1 } else { usize::MAX }));
    }
    Ok(slice)
}
