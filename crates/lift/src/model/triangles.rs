//! Packed triangles, in which each row starts where the one before it ends.
//!
//! The start of row `i` is quadratic in `i`. The guard writes the starts into a table, and the
//! model has an ordinary table of rows. Rows share no element if each access lies between the start
//! of its own row and that of the next, which is an affine claim.

use heddle_scop::{Storage, Stride, Type};

use super::Modeler;
use super::arrays::{Base, Footprint, Member};
use crate::algebra::{Extent, Poly, Symbol};
use crate::walk::at_point;
use crate::{Operand, Rejection};

/// The accesses to one packed triangle.
pub(super) struct Triangle {
    base: Symbol,
    /// Each with its row as the selector, and its distance from `start` of that row as the offset.
    members: Vec<Member>,
    /// The offset of the row `row`, less the parts that the subscripts have.
    start: Poly,
    row: Symbol,
}

impl Modeler<'_, '_> {
    /// `members` as a triangle, if all are in rows that grow or shrink by the same amount.
    pub(super) fn triangle(&mut self, base: &Base, members: &[Member]) -> Option<Triangle> {
        let &Base::Flat(base) = base else { return None };
        let rows = members.iter().map(|member| self.algebra.squared_counter(&member.offset));
        let rows: Vec<Symbol> = rows.collect::<Option<_>>()?;
        // A diagonal would not show how much of its offset is the column.
        let counters = |index: &usize| {
            let leaves = self.algebra.leaves(&members[*index].offset).into_iter();
            leaves.filter(|&leaf| self.algebra.is_counter(leaf)).count()
        };
        let model = (0..members.len()).max_by_key(counters)?;
        let (row, offset) = (rows[model], &members[model].offset);
        let start = offset.filter(|monomial, _| {
            self.algebra.leaves(&Poly::term(monomial.clone(), 1)).contains(&row)
        });
        let mut members = members.to_vec();
        for (member, own) in members.iter_mut().zip(rows) {
            member.selector = own.into();
            member.offset = &member.offset - self.algebra.substitute(&start, row, &own.into());
        }
        let is_affine = members.iter().all(|member| self.is_index(&member.offset));
        is_affine.then_some(Triangle { base, members, start, row })
    }

    pub(super) fn declare_triangle(
        &mut self,
        triangle: Triangle,
        whole: Vec<Member>,
    ) -> Result<Footprint, Rejection> {
        let Triangle { base, ref members, ref start, row } = triangle;
        let is_written = members.iter().any(|member| member.reference.writes);
        let shape = self.shape(members, is_written)?;
        let rows = self.extent_over(members, |_, member| Extent::point(member.selector.clone()));
        let Extent { least, most } = rows.expect("counters have bounds");
        let [first, second, third] =
            [0, 1, 2].map(|later| self.algebra.substitute(start, row, &(&least + later)));
        let table = Operand::Rows {
            growth: &third - &second * 2 + &first,
            step: second - &first,
            first: first + base + &shape.origin,
            count: most - &least + 1,
        };
        if is_written {
            self.keep_rows_apart(&triangle);
        }
        let mut footprint = self.declare(Base::Flat(base), members.clone(), shape)?;
        let index = self.model.scop.arrays.len() - 1;
        let name = format!("{}_rows", self.model.scop.arrays[index].name);
        let table = self.model.input(table, Type::Pointer, || name);
        let array = &mut self.model.scop.arrays[index];
        array.storage = Storage::Rows(table);
        array.strides.insert(0, Stride::Constant(Type::Pointer.bytes()));
        for member in members {
            let element = self.elements.as_mut().and_then(|all| all.get_mut(&member.id));
            element.expect("it is declared").subscripts.insert(0, &member.selector - &least);
        }
        footprint.bytes = self.bytes_of(&whole);
        Ok(Footprint { members: whole, ..footprint })
    }

    fn keep_rows_apart(&mut self, triangle: &Triangle) {
        let columns =
            triangle.members.iter().filter_map(|member| self.first_column(triangle, member));
        let columns: Vec<Poly> = columns.collect();
        let columns = columns.into_iter().chain([Poly::default()]);
        let choices: Vec<_> = columns.map(|column| self.claims(triangle, &column)).collect();
        let proved = choices.iter().max_by_key(|claims| {
            let proved = claims.iter().filter(|(claim, member)| {
                let known = self.trace.known_at(self.algebra, &member.reference.place);
                self.algebra.proves(&known, claim)
            });
            proved.count()
        });
        for (claim, member) in proved.expect("zero is a choice") {
            self.assume_at_least_zero(claim, &member.reference.place);
        }
    }

    /// The offset of `member` where all its loops but that of its row start.
    fn first_column(&mut self, triangle: &Triangle, member: &Member) -> Option<Poly> {
        let own = member.selector.as_symbol()?;
        let others = member.reference.place.loops.iter().rev().filter(|&&counter| counter != own);
        let starts: Vec<_> = others.map(|&it| (it, self.trace.loops[&it].first.clone())).collect();
        let column = at_point(self.algebra, &member.offset, &starts);
        Some(self.algebra.substitute(&column, own, &triangle.row.into()))
            .filter(|column| self.is_index(column))
    }

    /// That each access lies within its row, if rows start at `column`.
    fn claims<'t>(&mut self, triangle: &'t Triangle, column: &Poly) -> Vec<(Poly, &'t Member)> {
        let Triangle { start, row, .. } = triangle;
        let mut claims = Vec::new();
        for member in &triangle.members {
            let mut in_row =
                |poly, later| self.algebra.substitute(poly, *row, &(&member.selector + later));
            let length = in_row(start, 1) - in_row(start, 0);
            let (own, next) = (in_row(column, 0), length + in_row(column, 1));
            let end = &member.offset + i128::from(member.reference.ty.bytes());
            claims.extend([(&member.offset - own, member), (next - end, member)]);
        }
        claims
    }
}
