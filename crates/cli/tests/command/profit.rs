//! Nests of numerical libraries on which the cost model, or the size of the code, is easily wrong.

use heddle_report::{Outcome, Verdict};

use crate::support::{Program, run};

/// The verdict on the first nest of `source`, and the IR of the whole.
fn compiled(source: &str, processor: &str) -> (Verdict, String) {
    let program = Program::new("f.c", source);
    let mut heddle = program.scratch.heddle();
    heddle.arg("--no-dispatch");
    heddle.args(["--save-verdicts", "verdicts", "cc", "--target=x86_64-linux-gnu", "-O2", "-S"]);
    let ir = run(heddle.args([processor, "-g", "-emit-llvm", "-o", "-", "f.c"])).success().stdout;
    let verdicts = Verdict::load_all(&program.scratch.path("verdicts")).unwrap();
    (verdicts.into_iter().min_by_key(|verdict| verdict.line).unwrap(), ir)
}

fn loops(source: &str, processor: &str) -> String {
    let (verdict, _) = compiled(source, processor);
    verdict.loops.unwrap_or_else(|| panic!("{}", verdict.reason))
}

/// The least value of `size` that the guard lets through.
fn least(size: &str, source: &str) -> i64 {
    let guard = compiled(source, "-march=x86-64").0.guard;
    let limit = |test: &String| test.strip_prefix(size)?.strip_prefix(" >= ")?.parse().ok();
    guard.iter().find_map(limit).unwrap_or_else(|| panic!("{guard:?}"))
}

const COMPLEX_PRODUCT: &str = "
    void product(int n, double *c, const double *a, const double *b) {
      for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
          for (int k = 0; k < n; k++) {
            const double *x = a + 2 * (i * n + k), *y = b + 2 * (k * n + j);
            double *z = c + 2 * (i * n + j);
            double real = x[0] * y[0] - x[1] * y[1], imaginary = x[0] * y[1] + x[1] * y[0];
            z[0] += real, z[1] += imaginary;
          }
    }";

#[test]
fn an_increment_is_no_reason_for_tiles() {
    let source = "
        void rank_one(int n, double *a, const double *x, int incx, const double *y, int incy) {
          for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) a[i * n + j] += x[i * incx] * y[j * incy];
        }";
    assert_eq!(compiled(source, "-march=x86-64").0.verdict, Outcome::Unchanged);
}

#[test]
fn a_recurrence_that_only_feeds_calls_is_no_reason_for_lanes() {
    let source = "
        double cos(double);
        void table(unsigned long n, double *restrict out) {
          for (unsigned long i = 0; i < n; i++)
            for (unsigned long k = 0, turn = 0; k < n; k++, turn = (turn + i) % n)
              out[i] += cos(turn * 0.1);
        }";
    assert_eq!(compiled(source, "-march=x86-64").0.verdict, Outcome::Unchanged);
}

#[test]
fn a_sum_over_a_band_that_may_be_empty_is_jammed() {
    let source = "
        void band(int n, int m, int below, int above, double *y, const double *a, const double *x) {
          for (int i = 0; i < n; i++) {
            int first = i > below ? i - below : 0, end = m < i + above + 1 ? m : i + above + 1;
            double sum = 0;
            for (int j = first; j < end; j++) sum += x[j] * a[i * m + j];
            y[i] += sum;
          }
        }";
    assert!(loops(source, "-march=x86-64").contains("at a time"));
}

#[test]
fn a_plan_that_only_saves_trips_to_memory_waits_for_a_large_matrix() {
    let source = "
        void adjoint(int n, double *a, const double *b) {
          for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) {
              a[2 * (i * n + j)] = b[2 * (j * n + i)];
              a[2 * (i * n + j) + 1] = -b[2 * (j * n + i) + 1];
            }
        }";
    assert!(least("n", source) > 200);
}

#[test]
fn scalar_code_replaces_vector_code_only_where_columns_miss_the_cache() {
    let source = "
        void upper_times(int n, int m, int unit, double *b, const double *a, double alpha) {
          for (int i = 0; i < n; i++)
            for (int j = 0; j < m; j++) {
              double *z = b + 2 * (i * m + j), real = z[0], imaginary = z[1];
              const double *d = a + 2 * (i * n + i);
              if (!unit) real = d[0] * z[0] - d[1] * z[1], imaginary = d[0] * z[1] + d[1] * z[0];
              for (int k = i + 1; k < n; k++) {
                const double *x = a + 2 * (i * n + k), *y = b + 2 * (k * m + j);
                real += x[0] * y[0] - x[1] * y[1], imaginary += x[0] * y[1] + x[1] * y[0];
              }
              z[0] = alpha * real - imaginary, z[1] = alpha * imaginary + real;
            }
        }";
    assert!(least("n", source) > 100);
}

