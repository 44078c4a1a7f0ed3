//! Moves to the entry block the sizes and addresses that every iteration would compute alike.
//!
//! A load moves on the assumption that the loop does not write its place; the guard tests that
//! like any other overlap. It must not fault where the original would not have run it, so it reads
//! a dummy unless the first iteration would reach it.

use foldhash::HashSet;
use heddle_llvm::{Builder, Opcode, Value};

use super::{Iteration, steady};
use crate::Obstacle;
use crate::analysis::{Control, NodeId};

/// Each round follows one more level of pointers.
const MOST_ROUNDS: usize = 8;
const DUMMY: &str = "heddle.nothing";

pub fn hoist(iteration: &Iteration) -> Result<(), Obstacle> {
    let function = iteration.function();
    let mut instructions = function.entry().instructions();
    instructions.find(|it| it.opcode() != Some(Opcode::Alloca)).expect("a block ends").cut_block();
    iteration.analyses.invalidate(function);
    let control = Control::of(iteration)?;
    // Integers wait until the arrays have their final names, since some of them are written.
    let mut takes_integers = false;
    for _ in 0..MOST_ROUNDS {
        let mut round = Round::new(iteration, &control, takes_integers);
        control.order().into_iter().for_each(|node| round.visit(node));
        if steady::settle(iteration) || round.has_moved_load {
            iteration.run("early-cse<memssa>");
        } else if std::mem::replace(&mut takes_integers, true) {
            break;
        }
    }
    Ok(())
}

struct Round<'a> {
    iteration: &'a Iteration,
    control: &'a Control,
    takes_integers: bool,
    /// The objects that the iteration stores to, with the types.
    stored: HashSet<(Value, heddle_llvm::Type)>,
    /// The calls of `stay` so far.
    stays: Vec<(NodeId, Value)>,
    /// The stores so far that could have written a size or an address.
    earlier_stores: Vec<Value>,
    has_moved_load: bool,
}

impl<'a> Round<'a> {
    fn new(iteration: &'a Iteration, control: &'a Control, takes_integers: bool) -> Self {
        let stores =
            iteration.function().instructions().filter(|it| it.opcode() == Some(Opcode::Store));
        let stored =
            stores.map(|it| (it.operand(1).underlying_object(), it.operand(0).ty())).collect();
        let (stays, earlier_stores) = (Vec::new(), Vec::new());
        Self {
            iteration,
            control,
            takes_integers,
            stored,
            stays,
            earlier_stores,
            has_moved_load: false,
        }
    }

    fn visit(&mut self, node: NodeId) {
        let end = self.iteration.function().entry().terminator().expect("a block ends");
        for instruction in self.control.instructions(node) {
            let is_plain = |value: Value| !value.ty().is_float();
            let is_early = |value: Value| self.iteration.is_invariant(value) && is_plain(value);
            if let Some(condition) = self.iteration.stays_if(instruction) {
                self.stays.push((node, condition));
            } else if instruction.opcode() == Some(Opcode::Store) {
                self.earlier_stores.extend(Some(instruction).filter(|it| is_plain(it.operand(0))));
            } else if !is_plain(instruction) || !instruction.operands().all(is_early) {
            } else if instruction.opcode() == Some(Opcode::Load) {
                self.move_load(node, instruction, &Builder::before(end));
            } else if instruction.is_speculatable()
                || instruction.opcode() == Some(Opcode::Alloca)
                || self.is_first_division(node, instruction)
            {
                instruction.move_in_front_of(end);
            }
        }
    }

    fn is_first_division(&self, node: NodeId, instruction: Value) -> bool {
        use Opcode::{SDiv, SRem, UDiv, URem};
        matches!(instruction.opcode(), Some(SDiv | SRem | UDiv | URem))
            && self.stays.is_empty()
            && self.control.is_unconditional(node)
    }

    fn move_load(&mut self, node: NodeId, load: Value, builder: &Builder) {
        let (mut address, ty) = (load.operand(0), load.ty());
        let (function, analyses) = (self.iteration.function(), self.iteration.analyses);
        if !(ty.is_pointer() || self.takes_integers)
            || self.stored.contains(&(address.underlying_object(), ty))
        {
            return;
        }
        // A stale address must not be followed, even if the guard fails afterwards.
        let may_be_stale = || {
            let writes =
                |&store: &Value| analyses.aliases(function).tagged_objects_may_alias(store, load);
            self.earlier_stores.iter().any(writes)
        };
        if ty.is_pointer() && leads_to_pointers(load) && may_be_stale() {
            return;
        }
        let end = function.entry().terminator().expect("a block ends");
        if !analyses.is_loadable_at(address, ty, 1, end) {
            let Some(is_reached) = self.is_reached(node, builder) else { return };
            if !is_reached.is_constant() || is_reached.is_null() {
                let module = function.module();
                let nothing = || module.add_constant(DUMMY, module.context().int_type(64).null());
                address = builder.select(
                    is_reached,
                    address,
                    module.global(DUMMY).unwrap_or_else(nothing),
                );
            }
        }
        let moved = builder.load(ty, address, 1);
        moved.set_metadata("tbaa", load.metadata("tbaa"));
        load.replace_all_uses_with(moved);
        load.erase();
        self.has_moved_load = true;
    }

    /// Whether the first iteration gets to `node`. Lanes run only if it passes the exits so far.
    fn is_reached(&self, node: NodeId, builder: &Builder) -> Option<Value> {
        let is_invariant = |value| self.iteration.is_invariant(value);
        let mut all = self.control.when(node, &is_invariant)?.build(builder, &|it| it);
        for &(at, condition) in &self.stays {
            let applies = self.control.when(at, &is_invariant)?.build(builder, &|it| it);
            let holds = builder.freeze(self.in_first_iteration(condition, builder, 8)?);
            let passes = builder.binary(Opcode::Or, builder.not(applies), holds);
            self.iteration.stay_if(builder, passes);
            all = builder.binary(Opcode::And, all, passes);
        }
        Some(all)
    }

    fn in_first_iteration(&self, value: Value, builder: &Builder, depth: u32) -> Option<Value> {
        if self.iteration.is_invariant(value) {
            return Some(value);
        }
        if let Some(carried) = self.iteration.carried.iter().find(|it| it.parameter == value) {
            return Some(carried.start);
        }
        if depth == 0
            || value.may_read_memory()
            || !value.is_speculatable()
            || value.ty().is_float()
        {
            return None;
        }
        let operands = value.operands().map(|it| self.in_first_iteration(it, builder, depth - 1));
        let operands: Vec<Value> = operands.collect::<Option<_>>()?;
        let copy = builder.copy(value);
        operands.into_iter().enumerate().for_each(|(index, it)| copy.set_operand(index, it));
        Some(copy)
    }
}

/// Whether a size or another address is loaded through this one.
fn leads_to_pointers(pointer: Value) -> bool {
    pointer.each_user().any(|user| match user.opcode() {
        Some(Opcode::GetElementPtr) => leads_to_pointers(user),
        Some(Opcode::Load) => !user.ty().is_float(),
        _ => false,
    })
}
