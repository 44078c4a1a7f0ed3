//! Tells the command which LLVM its plugin is built for.

#[path = "../llvm/find_llvm.rs"]
mod find_llvm;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-env=HEDDLE_LLVM={}", find_llvm::chosen().major);
}
