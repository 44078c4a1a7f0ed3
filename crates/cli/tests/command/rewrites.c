// One kernel for each rewrite of the normal form that changes the order of the work.
#include <stdio.h>
#include <stdlib.h>
#define KERNEL __attribute__((noinline)) void
#define FOR(i, first, end) for (int i = first; i < (end); i++)
#define MIN(a, b) ((a) < (b) ? (a) : (b))

// Each pivot changes its own row and column.
KERNEL pivots(int n, unsigned *d) {
  FOR(k, 0, n) FOR(i, 0, n) FOR(j, 0, n) d[i * n + j] += (d[i * n + k] ^ d[k * n + j]) >> 3;
}

KERNEL tiled(int n, double *c, double *a) {
  for (int I = 0; I < n; I += 16) for (int K = 0; K < n; K += 8)
    FOR(i, I, MIN(I + 16, n)) FOR(k, K, MIN(K + 8, n)) FOR(j, 0, n)
      c[i * n + j] += a[i * n + k] * a[k * n + j];
}

KERNEL shortest(int n, double *c, double *a) {
  FOR(i, 0, n) FOR(j, 0, n) FOR(k, 0, n)
    if (a[i * n + k] + a[k * n + j] < c[i * n + j]) c[i * n + j] = a[i * n + k] + a[k * n + j];
}

KERNEL pairs(int n, double *force, double *x) {
  FOR(i, 0, n) FOR(j, i + 1, n) {
    double pull = 1 / (3 + x[i] - x[j]) / (2 + x[i] * x[j]);
    force[i] += pull, force[j] -= pull;
  }
}

KERNEL folding(int n, int *t) {
  for (int i = n - 2; i >= 0; i--) FOR(j, i + 1, n) {
    t[i * n + j] = MIN(t[i * n + j], t[i * n + j - 1] + 3);
    FOR(k, i + 1, j) t[i * n + j] = MIN(t[i * n + j], t[i * n + k] + t[(k + 1) * n + j]);
  }
}

static void show(const void *data, size_t bytes) {
  unsigned long hash = 0;
  for (size_t i = 0; i < bytes; i++) hash = hash * 1099511628211u + ((const char *)data)[i];
  printf("%lx\n", hash);
}

int main(int argc, char **argv) {
  int n = atoi(argv[1]), *t = malloc(4 * n * n);
  double *a = malloc(8 * n * n), *c = malloc(8 * n * n);
  FOR(i, 0, n * n) a[i] = rand() / 3e9, c[i] = rand() / 3e9, t[i] = rand() % 999;
  shortest(n, c, a), show(c, 8 * n * n);
  tiled(n, c, a), show(c, 8 * n * n);
  pairs(n, c, a), show(c, 8 * n);
  folding(n, t), show(t, 4 * n * n);
  pivots(n, (unsigned *)t), show(t, 4 * n * n);
}
