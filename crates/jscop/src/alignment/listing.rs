//! A file's statements, accesses and arrays, read without regard to any nest.

use heddle_isl::{Context, Floor, Relation};
use heddle_scop::{ArrayId, Subscript, Type};
use itertools::Itertools;

use super::field;
use crate::document::{ArrayEntry, StatementEntry, parse_relation, parse_set};
use crate::import::{Matched, element_type};
use crate::{At, Document, Problem, Refusal};

pub struct Listing<'a> {
    pub parameters: Vec<String>,
    pub arrays: Vec<ListedArray>,
    pub statements: Vec<ListedStatement<'a>>,
}

pub struct ListedArray {
    pub name: String,
    /// Unknown where the file does not declare the array.
    pub element: Option<Type>,
    /// In bytes, and none for one that is not constant. Unknown where the file does not tell.
    pub strides: Option<Vec<Option<i64>>>,
    /// Its place in `arrays`, if every size is a number. Polly gives an existing array no first size.
    pub new: Option<usize>,
    pub is_written: bool,
}

pub struct ListedStatement<'a> {
    pub depth: usize,
    pub domain: Option<Relation<'a>>,
    pub accesses: Vec<ListedAccess>,
}

pub struct ListedAccess {
    /// Its place in [`Listing::arrays`].
    pub array: usize,
    pub writes: bool,
    pub rank: usize,
    /// None unless it is one function on the whole domain.
    pub subscripts: Option<Vec<Floor>>,
    /// The names of the parameters in `subscripts`.
    pub parameters: Vec<String>,
}

impl<'a> Listing<'a> {
    pub fn read(document: &Document, isl: &'a Context) -> Result<Self, Refusal> {
        let parameters = parse_set(isl, &document.context).at("context")?.parameters();
        let mut arrays: Vec<_> = document.arrays.iter().enumerate().map(declared).collect();
        if document.is_heddles() {
            // Heddle's own sizes leave out the gaps between elements.
            arrays.iter_mut().for_each(|array| array.strides = None);
        }
        let mut listing = Self { parameters, arrays, statements: Vec::new() };
        for (place, entry) in document.statements.iter().enumerate() {
            listing.add_statement(isl, entry, place)?;
        }
        Ok(listing)
    }

    /// Whether an access is no more than a value from before the nest, such as a base pointer, or
    /// one that passes between statements in a register. The model lists neither.
    pub fn is_scalar(&self, access: &ListedAccess) -> bool {
        let is_invariant = access.subscripts.as_ref().is_some_and(|it| it.iter().all(is_invariant));
        access.rank == 0 || (is_invariant && !self.arrays[access.array].is_written)
    }

    /// The file's array with the name of the nest's array `id`. The nest calls an array after the
    /// place that holds its base pointer, where the file may mean that place itself.
    pub fn namesake(&self, matched: &Matched, id: ArrayId) -> Option<usize> {
        let name = &matched.names.arrays.get(&id)?.name;
        let theirs = self.arrays.iter().position(|it| it.name == *name)?;
        let listed = self.statements.iter().flat_map(|it| &it.accesses);
        let mut listed = listed.filter(|it| it.array == theirs).peekable();
        let is_scalar = listed.peek().is_some() && listed.all(|it| self.is_scalar(it));
        let own = matched.scop.statements.iter().flat_map(|it| it.accesses());
        let moves = |it: &Subscript| !matches!(it, Subscript::Affine(at) if at.is_invariant());
        let is_walked = own.filter(|it| it.array == id).flat_map(|it| &it.subscripts).any(moves);
        (!(is_scalar && is_walked)).then_some(theirs)
    }

    /// The strides of an access that may stand for one to `element`s with the strides `ours`.
    pub fn strides(
        &self,
        access: &ListedAccess,
        ours: &[Option<i64>],
        element: Type,
    ) -> Vec<Option<i64>> {
        let is_last = |dimension| dimension + 1 == access.rank;
        match &self.arrays[access.array].strides {
            Some(declared) => declared.clone(),
            None if access.rank == ours.len() => ours.to_vec(),
            None => (0..access.rank).map(|it| is_last(it).then(|| element.bytes())).collect(),
        }
    }

