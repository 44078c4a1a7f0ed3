// Each loop over `i` is parallel. The link makes its inner trip counts constants, and it innermost.
#include <stdio.h>
#define KERNEL __attribute__((noinline)) void
enum { N = 64 };
int pairs[N][2], quads[N][4], out[N];

// The load follows the store in the text.
KERNEL in_one_round(int n, int rounds, int which, int (*p)[2], int *restrict out) {
  for (int i = 0; i < n; i++)
    for (int r = 0; r < rounds; r++) {
      int x = p[i][0];
      p[i][which & 1] = x * x + r + 1;
      out[i] = p[i][1];
    }
}

// The load follows the store of the round before.
KERNEL across_rounds(int n, int rounds, int which, int (*p)[2], int *restrict out) {
  for (int i = 0; i < n; i++)
    for (int r = 0; r < rounds; r++) {
      int x = p[i][r & 1];
      out[i] += x;
      p[i][which & 1] = x * x + 1;
    }
}

// Two rounds of one store meet.
KERNEL store_meets_itself(int n, int rounds, int which, int (*p)[4], const int *restrict in) {
  for (int i = 0; i < n; i++)
    for (int r = 0; r < rounds; r++) p[i][(r == 1 ? which - 1 : r / 2) & 3] = in[i] * (r + 2);
}

static void print(const int *values, int count) {
  unsigned hash = 0;
  for (int i = 0; i < count; i++) hash = hash * 31 + values[i];
  printf("%u\n", hash);
}

int main(void) {
  volatile int n = N, which = 1;
  for (int i = 0; i < N; i++) pairs[i][0] = i;
  in_one_round(n, 1, which, pairs, out);
  print(out, N);
  for (int i = 0; i < N; i++) pairs[i][1] = 0;
  across_rounds(n, 2, which, pairs, out);
  print(out, N);
  store_meets_itself(n, 3, which, quads, out);
  print(*quads, 4 * N);
}
