// A convolution layer with square filters, on planes of floats.
// family: contractions
// size: 112
// precision: single
#include "kernel.h"

KERNEL void convolve(int planes, int n, int taps, const float *in, const float *filters, float *out) {
  int side = n + taps - 1;
  for (int to = 0; to < planes; to++)
    for (int y = 0; y < n; y++)
      for (int x = 0; x < n; x++) {
        float sum = 0;
        for (int from = 0; from < planes; from++)
          for (int dy = 0; dy < taps; dy++)
            for (int dx = 0; dx < taps; dx++)
              sum += in[(from * side + y + dy) * side + x + dx] *
                     filters[((to * planes + from) * taps + dy) * taps + dx];
        out[(to * n + y) * n + x] = sum;
      }
}

int main(int argc, char **argv) {
  int n = size_from(argc, argv);
  int planes = 64, taps = 3, side = n + taps - 1;
  float *in = RANDOM(float, planes * side * side, 1), *out = RANDOM(float, planes * n * n, 1);
  float *filters = RANDOM(float, planes * planes * taps * taps, 1);
  TIME(convolve(planes, n, taps, in, filters, out), 2.0 * planes * planes * taps * taps * n * n,
       8.0 * planes * n * n);
  print_hash(out, sizeof *out * planes * n * n);
}
