//! Gives each iteration of a loop its own copy of a scratch array in memory.
//!
//! If every read of the array in the loop sees a write of the same iteration, a temporary with
//! the outer counters as leading subscripts gives the reads the same values. The real array gets
//! each element at the end of the last iteration that writes it, before anything else can look.

use std::ops::Range;

use heddle_isl::{Context, Error};
use heddle_scop::{
    Access, Affine, Array, ArrayId, Loop, LoopId, Polyhedron, Scop, Statement, StatementId,
    Storage, Store, Subscript, Type, Values,
};

use crate::analysis::{Prover, project};
use crate::graph;
use crate::steps::domains::simplest;

/// Past this many statements that write back, the copy is not worth planning.
const MOST_COPIES: usize = 4;

/// `scop` with its scratch arrays expanded into temporaries; `None` if it has none.
pub fn privatize(isl: &Context, scop: &Scop) -> Result<Option<Scop>, Error> {
    let prover = &Prover::new(isl);
    let mut variant = scop.clone();
    for array in scop.array_ids().filter(|&array| scop.is_written(array)) {
        if matches!(scop[array].storage, Storage::Flat(_))
            && let Some(scratch) = Scratch::find(prover, &variant, array)?
            && let Some(last_writes) = scratch.last_writes(prover, &variant)?
        {
            scratch.expand(&mut variant, last_writes);
        }
    }
    Ok((variant.arrays.len() > scop.arrays.len()).then_some(variant))
}

/// An array that is private to the iterations of a loop.
struct Scratch {
    array: ArrayId,
    ty: Type,
    /// The loop's statements.
    body: Range<usize>,
    /// The loop, after those around it.
    loops: Vec<LoopId>,
}

impl Scratch {
    /// Takes the deepest loop that has a covered read, and that uses the same elements again.
    fn find(prover: &Prover, scop: &Scop, array: ArrayId) -> Result<Option<Self>, Error> {
        let touches = |access: &&Access| access.array == array;
        for reader in scop.statements.iter().filter(|s| s.reads().any(|read| read.1.array == array))
        {
            for depth in (1..=reader.depth()).rev() {
                let is_inside = |s: &Statement| s.shared_depth(reader) >= depth;
                let start = scop.statements.iter().position(is_inside).unwrap_or(0);
                let body = start..start + scop.statements.iter().filter(|s| is_inside(s)).count();
                let statements = &scop.statements[body.clone()];
                let mut accesses = statements.iter().flat_map(Statement::accesses).filter(touches);
                let is_reused =
                    accesses.all(|access| graph::counters_in(access).all(|d| d != depth - 1));
                let mut types = statements.iter().flat_map(|s| {
                    let stores = s.stores.iter().filter(|store| store.access.array == array);
                    stores.map(|store| store.when.is_none().then_some(s.values[store.value].ty))
                });
                let Some(Some(ty)) = types.next() else { continue };
                let scratch = Self { array, ty, body, loops: reader.loops[..depth].to_vec() };
                if is_reused
                    && types.all(|other| other == Some(ty))
                    && scratch.is_covered(prover, scop)?
                {
                    return Ok(Some(scratch));
                }
            }
        }
        Ok(None)
    }

