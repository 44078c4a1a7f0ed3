//! The machine that code is planned for: its vectors, the price of its instructions, its caches.
//!
//! Invariant: it follows from a function's own target and never from the build host, so that the
//! same input gives the same object file.

mod cores;
mod subtarget;
mod timing;

pub use cores::{Cache, Core, Family, LINE_BYTES, PAGE_BYTES};
pub use subtarget::Subtarget;
pub use timing::{Timing, Unit, Work};

/// The vector instructions that code may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InstructionSet {
    /// What every x86-64 processor has.
    Sse2,
    /// Adds blends, 32-bit products, and minima and maxima of all integers.
    Sse4,
    /// 32 bytes of floating-point numbers, and masked loads and stores.
    Avx,
    /// 32 bytes of integers too, and gathers.
    Avx2,
    /// 64 bytes, mask registers and scatters.
    Avx512,
    /// AArch64's 16 bytes. It also stands for architectures that the table lacks.
    Neon,
}

/// A core, and the instructions that one version of a nest may use on it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Machine {
    /// The row of the table.
    pub family: Family,
    /// What may be used.
    pub instructions: InstructionSet,
    /// The widest vector to use.
    pub vector_bytes: i64,
    /// The number of vector registers.
    pub registers: i64,
    /// Whether `llvm.fmuladd` is one instruction. A wider version keeps this, and so the bits.
    pub fuses: bool,
    /// The instructions and the vector bytes of the plain compiler's loops.
    plain: (InstructionSet, i64),
    /// The widest vector that the user allows.
    most_vector_bytes: i64,
}

impl Machine {
    /// The machine of one function.
    pub fn of(subtarget: &Subtarget<'_>) -> Self {
        let instructions = subtarget.instructions();
        let most_vector_bytes =
            subtarget.preferred_vector_bits.map_or(i64::MAX, |bits| (bits / 8).max(16));
        let vector_bytes = instructions.vector_bytes().min(most_vector_bytes);
        Self {
            family: subtarget.family(),
            instructions,
            vector_bytes,
            registers: instructions.registers(),
            fuses: subtarget.fuses(),
            plain: (instructions, vector_bytes.min(subtarget.most_plain_vector_bytes())),
            most_vector_bytes,
        }
    }

    /// A core of `family` with these instructions, as tests need it.
    pub fn new(family: Family, instructions: InstructionSet) -> Self {
        use InstructionSet::{Avx2, Avx512, Neon};
        let vector_bytes = instructions.vector_bytes();
        Self {
            family,
            instructions,
            vector_bytes,
            registers: instructions.registers(),
            fuses: matches!(instructions, Avx2 | Avx512 | Neon),
            plain: (instructions, vector_bytes),
            most_vector_bytes: i64::MAX,
        }
    }

    /// The machine of a version that runs only where the processor has `instructions`. It is
    /// `None` unless that widens the vectors or, from AVX to AVX2, extends them to integers.
    pub fn widened(&self, instructions: InstructionSet) -> Option<Self> {
        use InstructionSet::{Avx, Avx2, Avx512, Neon};
        let vector_bytes = instructions.vector_bytes().min(self.most_vector_bytes);
        let is_wider = vector_bytes == instructions.vector_bytes()
            && (vector_bytes > self.vector_bytes
                || (self.instructions, instructions) == (Avx, Avx2));
        // The version runs on a later processor than the one named, and on any vendor's.
        let family = if instructions == Avx512 { Family::AnyAvx512 } else { Family::AnyX86 };
        let registers = instructions.registers();
        (is_wider && self.instructions != Neon).then_some(Self {
            family,
            instructions,
            vector_bytes,
            registers,
            ..*self
        })
    }

    /// The same core as the plain compiler uses it: with the instructions of the given target, and
    /// the width that LLVM prefers there.
    pub fn plain(&self) -> Self {
        let (instructions, vector_bytes) = self.plain;
        Self { instructions, vector_bytes, registers: instructions.registers(), ..*self }
    }

    /// The widest vector that pays for data that is not aligned. Where LLVM prefers half the width,
    /// a whole vector that straddles two lines costs no less than two halves.
    pub fn unaligned_bytes(&self) -> i64 {
        let (instructions, vector_bytes) = self.plain;
        if instructions == self.instructions { vector_bytes } else { self.vector_bytes }
    }

