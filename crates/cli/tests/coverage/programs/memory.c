// Where arrays and their sizes live.
#include "harness.h"
#include <assert.h>
#include <complex.h>
#include <string.h>

typedef struct { int rows, cols; double *data; } Matrix;
typedef struct { int w, h; uint8_t *pixels; } Image;
typedef struct { float x, y, z; } Point;
typedef struct { int n; double u[40][40], v[40][40]; } Grids;

static double *at(const Matrix *m, int i, int j) {
  assert(i >= 0 && i < m->rows && j >= 0 && j < m->cols);
  return &m->data[i * m->cols + j];
}

KERNEL void struct_fields(Matrix *c, const Matrix *a, const Matrix *b) {
  for (int i = 0; i < c->rows; i++) // fast
    for (int j = 0; j < c->cols; j++)
      for (int k = 0; k < a->cols; k++) *at(c, i, j) += *at(a, i, k) * *at(b, k, j);
}

KERNEL void byte_stores(Image *out, const Image *in) {
  for (int y = 1; y < in->h - 1; y++) // fast
    for (int x = 1; x < in->w - 1; x++) {
      int sum = 0;
      for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) sum += in->pixels[(y + dy) * in->w + x + dx];
      out->pixels[y * out->w + x] = sum / 9;
    }
}

KERNEL void inline_arrays(Grids *g, int steps) {
  for (int t = 0; t < steps; t++) { // fast
    for (int i = 1; i < g->n - 1; i++)
      for (int j = 1; j < g->n - 1; j++) g->v[i][j] = 0.5 * (g->u[i - 1][j] + g->u[i][j + 1]);
    for (int i = 1; i < g->n - 1; i++)
      for (int j = 1; j < g->n - 1; j++) g->u[i][j] = 0.5 * (g->v[i + 1][j] + g->v[i][j - 1]);
  }
}

KERNEL void row_tables(int n, double **c, double **a, double **b) {
  for (int i = 0; i < n; i++) // fast
    for (int j = 0; j < n; j++) {
      c[i][j] = 0;
      for (int k = 0; k < n; k++) c[i][j] += a[i][k] * b[k][j];
    }
}

KERNEL void rows_under_a_test(int n, double **c, double **a, double **b) {
  for (int i = 0; i < n; i++) // rejected: read only under a condition
    for (int k = 0; k < n; k++)
      if (a[i][k] > 0.25)
        for (int j = 0; j < n; j++) c[i][j] += a[i][k] * b[k][j];
}

KERNEL void integer_rows(int n, int **d) {
  for (int k = 0; k < n; k++) // fast
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++)
        if (d[i][k] + d[k][j] < d[i][j]) d[i][j] = d[i][k] + d[k][j];
}

KERNEL void swapped_tables(int n, int steps, double **u, double **v) {
  for (int t = 0; t < steps; t++) { // fast
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) v[i][j] = 0.5 * (u[i - 1][j] + u[i + 1][j]);
    double **old = u;
    u = v, v = old;
  }
}

KERNEL void swapped_buffers(int n, int steps, float *u, float *v) {
  for (int t = 0; t < steps; t++) { // fast
    for (int i = 1; i < n - 1; i++) v[i] = 0.5f * (u[i - 1] + u[i + 1]);
    float *old = u;
    u = v, v = old;
  }
}

KERNEL void three_buffers(int n, int steps, float *old, float *now, float *next) {
  for (int t = 0; t < steps; t++) { // fast
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        next[i * n + j] = 0.5f * (now[(i - 1) * n + j] + now[i * n + j + 1]) - old[i * n + j];
    float *spare = old;
    old = now, now = next, next = spare;
  }
}

typedef struct { size_t n; double **old, **now, **next; } Wave;

KERNEL void rotated_fields(Wave *w, int steps) {
  for (int t = 0; t < steps; t++) { // fast
    for (size_t i = 1; i + 1 < w->n; i++)
      for (size_t j = 1; j + 1 < w->n; j++)
        w->next[i][j] = 0.5 * (w->now[i - 1][j] + w->now[i][j + 1]) - w->old[i][j];
    double **spare = w->old;
    w->old = w->now, w->now = w->next, w->next = spare;
  }
}

KERNEL void rows_in_branches(int n, int **d, const uint8_t *a) {
  for (int i = 1; i < n; i++) // fast
    for (int j = 1; j < n; j++)
      if (a[i] % 4 == a[j] % 3) d[i][j] = d[i - 1][j - 1] + 1;
      else d[i][j] = d[i - 1][j] > d[i][j - 1] ? d[i - 1][j] : d[i][j - 1];
}

KERNEL void buffer_by_parity(int n, int steps, double u[2][n][n]) {
  for (int t = 0; t < steps; t++) // fast
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        u[(t + 1) % 2][i][j] = 0.5 * (u[t % 2][i - 1][j] + u[t % 2][i][j + 1]);
}

