//! What one loop contains: its edges, its memory instructions and the locations that it stores to.

use std::collections::{HashMap, HashSet};

use heddle_llvm::{Block, Loop, Opcode, Value};

use crate::location::Location;

/// How deep an invariant address may be computed inside the loop.
const MAX_ADDRESS_DEPTH: usize = 4;

pub struct Body {
    pub within: Loop,
    /// The source of each edge into the loop.
    pub entries: Vec<Block>,
    /// The source and the target of each edge out.
    pub exits: Vec<(Block, Block)>,
    /// The instructions that may read or write memory.
    pub memory: Vec<Value>,
    /// Those of them that run whenever the loop is entered.
    pub certain: HashSet<Value>,
    pub may_unwind: bool,
    pub may_synchronize: bool,
}

/// The loads and stores of one location with an invariant address.
pub struct Candidate {
    pub location: Location,
    pub accesses: Vec<Value>,
    /// The first store among them.
    pub store: Value,
}

impl Body {
    /// `rank` is each reachable block's place in reverse post-order.
    pub fn of(within: Loop, rank: &HashMap<Block, usize>) -> Self {
        let mut blocks = within.blocks();
        blocks.sort_by_key(|block| rank[block]);
        let instructions = || blocks.iter().flat_map(|block| block.instructions());
        let edges =
            blocks.iter().flat_map(|&from| from.successors().into_iter().map(move |to| (from, to)));
        Self {
            within,
            entries: within
                .header()
                .predecessors()
                .into_iter()
                .filter(|&from| !within.contains(from))
                .collect(),
            exits: edges.filter(|&(_, to)| !within.contains(to)).collect(),
            memory: instructions()
                .filter(|instruction| {
                    instruction.may_read_memory() || instruction.may_write_memory()
                })
                .collect(),
            certain: certain_accesses(&blocks, within, rank),
            may_unwind: instructions()
                .any(|call| call.may_throw() || call.opcode() == Some(Opcode::Invoke)),
            may_synchronize: instructions().any(may_synchronize),
        }
    }

    /// The invariant locations that the loop stores to, in the order of their first access.
    pub fn candidates(&self) -> Vec<Candidate> {
        let module = self.within.header().function().module();
        let (mut index_of, mut groups) = (HashMap::new(), Vec::new());
        for &access in self.memory.iter().filter(|access| {
            access.address().is_some_and(|address| is_invariant(address, self.within))
        }) {
            let Some(location) = Location::of(access, module) else { continue };
            let index = *index_of.entry(location).or_insert_with(|| {
                groups.push((location, Vec::new()));
                groups.len() - 1
            });
            groups[index].1.push(access);
        }
        let stored = |(location, accesses): (Location, Vec<Value>)| {
            let store = *accesses.iter().find(|access| access.opcode() == Some(Opcode::Store))?;
            Some(Candidate { location, accesses, store })
        };
        groups.into_iter().filter_map(stored).collect()
    }
}

/// Whether `value` is the same in every iteration, and can be computed before the loop.
pub fn is_invariant(value: Value, within: Loop) -> bool {
    fn check(value: Value, within: Loop, depth: usize) -> bool {
        use Opcode::*;
        let is_pure = || {
            matches!(
                value.opcode(),
                Some(GetElementPtr | AddrSpaceCast | SExt | ZExt | Trunc | Add | Sub | Mul | Shl)
            ) || value.intrinsic_name().as_deref() == Some("llvm.threadlocal.address")
        };
        within.is_invariant(value)
            || (depth > 0
                && is_pure()
                && value.operands().all(|operand| check(operand, within, depth - 1)))
    }
    check(value, within, MAX_ADDRESS_DEPTH)
}

/// Whether another thread could learn from `instruction` that this thread has come so far.
pub fn may_synchronize(instruction: Value) -> bool {
    if instruction.is_call() && !instruction.is_volatile() {
        let is_quiet = instruction.call_has_attribute("nosync")
            || instruction.intrinsic_name().is_some_and(|name| name.starts_with("llvm.mem"))
            || !(instruction.may_read_memory()
                || instruction.may_write_memory()
                || instruction.call_has_attribute("convergent"));
        return !is_quiet;
    }
    instruction.is_volatile() || (instruction.is_atomic() && !instruction.is_unordered_atomic())
}

/// The accesses that the first iteration reaches on every path, before it can leave the loop, go
/// around a cycle or stop in a call. `blocks` is in reverse post-order.
fn certain_accesses(
    blocks: &[Block],
    within: Loop,
    rank: &HashMap<Block, usize>,
) -> HashSet<Value> {
    let mut certain = HashSet::new();
    let mut frontier = HashSet::new();
    for &block in blocks {
        frontier.remove(&block);
        for instruction in block.instructions() {
            if frontier.is_empty() && instruction.address().is_some() {
                certain.insert(instruction);
            }
            if instruction.may_throw()
                || !instruction.will_return()
                || instruction.opcode() == Some(Opcode::Unreachable)
            {
                return certain;
            }
        }
        let successors = block.successors();
        if successors
            .iter()
            .any(|successor| !within.contains(*successor) || rank[successor] <= rank[&block])
        {
            break;
        }
        frontier.extend(successors);
    }
    certain
}
