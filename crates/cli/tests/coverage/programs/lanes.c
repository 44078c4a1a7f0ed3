// Loops that no plan reorders, but whose iterations run side by side in vector lanes.
#include <math.h>

#include "harness.h"

#define EACH(i) for (int i = 0; i < n; i++)

static double work[64];

KERNEL static void eliminate(int m, const double *row, double *factors) {
  factors[0] = row[0] + 1;
  for (int j = 1; j < m; j++) factors[j] = row[j] / (2 + factors[j - 1]);
}

KERNEL void lines_with_helpers(int n, int m, double *x, const double *a) {
  EACH(i) { // lanes: with the functions that they call, each with its own scratch arrays
    eliminate(m, a + i * m, work);
    for (int j = m - 2; j >= 0; j--) x[i * m + j] -= work[j] * x[i * m + j + 1];
  }
  x[n * m] = work[m - 1];
}

KERNEL static double carry(int m, double term) {
  double before = work[m - 1];
  for (int j = 0; j < m; j++) work[j] = term + j;
  return before;
}

KERNEL void escape_times(int n, int *times, const double *a) {
  EACH(i) { // lanes: in vector lanes
    int time = 0;
    for (double z = 0; z < 2 && time < 50; time++) z = z * z + a[i];
    times[i] = time;
  }
}

struct Holder { double *cells; };

KERNEL static double halve(double x, double limit) {
  while (x > limit) x *= 0.5;
  return x;
}

// The load of `cells` leaves the loop, and the clean-up after that must not merge the lanes' results.
KERNEL void results_of_uneven_loops(int n, struct Holder *out, const double *a) {
  EACH(i) { // lanes: in vector lanes
    double x = halve(100 * a[i], 1);
    if (a[i] > 0.1) out->cells[i] = x;
    out->cells[n + i] = x;
  }
}

KERNEL void scatter_add(int n, double *restrict force, const double *restrict x, const int *restrict node) {
  EACH(i) { // lanes: with shared updates in their order
    double left = x[node[2 * i]], right = x[node[2 * i + 1]], pull = (left - right) / (1 + left);
    for (int step = 0; step < node[i] % 3; step++) pull *= pull;
    force[node[2 * i]] += pull, force[node[2 * i + 1]] -= pull;
  }
}

KERNEL static void pressure(double density, double *p) { *p = pow(density - 0.1, 1.4); }

KERNEL void calls_that_fail(int n, double *p, const double *a) {
  EACH(i) pressure(a[i], p + i); // lanes: calling math functions one by one
}

KERNEL static void height(float x, float *to) { *to = x > 0.9f ? NAN : floorf(8 * x); }

KERNEL void first_of_the_lowest(int n, int *found, const float *f) {
  float lowest = INFINITY;
  int at = -1;
  EACH(i) { // lanes: looking for a new minimum or maximum together
    float own;
    height(f[i], &own);
    if (own < lowest) lowest = own, at = i;
  }
  *found = at;
}

KERNEL void counts_steps(int n, int *total, const double *a) {
  int count = 0;
  EACH(i) // lanes: in vector lanes
    for (double x = a[i]; x < 9; x = 2 * x + 0.1) count += x > 1;
  *total = count;
}

KERNEL static double damped(double x) { return x / (1 + x * x); }

KERNEL void stops_early(int n, double *restrict y, const double *restrict a) {
  EACH(i) { // lanes: in vector lanes
    if (a[i] > 0.99) break;
    y[i] = damped(a[i]);
  }
}

KERNEL void overlaps_at_run_time(int n, double *y, const double *a) {
  EACH(i) y[i] = damped(a[i]); // original
}

KERNEL void scratch_carries_values(int n, int m, double *y, const double *a) {
  EACH(i) y[i] = carry(m, a[i]); // never fast
}

KERNEL static int steps(int k) { return k < 2 ? 1 : steps(k - 1) + steps(k - 2); }

KERNEL void recursion(int n, int *out, const int *k) {
  EACH(i) out[i] = steps(k[i]); // rejected: whose effects are unknown
}

KERNEL void draws_numbers(int n, double *y, const double *a) {
  EACH(i) y[i] = a[i] < 0.5 ? damped(a[i]) : rand(); // rejected: whose effects are unknown
}

// Eight steps of a generator have a factor that no integer holds.
KERNEL void large_factors(int n, double *y) {
#define NEXT(x) ((x) * 6364136223846793005u + 1)
  EACH(i)
    EACH(j) y[i * n + j] = NEXT(NEXT(NEXT(NEXT(NEXT(NEXT(NEXT(NEXT((uint64_t)i + j)))))))) >> 40;
}

int columns;

// `pow` may set `errno`, so LLVM loads `columns` again after it.
KERNEL void size_in_a_global(int n, double *y, const double *a) {
  EACH(i) y[columns + i] = pow(halve(a[2 * columns + i], 0.1), 1.4); // lanes: in vector lanes
}

KERNEL void size_that_starts_otherwise(int n, int first, double *y, const double *a) {
  EACH(i) y[i] = pow(halve(a[first + i], 0.1), 1.4), first = columns; // never fast
}

int main(void) {
  fill();
  columns = N;
  RUN(size_in_a_global(N * M, C, A));
  RUN(size_that_starts_otherwise(N * M, M, C, A));
  RUN(lines_with_helpers(N, M, C, A));
  RUN(escape_times(N * M, J, A));
  RUN(results_of_uneven_loops(N * M, &(struct Holder){C}, A));
  RUN(scatter_add(N * M, C, A, L));
  RUN(calls_that_fail(N * M, C, A));
  RUN(first_of_the_lowest(N * M, J, F));
  RUN(counts_steps(N, J, A));
  RUN(stops_early(N * M, C, A));
  RUN(overlaps_at_run_time(N * M, A + 1, A));
  RUN(scratch_carries_values(N, M, C, A));
  RUN(recursion(N, J, L));
  RUN(draws_numbers(N, C, A));
  RUN(large_factors(N, C));
}
