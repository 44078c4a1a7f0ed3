//! Which references belong to one array, and where each array lies.

use std::collections::HashMap;

use heddle_scop::{Array, ArrayId, Storage, Stride, Type};
use indexmap::IndexMap;
use num_integer::Integer;

use super::dimensions::Shape;
use super::{Element, Modeler, Reference, ReferenceId};
use crate::algebra::{Condition, Definition, Extent, Literal, Poly, Symbol};
use crate::{Obstacle, Operand, Rejection};

/// What the references to one array start from.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Base {
    Flat(Symbol),
    /// A table, and the place of the pointer within each of its entries.
    Rows(Symbol, i128),
    Alternating([Poly; 2]),
}

/// A reference, taken apart.
#[derive(Clone)]
pub(crate) struct Member {
    /// With its phase.
    pub(super) id: (ReferenceId, usize),
    pub reference: Reference,
    /// The address of its row's entry in the table, or the number of its buffer.
    pub selector: Poly,
    /// Its distance in bytes from the base, the row or the buffer.
    pub offset: Poly,
}

/// The memory that one array takes.
pub(crate) struct Footprint {
    pub base: Base,
    pub members: Vec<Member>,
    pub is_written: bool,
    /// The offsets of its first and last byte; none if data selects the elements.
    pub bytes: Option<Extent>,
    /// If it is written: each stride, with the greatest difference of the subscripts that it has.
    pub spans: Vec<(Poly, Poly)>,
    /// The bytes from the start of an element or a structure to its end.
    pub size: i128,
}

impl Modeler<'_, '_> {
    /// Declares the arrays, and finds the element that each reference reaches.
    pub(super) fn lay_out(&mut self) -> Result<Vec<Footprint>, Rejection> {
        let mut groups: IndexMap<Base, Vec<Member>> = IndexMap::new();
        for (id, reference) in self.references.clone() {
            for (phase, address) in self.in_phases(&reference.address).into_iter().enumerate() {
                let (base, selector, offset) =
                    self.locate(&address).ok_or(Obstacle::VaryingBase.at(id.0))?;
                let reference = Reference { address, ..reference.clone() };
                groups.entry(base).or_default().push(Member {
                    id: (id, phase),
                    reference,
                    selector,
                    offset,
                });
            }
        }
        self.join_buffers(&mut groups);
        self.elements = Some(HashMap::new());
        let mut footprints = Vec::new();
        for (base, members) in groups {
            if let Some(triangle) = self.triangle(&base, &members) {
                footprints.push(self.declare_triangle(triangle, members)?);
                continue;
            }
            for (members, shape) in self.shapes(members)? {
                footprints.push(self.declare(base.clone(), members, shape)?);
            }
        }
        Ok(footprints)
    }

    /// Bounds on a polynomial of each member over its instances; none if there is no bound.
    pub(crate) fn extent_over(
        &mut self,
        members: &[Member],
        of: impl Fn(usize, &Member) -> Extent,
    ) -> Option<Extent> {
        let mut whole: Option<Extent> = None;
        for (index, member) in members.iter().enumerate() {
            let Extent { least, most } = of(index, member);
            for piece in self.trace.pieces(self.algebra, &member.reference.place) {
                let mut part = self.algebra.extent(&piece, &least)?;
                part.most = part.most + &most - &least;
                whole = Some(whole.map_or(part.clone(), |whole| self.algebra.union(whole, part)));
            }
        }
        Some(whole.unwrap_or_default())
    }

    /// The offsets of the first and the last byte that `members` reach.
    pub(super) fn bytes_of(&mut self, members: &[Member]) -> Option<Extent> {
        self.extent_over(members, |_, member| Extent {
            least: member.offset.clone(),
            most: &member.offset + i128::from(member.reference.ty.bytes() - 1),
        })
    }

