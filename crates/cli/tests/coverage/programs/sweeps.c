// The hot loops of applications: blocked by hand, over fields, and with edges.
#include "harness.h"

KERNEL void constant_accumulators(int rows, int in, int out, float *y, const float *x,
                                  const float *w) {
  const int group = 4;
  for (int r = 0; r < rows; r += group) // fast
    for (int o = 0; o < out; o++) {
      float sum[group];
      for (int g = 0; g < group; g++) sum[g] = 0;
      for (int i = 0; i < in; i++)
        for (int g = 0; g < group; g++) sum[g] += x[(r + g) * in + i] * w[o * in + i];
      for (int g = 0; g < group; g++) y[(r + g) * out + o] = sum[g];
    }
}

KERNEL void row_on_the_stack(int n, int m, double *a, const double *b) {
  for (int i = 0; i < n; i++) { // fast
    double row[m];
    for (int j = 0; j < m; j++) row[j] = a[i * m + j] * b[j];
    for (int j = 0; j < m; j++) a[i * m + j] = row[m - 1 - j];
  }
}

KERNEL void optional_bias(int n, int m, float *w, float *bias, const float *x) {
  for (int o = 0; o < n; o++) // fast
    for (int p = 0; p < m; p++) {
      if (bias) bias[o] += x[p * n + o];
      for (int i = 0; i < n; i++) w[o * n + i] += x[p * n + i] * x[p * n + o];
    }
}

KERNEL void clamped_flat_index(int nx, int ny, int nz, float *u, float *next) {
  for (int t = 0; t < nz; t++) { // fast
    for (int z = 0; z < nz; z++)
      for (int y = 0; y < ny; y++)
        for (int x = 0; x < nx; x++) {
          int at = x + y * nx + z * nx * ny;
          int left = x == 0 ? at : at - 1, right = x == nx - 1 ? at : at + 1;
          int back = y == ny - 1 ? at : at + nx, down = z == 0 ? at : at - nx * ny;
          next[at] = (u[left] + u[right] + u[back] + u[down]) / 4;
        }
    float *spare = u;
    u = next, next = spare;
  }
}

KERNEL void wrapped_flat_index(int nx, int ny, const double *u, double *next) {
  for (int y = 0; y < ny; y++) // fast
    for (int x = 0; x < nx; x++) {
      int at = y * nx + x;
      int left = x == 0 ? at + nx - 1 : at - 1, up = y == ny - 1 ? x : at + nx;
      next[at] = u[left] - u[up];
    }
}

KERNEL void three_fields(int n, int m, double (*r)[m][3], const double (*u)[m][3]) {
  for (int i = 1; i < n; i++) // fast
    for (int j = 1; j < m; j++)
      for (int f = 0; f < 3; f++) r[i][j][f] -= u[i - 1][j][f] * u[i][j - 1][f];
}

int main(void) {
  fill();
  RUN(constant_accumulators(N - 1, M, K, F, G, H));
  RUN(three_fields(N, M, (void *)A, (void *)B));
  RUN(row_on_the_stack(N, M, A, B));
  RUN(optional_bias(N, M, F, G, H));
  RUN(optional_bias(N, M, F, K ? NULL : G, H));
  for (int nx = 2; nx <= N; nx += nx < 3 ? 1 : 17) {
    RUN(clamped_flat_index(nx, K, M / 9, F, G));
    RUN(wrapped_flat_index(nx, K, A, B));
  }
}
