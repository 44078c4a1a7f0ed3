subroutine multiply(n, c, a, b)
  integer :: n, i, j, k
  real(8) :: c(n, n), a(n, n), b(n, n)
  do i = 1, n
    do j = 1, n
      do k = 1, n
        c(i, j) = c(i, j) + a(i, k) * b(k, j)
      end do
    end do
  end do
end subroutine

subroutine blend(n, m, c, a)
  integer :: n, m, i, j
  real(8) :: c(n, m), a(n, m)
  do i = 2, n
    do j = 1, m
      c(i, j) = c(i, j) + a(i, j) - a(i - 1, j)
    end do
  end do
end subroutine

program main
  integer :: n, i
  real(8), allocatable :: a(:), b(:), c(:)
  n = 33 + command_argument_count()
  a = [(mod(i, 7), i = 1, n * n)]
  b = [(mod(i, 5), i = 1, n * n)]
  c = a
  call multiply(n, c, a, b)
  call blend(n, n - 2, c, b)
  print *, sum(c * a)
end program
