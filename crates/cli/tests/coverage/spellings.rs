//! Every spelling of one computation reaches the same model.

use heddle_scop::{Operation, Scop, Statement, Subscript};

use crate::support::{Program, opt, run};

const C: &[(&str, &str)] = &[
    ("flat", "EACH(i) EACH(j) EACH(k) c[i * n + j] += a[i * n + k] * b[k * n + j];"),
    ("reordered", "EACH(k) EACH(j) EACH(i) c[i * n + j] += a[i * n + k] * b[k * n + j];"),
    (
        "accumulator",
        "EACH(i) EACH(j) { double s = c[i * n + j]; EACH(k) s += a[i * n + k] * b[k * n + j]; c[i * n + j] = s; }",
    ),
    (
        "hoisted",
        "EACH(i) EACH(k) { double x = a[i * n + k]; EACH(j) c[i * n + j] += x * b[k * n + j]; }",
    ),
    (
        "variable_arrays",
        "double (*z)[n] = (void *)c, (*x)[n] = (void *)a, (*y)[n] = (void *)b; EACH(i) EACH(j) EACH(k) z[i][j] += x[i][k] * y[k][j];",
    ),
    (
        "unsigned",
        "unsigned m = n; for (unsigned i = 0; i < m; i++) for (unsigned j = 0; j < m; j++) for (unsigned k = 0; k < m; k++) c[i * m + j] += a[i * m + k] * b[k * m + j];",
    ),
    (
        "bumped",
        "EACH(i) { EACH(j) { double *p = a, *q = b + j; EACH(k) { *c += *p++ * *q; q += n; } c++; } a += n; }",
    ),
    (
        "from_one",
        "for (int i = 1; i <= n; i++) for (int j = 1; j <= n; j++) for (int k = 1; k <= n; k++) c[(i - 1) * n + j - 1] += a[(i - 1) * n + k - 1] * b[(k - 1) * n + j - 1];",
    ),
    (
        "checked",
        "EACH(i) EACH(j) EACH(k) { if (k * n + j >= limit) __builtin_trap(); c[i * n + j] += a[i * n + k] * b[k * n + j]; }",
    ),
];

#[test]
fn all_spellings_of_a_product_are_one_statement() {
    for (name, body) in C {
        for qualifier in ["", "restrict"] {
            let source = format!(
                "#define EACH(x) for (int x = 0; x < n; x++)\n\
                 void f(int n, int limit, double *{qualifier} c, double *a, double *b) {{ {body} }}"
            );
            let scop = model_of(&source);
            let [statement] = &scop.statements[..] else { panic!("{name} {qualifier}:\n{scop}") };
            assert_eq!(
                outline(statement),
                "ij <- ij, ik, kj by llvm.fmuladd",
                "{name} {qualifier}:\n{scop}"
            );
        }
    }
}

/// The normal form of the one nest in `source`, as the optimizer meets it.
fn model_of(source: &str) -> Scop {
    let program = Program::new("f.c", source);
    let flags = ["--force", "--save-ir", "ir", "cc", "-O3", "-c", "f.c"];
    run(program.scratch.heddle().args(flags)).success();
    let saved = std::fs::read_dir(program.scratch.path("ir")).unwrap().next().unwrap().unwrap();
    let ir = std::fs::read_to_string(saved.path()).unwrap();
    let printed = opt(&ir, "print<heddle-scops>", "", &["-disable-output"]).success().stderr;
    let (_, text) = printed.split_once(":\n").unwrap_or_else(|| panic!("{printed}"));
    Scop::parse(text).unwrap_or_else(|error| panic!("{error}:\n{text}"))
}

/// The accesses and operations of a statement, with its counters named by their roles.
fn outline(statement: &Statement) -> String {
    let counters = |access: &heddle_scop::Access| -> Vec<usize> {
        let only = |subscript: &Subscript| match subscript {
            Subscript::Affine(position) if position.counters().count() == 1 => {
                position.counters().sum()
            }
            other => panic!("{other:?} is no counter"),
        };
        access.subscripts.iter().map(only).collect()
    };
    let target = counters(&statement.stores[0].access);
    let spell = |access| -> String {
        let role =
            |depth| target.iter().position(|&own| own == depth).map_or('k', |at| ['i', 'j'][at]);
        counters(access).into_iter().map(role).collect()
    };
    let mut reads: Vec<String> = statement.reads().map(|(_, access)| spell(access)).collect();
    reads.sort();
    let operations = statement.values.iter().filter_map(|(_, node)| match &node.operation {
        Operation::Read(_) => None,
        Operation::Intrinsic(name) => Some(name.clone()),
        other => Some(format!("{other:?}")),
    });
    let writes: Vec<String> = statement.writes().map(spell).collect();
    format!(
        "{} <- {} by {}",
        writes.join(", "),
        reads.join(", "),
        operations.collect::<Vec<_>>().join(", ")
    )
}
