//! `--export-jscop` and `--import-jscop`.

use std::fs;

use crate::support::{Program, Run, run};

/// Distinct rows and columns, so that an exchange of the two shows in the output.
const SOURCE: &str = r#"
#include <stdio.h>
struct grids { long rows, columns; double *from, *to; };
__attribute__((noinline)) void sweep(struct grids *g, long step) {
  for (long i = 0; i < g->rows; i++)
    for (long j = 0; j < g->columns; j++)
      g->to[(i + 1) * step + j] = g->to[i * step + j] + g->from[i * step + j];
}
double from[64], to[72];
__attribute__((optnone)) int main(void) {
  for (int i = 0; i < 64; i++) from[i] = i;
  struct grids g = {3, 5, from, to};
  sweep(&g, 8);
  printf("%g %g\n", to[3 * 8], to[3 * 8 + 4]);
}
"#;
const FILE: &str = "my models/sweep___loop0.jscop";
const SCHEDULE: &str = "-> [i0, i1]";

/// A program whose exported file has had one edit.
fn edited(old: &str, new: &str) -> Program {
    let program = Program::new("sweep.c", SOURCE).flags(&["-fno-strict-aliasing"]);
    program.build(&["--export-jscop", "my models"]);
    let exported = fs::read_to_string(program.scratch.path(FILE)).unwrap();
    assert!(exported.contains(old), "{old} is not in {exported}");
    program.scratch.write(FILE, exported.replace(old, new));
    program
}

fn run_imported(program: &Program) -> Run {
    let executable = program.build(&["--import-jscop", "my models", "--count-runs"]);
    run(&mut program.scratch.command(executable)).success()
}

/// Compiles to IR with the files of `folder`.
fn compile(program: &Program, folder: &str) -> Run {
    let flags = ["-O2", "-fno-strict-aliasing", "-S", "-emit-llvm", "-o", "-", "sweep.c"];
    run(program.scratch.heddle().args(["--import-jscop", folder, "cc"]).args(flags)).success()
}

#[test]
fn an_imported_interchange_changes_the_loops_and_not_the_result() {
    let [kept, interchanged] = [SCHEDULE, "-> [i1, i0]"].map(|new| edited(SCHEDULE, new));
    for (program, order) in [(&kept, ["for i", "for j"]), (&interchanged, ["for j", "for i"])] {
        let result = run_imported(program);
        assert_eq!((result.stdout.as_str(), result.counted_runs()), ("24 36\n", (1, 0)));
        let verdicts = program.verdicts(&["--import-jscop", "my models"]);
        let loops = verdicts.iter().find_map(|verdict| verdict.loops.as_ref()).unwrap();
        let loops = loops.replace("#1", "i").replace("#2", "j");
        assert!(loops.lines().zip(order).all(|(line, head)| line.contains(head)), "{loops}");
    }
    // Only along a row can LLVM vectorize the emitted inner loop with plain vector stores.
    let vector_stores = |program| compile(program, "my models").stdout.matches("store <2").count();
    assert!(vector_stores(&kept) > vector_stores(&interchanged));
}

#[test]
fn a_changed_access_uses_the_hoisted_base_pointer() {
    let program = edited("MemRef_array1[i0 - 1, i1]", "MemRef_array1[i0 - 1, i1 + 1]");
    let result = run_imported(&program);
    assert_eq!((result.stdout.as_str(), result.counted_runs()), ("27 39\n", (1, 0)));
}

#[test]
fn a_refusal_is_printed_and_the_nest_stays_as_it_was() {
    for (new, expected) in [
        ("-> [-i0, i1]", "the new order reverses the dependence from `"),
        ("-> [i0, i1] : i1 > 0", "statements[0].schedule: it leaves out some instances"),
        ("-> [i0, i1]\" oops", "statements: expected `,` or `}`"),
    ] {
        let program = edited(SCHEDULE, new);
        let complaint = compile(&program, "my models").stderr;
        assert!(complaint.contains(&format!("{FILE}: {expected}")), "{complaint}");
        let result = run_imported(&program);
        assert_eq!((result.stdout.as_str(), result.counted_runs()), ("24 36\n", (0, 0)));
    }
}

#[test]
fn a_missing_file_is_no_error_but_a_missing_folder_is_named() {
    let program = edited(SCHEDULE, SCHEDULE);
    fs::remove_file(program.scratch.path(FILE)).unwrap();
    assert_eq!(compile(&program, "my models").stderr, "");
    let complaint = compile(&program, "absent").stderr;
    assert!(complaint.contains("absent/sweep___loop0.jscop: No such file"), "{complaint}");
}
