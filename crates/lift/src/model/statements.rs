//! Cuts the walk's events into statements, and carries values between them in temporaries.
//!
//! A statement reads before it stores, so a load after a store starts a new one. A value is
//! computed in the statement that holds its instruction, and only if a store needs it.

use std::collections::HashMap;

use heddle_llvm::{Block, Opcode, Value};
use heddle_scop::{
    Access, ArrayId, Node, Operation, Statement, Storage, Store, Subscript, Type, ValueId, Values,
};

use super::carried::Carried;
use super::lanes::{Lane, lane_type};
use super::transfers::{Source, Transfer};
use super::{Element, Modeler, Reference, ReferenceId, model_type};
use crate::algebra::{Condition, Definition, Poly, Symbol};
use crate::calls::{Call, Error, classify};
use crate::names::name_of;
use crate::variables::variable_name;
use crate::walk::{Edge, Event, Place, incoming};
use crate::{Obstacle, Operand, Rejection};

/// A statement while it grows.
pub(super) struct Segment {
    pub loops: Vec<Symbol>,
    /// The constraints on its instances besides the bounds of its loops.
    pub constraints: Vec<Poly>,
    pub values: Values,
    stores: Vec<Store>,
    line: u32,
    /// Whether nothing more may be read in it.
    is_closed: bool,
    has_effect: bool,
}

/// Where an instruction runs: its segment, and the instances of that for which it does.
#[derive(Clone)]
pub(super) struct Site {
    pub segment: usize,
    pub place: Place,
}

pub(super) struct Statements<'m, 'a, 'isl> {
    pub modeler: &'m mut Modeler<'a, 'isl>,
    pub segments: Vec<Segment>,
    pub homes: HashMap<Value, Site>,
    pub nodes: HashMap<(usize, Lane), ValueId>,
    /// The edges of the blocks whose phis are selects.
    pub joins: HashMap<Block, Vec<Edge>>,
    /// Where the phis of each other block are assigned.
    assignments: HashMap<Block, Vec<(Site, Vec<Edge>)>>,
    pub carried: Carried,
    /// Where the phis that are carried out of their loops get their first values.
    early_starts: HashMap<Value, Site>,
    /// The temporaries of phis, and of values that leave their segment.
    variables: HashMap<Lane, ArrayId>,
    exports: HashMap<Lane, ArrayId>,
    unassigned: Vec<Lane>,
    /// The array that keeps calls in order, if they could leave different values in `errno`.
    errno: Option<ArrayId>,
}

pub(super) fn build(modeler: &mut Modeler, results: &[Value]) -> Result<(), Rejection> {
    let events = modeler.trace.events.clone();
    let errors: Vec<Error> =
        events.iter().filter_map(|(event, _)| error_of(modeler, event)).collect();
    if !errors.is_empty()
        && let Some(access) = events.iter().find_map(|(event, _)| access_to_errno(event))
    {
        return Err(Obstacle::UsesErrno.at(access));
    }
    let is_ordered = errors.iter().any(|&error| error == Error::Either || error != errors[0]);
    modeler.model.is_plain &= errors.is_empty();
    let errno = is_ordered.then(|| modeler.model.scalar("errno", Storage::Effect));
    let mut statements = Statements {
        carried: modeler.carried_values(),
        early_starts: HashMap::new(),
        modeler,
        segments: Vec::new(),
        homes: HashMap::new(),
        nodes: HashMap::new(),
        joins: HashMap::new(),
        assignments: HashMap::new(),
        variables: HashMap::new(),
        exports: HashMap::new(),
        unassigned: Vec::new(),
        errno,
    };
    for (event, place) in &events {
        statements.add(event, place)?;
    }
    statements.deliver(results)?;
    while let Some(phi) = statements.unassigned.pop() {
        statements.assign(phi)?;
    }
    statements.finish();
    Ok(())
}

/// The model knows `errno` only as an effect of calls, and not as the memory that it is.
fn access_to_errno(event: &Event) -> Option<Value> {
    let Event::Instruction(access) = *event else { return None };
    let source = Some(access.address()?.underlying_object()).filter(|source| source.is_call())?;
    source.callee()?.name().contains("errno").then_some(access)
}

fn error_of(modeler: &mut Modeler, event: &Event) -> Option<Error> {
    match event {
        Event::Instruction(call) if call.is_call() => match classify(*call) {
            Call::Pure(_, error) => error.filter(|_| !modeler.is_safe_root(*call)),
            _ => None,
        },
        _ => None,
    }
}

