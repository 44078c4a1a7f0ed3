//! Every kind of call that a build makes to its compiler.

use crate::*;

fn sources() -> Scratch {
    Scratch::with(&[("kernel.c", KERNEL), ("main.c", CALLER)])
}

#[test]
fn help_version_and_mistakes() {
    let scratch = Scratch::new();
    assert_has(&scratch.ok("heddle --help").stdout, "--parallel");
    assert_has(&scratch.ok("heddle --version").stdout, env!("CARGO_PKG_VERSION"));
    for (line, complaint) in [
        ("heddle", "Usage:"),
        ("heddle --fast cc", "unknown option `--fast`"),
        ("heddle --only", "`--only` needs a value"),
        ("heddle gcc", "unrecognized subcommand 'gcc'"),
        ("HEDDLE_OPTIONS=--fast heddle-cc", "HEDDLE_OPTIONS: unknown option `--fast`"),
        ("HEDDLE_FC=./absent heddle fc", "HEDDLE_FC names `./absent`"),
    ] {
        let mistake = scratch.sh(line);
        assert_eq!(mistake.code, Some(2), "{line}");
        assert_has(&mistake.stderr, complaint);
    }
}

#[test]
fn calls_that_optimize_no_nest_are_those_of_the_plain_compiler() {
    let scratch = sources();
    scratch.write("empty.s", ".text\n");
    scratch.write("macro.S", "#define NAME f\nNAME: .byte 1\n");
    scratch.write("all.h", "int twice(int);\n");
    scratch.write("warns.c", "int f(void) { int unused; return 0; }\n");
    scratch.write("wrong.c", "int f( {\n");
    for arguments in [
        "--version",
        "-dumpmachine",
        "-print-file-name=libc.so",
        "-v",
        "-E kernel.c",
        "-M kernel.c",
        "-O2 -fsyntax-only -Werror kernel.c",
        "-O2 -Werror -c empty.s -o out",
        "-O2 -Werror -c macro.S -o out",
        "-O2 -Werror -x c-header all.h -o all.pch",
        "-O2 -Werror -include-pch all.pch -c main.c -o out",
        "-O2 -Werror -c main.c -o out",
        "-O2 -Werror -g -c main.c -o out",
        "-O2 -S main.c -o -",
        "-O2 -MD -MF - -c main.c -o out",
        "-O0 -c kernel.c -o out",
        "-O1 -c kernel.c -o out",
        "-Os -c kernel.c -o out",
        "-O2 -Wall -c warns.c -o out",
        "-O2 -c wrong.c -o out",
        "-O2 -c absent.c -o out",
        "-O1 -o out -x c - kernel.c < main.c",
        "-O2 -c -o out -- main.c",
    ] {
        let outcome = |compiler| {
            scratch.write("out", "");
            (
                scratch.sh(&format!("{compiler} {arguments}")),
                std::fs::read(scratch.path("out")).ok(),
            )
        };
        let plain = outcome("clang-22");
        assert_eq!(outcome("heddle --count-runs cc"), plain, "{arguments}");
        if !arguments.contains("-c ") && !arguments.contains("-x c -") {
            assert_eq!(outcome("heddle --parallel cc"), plain, "{arguments}");
        }
    }
}

#[test]
fn other_languages_keep_their_objects_too() {
    let scratch = Scratch::with(&[
        ("f.f90", "subroutine f(x)\n  x = x + 1\nend\n"),
        ("f.rs", "#[inline(never)] pub fn f(x: u32) -> u32 { x * 3 }\n"),
    ]);
    scratch.ok(
        "flang-22 -O2 -c f.f90 -o a.o; heddle --count-runs fc -O2 -c f.f90 -o b.o; cmp a.o b.o",
    );
    let flags = "-O --crate-type=lib --emit=asm -o - f.rs";
    assert_eq!(scratch.ok(&format!("heddle rustc {flags}")), scratch.ok(&format!("rustc {flags}")));
}

