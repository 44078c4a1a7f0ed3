//! The generated function's variables. LLVM turns most of them into registers.

use heddle_llvm::{Block, Builder, Opcode, Type, Value};

/// On Intel's cores, a load from the upper half of a wider store waits until that has retired.
const MOST_FORWARDED_BYTES: u32 = 32;

#[derive(Clone, Copy)]
pub struct Variable {
    pub address: Value,
    pub ty: Type,
}

/// Adds variables to an entry block that already ends.
pub struct Locals(pub Block);

impl Locals {
    pub fn add(&self, ty: Type) -> Variable {
        let builder = Builder::before(self.0.terminator().expect("the entry ends"));
        Variable { address: builder.alloca(ty), ty }
    }

    pub fn with(&self, builder: &Builder, value: Value) -> Variable {
        let variable = self.add(value.ty());
        variable.set(builder, value);
        variable
    }

    /// Puts a vector where scalar code can load its lanes. That is cheaper than extracting them, and
    /// can be repeated where registers are short. The stores are volatile so that LLVM keeps them.
    pub fn spill(&self, builder: &Builder, vector: Value) -> Variable {
        let (spilled, lanes) =
            (self.add(vector.ty()), vector.ty().lanes().expect("it is a vector"));
        let bytes = self.0.function().module().data_layout().store_bytes(vector.ty()) as u32;
        let part = lanes / bytes.div_ceil(MOST_FORWARDED_BYTES);
        for first in (0..lanes).step_by(part as usize) {
            let data = builder.shuffle(vector, vector, &(first..first + part).collect::<Vec<_>>());
            let lane = builder.context().int_type(64).const_int(first.into());
            builder.store(data, spilled.lane(builder, lane), 1).made_volatile();
        }
        spilled
    }

    pub fn bytes(&self, count: i64) -> Value {
        let ty = self.0.function().context().int_type(8).array(count as u64);
        self.add(ty).address.aligned(heddle_machine::LINE_BYTES as u32)
    }
}

impl Variable {
    pub fn get(self, builder: &Builder) -> Value {
        builder.load(self.ty, self.address, self.address.alignment())
    }

    pub fn set(self, builder: &Builder, value: Value) -> Value {
        assert_eq!(value.ty(), self.ty);
        builder.store(value, self.address, self.address.alignment())
    }

    pub fn update(self, builder: &Builder, opcode: Opcode, value: Value) {
        self.set(builder, builder.binary(opcode, self.get(builder), value));
    }

    /// The address of one element of a vector.
    pub fn lane(self, builder: &Builder, lane: Value) -> Value {
        builder.gep(self.ty.element().expect("it is a vector"), self.address, &[lane])
    }

    pub fn get_lane(self, builder: &Builder, lane: Value) -> Value {
        builder.load(self.ty.element().expect("it is a vector"), self.lane(builder, lane), 1)
    }
}

/// Builds `body` so that it runs only if `condition` holds.
pub fn when(builder: &Builder, condition: Value, is_rare: bool, body: impl FnOnce()) {
    let [then, after] = ["", ""].map(|name| builder.block().function().append_block(name));
    let branch = builder.cond_br(condition, then, after);
    if is_rare {
        branch.with_weights([1, 1_000]);
    }
    builder.move_to_end(then);
    body();
    builder.br(after);
    builder.move_to_end(after);
}

/// Builds a loop whose counter goes from zero to `last`, and that runs at least once.
pub fn up_to(builder: &Builder, last: Value, body: impl FnOnce(Value)) {
    let before = builder.block();
    let head = before.function().append_block("");
    builder.br(head);
    builder.move_to_end(head);
    let counter = builder.phi(last.ty());
    counter.add_incoming(last.ty().null(), before);
    body(counter);
    counter.add_incoming(
        builder.binary_nsw(Opcode::Add, counter, last.ty().const_int(1)),
        builder.block(),
    );
    let after = before.function().append_block("");
    builder.cond_br(builder.icmp(heddle_llvm::IntPredicate::Slt, counter, last), head, after);
    builder.move_to_end(after);
}
