//! What has surely happened to a location by the time that a loop is entered.

use std::collections::{HashMap, HashSet};

use heddle_llvm::{Aliases, Analyses, Block, Function, Opcode, Value};

use super::body::{Body, may_synchronize};
use crate::cfg::block_of;
use crate::location::{Address, Location};
use crate::privacy::is_tagged;

/// How many blocks and hazards are examined between a witness and its loop.
const MAX_STEPS: usize = 512;

/// The kinds of earlier instruction that prove something about an address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Witness {
    Access,
    Store,
    Tagged,
    LifetimeStart,
}

/// What could end the proof that a witness gives.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Hazard {
    /// The object's lifetime ends or starts again.
    Lifetime,
    /// That, or this thread frees or protects the memory.
    Free,
    /// Those, or another thread is given the chance to.
    FreeByAnyThread,
}

type Timeline = Vec<(usize, Option<Value>)>;

pub struct History {
    aliases: Aliases,
    /// When a walk of the dominator tree enters each block.
    entered_at: HashMap<Block, usize>,
    /// For each time in that walk, the nearest dominating witness from then on.
    timelines: HashMap<(Address, Witness), Timeline>,
    /// Each block's instructions that may be a hazard, with the least kind that they matter to.
    hazards: HashMap<Block, Vec<(Value, Hazard)>>,
    kinds_present: Vec<Hazard>,
    /// Each instruction's index in its block.
    positions: HashMap<Value, usize>,
}

impl History {
    pub fn of(function: Function, order: &[Block], analyses: Analyses) -> Self {
        let dominators = analyses.dominators(function);
        let mut children: HashMap<Block, Vec<Block>> = HashMap::new();
        for &block in order {
            if let Some(parent) = dominators.immediate_dominator(block) {
                children.entry(parent).or_default().push(block);
            }
        }
        let mut history = Self {
            aliases: analyses.aliases(function),
            entered_at: HashMap::new(),
            timelines: HashMap::new(),
            hazards: HashMap::new(),
            kinds_present: Vec::new(),
            positions: HashMap::new(),
        };
        enum Step {
            Enter(Block),
            Restore((Address, Witness), Option<Value>),
        }
        let (mut steps, mut time) = (vec![Step::Enter(function.entry())], 0);
        while let Some(step) = steps.pop() {
            time += 1;
            match step {
                Step::Restore(key, earlier) => {
                    history.timelines.entry(key).or_default().push((time, earlier))
                }
                Step::Enter(block) => {
                    history.entered_at.insert(block, time);
                    for (position, instruction) in block.instructions().enumerate() {
                        history.positions.insert(instruction, position);
                        history.note_hazard(instruction);
                        for key in witnessed(instruction, function) {
                            let timeline = history.timelines.entry(key).or_default();
                            steps.push(Step::Restore(
                                key,
                                timeline.last().and_then(|&(_, earlier)| earlier),
                            ));
                            timeline.push((time, Some(instruction)));
                        }
                    }
                    steps.extend(children.remove(&block).into_iter().flatten().map(Step::Enter));
                }
            }
        }
        history
    }

    /// The nearest witness for `address` that runs before the loop on every path.
    pub fn witness(&self, address: Address, kind: Witness, body: &Body) -> Option<Value> {
        let timeline = self.timelines.get(&(address, kind))?;
        let entered = self.entered_at[&body.within.header()];
        timeline[..timeline.partition_point(|&(time, _)| time < entered)].last()?.1
    }

    /// Whether a stack slot is dead until a marker starts its lifetime.
    pub fn has_lifetime_markers(&self, slot: Value) -> bool {
        self.timelines.contains_key(&(Address { base: slot, offset: 0 }, Witness::LifetimeStart))
    }

    /// Whether no hazard to the bytes of `access` lies between `since` and the loop. `since`
    /// dominates the loop; `None` stands for the function's start.
    pub fn is_undisturbed(
        &self,
        since: Option<Value>,
        body: &Body,
        access: Value,
        hazard: Hazard,
    ) -> bool {
        if !self.kinds_present.iter().any(|&kind| kind <= hazard) {
            return true;
        }
        let threatens = |instruction, kind| {
            kind == Hazard::FreeByAnyThread
                || (hazard == Hazard::FreeByAnyThread && may_synchronize(instruction))
                || self.aliases.own_effect(instruction, access, None).writes
        };
        let (mut seen, mut pending, mut steps) = (HashSet::new(), body.entries.clone(), 0);
        while let Some(block) = pending.pop() {
            if !seen.insert(block) {
                continue;
            }
            let start =
                since.filter(|&since| block_of(since) == block).map(|since| self.positions[&since]);
            let hazards = self.hazards.get(&block).into_iter().flatten().rev();
            for &(instruction, kind) in
                hazards.take_while(|(instruction, _)| Some(self.positions[instruction]) > start)
            {
                steps += 1;
                if steps > MAX_STEPS || (kind <= hazard && threatens(instruction, kind)) {
                    return false;
                }
            }
            if start.is_none() {
                let predecessors = block.predecessors();
                steps += predecessors.len();
                pending.extend(predecessors);
            }
            if steps > MAX_STEPS {
                return false;
            }
        }
        true
    }

    fn note_hazard(&mut self, instruction: Value) {
        let kind = if instruction
            .intrinsic_name()
            .is_some_and(|name| name.starts_with("llvm.lifetime.") || name == "llvm.stackrestore")
        {
            Hazard::Lifetime
        } else if instruction.is_call()
            && instruction.may_write_memory()
            && !instruction.call_has_attribute("nofree")
        {
            Hazard::Free
        } else if may_synchronize(instruction) {
            Hazard::FreeByAnyThread
        } else {
            return;
        };
        self.hazards.entry(block_of(instruction)).or_default().push((instruction, kind));
        if !self.kinds_present.contains(&kind) {
            self.kinds_present.push(kind);
        }
    }
}

fn witnessed(instruction: Value, function: Function) -> Vec<(Address, Witness)> {
    if instruction.intrinsic_name().as_deref() == Some("llvm.lifetime.start") {
        let start = Address { base: instruction.lifetime_object(), offset: 0 };
        return vec![(start, Witness::LifetimeStart)];
    }
    let Some(location) = Location::of(instruction, function.module()) else { return Vec::new() };
    // A volatile access may be to a device, which proves nothing about plain ones.
    let is_plain = !instruction.is_volatile();
    let writes = matches!(instruction.opcode(), Some(Opcode::Store | Opcode::AtomicRMW));
    let kinds = [
        (Witness::Access, is_plain),
        (Witness::Store, is_plain && writes),
        (Witness::Tagged, is_tagged(instruction)),
    ];
    kinds
        .into_iter()
        .filter(|&(_, applies)| applies)
        .map(|(kind, _)| (location.start, kind))
        .collect()
}
