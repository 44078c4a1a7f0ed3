// Times one OpenBLAS routine on square operands. Usage: openblas ROUTINE SIZE
#include <cblas.h>
#include <string.h>

#include "../kernels/kernel.h"

void dgetrf_(int *rows, int *columns, double *a, int *stride, int *pivots, int *info);
void dpotrf_(char *triangle, int *n, double *a, int *stride, int *info);

static void call(const char *routine, int n, double *a, double *b, double *c, float *singles) {
  const enum CBLAS_ORDER rows = CblasRowMajor;
  const enum CBLAS_TRANSPOSE as_is = CblasNoTrans;
  int info;
  if (!strcmp(routine, "dgemm"))
    cblas_dgemm(rows, as_is, as_is, n, n, n, 1, a, n, b, n, 1, c, n);
  else if (!strcmp(routine, "sgemm"))
    cblas_sgemm(rows, as_is, as_is, n, n, n, 1, singles, n, singles + n * n, n, 1,
                singles + 2 * n * n, n);
  else if (!strcmp(routine, "dsyrk"))
    cblas_dsyrk(rows, CblasLower, CblasTrans, n, n, 1, a, n, 1, c, n);
  else if (!strcmp(routine, "dtrmm"))
    cblas_dtrmm(rows, CblasLeft, CblasUpper, as_is, CblasNonUnit, n, n, 1, a, n, b, n);
  else if (!strcmp(routine, "dtrsm"))
    cblas_dtrsm(rows, CblasLeft, CblasLower, as_is, CblasNonUnit, n, n, 1, a, n, b, n);
  else if (!strcmp(routine, "dtrsv"))
    cblas_dtrsv(rows, CblasLower, as_is, CblasNonUnit, n, a, n, b, 1);
  else if (!strcmp(routine, "dgemv"))
    cblas_dgemv(rows, as_is, n, n, 1, a, n, b, 1, 0, c, 1);
  else if (!strcmp(routine, "dgetrf"))
    dgetrf_(&n, &n, a, &n, (int *)b, &info);
  else if (!strcmp(routine, "dpotrf"))
    dpotrf_("L", &n, a, &n, &info);
  else
    fprintf(stderr, "unknown routine %s\n", routine), exit(2);
}

int main(int argc, char **argv) {
  int n = size_from(argc - 1, argv + 1);
  // A name that ends in `v` works on vectors, and one that starts with `s` on floats.
  size_t columns = argv[1][strlen(argv[1]) - 1] == 'v' ? 1 : n;
  double *a = definite_matrix(n), *b = matrix(n, columns), *c = matrix(n, columns);
  float *singles = RANDOM(float, argv[1][0] == 's' ? 3 * n * n : 1, 1);
  TIME(call(argv[1], n, a, b, c, singles), 0, 0);
}
