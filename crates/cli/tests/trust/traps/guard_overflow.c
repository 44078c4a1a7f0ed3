// Strides so large that the last index wraps back into the array, while earlier ones leave it.
#include <stdio.h>

enum { SIDE = 33 };
static double from[SIDE * SIDE], to[SIDE * SIDE];
static volatile unsigned long strides[] = {SIDE, 1ul << 59, (1ul << 59) + 1, 1ul << 61, -1ul};

__attribute__((noinline)) static long gather(unsigned long n, unsigned long stride, unsigned long length) {
  for (unsigned long j = 0; j < n; j++)
    for (unsigned long i = 0; i < n; i++) {
      if (i * stride + j >= length) return i * 100 + j;
      to[i * n + j] += from[i * stride + j];
    }
  return -1;
}

int main(void) {
  for (int at = 0; at < SIDE * SIDE; at++) from[at] = at;
  for (int run = 0; run < 5; run++) {
    long stop = gather(strides[0], strides[run], strides[0] * SIDE);
    double sum = 0;
    for (int at = 0; at < SIDE * SIDE; at++) sum = 0.999 * sum + to[at];
    printf("%ld %a\n", stop, sum);
  }
}
