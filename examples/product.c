// A matrix product as a textbook writes it. Prints a hash of every bit of the result.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void product(int n, double *c, const double *a, const double *b) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 1000;
  if (n < 1 || n > 40000) {
    fprintf(stderr, "usage: product [SIZE from 1 to 40000]\n");
    return 2;
  }
  size_t cells = (size_t)n * n;
  double *a = calloc(3 * cells, sizeof *a);
  if (!a) {
    perror("product");
    return 1;
  }
  double *b = a + cells, *c = b + cells;
  for (size_t i = 0; i < 2 * cells; i++)
    a[i] = 1.0 / (1 + i % 97);

  product(n, c, a, b);

  uint64_t hash = 0;
  for (size_t i = 0; i < cells; i++) {
    uint64_t bits;
    memcpy(&bits, &c[i], sizeof bits);
    hash = (hash ^ (hash >> 29) ^ bits) * 1099511628211u;
  }
  printf("%016llx\n", (unsigned long long)hash);
  free(a);
}
