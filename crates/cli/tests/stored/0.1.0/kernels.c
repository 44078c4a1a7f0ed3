#include <stdio.h>
#define KERNEL __attribute__((noinline)) void
enum { SIDE = 48 };

KERNEL scale(long n, double *b, const double *a) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) b[j * n + i] = 2 * a[j * n + i];
}

KERNEL product(int n, int m, int p, double *c, const double *a, const double *b) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      for (int k = 0; k < p; k++) c[i * m + j] += a[i * p + k] * b[k * m + j];
}

KERNEL dots(long n, double c[][SIDE], double a[][SIDE], double b[][SIDE]) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) {
      double sum = 0;
      for (long k = 0; k < n; k++) sum += a[i][k] * b[j][k];
      c[i][j] = sum;
    }
}

KERNEL ratio(long n, double c[n][n], double a[n][n], double b[n][n]) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) c[j][i] -= a[j][i] / b[i][j];
}

KERNEL relax(long steps, long n, double a[][SIDE], double b[][SIDE]) {
  for (long t = 0; t < steps; t++) {
    for (long i = 1; i < n - 1; i++)
      for (long j = 1; j < n - 1; j++)
        b[i][j] = 0.25 * (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]);
    for (long i = 1; i < n - 1; i++)
      for (long j = 1; j < n - 1; j++) a[i][j] = 0.5 * b[i][j];
  }
}

KERNEL lower(long n, double *c, const double *a) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j <= i; j++) c[i * n + j] += a[j * n + i];
}

KERNEL rows(long n, double **c, double **a) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) c[j][i] += a[j][i];
}

KERNEL clip(long n, double *c, const double *a) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++)
      if (a[j * n + i] > 3) c[j * n + i] = a[j * n + i];
}

KERNEL margins(long n, double *across, double *down, const double *a) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) {
      across[i] += a[i * n + j];
      down[j] += a[i * n + j];
    }
}

KERNEL lookup(long n, double *c, const double *table, const int *index) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) c[j * n + i] += table[index[j * n + i]];
}

KERNEL twice(long n, double *c, double *b, const double *a) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) b[j * n + i] += a[j * n + i];
  puts("between");
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) c[j * n + i] += b[i * n + j];
}

KERNEL bytes(int height, int width, unsigned char *to, const unsigned char *from) {
  for (int x = 0; x < width; x++)
    for (int y = 0; y < height; y++) to[y * width + x] = (to[y * width + x] + from[y * width + x]) / 2;
}

double x[SIDE][SIDE], y[SIDE][SIDE], z[SIDE][SIDE];
double *x_rows[SIDE], *z_rows[SIDE];
int positions[SIDE * SIDE];
unsigned char light[SIDE * SIDE], dark[SIDE * SIDE];

int main(int count, char **words) {
  long n = 36 + count;
  for (int i = 0; i < SIDE * SIDE; i++) {
    x[i / SIDE][i % SIDE] = i % 7 + 1, y[i / SIDE][i % SIDE] = i % 5 + 1;
    positions[i] = i * 5 % 64, light[i] = i, dark[i] = i * 3;
  }
  for (int i = 0; i < SIDE; i++) x_rows[i] = x[i], z_rows[i] = z[i];
  scale(n, *z, *x);
  product(n, n - 3, n - 5, *z, *x, *y);
  ratio(n, (void *)z, (void *)x, (void *)y);
  dots(n, y, x, z);
  relax(3, n, z, y);
  lower(n, *z, *x);
  rows(n, z_rows, x_rows);
  clip(n, *y, *x);
  margins(n, z[0], z[2], *y);
  lookup(n, *z, *x, positions);
  twice(n, *z, *y, *x);
  bytes(n, n - 2, light, dark);
  double sum = 0;
  for (int i = 0; i < SIDE * SIDE; i++) sum += (z[i / SIDE][i % SIDE] + light[i]) * (i % 11 + 1);
  printf("%a\n", sum);
}
