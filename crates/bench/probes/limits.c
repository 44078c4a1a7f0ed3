// Measures the machine's limits on OMP_NUM_THREADS threads: multiply-adds on doubles in
// registers, and reading and updating an array far larger than the caches.
#include <omp.h>

#include "../kernels/kernel.h"

#if defined(__AVX512F__)
enum { LANES = 8 };
#elif defined(__AVX__)
enum { LANES = 4 };
#else
enum { LANES = 2 };
#endif
enum { CHAINS = 12, ROUNDS = 10000000, STREAMS = 8, VECTORS = (512 << 20) / (8 * LANES) };
typedef double Vector __attribute__((vector_size(8 * LANES), aligned(8)));

static volatile double sink;
static Vector *memory;

static void keep(const Vector *vectors, int count) {
  for (int at = 0; at < count; at++)
    for (int lane = 0; lane < LANES; lane++) sink = vectors[at][lane];
}

// Each probe returns the flops or bytes that it got through.
static double multiply_add(void) {
#pragma omp parallel
  {
    Vector chains[CHAINS], factor = memory[CHAINS];
    for (int chain = 0; chain < CHAINS; chain++) chains[chain] = memory[chain];
    for (int round = 0; round < ROUNDS; round++)
      for (int chain = 0; chain < CHAINS; chain++) chains[chain] = chains[chain] * factor + factor;
    keep(chains, CHAINS);
  }
  return 2.0 * LANES * CHAINS * ROUNDS * omp_get_max_threads();
}

static double read_streams(void) {
#pragma omp parallel
  {
    Vector sums[STREAMS] = {0};
    // The odd distance keeps the streams out of each other's cache sets.
    const long length = VECTORS / STREAMS - 37;
#pragma omp for
    for (long at = 0; at < length; at++)
      for (int stream = 0; stream < STREAMS; stream++) sums[stream] += memory[stream * length + at];
    keep(sums, STREAMS);
  }
  return 1.0 * VECTORS * sizeof(Vector);
}

static double update(void) {
#pragma omp parallel for
  for (long at = 0; at < VECTORS; at++) memory[at] *= 0.999;
  return 2.0 * VECTORS * sizeof(Vector);
}

static double best_rate(double (*probe)(void)) {
  double best = 0;
  for (int attempt = 0; attempt < 7; attempt++) {
    double start = now(), amount = probe();
    best = __builtin_fmax(best, amount / (now() - start));
  }
  return best;
}

int main(void) {
  memory = (Vector *)matrix(VECTORS, LANES);
  fprintf(stderr, "flops: %g\n", best_rate(multiply_add));
  fprintf(stderr, "read: %g\nupdate: %g\n", best_rate(read_streams), best_rate(update));
}
