//! The parts of a verdict that show the model, in the names of the source.
//!
//! The model's own names are identifiers, numbered where they clash and made up where the source has
//! none. A verdict shows `#2` for a second loop without a counter, and words in brackets for the rest.

use std::collections::{HashMap, HashSet};

use heddle_isl::Context;
use heddle_lift::{Lifted, operand};
use heddle_plan::Plan;
use heddle_report::Verdict;
use heddle_scop::{
    Access, DependenceKind, InputId, Operation, Scop, Statement, Storage, Subscript,
};

/// The isl operations that the search for a recurrence may spend.
const BUDGET: u64 = 500_000;

/// The most characters of a statement that is shown in full.
const LONGEST_STATEMENT: usize = 72;

const UNNAMED_ARRAY: &str = "⟨array⟩";
const UNNAMED_TEMPORARY: &str = "⟨temporary⟩";

/// `scop`, which is `lifted`'s or was derived from it, with the names that the user knows.
pub fn in_source_names(scop: &Scop, lifted: &Lifted) -> Scop {
    let bindings = lifted.end.function().blocks().flat_map(|block| block.bindings());
    let variables: HashSet<String> = bindings.map(|binding| binding.name()).collect();
    let variable = |name: &str| {
        let stem = name.rsplit_once('_').filter(|(_, number)| number.parse::<u32>().is_ok());
        let mut spellings = [name].into_iter().chain(stem.map(|(stem, _)| stem));
        spellings.find(|&it| variables.contains(it)).map(str::to_owned)
    };
    let arrays = lifted.scop.arrays.iter().map(|array| {
        let name = match array.storage {
            Storage::Flat(base) | Storage::Rows(base) | Storage::Alternating([base, _]) => {
                lifted.input_name(base).unwrap_or(UNNAMED_ARRAY.into())
            }
            // `t` is also what lifting calls a value without a variable.
            _ => variable(&array.name).filter(|it| it != "t").unwrap_or(UNNAMED_TEMPORARY.into()),
        };
        (array.name.as_str(), name)
    });
    let arrays: HashMap<&str, String> = arrays.collect();

    let mut named = scop.clone();
    for array in &mut named.arrays {
        array.name = with_role(&array.name, |root| arrays.get(root).cloned(), UNNAMED_TEMPORARY);
    }
    for (index, input) in named.inputs.iter_mut().enumerate() {
        input.name = lifted.input_name(InputId(index)).map_or("⟨value⟩".into(), operand);
    }
    for (index, parameter) in named.parameters.iter_mut().enumerate() {
        let formula = lifted.parameters.get(index).and_then(|it| lifted.algebra.describe(it));
        parameter.name = formula.unwrap_or("⟨size⟩".into());
    }
    for statement in &scop.statements {
        for (id, depth) in statement.loops.iter().zip(1..) {
            named.loops[id.0].name = with_role(&scop[*id].name, variable, &format!("#{depth}"));
        }
    }
    named
}

/// The normal form calls a copy of `a` by its role, as `a.before`, or by a number.
fn with_role(name: &str, spell: impl Fn(&str) -> Option<String>, otherwise: &str) -> String {
    let mut parts = name.split('.');
    let root = parts.next().and_then(spell).unwrap_or(otherwise.into());
    parts.filter(|part| part.parse::<u32>().is_err()).fold(root, |name, role| name + "." + role)
}

/// The loops of `plan`. A statement that is not short and plain shows only what it assigns.
pub fn pseudo_code(plan: &Plan, named: &Scop) -> String {
    let abbreviation = |statement: &Statement| {
        let printer = named.printer(statement);
        let full = printer.statement(statement);
        let mut operations = statement.values.iter().map(|(_, node)| &node.operation);
        let is_plain = full.chars().count() <= LONGEST_STATEMENT
            && !full.starts_with('{')
            && operations.all(|it| {
                !matches!(it, Operation::Cast(_) | Operation::Freeze | Operation::Call { .. })
            });
        let targets = statement.stores.iter().map(|store| element(named, statement, &store.access));
        let targets: Vec<String> = targets.collect();
        let short = if targets.is_empty() { "...;".into() } else { targets.join(", ") + " = ...;" };
        (!is_plain).then_some((full, short))
    };
    let abbreviations: HashMap<String, String> =
        named.statements.iter().filter_map(abbreviation).collect();
    let line = |line: &str| {
        let text = line.trim_start();
        let shown = abbreviations.get(text).map_or(text, String::as_str);
        format!("{}{shown}\n", &line[..line.len() - text.len()])
    };
    plan.pseudo_code(named).lines().map(line).collect()
}

/// An access, without the subscripts that data selects.
fn element(named: &Scop, statement: &Statement, access: &Access) -> String {
    if access.subscripts.iter().any(|it| matches!(it, Subscript::Computed { .. })) {
        return format!("{}[...]", named[access.array].name);
    }
    named.printer(statement).access(statement, access)
}

/// Names a recurrence that keeps an innermost loop of an unchanged nest serial, if there is one.
pub fn add_recurrence(verdict: &mut Verdict, isl: &Context, scop: &Scop, lifted: &Lifted) {
    isl.start_phase(BUDGET);
    let dependences = scop.dependences(isl).unwrap_or_default();
    let recurrences = dependences.iter().filter(|it| {
        // A temporary that another statement wrote is usually new in each iteration.
        it.kind == DependenceKind::Flow
            && it.carrier.is_some_and(|level| level + 1 == scop[it.sink].depth())
            && (it.source == it.sink || !scop[it.sink_access.array].is_temporary())
    });
    let Some(found) = recurrences.max_by_key(|it| it.carrier) else { return };
    let named = &in_source_names(scop, lifted);
    let (source, sink) = (&named[found.source], &named[found.sink]);
    let (written, read) =
        (element(named, source, &found.source_access), element(named, sink, &found.sink_access));
    let (array, counter) =
        (&named[found.sink_access.array].name, &named[sink.loops[sink.depth() - 1]].name);
    let is_spelled = |text: &str| !text.contains(['#', '⟨']);
    let iteration =
        if is_spelled(counter) { format!("`{counter}`") } else { "the inner loop".into() };
    verdict.reason += &if !named[found.sink_access.array].is_temporary()
        && is_spelled(&(read.clone() + &written))
    {
        format!("; `{read}` reads what an earlier iteration of {iteration} wrote to `{written}`")
    } else if is_spelled(array) {
        format!("; `{array}` reads what an earlier iteration of {iteration} wrote")
    } else {
        format!("; each iteration of {iteration} needs a result of an earlier one")
    };
}
