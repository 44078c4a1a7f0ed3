//! Values that travel in bundles: the short vectors and wide integers in which calling conventions
//! and copies carry a complex number or a small structure.

use heddle_llvm::{Opcode, Value};
use heddle_scop::{Binary, Cast, Operation, Type, ValueId};

use super::model_type;
use super::statements::{Site, Statements};
use super::values::Built;
use crate::{Obstacle, Rejection};

/// One lane of a vector, or a scalar and zero.
pub(super) type Lane = (Value, u32);

/// Longer vectors are the user's own, and their loops are tuned already.
const MOST_LANES: u32 = 2;

/// The type of each lane of `value`, which `culprit` works on.
pub(super) fn lane_type(value: Value, culprit: Value) -> Result<Type, Rejection> {
    let is_pair = value.ty().lanes() == Some(MOST_LANES) && value.ty().bits() == 64;
    model_type(value.ty().element().filter(|_| is_pair).unwrap_or(value.ty()), culprit)
}

impl Statements<'_, '_, '_> {
    /// A lane of an instruction that only moves lanes; none for any other.
    pub(super) fn moved(
        &mut self,
        (value, lane): Lane,
        site: &Site,
    ) -> Result<Option<ValueId>, Rejection> {
        let (ty, unsupported) =
            (lane_type(value, value)?, Obstacle::UnsupportedOperation.at(value));
        let index = |operand| {
            value
                .operand(operand)
                .as_bits()
                .filter(|&at| at < MOST_LANES.into())
                .map(|at| at as u32)
                .ok_or(unsupported)
        };
        let source = match value.opcode() {
            Some(Opcode::ExtractElement) => (value.operand(0), index(1)?),
            Some(Opcode::InsertElement) if index(2)? == lane => (value.operand(1), 0),
            Some(Opcode::InsertElement) => (value.operand(0), lane),
            Some(Opcode::ShuffleVector) => {
                let from = value.shuffled_lane(lane).unwrap_or(0);
                (value.operand((from / MOST_LANES).min(1) as usize), from % MOST_LANES)
            }
            Some(Opcode::BitCast) if value.ty().lanes() != value.operand(0).ty().lanes() => {
                let whole = value.operand(0);
                if whole.ty().lanes().is_none() {
                    let whole = self.value(whole, site)?;
                    return Ok(Some(self.part(whole, lane, ty, site)));
                }
                let parts = [self.lane((whole, 0), site)?, self.lane((whole, 1), site)?];
                return Ok(Some(self.joined(&parts, ty, site)));
            }
            _ => return Ok(None),
        };
        self.lane(source, site).map(Some)
    }

    pub(super) fn load(&mut self, (load, lane): Lane, site: &Site) -> Built {
        let (address, ty) = (self.address(load, site)?, lane_type(load, load)?);
        let element = self.element_type(load, ty, &address);
        let count = ty.bytes() / element.bytes();
        let parts = (0..count).map(|part| {
            let index = i64::from(lane) * count + part;
            self.read(
                (load, index as usize),
                &address + i128::from(index * element.bytes()),
                element,
                site,
            )
        });
        let parts = parts.collect::<Result<Vec<_>, _>>()?;
        Ok(self.joined(&parts, ty, site))
    }

    pub(super) fn store(&mut self, store: Value, site: &Site) -> Result<(), Rejection> {
        let stored = store.operand(0);
        let (address, ty) = (self.address(store, site)?, lane_type(stored, store)?);
        let element = self.element_type(store, ty, &address);
        let count = (ty.bytes() / element.bytes()) as u32;
        for index in 0..stored.ty().lanes().unwrap_or(1) * count {
            let whole = self.lane((stored, index / count), site)?;
            let part = self.part(whole, index % count, element, site);
            self.write(
                (store, index as usize),
                &address + i128::from(i64::from(index) * element.bytes()),
                part,
                site,
            )?;
        }
        Ok(())
    }

    /// An integer of 64 bits in an array that otherwise holds floats is two of them.
    fn element_type(&self, access: Value, ty: Type, address: &crate::Poly) -> Type {
        let is_pair = ty == Type::Integer(64) && access.alignment() < 8 && {
            let (types, _) = self.modeler.neighbours(&[self.modeler.object_of(address)]);
            types.contains(&Type::Float)
        };
        if is_pair { Type::Float } else { ty }
    }

    /// The bits of `whole` that make its part number `index`, of type `ty`.
    fn part(&mut self, whole: ValueId, index: u32, ty: Type, site: &Site) -> ValueId {
        let (wide, narrow) = (as_integer(self.type_of(whole, site)), as_integer(ty));
        if wide == narrow {
            return self.reinterpreted(whole, ty, site);
        }
        let (mut bits, shift) =
            (self.reinterpreted(whole, wide, site), u64::from(index) * 8 * ty.bytes() as u64);
        if let Operation::Constant(all) = self.segments[site.segment].values[bits].operation {
            return self.constant(all >> shift & u64::MAX >> (64 - 8 * ty.bytes()), ty, site);
        }
        if shift > 0 {
            let shift = self.constant(shift, wide, site);
            bits = self.binary(Binary::LShr, bits, shift, site);
        }
        let bits = self.cast(Cast::Trunc, bits, narrow, site);
        self.reinterpreted(bits, ty, site)
    }

    /// The value of type `ty` that `parts` make, the lowest first.
    fn joined(&mut self, parts: &[ValueId], ty: Type, site: &Site) -> ValueId {
        let &[low, high] = parts else { return parts[0] };
        let (narrow, wide) = (as_integer(self.type_of(low, site)), as_integer(ty));
        let [low, high] = [low, high].map(|part| {
            let bits = self.reinterpreted(part, narrow, site);
            // One lane may be poison while the other is used.
            let bits = self.node(Operation::Freeze, &[bits], narrow, site);
            self.cast(Cast::ZExt, bits, wide, site)
        });
        let shift = self.constant(8 * narrow.bytes() as u64, wide, site);
        let high = self.binary(Binary::Shl, high, shift, site);
        let bits = self.binary(Binary::Or, low, high, site);
        self.reinterpreted(bits, ty, site)
    }
}

fn as_integer(ty: Type) -> Type {
    Type::Integer(8 * ty.bytes() as u32)
}
