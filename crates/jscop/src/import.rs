//! Matches a document to a `Scop`, and takes its accesses and schedule.

use std::collections::BTreeMap;

use heddle_isl::{Context, Floor, Relation};
use heddle_plan::Plan;
use heddle_scop::{Affine, Array, ArrayId, Scop, StatementId, Storage, Type};

use crate::document::{ArrayEntry, BUDGET, parse_relation, parse_set};
use crate::names::{ArrayName, Names, text_of, type_name};
use crate::{At, Document, Problem, Refusal, accesses, alignment, require, schedule};

/// With these limits, no product of a factor and a counter comes near 2^63.
const LARGEST_FACTOR: u64 = 1 << 12;
const LARGEST_CONSTANT: u64 = 1 << 32;
const MOST_DIMENSIONS: usize = 32;

/// What a file asks for.
#[derive(Clone, Debug)]
pub struct Imported {
    /// The nest with the file's accesses and new arrays.
    pub scop: Scop,
    /// The file's order. Nothing has checked it yet.
    pub plan: Plan,
}

/// How many bytes past its base pointer each array starts, where that is a constant. Polly counts
/// subscripts from the pointer.
#[derive(Clone, Debug, Default)]
pub struct Origins(pub BTreeMap<ArrayId, i64>);

impl Origins {
    pub(crate) fn of(&self, array: ArrayId) -> Option<i64> {
        self.0.get(&array).copied()
    }
}

/// A nest, under the names that a file gives its parts.
#[derive(Clone)]
pub(crate) struct Matched<'a> {
    pub isl: &'a Context,
    pub scop: Scop,
    pub names: Names,
}

/// `affine + sum of factor * floor(numerator / denominator)`.
#[derive(Clone, Debug)]
pub(crate) struct Expression {
    pub affine: Affine,
    pub quotients: Vec<Quotient>,
}

#[derive(Clone, Debug)]
pub(crate) struct Quotient {
    pub factor: i64,
    pub numerator: Affine,
    pub denominator: i64,
}

impl Document {
    /// Applies the file to `scop`.
    pub fn import(
        &self,
        isl: &Context,
        scop: &Scop,
        origins: &Origins,
    ) -> Result<Imported, Refusal> {
        let by_meaning = || {
            isl.start_phase(BUDGET);
            alignment::import(self, isl, scop, origins)
        };
        if !self.is_heddles() {
            by_meaning()
        } else if self.shows_other_statements(scop) {
            by_meaning().or_else(|_| self.import_as_exported(isl, scop))
        } else {
            self.import_as_exported(isl, scop)
        }
    }

    /// Whether the file has one of the fields that only Heddle writes.
    pub(crate) fn is_heddles(&self) -> bool {
        let is_marked =
            self.format_version.is_some() || self.statements.iter().any(|it| it.text.is_some());
        is_marked && !self.arrays.is_empty()
    }

    /// Another release may have ordered the reads or counted the loops in its own way.
    fn shows_other_statements(&self, scop: &Scop) -> bool {
        let ours: Vec<String> = scop.statement_ids().map(|id| text_of(scop, id)).collect();
        let mut theirs = self.statements.iter().filter_map(|entry| entry.text.as_ref());
        theirs.any(|text| !ours.contains(text))
    }

    /// Takes each access for the one that was exported in its place.
    fn import_as_exported(&self, isl: &Context, scop: &Scop) -> Result<Imported, Refusal> {
        isl.start_phase(BUDGET);
        let mut matched = Matched { isl, scop: scop.clone(), names: Names::new(scop) };
        matched.match_parameters(&self.context).at("context")?;
        matched.match_arrays(&self.arrays)?;
        let ours: Vec<&str> = matched.names.statements.iter().map(String::as_str).collect();
        let theirs: Vec<&str> = self.statements.iter().map(|entry| entry.name.as_str()).collect();
        let places = pair_exactly("statements", &ours, &theirs).at("statements")?;
        let mut times = Vec::new();
        for (id, place) in scop.statement_ids().zip(places) {
            let (entry, field) = (&self.statements[place], format!("statements[{place}]"));
            matched.scop[id] = accesses::apply(&matched, id, &entry.accesses, &field)?;
            let field = format!("{field}.schedule");
            let time = matched.relation(id, &entry.schedule).and_then(|r| matched.function(id, &r));
            times.push((time.at(&field)?, field));
        }
        let tree = schedule::tree(&matched.scop, &times)?;
        Ok(Imported { plan: Plan::new(&matched.scop, tree), scop: matched.scop })
    }
}

