// different exceptions: 0x5, not 0
// options: --force
// flags: --edition=2021 -Copt-level=3 -Ctarget-cpu=x86-64-v3
// threads: 2
// run: p3001307 sizes 12 4 12 5 origin 0 signed data at the start; f32 in 0 at 0 span 103 count 103 shape 12 9 0 0 step 1 rows none; f32 in 2 at 0 span 103 count 103 shape 12 9 0 0 step 1 rows none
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
    fn index(&self, (row, column): (usize, usize)) -> &T { &self.cells[row * self.columns + column] }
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

#[no_mangle] #[inline(never)] pub fn kernel3001307(mut n: isize, mut m: isize, mut l: isize, mut few: isize, mut origin: isize, mut alpha: f64, mut a0_length1: isize, mut a0: &'static [Cell<f32>], mut a2_length1: isize, mut a2: &'static [Cell<f32>]) {
  let (mut s0, mut s1) = (1 as f64, 2 as f64);
  let mut cursor: isize = 0;
  for j in ((0 as isize)..m) {
    for i in ((0 as isize)..n) {
      if (j == (i + i)) {
        a0[(i * a0_length1 + j) as usize].set(alpha as f32);
      } else {
        a2[(i * a2_length1 + j) as usize].set(((j as f64) / (a2[(i * a2_length1 + j) as usize].get() as f64)) as f32);
      }
    }
  }
}
#[no_mangle] pub unsafe extern "C" fn p3001307(sizes: &[i64; 5], v: *const View) -> u64 { outcome(&mut || kernel3001307(sizes[0] as isize, sizes[1] as isize, sizes[2] as isize, sizes[3] as isize, sizes[4] as isize, 0.3 as f64, (*v.add(0)).length[1] as isize, from_raw_parts_mut((*v.add(0)).data.cast(), (*v.add(0)).count), (*v.add(1)).length[1] as isize, from_raw_parts_mut((*v.add(1)).data.cast(), (*v.add(1)).count))) }
