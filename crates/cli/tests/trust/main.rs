//! Evidence for the promises: random programs, traps, faults at run time, other targets and
//! oversized nests.

#[path = "../support/mod.rs"]
mod support;

mod faults;
mod oversized;
mod random;
mod repeatable;
mod surroundings;
mod targets;
mod traps;

use std::path::{Path, PathBuf};

/// The files in one of this test's folders, by name.
fn files(folder: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/trust").join(folder);
    let mut files: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!files.is_empty());
    files.sort();
    files
}
