//! Tells the checker what the loop accesses, when the steps do so, and what the guard tests.

use foldhash::HashMap;
use heddle_check::lanes::{self as check, Fact, Stride, Summary, Time};
use heddle_llvm::Value;

use super::steps::{Step, Steps};
use crate::analysis::{Access, ArrayId, Body, Role, StreamId, Test};

/// When the steps make each access, by its instruction and its place.
type Times = HashMap<(Value, StreamId, i64), Time>;

/// For groups of at most so many `lanes`.
pub fn summarize(body: &Body, steps: &Steps, lanes: i64) -> Summary {
    let (mut times, mut room_tests) = (Times::default(), Vec::new());
    let mut numbers: HashMap<Value, usize> = HashMap::default();
    let mut number = |value: Value| {
        let next = numbers.len();
        *numbers.entry(value).or_insert(next)
    };
    let in_order = body.control.order().into_iter().flat_map(|node| &steps.of[node.0]);
    for (at, step) in in_order.enumerate() {
        match step {
            Step::Load(cluster) | Step::Store(cluster) => {
                let places = cluster.fields.iter().map(|it| (it.access, cluster.stream, it.offset));
                times.extend(places.map(|place| (place, Time::Step(at))));
            }
            Step::Reuse { load, known } => {
                let places = body.memory.accesses_of(*load).map(|it| (*load, it.stream, it.offset));
                times.extend(places.map(|place| (place, Time::Known(number(*known)))));
            }
            Step::Check(index) => {
                room_tests.extend(steps.indices[*index].streams.iter().map(|it| (it.0, at)));
            }
            Step::Compute(_) | Step::Compare(_) => {}
        }
    }
    let accesses = body.memory.accesses.iter().map(|access| {
        let Access { instruction, node, stream, offset, bytes, is_store, .. } = *access;
        check::Access {
            array: body.memory[stream].array,
            stream,
            offset,
            bytes,
            is_store,
            is_moved: body.moved.contains(&instruction),
            block: node.map_or(usize::MAX, |node| node.0),
            value: number(if is_store { instruction.operand(0) } else { instruction }),
            time: time(body, access, &times),
        }
    });
    Summary {
        lanes,
        has_inner_loops: body.control.has_inner_loops(),
        arrays: body.memory.array_ids().map(|id| array(body, id)).collect(),
        accesses: accesses.collect(),
        facts: facts(body),
        room_tests,
    }
}

fn time(body: &Body, access: &Access, times: &Times) -> Time {
    let Access { instruction, node, stream, offset, .. } = *access;
    if node.is_none() || body.order.scout.values.contains(&instruction) {
        return Time::Ahead;
    }
    // A trial may also run it in lanes, but keeps nothing of that.
    if body.order.is_serial(instruction) {
        return Time::Turn;
    }
    times.get(&(instruction, stream, offset)).copied().unwrap_or(Time::Never)
}

fn array(body: &Body, id: ArrayId) -> check::Array {
    let (arrays, array) = (&body.memory.arrays, &body.memory[id]);
    let stride = array.stride.as_ref().map_or(Stride::Data, |stride| {
        let first_alike = arrays.iter().take_while(|it| it.stride != array.stride).count();
        stride.as_constant().map_or(Stride::Invariant(first_alike), Stride::Constant)
    });
    check::Array { stride, is_private: array.role.is_private() }
}

fn facts(body: &Body) -> Vec<Fact> {
    let memory = &body.memory;
    let tested = body.tests.iter().filter_map(|&test| match test {
        Test::Apart(first, second) => Some(Fact::Apart(first, second)),
        Test::Abreast { read, written, may_lead: false } => Some(Fact::Abreast(read, written)),
        Test::Abreast { read, written, may_lead: true } => Some(Fact::Leads(read, written)),
        Test::Lanes(first, second) => Some(Fact::LanesApart(first, second)),
        Test::Room { open, other } => Some(Fact::Room(open, other)),
        Test::Errno(_) => None,
    });
    let pairs = memory.array_ids().flat_map(|a| memory.array_ids().take(a.0).map(move |b| [a, b]));
    let evident = pairs.filter_map(|pair @ [first, second]| {
        let [one, other] = pair.map(|id| &memory[id]);
        if one.base == other.base {
            (one.is_scalars && other.is_scalars).then_some(Fact::SameOrigin(first, second))
        } else {
            let are_locals = [one.role, other.role] == [Role::Local; 2];
            are_locals.then_some(Fact::Apart(first, second))
        }
    });
    let unaliased = body.unaliased.iter().map(|&[first, second]| Fact::Apart(first, second));
    tested.chain(evident).chain(unaliased).collect()
}
