//! One function of the vector program, instruction by instruction.

use std::collections::HashMap;

use heddle_llvm::{
    Builder, FastMath, Function, IntPredicate, Metadata, Opcode, Type, TypeKind, Value,
};
use heddle_lower::{self as lower, Block, Hints, Instruction, Operation, Region, Variable};

use crate::accesses::{Access, Marks};
use crate::arithmetic::{cast, compare, constant, intrinsic, llvm_type, opaque, opcode};
use crate::loops;

/// The weights of a branch that is almost never taken, and of its other side.
const RARELY: [u32; 2] = [1, 2000];

/// What all functions of one program share.
pub(crate) struct Unit<'a> {
    pub workers: Vec<Function>,
    pub callees: &'a [Function],
    pub marks: Marks,
    /// Of the nest in the source.
    pub line: u32,
}

struct Translator<'a> {
    unit: &'a Unit<'a>,
    function: Function,
    builder: Builder,
    values: HashMap<lower::Value, Value>,
    /// The stack slots that LLVM will turn into registers.
    slots: HashMap<Variable, Value>,
    /// The access groups of the parallel loops around the current block.
    groups: Vec<Metadata>,
}

pub(crate) fn signature(result: Type, code: &lower::Function) -> Type {
    let parameters = code.parameters.iter().map(|it| llvm_type(result.context(), it.ty()));
    result.function(&parameters.collect::<Vec<_>>())
}

impl Unit<'_> {
    /// Gives `function` its body.
    pub fn translate(&self, code: &lower::Function, function: Function) {
        // Stack slots go into an entry block of their own.
        let [entry, start] = ["entry", "start"].map(|name| function.append_block(name));
        let builder = Builder::at_end(entry);
        builder.br(start);
        builder.move_to_end(start);
        builder.set_location(function.line(self.line));
        let values = code.parameters.iter().copied().zip(function.parameters()).collect();
        let (slots, groups) = Default::default();
        let mut translator = Translator { unit: self, function, builder, values, slots, groups };
        translator.block(&code.body);
        let result = function.ty().parts()[0];
        translator.builder.ret(result.is_int().then(|| result.const_int(1)));
    }
}

