// different exceptions: 0x1, not 0
// options: --force
// flags: --edition=2021 -Copt-level=3 -Ctarget-cpu=x86-64 -Ccodegen-units=1
// threads: 4
// run: p11005636 sizes 1 2 18 7 origin 4611686018427387898 positive data at the end; i16 in 1 at 0 span 2 count 2 shape 1 2 0 0 step 1 rows none; i16 in 2 at 0 span 2 count 2 shape 1 2 0 0 step 1 rows none; i32 in 4 at 0 span 2 count 2 shape 2 0 0 0 step 1 rows none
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

#[no_mangle] #[inline(never)] pub fn kernel11005636(mut n: isize, mut m: isize, mut l: isize, mut few: isize, mut origin: isize, mut alpha: u8, mut a1: &'static [Cell<i16>], mut a2: &'static [Cell<i16>], mut a4: &'static [Cell<i32>]) {
  let (mut s0, mut s1) = (1 as u8, 2 as u8);
  let mut cursor: isize = 0;
  for j in ((0 as isize)..m) {
    a2[(0 * m + j) as usize].set((((2 - j) / 2) as u8) as i16);
    a2[(0 * m + j) as usize].set((a2[(0 * m + j) as usize].get() as u8).wrapping_add((a4[j as usize].get() as u8).checked_div((a1[(0 * m + j) as usize].get() as u8)).unwrap_or(1)) as i16);
  }
}
#[no_mangle] pub unsafe extern "C" fn p11005636(sizes: &[i64; 5], v: *const View) -> u64 { outcome(&mut || kernel11005636(sizes[0] as isize, sizes[1] as isize, sizes[2] as isize, sizes[3] as isize, sizes[4] as isize, 3 as u8, from_raw_parts_mut((*v.add(0)).data.cast(), (*v.add(0)).count), from_raw_parts_mut((*v.add(1)).data.cast(), (*v.add(1)).count), from_raw_parts_mut((*v.add(2)).data.cast(), (*v.add(2)).count))) }
