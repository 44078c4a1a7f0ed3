//! Slices, iterators and checks of Rust.

use std::hint::black_box;
use std::ops::{Index, IndexMut};

struct Matrix {
    rows: usize,
    cols: usize,
    cells: Vec<f64>,
}

impl Index<(usize, usize)> for Matrix {
    type Output = f64;
    fn index(&self, (i, j): (usize, usize)) -> &f64 {
        assert!(i < self.rows && j < self.cols);
        &self.cells[i * self.cols + j]
    }
}

impl IndexMut<(usize, usize)> for Matrix {
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut f64 {
        &mut self.cells[i * self.cols + j]
    }
}

#[inline(never)]
fn index_trait(c: &mut Matrix, a: &Matrix, b: &Matrix) {
    for i in 0..a.rows { // fast
        for j in 0..b.cols {
            c[(i, j)] = (0..a.cols).map(|k| a[(i, k)] * b[(k, j)]).sum();
        }
    }
}

#[inline(never)]
fn chunks(c: &mut [f64], a: &[f64], b: &[f64], n: usize) {
    for (out, row) in c.chunks_mut(n).zip(a.chunks(n)) { // fast
        for (x, other) in row.iter().zip(b.chunks(n)) {
            for (cell, y) in out.iter_mut().zip(other) {
                *cell += x * y;
            }
        }
    }
}

#[inline(never)]
fn exact_chunks(c: &mut [f64], a: &[f64], b: &[f64], n: usize) {
    for (i, out) in c.chunks_exact_mut(n).enumerate() { // fast
        for (j, cell) in out.iter_mut().enumerate() {
            let column = b.iter().skip(j).step_by(n);
            *cell = a[i * n..(i + 1) * n].iter().zip(column).map(|(x, y)| x * y).sum();
        }
    }
}

#[inline(never)]
fn windows(out: &mut [f64], signal: &[f64], taps: &[f64]) {
    for (y, window) in out.iter_mut().zip(signal.windows(taps.len())) { // fast
        *y = window.iter().zip(taps.iter().rev()).fold(0.0, |sum, (x, tap)| sum + x * tap);
    }
}

#[inline(never)]
fn stepped(out: &mut [f64], a: &[f64], n: usize) {
    for i in (0..n - 1).step_by(2) { // fast
        for j in (0..n - 1).step_by(2) {
            out[i / 2 * n + j / 2] = a[i * n + j].max(a[(i + 1) * n + j + 1]);
        }
    }
}

#[inline(never)]
fn reversed(x: &mut [f64], u: &[f64], n: usize) {
    for i in (0..n).rev() { // fast
        for j in i + 1..n {
            x[i] -= 0.1 * u[i * n + j] * x[j];
        }
    }
}

#[inline(never)]
fn inclusive(c: &mut [f64], a: &[f64], n: usize) {
    for i in 0..n { // fast
        for j in 0..=i {
            for k in 0..=j {
                c[i * n + j] += a[i * n + k] * a[j * n + k];
            }
        }
    }
}

#[inline(never)]
fn signed_edges(out: &mut [f64], image: &[f64], h: i32, w: i32, r: i32) {
    for y in 0..h { // fast
        for x in 0..w {
            let mut sum = 0.0;
            for dy in -r..=r {
                for dx in -r..=r {
                    sum += image[((y + dy).clamp(0, h - 1) * w + (x + dx).clamp(0, w - 1)) as usize];
                }
            }
            out[(y * w + x) as usize] = sum;
        }
    }
}

#[inline(never)]
fn saturating_edges(out: &mut [f64], image: &[f64], n: usize) {
    for y in 0..n { // fast
        for x in 0..n {
            out[y * n + x] = image[y.saturating_sub(1) * n + x] + image[y * n + (x + 1).min(n - 1)] + image[(y + 1) % n * n + x];
        }
    }
}

#[inline(never)]
fn swapped(u: &mut Vec<f64>, v: &mut Vec<f64>, n: usize, steps: usize) {
    for _ in 0..steps { // fast
        for i in 1..n - 1 {
            for j in 1..n - 1 {
                v[i * n + j] = 0.5 * (u[(i - 1) * n + j] + u[i * n + j + 1]);
            }
        }
        std::mem::swap(u, v);
    }
}

#[inline(never)]
fn swapped_locals(start: &[f64], n: usize, steps: usize) -> Vec<f64> {
    let (mut u, mut v) = (start.to_vec(), vec![0.0; n * n]);
    for _ in 0..steps { // fast
        for i in 1..n - 1 {
            for j in 1..n - 1 {
                v[i * n + j] = 0.5 * (u[(i - 1) * n + j] + u[i * n + j + 1]);
            }
        }
        std::mem::swap(&mut u, &mut v);
    }
    u
}

