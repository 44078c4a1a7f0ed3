//! Owned, safe isl objects. Errors and spent budgets are `Result`s, never null objects.

#![allow(unsafe_code)]

mod basic_set;
mod context;
mod ffi;
mod relation;

pub use basic_set::{BasicSet, Extreme};
pub use context::{Context, Error};
pub use relation::{Floor, Relation};
