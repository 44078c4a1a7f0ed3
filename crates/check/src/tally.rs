//! A probe counts what it says it does.
//!
//! A *tally* is a statement `x = x + term`. The probe's verdict is a tally of objections, which only
//! grows. Either each failure of the test objects, or a sum that only successes raise is kept for
//! each group of points, and objects if it ends at zero or below.

use heddle_normalize::{Assumption, Points};
use heddle_scop::{
    Access, Affine, Binary, Cast, Comparison, Operation, Scop, Statement, Subscript, Type, ValueId,
    Values,
};

/// A table of truth has two to this power of rows.
const MOST_ATOMS: usize = 12;

/// Whether a probe without objections has seen the successes that `assumption` claims.
pub(crate) fn counts(source: &Scop, probe: &Scop, assumption: &Assumption) -> bool {
    let test = Test { values: &source[assumption.statement].values, assumption };
    let is_verdict = |it: &&Statement| it.writes().any(|it| !probe[it.array].is_temporary());
    let verdicts = probe.statements.iter().filter(is_verdict).map(Tally::of);
    let Some(verdicts) = verdicts.collect::<Option<Vec<Tally>>>() else { return false };
    let only_grows = verdicts.iter().all(|it| it.sum == verdicts[0].sum && it.bit().is_some());
    only_grows
        && match &assumption.groups {
            None => verdicts.iter().any(|it| test.weighs_failures(it, |weight| weight > 0)),
            Some(groups) => groups
                .iter()
                .all(|group| verdicts.iter().any(|it| test.needs_success(probe, it, group))),
        }
}

struct Tally<'a> {
    statement: &'a Statement,
    sum: &'a Access,
    term: ValueId,
}

impl<'a> Tally<'a> {
    fn of(statement: &'a Statement) -> Option<Self> {
        let (sum, value) = only_store(statement)?;
        let node = &statement.values[value];
        let is_sum = |id: ValueId| statement.values[id].operation == Operation::Read(sum.clone());
        let term = match (&node.operation, node.ty, &node.operands[..]) {
            (Operation::Binary(Binary::Add), Type::INDEX, &[left, right]) => {
                [[left, right], [right, left]].into_iter().find(|it| is_sum(it[0]))?[1]
            }
            _ => return None,
        };
        Some(Self { statement, sum, term })
    }

    /// The truth value whose bit it adds.
    fn bit(&self) -> Option<ValueId> {
        let values = &self.statement.values;
        let is_widened = values[self.term].operation == Operation::Cast(Cast::ZExt);
        let operand = values[self.term].operands.first().copied();
        operand.filter(|&it| is_widened && values[it].ty == Type::BOOL)
    }

    /// The `x`, if it adds the bit of `x <= 0`.
    fn low_element(&self) -> Option<&'a Access> {
        let values = &self.statement.values;
        let node = &values[self.bit()?];
        let operands: Vec<&Operation> =
            node.operands.iter().map(|&it| &values[it].operation).collect();
        match (&node.operation, &operands[..]) {
            (
                Operation::Compare(Comparison::Sle),
                [Operation::Read(element), Operation::Constant(0)],
            ) => Some(element),
            _ => None,
        }
    }
}

/// The source's condition.
struct Test<'a> {
    values: &'a Values,
    assumption: &'a Assumption,
}

