//! What the plugin leaves in a profile's folder, so that samples and counts find their nests.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Component, Path};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::Verdict;
use crate::files::write_at_once;

const VERSION: u32 = 1;

/// The nests of one translation unit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModuleMap {
    /// The nests that have a verdict.
    pub nests: Vec<MappedNest>,
    /// What each of the module's counters counts.
    pub counters: Vec<Counted>,
}

/// A verdict, and the code that it is about.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MappedNest {
    /// What became of the nest.
    pub verdict: Verdict,
    /// The place under which its runs are counted.
    pub place: String,
    /// Its own code, and the functions generated for it. Fused nests share those.
    pub code: Vec<CodeKey>,
}

/// One way through a nest's guard.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counted {
    /// The nest, as `FILE:LINE`.
    pub place: String,
    /// Whether it leads to a fast path, or to the original.
    pub is_fast: bool,
    /// The fast path's version, or the test that failed; it may be empty.
    pub label: String,
}

/// Names a piece of code alike in the IR and in a program's symbols and line tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CodeKey(u64);

impl CodeKey {
    /// The code on one line of a file, followed by the calls through which it was inlined.
    pub fn of_lines<'a>(lines: impl IntoIterator<Item = (&'a str, u32)>) -> Self {
        let mut hasher = DefaultHasher::new();
        for (file, line) in lines {
            let names =
                Path::new(file).components().filter(|it| matches!(it, Component::Normal(_)));
            names.for_each(|name| name.hash(&mut hasher));
            line.hash(&mut hasher);
        }
        Self(hasher.finish())
    }

    /// A whole function.
    pub fn of_symbol(name: &str) -> Self {
        Self::of_lines([(name, u32::MAX)])
    }
}

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u32,
    #[serde(flatten)]
    contents: T,
}

impl ModuleMap {
    /// Writes the map to `folder`, and returns the name by which runs refer to it.
    pub fn save(&self, folder: &Path) -> io::Result<u64> {
        let json = serde_json::to_vec(&Stored { version: VERSION, contents: self })?;
        let mut hasher = DefaultHasher::new();
        json.hash(&mut hasher);
        let name = hasher.finish();
        write_at_once(&folder.join(format!("{name:016x}.nests")), &json)?;
        Ok(name)
    }

    /// Reads what [`ModuleMap::save`] wrote.
    pub fn load(folder: &Path, name: u64) -> io::Result<Self> {
        let json = fs::read(folder.join(format!("{name:016x}.nests")))?;
        match serde_json::from_slice::<Stored<()>>(&json)?.version {
            VERSION => Ok(serde_json::from_slice::<Stored<Self>>(&json)?.contents),
            other => Err(io::Error::other(format!("another Heddle wrote it, in format {other}"))),
        }
    }
}
