//! Which overlaps in memory the guard must rule out.
//!
//! Groups of lanes run one after another. So only the iterations of one group must be independent,
//! and two arrays that advance together need to be apart only by the width of a group.

use foldhash::HashSet;
use heddle_llvm::Value;

use super::{Access, ArrayId, Control, Memory, Order, Role, StreamId, sets_errno};
use crate::Obstacle;
use crate::iteration::Iteration;

const MOST_TESTS: usize = 1_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    /// The two share no byte in the whole loop.
    Apart(ArrayId, ArrayId),
    /// They advance together and share no byte within a group. If `may_lead`, the first is only
    /// read, before the second is written, and may also be the same array or lie ahead of it.
    Abreast { read: ArrayId, written: ArrayId, may_lead: bool },
    /// In one array, no lane of the one touches a byte that another lane of the other does.
    Lanes(StreamId, StreamId),
    /// Data chooses the elements of `open`. Each group tests that they end before `other` starts.
    Room { open: ArrayId, other: ArrayId },
    /// It does not hold `errno`.
    Errno(ArrayId),
}

/// Also returns the pairs that need no test, because LLVM knows them to be apart.
pub fn tests(
    iteration: &Iteration,
    control: &Control,
    memory: &Memory,
    order: &Order,
    moved: &HashSet<Value>,
) -> Result<(Vec<Test>, Vec<[ArrayId; 2]>), Obstacle> {
    let accesses: Vec<Vec<&Access>> = memory.array_ids().map(|id| memory.accesses_to(id)).collect();
    let has_errno = iteration.function().instructions().any(sets_errno);
    let (mut tests, mut unaliased) = (Vec::new(), Vec::new());
    for first in memory.array_ids() {
        let array = &memory[first];
        if array.role == Role::Local && !memory.has_one_element(first) {
            return Err(Obstacle::Type);
        }
        let may_change = array.is_written || array.role == Role::Serial;
        if may_change && accesses[first.0].iter().any(|it| it.node.is_none()) {
            return Err(Obstacle::Dependence);
        }
        let may_be_errno = accesses[first.0].iter().any(|it| it.bytes <= 4 && it.ty.is_int());
        if has_errno && may_be_errno && array.role != Role::Local {
            // Data that leads to `errno` would have to be meant to.
            tests.extend(array.stride.is_some().then_some(Test::Errno(first)));
        }
        if array.is_written && array.role == Role::Shared {
            tests.extend(within(first, control, memory));
        }
        for second in memory.array_ids().take(first.0) {
            let pair = [first, second];
            let both = |role| pair.iter().all(|&it| memory[it].role == role);
            let are_fields =
                pair.iter().all(|&it| memory[it].is_scalars) && array.base == memory[second].base;
            let mut all = pair.iter().flat_map(|it| &accesses[it.0]);
            let keep_order = both(Role::Serial) && !all.any(|it| moved.contains(&it.instruction));
            let is_harmless = keep_order || both(Role::Local) || are_fields;
            let is_written = pair.iter().any(|&it| memory[it].is_written);
            if !is_written || is_harmless {
                continue;
            }
            if may_alias(iteration, memory, pair, &accesses) {
                between(pair, control, memory, order, moved, &mut tests)?;
            } else {
                unaliased.push(pair);
            }
        }
    }
    if tests.len() > MOST_TESTS { Err(Obstacle::TooLarge) } else { Ok((tests, unaliased)) }
}

fn within(id: ArrayId, control: &Control, memory: &Memory) -> Vec<Test> {
    let (array, mut tests) = (&memory[id], Vec::new());
    let is_settled = !control.has_inner_loops()
        && array.stride.as_ref().is_some_and(|it| it.as_constant().is_some());
    for (index, &first) in array.streams.iter().enumerate() {
        let others = array.streams[..=index]
            .iter()
            .filter(|&&it| memory[it].is_written || memory[first].is_written);
        let unsettled = others.filter(|&&it| !is_settled || it != first);
        tests.extend(unsettled.map(|&second| Test::Lanes(first, second)));
    }
    tests
}

fn between(
    pair: [ArrayId; 2],
    control: &Control,
    memory: &Memory,
    order: &Order,
    moved: &HashSet<Value>,
    tests: &mut Vec<Test>,
) -> Result<(), Obstacle> {
    if pair.iter().any(|&it| memory[it].base.is_none() || memory[it].role == Role::Local) {
        return Err(Obstacle::Overlap);
    }
    let [read, written] = if memory[pair[0]].is_written { [pair[1], pair[0]] } else { pair };
    let is_scouted =
        memory.accesses_to(read).iter().any(|it| order.scout.values.contains(&it.instruction));
    match (&memory[read].stride, &memory[written].stride) {
        (Some(stride), Some(other)) if stride == other && !is_scouted => {
            let is_store = |it: &Access| it.is_store && memory[it.stream].array == written;
            let mut late = memory.accesses.iter().skip_while(|it| !is_store(it));
            let mut all = pair.iter().flat_map(|&it| memory.accesses_to(it));
            let may_lead = !control.has_inner_loops()
                && stride.as_constant() > Some(0)
                && !memory[read].is_written
                && !late.any(|it| memory[it.stream].array == read)
                && !all.any(|it| moved.contains(&it.instruction))
                && !memory.accesses_to(read).iter().any(|it| order.is_serial(it.instruction));
            tests.push(Test::Abreast { read, written, may_lead });
        }
        (Some(_), Some(_)) => tests.push(Test::Apart(read, written)),
        // The original would resume there, and might read what only the lanes' copies hold.
        _ if pair.iter().any(|&it| memory[it].role == Role::Scratch) => {
            return Err(Obstacle::Overlap);
        }
        _ => {
            let open = [(read, written), (written, read)]
                .into_iter()
                .filter(|it| memory[it.0].stride.is_none());
            tests.extend(open.map(|(open, other)| Test::Room { open, other }));
        }
    }
    Ok(())
}

fn may_alias(
    iteration: &Iteration,
    memory: &Memory,
    pair: [ArrayId; 2],
    accesses: &[Vec<&Access>],
) -> bool {
    let bases = pair.map(|id| memory[id].base);
    if let [Some(first), Some(second)] = bases.map(|base| iteration.original(base?)) {
        let aliases = iteration.analyses.aliases(iteration.from.function());
        if !aliases.objects_may_alias(first, second) {
            return false;
        }
    }
    let [firsts, seconds] = pair.map(|id| {
        let mut tags = HashSet::default();
        let tagged = accesses[id.0]
            .iter()
            .filter(|it| tags.insert((it.instruction.metadata("tbaa"), it.ty)));
        let base =
            |it: &Access| memory[id].base.or(it.instruction.address()).expect("it is an access");
        tagged.map(|it| (it.instruction, base(it))).collect::<Vec<_>>()
    });
    let aliases = iteration.analyses.aliases(iteration.function());
    firsts.iter().any(|&first| {
        seconds.iter().any(|&second| {
            // flang tags each dummy argument as a type of its own, which holds for one call only.
            let is_doubtful =
                iteration.has_callees && first.0.accessed_type() == second.0.accessed_type();
            if is_doubtful {
                aliases.objects_may_alias(first.1, second.1)
            } else {
                aliases.bases_may_alias(first, second, false)
            }
        })
    })
}
