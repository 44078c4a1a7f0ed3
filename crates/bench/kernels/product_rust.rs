// C += A B on slices, with their bounds checks.
// family: products
// size: 800
// openblas: dgemm

#[inline(never)]
fn multiply(n: usize, a: &[f64], b: &[f64], c: &mut [f64]) {
    for i in 0..n {
        for j in 0..n {
            for k in 0..n {
                c[i * n + j] += a[i * n + k] * b[k * n + j];
            }
        }
    }
}

fn main() {
    let size = std::env::args().nth(1).and_then(|size| size.parse().ok());
    let n: usize = size.expect("the one argument is a size");
    let matrix = |phase: f64| (0..n * n).map(|at| (at as f64 + phase).sqrt().fract()).collect();
    let [a, b, mut c]: [Vec<f64>; 3] = [0.1, 0.2, 0.3].map(matrix);
    let start = std::time::Instant::now();
    multiply(n, &a, &b, &mut c);
    eprintln!("seconds: {:.6}", start.elapsed().as_secs_f64());
    eprintln!("flops: {}\nbytes: {}", 2 * n * n * n, 32 * n * n);
    let hash = c.iter().fold(0u64, |hash, cell| (hash.rotate_left(5) ^ cell.to_bits()).wrapping_mul(31));
    println!("{hash:016x}");
}
