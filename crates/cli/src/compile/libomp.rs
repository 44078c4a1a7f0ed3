//! Finds libomp for a link under `--parallel`.

use std::env::consts::ARCH;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Output;

use anyhow::Result;

use crate::assets;
use crate::process::require_success;
use crate::toolchain::{Compiler, Tool};

const ONE_THREAD: &str = include_str!("one_thread.c");

/// Generated code calls this before any other function of libomp.
const FIRST_CALL: &str = "__kmpc_in_parallel";

/// The processors that Heddle generates code for, by their names in a triple and in an ELF header.
const PROCESSORS: [(&str, u16); 3] = [("x86_64", 62), ("aarch64", 183), ("arm64", 183)];

/// A target triple.
#[derive(Clone, Copy)]
pub struct Triple<'a>(pub &'a str);

impl Triple<'_> {
    /// Whether the plugin optimizes loops for it.
    pub fn is_optimized(self) -> bool {
        self.machine().is_some() && !self.0.ends_with("32")
    }

    /// Whether generated code may start threads there.
    pub fn has_threads(self) -> bool {
        self.is_optimized()
            && self.0.contains("-linux")
            && !["android", "none"].iter().any(|system| self.0.contains(system))
    }

    /// Whether this machine's libraries serve it.
    pub fn is_native(self) -> bool {
        self.0.starts_with(ARCH) && self.0.contains("musl") == cfg!(target_env = "musl")
    }

    fn machine(self) -> Option<u16> {
        let processor = self.0.split('-').next()?;
        PROCESSORS.iter().find(|(name, _)| *name == processor).map(|&(_, machine)| machine)
    }
}

/// The first libomp for `target`: that of clang's own installation, or else one in `folders`.
pub fn find<'a>(
    clang: Option<&Compiler>,
    target: Triple,
    is_static: bool,
    folders: impl IntoIterator<Item = &'a Path>,
) -> Option<PathBuf> {
    let name = if is_static { "libomp.a" } else { "libomp.so" };
    let own = [format!("lib/{name}"), format!("lib/{}/{name}", target.0)];
    let own = own.iter().filter_map(|name| clang?.installed_file(name));
    let of_host = |file: &PathBuf| ["/usr/lib", "/lib"].iter().any(|it| file.starts_with(it));
    let listed = folders.into_iter().map(|folder| folder.join(name));
    // The header does not tell glibc from musl.
    let is_other_libc = target.0.starts_with(ARCH) && !target.is_native();
    let mut files = own.filter(|_| !is_other_libc).chain(listed);
    files.find(|file| !(is_other_libc && of_host(file)) && machine_of(file) == target.machine())
}

/// The folder in which a program must look for `library`. A distribution's is on the loader's path.
pub fn run_path<'a>(library: &'a Path, target: Triple) -> Option<&'a Path> {
    let is_shared = library.extension().is_some_and(|ending| ending == "so");
    let is_known = |folder: &&Path| ["/usr/lib", "/lib"].iter().any(|it| folder.starts_with(it));
    library.parent().filter(|folder| is_shared && target.is_native() && !is_known(folder))
}

/// Whether a link failed for want of libomp.
pub fn is_missed(failed: &Output) -> bool {
    String::from_utf8_lossy(&failed.stderr).contains(FIRST_CALL)
}

/// An object that stands in for libomp, and starts no thread.
pub fn one_thread(target: Triple) -> Result<PathBuf> {
    let source = assets::cache_folder()?.join("one_thread.c");
    assets::write_at_once(&source, ONE_THREAD.as_bytes())?;
    let mut clang = Tool::Cc.find()?.command();
    clang.args(["-O2", "-c", "-fPIC", "-ffreestanding", "-fvisibility=hidden", "-o", "-"]);
    let code = require_success(clang.arg(format!("--target={}", target.0)).arg(&source), "clang")?;
    let object = source.with_file_name(format!("one_thread-{}.o", target.0));
    assets::write_at_once(&object, &code)?;
    Ok(object)
}

/// The processor of a shared library, or of the first object in an archive.
fn machine_of(file: &Path) -> Option<u16> {
    const MACHINE_OFFSET: usize = 18;
    let bytes = fs::read(file).ok()?;
    let header = bytes.windows(MACHINE_OFFSET + 2).find(|it| it.starts_with(b"\x7fELF"))?;
    Some(u16::from_le_bytes([header[MACHINE_OFFSET], header[MACHINE_OFFSET + 1]]))
}
