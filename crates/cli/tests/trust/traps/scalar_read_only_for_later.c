// Only the last iteration's `seen` is used, and it is what the iteration before has left in `state`.
#include <stdio.h>

volatile int length = 193;
int state, *volatile place = &state;

__attribute__((noinline)) static void triple(int *to, int x) { *to = x * 3; }

__attribute__((noinline)) int walk(int n, const int *from, int *to, int *slot) {
  int seen = 0;
  for (int i = 0; i < n; i++) {
    seen = *slot ^ i;
    *slot = from[i] + 1;
    triple(&to[i], from[i]);
  }
  return seen;
}

int main(void) {
  static int from[200], to[200];
  for (int i = 0; i < 200; i++) from[i] = i * i;
  int seen = walk(length, from, to, place);
  printf("%d %d %d\n", seen, to[100], *place);
}