/// For each of `ours`, its place among `theirs`: by name if all are there, and otherwise in order.
fn pair(ours: &[&str], theirs: &[&str]) -> Vec<usize> {
    let places = ours.iter().map(|name| theirs.iter().position(|other| other == name));
    places.collect::<Option<_>>().unwrap_or_else(|| (0..ours.len()).collect())
}

fn pair_exactly(kind: &str, ours: &[&str], theirs: &[&str]) -> Result<Vec<usize>, Problem> {
    require(ours.len() == theirs.len(), || miscount(kind, ours, theirs.len()))?;
    Ok(pair(ours, theirs))
}

pub(crate) fn miscount(kind: &str, ours: &[&str], theirs: usize) -> Problem {
    format!("the file has {theirs} {kind}, and the nest has {} ({})", ours.len(), ours.join(", "))
}

impl<'a> Matched<'a> {
    fn match_parameters(&mut self, context: &str) -> Result<(), Problem> {
        let theirs = parse_set(self.isl, context)?.parameters();
        let borrowed: Vec<&str> = theirs.iter().map(String::as_str).collect();
        let places = pair_exactly("parameters", &self.names.parameter_names(), &borrowed)?;
        self.rename_parameters(&theirs, &places)
    }

    /// Gives each parameter the name at its place in `theirs`.
    pub fn rename_parameters(
        &mut self,
        theirs: &[String],
        places: &[usize],
    ) -> Result<(), Problem> {
        for (&id, &place) in self.names.parameters.iter().zip(places) {
            let name = &theirs[place];
            let is_reserved =
                name.strip_prefix(['i', 'o']).is_some_and(|n| n.parse::<u32>().is_ok());
            require(!is_reserved, || format!("the parameter `{name}` is named like a counter"))?;
            self.names.renamed[id].name = name.clone();
        }
        Ok(())
    }

    fn match_arrays(&mut self, entries: &[ArrayEntry]) -> Result<(), Refusal> {
        let ours: Vec<&str> = self.names.arrays.values().map(|array| array.name.as_str()).collect();
        let theirs: Vec<&str> = entries.iter().map(|entry| entry.name.as_str()).collect();
        require(theirs.len() >= ours.len(), || miscount("arrays", &ours, theirs.len()))
            .at("arrays")?;
        let known: BTreeMap<usize, ArrayId> =
            pair(&ours, &theirs).into_iter().zip(self.names.arrays.keys().copied()).collect();
        for (place, entry) in entries.iter().enumerate() {
            let field = |name: &str| format!("arrays[{place}].{name}");
            let is_word = entry.name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            require(is_word, || format!("{:?} is not a plain name", entry.name))
                .at(&field("name"))?;
            let is_first = !theirs[..place].contains(&entry.name.as_str());
            require(is_first, || format!("`{}` is declared twice", entry.name))
                .at(&field("name"))?;
            let element = element_type(&entry.element).at(&field("type"))?;
            let array = ArrayName { name: entry.name.clone(), element, rank: entry.sizes.len() };
            let id = match known.get(&place) {
                Some(id) => {
                    let ArrayName { name, element, rank } = &self.names.arrays[id];
                    let other_type =
                        || format!("`{name}` holds {}, not {}", type_name(*element), entry.element);
                    require(*element == array.element, other_type).at(&field("type"))?;
                    let other_rank =
                        || format!("`{name}` has {rank} dimensions, not {}", array.rank);
                    require(*rank == array.rank, other_rank).at(&field("sizes"))?;
                    *id
                }
                None => self.add_array(entry, element).at(&field("sizes"))?,
            };
            self.names.arrays.insert(id, array);
        }
        Ok(())
    }

    /// A new array is a temporary, so the plan stores just what its accesses reach.
    pub fn add_array(&mut self, entry: &ArrayEntry, element: Type) -> Result<ArrayId, Problem> {
        for (size, number) in entry.sizes.iter().zip(entry.numeric_sizes()) {
            require(number > Some(0), || format!("a new array needs positive sizes, not {size}"))?;
        }
        let (name, storage) = (entry.name.clone(), Storage::Temporary(element));
        self.scop.arrays.push(Array { name, storage, strides: Vec::new() });
        Ok(ArrayId(self.scop.arrays.len() - 1))
    }

