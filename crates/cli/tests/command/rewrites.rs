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
