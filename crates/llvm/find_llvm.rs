//! Finds LLVM, for the build scripts of this crate, of `heddle-isl` and of the command.

// Each build script uses its own part.
#![allow(dead_code)]

use std::env;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::{Command, exit};

const SUPPORTED: RangeInclusive<u32> = 19..=22;

/// One installation.
pub struct Llvm {
    pub major: u32,
    pub headers: PathBuf,
    pub libraries: PathBuf,
}

/// The LLVM that the user names, or else the newest with headers. Without one the build ends, and
/// says what to install.
pub fn chosen() -> Llvm {
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    println!("cargo::rerun-if-env-changed=LLVM_SYS_221_PREFIX");
    let named = env::var_os("LLVM_CONFIG").map(PathBuf::from);
    let prefixed =
        env::var_os("LLVM_SYS_221_PREFIX").map(|prefix| Path::new(&prefix).join("bin/llvm-config"));
    let candidates = named.or(prefixed).map_or_else(usual, |chosen| vec![chosen]);
    let mut found = candidates.iter().filter_map(|program| ask(program));
    found.find(|it| it.headers.join("llvm/IR/Module.h").exists()).unwrap_or_else(|| fail("headers"))
}

/// The folder of a library that is the same in every release, so that any of them may supply it.
pub fn folder_of(library: &str) -> PathBuf {
    let others = usual().into_iter().filter_map(|program| ask(&program));
    let mut folders = [chosen()].into_iter().chain(others).map(|llvm| llvm.libraries);
    folders.find(|folder| folder.join(library).exists()).unwrap_or_else(|| fail(library))
}

fn usual() -> Vec<PathBuf> {
    let names = SUPPORTED.rev().flat_map(|major| {
        let fedora = format!("/usr/lib64/llvm{major}/bin/llvm-config");
        [format!("llvm-config-{major}"), format!("llvm-config{major}"), fedora]
    });
    let mut programs: Vec<PathBuf> = names.map(PathBuf::from).collect();
    programs.push("llvm-config".into());
    programs.sort_by_cached_key(|program| std::cmp::Reverse(ask(program).map(|llvm| llvm.major)));
    programs
}

fn ask(program: &Path) -> Option<Llvm> {
    let output = Command::new(program).args(["--version", "--includedir", "--libdir"]).output();
    let text = String::from_utf8(output.ok()?.stdout).ok()?;
    let [version, headers, libraries] = text.lines().collect::<Vec<_>>()[..] else { return None };
    let major = version.split('.').next()?.parse().ok().filter(|it| SUPPORTED.contains(it))?;
    Some(Llvm { major, headers: headers.into(), libraries: libraries.into() })
}

fn fail(missing: &str) -> ! {
    let (oldest, newest) = SUPPORTED.into_inner();
    eprintln!(
        "Heddle needs the headers and archives of an LLVM from {oldest} to {newest}, \
         and found no {missing}.\n\
         On Debian and Ubuntu: apt install llvm-{newest}-dev libpolly-{newest}-dev\n\
         Elsewhere, set LLVM_CONFIG to the path of that LLVM's llvm-config."
    );
    exit(1)
}
