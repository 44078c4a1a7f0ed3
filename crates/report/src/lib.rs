//! What the `heddle` command and the plugin say to each other: [`Options`] go
//! in, and one [`Verdict`] a nest comes out.
//!
//! Invariant: this crate knows neither LLVM nor any other part of Heddle.

mod files;
mod names;
mod options;
mod place;
mod profile;
mod verdict;

pub use files::write_at_once;
pub use names::{CYTHON_LIBRARY, demangle, is_dependency_file, is_library_file, without_outlining};
pub use options::{OPTIONS_VARIABLE, Options, OptionsError};
pub use place::{Frame, Place};
pub use profile::{CodeKey, Counted, MappedNest, ModuleMap};
pub use verdict::{Outcome, Tile, Verdict};