    pub fn domain(&self, id: StatementId) -> Result<Relation<'a>, Problem> {
        parse_set(self.isl, &self.names.admitted_domain(&self.scop, id))
    }

    /// Reads a relation that gives something to every instance of a statement.
    pub fn relation(&self, id: StatementId, text: &str) -> Result<Relation<'a>, Problem> {
        let relation = parse_relation(self.isl, text)?;
        let (inputs, depth) = (relation.inputs(), self.scop[id].depth());
        require(inputs == depth, || {
            format!("it has {inputs} counters, and the statement has {depth}")
        })?;
        let too_many = || format!("it has more than {MOST_DIMENSIONS} dimensions");
        require(relation.outputs() <= MOST_DIMENSIONS, too_many)?;
        for name in relation.parameters() {
            let is_known = self.names.parameter_names().contains(&name.as_str());
            require(is_known, || format!("`{name}` is not a parameter of the context"))?;
        }
        let covers = relation.covers(&self.domain(id)?).map_err(|error| error.to_string())?;
        require(covers, || "it leaves out some instances of the statement".into())?;
        Ok(relation)
    }

    /// One expression for each output of `relation`.
    pub fn function(
        &self,
        id: StatementId,
        relation: &Relation,
    ) -> Result<Vec<Expression>, Problem> {
        let outputs = relation.as_function(&self.domain(id)?).map_err(|error| error.to_string())?;
        let outputs = outputs.ok_or("it is not one function on all instances of the statement")?;
        let named = |name: &String| {
            self.names.parameters.iter().find(|&&id| self.names.renamed[id].name == *name)
        };
        let parameters = relation.parameters();
        let parameters: Vec<Affine> =
            parameters.iter().filter_map(named).map(|&id| Affine::parameter(id)).collect();
        outputs.iter().map(|output| expression(output, &parameters)).collect()
    }
}

fn expression(output: &Floor, parameters: &[Affine]) -> Result<Expression, Problem> {
    let affine = numerator(output, parameters)?;
    if output.denominator != 1 {
        require(output.floors.is_empty(), || "it divides a quotient".into())?;
        let quotient = Quotient { factor: 1, numerator: affine, denominator: output.denominator };
        return Ok(Expression { affine: Affine::default(), quotients: vec![quotient] });
    }
    let quotients = output.floors.iter().map(|(factor, inner)| {
        require(inner.floors.is_empty(), || "it divides a quotient".into())?;
        Ok(Quotient {
            factor: *factor,
            numerator: numerator(inner, parameters)?,
            denominator: inner.denominator,
        })
    });
    Ok(Expression { affine, quotients: quotients.collect::<Result<_, Problem>>()? })
}

/// The numerator without its inner floors.
fn numerator(floor: &Floor, parameters: &[Affine]) -> Result<Affine, Problem> {
    let inner = floor.floors.iter().map(|(factor, _)| factor);
    let mut factors =
        floor.parameters.iter().chain(&floor.inputs).chain(inner).chain([&floor.denominator]);
    let too_large = |limit| move || format!("a number in it is larger than {limit}");
    require(
        factors.all(|factor| factor.unsigned_abs() <= LARGEST_FACTOR),
        too_large(LARGEST_FACTOR),
    )?;
    require(floor.constant.unsigned_abs() <= LARGEST_CONSTANT, too_large(LARGEST_CONSTANT))?;
    let counters = (0..).map(Affine::counter).zip(&floor.inputs);
    let terms = parameters.iter().cloned().zip(&floor.parameters).chain(counters);
    Ok(terms.fold(Affine::constant(floor.constant), |sum, (term, &factor)| sum + term * factor))
}

pub(crate) fn element_type(name: &str) -> Result<Type, Problem> {
    let integers = [1, 8, 16, 32, 64].map(Type::Integer).into_iter();
    let mut types = integers.chain([Type::Float, Type::Double, Type::Pointer]);
    types
        .find(|&ty| type_name(ty) == name)
        .ok_or(format!("{name:?} is not a supported element type"))
}

impl Quotient {
    /// Writes the floor, without its factor, as `sign * floor(row / step) + rest` if it is one.
    /// isl moves multiples of the denominator out of a floor, and may negate it.
    pub fn in_terms_of(&self, row: &Affine, step: i64) -> Option<(i64, Affine)> {
        let forms = [(1, row.clone()), (-1, -row.clone() + (step - 1))];
        forms.into_iter().filter(|_| step == self.denominator).find_map(|(sign, form)| {
            let excess = self.numerator.clone() - form;
            let terms = excess
                .terms()
                .map(|(variable, factor)| Affine::variable(variable) * (factor / step));
            let rest = terms.fold(Affine::constant(excess.offset() / step), |sum, term| sum + term);
            (rest.clone() * step == excess).then_some((sign, rest))
        })
    }
}
