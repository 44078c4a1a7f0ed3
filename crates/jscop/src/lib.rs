//! Exchanges the model of a nest as JSCoP, the JSON format of Polly. `docs/jscop.md` describes it.
//!
//! Invariant: an import gives a `Scop` and a plan, and proves nothing. The checker does.

mod accesses;
mod alignment;
mod document;
mod export;
mod import;
mod names;
mod schedule;

pub use document::{Document, LARGEST_FILE};
pub use import::{Imported, Origins};
pub use names::file_name;

/// Why a file is not taken.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {problem}")]
pub struct Refusal {
    /// The path to the field at fault, such as `statements[1].schedule`.
    pub field: String,
    /// What is wrong with it.
    pub problem: String,
}

/// What is wrong with some field; [`At::at`] says which.
type Problem = String;

trait At<T> {
    fn at(self, field: &str) -> Result<T, Refusal>;
}

impl<T, E: ToString> At<T> for Result<T, E> {
    fn at(self, field: &str) -> Result<T, Refusal> {
        self.map_err(|problem| Refusal { field: field.to_string(), problem: problem.to_string() })
    }
}

fn require(holds: bool, problem: impl FnOnce() -> Problem) -> Result<(), Problem> {
    if holds { Ok(()) } else { Err(problem()) }
}
