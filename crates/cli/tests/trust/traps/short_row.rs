// Each row of a table in turn is one element short, so the nest must panic just there.
use std::hint::black_box;
use std::panic::{catch_unwind, set_hook, AssertUnwindSafe};

#[inline(never)]
fn add(n: usize, to: &mut Vec<Vec<f64>>, from: &Vec<Vec<f64>>) {
    for j in 0..n {
        for i in 0..n {
            to[i][j] += from[i][j];
        }
    }
}

fn main() {
    set_hook(Box::new(|panic| println!("{panic}")));
    let n = black_box(9);
    for short in 0..=2 * n {
        let mut rows: Vec<Vec<f64>> = (0..2 * n).map(|row| vec![row as f64; n]).collect();
        rows.get_mut(short).map(Vec::pop);
        let from = rows.split_off(n);
        let finished = catch_unwind(AssertUnwindSafe(|| add(n, &mut rows, &from))).is_ok();
        println!("{finished} {}", rows.iter().flatten().sum::<f64>());
    }
}