impl Test<'_> {
    /// Whether `verdict` objects to each member of `group` in which the test never held.
    fn needs_success(&self, probe: &Scop, verdict: &Tally<'_>, group: &Points) -> bool {
        let Some(sum) = verdict.low_element() else { return false };
        let users = probe.statements.iter();
        let users: Vec<&Statement> =
            users.filter(|it| it.accesses().any(|it| it.array == sum.array)).collect();
        let [start, counting, end] = users[..] else { return false };
        let is_apart = |first: &Statement, second: &Statement| {
            first.loops.is_empty() || first.loops.first() != second.loops.first()
        };
        let starts_at_zero = only_store(start).is_some_and(|(element, value)| {
            element == sum && start.values[value].operation == Operation::Constant(0)
        });
        let own = &self.assumption.points.counters;
        let places = group.counters.iter().map(|it| own.iter().position(|own| own == it));
        let counts_by_group = |tally: Tally<'_>| {
            tally.sum.array == sum.array
                && is_at(tally.sum, places)
                && self.weighs_failures(&tally, |weight| weight <= 0)
        };
        std::ptr::eq(end, verdict.statement)
            && [start, end].iter().all(|it| visits(it, group))
            && is_at(sum, (0..group.counters.len()).map(Some))
            && is_apart(start, counting)
            && is_apart(counting, end)
            && starts_at_zero
            && Tally::of(counting).is_some_and(counts_by_group)
    }

    /// Whether `tally` runs at each point, and adds a weight that `is_right` wherever the test fails.
    fn weighs_failures(&self, tally: &Tally<'_>, is_right: impl Fn(i64) -> bool) -> bool {
        let Assumption { condition, points, .. } = self.assumption;
        if !visits(tally.statement, points) {
            return false;
        }
        // Equal nodes are one, so both sides share their comparisons.
        let mut both = self.values.clone();
        let own = tally.statement.values.map_affine(&|it| in_source(points, it));
        let term = both.absorb(&own)[tally.term.0];
        let mut atoms = Vec::new();
        [*condition, term].into_iter().for_each(|root| collect_atoms(&both, root, &mut atoms));
        atoms.len() <= MOST_ATOMS
            && atoms.iter().all(|&atom| both[atom].ty == Type::BOOL)
            && (0..1 << atoms.len()).all(|row| {
                let value = |root| evaluate(&both, root, &atoms, row);
                value(*condition) != 0 || is_right(value(term) as i64)
            })
    }
}

fn is_logic(values: &Values, id: ValueId) -> bool {
    match values[id].operation {
        Operation::Constant(_) | Operation::Select => true,
        Operation::Cast(Cast::ZExt) => values[values[id].operands[0]].ty == Type::BOOL,
        _ => false,
    }
}

fn collect_atoms(values: &Values, id: ValueId, atoms: &mut Vec<ValueId>) {
    if is_logic(values, id) {
        values[id].operands.iter().for_each(|&operand| collect_atoms(values, operand, atoms));
    } else if !atoms.contains(&id) {
        atoms.push(id);
    }
}

/// The value of `id` where the bits of `row` say which atoms hold.
fn evaluate(values: &Values, id: ValueId, atoms: &[ValueId], row: u64) -> u64 {
    if let Some(place) = atoms.iter().position(|&atom| atom == id) {
        return row >> place & 1;
    }
    let operand = |index: usize| evaluate(values, values[id].operands[index], atoms, row);
    match values[id].operation {
        Operation::Constant(bits) => bits,
        Operation::Select => operand(if operand(0) != 0 { 1 } else { 2 }),
        _ => operand(0),
    }
}

fn only_store(statement: &Statement) -> Option<(&Access, ValueId)> {
    let [store] = &statement.stores[..] else { return None };
    store.when.is_none().then_some((&store.access, store.value))
}

/// Whether the subscripts are just the counters at these depths.
fn is_at(access: &Access, depths: impl Iterator<Item = Option<usize>>) -> bool {
    let counters = depths.map(|depth| Some(Subscript::Affine(Affine::counter(depth?))));
    counters.collect::<Option<Vec<Subscript>>>().is_some_and(|it| it == access.subscripts)
}

/// Whether a statement of the probe runs once at each of `points`.
pub(crate) fn visits(statement: &Statement, points: &Points) -> bool {
    statement.depth() == points.counters.len() && statement.domain == points.domain
}

/// A function of the counters of `points`, in those of the source's statement.
pub(crate) fn in_source(points: &Points, function: &Affine) -> Affine {
    function.map_counters(|place| Affine::counter(points.counters[place]))
}
