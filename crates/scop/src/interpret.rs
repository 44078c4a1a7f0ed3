//! A slow, obvious interpreter: the oracle for tests of whatever reorders or rewrites a `Scop`.
//!
//! Memory is a table of elements, so strides and bases play no part. What is not known, such as an
//! element's first value or the result of a library call, is a hash of what determines it.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::arithmetic::intrinsic;
use crate::{
    Access, Affine, ArrayId, Errno, FunctionId, InputId, Node, Operation, Scop, Statement,
    StatementId, Storage, Subscript, Type, Variable,
};

/// An array and a position in it.
pub type Element = (ArrayId, Vec<i64>);

/// One execution of a statement.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instance {
    /// The statement.
    pub statement: StatementId,
    /// The values of its counters.
    pub counters: Vec<i64>,
}

/// What a run leaves for the rest of the program to see.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// The last bits of each element of memory that was written.
    pub written: BTreeMap<Element, u64>,
    /// Each element of memory that was read or written.
    pub touched: BTreeSet<Element>,
    /// The calls that may have set `errno`, with their arguments.
    pub calls: BTreeSet<(FunctionId, Vec<u64>)>,
    /// For each [`Storage::Effect`] element, the calls of the instances that stored to it, in order.
    pub effects: BTreeMap<Element, Vec<(FunctionId, Vec<u64>)>>,
    /// Whether an integer division trapped.
    pub trapped: bool,
}

/// The state of a run.
pub struct Machine<'a> {
    scop: &'a Scop,
    parameters: &'a [i64],
    seed: u64,
    temporaries: BTreeMap<Element, u64>,
    outcome: Outcome,
}

impl Scop {
    /// Runs every instance in source order, on the memory and inputs that `seed` determines.
    pub fn run(&self, parameters: &[i64], seed: u64) -> Outcome {
        let mut machine = Machine::new(self, parameters, seed);
        self.instances_in_order(parameters)
            .iter()
            .for_each(|instance| machine.run_instance(instance));
        machine.finish()
    }

    /// A value for each parameter: the one named, and otherwise 0.
    pub fn parameter_values(&self, named: &[(&str, i64)]) -> Vec<i64> {
        let value = |name: &str| named.iter().find(|pair| pair.0 == name).map_or(0, |pair| pair.1);
        self.parameters.iter().map(|parameter| value(&parameter.name)).collect()
    }

    /// Every instance, in source order.
    pub fn instances_in_order(&self, parameters: &[i64]) -> Vec<Instance> {
        let mut instances = Vec::new();
        for statement in self.statement_ids() {
            let points = points(&self[statement], parameters);
            instances.extend(points.into_iter().map(|counters| Instance { statement, counters }));
        }
        instances.sort_by(|a, b| {
            let shared = self[a.statement].shared_depth(&self[b.statement]);
            (&a.counters[..shared], a.statement).cmp(&(&b.counters[..shared], b.statement))
        });
        instances
    }
}

/// Walks the bounds that Fourier-Motzkin elimination gives each counter.
fn points(statement: &Statement, parameters: &[i64]) -> Vec<Vec<i64>> {
    let mut constraints: BTreeSet<Affine> = statement.domain.iter().cloned().collect();
    let mut levels = Vec::new();
    for depth in (0..statement.depth()).rev() {
        let (lower, upper): (Vec<Affine>, Vec<Affine>) =
            constraints.extract_if(.., |c| c.slope(depth) != 0).partition(|c| c.slope(depth) > 0);
        for (lower, upper) in lower.iter().flat_map(|l| upper.iter().map(move |u| (l, u))) {
            let sum = lower.clone() * -upper.slope(depth) + upper.clone() * lower.slope(depth);
            constraints.insert(sum);
        }
        levels.push((depth, lower, upper));
    }
    if constraints.iter().any(|c| value_at(c, parameters, &[]) < 0) {
        return Vec::new();
    }
    let mut points = vec![Vec::new()];
    for (depth, lower, upper) in levels.into_iter().rev() {
        let extend = |outer: Vec<i64>| {
            let origin = [outer.as_slice(), &[0]].concat();
            let slack =
                |c: &Affine| value_at(c, parameters, &origin).div_euclid(c.slope(depth).abs());
            let first = lower.iter().map(|c| -slack(c)).max().expect("a lower bound");
            let last = upper.iter().map(slack).min().expect("an upper bound");
            (first..=last).map(move |counter| [outer.as_slice(), &[counter]].concat())
        };
        points = points.into_iter().flat_map(extend).collect();
    }
    points
}

fn value_at(function: &Affine, parameters: &[i64], counters: &[i64]) -> i64 {
    function.evaluate(|variable| match variable {
        Variable::Parameter(id) => parameters[id.0],
        Variable::Counter(depth) => counters[depth],
    })
}

impl<'a> Machine<'a> {
    /// A machine whose memory and inputs `seed` determines.
    pub fn new(scop: &'a Scop, parameters: &'a [i64], seed: u64) -> Self {
        Self { scop, parameters, seed, temporaries: BTreeMap::new(), outcome: Outcome::default() }
    }

