// Calls the same functions in two shared libraries on the same memory, and compares all that
// they leave. Usage: driver PLAIN.so HEDDLE.so RUNS errno|no-errno
//
// Each line of RUNS is one call, and lists the function's arrays after its sizes:
//
//   p7 sizes 9 8 7 2 origin 0 signed data at the end; f64 in 0 at 0 span 72 count 72 shape 9 8 0 0 step 1 rows none
//
// Arrays `in` one region share memory, `at` so many elements from each other. Each region touches
// an unmapped page at its start or its end. Consecutive runs of a function share a child process,
// which stops at the first difference. Everything goes to standard error, so that the lines of
// --count-runs fall between those of their function:
//
//   program NAME
//   failed LINE REASON
//   compared COUNT
#include <dlfcn.h>
#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_ARRAYS = 64, FENCE_BYTES = 1 << 20, PAGE_BYTES = 4096, SECONDS_A_CALL = 60 };

// What a function gets for each array.
struct View {
  char *data;
  long count, length[4], step;
  struct Row { char *data; long count; } *rows;
  char **row_pointers;
};
typedef long Function(const long *sizes, const struct View *views);

struct Region {
  char element[16];
  long first, end, element_bytes;
  // The mapping without its fences, and the place in it of element `first`.
  char *pages, *data, *expected;
  size_t page_bytes;
};

struct Run {
  long sizes[5];
  char data[16], edge[16];
  struct View views[MOST_ARRAYS];
  struct Region regions[MOST_ARRAYS];
};

struct Outcome { long result; int error, faulted; };

static int *current_line, compares_errno;
static sigjmp_buf leave;
static struct Outcome outcome;
static uint64_t random_state;

// A failed check in a C function ends here.
_Noreturn void check_failed(long line, long index) {
  outcome.result = line << 40 ^ index;
  siglongjmp(leave, 1);
}

static void on_fault(int number) {
  outcome.faulted = number;
  siglongjmp(leave, 1);
}

static _Noreturn void give_up(const char *what) {
  fprintf(stderr, "driver: %s\n", what);
  _exit(2);
}

static uint64_t next_random(void) {
  random_state = random_state * 6364136223846793005u + 1442695040888963407u;
  return random_state ^ random_state >> 29;
}

static int is(const char *word, const char *other) { return !strcmp(word, other); }

static double random_real(char kind) {
  static const double special[] = {0.0, -0.0, -0.0, 1e-310, 1e-40, 1e300, __builtin_inf(), -__builtin_inf(), __builtin_nan("")};
  double unit = (next_random() >> 11) * 0x1p-53;
  uint64_t dice = next_random() >> 40;
  switch (kind) {
  case 'w': return (int)(unit * 16) - 8;
  case 'p': return unit;
  case 'z': return dice % 3 ? (dice & 8 ? 0.0 : -0.0) : 2 * unit - 1;
  case '!': return dice % 64 ? 2 * unit - 1 : special[dice / 64 % 9];
  default: return 2 * unit - 1;
  }
}

// The bytes of each floating-point number in a region, or zero for integers.
static int real_bytes(const struct Region *region) {
  return is(region->element, "f32") ? 4 : is(region->element, "f64") || is(region->element, "complex") ? 8 : 0;
}

static void fill(struct Run *run) {
  char kind = is(run->data, "sparse") ? 'z' : is(run->data, "special") ? '!' : run->data[0];
  random_state = run->sizes[0];
  for (struct Region *region = run->regions; region < run->regions + MOST_ARRAYS; region++) {
    int real = real_bytes(region), width = real ? real : region->element_bytes;
    for (size_t at = 0; at < region->page_bytes; at += width) {
      double number = random_real(kind);
      float single = number;
      uint64_t integer = kind == 'p' || kind == 'w' ? number * 100 + 800 : number == 0 ? 0 : next_random();
      memcpy(region->pages + at, real == 8 ? (void *)&number : real ? (void *)&single : &integer, width);
    }
  }
}

