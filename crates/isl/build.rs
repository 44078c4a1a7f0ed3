//! Links the plain isl archive that LLVM ships for Polly.
//!
//! The system's `libisl.so` will not do: Debian's libLLVM exports its own isl, which would take
//! over the calls, and `libisl.a` is not position-independent.

use std::path::PathBuf;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    let Some(folder) = archive_folder() else {
        println!(
            "cargo::error=LLVM 22's libPollyISL.a was not found: install llvm-22-dev and \
             libpolly-22-dev, or set LLVM_CONFIG to LLVM 22's llvm-config"
        );
        return;
    };
    println!("cargo::rustc-link-search=native={}", folder.display());
    println!("cargo::rustc-link-lib=static=PollyISL");
}

fn archive_folder() -> Option<PathBuf> {
    let chosen = std::env::var("LLVM_CONFIG").ok();
    let usual = ["llvm-config-22", "llvm-config"].map(String::from);
    chosen.into_iter().chain(usual).find_map(|program| {
        let output = Command::new(program).arg("--libdir").output().ok()?;
        let folder = PathBuf::from(String::from_utf8_lossy(&output.stdout).trim());
        folder.join("libPollyISL.a").exists().then_some(folder)
    })
}
