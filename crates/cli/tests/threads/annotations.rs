//! `HEDDLE_THREAD_PRIVATE`, from the source to the optimized program.

use crate::ir::{function, heddled_ir};
use crate::support::Program;

const PLACES: &str = "
#include <heddle.h>
HEDDLE_THREAD_PRIVATE int global, table[8];
__attribute__((annotate(\"other\"))) int neighbour;
struct record { int shared; HEDDLE_THREAD_PRIVATE int own, row[4]; };
void escape(void *);
#ifdef __cplusplus
extern \"C\" {
#endif
void private_global(void) { global = 7; }
void private_element(int i) { table[i] = 7; }
void private_static(void) { static HEDDLE_THREAD_PRIVATE int count; count = 7; escape(&count); }
void private_local(void) { HEDDLE_THREAD_PRIVATE int local = 7; escape(&local); }
void private_field(struct record *r) { r->own = 7; }
void private_row(struct record *r, int i) { r->row[i] = 7; }
void shared_global(void) { neighbour = 7; }
void shared_field(struct record *r) { r->shared = 7; }
void shared_container(struct record *r) { (&r->own)[-1] = 7; }
void shared_pointee(HEDDLE_THREAD_PRIVATE int *p) { *p = 7; }
#ifdef __cplusplus
}
#endif
";

const SUMS: &str = "
#include <heddle.h>
HEDDLE_THREAD_PRIVATE long annotated;
long unknown;
static long inferred;
void by_annotation(int n, const int *v) { for (int i = 0; i < n; i++) if (v[i] > 0) annotated += v[i]; }
void by_nothing(int n, const int *v) { for (int i = 0; i < n; i++) if (v[i] > 0) unknown += v[i]; }
void skipped(int n, const int *v) { HEDDLE_SKIP for (int i = 0; i < n; i++) if (v[i] > 0) annotated += v[i]; }
__attribute__((noinline)) static void by_inference(int n, const int *v) {
  for (int i = 0; i < n; i++) if (v[i] > 0) inferred += v[i];
}
const int *input(void);
int main(int n, char **words) { by_inference(n, input()); return inferred; }
";

#[test]
fn globals_locals_and_fields_are_tagged() {
    for flags in ["-O0", "-O2", "-O0 -x c++"] {
        let ir = heddled_ir("places.c", PLACES, flags).stdout;
        for name in PLACES
            .split([' ', '('])
            .filter(|word| word.starts_with("private_") || word.starts_with("shared_"))
        {
            let store =
                function(&ir, name).lines().find(|line| line.contains("store i32 7,")).unwrap();
            assert_eq!(
                store.contains("!thread.private"),
                name.starts_with("private_"),
                "{flags} {name}"
            );
        }
        assert!(
            !ir.contains("call void @llvm.var.annotation")
                && !ir.contains("call ptr @llvm.ptr.annotation")
        );
        let table = ir.lines().find(|line| line.starts_with("@llvm.global.annotations")).unwrap();
        assert!(table.contains("[1 x") && table.contains("@neighbour"), "{table}");
    }
}

#[test]
fn a_promoted_sum_is_vectorized() {
    let ir = heddled_ir("sums.c", SUMS, "-O2 --target=x86_64-linux-gnu -mavx2").stdout;
    for name in ["by_annotation", "by_inference", "by_nothing", "skipped"] {
        let is_vectorized = function(&ir, name).contains("@llvm.vector.reduce.add");
        assert_eq!(is_vectorized, ["by_annotation", "by_inference"].contains(&name), "{name}");
    }
}

#[test]
fn an_exception_finds_the_same_writes() {
    let source = r#"
        #include <cstdio>
        struct Tally {
          __attribute__((annotate("thread.private"))) long sum = 0;
          __attribute__((noinline)) void add(int n, int limit) {
            for (int i = 0; i < n; i++)
              for (int j = 0; j < i; j++) {
                if (j % 3 == 0) sum += j;
                if (j == limit) throw j;
              }
          }
        };
        int main() {
          for (int limit : (int[]){0, 7, 99}) {
            Tally tally;
            try { tally.add(20, limit); } catch (int) {}
            std::printf("%ld\n", tally.sum);
          }
        }"#;
    let runs = Program::new("tally.cpp", source).assert_same_output(&["--force"], &[&[]]);
    assert_eq!(runs[0].stdout, "0\n27\n378\n");
}

#[test]
fn two_flagged_sums_are_vectorized_together() {
    let source = "#include <heddle.h>
        HEDDLE_THREAD_PRIVATE long count, sum;
        void f(int n, const int *v, int low, int high) {
          for (int i = 0; i < n; i++) if (v[i] > low && v[i] < high) count++, sum += v[i];
        }";
    let ir = heddled_ir("sums.c", source, "-O2 --target=x86_64-linux-gnu -mavx2").stdout;
    assert!(ir.contains("@llvm.vector.reduce.add"), "{ir}");
}

#[test]
fn a_slow_update_is_promoted_only_on_request() {
    let remarks = |annotation| {
        let source = format!(
            "#include <heddle.h>
             static {annotation} double total;
             const double *input(void);
             __attribute__((noinline)) static void add(const double *v) {{
               for (; *v >= 0; v++) if (*v > 9) total += *v;
             }}
             int main(void) {{ add(input()); return total; }}"
        );
        let flags = "-O2 -Rpass=heddle -Rpass-analysis=heddle";
        heddled_ir("total.c", &source, flags).stderr
    };
    assert!(remarks("").contains("`total` stays in memory: its update would then delay"));
    assert!(remarks("HEDDLE_THREAD_PRIVATE").contains("`total` stays in a register"));
}
