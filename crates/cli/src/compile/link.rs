//! What a link needs: libomp for `--parallel`, and the plugin for ThinLTO.

use std::env::consts::ARCH;
use std::ffi::OsString;
use std::path::Path;
use std::process::Stdio;

use anyhow::Result;
use heddle_report::Options;

use super::{Words, joined};
use crate::assets::{self, Assets};
use crate::process::capture;
use crate::toolchain::{Compiler, LLVM};

/// Flags for the end of a clang or flang command.
#[derive(Default)]
pub struct LinkFlags {
    /// Needed even when the step runs again without the plugin.
    pub always: Vec<OsString>,
    /// Load the plugin into the linker.
    pub plugin: Vec<OsString>,
}

impl LinkFlags {
    /// Switches `options.parallel` off, with a warning, if this link cannot have libomp.
    pub fn for_driver(
        compiler: &Compiler,
        options: &mut Options,
        assets: &Assets,
        arguments: &[OsString],
        words: &Words,
    ) -> Result<Self> {
        let mut flags = Self::default();
        let chooses_linker = words.has_prefix(&["-fuse-ld=", "--ld-path="]);
        let lto = words.iter().rfind(|word| is_lto_flag(word));
        let thin = lto == Some("-flto=thin");
        if words.has(&["-c", "-S"]) || !(options.parallel || chooses_linker || thin) {
            return Ok(flags);
        }
        let Some(linker) = linker_of(compiler, arguments)? else {
            return Ok(flags);
        };

        // Under ThinLTO loops are optimized in the link, and only lld loads plugins.
        let mut is_lld = Path::new(&linker).file_name().is_some_and(is_lld_name);
        if thin && !is_lld {
            is_lld = !chooses_linker && compiler.installed_file("bin/ld.lld").is_some();
            if is_lld {
                flags.always.push("-fuse-ld=lld".into());
            } else {
                eprintln!(
                    "heddle: warning: ThinLTO optimizes loops in the linker, and {linker} cannot \
                     load Heddle; install lld-{LLVM} and link with -fuse-ld=lld"
                );
            }
        }
        if is_lld && lld_fits(&linker, thin && !chooses_linker)? {
            flags.plugin = for_linker(load_into_lld(assets, options, words));
        }

        if options.parallel && !words.has(&["-r"]) {
            let target = words.values(&["--target", "-target"]).next_back();
            let is_static = words.has(&["-static", "--static", "-static-pie"]);
            let library = libomp(Some(compiler), options, target, is_static);
            flags.always.extend(for_linker(library));
        }
        Ok(flags)
    }
}

/// Linker arguments that make lld run the plugin.
pub fn load_into_lld(assets: &Assets, options: &Options, words: &Words) -> Vec<OsString> {
    let mut arguments = vec![joined("--load-pass-plugin=", assets.plugin())];
    if words.iter().any(|word| word.contains("cache-dir")) {
        arguments.push(joined("-mllvm=", cache_key(options)));
    }
    arguments
}

/// An otherwise unused LLVM flag. The caches of ThinLTO and of rustc hash it, and no plugin.
pub fn cache_key(options: &Options) -> String {
    format!("-rng-seed={}", assets::hash((assets::version(), options.to_string())))
}

/// Linker arguments that add libomp to the programs that call it.
pub fn libomp(
    clang: Option<&Compiler>,
    options: &mut Options,
    target: Option<&str>,
    is_static: bool,
) -> Vec<OsString> {
    let name = if is_static { "libomp.a" } else { "libomp.so" };
    let native = target.is_none_or(|target| target.starts_with(ARCH));
    let file = clang.and_then(|clang| clang.installed_file(&format!("lib/{name}")));
    let mut arguments = vec!["--push-state".into(), "--as-needed".into()];
    match file.filter(|_| native) {
        Some(file) => {
            // A distribution's library is on the loader's path already.
            let folder = file.parent().filter(|it| !it.starts_with("/usr/lib"));
            arguments.extend(folder.map(|folder| joined("-rpath=", folder)));
            arguments.push(file.into());
        }
        None if is_static && native => {
            eprintln!("heddle: warning: --parallel is ignored: a static link needs {name}");
            options.parallel = false;
            return Vec::new();
        }
        None => arguments.push("-lomp".into()),
    }
    arguments.push("--pop-state".into());
    arguments
}

/// Unlike `-Wl,`, this keeps the commas in a path.
fn for_linker(arguments: Vec<OsString>) -> Vec<OsString> {
    let pairs = arguments.into_iter().map(|it| ["-Xlinker".into(), it]);
    pairs.flatten().collect()
}

fn is_lto_flag(word: &str) -> bool {
    matches!(word, "-flto" | "-fno-lto") || word.starts_with("-flto=")
}

fn is_lld_name(name: &std::ffi::OsStr) -> bool {
    name.to_string_lossy().starts_with("ld.lld")
}

/// Another LLVM's lld would crash on the plugin, and cannot read our bitcode anyway.
fn lld_fits(linker: &str, is_our_choice: bool) -> Result<bool> {
    if is_our_choice || linker.contains(&format!("llvm-{LLVM}/")) {
        return Ok(true);
    }
    let answer = capture(std::process::Command::new(linker).arg("--version"))?;
    Ok(String::from_utf8_lossy(&answer.stdout).contains(&format!("LLD {LLVM}.")))
}

/// Asks the driver for its plan: a linker flag would turn `cc -v` or a
/// precompiled header into a link, and only the driver knows all such cases.
fn linker_of(compiler: &Compiler, arguments: &[OsString]) -> Result<Option<String>> {
    let mut command = compiler.command();
    let plan = capture(command.arg("-###").args(arguments).stdin(Stdio::null()))?;
    let plan = String::from_utf8_lossy(&plan.stderr);
    let last_job = plan.lines().rfind(|line| line.starts_with(" \""));
    let job = last_job.and_then(shlex::split).unwrap_or_default();
    let compiles = |word: &String| word.starts_with("-cc1") || word == "-fc1";
    let links = job.iter().any(|word| word == "-o") && !job.get(1).is_some_and(compiles);
    Ok(job.into_iter().next().filter(|_| links))
}