    fn is_covered(&self, prover: &Prover, scop: &Scop) -> Result<bool, Error> {
        for id in self.body.clone().map(StatementId) {
            for (_, access) in scop[id].reads().filter(|read| read.1.array == self.array) {
                let Some(sources) = prover.sources(scop, id, access)? else { return Ok(false) };
                let mut ties = sources.iter().map(|source| source.writer.as_ref().map(|w| w.tied));
                if !ties.all(|tied| tied >= Some(self.loops.len())) {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Disjoint domains, over the loops' counters and then one a subscript, of the elements that an
    /// iteration writes and that no later one overwrites before a statement outside uses the array.
    fn last_writes(&self, prover: &Prover, scop: &Scop) -> Result<Option<Vec<Vec<Affine>>>, Error> {
        let depth = self.loops.len();
        let Some(written) = self.written(prover, scop) else { return Ok(None) };
        let context = Polyhedron::new(scop.context.iter().cloned());
        let mut regions: Vec<Polyhedron> = Vec::new();
        for elements in &written {
            regions = prover.subtract(&regions, elements)?;
            regions.push(context.and(elements.clone()));
        }
        let outsiders = scop.statements.iter().enumerate().filter(|(index, statement)| {
            !self.body.contains(index)
                && statement.accesses().any(|access| access.array == self.array)
        });
        let shared =
            outsiders.map(|(_, s)| s.shared_depth(&scop.statements[self.body.start])).max();
        for carrier in shared.unwrap_or(0)..depth {
            for elements in &written {
                let later: Vec<usize> = (carrier..depth).map(|_| prover.unknown()).collect();
                let rename = |d: usize| {
                    Affine::counter(if (carrier..depth).contains(&d) {
                        later[d - carrier]
                    } else {
                        d
                    })
                };
                let mut again: Vec<Affine> =
                    elements.iter().map(|c| c.map_counters(rename)).collect();
                again.push(Affine::counter(later[0]) - Affine::counter(carrier) - 1);
                let Some(overwritten) = project(&again, later.into_iter()) else { return Ok(None) };
                regions = prover.subtract(&regions, &overwritten)?;
                if regions.len() > MOST_COPIES * MOST_COPIES {
                    return Ok(None);
                }
            }
        }
        let mut domains = Vec::new();
        for region in &regions {
            domains.extend(simplest(prover, &scop.context, region.constraints())?);
        }
        Ok((domains.len() <= MOST_COPIES).then_some(domains))
    }

    /// For each store, the elements that it writes in an iteration.
    fn written(&self, prover: &Prover, scop: &Scop) -> Option<Vec<Vec<Affine>>> {
        let outer: Vec<Affine> = (0..self.loops.len()).map(Affine::counter).collect();
        let mut all = Vec::new();
        for id in self.body.clone().map(StatementId) {
            for access in scop[id].writes().filter(|access| access.array == self.array) {
                if !access.subscripts.iter().all(|s| matches!(s, Subscript::Affine(_))) {
                    return None;
                }
                let point = prover.any_instance(scop, id, &outer);
                let element = self.element(self.array, access.subscripts.len(), outer.len());
                let writes = [point.domain(scop), prover.overlap(&point.element(access), &element)];
                let inner = point.counters[outer.len()..].iter().flat_map(Affine::counters);
                all.push(project(&writes.concat(), inner)?);
            }
        }
        // Earlier stores usually cover the later ones, and so should be subtracted last.
        all.reverse();
        Some(all)
    }

    /// The element of `array` whose subscripts are the counters from `first` to the end of a
    /// copy's loops, where the real array has `rank` dimensions.
    fn element(&self, array: ArrayId, rank: usize, first: usize) -> Access {
        let counters = (first..self.loops.len() + rank).map(Affine::counter);
        Access { array, subscripts: counters.map(Subscript::Affine).collect() }
    }

    fn expand(&self, scop: &mut Scop, last_writes: Vec<Vec<Affine>>) {
        let (depth, rank) = (self.loops.len(), scop[self.array].strides.len());
        let private = ArrayId(scop.arrays.len());
        let name = format!("{}.private", scop[self.array].name);
        scop.arrays.push(Array { name, storage: Storage::Temporary(self.ty), strides: Vec::new() });
        for statement in &mut scop.statements[self.body.clone()] {
            *statement = graph::map_accesses(statement, |access| {
                if access.array != self.array {
                    return access.clone();
                }
                let mut element = self.element(private, 0, 0);
                element.subscripts.extend(access.subscripts.iter().cloned());
                element
            });
        }
        let line = scop[self.loops[depth - 1]].line;
        for domain in last_writes {
            let mut loops = self.loops.clone();
            for dimension in 0..rank {
                loops.push(LoopId(scop.loops.len()));
                scop.loops.push(Loop { name: format!("e{dimension}"), line });
            }
            let mut values = Values::default();
            let value = graph::read(&mut values, &self.element(private, rank, 0), self.ty);
            let stores =
                vec![Store { access: self.element(self.array, rank, depth), value, when: None }];
            scop.statements
                .insert(self.body.end, Statement { loops, domain, values, stores, line });
        }
    }
}