    /// Runs one instance, whether or not its domain holds it.
    pub fn run_instance(&mut self, instance: &Instance) {
        let statement = &self.scop[instance.statement];
        let mut values: Vec<u64> = Vec::new();
        let mut calls = Vec::new();
        for (id, node) in statement.values.iter() {
            if node.when.is_some_and(|when| values[when.0] == 0) {
                values.push(self.arbitrary(node.ty, ("unspecified", instance.statement, id)));
                continue;
            }
            if let Operation::Call { function, .. } = node.operation
                && self.scop[function].errno == Errno::MaySet
            {
                calls.push((function, node.operands.iter().map(|id| values[id.0]).collect()));
            }
            values.push(self.evaluate(statement, node, &instance.counters, &values));
        }
        for store in &statement.stores {
            if store.when.is_some_and(|when| values[when.0] == 0) {
                continue;
            }
            let element = self.element(&store.access, &instance.counters, &values);
            match self.scop[store.access.array].storage {
                Storage::Effect => {
                    self.outcome.effects.entry(element).or_default().extend(calls.clone())
                }
                Storage::Temporary(_) => {
                    _ = self.temporaries.insert(element, values[store.value.0])
                }
                _ => {
                    self.outcome.touched.insert(element.clone());
                    self.outcome.written.insert(element, values[store.value.0]);
                }
            }
        }
        self.outcome.calls.extend(calls);
    }

    /// The bits that an element of type `ty` holds now.
    pub fn peek(&self, element: &Element, ty: Type) -> u64 {
        let written = self.outcome.written.get(element).or(self.temporaries.get(element));
        written.copied().unwrap_or_else(|| self.arbitrary(ty, element))
    }

    /// The bits of an input of type `ty`.
    pub fn input(&self, id: InputId, ty: Type) -> u64 {
        self.arbitrary(ty, id)
    }

    /// The result of an intrinsic.
    pub fn intrinsic(&self, name: &str, ty: Type, operands: &[u64]) -> u64 {
        intrinsic(name, ty, operands).unwrap_or_else(|| self.arbitrary(ty, (name, operands)))
    }

    /// The result of a call, or one member of it.
    pub fn call(
        &self,
        function: FunctionId,
        member: Option<u32>,
        ty: Type,
        arguments: &[u64],
    ) -> u64 {
        self.arbitrary(ty, (function, member, arguments))
    }

    /// Ends the run.
    pub fn finish(self) -> Outcome {
        self.outcome
    }

    fn evaluate(
        &mut self,
        statement: &Statement,
        node: &Node,
        counters: &[i64],
        values: &[u64],
    ) -> u64 {
        let operands: Vec<u64> = node.operands.iter().map(|id| values[id.0]).collect();
        let operand_type = || statement.values[node.operands[0]].ty;
        let ty = node.ty;
        match &node.operation {
            Operation::Constant(bits) => *bits,
            Operation::Input(id) => self.input(*id, ty),
            Operation::Index(position) => {
                ty.truncate(value_at(position, self.parameters, counters) as u64)
            }
            Operation::Read(access) => {
                let element = self.element(access, counters, values);
                if !matches!(
                    self.scop[access.array].storage,
                    Storage::Temporary(_) | Storage::Effect
                ) {
                    self.outcome.touched.insert(element.clone());
                }
                self.peek(&element, ty)
            }
            Operation::Binary(operator) => {
                let result = operator.apply(ty, operands[0], operands[1]);
                self.outcome.trapped |= result.is_none();
                result.unwrap_or(0)
            }
            Operation::Negate => ty.round(-ty.real(operands[0])),
            Operation::Compare(comparison) => {
                comparison.holds(operand_type(), operands[0], operands[1]).into()
            }
            Operation::Cast(cast) => cast.apply(operand_type(), ty, operands[0]),
            Operation::Select => operands[if operands[0] != 0 { 1 } else { 2 }],
            Operation::Freeze => operands[0],
            Operation::Intrinsic(name) => self.intrinsic(name, ty, &operands),
            Operation::Call { function, member, .. } => {
                self.call(*function, *member, ty, &operands)
            }
        }
    }

    fn element(&self, access: &Access, counters: &[i64], values: &[u64]) -> Element {
        let at = |position| value_at(position, self.parameters, counters);
        let position = access.subscripts.iter().map(|subscript| match subscript {
            Subscript::Affine(position) => at(position),
            Subscript::Modulo(position, modulus) => at(position).rem_euclid(*modulus),
            Subscript::Computed { value, .. } => values[value.0] as i64,
        });
        (access.array, position.collect())
    }

    /// Numbers from -2 to 2 whose sums round, and integers so small that subscripts collide.
    fn arbitrary(&self, ty: Type, key: impl Hash) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.seed, key).hash(&mut hasher);
        let bits = hasher.finish();
        if ty.is_floating() {
            ty.round(bits as i64 as f64 / 2f64.powi(62))
        } else {
            ty.truncate(bits % 8)
        }
    }
}
