//! Code for processors that the machine may not have is still generated, verified and compiled.

use heddle_fuzz::Campaign;
use heddle_toolchain::Language;

use crate::support::Program;

pub const PRODUCT: &str = "\
void multiply(long n, const double *a, const double *b, double *c) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++)
      for (long k = 0; k < n; k++)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}
";

#[test]
fn avx512() {
    check(&["--target=x86_64-linux-gnu", "-march=znver4"], ("vfmadd", "%zmm"));
}

#[test]
fn avx2() {
    check(&["--target=x86_64-linux-gnu", "-march=x86-64-v3"], ("vfmadd", "%ymm"));
}

#[test]
fn baseline_x86_64() {
    check(&["--target=x86_64-linux-gnu", "-march=x86-64"], ("mulpd", "%xmm"));
}

#[test]
fn aarch64_neon() {
    check(&["--target=aarch64-linux-gnu"], ("fmla", ".2d"));
}

#[test]
fn other_systems_get_no_calls_to_the_c_library_of_linux() {
    for system in ["arm64-apple-macos", "x86_64-windows-msvc", "aarch64-linux-android"] {
        let flags = ["-S", "-emit-llvm", "-target", system];
        let program = Program::new("product.c", PRODUCT).flags(&flags);
        let code = std::fs::read_to_string(program.build(&[])).unwrap();
        assert!(code.contains("heddle-generated") && !code.contains("__errno_location"), "{code}");
    }
}

#[test]
fn x87_arithmetic_is_left_alone() {
    let flags = ["-S", "--target=x86_64-linux-gnu", "-mno-sse2"];
    let verdicts = Program::new("product.c", PRODUCT).flags(&flags).verdicts(&["--force"]);
    assert_eq!(verdicts[0].reason, "its function may not use vector registers");
}

fn check(target: &[&str], (instruction, register): (&str, &str)) {
    // With LLVM's vectorizers off, all vector code is Heddle's.
    let flags =
        [target, &["-S", "-fverify-intermediate-code", "-fno-vectorize", "-fno-slp-vectorize"]]
            .concat();
    let assembly = |name, source: &str, options: &[&str]| {
        std::fs::read_to_string(Program::new(name, source).flags(&flags).build(options)).unwrap()
    };
    let product = assembly("product.c", PRODUCT, &[]);
    let tile = product.lines().filter(|line| line.contains(instruction) && line.contains(register));
    assert!(tile.count() >= 8, "no register tile in\n{product}");

    for seed in 0..8 {
        assembly("random.c", &Campaign::show(seed, Some(Language::C)), &["--force", "--parallel"]);
    }
}
