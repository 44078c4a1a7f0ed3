//! One group of iterations, run in lock step.
//!
//! The nodes run in the order of their tree. An edge hands its lanes and the values of its
//! target's phis on through variables, so a node that no lane enters can be skipped with all its
//! descendants. A loop repeats until its last lane has left.

use std::cell::RefCell;

use foldhash::HashMap;
use heddle_llvm::{Block, IntPredicate, Opcode, Value};
use indexmap::IndexMap;

use super::Frame;
use super::library::{Library, from_memory, to_memory};
use super::locals::{Variable, up_to, when};
use super::memory::Mover;
use super::turns::Turn;
use super::values::{Mask, Values};
use crate::analysis::{Carry, Entry, LevelId, NodeId, Target};
use crate::calls::Call;
use crate::plan::Step;

/// The serial parts of all lanes are written out one after another up to this many instructions.
const MOST_UNROLLED: usize = 64;
/// LLVM's strength reduction gives each stream a pointer of its own. With more than these, that takes
/// it seconds, and the pointers all live on the stack.
const MOST_STEPPED_STREAMS: usize = 24;

pub struct Group<'a> {
    frame: &'a Frame<'a>,
    values: &'a Values<'a>,
    /// Whether, or with which lanes, each node is entered and each loop repeated.
    entered: RefCell<HashMap<NodeId, Variable>>,
    again: RefCell<HashMap<LevelId, Variable>>,
    phis: RefCell<HashMap<Value, Variable>>,
    /// Where the serial part finds what the lanes computed.
    handed_over: RefCell<IndexMap<Value, Variable>>,
    /// The lanes whose trial would change the serial state.
    changing: Variable,
}

impl<'a> Group<'a> {
    /// Runs the iterations from `first` on; `live` of them, or one in each lane.
    pub fn run(frame: &'a Frame<'a>, first: Value, live: Option<Value>) {
        let (builder, lanes) = (&frame.prologue.builder, frame.plan.lanes as u32);
        let state = frame.state.iter().map(|it| it.get(builder)).collect();
        let values = &Values::new(frame.prologue, lanes, for_addresses(frame, first), live, state);
        let changing = frame.locals.with(builder, values.all(None).ty().null());
        let (entered, again, phis, handed_over) = Default::default();
        let group = Group { frame, values, entered, again, phis, handed_over, changing };
        frame.errno.iter().for_each(|errno| errno.start_group(builder));
        group.visit(NodeId(0), None);
        group.finish();
        frame.errno.iter().for_each(|errno| errno.finish_group(builder));
    }

    fn enter(&self, node: NodeId, mask: Mask) {
        let (body, builder) = (self.values.body, self.values.builder);
        if body.order.skips(node) && body.order.trial.is_none() {
            return;
        }
        let entered = || self.entered.borrow()[&node].get(builder);
        match body.shapes.entry(&body.control, node) {
            Entry::All => self.visit(node, mask),
            Entry::AllOrNone => when(builder, entered(), false, || self.visit(node, mask)),
            Entry::Some if self.frame.plan.is_skippable[node.0] => {
                let mask = entered();
                when(builder, self.values.any(mask), false, || self.visit(node, Some(mask)))
            }
            Entry::Some => self.visit(node, Some(entered())),
        }
    }

    fn visit(&self, node: NodeId, mask: Mask) {
        let (values, body, builder) = (self.values, self.values.body, self.values.builder);
        if body.order.skips(node) {
            return self.changing.update(builder, Opcode::Or, values.all(mask));
        }
        body.control[node].children.iter().for_each(|&child| self.prepare(child));
        self.settle_account(node, mask);
        match body.control[node].inner {
            Some(level) => self.repeat(level, mask),
            None => {
                self.perform(node, mask);
                self.leave(node, mask);
            }
        }
        body.control[node].children.iter().for_each(|&child| self.enter(child, mask));
    }

