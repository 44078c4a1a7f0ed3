//! Following each kind of help gets a nest optimized.

use heddle_report::{Outcome, Verdict};

use crate::*;

/// Asserts that the first nest of `source` is rejected with `help`, and is optimized once `from` has
/// become `to`, in the source or in the command.
#[track_caller]
fn follow(source: &str, help: &str, (from, to): (&str, &str)) -> Verdict {
    let first = |source: &str, command: &str| {
        let json = Scratch::with(&[("a.c", source)]).ok(command).stdout;
        serde_json::from_str::<Vec<Verdict>>(&json).unwrap().remove(0)
    };
    let command = "heddle explain --format json a.c -- -fopenmp -march=x86-64-v3";
    let before = first(source, command);
    assert_eq!(before.verdict, Outcome::Rejected, "{before}");
    assert_has(before.help.as_deref().unwrap_or_default(), help);
    let after = first(&source.replace(from, to), &command.replace(from, to));
    assert_eq!((after.line, after.verdict), (before.line, Outcome::Optimized), "{after}");
    before
}

/// A product whose innermost statement is `body`.
fn product(parameters: &str, body: &str) -> String {
    format!(
        "void kernel(long n, double *c, const double *a, const double *b{parameters}) {{
           for (long i = 0; i < n; i++)
             for (long j = 0; j < n; j++)
               for (long k = 0; k < n; k++) {body};
         }}"
    )
}

#[test]
fn a_function_is_defined_or_inlined() {
    let kernel = product("", "add(&c[i * n + j], a[i * n + k] * b[k * n + j])");
    let definition = "void add(double *to, double x) { *to += x; }";
    let declaration = "void add(double *to, double x);";
    follow(
        &format!("{declaration}\n{kernel}"),
        "define it in this file",
        (declaration, definition),
    );
    let kept = format!("__attribute__((noinline, weak)) {definition}\n{kernel}");
    follow(&kept, "`always_inline`", ("noinline, weak", "always_inline"));
}

#[test]
fn shared_counters_become_private() {
    let source = "void product(int n, float *a, float *b, float *c) {
          int i, j, k;
        #pragma omp parallel for
          for (i = 0; i < n; i++)
            for (k = 0; k < n; k++) {
              float x = a[i * n + k];
              for (j = 0; j < n; j++) c[i * n + j] += x * b[k * n + j];
            }
        }";
    let verdict = follow(source, "`private(j, k)`", ("parallel for", "parallel for private(j, k)"));
    assert_eq!(verdict.reason, "all threads share the counters `j`, `k`, which is a data race");
    assert_eq!(verdict.function, "product");
}

#[test]
fn three_levels_of_pointers_become_one_array() {
    let source = product(", double ***cube", "c[i * n + j] += cube[i][k][0] * b[k * n + j]");
    follow(&source, "in one array", ("cube[i][k][0]", "a[i * n + k]"));
}

#[test]
fn a_pointer_is_read_before_the_nest() {
    let body = "if (a[i * n + k] > 0) (*out)[i * n + j] += a[i * n + k] * b[k * n + j]";
    // The macro puts the new variable in place of `*out`.
    let hoisted = "double **out) { double *first = *out;\n#define out &first";
    let source = product(", double **out", body).replace("out) {", "out) {\n");
    follow(&source, "read it into a local variable", ("double **out) {\n", hoisted));
}

#[test]
fn arrays_are_promised_not_to_overlap() {
    let source = product(", const int *pick", "c[i * n + j] += a[pick[i * n + k]] * b[k * n + j]");
    follow(&source, "`restrict`", ("double *", "double *restrict "));
    follow(&source, "--assume-no-alias", ("heddle explain", "heddle --assume-no-alias explain"));
}

#[test]
fn nothing_is_advised_that_would_change_the_results() {
    for body in [
        "{ if (a[k] < 0) return; c[i * n + j] += b[k]; }",
        "{ *(volatile double *)c = a[k]; }",
        "{ printf(\"%f\", a[k]); }",
        "{ c[j] += rand(); }",
        "{ *c += a[(i * n + j) * n + k]; }",
    ] {
        let source = format!("#include <stdio.h>\n#include <stdlib.h>\n{}", product("", body));
        let json = Scratch::with(&[("a.c", &source)]).ok("heddle explain --format json a.c").stdout;
        assert!(json.contains("\"reason\"") && !json.contains("\"help\""), "{body}: {json}");
    }
}