static void map(struct Region *region, const char *edge) {
  size_t bytes = (region->end - region->first) * region->element_bytes;
  region->page_bytes = (bytes + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
  char *start = mmap(0, region->page_bytes + 2 * FENCE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  region->pages = start + FENCE_BYTES;
  if (start == MAP_FAILED || mprotect(region->pages, region->page_bytes, PROT_READ | PROT_WRITE))
    give_up("cannot map a region");
  region->data = region->pages + (is(edge, "end") ? region->page_bytes - bytes : 0);
  region->expected = malloc(region->page_bytes);
}

static void make_rows(struct View *view, const char *order, long element_bytes) {
  long count = view->length[0];
  struct Row *rows = view->rows = calloc(count + 1, sizeof *rows);
  view->row_pointers = calloc(count + 1, sizeof(char *));
  for (long row = 0; row < count; row++) {
    long place = is(order, "reversed") ? count - 1 - row : row;
    rows[row] = (struct Row){view->data + place * view->length[1] * element_bytes, view->count};
    long other = is(order, "shuffled") ? (long)(next_random() % (row + 1)) : row;
    struct Row moved = rows[other];
    rows[other] = rows[row];
    rows[row] = moved;
  }
  if (count > 1 && is(order, "repeated")) rows[count - 1 - next_random() % 2] = rows[next_random() % (count - 1)];
  if (count > 0 && view->count > 0 && is(order, "ragged")) rows[next_random() >> 63 ? count - 1 : next_random() % count].count--;
  for (long row = 0; row < count; row++) view->row_pointers[row] = rows[row].data;
}

static void prepare(struct Run *run, const char *line) {
  struct { long region, at, span; char rows[16]; } places[MOST_ARRAYS];
  long *sizes = run->sizes;
  int arrays = 0;
  if (sscanf(line, "%*s sizes %ld %ld %ld %ld origin %ld %15s data at the %15[a-z]", sizes, sizes + 1, sizes + 2, sizes + 3, sizes + 4, run->data, run->edge) != 7)
    give_up("a run has no sizes");
  for (; (line = strchr(line + 1, ';')); arrays++) {
    struct View *view = &run->views[arrays];
    __auto_type place = &places[arrays];
    char element[16];
    if (arrays == MOST_ARRAYS ||
        sscanf(line, "; %15s in %ld at %ld span %ld count %ld shape %ld %ld %ld %ld step %ld rows %15[a-z]", element, &place->region, &place->at, &place->span, &view->count, view->length, view->length + 1, view->length + 2, view->length + 3, &view->step, place->rows) != 11 ||
        place->region < 0 || place->region >= MOST_ARRAYS)
      give_up("a run has a malformed array");
    struct Region *region = &run->regions[place->region];
    strcpy(region->element, element);
    region->element_bytes = is(element, "complex") ? 16 : atoi(element + 1) / 8;
    if (place->at < region->first) region->first = place->at;
    if (place->at + place->span > region->end) region->end = place->at + place->span;
  }
  random_state = sizes[1];
  for (int array = 0; array < arrays; array++) {
    struct View *view = &run->views[array];
    struct Region *region = &run->regions[places[array].region];
    if (!region->pages) map(region, run->edge);
    long start = places[array].at + (view->step < 0 ? places[array].span - 1 : 0);
    view->data = region->data + (start - region->first) * region->element_bytes;
    if (!is(places[array].rows, "none")) make_rows(view, places[array].rows, region->element_bytes);
  }
}

static void release(struct Run *run) {
  for (int at = 0; at < MOST_ARRAYS; at++) {
    struct Region *region = &run->regions[at];
    if (region->pages) munmap(region->pages - FENCE_BYTES, region->page_bytes + 2 * FENCE_BYTES);
    free(region->expected), free(run->views[at].rows), free(run->views[at].row_pointers);
  }
}

// A fault in the plain function is caught; one in Heddle's ends the process.
static struct Outcome call(Function *function, struct Run *run, void (*fault_handler)(int)) {
  signal(SIGSEGV, fault_handler);
  alarm(SECONDS_A_CALL);
  outcome = (struct Outcome){0};
  errno = 0;
  if (!sigsetjmp(leave, 1)) outcome.result = function(run->sizes, run->views);
  outcome.error = errno;
  return outcome;
}

static double real_at(const char *bytes, int width) {
  return width == 4 ? *(const float *)bytes : *(const double *)bytes;
}

static int same_memory(const struct Region *region, int number) {
  int real = real_bytes(region), width = real ? real : region->element_bytes;
  if (!region->page_bytes || !memcmp(region->expected, region->pages, region->page_bytes)) return 1;
  for (size_t at = 0; at < region->page_bytes; at += width) {
    const char *expected = region->expected + at, *actual = region->pages + at;
    if (!memcmp(expected, actual, width)) continue;
    double was = real ? real_at(expected, real) : *expected, now = real ? real_at(actual, real) : *actual;
    if (was != was && now != now) continue; // The payload of a NaN is open.
    fprintf(stderr, "failed %d different results: element %ld of region %d is %a, not %a\n", *current_line, (actual - region->data) / region->element_bytes + region->first, number, now, was);
    return 0;
  }
  return 1;
}

static void exchange(char *restrict one, char *restrict other, size_t bytes) {
  for (size_t at = 0; at < bytes; at++) {
    char kept = one[at];
    one[at] = other[at];
    other[at] = kept;
  }
}

// 1 if the two agree, 0 if they do not, and -1 if the plain function left its arrays.
static int compare(Function *plain, Function *heddle, struct Run *run) {
  fill(run);
  // Both start from the same bytes at the same addresses.
  struct Region *regions = run->regions;
  for (int at = 0; at < MOST_ARRAYS; at++) memcpy(regions[at].expected, regions[at].pages, regions[at].page_bytes);
  struct Outcome expected = call(plain, run, on_fault);
  if (expected.faulted) return -1;
  for (int at = 0; at < MOST_ARRAYS; at++) exchange(regions[at].expected, regions[at].pages, regions[at].page_bytes);
  struct Outcome actual = call(heddle, run, SIG_DFL);
  if (actual.result != expected.result)
    return !fprintf(stderr, "failed %d different exits: %lx, not %lx\n", *current_line, actual.result, expected.result);
  if (compares_errno && actual.error != expected.error)
    return !fprintf(stderr, "failed %d different errno: %d, not %d\n", *current_line, actual.error, expected.error);
  for (int at = 0; at < MOST_ARRAYS; at++)
    if (!same_memory(&regions[at], at)) return 0;
  return 1;
}

static _Noreturn void test(void *libraries[2], const char *name, char **lines, int first, int end) {
  Function *plain = dlsym(libraries[0], name), *heddle = dlsym(libraries[1], name);
  if (!plain || !heddle) give_up("a run names no function");
  int compared = 0, verdict = 1;
  for (*current_line = first; *current_line < end && verdict; ++*current_line) {
    struct Run run = {0};
    prepare(&run, lines[*current_line]);
    verdict = compare(plain, heddle, &run);
    compared += verdict == 1;
    release(&run);
  }
  fprintf(stderr, "compared %d\n", compared);
  exit(0);
}

int main(int argc, char **argv) {
  if (argc != 5) give_up("usage: driver PLAIN.so HEDDLE.so RUNS errno|no-errno");
  compares_errno = is(argv[4], "errno");
  void *libraries[2];
  for (int at = 0; at < 2; at++)
    if (!(libraries[at] = dlopen(argv[1 + at], RTLD_NOW))) give_up(dlerror());
  FILE *file = fopen(argv[3], "r");
  if (!file) give_up("cannot read the runs");
  char **lines = 0, *line = 0;
  int count = 0;
  for (size_t capacity = 0; getline(&line, &capacity, file) > 0; line = 0, capacity = 0) {
    lines = realloc(lines, ++count * sizeof *lines);
    lines[count - 1] = line;
  }
  fclose(file);
  current_line = mmap(0, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

  for (int first = 0, end = 0, status; first < count; first = end) {
    size_t length = strcspn(lines[first], " ");
    while (end < count && !strncmp(lines[first], lines[end], length + 1)) end++;
    char *name = strndup(lines[first], length);
    fprintf(stderr, "program %s\n", name);
    pid_t child = fork();
    if (child == 0) test(libraries, name, lines, first, end);
    if (child < 0 || waitpid(child, &status, 0) < 0) give_up("cannot start a child");
    if (WIFSIGNALED(status))
      fprintf(stderr, "failed %d a signal: %s\n", *current_line < end ? *current_line : end - 1, strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status))
      _exit(2);
    free(name);
  }
  _exit(0); // This process called nothing, so it has no counts to print.
}
