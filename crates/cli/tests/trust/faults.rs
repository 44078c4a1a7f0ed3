//! Generated code when memory runs out, under the sanitizers, and in a debugger.
//! Small stacks, `fork`, threaded callers and thread-local data are among the traps.

use crate::support::{Program, Run, command, run};

const KERNELS: &str = include_str!("programs/kernels.c");
const PLENTY: &str = "1000000";

#[test]
fn a_failed_allocation_changes_no_result() {
    for options in [&[][..], &["--parallel"]] {
        let runs =
            watched().assert_same_output(options, &[&["300", "300", "0"], &["300", "300", "1"]]);
        assert!(figure(&runs[0], "refused") > 0, "{}", runs[0].stderr);
        assert!(runs.iter().all(|run| figure(run, "leaked") == 0), "{runs:?}");
    }
}

#[test]
fn packing_takes_at_most_eight_megabytes() {
    let run = watched().assert_same_output(&[], &[&["100", "2500", PLENTY]]).remove(0);
    assert!((1..=8 << 20).contains(&figure(&run, "bytes")), "{}", run.stderr);
    assert_eq!(figure(&run, "leaked"), 0);
}

#[test]
fn no_heap_code_runs_fast_and_allocates_nothing() {
    let options = ["--no-heap", "--count-runs"];
    let run = watched().assert_same_output(&options, &[&["300", "300", PLENTY]]).remove(0);
    assert!(run.counted_runs().0 > 0 && figure(&run, "requests") == 0, "{}", run.stderr);
}

#[test]
fn address_sanitizer_finds_nothing_but_the_programs_own_fault() {
    let program =
        Program::new("kernels.c", KERNELS).flags(&["-march=native", "-fsanitize=address"]);
    for (options, size) in
        [(&["--force", "--parallel", "--count-runs"][..], "67"), (&["--count-runs"], "301")]
    {
        let clean = program.assert_same_output(options, &[&[size]]).remove(0).success();
        assert!(clean.counted_runs().0 > 0, "{}", clean.stderr);
        let short = run(command(program.scratch.path("heddled")).args([size, "1"])).failure();
        let culprit = short.stderr.lines().find(|line| line.starts_with("SUMMARY")).unwrap_or("");
        assert!(culprit.contains("heap-buffer-overflow"), "{}", short.stderr);
    }
}

#[test]
fn thread_sanitizer_finds_no_race() {
    let program = Program::new("kernels.c", KERNELS).flags(&["-march=native", "-fsanitize=thread"]);
    let libraries = run(command("llvm-config-22").arg("--libdir")).success().stdout;
    let mut heddled = command(program.build(&["--force", "--parallel", "--count-runs"]));
    // Archer tells the sanitizer how libomp synchronizes.
    heddled.env("OMP_TOOL_LIBRARIES", format!("{}/libarcher.so", libraries.trim()));
    heddled.env("TSAN_OPTIONS", "ignore_noninstrumented_modules=1").env("OMP_NUM_THREADS", "3");
    let actual = run(heddled.arg("67")).success();
    assert!(
        actual.counted_runs().0 >= 4 && !actual.stderr.contains("WARNING"),
        "{}",
        actual.stderr
    );
    assert_eq!(actual.stdout, run(command(program.build_plain()).arg("67")).success().stdout);
}

#[test]
fn vector_code_keeps_the_line_of_its_statement() {
    let flags = [
        "-g",
        "-c",
        "--target=x86_64-linux-gnu",
        "-march=x86-64-v3",
        "-fno-vectorize",
        "-fno-slp-vectorize",
    ];
    let program = Program::new("product.c", crate::targets::PRODUCT).flags(&flags);
    let object = program.build(&["--parallel"]);
    run(command("llvm-dwarfdump-22").arg("--verify").arg(&object)).success();
    let listing = run(command("llvm-objdump-22").args(["-d", "-l"]).arg(&object)).success().stdout;
    let (mut line, mut lines) = ("", Vec::new());
    for text in listing.lines() {
        if text.starts_with("; ") {
            line = text.rsplit('/').next().unwrap();
        } else if text.contains("vfmadd") && text.contains("ymm") {
            lines.push(line);
        }
    }
    assert!(!lines.is_empty() && lines.iter().all(|line| *line == "product.c:5"), "{lines:?}");
}

fn watched() -> Program {
    let wrapped = "-Wl,--wrap=malloc,--wrap=aligned_alloc,--wrap=free";
    Program::new("heap.c", include_str!("programs/heap.c")).flags(&["-march=native", wrapped])
}

fn figure(run: &Run, name: &str) -> i64 {
    run.stderr.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok()).unwrap()
}