    fn locate(&mut self, address: &Poly) -> Option<(Base, Poly, Poly)> {
        let base = self.algebra.base(address)?;
        let offset = self.with_edges_in_dimensions(&(address - base));
        if !self.algebra.symbol_varies(base) {
            return Some((Base::Flat(base), Poly::default(), offset));
        }
        match self.algebra.definition(base).clone() {
            Definition::Row(entry) => {
                let table = self
                    .algebra
                    .base(&entry)
                    .filter(|&table| !self.algebra.symbol_varies(table))?;
                let step = (&entry - table).without_offset().content().max(1);
                let field = if step % 24 == 0 { entry.offset().rem_euclid(24) } else { 0 };
                Some((Base::Rows(table, field), entry, offset))
            }
            Definition::Choice(test, yes, no)
                if !self.algebra.varies(&yes) && !self.algebra.varies(&no) =>
            {
                let (Literal::AtLeastZero(is_odd), when_odd, otherwise) =
                    self.algebra.decision(test)?
                else {
                    return None;
                };
                let Definition::Remainder(count, modulus) =
                    self.algebra.definition((is_odd + 1).as_symbol()?).clone()
                else {
                    return None;
                };
                let [even, odd] = match (when_odd, otherwise) {
                    (Condition::TRUE, Condition::FALSE) => [no, yes],
                    (Condition::FALSE, Condition::TRUE) => [yes, no],
                    _ => return None,
                };
                let (buffers, count) =
                    if even <= odd { ([even, odd], count) } else { ([odd, even], count + 1) };
                (modulus == 2.into()).then(|| {
                    (Base::Alternating(buffers), self.algebra.remainder(&count, &modulus), offset)
                })
            }
            _ => None,
        }
    }

    /// A buffer that is also reached by its own name is still one of its pair.
    fn join_buffers(&self, groups: &mut IndexMap<Base, Vec<Member>>) {
        for pair in groups.keys().cloned().collect::<Vec<_>>() {
            let Base::Alternating(buffers) = &pair else { continue };
            for (buffer, number) in buffers.iter().zip(0..) {
                let Some(base) = self.algebra.base(buffer) else { continue };
                for member in groups.shift_remove(&Base::Flat(base)).unwrap_or_default() {
                    let offset = &member.reference.address - buffer;
                    groups[&pair].push(Member { selector: number.into(), offset, ..member });
                }
            }
        }
    }

    /// One shape for all references to a base, or else one for each set of strides and size.
    fn shapes(&mut self, members: Vec<Member>) -> Result<Vec<(Vec<Member>, Shape)>, Rejection> {
        let mut parts: IndexMap<_, Vec<Member>> = IndexMap::new();
        for member in &members {
            let upright = self.upright(std::slice::from_ref(&member.offset));
            let strides = self.algebra.by_varying(&upright[0]).into_iter();
            let strides = strides
                .filter(|(varying, _)| !varying.factors().is_empty())
                .map(|(_, factor)| factor);
            let key =
                (crate::algebra::variable_strides(strides.collect()), member.reference.ty.bytes());
            parts.entry(key).or_default().push(member.clone());
        }
        let is_written = members.iter().any(|member| member.reference.writes);
        let mut strides = parts.keys().filter_map(|(strides, _)| strides.last());
        let first = strides.next();
        // Rows of different lengths are different matrices, cut from one allocation.
        let is_one = strides.all(|other| {
            first.is_some_and(|first| {
                first.divide_exactly(other).or(other.divide_exactly(first)).is_some()
            })
        });
        // A diagonal's stride, `n + 1`, adds none to that of the rows.
        let all = parts.keys().flat_map(|(strides, _)| strides.clone()).collect();
        let is_viewed = parts.keys().any(|(strides, _)| strides.len() > 1)
            || crate::algebra::variable_strides(all).len() == 1;
        if is_written && !is_one && !is_viewed {
            let strides: Vec<_> = parts.keys().map(|(strides, _)| strides.clone()).collect();
            self.guess_equal_strides(&members, &strides);
        }
        let refusal = match (is_one || is_viewed).then(|| self.shape(&members, is_written)) {
            Some(Ok(shape)) => return Ok(vec![(members, shape)]),
            Some(Err(refusal))
                if parts.len() == 1 || refusal.obstacle == Obstacle::UnboundedAccess =>
            {
                return Err(refusal);
            }
            other => other.and_then(Result::err),
        };
        let shapes = parts.into_values().map(|members| {
            let is_written = members.iter().any(|member| member.reference.writes);
            let shape = self.shape(&members, is_written).map_err(|own| refusal.unwrap_or(own))?;
            Ok((members, shape))
        });
        shapes.collect()
    }

