//! Which blocks can run in lanes at all. The others are left to the original, as exits are.

use foldhash::{HashMap, HashSet};
use heddle_llvm::{Block, Function, Opcode, Type, TypeKind, Value};

use crate::{Obstacle, calls};

/// The most instructions in one iteration, with its callees.
pub const MOST_INSTRUCTIONS: usize = 12_000;

/// Remembers what it has found out about callees.
#[derive(Default)]
pub struct Admission {
    callees: HashMap<Function, Result<usize, Obstacle>>,
    /// The callees whose bodies are being looked at.
    open: HashSet<Function>,
}

/// The blocks of a region that are left out.
#[derive(Default)]
pub struct Excluded {
    /// Those from which no path reaches the region's end in lanes, with the first cause.
    pub blocks: HashMap<Block, Obstacle>,
    /// The instructions of the others, with their callees.
    pub size: usize,
}

impl Admission {
    /// Sorts out `blocks`, whose paths should lead to one of `ends`.
    pub(super) fn exclude(&mut self, blocks: &[Block], ends: &[Block]) -> Excluded {
        let sizes: HashMap<Block, Result<usize, Obstacle>> =
            blocks.iter().map(|&block| (block, self.size_of(block))).collect();
        let is_fit = |block: &Block| sizes.get(block).is_some_and(Result::is_ok);
        let mut open: Vec<Block> = ends.iter().copied().filter(is_fit).collect();
        let mut kept: HashSet<Block> = open.iter().copied().collect();
        while let Some(block) = open.pop() {
            let earlier = block.predecessors().into_iter().filter(is_fit);
            open.extend(earlier.filter(|&it| block != blocks[0] && kept.insert(it)));
        }
        let first = blocks.iter().find_map(|block| sizes[block].err());
        let cause = |block: &Block| sizes[block].err().or(first).unwrap_or(Obstacle::Control);
        Excluded {
            blocks: blocks
                .iter()
                .filter(|it| !kept.contains(it))
                .map(|it| (*it, cause(it)))
                .collect(),
            size: kept.iter().filter_map(|block| sizes[block].ok()).sum(),
        }
    }

    fn size_of(&mut self, block: Block) -> Result<usize, Obstacle> {
        block.instructions().map(|instruction| self.admit(instruction)).sum()
    }

    fn admit(&mut self, instruction: Value) -> Result<usize, Obstacle> {
        use Opcode::*;
        if instruction.is_volatile() || instruction.is_atomic() {
            return Err(Obstacle::OrderedAccess);
        }
        if !is_plain(instruction.accessed_type().unwrap_or(instruction.ty())) {
            return Err(Obstacle::Type);
        }
        match instruction.opcode() {
            Some(Opcode::Call | Invoke) => match calls::Call::of(instruction) {
                calls::Call::Unknown => Err(Obstacle::Call),
                calls::Call::Defined(callee) => self.admit_callee(instruction, callee),
                _ => Ok(1),
            },
            Some(IndirectBr | CallBr | VAArg | Resume | LandingPad | AddrSpaceCast) | None => {
                Err(Obstacle::Control)
            }
            Some(CleanupRet | CatchRet | CatchPad | CleanupPad | CatchSwitch) => {
                Err(Obstacle::Control)
            }
            _ => Ok(1),
        }
    }

    fn admit_callee(&mut self, call: Value, callee: Function) -> Result<usize, Obstacle> {
        let caller = call.function().expect("a call is in a function");
        let is_alike = ["target-cpu", "target-features", "denormal-fp-math"]
            .iter()
            .all(|key| caller.string_attribute(key) == callee.string_attribute(key));
        let is_special = ["optnone", "naked", "strictfp", "presplitcoroutine", "heddle-generated"]
            .iter()
            .any(|key| callee.has_attribute(key));
        if !is_alike || is_special || call.arguments().len() != callee.parameters().len() {
            return Err(Obstacle::Call);
        }
        if let Some(&known) = self.callees.get(&callee) {
            return known;
        }
        // A function that may call itself is refused for good: inlining it would never end.
        if !self.open.insert(callee) {
            return *self.callees.entry(callee).or_insert(Err(Obstacle::Call));
        }
        let blocks: Vec<Block> = callee.blocks().collect();
        let excluded = self.exclude(&blocks, &returns(callee));
        let size = match excluded.size {
            _ if excluded.blocks.contains_key(&blocks[0]) => Err(Obstacle::Call),
            size if size > MOST_INSTRUCTIONS => Err(Obstacle::TooLarge),
            size => Ok(size),
        };
        self.open.remove(&callee);
        *self.callees.entry(callee).or_insert(size)
    }
}

pub fn returns(function: Function) -> Vec<Block> {
    let returns = |block: &Block| block.terminator().and_then(Value::opcode) == Some(Opcode::Ret);
    function.blocks().filter(returns).collect()
}

/// Aggregates and short vectors pass, since most come apart once their callers are inlined.
fn is_plain(ty: Type) -> bool {
    match ty.kind() {
        TypeKind::Void => true,
        TypeKind::Vector => ty.bits() <= 128 && ty.element().is_some_and(is_lane),
        TypeKind::Struct | TypeKind::Array => ty.parts().into_iter().all(is_plain),
        _ => is_lane(ty),
    }
}

/// Whether a lane can hold a value of this type.
pub fn is_lane(ty: Type) -> bool {
    match ty.kind() {
        TypeKind::Int => [1, 8, 16, 32, 64].contains(&ty.bits()),
        TypeKind::Float | TypeKind::Double => true,
        _ => ty.address_space() == Some(0),
    }
}
