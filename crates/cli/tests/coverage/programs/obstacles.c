// One nest for each reason to reject one.
#include "harness.h"

#define EACH(i) for (int i = 0; i < n; i++)

KERNEL void count(void) { J[0]++; }
__attribute__((convergent)) int getpid(void);

KERNEL void opaque_call(int n, double *a) {
  EACH(i) // rejected: whose effects are unknown
    EACH(j) a[i * n + j] += 1, count();
}

KERNEL void convergent_call(int n, double *a) {
  EACH(i) // rejected: which is convergent
    EACH(j) a[i * n + j] += 1, getpid();
}

KERNEL void ordered_access(int n, volatile double *a) {
  EACH(i) // rejected: volatile or atomic
    EACH(j) a[i * n + j] += 1;
}

KERNEL void extended_precision(int n, double *y, const double *a) {
  EACH(i) { // rejected: does not model
    long double sum = 0;
    EACH(j) sum += a[j * n + i];
    y[i] = sum;
  }
}

KERNEL void jump_into_loop(int n, double *a) {
  EACH(i) { // rejected: its jumps do not form nested loops
    EACH(k) a[k] += 1;
    int j = 0;
    if (a[i] > 1.5) goto middle;
    for (; j < n; j++) {
      a[i * n + j] /= 3;
    middle:
      a[j] *= 0.5;
    }
  }
}

KERNEL void search(int n, int *found, const double *a) {
  int last = 0;
  EACH(i) // rejected: data decides when a loop ends
    for (int j = 0; j < n && a[last * n + j] < 0.9; j++) found[i] += j, last = j;
}

KERNEL void check_of_data(int n, double *a) {
  EACH(i) // rejected: data decides whether a check fails
    EACH(j) {
      if (a[j * n + i] < 0) abort();
      a[j * n + i] += 1;
    }
}

KERNEL void sparse_rows(int n, double *y, const double *a, const int *start) {
  EACH(i) // rejected: data decides when a loop ends
    for (int j = start[i]; j < start[i + 1]; j++) y[i] += a[j];
}

KERNEL void squared_bound(int n, double *a) {
  EACH(i) // rejected: bound is not affine
    for (int j = 0; j < i * i; j++) a[j] += 1;
}

KERNEL void three_levels(int n, double ***a) {
  EACH(i) // rejected: base pointer
    EACH(j) // fast
      EACH(k) a[i][j][k] += 1;
}

KERNEL void conditional_base(int n, double **out, const double *a) {
  EACH(i) // rejected: read only under a condition
    EACH(j) if (a[i * n + j] > 0.5) (*out)[j] += 1;
}

KERNEL void scatter(int n, int *counts, const int *key) {
  EACH(i) // rejected: data selects the elements
    EACH(j) counts[key[i * n + j]]++;
}

KERNEL void mixed_elements(int n, double *a) {
  EACH(i) // rejected: elements or rows of different sizes
    EACH(j) a[j] += 1, ((uint8_t *)a)[8 * j + 1] ^= i;
}

KERNEL void overlapping_rows(int n, double *a) {
  double last = 0;
  EACH(i) // rejected: overlap each other
    for (int j = 0; j < 2 * n; j++) last = a[i * n + j] += last / 4;
}

KERNEL void always_fails(int n, double *a) {
  double last = 0;
  EACH(i) // rejected: could never all hold
    EACH(j) {
      if (i + j > n - 2) abort();
      last = a[j * n + i] += last / 4;
    }
}

#define SEVEN(x) x x x x x x x

KERNEL void too_large(int n, double *a, const double *b) {
  EACH(i) // rejected: more than 48 stores
    EACH(j) { SEVEN(SEVEN(a[j] += b[i];)) }
}

int main(void) {
  double *row = C, *rows[8], **planes[8];
  for (int i = 0; i < 8; i++) rows[i] = A + 8 * i, planes[i] = rows;
  fill();
  RUN(opaque_call(N, A));
  RUN(convergent_call(N, A));
  RUN(ordered_access(N, A));
  RUN(extended_precision(N, C, A));
  RUN(jump_into_loop(N, A));
  RUN(search(N, J, A));
  RUN(check_of_data(N, A));
  RUN(sparse_rows(N, C, A, J));
  RUN(squared_bound(N, A));
  RUN(three_levels(K / 3, planes));
  RUN(conditional_base(N, &row, A));
  RUN(scatter(N, J, L));
  RUN(mixed_elements(N, A));
  RUN(overlapping_rows(N, A));
  RUN(too_large(N, A, B));
}
