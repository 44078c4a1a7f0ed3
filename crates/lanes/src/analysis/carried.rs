//! The values that one iteration hands to the next.

use foldhash::HashSet;
use heddle_llvm::{Opcode, Value};

use super::forms::Forms;
use super::poly::{Atom, Poly};
use super::{Control, LevelId, Memory, NodeId};
use crate::Obstacle;
use crate::iteration::Iteration;

const LONGEST_SLICE: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Carry {
    /// It grows by this step.
    Induction(Poly),
    /// It is something that the last iteration computed without it, as when LLVM keeps `a[i + 1]`
    /// for the next `a[i]`. Each lane takes it from its neighbour.
    Lagging,
    /// It depends on itself, as a sum does.
    Serial,
}

/// The loads that were moved to the start of the iteration, each with the stores that it passed.
#[derive(Default)]
pub struct Moves(Vec<(Value, Vec<Value>)>);

impl Moves {
    /// The loads, unless one has passed a store to its own array. The guard keeps only different
    /// arrays apart, and when the loads are moved it is not yet known which those are.
    pub fn loads(self, memory: &Memory) -> Result<HashSet<Value>, Obstacle> {
        let arrays = |access: Value| memory.accesses_of(access).map(|it| memory[it.stream].array);
        let passes_own = |(load, stores): &(Value, Vec<Value>)| {
            let mut written = stores.iter().flat_map(|&store| arrays(store));
            written.any(|array| arrays(*load).any(|own| own == array))
        };
        if self.0.iter().any(passes_own) {
            return Err(Obstacle::Dependence);
        }
        Ok(self.0.into_iter().map(|(load, _)| load).collect())
    }
}

pub fn classify(
    iteration: &Iteration,
    control: &Control,
    forms: &mut Forms,
) -> (Vec<Carry>, Moves) {
    let step = |parameter| Some(forms.inductions.get(parameter)?.poly.linear_in(Atom::LANE)?.0);
    let steps = iteration.carried.iter().map(|it| step(&it.parameter));
    let mut carries: Vec<Carry> =
        steps.map(|step| step.map_or(Carry::Serial, Carry::Induction)).collect();
    let first = control[NodeId(0)].block.instructions().next().expect("a block ends");
    let mut mover =
        Mover { iteration, control, early: HashSet::default(), moves: Moves::default(), first };
    while let Some(index) = (0..carries.len()).find(|&it| mover.makes_lagging(it, &carries)) {
        carries[index] = Carry::Lagging;
    }
    (carries, mover.moves)
}

struct Mover<'a> {
    iteration: &'a Iteration,
    control: &'a Control,
    /// The instructions that have been moved.
    early: HashSet<Value>,
    moves: Moves,
    /// The first instruction that has not been moved.
    first: Value,
}

impl Mover<'_> {
    /// Whether the next value is, or has now been put, before all uses of the carried one.
    fn makes_lagging(&mut self, index: usize, carries: &[Carry]) -> bool {
        let (parameter, next) =
            (self.iteration.carried[index].parameter, self.iteration.next(index));
        if carries[index] != Carry::Serial || self.iteration.is_invariant(next) {
            return false;
        }
        let mut slice = Vec::new();
        if self.gather(next, carries, &mut slice) {
            for instruction in slice {
                if instruction.opcode() == Some(Opcode::Load) {
                    self.moves.0.push((instruction, self.stores_before(instruction)));
                }
                if instruction == self.first {
                    self.first = instruction.next().expect("a terminator follows");
                }
                instruction.move_in_front_of(self.first);
                self.early.insert(instruction);
            }
            return true;
        }
        let dominators = self.iteration.analyses.dominators(self.iteration.function());
        let comes_later = |user: Value| {
            user.opcode() != Some(Opcode::Phi) && dominators.value_dominates(next, user)
        };
        next.is_instruction() && parameter.each_user().all(comes_later)
    }

    fn gather(&self, value: Value, carries: &[Carry], slice: &mut Vec<Value>) -> bool {
        if self.iteration.is_invariant(value)
            || self.early.contains(&value)
            || slice.contains(&value)
        {
            return true;
        }
        if let Some(index) = self.iteration.carried.iter().position(|it| it.parameter == value) {
            return match carries[index] {
                Carry::Lagging => self.gather(self.iteration.next(index), carries, slice),
                ref other => *other != Carry::Serial,
            };
        }
        let is_movable = self.control.node_of(value).is_some_and(|node| {
            self.control[node].level == LevelId::LANES && self.control.is_unconditional(node)
        }) && value.opcode() != Some(Opcode::Phi)
            && !value.may_write_memory()
            && !self.follows_store(value);
        let fits = is_movable
            && slice.len() < LONGEST_SLICE
            && value.operands().all(|operand| self.gather(operand, carries, slice));
        slice.push(value);
        fits
    }

    /// Whether `value` is a load that plainly may follow a store to its own array.
    fn follows_store(&self, value: Value) -> bool {
        let Some(object) = value.address().map(Value::underlying_object) else { return false };
        let is_chosen = object.opcode() == Some(Opcode::Select);
        let mut stores = self.stores_before(value).into_iter();
        stores.any(|it| is_chosen || it.operand(1).underlying_object() == object)
    }

    fn stores_before(&self, value: Value) -> Vec<Value> {
        let all = self.control.order().into_iter().flat_map(|node| self.control.instructions(node));
        let earlier = all.take_while(|&it| it != value);
        earlier.filter(|it| it.opcode() == Some(Opcode::Store)).collect()
    }
}
