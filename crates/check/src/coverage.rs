//! The leaves of each statement run all of its instances, and none twice.

use heddle_isl::{Context, Error};
use heddle_plan::Leaf;
use heddle_scop::{Polyhedron, Scop};

use crate::Illegal;
use crate::time::Timed;

pub(crate) fn check(isl: &Context, scop: &Scop, leaves: &[Leaf<'_>]) -> Result<(), Illegal> {
    for id in scop.statement_ids() {
        let own = leaves.iter().filter(|leaf| leaf.statement == id);
        let own: Vec<Timed<'_>> = own.enumerate().map(|(n, leaf)| Timed::new(leaf, 0, n)).collect();
        let all = scop.instances(id);
        let mut missed = vec![all.clone()];
        let mut repeated = Vec::new();
        for (index, leaf) in own.iter().enumerate() {
            missed = inhabited(isl, missed.iter().flat_map(|set| leaf.refused(set)))?;
            for earlier in &own[..index] {
                let both = earlier.admitted(&all).into_iter().flat_map(|set| leaf.admitted(&set));
                repeated.extend(inhabited(isl, both)?);
            }
        }
        if !inhabited(isl, missed)?.is_empty() || !repeated.is_empty() {
            return Err(Illegal::Coverage(scop.printer(&scop[id]).statement(&scop[id])));
        }
    }
    Ok(())
}

pub(crate) fn inhabited(
    isl: &Context,
    sets: impl IntoIterator<Item = Polyhedron>,
) -> Result<Vec<Polyhedron>, Error> {
    let keep = |set: Polyhedron| set.is_empty(isl).map(|empty| (!empty).then_some(set)).transpose();
    sets.into_iter().filter_map(keep).collect()
}
