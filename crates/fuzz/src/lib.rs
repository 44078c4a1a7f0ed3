//! Compares Heddle with the plain compiler, bit for bit, on random programs.
//!
//! A seed gives a nest (`families`), a spelling of it (`program`, `calling`) and its text (`source`). Several
//! programs share a file (`case`), which is built twice (`settings`, `judge`), and each is then called on many
//! sizes and placements of its arrays (`runs`). A failure is made small (`shrink`) and saved.
//! The same programs are also timed against the plain compiler (`speed`).

mod bodies;
mod calling;
mod campaign;
mod case;
mod csmith;
mod families;
mod judge;
mod mechanisms;
mod nest;
mod program;
mod random;
mod reach;
mod runs;
mod settings;
mod shrink;
mod source;
mod speed;
mod summary;

pub use campaign::Campaign;
pub use case::Case;
pub use judge::{Failure, Judge, Outcome};
pub use speed::{Distribution, Stopwatch};
pub use summary::{Summary, Tally};
