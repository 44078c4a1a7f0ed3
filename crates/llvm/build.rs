//! Compiles every `bridge/*.cpp` against the headers of the chosen LLVM.

mod find_llvm;

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs, thread};

fn main() {
    println!("cargo::rerun-if-changed=bridge");
    let find_llvm::Llvm { major, headers, .. } = find_llvm::chosen();
    println!("cargo::rustc-check-cfg=cfg(before_llvm_22)");
    if major < 22 {
        println!("cargo::rustc-cfg=before_llvm_22");
    }

    let mut build = cc::Build::new();
    build.cpp(true).std("c++17").define("NDEBUG", None).flag("-isystem").flag(&headers);
    for flag in ["-fno-rtti", "-fno-exceptions", "-fvisibility=hidden"] {
        build.flag(flag);
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let (record, flags) = (out.join("flags"), format!("{:?}", build.get_compiler().args()));
    if fs::read_to_string(&record).is_ok_and(|known| known != flags) {
        fs::remove_dir_all(&out).and_then(|()| fs::create_dir(&out)).expect("it is writable");
    }
    fs::write(record, flags).expect("the build directory is writable");

    let sources = bridge_files("cpp");
    let jobs = env::var("NUM_JOBS").ok().and_then(|it| it.parse().ok()).unwrap_or(1);
    let compile_all = |part: &[PathBuf]| -> Vec<PathBuf> {
        part.iter().map(|source| compile(&build, source, &headers, &out)).collect()
    };
    let objects: Vec<PathBuf> = thread::scope(|scope| {
        let parts = sources.chunks(sources.len().div_ceil(jobs));
        let workers: Vec<_> = parts.map(|part| scope.spawn(|| compile_all(part))).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("the bridge compiles")).collect()
    });
    build.objects(objects).compile("heddle_bridge");
}

/// LLVM's headers are slow to parse, so an object newer than all its inputs is kept.
fn compile(build: &cc::Build, source: &Path, headers: &Path, out: &Path) -> PathBuf {
    let object = out.join(source.file_name().expect("a source has a name")).with_extension("o");
    let text = fs::read_to_string(source).expect("a source is text");
    let mut inputs = bridge_files("h");
    inputs.retain(|header| {
        header.file_name().is_some_and(|it| text.contains(&*it.to_string_lossy()))
    });
    inputs.extend([source.to_owned(), headers.join("llvm/Config/llvm-config.h")]);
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
