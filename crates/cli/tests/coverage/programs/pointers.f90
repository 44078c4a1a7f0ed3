! Pointer arrays, whose strides are known only at run time.
module kernels
  implicit none
  real(8), pointer :: cur(:, :, :), next(:, :, :)
  real(8), allocatable :: flux(:, :)
contains
  subroutine fields_and_sweeps(nx, ny, steps)
    integer, intent(in) :: nx, ny, steps
    real(8), pointer :: spare(:, :, :)
    real :: stamp
    integer :: t, i, j
    do t = 1, steps ! rejected: whose effects are unknown
      call cpu_time(stamp)
      do j = 1, ny + 1 ! fast
        do i = 1, nx + 1
          flux(i, j) = (cur(i - 1, j, 1) + cur(i, j, 1)) * cur(i, j, 2)
        end do
      end do
      do j = 1, ny ! fast
        do i = 1, nx
          next(i, j, 1) = cur(i, j, 1) - (flux(i + 1, j) - flux(i, j + 1)) / 8
          next(i, j, 2) = cur(i, j, 2) - flux(i, j) / 8
        end do
      end do
      spare => cur; cur => next; next => spare
    end do
  end subroutine

  subroutine scaled_columns(table, weight, rows, columns)
    real(8), pointer, intent(in) :: table(:, :), weight(:)
    integer, intent(in) :: rows, columns
    integer :: c
    do c = 1, columns ! fast
      table(1:rows, c) = weight(c) * table(1:rows, c)
    end do
  end subroutine

  real(8) function greatest_change(u, v, n)
    integer, intent(in) :: n
    real(8), intent(in) :: u(n, n), v(n, n)
    greatest_change = maxval(abs(v - u)) ! left out
  end function
end module

program main
  use kernels
  implicit none
  real(8), pointer :: table(:, :), weight(:)
  integer, volatile :: nx = 37, ny = 29
  integer :: i
  allocate (cur(0:nx + 1, 0:ny + 1, 2), next(0:nx + 1, 0:ny + 1, 2), flux(nx + 1, ny + 1), weight(ny))
  cur = reshape([(mod(i * i, 101) / 101d0, i = 1, size(cur))], shape(cur))
  next = cur
  weight = cur(1:ny, 3, 1)
  !dir$ noinline
  call fields_and_sweeps(nx, ny, 3)
  !dir$ noinline
  weight(1) = greatest_change(cur, next, ny)
  do i = 1, 2
    table => cur(1:nx:i, 1:ny, 2)
    !dir$ noinline
    call scaled_columns(table, weight, size(table, 1), ny)
  end do
  write (*, '(4z17)') cur, next, flux
end program
