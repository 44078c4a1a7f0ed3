// Runs each function along many paths, and prints a hash of all that it could see.
#include <stdio.h>

extern int a, b, flag;
extern void (*const functions[])(int *p, int *r);

static unsigned hash, path, choices_left;
static int other;

void record(int value) { hash = hash * 31 + value; }
void observe(void) { record(a), record(b), record(flag), record(other), a++; }

// Successor 0 leads forward, so every run ends.
int choose(void) {
  path = path * 1664525 + 1013904223;
  return choices_left ? (choices_left--, (path >> 20) % 3) : 0;
}

static void run(void (*function)(int *, int *), unsigned seed, int *r) {
  path = seed, choices_left = 40;
  a = 1, b = 2, flag = 3, other = 4;
  function(seed % 2 ? &a : &other, r);
  observe(), record(*r);
}

int main(void) {
  static const int read_only = -1000000;
  for (int index = 0; functions[index]; index++) {
    hash = 0;
    for (unsigned seed = 0; seed < 40; seed++) {
      int r = read_only;
      run(functions[index], seed, &r);
      if (r == read_only) run(functions[index], seed, (int *)&read_only);
    }
    printf("%x\n", hash);
  }
}
