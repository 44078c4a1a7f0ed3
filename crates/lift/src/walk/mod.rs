//! The walk: symbolic execution of a region's blocks, each once, along its usual path.
//!
//! The walk guesses (the step of a phi, the side of an invariant branch that does the work) and
//! checks each guess later. A wrong one leaves a hint, and the walk starts again.

mod branches;
mod cells;
mod choices;
mod flags;
mod integers;
mod library;
mod loads;
mod loops;
mod odometers;
mod parities;
mod phases;
mod recurrences;
mod rotations;
mod strides;
mod trace;
mod truths;

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use heddle_llvm::{Block, Loop, Opcode, Type, Value};

pub(crate) use library::Assignment;
pub(crate) use loops::only_entry;
pub(crate) use rotations::LONGEST_PERIOD;
pub(crate) use trace::*;

use crate::algebra::{Algebra, Condition, Poly, Symbol};
use crate::calls::{Call, classify};
use crate::rejection::{MOST_INSTRUCTIONS, limit};
use crate::{Obstacle, Rejection, Survey};

/// What earlier walks of the same region have learnt.
#[derive(Default)]
pub(crate) struct Hints {
    /// Whether the last walk learnt something that makes its own result wrong or poor.
    pub are_new: bool,
    pub phis: HashMap<Value, recurrences::Learnt>,
    /// The first load that could not be hoisted, which explains a later rejection best.
    pub conditional_load: Option<Rejection>,
    /// Loads from an invariant address that the region may write.
    pub varying_loads: HashSet<Value>,
    /// The addresses of cells, each with what it holds after each iteration of a
    /// rotation; none if it failed.
    pub cells: HashMap<Poly, Option<Vec<Poly>>>,
    /// Whether a stride is among the guessed values.
    pub has_unit_strides: bool,
    /// Whether such a stride counts bytes. LLVM only ever tries a stride of one.
    pub has_byte_strides: bool,
    /// What some invariants probably are.
    pub values: HashMap<Symbol, Poly>,
    /// Facts of an earlier walk, which came too late for some of its terms.
    pub facts: Vec<Poly>,
    /// What each flag that a loop carries is after the first iteration; none if that failed.
    flags: HashMap<Value, Option<Condition>>,
    /// The radices of the flat loops that are nests, fastest first.
    radices: HashMap<Block, Vec<Poly>>,
    readings: HashMap<Value, odometers::Steps>,
    /// The strides that the source compares with one.
    pub tested_strides: HashSet<Symbol>,
    /// The blocks that leave a loop ahead of its latch, where the loop's bound was not affine.
    early_exits: HashSet<Block>,
    /// The blocks whose exit is taken for a check that never fails.
    checks: HashSet<Block>,
    keeps_flat_loops: bool,
    keeps_stride_tests: bool,
}

impl Hints {
    /// Fresh hints that do without a reading that the failed walks took, if they took one.
    pub fn more_literal(&self) -> Option<Self> {
        let (has_radices, has_tests) = (!self.radices.is_empty(), !self.tested_strides.is_empty());
        (has_radices || has_tests).then(|| Self {
            keeps_stride_tests: self.keeps_stride_tests || has_tests,
            keeps_flat_loops: self.keeps_flat_loops || !has_tests,
            early_exits: self.early_exits.clone(),
            ..Self::default()
        })
    }

    /// Fresh hints under which only its latch ends a loop, if the failed walks met other exits.
    /// A failed `?` returns through the same block as the loop's end, so nothing else shows it.
    pub fn with_checks(self) -> Option<Self> {
        (!self.early_exits.is_empty()).then(|| Self { checks: self.early_exits, ..Self::default() })
    }

    /// Whether they tell how some loop counts, which a first walk cannot know.
    pub fn reshape_loops(&self) -> bool {
        !self.radices.is_empty() || self.flags.values().any(Option::is_some)
    }

    fn forget_recurrences(&mut self) {
        self.phis.clear();
        self.flags.clear();
        self.readings.clear();
    }

