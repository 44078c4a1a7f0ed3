//! Finds the compilers, and refuses those whose LLVM is not the plugin's.

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail};

use crate::assets;

/// The LLVM release that the plugin is built for.
pub const LLVM: u32 = 22;

/// The oldest rustc with that LLVM.
const RUSTC: &str = "1.95";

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
            Self::Rustc => format!("`rustup override set {RUSTC}`"),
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
                let prefix = env::var("LLVM_SYS_221_PREFIX");
                candidates.extend(prefix.map(|prefix| format!("{prefix}/bin/{name}")));
                candidates.push(format!("{name}-{LLVM}"));
                candidates.push(format!("/usr/lib/llvm-{LLVM}/bin/{name}"));
                candidates.push(format!("/usr/lib64/llvm{LLVM}/bin/{name}"));
            }
            candidates.push(name.to_owned());
            let found = candidates.iter().find_map(|it| find_program(it.as_ref()));
            found.with_context(|| format!("found no {name} of LLVM {LLVM}; {}", self.remedy()))?
        };
        Ok(Compiler { tool: self, program })
    }
}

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
        let toolchain = env::var_os("RUSTUP_TOOLCHAIN").filter(|_| self.tool == Tool::Rustc);
        let identity = (&self.program, file.size(), file.mtime(), toolchain);
        Ok(assets::hash(identity))
    }

    /// [`Self::require_llvm`], remembered, since asking takes as long as a small compilation.
    pub fn require_llvm_once(&self, selector: Option<&OsStr>) -> Result<String> {
        let name = format!("fits-{:016x}", assets::hash((self.fingerprint()?, selector)));
        let memo = assets::cache_folder().ok().map(|cache| cache.join(name));
        if let Some(version) = memo.as_ref().and_then(|memo| fs::read_to_string(memo).ok()) {
            return Ok(version);
        }
        let version = self.require_llvm(selector)?;
        // Without a writable cache we ask each time.
        let _ = memo.map(|memo| assets::write_at_once(&memo, version.as_bytes()));
        Ok(version)
    }

    /// Returns the compiler's own words on its version if the plugin fits it.
    /// `selector` is rustup's `+toolchain`.
    pub fn require_llvm(&self, selector: Option<&OsStr>) -> Result<String> {
        let program = self.program.display();
        let (flag, label) = match self.tool {
            Tool::Cc | Tool::Cxx => ("--version", "clang version "),
            Tool::Fc => ("--version", "flang version "),
            Tool::Rustc => ("-vV", "LLVM version: "),
            Tool::Opt => ("--version", "LLVM version "),
        };
        let mut command = self.command();
        let answer = command.args(selector).arg(flag).stdin(Stdio::null());
        let answer = answer.output().with_context(|| format!("cannot run {program}"))?;
        let text = String::from_utf8_lossy(&answer.stdout);
        let version = text.split_once(label).map(|(_, rest)| rest);
        let remedy = self.tool.remedy();
        match version.and_then(|rest| rest.split_whitespace().next()) {
            Some(version) if version.starts_with(&format!("{LLVM}.")) => {
                Ok(text.lines().next().unwrap_or_default().trim().to_owned())
            }
            Some(other) => {
                bail!("{program} has LLVM {other}, and Heddle needs LLVM {LLVM}; {remedy}")
            }
            None => bail!("{program} is not a {} with LLVM {LLVM}; {remedy}", self.tool.name()),
        }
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
