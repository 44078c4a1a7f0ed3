//! The last write before a read, as an affine function on each of a few regions.
//!
//! Writers are taken from the nearest to the farthest: earlier in this iteration, in an earlier
//! iteration of the innermost loop, before that loop, and so on outwards. A conditional store
//! counts as a write, of the old value where its condition fails.

use std::collections::{BTreeMap, HashMap};

use heddle_isl::Error;
use heddle_scop::{Access, Affine, ArrayId, LoopId, Polyhedron, Scop, StatementId, Subscript};

use super::{FIRST_UNKNOWN, Point, Prover, orders, project, tightened};
use crate::graph::{self, all_stores};

/// Past this many regions for one read, the question is left open.
const MOST_REGIONS: usize = 24;

/// Some instances of a read, and the write that they see.
#[derive(Clone, Debug)]
pub struct Source {
    /// Over the reader's counters, and unknowns that those determine.
    pub region: Polyhedron,
    /// `None` where nothing in the nest has written the element.
    pub writer: Option<Writer>,
}

#[derive(Clone, Debug)]
pub struct Writer {
    pub point: Point,
    /// Which of the statement's stores.
    pub store: usize,
    /// The number of outer loops that are in the same iteration at the write and at the read.
    pub tied: usize,
}

/// All that an answer depends on: the reader and then each writer, with its place in the text
/// relative to the reader and whether it shares the previous writer's statement.
type Question = Vec<(Vec<LoopId>, Vec<Affine>, Vec<Subscript>, bool, bool)>;

/// Each answer comes with the stores as they were numbered then.
pub type Memo = HashMap<Question, (Vec<(StatementId, usize)>, Option<Vec<Source>>)>;

impl Source {
    /// The same facts about the reader's instance `at`, with unknowns of their own.
    pub fn at(&self, prover: &Prover, at: &Point) -> Source {
        let mut renamed = BTreeMap::new();
        let mut translate = |function: &Affine| {
            function.map_counters(|counter| match counter {
                ..FIRST_UNKNOWN => at.counters[counter].clone(),
                _ => Affine::counter(*renamed.entry(counter).or_insert_with(|| prover.unknown())),
            })
        };
        let region = Polyhedron::new(self.region.constraints().iter().map(&mut translate));
        let mut writer = self.writer.clone();
        for counter in writer.iter_mut().flat_map(|writer| &mut writer.point.counters) {
            *counter = translate(counter);
        }
        Source { region, writer }
    }
}

