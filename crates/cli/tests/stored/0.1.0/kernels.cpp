#include <cstdio>
#include <vector>

struct Matrix {
  long rows, columns;
  std::vector<double> data;
  Matrix(long rows, long columns) : rows(rows), columns(columns), data(rows * columns) {}
  double &operator()(long i, long j) { return data[i * columns + j]; }
};

__attribute__((noinline)) void multiply(Matrix &c, Matrix &a, Matrix &b) {
  for (long i = 0; i < c.rows; i++)
    for (long j = 0; j < c.columns; j++)
      for (long k = 0; k < a.columns; k++) c(i, j) += a(i, k) * b(k, j);
}

template <class T> __attribute__((noinline)) void flip(long n, long m, T *to, const T *from) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < m; j++) to[j * n + i] = from[i * m + j];
}

int main(int count, char **) {
  long n = 30 + count;
  Matrix a(n, n + 2), b(n + 2, n + 5), c(n, n + 5), flipped(n + 5, n);
  long next = 0;
  for (double &each : a.data) each = next++ % 7;
  for (double &each : b.data) each = next++ % 5;
  multiply(c, a, b);
  flip(c.rows, c.columns, flipped.data.data(), c.data.data());
  double sum = 0;
  for (double each : flipped.data) sum += each * (next++ % 11);
  std::printf("%a\n", sum);
}
