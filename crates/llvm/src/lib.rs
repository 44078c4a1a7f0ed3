//! A safe view of the LLVM that the host compiler has loaded.
//!
//! Every type here is a copyable handle to something that LLVM owns. Handles carry no lifetime, so
//! two rules are the caller's: keep none beyond the pass that obtained it, and use none after
//! erasing its object or invalidating its analysis. Asking a value a question that does not apply
//! to its kind gives `None` or panics; it never reaches LLVM.
//!
//! Handles have no `Ord`, because an order of addresses would differ from run to run.

#![allow(unsafe_code)]

#[macro_use]
mod ffi;

mod analyses;
mod atomics;
mod attributes;
mod builder;
mod cloning;
mod convergence;
mod debug_info;
mod evolution;
mod function;
mod instruction;
mod intrinsics;
mod memory;
mod metadata;
mod module;
mod opcode;
mod passes;
mod printer;
mod regions;
mod remarks;
mod retarget;
mod rewrite;
mod subtarget;
mod surroundings;
mod types;
mod value;
mod variables;
mod versions;

pub use analyses::{Aliases, Analyses, Dominators, Effect, Loop, LoopInfo};
pub use attributes::{Attribute, Place};
pub use builder::Builder;
pub use cloning::Temporary;
pub use evolution::{Evolution, Expression, ExpressionKind};
pub use function::{Block, Function};
pub use instruction::FastMath;
pub use metadata::{DebugLocation, Metadata};
pub use module::{Context, DataLayout, Linkage, Module};
pub use opcode::{FloatPredicate, IntPredicate, Opcode};
pub use passes::{LtoPhase, Pass, PassBuilder, Position, Run, Stage};
pub use printer::Printer;
pub use remarks::RemarkKind;
pub use types::{Type, TypeKind};
pub use value::Value;
pub use variables::{Binding, DebugType};
pub use versions::PluginInfo;
