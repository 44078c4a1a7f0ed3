//! Forms of vector code that depend on the data or on the shape of an array.

use crate::support::Program;

/// Builds `kernel`, runs it with each argument, and expects the fast path and the plain bits.
fn runs_fast(kernel: &str, main: &str, arguments: &[&str]) {
    let source = format!(
        "#include <complex.h>\n#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n\
         __attribute__((noinline)) {kernel}\n\
         int main(int argc, char **argv) {{ int n = atoi(argv[1]); {main} }}\n"
    );
    let runs: Vec<&[&str]> = arguments.iter().map(std::slice::from_ref).collect();
    for flags in [&[][..], &["-march=native"]] {
        let program = Program::new("kernel.c", &source).flags(flags);
        for run in program.assert_same_output(&["--force", "--count-runs"], &runs) {
            assert_ne!(run.counted_runs().0, 0, "{flags:?}");
        }
    }
}

#[test]
fn a_complex_product_still_recovers_infinities() {
    runs_fast(
        "void product(int n, double complex *c, double complex *a, double complex *b) {
           for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++)
             c[i * n + j] += a[i * n + k] * b[k * n + j];
         }",
        "static double complex a[4900], b[4900], c[4900];
         for (int i = 0; i < n * n; i++) a[i] = rand() / 3e9 + I, b[i] = 2 + rand() / 7e9 * I;
         a[2 * n + 5] = __builtin_complex((double)INFINITY, (double)NAN);
         product(n, c, a, b);
         for (int i = 0; i < n * n; i++) printf(\"%a %a\\n\", fabs(creal(c[i])), fabs(cimag(c[i])));",
        &["48", "67"],
    );
}

#[test]
fn slow_work_behind_a_test_runs_where_the_test_holds() {
    runs_fast(
        "void sums(int n, double *c, double *a, double *b) {
           for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) {
             double sum = 0;
             for (int k = 0; k < n; k++) if (a[i * n + k] > 0.8) sum += a[i * n + k] / b[k * n + j];
             c[i * n + j] = sum;
           }
         }",
        "static double a[4900], b[4900], c[4900];
         for (int i = 0; i < n * n; i++) a[i] = rand() / 2e9, b[i] = 1 + rand() / 7e9;
         sums(n, c, a, b);
         for (int i = 0; i < n * n; i++) printf(\"%a\\n\", c[i]);",
        &["67"],
    );
}

#[test]
fn an_image_is_fast_with_few_channels_and_with_many() {
    runs_fast(
        "void blur(int side, int channels, int taps, float *out, float *in, float *weight) {
           for (int y = 0; y < side; y++) for (int x = 0; x < side; x++)
             for (int c = 0; c < channels; c++) {
               float sum = 0;
               for (int k = 0; k < taps; k++) sum += weight[k] * in[((y + k) * side + x) * channels + c];
               out[(y * side + x) * channels + c] = sum;
             }
         }",
        "static float in[200000], out[200000];
         for (int i = 0; i < 200000; i++) in[i] = rand() / 3e9;
         blur(37 + argc, n, 3 + argc, out, in + 9, in);
         for (int i = 0; i < 39 * 39 * n; i += 7) printf(\"%a\\n\", out[i]);",
        &["3", "70"],
    );
}
