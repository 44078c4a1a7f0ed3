// The memory of one call, from a line of text.
//
// Each line of RUNS is one call, and lists the function's arrays after its sizes:
//
//   p7 sizes 9 8 7 2 origin 0 signed data at the end; f64 in 0 at 0 span 72 count 72 shape 9 8 0 0 step 1 rows none
//
// Arrays `in` one region share memory, `at` so many elements from each other. Each region touches
// an unmapped page at its start or its end.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_ARRAYS = 64, FENCE_BYTES = 1 << 20, PAGE_BYTES = 4096 };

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

static uint64_t random_state;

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
  case 'r': return dice % 100 ? 0 : unit;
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
  if (start == MAP_FAILED || (bytes && mprotect(region->pages, region->page_bytes, PROT_READ | PROT_WRITE)))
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
