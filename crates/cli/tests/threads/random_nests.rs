//! Marks on random nests, against the dependences that running them shows.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use fastrand::Rng;

use crate::ir::plain_ir;
use crate::parallel::{UNOPTIMIZED, marked_lines};

/// A sum of products of `n`, `m` and the counters, each with a factor.
type Sum = Vec<(i64, Vec<usize>)>;

const NAMES: [&str; 5] = ["n", "m", "i", "j", "k"];
const FIRST_COUNTER: usize = 2;
/// The source has so many lines for each nest.
const LINES: usize = 5;

struct Nest {
    ty: &'static str,
    /// The start, the end and the step of each loop.
    loops: Vec<(Sum, Sum, i64)>,
    written: Sum,
    read: Sum,
}

#[test]
fn no_marked_loop_carries_a_dependence() {
    check(0..200);
}

#[test]
#[ignore = "takes minutes"]
fn many_random_nests() {
    check(200..6200);
}

fn check(seeds: Range<u64>) {
    let nests: Vec<Nest> = seeds.map(Nest::random).collect();
    let source: String = nests.iter().enumerate().map(|(number, nest)| nest.text(number)).collect();
    let ir = plain_ir("nests.c", &source, UNOPTIMIZED).stdout;
    let carried: Vec<BTreeSet<usize>> = nests.iter().map(Nest::carrying_loops).collect();
    for preparation in
        ["function(sroa)", "function(sroa,simplifycfg,loop(loop-rotate,indvars),simplifycfg)"]
    {
        let marked = marked_lines(&ir, preparation, "--force");
        println!("{preparation}: {} loops are marked", marked.len());
        assert!(marked.len() > nests.len() / 4);
        for line in marked {
            let (number, depth) = ((line - 1) / LINES, (line - 1) % LINES - 1);
            assert!(
                !carried[number].contains(&depth),
                "loop {depth}, {preparation}\n{}",
                nests[number].text(number)
            );
        }
    }
}

impl Nest {
    fn random(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let depth = random.usize(1..=3);
        let mut loops = Vec::new();
        for counter in FIRST_COUNTER..FIRST_COUNTER + depth {
            let mut start = vec![(random.i64(0..2), vec![])];
            start.extend((random.u8(..4) == 0).then(|| (1, vec![random.usize(1..counter)])));
            let size = if random.u8(..5) == 0 {
                (4, vec![])
            } else {
                (1, vec![if start.len() > 1 { 0 } else { random.usize(..counter) % 3 }])
            };
            let end = vec![size, ([0, 0, 0, 1, -1][random.usize(..5)], vec![])];
            loops.push((start, end, [1, 1, 1, 2][random.usize(..4)]));
        }
        let term = |random: &mut Rng| {
            let mut product: Vec<usize> = (0..[0, 0, 0, 0, 1, 1, 1, 2][random.usize(..8)])
                .map(|_| random.usize(..2))
                .collect();
            product.extend((random.u8(..4) != 0).then(|| FIRST_COUNTER + random.usize(..depth)));
            ([1, 1, 1, 1, -1, 2, 4][random.usize(..7)], product)
        };
        let written: Sum = (0..=depth).map(|_| term(&mut random)).collect();
        let mut read = written.clone();
        read.truncate(read.len() - random.usize(..2));
        read.extend(random.bool().then(|| term(&mut random)));
        Self { ty: ["int", "long"][random.usize(..2)], loops, written, read }
    }

    fn text(&self, number: usize) -> String {
        let text = |sum: &Sum| {
            let product = |(factor, names): &(i64, Vec<usize>)| {
                names.iter().fold(factor.to_string(), |text, &name| text + " * " + NAMES[name])
            };
            sum.iter().map(product).collect::<Vec<_>>().join(" + ")
        };
        let ty = self.ty;
        let mut lines = vec![format!("void f{number}({ty} n, {ty} m, float *a) {{")];
        for ((start, end, step), i) in self.loops.iter().zip(&NAMES[FIRST_COUNTER..]) {
            lines.push(format!(
                "for ({ty} {i} = {}; {i} < {}; {i} += {step})",
                text(start),
                text(end)
            ));
        }
        lines.resize(LINES - 1, String::new());
        lines.push(format!("a[{}] = a[{}] + 1; }}\n", text(&self.written), text(&self.read)));
        lines.join("\n")
    }

    /// The depths of the loops that carry a dependence for some small sizes.
    fn carrying_loops(&self) -> BTreeSet<usize> {
        let value = |sum: &Sum, at: &[i64]| -> i64 {
            sum.iter()
                .map(|(factor, names)| factor * names.iter().map(|&name| at[name]).product::<i64>())
                .sum()
        };
        let mut depths = BTreeSet::new();
        for sizes in (-2..6).flat_map(|n| (-2..6).map(move |m| vec![n, m])) {
            let points = self.loops.iter().fold(vec![sizes], |outer, (start, end, step)| {
                let inner = |at: Vec<i64>| {
                    (value(start, &at)..value(end, &at))
                        .step_by(*step as usize)
                        .map(move |i| [&at[..], &[i]].concat())
                };
                outer.into_iter().flat_map(inner).collect()
            });
            let mut writers: HashMap<i64, Vec<&[i64]>> = HashMap::new();
            points
                .iter()
                .for_each(|at| writers.entry(value(&self.written, at)).or_default().push(at));
            for (at, element) in
                points.iter().flat_map(|at| [(at, &self.written), (at, &self.read)])
            {
                for writer in writers.get(&value(element, at)).into_iter().flatten() {
                    depths.extend(
                        (FIRST_COUNTER..at.len())
                            .position(|counter| at[counter] != writer[counter]),
                    );
                }
            }
        }
        depths
    }
}
