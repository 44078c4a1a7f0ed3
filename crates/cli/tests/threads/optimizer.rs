//! What the loop optimizer owes to convergent calls, device code and private memory.

use crate::domain::{CUDA, HIP};
use crate::ir::{function, functions, heddled_ir};
use crate::support::{Program, run};

const PRODUCT: &str = "void product(int n, float *c, const float *a, const float *b) {
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++)
        for (int k = 0; k < n; k++) c[i * n + j] += TERM(a[i * n + k] * b[k * n + j]);
  }";

/// The IR of `heddle --parallel --force cc`.
fn threaded_ir(source: &str, flags: &str) -> String {
    let scratch = Program::new("nest.c", source).scratch;
    let arguments = format!("--parallel --force cc -O2 -S -emit-llvm {flags} nest.c -o -");
    run(scratch.heddle().args(arguments.split_whitespace())).success().stdout
}

#[test]
fn a_convergent_call_stays_where_it_is() {
    let ir = |attributes| {
        let source = format!("__attribute__(({attributes})) float TERM(float);\n{PRODUCT}");
        heddled_ir("nest.c", &source, "-O2 -mllvm -unroll-runtime=false").stdout
    };
    assert!(
        functions(&ir("const")).len() > 1,
        "the nest is not optimized even without the attribute"
    );
    let convergent = ir("const, convergent");
    assert_eq!(
        (functions(&convergent).len(), convergent.matches("call float @TERM").count()),
        (1, 1)
    );
}

#[test]
fn device_code_gets_no_heap_and_no_host_threads() {
    let uses_host = |ir: &str| {
        ["@malloc", "@aligned_alloc", "@__kmpc_fork"].iter().any(|name| ir.contains(name))
    };
    assert!(uses_host(&threaded_ir(PRODUCT, "-DTERM=")));
    let kernel = format!("__attribute__((global)) {PRODUCT}");
    let offloaded =
        format!("#pragma omp begin declare target\n{PRODUCT}\n#pragma omp end declare target");
    for (source, flags) in [
        (&*kernel, CUDA),
        (&kernel, HIP),
        (&offloaded, "-fopenmp --offload-arch=gfx90a --offload-device-only -nogpulib -nogpuinc"),
        (PRODUCT, "--target=spirv-unknown-vulkan1.3-compute"),
    ] {
        let ir = threaded_ir(source, &format!("-DTERM= {flags}"));
        assert!(ir.contains("product") && !uses_host(&ir), "{flags}");
    }
}

#[test]
fn memory_that_workers_share_loses_its_tags() {
    let source = "#include <heddle.h>
        HEDDLE_THREAD_PRIVATE float a[512][512], b[512][512], apart;
        void square(void) {
          for (int i = 0; i < 512; i++)
            for (int j = 0; j < 512; j++)
              for (int k = 0; k < 512; k++) b[i][j] += a[i][k] * a[k][j];
        }
        void set_read(int i) { a[i][i] = 1; }
        void set_written(int i) { b[i][i] = 1; }
        void set_apart(void) { apart = 1; }";
    let tagged = |ir: &str| {
        ["set_read", "set_written", "set_apart"]
            .map(|name| function(ir, name).contains("!thread.private"))
    };
    assert_eq!(tagged(&heddled_ir("nest.c", source, "-O2").stdout), [true, true, true]);
    assert_eq!(tagged(&threaded_ir(source, "")), [false, false, true]);
}
