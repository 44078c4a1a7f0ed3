//! Finds LLVM 22, for the build scripts of this crate and of `heddle-isl`.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, exit};

const USUAL: [&str; 4] =
    ["llvm-config-22", "llvm-config22", "/usr/lib64/llvm22/bin/llvm-config", "llvm-config"];

/// The folder that `llvm-config FLAG` names, in the first LLVM 22 that has `file` there.
/// Without one the build ends, and says what to install.
pub fn folder(flag: &str, file: &str) -> PathBuf {
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    println!("cargo::rerun-if-env-changed=LLVM_SYS_221_PREFIX");
    let named = env::var_os("LLVM_CONFIG").map(PathBuf::from);
    let prefixed =
        env::var_os("LLVM_SYS_221_PREFIX").map(|prefix| Path::new(&prefix).join("bin/llvm-config"));
    let candidates = match named.or(prefixed) {
        Some(chosen) => vec![chosen],
        None => USUAL.map(PathBuf::from).to_vec(),
    };
    let found = candidates.iter().find_map(|program| {
        let output = Command::new(program).args(["--version", flag]).output().ok()?;
        let text = String::from_utf8(output.stdout).ok()?;
        let (version, folder) = text.trim_end().split_once('\n')?;
        let folder = PathBuf::from(folder);
        (version.starts_with("22.") && folder.join(file).exists()).then_some(folder)
    });
    found.unwrap_or_else(|| {
        eprintln!(
            "Heddle needs the headers and archives of LLVM 22, and found no {file}.\n\
             On Debian and Ubuntu: apt install llvm-22-dev libpolly-22-dev\n\
             Elsewhere, set LLVM_CONFIG to the path of LLVM 22's llvm-config."
        );
        exit(1)
    })
}
