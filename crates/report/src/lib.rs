//! What the `heddle` command and the plugin say to each other: [`Options`] go
//! in, and one [`Verdict`] a nest comes out.
//!
//! Invariant: this crate knows neither LLVM nor any other part of Heddle.

mod names;
mod options;
mod place;
mod verdict;

pub use names::{demangle, is_library_file};
pub use options::{OPTIONS_VARIABLE, Options, OptionsError};
pub use place::{Frame, Place};
pub use verdict::{Outcome, Tile, Verdict};
