// A value for the next iteration is loaded after a store through another name for the same array.
#include <stdio.h>

enum { N = 300 };

__attribute__((noinline)) static float halve(float x) { return x / 2; }

__attribute__((noinline)) float steps(int n, float *a, float *b, const int *to) {
  float sum = 0, last = 1;
  for (int i = 0; i < n; i++) {
    float old = a[i];
    a[to[i]] = halve(old) + i;
    float now = b[i];
    b[i] = old;
    sum += now * now - last;
    last = now;
  }
  return sum;
}

int main(void) {
  static float a[N];
  static int to[N];
  float *volatile same = a;
  volatile int n = N;
  for (int i = 0; i < N; i++) a[i] = i % 7, to[i] = i;
  printf("%a\n", steps(n, a, same, to));
}
