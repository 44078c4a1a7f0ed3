//! Builds without `-march`: one binary for all processors, with the plain build's bits on each.

#![cfg(target_arch = "x86_64")]

use std::path::Path;

use heddle_report::Outcome;

use crate::support::{Program, Run, Scratch, run};
use crate::{C, FORTRAN, KERNEL, RUST, assert_has};

/// A product, which gets a plan, and a polynomial, which gets only a copy. They also run before
/// `main`, and the sums round differently wherever a multiply-add is fused.
const TWO_KINDS: &str = r#"
#include <stdio.h>
enum { N = 67 };
double a[N * N], b[N * N], c[N * N];
__attribute__((noinline)) void product(long n, double *c, const double *a, const double *b) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++)
      for (long k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}
__attribute__((noinline)) void polynomial(long n, double *y, const double *x) {
  for (long i = 0; i < n; i++) y[i] = (((x[i] * 0.3 + 0.7) * x[i] + 1.1) * x[i] + 0.9) * x[i] + 0.1;
}
volatile long size = N;
__attribute__((constructor(101))) static void compute(void) {
  for (volatile int i = 0; i < N * N; i++) a[i] = 1.0 / (i + 3), b[i] = 1.0 / (i % 71 + 7);
  product(size, c, a, b);
  polynomial(size * size, a, c);
}
int main(void) {
  for (int i = 0; i < N * N; i++) printf("%a %a\n", a[i], c[i]);
}
"#;

/// Runs as one of QEMU's processors, which trap on any instruction that they lack.
fn run_as(processor: &str, program: &Path) -> Run {
    run(crate::support::command("qemu-x86_64").args(["-cpu", processor]).arg(program)).success()
}

/// The versions that `--count-runs` saw running.
fn versions_run(run: &Run) -> Vec<&str> {
    let lists = run.stderr.lines().filter_map(|line| line.strip_prefix("  versions: "));
    let counts = lists.flat_map(|list| list.split(", ")).filter_map(|it| it.rsplit_once(": "));
    let mut names: Vec<&str> = counts.filter(|(_, runs)| *runs != "0").map(|(it, _)| it).collect();
    names.sort();
    names
}

fn widest() -> &'static str {
    if is_x86_feature_detected!("avx512vl") { "AVX-512" } else { "AVX2" }
}

fn assembly(source: &str, options: &[&str], flags: &[&str]) -> String {
    let program = Program::new("f.c", source).portable().flags(&["-S", "-w"]).flags(flags);
    std::fs::read_to_string(program.build(options)).unwrap()
}

#[test]
fn each_processor_runs_its_own_version_and_gets_the_plain_bits() {
    let program = Program::new("two.c", TWO_KINDS).portable().flags(&["-static"]);
    let expected = run(&mut program.scratch.command(program.build_plain())).success().stdout;
    let binary = program.build(&["--force", "--count-runs", "--only=product"]);
    let processors = [
        ("core2duo", "SSE2"),
        ("SandyBridge", "SSE2"),
        ("Haswell", "AVX2"),
        // The system does not save the wide registers.
        ("Haswell,-xsave", "SSE2"),
    ];
    for (processor, version) in processors {
        let ran = run_as(processor, &binary);
        assert_eq!((versions_run(&ran), &ran.stdout), (vec![version], &expected), "{processor}");
    }
    let ran = run(&mut program.scratch.command(binary)).success();
    assert_eq!((versions_run(&ran), &ran.stdout), (vec![widest()], &expected));
}

#[test]
fn no_flag_makes_a_wider_version_fuse() {
    for flags in [&["-ffp-contract=fast"][..], &["-flto", "-fuse-ld=lld"], &["-flto=thin", "-g"]] {
        let program = Program::new("two.c", TWO_KINDS).flags(flags);
        let ran = program.assert_same_output(&["--count-runs"], &[&[]]).remove(0);
        assert_eq!(versions_run(&ran).len(), 2, "{flags:?} {}", ran.stderr);
        let old = run_as("core2duo", &program.scratch.path("heddled"));
        assert_eq!(old.stdout, ran.stdout, "{flags:?}");
    }
}

#[test]
fn a_target_that_fuses_does_so_in_wider_versions_too() {
    let code = assembly(KERNEL, &["--force"], &["-march=haswell"]);
    assert!(code.lines().any(|line| line.contains("vfmadd") && line.contains("%zmm")));
}

#[test]
fn fortran_rust_and_threads_have_versions_too() {
    let scratch = Scratch::with(&[("p.c", C), ("p.f90", FORTRAN), ("p.rs", RUST)]);
    for build in ["fc -O2 p.f90", "rustc -O p.rs", "--parallel cc -O2 p.c"] {
        let ran = scratch.ok(&format!("heddle --force --count-runs {build} -o p; ./p"));
        assert!(versions_run(&ran).contains(&widest()), "{build}: {}", ran.stderr);
        let old = run_as("core2duo", &scratch.path("p"));
        assert!(versions_run(&old).contains(&"SSE2") && old.stdout == ran.stdout, "{build}");
    }
}