    pub(super) fn declare(
        &mut self,
        base: Base,
        members: Vec<Member>,
        shape: Shape,
    ) -> Result<Footprint, Rejection> {
        let increment = self.increment(&shape).filter(|_| !matches!(base, Base::Rows(..)));
        let Shape { origin, mut strides, mut subscripts, types, spans, size } = shape;
        let named = match &base {
            Base::Flat(base) | Base::Rows(base, _) => Some(*base),
            Base::Alternating([first, _]) => self.algebra.base(first),
        };
        let name = named.and_then(|base| self.algebra.name(base));
        let name = name.unwrap_or_else(|| format!("array{}", self.model.scop.arrays.len()));
        let input = |modeler: &mut Self, address| {
            modeler.model.input(Operand::Poly(address), Type::Pointer, || format!("{name}_base"))
        };
        let storage = match &base {
            Base::Flat(base) => Storage::Flat(input(self, &origin + *base)),
            Base::Alternating(buffers) => {
                strides.insert(0, 0.into());
                subscripts
                    .iter_mut()
                    .zip(&members)
                    .for_each(|(all, member)| all.insert(0, member.selector.clone()));
                Storage::Alternating(buffers.each_ref().map(|buffer| input(self, buffer + &origin)))
            }
            Base::Rows(table, _) => {
                let start = Poly::from(*table) + members[0].selector.offset();
                let step = members
                    .iter()
                    .fold(0, |step: i128, member| step.gcd(&(&member.selector - &start).content()))
                    .max(1);
                let start = Poly::from(*table) + start.offset().rem_euclid(step);
                strides.insert(0, step.into());
                for (all, member) in subscripts.iter_mut().zip(&members) {
                    all.insert(0, (&member.selector - &start).scaled_down(step));
                }
                // Nothing but a dimension can add to the pointers of a table.
                if !origin.is_zero() {
                    strides.insert(1, origin.clone());
                    subscripts.iter_mut().for_each(|all| all.insert(1, 1.into()));
                }
                Storage::Rows(input(self, start))
            }
        };
        let strides =
            strides.into_iter().map(|stride| match stride.as_constant().map(i64::try_from) {
                Some(Ok(bytes)) => Stride::Constant(bytes),
                _ => Stride::Variable(self.parameter(stride)),
            });
        let strides = strides.collect();
        if let Some(stride) = increment {
            self.guess_increment(&stride, size);
            // Allowing for a vector that runs backwards would double the guard.
            self.algebra.facts.insert(stride.scaled_down(stride.content()) - 1);
            let id = self.parameter(stride);
            self.model.scop.parameters[id.0].is_increment = true;
        }
        let array = ArrayId(self.model.scop.arrays.len());
        let name = self.model.fresh_name(&name);
        self.model.scop.arrays.push(Array { name, storage, strides });
        let elements = self.elements.get_or_insert_default();
        for ((member, subscripts), ty) in members.iter().zip(subscripts).zip(types) {
            elements.insert(member.id, Element { array, subscripts, ty });
        }
        let bytes = self.bytes_of(&members);
        let is_written = members.iter().any(|member| member.reference.writes);
        Ok(Footprint { base, members, is_written, bytes, spans, size })
    }
}
