//! `heddle-annotate-parallel`, and the marks on generated loops.

use std::collections::BTreeSet;

use crate::ir::{attachment, function, functions, heddled_ir, nodes, plain_ir, transformed};
use crate::support::{Program, opt, run};

const LOOPS: &str = include_str!("programs/loops.c");
const PASS: &str = "function(heddle-annotate-parallel)";
pub const UNOPTIMIZED: &str = "-O1 -gline-tables-only -Xclang -disable-llvm-passes";

/// The lines of the loops that are marked after `preparation`.
pub fn marked_lines(ir: &str, preparation: &str, options: &str) -> BTreeSet<usize> {
    let flags = ["-pass-remarks-analysis=heddle", "-disable-output"];
    let remarks = opt(ir, &format!("{preparation},{PASS}"), options, &flags).success().stderr;
    let marks = remarks.lines().filter(|remark| remark.ends_with("marked parallel"));
    marks.map(|remark| remark.split(':').nth(2).unwrap().parse().unwrap()).collect()
}

/// For each store of `body`, how many of its loops list one of the store's groups.
fn parallel_loops_around_stores(ir: &str, body: &str) -> Vec<usize> {
    let nodes = nodes(ir);
    let properties = body
        .lines()
        .filter_map(|line| attachment(line, "llvm.loop"))
        .flat_map(|id| &nodes[id][1..]);
    let owned = properties.filter_map(|property| {
        nodes.get(property)?.strip_prefix(&["!\"llvm.loop.parallel_accesses\""])
    });
    let owned: Vec<&[&str]> = owned.collect();
    let count = |store| {
        let Some(node) = attachment(store, "llvm.access.group") else { return 0 };
        owned
            .iter()
            .filter(|groups| {
                groups.iter().any(|group| *group == node || nodes[node].contains(group))
            })
            .count()
    };
    body.lines().filter(|line| line.starts_with("  store ")).map(count).collect()
}

#[test]
fn the_parallel_loops_are_marked_and_no_others() {
    let lines = LOOPS.lines().zip(1..).filter(|(line, _)| line.ends_with("// parallel"));
    let expected: BTreeSet<usize> = lines.map(|(_, number)| number).collect();
    let ir = plain_ir("loops.c", LOOPS, UNOPTIMIZED).stdout;
    for preparation in ["cgscc(inline),function(sroa,early-cse)", "thinlto-pre-link<O1>"] {
        let marked = marked_lines(&ir, preparation, "--force");
        let (wrong, missed) = (&marked - &expected, &expected - &marked);
        assert!(
            wrong.is_empty() && missed.is_empty(),
            "{preparation}: wrong {wrong:?}, missed {missed:?}"
        );
    }
}

#[test]
fn the_promise_of_no_aliasing_counts() {
    let ir = plain_ir("loops.c", LOOPS, UNOPTIMIZED).stdout;
    let line = 2 + LOOPS.lines().position(|line| line.contains("void may_overlap")).unwrap();
    assert!(marked_lines(&ir, "function(sroa)", "--assume-no-alias").contains(&line));
}

#[test]
fn an_access_lists_every_parallel_loop_around_it() {
    let ir = transformed(
        &plain_ir("loops.c", LOOPS, UNOPTIMIZED).stdout,
        &format!("function(sroa),{PASS}"),
    );
    for (name, depth) in [("cube", 3), ("product", 2), ("sweep", 1), ("shifted", 0)] {
        assert_eq!(parallel_loops_around_stores(&ir, function(&ir, name)), [depth], "{name}");
    }
    assert_eq!(transformed(&ir, PASS), transformed(&ir, "no-op-module"), "a second run changed it");
}

#[test]
fn existing_properties_and_groups_survive() {
    let source = "void f(int n, float *a) {
        _Pragma(\"clang loop unroll_count(3)\")
        for (int i = 0; i < n; i++)
          _Pragma(\"clang loop vectorize(assume_safety)\")
          for (int j = 0; j < n; j++) a[i * n + j] *= 2;
      }";
    let ir = transformed(
        &plain_ir("f.c", source, UNOPTIMIZED).stdout,
        &format!("function(sroa),{PASS}"),
    );
    assert_eq!(parallel_loops_around_stores(&ir, function(&ir, "f")), [2]);
    assert!(
        ir.contains("!\"llvm.loop.unroll.count\", i32 3")
            && ir.contains("llvm.loop.vectorize.enable")
    );
}

#[test]
fn the_vectorizer_drops_its_run_time_checks() {
    let source = "void f(int n, float *a) {
        for (int k = 0; k < n; k++)
          for (int i = k + 1; i < n; i++)
            for (int j = k + 1; j < n; j++) a[i * n + j] -= a[i * n + k] * a[k * n + j];
      }";
    let flags = "--target=x86_64-linux-gnu -O2 -mavx2";
    let ir = plain_ir("f.c", source, &format!("{flags} -Xclang -disable-llvm-passes")).stdout;
    let ir = opt(&ir, "thinlto-pre-link<O2>", "--skip f", &[]).success().stdout;
    let vectorized = |passes| transformed(&ir, &format!("{passes},function(loop-vectorize)"));
    let (plain, marked) = (vectorized("no-op-module"), vectorized(PASS));
    assert!(plain.contains("vector.body") && plain.contains("vector.memcheck"), "{plain}");
    assert!(marked.contains("vector.body") && !marked.contains("vector.memcheck"), "{marked}");

    // The pragma keeps the loop optimizer out, and changes nothing else.
    let pragma = "_Pragma(\"clang loop vectorize(enable)\") for (int j";
    let scratch = Program::new("f.c", &source.replace("for (int j", pragma)).scratch;
    let arguments = ["cc", "-S", "-emit-llvm", "-fno-discard-value-names", "f.c", "-o", "-"];
    let compiled = run(scratch.heddle().args(arguments).args(flags.split(' '))).success().stdout;
    assert!(
        compiled.contains("vector.body") && !compiled.contains("vector.memcheck"),
        "{compiled}"
    );
}

