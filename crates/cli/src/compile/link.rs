//! What a link needs: libomp for `--parallel`, and the plugin for ThinLTO.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Result;
use heddle_report::Options;

use super::libomp::{self, Triple};
use super::{Words, joined};
use crate::assets::{self, Assets};
use crate::process::capture;
use crate::toolchain::{Compiler, LLVM};

/// Flags for the end of a clang or flang command.
#[derive(Default)]
pub struct LinkFlags {
    /// Needed even when the step runs again without the plugin.
    pub always: Vec<OsString>,
    /// Choose lld, and load the plugin into it.
    pub plugin: Vec<OsString>,
    /// Whether the user's own linker was replaced by lld.
    pub replaces_linker: bool,
    /// The target, if `--parallel` was asked for and the link has no libomp.
    pub lacks_libomp: Option<String>,
}

/// The link that a driver would run.
struct Job {
    target: String,
    linker: String,
    arguments: Vec<String>,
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
        let thin = words.iter().rfind(|word| is_lto_flag(word)) == Some("-flto=thin");
        if words.has(&["-c", "-S"]) || !(options.parallel || chooses_linker || thin) {
            return Ok(flags);
        }
        let job = Job::of(compiler, arguments)?;
        let Some(job) = job.filter(|job| Triple(&job.target).is_optimized()) else {
            return Ok(flags);
        };
        if options.parallel && Triple(&job.target).has_threads() {
            flags.add_libomp(compiler, options, &job);
        }

        // Under ThinLTO loops are optimized in the link, and only lld loads plugins.
        let is_lld = Path::new(&job.linker).file_name().is_some_and(is_lld_name);
        if thin && !is_lld {
            flags.replaces_linker =
                !chooses_linker && compiler.installed_file("bin/ld.lld").is_some();
            if flags.replaces_linker {
                flags.plugin.push("-fuse-ld=lld".into());
            } else {
                eprintln!(
                    "heddle: warning: ThinLTO optimizes loops in the linker, and {} cannot \
                     load Heddle; install lld-{LLVM} and link with -fuse-ld=lld",
                    job.linker
                );
            }
        }
        if flags.replaces_linker || (is_lld && lld_fits(&job.linker)?) {
            flags.plugin.extend(for_linker(load_into_lld(assets, options, words)));
        }
        Ok(flags)
    }

    fn add_libomp(&mut self, compiler: &Compiler, options: &mut Options, job: &Job) {
        let is_libomp = |word: &String| {
            let name = word.rsplit('/').next().unwrap_or_default();
            ["-lomp", "-liomp5"].contains(&name) || name.starts_with("libomp.")
        };
        if job.has(&["-r", "--relocatable", "-i", "-Ur"]) {
            return;
        }
        let (target, is_static) = (Triple(&job.target), job.has(&["-static", "--static"]));
        let folders = job.arguments.iter().filter_map(|word| word.strip_prefix("-L"));
        let has_libc = job.has(&["-lc", "-shared"]);
        match libomp::find(Some(compiler), target, is_static, folders.map(Path::new)) {
            Some(file) if has_libc => {
                let mut library = vec!["--push-state".into(), "--as-needed".into()];
                library.extend((!is_static).then(|| "-Bdynamic".into()));
                library.extend(libomp::run_path(&file, target).map(|it| joined("-rpath=", it)));
                library.extend([file.into(), "--pop-state".into()]);
                self.always.extend(for_linker(library));
            }
            _ if job.arguments.iter().any(is_libomp) => {}
            _ => {
                let why = match (has_libc, is_static) {
                    (false, _) => "libomp needs a C library, and this link has none".to_owned(),
                    (_, true) => "a static link needs libomp.a".to_owned(),
                    _ => format!("found no libomp.so for {}", job.target),
                };
                eprintln!("heddle: warning: --parallel is ignored: {why}");
                options.parallel = false;
                self.lacks_libomp = Some(job.target.clone());
            }
        }
    }
}

impl Job {
    /// Asks the driver for its plan: a linker flag would turn `cc -v` or a
    /// precompiled header into a link, and only the driver knows all such cases.
    fn of(compiler: &Compiler, arguments: &[OsString]) -> Result<Option<Self>> {
        let mut command = compiler.command();
        let plan = capture(command.arg("-###").args(arguments).stdin(Stdio::null()))?;
        let plan = String::from_utf8_lossy(&plan.stderr);
        let target = plan.lines().find_map(|line| line.strip_prefix("Target: "));
        let last_job = plan.lines().rfind(|line| line.starts_with(" \""));
        let words = last_job.and_then(shlex::split).unwrap_or_default();
        let compiles = |word: &String| word.starts_with("-cc1") || word == "-fc1";
        let links = words.iter().any(|word| word == "-o") && !words.get(1).is_some_and(compiles);
        let job = words.split_first().zip(target).filter(|_| links);
        Ok(job.map(|((linker, arguments), target)| Self {
            target: target.to_owned(),
            linker: linker.clone(),
            arguments: arguments.to_vec(),
        }))
    }

    fn has(&self, flags: &[&str]) -> bool {
        self.arguments.iter().any(|word| flags.contains(&word.as_str()))
    }
}

/// Linker arguments that make lld run the plugin.
pub fn load_into_lld(assets: &Assets, options: &Options, words: &Words) -> Vec<OsString> {
    let mut arguments = vec![joined("--load-pass-plugin=", assets.plugin())];
    if words.all().any(|word| word.contains("cache-dir")) {
        arguments.push(joined("-mllvm=", cache_key(options)));
    }
    arguments
}

/// An otherwise unused LLVM flag. The caches of ThinLTO and of rustc hash it, and no plugin.
pub fn cache_key(options: &Options) -> String {
    format!("-rng-seed={}", assets::hash((assets::version(), options.to_string())))
}

/// Unlike `-Wl,`, this keeps the commas in a path.
pub fn for_linker(arguments: Vec<OsString>) -> Vec<OsString> {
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
fn lld_fits(linker: &str) -> Result<bool> {
    if linker.contains(&format!("llvm-{LLVM}/")) {
        return Ok(true);
    }
    let answer = capture(Command::new(linker).arg("--version"));
    let is_ours =
        |version: &[u8]| String::from_utf8_lossy(version).contains(&format!("LLD {LLVM}."));
    Ok(answer.is_ok_and(|answer| is_ours(&answer.stdout)))
}