impl Prover<'_> {
    /// Regions that make up the domain of `reader`, each with the last write to `access` before
    /// it. `None` if that is not affine, or too intricate.
    pub fn sources(
        &self,
        scop: &Scop,
        reader: StatementId,
        access: &Access,
    ) -> Result<Option<Vec<Source>>, Error> {
        let stores = all_stores(scop).filter(|(.., store)| store.access.array == access.array);
        let stores: Vec<(StatementId, usize)> = stores.map(|(id, index, _)| (id, index)).collect();
        let describe = |id: StatementId, access: &Access, follows: bool| {
            let (loops, domain) = (scop[id].loops.clone(), scop[id].domain.clone());
            (loops, domain, access.subscripts.clone(), id < reader, follows)
        };
        let writers = stores.iter().enumerate().map(|(rank, &(id, index))| {
            describe(id, &scop[id].stores[index].access, rank > 0 && stores[rank - 1].0 == id)
        });
        let question: Question =
            [describe(reader, access, false)].into_iter().chain(writers).collect();
        if let Some((numbering, mut answer)) = self.flows.borrow().get(&question).cloned() {
            for writer in answer.iter_mut().flatten().filter_map(|source| source.writer.as_mut()) {
                let store = (writer.point.statement, writer.store);
                let rank = numbering.partition_point(|known| *known < store);
                (writer.point.statement, writer.store) = stores[rank];
            }
            return Ok(answer);
        }
        let answer = self.search(scop, reader, access, &stores)?;
        self.flows.borrow_mut().insert(question, (stores, answer.clone()));
        Ok(answer)
    }

    /// As [`Prover::sources`] for a scalar temporary, but where that has no answer, a store that
    /// certainly precedes the read stands in. The last write is that store or a later one.
    pub fn earliest_sources(
        &self,
        scop: &Scop,
        reader: StatementId,
        temporary: ArrayId,
    ) -> Result<Option<Vec<Source>>, Error> {
        if let Some(sources) = self.sources(scop, reader, &graph::scalar(temporary))? {
            return Ok(Some(sources));
        }
        let region = scop.instances(reader);
        for id in (0..reader.0).rev().map(StatementId) {
            let tied = scop[id].depth();
            if let Some(store) = scop[id].writes().position(|access| access.array == temporary)
                && scop[id].shared_depth(&scop[reader]) == tied
                && self.implies_all(&region, &scop[id].domain)?
            {
                let writer = Some(Writer { point: Point::own(scop, id), store, tied });
                return Ok(Some(vec![Source { region, writer }]));
            }
        }
        Ok(None)
    }

    fn search(
        &self,
        scop: &Scop,
        reader: StatementId,
        access: &Access,
        stores: &[(StatementId, usize)],
    ) -> Result<Option<Vec<Source>>, Error> {
        let own = Point::own(scop, reader);
        let mut sources = vec![Source { region: scop.instances(reader), writer: None }];
        for (tied, carried) in (0..=own.counters.len()).rev().flat_map(|t| [(t, true), (t, false)])
        {
            for &(statement, store) in stores.iter().rev() {
                let shared = scop[statement].shared_depth(&scop[reader]);
                if !if carried { shared > tied } else { shared == tied && statement < reader } {
                    continue;
                }
                let point = self.any_instance(scop, statement, &own.counters[..tied]);
                let written = point.element(&scop[statement].stores[store].access);
                let mut constraints = [point.domain(scop), self.overlap(access, &written)].concat();
                if carried {
                    constraints.push(own.counters[tied].clone() - point.counters[tied].clone() - 1);
                }
                let mut subscripts = access.subscripts.iter().chain(&written.subscripts);
                let is_exact =
                    subscripts.all(|subscript| matches!(subscript, Subscript::Affine(_)));
                let rival = Rival { writer: Writer { point, store, tied }, constraints, is_exact };
                let mut next = Vec::new();
                for source in sources {
                    let Some(parts) = self.contest(scop, source, &rival)? else { return Ok(None) };
                    next.extend(parts);
                }
                if next.len() > MOST_REGIONS {
                    return Ok(None);
                }
                sources = next;
            }
        }
        Ok(Some(sources))
    }

    /// Divides `source` by whether `rival` writes later than the writer known so far.
    fn contest(
        &self,
        scop: &Scop,
        source: Source,
        rival: &Rival,
    ) -> Result<Option<Vec<Source>>, Error> {
        let wins = match &source.writer {
            Some(known) if known.tied > rival.writer.tied => Vec::new(),
            Some(known) => orders(scop, &known.point, &rival.writer.point, false),
            None => vec![Vec::new()],
        };
        let mut may_win = false;
        for case in wins {
            let constraints = rival.constraints.iter().cloned().chain(case);
            may_win = may_win || !self.is_empty(&source.region.and(constraints))?;
        }
        if !may_win {
            return Ok(Some(vec![source]));
        }
        let Some(lasts) = self.last_instances(&source.region, rival)? else { return Ok(None) };
        let mut parts = Vec::new();
        for last in lasts {
            let (Some(known), Some(new)) = (&source.writer, &last.writer) else {
                parts.push(Source { writer: last.writer.or(source.writer.clone()), ..last });
                continue;
            };
            for (earlier, later, or_same) in [(known, new, false), (new, known, true)] {
                for case in orders(scop, &earlier.point, &later.point, or_same) {
                    let region = last.region.and(case);
                    if !self.is_empty(&region)? {
                        parts.push(Source { region, writer: Some(later.clone()) });
                    }
                }
            }
        }
        Ok(Some(parts))
    }

    /// Divides `region` by the last instance of `rival`: each counter in turn takes the greatest
    /// value that leaves room for the inner ones.
    fn last_instances(
        &self,
        region: &Polyhedron,
        rival: &Rival,
    ) -> Result<Option<Vec<Source>>, Error> {
        let Writer { point, tied, .. } = &rival.writer;
        let unknowns: Vec<usize> =
            point.counters[*tied..].iter().flat_map(Affine::counters).collect();
        let shadow = |kept: usize| project(&rival.constraints, unknowns[kept..].iter().copied());
        let Some(exists) = shadow(0).filter(|_| rival.is_exact) else { return Ok(None) };
        let (inside, outside) = self.divide(region, &exists)?;
        let mut parts: Vec<(Polyhedron, Vec<Affine>)> =
            inside.into_iter().map(|r| (r, vec![])).collect();
        for (level, &unknown) in unknowns.iter().enumerate() {
            let Some(bounds) = shadow(level + 1) else { return Ok(None) };
            let mut next = Vec::new();
            for (region, chosen) in parts {
                let choose = |counter| match unknowns[..level].iter().position(|&u| u == counter) {
                    Some(outer) => chosen[outer].clone(),
                    None => Affine::counter(counter),
                };
                let uppers = bounds.iter().filter(|bound| bound.slope(unknown) < 0);
                let uppers: Vec<Affine> =
                    uppers.map(|b| tightened(&b.map_counters(choose))).collect();
                for (region, greatest) in self.greatest(region, &uppers, unknown)? {
                    next.push((region, [&chosen[..], &[greatest]].concat()));
                }
            }
            parts = next;
        }
        let written = parts.into_iter().map(|(region, chosen)| {
            let point = Point { counters: [&point.counters[..*tied], &chosen].concat(), ..*point };
            Source { region, writer: Some(Writer { point, ..rival.writer }) }
        });
        let unwritten = outside.into_iter().map(|region| Source { region, writer: None });
        Ok(Some(written.chain(unwritten).collect()))
    }

    /// Divides `region` by the greatest value that `uppers` allow the counter `unknown`.
    fn greatest(
        &self,
        region: Polyhedron,
        uppers: &[Affine],
        unknown: usize,
    ) -> Result<Vec<(Polyhedron, Affine)>, Error> {
        let at = |bound: &Affine, value: &Affine| {
            bound.clone() + (value.clone() - Affine::counter(unknown)) * bound.slope(unknown)
        };
        // Bounds with a unit factor go first: they need no unknown, and usually settle it.
        let mut uppers = uppers.to_vec();
        uppers.sort_by_key(|bound| {
            (-bound.slope(unknown), std::cmp::Reverse(bound.counters().count()))
        });
        let (mut open, mut parts) = (vec![region], Vec::new());
        for (index, bound) in uppers.iter().enumerate() {
            let (value, definition) = if bound.slope(unknown) == -1 {
                (bound.clone() + Affine::counter(unknown), Vec::new())
            } else {
                let floor = Affine::counter(self.unknown());
                let definition =
                    vec![at(bound, &floor), at(bound, &(floor.clone() + 1)).negated_constraint()];
                (floor, definition)
            };
            let allowed: Vec<Affine> =
                uppers[index + 1..].iter().map(|other| at(other, &value)).collect();
            for region in std::mem::take(&mut open) {
                let (inside, outside) = self.divide(&region.and(definition.clone()), &allowed)?;
                parts.extend(inside.map(|region| (region, value.clone())));
                open.extend(outside);
            }
        }
        Ok(parts)
    }
}

/// The instances of one store that may be the last write.
struct Rival {
    /// Its inner counters are unknowns.
    writer: Writer,
    /// It runs, writes the element and precedes the read.
    constraints: Vec<Affine>,
    /// Whether the constraints also suffice for that.
    is_exact: bool,
}
