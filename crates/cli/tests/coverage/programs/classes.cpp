// Containers, classes and algorithms of C++.
#include "harness.h"
#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

using Row = std::vector<double>;
using Table = std::vector<Row>;

template <class T> class Matrix {
  size_t rows_, cols_;
  std::vector<T> cells_;

public:
  Matrix(size_t rows, size_t cols, const T *from) : rows_(rows), cols_(cols), cells_(from, from + rows * cols) {}
  size_t rows() const { return rows_; }
  size_t cols() const { return cols_; }
  T &operator()(size_t i, size_t j) {
    if (i >= rows_ || j >= cols_) throw std::out_of_range("Matrix");
    return cells_[i * cols_ + j];
  }
  T *operator[](size_t i) { return &cells_[i * cols_]; }
  void store(T *to) const { std::copy(cells_.begin(), cells_.end(), to); }
};

KERNEL void checked_class(Matrix<double> &c, Matrix<double> &a, Matrix<double> &b) {
  for (size_t i = 0; i < c.rows(); i++) // fast
    for (size_t j = 0; j < c.cols(); j++)
      for (size_t k = 0; k < a.cols(); k++) c(i, j) += a(i, k) * b(k, j);
}

KERNEL Table returned_table(const Table &a, const Table &b) {
  Table c(a.size(), Row(b[0].size()));
  for (size_t i = 0; i < a.size(); i++) // fast
    for (size_t j = 0; j < b[0].size(); j++)
      for (size_t k = 0; k < b.size(); k++) c[i][j] += a[i][k] * b[k][j];
  return c;
}

KERNEL void checked_table(Table &c, const Table &a) {
  for (size_t i = 0; i < c.size(); i++) // fast
    for (size_t j = 0; j < c[i].size(); j++)
      for (size_t k = 0; k < a.size(); k++) c.at(i).at(j) += a.at(k).at(i) * a.at(k).at(j);
}

KERNEL void range_for(Row &sums, const Table &a) {
  for (const Row &row : a) { // fast
    size_t j = 0;
    for (double x : row) sums[j++] += x * x;
  }
}

KERNEL void algorithms(Row &y, const Row &a, const Row &x) {
  auto row = a.begin();
  for (double &out : y) { // fast
    out = std::inner_product(x.begin(), x.end(), row, 0.0);
    row += x.size();
  }
}

KERNEL void swapped_vectors(Row &u, Row &v, int n, int steps) {
  for (int t = 0; t < steps; t++) { // fast
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) v[i * n + j] = 0.5 * (u[(i - 1) * n + j] + u[i * n + j + 1]);
    std::swap(u, v);
  }
}

KERNEL void swapped_classes(Matrix<float> &u, Matrix<float> &v, int steps) {
  for (int t = 0; t < steps; t++) { // fast
    for (size_t i = 1; i + 1 < u.rows(); i++)
      for (size_t j = 1; j + 1 < u.cols(); j++) v[i][j] = 0.5f * (u[i - 1][j] + u[i][j + 1]);
    std::swap(u, v);
  }
}

struct Grid {
  int nx, ny;
  double spacing;
  Row cells;
};

KERNEL void swapped_grids(Grid &u, Grid &v, int steps) {
  for (int t = 0; t < steps; t++) { // fast
    for (int i = 1; i < u.ny - 1; i++)
      for (int j = 1; j < u.nx - 1; j++)
        v.cells[i * v.nx + j] = u.spacing * (u.cells[(i - 1) * u.nx + j] + u.cells[i * u.nx + j + 1]);
    std::swap(u, v);
  }
}

KERNEL void swapped_tables(Table &u, Table &v, int steps) {
  for (int t = 0; t < steps; t++) { // fast
    for (size_t i = 1; i + 1 < u.size(); i++)
      for (size_t j = 1; j + 1 < u[i].size(); j++) v[i][j] = 0.5 * (u[i - 1][j] + u[i][j + 1]);
    u.swap(v);
  }
}

struct Wave {
  int n;
  double speed;
  std::unique_ptr<double[]> u, v;

  KERNEL void run(int steps) {
    for (int t = 0; t < steps; t++) { // fast
      for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++) v[i * n + j] = speed * (u[(i + 1) * n + j] + u[i * n + j - 1]);
      u.swap(v);
    }
  }
};

template <class L, class R> struct Product {
  L &left;
  R &right;
  double operator()(size_t i, size_t j) const {
    double sum = 0;
    for (size_t k = 0; k < left.cols(); k++) sum += left[i][k] * right[k][j];
    return sum;
  }
};

template <class E> KERNEL void assign(Matrix<double> &c, const E &expression) {
  for (size_t i = 0; i < c.rows(); i++) // fast
    for (size_t j = 0; j < c.cols(); j++) c[i][j] = expression(i, j);
}

