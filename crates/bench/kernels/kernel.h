// What the C and C++ kernels share: inputs, the clock and the hash.
//
// A kernel takes a size, prints a hash of its results, and prints to standard error its
// `seconds:`, the `flops:` that its mathematics needs and the `bytes:` that must cross the
// memory bus at least once.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define KERNEL __attribute__((noinline))

static inline int size_from(int argc, char **argv) {
  int size = argc == 2 ? atoi(argv[1]) : 0;
  if (size <= 0) {
    fprintf(stderr, "usage: %s SIZE\n", argv[0]);
    exit(2);
  }
  return size;
}

// In [0, 1), with a full mantissa, so that a change in the order of a sum shows.
static inline double uniform(void) {
  static uint64_t state = 1;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (double)(state >> 11) * 0x1p-53;
}

// An array of `count` values of `type`, drawn from [0, scale).
#define RANDOM(type, count, scale)                                                                 \
  ({                                                                                               \
    size_t count_ = (count);                                                                       \
    type *values_ = (type *)malloc(count_ * sizeof(type));                                         \
    if (!values_) perror("malloc"), exit(1);                                                       \
    for (size_t at_ = 0; at_ < count_; at_++) values_[at_] = (type)(uniform() * (scale));          \
    values_;                                                                                       \
  })

static inline double *matrix(size_t rows, size_t columns) {
  return RANDOM(double, rows * columns, 1);
}

// Symmetric with a dominant diagonal, so it is positive definite and needs no pivots.
static inline double *definite_matrix(size_t n) {
  double *a = matrix(n, n);
  for (size_t i = 0; i < n; i++) {
    for (size_t j = 0; j < i; j++) a[j * n + i] = a[i * n + j];
    a[i * n + i] += n;
  }
  return a;
}

static inline double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

#define TIME(call, flops, bytes)                                                                   \
  do {                                                                                             \
    double start_ = now();                                                                         \
    call;                                                                                          \
    fprintf(stderr, "seconds: %.6f\nflops: %g\nbytes: %g\n", now() - start_, (double)(flops),      \
            (double)(bytes));                                                                      \
  } while (0)

static inline void print_hash(const void *data, size_t bytes) {
  uint64_t hash = 14695981039346656037u;
  for (size_t at = 0; at < bytes; at++) hash = (hash ^ ((const uint8_t *)data)[at]) * 1099511628211u;
  printf("%016llx\n", (unsigned long long)hash);
}
