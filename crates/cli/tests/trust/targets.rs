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
