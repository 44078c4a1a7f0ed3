//! Values that travel in bundles: the short vectors and wide integers in which calling conventions
//! and copies carry a complex number or a small structure.

use heddle_llvm::{Opcode, Value};
use heddle_scop::{Binary, Cast, Operation, Type, ValueId};
use num_integer::Integer;

use super::bytes::holder;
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
    if let Some(ty) = holder(value.ty()) {
        return Ok(ty);
    }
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
        if value.opcode() == Some(Opcode::BitCast) && holder(value.operand(0).ty()).is_some() {
            return Err(unsupported);
        }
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
                // One lane may be poison while the other is used.
                let parts = parts.map(|part| {
                    self.node(Operation::Freeze, &[part], self.type_of(part, site), site)
                });
                return Ok(Some(self.joined(&parts, ty, site)));
            }
            _ => return Ok(None),
        };
        self.lane(source, site).map(Some)
    }

    pub(super) fn load(&mut self, (load, lane): Lane, site: &Site) -> Built {
        let (address, ty) = (self.address(load, site)?, lane_type(load, load)?);
        let element = self.element_type(load, ty, &address);
        let count = stored_bytes(load, ty) / element.bytes();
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
        let count = (stored_bytes(stored, ty) / element.bytes()) as u32;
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

    /// A poorly aligned integer in an array that otherwise holds narrower elements is several of
    /// them, and so is one of an odd length.
    fn element_type(&self, access: Value, ty: Type, address: &crate::Poly) -> Type {
        let alignment = i64::from(access.alignment());
        let packed = access.accessed_type().filter(|&whole| holder(whole).is_some());
        if !matches!(ty, Type::Integer(16..)) || (packed.is_none() && alignment >= ty.bytes()) {
            return ty;
        }
        let bytes = packed.map_or(ty.bytes(), |whole| i64::from(whole.bits() / 8));
        let (mut types, _) = self.modeler.neighbours(&[self.modeler.object_of(address)]);
        types.retain(|other| other.bytes() < bytes && bytes % other.bytes() == 0);
        let narrowest = types.into_iter().min_by_key(|it| (it.bytes(), !it.is_floating()));
        let aligned = || Type::Integer(8 * alignment.gcd(&bytes) as u32);
        narrowest.unwrap_or_else(|| if packed.is_some() { aligned() } else { ty })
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
        let bits = self.unpacked(bits, site);
        self.reinterpreted(bits, ty, site)
    }

    /// The value of type `ty` that `parts` make, the lowest first.
    fn joined(&mut self, parts: &[ValueId], ty: Type, site: &Site) -> ValueId {
        if let &[whole] = parts {
            return whole;
        }
        let (narrow, wide) = (as_integer(self.type_of(parts[0], site)), as_integer(ty));
        let mut joined = None;
        for (&part, place) in parts.iter().zip(0..) {
            let bits = self.reinterpreted(part, narrow, site);
            let bits = self.cast(Cast::ZExt, bits, wide, site);
            joined = Some(joined.map_or(bits, |lower| {
                let shift = self.constant(8 * narrow.bytes() as u64 * place, wide, site);
                let raised = self.binary(Binary::Shl, bits, shift, site);
                self.binary(Binary::Or, lower, raised, site)
            }));
        }
        self.reinterpreted(joined.expect("a value has a part"), ty, site)
    }
}

/// The bytes that a lane of `value`, which the model holds in a `ty`, takes in memory.
fn stored_bytes(value: Value, ty: Type) -> i64 {
    holder(value.ty()).map_or(ty.bytes(), |_| i64::from(value.ty().bits() / 8))
}

fn as_integer(ty: Type) -> Type {
    Type::Integer(8 * ty.bytes() as u32)
}