#[test]
fn the_test_needs_no_library_and_wide_code_stays_behind_it() {
    let scratch = Scratch::with(&[("k.c", KERNEL)]);
    scratch.ok("heddle cc -O2 -ffreestanding -fPIC -shared -nostdlib -Wl,-z,defs k.c -o k.so");
    assert_has(&scratch.ok("objdump -d k.so").stdout, "xgetbv");

    let code = assembly(TWO_KINDS, &[], &[]);
    let is_wide = |code: &&str| code.lines().any(|line| line.starts_with("\tv"));
    let wide: Vec<&str> = code.split("-- Begin function ").filter(is_wide).collect();
    assert!(wide.len() >= 2);
    for function in wide {
        assert!(function.lines().next().unwrap().contains(".heddle"), "{function}");
        assert!(function.contains("vzeroupper") && !function.contains("vfmadd"), "{function}");
    }
}

#[test]
fn the_users_own_choices_stand() {
    let registers = |source: &str, options: &[&str], flags: &[&str]| {
        let code = assembly(source, &[options, &["--force"]].concat(), flags);
        ["%ymm", "%zmm"].map(|name| code.contains(name))
    };
    assert_eq!(registers(KERNEL, &["--no-dispatch"], &[]), [false; 2]);
    for flag in
        ["-mno-avx", "-mno-avx2", "-mprefer-vector-width=128", "-mno-red-zone", "-msoft-float"]
    {
        assert_eq!(registers(KERNEL, &[], &[flag]), [false; 2], "{flag}");
    }
    assert_eq!(registers(KERNEL, &[], &["-mcmodel=kernel", "-fno-pic"]), [false; 2]);
    for flag in ["-mno-avx512f", "-mno-fma", "-mprefer-vector-width=256"] {
        assert_eq!(registers(KERNEL, &[], &[flag]), [true, false], "{flag}");
    }
    for attribute in [r#"target("sse4.2")"#, r#"target_clones("sse4.2", "default")"#] {
        let source = format!("__attribute__(({attribute})) {KERNEL}");
        assert_eq!(registers(&source, &[], &[]), [false; 2], "{attribute}");
    }
    assert!(registers(KERNEL, &[], &["-msse4.2"])[1]);
}

/// The table is no matter for a model, and the inner loop's sum and exit are used after it.
const REJECTED: &str = r#"
fn blur(rows: &[Vec<u16>], order: &[usize], out: &mut [u16], width: usize) -> u32 {
    let mut total = 0u32;
    for &row in order {
        let row = &rows[row];
        for x in 0..width {
            let value = (row[x] / 3 + row[x + 1] / 5).wrapping_mul(out[x] | 1) >> 1;
            total = total.wrapping_add(u32::from(value));
            out[x] = value;
        }
    }
    total
}
fn main() {
    let width: usize = std::env::args().nth(1).unwrap().parse().unwrap();
    let rows: Vec<Vec<u16>> = (0..4).map(|y| (0..300 + y).map(|x| x * 211 + y).collect()).collect();
    let mut out = vec![1; 400];
    let order = std::hint::black_box([3, 1, 0, 2]);
    let sum = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| blur(&rows, &order, &mut out, width)));
    println!("{:?} {out:?}", sum.ok());
}
"#;

#[test]
fn a_copy_leaves_the_same_values_by_each_exit() {
    let program = Program::new("blur.rs", REJECTED).flags(&["-g"]);
    let runs =
        program.assert_same_output(&["--count-runs", "--only=blur"], &[&["299"], &["300"], &["9"]]);
    let fast: Vec<u64> = runs.iter().map(|run| run.counted_runs().0).collect();
    assert_eq!(fast, [4, 3, 0], "{}", runs[0].stderr);
}

#[test]
fn only_loops_that_width_makes_faster_are_copied() {
    let is_copied = |body: &str, flags: &[&str]| {
        let source = format!(
            "#include <math.h>
             void f(int n, double *y, const double *x) {{ for (int i = 0; i < n; i++) {body}; }}"
        );
        let verdicts = Program::new("f.c", &source).flags(&["-c"]).flags(flags).verdicts(&[]);
        verdicts[0].verdict == Outcome::Optimized
    };
    assert!(is_copied("y[i] = floor(x[i])", &[]));
    assert!(!is_copied("y[i] = floor(x[i])", &["-march=haswell"]));
    assert!(!is_copied("y[i] += x[i]", &[]));
    // The vector routines of two widths need not agree.
    assert!(!is_copied("y[i] = floor(sin(x[i]))", &["-fno-math-errno", "-fveclib=libmvec"]));
}

#[test]
fn explain_lists_the_versions() {
    let scratch = Scratch::with(&[("k.c", KERNEL)]);
    let text = scratch.ok("heddle --force explain k.c -- -O2").stdout;
    ["versions: AVX-512: ", "AVX2: ", "SSE2: "].iter().for_each(|name| assert_has(&text, name));
}
