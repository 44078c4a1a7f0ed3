//! One row of figures a kernel, as Markdown.

use anyhow::Result;
use heddle_toolchain::Language;

use crate::kernel::Kernel;
use crate::machine::Limits;
use crate::runner::{Runner, Timing, Variant};

pub const HEADER: &str = "\
| Family | Kernel | Size | Plain, ms | Polly | Heddle | OpenBLAS | Heddle's share of the limit | Output |
|---|---|--:|--:|--:|--:|--:|---|---|";

/// A kernel's measurements. Speed-ups are over the plain compiler.
pub struct Row<'a> {
    pub kernel: &'a Kernel,
    plain_seconds: f64,
    heddle: Timing,
    pub polly_speedup: Option<f64>,
    openblas_speedup: Option<f64>,
    /// Whether Heddle changed the output.
    pub differs: bool,
    polly_differs: bool,
}

impl<'a> Row<'a> {
    pub fn measure(runner: &Runner, kernel: &'a Kernel, with_polly: bool) -> Result<Self> {
        let time = |variant| runner.time(&runner.build(kernel, variant)?, kernel.size);
        let (plain, heddle) = (time(Variant::Plain)?, time(Variant::Heddle)?);
        // rustc's LLVM has no Polly, and Polly's failures are not this benchmark's.
        let polly = (with_polly && kernel.language != Language::Rust)
            .then(|| time(Variant::Polly))
            .and_then(|polly| {
                polly.inspect_err(|error| eprintln!("{}: {error:#}", kernel.name)).ok()
            });
        let openblas =
            kernel.openblas.as_ref().map(|name| runner.openblas_seconds(name, kernel.size));
        Ok(Self {
            kernel,
            plain_seconds: plain.seconds,
            polly_speedup: polly.as_ref().map(|polly| plain.seconds / polly.seconds),
            openblas_speedup: openblas.transpose()?.map(|seconds| plain.seconds / seconds),
            differs: heddle.output != plain.output,
            polly_differs: polly.is_some_and(|polly| polly.output != plain.output),
            heddle,
        })
    }

    pub fn heddle_speedup(&self) -> f64 {
        self.plain_seconds / self.heddle.seconds
    }

    pub fn markdown(&self, limits: &Limits) -> String {
        let Kernel { family, name, size, single_precision, .. } = self.kernel;
        let (share, limit) = limits.share(&self.heddle, *single_precision);
        let output = match (self.differs, self.polly_differs) {
            (true, _) => "**Heddle's differs**",
            (false, true) => "Polly's differs",
            (false, false) => "same",
        };
        format!(
            "| {family} | {name} | {size} | {:.1} | {} | {} | {} | {:.0}% of {limit} | {output} |",
            self.plain_seconds * 1e3,
            ratio(self.polly_speedup),
            ratio(Some(self.heddle_speedup())),
            ratio(self.openblas_speedup),
            share * 100.0,
        )
    }
}

/// The table's last rows.
pub fn summary(rows: &[Row]) -> String {
    let polly: Vec<f64> = rows.iter().filter_map(|row| row.polly_speedup).collect();
    let heddle: Vec<f64> = rows.iter().map(Row::heddle_speedup).collect();
    let line = |name, of: fn(&[f64]) -> Option<f64>| {
        format!("| | **{name}** | | | {} | {} | | | |", ratio(of(&polly)), ratio(of(&heddle)))
    };
    let worst = |speedups: &[f64]| speedups.iter().copied().reduce(f64::min);
    format!("{}\n{}", line("Geometric mean", geometric_mean), line("Worst", worst))
}

fn geometric_mean(values: &[f64]) -> Option<f64> {
    let logarithms = values.iter().map(|value| value.ln());
    (!values.is_empty()).then(|| (logarithms.sum::<f64>() / values.len() as f64).exp())
}

fn ratio(speedup: Option<f64>) -> String {
    speedup.map_or(String::new(), |speedup| format!("{speedup:.2}x"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_give_ratios_and_the_tighter_limit() {
        let kernels = Kernel::all().unwrap();
        let row = |seconds, flops, differs| Row {
            kernel: kernels.iter().find(|kernel| kernel.name == "lu").unwrap(),
            plain_seconds: 8.0,
            heddle: Timing { seconds, flops, bytes: 10.0, output: String::new() },
            polly_speedup: None,
            openblas_speedup: Some(9.0),
            differs,
            polly_differs: false,
        };
        let limits = Limits { flops_per_second: 100.0, bytes_per_second: 10.0 };
        let rows = [row(4.0, 200.0, false), row(1.0, 1.0, true)];
        assert!(
            rows[0].markdown(&limits).ends_with("| 2.00x | 9.00x | 50% of arithmetic | same |")
        );
        assert!(rows[1].markdown(&limits).ends_with("100% of bandwidth | **Heddle's differs** |"));
        assert!(summary(&rows).starts_with("| | **Geometric mean** | | |  | 4.00x |"));
    }
}