#[inline(never)]
fn nested_vectors(a: &[Vec<f64>], b: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let mut c = vec![vec![0.0; b[0].len()]; a.len()];
    for (out, row) in c.iter_mut().zip(a) { // fast
        for (j, cell) in out.iter_mut().enumerate() {
            for (k, x) in row.iter().enumerate() {
                *cell += x * b[k][j];
            }
        }
    }
    c
}

#[inline(never)]
fn elimination(a: &mut [Vec<f64>]) {
    let n = a.len();
    for k in 0..n { // fast
        for i in k + 1..n {
            let factor = a[i][k] / (a[k][k] + 9.0);
            for j in k..n {
                a[i][j] -= factor * a[k][j];
            }
        }
    }
}

#[inline(never)]
fn vector_in_the_loop(c: &mut [f64], a: &[f64], n: usize) {
    for i in 0..n { // fast
        let mut row = vec![0.0; n];
        for k in 0..n {
            for j in 0..n {
                row[j] += c[i * n + k] * a[k * n + j];
            }
        }
        c[i * n..][..n].copy_from_slice(&row);
    }
}

#[inline(never)]
fn checked_arithmetic(c: &mut [f64], a: &[f64], n: u32) {
    for i in 0..n { // fast
        for j in 0..n {
            let at = j.checked_mul(n).and_then(|row| row.checked_add(i)).expect("an index");
            c[(i * n + j) as usize] = f64::from((a[at as usize] * 300.0) as u8);
        }
    }
}

#[derive(Clone, Copy)]
struct Body {
    place: [f64; 3],
    mass: f64,
}

#[inline(never)]
fn bodies(pull: &mut [f64], all: &[Body]) {
    for (i, (out, a)) in pull.iter_mut().zip(all).enumerate() { // fast
        for (j, b) in all.iter().enumerate() {
            if i != j {
                let square: f64 = (0..3).map(|d| (a.place[d] - b.place[d]).powi(2)).sum();
                *out += b.mass / square.sqrt() + (-square).exp();
            }
        }
    }
}

fn numbers(count: usize, mut state: u32) -> Vec<f64> {
    let next = |_| {
        state = state.wrapping_mul(1664525).wrapping_add(1013904223);
        f64::from(state >> 8) / 16777259.0
    };
    black_box((0..count).map(next).collect())
}

fn digest(name: &str, cells: &[f64]) {
    let hash = cells.iter().fold(0u64, |hash, x| (hash ^ x.to_bits()).wrapping_mul(1099511628211));
    println!("{name}: {hash:016x}");
}

fn main() {
    let (n, m) = black_box((37, 19));
    let (a, b) = (numbers(n * n, 1), numbers(n * n, 2));
    let run = |name: &str, kernel: &dyn Fn(&mut Vec<f64>)| {
        let mut c = numbers(n * n, 3);
        kernel(&mut c);
        digest(name, &c);
    };
    let matrix = |cells: &[f64]| black_box(Matrix { rows: n, cols: n, cells: cells.to_vec() });
    let rows = |cells: &[f64]| cells.chunks(n).map(<[f64]>::to_vec).collect::<Vec<_>>();
    run("index_trait", &|c| {
        let mut product = matrix(c);
        index_trait(&mut product, &matrix(&a), &matrix(&b));
        *c = product.cells;
    });
    run("chunks", &|c| chunks(c, &a, &b, n));
    run("exact_chunks", &|c| exact_chunks(c, &a, &b, n));
    run("windows", &|c| windows(c, &a, &b[..m]));
    run("stepped", &|c| stepped(c, &a, n));
    run("reversed", &|c| reversed(c, &a, n));
    run("inclusive", &|c| inclusive(c, &a, n));
    run("signed_edges", &|c| signed_edges(c, &a, n as i32, m as i32, m as i32 / 9));
    run("saturating_edges", &|c| saturating_edges(c, &a, n));
    run("swapped", &|c| swapped(c, &mut a.clone(), n, m));
    run("swapped_locals", &|c| *c = swapped_locals(c, n, m));
    run("nested_vectors", &|c| *c = nested_vectors(&rows(&a), &rows(&b)).concat());
    run("elimination", &|c| {
        let mut table = rows(c);
        elimination(&mut table);
        *c = table.concat();
    });
    run("vector_in_the_loop", &|c| vector_in_the_loop(c, &a, n));
    run("checked_arithmetic", &|c| checked_arithmetic(c, &a, n as u32));
    let all: Vec<Body> = a.chunks_exact(4).map(|x| Body { place: [x[0], x[1], x[2]], mass: x[3] }).collect();
    run("bodies", &|c| bodies(c, &all));
}