    pub fn guess(&mut self, symbol: Symbol, value: Poly) {
        if let Entry::Vacant(unknown) = self.values.entry(symbol) {
            unknown.insert(value);
            // What was learnt so far may speak of the symbol.
            self.cells.retain(|_, later| later.is_none());
            self.forget_recurrences();
            self.radices.clear();
            self.facts.clear();
            self.are_new = true;
        }
    }
}

pub(crate) struct Walker<'a, 'isl> {
    survey: &'a Survey,
    algebra: &'a mut Algebra<'isl>,
    hints: &'a mut Hints,
    trace: Trace,
    /// That of the outermost loop.
    header: Block,
    place: Place,
    /// The loops that are being walked, outermost first.
    open: Vec<Loop>,
    /// What each invariant address holds, so that all its loads give one symbol.
    contents: HashMap<(Poly, Type), Term>,
    /// The last store to each field of the Fortran descriptors that the nest fills in.
    descriptors: HashMap<Poly, (Value, Term)>,
    /// The extents of both sides of Fortran's assignments.
    equal_extents: Vec<[Poly; 2]>,
    /// The allocations whose release has not been met.
    unfreed: Vec<(Value, Place)>,
    /// The objects that the nest loads pointers from.
    tables: HashSet<Value>,
    /// The invariant branches of which one side was assumed, as their assumptions.
    usual: Vec<Condition>,
    /// Minima that pick the length of a chunk, which is assumed to be whole.
    whole_chunks: HashMap<Value, Value>,
    /// How deep the evaluation of values from before the region has gone.
    outer_depth: usize,
    /// The condition under which the innermost open loop runs.
    entered: Condition,
    /// Whether every iteration of that loop that goes on passes the current block.
    is_only_path: bool,
    /// For each outermost loop with exits that report errors, where its other exits lead.
    usual_ends: HashMap<Block, Block>,
    /// Those of the open loops.
    odometers: Vec<odometers::Odometer>,
    divisions: Vec<odometers::Division>,
    /// The remainders that are phases, each with what it gains and what that needs.
    phases: HashMap<Symbol, (Poly, Needs)>,
    /// Where iterators resume their first row, and where they start all others.
    resumed: Vec<(Symbol, i128)>,
    /// The parities that the open loops start at, each in terms of a quotient.
    open_parities: Vec<(Symbol, Poly)>,
    /// The headers of the loops for which this walk has found another radix.
    relearnt: HashSet<Block>,
}

/// A finished walk.
pub(crate) struct Walk {
    pub trace: Trace,
    /// The block that the region ends before.
    pub end: Block,
}

/// The edges that lead on from part of a loop's body. Conditions count from the loop's header.
#[derive(Default)]
struct Frontier {
    ahead: BTreeMap<usize, Vec<Edge>>,
    back: Vec<Edge>,
    out: Vec<Edge>,
}

/// Walks `nests` once.
pub(crate) fn walk(
    survey: &Survey,
    nests: &[Loop],
    algebra: &mut Algebra,
    hints: &mut Hints,
) -> Result<Walk, Rejection> {
    algebra.facts = hints.facts.iter().cloned().collect();
    let tables = nests.iter().flat_map(|nest| nest.blocks()).flat_map(Block::instructions);
    let tables =
        tables.filter(|load| load.opcode() == Some(Opcode::Load) && load.ty().is_pointer());
    let mut walker = Walker {
        survey,
        algebra,
        hints,
        trace: Trace { is_sequence: nests.len() > 1, ..Trace::default() },
        header: nests[0].header(),
        place: Place::OUTSIDE,
        open: Vec::new(),
        contents: HashMap::new(),
        descriptors: HashMap::new(),
        equal_extents: Vec::new(),
        unfreed: Vec::new(),
        tables: tables.filter_map(Value::address).map(Value::underlying_object).collect(),
        usual: Vec::new(),
        whole_chunks: HashMap::new(),
        outer_depth: 0,
        entered: Condition::TRUE,
        is_only_path: true,
        usual_ends: nests
            .iter()
            .filter_map(|&it| Some((it.header(), survey.usual_end(it)?)))
            .collect(),
        odometers: Vec::new(),
        divisions: Vec::new(),
        phases: HashMap::new(),
        resumed: Vec::new(),
        open_parities: Vec::new(),
        relearnt: HashSet::new(),
    };
    let had_no_tests = walker.hints.tested_strides.is_empty();
    let end = walker.nests(nests);
    if !walker.relearnt.is_empty() || had_no_tests != walker.hints.tested_strides.is_empty() {
        walker.hints.forget_recurrences();
    }
    if end.is_err_and(|it| it.obstacle == Obstacle::NonAffineBound) && !walker.hints.are_new {
        walker.guess_fresh_iterators();
    }
    // Data that decides an exit is the likelier cause of any later trouble.
    let end = end.map_err(|own| walker.trace.first_data_check.map_or(own, |it| it.refusal))?;
    if let Some((allocation, _)) = walker.unfreed.first() {
        return Err(Obstacle::OpaqueCall.at(*allocation));
    }
    walker.keep_late_facts();
    walker.guess_equal_bounds();
    Ok(Walk { trace: walker.trace, end })
}

