//! One statement at one vector of one row. A value that is the same in all lanes stays a scalar.

use std::collections::BTreeMap;

use heddle_scop::{
    Access, Affine, Binary, Cast, Comparison, Errno, Node, Operation, Storage, Subscript, ValueId,
};

use super::arrays::Element;
use super::calls::Call;
use super::columns::Columns;
use super::memory::Memory;
use super::numbers::in_vectors;
use super::point::Point;
use super::records::Records;
use super::silencer::{Silencer, disguise};
use crate::builder::Builder;
use crate::code::Work;
use crate::conditions::{Literal, conjuncts};
use crate::counter::Counter;
use crate::exceptions::{Silence, divides_integers, keeps_nan, silence};
use crate::program::{self, Type, Value, Variable};

/// What a tile in which every point runs adds to its statements.
pub(super) struct Whole<'s> {
    pub columns: &'s mut Columns,
    pub records: &'s Records,
    /// In an optimistic loop, the lanes in which a rare call was due.
    pub skipped_calls: Option<Variable>,
}

pub(super) struct Statement<'s, 'a> {
    builder: &'a Builder,
    memory: &'s mut Memory<'a>,
    work: &'s Work,
    point: Point,
    /// The lanes that run, if not all do. Some lane of the row always runs.
    mask: Option<Value>,
    whole: Option<Whole<'s>>,
    values: BTreeMap<ValueId, Value>,
    /// The members of each call's result, by the first node that needed it.
    calls: Vec<(ValueId, Vec<Value>)>,
    /// Where the source would run an operation, by its conditions and whether it has lanes.
    runs: BTreeMap<(&'s [Literal], bool), Option<Value>>,
    silencer: Silencer,
}

impl<'s, 'a> Statement<'s, 'a> {
    pub fn write(
        memory: &'s mut Memory<'a>,
        work: &'s Work,
        point: Point,
        mask: Option<Value>,
        whole: Option<Whole<'s>>,
    ) {
        let builder = memory.builder;
        let gate = work.gate.filter(|_| whole.as_ref().is_none_or(|it| it.columns.is_empty()));
        let (values, calls, runs, silencer) = Default::default();
        let mut this =
            Self { builder, memory, work, point, mask, whole, values, calls, runs, silencer };
        let opens = gate.map(|gate| builder.logical_and(mask, this.value(gate)));
        builder.when(this.any_for_branch(opens), || this.perform());
    }

    /// Everything is computed before anything is stored.
    fn perform(&mut self) {
        let (builder, work, mask) = (self.builder, self.work, self.mask);
        let skipped_calls = self.whole.as_ref().and_then(|whole| whole.skipped_calls);
        for (id, node) in work.statement.values.iter().filter(|(_, node)| work.always_runs(node)) {
            match skipped_calls.zip(node.when) {
                Some((skipped, when)) => self.skip_call(id, when, skipped),
                None => _ = self.value(id),
            }
        }
        let mut stores = Vec::new();
        for store in &work.statement.stores {
            if self.memory.arrays().storage(&store.access) != Some(Storage::Effect) {
                let when = store.when.map(|when| self.value(when));
                let element = self.element(&store.access, store.value);
                stores.push((&store.access, element, self.value(store.value), when));
            }
        }
        for (access, element, value, when) in stores {
            let Some(when) = when else {
                self.store(access, element, value);
                continue;
            };
            // Masked stores are slow on many processors, and data often masks all lanes.
            let (runs, active) = if when.is_vector() {
                let active = builder.logical_and(mask, when);
                (active, Some(active))
            } else {
                (builder.logical_and(mask.map(|mask| builder.any(mask)), when), mask)
            };
            builder.when(self.any_for_branch(Some(runs)), || {
                self.memory.store(&element, value, active)
            });
        }
    }

    fn any_for_branch(&self, lanes: Option<Value>) -> Value {
        let is_for_vectorizer = self.memory.tile().width == 1 && !self.work.only_if.is_empty();
        match lanes {
            None => Value::truth(true),
            Some(truth) if is_for_vectorizer => disguise(self.builder, truth),
            Some(lanes) => self.builder.any(lanes),
        }
    }

