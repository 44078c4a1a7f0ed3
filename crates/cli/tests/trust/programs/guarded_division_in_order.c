// The division feeds a running value, so it runs lane by lane. It must stay behind its test.
#include <fenv.h>
#include <math.h>
#include <stdio.h>

__attribute__((noinline)) static void keep(float *place, float value) { *place = value / 3; }

__attribute__((noinline)) float relax(int n, const float *x, const float *y, const float *z,
                                      float *restrict out) {
  float level = 1;
  for (int i = 0; i < n; i++) {
    level = level / 2 + x[i] / (1 + fabsf(y[i]));
    float step = z[i];
    if (step != 0) step = level / step, keep(&out[i], x[i]);
    level -= step / (1 + fabsf(level));
  }
  return level;
}

int main(void) {
  static float x[200], y[201], z[200], out[200];
  for (int i = 0; i < 200; i++) x[i] = i % 7 + 1, y[i + 1] = i % 5 + 1, z[i] = i % 3;
  feclearexcept(FE_ALL_EXCEPT);
  float level = relax(200, x, y, z, out);
  printf("%a %a %d\n", level, out[199], fetestexcept(FE_DIVBYZERO | FE_INVALID));
}
