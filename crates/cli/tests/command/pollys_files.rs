//! `--import-jscop` with files that Polly wrote.

use std::fs;
use std::iter::repeat;

use crate::*;

/// Each is `NAME`, then its loops over `a`, `b` and `c` for the sizes `n` and `m`.
const FLAT: &[(&str, &str)] = &[
    ("ratio", "FOR(i, 0, n) FOR(j, 0, n) c[j * n + i] -= a[j * n + i] / b[j * n + i];"),
    ("crossed", "FOR(i, 0, m) FOR(j, 0, n) c[j * m + i] = b[i * n + j] - a[j * m + i];"),
    ("backwards", "for (long i = n - 1; i >= 0; i--) FOR(j, 0, m) c[j * n + i] += a[j];"),
];
const SQUARE: &[(&str, &str)] = &[
    ("fixed", "FOR(i, 0, 64) FOR(j, 0, 64) c[j][i] -= a[j][i] / b[i][j];"),
    ("product", "FOR(i, 0, n) FOR(j, 0, m) FOR(k, 0, n) c[i][j] += a[i][k] * b[k][j];"),
    (
        "cleared",
        "FOR(i, 0, 64) FOR(j, 0, 64) { c[i][j] = 0; FOR(k, 0, 64) c[i][j] += a[i][k] * b[k][j]; }",
    ),
    ("upper", "FOR(i, 0, n) FOR(j, i, m) c[j][i] += a[i][j];"),
    ("shifted", "FOR(i, 0, n) FOR(j, 0, m) c[j + 2][i + 1] = a[j][i + 3];"),
    ("pair", "FOR(i, 0, n) FOR(j, 0, n) { b[j][i] = a[j][i] * 2; c[j][i] += a[i][j]; }"),
    ("column", "FOR(i, 0, n) { double s = 0; FOR(j, 0, m) s += a[j][i]; c[0][i] = s; }"),
    (
        "relax",
        "FOR(t, 0, m) { FOR(i, 1, n) FOR(j, 1, n) b[j][i] = (c[j - 1][i] - c[j + 1][i]) / 4 + a[j][i]; \
         FOR(i, 1, n) FOR(j, 1, n) c[j][i] = b[j][i] / 2; }",
    ),
];

