//! The second stage: directions along which no dependence of a group runs backwards. Loops along
//! such directions can be tiled and put in any order.

use std::collections::BTreeMap;

use heddle_isl::{Error, Extreme};
use heddle_scop::{Affine, StatementId, Subscript};

use super::align::{forward_rows, spatial_rows};
use crate::Rows;
use crate::part::Part;

/// The furthest that a dependence may reach back, and so the steepest skew.
const MOST_SKEW: i64 = 8;

/// The outer loops of the heaviest statement, as far as they can be tiled together.
pub(super) struct Band {
    /// Outermost first, each with the heaviest statement's counter.
    pub directions: Vec<(usize, Rows)>,
    /// Whether the first repeats a sweep along all the others, which are skewed against it.
    pub starts_with_time: bool,
}

impl Band {
    pub fn of(part: &Part<'_>) -> Result<Self, Error> {
        let leader = part.heaviest();
        let (free, mut directions) = (&part.free[&leader], Vec::new());
        let time = free.first().copied().filter(|_| repeats_sweeps(part, leader));
        for &depth in free {
            let rows = match time {
                Some(time) if time == depth => Some(part.same_rows(&Affine::counter(time))),
                Some(_) => direction(part, leader, depth, time)?,
                None => forward_rows(part, leader, depth)?,
            };
            let Some(rows) = rows else { break };
            directions.push((depth, rows));
        }
        Ok(Self { directions, starts_with_time: time.is_some() })
    }
}

/// Whether the outermost free loop holds the whole part, and writes the same elements each time.
fn repeats_sweeps(part: &Part<'_>, leader: StatementId) -> bool {
    let [time, ref space @ ..] = part.free[&leader][..] else { return false };
    let (statement, profile) = (part.statement(leader), part.problem.profile(leader));
    let stays =
        |it: &Subscript| matches!(it, Subscript::Modulo(..)) || !profile.selects(it).has(time);
    let sweeps = statement.writes().all(|write| {
        write.subscripts.iter().all(stays) && space.iter().all(|&it| profile.moves(write).has(it))
    });
    sweeps && !space.is_empty() && part.runs().len() == 1
}

/// Rows that follow `leader`'s counter at `depth` through memory, plus a shift for each statement
/// and the least multiple of `time` that make every dependence run forwards.
///
/// `u[t][i] = f(u[t-1][i+1])` runs forwards along `i + t`.
pub(super) fn direction(
    part: &Part<'_>,
    leader: StatementId,
    depth: usize,
    time: Option<usize>,
) -> Result<Option<Rows>, Error> {
    let Some(rows) = spatial_rows(part, leader, depth)? else { return Ok(None) };
    // (source, sink, crosses a time step) -> the furthest that a dependence reaches back.
    let mut reach: BTreeMap<(StatementId, StatementId, bool), i64> = BTreeMap::new();
    for edge in &part.edges {
        let dependence = edge.dependence;
        let back = match part.problem.minimum(&edge.pairs, edge.distance(&rows))? {
            Extreme::Empty => continue,
            Extreme::Value(least) if least >= -MOST_SKEW => -least,
            _ => return Ok(None),
        };
        let mut note = |key, back: i64| {
            let known = reach.entry(key).or_insert(back);
            *known = back.max(*known);
        };
        note(
            (dependence.source, dependence.sink, time.is_some() && dependence.carrier == time),
            back,
        );
        // A temporary folds into registers only if its statements are shifted alike.
        if back == 0 && part.problem.scop[dependence.sink_access.array].is_temporary() {
            note((dependence.sink, dependence.source, false), 0);
        }
    }
    let steps = time.map_or(Affine::constant(0), Affine::counter);
    Ok((0..=MOST_SKEW).find_map(|skew| {
        let shifts = least_shifts(part, &reach, skew)?;
        let row = |id| rows[&id].clone() + steps.clone() * skew + shifts[&id];
        Some(part.statements().map(|id| (id, row(id))).collect())
    }))
}

/// Longest paths by Bellman and Ford; `None` if a cycle needs more skew.
fn least_shifts(
    part: &Part<'_>,
    reach: &BTreeMap<(StatementId, StatementId, bool), i64>,
    skew: i64,
) -> Option<BTreeMap<StatementId, i64>> {
    let mut shifts: BTreeMap<StatementId, i64> = part.statements().map(|id| (id, 0)).collect();
    for _ in 0..=shifts.len() {
        let mut settled = true;
        for (&(source, sink, crosses), back) in reach {
            let needed = shifts[&source] + back - if crosses { skew } else { 0 };
            if shifts[&sink] < needed {
                shifts.insert(sink, needed);
                settled = false;
            }
        }
        if settled {
            return Some(shifts);
        }
    }
    None
}
