//! Calls into a language's library that the model can do without: a buffer that one iteration
//! allocates and frees, on the heap or the stack, and Fortran's assignment of one array to another.

use heddle_llvm::{Opcode, Type, Value};

use super::{NeedKind, Place, Term, Walker};
use crate::algebra::{Definition, Poly};
use crate::calls::{Call, classify};
use crate::{Obstacle, Rejection};

/// Offsets in a Fortran descriptor. Each dimension has a lower bound, an extent and a stride.
const ELEMENT_SIZE: i128 = 8;
const RANK: i128 = 20;
const TYPE: i128 = 21;
const DIMENSIONS: i128 = 24;
const DIMENSION_SIZE: i128 = 24;
/// The codes of the integer, real and complex types end here.
const LAST_NUMERIC_TYPE: i128 = 35;

/// A copy of all elements.
#[derive(Clone)]
pub(crate) struct Assignment {
    /// The target, and then the source.
    pub bases: [Poly; 2],
    /// For each dimension, first to last: its extent, and its stride in each array.
    pub dimensions: Vec<(Poly, [Poly; 2])>,
    pub element_bytes: i128,
}

impl Walker<'_, '_> {
    /// Follows an instruction of one of these kinds. Returns whether the model needs no
    /// event for it.
    pub(super) fn follow_library(&mut self, instruction: Value) -> Result<bool, Rejection> {
        let refusal = Obstacle::OpaqueCall.at(instruction);
        if instruction.opcode() == Some(Opcode::Store)
            && is_descriptor(instruction.operand(1).underlying_object())
        {
            let (value, address) = (instruction.operand(0), self.term(instruction.operand(1)));
            let term = super::is_integer(value.ty()).then(|| self.term(value)).ok_or(refusal)?;
            self.descriptors.insert(address.poly, (instruction, term));
            return Ok(true);
        }
        if instruction.opcode() == Some(Opcode::Alloca) {
            let unsupported = Obstacle::UnsupportedOperation.at(instruction);
            return self.scoped_array(instruction).map(|()| true).ok_or(unsupported);
        }
        match instruction.is_call().then(|| classify(instruction)) {
            Some(Call::Allocation { is_zeroed }) => {
                let size = self.size_of(instruction).ok_or(refusal)?;
                self.commit(&size.needs);
                let buffer = self.algebra.symbol(Definition::Allocation(instruction, size.poly));
                self.trace.terms.insert(instruction, Term::exact(buffer));
                self.unfreed.push((instruction, self.place.clone()));
                Ok(!is_zeroed)
            }
            Some(Call::StackSave) => {
                self.unfreed.push((instruction, self.place.clone()));
                Ok(true)
            }
            Some(Call::Release | Call::StackRestore) => {
                let own = (instruction.operand(0), self.place.clone());
                self.unfreed
                    .remove(self.unfreed.iter().position(|open| *open == own).ok_or(refusal)?);
                Ok(true)
            }
            Some(Call::Assignment) => {
                let assignment = self.assignment(instruction).ok_or(refusal)?;
                self.trace.assignments.insert(instruction, assignment);
                Ok(false)
            }
            _ => Ok(false),
        }
    }

    /// Two arrays that are assigned to each other have one shape, and usually the same bounds.
    pub(super) fn guess_equal_bounds(&mut self) {
        for pair in std::mem::take(&mut self.equal_extents) {
            let fields = pair.each_ref().map(|extent| {
                self.contents
                    .iter()
                    .filter(|(_, term)| term.poly == *extent)
                    .map(|(field, _)| field.clone())
                    .min_by_key(|(address, _)| address.clone())
            });
            let bounds = fields.map(|field| {
                field
                    .and_then(|(address, ty)| self.contents.get(&(address - 8, ty)))
                    .map(|term| term.poly.clone())
            });
            for [a, b] in [pair.map(Some), bounds] {
                if let Some((a, b)) = a
                    .and_then(|a| a.as_symbol())
                    .zip(b.and_then(|b| b.as_symbol()))
                    .filter(|(a, b)| a != b)
                {
                    self.hints.guess(a.max(b), a.min(b).into());
                }
            }
        }
    }

    /// Lets one buffer stand for a variable-length array whose scope ends in this iteration.
    fn scoped_array(&mut self, array: Value) -> Option<()> {
        let is_scope = |(call, place): &(Value, Place)| {
            matches!(classify(*call), Call::StackSave) && place.loops == self.place.loops
        };
        self.unfreed.iter().find(|open| is_scope(open))?;
        let count = self.unsigned(array.operand(0))?;
        let size =
            count.poly * i128::from(self.survey.layout.stride_bytes(array.allocated_type()?));
        if self.algebra.varies(&size) {
            return None;
        }
        self.commit(&count.needs);
        let buffer = self.algebra.symbol(Definition::Allocation(array, size));
        self.trace.terms.insert(array, Term::exact(buffer));
        Some(())
    }

