//! Writes a plan as a fresh function.
//!
//! It takes the iteration's inputs and the address of a record, and runs some first iterations of
//! the loop. The record receives the carried values with which the original goes on.

mod group;
mod guard;
mod install;
mod library;
mod locals;
mod memory;
mod prologue;
mod ranges;
mod scratch;
mod silence;
mod turns;
mod values;

use heddle_llvm::{Block, Builder, Function, IntPredicate, Opcode, Type, Value};

use group::Group;
use guard::Guard;
pub use install::{Site, Version, install};
use library::Errno;
use locals::{Locals, Variable, up_to};
use prologue::{Prologue, advance};
use turns::Turn;

use crate::analysis::{Atom, Body, Carry, LevelId, Test};
use crate::plan::{Plan, Steps, WIDEST_CLUSTER};

/// What the function returns.
#[derive(Clone, Copy)]
enum Progress {
    None,
    Some,
    /// The original has nothing left to do.
    All,
}

/// What all groups share.
struct Frame<'a> {
    prologue: &'a Prologue<'a>,
    steps: &'a Steps,
    plan: &'a Plan,
    locals: &'a Locals,
    /// One for each carried value. Those of inductions keep their first value.
    state: &'a [Variable],
    origins: scratch::Origins,
    /// The least and greatest value of each index.
    limits: Vec<[Value; 2]>,
    errno: Option<Errno>,
    balance: Option<Variable>,
    sink: Value,
    /// Where a group goes that gives up.
    stop: Block,
}

/// Whether the plan's copies of arrays need the heap.
pub fn allocates(body: &Body, plan: &Plan) -> bool {
    scratch::stack_sizes(body, plan.lanes).iter().any(|it| it.1.is_none())
}

/// Whether the calls that may set `errno` differ from the source's in order, or a group that has
/// made them may give up.
fn tracks_errno(body: &Body) -> bool {
    let is_in_order = |call: Value| {
        body.shapes.varies(call)
            && body.control.node_of(call).is_some_and(|it| body.control[it].level == LevelId::LANES)
    };
    let calls = body.errno_calls();
    let may_give_up = body.tests.iter().any(|test| matches!(test, Test::Room { .. }));
    calls.len() > 1 || calls.into_iter().any(|call| may_give_up || !is_in_order(call))
}

fn record_type(body: &Body) -> Type {
    let fields: Vec<Type> = body.iteration.carried.iter().map(|it| it.phi.ty()).collect();
    body.iteration.function().context().struct_type(&fields)
}

fn field(builder: &Builder, body: &Body, record: Value, index: usize) -> Value {
    let int = builder.context().int_type(32);
    builder.gep(record_type(body), record, &[int.null(), int.const_int(index as i64)])
}

fn generate(
    function: Function,
    builder: Builder,
    body: &Body,
    steps: &Steps,
    plan: &Plan,
    may_finish: bool,
) {
    let locals = &Locals(builder.block());
    let [start, end] = ["", ""].map(|name| function.append_block(name));
    builder.br(start);
    builder.move_to_end(start);
    let parameters = function.parameters();
    let (&record, inputs) = parameters.split_last().expect("it has a record");
    let prologue = &Prologue::new(body, builder, inputs);
    let builder = &prologue.builder;
    prologue.complete();
    let state =
        body.iteration.carried.iter().map(|it| locals.with(builder, prologue.value(it.start)));
    let state: Vec<Variable> = state.collect();
    let done = locals.with(builder, prologue.number(0));
    let heap = locals.with(builder, builder.context().pointer_type().null());

    let count = prologue.count(may_finish);
    // The next iteration refills the scratch arrays in memory, so all tests must hold for it too.
    let past_last = prologue.number((!body.has_scratch()).into());
    prologue.set_last(LevelId::LANES, builder.binary(Opcode::Sub, count.iterations, past_last));
    prologue.require_that(IntPredicate::Sgt, count.iterations, prologue.number(0));
    let needs_errno =
        tracks_errno(body) || body.tests.iter().any(|test| matches!(test, Test::Errno(_)));
    let errno = needs_errno.then(|| {
        let address = heddle_runtime::errno_address(builder);
        prologue.require(builder.context().int_type(1).const_bits(address.is_some().into()));
        address.unwrap_or(heap.ty.null())
    });
    let mut guard = Guard::new(prologue, plan.lanes);
    ranges::test(prologue);
    guard.test_overlaps(errno);
    let limits = steps.indices.iter().map(|index| guard.limits(index)).collect();
    let origins = scratch::prepare(prologue, &guard, locals, plan.lanes, heap, end);
    let iterations = scout(prologue, locals, count.iterations);

    let frame = Frame {
        prologue,
        steps,
        plan,
        locals,
        state: &state,
        origins,
        limits,
        errno: errno
            .filter(|_| tracks_errno(body))
            .map(|address| Errno::take(builder, locals, address)),
        balance: plan
            .account
            .as_ref()
            .map(|account| locals.with(builder, prologue.number(account.credit))),
        sink: locals.bytes(WIDEST_CLUSTER),
        stop: function.append_block(""),
    };
    run_groups(&frame, done, iterations);
    frame.errno.iter().for_each(|errno| errno.restore(builder));
    builder.br(end);

    builder.move_to_end(end);
    if allocates(body, plan) {
        heddle_runtime::release(builder, heap.get(builder));
    }
    let done = done.get(builder);
    for (index, carry) in body.carries.iter().enumerate() {
        let mut value = state[index].get(builder);
        if let Carry::Induction(step) = carry {
            value =
                advance(builder, value, builder.binary(Opcode::Mul, prologue.wrapping(step), done));
        }
        builder.store(value, field(builder, body, record, index), 1);
    }
    let code = |progress: Progress| builder.context().int_type(8).const_int(progress as i64);
    let is = |count: Value| builder.icmp(IntPredicate::Eq, done, count);
    let some = builder.select(is(count.total), code(Progress::All), code(Progress::Some));
    builder.ret(Some(builder.select(is(prologue.number(0)), code(Progress::None), some)));
}

