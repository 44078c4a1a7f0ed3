/* Stands in for libomp in a link that cannot have it, so that objects compiled with --parallel
 * still link. Generated code starts no team inside another, so it runs on the caller's thread. */
#include <stdarg.h>

int __kmpc_in_parallel(void *place) { return 1; }
int __kmpc_global_thread_num(void *place) { return 0; }
int __kmpc_bound_thread_num(void *place) { return 0; }
int __kmpc_bound_num_threads(void *place) { return 1; }
void __kmpc_push_num_threads(void *place, int thread, int count) {}

void __kmpc_fork_call(void *place, int count, void (*member)(int *, int *, void *), ...) {
  if (count > 1) __builtin_trap();
  int thread = 0;
  va_list arguments;
  va_start(arguments, member);
  member(&thread, &thread, count == 1 ? va_arg(arguments, void *) : 0);
  va_end(arguments);
}
