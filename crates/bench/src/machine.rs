//! The machine that the figures come from.

use std::fmt;

use anyhow::Result;
use heddle_toolchain::run;

use crate::kernel::{field, number};
use crate::runner::{Runner, Timing};

/// The measured rates that no kernel can pass.
pub struct Limits {
    pub flops_per_second: f64,
    pub bytes_per_second: f64,
}

impl Limits {
    pub fn measure(runner: &Runner) -> Result<Self> {
        let rates = run(&mut runner.probe("limits", "-fopenmp")?)?.stderr;
        Ok(Self {
            flops_per_second: number(&rates, "flops")?,
            bytes_per_second: number(&rates, "read")?.max(number(&rates, "update")?),
        })
    }

    /// How near `timing` comes to the tighter limit, and that limit's name.
    pub fn share(&self, timing: &Timing, single_precision: bool) -> (f64, &'static str) {
        let peak = self.flops_per_second * if single_precision { 2.0 } else { 1.0 };
        let arithmetic = timing.flops / peak / timing.seconds;
        let bandwidth = timing.bytes / self.bytes_per_second / timing.seconds;
        if arithmetic >= bandwidth { (arithmetic, "arithmetic") } else { (bandwidth, "bandwidth") }
    }
}

impl fmt::Display for Limits {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (gigaflops, gigabytes) = (self.flops_per_second / 1e9, self.bytes_per_second / 1e9);
        write!(f, "{gigaflops:.1} GFLOP/s in doubles and {gigabytes:.1} GB/s from memory")
    }
}

pub fn describe(threads: usize) -> String {
    let processor = processor();
    let name = field(&processor, "model name").unwrap_or(std::env::consts::ARCH);
    format!("{name}, {threads} thread{}", if threads == 1 { "" } else { "s" })
}

/// OpenBLAS's best kernel here. Left alone, it takes a slow one on processors newer than itself.
pub fn openblas_core() -> Option<&'static str> {
    let processor = processor();
    let has = |feature| field(&processor, "flags").unwrap_or("").split(' ').any(|f| f == feature);
    [("avx512f", "SkylakeX"), ("avx2", "Haswell")]
        .into_iter()
        .find_map(|(feature, core)| has(feature).then_some(core))
}

fn processor() -> String {
    std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default()
}
