//! The search for the file's statement, access and array that stand for each of the nest's.

use std::collections::{BTreeMap, BTreeSet};

use heddle_scop::{ArrayId, ParameterId, StatementId, Storage, Type};

use super::addresses::{Distance, Sampled, strides_of};
use super::frames::Frame;
use super::listing::{ListedAccess, Listing};
use crate::Origins;
use crate::names::typed_accesses;

/// A statement of the file, and one of its accesses.
pub type Place = (usize, usize);

/// One way to read a file.
#[derive(Clone, Default)]
pub struct Pairing {
    /// For each statement, the file's.
    pub statements: Vec<usize>,
    /// For each array that has an unchanged access, the file's array and where in it the model's starts.
    pub arrays: BTreeMap<ArrayId, (usize, Distance)>,
    pub edits: Vec<Edit>,
    used: BTreeSet<Place>,
}

/// An access of the file that replaces one of the nest.
#[derive(Clone, Copy)]
pub struct Edit {
    pub statement: StatementId,
    /// Among the statement's accesses.
    pub index: usize,
    pub place: Place,
}

pub struct Search<'a> {
    frame: &'a Frame<'a>,
    listing: &'a Listing<'a>,
    origins: &'a Origins,
    goals: Vec<Goal>,
    sampled: Vec<Vec<Sampled>>,
    /// The file's arrays that have the names of the nest's.
    namesakes: BTreeMap<ArrayId, usize>,
}

enum Goal {
    Statement(StatementId),
    Access(Wanted),
}

/// An access of the nest to memory.
struct Wanted {
    statement: StatementId,
    index: usize,
    array: ArrayId,
    ty: Type,
    writes: bool,
    sampled: Sampled,
}

impl<'a> Search<'a> {
    pub fn new(frame: &'a Frame, listing: &'a Listing, origins: &'a Origins) -> Self {
        let (scop, names) = (&frame.matched.scop, &frame.matched.names);
        let mut goals = Vec::new();
        for statement in scop.statement_ids() {
            let reads = scop[statement].reads().count();
            let accesses = typed_accesses(&scop[statement]).enumerate();
            let in_memory = accesses.filter(|(_, (access, _))| {
                !matches!(scop[access.array].storage, Storage::Temporary(_) | Storage::Effect)
            });
            let wanted = in_memory.map(|(index, (access, ty))| {
                let (array, writes) = (access.array, index >= reads);
                Wanted { statement, index, array, ty, writes, sampled: Sampled::of_model(access) }
            });
            // Writes come first, since they say most.
            let wanted: Vec<Goal> = wanted.map(Goal::Access).collect();
            goals.push(Goal::Statement(statement));
            goals.extend(wanted.into_iter().rev());
        }
        let parameter = |name: &String| {
            let ours = names.parameters.iter().find(|&&id| names.renamed[id].name == *name);
            let place = listing.parameters.iter().take_while(|&other| other != name).count();
            ours.copied().unwrap_or(ParameterId(scop.parameters.len() + place))
        };
        let sample = |access: &ListedAccess| {
            let parameters: Vec<_> = access.parameters.iter().map(parameter).collect();
            Sampled::of_file(access.subscripts.as_deref(), &parameters)
        };
        let sampled = listing.statements.iter().map(|it| it.accesses.iter().map(sample).collect());
        let namesake = |&id: &ArrayId| Some((id, listing.namesake(&frame.matched, id)?));
        let namesakes = names.arrays.keys().filter_map(namesake).collect();
        Self { frame, listing, origins, goals, sampled: sampled.collect(), namesakes }
    }

    /// All the pairings with so many edits, or the first with no edit. None if `steps` run out.
    pub fn pairings(&self, edits: usize, steps: &mut usize) -> Option<Vec<Pairing>> {
        let (scop, mut found) = (&self.frame.matched.scop, Vec::new());
        // Where the tools cut the nest up differently, a difference need not be an edit.
        let wanted = scop.statements.iter().map(|statement| statement.accesses().count() + 1);
        let is_cut_alike = scop.statements.len() == self.listing.statements.len()
            && wanted.sum::<usize>() == self.goals.len();
        if edits == 0 || is_cut_alike {
            self.extend(Pairing::default(), &self.goals, edits, steps, &mut found)?;
        }
        Some(found)
    }

    fn extend(
        &self,
        pairing: Pairing,
        goals: &[Goal],
        edits: usize,
        steps: &mut usize,
        found: &mut Vec<Pairing>,
    ) -> Option<()> {
        *steps = steps.checked_sub(1)?;
        let Some((goal, later)) = goals.split_first() else {
            let is_whole = pairing.edits.len() == edits && self.explains_the_rest(&pairing);
            found.extend(is_whole.then_some(pairing));
            return Some(());
        };
        let choices = match goal {
            Goal::Statement(id) => self.statement_choices(&pairing, *id, edits),
            Goal::Access(wanted) => self.access_choices(&pairing, wanted, edits),
        };
        for choice in choices {
            if edits > 0 || found.is_empty() {
                self.extend(choice, later, edits, steps, found)?;
            }
        }
        Some(())
    }

