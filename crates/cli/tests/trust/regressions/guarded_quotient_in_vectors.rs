// the build failed: exit status: 1
// error: case.rs:37: internal error in Heddle: panicked at crates/lower/src/builder.rs:373:5: assertion `left == right` failed: operands of Xor   left: Type { scalar: Integer(1), lanes: Some(8) }  right: Type { scalar: Integer(1), lanes: None }
// options: --force
// flags: --edition=2021 -Copt-level=3 -Ctarget-cpu=x86-64-v4
// threads: 4
// run: p10010589 sizes -1 5 0 18 origin -9223372036854775808 signed data at the start; f64 in 0 at 0 span 0 count 0 shape 0 100 0 0 step 1 rows none; f64 in 8 at 0 span 0 count 0 shape 0 0 0 0 step 1 rows none; f64 in 9 at 0 span 0 count 0 shape 0 0 0 0 step 1 rows none; f64 in 8 at 0 span 0 count 0 shape 0 0 0 0 step 1 rows none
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

#[no_mangle] #[inline(never)] pub fn kernel10010589(mut n: isize, mut m: isize, mut l: isize, mut few: isize, mut origin: isize, mut alpha: f64, mut a0: &'static [f64], mut a8: &'static [f64], mut a9: &'static [f64], mut a10: &'static mut [f64]) {
  let (mut s0, mut s1) = (1 as f64, 2 as f64);
  let mut cursor: isize = 0;
  for i in ((0 as isize)..l) {
    s0 = (a9[i as usize] as f64);
    if ((a8[i as usize] as f64) != (0.0 as f64)) {
      s0 = (s0 / (a8[i as usize] as f64));
      for j in ((i as isize)..18) {
        s0 = (s0 - (a0[(j * 100 + i) as usize] as f64));
      }
    }
    a10[i as usize] = s0 as f64;
  }
}
#[no_mangle] pub unsafe extern "C" fn p10010589(sizes: &[i64; 5], v: *const View) -> u64 { outcome(&mut || kernel10010589(sizes[0] as isize, sizes[1] as isize, sizes[2] as isize, sizes[3] as isize, sizes[4] as isize, 0.3 as f64, from_raw_parts_mut((*v.add(0)).data.cast(), (*v.add(0)).count), from_raw_parts_mut((*v.add(1)).data.cast(), (*v.add(1)).count), from_raw_parts_mut((*v.add(2)).data.cast(), (*v.add(2)).count), from_raw_parts_mut((*v.add(3)).data.cast(), (*v.add(3)).count))) }
