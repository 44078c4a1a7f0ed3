//! `memset`, `memcpy` and Fortran's array assignments as loops.

use heddle_llvm::Value;
use heddle_scop::Type;
use num_integer::Integer;

use super::{Modeler, model_type};
use crate::algebra::{Condition, Definition, Poly, Symbol, variable_strides};
use crate::calls::{Call, classify};
use crate::walk::{Assignment, CountedLoop, Event, NeedKind, Place};
use crate::{Obstacle, Rejection};

/// A transfer of so few elements is a copy of a structure, and no loop.
const MOST_UNROLLED: i128 = 4;

/// At each instance of `place`, one element is stored at each of `offsets` from the target.
#[derive(Clone)]
pub(super) struct Transfer {
    pub place: Place,
    pub target: Poly,
    pub source: Source,
    pub offsets: Vec<Poly>,
    pub ty: Type,
}

#[derive(Clone)]
pub(super) enum Source {
    /// The elements at the same offsets from this address.
    Memory(Poly),
    /// This byte, repeated.
    Byte(Value),
}

impl Modeler<'_, '_> {
    pub(super) fn expand_transfers(&mut self) -> Result<(), Rejection> {
        for (event, place) in self.trace.events.clone() {
            let Event::Instruction(call) = event else { continue };
            let transfer = match call.is_call().then(|| classify(call)) {
                Some(Call::Transfer) => self.expand_intrinsic(call, place)?,
                Some(Call::Assignment) => self.expand_assignment(call, place)?,
                Some(Call::Allocation { .. }) => {
                    let buffer = self.used_poly(call, &place);
                    let size =
                        self.algebra.allocation(&buffer).expect("the walk named it").1.clone();
                    self.expand(
                        call,
                        place,
                        buffer,
                        Source::Byte(call.context().int_type(8).null()),
                        size,
                    )?
                }
                _ => continue,
            };
            self.transfers.insert(call, transfer);
        }
        Ok(())
    }

    /// The polynomial of an integer or pointer that is used at `place`, which the guard
    /// must justify.
    pub(super) fn used_poly(&mut self, value: Value, place: &Place) -> Poly {
        let term = self.trace.terms[&value].clone();
        self.trace.commit(self.algebra, &term.needs, place);
        let poly = self.trace.seen_from(self.algebra, &term.poly, &place.loops);
        // The walk did not yet know where the loops end.
        let poly = self.trace.decided(self.algebra, &poly, place);
        self.unwrapped(&poly, place)
    }

    fn expand_intrinsic(&mut self, call: Value, place: Place) -> Result<Transfer, Rejection> {
        let is_foreign =
            |operand: Value| operand.ty().address_space().is_some_and(|space| space != 0);
        if call.arguments().into_iter().any(is_foreign) || call.operand(2).ty().bits() != 64 {
            return Err(Obstacle::UnsupportedOperation.at(call));
        }
        let (target, length) =
            (self.used_poly(call.operand(0), &place), self.used_poly(call.operand(2), &place));
        let source = match call.operand(1) {
            pointer if pointer.ty().is_pointer() => Source::Memory(self.used_poly(pointer, &place)),
            byte => Source::Byte(byte),
        };
        // Only the guard's proof that two arrays are apart makes a forward loop a `memmove`.
        let is_within = match &source {
            Source::Memory(source) => self.object_of(source) == self.object_of(&target),
            Source::Byte(_) => false,
        };
        if is_within && call.intrinsic_name().as_deref() == Some("llvm.memmove") {
            return Err(Obstacle::UnsupportedOperation.at(call));
        }
        self.expand(call, place, target, source, length)
    }

    fn expand_assignment(&mut self, call: Value, mut place: Place) -> Result<Transfer, Rejection> {
        let Assignment { bases: [mut target, mut source], dimensions, element_bytes } =
            self.trace.assignments[&call].clone();
        let objects = [self.object_of(&target), self.object_of(&source)];
        if objects[0] == objects[1] || !dimensions.iter().all(|(extent, _)| self.is_index(extent)) {
            return Err(Obstacle::OpaqueCall.at(call));
        }
        for (extent, [forward, backward]) in dimensions.into_iter().rev() {
            self.assume_at_least_zero(&(&extent - 1), &place);
            let counter = self.add_loop(call, extent, &mut place);
            (target, source) = (target + forward * counter, source + backward * counter);
        }
        let (types, _) = self.neighbours(&objects);
        let ty = types.into_iter().find(|ty| element_bytes % i128::from(ty.bytes()) == 0);
        let ty = ty.unwrap_or(Type::Integer(8 * element_bytes.min(8) as u32));
        let offsets = (0..element_bytes).step_by(ty.bytes() as usize).map(Poly::from).collect();
        Ok(Transfer { place, target, source: Source::Memory(source), offsets, ty })
    }

    /// Puts a loop of `count` iterations around `place`, and returns its counter.
    fn add_loop(&mut self, call: Value, count: Poly, place: &mut Place) -> Symbol {
        let counter = self.algebra.symbol(Definition::Counter(call, place.loops.len()));
        let bounds = vec![counter.into(), &count - 1 - counter];
        self.trace.loops.insert(counter, CountedLoop { first: 0.into(), last: count - 1, bounds });
        place.loops.push(counter);
        counter
    }

