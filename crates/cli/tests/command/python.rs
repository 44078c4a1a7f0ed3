//! Python extensions, built by pip as their users build them, and then called.

use heddle_report::{Outcome, Verdict};

use crate::*;

/// The environment that `scripts/setup --tests` makes.
const PYTHON_PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/python/bin");

/// Whole numbers make the product exact in any order, NumPy's too.
const CHECK: &str = "\
import numpy, fast
a, b = numpy.random.default_rng(1).integers(-9, 9, (2, 200, 200)).astype(float)
c = numpy.zeros_like(a)
fast.product(a, b, c)
assert (c == a @ b).all()
";

const CYTHON: &str = "\
# cython: language_level=3
cimport cython

@cython.boundscheck(False)
@cython.wraparound(False)
def product(double[:, ::1] a, double[:, ::1] b, double[:, ::1] c):
    cdef Py_ssize_t i, j, k
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j]

def weigh(double[:, ::1] grid, weight):
    cdef Py_ssize_t row, column
    for row in range(grid.shape[0]):
        for column in range(grid.shape[1]):
            grid[row, column] = weight(row)
";

fn project(backend: &str, files: &[(&str, &str)]) -> Scratch {
    let project = Scratch::with(files);
    let settings = format!("[build-system]\nrequires = []\nbuild-backend = '{backend}'\n");
    project.write("pyproject.toml", settings + "[project]\nname = 'fast'\nversion = '1'\n");
    project.write("tests/check.py", CHECK);
    project
}

fn with_setuptools(module: &str, files: &[(&str, &str)]) -> Scratch {
    let project = project("setuptools.build_meta", files);
    project.write(
        "setup.py",
        format!("from setuptools import *\n{module}\nsetup(ext_modules=modules, packages=[])"),
    );
    project
}

#[track_caller]
fn in_environment(project: &Scratch, line: &str) -> Run {
    assert!(Path::new(PYTHON_PROGRAMS).exists(), "run `scripts/setup --tests` first");
    project.ok(&format!("export PATH='{PYTHON_PROGRAMS}':$PATH; {line}"))
}

/// Builds a wheel, and calls it.
#[track_caller]
fn build_and_call(project: &Scratch, settings: &str) -> Run {
    let build = "pip wheel --no-build-isolation --no-deps --no-cache-dir -v . >&2";
    in_environment(project, &format!("{settings} {build}"));
    in_environment(project, "python -m zipfile -e fast-*.whl tests; python tests/check.py")
}

/// The product must run fast, and have its verdict on `line` of `file`.
#[track_caller]
fn assert_fast(project: &Scratch, compilers: &str, (file, line): (&str, u32)) {
    let options = "HEDDLE_OPTIONS=\"--count-runs --save-verdicts $PWD/verdicts\"";
    let called = build_and_call(project, &format!("{options} {compilers}"));
    assert_eq!(called.counted_runs_at(&format!("{file}:{line}")), (1, 0), "{}", called.stderr);
    let verdicts = Verdict::load_all(&project.path("verdicts")).unwrap();
    let is_product = |it: &&Verdict| it.file.ends_with(file) && it.line == line;
    let outcome = verdicts.iter().find(is_product).map(|it| it.verdict);
    assert_eq!(outcome, Some(Outcome::Optimized), "{verdicts:#?}");
}

fn c_extension() -> Scratch {
    let module = r#"#include <Python.h>
        void kernel(long, double *, const double *, const double *);
        static PyObject *product(PyObject *self, PyObject *arguments) {
          Py_buffer a, b, c;
          if (!PyArg_ParseTuple(arguments, "y*y*w*", &a, &b, &c)) return NULL;
          kernel(200, c.buf, a.buf, b.buf);
          PyBuffer_Release(&a), PyBuffer_Release(&b), PyBuffer_Release(&c);
          Py_RETURN_NONE;
        }
        static PyMethodDef methods[] = {{"product", product, METH_VARARGS}, {NULL}};
        static PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast", NULL, -1, methods};
        PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&module); }"#;
    let files = [("module.c", module), ("kernel.c", KERNEL)];
    with_setuptools("modules = [Extension('fast', ['module.c', 'kernel.c'])]", &files)
}

#[test]
fn setuptools() {
    assert_fast(&c_extension(), "CC=heddle-cc", ("kernel.c", 2));
}

#[test]
fn an_extension_records_a_profile() {
    let project = c_extension();
    project.write("tests/check.py", format!("{CHECK}for _ in range(400): fast.product(a, b, c)"));
    build_and_call(&project, "HEDDLE_OPTIONS=\"--record-profile $PWD/runs\" CC=heddle-cc");
    let ranked = project.ok("heddle explain --format json runs").stdout;
    let hottest = &serde_json::from_str::<serde_json::Value>(&ranked).unwrap()[0];
    assert_eq!((&hottest["line"], &hottest["fast_runs"]), (&2.into(), &401.into()), "{ranked}");
    assert!(hottest["share"].as_f64().unwrap() > 0.0, "{ranked}");
}