impl Walker<'_, '_> {
    /// Walks the outermost loops, and on until all exits of the last have met.
    fn nests(&mut self, nests: &[Loop]) -> Result<Block, Rejection> {
        let (nest, mut followers) = (nests[0], nests[1..].iter().copied());
        let around = nest.parent();
        let mut frontier = Frontier::default();
        let exits = self.counted_loop(nest, Vec::new())?;
        self.route(&mut frontier, around, nest.header(), exits)?;
        loop {
            let all = frontier.ahead.values().flatten().chain(&frontier.back).chain(&frontier.out);
            let edges: Vec<Edge> = all.copied().collect();
            if let Some(end) = edges
                .first()
                .map(|first| first.to)
                .filter(|&end| followers.len() == 0 && edges.iter().all(|edge| edge.to == end))
            {
                // The phis of an enclosing loop's header may be among the nest's own inputs.
                if self.survey.dominators.dominates(end, nest.header()) {
                    return Err(Obstacle::IrregularControl.into());
                }
                self.join(end, edges);
                return Ok(end);
            }
            let leaves_early = !frontier.back.is_empty() || !frontier.out.is_empty();
            let next = frontier.ahead.pop_first().filter(|_| !leaves_early);
            let (_, edges) = next.ok_or(Obstacle::IrregularControl)?;
            if self
                .survey
                .loop_headed_by(edges[0].to)
                .is_some_and(|met| followers.next() != Some(met))
            {
                return Err(Obstacle::IrregularControl.into());
            }
            self.advance(&mut frontier, around, Condition::TRUE, edges)?;
            self.place = Place::OUTSIDE;
        }
    }

    /// An iterator over a matrix may be part of the way through a row, but seldom is.
    fn guess_fresh_iterators(&mut self) {
        for (position, first) in std::mem::take(&mut self.resumed) {
            if !self.algebra.symbol_varies(position) {
                self.hints.guess(position, first.into());
            }
        }
    }

    /// Asks for another walk if the facts now decide a minimum or a choice in a bound or address.
    fn keep_late_facts(&mut self) {
        let bounds = self.trace.loops.values().flat_map(|counted| &counted.bounds);
        let pointers = self.trace.terms.iter().filter(|(value, _)| value.ty().is_pointer());
        let polys = bounds.chain(pointers.map(|(_, term)| &term.poly));
        let symbols: BTreeSet<Symbol> = polys.flat_map(Poly::symbols).collect();
        if self.hints.facts.is_empty()
            && symbols.into_iter().any(|symbol| self.algebra.is_decided(symbol))
        {
            let facts =
                self.algebra.facts.iter().filter(|fact| self.algebra.loads_in(fact).is_empty());
            self.hints.facts = facts.cloned().collect();
            self.hints.are_new |= !self.hints.facts.is_empty();
        }
    }

