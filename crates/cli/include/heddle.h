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

#endif