    fn store(&mut self, access: &Access, element: Element, value: Value) {
        let is_replaced_below = self.is_replaced_below(access);
        let Some((whole, place)) = self.whole.as_mut().zip(self.point.in_tile()) else {
            return self.memory.store(&element, value, self.mask);
        };
        if whole.columns.handles(access) {
            whole.columns.write(
                access,
                place,
                self.builder.broadcast(value, self.memory.tile().width),
            );
        } else if is_replaced_below {
            self.memory.passed_down.push((element.access, value));
        } else if let Some(field) = whole.records.field(access).filter(|it| it.is_stored_whole) {
            self.memory.store_field(&element, value, field);
        } else {
            self.memory.store(&element, value, None);
        }
    }

    /// Whether the next row of a whole tile is sure to store to the same element. No pass after
    /// ours would remove this store if a row has several.
    fn is_replaced_below(&self, access: &Access) -> bool {
        let work = self.work;
        let is_fixed =
            |it: &Subscript| matches!(it, Subscript::Affine(it) if !Counter::Jam.moves(it));
        let stands_alone =
            |(other, _): &(&Access, _)| *other == access || !other.may_share_field(access);
        self.point.row.is_some_and(|row| row + 1 < self.memory.tile().rows)
            && !self.memory.arrays().is_in_registers(access)
            && access.subscripts.iter().all(is_fixed)
            && work.gate.is_none()
            && work.statement.stores.iter().all(|store| store.when.is_none())
            && work.accesses().iter().all(stands_alone)
    }

    /// Notes the lanes in which a rare call may be due, and goes on as if it were not.
    fn skip_call(&mut self, call: ValueId, when: ValueId, skipped: Variable) {
        let (builder, values) = (self.builder, &self.work.statement.values);
        // Not-a-number is rare enough by itself, and the choices that hang on its test then fold.
        let tests_nan =
            |id: &ValueId| values[*id].operation == Operation::Compare(Comparison::FUno);
        let sign = conjuncts(values, when).into_iter().find(tests_nan).unwrap_or(when);
        let due = builder.unary(program::Operation::Freeze, self.value(sign));
        builder.write(skipped, builder.or(builder.read(skipped), due));
        self.values.extend([sign, when].map(|id| (id, Value::truth(false))));
        self.values.insert(call, Type::of(values[call].ty).zero());
    }

    /// Evaluates the subscripts of an access to `value` as far as they are not affine.
    fn element(&mut self, access: &Access, value: ValueId) -> Element {
        let mut element =
            Element::new(self.point.access(access), self.work.statement.values[value].ty);
        let is_interior = self.whole.is_some() && !self.work.whole.is_empty();
        for subscript in &mut element.access.subscripts {
            match subscript {
                Subscript::Computed { interior: Some(interior), .. } if is_interior => {
                    *subscript = Subscript::Affine(interior.position.clone());
                }
                Subscript::Computed { value, .. } => {
                    _ = element.computed.insert(*value, self.value(*value))
                }
                Subscript::Affine(_) | Subscript::Modulo(..) => {}
            }
        }
        element
    }

    /// The lanes of the mask in which `when` holds too.
    fn active(&self, when: Option<Value>) -> Option<Value> {
        when.map(|when| self.builder.logical_and(self.mask, when)).or(self.mask)
    }

    fn value(&mut self, id: ValueId) -> Value {
        if let Some(&known) = self.values.get(&id) {
            return known;
        }
        let node = &self.work.statement.values[id];
        let value = if self.work.sources.contains_key(&id) {
            self.read(id, node)
        } else {
            let operands: Vec<Value> = node.operands.iter().map(|&it| self.value(it)).collect();
            let when = node.when.map(|when| self.value(when));
            match &node.operation {
                Operation::Constant(bits) => Value::Constant(*bits, Type::of(node.ty)),
                Operation::Input(input) => self.memory.arrays().inputs[input.0],
                Operation::Index(position) => self.index(&self.point.localize(position), node),
                Operation::Call { member, .. } => {
                    self.call(id, &operands, when)[member.unwrap_or(0) as usize]
                }
                _ => self.compute(id, node, operands, when),
            }
        };
        self.values.insert(id, value);
        value
    }