/// Marked, the two loads would become one, ahead of the store.
#[test]
fn a_store_and_a_strided_load_of_one_iteration_keep_their_order() {
    let source = "void f(float *a, float *restrict b, _Bool odd, int n) {
        for (long i = 0; i < n; i++) {
          float even = a[2 * i];
          a[2 * i + odd] = b[i];
          b[i] = even + a[2 * i + 1];
        }
      }";
    let is_marked = |source: &str| {
        !marked_lines(&plain_ir("f.c", source, UNOPTIMIZED).stdout, "thinlto-pre-link<O1>", "")
            .is_empty()
    };
    assert!(!is_marked(source));
    assert!(is_marked(&source.replace("even + a[2 * i + 1]", "even")));
}

/// Each update has a store and a later access to one element, in one iteration of `i`.
const LATER_FORMS: &str = include_str!("programs/later_forms.c");

#[test]
fn marks_hold_after_a_link() {
    for lto in ["-flto", "-flto=thin"] {
        let program = Program::new("forms.c", LATER_FORMS);
        let program = program.flags(&["-O3", "-march=native", "-fuse-ld=lld", lto]);
        program.assert_same_output(&[], &[&[]]);
    }
}

#[test]
fn marks_hold_when_marked_code_is_optimized_again() {
    let inlinable = LATER_FORMS.replace("__attribute__((noinline))", "");
    let flags = "-O3 -march=native -Xclang -disable-llvm-passes";
    let ir = plain_ir("forms.c", &inlinable, flags).stdout;
    let marked = transformed(&ir, &format!("function(sroa,loop(loop-rotate)),{PASS}"));
    assert!(marked.contains("llvm.loop.parallel_accesses"));
    let output = |ir: &str| {
        let program = Program::new("forms.ll", ir).flags(&["-O3", "-flto", "-fuse-ld=lld"]);
        run(&mut program.scratch.command(program.build_plain())).success().stdout
    };
    assert_eq!(output(&marked), output(&ir));
}

#[test]
fn a_call_that_may_be_inlined_passes_no_mark_on() {
    let source = "__attribute__((pure)) float look_up(const float *);
      void f(float *restrict a, const float *b, int n) {
        for (int i = 0; i < n; i++) a[i] = look_up(b + i);
      }";
    let marks = |source: &str| {
        marked_lines(&plain_ir("f.c", source, UNOPTIMIZED).stdout, "thinlto-pre-link<O1>", "").len()
    };
    assert_eq!((marks(source), marks(&source.replace("pure", "const"))), (0, 1));
}

#[test]
fn marks_that_rest_on_the_guard_are_only_behind_it() {
    let source = "void f(int n, float *a, const float *b) {
        for (int t = 0; t < n; t++)
          for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) a[(t * n + j) * n + i] = 2 * b[(t * n + i) * n + j];
      }";
    let ir = heddled_ir("f.c", source, "-O2").stdout;
    assert!(!function(&ir, "f").contains("llvm.access.group"), "{ir}");
    let generated = functions(&ir).into_iter().filter(|&(name, _)| name != "f");
    let depths: Vec<usize> =
        generated.flat_map(|(_, body)| parallel_loops_around_stores(&ir, body)).collect();
    assert!(depths.iter().any(|&depth| depth >= 3), "{depths:?} {ir}");
}

#[test]
fn a_generated_loop_that_carries_a_dependence_is_not_marked() {
    let source = "void f(int n, float *a) {
        for (int i = 1; i < n; i++)
          for (int j = 1; j < n; j++) a[j * n + i] += a[(j - 1) * n + i];
      }";
    let ir = plain_ir("f.c", source, "-O2 -Xclang -disable-llvm-passes").stdout;
    let ir = transformed(&ir, "thinlto-pre-link<O1>,heddle-loops");
    let generated: Vec<_> = functions(&ir).into_iter().filter(|&(name, _)| name != "f").collect();
    let ids = generated
        .iter()
        .flat_map(|(_, body)| body.lines())
        .filter_map(|line| attachment(line, "llvm.loop"));
    let nodes = nodes(&ir);
    let is_marked = |id| {
        nodes[id]
            .iter()
            .any(|property| nodes[property].contains(&"!\"llvm.loop.parallel_accesses\""))
    };
    let marks: BTreeSet<bool> = ids.map(is_marked).collect();
    assert_eq!(marks, [false, true].into(), "{ir}");
}