    fn prepare(&self, node: NodeId) {
        let (values, body, builder, locals) =
            (self.values, self.values.body, self.values.builder, self.frame.locals);
        let none = match body.shapes.entry(&body.control, node) {
            Entry::Some => values.all(None).ty().null(),
            _ => builder.context().int_type(1).null(),
        };
        self.entered.borrow_mut().insert(node, locals.with(builder, none));
        for phi in
            body.control[node].block.phis().filter(|phi| self.frame.steps.needed.contains(phi))
        {
            let ty = if body.shapes.varies(phi) { phi.ty().vector(values.lanes) } else { phi.ty() };
            self.phis.borrow_mut().insert(phi, locals.with(builder, ty.poison()));
        }
    }

    fn repeat(&self, level: LevelId, mask: Mask) {
        let (values, body, builder, locals) =
            (self.values, self.values.body, self.values.builder, self.frame.locals);
        let diverges = body.shapes.diverges(level);
        let again = locals.with(
            builder,
            if diverges { values.all(mask) } else { builder.context().int_type(1).null() },
        );
        self.again.borrow_mut().insert(level, again);
        let counter = locals.with(builder, values.prologue.number(0));
        let [head, after] = ["", ""].map(|name| builder.block().function().append_block(name));
        builder.br(head);
        builder.move_to_end(head);
        let mask = if diverges { Some(again.get(builder)) } else { mask };
        again.set(builder, again.ty.null());
        values.counters.borrow_mut().insert(level, for_addresses(self.frame, counter.get(builder)));
        self.visit(body.control[level].root, mask);
        counter.set(
            builder,
            builder.binary_nsw(Opcode::Add, counter.get(builder), values.prologue.number(1)),
        );
        let again = again.get(builder);
        builder.cond_br(if diverges { values.any(again) } else { again }, head, after);
        builder.move_to_end(after);
    }

    fn perform(&self, node: NodeId, mask: Mask) {
        let (frame, values, builder) = (self.frame, self.values, self.values.builder);
        let (locals, origins, machine) = (frame.locals, &frame.origins, &frame.plan.machine);
        let mover = Mover {
            values,
            locals,
            origins,
            machine,
            sink: frame.sink,
            indices: RefCell::default(),
            prefetched: RefCell::default(),
        };
        let library = Library { values, locals, errno: frame.errno.as_ref() };
        for phi in
            values.body.control[node].block.phis().filter(|phi| frame.steps.needed.contains(phi))
        {
            values.define(phi, self.phis.borrow()[&phi].get(builder));
        }
        for step in &frame.steps.of[node.0] {
            match *step {
                Step::Compute(value) => {
                    let result = match value.is_call().then(|| Call::of(value)) {
                        Some(Call::Pure { .. }) => library.call(value, mask),
                        Some(Call::SquareRoot) => library.square_root(value, mask),
                        _ => values.compute(value, mask),
                    };
                    values.define(value, result);
                }
                Step::Load(ref cluster) => mover.load(cluster, mask),
                Step::Store(ref cluster) => mover.store(cluster, mask),
                Step::Reuse { load, known } => {
                    let known = if values.body.shapes.varies(load) {
                        values.vector(known)
                    } else {
                        values.get(known)
                    };
                    values.define(load, values.reinterpret(known, load.ty()));
                }
                Step::Compare(store) => {
                    let differ =
                        values.differ(values.get(store.operand(0)), mover.before(store), mask);
                    self.changing.update(builder, Opcode::Or, differ);
                }
                Step::Check(index) => self.check(index, mask),
            }
        }
        values.body.control.instructions(node).into_iter().for_each(|it| self.hand_over(it));
    }

    fn hand_over(&self, value: Value) {
        if self.frame.steps.handed_over.contains(&value) {
            let result = self.values.unpadded(value);
            // After a trial few groups take turns, so the others keep it in a register.
            let kept = match self.values.body.order.trial {
                Some(_) => self.frame.locals.with(self.values.builder, result),
                None => self.for_turns(result),
            };
            self.handed_over.borrow_mut().insert(value, kept);
        }
    }

