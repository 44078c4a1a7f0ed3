//! The binary alone, the Debian package, and `heddle doctor`.

use crate::*;

#[test]
fn the_binary_works_alone_with_parallel_jobs_on_its_first_run() {
    let scratch = Scratch::with(&[("a.c", &format!("#include <heddle.h>\n{KERNEL}"))]);
    scratch.ok("mkdir 'my bin'; cp \"$(command -v heddle)\" 'my bin'");
    let jobs = scratch.ok("unset XDG_CACHE_HOME; export HOME=\"$PWD/my home\"
         seq 6 | xargs -P6 -I N 'my bin/heddle' cc -O2 -Rpass=heddle -c a.c -o N.o");
    assert_eq!(jobs.stderr.matches("remark: optimized").count(), 6, "{}", jobs.stderr);
    scratch.ok("ls 'my home'/.cache/heddle/*/include/heddle.h");
}

#[test]
#[ignore = "makes a release build of Heddle; scripts/test runs it"]
fn installed_from_a_git_url_it_outlives_the_checkout_and_the_build() {
    let project = crate::cargo::project(RUST);
    project.write("a.c", C);
    let folder = Scratch::new();
    let checkout = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
    // A cargo home of its own, so that cargo's clone can be deleted too.
    run(folder
        .shell(
            r#"CARGO_HOME=${CARGO_HOME:-$HOME/.cargo}
           mkdir source home; cp -R "$CHECKOUT"/Cargo.* "$CHECKOUT/crates" source
           ln -s "$CARGO_HOME/registry" home
           for file in "$CARGO_HOME"/config*; do [ ! -e "$file" ] || cp "$file" home; done
           cd source; git init -q; git add .
           git -c user.name=test -c user.email=test@localhost commit -qm Copy"#,
        )
        .env("CHECKOUT", checkout))
    .success();
    let install = "CARGO_HOME=$PWD/home cargo install --locked --git file://$PWD/source heddle \
                   --target-dir build --root installed";

    let without_llvm = folder.sh(&format!("LLVM_CONFIG=false {install}")).failure();
    assert_has(&without_llvm.stderr, "llvm-22-dev libpolly-22-dev");
    folder.ok(&format!("{install}; rm -rf source home build"));

    let setting = format!(
        "export PATH={}:$PATH XDG_CACHE_HOME=$PWD/cache HEDDLE_OPTIONS='{COUNTED}'",
        folder.path("installed/bin").display()
    );
    for build in [
        "heddle cc -O2 a.c; ./a.out",
        "heddle-cc -O2 -flto=thin a.c; ./a.out",
        "heddle cargo run --release",
    ] {
        assert_eq!(project.fast_runs(&format!("{setting}; {build}")), 1, "{build}");
    }
}

#[test]
fn the_package_declares_its_dependencies_and_needs_no_cache() {
    let scratch = Scratch::with(&[("a.c", C)]);
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/deb");
    run(scratch.command(script).args([HEDDLE, "."])).success();
    let depends = scratch.ok("dpkg-deb --field heddle_*.deb Depends").stdout;
    for package in ["libc6", "clang-22", "lld-22", "libomp-22-dev"] {
        assert_has(&depends, package);
    }
    let line = format!(
        "dpkg-deb --extract heddle_*.deb root; export XDG_CACHE_HOME=$PWD/a.c
         HEDDLE_OPTIONS='{COUNTED}' root/usr/bin/heddle-c++ -O2 -x c++ a.c; ./a.out"
    );
    assert_eq!(scratch.fast_runs(&format!("export TMPDIR=$PWD; {line}")), 1);
    assert_has(&scratch.ok("root/usr/bin/heddle plugin-path").stdout, "root/usr/lib/heddle");
}

#[test]
fn doctor_passes_here() {
    let report = Scratch::new().ok("heddle doctor").stdout;
    assert_eq!(report.lines().filter(|line| line.starts_with("ok ")).count(), 8, "{report}");
}

#[test]
fn doctor_and_the_compilers_say_how_to_mend_things() {
    let scratch = Scratch::new();
    scratch.script("old-flang", "echo 'flang version 19.1.7'");
    scratch.script("old-rustc", "echo 'LLVM version: 20.1.8'");
    // A clang whose installation has neither lld nor libomp.
    scratch.script(
        "bare-clang",
        r#"case "$*" in *-fuse-ld=lld*|*LIBOMP*) echo missing >&2; exit 1;; esac; exec clang-22 "$@""#,
    );
    let tools = "HEDDLE_FC=$PWD/old-flang HEDDLE_RUSTC=$PWD/old-rustc HEDDLE_CC=$PWD/bare-clang";
    let report = scratch.sh(&format!("{tools} heddle doctor")).failure().stdout;
    for advice in ["install flang-22", "rustup override", "install libomp-22-dev", "install lld-22"]
    {
        assert_has(&report, advice);
    }
    assert_has(&report, "4 failed");
    let refused = scratch.sh(&format!("{tools} heddle --force rustc -O a.rs")).failure();
    assert_has(&refused.stderr, "has LLVM 20.1.8, and Heddle needs LLVM 22");
    let missing = run(scratch.heddle().args(["rustc", "a.rs"]).env("PATH", "")).failure();
    assert_has(&missing.stderr, "found no rustc");
}
