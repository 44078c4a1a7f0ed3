//! Seeded nests with the shapes that the planner knows, bent by random bounds and subscripts.

use fastrand::Rng;

pub fn nest(rng: &mut Rng) -> String {
    let mut text = String::new();
    for _ in 0..rng.usize(1..3) {
        text += &match rng.u32(..4) {
            0 => sweeps(rng),
            1 => update(rng),
            _ => any_loop(rng, 0),
        };
    }
    text
}

const COUNTERS: [&str; 3] = ["i", "j", "k"];

fn pick(rng: &mut Rng, choices: &[&'static str]) -> &'static str {
    choices[rng.usize(..choices.len())]
}

/// Stencils that repeat, in place or between two grids.
fn sweeps(rng: &mut Rng) -> String {
    let grids: &[_] = match rng.u32(..3) {
        0 => &[("a", "a")],
        1 => &[("a", "b"), ("b", "a")],
        _ => &[("u[(i + 1) % 2]", "u[i % 2]")],
    };
    let sweeps = grids.iter().map(|(to, from)| {
        let tap = |_| format!("{from}[j + {}][k + {}]", rng.i32(-1..2), rng.i32(-1..3));
        let taps: Vec<String> = (0..3).map(tap).collect();
        format!("for j in 1..n {{ for k in 1..n {{ {to}[j][k] = {} }} }}", taps.join(" + "))
    });
    format!("for i in 0..m {{ {} }}", sweeps.collect::<String>())
}

/// Products, triangular updates and factorizations.
fn update(rng: &mut Rng) -> String {
    let columns = pick(rng, &["0..n", "0..n", "0..i", "i..n", "0..m"]);
    let terms = pick(rng, &["0..m", "0..m", "0..i", "0..j", "0..min(i, j)", "i + 1..n"]);
    let left = pick(rng, &["a[i][k]", "a[k][i]", "c[i][k]", "alpha * a[i][k]"]);
    let right = pick(rng, &["b[k][j]", "b[j][k]", "c[k][j]", "c[j][k]"]);
    let (before, sum, after) = match rng.u32(..5) {
        0 => ("s = 0;", "s", "c[i][j] += s * alpha;"),
        1 => ("c[i][j] *= alpha;", "c[i][j]", ""),
        2 => ("", "c[i][j]", "c[i][j] /= c[j][j];"),
        _ => ("", "c[i][j]", ""),
    };
    format!(
        "for i in 0..n {{ for j in {columns} {{
           {before} for k in {terms} {{ {sum} -= {left} * {right} }} {after} }} }}"
    )
}

fn any_loop(rng: &mut Rng, depth: usize) -> String {
    let outer = if depth > 0 { COUNTERS[rng.usize(..depth)] } else { "m" };
    let range = match rng.u32(..6) {
        0 => format!("0..{outer}"),
        1 => format!("{outer}..n"),
        _ => pick(rng, &["0..n", "0..n", "1..m"]).into(),
    };
    let count = 1 + usize::from(rng.u32(..3) == 0);
    let items = (0..count).map(|_| {
        if depth + 1 < COUNTERS.len() && rng.usize(..4) > 2 * depth {
            any_loop(rng, depth + 1)
        } else {
            assignment(rng, depth + 1)
        }
    });
    format!("for {} in {range} {{ {} }}", COUNTERS[depth], items.collect::<String>())
}

fn assignment(rng: &mut Rng, depth: usize) -> String {
    let [target, left, right] = [(); 3].map(|()| element(rng, depth));
    match rng.u32(..8) {
        0 => format!("if {left} > 0.5 {{ {target} = {right}; }}"),
        1 => format!("t = sqrt(abs({left})); {target} += t; {right} *= t;"),
        2 | 3 => format!("{target} = {left} + {right};"),
        _ => format!("{target} += {left} * {right};"),
    }
}

fn element(rng: &mut Rng, depth: usize) -> String {
    let mut position = || {
        let offset = pick(rng, &["", "", "", "", "", " + 1", " - 1", " + i"]);
        format!("{}{offset}", pick(rng, &COUNTERS[..depth]))
    };
    let (row, column) = (position(), position());
    match rng.u32(..12) {
        0 => format!("x[bin[{row}]]"),
        1..=4 => format!("{}[{row}]", pick(rng, &["x", "y", "z"])),
        _ => format!("{}[{row}][{column}]", pick(rng, &["a", "b", "c"])),
    }
}