KERNEL void copy_back(int n, int steps, double *u, double *v) {
  for (int t = 0; t < steps; t++) { // fast
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) v[i * n + j] = 0.5 * (u[(i - 1) * n + j] + u[i * n + j + 1]);
    memcpy(u, v, sizeof *u * n * n);
  }
}

KERNEL void cleared_rows(int n, double *restrict c, const double *a, const double *b) {
  for (int i = 0; i < n; i++) { // fast
    memset(c + i * n, 0, n * sizeof *c);
    for (int k = 0; k < n; k++)
      for (int j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * n + j];
  }
}

KERNEL void local_row(int n, double *c, const double *a) {
  for (int i = 0; i < n; i++) { // fast
    double row[64] = {0};
    for (int k = 0; k < n; k++)
      for (int j = 0; j < n; j++) row[j] += c[i * n + k] * a[k * n + j];
    for (int j = 0; j < n; j++) c[i * n + j] = row[j];
  }
}

KERNEL void allocated_row(int n, double *c, const double *a) {
  for (int i = 0; i < n; i++) { // fast
    double *row = calloc(n, sizeof *row);
    if (!row) abort();
    for (int k = 0; k < n; k++)
      for (int j = 0; j < n; j++) row[j] += c[i * n + k] * a[k * n + j];
    memcpy(c + i * n, row, n * sizeof *row);
    free(row);
  }
}

static Point minus(Point a, Point b) { return (Point){a.x - b.x, a.y - b.y, a.z - b.z}; }

KERNEL void structures(int n, Point *force, const Point *p) {
  for (int i = 0; i < n; i++) { // fast
    Point sum = {0, 0, 0};
    for (int j = 0; j < n; j++) {
      Point d = minus(p[j], p[i]);
      float weight = 1 / (d.x * d.x + d.y * d.y + d.z * d.z + 1);
      sum.x += weight * d.x, sum.y += weight * d.y, sum.z += weight * d.z;
    }
    force[i] = sum;
  }
}

KERNEL void structure_copies(int n, Point *out, const Point *in) {
  for (int i = 0; i < n; i++) // fast
    for (int j = 0; j < n; j++) out[j * n + i] = in[i * n + j];
}

KERNEL void complex_doubles(int n, double complex *c, const double complex *a) {
  for (int i = 0; i < n; i++) // fast
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * conj(a[j * n + k]);
}

KERNEL void complex_floats(int n, float complex *y, const float complex *x, const float complex *h) {
  for (int i = 0; i < n; i++) { // fast
    float complex sum = 0;
    for (int k = 0; k < n; k++) sum += x[i + k] * h[k];
    y[i] = sum;
  }
}

KERNEL void gather(int n, double *restrict y, const double *restrict table, const int *restrict index) {
  for (int i = 0; i < n; i++) // fast
    for (int j = 0; j < n; j++) y[j] += table[index[i] * n + j];
}

KERNEL void byte_table(int n, float *y, const float *table, const uint8_t *code) {
  for (int i = 0; i < n; i++) // fast
    for (int j = 0; j < n; j++) y[i] += table[code[j * n + i]];
}

int main(void) {
  double *a[40], *b[40], *c[40];
  int *d[40];
  for (int i = 0; i < 40; i++)
    a[i] = A + i * 80, b[i] = A + i * 80 + 40, c[i] = C + i * 7 % 40 * 40, d[i] = J + i * 40;
  fill();
  RUN(struct_fields(&(Matrix){N, M, C}, &(Matrix){N, K, A}, &(Matrix){K, M, B}));
  RUN(byte_stores(&(Image){N, M, U}, &(Image){N, M, V}));
  static Grids grids;
  grids.n = N, memcpy(grids.u, A, sizeof grids.u);
  RUN((inline_arrays(&grids, K), memcpy(A, grids.u, sizeof grids.u)));
  RUN(row_tables(N, c, a, b));
  RUN(rows_under_a_test(N, c, a, b));
  RUN(integer_rows(N, d));
  RUN(swapped_tables(N, K, a, b));
  RUN(swapped_buffers(N, K, F, G));
  RUN(three_buffers(N, K, F, G, H));
  Wave wave = {N, a, b, c};
  RUN((rotated_fields(&wave, K), wave.now[0][0] = 7));
  RUN(rows_in_branches(N, d, U));
  RUN(buffer_by_parity(N, K, (void *)A));
  RUN(copy_back(N, K, A, B));
  RUN(cleared_rows(N, C, A, B));
  RUN(local_row(N, C, A));
  RUN(allocated_row(N, C, A));
  RUN(structures(N, (Point *)F, (Point *)G));
  RUN(structure_copies(N, (Point *)F, (Point *)G));
  RUN(complex_doubles(N, (void *)C, (void *)A));
  RUN(complex_floats(N, (void *)F, (void *)G, (void *)H));
  RUN(gather(N, C, A, L));
  RUN(byte_table(N, F, G, U));
}