#[test]
fn the_nest_is_optimized_however_it_is_built() {
    let scratch = sources();
    scratch.write("my flags.rsp", "\u{feff}-O2\r\n\"kernel.c\" @more.rsp\r\n");
    scratch.write("more.rsp", "main.c -flto=thin\r\n");
    for build in [
        "heddle cc -O2 -Werror -g -c kernel.c main.c; heddle cc -Werror kernel.o main.o",
        "heddle-cc '@my flags.rsp'",
        "bash -c 'heddle-cc @<(echo -O2 -flto=thin kernel.c main.c)'",
        "heddle cc -O2 kernel.c main.c -Xlinker -E -Xlinker -S -Xlinker -M -Xlinker -O1",
        "heddle cc -O2 -flto=thin kernel.c main.c -Xlinker -S --for-linker -E",
        "heddle cc -O2 -c kernel.c -MD -MF -E -MT -M -o ./-S; heddle cc ./-S main.c",
        "heddle-cxx -O3 -x c++ - main.c < kernel.c",
        "heddle cc -O2 -fPIC -shared kernel.c -o libk.so; heddle cc main.c ./libk.so",
        "heddle cc -O2 -static kernel.c main.c",
        "heddle cc -O2 -fsanitize=address,undefined kernel.c -c; \
         heddle cc -O2 -fsanitize=address,undefined -fno-sanitize=undefined kernel.c main.c",
    ] {
        let line = format!("export HEDDLE_OPTIONS='{COUNTED}'; rm -f a.out; {build}; ./a.out");
        assert_eq!(scratch.fast_runs(&line), 1, "{build}");
    }
}

#[test]
fn lto_optimizes_each_nest_once() {
    let scratch = Scratch::with(&[("main.c", C), ("main.rs", RUST)]);
    for (compile, link) in [
        ("-flto=thin", "-flto=thin"),
        ("-flto=thin", "-fuse-ld=lld"),
        ("-flto", "-flto -fuse-ld=lld"),
    ] {
        let cc = format!("heddle {COUNTED} cc -O2 -Werror");
        let ran = scratch.ok(&format!("{cc} {compile} -c main.c; {cc} {link} main.o; ./a.out"));
        assert_eq!(ran.stderr, "heddle: main.c:6: fast 1, original 0\n", "{link}");
    }
    let line = format!("heddle {COUNTED} rustc -O -Ccodegen-units=4 main.rs; ./main");
    assert_eq!(scratch.fast_runs(&line), 1);
    let other_linker = scratch.ok("heddle cc -O2 -flto=thin -fuse-ld=bfd main.c");
    assert_has(&other_linker.stderr, "link with -fuse-ld=lld");
}

#[test]
fn the_thin_lto_cache_keeps_options_apart() {
    let scratch = Scratch::with(&[("main.c", C)]);
    let link = "cc -O2 -flto=thin -Wl,--thinlto-cache-dir=cache main.o; ./a.out";
    scratch.ok(&format!("heddle cc -O2 -flto=thin -c main.c; heddle {link}; ls cache/llvmcache-*"));
    assert_eq!(scratch.fast_runs(&format!("heddle {COUNTED} {link}")), 1);
}

#[test]
fn the_incremental_cache_of_rustc_keeps_options_apart() {
    let scratch = Scratch::with(&[("a.rs", RUST)]);
    for (options, fast_runs) in [("", 1), ("--skip product", 0), ("", 1)] {
        let line = format!("heddle --count-runs {options} rustc -O -Cincremental=cache a.rs; ./a");
        assert_eq!(scratch.fast_runs(&line), fast_runs, "{options}");
    }
}

#[test]
fn counts_name_the_file_as_it_was_given() {
    let scratch = Scratch::with(&[("src/a.c", C), ("build/empty", "")]);
    let file = scratch.path("src/a.c").display().to_string();
    let ran = scratch.ok(&format!("cd build; heddle {COUNTED} cc -O2 {file}; ./a.out"));
    assert_eq!(ran.stderr, format!("heddle: {file}:6: fast 1, original 0\n"));
}

#[test]
fn a_cross_target_is_optimized() {
    let line = "heddle cc --target=aarch64-linux-gnu -O2 -Rpass=heddle -c kernel.c";
    assert_has(&sources().ok(line).stderr, "optimized");
}

#[test]
fn only_parallel_links_libomp() {
    let scratch = Scratch::with(&[("p.c", C), ("p.cpp", C), ("p.f90", FORTRAN), ("p.rs", RUST)]);
    for build in ["cc -O2 p.c", "c++ -O2 p.cpp", "fc -O2 p.f90", "rustc -O p.rs"] {
        let needs_libomp = |options| {
            let line = format!("heddle --force {options} {build} -o p; ./p; readelf -d p");
            scratch.ok(&line).stdout.contains("libomp")
        };
        assert!(needs_libomp("--parallel") && !needs_libomp(""), "{build}");
    }
    let fixed = scratch.ok("heddle --force --parallel cc -O2 -static p.c; ./a.out");
    assert_has(&fixed.stderr, "--parallel is ignored");
}