    fn size_of(&mut self, allocation: Value) -> Option<Term> {
        let factors = if allocation.callee()?.name() == "calloc" { 2 } else { 1 };
        let mut size = Term::exact(1);
        for factor in allocation.arguments().into_iter().take(factors) {
            let factor = self.unsigned(factor)?;
            size = Term { poly: &size.poly * factor.poly, ..size.needing(&factor.needs) };
        }
        Some(size).filter(|size| !self.algebra.varies(&size.poly))
    }

    /// Assumes that the target exists and has the source's shape, so that nothing is reallocated.
    fn assignment(&mut self, call: Value) -> Option<Assignment> {
        let context = call.context();
        let (wide, byte) = (context.int_type(64), context.int_type(8));
        let (target, source) = (call.operand(0), call.operand(1));
        let [element_bytes, rank, code] = [(ELEMENT_SIZE, wide), (RANK, byte), (TYPE, byte)]
            .map(|(offset, ty)| self.field(call, source, offset, ty)?.as_constant());
        let (element_bytes, rank) = (
            element_bytes.filter(|bytes| [1, 2, 4, 8, 16].contains(bytes))?,
            rank.filter(|rank| *rank > 0)?,
        );
        code.filter(|code| (1..=LAST_NUMERIC_TYPE).contains(code))?;
        let bases = [target, source]
            .map(|descriptor| self.field(call, descriptor, 0, context.pointer_type()));
        let bases = [bases[0].clone()?, bases[1].clone()?];
        if !is_descriptor(target) {
            let address = self.algebra.as_number(&bases[0]);
            let exists = self.algebra.at_least_zero(&(address - 1));
            self.assume(exists);
        }
        let mut dimensions = Vec::new();
        let mut contiguous = [Poly::from(element_bytes), Poly::from(element_bytes)];
        for start in (0..rank).map(|dimension| DIMENSIONS + dimension * DIMENSION_SIZE) {
            let extents = [
                self.field(call, target, start + 8, wide)?,
                self.field(call, source, start + 8, wide)?,
            ];
            let mut strides = [
                self.field(call, target, start + 16, wide)?,
                self.field(call, source, start + 16, wide)?,
            ];
            self.assume_equal(&extents[0], &extents[1]);
            // Only an allocatable array is passed by its own descriptor, and other code
            // computes its strides.
            for (side, descriptor) in [target, source].into_iter().enumerate() {
                if !is_descriptor(descriptor) {
                    self.assume_equal(&strides[side], &contiguous[side]);
                    strides[side] = contiguous[side].clone();
                }
                contiguous[side] = &contiguous[side] * &extents[side];
            }
            dimensions.push((extents[0].clone(), strides));
            self.equal_extents.push(extents);
        }
        Some(Assignment { bases, dimensions, element_bytes })
    }

    /// An invariant field of a descriptor, as `call` finds it.
    fn field(&mut self, call: Value, descriptor: Value, offset: i128, ty: Type) -> Option<Poly> {
        let address = self.term(descriptor);
        let term = if is_descriptor(descriptor) {
            let (store, term) = self.descriptors.get(&(&address.poly + offset))?.clone();
            let term = Some(term)
                .filter(|_| store.block() == call.block() && store.accessed_type() == Some(ty))?;
            if term.is_exact || ty.is_pointer() { term } else { self.signed(store.operand(0))? }
        } else {
            let address =
                Some(&address.poly + offset).filter(|field| !self.algebra.varies(field))?;
            self.hoisted(call, ty, &address)
        };
        self.commit(&term.needs.and(&address.needs));
        Some(term.poly).filter(|poly| !self.algebra.varies(poly))
    }

    fn assume_equal(&mut self, a: &Poly, b: &Poly) {
        let needs = self.need(NeedKind::Same(a.clone(), b.clone()));
        self.commit(&needs);
    }
}

/// Whether `object` is a local variable that is only filled in and handed to assignments.
fn is_descriptor(object: Value) -> bool {
    let is_assignment = |user: Value| user.is_call() && matches!(classify(user), Call::Assignment);
    let fills = |user: Value, field: Value| {
        user.opcode() == Some(Opcode::Store) && user.operand(0) != field
    };
    let is_plain = |user: Value| match user.opcode() {
        Some(Opcode::GetElementPtr) => user.users().into_iter().all(|store| fills(store, user)),
        _ => fills(user, object) || is_assignment(user),
    };
    object.opcode() == Some(Opcode::Alloca)
        && object.users().into_iter().all(is_plain)
        && object.users().into_iter().any(is_assignment)
}
