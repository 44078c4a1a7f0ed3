// Prints each place that is reached, and by which thread.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

void at(const char *place) { dprintf(1, "%s %s\n", place, gettid() == getpid() ? "initial" : "other"); }

static void *call(void *function) {
  ((void (*)(void))function)();
  return 0;
}

void on_another_thread(void (*function)(void)) {
  pthread_t thread;
  pthread_create(&thread, 0, call, function);
  pthread_join(thread, 0);
}