#[test]
fn a_statement_with_little_of_the_work_gets_no_transposed_tile() {
    let source = "
        void scaled(int n, float *c, const float *a, const float *b) {
          for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) {
              float sum = 0;
              for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
              c[i * n + j] = sum * a[j * n + i];
            }
        }";
    let loops = loops(source, "-march=x86-64-v4");
    assert!(loops.contains("pack b") && !loops.contains("16 at a time"), "{loops}");
}

#[test]
fn a_mode_has_two_cases() {
    let source = "
        void rows(int n, char diagonal, double *y, const double *a, const double *x) {
          for (int i = 0; i < n; i++) {
            double sum = 0;
            for (int j = 0; j < i; j++) sum += a[i * n + j] * x[j];
            if (diagonal == 'N') y[i] = sum + a[i * n + i] * x[i]; else y[i] = sum + x[i];
          }
        }";
    let loops = loops(source, "-march=x86-64");
    assert!((1..=2).contains(&loops.matches("y[i] =").count()), "{loops}");
}

#[test]
fn the_parts_of_a_complex_product_share_their_loops_and_copies() {
    let loops = loops(COMPLEX_PRODUCT, "-march=x86-64");
    assert_eq!(
        (loops.matches(" lanes").count(), loops.matches("pack b").count()),
        (1, 2),
        "{loops}"
    );
}

#[test]
fn masks_are_used_only_where_the_processor_has_them() {
    let [without, with] =
        ["-march=x86-64", "-march=x86-64-v4"].map(|it| compiled(COMPLEX_PRODUCT, it).1);
    assert!(without.contains("heddle-generated") && !without.contains("@llvm.masked"));
    assert!(with.contains("@llvm.masked.store"));
}

#[test]
fn a_finished_function_reaches_the_back_end_as_optimized_code() {
    let (_, ir) = compiled(COMPLEX_PRODUCT, "-march=x86-64-v3");
    assert!(ir.contains("heddle-finished") && !ir.contains("optnone"));
}

#[test]
fn a_call_that_is_too_small_meets_only_the_gate() {
    let (_, ir) = compiled(COMPLEX_PRODUCT, "-march=haswell");
    let own = ir.split("\ndefine ").find(|it| it.contains("@product(")).unwrap();
    assert!(own.contains("call preserve_mostcc") && own.contains("@product.guard("), "{own}");
    assert!(!own.contains("@product.heddle"), "{own}");
}

#[test]
fn copies_of_one_nest_share_their_code() {
    let versions = |source: &str| {
        let (_, ir) = compiled(source, "-march=haswell");
        ir.lines().filter(|it| it.starts_with("define") && it.contains(".heddle")).count()
    };
    let twice = COMPLEX_PRODUCT.to_owned() + &COMPLEX_PRODUCT.replace("product", "twin");
    assert_eq!(versions(&twice), versions(COMPLEX_PRODUCT));
    let other = COMPLEX_PRODUCT.replace("product", "other").replace("+= real", "-= real");
    assert_eq!(versions(&(COMPLEX_PRODUCT.to_owned() + &other)), 2 * versions(COMPLEX_PRODUCT));
}

#[test]
fn long_chains_on_records_run_in_lanes() {
    let source = "
        void mix(int n, float (*out)[9], float (*in)[9], const int *skip) {
          for (int i = 0; i < n; i++) {
            if (skip[i]) continue;
            float sum = 0, share[9];
            for (int q = 0; q < 9; q++) sum += in[i][q];
            for (int q = 0; q < 9; q++) share[q] = (in[i][q] / sum + q) / 3;
            for (int q = 0; q < 9; q++) out[i][q] = share[q] + share[q] * in[i][8 - q];
          }
        }";
    let (verdict, _) = compiled(source, "-march=skylake-avx512");
    assert!(verdict.reason.contains("in vector lanes"), "{}", verdict.reason);
}

