//! Facts about threads, and the passes that use them: which memory is private, which code only the
//! initial thread runs, and which convergence tokens are valid.
//!
//! Each pass decides everything before its first change, and returns whether it changed anything
//! that an analysis could depend on.

mod cfg;
mod convergence;
mod cycles;
mod dead_stores;
mod domain;
mod location;
mod privacy;
mod promote;

pub use convergence::{fix_convergence, restore_convergence};
pub use dead_stores::remove_dead_stores;
pub use domain::{describe_domain, remark_on_domain};
pub use privacy::{
    describe_privacy, lower_annotations, mark_private, misplaced_tags, share_with_workers,
};
pub use promote::{Selection, promote};
