//! `heddle profile` and `--record-profile`.
//!
//! The programs spin until they have used a given processor time, so shares do not depend on the
//! machine or its load.

use serde_json::Value;

use crate::*;

/// `hot` has a nest on line 6 and `warm` one on line 10. Their time lies in a callee without loops.
const SPINNERS: &str = "\
#include <time.h>
static double now(void) { struct timespec t; clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t); return t.tv_sec + 1e-9 * t.tv_nsec; }
static volatile double sink;
__attribute__((noinline)) static void step(int j) { sink = j / (sink + 3.0); }
void *hot(void *unused) {
  for (double end = now() + 0.3; now() < end;)
    for (int j = 0; j < 9999; j++) step(j);
  return 0; }
void *warm(void *unused) {
  for (double end = now() + 0.1; now() < end;)
    for (int j = 0; j < 9999; j++) step(-j);
  return 0; }
";
const DECLARATIONS: &str = "void *hot(void *), *warm(void *);\n";

#[track_caller]
fn nests(scratch: &Scratch, line: &str) -> Vec<Value> {
    serde_json::from_str(&scratch.ok(line).stdout).unwrap()
}

#[track_caller]
fn assert_hot_then_warm(nests: &[Value]) {
    assert_eq!(nests[0]["callees"][0]["name"], "step");
    for (nest, (line, share)) in nests[..2].iter().zip([(6, 0.75), (10, 0.25)]) {
        assert_eq!((&nest["file"], &nest["line"]), (&"spin.c".into(), &line.into()), "{nests:?}");
        assert!((nest["share"].as_f64().unwrap() - share).abs() < 0.15, "{nests:?}");
    }
}

#[test]
fn ranks_nests_with_their_calls_in_threads_and_forked_children() {
    for body in [
        "warm(0); hot(0);",
        "pthread_t t; pthread_create(&t, 0, hot, 0); warm(0); pthread_join(t, 0);",
        "warm(0); if (!fork()) hot(0), _exit(0); wait(0);",
        // Neither a closed descriptor nor a new program may come to harm.
        "warm(0); closefrom(3); hot(0); execlp(\"sh\", \"sh\", \"-c\", \"ls -R /usr/include\", (char *)0);",
    ] {
        let headers = "#include <pthread.h>\n#include <sys/wait.h>\n#include <unistd.h>\n";
        let main = format!("{headers}{DECLARATIONS}int main(void) {{ {body} }}");
        let scratch = Scratch::with(&[("spin.c", SPINNERS), ("main.c", &main)]);
        assert_hot_then_warm(&nests(
            &scratch,
            "heddle profile --runs 1 --format json spin.c main.c",
        ));
        assert_eq!(scratch.ok("ls").stdout, "main.c\nspin.c\n");
    }
}

#[test]
fn a_library_records_in_a_host_that_heddle_did_not_build() {
    let host = r#"
        #include <dlfcn.h>
        int main(void) {
          void *library = dlopen("./my lib.so", RTLD_LAZY);
          ((void *(*)(void *))dlsym(library, "warm"))(0);
          ((void *(*)(void *))dlsym(library, "hot"))(0);
          return dlclose(library);
        }"#;
    let scratch = Scratch::with(&[("spin.c", SPINNERS), ("host.c", host)]);
    let build = "heddle --record-profile 'my runs' cc -O2 -g0 -shared -fPIC spin.c -o 'my lib.so'";
    scratch.ok(&format!("{build}; clang-22 host.c -o host"));
    let before = nests(&scratch, "heddle explain --format json 'my runs'");
    assert!(before.len() == 2 && before[0].get("share").is_none(), "{before:?}");
    assert_hot_then_warm(&nests(&scratch, "./host; heddle explain --format json 'my runs'"));

    let stale = scratch.ok(&format!("{build}; heddle explain 'my runs'"));
    assert_has(&stale.stderr, "my lib.so from before it was changed or removed are left out");
    let stripped = scratch.ok(&format!("{build} -s; ./host; heddle explain 'my runs'"));
    assert_has(&stripped.stderr, "my lib.so has no line tables");
    scratch.ok("rm -r 'my runs'; ./host");
}