    fn read(&mut self, id: ValueId, node: &Node) -> Value {
        let (builder, source, mask) = (self.builder, &self.work.sources[&id], self.mask);
        if let Some((whole, place)) = self.whole.as_mut().zip(self.point.in_tile())
            && whole.columns.handles(source)
        {
            return whole.columns.read(self.memory, source, place, node.ty);
        }
        // A copy may be read wherever its statement runs.
        let when = node.when.filter(|_| !self.work.is_packed(id)).map(|when| self.value(when));
        let element = self.element(source, id);
        match (when, self.whole.as_ref().and_then(|whole| whole.records.field(source))) {
            (None, Some(field)) => self.memory.load_field(&element, field),
            (Some(uniform), _) if !uniform.is_vector() => {
                let runs = builder.logical_and(mask.map(|mask| builder.any(mask)), uniform);
                builder.values_if(runs, false, || vec![self.memory.load(&element, mask, true)])[0]
            }
            _ => {
                let active = self.active(when);
                self.memory.load(&element, active, when.is_none())
            }
        }
    }

    fn index(&self, position: &Affine, node: &Node) -> Value {
        let (builder, width) = (self.builder, self.memory.tile().width);
        let first = self.memory.indices.value(&Counter::Lane.fix(position, 0));
        let first = builder.cast(Cast::Trunc, first, node.ty);
        match Counter::Lane.slope(position) {
            0 => first,
            step => {
                let steps = builder.steps(Type::vector(node.ty, width), step);
                builder.binary(Binary::Add, builder.broadcast(first, width), steps)
            }
        }
    }

    fn compute(
        &mut self,
        id: ValueId,
        node: &Node,
        mut operands: Vec<Value>,
        when: Option<Value>,
    ) -> Value {
        let builder = self.builder;
        if divides_integers(&node.operation)
            && let Some(active) = self.active(when)
        {
            operands[1] = builder.select(active, operands[1], operands[1].ty().number(1));
        }
        let has_lanes = operands.iter().any(|operand| operand.is_vector());
        let silence = silence(&self.work.statement.values, node);
        self.keep_from_folding(node, &mut operands);
        let silenced = silence.and_then(|silence| Some((silence, self.runs(id, has_lanes)?)));
        if let Some((silence, runs)) = silenced {
            let order = self.cheapest_to_change(node, &operands, runs);
            self.silencer.silence(builder, silence, runs, &mut operands, &order);
        }
        if let Some(value) = in_vectors(builder, &node.operation, &operands, node.ty) {
            return value;
        }
        let operation = match &node.operation {
            Operation::Binary(operator) => program::Operation::Binary(*operator),
            Operation::Negate => program::Operation::Negate,
            Operation::Compare(comparison) => program::Operation::Compare(*comparison),
            Operation::Cast(cast) => program::Operation::Cast(*cast),
            Operation::Select => program::Operation::Select,
            Operation::Freeze => program::Operation::Freeze,
            Operation::Intrinsic(name) => program::Operation::Intrinsic(name.clone()),
            other => unreachable!("`value` handles {other:?}"),
        };
        let (first, operands) = (operands[0], builder.alike(operands));
        let ty = operands[0].ty().with(node.ty);
        let mut value = builder.define_all(operation, &operands, &[ty], node.fast_math)[0];
        // LLVM would pair the rows, and divide zero by zero in the other half of their register.
        if node.operation == Operation::Binary(Binary::FDiv)
            && ty == Type::of(heddle_scop::Type::Float)
            && silence.is_some()
            && self.memory.tile().rows > 1
        {
            value = builder.unary(program::Operation::Opaque, value);
        }
        if let Some(when) = when.filter(|_| self.work.zeroed.contains(&id)) {
            return builder.select(disguise(builder, when), value, value.ty().zero());
        }
        match silenced {
            Some((Silence::Nan(_), runs)) => self.silencer.note(value, runs),
            None if keeps_nan(node) => self.silencer.pass_on(first, value),
            _ => {}
        }
        value
    }

