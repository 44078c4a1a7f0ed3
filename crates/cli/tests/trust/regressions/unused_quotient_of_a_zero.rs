// LLVM dropped the choice that kept a zero out of a divisor in floating-point lanes.
// options: --force --parallel --no-dispatch
// flags: --edition=2021 -Copt-level=3 -Ctarget-cpu=native -Cno-vectorize-loops -Cno-vectorize-slp -Cllvm-args=-regalloc=fast -Cllvm-args=-optimize-regalloc=0 -Cllvm-args=-unroll-runtime=false -Cllvm-args=-disable-lsr -Cllvm-args=-disable-cgp -Cllvm-args=-disable-post-ra -Cllvm-args=-disable-machine-licm -Cllvm-args=-disable-machine-cse -Cllvm-args=-disable-machine-sink -Cllvm-args=-disable-block-placement -Cllvm-args=-disable-copyprop -Cllvm-args=-disable-branch-fold
// threads: 4
// run: p8001836 sizes 92 3 92 3 origin 2147483642 sparse data at the end; i32 in 0 at 0 span 276 count 276 shape 3 92 0 0 step 1 rows none; i32 in 1 at 0 span 8464 count 8464 shape 92 92 0 0 step 1 rows none; i32 in 2 at 0 span 276 count 276 shape 92 3 0 0 step 1 rows none
#![allow(warnings, arithmetic_overflow)]
use std::{cell::Cell, hash::*, mem::ManuallyDrop, slice::from_raw_parts_mut, sync::atomic::*};
#[repr(C)] pub struct Row { data: *mut u8, count: usize }
#[repr(C)] pub struct View { data: *mut u8, count: usize, length: [usize; 4], step: isize, rows: *const Row, row_pointers: usize }
// Vectors whose elements are the driver's memory.
type Vector<T> = ManuallyDrop<Vec<T>>;
unsafe fn borrow<T>(data: *mut u8, count: usize) -> Vector<T> { ManuallyDrop::new(Vec::from_raw_parts(data.cast(), count, count)) }
#[inline(never)] unsafe fn table<T>(view: &View) -> Vec<Vector<T>> {
    let mut rows = Vec::new();
    for row in std::slice::from_raw_parts(view.rows, view.length[0]) { rows.push(borrow(row.data, row.count)); }
    rows
}
pub struct Matrix<T> { cells: Vector<T>, columns: usize }
impl<T> std::ops::Index<(usize, usize)> for Matrix<T> {
    type Output = T;
    fn index(&self, (row, column): (usize, usize)) -> &T {
        assert!(row < 1 << 40, "{row}, {column} is no place");
        &self.cells[row * self.columns + column]
    }
}
impl<T> std::ops::IndexMut<(usize, usize)> for Matrix<T> {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut T { &mut self.cells[row * self.columns + column] }
}
fn min<T: PartialOrd>(a: T, b: T) -> T { if a < b { a } else { b } }
fn max<T: PartialOrd>(a: T, b: T) -> T { if a > b { a } else { b } }
// Zero, or a hash of the panic's message and place.
#[inline(never)] fn outcome(kernel: &mut dyn FnMut()) -> u64 {
    static PANIC: AtomicU64 = AtomicU64::new(0);
    std::panic::set_hook(Box::new(|panic| PANIC.store(BuildHasherDefault::<DefaultHasher>::default().hash_one(panic.to_string()), Ordering::Relaxed)));
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(kernel));
    PANIC.swap(0, Ordering::Relaxed)
}

#[inline(always)] fn kernel8001836(mut n: u32, mut m: u32, mut l: u32, mut few: u32, mut origin: u32, mut alpha: i32, mut a0_length1: u32, mut a0: Matrix<i32>, mut a1_step: u32, mut a1: &'static [i32], mut a2_length1: u32, mut a2: Matrix<i32>) {
  let (mut s0, mut s1) = (1 as i32, 2 as i32);
  let mut cursor: u32 = 0;
  let mut i = (0 as u32); while i < m {
    for j in ((0 as u32)..l) {
      s0 = (a2[(j as usize, i as usize)] as i32).wrapping_mul(alpha);
      for k in ((0 as u32)..l) {
        s0 = s0.wrapping_add((a0[(i as usize, k as usize)] as i32).checked_div((a1[((j * l + k) * a1_step) as usize] as i32)).unwrap_or(1));
      }
      a2[(j as usize, i as usize)] = s0 as i32;
    }
  i += 1; }
}
#[no_mangle] pub unsafe extern "C" fn p8001836(sizes: &[i64; 5], v: *const View) -> u64 { outcome(&mut || kernel8001836(sizes[0] as u32, 3 as u32, sizes[2] as u32, 3 as u32, sizes[4] as u32, 3 as i32, (*v.add(0)).length[1] as u32, Matrix { cells: borrow((*v.add(0)).data, (*v.add(0)).count), columns: (*v.add(0)).length[1] }, (*v.add(1)).step as u32, from_raw_parts_mut((*v.add(1)).data.cast(), (*v.add(1)).count), (*v.add(2)).length[1] as u32, Matrix { cells: borrow((*v.add(2)).data, (*v.add(2)).count), columns: (*v.add(2)).length[1] })) }
