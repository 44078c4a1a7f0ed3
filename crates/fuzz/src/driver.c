// Calls the same functions in two shared libraries on the same memory, and compares all that
// they leave. Usage: driver PLAIN.so HEDDLE.so RUNS errno|no-errno [OFFSET...]
//
// At each hexadecimal OFFSET, HEDDLE.so keeps the level of the processor. Every run is repeated at
// each level below this machine's.
//
// `runs.h` describes the lines of RUNS. Consecutive runs of a function share a child process,
// which stops at the first difference. Everything goes to standard error, so that the lines of
// --count-runs fall between those of their function:
//
//   program NAME
//   failed LINE REASON
//   compared COUNT
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <link.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/wait.h>

#include "runs.h"

enum { SECONDS_A_CALL = 60, EXCEPTIONS = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW };

struct Outcome { long result; int error, faulted, exceptions; };

static int *current_line, compares_errno, compared, has_teams, has_own_threads, **level_words, level_word_count;
static sigjmp_buf leave;
static struct Outcome outcome;

// A failed check in a C function ends here.
_Noreturn void check_failed(long line, long index) {
  outcome.result = line << 40 ^ index;
  siglongjmp(leave, 1);
}

static void on_fault(int number) {
  // No jump may leave a team.
  if (has_teams) fprintf(stderr, "compared %d\n", compared), _exit(0);
  outcome.faulted = number;
  siglongjmp(leave, 1);
}

// A fault in the plain function is caught; one in Heddle's ends the process.
static struct Outcome call(Function *function, struct Run *run, void (*fault_handler)(int), int traps) {
  signal(SIGSEGV, fault_handler);
  alarm(SECONDS_A_CALL);
  outcome = (struct Outcome){0};
  feclearexcept(FE_ALL_EXCEPT);
  if (traps) feenableexcept(traps);
  errno = 0;
  if (!sigsetjmp(leave, 1)) outcome.result = function(run->sizes, run->views);
  outcome.error = errno;
  outcome.exceptions = fetestexcept(EXCEPTIONS);
  fedisableexcept(FE_ALL_EXCEPT);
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

static int is_finite(const struct Region *region) {
  for (size_t at = 0, real = real_bytes(region); real && at < region->page_bytes; at += real)
    if (!__builtin_isfinite(real_at(region->pages + at, real))) return 0;
  return 1;
}

// LLVM may drop an operation, or run one ahead of its branch, so the flags need not be equal. But
// none may be new, and Heddle's threads must hand on the flag of an infinity or a NaN.
static int same_exceptions(const struct Run *run, int expected, int actual) {
  int is_lost = 0;
  for (int at = 0; at < MOST_ARRAYS && expected && !actual && has_own_threads; at++) is_lost |= !is_finite(&run->regions[at]);
  if (!is_lost && !(actual & ~expected)) return 1;
  return !fprintf(stderr, "failed %d different exceptions: %#x, not %#x\n", *current_line, actual, expected);
}

static int agrees(Function *heddle, struct Run *run, struct Outcome expected) {
  // Whether a comparison signals on a NaN in the data is LLVM's choice.
  int compares_exceptions = !is(run->data, "special");
  int traps = compares_exceptions && run->sizes[1] % 3 == 0 ? EXCEPTIONS & ~expected.exceptions : 0;
  struct Outcome actual = call(heddle, run, SIG_DFL, has_teams ? 0 : traps);
  if (actual.result != expected.result)
    return !fprintf(stderr, "failed %d different exits: %lx, not %lx\n", *current_line, actual.result, expected.result);
  if (compares_errno && !has_teams && actual.error != expected.error)
    return !fprintf(stderr, "failed %d different errno: %d, not %d\n", *current_line, actual.error, expected.error);
  for (int at = 0; at < MOST_ARRAYS; at++)
    if (!same_memory(&run->regions[at], at)) return 0;
  return !compares_exceptions || same_exceptions(run, expected.exceptions, actual.exceptions);
}

// 1 if the two agree, 0 if they do not, and -1 if the plain function left its arrays.
static int compare(Function *plain, Function *heddle, struct Run *run) {
  fill(run);
  // Every call starts from the same bytes at the same addresses.
  struct Region *regions = run->regions;
  char *initial[MOST_ARRAYS];
  for (int at = 0; at < MOST_ARRAYS; at++) initial[at] = memcpy(malloc(regions[at].page_bytes), regions[at].pages, regions[at].page_bytes);
  struct Outcome expected = call(plain, run, on_fault, 0);
  for (int at = 0; at < MOST_ARRAYS; at++) memcpy(regions[at].expected, regions[at].pages, regions[at].page_bytes);
  // At level 0 the code asks the processor, unless it has nothing to choose.
  int verdict = expected.faulted ? -1 : 1;
  for (int level = 0, widest = 1; level < widest && verdict == 1; level++) {
    for (int at = 0; at < MOST_ARRAYS; at++) memcpy(regions[at].pages, initial[at], regions[at].page_bytes);
    for (int at = 0; at < level_word_count; at++) *level_words[at] = level;
    verdict = agrees(heddle, run, expected);
    for (int at = 0; at < level_word_count; at++) widest = *level_words[at] > widest ? *level_words[at] : widest;
  }
  for (int at = 0; at < MOST_ARRAYS; at++) free(initial[at]);
  return verdict;
}

static _Noreturn void test(void *libraries[2], const char *name, char **lines, int first, int end) {
  Function *plain = dlsym(libraries[0], name), *heddle = dlsym(libraries[1], name);
  if (!plain || !heddle) give_up("a run names no function");
  int verdict = 1;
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
  if (argc < 5) give_up("usage: driver PLAIN.so HEDDLE.so RUNS errno|no-errno [OFFSET...]");
  compares_errno = is(argv[4], "errno");
  void *libraries[2];
  for (int at = 0; at < 2; at++)
    if (!(libraries[at] = dlopen(argv[1 + at], RTLD_NOW))) give_up(dlerror());
  has_teams = dlsym(libraries[0], "__kmpc_fork_call") != 0;
  has_own_threads = !has_teams && dlsym(libraries[1], "__kmpc_fork_call");
  struct link_map *loaded;
  dlinfo(libraries[1], RTLD_DI_LINKMAP, &loaded);
  level_words = calloc(argc, sizeof *level_words);
  for (int at = 5; at < argc; at++) level_words[level_word_count++] = (int *)(loaded->l_addr + strtoul(argv[at], 0, 16));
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
