//! Gives `schedule(static, 1)` one loop with a step.
//!
//! clang writes a loop over a thread's chunks around a loop over the iterations of one. With chunks
//! of one iteration the inner loop, which is the nest that Heddle sees, has nothing to reorder.
//! Here it takes every `stride`-th iteration up to the end, and the outer loop runs once.

use heddle_llvm::{Builder, IntPredicate, Loop, Opcode, Value};

use crate::{MODIFIERS, calls, counts_by_one, incoming};

/// libomp's `kmp_sch_static_chunked`.
const IN_TURNS: u64 = 33;

/// The loop over the iterations of such a chunk.
pub struct Turns {
    /// The library's call, with the arguments: place, thread, schedule, and the addresses of a
    /// flag, the first, the last and the stride; then the step and the chunk.
    start: Value,
    increment: Value,
    /// The first instruction after the loop.
    after: Value,
}

impl Turns {
    /// Recognizes such a loop, as the front end wrote it.
    pub fn of(chunk: Loop) -> Option<Self> {
        let (header, latch, over_chunks) = (chunk.header(), chunk.latch()?, chunk.parent()?);
        let branch = header.terminator().filter(|it| it.opcode() == Some(Opcode::Br))?;
        let test = branch.condition().filter(|test| test.int_predicate().is_some())?;
        let counter = header.phis().find(|&phi| phi == test.operand(0))?;
        let first = counter.incoming().into_iter().find(|(_, from)| *from != latch)?.0;
        let slot = first.address().filter(|slot| slot.opcode() == Some(Opcode::Alloca))?;
        let start = slot.users().into_iter().find(|&it| calls(it, &["__kmpc_for_static_init_"]))?;
        let exit = *branch.successors().get(1)?;
        let is_read_again = |slot| exit.instructions().any(|it| it.address() == Some(slot));
        let increment = incoming(counter, latch);
        let is_plain = start.operand(2).as_bits().map(|code| code & !MODIFIERS) == Some(IN_TURNS)
            && [7, 8].iter().all(|&index| start.operand(index).as_bits() == Some(1))
            && start.operand(4) == slot
            && start.next().is_some()
            && over_chunks.children().len() == 1
            && counts_by_one(counter, latch)
            && increment.users() == [counter]
            && exit.predecessors() == [header]
            && exit.phis().next().is_none()
            && [4, 6].iter().all(|&index| is_read_again(start.operand(index)));
        is_plain.then_some(Self { start, increment, after: exit.instructions().next()? })
    }

    /// Changes the step and the bounds, and no block.
    pub fn join(self) {
        let ty = self.increment.ty();
        let [first, last, stride] = [4, 5, 6].map(|index| self.start.operand(index));
        let builder = Builder::before(self.start);
        let load = |slot: Value| builder.load(ty, slot, slot.alignment());
        let store = |value, slot: Value| builder.store(value, slot, slot.alignment());
        let (end, one) = (load(last), ty.const_int(1));
        builder.move_before(self.start.next().expect("a block goes on after a call"));
        // A thread that is alone gets all iterations as one chunk.
        let is_single = builder.icmp(IntPredicate::Eq, load(first), load(last));
        self.increment.set_operand(1, builder.select(is_single, load(stride), one));
        store(builder.select(is_single, end, load(last)), last);
        builder.move_before(self.after);
        store(builder.binary(Opcode::Add, end, one), first);
        store(ty.null(), stride);
    }
}