    /// Walks one iteration of `inside`, whose header's phis have their values.
    fn body(&mut self, inside: Loop) -> Result<Frontier, Rejection> {
        let entered = self.place.condition;
        let around = std::mem::replace(&mut self.entered, entered);
        let mut frontier = Frontier::default();
        self.trace.events.push((Event::Header(inside.header()), self.place.clone()));
        self.is_only_path = true;
        let edges = self.block(inside.header(), Condition::TRUE)?;
        self.route(&mut frontier, Some(inside), inside.header(), edges)?;
        while let Some((_, edges)) = frontier.ahead.pop_first() {
            self.advance(&mut frontier, Some(inside), entered, edges)?;
        }
        (self.place.condition, self.entered) = (entered, around);
        Ok(frontier)
    }

    /// Walks the block or the inner loop that `edges` lead to.
    fn advance(
        &mut self,
        frontier: &mut Frontier,
        inside: Option<Loop>,
        entered: Condition,
        edges: Vec<Edge>,
    ) -> Result<(), Rejection> {
        let block = edges[0].to;
        self.place.condition = entered;
        let reached = self.any_of(&edges);
        let reached = if edges.len() > 1 { self.simplify(reached) } else { reached };
        self.place.condition = self.algebra.and(entered, reached);
        let edges = self.restricted(edges, entered);
        let onward = match self.survey.loop_headed_by(block) {
            Some(inner) => {
                let exits = self.counted_loop(inner, edges)?;
                self.restricted(exits, reached)
            }
            None => {
                self.join(block, edges);
                self.is_only_path = frontier.ahead.is_empty() && frontier.back.is_empty();
                self.block(block, reached)?
            }
        };
        self.route(frontier, inside, block, onward)
    }

    fn route(
        &self,
        frontier: &mut Frontier,
        inside: Option<Loop>,
        after: Block,
        edges: Vec<Edge>,
    ) -> Result<(), Rejection> {
        for edge in edges.into_iter().filter(|edge| edge.condition != Condition::FALSE) {
            let position = self.survey.position(edge.to);
            match inside {
                Some(inside) if edge.to == inside.header() => frontier.back.push(edge),
                Some(inside) if !inside.contains(edge.to) => frontier.out.push(edge),
                _ if position <= self.survey.position(after) => {
                    return Err(Obstacle::IrregularControl.into());
                }
                _ => frontier.ahead.entry(position).or_default().push(edge),
            }
        }
        Ok(())
    }

    /// Gives the phis of `block` their values.
    fn join(&mut self, block: Block, edges: Vec<Edge>) {
        for phi in block.phis() {
            if is_truth(phi.ty()) {
                let truth = self.incoming_truth(phi, &edges);
                self.trace.truths.insert(phi, truth);
            } else if is_integer(phi.ty()) {
                let term = self.incoming_term(phi, &edges).unwrap_or_else(|| self.data(phi));
                self.trace.terms.insert(phi, term);
            }
        }
        self.trace.events.push((Event::Join(block, edges), self.place.clone()));
    }

    /// Evaluates the instructions of `block` after its phis, and returns the edges that leave it.
    fn block(&mut self, block: Block, reached: Condition) -> Result<Vec<Edge>, Rejection> {
        self.trace.blocks.insert(block);
        let terminator = block.terminator().expect("a block ends");
        for instruction in block.instructions() {
            if instruction.opcode() == Some(Opcode::Phi) || instruction == terminator {
                continue;
            }
            admit(instruction)?;
            if self.survey.serves_a_message(instruction)
                || self.follow_library(instruction)?
                || self.writes_cells(instruction)
            {
                continue;
            }
            if is_truth(instruction.ty()) {
                let truth = self
                    .evaluate_truth(instruction)
                    .unwrap_or_else(|| self.data_truth(instruction));
                self.trace.truths.insert(instruction, truth);
            } else if is_integer(instruction.ty()) && !self.trace.terms.contains_key(&instruction) {
                let term = self.evaluate(instruction).or_else(|| self.invariant_bits(instruction));
                let term = term.unwrap_or_else(|| self.data(instruction));
                self.trace.terms.insert(instruction, term);
            }
            if instruction.may_read_memory() || instruction.may_write_memory() {
                // Later stages look up the terms of addresses and lengths.
                for operand in instruction.operands().filter(|operand| is_integer(operand.ty())) {
                    self.term(operand);
                }
            }
            self.trace.events.push((Event::Instruction(instruction), self.place.clone()));
        }
        limit(self.trace.events.len(), "instructions", MOST_INSTRUCTIONS)?;
        let edges = self.branch(block, terminator)?;
        Ok(self.restricted(edges, reached))
    }

