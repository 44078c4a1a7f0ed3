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

program check
  real(8) :: a(64, 64) = 2, b(64, 64) = 3, c(64, 64) = 0
  call multiply(64 + command_argument_count(), c, a, b)
  if (c(5, 7) /= 384) error stop
end program
