//! Finds the compilers, and tells whether their LLVM is the plugin's.

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fmt, fs};

use anyhow::{Context, Result};

use crate::assets;
use crate::process::capture;

/// The LLVM release that the plugin is built for.
pub const LLVM: u32 = match u32::from_str_radix(env!("HEDDLE_LLVM"), 10) {
    Ok(major) => major,
    Err(_) => panic!("the build script gives a number"),
};

/// The releases of LLVM that Heddle can be built for, each with a rustc that has it.
const RELEASES: [(u32, &str); 4] = [(19, "1.86"), (20, "1.90"), (21, "1.94"), (22, "1.95")];

/// A program that can host the plugin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Cc,
    Cxx,
    Fc,
    Rustc,
    Opt,
}

impl Tool {
    /// The compiler that a subcommand, or the end of a single-word form, names.
    pub fn compiler_named(word: &str) -> Option<Self> {
        match word {
            "cc" => Some(Self::Cc),
            "c++" | "cxx" => Some(Self::Cxx),
            "fc" => Some(Self::Fc),
            "rustc" => Some(Self::Rustc),
            _ => None,
        }
    }

    /// The end of its single-word form, and in capitals of its variable.
    pub fn word(self) -> &'static str {
        match self {
            Self::Cc => "cc",
            Self::Cxx => "cxx",
            Self::Fc => "fc",
            Self::Rustc => "rustc",
            Self::Opt => "opt",
        }
    }

    /// The environment variable that overrides the search.
    pub fn variable(self) -> String {
        format!("HEDDLE_{}", self.word().to_uppercase())
    }

    /// The program's name without a version.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cc => "clang",
            Self::Cxx => "clang++",
            Self::Fc => "flang",
            Self::Rustc => "rustc",
            Self::Opt => "opt",
        }
    }

    /// How to get one that fits.
    pub fn remedy(self) -> String {
        let install = match self {
            Self::Cc | Self::Cxx => format!("`apt install clang-{LLVM}`"),
            Self::Fc => format!("`apt install flang-{LLVM}`"),
            Self::Opt => format!("`apt install llvm-{LLVM}`"),
            Self::Rustc => {
                let release = RELEASES.iter().find(|(llvm, _)| *llvm == LLVM);
                format!("`rustup override set {}`", release.map_or("", |(_, rustc)| rustc))
            }
        };
        format!("run {install}, or set {} to its path", self.variable())
    }

    /// Finds the program: the override, then LLVM's usual names and folders.
    pub fn find(self) -> Result<Compiler> {
        let (name, variable) = (self.name(), self.variable());
        let program = if let Some(given) = env::var_os(&variable).filter(|it| !it.is_empty()) {
            let missing = || format!("{variable} names `{}`, which is not found", given.display());
            find_program(&given).with_context(missing)?
        } else {
            let mut candidates = Vec::new();
            if self != Self::Rustc {
                let prefix = env::var("LLVM_SYS_221_PREFIX").ok().filter(|_| LLVM == 22);
                candidates.extend(prefix.map(|prefix| format!("{prefix}/bin/{name}")));
                candidates.push(format!("{name}-{LLVM}"));
                candidates.extend((self == Self::Fc).then(|| format!("flang-new-{LLVM}")));
                candidates.push(format!("/usr/lib/llvm-{LLVM}/bin/{name}"));
                candidates.push(format!("/usr/lib64/llvm{LLVM}/bin/{name}"));
            }
            candidates.push(name.to_owned());
            candidates.extend(self.other_names());
            let found = candidates.iter().find_map(|it| find_program(it.as_ref()));
            found.with_context(|| format!("found no {name} of LLVM {LLVM}; {}", self.remedy()))?
        };
        Ok(Compiler { tool: self, program })
    }

    /// The compilers that at least build the program, if Heddle's own is not installed.
    fn other_names(self) -> Vec<String> {
        let gnu = match self {
            Self::Cc => "gcc",
            Self::Cxx => "g++",
            Self::Fc => "gfortran",
            Self::Rustc | Self::Opt => return Vec::new(),
        };
        let versioned = RELEASES.iter().rev().map(|(llvm, _)| format!("{}-{llvm}", self.name()));
        versioned.chain([gnu.to_owned()]).collect()
    }
}

