//! Turns `memset` and `memcpy` back into the loops over elements that they came from.

use foldhash::HashMap;
use heddle_llvm::{Builder, Function, IntPredicate, Opcode, Type, Value};

use crate::Obstacle;
use crate::calls::Call;

/// Returns whether there were any.
pub fn lower(function: Function) -> Result<bool, Obstacle> {
    let transfers =
        function.instructions().filter(|&it| it.is_call() && Call::of(it) == Call::Transfer);
    let transfers: Vec<Value> = transfers.collect();
    if transfers.is_empty() {
        return Ok(false);
    }
    let elements: HashMap<Value, Type> = function
        .instructions()
        .filter_map(|it| Some((origin(it.address()?), it.accessed_type()?)))
        .collect();
    for &transfer in &transfers {
        let [to, source, length] = [0, 1, 2].map(|index| transfer.operand(index));
        let pointers = [to, source].into_iter().filter(|it| it.ty().is_pointer());
        let most_bits = 8 << trailing_zeros(length, 6).min(3);
        let mut used = pointers.filter_map(|pointer| elements.get(&origin(pointer)).copied());
        let element = used.find(|ty| (8..=most_bits).contains(&ty.bits()));
        let element = element.unwrap_or(function.context().int_type(most_bits));
        let fill = match source.as_bits() {
            _ if source.ty().is_pointer() => None,
            Some(byte) => {
                Some(element.const_bits((byte * 0x0101_0101_0101_0101) >> (64 - element.bits())))
            }
            None => return Err(Obstacle::Call),
        };
        replace_by_loop(transfer, element, fill);
    }
    Ok(true)
}

/// The object that `pointer` leads into, or the variable from which its address was loaded.
fn origin(pointer: Value) -> Value {
    let object = pointer.underlying_object();
    object.address().filter(|it| it.is_constant()).unwrap_or(object)
}

/// How many of a length's low bits are known to be zero.
fn trailing_zeros(length: Value, depth: u32) -> u32 {
    if let Some(bits) = length.as_bits() {
        return bits.trailing_zeros();
    }
    let of = |index| trailing_zeros(length.operand(index), depth - 1);
    match length.opcode().filter(|_| depth > 0) {
        Some(Opcode::Shl) => of(0) + length.operand(1).as_bits().unwrap_or(0) as u32,
        Some(Opcode::Mul) => of(0) + of(1),
        Some(Opcode::Add | Opcode::Sub | Opcode::Or) => of(0).min(of(1)),
        Some(Opcode::And) => of(0).max(of(1)),
        Some(Opcode::ZExt | Opcode::SExt) => of(0),
        _ => 0,
    }
}

fn replace_by_loop(transfer: Value, element: Type, fill: Option<Value>) {
    let [to, source, length] = [0, 1, 2].map(|index| transfer.operand(index));
    let before = transfer.block().expect("it is in a block");
    let after = transfer.cut_block();
    before.terminator().expect("a block ends").erase();
    let body = before.function().append_block("");
    let (builder, wide) = (Builder::at_end(before), length.ty());
    let shift = wide.const_int((element.bits() / 8).trailing_zeros().into());
    let count = builder.binary(Opcode::LShr, length, shift);
    builder.cond_br(builder.icmp(IntPredicate::Eq, count, wide.null()), after, body);

    builder.move_to_end(body);
    let index = builder.phi(wide);
    let value =
        fill.unwrap_or_else(|| builder.load(element, builder.gep(element, source, &[index]), 1));
    builder.store(value, builder.gep(element, to, &[index]), 1);
    let next = builder.binary_nsw(Opcode::Add, index, wide.const_int(1));
    index.add_incoming(wide.null(), before);
    index.add_incoming(next, body);
    builder.cond_br(builder.icmp(IntPredicate::Eq, next, count), after, body);
    transfer.erase();
}
