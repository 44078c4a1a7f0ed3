! A sum ran in a loop that the data had skipped.
! options: --force
! flags: -O3 -ffp-contract=off
! threads: 4
! run: p105387 sizes 1 1 1 4 origin -9223372036854775808 positive data at the end; u8 in 0 at 0 span 1 count 1 shape 1 1 0 0 step 1 rows none; f64 in 1 at 0 span 1 count 1 shape 1 1 0 0 step 1 rows none; f32 in 2 at 0 span 1 count 1 shape 1 0 0 0 step 1 rows none
module views
  use iso_c_binding
  type, bind(c) :: view
    type(c_ptr) :: data
    integer(8) :: count, length(4), step, rows, row_pointers
  end type
end module

module m105387
  use views
contains
subroutine kernel105387(n, m, l, few, origin, alpha, a0_length1, a0, a1_length1, a1, a2)
  integer(8) :: n
  integer(8) :: m
  integer(8) :: l
  integer(8) :: few
  integer(8) :: origin
  real(8) :: alpha
  integer(8) :: a0_length1
  integer(1) :: a0(:,:)
  integer(8) :: a1_length1
  real(8) :: a1(:,:)
  real(4) :: a2(:)
  integer(8) :: cursor, i, shifted_i, j, shifted_j, k, shifted_k, p, shifted_p, q, shifted_q, r, shifted_r
  real(8) :: s0, s1
  s0 = 1
  s1 = 2
  cursor = 0
  do j = 0, n - 1, 1
    do k = 0, m - 1, 1
      if (real(a0(1, (j + 1)), 8) < a1((j + 1), 1)) then
        s0 = (s0 + real(a0(1, (j + 1)), 8))
      end if
    end do
  end do
  a2(1) = s0
end subroutine
integer(8) function p105387(sizes, v) bind(c)
  integer(8) :: sizes(5)
  type(view) :: v(*)
  integer(1), pointer, contiguous :: b0(:,:)
  real(8), pointer, contiguous :: b1(:,:)
  real(4), pointer, contiguous :: b2(:)
  call c_f_pointer(v(1)%data, b0, [v(1)%step * v(1)%length(2), v(1)%length(1)])
  call c_f_pointer(v(2)%data, b1, [v(2)%step * v(2)%length(2), v(2)%length(1)])
  call c_f_pointer(v(3)%data, b2, [v(3)%step * v(3)%length(1)])
  !dir$ noinline
  call kernel105387(int(sizes(1), 8), int(sizes(2), 8), int(sizes(3), 8), int(sizes(4), 8), int(sizes(5), 8), real(0.3, 8), int(v(1)%length(2), 8), b0, int(v(2)%length(2), 8), b1, b2)
  p105387 = 0
end function
end module
