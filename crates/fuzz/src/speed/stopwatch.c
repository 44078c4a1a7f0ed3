// Times the same functions in two shared libraries on the same memory.
// Usage: driver PLAIN.so HEDDLE.so RUNS
//
// `runs.h` describes the lines of RUNS. For each that runs to its end, one line is printed:
//
//   LINE PLAIN_SECONDS HEDDLE_SECONDS
//
// A short function is called many times in a row. The two take turns and start from the same data,
// and the best turn of each counts. A loss gets more turns, in which noise would pass.
#include <dlfcn.h>
#include <sys/wait.h>
#include <time.h>

#include "runs.h"

enum { TURNS = 3, TURNS_FOR_A_LOSS = 12, SECONDS_A_RUN = 60 };
static const double LEAST_SECONDS_A_TURN = 3e-4, SUSPECT_SPEED = 0.93;

_Noreturn void check_failed(long line, long index) { _exit(0); }

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

static double turn(Function *function, struct Run *run, long calls) {
  for (struct Region *region = run->regions; region < run->regions + MOST_ARRAYS; region++)
    if (region->expected) memcpy(region->pages, region->expected, region->page_bytes);
  double start = now();
  for (long call = 0; call < calls; call++)
    if (function(run->sizes, run->views)) _exit(0);
  return (now() - start) / calls;
}

// Only the regions that the function changes need to be restored.
static void keep_originals(Function *function, struct Run *run) {
  struct Region *end = run->regions + MOST_ARRAYS;
  for (struct Region *region = run->regions; region < end; region++)
    if (region->expected) memcpy(region->expected, region->pages, region->page_bytes);
  turn(function, run, 1);
  for (struct Region *region = run->regions; region < end; region++)
    if (region->expected && !memcmp(region->expected, region->pages, region->page_bytes))
      free(region->expected), region->expected = 0;
}

static void measure(Function *functions[2], const char *line, int number) {
  static struct Run run;
  alarm(SECONDS_A_RUN);
  prepare(&run, line);
  fill(&run);
  keep_originals(functions[0], &run);
  long calls = 1;
  while (calls * turn(functions[0], &run, calls) < LEAST_SECONDS_A_TURN) calls *= 3;
  double best[2] = {1e9, 1e9};
  for (int done = 0; done < (best[0] < SUSPECT_SPEED * best[1] ? TURNS_FOR_A_LOSS : TURNS); done++)
    for (int side = 0; side < 2; side++) {
      double seconds = turn(functions[side], &run, calls);
      if (seconds < best[side]) best[side] = seconds;
    }
  printf("%d %g %g\n", number, best[0], best[1]);
  release(&run);
}

int main(int argc, char **argv) {
  if (argc != 4) give_up("usage: driver PLAIN.so HEDDLE.so RUNS");
  void *libraries[2];
  for (int side = 0; side < 2; side++)
    if (!(libraries[side] = dlopen(argv[1 + side], RTLD_NOW))) give_up(dlerror());
  FILE *file = fopen(argv[3], "r");
  if (!file) give_up("cannot read the runs");
  char *line = 0;
  size_t capacity = 0;
  for (int number = 0, status; getline(&line, &capacity, file) > 0; number++) {
    // A function that faults or fails a check ends only its own process.
    pid_t child = fork();
    if (child == 0) {
      char *name = strndup(line, strcspn(line, " "));
      Function *functions[2] = {dlsym(libraries[0], name), dlsym(libraries[1], name)};
      if (!functions[0] || !functions[1]) give_up("a run names no function");
      measure(functions, line, number);
      fflush(stdout);
      _exit(0);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0) give_up("cannot start a child");
    if (WIFEXITED(status) && WEXITSTATUS(status)) _exit(2);
  }
}
