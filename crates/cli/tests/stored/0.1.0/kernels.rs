#[no_mangle]
#[inline(never)]
pub fn multiply(n: usize, c: &mut [f64], a: &[f64], b: &[f64]) {
    for i in 0..n {
        for j in 0..n {
            for k in 0..n {
                c[i * n + j] += a[i * n + k] * b[k * n + j];
            }
        }
    }
}

#[no_mangle]
#[inline(never)]
pub fn add_flipped(n: usize, c: &mut [[f64; 40]], a: &[[f64; 40]]) {
    for i in 0..n {
        for j in 0..n {
            c[j][i] += a[i][j];
        }
    }
}

fn main() {
    let n = 32 + std::env::args().count();
    let a: Vec<[f64; 40]> = (0..40).map(|i| std::array::from_fn(|j| ((i * 3 + j) % 7) as f64)).collect();
    let mut c = vec![[1.0; 40]; 40];
    multiply(n, c.as_flattened_mut(), a.as_flattened(), &a.as_flattened()[3..]);
    add_flipped(n, &mut c, &a);
    println!("{}", c.as_flattened().iter().zip(0..).map(|(x, i)| x * f64::from(i % 11)).sum::<f64>());
}