impl Statements<'_, '_, '_> {
    fn add(&mut self, event: &Event, place: &Place) -> Result<(), Rejection> {
        match event {
            Event::Instruction(instruction) => {
                let sets_errno = error_of(self.modeler, event).is_some();
                return self.add_instruction(*instruction, place, sets_errno);
            }
            Event::Enter(header, edges) => {
                for phi in header.phis() {
                    if let Some(start) = self.carried.starts.get(&phi).cloned() {
                        let site = self.site(&start, false);
                        self.early_starts.insert(phi, site);
                    }
                }
                let site = self.site(place, false);
                self.assignments.entry(*header).or_default().push((site, edges.clone()));
                self.close();
            }
            Event::Repeat(header, edges) => {
                let site = self.site(place, false);
                self.assignments.entry(*header).or_default().push((site, edges.clone()));
            }
            Event::Failure => self.object(place)?,
            Event::Header(header) => self.add_phis(*header, place),
            Event::Join(block, edges) => {
                let is_convex = |edge: &Edge| {
                    let all = self.modeler.algebra.as_conjunction(edge.condition);
                    all.is_some_and(|all| all.iter().all(|poly| self.modeler.is_index(poly)))
                };
                if edges.len() > 1 && edges.iter().all(is_convex) {
                    for edge in edges {
                        let site = self.site(&place.with(edge.condition), false);
                        self.assignments.entry(*block).or_default().push((site, vec![*edge]));
                    }
                    self.close();
                } else {
                    self.joins.insert(*block, edges.clone());
                }
                self.add_phis(*block, place);
            }
        }
        Ok(())
    }

    /// Notes that a check of data fails at `place`.
    fn object(&mut self, place: &Place) -> Result<(), Rejection> {
        let (site, model) = (self.site(place, false), &mut self.modeler.model);
        let known = model.objection;
        let array =
            known.unwrap_or_else(|| model.scalar("objection", Storage::Temporary(Type::INDEX)));
        model.objection = Some(array);
        let (value, when) = (self.constant(1, Type::INDEX, &site), self.when(&site)?);
        self.segments[site.segment].stores.push(Store { access: scalar(array), value, when });
        self.close();
        Ok(())
    }

    fn add_phis(&mut self, block: Block, place: &Place) {
        let is_carried = block.phis().any(|phi| self.carried.sources.contains_key(&phi));
        let site = self.site(place, is_carried || !self.joins.contains_key(&block));
        self.homes.extend(block.phis().map(|phi| (phi, site.clone())));
    }

    fn add_instruction(
        &mut self,
        instruction: Value,
        place: &Place,
        sets_errno: bool,
    ) -> Result<(), Rejection> {
        if self.modeler.transfers.contains_key(&instruction) {
            return self.add_transfer(instruction);
        }
        let is_ordered = sets_errno && self.errno.is_some();
        let site = self.site(place, instruction.opcode() == Some(Opcode::Load) || is_ordered);
        self.homes.insert(instruction, site.clone());
        if instruction.opcode() == Some(Opcode::Store) {
            self.store(instruction, &site)?;
        } else if sets_errno {
            self.value(instruction, &site)?;
            self.segments[site.segment].has_effect = true;
            if let Some(array) = self.errno {
                let value = self.constant(0, Type::Integer(32), &site);
                self.store_scalar(array, value, &site);
                self.close();
            }
        } else if instruction
            .intrinsic_name()
            .is_some_and(|name| name.starts_with("llvm.lifetime."))
        {
            self.modeler.model.locals.insert(instruction.lifetime_object());
        }
        Ok(())
    }

    fn add_transfer(&mut self, call: Value) -> Result<(), Rejection> {
        let Transfer { place, target, source, offsets, ty } = self.modeler.transfers[&call].clone();
        let site = self.site(&place, true);
        for (index, offset) in offsets.iter().enumerate() {
            let value = match &source {
                Source::Memory(source) => {
                    self.read((call, 2 * index + 1), source + offset, ty, &site)?
                }
                Source::Byte(byte) => self.repeated_byte(*byte, ty, &site)?,
            };
            self.write((call, 2 * index), &target + offset, value, &site)?;
        }
        Ok(())
    }

    /// Leaves the values that outlive the nest where the guard finds them.
    fn deliver(&mut self, results: &[Value]) -> Result<(), Rejection> {
        self.close();
        let site = self.site(&Place::OUTSIDE, true);
        for &result in results {
            let operand =
                match self.modeler.known_result(result).or_else(|| self.passed_through(result)) {
                    Some(operand) => operand,
                    None => {
                        model_type(result.ty(), result)?;
                        let value = self.value(result, &site)?;
                        let model = &mut self.modeler.model;
                        let slot = model
                            .input(Operand::Slot(result), Type::Pointer, || "result_base".into());
                        let array = model.scalar(
                            &name_of(result).unwrap_or("result".into()),
                            Storage::Flat(slot),
                        );
                        self.store_scalar(array, value, &site);
                        Operand::Slot(result)
                    }
                };
            self.modeler.model.results.push((result, operand));
        }
        Ok(())
    }

    /// The value from before the nest that `phi` merely hands on.
    fn passed_through(&self, phi: Value) -> Option<Operand> {
        let edges = self.joins.get(&phi.block()?).filter(|_| phi.opcode() == Some(Opcode::Phi))?;
        let [only] = edges[..] else { return None };
        let value = incoming(phi, only.from);
        if self.homes.contains_key(&value) {
            self.passed_through(value)
        } else {
            Some(Operand::Value(value))
        }
    }

    fn assign(&mut self, phi: Lane) -> Result<(), Rejection> {
        let block = phi.0.block().expect("a phi is in a block");
        let mut assignments = self.assignments[&block].clone();
        if let Some(site) = self.early_starts.get(&phi.0) {
            assignments[0].0 = site.clone();
        }
        for (site, edges) in assignments {
            let value = self.merged(phi, &edges, &site)?;
            self.store_scalar(self.variables[&phi], value, &site);
        }
        Ok(())
    }

    fn finish(self) {
        let modeler = self.modeler;
        for segment in self.segments {
            if segment.stores.is_empty() && !segment.has_effect {
                continue;
            }
            let bounds = segment.loops.iter().flat_map(|&counter| modeler.bounds_of(counter));
            let domain = [bounds.collect(), segment.constraints].concat();
            let statement = Statement {
                loops: segment
                    .loops
                    .iter()
                    .zip(0..)
                    .map(|(&counter, depth)| modeler.loop_id(counter, depth))
                    .collect(),
                domain: domain.iter().map(|poly| modeler.affine(poly, &segment.loops)).collect(),
                values: segment.values,
                stores: segment.stores,
                line: segment.line,
            };
            modeler.model.scop.statements.push(statement);
        }
    }

    /// The last segment if it suits `place`, or else a new one.
    fn site(&mut self, place: &Place, reads: bool) -> Site {
        let mut constraints = self.modeler.algebra.hull(place.condition);
        constraints.retain(|poly| self.modeler.is_index(poly));
        let suits = |last: &Segment| {
            last.loops == place.loops
                && last.constraints == constraints
                && !(reads && last.is_closed)
        };
        if !self.segments.last().is_some_and(suits) {
            self.segments.push(Segment {
                loops: place.loops.clone(),
                constraints,
                values: Values::default(),
                stores: Vec::new(),
                line: 0,
                is_closed: false,
                has_effect: false,
            });
        }
        Site { segment: self.segments.len() - 1, place: place.clone() }
    }

    fn close(&mut self) {
        self.segments.last_mut().into_iter().for_each(|last| last.is_closed = true);
    }

    /// The temporary of a phi that is no select.
    pub(super) fn variable(&mut self, phi: Lane, site: &Site) -> Result<ValueId, Rejection> {
        let ty = lane_type(phi.0, phi.0)?;
        if !self.variables.contains_key(&phi) {
            let name = variable_name(phi.0).unwrap_or("t".into());
            self.variables.insert(phi, self.modeler.model.scalar(&name, Storage::Temporary(ty)));
            self.unassigned.push(phi);
        }
        Ok(self.node(Operation::Read(scalar(self.variables[&phi])), &[], ty, site))
    }

    /// `value`, which is computed at `home`, as seen from another segment.
    pub(super) fn imported(
        &mut self,
        value: Lane,
        home: &Site,
        site: &Site,
    ) -> Result<ValueId, Rejection> {
        let ty = lane_type(value.0, value.0)?;
        if !self.exports.contains_key(&value) {
            let computed = self.lane(value, home)?;
            let name = variable_name(value.0).unwrap_or("t".into());
            let array = self.modeler.model.scalar(&name, Storage::Temporary(ty));
            self.store_scalar(array, computed, home);
            self.exports.insert(value, array);
        }
        Ok(self.node(Operation::Read(scalar(self.exports[&value])), &[], ty, site))
    }

    fn store_scalar(&mut self, array: ArrayId, value: ValueId, site: &Site) {
        self.segments[site.segment].stores.push(Store { access: scalar(array), value, when: None });
    }

    pub(super) fn address(&mut self, access: Value, site: &Site) -> Result<Poly, Rejection> {
        let address = access.address().filter(|address| address.ty().address_space() == Some(0));
        Ok(self
            .modeler
            .used_poly(address.ok_or(Obstacle::UnsupportedOperation.at(access))?, &site.place))
    }

    pub(super) fn read(
        &mut self,
        id: ReferenceId,
        address: Poly,
        ty: Type,
        site: &Site,
    ) -> Result<ValueId, Rejection> {
        let reference =
            Reference { instruction: id.0, address, ty, place: site.place.clone(), writes: false };
        let (access, stored) = self.access(id, reference, site)?;
        let when = self.when(site)?;
        let read = self.segments[site.segment]
            .values
            .add(Node { when, ..Node::new(Operation::Read(access), &[], stored) });
        Ok(self.reinterpreted(read, ty, site))
    }

    pub(super) fn write(
        &mut self,
        id: ReferenceId,
        address: Poly,
        value: ValueId,
        site: &Site,
    ) -> Result<(), Rejection> {
        let ty = self.segments[site.segment].values[value].ty;
        let reference =
            Reference { instruction: id.0, address, ty, place: site.place.clone(), writes: true };
        let (access, stored) = self.access(id, reference, site)?;
        let (value, when) = (self.reinterpreted(value, stored, site), self.when(site)?);
        let segment = &mut self.segments[site.segment];
        segment.stores.push(Store { access, value, when });
        segment.line = id.0.location().map_or(segment.line, |location| location.line());
        segment.is_closed = true;
        Ok(())
    }

    /// The element that `reference` reaches, and the type that the array gives it.
    fn access(
        &mut self,
        id: ReferenceId,
        reference: Reference,
        site: &Site,
    ) -> Result<(Access, Type), Rejection> {
        if reference.ty == Type::BOOL {
            return Err(Obstacle::UnsupportedOperation.at(id.0));
        }
        let Some(elements) = &self.modeler.elements else {
            let base = self.modeler.algebra.base(&reference.address);
            let base = base.filter(|&base| !self.modeler.algebra.is_data(&base.into()));
            self.integer(
                &(&reference.address - base.ok_or(Obstacle::VaryingBase.at(id.0))?),
                id.0,
                site,
            )?;
            let ty = reference.ty;
            // Each gets an array of its own for now. A choice between two equal reads would lose its
            // test, and the loads in that test would get no array.
            let (number, _) = self.modeler.references.insert_full(id, reference);
            return Ok((scalar(ArrayId(usize::MAX - number)), ty));
        };
        let Element { array, subscripts, ty } = elements[&(id, self.modeler.phase)].clone();
        let subscripts = subscripts.iter().map(|position| self.subscript(position, id.0, site));
        Ok((Access { array, subscripts: subscripts.collect::<Result<_, _>>()? }, ty))
    }

    fn subscript(
        &mut self,
        position: &Poly,
        culprit: Value,
        site: &Site,
    ) -> Result<Subscript, Rejection> {
        let loops = &site.place.loops;
        if self.modeler.is_index(position) {
            return Ok(Subscript::Affine(self.modeler.affine(position, loops)));
        }
        // `1 - t % 2` is `(t + 1) % 2`.
        let flipped = (-position + 1).as_symbol();
        if let Some(Definition::Remainder(dividend, divisor)) =
            position.as_symbol().or(flipped).map(|s| self.modeler.algebra.definition(s).clone())
            && (flipped.is_none() || divisor == 2.into())
            && let Some(modulus) = divisor.as_constant().filter(|modulus| *modulus <= MOST_PHASES)
            && self.modeler.is_index(&dividend)
        {
            let dividend = dividend + i128::from(flipped.is_some());
            return Ok(Subscript::Modulo(self.modeler.affine(&dividend, loops), modulus as i64));
        }
        let value = self.integer(position, culprit, site)?;
        Ok(Subscript::Computed { value, interior: self.modeler.interior(position, loops) })
    }

    /// The truth value that tells the instances of `site` from the others of its segment.
    pub(super) fn when(&mut self, site: &Site) -> Result<Option<ValueId>, Rejection> {
        match self.residue(site.place.condition, site) {
            Condition::TRUE => Ok(None),
            rest => self.truth(rest, site).map(Some),
        }
    }

    /// `condition` without what the segment's domain decides.
    pub(super) fn residue(&mut self, condition: Condition, site: &Site) -> Condition {
        let segment = &self.segments[site.segment];
        let known =
            [self.modeler.trace.bounds(&segment.loops), segment.constraints.clone()].concat();
        self.modeler.algebra.simplify(condition, &known)
    }
}

/// A remainder by more than this is a periodic edge, and no rotation of buffers.
const MOST_PHASES: i128 = 4;

fn scalar(array: ArrayId) -> Access {
    Access { array, subscripts: Vec::new() }
}
