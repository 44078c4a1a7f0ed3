//! A program in C, C++ and Fortran, through each build tool.

use crate::*;

const COMPILERS: &str = "CC='heddle cc' CXX='heddle c++' FC='heddle fc'";

fn project(build_file: &str, contents: &str) -> Scratch {
    Scratch::with(&[("c.c", C), ("cxx.cpp", C), ("f.f90", FORTRAN), (build_file, contents)])
}

#[track_caller]
fn assert_all_fast(project: &Scratch, build: &str) {
    project.ok(&format!("export HEDDLE_OPTIONS='{COUNTED}'; {build}"));
    assert_eq!(project.fast_runs("out/c; out/cxx; out/f"), 3);
}

#[test]
fn autoconf_and_make() {
    let project = project(
        "configure.ac",
        "AC_INIT([p], [1])\nAC_PROG_CC\nAC_PROG_CXX\nAC_PROG_FC\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
    );
    project.write(
        "Makefile.in",
        "VPATH = @srcdir@\nCC = @CC@\nCXX = @CXX@\nCFLAGS = @CFLAGS@\nCXXFLAGS = @CXXFLAGS@\n\
         all: c cxx f\nf: f.f90\n\t@FC@ -O2 $< -o $@\n",
    );
    assert_all_fast(
        &project,
        &format!("autoconf; mkdir out; cd out; ../configure {COMPILERS}; make -j3"),
    );
}

#[test]
fn cmake() {
    let project = project(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(p C CXX Fortran)\n\
         add_executable(c c.c)\nadd_executable(cxx cxx.cpp)\nadd_executable(f f.f90)\n\
         target_precompile_headers(c PRIVATE <stddef.h>)\n",
    );
    // CMake 3.25 has no release flags for flang.
    let configure =
        "FFLAGS=-O2 cmake -B out -DCMAKE_BUILD_TYPE=Release -DCMAKE_EXPORT_COMPILE_COMMANDS=ON";
    assert_all_fast(&project, &format!("{COMPILERS} {configure}; cmake --build out"));
    assert_has(&project.ok("heddle explain out").stdout, "3 nests: 3 optimized");
}

#[test]
fn meson() {
    let project = project(
        "meson.build",
        "project('p', 'c', 'cpp', 'fortran')\nexecutable('c', 'c.c')\n\
         executable('cxx', 'cxx.cpp')\nexecutable('f', 'f.f90')\n\
         executable('mixed', 'user.f90', 'module.f90', 'kernel.c')\n",
    );
    project.write("module.f90", "module m\n  integer :: x = 7\nend\n");
    project.write("user.f90", "use m\nprint '(i0)', x\nend\n");
    project.write("kernel.c", KERNEL);
    assert_all_fast(
        &project,
        &format!("{COMPILERS} meson setup out --buildtype=release; ninja -C out"),
    );
    assert_eq!(project.ok("out/mixed").stdout, "7\n");
    assert_has(&project.ok("ninja -C out").stdout, "no work to do");
}
