// Several threads run the same loops, and each location has one owner.
#include <heddle.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum { THREADS = 3, STEPS = 30000 };

struct worker {
  int id;
  HEDDLE_THREAD_PRIVATE long sum;
};

static atomic_long progress;
static long of_main;
HEDDLE_THREAD_PRIVATE long of_first, of_second;

// Only one thread ever takes the branch, so the others must not even load.
__attribute__((noinline)) static void conditionally(int id) {
  for (int i = 0; i < STEPS; i++)
    if (id == 0 && i % 3 == 0) of_first++;
}

__attribute__((noinline)) static long as_owner(void) {
  of_second = 0;
  for (int i = 0; i < STEPS; i++) {
    if (i % 3 == 0) of_second++;
    atomic_fetch_add(&progress, 1);
  }
  return of_second;
}

__attribute__((noinline)) void sum(struct worker *self) {
  self->sum = 0;
  for (int i = 0; i < STEPS; i++) {
    if (i % 3 == 0) self->sum++;
    atomic_thread_fence(memory_order_seq_cst);
  }
}

static void *work(void *id) {
  struct worker self = {(long)id};
  conditionally(self.id);
  sum(&self);
  long count = self.id == 0 ? of_first : self.id == 1 ? as_owner() : self.sum;
  return (void *)(long)(count == STEPS / 3);
}

int main(void) {
  pthread_t threads[THREADS];
  for (long id = 0; id < THREADS; id++) pthread_create(&threads[id], 0, work, (void *)id);
  for (int i = 0; i < STEPS; i++) {
    if (i % 3 == 0) of_main++;
    atomic_fetch_add(&progress, 1);
  }
  for (int id = 0; id < THREADS; id++) {
    void *is_right;
    pthread_join(threads[id], &is_right);
    printf("%ld ", (long)is_right);
  }
  printf("%d\n", of_main == STEPS / 3);
}
