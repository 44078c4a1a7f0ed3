// Watches what a matrix product allocates. Usage: heap ROWS SIZE GRANTED, where all requests
// after the first GRANTED fail. Link with --wrap for each of the three functions.
#include <stdio.h>
#include <stdlib.h>

void *__real_malloc(size_t bytes);
void *__real_aligned_alloc(size_t alignment, size_t bytes);
void __real_free(void *memory);

static volatile long watching, granted;
static _Atomic long requests, refused, bytes_asked, live;

static int grant(size_t bytes) {
  if (!watching) return 1;
  if (requests++ >= granted) return refused++, 0;
  bytes_asked += bytes;
  return ++live;
}

void *__wrap_malloc(size_t bytes) { return grant(bytes) ? __real_malloc(bytes) : 0; }

void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
  return grant(bytes) ? __real_aligned_alloc(alignment, bytes) : 0;
}

void __wrap_free(void *memory) {
  if (watching && memory) live--;
  __real_free(memory);
}

__attribute__((noinline)) void multiply(long rows, long n, const double *a, const double *b, double *c) {
  for (long i = 0; i < rows; i++)
    for (long k = 0; k < n; k++)
      for (long j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}

int main(int argc, char **argv) {
  long rows = atol(argv[1]), n = atol(argv[2]), cells = (2 * rows + n) * n;
  double *a = malloc(cells * sizeof *a), *b = a + rows * n, *c = b + n * n, sum = 0;
  unsigned state = 1;
  for (long at = 0; at < cells; at++) a[at] = (state = state * 1664525 + 1013904223) / 5e9;
  granted = atol(argv[3]);
  watching = 1;
  multiply(rows, n, a, b, c);
  watching = 0;
  for (long at = 0; at < rows * n; at++) sum = 0.999 * sum + c[at];
  printf("%a\n", sum);
  fprintf(stderr, "requests %ld\nrefused %ld\nbytes %ld\nleaked %ld\n", requests, refused, bytes_asked, live);
}
