// Buffers with fixed contents, and a digest of them after each kernel.
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define KERNEL __attribute__((noinline))
#define RUN(call) (call, digest(#call))

enum { CELLS = 1 << 15 };
static double A[CELLS], B[CELLS], C[CELLS];
static float F[CELLS], G[CELLS], H[CELLS];
static int __attribute__((aligned(8))) L[CELLS], J[CELLS];
static uint8_t U[CELLS], V[CELLS];
static volatile int N = 37, M = 29, K = 19;

static void fill(void) {
  uint32_t state = 1;
  for (int i = 0; i < CELLS; i++) {
    double *wide[] = {A, B, C};
    float *narrow[] = {F, G, H};
    for (int which = 0; which < 3; which++) {
      state = state * 1664525u + 1013904223u;
      narrow[which][i] = (float)(wide[which][i] = (state >> 8) / 16777259.0);
    }
    L[i] = (state >> 9) % 16, J[i] = (state >> 15) % 100;
    U[i] = state >> 24, V[i] = state >> 16;
  }
  errno = 0;
}

static uint64_t mix(uint64_t hash, const void *bytes, size_t size) {
  for (size_t i = 0; i < size; i++) hash = (hash ^ ((const uint8_t *)bytes)[i]) * 1099511628211u;
  return hash;
}

static void digest(const char *call) {
  int error = errno;
  uint64_t hash = mix(mix(mix(0, A, sizeof A), B, sizeof B), C, sizeof C);
  hash = mix(mix(mix(hash, F, sizeof F), G, sizeof G), H, sizeof H);
  hash = mix(mix(mix(mix(hash, L, sizeof L), J, sizeof J), U, sizeof U), V, sizeof V);
  printf("%s: %016llx, errno %d\n", call, (unsigned long long)hash, error);
  fill();
}
