//! A short suite in C and C++, for a build against an LLVM other than 22. It leans on what differs
//! between releases: intrinsics' operands, `errno`, debug records and the phases of LTO.

#[path = "../support/mod.rs"]
mod support;

use heddle_fuzz::{Campaign, Judge};
use heddle_report::Outcome;
use heddle_toolchain::{Heddle, Language};
use support::{Program, run};

const PRODUCT: &str = include_str!("../../src/doctor/product.c");
const FORCED: [&str; 2] = ["--force", "--count-runs"];

#[test]
#[ignore = "scripts/test runs it for LLVM 19"]
fn traps_print_the_same_on_their_fast_paths() {
    for (name, source) in [
        ("errno_libm.c", include_str!("../trust/traps/errno_libm.c")),
        ("guarded_page_access.c", include_str!("../trust/traps/guarded_page_access.c")),
        ("unusual_spellings.c", include_str!("../trust/traps/unusual_spellings.c")),
        ("exception_mid_nest.cpp", include_str!("../trust/traps/exception_mid_nest.cpp")),
    ] {
        let program = Program::new(name, source).flags(&["-O3", "-march=native"]);
        assert!(program.assert_same_output(&FORCED, &[&[]])[0].counted_runs().0 > 0, "{name}");
    }
}

#[test]
#[ignore = "scripts/test runs it for LLVM 19"]
fn each_kind_of_link_optimizes_a_nest_once() {
    for link in ["-fno-lto", "-flto", "-flto=thin"] {
        let program = Program::new("product.c", PRODUCT).flags(&[link, "-fuse-ld=lld"]);
        assert_eq!(program.assert_same_output(&FORCED, &[&[]])[0].counted_runs(), (1, 0), "{link}");
    }
}

#[test]
#[ignore = "scripts/test runs it for LLVM 19"]
fn verdicts_have_the_names_of_the_source() {
    let source = "void product(long n, double *sums, const double *left, const double *right) {
          for (long row = 0; row < n; row++)
            for (long j = 0; j < n; j++)
              for (long k = 0; k < n; k++) sums[row * n + j] += left[row * n + k] * right[k * n + j];
        }";
    let verdict = Program::new("a.c", source).flags(&["-g", "-c"]).verdicts(&[]).remove(0);
    assert_eq!((verdict.line, verdict.verdict), (2, Outcome::Optimized));
    let loops = verdict.loops.unwrap();
    assert!(loops.contains("for row") && loops.contains("sums["), "{loops}");
    let version = run(support::heddle().arg("--version")).success().stdout;
    assert!(version.ends_with(concat!("LLVM ", env!("HEDDLE_LLVM"), "\n")), "{version}");
}

#[test]
#[ignore = "scripts/test runs it for LLVM 19"]
fn random_programs_give_the_plain_compilers_bits() {
    let judge = Judge::new(Heddle::find(Some(support::HEDDLE.into())).unwrap()).unwrap();
    let failures = concat!(env!("CARGO_TARGET_TMPDIR"), "/fuzz").into();
    let language = Some(Language::C);
    let campaign =
        Campaign { seeds: 0..20, language, jobs: 1, shrink: 0, failures, verbose: false };
    for (summary, least) in [(campaign.nests(&judge), 5), (campaign.bodies(&judge), 3)] {
        let summary = summary.unwrap();
        assert!(summary.total().failed == 0 && summary.total().fast >= least, "{summary}");
    }
}
