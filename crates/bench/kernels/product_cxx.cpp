// C += A B through a matrix class.
// family: products
// size: 800
// openblas: dgemm
#include <vector>

#include "kernel.h"

class Matrix {
public:
  explicit Matrix(size_t side) : side(side), cells(side * side) {
    for (double &cell : cells) cell = uniform();
  }
  size_t size() const { return side; }
  double &operator()(size_t row, size_t column) { return cells[row * side + column]; }
  double operator()(size_t row, size_t column) const { return cells[row * side + column]; }

private:
  size_t side;
  std::vector<double> cells;
};

KERNEL void multiply(const Matrix &a, const Matrix &b, Matrix &c) {
  for (size_t i = 0; i < c.size(); i++)
    for (size_t j = 0; j < c.size(); j++)
      for (size_t k = 0; k < a.size(); k++) c(i, j) += a(i, k) * b(k, j);
}

int main(int argc, char **argv) {
  int n = size_from(argc, argv);
  Matrix a(n), b(n), c(n);
  TIME(multiply(a, b, c), 2.0 * n * n * n, 32.0 * n * n);
  print_hash(&c(0, 0), sizeof(double) * n * n);
}
