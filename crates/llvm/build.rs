//! Compiles every `bridge/*.cpp` against the headers of LLVM 22.

use std::path::{Path, PathBuf};
use std::process::{Command, exit};
use std::time::SystemTime;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=bridge");
    let Some(headers) = llvm_headers() else {
        eprintln!(
            "Heddle needs the headers of LLVM 22, and found none.\n\
             On Debian and Ubuntu: apt install llvm-22-dev libpolly-22-dev\n\
             Elsewhere, set LLVM_CONFIG to the path of LLVM 22's llvm-config."
        );
        exit(1);
    };

    let mut build = cc::Build::new();
    build.cpp(true).std("c++17").define("NDEBUG", None).flag("-isystem").flag(&headers);
    for flag in ["-fno-rtti", "-fno-exceptions", "-fvisibility=hidden"] {
        build.flag(flag);
    }
    let objects: Vec<_> =
        bridge_files("cpp").iter().map(|source| compile(&build, source, &headers)).collect();
    build.objects(objects).compile("heddle_bridge");
}

/// The include directory of the first `llvm-config` that belongs to LLVM 22.
fn llvm_headers() -> Option<PathBuf> {
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    println!("cargo::rerun-if-env-changed=LLVM_SYS_221_PREFIX");
    let named = env::var_os("LLVM_CONFIG").map(PathBuf::from);
    let prefixed =
        env::var_os("LLVM_SYS_221_PREFIX").map(|prefix| Path::new(&prefix).join("bin/llvm-config"));
    let candidates = match named.or(prefixed) {
        Some(chosen) => vec![chosen],
        None => ["llvm-config-22", "llvm-config22", "llvm-config"].map(PathBuf::from).to_vec(),
    };
    candidates.iter().find_map(|program| {
        let output = Command::new(program).args(["--version", "--includedir"]).output().ok()?;
        let text = String::from_utf8(output.stdout).ok()?;
        let (version, headers) = text.trim_end().split_once('\n')?;
        let headers = PathBuf::from(headers);
        (version.starts_with("22.") && headers.join("llvm/Plugins/PassPlugin.h").exists())
            .then_some(headers)
    })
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
