// Lifting's conditions grew past gigabytes.
// options: --force
// flags: --edition=2021 -Copt-level=3 -Ctarget-cpu=native
// threads: 1
// run: p503 sizes 16 16 16 56 origin 0 sparse data at the end; i64 in 0 at 0 span 256 count 256 shape 256 0 0 0 step 1 rows none; i64 in 1 at 0 span 331 count 331 shape 16 21 0 0 step 1 rows none; i64 in 2 at 0 span 1 count 1 shape 1 0 0 0 step 3 rows none
// run: p503 sizes 11 24 11 71 origin 0 special data at the start; i64 in 0 at 0 span 264 count 0 shape 264 0 0 0 step 1 rows none; i64 in 1 at 0 span 264 count 264 shape 11 24 0 0 step 1 rows none; i64 in 2 at 0 span 1 count 0 shape 1 0 0 0 step 3 rows none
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

#[no_mangle] #[inline(never)] pub fn kernel503(mut n: usize, mut m: usize, mut l: usize, mut few: usize, mut origin: usize, mut alpha: i64, mut a0: &'static [Cell<i64>], mut a1_length1: usize, mut a1: &'static [Cell<i64>], mut a2_step: usize, mut a2: &'static [Cell<i64>]) {
  let (mut s0, mut s1) = (1 as i64, 2 as i64);
  let mut cursor: usize = 0;
  for i in ((0 as usize)..m) {
    for j in (((usize::max(i, few) - few) as usize)..usize::min((i + few), n)) {
      a0[cursor as usize].set((a1[(j * a1_length1 + i) as usize].get() as i64) as i64);
      cursor += 1;
    }
  }
  a2[(0 * a2_step) as usize].set((cursor as i64) as i64);
}
#[no_mangle] pub unsafe extern "C" fn p503(sizes: &[i64; 5], v: *const View) -> u64 { outcome(&mut || kernel503(sizes[0] as usize, sizes[1] as usize, sizes[2] as usize, sizes[3] as usize, sizes[4] as usize, 3 as i64, from_raw_parts_mut((*v.add(0)).data.cast(), (*v.add(0)).count), (*v.add(1)).length[1] as usize, from_raw_parts_mut((*v.add(1)).data.cast(), (*v.add(1)).count), (*v.add(2)).step as usize, from_raw_parts_mut((*v.add(2)).data.cast(), (*v.add(2)).count))) }
