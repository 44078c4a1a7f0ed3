//! Generated code leaves the program around it as it was: floating-point flags, signals, `errno`,
//! hardening, and the libraries that it links.

use std::fs;

use crate::support::{Program, command, run};
use crate::targets::PRODUCT;

const FORCED: [&str; 2] = ["--force", "--count-runs"];
const X86_64: &str = "--target=x86_64-linux-gnu";
const AARCH64: &str = "--target=aarch64-linux-gnu";

fn program(name: &str) -> Program {
    let path = format!("{}/tests/trust/programs/{name}", env!("CARGO_MANIFEST_DIR"));
    Program::new(name, &fs::read_to_string(path).unwrap())
}

/// Returns how often a fast path ran.
fn same_output(program: &Program, options: &[&str]) -> u64 {
    let execute = |path| run(command("timeout").arg("120").arg(path).env("OMP_NUM_THREADS", "4"));
    let actual = execute(program.build(&[options, &["--count-runs"]].concat())).success();
    assert_eq!(actual.stdout, execute(program.build_plain()).success().stdout, "{options:?}");
    actual.counted_runs().0
}

fn compiled(source: &str, flags: &[&str], options: &[&str]) -> String {
    let program = Program::new("product.c", source).flags(&["-S"]).flags(flags);
    fs::read_to_string(program.build(options)).unwrap()
}

#[test]
fn a_guarded_division_keeps_its_test_wherever_its_result_goes() {
    let program = program("guarded_divisions.c").flags(&["-fno-vectorize", "-ffp-contract=off"]);
    assert!(same_output(&program, &["--force"]) >= 2);
}

#[test]
fn a_guarded_division_among_ordered_updates_keeps_its_test() {
    // These two passes of the back end often move such a division back behind its test.
    let flags = ["-mllvm", "-disable-cgp-select2branch", "-mllvm", "-disable-machine-sink"];
    let program = program("guarded_division_in_order.c").flags(&flags);
    let program =
        program.flags(if cfg!(target_arch = "x86_64") { &["-march=x86-64"] } else { &[] });
    assert_ne!(same_output(&program, &["--force", "--no-dispatch"]), 0);
}

#[test]
fn so_does_one_whose_test_has_become_a_choice() {
    let program = program("division_left_alone.c");
    let program =
        program.flags(if cfg!(target_arch = "x86_64") { &["-march=x86-64"] } else { &[] });
    assert_ne!(same_output(&program, &["--force", "--no-dispatch"]), 0);
}

#[test]
fn a_scalar_round_trip_through_an_integer_leaves_the_rest_of_its_register_alone() {
    let source = "void f(int n, float *a) {
        for (int i = 1; i < n; i++) a[i] = (float)(int)(a[i - 1] * a[i]);
    }";
    let code = compiled(source, &[X86_64, "-march=x86-64"], &["--force", "--no-dispatch"]);
    let (_, fast_path) = code.split_once("\nf.heddle:").unwrap();
    assert!(fast_path.contains("cvttss2si") && !fast_path.contains("cvttps2dq"), "{fast_path}");
}

#[test]
fn idle_lanes_of_a_loop_of_constant_length_are_silent_too() {
    assert_ne!(same_output(&program("constant_edges.c"), &["--force"]), 0);
}

#[test]
fn idle_lanes_stay_silent_through_a_link() {
    let program = program("idle_lanes.c").flags(&["-flto", "-fuse-ld=lld", "-fno-vectorize"]);
    assert_ne!(same_output(&program, &["--force"]), 0);
}

#[test]
fn idle_lanes_raise_no_exception() {
    let exceptions = || program("exceptions.c").flags(&["-fno-vectorize", "-ffp-contract=off"]);
    assert_eq!(same_output(&exceptions().flags(&["-march=native"]), &["--force"]), 7);
    assert!(same_output(&program("ieee_flags_edge_lanes.f90"), &[]) > 0);

    let cross = exceptions().flags(&[AARCH64, "-static", "-fuse-ld=lld"]);
    let emulated = run(command("qemu-aarch64").arg(cross.build(&FORCED))).success();
    assert!(emulated.stdout.lines().all(|line| line.starts_with("0 ")), "{}", emulated.stdout);
    assert_eq!((emulated.stdout.lines().count(), emulated.counted_runs().0), (6, 7));
}

#[test]
fn a_team_behaves_as_the_one_thread_would() {
    let programs = [
        program("float_state.c"),
        program("blocked_signal_after_parallel.c"),
        program("second_openmp_runtime.c").flags(&["-l:libgomp.so.1"]),
    ];
    for program in programs {
        assert!(same_output(&program, &["--force", "--parallel", "--no-dispatch"]) > 0);
    }
}