    fn add_statement(
        &mut self,
        isl: &'a Context,
        entry: &StatementEntry,
        place: usize,
    ) -> Result<(), Refusal> {
        let schedule = parse_relation(isl, &entry.schedule);
        let depth = schedule.at(&format!("statements[{place}].schedule"))?.inputs();
        let domain = entry.domain.as_ref().and_then(|text| parse_set(isl, text).ok());
        let domain = domain.filter(|domain| domain.inputs() == depth);
        let modest = parse_set(isl, &modest_sizes(&self.parameters, depth)).at("context")?;
        let usual = domain.as_ref().and_then(|domain| domain.within(&modest).ok());
        let mut accesses = Vec::new();
        for (index, access) in entry.accesses.iter().enumerate() {
            let is_last = index + 1 == entry.accesses.len();
            let writes = if access.kind.is_empty() { is_last } else { access.kind != "read" };
            let listed = parse_relation(isl, &access.relation)
                .and_then(|relation| self.access(&relation, usual.as_ref(), depth, writes));
            accesses.push(listed.at(&field(place, index))?);
        }
        self.statements.push(ListedStatement { depth, domain, accesses });
        Ok(())
    }

    fn access(
        &mut self,
        relation: &Relation,
        domain: Option<&Relation>,
        depth: usize,
        writes: bool,
    ) -> Result<ListedAccess, Problem> {
        let (name, inputs) = (relation.target().ok_or("it names no array")?, relation.inputs());
        if inputs != depth {
            return Err(format!("it has {inputs} counters, and the schedule has {depth}"));
        }
        let array = self.arrays.iter().position(|array| array.name == name).unwrap_or_else(|| {
            let name = name.to_owned();
            let (element, strides, new) = (None, None, None);
            self.arrays.push(ListedArray { name, element, strides, new, is_written: false });
            self.arrays.len() - 1
        });
        let rank = relation.outputs();
        if let Some(strides) = self.arrays[array].strides.as_ref().filter(|it| it.len() != rank) {
            return Err(format!("it has {rank} subscripts, and `{name}` has {}", strides.len()));
        }
        self.arrays[array].is_written |= writes;
        let subscripts = relation.as_function(domain.unwrap_or(relation));
        let subscripts = subscripts.map_err(|error| error.to_string())?;
        Ok(ListedAccess { array, writes, rank, subscripts, parameters: relation.parameters() })
    }
}

fn declared((place, entry): (usize, &ArrayEntry)) -> ListedArray {
    let element = element_type(&entry.element).ok();
    let sizes: Vec<Option<i64>> = entry.numeric_sizes().collect();
    let strides = element.map(|element| {
        let outwards = sizes.iter().rev().scan(Some(element.bytes()), |next, &size| {
            let stride = *next;
            *next = stride.zip(size).and_then(|(stride, size)| stride.checked_mul(size));
            Some(stride)
        });
        let mut strides: Vec<_> = outwards.collect();
        strides.reverse();
        strides
    });
    let new = sizes.iter().all(Option::is_some).then_some(place);
    ListedArray { name: entry.name.clone(), element, strides, new, is_written: false }
}

/// Polly leaves some accesses undefined for sizes at which an address would overflow.
fn modest_sizes(parameters: &[String], depth: usize) -> String {
    const LARGEST: i64 = 1 << 16;
    let bounds = parameters.iter().map(|name| format!("-{LARGEST} <= {name} <= {LARGEST}"));
    let bounds = bounds.chain(["true".into()]).join(" and ");
    let counters = (0..depth).map(|depth| format!("i{depth}")).join(", ");
    format!("[{}] -> {{ [{counters}] : {bounds} }}", parameters.join(", "))
}

fn is_invariant(subscript: &Floor) -> bool {
    subscript.inputs.iter().all(|&factor| factor == 0)
        && subscript.floors.iter().all(|(_, inner)| is_invariant(inner))
}