    fn any_of(&mut self, edges: &[Edge]) -> Condition {
        edges.iter().fold(Condition::FALSE, |any, edge| self.algebra.or(any, edge.condition))
    }

    fn restricted(&mut self, mut edges: Vec<Edge>, to: Condition) -> Vec<Edge> {
        edges.iter_mut().for_each(|edge| edge.condition = self.algebra.and(edge.condition, to));
        edges
    }

    /// `condition`, without the tests that are decided at the current place.
    fn simplify(&mut self, condition: Condition) -> Condition {
        let known = self.trace.known_at(self.algebra, &self.place);
        self.algebra.simplify(condition, &known)
    }

    fn proves(&mut self, claim: &Poly) -> bool {
        let known = self.trace.known_at(self.algebra, &self.place);
        self.algebra.proves(&known, claim)
    }

    fn need(&mut self, kind: NeedKind) -> Needs {
        // A value from before the region may be met again at any place.
        let place = if self.outer_depth > 0 { &Place::OUTSIDE } else { &self.place };
        self.trace.need(kind, place)
    }

    fn need_condition(&mut self, claim: Condition) -> Needs {
        match claim {
            Condition::TRUE => Needs::default(),
            _ => self.need(NeedKind::Holds { under: Condition::TRUE, claim }),
        }
    }

    fn need_at_least_zero(&mut self, poly: &Poly) -> Needs {
        let claim = self.algebra.at_least_zero(poly);
        self.need_condition(claim)
    }

    fn commit(&mut self, needs: &Needs) {
        self.trace.commit(self.algebra, needs, &self.place);
    }

    /// Makes the guard show that `claim` holds at the current place.
    fn assume(&mut self, claim: Condition) {
        let needs = self.need_condition(claim);
        self.commit(&needs);
    }
}

/// Refuses the instructions whose effects the model cannot hold.
pub(crate) fn admit(instruction: Value) -> Result<(), Rejection> {
    let obstacle = match instruction.opcode() {
        Some(Opcode::Load | Opcode::Store)
            if !instruction.is_volatile() && !instruction.is_atomic() =>
        {
            return Ok(());
        }
        Some(
            Opcode::Load
            | Opcode::Store
            | Opcode::Fence
            | Opcode::AtomicRMW
            | Opcode::AtomicCmpXchg,
        ) => Obstacle::OrderedAccess,
        Some(Opcode::Call) => match classify(instruction) {
            Call::Refused(obstacle) => obstacle,
            _ => return Ok(()),
        },
        Some(Opcode::Invoke)
            if matches!(classify(instruction), Call::Allocation { is_zeroed: false }) =>
        {
            return Ok(());
        }
        Some(Opcode::Invoke | Opcode::CallBr) => Obstacle::OpaqueCall,
        Some(Opcode::VAArg | Opcode::LandingPad) => Obstacle::UnsupportedOperation,
        _ => return Ok(()),
    };
    Err(obstacle.at(instruction))
}

fn is_truth(ty: Type) -> bool {
    ty.is_int() && ty.bits() == 1
}

/// Whether values of `ty` have terms.
pub(crate) fn is_integer(ty: Type) -> bool {
    ty.address_space() == Some(0) || (ty.is_int() && (2..=64).contains(&ty.bits()))
}

/// The value that `phi` takes on the edge from `from`.
pub(crate) fn incoming(phi: Value, from: Block) -> Value {
    phi.incoming().into_iter().find(|(_, block)| *block == from).expect("an edge of the phi").0
}
