//! The types, constants and arithmetic of the vector program, in LLVM's terms.

use heddle_llvm::{Builder, Context, FloatPredicate, IntPredicate, Opcode, Type, Value};
use heddle_scop::{Binary, Cast, Comparison};

pub(crate) fn llvm_type(context: Context, ty: heddle_lower::Type) -> Type {
    let scalar = match ty.scalar {
        heddle_scop::Type::Integer(bits) => context.int_type(bits),
        heddle_scop::Type::Float => context.float_type(32),
        heddle_scop::Type::Double => context.float_type(64),
        heddle_scop::Type::Pointer => context.pointer_type(),
    };
    ty.lanes.map_or(scalar, |lanes| scalar.vector(lanes))
}

pub(crate) fn constant(builder: &Builder, bits: u64, ty: Type) -> Value {
    let address = builder.context().int_type(64);
    match ty.element().unwrap_or(ty) {
        _ if bits == 0 => ty.null(),
        scalar if scalar.is_pointer() => {
            let address = ty.lanes().map_or(address, |lanes| address.vector(lanes));
            builder.cast(Opcode::IntToPtr, address.const_bits(bits), ty)
        }
        _ => ty.const_bits(bits),
    }
}

pub(crate) fn intrinsic(builder: &Builder, name: &str, operands: &[Value], ty: Type) -> Value {
    let has_flag = ["llvm.abs", "llvm.ctlz", "llvm.cttz"].contains(&name);
    let flag = has_flag.then(|| builder.context().int_type(1).null());
    builder.intrinsic(name, &[ty], &[operands, flag.as_slice()].concat())
}

/// A float or a pointer, hidden from LLVM's optimizer at the cost of no instruction.
pub fn opaque(builder: &Builder, value: Value) -> Value {
    let is_pointer = value.ty().is_pointer();
    let name = if is_pointer { "llvm.strip.invariant.group" } else { "llvm.arithmetic.fence" };
    builder.intrinsic(name, &[value.ty()], &[value])
}

pub(crate) fn compare(
    builder: &Builder,
    comparison: Comparison,
    left: Value,
    right: Value,
) -> Value {
    let int = |predicate| builder.icmp(predicate, left, right);
    let float = |predicate| builder.fcmp(predicate, left, right);
    match comparison {
        Comparison::Eq => int(IntPredicate::Eq),
        Comparison::Ne => int(IntPredicate::Ne),
        Comparison::Slt => int(IntPredicate::Slt),
        Comparison::Sle => int(IntPredicate::Sle),
        Comparison::Sgt => int(IntPredicate::Sgt),
        Comparison::Sge => int(IntPredicate::Sge),
        Comparison::Ult => int(IntPredicate::Ult),
        Comparison::Ule => int(IntPredicate::Ule),
        Comparison::Ugt => int(IntPredicate::Ugt),
        Comparison::Uge => int(IntPredicate::Uge),
        Comparison::FOeq => float(FloatPredicate::Oeq),
        Comparison::FOne => float(FloatPredicate::One),
        Comparison::FOlt => float(FloatPredicate::Olt),
        Comparison::FOle => float(FloatPredicate::Ole),
        Comparison::FOgt => float(FloatPredicate::Ogt),
        Comparison::FOge => float(FloatPredicate::Oge),
        Comparison::FOrd => float(FloatPredicate::Ord),
        Comparison::FUeq => float(FloatPredicate::Ueq),
        Comparison::FUne => float(FloatPredicate::Une),
        Comparison::FUlt => float(FloatPredicate::Ult),
        Comparison::FUle => float(FloatPredicate::Ule),
        Comparison::FUgt => float(FloatPredicate::Ugt),
        Comparison::FUge => float(FloatPredicate::Uge),
        Comparison::FUno => float(FloatPredicate::Uno),
    }
}

pub(crate) fn cast(builder: &Builder, cast: Cast, operand: Value, to: Type) -> Value {
    let plain = |opcode| builder.cast(opcode, operand, to);
    let saturating = |name| builder.intrinsic(name, &[to, operand.ty()], &[operand]);
    match cast {
        Cast::Trunc => plain(Opcode::Trunc),
        Cast::ZExt => plain(Opcode::ZExt),
        Cast::SExt => plain(Opcode::SExt),
        Cast::FpTrunc => plain(Opcode::FPTrunc),
        Cast::FpExt => plain(Opcode::FPExt),
        Cast::FpToSi => plain(Opcode::FPToSI),
        Cast::FpToUi => plain(Opcode::FPToUI),
        Cast::SiToFp => plain(Opcode::SIToFP),
        Cast::UiToFp => plain(Opcode::UIToFP),
        Cast::Bitcast if operand.ty().is_pointer() && to.is_int() => plain(Opcode::PtrToInt),
        Cast::Bitcast => plain(Opcode::BitCast),
        Cast::FpToSiSaturating => saturating("llvm.fptosi.sat"),
        Cast::FpToUiSaturating => saturating("llvm.fptoui.sat"),
    }
}

pub(crate) fn opcode(operator: Binary) -> Opcode {
    match operator {
        Binary::Add => Opcode::Add,
        Binary::Sub => Opcode::Sub,
        Binary::Mul => Opcode::Mul,
        Binary::SDiv => Opcode::SDiv,
        Binary::UDiv => Opcode::UDiv,
        Binary::SRem => Opcode::SRem,
        Binary::URem => Opcode::URem,
        Binary::Shl => Opcode::Shl,
        Binary::LShr => Opcode::LShr,
        Binary::AShr => Opcode::AShr,
        Binary::And => Opcode::And,
        Binary::Or => Opcode::Or,
        Binary::Xor => Opcode::Xor,
        Binary::FAdd => Opcode::FAdd,
        Binary::FSub => Opcode::FSub,
        Binary::FMul => Opcode::FMul,
        Binary::FDiv => Opcode::FDiv,
        Binary::FRem => Opcode::FRem,
    }
}
