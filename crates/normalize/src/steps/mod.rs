//! The steps towards the normal form.

pub mod accumulators;
pub mod basis;
pub mod blocks;
pub mod cases;
pub mod clones;
pub mod conditions;
pub mod dead;
pub mod domains;
pub mod forward;
pub mod live_ranges;
pub mod parities;
pub mod shift;
pub mod stores;
pub mod unswitched;
pub mod untile;