impl Translator<'_> {
    fn block(&mut self, block: &Block) {
        for instruction in block {
            let operands: Vec<Value> =
                instruction.operands.iter().map(|&it| self.value(it)).collect();
            match (&instruction.operation, &instruction.results[..]) {
                (Operation::Loop(body, hints), &[counter]) => {
                    self.count(counter, &operands, body, *hints)
                }
                (Operation::Call(function), results) => self.call(function.0, &operands, results),
                (_, &[result]) => {
                    let value = self.compute(instruction, &operands, self.ty(result.ty()));
                    self.values.insert(result, value);
                }
                (operation, _) => self.perform(operation, &operands),
            }
        }
    }

    fn compute(&mut self, instruction: &Instruction, operands: &[Value], ty: Type) -> Value {
        let builder = &self.builder;
        let value = match (&instruction.operation, operands) {
            (Operation::Lanes(lanes), []) => {
                let scalar = ty.element().expect("lanes are a vector");
                Value::const_vector(
                    &lanes.iter().map(|&it| scalar.const_bits(it)).collect::<Vec<_>>(),
                )
            }
            (Operation::Binary(operator), &[a, b]) => builder.binary(opcode(*operator), a, b),
            (Operation::Exact(operator), &[a, b]) => builder.binary_nsw(opcode(*operator), a, b),
            (Operation::Negate, &[a]) => builder.fneg(a),
            (Operation::Compare(comparison), &[a, b]) => compare(builder, *comparison, a, b),
            (Operation::Cast(kind), &[a]) => cast(builder, *kind, a, ty),
            (Operation::Select, &[condition, a, b]) => builder.select(condition, a, b),
            (Operation::Freeze, &[a]) => builder.freeze(a),
            (Operation::Intrinsic(name), _) => intrinsic(builder, name, operands, ty),
            (Operation::Opaque, &[a]) => opaque(builder, a),
            (Operation::Splat, &[a]) => builder.splat(a, ty.lanes().expect("a splat has lanes")),
            (Operation::Shuffle(lanes), &[a, b]) => builder.shuffle(a, b, lanes),
            (Operation::Insert, &[vector, a, lane]) => builder.insert_element_at(vector, a, lane),
            (Operation::Extract, &[vector, lane]) => builder.extract_element_at(vector, lane),
            (Operation::Any, &[mask]) => {
                builder.intrinsic("llvm.vector.reduce.or", &[mask.ty()], &[mask])
            }
            (Operation::Offset, &[address, bytes]) => builder.byte_gep(address, bytes),
            (Operation::Stack(element, count), []) => self.stack(self.ty(*element).array(*count)),
            (Operation::Load(region), [address, mask @ ..]) => {
                self.access(*region).load(ty, *address, mask.first().copied())
            }
            (Operation::Read(variable), []) => {
                let slot = self.slot(*variable);
                self.builder.load(ty, slot, slot.alignment())
            }
            (Operation::Allocate, &[bytes]) => heddle_runtime::allocate(builder, bytes),
            (Operation::AvailableThreads { oversubscribes }, []) => {
                heddle_runtime::available_threads(builder, *oversubscribes)
            }
            (Operation::FetchAdd, &[address, amount]) => builder.fetch_add(address, amount),
            (Operation::LoadAcquire, &[address]) => builder.load_acquire(ty, address),
            (other, _) => unreachable!("{other:?} gives no value for {operands:?}"),
        };
        match instruction.fast_math.0 {
            0 => value,
            flags => value.with_fast_math(FastMath(flags)),
        }
    }

    fn perform(&mut self, operation: &Operation, operands: &[Value]) {
        let builder = &self.builder;
        match (operation, operands) {
            (Operation::Line(0), []) => {}
            (Operation::Line(line), []) => builder.set_location(self.function.line(*line)),
            (Operation::Store(region), [value, address, mask @ ..]) => {
                self.access(*region).store(*value, *address, mask.first().copied());
            }
            (Operation::Prefetch(region), &[address]) => self.access(*region).prefetch(address),
            (Operation::Write(variable), &[value]) => {
                let slot = self.slot(*variable);
                self.builder.store(value, slot, slot.alignment());
            }
            (Operation::If { then, otherwise, is_rare }, &[condition]) => {
                self.branch(condition, [then, otherwise], *is_rare);
            }
            (Operation::While { test, holds, body }, []) => self.repeat(test, *holds, body),
            (Operation::DeclineUnless, &[condition]) => {
                let [leave, stay] = ["leave", "stay"].map(|name| self.function.append_block(name));
                builder.cond_br(condition, stay, leave);
                builder.move_to_end(leave);
                builder.ret(Some(condition.ty().null()));
                builder.move_to_end(stay);
            }
            (Operation::Release, &[block]) => heddle_runtime::release(builder, block),
            (&Operation::Team { worker, sets_errno }, &[shared, threads]) => {
                heddle_runtime::run_team(
                    builder,
                    self.unit.workers[worker],
                    shared,
                    threads,
                    sets_errno,
                );
            }
            (&Operation::Alone(worker), &[shared]) => {
                let [thread, team] = [0, 1].map(|it| builder.context().int_type(64).const_int(it));
                builder.call(self.unit.workers[worker], &[shared, thread, team]);
            }
            (Operation::StoreRelease, &[value, address]) => {
                _ = builder.store_release(value, address)
            }
            (Operation::Yield, []) => heddle_runtime::yield_processor(builder),
            (other, _) => unreachable!("{other:?} does not take {operands:?}"),
        }
    }

    fn call(&mut self, function: usize, arguments: &[Value], results: &[lower::Value]) {
        let returned = self.builder.call(self.unit.callees[function], arguments);
        for (member, &result) in (0..).zip(results) {
            let value = match returned.ty().kind() {
                _ if results.len() == 1 => returned,
                TypeKind::Vector => self.builder.extract_element(returned, member),
                _ => self.builder.extract_value(returned, member),
            };
            self.values.insert(result, value);
        }
    }

    fn branch(&mut self, condition: Value, sides: [&Block; 2], is_rare: bool) {
        let [yes, no, join] = ["then", "else", "join"].map(|name| self.function.append_block(name));
        let branch = self.builder.cond_br(condition, yes, no);
        if is_rare {
            branch.with_weights(RARELY);
        }
        for (start, side) in [yes, no].into_iter().zip(sides) {
            self.builder.move_to_end(start);
            self.block(side);
            self.builder.br(join);
        }
        self.builder.move_to_end(join);
    }

    fn count(&mut self, counter: lower::Value, bounds: &[Value], body: &Block, hints: Hints) {
        let (first, last, before) = (bounds[0], bounds[1], self.builder.block());
        let [header, exit] = ["loop", "done"].map(|name| self.function.append_block(name));
        self.builder.cond_br(self.builder.icmp(IntPredicate::Sle, first, last), header, exit);
        self.builder.move_to_end(header);
        let (phi, location) = (self.builder.phi(first.ty()), self.builder.location());
        phi.add_incoming(first, before);
        self.values.insert(counter, phi);

        let group = hints.is_parallel.then(|| self.function.context().distinct_node(&[]));
        self.groups.extend(group);
        self.block(body);
        self.groups.retain(|&open| Some(open) != group);

        let builder = &self.builder;
        builder.set_location(location);
        phi.add_incoming(
            builder.binary_nsw(Opcode::Add, phi, phi.ty().const_int(1)),
            builder.block(),
        );
        let latch = builder.cond_br(builder.icmp(IntPredicate::Slt, phi, last), header, exit);
        loops::mark(latch, hints, group);
        builder.move_to_end(exit);
    }

    fn repeat(&mut self, test: &Block, holds: lower::Value, body: &Block) {
        let [header, inside, exit] =
            ["test", "again", "done"].map(|it| self.function.append_block(it));
        self.builder.br(header);
        self.builder.move_to_end(header);
        self.block(test);
        self.builder.cond_br(self.value(holds), inside, exit);
        self.builder.move_to_end(inside);
        self.block(body);
        self.builder.br(header);
        self.builder.move_to_end(exit);
    }

    fn value(&self, value: lower::Value) -> Value {
        match value {
            lower::Value::Defined(..) => self.values[&value],
            lower::Value::Constant(bits, ty) => constant(&self.builder, bits, self.ty(ty)),
            lower::Value::Poison(ty) => self.ty(ty).poison(),
        }
    }

    fn ty(&self, ty: lower::Type) -> Type {
        llvm_type(self.function.context(), ty)
    }

    fn access(&self, region: Region) -> Access<'_> {
        Access { builder: &self.builder, marks: &self.unit.marks, region, groups: &self.groups }
    }

    fn slot(&mut self, variable: Variable) -> Value {
        let known = self.slots.get(&variable).copied();
        let slot = known.unwrap_or_else(|| self.stack(self.ty(variable.1)));
        *self.slots.entry(variable).or_insert(slot)
    }

    fn stack(&self, ty: Type) -> Value {
        Builder::before(self.function.entry().terminator().expect("the entry is closed")).alloca(ty)
    }
}
