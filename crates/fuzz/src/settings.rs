//! How a file is built: as users build theirs, and mostly with `--force`.

use heddle_toolchain::Language::{self, C, Cxx, Fortran, Rust};

use crate::random::Random;
use crate::runs::Effort;

pub const AARCH64: &str = "--target=aarch64-linux-gnu";

const OF_CLANG: &[&str] = &[
    "-O2",
    "-O2",
    "-O2",
    "-g",
    "-fwrapv",
    "-fno-strict-aliasing",
    "-fno-math-errno",
    "-ffp-contract=off",
];

const HARDENING: &[&str] = &[
    "-fstack-protector-all",
    "-fstack-clash-protection",
    "-fzero-call-used-regs=all",
    "-ftrivial-auto-var-init=pattern",
    "-fpatchable-function-entry=4",
    "-fno-omit-frame-pointer",
];
const HARDENING_X86: &[&str] =
    &["-fcf-protection=full", "-mretpoline", "-mprefer-vector-width=256"];
const HARDENING_AARCH64: &[&str] = &["-mbranch-protection=standard", "-mstrict-align"];

/// How a file is built and run.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub language: Language,
    pub options: Vec<String>,
    pub flags: Vec<String>,
    pub threads: i64,
}

impl Settings {
    pub fn generate(file: u64, language: Option<Language>) -> Settings {
        let random = &mut Random::new(file, "settings");
        let turns = [C, Rust, C, Cxx, C, Fortran, C, Rust, C, Cxx, C, Rust, C, Rust];
        let language = language.unwrap_or(turns[file as usize % turns.len()]);
        // Files take turns at these, so that a short campaign has each.
        let is_emulated = language == C && cfg!(target_arch = "x86_64") && file % 14 == 6;
        let is_whole = !matches!(file % 9, 0 | 2 | 5 | 6);
        let is_forced = file % 8 != 4;

        // Most users give neither `--force` nor a processor, and only then are loops copied for AVX2.
        let known = processors();
        let picked = random.pick(&known);
        let usual = if file % 16 == 4 { known[0] } else { picked };
        let cpu = if is_emulated { "armv8-a" } else { usual };
        let mut all = Settings::plain(language, cpu);
        all.threads = random.between(2, 4);
        all.add_some(
            random,
            20,
            match language {
                C | Cxx => OF_CLANG,
                Fortran => &["-O2", "-g"],
                Rust => &["-Coverflow-checks=on", "-Ccodegen-units=1", "-Cdebuginfo=1"],
            },
        );
        if !is_whole {
            all.flags.extend(quick_back_end(language));
        } else if random.percent(50) {
            all.link_late(random);
        }
        if is_emulated {
            all.add(&[AARCH64, "-fuse-ld=lld", "-ffp-contract=off"]);
        }
        if all.is_clang() && random.percent(25) {
            let is_arm = is_emulated || cfg!(target_arch = "aarch64");
            all.add_some(random, 50, HARDENING);
            all.add_some(random, 50, if is_arm { HARDENING_AARCH64 } else { HARDENING_X86 });
        }
        // Debian has no libomp to link for another processor.
        let is_parallel = !is_emulated && random.percent(35);
        match random.below(8) {
            0 | 1 if language != Rust && !is_emulated => all.add(&["-fopenmp"]),
            2..5 if all.is_clang() && is_parallel => all.add(&["-l:libgomp.so.1"]),
            7 if all.is_clang() && is_whole && !is_emulated && cfg!(target_arch = "x86_64") => {
                all.add(&["-fveclib=libmvec", "-fno-math-errno"]);
            }
            _ => {}
        }
        let options = [
            ("--force", is_forced),
            ("--parallel", is_parallel),
            ("--no-heap", random.percent(10)),
            ("--no-dispatch", is_forced && random.percent(50)),
        ];
        all.options = options.iter().filter(|it| it.1).map(|it| it.0.to_owned()).collect();
        all
    }

    /// A build in which most loops stay as they are and get marks, which the linker then reads.
    pub fn for_marks(file: u64, language: Option<Language>) -> Settings {
        let random = &mut Random::new(file, "marks");
        let language = language.unwrap_or(random.pick(&[C, C, C, Cxx, Fortran, Rust]));
        let mut all = Settings::plain(language, random.pick(&processors()));
        if random.percent(80) {
            all.link_late(random);
        }
        all
    }

    fn plain(language: Language, cpu: &str) -> Settings {
        Settings {
            language,
            options: Vec::new(),
            flags: language.optimizing_flags(cpu),
            threads: 1,
        }
    }