/// Why the plugin cannot be loaded into a compiler.
#[derive(Debug)]
pub struct Misfit {
    /// The compiler's LLVM, if it has one.
    pub llvm: Option<u32>,
    message: String,
}

impl fmt::Display for Misfit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Misfit {}

/// A [`Tool`] on this machine.
pub struct Compiler {
    pub tool: Tool,
    pub program: PathBuf,
}

impl Compiler {
    /// The plain compiler.
    pub fn command(&self) -> Command {
        Command::new(&self.program)
    }

    /// Changes when the compiler is replaced.
    pub fn fingerprint(&self) -> Result<u64> {
        let file = fs::metadata(&self.program)?;
        Ok(assets::hash((&self.program, file.size(), file.mtime())))
    }

    /// The compiler's own words on its version, if the plugin fits it. `selector` is rustup's
    /// `+toolchain`.
    ///
    /// Asking takes as long as a small compilation, so a yes is remembered; but not rustc's, since
    /// rustup chooses anew each time.
    pub fn fit(&self, selector: Option<&OsStr>) -> Result<Result<String, Misfit>> {
        let name = format!("fits-{:016x}", self.fingerprint()?);
        let cache = assets::cache_folder().ok().filter(|_| self.tool != Tool::Rustc);
        let memo = cache.map(|cache| cache.join(name));
        let known = memo.as_ref().and_then(|memo| fs::read_to_string(memo).ok());
        if let Some(version) = known.filter(|version| version.contains(&format!(" {LLVM}."))) {
            return Ok(Ok(version));
        }
        let fit = self.ask_for_fit(selector)?;
        if let (Ok(version), Some(memo)) = (&fit, memo) {
            // Without a writable cache we ask each time.
            _ = assets::write_at_once(&memo, version.as_bytes());
        }
        Ok(fit)
    }

    fn ask_for_fit(&self, selector: Option<&OsStr>) -> Result<Result<String, Misfit>> {
        let program = self.program.display();
        let (flag, label) = match self.tool {
            Tool::Cc | Tool::Cxx => ("--version", "clang version "),
            Tool::Fc => ("--version", "flang version "),
            Tool::Rustc => ("-vV", "LLVM version: "),
            Tool::Opt => ("--version", "LLVM version "),
        };
        let answer = capture(self.command().args(selector).arg(flag).stdin(Stdio::null()))?;
        let text = String::from_utf8_lossy(&answer.stdout).replace("flang-new ", "flang ");
        let version = text.split_once(label).and_then(|(_, rest)| rest.split_whitespace().next());
        let llvm = version.and_then(|version| version.split('.').next()?.parse().ok());
        let mut remedy = self.tool.remedy();
        if let Some((other, _)) = RELEASES.iter().find(|(other, _)| Some(*other) == llvm) {
            remedy += &format!(", or install a Heddle built for LLVM {other} as `heddle-{other}`");
        }
        let message = match version {
            _ if llvm == Some(LLVM) => {
                return Ok(Ok(text.lines().next().unwrap_or_default().trim().to_owned()));
            }
            Some(other) => {
                format!("{program} has LLVM {other}, and Heddle needs LLVM {LLVM}; {remedy}")
            }
            None => format!("{program} is not a {} with LLVM {LLVM}; {remedy}", self.tool.name()),
        };
        Ok(Err(Misfit { llvm, message }))
    }

    /// A file of the LLVM installation that this compiler belongs to, such as `lib/libomp.so`.
    pub fn installed_file(&self, name: &str) -> Option<PathBuf> {
        let program = fs::canonicalize(&self.program).ok()?;
        let file = program.ancestors().nth(2)?.join(name);
        file.exists().then_some(file)
    }
}

/// Looks for a program as a shell does.
pub fn find_program(name: &OsStr) -> Option<PathBuf> {
    let runs = |path: &PathBuf| {
        fs::metadata(path).is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0)
    };
    if name.as_encoded_bytes().contains(&b'/') {
        return std::path::absolute(name).ok().filter(runs);
    }
    let folders = env::var_os("PATH")?;
    env::split_paths(&folders).map(|folder| folder.join(name)).find(runs)
}
