// The nests are plain; what is unusual is the control flow around them and what outlives them.
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

enum { ROW = 48 };
static double a[ROW * ROW], b[ROW * ROW];
static volatile int sizes[] = {0, 1, 7, 33, ROW};
static long seen;

#define KERNEL __attribute__((noinline)) static long
#define EACH for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)
#define SWEEP EACH a[j * n + i] += b[j * n + i] * 0.5;
#define SUM(into) EACH into += (long)(a[j * n + i] * 8);

__attribute__((noinline)) static void note(long value) { seen = seen * 31 + value; }
__attribute__((noinline)) static void maybe_throw(int n) { if (n > 20) throw n; }
struct Witness { long &value; ~Witness() { note(value); } };

KERNEL cleanup_sees_the_counters(int n) {
  long sum = 0;
  try {
    Witness witness{sum};
    EACH { if (i * n + j >= 2000) throw i; sum += j; a[j * n + i] += 1; }
  } catch (int row) { return row; }
  return sum;
}
KERNEL after_a_call_that_throws(int n) { try { maybe_throw(n); SWEEP maybe_throw(2 * n); } catch (int) { SWEEP return 1; } return 0; }
KERNEL result_reaches_a_handler(int n) { long sum = 0; try { SUM(sum) maybe_throw(n); SUM(sum) maybe_throw(3 * n); } catch (int) { return sum; } return -sum; }
KERNEL cases_share_a_nest(int n) { long sum = 5; switch (n) { case 1: sum = 9; case 7: case 33: SUM(sum) break; case ROW: SWEEP } return sum; }
KERNEL computed_jumps(int n) { void *to[] = {&&first, &&second}; long sum = 0; goto *to[sizes[n & 1]]; first: SWEEP second: SUM(sum) if (!(++seen & 1)) goto *to[sizes[1]]; return sum; }
KERNEL jump_into_a_loop(int n) { int i = 0, j = 0; if (n == 7) goto inside; for (; i < n; i++) for (j = 0; j < n; j++) { a[j * n + i] += 1; inside: b[j * n + i] += 2; } return i + j; }
KERNEL irreducible_around(int n) { long sum = 0; int turns = 0; if (n & 1) goto second; first: SWEEP note(1); second: SUM(sum) note(2); if (++turns < 3) goto first; return sum; }
KERNEL inside_an_opaque_loop(int n) { long sum = 0; for (int t = 0; t < 3; t++) { note(sum); SUM(sum) } return sum; }
KERNEL ends_an_opaque_loop(int n) { long sum = 1; int t = 0; do { note(sum); int i = 0; do { int j = 0; do sum += a[j * ROW + i] += 1; while (++j < n); } while (++i < n); } while (++t < 3); return sum; }
KERNEL one_result_feeds_the_next(int n) { long sum = 0; SUM(sum) int m = sum & 31; for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) a[j * m + i] += sum; SUM(sum) return sum; }
KERNEL after_setjmp(int n) { static jmp_buf back; if (setjmp(back) < 1) { SWEEP longjmp(back, 1); } SWEEP return 0; }
KERNEL never_returns(int n) { SWEEP long sum = 0; SUM(sum) throw (int)sum; }
KERNEL only_on_the_way_out(int n) { if (n == 33) { SWEEP EACH if (a[j * n + i] > 9) b[j * n + i] = 0; throw n; } return 0; }
KERNEL recursive(int n) { if (n < 2) return 0; long sum = 0; SUM(sum) SWEEP return sum + recursive(n / 2); }
KERNEL size_changes_between(int n) { static int m; m = n; for (int i = 0; i < m; i++) for (int j = 0; j < m; j++) a[j * n + i] += 1; note(m); m /= 2; note(0); for (int i = 0; i < m; i++) for (int j = 0; j < m; j++) a[j * n + i] *= 0.5; return m; }
KERNEL unset_unless_it_runs(int n) { double last; EACH last = a[j * n + i] += 1; return n ? last : 0; }
KERNEL with_assembly(int n) { EACH { a[j * n + i] += 1; asm volatile("" ::: "memory"); } EACH { long k = i; asm("" : "+r"(k)); a[j * n + i] += k; } return 0; }
KERNEL with_assumptions(int n) { __builtin_assume(n <= ROW); EACH { if (j > ROW) __builtin_unreachable(); a[j * n + i] += __builtin_expect(b[i] > 0, 1); } return 0; }
template <int rows> inline __attribute__((noinline)) long in_a_template(int n) { for (int i = 0; i < rows; i++) for (int j = 0; j < n; j++) a[j * rows + i] -= b[i]; return 0; }
static long reads_only(int n) __attribute__((pure, noinline));
static long reads_only(int n) { long sum = 0; EACH for (int k = 0; k < n; k++) sum += (long)a[i * n + k] * (long)b[k * n + j]; return sum; }
KERNEL pure_twice(int n) { long before = reads_only(n); SWEEP return before - reads_only(n); }

int main() {
  long (*kernels[])(int) = {cleanup_sees_the_counters, after_a_call_that_throws, result_reaches_a_handler, cases_share_a_nest, computed_jumps, jump_into_a_loop, irreducible_around, inside_an_opaque_loop, ends_an_opaque_loop, one_result_feeds_the_next, after_setjmp, never_returns, only_on_the_way_out, recursive, size_changes_between, unset_unless_it_runs, with_assembly, with_assumptions, in_a_template<40>, pure_twice};
  for (auto kernel : kernels) {
    unsigned long hash = 0;
    for (int n : sizes) {
      for (int at = 0; at < ROW * ROW; at++) a[at] = at % 13 * 0.7, b[at] = at % 7 - 2.1;
      try { hash += kernel(n); } catch (int thrown) { hash -= thrown; }
      for (int at = 0; at < ROW * ROW; at++) {
        unsigned long bits[2];
        memcpy(bits, a + at, 8), memcpy(bits + 1, b + at, 8);
        hash = (hash ^ hash >> 29 ^ bits[0] ^ bits[1] * 3) * 1099511628211u;
      }
    }
    printf("%016lx %ld\n", hash, seen);
  }
}
