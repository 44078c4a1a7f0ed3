//! Spellings of the matrix product against OpenBLAS, over many sizes.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::kernel::{HOME, Kernel};
use crate::runner::{Runner, Variant};
use crate::{Arguments, machine};

/// Outputs are compared at one size, which crosses tiles and which the plain build runs quickly.
const COMPARED_SIZE: u32 = 401;

struct Spelling {
    name: &'static str,
    element: &'static str,
    nest: String,
}

pub fn run(runner: &Runner, arguments: &Arguments) -> Result<()> {
    let mut spellings = spellings();
    spellings.retain(|spelling| arguments.selects(spelling.name));
    ensure!(!spellings.is_empty(), "no spelling's name holds any of {:?}", arguments.filters);
    let sizes: Vec<u32> = arguments.sizes.iter().map(|size| size.get()).collect();

    println!(
        "{}: GFLOP/s, and the share of OpenBLAS's speed.\n",
        machine::describe(runner.threads)
    );
    println!("| Spelling |{}", sizes.iter().map(|size| format!(" {size} |")).collect::<String>());
    println!("|---|{}", "--:|".repeat(sizes.len()));
    for (element, routine) in [("double", "dgemm"), ("float", "sgemm")] {
        if spellings.iter().all(|spelling| spelling.element != element) {
            continue;
        }
        let peer = row(
            &format!("OpenBLAS {routine}"),
            &sizes,
            |size| runner.openblas_seconds(routine, size),
            None,
        )?;
        for spelling in spellings.iter().filter(|spelling| spelling.element == element) {
            let name = spelling.name;
            let kernel = spelling.write(runner.scratch())?;
            let (plain, heddle) =
                (runner.build(&kernel, Variant::Plain)?, runner.build(&kernel, Variant::Heddle)?);
            let output = |program| runner.time(program, COMPARED_SIZE).map(|timing| timing.output);
            ensure!(output(&plain)? == output(&heddle)?, "Heddle changed the output of {name}");
            row(name, &sizes, |size| Ok(runner.time(&heddle, size)?.seconds), Some(&peer))?;
        }
    }
    Ok(())
}

/// Prints a row as it is measured, and returns its seconds.
fn row(
    name: &str,
    sizes: &[u32],
    time: impl Fn(u32) -> Result<f64>,
    peer_seconds: Option<&[f64]>,
) -> Result<Vec<f64>> {
    print!("| {name} |");
    let mut times = Vec::new();
    for (column, &size) in sizes.iter().enumerate() {
        let seconds = time(size).with_context(|| format!("cannot time {name} at {size}"))?;
        let share = peer_seconds.map(|peer| format!(" ({:.0}%)", 100.0 * peer[column] / seconds));
        print!(" {:.1}{} |", 2e-9 * f64::from(size).powi(3) / seconds, share.unwrap_or_default());
        std::io::stdout().flush()?;
        times.push(seconds);
    }
    println!();
    Ok(times)
}

fn spellings() -> Vec<Spelling> {
    let loops = |order: &str| -> String {
        order.chars().map(|c| format!("for (int {c} = 0; {c} < n; {c}++) ")).collect()
    };
    let (a, a_transposed, b, b_transposed) = ("a[i*n+k]", "a[k*n+i]", "b[k*n+j]", "b[j*n+k]");
    let update = |order, a, b| format!("{}c[i*n+j] += {a} * {b};", loops(order));
    let accumulate = format!(
        "{}{{ Element sum = 0; {}sum += {a} * {b}; c[i*n+j] = sum; }}",
        loops("ij"),
        loops("k")
    );
    let doubles = |name, nest| Spelling { name, element: "double", nest };
    let orders = ["ijk", "ikj", "jik", "jki", "kij", "kji"];
    let others = [
        doubles("accumulator", accumulate),
        doubles("A transposed", update("ijk", a_transposed, b)),
        doubles("B transposed", update("ijk", a, b_transposed)),
        doubles("both transposed", update("ijk", a_transposed, b_transposed)),
        Spelling { name: "floats", element: "float", nest: update("ijk", a, b) },
    ];
    orders.map(|order| doubles(order, update(order, a, b))).into_iter().chain(others).collect()
}

impl Spelling {
    fn write(&self, folder: &Path) -> Result<Kernel> {
        let Spelling { name, element, nest } = self;
        let source = folder.join(format!("{name}.c"));
        let text = format!(
            r#"// family: products
// size: {COMPARED_SIZE}
#include "{HOME}/kernels/kernel.h"
typedef {element} Element;
KERNEL void multiply(int n, const Element *a, const Element *b, Element *c) {{
  {nest}
}}
int main(int argc, char **argv) {{
  int n = size_from(argc, argv);
  Element *a = RANDOM(Element, n * n, 1), *b = RANDOM(Element, n * n, 1);
  Element *c = RANDOM(Element, n * n, 1);
  TIME(multiply(n, a, b, c), 2.0 * n * n * n, 4.0 * sizeof *c * n * n);
  print_hash(c, sizeof *c * n * n);
}}
"#
        );
        std::fs::write(&source, text)?;
        Kernel::read(&source)
    }
}
