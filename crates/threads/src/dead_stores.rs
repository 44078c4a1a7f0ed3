//! Removal of private stores that are overwritten before this thread can read them.
//!
//! LLVM keeps `x = 1; fence; x = 2` whole, since the fence lets another thread read the 1. No other
//! thread reads a private `x`, so only this thread's own reads matter.

use std::collections::{HashMap, HashSet};
use std::iter;

use heddle_llvm::{
    Aliases, Analyses, Block, Dominators, Function, Metadata, Module, Opcode, RemarkKind, Value,
};

use crate::cfg::{block_of, is_off_limits};
use crate::location::{Address, Location, describe_target};
use crate::privacy::Privacy;

/// The instructions that the search from one store may always examine.
const STEPS_FOR_EACH_STORE: usize = 64;

/// The steps that all searches share beyond those, for each instruction of the function.
const SHARED_STEPS_FOR_EACH_INSTRUCTION: usize = 8;

/// Removes the function's dead private stores, among those `wanted`.
pub fn remove_dead_stores(
    function: Function,
    analyses: Analyses,
    wanted: impl Fn(Value) -> bool,
) -> bool {
    let module = function.module();
    let mut privacy = Privacy::for_function(function, analyses);
    let mut stores = overwritten_stores(function);
    stores.retain(|&(store, _)| privacy.of_access(store).is_exclusive() && wanted(store));
    if stores.is_empty() || is_off_limits(function) {
        return false;
    }
    let mut search = Search {
        module,
        aliases: analyses.aliases(function),
        dominators: analyses.dominators(function),
        dead_at_start: HashSet::new(),
        shared_steps: SHARED_STEPS_FOR_EACH_INSTRUCTION * function.instructions().count(),
    };
    stores.retain(|&(store, location)| search.is_dead(store, location));
    for &(store, _) in &stores {
        let message = format!(
            "removed a store to {} that is overwritten before it is read",
            describe_target(store)
        );
        block_of(store).remark(RemarkKind::Passed, "DeadPrivateStore", store.location(), &message);
        store.erase();
    }
    !stores.is_empty()
}

/// The plain stores whose first byte some other instruction overwrites.
fn overwritten_stores(function: Function) -> Vec<(Value, Location)> {
    let module = function.module();
    let mut writes: Vec<(Value, Location)> = function
        .instructions()
        .filter_map(|write| Some((write, written(write, module)?)))
        .collect();
    let mut by_base: HashMap<Value, Vec<(i64, u64, usize)>> = HashMap::new();
    for (index, (_, location)) in writes.iter().enumerate() {
        by_base.entry(location.start.base).or_default().push((
            location.start.offset,
            location.bytes,
            index,
        ));
    }
    let mut is_overlapped = vec![false; writes.len()];
    for ranges in by_base.values_mut() {
        ranges.sort_unstable();
        let mut reach = i128::MIN;
        for (position, &(offset, bytes, index)) in ranges.iter().enumerate() {
            is_overlapped[index] = reach > offset.into()
                || ranges.get(position + 1).is_some_and(|next| next.0 == offset);
            reach = reach.max(i128::from(offset) + i128::from(bytes));
        }
    }
    let mut is_overlapped = is_overlapped.into_iter();
    writes.retain(|&(write, _)| {
        is_overlapped.next() == Some(true)
            && write.opcode() == Some(Opcode::Store)
            && !write.is_volatile()
            && !write.is_atomic()
    });
    writes
}

/// The bytes that a store, `memset` or `memcpy` is sure to write.
fn written(instruction: Value, module: Module) -> Option<Location> {
    match instruction.opcode()? {
        Opcode::Store => Location::of(instruction, module),
        Opcode::Call
            if matches!(
                &*instruction.intrinsic_name()?,
                "llvm.memset" | "llvm.memcpy" | "llvm.memmove"
            ) =>
        {
            Some(Location {
                start: Address::of(instruction.operand(0), module),
                bytes: instruction.operand(2).as_bits()?,
            })
        }
        _ => None,
    }
}

struct Search {
    module: Module,
    aliases: Aliases,
    dominators: Dominators,
    /// The blocks from which earlier searches found every path to overwrite a location.
    dead_at_start: HashSet<(Block, Location, Option<Metadata>)>,
    shared_steps: usize,
}

impl Search {
    fn is_dead(&mut self, store: Value, location: Location) -> bool {
        let mut steps = self.shared_steps + STEPS_FOR_EACH_STORE;
        let is_dead = self.dominators.is_reachable(block_of(store))
            && self.follow_paths(store, location, &mut steps).is_some();
        self.shared_steps = self.shared_steps.min(steps);
        is_dead
    }

    /// Succeeds if every path from `store` overwrites it before a read, a return or an unwind.
    fn follow_paths(&mut self, store: Value, location: Location, steps: &mut usize) -> Option<()> {
        let tbaa = store.metadata("tbaa");
        let mut entered = HashSet::new();
        let mut pending = vec![store.next()?];
        'paths: while let Some(first) = pending.pop() {
            for instruction in iter::successors(Some(first), |instruction| instruction.next()) {
                *steps = steps.checked_sub(1)?;
                let leaves = instruction.opcode() == Some(Opcode::Ret) || instruction.may_throw();
                if leaves
                    || (instruction.may_read_memory()
                        && self.aliases.own_effect(instruction, store, tbaa).reads)
                {
                    return None;
                }
                if written(instruction, self.module).is_some_and(|written| written.covers(location))
                {
                    continue 'paths;
                }
            }
            for block in block_of(first).successors() {
                *steps = steps.checked_sub(1)?;
                // Around a cycle the address, or a value that it depends on, may be computed anew.
                if location
                    .start
                    .base
                    .block()
                    .is_some_and(|definer| self.dominators.dominates(block, definer))
                {
                    return None;
                }
                if !self.dead_at_start.contains(&(block, location, tbaa)) && entered.insert(block) {
                    pending.push(block.instructions().next()?);
                }
            }
        }
        self.dead_at_start.extend(entered.into_iter().map(|block| (block, location, tbaa)));
        Some(())
    }
}