KERNEL void alignment(std::vector<std::vector<int>> &h, const std::string &a, const std::string &b) {
  for (size_t i = 1; i <= a.size(); i++) // fast
    for (size_t j = 1; j <= b.size(); j++)
      h[i][j] = std::max({0, h[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 2 : -1), h[i - 1][j] - 1, h[i][j - 1] - 1});
}

KERNEL void vector_in_the_loop(int n, double *c, const double *a) {
  for (int i = 0; i < n; i++) { // fast
    Row row(n);
    for (int k = 0; k < n; k++)
      for (int j = 0; j < n; j++) row[j] += c[i * n + k] * a[k * n + j];
    for (int j = 0; j < n; j++) c[i * n + j] = row[j];
  }
}

KERNEL void standard_min(Matrix<float> &d) {
  for (size_t k = 0; k < d.rows(); k++) // fast
    for (size_t i = 0; i < d.rows(); i++)
      for (size_t j = 0; j < d.rows(); j++) d[i][j] = std::min(d[i][j], d[i][k] + d[k][j]);
}

KERNEL void standard_clamp(int h, int w, float *out, const float *in) {
  for (int y = 0; y < h; y++) // fast
    for (int x = 0; x < w; x++)
      for (int k = -h / 8; k <= h / 8; k++)
        out[y * w + x] = std::max(out[y * w + x], std::clamp(in[std::clamp(y + k, 0, h - 1) * w + x], 0.1f, 0.9f));
}

KERNEL void complex_floats(int n, std::complex<float> *c, const std::complex<float> *a) {
  for (int i = 0; i < n; i++) // fast
    for (int j = 0; j < n; j++) {
      std::complex<float> sum = 0;
      for (int k = 0; k < n; k++) sum += a[i * n + k] * std::conj(a[j * n + k]);
      c[i * n + j] = sum;
    }
}

KERNEL void small_arrays(std::vector<std::array<double, 3>> &f, const std::vector<std::array<double, 3>> &p) {
  for (size_t i = 0; i < p.size(); i++) // fast
    for (size_t j = i + 1; j < p.size(); j++)
      for (int d = 0; d < 3; d++) {
        double pull = p[j][d] - p[i][d];
        f[i][d] += pull, f[j][d] -= pull;
      }
}

static Table table(size_t rows, size_t cols, const double *from) {
  Table all;
  for (size_t i = 0; i < rows; i++) all.emplace_back(from + i * cols, from + (i + 1) * cols);
  return all;
}

template <class Rows, class T> static void store(const Rows &rows, T *to) {
  for (const auto &row : rows) to = std::copy(row.begin(), row.end(), to);
}

int main() {
  fill();
  Matrix<double> a(N, K, A), b(K, M, B), c(N, M, C);
  Matrix<float> f(N, N, F), g(N, N, G);
  Table square = table(M, M, C), pair = table(2, N * N, A);
  Row sums(M);
  Wave wave{N, 0.4, std::make_unique<double[]>(N * N), std::make_unique<double[]>(N * N)};
  std::copy(A, A + N * N, wave.u.get());
  std::vector<std::vector<int>> scores(N + 1, std::vector<int>(M + 1));
  std::vector<std::array<double, 3>> forces(N), places((std::array<double, 3> *)A, (std::array<double, 3> *)A + N);

  RUN((checked_class(c, a, b), c.store(C)));
  RUN(store(returned_table(table(N, K, A), table(K, M, B)), C));
  RUN((checked_table(square, table(K, M, A)), store(square, C)));
  RUN((range_for(sums, square), store(Table{sums}, C)));
  RUN((algorithms(sums, pair[0], Row(B, B + N)), store(Table{sums}, C)));
  RUN((swapped_vectors(pair[0], pair[1], N, K), store(pair, C)));
  RUN((swapped_classes(f, g, K), f.store(F)));
  Grid grids[] = {{N, M, 0.5, Row(A, A + N * M)}, {N, M, 0.5, Row(B, B + N * M)}};
  RUN((swapped_grids(grids[0], grids[1], K), store(Table{grids[0].cells, grids[1].cells}, C)));
  Table other = table(M, M, B);
  RUN((swapped_tables(square, other, K), store(square, C)));
  RUN((wave.run(K), std::copy(&wave.u[0], &wave.u[N * N - 1], C)));
  RUN((assign(c, Product<Matrix<double>, Matrix<double>>{a, b}), c.store(C)));
  RUN((alignment(scores, std::string(L, L + N), std::string(L + N, L + N + M)), store(scores, J)));
  RUN((standard_min(g), g.store(G)));
  RUN(vector_in_the_loop(N, C, A));
  RUN(standard_clamp(N, M, F, G));
  RUN(complex_floats(N, (std::complex<float> *)F, (std::complex<float> *)G));
  RUN((small_arrays(forces, places), store(forces, C)));
}