    /// Parts the pairs of operations that LLVM would fold into something that raises exceptions.
    fn keep_from_folding(&self, node: &Node, operands: &mut [Value]) {
        let (Some(&source), Some(last)) = (node.operands.last(), operands.last_mut()) else {
            return;
        };
        let barrier = match (&node.operation, &self.work.statement.values[source].operation) {
            _ if node.fast_math.excludes_nans() => return,
            // `x / (y < 1 ? 1 : y)` would become a choice between `x` and `x / y`.
            (Operation::Binary(Binary::FDiv), Operation::Select) if last.is_vector() => {
                program::Operation::Opaque
            }
            // `(float)(int)x` would convert all that lies in the register of `x`.
            (Operation::Cast(Cast::SiToFp), Operation::Cast(Cast::FpToSi)) if !last.is_vector() => {
                program::Operation::Freeze
            }
            _ => return,
        };
        *last = self.builder.unary(barrier, *last);
    }

    /// Where the source would run an operation, unless that is everywhere. One that is the same in
    /// all lanes runs if any needs it.
    fn runs(&mut self, id: ValueId, has_lanes: bool) -> Option<Value> {
        let builder = self.builder;
        let literals = self.work.only_if.get(&id).map_or(&[][..], Vec::as_slice);
        if let Some(&known) = self.runs.get(&(literals, has_lanes)) {
            return known;
        }
        let mut tests: Vec<Value> = Vec::new();
        for &(test, holds) in literals {
            let test = builder.unary(program::Operation::Freeze, self.value(test));
            tests.push(if holds { test } else { builder.not(test) });
        }
        tests.extend(self.mask.filter(|_| has_lanes || tests.iter().any(|test| test.is_vector())));
        let all = tests.into_iter().reduce(|all, test| builder.and(all, test));
        let runs = all.map(|all| if has_lanes { all } else { builder.any(all) });
        self.runs.insert((literals, has_lanes), runs);
        runs
    }

    /// The places of the operands. LLVM would fold a change to a constant into the operation, and
    /// a change to an accumulator would lengthen its recurrence.
    fn cheapest_to_change(&self, node: &Node, operands: &[Value], runs: Value) -> Vec<usize> {
        let is_stored = |id: &ValueId| {
            let source = self.work.sources.get(id);
            source
                .is_some_and(|it| self.work.statement.writes().any(|write| write.array == it.array))
        };
        let mut order: Vec<usize> = (0..operands.len()).collect();
        order.sort_by_key(|&place| {
            let is_constant = matches!(operands[place], Value::Constant(..));
            (
                is_constant,
                is_stored(&node.operands[place]),
                operands[place].is_vector() != runs.is_vector(),
            )
        });
        order
    }

    /// The members of a call's result; nodes that differ only in their member share one call.
    fn call(&mut self, id: ValueId, operands: &[Value], when: Option<Value>) -> Vec<Value> {
        let values = &self.work.statement.values;
        let identity = |id: ValueId| match values[id].operation {
            Operation::Call { function, member, rare } => {
                (function, member.is_some(), rare, &values[id].operands, values[id].when)
            }
            _ => unreachable!("only calls have members"),
        };
        if let Some((_, made)) = self.calls.iter().find(|(it, _)| identity(*it) == identity(id)) {
            return made.clone();
        }
        let (function, is_pair, is_rare, ..) = identity(id);
        if self.memory.arrays().scop[function].errno == Errno::MaySet {
            self.memory.transfers.reuse_memory();
        }
        let members = vec![Type::of(values[id].ty); 1 + usize::from(is_pair)];
        let (builder, width) = (self.builder, self.memory.tile().width);
        let (mut operands, mut runs) = (operands.to_vec(), self.active(when));
        // LLVM's vectorizer makes a call that has no effect in all lanes.
        if let Some(truth) = runs.filter(|_| width == 1 && !is_rare)
            && operands.first().is_some_and(|first| first.ty().scalar.is_floating())
        {
            self.silencer.silence(builder, Silence::Nan(1), truth, &mut operands, &[0]);
            runs = Some(disguise(builder, truth));
        }
        let made =
            Call { builder, function, operands: &operands, members, width }.make(runs, is_rare);
        self.calls.push((id, made.clone()));
        made
    }
}