#[test]
fn counts_each_way_through_a_guard_and_times_the_original() {
    let caller = "void kernel(long, double *, const double *, const double *);
        double a[160000], b[160000], c[160000];
        int main(void) {
          kernel(400, c, a, b), kernel(400, c, a, b), kernel(1, c, a, b), kernel(200, c, c, b);
        }";
    let scratch = Scratch::with(&[("a.c", KERNEL), ("main.c", caller)]);
    let nest = &nests(&scratch, "heddle profile --runs 2 --format json a.c main.c")[0];
    assert_eq!((&nest["fast_runs"], &nest["original_runs"]), (&2.into(), &2.into()), "{nest}");
    assert!(nest["plain_seconds"].as_f64().unwrap() > 0.0, "{nest}");

    scratch.ok("heddle --count-runs --record-profile p cc -O2 a.c main.c");
    assert_eq!(scratch.ok("./a.out").counted_runs(), (2, 2));
    assert_has(
        &scratch.ok("heddle explain p").stdout,
        "run the program again with `HEDDLE_PLAIN=1`",
    );
    assert_eq!(scratch.ok("HEDDLE_PLAIN=1 ./a.out").counted_runs(), (0, 4));
    let text = scratch.ok("heddle explain --all p").stdout;
    for part in ["a.c:2 in `kernel`", "runs: 2 fast", ", 2 original", "in no nest", "= loops: "] {
        assert_has(&text, part);
    }
}

#[test]
fn a_slower_nest_comes_with_the_option_that_skips_it() {
    let caller = "#include <stdlib.h>
        #include <time.h>
        void kernel(long, double *, const double *, const double *);
        double a[40000], b[40000], c[40000];
        int main(void) { while (*getenv(\"HEDDLE_PLAIN\") == '0' && clock() < 200000) kernel(200, c, a, b); }";
    let scratch = Scratch::with(&[("my a.c", KERNEL), ("main.c", caller)]);
    let text = scratch.ok("heddle profile --runs 1 'my a.c' main.c").stdout;
    assert_has(&text, "SLOWER: Heddle slows this nest down; pass `--skip 'my a.c:2'`");
    assert_has(
        &scratch.ok("heddle --skip 'my a.c:2' explain 'my a.c'").stdout,
        "--skip leaves it out",
    );
}

#[test]
fn profiles_fortran_and_cargo_projects() {
    let fortran = Scratch::with(&[("a.f90", FORTRAN)]);
    let project = crate::cargo::project(RUST);
    // The second time, cargo builds nothing.
    for (scratch, input, line) in [(&fortran, "a.f90", 4), (&project, ".", 3), (&project, ".", 3)] {
        let nests =
            nests(scratch, &format!("heddle --force profile --runs 1 --format json {input}"));
        let nest = nests.iter().find(|nest| nest["line"] == line).unwrap();
        assert_eq!(nest["fast_runs"], 1, "{nest}");
    }
    assert!(!project.path("target/release").exists());
}

#[test]
fn a_build_below_o2_says_that_nothing_was_optimized() {
    let scratch = Scratch::with(&[("a.c", KERNEL), ("main.c", CALLER), ("b.rs", RUST)]);
    for (line, why) in [
        ("heddle profile a.c main.c -- -O1", "it was compiled at -O1"),
        (
            "heddle --save-verdicts v cc -c a.c",
            "nothing in a.c was optimized: it was compiled with no -O flag",
        ),
        ("heddle explain v", "it was compiled with no -O flag, and Heddle works at -O2 and -O3"),
        ("heddle --record-profile p rustc --emit=obj b.rs", "at opt-level 0"),
    ] {
        assert_has(&scratch.ok(line).stderr, why);
    }
    assert_eq!(scratch.ok("heddle --save-verdicts v cc -O0 -O2 a.c main.c").stderr, "");
}

#[test]
fn failures_and_damage_are_named() {
    let failing = CALLER.replace("!= 6", "== 6");
    let scratch = Scratch::with(&[("a.c", KERNEL), ("main.c", CALLER), ("failing.c", &failing)]);
    let damage =
        "heddle --record-profile p cc -O2 a.c main.c; ./a.out; echo sample x >> $(ls p/*.samples)";
    for (line, complaint) in [
        ("heddle profile a.c failing.c", "the program ended with exit status: 1"),
        ("heddle profile --runs 1 a.c main.c -- -static", "it cannot if it is linked statically"),
        (&format!("{damage}; heddle explain p"), ".samples is damaged at line"),
    ] {
        assert_has(&scratch.sh(line).failure().stderr, complaint);
    }
}
