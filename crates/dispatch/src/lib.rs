//! Versions of generated code for wider instruction sets than the build names.
//!
//! [`wider_targets`] says which versions a function may get. Each is a function of its own that
//! [`Wider::retarget`] prepares, and that is called only where [`Level::is_supported`] holds.
//! It takes and returns no vectors, since two targets pass them differently.
//!
//! Invariant: a version gives the bits of the *given* target, the one that the build names.

mod choice;
mod processor;
mod retarget;

use heddle_machine::InstructionSet;

pub use choice::{note_default_target, wider_targets};
pub use retarget::keep_unfused;

/// An instruction set that a processor is tested for. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// AVX2, with FMA, F16C, BMI1, BMI2 and POPCNT.
    Avx2 = 2,
    /// AVX-512 F, CD, BW, DQ and VL.
    Avx512 = 3,
}

impl Level {
    /// The level with the machine model's `instructions`.
    ///
    /// # Panics
    /// If no processor is tested for them.
    pub fn of(instructions: InstructionSet) -> Self {
        let level =
            [Self::Avx2, Self::Avx512].into_iter().find(|it| it.instructions() == instructions);
        level.expect("only AVX2 and AVX-512 are chosen at run time")
    }

    /// The name that users read.
    pub fn name(self) -> &'static str {
        match self {
            Self::Avx2 => "AVX2",
            Self::Avx512 => "AVX-512",
        }
    }

    /// The machine model's name for it.
    pub fn instructions(self) -> InstructionSet {
        match self {
            Self::Avx2 => InstructionSet::Avx2,
            Self::Avx512 => InstructionSet::Avx512,
        }
    }

    /// LLVM's name for a typical processor of this level.
    fn typical_cpu(self) -> &'static str {
        match self {
            Self::Avx2 => "x86-64-v3",
            Self::Avx512 => "x86-64-v4",
        }
    }

    /// The size of a vector register.
    pub fn vector_bits(self) -> u32 {
        match self {
            Self::Avx2 => 256,
            Self::Avx512 => 512,
        }
    }
}

/// The given target of one function, widened to a level.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wider {
    /// What the processor must support.
    pub level: Level,
    /// Whether the given target has a fused multiply-add. If not, this version uses none either.
    pub fuses: bool,
    /// The value of `target-features`.
    pub features: String,
}
