//! What the branches of one function reveal about the thread that takes them.

use std::collections::{HashMap, HashSet};

use heddle_llvm::{Block, Function, IntPredicate, Linkage, Opcode, Value};

use super::{AXES, Facts};
use crate::cfg::{block_of, is_coroutine, reverse_post_order, terminator_of};

pub const TARGET_INIT: &str = "__kmpc_target_init";
const BEGIN_SERIALIZED: &str = "__kmpc_serialized_parallel";
const END_SERIALIZED: &str = "__kmpc_end_serialized_parallel";

/// How many values are examined for one edge.
const FUEL: usize = 256;

/// How many calls and casts may stand between a GPU thread's id and its test.
const MAX_WRAPPERS: usize = 6;

/// A GPU thread's id fits in this many bits.
const ID_BITS: u32 = 16;

/// The guards of one function.
pub struct Guards {
    passed: HashMap<Block, Facts>,
    /// The calls that may run in a team of one that this function has begun.
    serialized: HashSet<Value>,
    /// Whether the function, or one that it calls directly, starts a generic OpenMP kernel.
    pub starts_generic_kernel: bool,
}

/// What an edge tells about an integer.
#[derive(Clone, Copy, PartialEq)]
enum Is {
    Zero,
    NonZero,
}

/// A call whose result tells threads apart.
enum Query {
    /// A number that is never negative. The facts hold where it is zero.
    Id(Facts),
    /// The facts hold where it is not zero.
    Election(Facts),
}

impl Guards {
    pub fn of(function: Function) -> Self {
        let order = reverse_post_order(function);
        let mut guards = Self {
            passed: order.iter().map(|&block| (block, Facts::all())).collect(),
            serialized: serialized_calls(function),
            starts_generic_kernel: starts_generic_kernel(function),
        };
        let has_guards = !is_coroutine(function)
            && function
                .instructions()
                .any(|call| guards.query(call).is_some() || kernel_mode(call).is_some());
        if !has_guards {
            guards.passed.values_mut().for_each(|facts| *facts = Facts::empty());
            return guards;
        }
        // Facts are only gained along a path, so a back edge changes nothing and few rounds are needed.
        guards.passed.insert(function.entry(), Facts::empty());
        while order.iter().fold(false, |changed, &block| guards.flow_from(block) | changed) {}
        guards
    }

    /// The facts that every path to `block` has established.
    pub fn passed(&self, block: Block) -> Facts {
        self.passed.get(&block).copied().unwrap_or(Facts::all())
    }

    /// Whether `call` may run in an `if(0)` region, where every thread has number 0.
    pub fn is_serialized(&self, call: Value) -> bool {
        self.serialized.contains(&call)
    }

    fn flow_from(&mut self, block: Block) -> bool {
        let mut changed = false;
        for (target, revealed) in self.edges(terminator_of(block)) {
            // An edge that is never taken is no guard.
            let revealed = if revealed.is_all() { Facts::empty() } else { revealed };
            let facts = self.passed(target) & (self.passed(block) | revealed);
            changed |= self.passed.insert(target, facts) != Some(facts);
        }
        changed
    }

    fn edges(&self, jump: Value) -> Vec<(Block, Facts)> {
        let targets = jump.successors();
        let Some(condition) = jump.condition() else {
            return targets.into_iter().map(|target| (target, Facts::empty())).collect();
        };
        let reveal = |is| self.reveal(condition, is, &mut { FUEL });
        if jump.opcode() == Some(Opcode::Br) {
            return vec![(targets[0], reveal(Is::NonZero)), (targets[1], reveal(Is::Zero))];
        }
        let cases = jump.cases();
        let otherwise = if cases.iter().any(|(number, _)| number.is_null()) {
            reveal(Is::NonZero)
        } else {
            Facts::empty()
        };
        let case = |(number, target)| {
            (target, self.compare(condition, IntPredicate::Eq, number, &mut { FUEL }))
        };
        cases.into_iter().map(case).chain([(targets[0], otherwise)]).collect()
    }