    /// Its ports, latencies and caches.
    pub fn core(&self) -> &'static Core {
        self.family.core()
    }

    /// The first-level data cache of one core.
    pub fn l1_bytes(&self) -> i64 {
        self.core().caches[0].bytes
    }

    /// The second-level cache of one core.
    pub fn l2_bytes(&self) -> i64 {
        self.core().caches[1].bytes
    }

    /// The fewest lanes in which to compute with `float`s. On x86 the rest of a half-empty register
    /// takes part in each operation, and may raise an exception.
    pub fn least_float_lanes(&self) -> i64 {
        if self.instructions == InstructionSet::Neon { 2 } else { 4 }
    }

    /// Whether there are masked loads and stores. LLVM makes up for them with a branch a lane.
    pub fn has_masks(&self) -> bool {
        use InstructionSet::{Avx, Avx2, Avx512};
        matches!(self.instructions, Avx | Avx2 | Avx512)
    }

    /// Whether masked vector operations cost next to nothing, as with AVX-512.
    pub fn has_fast_masks(&self) -> bool {
        self.instructions == InstructionSet::Avx512
    }
}

impl InstructionSet {
    fn vector_bytes(self) -> i64 {
        match self {
            Self::Sse2 | Self::Sse4 | Self::Neon => 16,
            Self::Avx | Self::Avx2 => 32,
            Self::Avx512 => 64,
        }
    }

    fn registers(self) -> i64 {
        if matches!(self, Self::Avx512 | Self::Neon) { 32 } else { 16 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn x86(features: &str, preferred_vector_bits: Option<i64>) -> Machine {
        Machine::of(&Subtarget { triple: "x86_64-linux-gnu", features, preferred_vector_bits })
    }

    const SKYLAKE: &str =
        "sse2,sse4.1,avx,avx2,fma,invpcid,fast-gather,avx512f,clwb,prefer-256-bit";

    #[test]
    fn features_choose_the_row() {
        let family = |features| x86(features, None).family;
        assert_eq!(family("sse2"), Family::AnyX86);
        assert_eq!(family("avx2,avx512f,fast-gather"), Family::AnyAvx512);
        assert_eq!(family(SKYLAKE), Family::SkylakeServer);
        assert_eq!(family("avx2,invpcid,avxvnni,fast-gather"), Family::AlderLake);
        assert_eq!(family("avx2,invpcid,avxvnni"), Family::IntelEfficient);
        assert_eq!(family("avx2,clzero,invpcid,vaes"), Family::Zen3);
        assert_eq!(family("avx2,clzero,invpcid,vaes,gfni,avx512f"), Family::Zen4);
    }

    #[test]
    fn only_an_explicit_preference_narrows_heddles_vectors() {
        let widths = |it: Machine| (it.vector_bytes, it.plain().vector_bytes);
        assert_eq!(widths(x86(SKYLAKE, None)), (64, 32));
        assert_eq!(widths(x86(SKYLAKE, Some(512))), (64, 64));
        assert_eq!(widths(x86(SKYLAKE, Some(128))), (16, 16));
    }

    #[test]
    fn unaligned_data_keeps_llvms_width_unless_the_instructions_are_new() {
        assert_eq!(x86(SKYLAKE, None).unaligned_bytes(), 32);
        assert_eq!(x86(SKYLAKE, Some(512)).unaligned_bytes(), 64);
        let wide = x86("sse2", None).widened(InstructionSet::Avx512).unwrap();
        assert_eq!(wide.unaligned_bytes(), 64);
    }

    #[test]
    fn a_wider_version_keeps_the_rounding_and_the_plain_code() {
        let wide = x86("sse2", None).widened(InstructionSet::Avx512).unwrap();
        assert_eq!((wide.vector_bytes, wide.registers, wide.fuses), (64, 32, false));
        assert_eq!((wide.plain().vector_bytes, wide.plain().registers), (16, 16));
        assert_eq!(x86("sse2", Some(256)).widened(InstructionSet::Avx512), None);
        assert_eq!(x86(SKYLAKE, None).widened(InstructionSet::Avx2), None);
    }

    #[test]
    fn neon_has_32_short_registers() {
        let (triple, features) = ("aarch64-linux-gnu", "neon,neoversev2");
        let machine = Machine::of(&Subtarget { triple, features, preferred_vector_bits: None });
        assert_eq!((machine.vector_bytes, machine.registers), (16, 32));
        assert_eq!((machine.family, machine.l2_bytes()), (Family::NeoverseV, 1 << 20));
    }

    #[test]
    fn a_vector_wider_than_the_ports_takes_several_passes() {
        let cycles = |family, lanes| {
            Machine::new(family, InstructionSet::Avx512).timing(Work::MultiplyAdd, 8, lanes).cycles
        };
        assert_eq!([1, 4, 8].map(|lanes| cycles(Family::Zen4, lanes)), [0.5, 0.5, 1.0]);
        assert_eq!([1, 8, 16].map(|lanes| cycles(Family::Zen5, lanes)), [0.5, 0.5, 1.0]);
    }
}
