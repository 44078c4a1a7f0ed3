//! Makes a failing program small, one change at a time, for as long as it fails in the same way.

use crate::case::Case;
use crate::judge::{Failure, Judge};
use crate::nest::{self, Block, Form, Index, Order, Part, Statement, Value};
use crate::program::{Counter, Layout, Passing, Program};
use crate::runs::{Effort, runs};
use crate::settings::Settings;

/// Each attempt is two compiler runs.
const MOST_ATTEMPTS: usize = 120;

/// The smallest case found, with its one failing run, and how it fails.
pub fn shrink(
    judge: &Judge,
    settings: &Settings,
    program: &Program,
    failure: Failure,
) -> (Case, Failure) {
    let fails = |case: &Case| {
        let found = judge.test(case).ok()?.pop()?.failure?;
        (found.kind() == failure.kind()).then_some(found)
    };
    let (mut settings, mut program, mut latest) =
        (settings.clone(), program.clone(), failure.clone());
    // After a success the search goes on from the same place, as earlier changes would mostly fail again.
    let (mut next, mut refused) = (0, 0);
    for _ in 0..MOST_ATTEMPTS {
        let mut candidates = simpler(&settings, &program);
        if refused >= candidates.len() {
            break;
        }
        next %= candidates.len();
        let candidate = candidates.swap_remove(next);
        match fails(&Case::new(&candidate.0, std::slice::from_ref(&candidate.1))) {
            Some(found) => ((settings, program), latest, refused) = (candidate, found, 0),
            None => (next, refused) = (next + 1, refused + 1),
        }
    }

    let mut case = Case::new(&settings, std::slice::from_ref(&program));
    let small = runs(
        &program,
        Effort { runs: 400, long_runs: 0, largest_size: 20, most_work: 100_000 },
        "small runs",
    );
    let first_run = small.first().or(case.runs.first()).cloned();
    if latest.run.is_some() {
        latest = fails(&Case { runs: small, ..case.clone() }).unwrap_or(latest);
    }
    case.runs = latest.run.clone().or(first_run).into_iter().collect();
    (case, latest)
}

/// Everything that is one step simpler, the largest steps first.
pub fn simpler(settings: &Settings, program: &Program) -> Vec<(Settings, Program)> {
    let with_body = |body| {
        let mut program = Program { body, ..program.clone() };
        let used: Vec<usize> =
            nest::accesses(&program.body).iter().map(|access| access.array).collect();
        let unused =
            program.arrays.iter_mut().enumerate().filter(|(number, _)| !used.contains(number));
        unused.for_each(|(_, array)| *array = None);
        program
    };
    let programs = rewrites(&program.body, without_statements).into_iter().map(with_body);
    let programs = programs
        .chain(plainer(program))
        .chain(rewrites(&program.body, smaller_parts).into_iter().map(with_body));
    let runnable = |other: &Program| {
        other != program && !runs(other, Effort { runs: 3, ..settings.effort() }, "runs").is_empty()
    };

    let optional = settings.options.iter().filter(|option| *option != "--force");
    let fewer_options = optional.map(|dropped| {
        let options =
            settings.options.iter().filter(|option| *option != dropped).cloned().collect();
        (Settings { options, ..settings.clone() }, program.clone())
    });
    fewer_options
        .chain(programs.filter(runnable).map(|program| (settings.clone(), program)))
        .collect()
}

/// The same nest in more ordinary spellings.
fn plainer(program: &Program) -> Vec<Program> {
    let changes: [fn(&mut Program); 7] = [
        |program| program.calling = Default::default(),
        |program| program.habits = Default::default(),
        |program| program.passing = Passing::Arguments,
        |program| program.counter = Counter { bits: 64, signed: true },
        |program| program.arrays.iter_mut().flatten().for_each(|array| array.layout = Layout::Flat),
        |program| {
            let always = program.language == heddle_toolchain::Language::Rust;
            program.arrays.iter_mut().flatten().for_each(|array| array.checked = always);
        },
        |program| {
            nest::visit(&mut program.body, &mut |part| {
                if let Part::Statement(Statement::Loop(each)) = part {
                    each.form = Form::Plain;
                }
            });
        },
    ];
    let changed = changes.map(|change| {
        let mut program = program.clone();
        change(&mut program);
        program
    });
    changed.into()
}

/// Every block that comes from one change to one part. `change` makes the numbered change to
/// a part, and says whether there is one of that number.
fn rewrites(block: &Block, change: fn(Part, usize) -> bool) -> Vec<Block> {
    let parts = nest::collect(block, |_| Some(())).len();
    let rewrite = |place: usize, choice| {
        let (mut block, mut seen, mut changed) = (block.clone(), 0, false);
        nest::visit(&mut block, &mut |part| {
            changed |= seen == place && change(part, choice);
            seen += 1;
        });
        changed.then_some(block)
    };
    (0..parts).flat_map(|place| (0..).map_while(move |choice| rewrite(place, choice))).collect()
}

/// Drops a statement, or puts its inside in its place.
fn without_statements(part: Part, choice: usize) -> bool {
    let Part::Block(block) = part else { return false };
    let place = choice / 2;
    let inside = match block.get(place) {
        None => return false,
        Some(_) if choice.is_multiple_of(2) && block.len() > 1 => Vec::new(),
        Some(_) if choice.is_multiple_of(2) => return true,
        Some(Statement::If(_, then, _)) => then.clone(),
        Some(Statement::Loop(each)) => {
            let mut body = each.body.clone();
            nest::visit(&mut body, &mut |part| {
                if let Part::Index(index) = part {
                    *index = index.with(each.counter, &each.lower);
                }
            });
            body
        }
        Some(_) => return true,
    };
    block.splice(place..=place, inside);
    true
}

fn smaller_parts(part: Part, choice: usize) -> bool {
    fn replace<T>(whole: &mut T, choices: Vec<T>, choice: usize) -> bool {
        choices.into_iter().nth(choice).map(|smaller| *whole = smaller).is_some()
    }
    match part {
        Part::Statement(Statement::Loop(each)) => {
            replace(&mut each.order, vec![Order::Up(1)], choice)
        }
        Part::Value(value) => {
            let operands = match &*value {
                Value::Unary(_, operand) => vec![(**operand).clone()],
                Value::Binary(_, left, right) | Value::Select(_, left, right) => {
                    vec![(**left).clone(), (**right).clone()]
                }
                _ => Vec::new(),
            };
            replace(value, operands, choice)
        }
        Part::Index(index) => {
            let operands = match &*index {
                Index::Binary(_, left, _) | Index::Byte(left) => vec![(**left).clone()],
                Index::Lookup(_) => vec![0.into()],
                _ => Vec::new(),
            };
            replace(index, operands, choice)
        }
        _ => false,
    }
}