    /// Both tools keep the order of the text. Polly may make one statement of several.
    fn statement_choices(&self, pairing: &Pairing, id: StatementId, edits: usize) -> Vec<Pairing> {
        let previous = pairing.statements.last();
        let mut places = self.frame.candidates[id.0].clone();
        places.retain(|place| if edits > 0 { *place == id.0 } else { Some(place) >= previous });
        places.sort_by_key(|place| Some(place) == previous);
        let choose = |place| {
            let mut choice = pairing.clone();
            choice.statements.push(place);
            choice
        };
        places.into_iter().map(choose).collect()
    }

    fn access_choices(&self, pairing: &Pairing, wanted: &Wanted, edits: usize) -> Vec<Pairing> {
        let own = pairing.statements[wanted.statement.0];
        let depth = |statement: usize| self.listing.statements[statement].depth;
        // LLVM may have hoisted a read out of the inner loops.
        let is_near = |(statement, _): Place| {
            statement == own || (edits == 0 && !wanted.writes && depth(statement) < depth(own))
        };
        let mut choices: Vec<Pairing> = Vec::new();
        for place in self.places().filter(|&place| is_near(place)) {
            if self.listed(place).writes != wanted.writes
                || (edits > 0 && pairing.used.contains(&place))
            {
                continue;
            }
            let mut choice = pairing.clone();
            choice.used.insert(place);
            if let Some(binding) = self.binding(pairing, wanted, place) {
                let mut unchanged = choice.clone();
                unchanged.arrays.insert(wanted.array, binding);
                choices.push(unchanged);
            }
            if pairing.edits.len() < edits {
                choice.edits.push(Edit { statement: wanted.statement, index: wanted.index, place });
                choices.push(choice);
            }
        }
        choices
    }

    /// What the array of `wanted` must be in the file, if the access at `place` is to equal it.
    fn binding(
        &self,
        pairing: &Pairing,
        wanted: &Wanted,
        place: Place,
    ) -> Option<(usize, Distance)> {
        let (listed, matched) = (self.listed(place), &self.frame.matched);
        let origin = self.origins.of(wanted.array);
        let is_named_otherwise = match self.namesakes.get(&wanted.array) {
            Some(&own) => own != listed.array,
            None => self.namesakes.values().any(|&other| other == listed.array),
        };
        let is_taken = pairing.arrays.iter().any(|(&other, (theirs, _))| {
            // The model may make two arrays of the parts of one.
            let starts_alike = origin.is_some() && origin == self.origins.of(other);
            other != wanted.array && *theirs == listed.array && starts_alike
        });
        if is_taken || is_named_otherwise {
            return None;
        }
        let (ours, theirs) =
            (strides_of(&matched.scop[wanted.array]), &self.sampled[place.0][place.1]);
        let known = pairing.arrays.get(&wanted.array);
        let mut exact = vec![0; ours.iter().filter(|stride| stride.is_none()).count()];
        exact.push(origin.unwrap_or(0));
        let distance = if wanted.sampled.is_unknown() && theirs.is_unknown() {
            known.map_or(exact.clone(), |(_, distance)| distance.clone())
        } else {
            let strides = self.listing.strides(listed, &ours, wanted.ty);
            theirs.distance(&strides, &wanted.sampled, &ours)?
        };
        let binding = (listed.array, distance);
        let fits =
            (origin.is_none() || binding.1 == exact) && known.is_none_or(|it| *it == binding);
        fits.then_some(binding)
    }

    /// Whether each access of the file that stands for none of the nest's can be done without.
    fn explains_the_rest(&self, pairing: &Pairing) -> bool {
        let is_repeated = |place: Place| {
            self.goals.iter().any(|goal| match goal {
                Goal::Access(wanted) => self.binding(pairing, wanted, place).is_some(),
                Goal::Statement(_) => false,
            })
        };
        self.places().filter(|place| !pairing.used.contains(place)).all(|place| {
            let listed = self.listed(place);
            if pairing.edits.is_empty() {
                self.listing.is_scalar(listed) || is_repeated(place)
            } else {
                self.listing.is_scalar(listed) && listed.rank > 0
            }
        })
    }

    fn places(&self) -> impl Iterator<Item = Place> {
        let counts = self.sampled.iter().map(Vec::len).enumerate();
        counts.flat_map(|(statement, count)| (0..count).map(move |access| (statement, access)))
    }

    fn listed(&self, (statement, access): Place) -> &ListedAccess {
        &self.listing.statements[statement].accesses[access]
    }
}
