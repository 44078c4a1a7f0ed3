// Calls the kernel that the argument names on many sizes, placements and kinds of data, and prints
// a digest of all that each call leaves behind.

// Only the kernels are worth the time of the optimizer.
#pragma clang optimize off

enum Placement { AGAINST_END, AGAINST_START, CLOSE_TOGETHER };
enum { ARENA = 1 << 20 };

static uint32_t state;
static uint32_t next(void) { return (state = state * 1664525u + 1013904223u) >> 8; }

static uint64_t digest;
static void absorb(T value) {
  uint64_t bits = 1;
  // The payload of a NaN is left open.
  if (value == value) memcpy(&bits, &value, sizeof value);
  digest = (digest ^ bits) * 1099511628211u + (digest >> 32);
}

// Memory between two pages that fault.
static char *arena(void) {
  char *all = mmap(0, ARENA + 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(all + 4096, ARENA, PROT_READ | PROT_WRITE);
  return all + 4096;
}

static void call(const struct Kernel *kernel, int n, int m, enum Placement placement, int zeros) {
  static char *arenas[ARRAYS + 1];
  long first[ARRAYS], end[ARRAYS];
  T *arrays[ARRAYS];
  state = n * 131 + m * 7 + placement + zeros;
  kernel->extents(n, m, first, end);
  for (int a = 0; a <= ARRAYS; a++) arenas[a] = arenas[a] ? arenas[a] : arena();
  for (int a = 0; a < ARRAYS; a++) {
    T *start = (T *)arenas[a];
    if (placement == AGAINST_END) start = (T *)(arenas[a] + ARENA) - (end[a] - first[a]);
    arrays[a] = start - first[a];
    if (placement == CLOSE_TOGETHER && a > 0 && next() % 3 == 0) {
      static const int distances[] = {0, 1, 2, 3, 4, 7, 8, 15, 16, 17, 31, 33, 200};
      arrays[a] = arrays[next() % a] + (next() % 2 ? 1 : -1) * distances[next() % 13];
    } else if (placement == CLOSE_TOGETHER) {
      arrays[a] += 4096;
    }
    for (long e = first[a]; e < end[a]; e++)
      arrays[a][e] = (int)(next() % 100) < zeros ? 0 : RANDOM_ELEMENT;
  }
  int *table = (int *)(arenas[ARRAYS] + ARENA) - 2 * n;
  for (int e = 0; e < 2 * n; e++) table[e] = next() % 4 ? next() % n : e / 2;
  struct Record record = {n, m, arrays[0], arrays[1], 1, 2};
  T results[RESULTS] = {0};
  memset(shared_row, 0, sizeof shared_row), shared_value = 0;
  errno = digest = 0;
  feclearexcept(FE_ALL_EXCEPT);
  kernel->run(n, m, arrays[0], arrays[1], arrays[2], arrays[3], arrays[4], table, &record, results);
  int error = errno, raised = fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  // A group that gives up, because an index leads into another array, has computed on stale data.
  if (placement == CLOSE_TOGETHER) raised = 0;
  for (int a = 0; a < ARRAYS; a++)
    for (long e = first[a]; e < end[a]; e++) absorb(arrays[a][e]);
  for (int e = 0; e < RESULTS; e++) absorb(results[e]);
  for (int e = 0; e < LONGEST_ROW; e++) absorb(shared_row[e]);
  absorb(record.total), absorb(record.best), absorb(shared_value);
  printf("n %d, m %d, placement %d, zeros %d: %016llx, errno %d, raised %d\n", n, m, placement,
         zeros, (unsigned long long)digest, error, raised);
}

int main(int count, char **words) {
  static const int sizes[][2] = {{1, 1},  {2, 3},  {7, 2},  {8, 5},  {9, 1},    {16, 4},
                                 {17, 9}, {31, 2}, {64, 7}, {67, 3}, {150, 11}, {601, 5}};
  const struct Kernel *kernel = &kernels[atoi(words[1])];
  for (int s = 0; s < 12; s++)
    for (int placement = 0; placement <= (kernel->may_overlap ? 2 : 1); placement++)
      // Each share of zeros also gives other distances, and one in the guard's way takes many tries.
      for (int zeros = 0; zeros < 100; zeros += placement == CLOSE_TOGETHER && s < 11 ? 2 : 45)
        call(kernel, sizes[s][0], sizes[s][1], placement, zeros);
}
