//! Turns a collapsed loop back into a nest.
//!
//! A thread's positions are the rest of a row, some whole rows, and the start of another. Each of
//! these is a box, so the flat loop becomes a loop over boxes around the source's own nest:
//!
//! ```text
//! while at <= last:
//!     (i0, j0) = (at / n, at % n)
//!     columns = min(n - j0, positions left)
//!     rows = columns == n ? positions left / n : 1
//!     for i in i0..i0 + rows: for j in j0..j0 + columns: body
//!     at += rows * columns
//! ```
//!
//! This expects the loop as the front end wrote it, with its test first and its counter in a phi.

use std::cell::RefCell;
use std::collections::HashMap;

use heddle_llvm::{Block, Builder, Dominators, IntPredicate, Loop, Metadata, Opcode, Value};

use crate::digits::{Digit, Part};
use crate::{counts_by_one, incoming, is_chunk_bound};

/// The property of a loop over boxes.
pub(crate) const OVER_BOXES: &str = "heddle.boxes";

/// An innermost loop with fewer trips than this costs more than the divisions that it saves.
const SHORTEST_ROW: u64 = 4;

/// A worksharing loop that recovers several counters by division.
pub struct Collapsed {
    header: Block,
    body: Block,
    latch: Block,
    counter: Value,
    /// The comparison of `counter` with its limit.
    test: Value,
    /// What the body adds to `counter` to get the position.
    base: Option<Value>,
    position: Part,
    /// The instructions that every iteration starts with.
    certain: Vec<Value>,
    /// The operands in the body that are phis of the header.
    uses: Vec<(Value, usize)>,
}

impl Collapsed {
    /// Recognizes such a loop.
    pub fn of(flat: Loop, dominators: Dominators) -> Option<Self> {
        let (header, latch) = (flat.header(), flat.latch()?);
        let branch = header.terminator().filter(|it| it.opcode() == Some(Opcode::Br))?;
        let (test, [body, exit]) = (branch.condition()?, branch.successors().try_into().ok()?);
        use IntPredicate::{Sle, Slt, Ule, Ult};
        matches!(test.int_predicate()?, Sle | Slt | Ule | Ult).then_some(())?;
        let counter = header.phis().find(|&phi| phi == test.operand(0))?;
        let is_plain = flat.contains(body)
            && !flat.contains(exit)
            && body != header
            && body.predecessors() == [header]
            && body.phis().next().is_none()
            && latch.successors() == [header]
            && counts_by_one(counter, latch)
            && only_tests(header, test)
            && comes_from_library(test.operand(1), 0);
        if !is_plain {
            return None;
        }
        let always_goes_on = |it: &Value| !it.is_call() || (it.will_return() && !it.may_throw());
        let certain: Vec<Value> = body.instructions().take_while(always_goes_on).collect();
        let is_offset = |sum: &&Value| {
            sum.opcode() == Some(Opcode::Add)
                && sum.operand(0) == counter
                && is_chunk_bound(sum.operand(1))
                && flat.is_invariant(sum.operand(1))
        };
        let sum = certain.iter().find(is_offset).copied();
        let position = Part::of(vec![sum.unwrap_or(counter)], &certain, flat);
        let row = position.last_divisor()?.as_bits();
        if flat.children().is_empty() && row.is_some_and(|trips| trips < SHORTEST_ROW) {
            return None;
        }
        let (base, uses) = (sum.map(|sum| sum.operand(1)), uses_below(header, body, dominators));
        Some(Self { header, body, latch, counter, test, base, position, certain, uses })
    }

