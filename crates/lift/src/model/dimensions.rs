//! Recovers dimensions from offsets in bytes.
//!
//! Any split with `offset = sum of stride * subscript` is right for reading. A written array also
//! needs different subscripts to mean different bytes, which the guard tests. So the choices here
//! are only guesses at the split for which that test will pass.

use std::collections::BTreeMap;

use heddle_scop::Type;
use num_integer::Integer;

use super::Modeler;
use super::arrays::Member;
use crate::algebra::{Definition, Extent, Poly, Symbol, variable_strides};
use crate::{Obstacle, Rejection};

/// A constant stride with fewer elements than this is a row only if that can be proved.
const SHORTEST_ASSUMED_ROW: i128 = 16;

/// The dimensions of an array.
pub(super) struct Shape {
    /// The invariant part of all offsets.
    pub origin: Poly,
    pub strides: Vec<Poly>,
    /// For each member.
    pub subscripts: Vec<Vec<Poly>>,
    pub types: Vec<Type>,
    pub spans: Vec<(Poly, Poly)>,
    pub size: i128,
}

impl Modeler<'_, '_> {
    pub(super) fn shape(
        &mut self,
        members: &[Member],
        is_written: bool,
    ) -> Result<Shape, Rejection> {
        let mut origin = self.common_part(members);
        let mut rests: Vec<Poly> = members.iter().map(|member| &member.offset - &origin).collect();
        let mut strides = variable_strides(self.factors(&self.upright(&rests)));
        strides.iter_mut().for_each(|stride| *stride = self.refined(stride, &rests));
        strides.splice(0..0, self.plane_strides(&rests, &strides));
        let mut subscripts = vec![Vec::new(); members.len()];
        for stride in &strides {
            for (rest, all) in rests.iter_mut().zip(&mut subscripts) {
                let (subscript, remainder) = self.algebra.divide_by_stride(rest, stride);
                all.push(subscript);
                *rest = remainder;
            }
        }

        let upright = self.upright(&rests);
        let contents = rests.iter().chain(&upright).map(|rest| rest.without_offset().content());
        let unit = contents.fold(0, |unit: i128, content| unit.gcd(&content));
        let mut fields: Vec<i128> = rests
            .iter()
            .map(|rest| if unit == 0 { rest.offset() } else { rest.offset().rem_euclid(unit) })
            .collect();
        if unit != 0 {
            rests.iter_mut().zip(&fields).for_each(|(rest, field)| *rest = &*rest - *field);
            for stride in self.constant_strides(members, &rests, unit) {
                for (rest, all) in rests.iter_mut().zip(&mut subscripts) {
                    let subscript = nearest_multiple(rest, stride);
                    *rest = &*rest - &subscript * stride;
                    all.push(subscript);
                }
                strides.push(stride.into());
            }
        }
        if !is_written {
            self.set_starts_apart(members, &mut strides, &mut subscripts);
        }
        let first = fields.iter().copied().min().unwrap_or(0);
        origin = origin + first;
        fields.iter_mut().for_each(|field| *field -= first);
        let (types, size) = field_types(members, &fields)
            .ok_or(Obstacle::MixedElements.at(members[0].reference.instruction))?;

        self.guess_unit_stride(&strides, size);

        // Where the rows start is known only if nothing but a constant was taken off the offsets.
        let mut other = subscripts.clone();
        self.carry(
            members,
            &strides,
            if origin.degree() == 0 { &mut subscripts } else { &mut other },
        );
        let mut spans = Vec::new();
        if is_written {
            let culprit = members
                .iter()
                .find(|member| self.algebra.is_data(&member.offset))
                .unwrap_or(&members[0])
                .reference
                .instruction;
            spans = match self.spans(members, &strides, &subscripts, size) {
                Ok(spans) => spans,
                Err(_) => {
                    subscripts = other;
                    self.spans(members, &strides, &subscripts, size)
                        .map_err(|obstacle| obstacle.at(culprit))?
                }
            };
        }
        if is_written {
            self.guess_lower_bounds(members, &subscripts);
        }
        let step = fields.iter().fold(0, |step: i128, field| step.gcd(field));
        if step != 0 {
            strides.push(step.into());
            subscripts
                .iter_mut()
                .zip(fields)
                .for_each(|(all, field)| all.push((field / step).into()));
        }
        Ok(Shape { origin, strides, subscripts, types, spans, size })
    }

