//! Missing folders and damaged caches break no build.

use crate::*;

const BUILD: &str = "heddle cc -O2 -Rpass=heddle -c a.c";

fn source() -> Scratch {
    Scratch::with(&[("a.c", &format!("#include <heddle.h>\n{KERNEL}"))])
}

#[test]
fn a_damaged_cache_is_mended() {
    let scratch = source();
    let setting = "export XDG_CACHE_HOME=$PWD/cache TMPDIR=$PWD";
    scratch.ok(&format!("{setting}; {BUILD}"));
    for damage in [
        "for file in $(find cache -type f); do size=$(stat -c %s $file); : >$file; truncate -s $size $file; done",
        "printf damage | dd of=$plugin bs=1 seek=500000 conv=notrunc",
        "truncate -s 4096 $plugin",
        "ln -sf absent $plugin",
        "rm $plugin; mkdir $plugin",
    ] {
        let line = format!("{setting}; plugin=$(heddle plugin-path); {damage}; {BUILD}");
        assert_has(&scratch.ok(&line).stderr, "remark: optimized");
        let mended = scratch.ok(&format!("{setting}; heddle plugin-path")).stdout;
        let [mended, sound] = [Path::new(mended.trim_end()), support::plugin_path()];
        assert!(std::fs::read(mended).unwrap() == std::fs::read(sound).unwrap(), "{damage}");
    }
}

#[test]
fn no_temporary_folder_is_needed() {
    let scratch = source();
    for line in ["heddle cc -O2 -Rpass=heddle -c -x c - < a.c", "heddle explain a.c >&2"] {
        assert_has(&scratch.ok(&format!("TMPDIR=/nonexistent {line}")).stderr, "optimized");
    }
}

#[test]
fn without_a_cache_the_temporary_folder_serves_and_without_both_the_build_is_plain() {
    let scratch = Scratch::with(&[("a.c", KERNEL), ("tmp/empty", "")]);
    let homeless = "env -u XDG_CACHE_HOME HOME=$PWD/a.c";
    let built = scratch.ok(&format!("{homeless} TMPDIR=$PWD/tmp {BUILD}"));
    assert_has(&built.stderr, "remark: optimized");

    // Another user could put code there.
    scratch.ok("chmod 777 tmp/heddle-*");
    let built = scratch.ok(&format!("{homeless} TMPDIR=$PWD/tmp {BUILD}"));
    assert_has(&built.stderr, "warning: building without Heddle");
    assert_has(&built.stderr, "set XDG_CACHE_HOME to a writable folder");
    scratch.sh(&format!("{homeless} TMPDIR=$PWD/tmp HEDDLE_OPTIONS=--force {BUILD}")).failure();
}

#[test]
fn rustc_loads_the_plugin_from_a_folder_with_spaces_and_commas() {
    let scratch = Scratch::with(&[("a.rs", RUST)]);
    let line = format!("XDG_CACHE_HOME=\"$PWD/Doe, J\" heddle {COUNTED} rustc -O a.rs; ./a");
    assert_eq!(scratch.fast_runs(&line), 1);
}
