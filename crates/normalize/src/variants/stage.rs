//! Copies the rows that a filter reads into the order in which it reads them.
//!
//! A filter over `a[y + u][(x + v) ^ 3]` works out an address for every tap. Once
//! `t[y][u][c] = a[y + u][c ^ 3]` has run for just those `u` and `c`, it reads `t[y][u][x + v]`.
//! One channel of interleaved pixels is likewise picked out once, and not for every tap.
//! Nothing writes `a`, so the copy may come before the loop over `x`.

use heddle_isl::{Context, Error};
use heddle_scop::{
    Access, Affine, LoopId, Operation, Scop, Statement, StatementId, Store, Subscript, ValueId,
    Values,
};

use super::{Hint, Variant};
use crate::analysis::{Prover, project};
use crate::graph::{self, Copier};
use crate::steps::domains::simplest;

/// `scop` with a copy for each read that gains from one; `None` if there is none.
pub fn stage(isl: &Context, scop: &Scop) -> Result<Option<Variant>, Error> {
    let (prover, mut staged, mut copies) = (&Prover::new(isl), scop.clone(), Vec::new());
    for id in scop.statement_ids() {
        let mut replacements = Vec::new();
        for (read, _) in scop[id].reads() {
            let Some(window) = Window::of(scop, &scop[id], read) else { continue };
            let Some(copy) = window.copy(prover, &mut staged, id, read)? else { continue };
            let counters = window.counters.iter().map(|&depth| Affine::counter(depth));
            let subscripts = counters.chain([window.position]).map(Subscript::Affine).collect();
            let element = Access { array: copy.stores[0].access.array, subscripts };
            let ty = scop[id].values[read].ty;
            replacements.push((read, graph::read(&mut staged[id].values, &element, ty)));
            copies.push((graph::loop_body(scop, id.0, window.depth).start, copy));
        }
        staged[id] = graph::rewrite(&staged, &staged[id], &replacements);
    }
    copies.sort_by_key(|(place, _)| *place);
    for (place, copy) in copies.into_iter().rev() {
        staged.statements.insert(place, copy);
    }
    let hint = Hint::Staged(staged.array_ids().skip(scop.arrays.len()).collect());
    Ok((staged.statements.len() > scop.statements.len()).then_some(Variant { scop: staged, hint }))
}

/// Whether `read` picks a field of the records along `dimension`: a constant one, or that channel
/// of an image's pixels which the statement also writes.
fn selects_field(statement: &Statement, read: &Access, dimension: usize) -> bool {
    let Some(last @ Subscript::Affine(field)) = read.subscripts.last() else { return false };
    let is_pixel = dimension > 0 && dimension + 2 == read.subscripts.len();
    field.as_constant().is_some()
        || is_pixel && statement.writes().all(|written| written.subscripts.last() == Some(last))
}

/// All that selects the element of a read.
struct Window {
    /// The sum of the counters that slide, such as `x + v`.
    position: Affine,
    /// That of the outermost of them.
    depth: usize,
    /// The loops around that one, and the other counters that the read uses.
    counters: Vec<usize>,
}

impl Window {
    /// `None` unless many instances share the element, and it takes computing to find or is a field
    /// of a record. Clamps and wraps have an interior, and by themselves need no copy.
    fn of(scop: &Scop, statement: &Statement, read: ValueId) -> Option<Self> {
        let values = &statement.values;
        let Operation::Read(access) = &values[read].operation else { return None };
        if values[read].when.is_some() || scop.is_written(access.array) {
            return None;
        }
        let (mut functions, mut sliding) = (Vec::new(), None);
        let is_sum = |position: &Affine| position.counters().count() > 1;
        for (dimension, subscript) in access.subscripts.iter().enumerate() {
            let is_field = selects_field(statement, access, dimension);
            let (value, interior) = match subscript {
                Subscript::Affine(position) | Subscript::Modulo(position, _) => {
                    functions.push(position);
                    sliding = (is_field && is_sum(position)).then_some(position).or(sliding);
                    continue;
                }
                Subscript::Computed { value, interior } => (*value, interior),
            };
            for part in values.closure(value) {
                match &values[part].operation {
                    Operation::Index(position) => {
                        functions.push(position);
                        let slides = (interior.is_none() || is_field) && is_sum(position);
                        sliding = slides.then_some(position).or(sliding);
                    }
                    Operation::Read(_) | Operation::Call { .. } => return None,
                    _ => {}
                }
            }
        }
        let depth = sliding?.counters().next()?;
        // A clamp may have negated it, and the copy should be read upwards.
        let position = sliding?.clone() * sliding?.slope(depth).signum();
        let mut window = Self { position, depth, counters: (0..depth).collect() };
        for function in functions {
            window.counters.extend(window.divide(function).1.counters());
        }
        window.counters.sort_unstable();
        window.counters.dedup();
        let is_apart = window.position.counters().all(|it| !window.counters.contains(&it));
        is_apart.then_some(window)
    }

    /// How often `function` holds the position, and the rest.
    fn divide(&self, function: &Affine) -> (i64, Affine) {
        let factor = function.slope(self.depth) / self.position.slope(self.depth);
        (factor, function.clone() - self.position.clone() * factor)
    }

    /// The statement that fills a new temporary with what `read` gives at each position.
    fn copy(
        &self,
        prover: &Prover,
        scop: &mut Scop,
        id: StatementId,
        read: ValueId,
    ) -> Result<Option<Statement>, Error> {
        let (statement, own) = (scop[id].clone(), scop[id].depth());
        let gap = self.position.clone() - Affine::counter(own);
        let both = [&statement.domain[..], &[gap.clone(), -gap]].concat();
        let dropped = (0..own).filter(|depth| !self.counters.contains(depth));
        let Some(image) = project(&both, dropped) else { return Ok(None) };
        let kept = [&self.counters[..], &[own]].concat();
        let image: Vec<Affine> = image.iter().map(|it| graph::renumbered(it, &kept)).collect();
        let Some(domain) = simplest(prover, &scop.context, &image)? else { return Ok(None) };

        // Functions that keep a dropped counter belong to nodes that the copy does not need.
        let moved = statement.values.map_affine(&|function| {
            let (factor, rest) = self.divide(function);
            graph::renumbered(&(Affine::counter(own) * factor + rest), &kept)
        });
        let mut values = Values::default();
        let value = Copier::new(&moved, &mut values, None).value(read);
        let source = graph::plain_read(&values, value).expect("it is a read").array;
        let access =
            graph::new_temporary(scop, (source, "staged"), values[value].ty, 0..kept.len());
        let mut loops = statement.loops[..self.depth].to_vec();
        for &model in self.counters[self.depth..].iter().chain([&self.depth]) {
            loops.push(LoopId(scop.loops.len()));
            scop.loops.push(scop[statement.loops[model]].clone());
        }
        let stores = vec![Store { access, value, when: None }];
        Ok(Some(Statement { loops, domain, values, stores, line: statement.line }))
    }
}
