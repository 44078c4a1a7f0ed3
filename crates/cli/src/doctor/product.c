#ifdef CALL_LIBOMP
int omp_get_max_threads(void);
#endif

__attribute__((noinline)) void product(long n, double *c, const double *a, const double *b) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++)
      for (long k = 0; k < n; k++)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}

double a[64 * 64], b[64 * 64], c[64 * 64];
volatile long size = 64;

int main(void) {
#ifdef CALL_LIBOMP
  if (omp_get_max_threads() < 1) return 1;
#endif
  a[1] = 2, b[size] = 3;
  product(size, c, a, b);
  return c[0] != 6;
}
