//! Programs that punish a careless optimizer. The first line of each says how.

use crate::files;
use crate::support::{Program, command, run};

/// These test the fast path itself, so they prove nothing unless it runs.
const MUST_RUN_FAST: [&str; 8] = [
    "guard_overflow.c",
    "short_row.rs",
    "unusual_spellings.c",
    "unusual_surroundings.cpp",
    "fork_after_parallel.c",
    "omp_region_caller.c",
    "small_thread_stack.c",
    "thread_local_callers.cpp",
];

#[test]
fn every_trap_prints_the_same() {
    let (traps, mut fast) = (files("traps"), 0);
    for trap in &traps {
        let name = trap.file_name().unwrap().to_str().unwrap();
        let flags: &[&str] = match name {
            _ if name.ends_with(".rs") => &["-Copt-level=3", "-Ctarget-cpu=native"],
            _ if name.starts_with("omp_") => &["-O3", "-march=native", "-fopenmp"],
            _ => &["-O3", "-march=native"],
        };
        let program = Program::new(name, &std::fs::read_to_string(trap).unwrap()).flags(flags);
        // A trap for threads may end in a hang.
        let execute = |path| {
            run(command("timeout").arg("120").arg(path).env("OMP_NUM_THREADS", "4")).success()
        };
        let expected = execute(program.build_plain()).stdout;
        assert_eq!(execute(program.build(&[])).stdout, expected, "{name}");
        let forced = execute(program.build(&["--force", "--parallel", "--count-runs"]));
        assert_eq!(forced.stdout, expected, "{name}, forced");
        let ran_fast = forced.counted_runs().0 > 0;
        assert!(ran_fast || !MUST_RUN_FAST.contains(&name), "no fast path ran in {name}");
        fast += usize::from(ran_fast);
    }
    assert!(2 * fast >= traps.len(), "a fast path ran in only {fast} traps");
}
