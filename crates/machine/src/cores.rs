//! The table. Times are in cycles, and are round figures for a whole family. Bandwidths are what
//! one core sustains while it streams, which is well below the width of the bus.

/// The bytes that caches move at once.
pub const LINE_BYTES: i64 = 64;
/// The bytes within which the prefetchers follow a stream.
pub const PAGE_BYTES: i64 = 4096;

/// Cores that are alike enough to share a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    /// An x86-64 processor of any vendor: the weaker of the common ones in each respect.
    AnyX86,
    /// The same among those with AVX-512.
    AnyAvx512,
    /// Intel's client cores from Haswell to Comet Lake.
    SkylakeClient,
    /// Skylake, Cascade Lake and Cooper Lake servers.
    SkylakeServer,
    /// Ice Lake, Tiger Lake and Rocket Lake.
    IceLake,
    /// Intel's servers from Sapphire Rapids on.
    SapphireRapids,
    /// Intel's client cores from Alder Lake on.
    AlderLake,
    /// Intel's small cores, as in Sierra Forest.
    IntelEfficient,
    /// Zen 1 to 3.
    Zen3,
    /// Zen 4, which runs 64 bytes in two passes.
    Zen4,
    /// Zen 5 and later.
    Zen5,
    /// Neoverse N, and any other core with two vector ports.
    NeoverseN,
    /// Neoverse V and Cortex-X, with four.
    NeoverseV,
    /// Apple's large cores.
    Apple,
}

/// One level of cache, or memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cache {
    /// What one core can count on.
    pub bytes: i64,
    /// The bytes that it delivers in a cycle.
    pub bandwidth: f64,
    /// The wait for a line that was not prefetched.
    pub latency: f64,
}

/// One row of the table. A pair holds the figure for `float`, then that for `double`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Core {
    /// The instructions that start in one cycle.
    pub issue_width: f64,
    /// The instructions that may wait for their operands, so that later ones overtake them.
    pub window: f64,
    /// The bytes that a vector port takes in one pass.
    pub port_bytes: i64,
    /// For scalar integers.
    pub integer_ports: f64,
    /// For vector and floating-point arithmetic of any kind.
    pub vector_ports: f64,
    /// Those of them that multiply. As many add floating-point numbers.
    pub multiply_ports: f64,
    /// Those of them that move data between lanes.
    pub shuffle_ports: f64,
    /// The loads in one cycle.
    pub load_ports: f64,
    /// The vector stores in one cycle.
    pub store_ports: f64,
    /// The latency of a floating-point sum.
    pub add_latency: f64,
    /// The latency of a floating-point product.
    pub multiply_latency: f64,
    /// The latency of a fused multiply-add.
    pub fused_latency: f64,
    /// The latency of a shuffle across a whole vector.
    pub shuffle_latency: f64,
    /// The bytes that the divider takes in one pass.
    pub divider_bytes: i64,
    /// The cycles for one such pass.
    pub divide_cycles: [f64; 2],
    /// The latency of a division.
    pub divide_latency: [f64; 2],
    /// The cycles for one pass of square roots.
    pub root_cycles: [f64; 2],
    /// The latency of a square root.
    pub root_latency: [f64; 2],
    /// The cycles for a division of 32-bit and of 64-bit integers.
    pub integer_divide_cycles: [f64; 2],
    /// The cycles for one lane of a gather.
    pub gather_cycles: f64,
    /// The cycles for one lane of a scatter.
    pub scatter_cycles: f64,
    /// The cycles for one lane of a masked store without mask registers.
    pub masked_store_cycles: f64,
    /// The cycles lost to a mispredicted branch.
    pub branch_miss_cycles: f64,
    /// The lines that can be on their way to the first level at once.
    pub misses_in_flight: f64,
    /// The pages that the TLB holds.
    pub mapped_pages: f64,
    /// The cycles for a page that it lacks.
    pub page_walk_cycles: f64,
    /// The first, second and last level, then memory.
    pub caches: [Cache; 4],
}

impl Core {
    /// The cycles for instructions outside any inner loop. They wait for each other and for the
    /// decoder, and reach about half of the core's width.
    pub fn cycles_outside_loops(&self, instructions: f64) -> f64 {
        2.0 * instructions / self.issue_width
    }
}

impl Family {
    /// Its row.
    pub fn core(self) -> &'static Core {
        match self {
            Self::AnyX86 => &ANY_X86,
            Self::AnyAvx512 => &ANY_AVX512,
            Self::SkylakeClient => &SKYLAKE_CLIENT,
            Self::SkylakeServer => &SKYLAKE_SERVER,
            Self::IceLake => &ICE_LAKE,
            Self::SapphireRapids => &SAPPHIRE_RAPIDS,
            Self::AlderLake => &ALDER_LAKE,
            Self::IntelEfficient => &INTEL_EFFICIENT,
            Self::Zen3 => &ZEN3,
            Self::Zen4 => &ZEN4,
            Self::Zen5 => &ZEN5,
            Self::NeoverseN => &NEOVERSE_N,
            Self::NeoverseV => &NEOVERSE_V,
            Self::Apple => &APPLE,
        }
    }
}

