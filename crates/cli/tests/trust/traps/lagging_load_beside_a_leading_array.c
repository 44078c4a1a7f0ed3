// `a[i + 1]` is loaded for the next iteration, so `lead` may not be taken to be `a` itself.
#include <stdio.h>

__attribute__((noinline)) static void turn(unsigned *x, unsigned *y) {
  unsigned first = *x;
  *x -= *y, *y = first + *y / 2;
}

__attribute__((noinline)) void sweep(int n, unsigned *a, const unsigned *lead) {
  for (int i = 0; i < n; i++) {
    unsigned x = a[i + 1] * a[i], y = lead[i];
    turn(&x, &y);
    a[i] = x * y + a[i];
  }
}

int main(void) {
  static unsigned data[500];
  for (int distance = -20; distance <= 250; distance += distance < 20 ? 1 : 115) {
    unsigned sum = 0;
    for (int i = 0; i < 500; i++) data[i] = i * i + 3;
    sweep(200, data + 20, data + 20 + distance);
    for (int i = 0; i < 500; i++) sum = sum * 31 + data[i];
    printf("%u\n", sum);
  }
}