#[test]
fn calls_too_small_for_a_team_count_the_processors_once() {
    let main = r#"
        #include <stdio.h>
        static int asked;
        long sysconf(int name) { return asked += name == 84, name == 30 ? 4096 : 2; }
        int main(void) {
          static double a[4], c[4];
          void (*volatile call)(long, const double *, const double *, double *) = multiply;
          call(2, a, a, c);
          int before = asked;
          for (int i = 0; i < 100; i++) call(2, a, a, c);
          printf("%d\n", asked - before);
        }"#;
    let program = Program::new("f.c", &format!("{PRODUCT}{main}"));
    assert!(same_output(&program, &["--force", "--parallel", "--only=multiply"]) > 100);
}

#[test]
fn errno_is_what_the_original_leaves() {
    same_output(&program("errno_after_failed_malloc.c"), &["--no-dispatch"]);
    assert_eq!(same_output(&program("errno_through_pointer.c"), &["--force", "--only=roots"]), 0);
}

#[test]
fn a_call_with_a_vector_version_keeps_its_nest_as_it_is() {
    let flags = [X86_64, "-c", "-fveclib=libmvec", "-fno-math-errno"];
    let verdicts = program("veclib_scalar_calls.c").flags(&flags).verdicts(&[]);
    assert!(verdicts.iter().any(|it| it.reason.contains("vector version")), "{verdicts:?}");
}

#[test]
fn a_constant_operand_of_a_conditional_call_stays_one() {
    assert!(same_output(&program("fpclass_under_condition.c"), &["--force"]) > 0);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_link_with_no_c_library_succeeds() {
    let bare = program("no_libc_link.c").flags(&["-nostdlib", "-static", "-Wl,--as-needed"]);
    run(&mut command(bare.build(&[]))).success();
    program("no_std_link.rs").flags(&["-Cpanic=abort", "-Clink-arg=-nostartfiles"]).build(&[]);
}

#[test]
fn nothing_is_called_that_the_file_shadows_or_forbids() {
    let code = |before: &str| {
        let flags = [X86_64, "-emit-llvm", "-march=x86-64-v3", "-w"];
        let code = compiled(&format!("{before}\n{PRODUCT}"), &flags, &["--parallel"]);
        assert!(code.contains("heddle-generated"), "{before}");
        (code.contains("ptr @malloc("), code.contains("@__kmpc_fork_call("))
    };
    assert_eq!(code(""), (true, true));
    assert_eq!(code("static int free; int take(void) { return free++; }"), (false, true));
    assert_eq!(code("int sched_yield(void) { return 7; }"), (true, false));
    let promise =
        "void multiply(long, const double *, const double *, double *) [[clang::nonblocking]];";
    assert_eq!(code(promise), (false, false));
    assert_eq!(code("void tick(void) __attribute__((nonallocating));"), (false, false));
    assert_eq!(code("// Overlaps with nonblocking messages."), (true, true));
}

#[test]
fn every_new_function_is_hardened_as_its_caller_is() {
    let hardening = [
        ("-fstack-protector-strong", "sspstrong"),
        ("-fsanitize=safe-stack", "safestack"),
        ("-mfunction-return=thunk-extern", "fn_ret_thunk_extern"),
        ("-fzero-call-used-regs=used-gpr", "\"zero-call-used-regs\""),
        ("-fpatchable-function-entry=4", "\"patchable-function-entry\""),
        ("-fstack-clash-protection", "\"probe-stack\""),
        ("-mretpoline", "+retpoline-indirect-calls"),
    ];
    let flags = [&[X86_64, "-emit-llvm"][..], &hardening.map(|(flag, _)| flag)].concat();
    let code = compiled(PRODUCT, &flags, &["--parallel"]);
    let is_new = |line: &&str| line.starts_with("attributes") && line.contains("heddle-generated");
    assert!(code.lines().filter(is_new).count() > 1);
    for attributes in code.lines().filter(is_new) {
        assert!(hardening.iter().all(|(_, name)| attributes.contains(name)), "{attributes}");
    }
}

#[test]
fn vectors_are_as_narrow_and_as_aligned_as_the_flags_say() {
    let narrow =
        compiled(PRODUCT, &[X86_64, "-march=skylake-avx512", "-mprefer-vector-width=256"], &[]);
    assert!(narrow.contains("multiply.heddle") && !narrow.contains("zmm"));
    let aligned = compiled(PRODUCT, &[AARCH64, "-mstrict-align"], &[]);
    assert!(aligned.contains("multiply.heddle") && !aligned.contains("ldrb"));
}
