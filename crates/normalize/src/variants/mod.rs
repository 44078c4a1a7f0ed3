//! Equivalent forms of a normal `Scop` that pay only under some plans, so the planner chooses.

mod privatize;
mod split;

pub use privatize::privatize;
pub use split::split;
