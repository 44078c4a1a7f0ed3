// a signal: Floating point exception
// options: --force
// flags: --edition=2021 -Copt-level=3 -Ctarget-cpu=x86-64-v4 -Coverflow-checks=on -Clto=fat
// threads: 2
// run: p11007506 sizes 11 3 9 8 origin 0 sparse data at the end; f32 in 0 at 0 span 99 count 9 shape 11 9 0 0 step 1 rows reversed; f32 in 1 at 0 span 27 count 9 shape 3 9 0 0 step 1 rows ordered; f32 in 2 at 0 span 33 count 3 shape 11 3 0 0 step 1 rows reversed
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

#[no_mangle] #[inline(never)] pub fn kernel11007506(mut n: usize, mut m: usize, mut l: usize, mut few: usize, mut origin: usize, mut alpha: f32, mut a0_length1: usize, mut a0: Vec<Vector<f32>>, mut a1_length1: usize, mut a1: Vec<Vector<f32>>, mut a2_length1: usize, mut a2: Vec<Vector<f32>>) {
  let (mut s0, mut s1) = (1 as f32, 2 as f32);
  let mut cursor: usize = 0;
  for i in ((0 as usize)..n) {
    for j in ((0 as usize)..m) {
      for k in ((0 as usize)..l) {
        if ((a0[i as usize][k as usize] as f32) != (0.0 as f32)) {
          s0 = max(s0, ((a0[i as usize][k as usize] as f32) + (a1[j as usize][k as usize] as f32)));
        }
      }
      a2[i as usize][j as usize] = s0 as f32;
    }
  }
}
#[no_mangle] pub unsafe extern "C" fn p11007506(sizes: &[i64; 5], v: *const View) -> u64 { outcome(&mut || kernel11007506(sizes[0] as usize, sizes[1] as usize, sizes[2] as usize, sizes[3] as usize, sizes[4] as usize, 0.3 as f32, (*v.add(0)).length[1] as usize, table(&(*v.add(0))), (*v.add(1)).length[1] as usize, table(&(*v.add(1))), (*v.add(2)).length[1] as usize, table(&(*v.add(2))))) }
