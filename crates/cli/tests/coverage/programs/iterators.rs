//! The iterators and pixels of Rust's numeric libraries.

use std::hint::black_box;

#[derive(Clone, Copy)]
struct View<'a> {
    cells: &'a [f64],
    extents: [usize; 2],
    strides: [usize; 2],
}

enum Row<'a> {
    Contiguous(std::slice::Iter<'a, f64>),
    Strided { start: *const f64, len: usize, stride: usize, next: Option<usize> },
}

impl<'a> Iterator for Row<'a> {
    type Item = &'a f64;
    fn next(&mut self) -> Option<&'a f64> {
        match self {
            Row::Contiguous(cells) => cells.next(),
            Row::Strided { start, len, stride, next } => {
                let now = (*next)?;
                *next = Some(now + 1).filter(|later| later < len);
                Some(unsafe { &*start.add(now * *stride) })
            }
        }
    }
}

impl<'a> View<'a> {
    #[inline(always)]
    fn row(&self, i: usize) -> Row<'a> {
        let (start, len) = (unsafe { self.cells.as_ptr().add(i * self.strides[0]) }, self.extents[1]);
        match self.strides[1] {
            stride if stride != 1 && len > 1 => Row::Strided { start, len, stride, next: Some(0) },
            _ => Row::Contiguous(unsafe { std::slice::from_raw_parts(start, len) }.iter()),
        }
    }
}

#[inline(never)]
fn either_kind(c: &mut [f64], a: &View, b: &View) {
    for i in 0..a.extents[0] { // fast
        for j in 0..b.extents[0] {
            c[i * b.extents[0] + j] = a.row(i).zip(b.row(j)).map(|(p, q)| p * q).sum();
        }
    }
}

#[inline(never)]
fn odometer(c: &mut [f64], a: &[f64], [m, n, depth]: [usize; 3]) {
    let (mut i, mut j) = (0, 0);
    loop {
        c[i * n + j] = (0..depth).map(|k| a[i * depth + k] * a[k * n + j]).sum(); // fast
        j += 1;
        if j == n {
            (i, j) = (i + 1, 0);
            if i == m {
                break;
            }
        }
    }
}

#[inline(never)]
fn question_mark(c: &mut [f64], a: &[f64], n: usize) -> Option<()> {
    for i in 0..n { // fast
        let scale = *a.get(i * n + i)?;
        for j in 0..n {
            *c.get_mut(j * n + i)? += scale * a.get(i * n + j)?;
        }
    }
    Some(())
}

#[inline(never)]
fn skips_and_steps(c: &mut [f64], a: &[f64], b: &[f64], n: usize) {
    for (out, row) in c.chunks_exact_mut(n).zip(a.chunks_exact(n)) { // fast
        for (j, cell) in out.iter_mut().enumerate() {
            *cell = row.iter().zip(b.iter().skip(j).step_by(n)).map(|(p, q)| p * q).sum();
        }
    }
}

#[inline(never)]
fn pushes(a: &[f64], n: usize) -> Vec<f64> {
    let mut sums = Vec::with_capacity(n * n);
    for i in 0..n { // fast
        for j in 0..n {
            sums.push((0..n).map(|k| a[i * n + k] * a[j * n + k]).sum());
        }
    }
    sums
}

#[inline(never)]
fn offsets_on_a_torus(next: &mut [u8], cells: &[u8], w: u32, h: u32) {
    for y in 0..h { // fast
        for x in 0..w {
            let mut around = 0u8;
            for dy in [h - 1, 0, 1] {
                for dx in [w - 1, 0, 1] {
                    if dy != 0 || dx != 0 {
                        around = around.wrapping_add(cells[((y + dy) % h * w + (x + dx) % w) as usize]);
                    }
                }
            }
            next[(y * w + x) as usize] = around;
        }
    }
}

#[inline(never)]
fn inclusive_window(out: &mut [[u8; 3]], image: &[[u8; 3]], w: i32, h: i32, r: i32) {
    for y in 0..h { // fast
        for x in 0..w {
            let mut sum = [0u32; 3];
            for dy in -r..=r {
                for dx in -r..=r {
                    let pixel = image[((y + dy).clamp(0, h - 1) * w + (x + dx).clamp(0, w - 1)) as usize];
                    sum = [0, 1, 2].map(|channel| sum[channel] + u32::from(pixel[channel]));
                }
            }
            out[(y * w + x) as usize] = sum.map(|channel| (channel / 8) as u8);
        }
    }
}

#[inline(never)]
fn wide_pixels(out: &mut [[u16; 3]], image: &[[u16; 3]], w: usize, h: usize) {
    for y in 0..h { // fast
        for x in 0..w {
            let [red, green, blue] = image[y * w + x];
            out[x * h + y] = [blue, green / 2, red].map(|channel| channel ^ 5);
        }
    }
}

fn numbers(count: usize, mut state: u32) -> Vec<u32> {
    let next = |_| {
        state = state.wrapping_mul(1664525).wrapping_add(1013904223);
        state >> 8
    };
    black_box((0..count).map(next).collect())
}

fn digest(name: &str, words: impl Iterator<Item = u64>) {
    println!("{name}: {:016x}", words.fold(0, |hash: u64, word| (hash ^ word).wrapping_mul(1099511628211)));
}

fn main() {
    let (n, m, k) = black_box((37, 29, 19));
    let floats = |seed| numbers(n * n, seed).into_iter().map(|x| f64::from(x) / 16777259.0).collect::<Vec<_>>();
    let (a, b) = (floats(1), floats(2));
    let run = |name: &str, kernel: &dyn Fn(&mut [f64])| {
        let mut c = floats(3);
        kernel(&mut c);
        digest(name, c.iter().map(|x| x.to_bits()));
    };
    let view = |cells, extents, strides| black_box(View { cells, extents, strides });
    run("contiguous", &|c| either_kind(c, &view(&a, [n, k], [k, 1]), &view(&b, [m, k], [n, 1])));
    run("strided", &|c| either_kind(c, &view(&a, [n, k], [1, n]), &view(&b, [m, k], [1, m])));
    run("odometer", &|c| odometer(c, &a, [n, m, k]));
    run("skips_and_steps", &|c| skips_and_steps(c, &a, &b, n));
    run("pushes", &|c| c.copy_from_slice(&pushes(&a, n)));
    run("question_mark", &|c| question_mark(c, &a, n).unwrap());

    let image: Vec<[u8; 3]> = numbers(n * m, 4).into_iter().map(|x| [0, 8, 16].map(|by| (x >> by) as u8)).collect();
    let mut out = image.clone();
    inclusive_window(&mut out, &image, n as i32, m as i32, k as i32 / 9);
    digest("inclusive_window", out.concat().into_iter().map(u64::from));
    let mut next = vec![0; n * m];
    offsets_on_a_torus(&mut next, &image.concat(), n as u32, m as u32);
    digest("offsets_on_a_torus", next.into_iter().map(u64::from));
    let image: Vec<[u16; 3]> = numbers(n * m, 5).into_iter().map(|x| [0, 4, 8].map(|by| (x >> by) as u16)).collect();
    let mut out = image.clone();
    wide_pixels(&mut out, &image, n, m);
    digest("wide_pixels", out.concat().into_iter().map(u64::from));
}