    fn link_late(&mut self, random: &mut Random) {
        match self.language {
            Rust => self.add(&[random.pick(&["-Clto=fat", "-Clto=thin"])]),
            _ => self.add(&[random.pick(&["-flto=full", "-flto=thin"]), "-fuse-ld=lld"]),
        }
    }

    fn add(&mut self, flags: &[&str]) {
        self.flags.extend(flags.iter().map(|&flag| flag.to_owned()));
    }

    fn add_some(&mut self, random: &mut Random, chance: u32, flags: &[&str]) {
        flags.iter().filter(|_| random.percent(chance)).for_each(|flag| self.add(&[flag]));
    }

    /// Whether some flag or option starts so.
    pub fn has(&self, start: &str) -> bool {
        self.flags.iter().chain(&self.options).any(|word| word.starts_with(start))
    }

    pub fn is_clang(&self) -> bool {
        matches!(self.language, C | Cxx)
    }

    pub fn links_late(&self) -> bool {
        self.has("-flto") || self.has("-Clto")
    }

    /// Whether the IR says which calls set `errno`. Elsewhere LLVM moves and drops them freely.
    pub fn defines_errno(&self) -> bool {
        self.is_clang() && !self.has("-fno-math-errno")
    }

    /// The columns of a summary that this build counts in.
    pub fn kinds(&self) -> Vec<String> {
        let processor =
            |flag: &'_ String| Some(flag.split_once("arch=").or(flag.split_once("cpu="))?.1.into());
        let others = [
            ("not forced", !self.has("--force")),
            ("whole pipeline", !self.has(&quick_back_end(self.language)[0])),
            ("LTO", self.links_late()),
            ("OpenMP", self.has("-fopenmp")),
        ];
        let others = others.iter().filter(|it| it.1).map(|it| it.0.to_owned());
        self.flags.iter().filter_map(processor).chain(others).collect()
    }

    /// `--force` shrinks tiles; without it only large sizes take a fast path.
    pub fn effort(&self) -> Effort {
        let share = if self.has(AARCH64) { 3 } else { 1 };
        match self.has("--force") {
            true => {
                Effort { runs: 24 / share, long_runs: 0, largest_size: 100, most_work: 300_000 }
            }
            false => Effort {
                runs: 4,
                long_runs: 2,
                largest_size: 700,
                most_work: 12_000_000 / share as i64,
            },
        }
    }
}

/// Flags that skip most of LLVM's work after Heddle's, which is three quarters of a build.
/// The other builds show whether those passes can rely on Heddle's metadata.
/// `-fast-isel` is not among them: with AVX it loads 16 bytes to select a double, and so faults.
pub fn quick_back_end(language: Language) -> Vec<String> {
    const FOR_LLVM: &str = "-regalloc=fast -optimize-regalloc=0 -unroll-runtime=false \
        -disable-lsr -disable-cgp -disable-post-ra -disable-machine-licm -disable-machine-cse \
        -disable-machine-sink -disable-block-placement -disable-copyprop -disable-branch-fold";
    let (own, prefix) = match language {
        Language::Rust => ("-Cno-vectorize-loops -Cno-vectorize-slp", "-Cllvm-args="),
        _ => ("-fno-vectorize -fno-slp-vectorize", "-mllvm "),
    };
    let passed_on = FOR_LLVM.split(' ').map(|flag| format!(" {prefix}{flag}")).collect::<String>();
    format!("{own}{passed_on}").split(' ').map(String::from).collect()
}

/// A processor for each vector width that this machine runs.
pub fn processors() -> Vec<&'static str> {
    #[cfg(target_arch = "x86_64")]
    let older = [
        ("x86-64", true),
        ("x86-64-v3", is_x86_feature_detected!("avx2")),
        ("x86-64-v4", is_x86_feature_detected!("avx512vl")),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let older: [(&str, bool); 0] = [];
    older.into_iter().filter_map(|(name, runs)| runs.then_some(name)).chain(["native"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn at_least_half_of_the_files_go_through_the_whole_pipeline() {
        let kinds: Vec<String> =
            (0..200).flat_map(|it| Settings::generate(it, None).kinds()).collect();
        let count = |kind: &str| kinds.iter().filter(|it| *it == kind).count();
        assert!(count("whole pipeline") >= 100);
        assert!(["LTO", "OpenMP", "not forced"].iter().all(|kind| count(kind) >= 20));
    }
}
