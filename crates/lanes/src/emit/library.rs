//! Calls that stay scalar, such as `pow`, and the `errno` that they leave.
//!
//! The lanes make their calls site by site, and the source iteration by iteration. The error that
//! counts is therefore that of the highest lane, and within a lane the latest.

use heddle_llvm::{Builder, FloatPredicate, IntPredicate, Opcode, Value};

use super::locals::{Locals, Variable, when};
use super::prologue::copy_with;
use super::values::{Mask, Values};

/// While the lanes run, `errno` is zero between calls, and its value is kept here.
pub struct Errno {
    address: Value,
    /// What the finished groups have left. One that gives up may have made its calls on stale data.
    settled: Variable,
    value: Variable,
    /// The lane of this group that gave it.
    lane: Variable,
}

pub struct Library<'a> {
    pub values: &'a Values<'a>,
    pub locals: &'a Locals,
    /// None where the calls come in the order of the source anyway.
    pub errno: Option<&'a Errno>,
}

impl Errno {
    pub fn take(builder: &Builder, locals: &Locals, address: Value) -> Self {
        let before = Self::exchange(builder, address);
        let [settled, value] = [(); 2].map(|()| locals.with(builder, before));
        Self { address, settled, value, lane: locals.add(builder.context().int_type(64)) }
    }

    pub fn start_group(&self, builder: &Builder) {
        self.lane.set(builder, self.lane.ty.null());
    }

    pub fn finish_group(&self, builder: &Builder) {
        self.settled.set(builder, self.value.get(builder));
    }

    pub fn restore(&self, builder: &Builder) {
        builder.store(self.settled.get(builder), self.address, 4).made_volatile();
    }

    /// Reads it and leaves zero.
    fn exchange(builder: &Builder, address: Value) -> Value {
        let int = builder.context().int_type(32);
        let error = builder.load(int, address, 4).made_volatile();
        builder.store(int.null(), address, 4).made_volatile();
        error
    }

    fn record(&self, builder: &Builder, error: Value, lane: impl FnOnce() -> Value) {
        when(builder, builder.icmp(IntPredicate::Ne, error, error.ty().null()), true, || {
            let lane = lane();
            let is_later = builder.icmp(IntPredicate::Uge, lane, self.lane.get(builder));
            self.value.set(builder, builder.select(is_later, error, self.value.get(builder)));
            self.lane.set(builder, builder.select(is_later, lane, self.lane.get(builder)));
        });
    }
}

impl Library<'_> {
    pub fn call(&self, call: Value, mask: Mask) -> Value {
        let (values, builder) = (self.values, self.values.builder);
        let active = values.bits(values.all(values.both(mask, values.live_lanes())));
        if !values.body.shapes.varies(call) {
            return self.call_once(call, active);
        }
        let arguments = call.arguments();
        let spilled: Vec<Value> = arguments.iter().map(|&it| values.get(it)).collect();
        let spilled: Vec<Option<Variable>> = spilled
            .into_iter()
            .map(|it| it.ty().lanes().map(|_| self.locals.spill(builder, to_memory(builder, it))))
            .collect();
        let results = self.locals.with(builder, to_memory(builder, values.padding(call.ty())));
        let rest = self.locals.with(builder, active);
        let [head, next, after] =
            ["", "", ""].map(|name| builder.block().function().append_block(name));
        builder.br(head);
        builder.move_to_end(head);
        let bits = rest.get(builder);
        builder.cond_br(builder.icmp(IntPredicate::Ne, bits, bits.ty().null()), next, after);

        builder.move_to_end(next);
        let lane = count_zeros(builder, "llvm.cttz", bits);
        let result = copy_with(builder, call, |operand| {
            let spilled =
                arguments.iter().position(|&it| it == operand).and_then(|index| spilled[index]);
            spilled.map_or_else(
                || values.get(operand),
                |it| from_memory(builder, it.get_lane(builder, lane), operand),
            )
        });
        builder.store(to_memory(builder, result), results.lane(builder, lane), 1);
        if let Some(errno) = self.errno.filter(|_| call.may_write_memory()) {
            errno.record(builder, Errno::exchange(builder, errno.address), || lane);
        }
        rest.update(
            builder,
            Opcode::And,
            builder.binary(Opcode::Add, bits, bits.ty().const_int(-1)),
        );
        builder.br(head);

        builder.move_to_end(after);
        let result = values.repeat_first(from_memory(builder, results.get(builder), call));
        values.note_padded(result, mask);
        result
    }

    /// The instruction, and the library's function for the lanes whose result is not a number.
    pub fn square_root(&self, call: Value, mask: Mask) -> Value {
        let (values, builder) = (self.values, self.values.builder);
        if !values.body.shapes.varies(call) {
            return self.call(call, mask);
        }
        let root = values.compute(call, mask);
        let failed = values.restrict(mask, builder.fcmp(FloatPredicate::Uno, root, root), true);
        when(builder, values.any(failed), true, || _ = self.call(call, Some(failed)));
        root
    }

    /// All lanes have the same arguments, and often all groups do: only `errno` kept the call in
    /// the loop. So it is made again only when they change.
    fn call_once(&self, call: Value, active: Value) -> Value {
        let (values, builder) = (self.values, self.values.builder);
        let Some(errno) = self.errno.filter(|_| call.may_write_memory()) else {
            return values.compute(call, None);
        };
        let at_entry = Builder::before(self.locals.0.terminator().expect("the entry ends"));
        let is_known = self.locals.with(&at_entry, builder.context().int_type(1).null());
        let arguments: Vec<Value> = call.arguments().into_iter().map(|it| values.get(it)).collect();
        let last: Vec<Variable> =
            arguments.iter().map(|it| self.locals.with(&at_entry, it.ty().null())).collect();
        let changes = arguments
            .iter()
            .zip(&last)
            .map(|(&it, last)| values.any(values.differ(it, last.get(builder), None)));
        let is_new = changes
            .fold(builder.not(is_known.get(builder)), |a, b| builder.binary(Opcode::Or, a, b));
        let (result, error) = (self.locals.add(call.ty()), self.locals.add(errno.value.ty));
        when(builder, is_new, false, || {
            result.set(builder, values.compute(call, None));
            error.set(builder, Errno::exchange(builder, errno.address));
            is_known.set(builder, is_known.ty.const_bits(1));
            last.iter().zip(&arguments).for_each(|(last, &it)| _ = last.set(builder, it));
        });
        errno.record(builder, error.get(builder), || {
            builder.binary(
                Opcode::Sub,
                active.ty().const_int(63),
                count_zeros(builder, "llvm.ctlz", active),
            )
        });
        result.get(builder)
    }
}

fn count_zeros(builder: &Builder, name: &str, bits: Value) -> Value {
    builder.intrinsic(name, &[bits.ty()], &[bits, builder.context().int_type(1).null()])
}

/// The lanes of a vector of truth values have no addresses, so they become bytes.
pub fn to_memory(builder: &Builder, value: Value) -> Value {
    let (ty, byte) = (value.ty(), builder.context().int_type(8));
    let is_truth = ty.element().unwrap_or(ty).bits() == 1;
    if is_truth {
        builder.int_cast(value, ty.lanes().map_or(byte, |lanes| byte.vector(lanes)), false)
    } else {
        value
    }
}

/// Undoes [`to_memory`] for what stands for `original`.
pub fn from_memory(builder: &Builder, value: Value, original: Value) -> Value {
    let ty = value.ty().lanes().map_or(original.ty(), |lanes| original.ty().vector(lanes));
    if original.ty().bits() == 1 { builder.int_cast(value, ty, false) } else { value }
}