    /// Turns `a[start(i) + k]` into two dimensions of one stride, so that `k` is seen to be
    /// contiguous however `start` is computed.
    fn set_starts_apart(
        &self,
        members: &[Member],
        strides: &mut Vec<Poly>,
        subscripts: &mut [Vec<Poly>],
    ) {
        let is_start = |symbol: Symbol, innermost: Symbol| match self.algebra.definition(symbol) {
            Definition::Quotient(..) => {
                self.algebra.symbol_varies(symbol)
                    && !self.algebra.leaves(&symbol.into()).contains(&innermost)
            }
            Definition::Data(_) => true,
            _ => false,
        };
        let splits = members.iter().zip(&*subscripts).map(|(member, all)| {
            let (&innermost, last) = member.reference.place.loops.last().zip(all.last())?;
            let start =
                last.filter(|term, _| term.factors().iter().any(|&it| is_start(it, innermost)));
            let rest = last - &start;
            let is_window =
                !start.is_zero() && self.is_index(&rest) && !rest.slope(innermost).is_zero();
            is_window.then_some([start, rest])
        });
        let Some(splits) = splits.collect::<Option<Vec<_>>>() else { return };
        strides.extend(strides.last().cloned());
        for (all, split) in subscripts.iter_mut().zip(splits) {
            all.splice(all.len() - 1.., split);
        }
    }

    /// The invariant terms, constants aside, that all offsets have.
    fn common_part(&self, members: &[Member]) -> Poly {
        let first = self.algebra.invariant_part(&members[0].offset).without_offset();
        first.filter(|monomial, factor| {
            members
                .iter()
                .all(|member| member.offset.terms().any(|term| term == (monomial, factor)))
        })
    }

    /// The part of `stride` by which the offsets differ. In a loop that is unrolled over rows,
    /// `a[8 * i * n + j]` and `a[(8 * i + 1) * n + j]` have rows of `n` elements.
    fn refined(&self, stride: &Poly, offsets: &[Poly]) -> Poly {
        let unit = stride.scaled_down(stride.content());
        let shifts = offsets.iter().filter_map(|offset| {
            self.algebra.invariant_part(offset).divide(&unit, |_| true).0.as_constant()
        });
        let scale = shifts.fold(stride.content(), |scale, shift| scale.gcd(&shift));
        unit * scale
    }

    /// `offsets` as if no counter started at half of the outer ones. A red-black sweep reaches
    /// `a[i][i + 2 * k]`, whose rows must not be taken for one element longer.
    pub(super) fn upright(&self, offsets: &[Poly]) -> Vec<Poly> {
        let mut offsets = offsets.to_vec();
        for (&counter, counted) in &self.trace.loops {
            if let Some(half) = (-&counted.first).as_symbol()
                && let Definition::Quotient(count, two) = self.algebra.definition(half)
                && *two == 2.into()
            {
                let lean = count - self.algebra.invariant_part(count);
                for offset in &mut offsets {
                    *offset = &*offset - offset.slope(counter).scaled_down(2) * &lean;
                }
            }
        }
        offsets
    }

    /// The invariant factors of what varies in `offsets`.
    fn factors(&self, offsets: &[Poly]) -> Vec<Poly> {
        let parts = offsets.iter().flat_map(|offset| self.algebra.by_varying(offset));
        parts
            .filter(|(varying, _)| !varying.factors().is_empty())
            .map(|(_, factor)| factor)
            .collect()
    }

    /// The constant strides of `rests`, longest first and down to `unit`.
    fn constant_strides(&mut self, members: &[Member], rests: &[Poly], unit: i128) -> Vec<i128> {
        let upright = self.upright(rests);
        let factors = upright
            .iter()
            .flat_map(|rest| rest.terms())
            .filter(|(monomial, _)| !monomial.factors().is_empty());
        let factors: Vec<i128> =
            factors.map(|(_, factor)| factor.abs()).filter(|&factor| factor > unit).collect();
        let mut candidates = factors.clone();
        candidates.sort_by_key(|candidate| {
            // A diagonal's stride is that of the rows plus that of the columns.
            let is_diagonal = factors.iter().any(|row| {
                row < candidate
                    && (candidate - row == unit || factors.contains(&(candidate - row)))
                    && candidate - row < *row
            });
            (
                is_diagonal,
                std::cmp::Reverse(factors.iter().filter(|f| *f % candidate == 0).count()),
                *candidate,
            )
        });
        candidates.dedup();
        let mut strides = vec![unit];
        // A stride that suits all references together beats one that suits each, as a
        // diagonal does.
        for together in [members.len(), 1] {
            for &stride in &candidates {
                if strides.iter().any(|&other| other.max(stride) < 2 * other.min(stride)) {
                    continue;
                }
                let below =
                    strides.iter().copied().filter(|&other| other < stride).max().unwrap_or(unit);
                let is_long = stride / below >= SHORTEST_ASSUMED_ROW;
                let fits =
                    members.chunks(together).zip(rests.chunks(together)).all(|(members, rests)| {
                        let within = |index: usize, _: &Member| {
                            Extent::point(
                                &rests[index] - nearest_multiple(&rests[index], stride) * stride,
                            )
                        };
                        self.extent_over(members, within).is_some_and(|row| {
                            let room = &row.least - &row.most + (stride - 1);
                            if is_long {
                                self.is_plausible(&[room])
                            } else {
                                self.algebra.proves(&[], &room)
                            }
                        })
                    });
                strides.extend(fits.then_some(stride));
            }
        }
        strides.sort_by(|a, b| b.cmp(a));
        strides
    }