    /// Puts `result` where each lane's turn can load its part.
    fn for_turns(&self, result: Value) -> Variable {
        let (builder, locals) = (self.values.builder, self.frame.locals);
        let result = to_memory(builder, result);
        if result.ty().lanes().is_some() {
            locals.spill(builder, result)
        } else {
            locals.with(builder, result)
        }
    }

    fn check(&self, number: usize, mask: Mask) {
        let (values, builder, prologue) = (self.values, self.values.builder, self.values.prologue);
        let index = values.index(&self.frame.steps.indices[number].poly);
        let ty = index.ty().element().expect("it is a vector");
        let most = i64::MAX >> (64 - ty.bits());
        let [low, high] = self.frame.limits[number];
        let [low, high] = [
            prologue.extreme("smax", low, prologue.number(!most)),
            prologue.extreme("smin", high, prologue.number(most)),
        ];
        let width = builder.binary(Opcode::Sub, high, low);
        let [first, width] = [low, width].map(|it| values.spread(builder.int_cast(it, ty, true)));
        let is_outside =
            builder.icmp(IntPredicate::Ugt, builder.binary(Opcode::Sub, index, first), width);
        let fails = values.any(values.restrict(mask, is_outside, true));
        self.give_up_if(
            builder.binary(Opcode::Or, fails, builder.icmp(IntPredicate::Sgt, low, high)),
            self.frame.stop,
        );
    }

    fn give_up_if(&self, condition: Value, stop: Block) {
        let next = stop.function().append_block("");
        self.values.builder.cond_br(condition, stop, next).with_weights([1, 1_000]);
        self.values.builder.move_to_end(next);
    }

    /// Hands the lanes of a block on to its successors.
    fn leave(&self, node: NodeId, mask: Mask) {
        let (values, body, builder) = (self.values, self.values.body, self.values.builder);
        let (block, condition) = (body.control[node].block, body.control.condition(node));
        if condition.is_some_and(|it| !body.order.is_in_lanes(it)) {
            return;
        }
        let condition = condition.map(|it| builder.freeze(values.get(it)));
        for (successor, holds) in block.successors().into_iter().zip([true, false]) {
            let (variable, is_merged) = match body.control.target(block, successor) {
                Target::Again(level) => (self.again.borrow()[&level], false),
                Target::Node(target) => (self.entered.borrow()[&target], body.shapes.parts(target)),
            };
            match condition {
                _ if variable.ty.lanes().is_some() => {
                    let lanes =
                        condition.map_or(values.all(mask), |it| values.restrict(mask, it, holds));
                    variable.update(builder, Opcode::Or, lanes);
                }
                // Its target runs whichever way the lanes take.
                Some(condition) if condition.ty().lanes().is_some() => {}
                Some(condition) => {
                    _ = variable
                        .set(builder, if holds { condition } else { builder.not(condition) })
                }
                None => _ = variable.set(builder, variable.ty.const_bits(1)),
            }
            // A lane that takes another edge gets its value from a later block.
            for phi in successor.phis() {
                let Some(&variable) = self.phis.borrow().get(&phi) else { continue };
                let incoming = phi
                    .incoming()
                    .into_iter()
                    .find(|it| it.1 == block)
                    .expect("it is a predecessor")
                    .0;
                let value = if variable.ty.lanes().is_some() {
                    values.vector(incoming)
                } else {
                    values.get(incoming)
                };
                let merged = mask
                    .filter(|_| is_merged)
                    .map(|mask| builder.select(mask, value, variable.get(builder)));
                variable.set(builder, merged.unwrap_or(value));
            }
        }
    }