#[test]
fn a_size_that_is_loaded_again_makes_no_gather() {
    let source = "
        double pow(double, double);
        int columns;
        void flux(int n, double *y, const double *a) {
          for (int i = 0; i < n; i++) {
            const double *c = a + 2 * columns + i;
            y[i] = pow(c[0] / 7 + c[1] / 9 + c[2] / 11 + c[3] / 13, 1.4) / c[4] / c[5] / c[6];
          }
        }";
    let (verdict, ir) = compiled(source, "-march=znver4");
    assert!(verdict.reason.contains("in vector lanes"), "{}", verdict.reason);
    // The addresses of a gather pass through the stack.
    let spills_indices = |line: &&str| line.contains("store volatile <") && line.contains(" x i");
    assert_eq!(ir.lines().find(spills_indices), None);
}

#[test]
fn the_channels_under_a_window_are_picked_out_once() {
    let source = "
        void blur(int h, int w, int taps, int (*out)[w][3], unsigned char (*in)[w][3], int *k) {
          for (int y = 0; y < h; y++)
            for (int x = 0; x < w; x++) {
              int sum[3] = {0};
              for (int u = 0; u < taps; u++)
                for (int c = 0; c < 3; c++) sum[c] += k[u] * in[y][x + u < w ? x + u : w - 1][c];
              for (int c = 0; c < 3; c++) out[y][x][c] = sum[c];
            }
        }";
    assert!(loops(source, "-march=haswell").contains("in.staged"));
}

#[test]
fn a_convolution_layer_holds_its_sums_over_all_channels() {
    let source = "
        void layer(int n, int k, float (*out)[n][n], float (*in)[n][n], float (*w)[n][k][k]) {
          for (int o = 0; o < n; o++) for (int y = 0; y < n - k; y++) for (int x = 0; x < n - k; x++)
            for (int c = 0; c < n; c++) for (int u = 0; u < k; u++) for (int v = 0; v < k; v++)
              out[o][y][x] += in[c][y + u][x + v] * w[o][c][u][v];
        }";
    for processor in ["-march=icelake-server", "-march=haswell", "-march=znver4"] {
        let loops = loops(source, processor);
        assert!(loops.contains("lanes") && !loops.contains("pack"), "{loops}");
    }
}

#[test]
fn a_diagonal_is_no_reason_to_walk_down_columns() {
    let source = "
        void scale(long n, double (*a)[n], double (*d)[n]) {
          for (long i = 0; i < n; i++) for (long j = 0; j < n; j++) a[i][j] *= d[j][j];
        }";
    let loops = compiled(source, "-march=x86-64").0.loops.unwrap_or_default();
    assert!(!loops.starts_with("for j:"), "{loops}");
}

#[test]
fn a_loop_that_overwrites_its_result_costs_the_original_nothing() {
    let source = "
        void last(long n, float (*restrict c)[n], float (*a)[n], float (*b)[n]) {
          for (long i = 0; i < n; i++) for (long j = 0; j < n; j++) for (long k = 0; k < n; k++)
            c[i][j] = a[i][k] * b[k][j];
        }";
    let loops = compiled(source, "-march=haswell").0.loops.unwrap_or_default();
    assert!(!loops.contains("for k"), "{loops}");
}

#[test]
fn a_transpose_gets_square_tiles() {
    let source = "
        void turn(long n, float (*a)[n], float (*b)[n]) {
          for (long i = 0; i < n; i++) for (long j = 0; j < n; j++) a[j][i] = b[i][j];
        }";
    assert!(loops(source, "-march=icelake-server").contains("in tiles of"));
}

#[test]
fn an_interchanged_loop_neither_gathers_nor_scatters() {
    for statement in ["a[j][i] = table[(i * n + j) & 255]", "a[j][2 * i] -= table[j] * a[0][2 * i]"]
    {
        let source = format!(
            "void fill(long n, double (*a)[2 * n], const double *table) {{
               for (long i = 0; i < n; i++) for (long j = 1; j < n; j++) {statement};
             }}"
        );
        let (verdict, ir) = compiled(&source, "-march=skylake-avx512");
        assert_eq!(verdict.verdict, Outcome::Optimized);
        let is_fast_path = |it: &&str| it.lines().next().unwrap().contains(".heddle");
        let fast_path = ir.split("\ndefine ").find(is_fast_path).unwrap();
        assert!(!fast_path.contains("masked.gather") && !fast_path.contains("masked.scatter"));
    }
}