#[test]
fn parallel_breaks_no_link() {
    let scratch = sources();
    let cross = "--target=aarch64-linux-gnu -fuse-ld=lld";
    for flags in [
        "-m32 -nostdlib -shared -fPIC kernel.c",
        "-mx32 -nostdlib -shared -fPIC kernel.c",
        "--target=wasm32 -nostdlib -Wl,--no-entry kernel.c",
        "--target=wasm32 -nostdlib -Wl,--no-entry -flto=thin kernel.c",
        "--target=riscv64-linux-gnu -fuse-ld=lld -nostdlib -shared -fPIC kernel.c",
        "--target=aarch64-none-elf -fuse-ld=lld -nostdlib -Wl,-e,kernel kernel.c",
        "--target=x86_64-linux-musl -nostdlib -shared -fPIC kernel.c",
        &format!("{cross} -nostdlib -shared -fPIC kernel.c"),
        "-nostdlib -Wl,-e,kernel kernel.c",
        "-nostdlib -no-pie -Wl,-r kernel.c",
        "kernel.c main.c -static-libgcc -Wl,-Bstatic -lm -Wl,-Bdynamic",
        "-static-pie kernel.c main.c",
    ] {
        scratch.ok(&format!("clang-22 -O2 {flags}; heddle --parallel cc -O2 {flags}"));
    }
}

#[test]
fn objects_with_threads_link_where_libomp_is_missing() {
    let scratch = sources();
    let cc = format!("heddle {COUNTED} --parallel cc -O2");
    scratch.ok(&format!("{cc} -c kernel.c; nm kernel.o | grep -q __kmpc_fork_call"));
    let ran = scratch.ok(&format!("{cc} -static kernel.o main.c; ./a.out"));
    assert_has(&ran.stderr, "will run on one thread");
    assert_eq!(ran.counted_runs().0, 1);
}

#[test]
fn parallel_breaks_no_static_link_of_rustc() {
    let scratch = Scratch::with(&[("a.rs", RUST)]);
    let flags = "-O -Ctarget-feature=+crt-static -Ctarget-feature=+sse2";
    let ran = scratch.ok(&format!("heddle {COUNTED} --parallel rustc {flags} a.rs; ./a"));
    assert_has(&ran.stderr, "--parallel is ignored");
    assert_eq!(ran.counted_runs().0, 1);
}

#[test]
fn objects_depend_on_neither_the_run_nor_the_installation() {
    sources().ok("heddle cc -O3 -g -c kernel.c -o a.o
         XDG_CACHE_HOME=$PWD/elsewhere heddle cc -O3 -g -c kernel.c -o b.o
         clang-22 -O3 -g -c kernel.c -o plain.o
         cmp a.o b.o; ! cmp -s a.o plain.o");
}

#[test]
fn stable_rust_stays_stable() {
    let scratch = Scratch::with(&[("a.rs", "#![feature(never_type)]\nfn main() {}\n")]);
    scratch.write(
        "b.rs",
        "#[no_mangle] pub fn f(n: usize, a: &mut [f64], b: &[f64]) {
        for i in 0..n { for j in 0..n { a[j * n + i] += b[j * n + i] } } }",
    );
    let settings = ["", "0", "-1", "1", "a", "other,a,b", "other"];
    let settings = settings.map(|value| format!("RUSTC_BOOTSTRAP={value}"));
    for setting in settings.iter().map(String::as_str).chain(["env -u RUSTC_BOOTSTRAP"]) {
        for flags in ["--crate-name a a.rs", "--crate-name b -Ztime-passes=no b.rs"] {
            let line = |rustc| format!("{setting} {rustc} -O --crate-type=lib --emit=obj {flags}");
            let plain = scratch.sh(&line("rustc")).code;
            assert_eq!(scratch.sh(&line("heddle rustc")).code, plain, "{setting} {flags}");
        }
        let flags = "-O --crate-name b --crate-type=lib --emit=obj b.rs";
        scratch.ok(&format!("{setting} heddle --force rustc {flags}; nm b.o | grep -q heddle"));
    }
}

#[test]
fn opt_writes_text_or_bitcode() {
    let scratch = sources();
    scratch.ok("clang-22 -O2 -Xclang -disable-llvm-passes -S -emit-llvm kernel.c");
    scratch.ok("heddle --count-runs opt kernel.ll -o out.bc");
    assert!(scratch.read("out.bc").starts_with(b"BC"));
    assert_has(&scratch.ok("heddle opt out.bc --passes verify").stdout, "fast %");
    assert_has(&scratch.sh("heddle opt kernel.ll --passes absent").failure().stderr, "absent");
}

#[test]
fn arguments_need_not_be_unicode() {
    sources().ok("name=$(printf 'caf\\351.c'); cp main.c $name; heddle cc -O2 -c $name");
}
