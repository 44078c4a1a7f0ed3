//! The machine that code is planned for. It comes from the function's attributes and never from
//! the build host, so that the same input gives the same object file.

/// Vector registers and caches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    /// The size of one vector register.
    pub vector_bytes: i64,
    /// The number of vector registers.
    pub registers: i64,
    /// The first-level data cache of one core.
    pub l1_bytes: i64,
    /// The second-level cache of one core.
    pub l2_bytes: i64,
}

const KIB: i64 = 1024;

/// Prefixes of `target-cpu`, the first match winning, with vector bytes, L1 and L2 in KiB.
/// LLVM's own figures for x86 are the same for every processor.
const PROCESSORS: &[(&[&str], i64, i64, i64)] = &[
    (&["znver1", "znver2", "znver3"], 32, 32, 512),
    (&["znver4"], 64, 32, 1024),
    (&["znver"], 64, 48, 1024),
    (&["skylake-avx512", "skx", "cascadelake", "cooperlake", "x86-64-v4"], 64, 32, 1024),
    (&["icelake-server", "tigerlake"], 64, 48, 1280),
    (&["icelake-client", "rocketlake"], 64, 48, 512),
    (&["sapphirerapids", "emeraldrapids", "graniterapids", "diamondrapids"], 64, 48, 2048),
    (&["alderlake", "raptorlake", "meteorlake", "arrowlake", "lunarlake"], 32, 48, 1280),
    (&["haswell", "core-avx2", "broadwell", "skylake"], 32, 32, 256),
    (&["x86-64-v3"], 32, 32, 512),
    (&["neoverse", "grace"], 16, 64, 1024),
    (&["apple"], 16, 128, 2048),
];

impl Target {
    /// From the module's triple and the function's `target-cpu` and `target-features`.
    pub fn new(triple: &str, cpu: &str, features: &str) -> Self {
        let known = PROCESSORS.iter().find(|(names, ..)| names.iter().any(|n| cpu.starts_with(n)));
        let (native_bytes, l1, l2) = known.map_or((16, 32, 512), |&(_, v, l1, l2)| (v, l1, l2));
        // rustc lists only the features that differ from the processor's; the last word wins.
        let has = |name: &str, by_default: bool| {
            let stated = features.rsplit(',').find(|feature| feature.get(1..) == Some(name));
            stated.map_or(by_default, |feature| feature.starts_with('+'))
        };
        let avx = has("avx", native_bytes >= 32 || has("avx2", false));
        let (vector_bytes, registers) = if !triple.starts_with("x86_64") {
            (16, 32)
        } else if has("avx512f", avx && native_bytes == 64) {
            (64, 32)
        } else if avx {
            (32, 16)
        } else {
            (16, 16)
        };
        Self { vector_bytes, registers, l1_bytes: l1 * KIB, l2_bytes: l2 * KIB }
    }

    /// Whether there are masked loads and stores. LLVM makes up for them with a branch a lane.
    pub fn has_masks(&self) -> bool {
        self.vector_bytes >= 32
    }

    /// Whether masked vector operations cost next to nothing, as with AVX-512.
    pub fn has_fast_masks(&self) -> bool {
        self.vector_bytes >= 64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn features_override_the_processor() {
        let bytes = |cpu, features| Target::new("x86_64-linux-gnu", cpu, features).vector_bytes;
        assert_eq!(bytes("x86-64", "+sse2"), 16);
        assert_eq!(bytes("x86-64", "+avx2"), 32);
        assert_eq!(bytes("znver3", ""), 32);
        assert_eq!(bytes("znver5", ""), 64);
        assert_eq!(bytes("znver5", "+avx,+avx512f,-avx512f"), 32);
    }

    #[test]
    fn neon_has_32_short_registers() {
        let target = Target::new("aarch64-linux-gnu", "neoverse-v2", "+neon");
        assert_eq!((target.vector_bytes, target.registers, target.l2_bytes), (16, 32, 1 << 20));
    }
}
