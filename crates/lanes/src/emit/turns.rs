//! Runs a slice of the body for one iteration, as scalar code with the source's branches.

use foldhash::HashMap;
use heddle_llvm::{Block, Opcode, Value};

use super::prologue::{Prologue, evaluate, widen};
use super::silence::{Choice, copy_silently};
use crate::analysis::{Access, Atom, LevelId, NodeId, Slice};

pub struct Turn<'a> {
    prologue: &'a Prologue<'a>,
    slice: &'a Slice,
    /// The number of the iteration.
    counter: Value,
    /// Gives the values that are neither in the slice nor invariant.
    given: &'a dyn Fn(Value) -> Value,
    values: HashMap<Value, Value>,
}

impl<'a> Turn<'a> {
    /// A marker in the slice leads to `exit` if its condition fails.
    pub fn run(
        prologue: &'a Prologue<'a>,
        slice: &'a Slice,
        counter: Value,
        given: &'a dyn Fn(Value) -> Value,
        exit: Option<Block>,
    ) -> Self {
        let mut turn = Self { prologue, slice, counter, given, values: HashMap::default() };
        let (control, builder) = (&prologue.body.control, &prologue.builder);
        let function = builder.block().function();
        let mut blocks: HashMap<NodeId, Block> =
            [(NodeId(0), builder.block())].into_iter().collect();
        for node in control.ids().filter(|&node| control[node].level == LevelId::LANES) {
            let Some(&block) = blocks.get(&node) else { continue };
            builder.move_to_end(block);
            for instruction in
                control.instructions(node).into_iter().filter(|it| slice.values.contains(it))
            {
                turn.perform(instruction, exit);
            }
            let targets: Vec<NodeId> = if slice.branches.contains(&node) {
                control[node]
                    .block
                    .successors()
                    .into_iter()
                    .map(|it| control.entered_at(it))
                    .collect()
            } else {
                control[node].join.into_iter().collect()
            };
            for &target in &targets {
                let entered = *blocks.entry(target).or_insert_with(|| function.append_block(""));
                turn.hand_to_phis(node, target, entered);
            }
            match targets[..] {
                [first, second] => {
                    let condition = turn.get(control.condition(node).expect("it branches"));
                    builder.cond_br(condition, blocks[&first], blocks[&second]);
                }
                [only] => _ = builder.br(blocks[&only]),
                _ => break,
            }
        }
        turn
    }

    pub fn get(&self, value: Value) -> Value {
        match self.values.get(&value) {
            Some(&known) => known,
            None if self.prologue.body.iteration.is_invariant(value) => self.prologue.value(value),
            None => (self.given)(value),
        }
    }

    fn perform(&mut self, instruction: Value, exit: Option<Block>) {
        let (body, builder) = (self.prologue.body, &self.prologue.builder);
        if body.iteration.is_marker(instruction) {
            let next = builder.block().function().append_block("");
            builder.cond_br(
                self.get(instruction.operand(0)),
                next,
                exit.expect("only a scout has markers"),
            );
            builder.move_to_end(next);
        } else if instruction.opcode() != Some(Opcode::Phi) {
            let address = instruction.address().filter(|it| !self.slice.values.contains(it));
            let built = address.map(|_| self.address(instruction));
            let operand =
                |it| built.filter(|_| Some(it) == address).unwrap_or_else(|| self.get(it));
            let choice = Choice::after(instruction);
            let choice = choice.filter(|it| self.slice.values.contains(&it.select));
            let copy = copy_silently(builder, instruction, choice, operand);
            self.values.insert(instruction, copy);
        }
    }

    fn hand_to_phis(&mut self, from: NodeId, to: NodeId, entered: Block) {
        let (control, builder) = (&self.prologue.body.control, &self.prologue.builder);
        for phi in control[to].block.phis().filter(|phi| self.slice.values.contains(phi)) {
            let incoming = phi.incoming().into_iter().find(|it| it.1 == control[from].block);
            let value = self.get(incoming.expect("the slice has all branches before its phis").0);
            let copy = self
                .values
                .entry(phi)
                .or_insert_with(|| heddle_llvm::Builder::at_end(entered).phi(phi.ty()));
            copy.add_incoming(value, builder.block());
        }
    }

    /// From its form, since the lanes have the indices but not the addresses.
    fn address(&self, instruction: Value) -> Value {
        let (prologue, builder, body) = (self.prologue, &self.prologue.builder, self.prologue.body);
        let of = |access: &Access| {
            let position = &body.memory[access.stream].position + access.offset;
            let position = evaluate(builder, &position, prologue.wide(), &|atom| match atom {
                Atom::Opaque(number) => widen(builder, self.get(body.atoms[number as usize])),
                Atom::LANE => self.counter,
                _ => prologue.atom(atom),
            });
            match body.memory.array_of(access.stream).base {
                Some(base) => builder.byte_gep(prologue.value(base), position),
                None => builder.cast(Opcode::IntToPtr, position, builder.context().pointer_type()),
            }
        };
        let chosen = body.memory.accesses_of(instruction).fold(None, |otherwise, access| {
            let Some(otherwise) = otherwise else { return Some(of(access)) };
            Some(access.case.iter().fold(of(access), |address, &(condition, holds)| {
                let [first, second] =
                    if holds { [address, otherwise] } else { [otherwise, address] };
                builder.select(self.get(condition), first, second)
            }))
        });
        chosen.expect("it is an access")
    }
}
