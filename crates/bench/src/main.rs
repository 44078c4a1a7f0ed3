//! Times the kernels in `kernels/` with the plain compiler, Polly, Heddle and OpenBLAS.

mod chart;
mod kernel;
mod machine;
mod runner;
mod sweep;
mod table;

use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use heddle_toolchain::Heddle;

use crate::kernel::Kernel;
use crate::machine::Limits;
use crate::runner::Runner;
use crate::table::Row;

/// Time kernels with the plain compiler, Polly, Heddle and OpenBLAS, and compare their outputs
#[derive(Parser)]
struct Arguments {
    /// Run only what has one of these words in its name or family
    filters: Vec<String>,
    /// Time spellings of the matrix product against OpenBLAS over many sizes
    #[arg(long)]
    sweep: bool,
    /// The sizes of the sweep
    #[arg(long, requires = "sweep", value_delimiter = ',')]
    #[arg(default_value = "500,512,769,1000,1024,1499,2000")]
    sizes: Vec<NonZeroU32>,
    /// Let Heddle, Polly and OpenBLAS use every core
    #[arg(long)]
    parallel: bool,
    /// Leave Polly out
    #[arg(long, conflicts_with = "sweep")]
    no_polly: bool,
    /// Also write the speed-ups as a chart
    #[arg(long, value_name = "FILE.svg", conflicts_with = "sweep")]
    chart: Option<PathBuf>,
    /// The heddle command [default: the one beside this program]
    #[arg(long, value_name = "PATH")]
    heddle: Option<PathBuf>,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let runner = Runner::new(Heddle::find(arguments.heddle.clone())?, arguments.parallel)?;
    if arguments.sweep { sweep::run(&runner, &arguments) } else { compare(&runner, &arguments) }
}

fn compare(runner: &Runner, arguments: &Arguments) -> Result<()> {
    let mut kernels = Kernel::all()?;
    kernels.retain(|kernel| arguments.selects(&kernel.name) || arguments.selects(&kernel.family));
    ensure!(!kernels.is_empty(), "no kernel's name or family holds any of {:?}", arguments.filters);

    let limits = Limits::measure(runner).context("cannot measure the machine")?;
    println!("{}: {limits}.\n\n{}", machine::describe(runner.threads), table::HEADER);
    let mut rows = Vec::new();
    for kernel in &kernels {
        let row = Row::measure(runner, kernel, !arguments.no_polly)
            .with_context(|| format!("cannot measure {}", kernel.name))?;
        println!("{}", row.markdown(&limits));
        rows.push(row);
    }
    println!("{}", table::summary(&rows));
    if let Some(path) = &arguments.chart {
        std::fs::write(path, chart::svg(&rows))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    let wrong: Vec<_> = rows.iter().filter(|row| row.differs).map(|row| &row.kernel.name).collect();
    ensure!(wrong.is_empty(), "Heddle changed the output of {wrong:?}");
    Ok(())
}

impl Arguments {
    fn selects(&self, name: &str) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|word| name.contains(word))
    }
}