/// The iterations before the first that takes an exit which depends on data.
fn scout(prologue: &Prologue, locals: &Locals, iterations: Value) -> Value {
    let (body, builder) = (prologue.body, &prologue.builder);
    if body.exits.scouted.is_empty() {
        return iterations;
    }
    let [exit, after] = ["", ""].map(|name| builder.block().function().append_block(name));
    let found = locals.with(builder, iterations);
    up_to(builder, prologue.atom(Atom::Last(LevelId::LANES)), |counter| {
        let induction = |value: Value| {
            let index = body
                .iteration
                .carried
                .iter()
                .position(|it| it.parameter == value)
                .expect("it is carried");
            let Carry::Induction(step) = &body.carries[index] else {
                unreachable!("a scout carries nothing else")
            };
            let start = prologue.value(body.iteration.carried[index].start);
            advance(builder, start, builder.binary(Opcode::Mul, prologue.wrapping(step), counter))
        };
        Turn::run(prologue, &body.order.scout, counter, &induction, Some(exit));
        let next = builder.block();
        builder.move_to_end(exit);
        found.set(builder, prologue.before_exit(counter));
        builder.br(after);
        builder.move_to_end(next);
    });
    builder.br(after);
    builder.move_to_end(after);
    found.get(builder)
}

/// Ends in the frame's `stop`.
fn run_groups(frame: &Frame, done: Variable, iterations: Value) {
    let (prologue, builder, plan) = (frame.prologue, &frame.prologue.builder, frame.plan);
    let whole = plan.has_whole_groups.then_some((plan.lanes, false));
    for (least, is_partial) in
        whole.into_iter().chain(plan.least_for_partial.map(|least| (least, true)))
    {
        let [head, group, after] =
            ["", "", ""].map(|name| frame.stop.function().append_block(name));
        builder.br(head);
        builder.move_to_end(head);
        let first = done.get(builder);
        let rest = builder.binary(Opcode::Sub, iterations, first);
        builder.cond_br(
            builder.icmp(IntPredicate::Sge, rest, prologue.number(least)),
            group,
            after,
        );

        builder.move_to_end(group);
        let live = is_partial.then(|| prologue.extreme("smin", rest, prologue.number(plan.lanes)));
        Group::run(frame, first, live);
        done.set(
            builder,
            builder.binary_nsw(Opcode::Add, first, live.unwrap_or(prologue.number(plan.lanes))),
        );
        let next = if is_partial && plan.has_whole_groups { after } else { head };
        match frame.balance {
            Some(balance) => {
                let is_spent =
                    builder.icmp(IntPredicate::Slt, balance.get(builder), prologue.number(0));
                builder.cond_br(is_spent, frame.stop, next).with_weights([1, 1_000])
            }
            None => builder.br(next),
        };
        builder.move_to_end(after);
    }
    builder.br(frame.stop);
    builder.move_to_end(frame.stop);
}
