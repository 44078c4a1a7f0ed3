// R[a,b,c,d] += S[a,e,c,f] T[f,b,e,d].
// family: contractions
// size: 28
#include "kernel.h"

KERNEL void contract(int n, double s[n][n][n][n], double t[n][n][n][n], double r[n][n][n][n]) {
  for (int a = 0; a < n; a++)
    for (int b = 0; b < n; b++)
      for (int c = 0; c < n; c++)
        for (int d = 0; d < n; d++)
          for (int e = 0; e < n; e++)
            for (int f = 0; f < n; f++)
              r[a][b][c][d] += s[a][e][c][f] * t[f][b][e][d];
}

int main(int argc, char **argv) {
  int n = size_from(argc, argv);
  size_t side = (size_t)n * n;
  void *s = matrix(side, side), *t = matrix(side, side), *r = matrix(side, side);
  TIME(contract(n, s, t, r), 2.0 * side * side * side, 32.0 * side * side);
  print_hash(r, sizeof(double) * side * side);
}