/// `kernels.c`, a caller that prints a hash after each kernel, and Polly's files in `models`.
fn exported(flat: &[(&str, &str)], square: &[(&str, &str)], optimizer: &str) -> Scratch {
    let mut kernels = "#define FOR(i, from, to) for (long i = from; i < to; i++)\n".to_owned();
    let mut calls = String::new();
    for (kernel, shape) in flat.iter().zip(repeat("")).chain(square.iter().zip(repeat("[64]"))) {
        let (name, loops) = kernel;
        let [a, b, c] = ["a", "b", "c"].map(|it| format!("double {it}[restrict]{shape}"));
        kernels += &format!("void {name}(long n, long m, {c}, {a}, {b}) {{ {loops} }}\n");
        calls += &format!("void {name}(long, long, void *, void *, void *);\n");
        calls += &format!("{name}(41, 37, x[2], x[0], x[1]); print();\n");
    }
    let caller = format!(
        "#include <stdio.h>\ndouble x[3][4096];
         void print(void) {{
           double sum = 0;
           for (int i = 0; i < 3 * 4096; i++) sum += x[i / 4096][i % 4096] * (i % 13 + 1);
           printf(\"%a\\n\", sum);
         }}
         __attribute__((optnone)) int main(void) {{
           for (int i = 0; i < 3 * 4096; i++) x[i / 4096][i % 4096] = i % 11 + 1;
           {calls}
         }}"
    );
    let scratch = Scratch::with(&[("kernels.c", &kernels), ("main.c", &caller)]);
    scratch.ok(&format!(
        "mkdir models; cd models
         clang-22 -O2 -c ../kernels.c -o /dev/null -mllvm -polly -mllvm -polly-export \
           -mllvm -polly-optimizer={optimizer} -mllvm -polly-process-unprofitable
         for file in *; do mv $file ${{file%%___*}}___loop0.jscop; done"
    ));
    scratch
}

fn imported(scratch: &Scratch) -> Run {
    scratch.ok("heddle --count-runs --import-jscop models cc -O2 kernels.c main.c; ./a.out")
}

fn plain(scratch: &Scratch) -> String {
    scratch.ok("clang-22 -O2 kernels.c main.c; ./a.out").stdout
}

fn edit(scratch: &Scratch, name: &str, old: &str, new: &str) {
    let text = fs::read_to_string(scratch.path(name)).unwrap();
    assert_has(&text, old);
    scratch.write(name, text.replace(old, new));
}

#[test]
fn unedited_files_apply_and_change_no_result() {
    for (flat, square, optimizer) in [(FLAT, SQUARE, "none"), (&FLAT[..2], &SQUARE[..1], "isl")] {
        let scratch = exported(flat, square, optimizer);
        let kernels = flat.len() + square.len();
        assert_eq!(fs::read_dir(scratch.path("models")).unwrap().count(), kernels);
        let ran = imported(&scratch);
        assert!(!ran.stderr.contains(".jscop"), "{}", ran.stderr);
        assert_eq!(ran.stderr.matches("heddle: kernels.c").count(), kernels, "{}", ran.stderr);
        assert_eq!(ran.counted_runs().0 as usize, kernels, "{}", ran.stderr);
        assert_eq!(ran.stdout, plain(&scratch));
    }
}

#[test]
fn an_edited_schedule_is_taken_and_checked() {
    let scratch = exported(&[], &[SQUARE[1]], "none");
    let file = "models/product___loop0.jscop";
    edit(&scratch, file, "-> [i0, i1, i2]", "-> [i2, i0, i1]");
    assert_eq!(imported(&scratch).stdout, plain(&scratch));
    let verdict = scratch.ok("heddle --import-jscop models explain --format json kernels.c -- -O2");
    assert_has(&verdict.stdout, "\"loops\": \"for k");
    edit(&scratch, file, "-> [i2, i0, i1]", "-> [-i2, i0, i1]");
    assert_has(&imported(&scratch).stderr, "reverses the dependence");
}

#[test]
fn an_edited_access_reaches_the_array_that_was_meant() {
    let scratch = exported(&[FLAT[1]], &[SQUARE[0], SQUARE[4]], "none");
    edit(&scratch, "models/crossed___loop0.jscop", "MemRef0[i0, i1]", "MemRef0[i0 + 1, i1]");
    edit(&scratch, "models/fixed___loop0.jscop", "[64i0 + i1]", "[63 + 64i0 - i1]");
    edit(&scratch, "models/shifted___loop0.jscop", "[3 + i0 + 64i1]", "[64i0 + i1]");
    let ran = imported(&scratch);
    edit(&scratch, "kernels.c", "b[i * n + j]", "b[(i + 1) * n + j]");
    edit(&scratch, "kernels.c", "b[i][j]", "b[i][63 - j]");
    edit(&scratch, "kernels.c", "a[j][i + 3]", "a[i][j]");
    assert_eq!(ran.stdout, plain(&scratch), "{}", ran.stderr);
}

#[test]
fn an_edit_that_could_mean_either_of_two_arrays_is_refused() {
    let scratch = exported(&[FLAT[0]], &[], "none");
    edit(&scratch, "models/ratio___loop0.jscop", "MemRef0[i1, i0]", "MemRef0[i0, i1]");
    let ran = imported(&scratch);
    assert_has(&ran.stderr, "accesses[0].relation: it is none of the nest's accesses, and could");
    assert_eq!((ran.counted_runs().0, ran.stdout), (0, plain(&scratch)));
}

/// Polly may see rows of `n + 1` or of `n` in these, where Heddle sees others.
#[test]
fn another_view_of_an_array_is_never_taken_for_an_edit() {
    let kernels = [
        ("diagonal", "FOR(i, 0, n) FOR(j, i, n) c[i * n + j] += a[j];"),
        ("alternate", "FOR(i, 0, n) FOR(j, 0, n) c[2 * i * n + j] += a[j];"),
        ("mirrored", "FOR(i, 0, n) FOR(j, 0, n) c[(n - 1 - i) * n + j] = a[j * n + i + m];"),
        ("below", "FOR(i, 0, n) FOR(j, 0, m) c[j * n + n + i] = a[i * m + j + 1];"),
    ];
    let scratch = exported(&kernels, &[], "none");
    assert_eq!(imported(&scratch).stdout, plain(&scratch));
}

#[test]
fn a_file_with_no_arrays_may_list_the_load_of_a_base_pointer() {
    let source = r#"#include <stdio.h>
        __attribute__((noinline)) void ramp(long n, float **holder) {
          for (long i = 0; i < n; i++) (*holder)[i] = i;
        }
        int main(int argc, char **argv) {
          static float row[101], *base = row;
          ramp(99 + argc, &base);
          printf("%g %g\n", row[1], row[100]);
        }"#;
    let file = r#"{ "context": "[n] -> { : }", "statements": [{
        "schedule": "[n] -> { S[i] -> [i] }",
        "accesses": [{ "kind": "read", "relation": "{ S[i] -> MemRef_holder[0] }" },
                     { "kind": "write", "relation": "{ S[i] -> MemRef_row[i + 1] }" }] }] }"#;
    let build =
        "heddle --force --assume-no-alias --import-jscop models cc -O2 -fno-strict-aliasing";
    // With debug information the nest's own array is called `holder` too.
    for (flag, subscript, expected) in
        [("", "i + 1", "0 99\n"), ("-g", "i + 1", "0 99\n"), ("-g", "i", "1 0\n")]
    {
        let file = file.replace("i + 1", subscript);
        let scratch = Scratch::with(&[("a.c", source), ("models/ramp___loop0.jscop", &file)]);
        let ran = scratch.ok(&format!("{build} {flag} a.c; ./a.out"));
        assert_eq!(ran.stdout, expected, "{}", ran.stderr);
        assert!(!ran.stderr.contains("ramp___loop0"), "{}", ran.stderr);
    }
}