    /// Turns `[i + 1][-1]` into `[i][n - 1]`, and the like.
    fn carry(&mut self, members: &[Member], strides: &[Poly], subscripts: &mut [Vec<Poly>]) {
        for inner in (1..strides.len()).rev() {
            let Some(length) = strides[inner - 1].divide_exactly(&strides[inner]) else { continue };
            for (member, all) in members.iter().zip(&mut *subscripts) {
                let position = Extent::point(all[inner].clone());
                let Some(row) =
                    self.extent_over(std::slice::from_ref(member), |_, _| position.clone())
                else {
                    continue;
                };
                let mut fits = |carried: &i128| {
                    let shift = &length * *carried;
                    self.is_plausible(&[&row.least + &shift, &length - 1 - &row.most - &shift])
                };
                let carried = [0, 1, -1].into_iter().find(&mut fits).unwrap_or(0);
                all[inner] = &all[inner] + &length * carried;
                all[inner - 1] = &all[inner - 1] - carried;
            }
        }
    }

    /// Each stride with the span of its subscripts, unless the rows could not be apart.
    fn spans(
        &mut self,
        members: &[Member],
        strides: &[Poly],
        subscripts: &[Vec<Poly>],
        size: i128,
    ) -> Result<Vec<(Poly, Poly)>, Obstacle> {
        if let [only] = strides
            && only.as_constant().is_some()
        {
            return if only.offset() >= size {
                Ok(Vec::new())
            } else {
                Err(Obstacle::MixedElements)
            };
        }
        let mut spans = Vec::new();
        let mut row = Poly::from(size);
        for (dimension, stride) in strides.iter().enumerate().rev() {
            let range = self.extent_over(members, |index, _| {
                Extent::point(subscripts[index][dimension].clone())
            });
            let range = range.ok_or(Obstacle::UnboundedAccess)?;
            let span = range.most - range.least;
            if !span.is_zero()
                && !self.is_plausible(&[stride - &row])
                && !self.is_plausible(&[-stride - &row])
            {
                return Err(Obstacle::OverlappingRows);
            }
            row = row + stride * &span;
            spans.push((stride.clone(), span));
        }
        Ok(spans)
    }

    /// Whether all of `claims` can hold while the loops are long.
    pub(crate) fn is_plausible(&mut self, claims: &[Poly]) -> bool {
        let trips = self.trace.loops.values().map(|counted| &counted.last - &counted.first - 3);
        let long: Vec<Poly> =
            trips.filter(|room| room.degree() > 0 && !self.algebra.varies(room)).collect();
        let long = if self.algebra.is_empty(&long) { Vec::new() } else { long };
        !self.algebra.is_empty(&[&long, claims].concat())
    }
}

/// The subscript that leaves of each term of `offset` the least for the dimensions below `stride`.
fn nearest_multiple(offset: &Poly, stride: i128) -> Poly {
    let rounded = |factor: i128| factor.signum() * ((factor.abs() + (stride - 1) / 2) / stride);
    offset.terms().map(|(monomial, factor)| (monomial.clone(), rounded(factor))).collect()
}

/// The one type of each member's field and the end of the last, unless fields overlap.
fn field_types(members: &[Member], fields: &[i128]) -> Option<(Vec<Type>, i128)> {
    let mut types: BTreeMap<i128, Type> = BTreeMap::new();
    for (member, field) in members.iter().zip(fields) {
        let (own, known) =
            (member.reference.ty, types.entry(*field).or_insert(member.reference.ty));
        if own.bytes() != known.bytes() || (own == Type::Pointer) != (*known == Type::Pointer) {
            return None;
        }
        if own.is_floating() {
            *known = own;
        }
    }
    let end = types
        .iter()
        .try_fold(0, |end, (field, ty)| (*field >= end).then(|| field + i128::from(ty.bytes())))?;
    Some((fields.iter().map(|field| types[field]).collect(), end))
}