/// From the KiB of three levels, and the bandwidth and latency of those and of memory.
const fn caches(kib: [i64; 3], bandwidth: [f64; 4], latency: [f64; 4]) -> [Cache; 4] {
    [
        Cache { bytes: kib[0] << 10, bandwidth: bandwidth[0], latency: latency[0] },
        Cache { bytes: kib[1] << 10, bandwidth: bandwidth[1], latency: latency[1] },
        Cache { bytes: kib[2] << 10, bandwidth: bandwidth[2], latency: latency[2] },
        Cache { bytes: i64::MAX, bandwidth: bandwidth[3], latency: latency[3] },
    ]
}

const SKYLAKE_CLIENT: Core = Core {
    issue_width: 4.0,
    window: 97.0,
    port_bytes: 32,
    integer_ports: 4.0,
    vector_ports: 3.0,
    multiply_ports: 2.0,
    shuffle_ports: 1.0,
    load_ports: 2.0,
    store_ports: 1.0,
    add_latency: 4.0,
    multiply_latency: 4.0,
    fused_latency: 4.0,
    shuffle_latency: 3.0,
    divider_bytes: 16,
    divide_cycles: [3.0, 4.0],
    divide_latency: [11.0, 14.0],
    root_cycles: [3.0, 6.0],
    root_latency: [12.0, 18.0],
    integer_divide_cycles: [6.0, 24.0],
    // With the microcode that closes the Downfall leak.
    gather_cycles: 3.0,
    scatter_cycles: 2.0,
    masked_store_cycles: 0.25,
    branch_miss_cycles: 16.0,
    misses_in_flight: 10.0,
    mapped_pages: 1536.0,
    page_walk_cycles: 25.0,
    caches: caches([32, 256, 8192], [64.0, 24.0, 14.0, 5.0], [5.0, 12.0, 42.0, 250.0]),
};

const SKYLAKE_SERVER: Core = Core {
    port_bytes: 64,
    vector_ports: 2.0,
    caches: caches([32, 1024, 16384], [128.0, 32.0, 7.0, 4.0], [5.0, 14.0, 70.0, 270.0]),
    ..SKYLAKE_CLIENT
};

const ICE_LAKE: Core = Core {
    issue_width: 5.0,
    window: 160.0,
    integer_divide_cycles: [6.0, 10.0],
    misses_in_flight: 12.0,
    caches: caches([48, 1024, 16384], [128.0, 36.0, 8.0, 4.5], [5.0, 14.0, 70.0, 290.0]),
    ..SKYLAKE_SERVER
};

const SAPPHIRE_RAPIDS: Core = Core {
    issue_width: 6.0,
    window: 200.0,
    integer_ports: 5.0,
    add_latency: 3.0,
    gather_cycles: 0.8,
    scatter_cycles: 1.4,
    misses_in_flight: 16.0,
    caches: caches([48, 2048, 16384], [128.0, 40.0, 8.0, 4.0], [5.0, 16.0, 100.0, 350.0]),
    ..ICE_LAKE
};

const ALDER_LAKE: Core = Core {
    port_bytes: 32,
    vector_ports: 3.0,
    load_ports: 3.0,
    store_ports: 2.0,
    add_latency: 2.0,
    caches: caches([48, 1280, 16384], [96.0, 32.0, 16.0, 6.0], [5.0, 15.0, 65.0, 350.0]),
    ..SAPPHIRE_RAPIDS
};

const INTEL_EFFICIENT: Core = Core {
    issue_width: 5.0,
    window: 100.0,
    port_bytes: 16,
    shuffle_ports: 2.0,
    store_ports: 2.0,
    add_latency: 3.0,
    divide_cycles: [5.0, 8.0],
    root_cycles: [6.0, 12.0],
    integer_divide_cycles: [6.0, 10.0],
    masked_store_cycles: 1.0,
    caches: caches([32, 1024, 8192], [32.0, 20.0, 7.0, 4.0], [4.0, 20.0, 90.0, 350.0]),
    ..SKYLAKE_CLIENT
};

