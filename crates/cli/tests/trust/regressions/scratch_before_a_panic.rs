// different results: element -9 of region 1 is 0x0p+0, not 0x0p+0
// options: --force --no-heap --no-dispatch
// flags: --edition=2021 -Copt-level=3 -Ctarget-cpu=x86-64-v4 -Ccodegen-units=1
// threads: 4
// run: p3001032 sizes 50 7 3 8 origin 0 signed data at the start; i64 in 0 at 0 span 50 count 50 shape 50 9 0 0 step 1 rows none; i64 in 1 at 0 span 3914 count 3914 shape 8 55 9 0 step 1 rows none; i64 in 2 at 0 span 400 count 399 shape 50 8 0 0 step 1 rows none; i64 in 1 at -9 span 8 count 8 shape 8 0 0 0 step 1 rows none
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

#[no_mangle] #[inline(never)] pub fn kernel3001032(mut n: usize, mut m: usize, mut l: usize, mut few: usize, mut origin: usize, mut alpha: i64, mut a0_length1: usize, mut a0_length2: usize, mut a0: &'static [Cell<i64>], mut a1_length1: usize, mut a1_length2: usize, mut a1: &'static [Cell<i64>], mut a2_length1: usize, mut a2: &'static [Cell<i64>], mut a3: &'static [Cell<i64>]) {
  let (mut s0, mut s1) = (1 as i64, 2 as i64);
  let mut cursor: usize = 0;
  for i in ((0 as usize)..n) {
    for j in ((0 as usize)..8).rev() {
      a3[j as usize].set((a2[(i * a2_length1 + j) as usize].get() as i64) as i64);
      for k in ((0 as usize)..(j + 1)) {
        for p in ((0 as usize)..n) {
          a3[j as usize].set(min((a3[j as usize].get() as i64), (a0[((p * a0_length1 + k) * a0_length2 + i) as usize].get() as i64).wrapping_add((a1[((k * a1_length1 + p) * a1_length2 + j) as usize].get() as i64))) as i64);
        }
      }
    }
    for j in ((0 as usize)..8).rev() {
      a2[(i * a2_length1 + j) as usize].set(max((a3[j as usize].get() as i64), (0i64 as i64)) as i64);
    }
  }
}
#[no_mangle] pub unsafe extern "C" fn p3001032(sizes: &[i64; 5], v: *const View) -> u64 { outcome(&mut || kernel3001032(sizes[0] as usize, sizes[1] as usize, sizes[2] as usize, sizes[3] as usize, sizes[4] as usize, 3 as i64, (*v.add(0)).length[1] as usize, (*v.add(0)).length[2] as usize, from_raw_parts_mut((*v.add(0)).data.cast(), (*v.add(0)).count), (*v.add(1)).length[1] as usize, (*v.add(1)).length[2] as usize, from_raw_parts_mut((*v.add(1)).data.cast(), (*v.add(1)).count), (*v.add(2)).length[1] as usize, from_raw_parts_mut((*v.add(2)).data.cast(), (*v.add(2)).count), from_raw_parts_mut((*v.add(3)).data.cast(), (*v.add(3)).count))) }
