// The loop ends at a zero that it has itself stored further on, through a table.
#include <stdio.h>

enum { N = 400 };

__attribute__((noinline)) int mark(int n, long *a, const int *to, const double *x, double *y) {
  int i = 0;
  for (; i < n; i++) {
    if (a[i] == 0) break;
    y[i] = x[i] / (1 + x[i] * x[i]) / (2 + x[i]) / (3 + x[i]);
    a[to[i]] = i - 100;
  }
  return i;
}

int main(void) {
  static long a[N];
  static int to[N];
  static double x[N], y[N];
  volatile int n = N;
  for (int i = 0; i < N; i++) a[i] = 1, to[i] = (i + 50) % N, x[i] = i;
  int end = mark(n, a, to, x, y);
  printf("%d %a %a\n", end, y[149], y[151]);
}
