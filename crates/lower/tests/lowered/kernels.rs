//! Orders written by hand, one for each mechanism, on every kind of machine.

use heddle_check::check;
use heddle_isl::Context;
use heddle_lower::{Operation, Program};
use heddle_plan::{Freedom, Held, Loop, LoopKind, Packed, Plan, Rows, Tree};
use heddle_scop::{Affine, Scop, StatementId, ValueId};

use crate::{compare, lowered, machines, parse};

const LANES: LoopKind = LoopKind::Lanes { width: 4 };

/// A loop along one counter of every statement.
fn along(scop: &Scop, depth: usize, step: i64, kind: LoopKind) -> Loop {
    let rows: Rows = scop.statement_ids().map(|id| (id, Affine::counter(depth))).collect();
    Loop::axis(rows, step, kind)
}

/// Runs `body` under `loops`, at sizes with whole and partial tiles. Returns each machine's program.
fn run(body: &str, loops: impl Fn(&Scop) -> Vec<Loop>) -> Vec<Program> {
    let scop = parse(body);
    let statements = Tree::sequence(scop.statement_ids().map(Tree::Statement).collect());
    let tree = loops(&scop).into_iter().rfold(statements, |body, outer| outer.around(body));
    let legal = check(&Context::new(), &scop, Plan::new(&scop, tree)).expect(body);
    let programs = machines().map(|machine| lowered(&legal, &machine).unwrap());
    for program in &programs[..3] {
        compare(&legal, program, &[("n", 11), ("m", 3)]);
    }
    programs.into()
}

fn rows_and_lanes(scop: &Scop) -> Vec<Loop> {
    vec![along(scop, 0, 2, LoopKind::Jam), along(scop, 1, 4, LANES)]
}

/// The register tile of a product, with `packs` choosing among its values.
fn blocked(scop: &Scop, packs: impl Fn(ValueId) -> bool) -> Vec<Loop> {
    let (id, statement) = (StatementId(0), &scop.statements[0]);
    let mut rows = along(scop, 0, 2, LoopKind::Jam);
    let values = statement.values.iter().map(|(value, _)| value).filter(|&value| packs(value));
    rows.packed = values.map(|value| Packed { statement: id, value }).collect();
    let mut terms = along(scop, 2, 1, LoopKind::Serial);
    terms.held = vec![Held { statements: vec![id], access: statement.stores[0].access.clone() }];
    let tiles =
        [(0, 4), (1, 8), (2, 2)].map(|(depth, step)| along(scop, depth, step, LoopKind::Serial));
    tiles.into_iter().chain([rows, along(scop, 1, 4, LANES), terms]).collect()
}

fn with_packed_operands(scop: &Scop) -> Vec<Loop> {
    let statement = &scop.statements[0];
    blocked(scop, |id| statement.reads().any(|(read, it)| read == id && !scop.is_written(it.array)))
}

fn update(columns: &str, statement: &str) -> String {
    format!("for i in 0..n {{ for j in {columns} {{ for k in 0..m {{ {statement} }} }} }}")
}

#[test]
fn padded_lanes_raise_nothing() {
    for (columns, statement) in [
        ("0..n", "c[i][j] += a[i][k] / b[k][j];"),
        ("1..n", "c[i][j] = fma(a[i][k], b[k][j], c[i][j]);"),
        ("0..n", "c[i][j] = min(c[i][j], a[i][k] + b[k][j]);"),
        ("0..n", "c[i][j] = max(c[i][j], a[i][k] / b[k][j]);"),
        ("0..n", "whole[i][j] += i32(a[i][k] / b[k][j]);"),
        ("0..i", "c[i][j] += 1 / (a[i][k] - a[j][k]);"),
    ] {
        run(&update(columns, statement), with_packed_operands);
    }
}

#[test]
fn a_padded_product_needs_no_masked_terms() {
    let products = |statement: &str| {
        let count = std::cell::Cell::new(0);
        run(&update("0..n", statement), with_packed_operands)[0].has(|operation| {
            count.set(count.get() + usize::from(matches!(operation, Operation::Opaque)));
            false
        });
        count.get()
    };
    let silenced = products("c[i][j] = max(c[i][j], a[i][k] * b[k][j]);");
    assert!(products("c[i][j] += a[i][k] * b[k][j];") < silenced);
    assert!(products("c[i][j] = min(c[i][j], a[i][k] + b[k][j]);") < silenced);
}

#[test]
fn operations_behind_a_condition_raise_nothing() {
    for statement in [
        "if a[i][j] > 0 { c[i][j] = sqrt(a[i][j]); }",
        "if x[i] > 0 { c[i][j] = a[i][j] * sqrt(x[i] * abs(y[j])); }",
        "if a[i][j] > 0 { whole[i][j] = i32(b[i][j] / max(a[i][j], 0)); }",
        "if a[i][j] > 0 { c[i][j] = log(sqrt(a[i][j])); }",
        "c[i][j] = 1 / r[j][i] + sqrt(abs(a[i][j]) / abs(x[bin[j]]));",
    ] {
        run(&format!("for i in 0..n {{ for j in 0..n {{ {statement} }} }}"), rows_and_lanes);
    }
}

#[test]
fn fields_move_as_whole_vectors() {
    let lanes = |scop: &Scop| vec![along(scop, 0, 4, LANES)];
    for statements in [
        "q[i][0] = p[i][1] * p[i][2]; q[i][1] = p[i][0] + q[i][0]; q[i][2] = p[i + 1][0] - q[i][2];",
        "flat[2 * i], flat[2 * i + 1] = flat[2 * i + 1], flat[2 * i] * x[i];",
    ] {
        for program in run(&format!("for i in 0..n {{ {statements} }}"), lanes) {
            assert!(program.has(|it| matches!(it, Operation::Shuffle(lanes) if lanes.len() >= 8)));
        }
    }
    run("for i in 0..n { q[i][0] = p[i][0] * p[i][1]; q[i][2] = q[i][0] + q[i][1]; }", lanes);
}

#[test]
fn a_square_tile_is_transposed_in_registers() {
    run("for i in 0..n { for j in 0..n { f[i][j] = g[j][i] / f[i][j]; } }", |scop| {
        vec![along(scop, 1, 4, LANES), along(scop, 0, 4, LoopKind::Jam)]
    });
}

#[test]
fn threads_share_a_loop_or_a_pipeline() {
    for (freedom, above) in [(Freedom::Parallel, "b"), (Freedom::Pipelined, "a")] {
        let body = format!(
            "for i in 1..n {{ for j in 1..n {{ a[i][j] = {above}[i - 1][j] + a[i][j - 1]; }} }}"
        );
        run(&body, |scop| {
            let outer = Loop { freedom, threaded: true, ..along(scop, 0, 1, LoopKind::Serial) };
            vec![outer, along(scop, 1, 1, LoopKind::Serial)]
        });
    }
}
