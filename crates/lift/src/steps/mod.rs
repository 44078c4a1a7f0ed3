//! What the guard has to do, in an order in which it loads nothing that the original would not.
//!
//! A load waits for every test that the original makes before it. A test over the whole domain may
//! need a later load; its first instance then stands in for it until that load is done.

mod areas;
mod cells;
mod claims;
mod tables;

use std::collections::HashMap;

use heddle_llvm::{Type, Value};
use indexmap::{IndexMap, IndexSet};

use crate::algebra::{Condition, Definition, Extent, Poly, Symbol};
use crate::model::{Footprint, Modeler};
use crate::walk::{Need, NeedKind, Place, at_point, condition_at_point};
use crate::{Obstacle, Operand, Rejection};

/// One thing that the guard does. The original runs as soon as a test fails.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// Tests an invariant condition.
    Holds(Condition),
    /// Tests that a floating-point value from before the nest is not below zero.
    NotNegative(Value),
    /// Tests that an area does not hold `errno`, which calls in the nest may set.
    NotErrno(Area),
    /// Reads the value of a [`Definition::Load`].
    Load(Symbol),
    /// Tests that different subscripts of a written array reach different bytes.
    Separate {
        /// The array.
        name: String,
        /// Each stride, with the greatest difference of its subscripts.
        spans: Vec<(Poly, Poly)>,
        /// The bytes of an element.
        size: i64,
    },
    /// Tests that a field is the same in all entries of a table.
    Uniform {
        /// The addresses of the field.
        fields: Rows,
        /// Its type.
        ty: Type,
        /// If present, the field this many bytes further is subtracted.
        minus: Option<i64>,
        /// What it must be.
        value: Poly,
    },
    /// Tests that some areas share no byte, nor do the rows of a written one.
    Apart {
        /// The areas.
        areas: Vec<Area>,
        /// The indices of those that must not meet.
        pairs: Vec<(usize, usize)>,
    },
}

/// Evenly spaced addresses in a table.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rows {
    /// The lowest.
    pub first: Poly,
    /// The highest.
    pub last: Poly,
    /// The distance of neighbours in bytes.
    pub step: i64,
}

/// A run of bytes, or one run in each row of a table.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Area {
    /// What the user calls it.
    pub name: String,
    /// The address of the first byte, or its offset in each row.
    pub first: Poly,
    /// The same for the last byte.
    pub last: Poly,
    /// Where the pointers to the rows are.
    pub rows: Option<Rows>,
    /// Whether the nest stores to it.
    pub is_written: bool,
}

/// With parameters below this, and small factors, nothing in the model reaches 2^48.
const PARAMETER_LIMIT: i128 = 1 << 40;

struct Planner<'m, 'a, 'isl> {
    modeler: &'m mut Modeler<'a, 'isl>,
    steps: IndexSet<Step>,
    /// The symbols that have been loaded, each with an instruction that it stands for.
    loaded: IndexMap<Symbol, Value>,
    deferred: Vec<Condition>,
    /// The committed needs that speak of row tables.
    tables: Vec<Need>,
    /// For each table, addresses of entries that the original is sure to read.
    readable: HashMap<Symbol, Extent>,
}

pub(crate) fn plan(
    modeler: &mut Modeler,
    footprints: &[Footprint],
) -> Result<Vec<Step>, Rejection> {
    let mut needs: Vec<_> = modeler.trace.committed.iter().cloned().collect();
    needs.sort_by_key(|(id, _)| (modeler.trace.needs[*id].position, *id));
    let mut planner = Planner {
        modeler,
        steps: IndexSet::new(),
        loaded: IndexMap::new(),
        deferred: Vec::new(),
        tables: Vec::new(),
        readable: HashMap::new(),
    };
    // The facts simplify all other tests, so each comes as early as it can.
    for fact in planner.modeler.algebra.facts.clone() {
        planner.at_least_zero(&fact)?;
    }
    for (id, place) in needs {
        let need = planner.modeler.trace.needs[id].clone();
        match need.kind {
            NeedKind::Holds { under, claim } => planner.claim(under, claim, &place)?,
            NeedKind::Hoist { load, symbol } => planner.hoist(load, symbol, &place)?,
            NeedKind::Same(a, b) => {
                let difference = a - b;
                planner.at_least_zero(&difference)?;
                planner.at_least_zero(&-difference)?;
            }
            NeedKind::Row { .. } | NeedKind::Uniform { .. } => planner.tables.push(need),
            NeedKind::NotNegative(value) => _ = planner.steps.insert(Step::NotNegative(value)),
            NeedKind::Recurrence(_) => {}
        }
    }
    if let Some(check) =
        planner.modeler.trace.first_data_check.filter(|_| !planner.tables.is_empty())
    {
        return Err(check.refusal);
    }
    planner.limit_sizes()?;
    for condition in std::mem::take(&mut planner.deferred) {
        planner.steps.insert(Step::Holds(condition));
    }
    planner.settle_cells()?;
    planner.test_memory(footprints)?;
    planner.check_operands()?;
    Ok(planner.steps.into_iter().collect())
}

