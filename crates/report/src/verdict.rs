//! What Heddle did with one nest, and why.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fmt, fs, io};

use serde::{Deserialize, Serialize};

use crate::files::write_at_once;

/// The three things that can happen to a nest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// It has a fast path.
    Optimized,
    /// It offers no gain, or the user switched Heddle off for it.
    #[default]
    Unchanged,
    /// Heddle cannot model it.
    Rejected,
}

/// How one source loop was cut up.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tile {
    /// The loop's counter, as the pseudo-code names it.
    pub counter: String,
    /// Iterations in a cache tile, if the loop has them.
    pub cache: Option<u64>,
    /// Iterations in a register tile, vector lanes included, if the loop has them.
    pub register: Option<u64>,
}

/// The verdict on one nest. Its fields are those of `heddle explain --format json`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    /// The function that the nest was written in, demangled.
    pub function: String,
    /// The source file, joined to the compiler's working folder.
    pub file: String,
    /// The line of the outermost loop, from 1; 0 if unknown.
    pub line: u32,
    /// What happened.
    pub verdict: Outcome,
    /// What was done, or what stood in the way.
    pub reason: String,
    /// The most loops inside each other, so 1 for a single loop; 0 if unknown.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub depth: u32,
    /// The line in `file` of the loop around it, if that has a verdict too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inside_line: Option<u32>,
    /// The line in `file` of the access or call that stood in the way.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause_line: Option<u32>,
    /// Its column, in bytes from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause_column: Option<u32>,
    /// A change to the source or the flags that would help.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    /// What the guard tests before it takes the fast path, a phrase each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub guard: Vec<String>,
    /// The new loops as pseudo-code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loops: Option<String>,
    /// The tiling of the main statement, a loop each, in source order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tiles: Vec<Tile>,
    /// Each version with what was done in it, in the order in which they are tried. It is empty if
    /// there is just one, for the given target.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fast_paths: Vec<String>,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

impl Verdict {
    /// Writes one module's verdicts as a JSON array to a file in `folder`.
    ///
    /// The file is named after its contents and appears at once, so that
    /// parallel compilers can share the folder.
    pub fn save_all(verdicts: &[Verdict], folder: &Path) -> io::Result<()> {
        if verdicts.is_empty() {
            return Ok(());
        }
        let json = serde_json::to_vec(verdicts)?;
        let mut hasher = DefaultHasher::new();
        json.hash(&mut hasher);
        write_at_once(&folder.join(format!("{:016x}.json", hasher.finish())), &json)
    }

    /// Reads all that [`Verdict::save_all`] wrote to `folder`, in the order of the source.
    pub fn load_all(folder: &Path) -> io::Result<Vec<Verdict>> {
        let mut verdicts: Vec<Verdict> = Vec::new();
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.extension().is_some_and(|ending| ending == "json") {
                verdicts.extend(serde_json::from_slice::<Vec<_>>(&fs::read(path)?)?);
            }
        }
        verdicts.sort_by_cached_key(|v| (v.file.clone(), v.line, v.verdict, format!("{v:?}")));
        Ok(verdicts)
    }

    /// The verdict without its place, for a remark: `optimized: REASON`.
    pub fn message(&self) -> String {
        format!("{}: {}", self.verdict, self.reason)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Optimized => "optimized",
            Self::Unchanged => "unchanged",
            Self::Rejected => "rejected",
        })
    }
}

/// One line: `FILE:LINE: FUNCTION: optimized: REASON`.
impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (file, line, function) = (&self.file, self.line, &self.function);
        write!(f, "{file}:{line}: {function}: {}", self.message())
    }
}
