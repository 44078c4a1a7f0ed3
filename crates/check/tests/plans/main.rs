//! Plans against the checker and the interpreter: written by hand, random, and the planner's own.

mod assumptions;
mod by_hand;
mod choices;
mod copies;
mod dependences;
mod lanes;
mod oracle;
mod planned;
mod random_nests;
mod random_trees;
mod solver;

use std::ops::Range;

use heddle_scop::Scop;

const DECLARATIONS: &str = "
    double a[][], b[][], c[][], d[][][], e[][][], x[], y[], z[], total; i64 bin[];
    alternating double u[][][]; const double alpha; local double s, t;";

fn parse(body: &str) -> Scop {
    Scop::parse(&format!("{DECLARATIONS}{body}")).unwrap_or_else(|error| panic!("{error}\n{body}"))
}

/// `HEDDLE_SEEDS=FIRST..END` runs other seeds.
fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(seeds) = std::env::var("HEDDLE_SEEDS") else { return usual };
    let (first, end) = seeds.split_once("..").expect("a range of seeds");
    first.parse().unwrap()..end.parse().unwrap()
}
