// different exceptions: 0x4, not 0
// options: --force --no-dispatch
// flags: --edition=2021 -Copt-level=3 -Ctarget-cpu=x86-64-v4 -Ccodegen-units=1 -Clto=thin
// threads: 4
// run: p266 sizes 40 64 10 3 origin -65 signed data at the end; f64 in 0 at 0 span 2560 count 2560 shape 40 64 0 0 step 1 rows none; f64 in 1 at 0 span 64 count 64 shape 64 0 0 0 step 1 rows none; f64 in 2 at 0 span 2640 count 2640 shape 40 66 0 0 step 1 rows none; f64 in 3 at 0 span 64 count 64 shape 64 0 0 0 step 1 rows none; f64 in 4 at 0 span 2560 count 2560 shape 40 64 0 0 step 1 rows none; i32 in 6 at 0 span 64 count 64 shape 64 0 0 0 step 1 rows none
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

pub struct Inputs266 { n: usize, m: usize, l: usize, few: usize, origin: usize, alpha: f64, a0: &'static [f64], a1: &'static mut [f64], a2: &'static mut [f64], a3: &'static [f64], a4: &'static [f64], a6: &'static [i32] }
#[inline(always)] fn kernel266(it: &mut Inputs266) {
  let (mut s0, mut s1) = (1 as f64, 2 as f64);
  let mut cursor: usize = 0;
  for i in ((0 as usize)..it.n) {
    for j in ((0 as usize)..it.m) {
      it.a2[(i * (it.m + 2) + (j + 2)) as usize] = min(((it.a4[(i * it.m + j) as usize] as f64).min((it.a0[(i * it.m + j) as usize] as f64)) + 0 as f64), ((it.a2[(i * (it.m + 2) + i) as usize] as f64) + (it.a1[j as usize] as f64))) as f64;
    }
  }
  for i in ((0 as usize)..it.n) {
    for j in ((0 as usize)..it.m) {
      if (usize::min(((i + it.n) * usize::max(j, i)), 3) < ((it.a6[j as usize] & 15) as usize)) {
        it.a1[j as usize] = min(((it.a1[j as usize] as f64) + (it.a4[(i * it.m + j) as usize] as f64)), (it.a3[i as usize] as f64).ln()) as f64;
      }
    }
  }
  for i in ((0 as usize)..it.n) {
    for j in ((0 as usize)..it.m) {
      it.a1[i as usize] = ((it.a1[i as usize] as f64) + (((if ((i + it.m) < (i + 1)) { (it.a4[(i * it.m + j) as usize] as f64) } else { (it.a1[i as usize] as f64) }) + (if ((it.a3[j as usize] as f64) != (0.0 as f64)) { s0 } else { (it.a2[(i * (it.m + 2) + j) as usize] as f64) })) * (0.125 as f64))) as f64;
    }
  }
}
#[no_mangle] pub unsafe extern "C" fn p266(sizes: &[i64; 5], v: *const View) -> u64 { outcome(&mut || kernel266(&mut Inputs266 { n: 40 as usize, m: 64 as usize, l: sizes[2] as usize, few: sizes[3] as usize, origin: sizes[4] as usize, alpha: 0.3 as f64, a0: from_raw_parts_mut((*v.add(0)).data.cast(), (*v.add(0)).count), a1: from_raw_parts_mut((*v.add(1)).data.cast(), (*v.add(1)).count), a2: from_raw_parts_mut((*v.add(2)).data.cast(), (*v.add(2)).count), a3: from_raw_parts_mut((*v.add(3)).data.cast(), (*v.add(3)).count), a4: from_raw_parts_mut((*v.add(4)).data.cast(), (*v.add(4)).count), a6: from_raw_parts_mut((*v.add(5)).data.cast(), (*v.add(5)).count) })) }
