! C += A B on assumed-shape arrays.
! family: products
! size: 800
! openblas: dgemm
program product
  use iso_fortran_env, only: error_unit, int64, real64
  implicit none
  real(real64), allocatable :: a(:, :), b(:, :), c(:, :)
  integer(int64) :: start, finish, rate, hash
  integer :: n, i, j
  character(32) :: argument

  call get_command_argument(1, argument)
  read (argument, *) n
  allocate (a(n, n), b(n, n), c(n, n))
  call random_init(repeatable=.true., image_distinct=.false.)
  call random_number(a)
  call random_number(b)
  call random_number(c)
  call system_clock(start, rate)
  !dir$ noinline
  call multiply(a, b, c)
  call system_clock(finish)
  write (error_unit, '(a, es12.5)') 'seconds: ', real(finish - start, real64) / rate, &
    'flops: ', 2 * real(n, real64)**3, 'bytes: ', 32 * real(n, real64)**2
  hash = 0
  do j = 1, n
    do i = 1, n
      hash = ieor(ishftc(hash, 7), transfer(c(i, j), hash))
    end do
  end do
  write (*, '(z16.16)') hash
contains
  subroutine multiply(a, b, c)
    real(real64), intent(in) :: a(:, :), b(:, :)
    real(real64), intent(inout) :: c(:, :)
    integer :: i, j, k
    do i = 1, size(c, 1)
      do j = 1, size(c, 2)
        do k = 1, size(a, 2)
          c(i, j) = c(i, j) + a(i, k) * b(k, j)
        end do
      end do
    end do
  end subroutine multiply
end program product