    /// What follows if `value` is, or is not, zero. What cannot be gives all the facts.
    fn reveal(&self, value: Value, is: Is, fuel: &mut usize) -> Facts {
        if *fuel == 0 || !value.ty().is_int() {
            return Facts::empty();
        }
        *fuel -= 1;
        if let Some(number) = value.as_int() {
            return if (number == 0) == (is == Is::Zero) { Facts::empty() } else { Facts::all() };
        }
        let Some(opcode) = value.opcode() else { return Facts::empty() };
        let is_bit = value.ty().bits() == 1;
        let mut operand = |index, is| self.reveal(value.operand(index), is, fuel);
        match (opcode, is) {
            (Opcode::Or, Is::Zero) | (Opcode::And, Is::NonZero) => operand(0, is) | operand(1, is),
            (Opcode::Or, Is::NonZero) => operand(0, is) & operand(1, is),
            (Opcode::And, Is::Zero) if is_bit => operand(0, is) & operand(1, is),
            (Opcode::Xor, _) if is_bit => {
                let (set, clear) = (operand(0, Is::NonZero), operand(0, Is::Zero));
                (set | operand(1, if is == Is::Zero { Is::NonZero } else { Is::Zero }))
                    & (clear | operand(1, is))
            }
            (Opcode::Select, _) => {
                (operand(0, Is::NonZero) | operand(1, is)) & (operand(0, Is::Zero) | operand(2, is))
            }
            (Opcode::ZExt | Opcode::SExt, _) | (Opcode::Trunc, Is::NonZero) => operand(0, is),
            (Opcode::Trunc | Opcode::And, Is::Zero) => {
                axis_of(value, MAX_WRAPPERS).unwrap_or(Facts::empty())
            }
            (Opcode::Freeze, _) if self.is_never_poison(value.operand(0)) => operand(0, is),
            (Opcode::Call, _) if value.intrinsic_name().as_deref() == Some("llvm.expect") => {
                operand(0, is)
            }
            (Opcode::Call | Opcode::Invoke, _) => match (self.query(value), is) {
                (Some(Query::Id(facts)), Is::Zero)
                | (Some(Query::Election(facts)), Is::NonZero) => facts,
                _ => Facts::empty(),
            },
            (Opcode::ICmp, _) => {
                let predicate = value.int_predicate().expect("an icmp has a predicate");
                let predicate = if is == Is::Zero { negated(predicate) } else { predicate };
                let (left, right) = (value.operand(0), value.operand(1));
                if left.is_constant() {
                    self.compare(right, mirrored(predicate), left, fuel)
                } else {
                    self.compare(left, predicate, right, fuel)
                }
            }
            (Opcode::Phi | Opcode::Load, _) => {
                choices(value, *fuel).map_or(Facts::empty(), |choices| {
                    let mut chosen =
                        |(choice, block)| self.reveal(choice, is, fuel) | self.passed(block);
                    choices.into_iter().fold(Facts::all(), |facts, choice| facts & chosen(choice))
                })
            }
            _ => Facts::empty(),
        }
    }

    /// What follows if `value` stands in this relation to `bound`.
    fn compare(
        &self,
        value: Value,
        predicate: IntPredicate,
        bound: Value,
        fuel: &mut usize,
    ) -> Facts {
        use IntPredicate::*;
        let Some(bound) = bound.as_int() else { return Facts::empty() };
        let is = match (predicate, bound) {
            (Eq, -1) if kernel_mode(value) == Some(GENERIC) => return Facts::INITIAL,
            (Eq | Ule, 0) | (Ult, 1) => Is::Zero,
            (Ne, -1) if value.ty().bits() == 1 => Is::Zero,
            (Sle, 0) | (Slt, 1) if matches!(self.query(value), Some(Query::Id(_))) => Is::Zero,
            (Ne, 0) | (Eq | Ugt, _) | (Uge, 1..) | (Sgt, 0..) | (Sge, 1..) => Is::NonZero,
            _ => return Facts::empty(),
        };
        self.reveal(value, is, fuel)
    }

    fn query(&self, call: Value) -> Option<Query> {
        if let Some(axis) = axis_of(call, MAX_WRAPPERS) {
            return Some(Query::Id(axis));
        }
        let callee = call.callee().filter(|callee| callee.is_declaration())?;
        let leads = if self.is_serialized(call) { Facts::empty() } else { Facts::LEADS_TEAM };
        Some(match callee.name().as_str() {
            "omp_get_thread_num" => Query::Id(leads),
            "__kmpc_master" => Query::Election(leads),
            "__kmpc_masked" if call.arguments().get(2)?.as_int() == Some(0) => {
                Query::Election(leads)
            }
            _ => return None,
        })
    }

    /// Freezing `id == 0 & poison` may give true on any thread; freezing `id == 0` cannot.
    fn is_never_poison(&self, value: Value) -> bool {
        let is_leaf = |leaf: Value| leaf.as_int().is_some() || self.query(leaf).is_some();
        is_leaf(value) || (value.opcode() == Some(Opcode::ICmp) && value.operands().all(is_leaf))
    }
}

/// The fact that holds where `value` is zero, if it is one of a GPU thread's three ids. CUDA and HIP
/// spell `threadIdx.x` as calls of functions that return the id.
fn axis_of(value: Value, depth: usize) -> Option<Facts> {
    let inner = |value| axis_of(value, depth.checked_sub(1)?);
    let callee = match value.opcode()? {
        Opcode::ZExt => return inner(value.operand(0)),
        Opcode::And if value.operand(1).as_bits()?.trailing_ones() >= ID_BITS => {
            return inner(value.operand(0));
        }
        Opcode::Trunc if value.ty().is_int() && value.ty().bits() >= ID_BITS => {
            return inner(value.operand(0));
        }
        _ => value.callee()?,
    };
    if !callee.is_declaration() {
        use Linkage::*;
        let is_fixed = !matches!(callee.as_value().linkage()?, WeakAny | LinkOnceAny);
        let end = terminator_of(callee.entry());
        return inner(
            end.operands().next().filter(|_| is_fixed && end.opcode() == Some(Opcode::Ret))?,
        );
    }
    let index = match callee.name().as_str() {
        "llvm.nvvm.read.ptx.sreg.tid.x" | "llvm.amdgcn.workitem.id.x" => 0,
        "llvm.nvvm.read.ptx.sreg.tid.y" | "llvm.amdgcn.workitem.id.y" => 1,
        "llvm.nvvm.read.ptx.sreg.tid.z" | "llvm.amdgcn.workitem.id.z" => 2,
        "__ockl_get_local_id" => usize::try_from(value.arguments().first()?.as_bits()?).ok()?,
        _ => return None,
    };
    AXES.get(index).copied()
}