#[test]
fn cython() {
    let module = "from Cython.Build import cythonize\nmodules = cythonize('fast.pyx')";
    let project = with_setuptools(module, &[("fast.pyx", CYTHON)]);
    assert_fast(&project, "CC=heddle-cc", ("fast.pyx", 8));
    let explained = project.ok("rm fast.c; heddle explain verdicts").stdout;
    for part in ["fast.pyx:8:5", "in `product`", "fast.pyx:15:5", "in `weigh`"] {
        assert_has(&explained, part);
    }
    assert!(!explained.contains("__pyx") && !explained.contains("fast.c"), "{explained}");
}

#[test]
fn explain_takes_a_pyx_file() {
    let saved = format!("\u{feff}{}", CYTHON.replace('\n', "\r\n"));
    let project = Scratch::with(&[("my code/fast.pyx", &saved)]);
    let explained = in_environment(&project, "heddle explain 'my code/fast.pyx'").stdout;
    for part in ["my code/fast.pyx:8:5", "grid[row, column] = weight(row)", "1 optimized"] {
        assert_has(&explained, part);
    }
    assert!(!explained.to_lowercase().contains("__pyx"), "{explained}");
    assert_eq!(project.ok("ls 'my code'").stdout, "fast.pyx\n");
}

#[test]
fn pybind11() {
    let source = "#include <pybind11/numpy.h>
        using Matrix = pybind11::array_t<double, pybind11::array::c_style>;
        static void product(Matrix left, Matrix right, Matrix result) {
          auto a = left.unchecked<2>(), b = right.unchecked<2>();
          auto c = result.mutable_unchecked<2>();
          for (ssize_t i = 0; i < a.shape(0); i++)
            for (ssize_t j = 0; j < b.shape(1); j++)
              for (ssize_t k = 0; k < a.shape(1); k++) c(i, j) += a(i, k) * b(k, j);
        }
        PYBIND11_MODULE(fast, module) { module.def(\"product\", product); }";
    let module = "from pybind11.setup_helpers import *\n\
                  modules = [Pybind11Extension('fast', ['fast.cpp'], cxx_std=17)]";
    let project = with_setuptools(module, &[("fast.cpp", source)]);
    assert_fast(&project, "CC=heddle-cc CXX=heddle-cxx", ("fast.cpp", 6));
}

#[test]
fn meson_with_f2py() {
    let source = "subroutine product(a, b, c, n)
          integer, intent(in) :: n
          real(8), intent(in) :: a(n, n), b(n, n)
          real(8), intent(inout) :: c(n, n)
          do i = 1, n
            do j = 1, n
              do k = 1, n
                c(i, j) = c(i, j) + b(i, k) * a(k, j)
              end do
            end do
          end do
        end\n";
    let build = "project('fast', 'c', 'fortran')
        python = import('python').find_installation(pure: false)
        ask = 'import numpy, numpy.f2py; print(numpy.get_include()); print(numpy.f2py.get_include())'
        folders = run_command(python, '-c', ask, check: true).stdout().strip().split('\\n')
        wrapper = custom_target(input: 'product.f90', output: ['fastmodule.c', 'fast-f2pywrappers.f'],
          command: [python, '-m', 'numpy.f2py', '@INPUT@', '-m', 'fast', '--lower'])
        python.extension_module('fast', 'product.f90', wrapper, folders[1] / 'fortranobject.c',
          c_args: ['-I' + folders[0], '-I' + folders[1]], install: true)\n";
    let project = project("mesonpy", &[("product.f90", source), ("meson.build", build)]);
    project.write("tests/check.py", CHECK.replace("(a, b, c)", "(a.T, b.T, c.T)"));
    assert_fast(&project, "CC=heddle-cc FC=heddle-fc", ("product.f90", 5));
}

#[test]
fn maturin() {
    let manifest = "[package]\nname = 'fast'\nversion = '1.0.0'\nedition = '2024'\n\
                    [lib]\ncrate-type = ['cdylib']\n\
                    [dependencies]\npyo3 = '=0.30.1'\n\
                    [profile.release.package.'*']\nopt-level = 0\n";
    let source = "use pyo3::{buffer::PyBuffer, prelude::*};
        #[inline(never)]
        fn multiply(n: usize, a: &[f64], b: &[f64], c: &mut [f64]) {
            for i in 0..n {
                for j in 0..n {
                    for k in 0..n {
                        c[i * n + j] += a[i * n + k] * b[k * n + j];
                    }
                }
            }
        }
        #[pyfunction]
        fn product(py: Python, a: PyBuffer<f64>, b: PyBuffer<f64>, c: PyBuffer<f64>) -> PyResult<()> {
            let mut sums = c.to_vec(py)?;
            multiply(a.shape()[0], &a.to_vec(py)?, &b.to_vec(py)?, &mut sums);
            c.copy_from_slice(py, &sums)
        }
        #[pymodule]
        mod fast {
            #[pymodule_export]
            use super::product;
        }";
    let project = project("maturin", &[("Cargo.toml", manifest), ("src/lib.rs", source)]);
    assert_fast(&project, "CC=heddle-cc RUSTC=heddle-rustc", ("lib.rs", 4));
}
