//! Small structures that move as one integer, such as a pixel of three bytes in an `i24`.
//!
//! The model holds such an integer zero-extended to its next type. Its loads and stores are those
//! of its fields, and the shifts and masks that pick a field out of a packed value cancel.

use heddle_llvm::{Opcode, Value};
use heddle_scop::{Binary, Cast, Operation, Type, ValueId};

use super::statements::{Site, Statements};
use super::values::Built;
use crate::Obstacle;

/// Byte `.1`, from the lowest, of a node; none for a byte that is zero.
type Byte = Option<(ValueId, usize)>;

/// Each field adds an extension, a shift and an `or`.
const MOST_DEPTH: usize = 16;

/// The type that holds `ty`, if that is an integer of whole bytes that the model does not have.
pub(super) fn holder(ty: heddle_llvm::Type) -> Option<Type> {
    let bits = Some(ty).filter(|ty| ty.is_int())?.bits();
    [24, 40, 48, 56].contains(&bits).then(|| Type::Integer(bits.next_power_of_two()))
}

impl Statements<'_, '_, '_> {
    /// The node of an operation on such an integer; none if it needs no special care.
    pub(super) fn packed_operation(
        &mut self,
        value: Value,
        ty: Type,
        site: &Site,
    ) -> Option<Built> {
        let is_packed = |value: Value| holder(value.ty()).is_some();
        if !is_packed(value) && !value.operands().any(is_packed) {
            return None;
        }
        let kept = |this: &mut Self, whole: ValueId| match is_packed(value) {
            true => {
                let mask = this.constant((1 << value.ty().bits()) - 1, ty, site);
                this.binary(Binary::And, whole, mask, site)
            }
            false => whole,
        };
        let operand = |this: &mut Self, index| this.value(value.operand(index), site);
        match value.opcode()? {
            Opcode::Phi | Opcode::Load | Opcode::Select | Opcode::UIToFP => None,
            Opcode::And | Opcode::Or | Opcode::Xor | Opcode::LShr => None,
            Opcode::ICmp if !is_signed(value) => None,
            Opcode::ZExt => Some(operand(self, 0).map(|it| self.cast(Cast::ZExt, it, ty, site))),
            Opcode::Trunc | Opcode::Freeze => Some(operand(self, 0).map(|whole| {
                let low = match value.opcode() {
                    Some(Opcode::Trunc) => self.cast(Cast::Trunc, whole, ty, site),
                    _ => self.node(Operation::Freeze, &[whole], ty, site),
                };
                kept(self, low)
            })),
            Opcode::Shl => Some(operand(self, 0).and_then(|bits| {
                let amount = operand(self, 1)?;
                let shifted = self.binary(Binary::Shl, bits, amount, site);
                Ok(kept(self, shifted))
            })),
            _ => Some(Err(Obstacle::UnsupportedOperation.at(value))),
        }
    }

    /// `node`, or a cast of another if it only picks that out of a packed value.
    pub(super) fn unpacked(&mut self, node: ValueId, site: &Site) -> ValueId {
        let ty = self.type_of(node, site);
        let picks = matches!(
            self.segments[site.segment].values[node].operation,
            Operation::Cast(Cast::Trunc) | Operation::Binary(Binary::And | Binary::LShr)
        );
        if !picks || ty == Type::BOOL {
            return node;
        }
        let bytes = self.bytes(node, site, 0);
        let Some((field, 0)) = bytes[0] else { return node };
        let length = self.type_of(field, site).bytes() as usize;
        let is_field = |(place, byte): (usize, &Byte)| {
            *byte == Some((field, place)).filter(|_| place < length)
        };
        match bytes.iter().enumerate().all(is_field) {
            true if length > bytes.len() => self.cast(Cast::Trunc, field, ty, site),
            true => self.cast(Cast::ZExt, field, ty, site),
            false => node,
        }
    }

    fn bytes(&self, id: ValueId, site: &Site, depth: usize) -> Vec<Byte> {
        let length = self.type_of(id, site).bytes() as usize;
        let moved = (depth < MOST_DEPTH).then(|| self.moved_bytes(id, site, depth)).flatten();
        let mut bytes = moved.unwrap_or_else(|| (0..length).map(|at| Some((id, at))).collect());
        bytes.resize(length, None);
        bytes
    }

    /// The bytes of a node that only moves or clears whole bytes of its operands.
    fn moved_bytes(&self, id: ValueId, site: &Site, depth: usize) -> Option<Vec<Byte>> {
        let values = &self.segments[site.segment].values;
        let node = &values[id];
        let operand = |index: usize| {
            let operand = node.operands[index];
            (values[operand].ty != Type::BOOL).then(|| self.bytes(operand, site, depth + 1))
        };
        let constant = || match values[node.operands[1]].operation {
            Operation::Constant(bits) => Some(bits),
            _ => None,
        };
        let shift =
            || constant().filter(|bits| bits % 8 == 0 && *bits < 64).map(|bits| bits as usize / 8);
        match node.operation {
            Operation::Cast(Cast::ZExt | Cast::Trunc) => operand(0),
            Operation::Binary(Binary::Shl) => Some([vec![None; shift()?], operand(0)?].concat()),
            Operation::Binary(Binary::LShr) => Some(operand(0)?.get(shift()?..)?.to_vec()),
            Operation::Binary(Binary::And) => {
                let masks = constant()?.to_le_bytes();
                let kept = operand(0)?.into_iter().zip(masks).map(|(byte, mask)| match mask {
                    0 => Some(None),
                    u8::MAX => Some(byte),
                    _ => None,
                });
                kept.collect()
            }
            Operation::Binary(Binary::Or) => {
                let pairs = operand(0)?.into_iter().zip(operand(1)?);
                pairs.map(|(a, b)| a.and(b).is_none().then(|| a.or(b))).collect()
            }
            _ => None,
        }
    }
}

fn is_signed(compare: Value) -> bool {
    use heddle_llvm::IntPredicate::{Sge, Sgt, Sle, Slt};
    matches!(compare.int_predicate(), Some(Sge | Sgt | Sle | Slt))
}
