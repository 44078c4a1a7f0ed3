/* Annotations for Heddle. `heddle cc` and `heddle c++` put this file on the include path. */
#ifndef HEDDLE_H
#define HEDDLE_H

/* Before a loop: Heddle leaves it as it is. LLVM does not distribute loops unless asked to,
 * so the pragma changes nothing else. */
#ifdef __clang__
#define HEDDLE_SKIP _Pragma("clang loop distribute(disable)")
#else
#define HEDDLE_SKIP
#endif

/* On a function: Heddle leaves its loops as they are. Inlining would lose the mark. */
#ifdef __clang__
#define HEDDLE_SKIP_FUNCTION __attribute__((annotate("heddle.skip"), noinline))
#else
#define HEDDLE_SKIP_FUNCTION
#endif

/* On a global, a local or a field: a promise that one thread alone, and no signal handler, ever
 * accesses it. On a pointer it describes the pointer, not what that points to. */
#ifdef __clang__
#define HEDDLE_THREAD_PRIVATE __attribute__((annotate("thread.private")))
#else
#define HEDDLE_THREAD_PRIVATE
#endif

#endif