    /// Makes the nest. No analysis of the function is valid afterwards.
    pub fn expand(self) {
        let Self { header, body, latch, counter, .. } = self;
        let function = header.function();
        let (before, after) =
            (body.merge_edges_from(&[header], ".box"), header.merge_edges_from(&[latch], ".next"));
        let into_nest = before.terminator().expect("a block ends");
        let builder = Builder::before(into_nest);
        builder.set_location(self.test.location().or(into_nest.location()));
        let (ranges, size, divisors) = self.next_box(&builder);

        let carried: Vec<Value> = header.phis().filter(|&phi| phi != counter).collect();
        let last: Vec<Value> = carried.iter().map(|&phi| incoming(phi, after)).collect();
        let (mut current, mut counters) = (carried.clone(), Vec::new());
        let (mut entry, mut exit, mut back_edges) = (into_nest, after, Vec::new());
        for &[start, end] in &ranges {
            let [top, bottom] =
                ["heddle.row", "heddle.row.next"].map(|it| function.append_block(it));
            let from = entry.block().expect("a branch is in a block");
            entry.set_successor(0, top);
            builder.move_to_end(top);
            let digit = builder.phi(start.ty());
            for (value, &last) in current.iter_mut().zip(&last) {
                let phi = builder.phi(value.ty());
                phi.add_incoming(*value, from);
                phi.add_incoming(last, bottom);
                *value = phi;
            }
            entry = builder.br(body);
            builder.move_to_end(bottom);
            let add = if self.position.is_signed() { Builder::binary_nsw } else { Builder::binary };
            let next = add(&builder, Opcode::Add, digit, start.ty().const_int(1));
            back_edges.push(builder.cond_br(builder.icmp(IntPredicate::Ne, next, end), top, exit));
            digit.add_incoming(start, from);
            digit.add_incoming(next, bottom);
            counters.push(digit);
            exit = bottom;
        }
        let old_back_edge = latch.terminator().expect("a block ends");
        old_back_edge.set_successor(0, exit);
        hand_over_properties(old_back_edge, &back_edges, after);

        builder.move_before(entry);
        let position = self.position.assemble(&builder, &mut counters.into_iter(), &|divisor| {
            divisors.get(&divisor).copied().unwrap_or(divisor)
        });
        let count = self.base.map_or(position, |base| builder.binary(Opcode::Sub, position, base));
        let inner: HashMap<Value, Value> =
            carried.iter().copied().zip(current).chain([(counter, count)]).collect();
        self.redirect(&inner, position);
        builder.move_before(after.terminator().expect("a block ends"));
        let index = counter.incoming().iter().position(|&(_, from)| from == after);
        counter.set_operand(index.expect("an edge"), builder.binary(Opcode::Add, counter, size));
    }

    /// The first value and the end of each counter in the box that starts at the position, its
    /// number of positions, and the copies of the divisors that the body computes.
    fn next_box(&self, builder: &Builder) -> (Vec<[Value; 2]>, Value, HashMap<Value, Value>) {
        let (counter, limit) = (self.counter, self.test.operand(1));
        let one = counter.ty().const_int(1);
        let mut left = builder.binary(Opcode::Sub, limit, counter);
        if matches!(self.test.int_predicate(), Some(IntPredicate::Sle | IntPredicate::Ule)) {
            left = builder.binary(Opcode::Add, left, one);
        }
        let (copies, mut tests) = (RefCell::new(HashMap::new()), Vec::new());
        let value = self.base.map_or(counter, |base| builder.binary(Opcode::Add, counter, base));
        let outside = |divisor| self.copy(builder, divisor, &mut copies.borrow_mut());
        let digits =
            self.position.digits(builder, Digit { value, radix: None }, &outside, &mut tests);

        // A counter moves only if all those inside it are whole. Odd divisors give boxes of one.
        let always = builder.context().int_type(1).const_int(1);
        let mut may_move =
            tests.iter().fold(always, |all, &it| builder.binary(Opcode::And, all, it));
        let (mut size, mut ranges) = (one, Vec::new());
        for Digit { value, radix } in digits.into_iter().rev() {
            let mut count = builder.binary(Opcode::UDiv, left, size);
            if let Some(radix) = radix {
                let room = builder.binary(Opcode::Sub, radix, value);
                count = builder.intrinsic("llvm.umin", &[one.ty()], &[count, room]);
            }
            let count = builder.select(may_move, count, one);
            if let Some(radix) = radix {
                let is_whole = builder.icmp(IntPredicate::Eq, count, radix);
                may_move = builder.binary(Opcode::And, may_move, is_whole);
            }
            size = builder.binary(Opcode::Mul, size, count);
            // Frozen, the bounds are plain sizes to every analysis.
            let end = builder.binary(Opcode::Add, value, count);
            ranges.insert(0, [value, end].map(|bound| builder.freeze(bound)));
        }
        (ranges, size, copies.into_inner())
    }

