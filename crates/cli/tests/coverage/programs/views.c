// The loops of C libraries and of the code that Cython generates.
#include "harness.h"
#include <math.h>

typedef struct { char *data; long shape[2], strides[2]; } View;
typedef struct { char *data; long shape[3], strides[3]; } Volume;
#define AT(v, r, c) (*(double *)((v).data + (r) * (v).strides[0] + (c) * (v).strides[1]))

KERNEL void byte_strides(View c, View a, View b) {
  for (long i = 0; i < c.shape[0]; i++) // fast
    for (long j = 0; j < c.shape[1]; j++)
      for (long k = 0; k < a.shape[1]; k++) AT(c, i, j) += AT(a, i, k) * AT(b, k, j);
}

KERNEL void three_byte_strides(double *sums, const Volume *v) {
  for (long j = 0; j < v->shape[1]; j++) // fast
    for (long k = 0; k < v->shape[2]; k++) {
      double sum = 0;
      for (long i = 0; i < v->shape[0]; i++)
        sum += *(double *)(v->data + i * v->strides[0] + j * v->strides[1] + k * v->strides[2]);
      sums[j * v->shape[2] + k] = sum;
    }
}

KERNEL void report(int axis) { printf("out of bounds on axis %d\n", axis); }

// Python's indices count from the end if they are negative.
#define INDEX(position, v, axis)                                       \
  ({                                                                   \
    long at = position;                                                \
    if (at < 0) at += (v).shape[axis];                                 \
    if (at < 0 || at >= (v).shape[axis]) { report(axis); goto error; } \
    at;                                                                \
  })
#define CHECKED(v, r, c) AT(v, INDEX(r, v, 0), INDEX(c, v, 1))
#define CHECKED_PRODUCT                                                           \
  for (int j = 0; j < b.shape[1]; j++) {                                          \
    double sum = 0;                                                               \
    for (int k = 0; k < a.shape[1]; k++) sum += CHECKED(a, i, k) * CHECKED(b, k, j); \
    CHECKED(c, i, j) = sum;                                                       \
  }

KERNEL int goto_error(View c, View a, View b) {
  for (int i = 0; i < a.shape[0]; i++) // fast
    CHECKED_PRODUCT
  return 0;
error:
  return puts("failed");
}

KERNEL int error_is_reported(View c, View a, View b) {
  for (int i = 0; i < a.shape[0]; i++) // original
    CHECKED_PRODUCT
  return 0;
error:
  return puts("failed");
}

KERNEL int negative_indices(View c, View a) {
  for (int i = 0; i < c.shape[0]; i++) // fast
    for (int j = 0; j < c.shape[1]; j++) CHECKED(c, i, j) = CHECKED(a, i - 1, j) + CHECKED(a, i, j - 2);
  return 0;
error:
  return puts("failed");
}

KERNEL int returns_an_error(long n, long room, double *c, const double *a) {
  for (long i = 0; i < n; i++) { // fast
    if ((i + 1) * n > room) return -1;
    for (long j = 0; j < n; j++) c[i * n + j] += a[j * n + i];
  }
  return 0;
}

#define FLAT_TRANSPOSE c[at] = a[x * h + y] + x; if (++x == w) x = 0, y++;

KERNEL int carries_coordinates(int count, int w, int h, double *c, const double *a) {
  int x = 0, y = 0;
  for (int at = 0; at < count; at++) { // fast
    FLAT_TRANSPOSE
  }
  return 100 * y + x;
}

KERNEL int ends_within_a_row(int count, int w, int h, double *c, const double *a) {
  int x = 0, y = 0;
  for (int at = 0; at < count; at++) { // original
    FLAT_TRANSPOSE
  }
  return 100 * y + x;
}

KERNEL void three_digits(long l, long m, long n, double *c, const double *a, const double *b) {
  for (long at = 0, i = 0, j = 0, k = 0; at < l * m * n; at++) { // fast
    c[i * m + j] += a[i * n + k] * b[k * m + j];
    if (++k == n) {
      k = 0;
      if (++j == m) j = 0, i++;
    }
  }
}

KERNEL void divides_its_counter(int m, int n, int depth, double *c, const double *a, const double *b) {
  for (int at = 0; at < m * n; at++) { // fast
    int i = at / n, j = at % n;
    for (int k = 0; k < depth; k++) c[at] += a[i * depth + k] * b[k * n + j];
  }
}

KERNEL void divides_twice(long l, long m, long n, double *c, const double *a) {
  for (long at = 0; at < l * m * n; at++) // fast
    c[(at % n * m + at / n % m) * l + at / (n * m)] = a[at];
}

typedef struct { uint8_t red, green, blue; } Pixel;
static Pixel swapped(Pixel p) { return (Pixel){p.blue, p.green + 1, p.red}; }

KERNEL void pixels(int w, int h, Pixel *out, const Pixel *in) {
  for (int y = 0; y < h; y++) // fast
    for (int x = 0; x < w; x++) out[x * h + y] = swapped(in[y * w + x]);
}

static View view(double *data, long rows, long columns, long row, long column) {
  return (View){(char *)data, {rows, columns}, {8 * row, 8 * column}};
}

int main(void) {
  View a = view(A, N, K, K, 1), b = view(B, K, M, M + 1, 1), c = view(C, N, M, M, 1);
  fill();
  RUN(byte_strides(c, a, b));
  RUN(byte_strides(view(C, N, M, 1, N), a, view(B, K, M, 2 * M, 2)));
  RUN(three_byte_strides(C, &(Volume){(char *)A, {K, M, N}, {8 * M * N, 8 * N, 8}}));
  RUN(goto_error(c, a, b));
  RUN(error_is_reported(view(C, N - 1, M, M, 1), a, b));
  RUN(error_is_reported(view(C, N, M - 1, M, 1), a, b));
  RUN(error_is_reported(c, a, view(B, K - 1, M, M, 1)));
  RUN(negative_indices(c, view(A, N, M, M, 1)));
  RUN(J[0] = returns_an_error(N, N * N, C, A));
  RUN(J[0] = carries_coordinates(N * M, N, M, C, A));
  RUN(J[0] = ends_within_a_row(N * M - 1, N, M, C, A));
  RUN(three_digits(N, M, K, C, A, B));
  RUN(divides_its_counter(N, M, K, C, A, B));
  RUN(divides_twice(N, M, K, C, A));
  RUN(pixels(N, M, (Pixel *)U, (Pixel *)V));
}
