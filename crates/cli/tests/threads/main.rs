//! Private memory, the execution domain, parallel loops and convergence tokens.

#[path = "../support/mod.rs"]
mod support;

mod annotations;
mod convergence;
mod dead_stores;
mod domain;
mod flow;
mod inference;
mod ir;
mod optimizer;
mod parallel;
mod promotion;
mod random_nests;
mod scaling;
