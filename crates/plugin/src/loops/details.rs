//! The parts of a verdict that take more than a phrase to find.

use heddle_isl::Context;
use heddle_lift::Lifted;
use heddle_report::Verdict;
use heddle_scop::{DependenceKind, Scop};

/// The isl operations that the search for a recurrence may spend.
const BUDGET: u64 = 500_000;

/// Adds to `pseudo_code` what its made-up parameters stand for.
pub fn with_legend(mut pseudo_code: String, lifted: &Lifted) -> String {
    let is_break = |letter: char| !letter.is_alphanumeric() && letter != '_';
    for (parameter, poly) in lifted.scop.parameters.iter().zip(&lifted.parameters) {
        let meaning = lifted.algebra.describe(poly);
        let is_plain = meaning.replace('.', "_") == parameter.name;
        if !is_plain && pseudo_code.split(is_break).any(|it| it == parameter.name) {
            pseudo_code += &format!("where {} = {meaning}\n", parameter.name);
        }
    }
    pseudo_code
}

/// Names a recurrence that keeps an innermost loop of an unchanged nest serial, if there is one.
pub fn add_recurrence(verdict: &mut Verdict, isl: &Context, scop: &Scop) {
    isl.start_phase(BUDGET);
    let dependences = scop.dependences(isl).unwrap_or_default();
    let recurrences = dependences.iter().filter(|it| {
        // A temporary that another statement wrote is usually new in each iteration.
        it.kind == DependenceKind::Flow
            && it.carrier.is_some_and(|level| level + 1 == scop[it.sink].depth())
            && (it.source == it.sink || !scop[it.sink_access.array].is_temporary())
    });
    let Some(found) = recurrences.max_by_key(|it| it.carrier) else { return };
    let (source, sink) = (&scop[found.source], &scop[found.sink]);
    let [written, read] =
        [(source, &found.source_access), (sink, &found.sink_access)].map(|(statement, access)| {
            match scop.printer(statement).access(statement, access) {
                scalar if access.subscripts.is_empty() => without_number(&scalar).to_owned(),
                element => element,
            }
        });
    let counter = &scop[sink.loops[sink.depth() - 1]].name;
    verdict.reason +=
        &format!("; `{read}` reads what an earlier iteration of `{counter}` wrote to `{written}`");
    let is_floating = source.stores.iter().any(|it| source.values[it.value].ty.is_floating());
    let help = if written != read {
        Some("if the method allows it, write to a second array, and swap the two afterwards")
    } else {
        is_floating.then_some(
            "if it is a sum whose order does not matter, allow reassociation, \
             as -fassociative-math -fno-signed-zeros does",
        )
    };
    verdict.help = help.map(str::to_owned);
}

/// The model numbers the several values of one variable: `sum`, `sum_1`, `sum_2`.
fn without_number(name: &str) -> &str {
    let numbered = name.rsplit_once('_').filter(|(_, number)| number.parse::<u32>().is_ok());
    numbered.map_or(name, |(variable, _)| variable)
}