impl Planner<'_, '_, '_> {
    fn claim(
        &mut self,
        under: Condition,
        claim: Condition,
        place: &Place,
    ) -> Result<(), Rejection> {
        let Modeler { trace, algebra, .. } = &mut *self.modeler;
        let [under, claim] =
            [under, claim].map(|part| trace.condition_seen_from(algebra, part, &place.loops));
        let fails = self.modeler.algebra.and_not(under, claim);
        let mut waits = false;
        for test in claims::never(self.modeler, fails, place)? {
            waits |= !self.test(test)?;
        }
        if waits {
            let Modeler { trace, algebra, .. } = &mut *self.modeler;
            let fails = algebra.and(fails, place.condition);
            let first = &trace.early_iterations(algebra, &place.loops)[0];
            let fails = condition_at_point(algebra, fails, first);
            let holds = algebra.not(fails);
            if !algebra.condition_varies(holds) && self.is_ready(holds) {
                self.test(holds)?;
            }
        }
        Ok(())
    }

    /// Loads `symbol` where the original's `load` runs in some early iteration.
    fn hoist(&mut self, load: Value, symbol: Symbol, place: &Place) -> Result<(), Rejection> {
        if self.loaded.contains_key(&symbol) {
            return Ok(());
        }
        // The probe comes after the loads, so none may rest on a check of data.
        let horizon = self.modeler.trace.first_data_check.map_or(usize::MAX, |it| it.position);
        let twins = self.modeler.trace.needs.iter().filter(|need| need.position <= horizon);
        let twins = twins.filter_map(|need| match need.kind {
            NeedKind::Hoist { symbol: other, .. } if other == symbol => Some(need.place.clone()),
            _ => None,
        });
        let mut places: Vec<Place> = twins.collect();
        places.sort_by_key(|twin| twin != place);
        // Both arms of a branch may load it.
        let arms = places.iter().filter(|twin| twin.loops == place.loops);
        let any =
            arms.fold(Condition::FALSE, |any, arm| self.modeler.algebra.or(any, arm.condition));
        places.push(place.with(any));
        let is_safe = load.is_speculatable()
            && load.address().is_some_and(|address| {
                address.underlying_object().function().is_none()
                    || !address.underlying_object().is_instruction()
            });
        let reached = if is_safe {
            Some(Condition::TRUE)
        } else {
            places.iter().find_map(|place| self.reached_early(place))
        };
        let reached = reached.or_else(|| self.is_present(load, symbol));
        let loads = self.modeler.algebra.loads_in(&symbol.into());
        let has_address =
            loads.iter().all(|part| *part == symbol || self.loaded.contains_key(part));
        let Some(reached) = reached.filter(|_| has_address) else {
            let hints = &mut *self.modeler.hints;
            hints.are_new |= hints.varying_loads.insert(load);
            return Err(*hints.conditional_load.get_or_insert(Obstacle::ConditionalLoad.at(load)));
        };
        self.test(reached)?;
        self.steps.insert(Step::Load(symbol));
        self.loaded.insert(symbol, load);
        for condition in std::mem::take(&mut self.deferred) {
            self.test(condition)?;
        }
        Ok(())
    }

    /// The condition that `load` is safe, if it reads a Fortran argument or a field of its
    /// descriptor: the argument is not absent.
    fn is_present(&mut self, load: Value, symbol: Symbol) -> Option<Condition> {
        let algebra = &mut *self.modeler.algebra;
        let Definition::Load(address, _) = algebra.definition(symbol).clone() else { return None };
        let argument = address.without_offset().as_symbol()?;
        if !matches!(algebra.definition(argument), Definition::Outer(value) if value.is_argument())
        {
            return None;
        }
        let first = load.metadata("tbaa")?.operands().first().copied();
        let types = std::iter::successors(first, |ty| ty.operands().get(1).copied());
        let mut names = types.filter_map(|ty| ty.operands().first()?.as_string());
        names.find(|name| {
            name == "descriptor member" || (name == "dummy arg data" && address.offset() == 0)
        })?;
        Some(algebra.at_least_zero(&(Poly::from(argument) - 1)))
    }

    /// A condition, testable now, under which `place` has an instance.
    fn reached_early(&mut self, place: &Place) -> Option<Condition> {
        let points = self.modeler.trace.early_iterations(self.modeler.algebra, &place.loops);
        points.iter().enumerate().find_map(|(delay, point)| {
            let Modeler { trace, algebra, .. } = &mut *self.modeler;
            let mut reached = condition_at_point(algebra, place.condition, point);
            // A loop that is entered has its first iteration.
            for bound in trace.bounds(&place.loops).iter().filter(|_| delay > 0) {
                let bound = at_point(algebra, bound, point);
                let holds = algebra.at_least_zero(&bound);
                reached = algebra.and(reached, holds);
            }
            if reached == Condition::FALSE || algebra.condition_varies(reached) {
                return None;
            }
            let hull = algebra.hull(reached);
            (self.is_ready(reached) && self.modeler.is_plausible(&hull)).then_some(reached)
        })
    }

    fn limit_sizes(&mut self) -> Result<(), Rejection> {
        let limit = PARAMETER_LIMIT / (self.modeler.model.greatest_factor >> 5).max(1);
        for index in self.modeler.model.indices.clone() {
            for room in [&index + limit, -&index + limit] {
                if !self.modeler.algebra.proves(&[], &room) {
                    self.at_least_zero(&room)?;
                }
            }
        }
        Ok(())
    }

    /// The guard must be able to compute all that it is asked for: each load is among its steps,
    /// and a buffer that it allocates last of all is nothing but the base of an array.
    fn check_operands(&self) -> Result<(), Rejection> {
        let Modeler { model, algebra, trace, .. } = &*self.modeler;
        let of_operand = |operand: &Operand| match operand {
            Operand::Poly(poly) => vec![poly.clone()],
            Operand::Rows { first, step, growth, count } => {
                [first, step, growth, count].map(Poly::clone).into()
            }
            Operand::Truth(condition) => algebra.polys_of(*condition),
            Operand::Value(_) | Operand::Lane(..) | Operand::Slot(_) => Vec::new(),
        };
        let mut polys: Vec<Poly> = model.parameters.iter().cloned().collect();
        for input in model.inputs.iter().flat_map(of_operand) {
            match algebra.allocation(&input) {
                Some((buffer, size)) => polys.extend([&input - buffer, size.clone()]),
                None => polys.push(input),
            }
        }
        polys.extend(model.results.iter().flat_map(|(_, operand)| of_operand(operand)));
        for (address, cell) in &trace.cells {
            polys.push(address.clone());
            polys.extend(cell.exit.iter().map(|(_, _, term)| term.poly.clone()));
        }
        for step in &self.steps {
            match step {
                Step::Holds(condition) => polys.extend(algebra.polys_of(*condition)),
                Step::Load(symbol) => polys.push((*symbol).into()),
                Step::Uniform { fields, value, .. } => {
                    polys.extend([fields.first.clone(), fields.last.clone(), value.clone()])
                }
                Step::Separate { spans, .. } => {
                    polys.extend(spans.iter().map(|(stride, span)| stride * span))
                }
                Step::Apart { areas, .. } => {
                    polys.extend(
                        areas.iter().flat_map(|area| [area.first.clone(), area.last.clone()]),
                    );
                    polys.extend(
                        areas
                            .iter()
                            .filter_map(|area| area.rows.as_ref())
                            .flat_map(|rows| [rows.first.clone(), rows.last.clone()]),
                    );
                }
                Step::NotErrno(area) => polys.extend([area.first.clone(), area.last.clone()]),
                Step::NotNegative(_) => {}
            }
        }
        polys.iter().flat_map(|poly| algebra.leaves(poly)).try_for_each(|leaf| {
            match algebra.definition(leaf) {
                Definition::Allocation(call, _) => Err(Obstacle::OpaqueCall.at(*call)),
                Definition::Load(..) if !self.loaded.contains_key(&leaf) => {
                    Err(Obstacle::ConditionalLoad.into())
                }
                _ => Ok(()),
            }
        })
    }

    fn at_least_zero(&mut self, poly: &Poly) -> Result<bool, Rejection> {
        let condition = self.modeler.algebra.at_least_zero(poly);
        self.test(condition)
    }

    /// Adds a test now if its loads are done, and tells whether they were.
    fn test(&mut self, condition: Condition) -> Result<bool, Rejection> {
        let is_ready = self.is_ready(condition);
        match condition {
            Condition::TRUE => {}
            Condition::FALSE => return Err(Obstacle::NeverApplies.into()),
            _ if is_ready => _ = self.steps.insert(Step::Holds(condition)),
            _ => self.deferred.push(condition),
        }
        Ok(is_ready)
    }

    fn is_ready(&self, condition: Condition) -> bool {
        self.modeler.algebra.polys_of(condition).iter().all(|poly| self.is_loaded(poly))
    }

    fn is_loaded(&self, poly: &Poly) -> bool {
        self.modeler.algebra.loads_in(poly).iter().all(|load| self.loaded.contains_key(load))
    }
}
