//! Compiles every `bridge/*.cpp` against the headers of LLVM 22.

mod find_llvm;

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=bridge");
    let headers = find_llvm::folder("--includedir", "llvm/Plugins/PassPlugin.h");

    let mut build = cc::Build::new();
    build.cpp(true).std("c++17").define("NDEBUG", None).flag("-isystem").flag(&headers);
    for flag in ["-fno-rtti", "-fno-exceptions", "-fvisibility=hidden"] {
        build.flag(flag);
    }
    let objects: Vec<_> =
        bridge_files("cpp").iter().map(|source| compile(&build, source, &headers)).collect();
    build.objects(objects).compile("heddle_bridge");
}

/// LLVM's headers are slow to parse, so an object newer than all its inputs is kept.
fn compile(build: &cc::Build, source: &Path, headers: &Path) -> PathBuf {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let object = out.join(source.file_name().expect("a source has a name")).with_extension("o");
    let mut inputs = bridge_files("h");
    inputs.extend([
        source.to_owned(),
        "build.rs".into(),
        headers.join("llvm/Config/llvm-config.h"),
    ]);
    if inputs.iter().any(|input| modified(input) >= modified(&object)) {
        let built = build.clone().file(source).compile_intermediates();
        fs::rename(&built[0], &object).expect("the build directory is writable");
    }
    object
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|file| file.modified()).ok()
}

fn bridge_files(extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir("bridge").expect("the crate has a bridge directory");
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    paths.sort();
    paths
}
