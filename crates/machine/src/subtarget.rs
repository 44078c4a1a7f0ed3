//! Tells the family of a core from its features, so that a processor newer than the table gets
//! the row of its nearest ancestor.

use crate::{Family, InstructionSet};

/// What LLVM knows of one function's processor.
#[derive(Clone, Copy, Debug)]
pub struct Subtarget<'a> {
    /// The module's triple.
    pub triple: &'a str,
    /// Every feature that is on, tuning flags included, with commas between them.
    pub features: &'a str,
    /// The width that the user asked for. A processor's own preference does not count.
    pub preferred_vector_bits: Option<i64>,
}

impl Subtarget<'_> {
    fn has(&self, feature: &str) -> bool {
        self.features.split(',').any(|it| it == feature)
    }

    fn has_any(&self, prefix: &str) -> bool {
        self.features.split(',').any(|it| it.starts_with(prefix))
    }

    fn is_x86(&self) -> bool {
        self.triple.starts_with("x86_64")
    }

    pub(crate) fn instructions(&self) -> InstructionSet {
        use InstructionSet::{Avx, Avx2, Avx512, Neon, Sse2, Sse4};
        let sets = [("avx512f", Avx512), ("avx2", Avx2), ("avx", Avx), ("sse4.1", Sse4)];
        let best = sets.into_iter().find(|(feature, _)| self.has(feature));
        if self.is_x86() { best.map_or(Sse2, |(_, set)| set) } else { Neon }
    }

    pub(crate) fn fuses(&self) -> bool {
        !self.is_x86() || self.has("fma") || self.has("fma4")
    }

    pub(crate) fn most_plain_vector_bytes(&self) -> i64 {
        match self.preferred_vector_bits {
            None if self.has("prefer-128-bit") => 16,
            None if self.has("prefer-256-bit") => 32,
            _ => i64::MAX,
        }
    }

    pub(crate) fn family(&self) -> Family {
        match (self.is_x86(), self.has("clzero"), self.has("invpcid")) {
            (false, ..) => self.arm_family(),
            (true, true, _) => self.amd_family(),
            (true, false, true) => self.intel_family(),
            _ if self.has("avx512f") => Family::AnyAvx512,
            _ => Family::AnyX86,
        }
    }

    fn amd_family(&self) -> Family {
        match (self.has("gfni"), self.has("avxvnni")) {
            (_, true) => Family::Zen5,
            (true, false) => Family::Zen4,
            (false, false) => Family::Zen3,
        }
    }

    fn intel_family(&self) -> Family {
        let is_large = self.has("fast-gather");
        match (self.has("avx512f"), self.has("avxvnni"), self.has("gfni")) {
            (true, true, _) => Family::SapphireRapids,
            (true, false, true) => Family::IceLake,
            (true, false, false) => Family::SkylakeServer,
            (false, true, _) if is_large => Family::AlderLake,
            (false, true, _) => Family::IntelEfficient,
            (false, false, _) => Family::SkylakeClient,
        }
    }

    fn arm_family(&self) -> Family {
        if self.has_any("apple-") || self.triple.contains("-apple-") {
            Family::Apple
        } else if self.has_any("neoversev") || self.has_any("cortex-x") {
            Family::NeoverseV
        } else {
            Family::NeoverseN
        }
    }
}