    fn copy(&self, builder: &Builder, value: Value, copies: &mut HashMap<Value, Value>) -> Value {
        if !self.certain.contains(&value) {
            return value;
        }
        if let Some(&known) = copies.get(&value) {
            return known;
        }
        let operands: Vec<Value> =
            value.operands().map(|it| self.copy(builder, it, copies)).collect();
        let copy = builder.copy(value);
        operands.into_iter().enumerate().for_each(|(index, it)| copy.set_operand(index, it));
        copies.insert(value, copy);
        copy
    }

    /// Gives the body the innermost loop's values for the header's.
    fn redirect(&self, inner: &HashMap<Value, Value>, position: Value) {
        for &(user, index) in &self.uses {
            if let Some(&value) = inner.get(&user.operand(index)) {
                user.set_operand(index, value);
            }
        }
        if self.base.is_some() {
            self.position.values.iter().for_each(|sum| sum.replace_all_uses_with(position));
        }
    }
}

/// Each loop gets the flat one's place in the source, and the innermost also its pragmas.
fn hand_over_properties(old: Value, back_edges: &[Value], after: Block) {
    let (context, id) = (old.context(), old.metadata("llvm.loop"));
    let mut place = id.map_or(Vec::new(), Metadata::operands);
    place.retain(|property| property.is_location());
    let (innermost, outer) = back_edges.split_last().expect("a position has digits");
    for edge in outer {
        edge.set_metadata("llvm.loop", Some(context.self_referential_node(&place)));
    }
    innermost.set_metadata("llvm.loop", id);
    old.set_metadata("llvm.loop", None);
    place.push(context.node(&[context.metadata_string(OVER_BOXES)]));
    let over_boxes = after.terminator().expect("a block ends");
    over_boxes.set_metadata("llvm.loop", Some(context.self_referential_node(&place)));
}

/// Whether `header` does nothing but compare the counter, and hands on no phi unchanged.
fn only_tests(header: Block, test: Value) -> bool {
    let is_phi = |value: Value| header.phis().any(|phi| phi == value);
    test.users().len() == 1
        && header.instructions().all(|it| {
            !it.may_write_memory()
                && (!it.may_read_memory() || is_chunk_bound(it))
                && (it == test || !it.operands().any(is_phi))
        })
}

/// Whether `limit` is worked out from the bounds of a chunk, which no iteration changes.
fn comes_from_library(limit: Value, depth: usize) -> bool {
    let is_arithmetic = matches!(limit.opcode(), Some(Opcode::Add | Opcode::Sub | Opcode::Select));
    is_chunk_bound(limit)
        || (is_arithmetic
            && depth < 4
            && limit.operands().any(|operand| comes_from_library(operand, depth + 1)))
}

/// The operands that are phis of `header` and are read once `body` has been entered.
fn uses_below(header: Block, body: Block, dominators: Dominators) -> Vec<(Value, usize)> {
    let mut uses = Vec::new();
    for phi in header.phis() {
        for user in phi.users() {
            let read_in = |index: usize| match user.opcode() {
                Some(Opcode::Phi) => Some(user.incoming()[index].1),
                _ => user.block(),
            };
            let own = (0..user.operand_count()).filter(|&index| {
                user.operand(index) == phi
                    && read_in(index).is_some_and(|block| dominators.dominates(body, block))
            });
            uses.extend(own.map(|index| (user, index)));
        }
    }
    uses
}
