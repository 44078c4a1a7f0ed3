//! The rewrites that the checker does not see, against the plain compiler.

use crate::support::Program;

#[test]
fn rewritten_nests_keep_their_bits() {
    let program = Program::new("rewrites.c", include_str!("rewrites.c"));
    let sizes: [&[&str]; 4] = [&["1"], &["32"], &["45"], &["131"]];
    let runs = program.assert_same_output(&["--force", "--count-runs"], &sizes);
    assert!(runs[3].counted_runs().0 >= 5, "{}", runs[3].stderr);
    let verdicts = program.verdicts(&["--force"]);
    let plans: String = verdicts.into_iter().filter_map(|verdict| verdict.loops).collect();
    for temporary in [".before", ".copy"] {
        assert!(plans.contains(temporary), "no {temporary} in {plans}");
    }
}

#[test]
fn a_choice_between_two_loads_keeps_the_loads_of_its_test() {
    let source = r#"
        #include <stdio.h>
        __attribute__((noinline))
        void fill(int n, int m, double *c, double *b, double *x, double *y) {
          for (int i = 0; i < n; i++) {
            for (int k = 0; k < m; k++) c[k] = (y[i] > b[i] || b[i + 2] <= x[0] ? x[0] : y[i]) + k;
            y[i] = c[0];
          }
        }
        int main(int argc, char **argv) {
          static double c[40], b[42], x[1] = {2}, y[40];
          for (int i = 0; i < 40; i++) b[i] = i % 5, y[i] = i % 3;
          fill(39 + argc, 30 + argc, c, b, x, y);
          for (int i = 0; i < 40; i++) printf("%g %g\n", c[i], y[i]);
        }"#;
    let runs =
        Program::new("fill.c", source).assert_same_output(&["--force", "--count-runs"], &[&[]]);
    assert_ne!(runs[0].counted_runs().0, 0);
}
