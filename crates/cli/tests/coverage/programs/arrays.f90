! Descriptors, derived types and array syntax of Fortran.
module kernels
  implicit none
  type field
    integer :: n
    real(8), allocatable :: u(:, :), v(:, :)
  end type field
  real(8), allocatable :: p(:, :), q(:, :)
  integer :: order
contains
  subroutine explicit_shape(m, n, k, alpha, a, lda, b, ldb, c, ldc)
    integer :: m, n, k, lda, ldb, ldc, i, j, l
    real(8) :: alpha, a(lda, *), b(ldb, *), c(ldc, *), temp
    do j = 1, n ! fast
      do l = 1, k
        if (b(l, j) /= 0) then
          temp = alpha * b(l, j)
          do i = 1, m
            c(i, j) = c(i, j) + temp * a(i, l)
          end do
        end if
      end do
    end do
  end subroutine

  subroutine assumed_shape(c, a)
    real(8) :: c(:, :), a(:, :)
    integer :: i, j
    do j = 1, size(c, 2) ! fast
      do i = 1, j
        c(i, j) = dot_product(a(:, i), a(:, j))
      end do
    end do
  end subroutine

  subroutine sections(c, a)
    real(8) :: c(:, :), a(:, :)
    integer :: i, j
    do i = 1, size(c, 1) ! fast
      do j = 1, size(c, 2)
        c(i, j) = sum((a(i, :) - a(j, :))**2)
      end do
    end do
  end subroutine

  subroutine column_updates(n, a)
    integer :: n, j, k
    real(8) :: a(n, n)
    do k = 1, n - 1 ! fast
      a(k+1:n, k) = a(k+1:n, k) * 0.125d0
      do j = k + 1, n
        a(k+1:n, j) = a(k+1:n, j) - a(k+1:n, k) * 0.1d0
      end do
    end do
  end subroutine

  subroutine array_syntax(n, steps, u, v)
    integer :: n, steps, t
    real(8) :: u(n, n), v(n, n)
    do t = 1, steps ! fast
      v(2:n-1, 2:n-1) = 0.25d0 * (u(1:n-2, 2:n-1) + u(3:n, 2:n-1) + u(2:n-1, 1:n-2) + u(2:n-1, 3:n))
      u(2:n-1, 2:n-1) = v(2:n-1, 2:n-1)
    end do
  end subroutine

  subroutine whole_copy(n, steps, u, v)
    integer :: n, steps, t, i, j
    real(8) :: u(0:n-1, 0:n-1), v(0:n-1, 0:n-1)
    do t = 1, steps ! fast
      do concurrent (j = 1:n-2, i = 1:n-2)
        v(i, j) = 0.5d0 * (u(i - 1, j) + u(i, j + 1))
      end do
      u = v
    end do
  end subroutine

  subroutine derived_type(f, steps)
    type(field) :: f
    integer :: steps, t, i, j
    do t = 1, steps ! fast
      do j = 2, f%n - 1
        do i = 2, f%n - 1
          f%v(i, j) = 0.5d0 * (f%u(i - 1, j) + f%u(i, j + 1))
        end do
      end do
      f%u(:, :) = f%v(:, :)
    end do
  end subroutine

  subroutine allocatable_copy(u, v, steps)
    real(8), allocatable :: u(:, :), v(:, :)
    integer :: steps, t, i, j
    do t = 1, steps ! fast
      do j = 2, size(u, 2) - 1
        do i = 2, size(u, 1) - 1
          v(i, j) = 0.5d0 * (u(i - 1, j) + u(i, j + 1))
        end do
      end do
      u = v
    end do
  end subroutine

  subroutine reallocates(u, v, steps)
    real(8), allocatable :: u(:, :), v(:, :)
    integer :: steps, t
    do t = 1, steps ! original
      v(2, 2) = v(2, 2) + u(1, 1)
      u = v
    end do
  end subroutine

  subroutine temporary(n, steps, u)
    integer :: n, steps, t
    real(8) :: u(n, n)
    do t = 1, steps ! fast
      u(2:n-1, 2:n-1) = 0.5d0 * (u(1:n-2, 2:n-1) + u(2:n-1, 3:n))
    end do
  end subroutine

  subroutine module_arrays()
    integer :: i, j, k
    do i = 1, order ! fast
      do j = 1, order
        do k = order, 1, -1
          p(i, j) = min(p(i, j), q(i, k) + q(k, j))
        end do
      end do
    end do
  end subroutine

  subroutine periodic(n, u, v)
    integer :: n, i, j
    real(8) :: u(n, n), v(n, n)
    do j = 1, n ! fast
      do i = 1, n
        v(i, j) = u(modulo(i - 2, n) + 1, j) + u(i, mod(j, n) + 1) + u(max(i - 1, 1), min(j + 1, n))
      end do
    end do
  end subroutine

  subroutine complex_product(n, c, a)
    integer :: n, i, j, k
    complex(8) :: c(n, n), a(n, n)
    do j = 1, n ! fast
      do i = 1, n
        do k = 1, n
          c(i, j) = c(i, j) + conjg(a(k, i)) * a(k, j)
        end do
      end do
    end do
  end subroutine

  subroutine pair_forces(n, x, f)
    integer :: n, i, j
    real(8) :: x(3, n), f(3, n), d(3), r
    do i = 1, n ! fast
      f(:, i) = 0
      do j = 1, n
        if (j == i) cycle
        d = x(:, j) - x(:, i)
        r = sqrt(sum(d * d))
        f(:, i) = f(:, i) + d / r**3 * exp(-r)
      end do
    end do
  end subroutine
end module

program main
  use kernels
  implicit none
  integer, volatile :: sizes(2) = [37, 19]
  integer :: n, m
  real(8), allocatable :: a(:, :), b(:, :), c(:, :)
  complex(8), allocatable :: y(:, :), z(:, :)
  type(field) :: f
  n = sizes(1)
  m = sizes(2)
  allocate (a(n, n), b(n, n), c(n, n))
  call digest()
  call explicit_shape(m, m, n, 1.5d0, a, n, b, n, c, n); call digest()
  call assumed_shape(c, a); call digest()
  call sections(c(1:n:2, 1:m), a); call digest()
  call column_updates(n, c); call digest()
  call array_syntax(n, m, c, a); call digest()
  call whole_copy(n, m, c, a); call digest()
  f = field(n, a, b)
  call derived_type(f, m); c = f%u; call digest()
  call allocatable_copy(c, a, m); call digest()
  p = a(1:m, :)
  !dir$ noinline
  call reallocates(p, b, m)
  c = p; call digest()
  call temporary(n, m, c); call digest()
  p = a; q = b; order = n
  call module_arrays(); c = p; call digest()
  call periodic(n, a, c); call digest()
  y = cmplx(a, b, 8); z = cmplx(b, c, 8)
  call complex_product(n, y, z); c = real(y) + aimag(y); call digest()
  call pair_forces(n, a, c); call digest()
contains
  subroutine digest()
    integer, save :: calls = 0
    integer :: i
    if (calls > 0) print '(i2, 1x, z16)', calls, iparity(transfer(c, 0_8, n * n))
    calls = calls + 1
    a = reshape([(mod(i * 7919, 1009) / 1009d0, i = 1, n * n)], [n, n])
    b = 1 - transpose(a) * a
    c = a * b
  end subroutine
end program