const ZEN3: Core = Core {
    issue_width: 6.0,
    window: 128.0,
    port_bytes: 32,
    integer_ports: 4.0,
    vector_ports: 4.0,
    multiply_ports: 2.0,
    shuffle_ports: 2.0,
    load_ports: 2.0,
    store_ports: 1.0,
    add_latency: 3.0,
    multiply_latency: 3.0,
    fused_latency: 4.0,
    shuffle_latency: 5.0,
    divider_bytes: 32,
    divide_cycles: [3.0, 5.0],
    divide_latency: [11.0, 13.0],
    root_cycles: [5.0, 8.5],
    root_latency: [14.0, 20.0],
    integer_divide_cycles: [6.0, 8.0],
    gather_cycles: 1.5,
    scatter_cycles: 4.0,
    masked_store_cycles: 1.5,
    branch_miss_cycles: 16.0,
    misses_in_flight: 16.0,
    mapped_pages: 2048.0,
    page_walk_cycles: 25.0,
    caches: caches([32, 512, 16384], [64.0, 28.0, 18.0, 6.0], [4.0, 12.0, 48.0, 350.0]),
};

const ZEN4: Core = Core {
    caches: caches([32, 1024, 16384], [64.0, 28.0, 18.0, 6.0], [4.0, 14.0, 50.0, 380.0]),
    ..ZEN3
};

const ZEN5: Core = Core {
    issue_width: 8.0,
    window: 200.0,
    port_bytes: 64,
    integer_ports: 6.0,
    add_latency: 2.0,
    divider_bytes: 64,
    caches: caches([48, 1024, 16384], [128.0, 48.0, 22.0, 8.0], [4.0, 14.0, 50.0, 400.0]),
    ..ZEN4
};

const ANY_X86: Core = Core {
    issue_width: 5.0,
    // Intel's dividers take 16 bytes a pass, and AMD's a whole vector or half of one.
    divider_bytes: 24,
    gather_cycles: 2.0,
    scatter_cycles: 4.0,
    masked_store_cycles: 1.5,
    integer_divide_cycles: [6.0, 10.0],
    caches: caches([32, 512, 16384], [64.0, 26.0, 14.0, 5.0], [5.0, 14.0, 50.0, 320.0]),
    ..SKYLAKE_CLIENT
};

const ANY_AVX512: Core = Core {
    // Half of these processors run 64 bytes in one pass, and half in two.
    port_bytes: 48,
    divider_bytes: 32,
    caches: caches([32, 1024, 16384], [96.0, 30.0, 12.0, 5.0], [5.0, 14.0, 60.0, 320.0]),
    ..ANY_X86
};

const NEOVERSE_N: Core = Core {
    issue_width: 4.0,
    window: 100.0,
    port_bytes: 16,
    integer_ports: 3.0,
    vector_ports: 2.0,
    multiply_ports: 2.0,
    shuffle_ports: 2.0,
    load_ports: 2.0,
    store_ports: 1.0,
    add_latency: 2.0,
    multiply_latency: 3.0,
    fused_latency: 4.0,
    shuffle_latency: 2.0,
    divider_bytes: 8,
    divide_cycles: [4.0, 7.0],
    divide_latency: [10.0, 15.0],
    root_cycles: [4.0, 8.0],
    root_latency: [10.0, 17.0],
    integer_divide_cycles: [8.0, 12.0],
    gather_cycles: 1.0,
    scatter_cycles: 1.5,
    masked_store_cycles: 1.5,
    branch_miss_cycles: 11.0,
    misses_in_flight: 12.0,
    mapped_pages: 1280.0,
    page_walk_cycles: 25.0,
    caches: caches([64, 1024, 8192], [32.0, 20.0, 10.0, 6.0], [4.0, 11.0, 80.0, 300.0]),
};

const NEOVERSE_V: Core = Core {
    issue_width: 8.0,
    window: 160.0,
    integer_ports: 4.0,
    vector_ports: 4.0,
    multiply_ports: 4.0,
    shuffle_ports: 4.0,
    load_ports: 3.0,
    store_ports: 2.0,
    divider_bytes: 16,
    misses_in_flight: 16.0,
    caches: caches([64, 1024, 16384], [48.0, 28.0, 14.0, 8.0], [4.0, 11.0, 90.0, 330.0]),
    ..NEOVERSE_N
};

const APPLE: Core = Core {
    window: 300.0,
    integer_ports: 6.0,
    add_latency: 3.0,
    multiply_latency: 4.0,
    divide_cycles: [1.0, 1.0],
    divide_latency: [8.0, 10.0],
    root_cycles: [2.0, 2.0],
    root_latency: [10.0, 13.0],
    integer_divide_cycles: [2.0, 2.0],
    branch_miss_cycles: 14.0,
    // Four cores share the second level.
    caches: caches([128, 3072, 12288], [48.0, 28.0, 24.0, 16.0], [4.0, 18.0, 20.0, 330.0]),
    ..NEOVERSE_V
};
