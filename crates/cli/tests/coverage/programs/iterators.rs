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

struct Cursor {
    at: (usize, usize),
    extents: (usize, usize),
}

impl Iterator for Cursor {
    type Item = (usize, usize);

    fn next(&mut self) -> Option<(usize, usize)> {
        let at = Some(self.at).filter(|at| at.0 < self.extents.0)?;
        self.at.1 += 1;
        if self.at.1 >= self.extents.1 {
            self.at = (at.0 + 1, 0);
        }
        Some(at)
    }
}

#[inline(never)]
fn odometer_with_question_mark(c: &mut [f64], a: &[f64], [m, n, side]: [usize; 3]) -> Option<()> {
    let width = n - side + 1;
    for (i, j) in (Cursor { at: (0, 0), extents: (m - side + 1, width) }) {
        let mut sum = 0.0;
        for v in 0..side {
            for u in 0..side {
                sum += a[(i + v) * n + j + u] * a[v * side + u];
            }
        }
        *c.get_mut(i * width + j)? = sum; // fast and original
    }
    Some(())
}

#[inline(never)]
fn rows_of_cholesky(l: &mut [f64], n: usize, shift: f64) -> Result<(), usize> {
    for i in 0..n { // rejected: data decides
        for j in 0..=i { // fast
            let mut sum = l[i * n + j];
            for k in 0..j {
                sum -= l[i * n + k] * l[j * n + k];
            }
            if i == j {
                if sum + shift <= 0.0 {
                    return Err(i);
                }
                l[i * n + i] = (sum + shift).sqrt();
            } else {
                l[i * n + j] = sum / l[j * n + j];
            }
        }
    }
    Ok(())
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
fn window_on_a_ring(out: &mut [f64], a: &[f64], w: usize, r: usize) {
    for (out, row) in out.chunks_exact_mut(w).zip(a.chunks_exact(w)) { // fast
        for x in 0..w {
            out[x] = (0..2 * r + 1).map(|u| row[(x + w + u - r) % w]).sum();
        }
    }
}

#[inline(never)]
fn clipped_mean(out: &mut [u16], image: &[u16], w: usize, r: usize) {
    for (out, row) in out.chunks_exact_mut(w).zip(image.chunks_exact(w)) { // fast
        for x in 0..w {
            let (mut sum, mut count) = (0u32, 0u32);
            for u in x.saturating_sub(r)..(x + r + 1).min(w) {
                sum += u32::from(row[u]);
                count += u32::from(row[u] != 0);
            }
            out[x] = (sum / count.max(1)) as u16;
        }
    }
}

#[inline(never)]
fn resumed_rows(out: &mut [f64], a: &[f64], n: usize, mut column: usize) {
    let mut at = 0;
    for row in 0..n { // fast
        for j in 0..n - column {
            out[at] = a[(column + j) * n + row];
            at += 1;
        }
        column = 0;
    }
}

#[inline(never)]
fn converts(out: &mut [u32], a: &[f32], b: &[f64], n: usize) {
    for i in 0..n { // fast
        for j in 0..n {
            let (x, y) = (a[i * n + j], b[i * n + j]);
            let signed = (x as i8 as i32) ^ (x as i16 as i32) << 1 ^ (x as i32) ^ (y as i32) << 2;
            out[j * n + i] = signed as u32 ^ (x as u8 as u32) << 3 ^ (x as u32) << 4 ^ y as u32;
        }
    }
}

#[inline(never)]
fn divides(out: &mut [u32], a: &[u32], n: usize, by: u32) {
    for i in 0..n { // fast
        for j in 0..n {
            let (x, y) = (a[i * n + j], a[j * n + i]);
            let signed = (x as i32 / (y as i32 & !1 | 2)) ^ (x as i16 % (y as i16 & !1 | 2)) as i32;
            out[j * n + i] = signed as u32 ^ x / by ^ y % by ^ x / (y >> 20 | 1) ^ (x as u8 / (y as u8 | 1)) as u32;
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

fn checked(cells: &[f64], n: usize, row: usize, column: usize) -> f64 {
    assert!(row < n && column < n, "{row}, {column} is outside");
    cells[row * n + column]
}

#[inline(never)]
fn messages_with_arguments(c: &mut [f64], a: &[f64], n: usize, m: usize) {
    for i in 0..m { // lanes: vectorized
        for j in 0..m {
            c[i * m + j] = (0..m).map(|k| checked(a, n, i, k) * checked(a, n, k, j)).sum();
        }
    }
}

#[inline(never)]
fn window_that_may_be_empty(out: &mut [u8], image: &[u8], [w, h]: [usize; 2], n: usize, r: usize) {
    for y in 0..n { // lanes: vectorized
        for x in 0..n {
            let mut best = 0;
            for v in y.saturating_sub(r)..(y + r + 1).min(h) {
                for u in x.saturating_sub(r)..(x + r + 1).min(w) {
                    best = best.max(image[v * w + u]);
                }
            }
            out[y * n + x] = best;
        }
    }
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
    for room in [n * m, 4 * n + 7] {
        run("odometer_with_question_mark", &|c| println!("{:?}", odometer_with_question_mark(&mut c[..room], &a, [m, n, k / 3])));
    }
    for shift in [50.0, 2.0] {
        run("rows_of_cholesky", &|c| println!("{:?}", rows_of_cholesky(c, n, black_box(shift))));
    }
    run("skips_and_steps", &|c| skips_and_steps(c, &a, &b, n));
    run("window_on_a_ring", &|c| window_on_a_ring(c, &a, n, k / 9));
    run("resumed_rows", &|c| resumed_rows(c, &a, n, std::hint::black_box(0)));
    run("pushes", &|c| c.copy_from_slice(&pushes(&a, n)));
    run("messages_with_arguments", &|c| messages_with_arguments(c, &a, n, m));
    run("question_mark", &|c| question_mark(c, &a, n).unwrap());

    let image: Vec<[u8; 3]> = numbers(n * m, 4).into_iter().map(|x| [0, 8, 16].map(|by| (x >> by) as u8)).collect();
    let mut out = image.clone();
    inclusive_window(&mut out, &image, n as i32, m as i32, k as i32 / 9);
    digest("inclusive_window", out.concat().into_iter().map(u64::from));
    let mut bests = vec![1; n * n];
    window_that_may_be_empty(&mut bests, &image.concat(), [m, k], n, k / 9);
    digest("window_that_may_be_empty", bests.into_iter().map(u64::from));
    let mut means = vec![0; n * m];
    clipped_mean(&mut means, &image.concat().into_iter().map(u16::from).collect::<Vec<_>>(), n, k / 9);
    digest("clipped_mean", means.into_iter().map(u64::from));
    let limits = [f64::NAN, f64::INFINITY, 0.9, 127.5, 128.0, 255.5, 256.0, 32768.0, 2147483647.5, 2147483648.0, 4294967295.5, 4294967296.0];
    let reals: Vec<f64> = limits.iter().flat_map(|&it| [it, -it]).cycle().take(n * n).collect();
    let mut words = vec![0; n * n];
    converts(&mut words, &reals.iter().map(|&it| it as f32).collect::<Vec<_>>(), &reals, n);
    digest("converts", words.iter().map(|&it| it.into()));
    let limits = [0, 1, 49, 98, 1 << 31, (1 << 31) - 1, u32::MAX, u32::MAX - 1];
    let mixed = numbers(n * n, 6).into_iter().map(|it| (it as u32).wrapping_mul(2654435761));
    let operands: Vec<u32> = mixed.zip(0..).map(|(it, at)| *limits.get(at % 19).unwrap_or(&it)).collect();
    for by in [1, 49, u32::MAX] {
        divides(&mut words, &operands, n, std::hint::black_box(by));
        digest("divides", words.iter().map(|&it| it.into()));
    }
    let mut next = vec![0; n * m];
    offsets_on_a_torus(&mut next, &image.concat(), n as u32, m as u32);
    digest("offsets_on_a_torus", next.into_iter().map(u64::from));
    let image: Vec<[u16; 3]> = numbers(n * m, 5).into_iter().map(|x| [0, 4, 8].map(|by| (x >> by) as u16)).collect();
    let mut out = image.clone();
    wide_pixels(&mut out, &image, n, m);
    digest("wide_pixels", out.concat().into_iter().map(u64::from));
}
