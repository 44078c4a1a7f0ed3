//! Links the plain isl archive that LLVM ships for Polly.
//!
//! The system's `libisl.so` will not do: Debian's libLLVM exports its own isl, which would take
//! over the calls, and `libisl.a` is not position-independent.

#[path = "../llvm/find_llvm.rs"]
mod find_llvm;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let folder = find_llvm::folder_of("libPollyISL.a");
    println!("cargo::rustc-link-search=native={}", folder.display());
    println!("cargo::rustc-link-lib=static=PollyISL");
}
