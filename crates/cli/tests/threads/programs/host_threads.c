// Each `at` records which threads reached it. `initial_` places must be claimed, and `any_` ones not.
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

void at(const char *place);
void on_another_thread(void (*function)(void));

static void only_from_main(int depth) {
  at("initial_callee");
  if (depth) only_from_main(depth - 1);
}

static void from_both(void) { at("any_shared_callee"); }

static void orphaned_guard(void) {
  if (omp_get_thread_num() == 0) at("initial_orphaned");
}

static void guard_in_serialized(void) {
  if (omp_get_thread_num() == 0) at("any_callee_of_serialized");
}

static void *routine(void *unused) {
  from_both();
  if (omp_get_thread_num() == 0) at("any_pthread");
#pragma omp parallel num_threads(2)
#pragma omp master
  at("any_master_of_pthread");
  raise(SIGUSR1);
  return unused;
}

static void handler(int number) { at("any_handler"); }
static void last_words(void) { at("any_atexit"); }
void exported(void) { at("any_exported"); }
static void quit(void) { exit(0); }

int main(int argc, char **argv) {
  at("initial_main");
  signal(SIGUSR1, handler);
  atexit(last_words);
  only_from_main(2);
  from_both();
  exported();
  on_another_thread(exported);
  pthread_t thread;
  pthread_create(&thread, 0, routine, 0);
  pthread_join(thread, 0);

  omp_set_max_active_levels(2);
#pragma omp parallel num_threads(3)
  {
    at("any_region");
    int id = omp_get_thread_num();
    if (id == 0) at("initial_number_zero");
    if (id) at("any_other_numbers"); else at("initial_else");
    if (argc && 0 == id) at("initial_and");
    if (argc || id == 0) at("any_or");
    switch (omp_get_thread_num()) {
    case 0: at("initial_case"); break;
    case 1: at("any_case");
    }
    orphaned_guard();
#pragma omp master
    {
      at("initial_master");
#pragma omp parallel num_threads(2)
#pragma omp master
      at("initial_master_of_master");
#pragma omp task
      at("any_task");
    }
#pragma omp masked
    at("initial_masked");
#pragma omp masked filter(1)
    at("any_filter");
#pragma omp single
    at("any_single");
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) at("any_nested");
#pragma omp parallel if (0)
    {
#pragma omp master
      at("any_serialized");
      guard_in_serialized();
    }
  }
#pragma omp teams num_teams(2)
#pragma omp parallel num_threads(1)
  if (omp_get_thread_num() == 0) at("any_teams");
  at("initial_end");
  on_another_thread(quit);
}
