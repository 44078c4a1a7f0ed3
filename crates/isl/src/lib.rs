//! Owned, safe isl objects. Errors and spent budgets are `Result`s, never null objects.

#![allow(unsafe_code)]

mod basic_set;
mod context;
mod ffi;

pub use basic_set::{BasicSet, Extreme};
pub use context::{Context, Error};