    /// Credits what the original would have spent on a run of nodes, less what the lanes do.
    fn settle_account(&self, node: NodeId, mask: Mask) {
        let (values, control, builder) =
            (self.values, &self.values.body.control, self.values.builder);
        let Some((account, balance)) = self.frame.plan.account.as_ref().zip(self.frame.balance)
        else {
            return;
        };
        if control[node].follows_parent && control[node].parent.is_some() {
            return;
        }
        let run = std::iter::successors(Some(node), |&it| {
            control[it].children.iter().copied().find(|&it| control[it].follows_parent)
        });
        let [scalar, vector] =
            run.map(|it| account.prices[it.0]).fold([0, 0], |a, b| [a[0] + b[0], a[1] + b[1]]);
        let bits = values.bits(values.all(mask));
        let saved = builder.binary(
            Opcode::Mul,
            builder.intrinsic("llvm.ctpop", &[bits.ty()], &[bits]),
            bits.ty().const_int(scalar),
        );
        balance.update(
            builder,
            Opcode::Add,
            builder.binary(Opcode::Sub, saved, bits.ty().const_int(vector)),
        );
    }

    /// Lets the lanes take turns at the serial part, and keeps what the next group needs.
    fn finish(&self) {
        let (frame, values, body, builder) =
            (self.frame, self.values, self.values.body, self.values.builder);
        let last = builder.binary(
            Opcode::Sub,
            values.live.unwrap_or(values.prologue.number(frame.plan.lanes)),
            values.prologue.number(1),
        );
        body.iteration.carried.iter().for_each(|it| self.hand_over(it.parameter));
        for (index, carry) in body.carries.iter().enumerate() {
            let next = || values.vector(body.iteration.next(index));
            match carry {
                Carry::Lagging => {
                    _ = frame.state[index].set(builder, builder.extract_element_at(next(), last))
                }
                Carry::Serial if body.order.trial.is_some() => {
                    self.changing.update(
                        builder,
                        Opcode::Or,
                        values.differ(next(), frame.state[index].get(builder), None),
                    );
                }
                _ => {}
            }
        }
        let size = body.order.serial.values.len() * values.lanes as usize;
        match body.order.trial {
            _ if size == 0 => {}
            Some(_) => when(builder, values.any(self.changing.get(builder)), true, || {
                for kept in self.handed_over.borrow_mut().values_mut() {
                    *kept = self.for_turns(kept.get(builder));
                }
                up_to(builder, last, |lane| self.take_turn(lane))
            }),
            None if values.live.is_none() && size <= MOST_UNROLLED => {
                (0..frame.plan.lanes).for_each(|lane| self.take_turn(values.prologue.number(lane)))
            }
            None => up_to(builder, last, |lane| self.take_turn(lane)),
        }
    }

    fn take_turn(&self, lane: Value) {
        let (frame, body, builder) = (self.frame, self.values.body, self.values.builder);
        let state: Vec<Value> = frame.state.iter().map(|it| it.get(builder)).collect();
        let given = |value: Value| match self.handed_over.borrow().get(&value) {
            Some(kept) if kept.ty.lanes().is_some() => {
                from_memory(builder, kept.get_lane(builder, lane), value)
            }
            Some(kept) => from_memory(builder, kept.get(builder), value),
            None => {
                state[body
                    .iteration
                    .carried
                    .iter()
                    .position(|it| it.parameter == value)
                    .expect("it is carried")]
            }
        };
        let counter = builder.binary(Opcode::Add, self.values.first, lane);
        let turn = Turn::run(frame.prologue, &body.order.serial, counter, &given, None);
        for index in (0..state.len()).filter(|&index| body.carries[index] == Carry::Serial) {
            frame.state[index].set(builder, turn.get(body.iteration.next(index)));
        }
    }
}

/// `counter`, in a form that hides its steps from LLVM where the streams are many. That costs no
/// instruction.
fn for_addresses(frame: &Frame, counter: Value) -> Value {
    if frame.prologue.body.memory.streams.len() <= MOST_STEPPED_STREAMS {
        return counter;
    }
    let builder = &frame.prologue.builder;
    let pointer = builder.cast(Opcode::IntToPtr, counter, builder.context().pointer_type());
    let hidden = builder.intrinsic("llvm.strip.invariant.group", &[pointer.ty()], &[pointer]);
    builder.cast(Opcode::PtrToInt, hidden, counter.ty())
}