/// The values that a phi, or a load of a variable of unoptimized code, may yield, and the block
/// that the thread has passed in each case.
fn choices(value: Value, limit: usize) -> Option<Vec<(Value, Block)>> {
    let Some(mut slot) = value.address() else {
        return (value.operand_count() <= limit).then(|| value.incoming());
    };
    if slot.opcode() == Some(Opcode::AddrSpaceCast) {
        slot = slot.operand(0);
    }
    let mut pointers = vec![(slot.opcode() == Some(Opcode::Alloca)).then_some(slot)?];
    let mut stored = Vec::new();
    while let Some(pointer) = pointers.pop() {
        for user in pointer.users_up_to(limit)? {
            match user.opcode()? {
                Opcode::Load => {}
                Opcode::Store
                    if user.operand(0) != pointer && user.operand(0).ty() == value.ty() =>
                {
                    stored.push((user.operand(0), block_of(user)))
                }
                Opcode::AddrSpaceCast => pointers.push(user),
                Opcode::Call if user.intrinsic_name()?.starts_with("llvm.lifetime.") => {}
                _ => return None,
            }
        }
    }
    (!stored.is_empty()).then_some(stored)
}

fn negated(predicate: IntPredicate) -> IntPredicate {
    use IntPredicate::*;
    paired(predicate, &[(Eq, Ne), (Ugt, Ule), (Uge, Ult), (Sgt, Sle), (Sge, Slt)])
}

fn mirrored(predicate: IntPredicate) -> IntPredicate {
    use IntPredicate::*;
    paired(predicate, &[(Ugt, Ult), (Uge, Ule), (Sgt, Slt), (Sge, Sle)])
}

fn paired(predicate: IntPredicate, pairs: &[(IntPredicate, IntPredicate)]) -> IntPredicate {
    let both_ways = pairs.iter().flat_map(|&(left, right)| [(left, right), (right, left)]);
    both_ways.into_iter().find(|&(from, _)| from == predicate).map_or(predicate, |(_, to)| to)
}

/// The mode in which one thread runs the sequential code. In modes 2 and 3, all do.
const GENERIC: i64 = 1;

/// The mode of the kernel that `call` starts: the third byte of its constant configuration.
fn kernel_mode(call: Value) -> Option<i64> {
    call.callee().filter(|callee| callee.name() == TARGET_INIT)?;
    let mut environment = *call.arguments().first()?;
    if environment.opcode().or(environment.const_opcode()) == Some(Opcode::AddrSpaceCast) {
        environment = environment.operand(0);
    }
    let is_fixed = environment.is_constant_global() && environment.is_definitive_global();
    environment.initializer().filter(|_| is_fixed)?.const_element(0)?.const_element(2)?.as_int()
}

pub fn starts_spmd_kernel(call: Value) -> bool {
    matches!(kernel_mode(call), Some(2 | 3))
}

/// With debug information, clang puts a kernel's start in a function that the kernel calls.
fn starts_generic_kernel(function: Function) -> bool {
    let Some(init) = function.module().function(TARGET_INIT) else { return false };
    let generic = init.as_value().users().into_iter().filter(|&call| !starts_spmd_kernel(call));
    generic.filter_map(Value::function).any(|starter| {
        starter == function
            || starter.as_value().users().into_iter().any(|user| user.function() == Some(function))
    })
}

/// The calls between the start of a serialized region and its end. A callee is assumed to end the
/// regions that it starts.
fn serialized_calls(function: Function) -> HashSet<Value> {
    let mut calls = HashSet::new();
    let module = function.module();
    let Some(begin) = module.function(BEGIN_SERIALIZED) else { return calls };
    let end = module.function(END_SERIALIZED);
    // A depth is `None` where the paths disagree, so each block is visited at most twice.
    let mut depths: HashMap<Block, Option<u32>> = HashMap::from([(function.entry(), Some(0))]);
    let mut pending = vec![function.entry()];
    while let Some(block) = pending.pop() {
        let mut depth = depths[&block];
        for call in block.instructions().filter(|instruction| instruction.is_call()) {
            if depth != Some(0) {
                calls.insert(call);
            }
            match call.callee() {
                Some(callee) if callee == begin => depth = depth.map(|depth| depth + 1),
                Some(callee) if Some(callee) == end => {
                    depth = depth.and_then(|depth| depth.checked_sub(1))
                }
                _ => {}
            }
        }
        for successor in block.successors() {
            let merged =
                depths.get(&successor).map_or(depth, |&earlier| depth.filter(|_| earlier == depth));
            if depths.insert(successor, merged) != Some(merged) {
                pending.push(successor);
            }
        }
    }
    calls
}