    fn expand(
        &mut self,
        call: Value,
        mut place: Place,
        target: Poly,
        source: Source,
        length: Poly,
    ) -> Result<Transfer, Rejection> {
        let mut addresses = vec![target.clone()];
        if let Source::Memory(source) = &source {
            addresses.push(source.clone());
        }
        let objects: Vec<_> = addresses.iter().map(|address| self.object_of(address)).collect();
        if !self.is_index(&length) {
            return Err(Obstacle::NonAffineBound.at(call));
        }
        self.assume_at_least_zero(&length, &place);

        let (types, factors) = self.neighbours(&objects);
        let offsets =
            addresses.iter().map(|a| self.algebra.base(a).map_or(a.clone(), |base| a - base));
        let unit =
            offsets.fold(length.content().gcd(&8), |unit, offset| unit.gcd(&offset.content()));
        let fitting = types.into_iter().filter(|ty| unit % i128::from(ty.bytes()) == 0);
        let ty = fitting.min_by_key(|ty| (ty.bytes(), !ty.is_floating()));
        let ty = ty.unwrap_or(Type::Integer(8 * unit as u32));
        let size = i128::from(ty.bytes());
        if let Some(bytes) = length.as_constant().filter(|bytes| *bytes <= MOST_UNROLLED * size) {
            let offsets = (0..bytes / size).map(|index| (index * size).into()).collect();
            return Ok(Transfer { place, target, source, offsets, ty });
        }

        // One call may stand for a whole nest, whose rows the other accesses show.
        let mut constants: Vec<i128> =
            factors.iter().filter_map(Poly::as_constant).map(i128::abs).collect();
        constants.sort_by(|a, b| b.cmp(a));
        let constants = constants.into_iter().filter(|stride| *stride > size && stride % size == 0);
        let strides = variable_strides(factors).into_iter().chain(constants.map(Poly::from));
        let is_fixed = addresses
            .iter()
            .all(|address| self.algebra.base(address).is_some_and(|base| *address == base.into()));
        let (mut offset, mut rest) = (Poly::default(), length);
        for stride in strides.chain([size.into()]) {
            if stride.content() % size != 0 || self.algebra.varies(&stride) {
                continue;
            }
            let Some(count) = self.rows_in(&rest, &stride, is_fixed && offset.is_zero(), &place)
            else {
                continue;
            };
            if let Some(fields) =
                count.as_constant().filter(|n| *n <= MOST_UNROLLED && stride == size.into())
            {
                let offsets = (0..fields).map(|field| &offset + field * size).collect();
                return Ok(Transfer { place, target, source, offsets, ty });
            }
            let counter = self.add_loop(call, count, &mut place);
            offset = offset + &stride * counter;
            rest = stride;
        }
        Ok(Transfer { place, target, source, offsets: vec![offset], ty })
    }

    /// The number of times that `stride` goes into `length`, if that is more than once.
    fn rows_in(
        &mut self,
        length: &Poly,
        stride: &Poly,
        is_whole: bool,
        place: &Place,
    ) -> Option<Poly> {
        let count = match length.divide_exactly(stride) {
            // The length of a slice says nothing of its rows, but it is likely to end with one.
            None if is_whole && stride.degree() > 0 && self.is_free_length(length) => {
                let left = self.algebra.remainder(length, stride);
                self.assume_at_least_zero(&-left, place);
                self.algebra.quotient(length, stride)
            }
            count => count.filter(|count| *count != 1.into())?,
        };
        self.assume_at_least_zero(&(stride - 1), place);
        Some(count)
    }

    /// Whether `length` is one invariant that bounds no loop.
    fn is_free_length(&self, length: &Poly) -> bool {
        let size = length.scaled_down(length.content()).as_symbol();
        let mut bounds = self.trace.loops.values().flat_map(|counted| &counted.bounds);
        size.is_some_and(|size| {
            !self.algebra.symbol_varies(size)
                && !bounds.any(|bound| bound.symbols().any(|s| s == size))
        })
    }

    pub(super) fn assume_at_least_zero(&mut self, poly: &Poly, place: &Place) {
        let claim = self.algebra.at_least_zero(poly);
        let needs = self.trace.need(NeedKind::Holds { under: Condition::TRUE, claim }, place);
        self.trace.commit(self.algebra, &needs, place);
    }

    /// The symbol that all addresses in one array, or in the rows of one table, have in common.
    pub(super) fn object_of(&self, address: &Poly) -> Option<Symbol> {
        let base = self.algebra.base(address)?;
        match self.algebra.definition(base) {
            Definition::Row(entry) => self.algebra.base(entry),
            Definition::Choice(_, yes, no) => self.algebra.base(yes).min(self.algebra.base(no)),
            _ => Some(base),
        }
    }

    /// The types and the strides of the loads and stores in `objects`.
    pub(super) fn neighbours(&self, objects: &[Option<Symbol>]) -> (Vec<Type>, Vec<Poly>) {
        let (mut types, mut factors) = (Vec::new(), Vec::new());
        for (event, _) in &self.trace.events {
            let Event::Instruction(access) = *event else { continue };
            let Some(term) = access.address().and_then(|address| self.trace.terms.get(&address))
            else {
                continue;
            };
            let ty = access
                .accessed_type()
                .and_then(|ty| model_type(ty.element().unwrap_or(ty), access).ok());
            if let Some(ty) = ty
                .filter(|ty| *ty != Type::Pointer && objects.contains(&self.object_of(&term.poly)))
            {
                types.push(ty);
                let parts = self.algebra.by_varying(&term.poly).into_iter();
                let is_counter =
                    |factors: &[Symbol]| factors.len() == 1 && self.algebra.is_counter(factors[0]);
                factors.extend(
                    parts.filter(|(m, _)| is_counter(m.factors())).map(|(_, factor)| factor),
                );
            }
        }
        (types, factors)
    }
}
